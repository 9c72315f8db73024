/*
 * The order of rows that were spilled as runs.
 *
 * A merge holds a block of each of its runs, so memory bounds its fan-in. If there are more runs
 * than that, passes merge adjacent ones, and the last pass only as many as it must: one run too
 * many costs the merging of two, not of all. The final merge is cut into key ranges by sampled
 * rows, and each range is a morsel that one thread merges as it emits.
 */
#pragma once

#include "exec/pool.h"
#include "exec/sort/merger.h"

typedef struct External {
    /* Set before external_build(). */
    const Query *query;
    MemoryContext *memory; /* an aset */
    RunFormat format;
    KeyCode cut_code; /* no cut between ranges parts rows that agree in this prefix of the code */
    uint32_t nworkers;
    size_t share_bytes;  /* what the merge of one worker may hold */
    uint64_t start, end; /* the wanted ranks */
    SortRun *runs;       /* ties keep this order */
    uint32_t nruns;
    MemoryContext *run_memory; /* holds their lists, and is replaced when they all are */

    uint32_t npasses;    /* the final one included */
    uint32_t nranges;    /* that hold wanted ranks */
    uint8_t **splitters; /* the bounds of those ranges; NULL at an open end */
} External;

Status external_build(External *external, Error *err);

/* What the final merge holds, over all workers. */
size_t external_merge_bytes(const External *external);

Status external_open_range(const External *external, uint32_t range, MemoryContext *parent,
                           Merger **merger, Error *err);
