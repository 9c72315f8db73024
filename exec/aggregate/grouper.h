/*
 * A grouper puts rows into groups, in parallel and within an allowance of memory.
 *
 *   consume  Each worker aggregates into a store of its own. A table that outgrows the cache is
 *            evicted into partitions; if it did not reduce its input, rows go straight to the
 *            partitions for a while. When the workers together pass the allowance, they spill.
 *   finish   A few groups are merged into one table, whose pieces are the morsels. Otherwise every
 *            table is evicted, and the partitions are the morsels.
 *   read     Each reader claims a morsel, merges its parts in a table that fits the cache, and
 *            hands the groups on while they are there. A partition that does not fit in the
 *            reader's share is partitioned again on disk, with another hash.
 *
 * So no thread waits for another, and a LIMIT above saves the merges that it does not need.
 */
#pragma once

#include "exec/aggregate/group_store.h"
#include "exec/operator.h"

#define MAX_ORDERED_GROUPS 1024

typedef struct GroupWorker GroupWorker;

typedef struct Grouper {
    /* Set by the caller, before grouper_start(). */
    Operator *op;
    GroupFormat format;
    uint32_t max_columns; /* of any feed */
    uint32_t nworkers;
    uint64_t max_rows;
    size_t allowance_bytes;
    SpillFile *file;
    bool sorts_few; /* up to MAX_ORDERED_GROUPS come in the order of their keys, unless spilled */

    MemoryContext *memory;
    GroupWorker **workers; /* each is made by its thread, with its first batch */
    uint32_t capacity;     /* rows that are handled at a time */
    size_t share_bytes;    /* of a worker or, after grouper_finish(), of a reader */
    uint32_t partition_bits, npartitions;
    _Atomic size_t held_bytes;

    /* Set by grouper_finish(). */
    const GroupTable *merged; /* holds every group; or NULL if they lie in partitions */
    uint64_t nmorsels;
    uint64_t nrows, max_groups;
    uint64_t nslots;
    uint64_t total_bytes; /* in memory and on disk */
    const char *method;

    _Atomic uint64_t next_morsel;
    _Atomic uint32_t nbatches; /* partitions that were read from disk */
} Grouper;

Status grouper_start(Grouper *grouper);

/* By worker `index`. Without `positions`, the input's rows count up from `first_position`. */
Status grouper_consume(Grouper *grouper, uint32_t index, const GroupInput *input, uint32_t ncolumns,
                       uint64_t first_position, Error *err);

/* Without keys there is one group afterwards, even if `nrows` is 0. */
Status grouper_finish(Grouper *grouper, Error *err);

/* The store of a worker; NULL if it had no input. */
const GroupStore *grouper_store(const Grouper *grouper, uint32_t worker);

/* A partition on disk that a reader has yet to merge. */
typedef struct PendingRun {
    RowRun run;
    uint32_t depth;
    struct PendingRun *next;
} PendingRun;

/* One thread's. Set `grouper` and `parent` in zeroed memory; it lasts as long as `parent`. */
typedef struct GroupReader {
    Grouper *grouper;
    MemoryContext *parent;
    uint64_t morsel; /* of the rows last returned */

    const GroupTable *table;
    uint32_t next, end; /* its groups that are still to be returned */
    GroupStore store;
    uint32_t depth;
    PendingRun *pending;
} GroupReader;

/* Up to `capacity` finished groups, valid until the next call; none when no morsel is left. */
Status group_reader_next(GroupReader *reader, Rows *rows, Error *err);
