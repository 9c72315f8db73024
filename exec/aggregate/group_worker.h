/* One thread's part in a grouper's input: see grouper.h. */
#pragma once

#include "exec/aggregate/group_memo.h"
#include "exec/aggregate/grouper.h"

struct GroupWorker {
    GroupStore store;
    GroupMemo memo;
    KeyScratch keys;
    AccumulatorScratch accumulators;
    Vector *columns;
    uint8_t *staged;     /* the keys of a batch */
    uint64_t *positions; /* NULL if nothing reads them */
    uint32_t *groups;    /* of a batch whose rows were not all looked up */
    uint32_t *picked;    /* the rows of a batch that groups now show... */
    uint8_t **pickers;   /* ...and those groups */

    uint64_t nrows;
    uint64_t nlookups;     /* since the table was last empty */
    uint32_t trial_groups; /* at this size the table is judged */
    uint64_t nto_bypass;   /* lookups that will be left out */
    uint32_t run_delay;    /* batches until equal neighbours are looked for again */
    size_t held_bytes;     /* its part of the grouper's */
    bool has_bypassed;
};

/* Without keys it starts with its one group. */
Status group_worker_open(Grouper *grouper, uint32_t index);

/* At most the grouper's `capacity` of rows. */
Status group_worker_consume(Grouper *grouper, GroupWorker *worker, const GroupInput *input,
                            Error *err);

/* Publish what the worker holds, and return what all of them do. */
size_t group_worker_account(Grouper *grouper, GroupWorker *worker);
