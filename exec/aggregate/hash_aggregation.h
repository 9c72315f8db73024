/*
 * Putting rows into groups, in parallel and within an allowance of memory. hash_aggregation.c tells
 * how. The calls come in this order:
 *
 *   hash_aggregation_start()    on one thread
 *   hash_aggregation_consume()  on each worker, for each of its batches
 *   hash_aggregation_finish()   on one thread, when the workers have stopped
 *   group_reader_next()         on any threads, each with its own reader, until no rows come
 */
#pragma once

#include "exec/aggregate/fast/bypass.h"
#include "exec/aggregate/fast/direct_array.h"
#include "exec/aggregate/fast/key_runs.h"
#include "exec/aggregate/table/representative.h"
#include "exec/operator.h"

/* One thread's part in reading the input. Only that thread touches it until the finish. */
typedef struct GroupWorker {
    GroupStore store;
    uint64_t nrows;
    size_t held_bytes; /* its part of HashAggregation.held_bytes */

    Vector *columns; /* of a slice of a batch */
    KeyScratch keys;
    AccumulatorScratch accumulators;
    RepresentativeScratch representatives;

    DirectArray array;
    KeyRuns runs;
    Bypass bypass;
} GroupWorker;

/* The aggregations of one operator, its groups and its DISTINCT calls, draw on one allowance. */
typedef struct GroupBudget {
    uint32_t nsharers;         /* those that can still grow */
    bool keeps_rows;           /* see group_memory.h */
    _Atomic size_t held_bytes; /* by all; each worker adds its own changes, relaxed */
} GroupBudget;

typedef struct HashAggregation {
    /* Set by the caller, in zeroed memory. */
    Operator *op;
    MemoryContext *memory;
    GroupFormat format;
    uint32_t max_columns; /* of any GroupInput that it will be given */
    uint32_t nworkers;
    uint64_t max_rows;
    GroupBudget *budget;
    SpillFile *file;
    bool sorts_few_groups; /* if there are few, they come in the order of their keys */

    GroupWorker **workers; /* each is made by its thread, with its first batch */
    uint32_t capacity;     /* rows that are handled at a time */
    size_t share_bytes;    /* of a worker at first or, after the finish, of a reader */
    uint32_t partition_bits, npartitions;
    _Atomic size_t held_bytes; /* its part of the budget's */

    /* Set by the finish. */
    const GroupTable *merged; /* holds every group; or NULL if they lie in partitions */
    uint64_t nmorsels;
    uint64_t nrows, max_groups;
    uint64_t total_bytes; /* in memory and on disk */
    uint64_t nslots;      /* of the largest table */
    const char *method;   /* for EXPLAIN */

    /* Readers add to these, relaxed. */
    _Atomic uint64_t next_morsel;
    _Atomic uint64_t nmerged;            /* the groups that the partitions have come to */
    _Atomic uint32_t nbatches;           /* partitions that were read from disk */
    _Atomic size_t unspilled_heap_bytes; /* under EXPLAIN ANALYZE: see group_heap.h */
} HashAggregation;

Status hash_aggregation_start(HashAggregation *aggregation);

Status hash_aggregation_consume(HashAggregation *aggregation, uint32_t worker_index,
                                const GroupInput *input, Error *err);

/* Without keys there is one group afterwards, even if `nrows` is 0. */
Status hash_aggregation_finish(HashAggregation *aggregation, Error *err);

typedef struct PendingPartition PendingPartition;

/* One thread's. Set `aggregation` and `parent` in zeroed memory; it lasts as long as `parent`. */
typedef struct GroupReader {
    HashAggregation *aggregation;
    MemoryContext *parent;
    uint64_t morsel; /* of the rows last returned */

    const GroupTable *table;
    uint32_t next, end; /* the groups of that table that are still to be returned */

    GroupStore store;          /* in which it merges a partition */
    uint32_t depth;            /* how many times that partition's rows have been partitioned */
    PendingPartition *pending; /* parts of its morsel that did not fit, and wait on disk */
} GroupReader;

/* Up to `capacity` finished groups, valid until the next call; none when no morsel is left. */
Status group_reader_next(GroupReader *reader, Rows *rows, Error *err);

/* For group_spill.c: merge adjacent partial groups into the reader's table. */
Status group_reader_merge(GroupReader *reader, Rows partial, bool strings_last, Error *err);
