/*
 * Calls with DISTINCT.
 *
 * count(DISTINCT x) ... GROUP BY k is two aggregations. The first groups by k and x, and has no
 * states: it only removes duplicates. When the input has ended, its groups are streamed into the
 * operator's own aggregation, as rows that this call alone reads. So DISTINCT runs in parallel, and
 * spills, as everything else does.
 */
#pragma once

#include "exec/aggregate/aggregate_inputs.h"
#include "exec/aggregate/hash_aggregation.h"

typedef struct DistinctCall {
    HashAggregation values;
    uint32_t *columns; /* where each of its `values.max_columns` is among the aggregate's inputs */
    uint32_t stream;
} DistinctCall;

/*
 * Lay out `values`, which the caller then starts. `accumulator` has its stream, and its columns
 * among the aggregate's inputs; those are changed to its columns in the stream.
 */
Status distinct_init(DistinctCall *distinct, const Operator *op, const AggregateInputs *inputs,
                     uint32_t call, Accumulator *accumulator);

/* Take a batch of the aggregate's inputs. `scratch` holds `values.max_columns` vectors. */
Status distinct_consume(DistinctCall *distinct, uint32_t worker, const GroupInput *input,
                        Vector *scratch, Error *err);

/* When `values` has finished: stream its groups into `groups`, and free it. */
Status distinct_stream(DistinctCall *distinct, HashAggregation *groups, Error *err);
