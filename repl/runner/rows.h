/*
 * The rows that a script expects: how they are spelled, and when an answer fits them.
 *
 * A row is values between bars. NULL, 3, 2.5, 'text', E'escaped\n' and x'00FF' are what they are in
 * SQL, and any other bare word is text. Unless the rows are typed, text also fits its own bare
 * spelling, so that 3 is either the integer or '3'.
 */
#pragma once

#include "repl/base/answer.h"

/* What a script writes for its temporary folder, and for the folder that it is in. */
#define SCRATCH_MARK "$SCRATCH"
#define HERE_MARK "$HERE"

typedef struct ExpectedRows {
    bool is_given;
    bool is_typed;
    bool is_unordered;
    double tolerance; /* by which a REAL may be off, beyond rounding errors */
    Buffer lines;
    size_t count;
} ExpectedRows;

/* `printed` is the answer's text from answer_of(). If it does not fit, `report` gets a diff. */
bool rows_fit(const ExpectedRows *rows, const Answer *answer, const char *printed, Buffer *report);

/* Append a line for each row, which is safe to print and which only such a row fits. */
void rows_spell(const Answer *answer, Buffer *lines);

/* Append text in which \n, \r, \t, \xHH and \\ stand for bytes. */
void append_unescaped(Buffer *out, const char *text);
