/*
 * Whether a tree is worth several threads. Work is counted in PostgreSQL's units, where reading a
 * row costs 0.01, so that parallel_setup_cost and parallel_tuple_cost mean what they do there.
 */
#pragma once

#include "engine/logical/expression.h"
#include "engine/logical/request.h"

typedef struct ParallelChoice {
    bool is_parallel;
    bool needs_gather;
    bool use_rings; /* as in GatherPlan */
    bool merge;
} ParallelChoice;

/* About `wanted_rows` of the rows will be read. A parallel reader needs no Gather. */
ParallelChoice choose_parallelism(const PlannerSettings *settings, const LogicalNode *root,
                                  double wanted_rows, bool has_parallel_reader);
