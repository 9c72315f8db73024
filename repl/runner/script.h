/*
 * A test script: plain SQL, with directives in comments. It runs in a database for each
 * configuration, all in step, so that SQLite answers each statement once.
 *
 *     script.c     opens the databases, and goes through the script and what it includes
 *     directive.c  reads directives into an Expectation
 *     judge.c      runs a statement, and holds it against its Expectation or against SQLite
 *     rows.c       the spelling of expected rows
 *     record.c     writes actual rows into the script
 */
#pragma once

#include "repl/base/splitter.h"
#include "repl/check/oracle.h"
#include "repl/runner/job.h"
#include "repl/runner/rows.h"

/* What the directives before a statement ask of it. */
typedef struct Expectation {
    size_t first_line; /* of those directives; 0 if there is none */
    bool must_fail;
    bool is_refused; /* so SQLite is not asked */
    bool is_unchecked;
    Buffer error;
    ExpectedRows rows;
    /* A line each: + if the output must contain it, - if it must not, and then the text. */
    Buffer texts;
    Buffer settings;
} Expectation;

typedef struct ByteSpan {
    size_t start, end;
} ByteSpan;

/* The script as --record rewrites it, from the top down. */
typedef struct Recording {
    Buffer text;
    size_t ncopied; /* bytes of the old text that have been dealt with */
    size_t nresults;
    ByteSpan *old_rows; /* the @row and @empty of the next statement */
    size_t nold_rows;
    size_t capacity;
} Recording;

/* The script itself, or a file that it includes. */
typedef struct ScriptFile {
    const struct ScriptFile *includer;
    const char *path;
    Buffer text;
    Buffer folder;        /* that it is in */
    bool is_typed;        /* @typed has been read */
    Recording *recording; /* or NULL */
} ScriptFile;

typedef struct TestScript {
    TestJob *job;
    sheaf *dbs[NCONFIGS]; /* NULL for a configuration that does not run */
    int first;            /* the configuration that the oracle mirrors */
    Oracle *oracle;
    Buffer scratch;
    ScriptFile *file; /* that is being read */
    Expectation next;
} TestScript;

/* script.c: count a fault of the script itself, at the line last noted. */
void script_fail(TestScript *script, const char *format, ...) FORMAT_AT(2);

/* directive.c: take a comment between statements, which may be a directive. */
void directive_read(TestScript *script, const ScriptPiece *comment);

/* A comment among the SQL from `start` to `end` that was meant as a directive; or NULL. */
const char *directive_find_misplaced(const char *start, const char *end);

bool directives_say_large(const Buffer *text);
void expectation_free(Expectation *expectation);

/* judge.c */
void judge_statement(TestScript *script, const ScriptPiece *statement);

/* record.c */
void recording_note_old_row(Recording *recording, const ScriptPiece *directive);

/* Make the rows of `answer` the expected ones, in the recording and in script->next. */
void record_rows(TestScript *script, const ScriptPiece *statement, const Answer *answer);

/* Replace the script's file, if anything was recorded and nothing failed. */
void record_finish(TestScript *script);
