/* The phases of a grouper that come before reading: see grouper.h. */
#include "exec/aggregate/grouper.h"

#include "exec/aggregate/group_memo.h"
#include "exec/pool.h"

/* However many workers share the least work_mem, each can get something done. */
#define MIN_SHARE_BYTES (32 * KIB)
#define MIN_CAPACITY 16

/* A worker's table stays within about this much of the last-level cache. */
#define MAX_TABLE_BYTES (20 * MIB)
#define MAX_MEMO_ENTRIES ((size_t)1 << 20)
#define PREFETCH_FROM_BYTES (512 * KIB)

/* After a table that did not reduce, this many times its rows go past it. */
#define BYPASS_FACTOR 32

/* One thread merges up to this many groups in less time than it takes to wake the others. */
#define MAX_SERIAL_GROUPS 32768

struct GroupWorker {
    GroupStore store;
    GroupMemo memo;
    KeyScratch keys;
    AccumulatorScratch accumulators;
    Vector *columns;
    uint8_t *staged;
    uint64_t *positions;
    uint32_t *known_groups;

    uint64_t nrows;
    uint64_t nrows_in_table; /* since its last eviction */
    uint64_t nrows_to_bypass;
    size_t held_bytes; /* its part of the grouper's */
    bool has_bypassed;
};

Status
grouper_start(Grouper *grouper)
{
    uint64_t nrows = MIN(grouper->op->query->settings.vector_size, MAX(grouper->max_rows, 1));
    size_t share_bytes = MAX(grouper->allowance_bytes / grouper->nworkers, MIN_SHARE_BYTES);

    grouper->share_bytes = share_bytes;
    if (grouper->format.nkeys > 0)
        nrows = MIN(nrows, MAX(share_bytes / 8 / (grouper->format.row_bytes + 16), MIN_CAPACITY));
    grouper->capacity = (uint32_t)nrows;
    TRY_NEW_ARRAY(grouper->workers, grouper->nworkers, grouper->memory);
    return STATUS_OK;
}

static bool
format_needs_positions(const GroupFormat *format)
{
    return format->has_position || format->accumulators.max_call_values > 0;
}

static size_t
staged_row_bytes(const GroupFormat *format)
{
    return format->tail_offset < format->row_bytes ? format->row_bytes : format->states_offset;
}

static Status
worker_open(Grouper *grouper, uint32_t index)
{
    const GroupFormat *format = &grouper->format;
    uint32_t capacity = grouper->capacity;
    MemoryContext *memory;
    GroupWorker *worker;

    TRY_ALLOC(memory, context_create(grouper->memory, CONTEXT_ASET, "groups"));
    TRY_NEW(worker, memory);
    TRY(group_store_init(&worker->store, format, capacity, grouper->share_bytes,
                         grouper->op->query->hash_seed, memory));
    TRY(accumulator_scratch_init(&worker->accumulators, &format->accumulators, capacity, memory));
    TRY_NEW_DIRTY(worker->columns, grouper->max_columns, memory);
    if (format_needs_positions(format))
        TRY_NEW_DIRTY(worker->positions, capacity, memory);
    if (format->nkeys + format->nbare > 0) {
        TRY(vector_buffer_init(&worker->keys.buffer, capacity, memory));
        TRY_NEW_DIRTY(worker->keys.loose, format->nloose, memory);
        TRY_NEW_DIRTY(worker->staged, capacity * staged_row_bytes(format), memory);
        TRY_NEW_DIRTY(worker->known_groups, capacity, memory);
        worker->keys.hashes = worker->store.hashes;
    } else {
        uint64_t key = 0;

        TRY(group_table_reserve(&worker->store.table, 1));
        TRY(group_store_find(&worker->store, (Rows){.first = (uint8_t *)&key, .count = 1}, true));
    }
    grouper->workers[index] = worker;
    return STATUS_OK;
}

/* Publish what the worker holds, with the room that evicting its table would take. */
static size_t
worker_account(Grouper *grouper, GroupWorker *worker)
{
    const GroupTable *table = &worker->store.table;
    size_t held_bytes = group_store_bytes(&worker->store) + group_table_bytes(table) / 2 +
                        worker->memo.capacity * sizeof(uint32_t);

    if (held_bytes != worker->held_bytes)
        atomic_fetch_add_explicit(&grouper->held_bytes, held_bytes - worker->held_bytes,
                                  memory_order_relaxed);
    worker->held_bytes = held_bytes;
    return atomic_load_explicit(&grouper->held_bytes, memory_order_relaxed);
}

/*
 * A worker that holds little does not spill for the sake of one that holds much and has run out of
 * input. The eighth of the allowance that is kept back covers that.
 */
static bool
worker_must_spill(Grouper *grouper, GroupWorker *worker)
{
    const GroupStore *store = &worker->store;
    size_t allowance_bytes = grouper->share_bytes * grouper->nworkers;
    size_t total_bytes = worker_account(grouper, worker);
    size_t freed_bytes = group_store_bytes(store) - group_table_bytes(&store->table);

    if ((store->table.ngroups <= 1 && store->partitions == NULL) ||
        freed_bytes < grouper->share_bytes / 8)
        return false;
    return total_bytes > allowance_bytes - allowance_bytes / 8 ||
           operator_should_spill(grouper->op, freed_bytes, 0);
}

static Status
worker_make_room(Grouper *grouper, GroupWorker *worker, uint32_t nrows, Error *err)
{
    GroupStore *store = &worker->store;
    bool is_full =
        group_store_is_full(store, nrows, MIN(grouper->share_bytes / 3, MAX_TABLE_BYTES));

    if (is_full) {
        if (grouper->op->query->settings.fast_paths &&
            worker->nrows_in_table < store->table.ngroups * (uint64_t)3 / 2)
            worker->nrows_to_bypass = BYPASS_FACTOR * worker->nrows_in_table;
        TRY(group_store_evict(store));
    }
    if (worker_must_spill(grouper, worker))
        TRY(group_store_spill(store, grouper->file, err));
    if (store->table.ngroups == 0) {
        worker->memo.is_valid = false;
        worker->nrows_in_table = 0;
    }
    return group_table_reserve(&store->table, nrows);
}

static Status
worker_update(const Grouper *grouper, GroupWorker *worker, const GroupInput *input,
              const uint32_t *groups, Error *err)
{
    Targets targets = group_store_targets(&worker->store, input->nrows);

    targets.groups = groups;
    targets.one_group = grouper->format.nkeys == 0;
    return accumulators_update(&grouper->format.accumulators, input->feed, input->columns,
                               input->positions, &targets, &worker->accumulators, err);
}

/* Make each row a group of its own, in the empty table, and move it to its partition. */
static Status
worker_bypass(const Grouper *grouper, GroupWorker *worker, const GroupInput *input, Error *err)
{
    const GroupFormat *format = &grouper->format;
    GroupStore *store = &worker->store;
    Rows rows = group_table_append(&store->table, input->nrows);
    bool strings_last;

    TRY(group_rows_stage(format, input, store->table.seed, rows, &worker->keys, &strings_last));
    if (!strings_last)
        TRY(rows_copy_strings(&format->tail, rows, store->heap));
    for (uint32_t i = 0, row_bytes = format->row_bytes; i < rows.count; i++)
        store->groups[i] = (i + 1) * row_bytes;
    TRY(worker_update(grouper, worker, input, store->groups, err));
    store->table.ngroups = 0;
    worker->nrows_to_bypass -= MIN(worker->nrows_to_bypass, rows.count);
    worker->has_bypassed = true;
    return group_store_scatter(store, rows);
}

static Status
worker_find(GroupWorker *worker, const GroupInput *input, Rows *staged, bool *strings_last)
{
    GroupStore *store = &worker->store;
    const GroupFormat *format = store->table.format;

    *staged =
        (Rows){.first = worker->staged, .stride = staged_row_bytes(format), .count = input->nrows};
    TRY(group_rows_stage(format, input, store->table.seed, *staged, &worker->keys, strings_last));
    return group_store_find(store, *staged, *strings_last);
}

static Status
worker_find_by_memo(const Grouper *grouper, GroupWorker *worker, const GroupInput *input,
                    size_t nentries)
{
    const GroupTable *table = &worker->store.table;
    GroupMemo *memo = &worker->memo;
    uint32_t *groups = worker->known_groups;

    TRY(group_memo_find(memo, &grouper->format, input, nentries, grouper->capacity,
                        worker->store.memory, groups));
    if (memo->nmisses > 0) {
        GroupInput missed = {.columns = memo->missed_keys, .nrows = memo->nmisses};
        bool strings_last;
        Rows staged;

        TRY(worker_find(worker, &missed, &staged, &strings_last));
        group_memo_learn(memo, worker->store.groups, groups);
    }
    if ((size_t)table->ngroups * grouper->format.row_bytes > PREFETCH_FROM_BYTES) {
        for (uint32_t i = 0; i < input->nrows; i++)
            __builtin_prefetch(table->rows + groups[i] + grouper->format.states_offset, 1, 2);
    }
    return STATUS_OK;
}

/* A memo must be cleared before it is used, which only many rows repay. */
static size_t
memo_entries(const Grouper *grouper, const GroupInput *input)
{
    size_t max_entries = MIN(MIN(grouper->share_bytes / 32, MAX_MEMO_ENTRIES), grouper->max_rows);

    if (!grouper->op->query->settings.fast_paths || grouper->format.has_position ||
        grouper->format.nkeys == 0 || grouper->max_rows < 256)
        return 0;
    return group_memo_entries(&grouper->format, input->columns, max_entries);
}

static Status
worker_consume(Grouper *grouper, GroupWorker *worker, const GroupInput *input, Error *err)
{
    const GroupFormat *format = &grouper->format;
    size_t nentries;
    bool strings_last;
    Rows staged;

    worker->nrows += input->nrows;
    if (format->nkeys + format->nbare == 0)
        return worker_update(grouper, worker, input, worker->store.groups, err);
    TRY(worker_make_room(grouper, worker, input->nrows, err));
    if (worker->nrows_to_bypass > 0)
        return worker_bypass(grouper, worker, input, err);

    worker->nrows_in_table += input->nrows;
    nentries = memo_entries(grouper, input);
    if (nentries > 0) {
        TRY(worker_find_by_memo(grouper, worker, input, nentries));
        return worker_update(grouper, worker, input, worker->known_groups, err);
    }
    TRY(worker_find(worker, input, &staged, &strings_last));
    TRY(worker_update(grouper, worker, input, worker->store.groups, err));
    return format->anchor != NULL ? group_store_pick(&worker->store, staged, strings_last)
                                  : STATUS_OK;
}

Status
grouper_consume(Grouper *grouper, uint32_t index, const GroupInput *input, uint32_t ncolumns,
                uint64_t first_position, Error *err)
{
    GroupWorker *worker;

    if (grouper->workers[index] == NULL)
        TRY(worker_open(grouper, index));
    worker = grouper->workers[index];
    for (uint32_t first = 0; first < input->nrows; first += grouper->capacity) {
        GroupInput part = *input;

        part.nrows = MIN(grouper->capacity, input->nrows - first);
        if (first > 0) {
            for (uint32_t c = 0; c < ncolumns; c++)
                worker->columns[c] = vector_slice(&input->columns[c], first);
            part.columns = worker->columns;
        }
        if (input->positions != NULL) {
            part.positions += first;
        } else if (worker->positions != NULL) {
            for (uint32_t i = 0; i < part.nrows; i++)
                worker->positions[i] = first_position + first + i;
            part.positions = worker->positions;
        }
        TRY(worker_consume(grouper, worker, &part, err));
    }
    return STATUS_OK;
}

const GroupStore *
grouper_store(const Grouper *grouper, uint32_t worker)
{
    return grouper->workers[worker] != NULL ? &grouper->workers[worker]->store : NULL;
}

/* Sum up the workers, and return whether any has partitions. */
static bool
grouper_survey(Grouper *grouper, uint32_t *nactive)
{
    bool is_partitioned = false;

    grouper->nrows = grouper->max_groups = grouper->total_bytes = *nactive = 0;
    for (uint32_t w = 0; w < grouper->nworkers; w++) {
        GroupWorker *worker = grouper->workers[w];
        const GroupStore *store = grouper_store(grouper, w);

        if (worker == NULL)
            continue;
        ++*nactive;
        (void)worker_account(grouper, worker);
        grouper->nrows += worker->nrows;
        grouper->max_groups += store->table.ngroups;
        grouper->nslots = MAX(grouper->nslots, store->table.nslots);
        grouper->total_bytes += group_store_bytes(store) + store->spilled_bytes;
        if (worker->has_bypassed)
            grouper->method = "partitioned hash table";
        else if (grouper->method == NULL && worker->memo.groups != NULL)
            grouper->method = "direct array";
        is_partitioned |= store->partitions != NULL;
        for (size_t p = 0; store->partitions != NULL && p < grouper->npartitions; p++)
            grouper->max_groups +=
                store->partitions[p].rows.nrows + store->partitions[p].spilled.nrows;
    }
    if (grouper->method == NULL)
        grouper->method = "hash table";
    return is_partitioned;
}

static Status
grouper_merge_tables(Grouper *grouper, Error *err)
{
    GroupStore *into = NULL;

    for (uint32_t w = 0; w < grouper->nworkers; w++) {
        const GroupStore *from = grouper_store(grouper, w);

        if (from == NULL)
            continue;
        if (into == NULL) {
            into = &grouper->workers[w]->store;
            continue;
        }
        for (uint32_t first = 0; first < from->table.ngroups; first += into->capacity) {
            uint32_t count = MIN(into->capacity, from->table.ngroups - first);

            TRY(group_store_merge(into, group_table_rows(&from->table, first, count), false, err));
        }
        context_delete(from->memory);
        grouper->workers[w] = NULL;
    }
    grouper->merged = into != NULL ? &into->table : NULL;
    grouper->max_groups = into != NULL ? into->table.ngroups : 0;
    grouper->nmorsels = divide_up(grouper->max_groups, grouper->op->query->settings.morsel_size);
    return STATUS_OK;
}

static Status
evict_task(void *argument, uint32_t thread, uint64_t task, Error *err)
{
    GroupWorker *worker = ((Grouper *)argument)->workers[task];

    (void)thread;
    (void)err;
    if (worker != NULL) {
        TRY(group_store_evict(&worker->store));
        group_table_free(&worker->store.table);
    }
    return STATUS_OK;
}

static Status
spill_task(void *argument, uint32_t thread, uint64_t task, Error *err)
{
    Grouper *grouper = argument;
    GroupWorker *worker = grouper->workers[task];

    (void)thread;
    return worker != NULL ? group_store_spill(&worker->store, grouper->file, err) : STATUS_OK;
}

/* What is in memory stays there, unless the readers need the room. */
static Status
grouper_partition(Grouper *grouper, Error *err)
{
    const Query *query = grouper->op->query;
    uint32_t nreaders = operator_participants(grouper->op, grouper->npartitions), nactive;
    size_t allowance_bytes = grouper->share_bytes * grouper->nworkers, needed_bytes;

    TRY(parallel_for(query, grouper->nworkers, grouper->nworkers, evict_task, grouper, err));
    (void)grouper_survey(grouper, &nactive);
    needed_bytes = grouper->total_bytes / grouper->npartitions * 4 * nreaders;
    if (grouper->held_bytes + needed_bytes > allowance_bytes) {
        TRY(parallel_for(query, grouper->nworkers, grouper->nworkers, spill_task, grouper, err));
        (void)grouper_survey(grouper, &nactive);
    }
    allowance_bytes -= MIN(allowance_bytes, grouper->held_bytes);
    grouper->share_bytes = MAX(allowance_bytes / nreaders, MIN_SHARE_BYTES);
    grouper->nmorsels = grouper->npartitions;
    return STATUS_OK;
}

/* The one group of no rows. */
static Status
grouper_add_empty_group(Grouper *grouper)
{
    GroupTable *table;

    TRY(worker_open(grouper, 0));
    table = &grouper->workers[0]->store.table;
    if (table->ngroups == 0) {
        TRY(group_table_reserve(table, 1));
        (void)group_table_append(table, 1);
    }
    return STATUS_OK;
}

Status
grouper_finish(Grouper *grouper, Error *err)
{
    uint32_t nactive;

    grouper->npartitions = 1U << group_store_partition_bits(grouper->share_bytes);
    if (grouper_survey(grouper, &nactive))
        return grouper_partition(grouper, err);
    if (grouper->format.nkeys == 0) {
        if (nactive == 0)
            TRY(grouper_add_empty_group(grouper));
    } else if (nactive > 1 &&
               (grouper->max_groups > MAX_SERIAL_GROUPS || grouper->total_bytes > 4 * MIB ||
                grouper->total_bytes > grouper->allowance_bytes / 2)) {
        return grouper_partition(grouper, err);
    }
    return grouper_merge_tables(grouper, err);
}
