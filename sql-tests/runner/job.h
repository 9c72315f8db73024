/*
 * One test file, run in a process of its own: a crash or a hang then costs that file only, and is
 * reported with the statement that was running.
 */
#pragma once

#include <sys/types.h>

#include "sql-tests/runner/config.h"

/* What a run was asked for. */
typedef struct Choices {
    bool configs[NCONFIGS];
    bool uses_sqlite; /* run sqllogictest files on SQLite too, to compare the time */
    unsigned timeout_seconds;
} Choices;

/* The child writes this, in memory that it shares; the parent reads it once the child is gone. */
typedef struct ScriptTally {
    uint64_t npassed;
    uint64_t nfailed;
    double engine_ms[NCONFIGS + 1]; /* of sqllogictest files; the last is SQLite's */
    Usage usage[NCONFIGS];
    size_t line; /* of the running statement */
    char config[16];
    char sql[400];
} ScriptTally;

typedef struct ScriptJob {
    char *path;
    const Choices *choices;
    ScriptTally *tally;
    int failures; /* a file without a name: for each failure its kind and its report, with NULs */
    pid_t child;
    double start_ms;
} ScriptJob;

/* In the parent. job_finish() takes the child's wait status, and returns the failures. */
void job_start(ScriptJob *job, void (*run)(ScriptJob *job));
Buffer job_finish(ScriptJob *job, int status, ScriptTally *tally);

/* In the child: say what is about to run, and restart the clock that ends a hang. */
void job_note(ScriptJob *job, size_t line, const char *config, const char *sql);

/* In the child: record a failure of what was last noted. Failures of one `kind` are grouped. */
void job_fail(ScriptJob *job, const char *kind, const char *report);

/* Read the job's file, through gzip if need be. False, with a failure recorded, if it cannot. */
bool job_read_file(ScriptJob *job, Buffer *contents);

/* script.c: plain SQL with directives, checked against SQLite. */
void script_run(ScriptJob *job);

/* logic_test.c: a file in the format of SQLite's sqllogictest. */
void logic_test_run(ScriptJob *job);
