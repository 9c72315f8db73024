/*
 * Distribution is a parallel counting sort by bucket. Each task takes a stretch of the tuples, and
 * counts how many of them fall in each bucket. A running total of the counts then gives every task
 * a place of its own in every bucket, so that the tasks scatter their tuples without a lock.
 */
#include "exec/sort/in_memory/sample_sort.h"

#define TASKS_PER_WORKER 8
#define ROWS_PER_CHECK 16384

typedef struct Distribution {
    const SampleSort *sort;
    const Splitters *splitters;
    const TupleSequence *tuples;
    uint32_t ntasks;
    uint16_t *buckets; /* of each tuple */
    uint64_t *places;  /* by task and bucket: first a count of tuples, then the next one's rank */
    uint32_t first_wanted, nwanted; /* the buckets that hold wanted ranks */
} Distribution;

static uint64_t
task_start(const Distribution *pass, uint64_t task)
{
    return pass->tuples->nrows * task / pass->ntasks;
}

static Status
count_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Distribution *pass = argument;
    uint64_t *counts = pass->places + task * pass->splitters->nbuckets;
    uint64_t end = task_start(pass, task + 1);
    Rows rows;

    (void)worker;
    memset(counts, 0, pass->splitters->nbuckets * sizeof *counts);
    for (uint64_t index = task_start(pass, task); index < end; index += rows.count) {
        uint16_t *buckets = pass->buckets + index;

        if (index % ROWS_PER_CHECK < KEY_BLOCK_ROWS)
            TRY(query_check(pass->sort->query, err));
        rows = sequence_read(pass->tuples, index, MIN(end - index, KEY_BLOCK_ROWS));
        splitters_classify(pass->splitters, rows, buckets);
        for (uint32_t i = 0; i < rows.count; i++)
            counts[buckets[i]]++;
    }
    return STATUS_OK;
}

/* Turn the counts into ranks, by bucket and then by task, which keeps the sort stable. */
static void
assign_ranks(Distribution *pass, uint64_t rank, uint64_t *starts)
{
    uint32_t nbuckets = pass->splitters->nbuckets;

    for (uint32_t bucket = 0; bucket < nbuckets; bucket++) {
        starts[bucket] = rank;
        for (uint32_t task = 0; task < pass->ntasks; task++) {
            uint64_t *place = &pass->places[task * nbuckets + bucket];
            uint64_t count = *place;

            *place = rank;
            rank += count;
        }
        if (rank <= pass->sort->start)
            pass->first_wanted++;
        else if (starts[bucket] < pass->sort->end)
            pass->nwanted++;
    }
    starts[nbuckets] = rank;
}

static ALWAYS_INLINE void
scatter_loop(const Distribution *pass, Rows rows, const uint16_t *buckets, uint64_t *ranks,
             SortItemKind kind)
{
    uint32_t first_wanted = pass->first_wanted, nwanted = pass->nwanted;
    size_t item_bytes = kind == ITEMS_ROWS ? pass->sort->row_bytes : sizeof(uint8_t *);
    uint8_t *items = pass->sort->items;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows_get(&rows, i), *item;

        if (buckets[i] - first_wanted >= nwanted) /* an earlier bucket wraps round */
            continue;
        item = items + ranks[buckets[i]]++ * item_bytes;
        __builtin_prefetch(item + 2 * CACHE_LINE_BYTES, 1);
        row_copy(item, kind == ITEMS_ROWS ? row : (uint8_t *)&row, item_bytes);
    }
}

static Status
scatter_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Distribution *pass = argument;
    uint64_t *ranks = pass->places + task * pass->splitters->nbuckets;
    uint64_t end = task_start(pass, task + 1);
    Rows rows;

    (void)worker;
    for (uint64_t index = task_start(pass, task); index < end; index += rows.count) {
        TRY(query_check(pass->sort->query, err));
        rows = sequence_read(pass->tuples, index, MIN(end - index, ROWS_PER_CHECK));
        if (pass->sort->item_kind == ITEMS_ROWS)
            scatter_loop(pass, rows, pass->buckets + index, ranks, ITEMS_ROWS);
        else
            scatter_loop(pass, rows, pass->buckets + index, ranks, ITEMS_POINTERS);
    }
    return STATUS_OK;
}

Status
distribute_tuples(const SampleSort *sort, const Splitters *splitters, const TupleSequence *tuples,
                  uint64_t first_rank, MemoryContext *memory, uint64_t *starts, Error *err)
{
    Distribution pass = {.sort = sort, .splitters = splitters, .tuples = tuples};

    pass.ntasks = sort->nworkers == 1 ? 1 : sort->nworkers * TASKS_PER_WORKER;
    TRY_NEW_DIRTY(pass.places, pass.ntasks * splitters->nbuckets, memory);
    TRY_NEW_DIRTY(pass.buckets, tuples->nrows, memory);
    TRY(parallel_for(sort->query, sort->nworkers, pass.ntasks, count_task, &pass, err));
    assign_ranks(&pass, first_rank, starts);
    return parallel_for(sort->query, sort->nworkers, pass.ntasks, scatter_task, &pass, err);
}
