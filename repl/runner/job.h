/*
 * One test file, run in a process of its own: a crash or a hang then costs that file only, and is
 * reported with the statement that was running.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "repl/runner/config.h"

/* What a run was asked for. */
typedef struct TestChoices {
    bool configs[NCONFIGS];
    bool uses_sqlite;   /* run sqllogictest files on SQLite too, to compare the time */
    bool names_configs; /* in failures, since there is another than the default */
    bool records;
    Buffer settings; /* of --set, each ending in a NUL */
    long timeout_seconds;
} TestChoices;

typedef struct TestTally {
    uint64_t npassed;
    uint64_t nfailed;
    uint64_t nrecorded;
    double engine_ms[NCONFIGS + 1]; /* of sqllogictest files; the last is SQLite's */
    ConfigUsage usage[NCONFIGS];
} TestTally;

/* The child writes this, in memory that it shares; the parent reads it once the child is gone. */
typedef struct JobState {
    TestTally tally;
    char file[PATH_MAX]; /* of the running statement, which may be in an included one */
    size_t line;
    char config[16];
    char sql[400];
} JobState;

typedef struct TestJob {
    char *path;
    bool is_logic_test;
    const TestChoices *choices;

    /* While it runs. */
    pid_t child;
    JobState *state;
    int failures_file;
    Buffer folder; /* a temporary one, which the parent removes even if the child is killed */
    double start_ms;

    /* Once it is done. */
    bool is_done;
    bool was_killed; /* which its last failure tells of */
    TestTally tally;
    Buffer failures; /* for each its kind and its report, safe to print and ending in NULs */
    double elapsed_ms;
} TestJob;

/* In the parent. job_finish() takes the child's wait status. */
void job_start(TestJob *job, void (*run)(TestJob *job));
void job_finish(TestJob *job, int status);

/* The rest is for the child. Say what is about to run, and restart the clock that ends a hang. */
void job_note_file(TestJob *job, const char *file);
void job_note(TestJob *job, size_t line, const char *config, const char *sql);

/* Count a failure of what was last noted. Failures of one `kind` are grouped. */
void job_fail(TestJob *job, const char *kind, const char *report);

/* Read a file, through gzip if need be. False, with a failure counted, if it cannot. */
bool job_read_file(TestJob *job, const char *path, Buffer *contents);

/* A new database; NULL on failure. Closing it is false if a statement was left open. */
sheaf *job_open_database(TestJob *job, int config, Buffer *error);
bool job_close_database(TestJob *job, int config, sheaf *db);

/* script.c: plain SQL with directives, checked against SQLite. */
void script_run_test(TestJob *job);

/* logic_test.c: a file in the format of SQLite's sqllogictest. */
void logic_test_run(TestJob *job);
