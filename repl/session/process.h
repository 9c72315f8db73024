/* Other programs that the shell runs: an editor, a pager, or the command of \!. */
#pragma once

#include <sys/types.h>

/*
 * Have sh run `script`, with `argument` as its $1 and the descriptor `input` as its standard input.
 * -1, with errno set, if it cannot be started.
 */
pid_t process_start(const char *script, const char *argument, int input);

/* The exit status, or 128 and the signal that ended it. */
int process_wait(pid_t child);
