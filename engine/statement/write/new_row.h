/*
 * A row on its way into a table, and the rules that concern it alone. For each row:
 *
 *   new_row_fill()     takes the input, the defaults and the old values
 *   new_row_test()     computes the generated columns, and tests NOT NULL and CHECK
 *   new_row_finish()   tests STRICT, and computes the hidden columns that the keys need
 *
 * The values point into the input and the evaluators, and last until the next row.
 */
#pragma once

#include "engine/statement/row_evaluator.h"
#include "engine/statement/write/target.h"

typedef struct NewRow {
    const Target *target;
    Value *values; /* an update leaves zeroed the columns that it neither reads nor writes */

    /* The columns to set if it overwrites a row. */
    uint32_t nwritten;
    uint32_t *written;

    /* Private to new_row.c. */
    Run *run;
    Value *unconverted; /* the values before their affinities */
    bool is_converted;  /* as far as SQLite is concerned; see new_row_as_excluded() */
    NumberText *number_texts;
    RowEvaluator **defaults; /* NULL where the default is a constant */
    RowEvaluator *generated, *checks, *hidden;
} NewRow;

Status new_row_open(Run *run, const Target *target, MemoryContext *memory, NewRow *row, Error *err);

/* `input` is the row that Target.sources index. */
Status new_row_fill(NewRow *row, const Value *input, Error *err);
Status new_row_test(NewRow *row, bool *is_ignored, Error *err);
Status new_row_finish(NewRow *row, Error *err);

/* For a row that breaks a constraint. Unless it is ignored, the caller must fail. */
bool new_row_is_ignored(const NewRow *row, Conflict resolution);

/* What an upsert's `excluded` has. */
const Value *new_row_as_excluded(NewRow *row);

/* These open an evaluator for each item. A bulk load uses them too. */
Status computed_columns_open(const Scope *scope, ComputedColumns columns, MemoryContext *memory,
                             RowEvaluator **evaluators, Error *err);
Status checks_open(const Scope *scope, const Target *target, MemoryContext *memory,
                   RowEvaluator **evaluators, Error *err);
