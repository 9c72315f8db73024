/* Runs the programs of the same build as the test, in a scratch folder, as a user would. */
#pragma once

#include <setjmp.h>
#include <sys/types.h>

#include "repl/base/buffer.h"

#include <cmocka.h>

#define PATIENCE_SECONDS 120 /* only a hang takes this long */

/* Group fixtures: the scratch folder is the current one and the home, and is removed afterwards. */
int scratch_setup(void **state);
int scratch_teardown(void **state);

void write_file(const char *name, const char *text);

/* The text is valid until the next call. */
const char *read_file(const char *name);

/* Start `argv`, whose first is "sheaf". With -1 a descriptor stays the test's. */
pid_t spawn(const char *const *argv, int input, int output, int errors);

/* The exit status, or 128 and the signal. */
int await_exit(pid_t child);

/* The texts are valid until the next run. */
typedef struct Finished {
    int status;
    const char *out;
    const char *err;
} Finished;

Finished run_program(const char *input, const char *const *argv);

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define run_shell(input, ...) run_program(input, ARGV("sheaf", __VA_ARGS__))

#define assert_contains(text, part) assert_holds_text(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) assert_holds_text(text, part, false, __FILE__, __LINE__)
void assert_holds_text(const char *text, const char *part, bool is_wanted, const char *file,
                       int line);
