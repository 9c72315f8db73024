/*
 * The shell's own commands. Each takes the rest of its line, without the spaces around it, and
 * reports its own errors. To add one, write it in the file of its kind and list it in dispatch.c.
 */
#pragma once

#include "repl/shell.h"

/* Move the next word of *arguments, which may be quoted, into `word`. False if there is none. */
bool command_take_word(const char **arguments, Buffer *word);

/* modes.c */
void command_check(Shell *shell, const char *arguments);
void command_expanded(Shell *shell, const char *arguments);
void command_format(Shell *shell, const char *arguments);
void command_header(Shell *shell, const char *arguments);
void command_rows(Shell *shell, const char *arguments);
void command_timing(Shell *shell, const char *arguments);

/* files.c */
void command_include(Shell *shell, const char *arguments);
void command_output(Shell *shell, const char *arguments);
