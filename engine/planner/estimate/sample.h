/*
 * Measuring conditions on a sample of a table's rows. A sample sees what counts and ranges cannot:
 * a LIKE, a range of dates, two conditions that go together. The sampled rows form one batch, which
 * the executor's own evaluator tests.
 */
#pragma once

#include "engine/logical/expression.h"

/*
 * Correct the guessed share of the rows of `scan` that meets each condition, and that meets them
 * all. Nothing changes for a small table, or for a condition that needs the statement to be
 * running.
 */
Status sample_conditions(MemoryContext *memory, const LogicalNode *scan, Exprs conditions,
                         double *shares, double *together);
