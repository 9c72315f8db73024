/*
 * Reasons why a difference may be nobody's fault. They are looked for only after one is found, and
 * turn it into "not checked", never into a pass. Each returns the reason, or NULL.
 */
#pragma once

#include "repl/check/ties.h"

/* Whether it calls random(), asks for the time, or the like. */
bool doubt_names_chance_or_clock(const char *sql);

/* SQLite failed at a statement that sheaf ran. */
const char *doubt_failure(Reference *reference, const char *sql, const Answer *theirs);

/* A statement changed another number of rows, or left other rows in its table. */
const char *doubt_write(const char *sql);
const char *doubt_table(Reference *reference, const char *sql, const Answer *ours,
                        const Answer *theirs);

/* A query gave other rows than `theirs`. */
const char *doubt_query(Reference *reference, Ties *ties, const char *sql, const Answer *ours,
                        const Answer *theirs);
