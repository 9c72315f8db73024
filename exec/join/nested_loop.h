/*
 * A fast path for a join without keys that must try each probe row on many build rows.
 *
 * Listing all those pairs and gathering their columns would cost more than the residual does. So
 * the build side's columns are gathered once. The residual then sees one probe row as constants,
 * beside a slice of those columns, and only the pairs that match are listed.
 */
#pragma once

#include "exec/join/spec.h"
#include "exec/join/table/pairs.h"

/* If the path pays, set `*columns` to the table's columns, in the order of `residual_columns`. */
Status nested_loop_make_columns(const JoinSpec *spec, const JoinTable *table, MemoryContext *memory,
                                Vector **columns);

/* Try the first candidate on its next rows, which are put in `both`, and list those that match. */
Status nested_loop_match(const JoinSpec *spec, const Vector *columns, const Batch *probe,
                         Evaluator *residual, Batch *both, JoinCandidates *candidates,
                         JoinPairs *pairs, Error *err);
