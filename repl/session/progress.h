/*
 * The progress bar: one line on the terminal, for a statement that has run for half a second.
 *
 * A thread draws it, since the shell's own is inside the engine. Nothing else may write to the
 * terminal between progress_show() and progress_hide(). Every call takes NULL, and does nothing.
 */
#pragma once

#include "sheaf.h"

typedef struct Progress Progress;

/* NULL unless standard error is a terminal that can redraw a line. */
Progress *progress_open(sheaf *db);
void progress_close(Progress *progress);

void progress_show(Progress *progress);
void progress_hide(Progress *progress);
