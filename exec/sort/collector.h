/*
 * One worker's side of a sort while the input runs: it turns batches into tuples, drops those that
 * a LIMIT rules out, and writes the rest as a sorted run whenever memory is short.
 *
 * Workers draw on one allowance, so a sort that fits does not spill however unevenly the rows
 * fall to them. Each is assured of a little, lest its runs be tiny; and after the first spill none
 * takes more than an equal share, so that runs are equally long.
 */
#pragma once

#include "exec/expr/evaluator.h"
#include "exec/operator.h"
#include "exec/sort/cutoff.h"
#include "exec/sort/rank_filter.h"
#include "exec/sort/run.h"
#include "exec/sort/tuples.h"

/* What the collectors of one sort share. Only the atomic fields change while they run. */
typedef struct Intake {
    Operator *op;
    ExprList exprs; /* the keys come first */
    uint32_t nkeys;
    uint32_t batch_rows; /* no batch has more */

    /*
     * What fills each cell: an input column or, numbered after those, an expression. The last cell
     * has no source: it holds the morsel, which orders ties once workers' rows are mixed.
     */
    const uint32_t *sources;
    RowLayout layout;
    const KeyColumn *keys;
    KeyCode code;     /* of the keys */
    RunFormat format; /* its code takes in the morsel */

    uint64_t end;       /* no rank from this on is wanted */
    bool is_top_n;      /* which rules out most rows */
    LiveBounds *bounds; /* see Cutoff.shared */

    /* Unless it is 0, only so many are wanted of the rows that agree in `group`. */
    uint64_t max_rank;
    KeyCode group;

    uint32_t nworkers;
    size_t share_bytes, assured_bytes;
    MemoryContext *run_memory; /* the parent of the contexts for the runs' lists */
    _Atomic size_t held_bytes; /* each collector adds and removes its own */
    _Atomic bool has_spilled;
    _Atomic uint64_t first_run_rows;
} Intake;

/* Zeroed memory is a collector that got no batch. */
typedef struct Collector {
    Intake *intake;
    MemoryContext *memory;
    EvaluatorList evaluators;
    VectorBuffer taken, scratch;
    Cutoff cutoff;
    RankFilter rank_filter;
    uint8_t *trial_rows; /* where the rank filter sees the keys */
    uint32_t *selection;

    Tuples tuples;
    bool has_mixed_morsels; /* so that only the rows, not their chunks, tell the morsels */
    size_t held_bytes;      /* its part of Intake.held_bytes */

    SortRun *runs;
    uint32_t nruns;
    MemoryContext *run_memory;
    size_t index_bytes;   /* what the runs' lists take */
    size_t spilled_bytes; /* what their rows took in memory */
} Collector;

Status collector_consume(Collector *collector, Intake *intake, const Batch *batch, Error *err);

/* Write the tuples, if there are any, as a run. */
Status collector_spill(Collector *collector, Error *err);
