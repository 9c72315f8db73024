/*
 * Checking a key once for all the rows of a large INSERT.
 *
 * Once a key's index has spilled, each search may read from the disk. Sorting all the keys and
 * comparing neighbours takes a fraction of that time. So an INSERT that any duplicate would abort
 * stops searching for one such key, and looks for duplicates when it ends or a constraint fails.
 * Either way, the error is that of the first bad row.
 */
#pragma once

#include "engine/statement/write/target.h"

typedef struct PostponedKey {
    const Target *target;
    Table **table;
    const TableWork *work;
    uint64_t nrows_before; /* the statement */
    const TargetKey *key;  /* whose check is owed, or NULL */
} PostponedKey;

/* Call it when a row has been appended. It may set `key`. */
Status postponed_key_consider(PostponedKey *postponed);

/* Make the check that is owed, if any, for the table's rows and for `row` unless it is NULL. */
Status postponed_key_check(PostponedKey *postponed, Run *run, const Value *row, Error *err);
