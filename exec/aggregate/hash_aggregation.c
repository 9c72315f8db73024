/*
 * Parallel hash aggregation, in the two phases of Leis and others, "Morsel-Driven Parallelism"
 * (2014).
 *
 * First each worker pre-aggregates the rows that it reads. For a batch it finds or adds the group
 * of every row in a hash table of its own, and then updates the states of those groups. The table
 * is kept small enough for the cache: when it is full, its groups are evicted into partitions by
 * the top bits of their hash, and it starts again. So a key may have many partial groups, made by
 * different workers or at different times, but they all lie in partitions of the same number.
 *
 * Then the partial groups are merged. Each partition is a morsel: a reader claims it, merges its
 * parts in a table, and returns the finished groups while they are still in the cache. No thread
 * waits for another, no table is shared, and a LIMIT above saves the merges that it does not need.
 * If the workers made only a few groups, one thread merges their tables instead.
 *
 * Take SELECT city, count(*), sum(n) ... GROUP BY city, with two workers and two partitions:
 *
 *                input       its table       partition 0     partition 1
 *     worker 0   Oslo 4      Oslo 2, 10      Oslo 2, 10      Lima 1, 1
 *                Lima 1      Lima 1, 1
 *                Oslo 6
 *     worker 1   Lima 7      Lima 1, 7       Oslo 1, 5       Lima 1, 7
 *                Pune 2      Pune 1, 2       Pune 1, 2
 *                Oslo 5      Oslo 1, 5
 *                                            ----------      ----------
 *     merged by one reader each              Oslo 3, 15      Lima 2, 8
 *                                            Pune 1, 2
 *
 * table/ has the row of a group, the table and the partitions, and states/ updates the states. When
 * memory is short (group_memory.h), partitions go to disk (group_spill.h). The three fast paths in
 * fast/ each save lookups, and can be read as doing nothing.
 */
#include "exec/aggregate/hash_aggregation.h"

#include "exec/aggregate/group_memory.h"
#include "exec/aggregate/group_spill.h"
#include "exec/pool.h"
#include "storage/vector/hash.h"

/* One thread merges up to this much in less time than it takes to wake the others. */
#define MAX_SERIAL_GROUPS 32768
#define MAX_SERIAL_BYTES (4 * MIB)

/* People read a result of up to this many groups, and expect them in order. */
#define MAX_ORDERED_GROUPS 1024

Status
hash_aggregation_start(HashAggregation *aggregation)
{
    group_memory_divide(aggregation);
    TRY_NEW_ARRAY(aggregation->workers, aggregation->nworkers, aggregation->memory);
    return STATUS_OK;
}

/* ---- The first phase: each worker pre-aggregates ---- */

static Status
worker_open(HashAggregation *aggregation, uint32_t index)
{
    const GroupFormat *format = &aggregation->format;
    const Query *query = aggregation->op->query;
    uint32_t capacity = aggregation->capacity;
    MemoryContext *memory;
    GroupWorker *worker;

    TRY_ALLOC(memory, context_create(aggregation->memory, CONTEXT_ASET, "groups"));
    TRY_NEW(worker, memory);
    aggregation->workers[index] = worker;
    TRY(group_store_init(&worker->store, format, capacity, aggregation->share_bytes,
                         aggregation->partition_bits, memory));
    worker->store.table.seed = query->hash_seed;
    TRY_NEW_DIRTY(worker->columns, aggregation->max_columns, memory);
    TRY(accumulator_scratch_init(&worker->accumulators, &format->accumulators, capacity, memory));
    if (format->has_representative)
        TRY(representative_scratch_init(&worker->representatives, capacity, memory));
    if (format->nkeys == 0)
        return group_store_add_only_group(&worker->store);

    worker->array = direct_array_init(format, aggregation->share_bytes, capacity,
                                      aggregation->max_rows, memory);
    TRY(key_runs_init(&worker->runs, format, capacity, &query->settings.fast_paths, memory));
    return key_scratch_init(&worker->keys, format, capacity, memory);
}

/* See that the table can take `nrows` new groups. */
static Status
worker_make_room(HashAggregation *aggregation, GroupWorker *worker, uint32_t nrows, Error *err)
{
    GroupStore *store = &worker->store;
    bool is_full = group_store_is_full(store, nrows, group_memory_for_table(aggregation));

    /*
     * If nearly every row makes a new group, the table is bypassed (fast/bypass.h). While the
     * direct array makes lookups cheap, that is considered only once the table is full.
     */
    if (is_full || !worker->array.is_valid)
        bypass_judge_table(&worker->bypass, store->table.ngroups, is_full,
                           &aggregation->op->query->settings.fast_paths);
    bool begins_bypass = bypass_is_on(&worker->bypass) && store->table.ngroups > 0;

    if (is_full || begins_bypass)
        TRY(group_store_evict(store));
    if (begins_bypass)
        group_table_free(&store->table); /* one batch is all that it will hold for a long while */
    TRY(group_memory_worker_make_room(aggregation, worker, err));
    if (store->table.ngroups == 0) {
        worker->array.is_valid = false;
        worker->bypass.nlookups = 0;
    }
    return group_table_reserve(&store->table, nrows);
}

/* Find or add the group of each row in the hash table. */
static Status
worker_hash_keys(GroupWorker *worker, const Vector *keys, uint32_t nrows, const uint32_t **groups)
{
    GroupStore *store = &worker->store;
    bool strings_last, has_runs;
    Rows rows;

    TRY(group_keys_write(store->table.format, keys, nrows, store->table.seed, &worker->keys, &rows,
                         &strings_last));
    has_runs = key_runs_collapse(&worker->runs, &rows);
    if (bypass_is_on(&worker->bypass))
        TRY(group_store_add(store, rows, strings_last));
    else
        TRY(group_store_find(store, rows, strings_last));
    worker->bypass.nlookups += rows.count;
    *groups = has_runs ? key_runs_expand(&worker->runs, store->groups, nrows) : store->groups;
    return STATUS_OK;
}

static Status
worker_find_groups(GroupWorker *worker, const Vector *keys, uint32_t nrows, const uint32_t **groups)
{
    DirectArray *array = &worker->array;

    if (bypass_is_on(&worker->bypass) || !direct_array_suits(array, keys))
        return worker_hash_keys(worker, keys, nrows, groups);

    TRY(direct_array_find(array, keys, nrows));
    if (array->nmisses > 0) {
        TRY(worker_hash_keys(worker, array->missed_keys, array->nmisses, groups));
        direct_array_learn(array, *groups);
    }
    worker->bypass.nlookups += nrows - array->nmisses;
    *groups = array->groups;
    return STATUS_OK;
}

static Status
worker_aggregate(HashAggregation *aggregation, GroupWorker *worker, const GroupInput *input,
                 Error *err)
{
    const GroupFormat *format = &aggregation->format;
    const uint32_t *groups = worker->store.groups; /* without keys, the first is the only group */

    if (format->nkeys > 0) {
        TRY(worker_make_room(aggregation, worker, input->nrows, err));
        TRY(worker_find_groups(worker, input->columns, input->nrows, &groups));
    }
    GroupTargets targets = group_store_targets(&worker->store, groups, input->nrows);

    TRY(accumulators_update(&format->accumulators, input, &targets, &worker->accumulators, err));
    if (format->has_representative && input->stream == INPUT_STREAM)
        TRY(representatives_update(&worker->store, input, &targets, &worker->representatives));
    if (bypass_is_on(&worker->bypass))
        TRY(bypass_pass_on(&worker->bypass, &worker->store));
    return STATUS_OK;
}

/* When memory is short a worker's buffers hold less than a batch, so it takes it in slices. */
Status
hash_aggregation_consume(HashAggregation *aggregation, uint32_t worker_index,
                         const GroupInput *input, Error *err)
{
    if (aggregation->workers[worker_index] == NULL)
        TRY(worker_open(aggregation, worker_index));
    GroupWorker *worker = aggregation->workers[worker_index];

    worker->nrows += input->nrows;
    for (uint32_t first = 0; first < input->nrows; first += aggregation->capacity) {
        GroupInput slice = group_input_slice(input, first, aggregation->capacity, worker->columns);

        TRY(worker_aggregate(aggregation, worker, &slice, err));
    }
    return STATUS_OK;
}

/* ---- Between the phases ---- */

/* Merge every worker's table into that of the first, which the readers then take in morsels. */
static Status
merge_tables(HashAggregation *aggregation, Error *err)
{
    GroupStore *into = NULL;

    for (uint32_t w = 0; w < aggregation->nworkers; w++) {
        if (aggregation->workers[w] == NULL)
            continue;
        GroupStore *from = &aggregation->workers[w]->store;

        if (into == NULL) {
            into = from;
            continue;
        }
        for (uint32_t first = 0; first < from->table.ngroups; first += into->capacity) {
            uint32_t count = MIN(into->capacity, from->table.ngroups - first);

            TRY(group_store_merge(into, group_table_rows(&from->table, first, count), false, err));
        }
        context_delete(from->memory);
        aggregation->workers[w] = NULL;
    }
    if (into == NULL)
        return STATUS_OK;
    uint32_t ngroups = into->table.ngroups;

    aggregation->merged = &into->table;
    aggregation->max_groups = ngroups;
    aggregation->nmorsels = divide_up(ngroups, aggregation->op->query->settings.morsel_size);
    if (aggregation->sorts_few_groups && ngroups > 1 && ngroups <= MAX_ORDERED_GROUPS)
        TRY(group_table_sort(&into->table));
    return STATUS_OK;
}

static Status
evict_task(void *aggregation, uint32_t thread, uint64_t task, Error *err)
{
    GroupWorker *worker = ((HashAggregation *)aggregation)->workers[task];

    (void)thread;
    (void)err;
    if (worker != NULL) {
        TRY(group_store_evict(&worker->store));
        group_table_free(&worker->store.table);
    }
    return STATUS_OK;
}

Status
hash_aggregation_finish(HashAggregation *aggregation, Error *err)
{
    uint32_t nworkers = aggregation->nworkers;
    WorkerSurvey survey = group_memory_survey(aggregation);
    bool is_small =
        aggregation->max_groups <= MAX_SERIAL_GROUPS &&
        aggregation->total_bytes <= MIN(MAX_SERIAL_BYTES, group_memory_part(aggregation) / 2);

    if (aggregation->format.nkeys == 0) {
        if (survey.nactive == 0)
            TRY(worker_open(aggregation, 0));
        return merge_tables(aggregation, err);
    }
    if (!survey.any_evicted && (survey.nactive <= 1 || is_small))
        return merge_tables(aggregation, err);

    TRY(parallel_for(aggregation->op->query, nworkers, nworkers, evict_task, aggregation, err));
    aggregation->nmorsels = aggregation->npartitions;
    return group_memory_prepare_readers(aggregation, err);
}

/* ---- The second phase: each reader merges partitions ---- */

/* Empty the reader's table, for rows that have been partitioned `depth` times. */
static Status
reader_begin(GroupReader *reader, uint32_t depth)
{
    const HashAggregation *aggregation = reader->aggregation;
    GroupStore *store = &reader->store;

    if (store->memory == NULL) {
        uint32_t bits = group_memory_partition_bits(aggregation, aggregation->max_groups /
                                                                     aggregation->npartitions);
        MemoryContext *memory;

        TRY_ALLOC(memory, context_create(reader->parent, CONTEXT_ASET, "merged groups"));
        TRY(group_store_init(store, &aggregation->format, aggregation->capacity,
                             aggregation->share_bytes, bits, memory));
    } else {
        TRY(group_store_clear(store));
    }

    /* The groups of a partition agree in the top bits of their last hash, so they need another. */
    store->table.seed = hash_word(depth, aggregation->op->query->hash_seed);
    reader->depth = depth;
    return STATUS_OK;
}

Status
group_reader_merge(GroupReader *reader, Rows partial, bool strings_last, Error *err)
{
    while (partial.count > 0) {
        Rows slice = rows_slice(partial, 0, MIN(partial.count, reader->store.capacity));

        TRY(group_memory_reader_make_room(reader, slice.count, err));
        TRY(group_store_merge(&reader->store, slice, strings_last, err));
        partial = rows_after(partial, slice.count);
    }
    return query_check(reader->aggregation->op->query, err);
}

static Status
reader_merge_list(GroupReader *reader, const RowList *list, Error *err)
{
    const RowLayout *layout = &reader->aggregation->format.tail;

    for (RowPage *page = list->first; page != NULL; page = page->next) {
        row_page_prefetch_next(page, layout->row_bytes);
        TRY(group_reader_merge(reader, rows_from(layout, page->rows, page->nrows), true, err));
    }
    return STATUS_OK;
}

/* Merge what every worker has put in the partition that is the reader's morsel. */
static Status
reader_merge_partition(GroupReader *reader, Error *err)
{
    HashAggregation *aggregation = reader->aggregation;
    bool was_spilled = false;

    TRY(reader_begin(reader, 1));
    for (uint32_t w = 0; w < aggregation->nworkers; w++) {
        const GroupWorker *worker = aggregation->workers[w];

        if (worker == NULL || worker->store.partitions == NULL)
            continue;
        const GroupPartition *partition = &worker->store.partitions[reader->morsel];

        was_spilled |= partition->spilled.nrows > 0;
        TRY(reader_merge_list(reader, &partition->kept, err));
        TRY(group_spill_merge(reader, &partition->spilled, err));
        TRY(reader_merge_list(reader, &partition->rows, err));
    }
    atomic_fetch_add_explicit(&aggregation->nbatches, was_spilled, memory_order_relaxed);
    return STATUS_OK;
}

/* Point the reader at its next finished groups, which may be none. */
static Status
reader_advance(GroupReader *reader, bool *is_done, Error *err)
{
    HashAggregation *aggregation = reader->aggregation;
    uint64_t morsel_size = aggregation->op->query->settings.morsel_size;

    if (reader->pending != NULL) {
        TRY(reader_begin(reader, reader->pending->depth));
        TRY(group_spill_merge_pending(reader, err));
    } else {
        uint64_t morsel =
            atomic_fetch_add_explicit(&aggregation->next_morsel, 1, memory_order_relaxed);

        *is_done = morsel >= aggregation->nmorsels;
        if (*is_done)
            return STATUS_OK;
        reader->morsel = morsel;
        if (aggregation->merged != NULL) {
            reader->table = aggregation->merged;
            reader->next = morsel * morsel_size;
            reader->end = MIN(reader->next + morsel_size, reader->table->ngroups);
            return STATUS_OK;
        }
        TRY(reader_merge_partition(reader, err));
    }

    /* If the table overflowed, none of its groups is sure to be whole, and it is emptied. */
    if (reader->store.partitions != NULL)
        TRY(group_spill_postpone(reader, err));
    reader->table = &reader->store.table;
    reader->next = 0;
    reader->end = reader->table->ngroups;
    atomic_fetch_add_explicit(&aggregation->nmerged, reader->end, memory_order_relaxed);
    return STATUS_OK;
}

Status
group_reader_next(GroupReader *reader, Rows *rows, Error *err)
{
    bool is_done = false;

    *rows = (Rows){0};
    while (reader->next == reader->end) {
        TRY(reader_advance(reader, &is_done, err));
        if (is_done)
            return STATUS_OK;
    }
    *rows = group_table_rows(reader->table, reader->next,
                             MIN(reader->aggregation->capacity, reader->end - reader->next));
    reader->next += rows->count;
    return STATUS_OK;
}
