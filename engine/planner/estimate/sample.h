/*
 * Measuring conditions on a sample of a table's rows. A sample sees what counts and ranges cannot:
 * a LIKE, a range of dates, two conditions that go together. The sampled rows form batches, which
 * the executor's own evaluator tests.
 */
#pragma once

#include "engine/logical/expression.h"

#define MAX_SAMPLED_CONDITIONS 32

/*
 * Correct the guessed share of the rows of `scan` that meets each condition, and that meets them
 * all. `largest_rows` are those of the statement's largest table. Nothing changes if they are few,
 * or for a condition that needs the statement to be running.
 */
Status sample_conditions(MemoryContext *memory, const LogicalNode *scan, Exprs conditions,
                         double largest_rows, double *shares, double *together);

/*
 * *share of the rows of a table meet its scan's conditions. Change that to the share among the
 * rows whose `key`, which is a sorted column, is from `min` to `max`.
 */
Status sample_key_range(MemoryContext *memory, const LogicalColumn *key, int64_t min, int64_t max,
                        double *share);

/*
 * The same among the rows that another table's column refers to, each as often as it does. Nothing
 * changes unless they are quick to find: `key` is sorted, or its table is small.
 */
Status sample_referred_rows(MemoryContext *memory, const LogicalColumn *key,
                            const LogicalColumn *referrer, double *share);
