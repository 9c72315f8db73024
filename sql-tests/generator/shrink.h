/* Makes a marked script smaller, for as long as it keeps failing. */
#pragma once

#include "sql-tests/generator/marks.h"

/* `still_fails` is given candidates without their marks, `max_trials` of them at most. */
void shrink(Buffer *marked, int max_trials, bool (*still_fails)(const char *plain, void *argument),
            void *argument);
