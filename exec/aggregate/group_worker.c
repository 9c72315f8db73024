/*
 * Finding the groups of a batch, by the cheapest of these ways, and updating them:
 *
 *   - small integers and dictionary codes index a memo, and only new ones are hashed;
 *   - of a run of equal keys, only the first is hashed;
 *   - while hashing finds too few repeats, every key becomes a partial group without a lookup.
 */
#include "exec/aggregate/group_worker.h"

/* A worker's table stays within about this much of the last-level cache. */
#define MAX_TABLE_BYTES (20 * MIB)
#define MAX_MEMO_ENTRIES ((size_t)1 << 20)
#define MIN_MEMO_ROWS 256

/*
 * A table that has had no repeats to speak of is given up early, and this many times its lookups
 * are left out. Each trial is larger, in case the keys come round in a long cycle.
 */
#define FIRST_TRIAL_GROUPS 16384
#define TRIAL_GROWTH 4
#define BYPASS_FACTOR 32

#define RUN_DELAY_BATCHES 64

static Status
worker_add_only_group(GroupWorker *worker)
{
    GroupTable *table = &worker->store.table;
    Rows key = {.count = 1};

    TRY_NEW_ARRAY(key.first, table->format->row_bytes, worker->store.memory);
    TRY(group_table_reserve(table, 1));
    return group_store_find(&worker->store, key, true);
}

Status
group_worker_open(Grouper *grouper, uint32_t index)
{
    const GroupFormat *format = &grouper->format;
    uint32_t capacity = grouper->capacity;
    MemoryContext *memory;
    GroupWorker *worker;

    TRY_ALLOC(memory, context_create(grouper->memory, CONTEXT_ASET, "groups"));
    TRY_NEW(worker, memory);
    grouper->workers[index] = worker;
    worker->trial_groups = FIRST_TRIAL_GROUPS;
    TRY(group_store_init(&worker->store, format, capacity, grouper->share_bytes,
                         grouper->partition_bits, memory));
    worker->store.table.seed = grouper->op->query->hash_seed;
    TRY(accumulator_scratch_init(&worker->accumulators, &format->accumulators, capacity, memory));
    TRY_NEW_DIRTY(worker->columns, grouper->max_columns, memory);
    if (format->has_position || format->accumulators.max_call_values > 0)
        TRY_NEW_DIRTY(worker->positions, capacity, memory);
    if (format->nkeys > 0 || format->has_position)
        TRY(vector_buffer_init(&worker->keys.buffer, capacity, memory));
    if (format->has_position) {
        TRY(vector_buffer_init(&worker->keys.taken, capacity, memory));
        TRY_NEW_DIRTY(worker->picked, capacity, memory);
        TRY_NEW_DIRTY(worker->pickers, capacity, memory);
    }
    if (format->nkeys == 0)
        return worker_add_only_group(worker);

    TRY_NEW_DIRTY(worker->keys.loose, format->nloose, memory);
    TRY_NEW_DIRTY(worker->staged, capacity * format_staged_bytes(format), memory);
    TRY_NEW_DIRTY(worker->groups, capacity, memory);
    worker->keys.hashes = worker->store.hashes;
    return STATUS_OK;
}

size_t
group_worker_account(Grouper *grouper, GroupWorker *worker)
{
    size_t held_bytes = group_store_bytes(&worker->store);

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
    size_t total_bytes = group_worker_account(grouper, worker);
    size_t freed_bytes = group_store_spillable_bytes(store);

    if ((store->table.ngroups <= 1 && store->partitions == NULL) ||
        freed_bytes < grouper->share_bytes / 8)
        return false;
    return total_bytes > allowance_bytes - allowance_bytes / 8 ||
           operator_should_spill(grouper->op, freed_bytes, 0);
}

/* Whether the table should be given up for a while. */
static bool
worker_judge_table(GroupWorker *worker, bool is_full)
{
    uint64_t ngroups = worker->store.table.ngroups;

    if (is_full)
        return worker->nlookups < ngroups + ngroups / 2;
    if (ngroups < worker->trial_groups || worker->memo.is_valid)
        return false;
    worker->trial_groups *= TRIAL_GROWTH;
    return worker->nlookups < ngroups + ngroups / 128;
}

static Status
worker_make_room(Grouper *grouper, GroupWorker *worker, uint32_t nrows, Error *err)
{
    GroupStore *store = &worker->store;
    bool is_full =
        group_store_is_full(store, nrows, MIN(grouper->share_bytes / 4, MAX_TABLE_BYTES));

    if (worker_judge_table(worker, is_full) &&
        query_takes_path(grouper->op->query, FAST_PREAGGREGATION_BYPASS)) {
        worker->nto_bypass = BYPASS_FACTOR * worker->nlookups;
        worker->has_bypassed = true;
    }
    if (is_full || (worker->nto_bypass > 0 && store->table.ngroups > 0))
        TRY(group_store_evict(store));
    if (worker_must_spill(grouper, worker))
        TRY(group_store_spill(store, grouper->file, err));
    if (store->table.ngroups == 0) {
        worker->memo.is_valid = false;
        worker->nlookups = 0;
    }
    return group_table_reserve(&store->table, nrows);
}

static Status
worker_pick_rows(GroupWorker *worker, const GroupInput *input, const Targets *targets)
{
    const GroupFormat format = *worker->store.table.format;
    uint8_t *rows = worker->store.table.rows;
    uint32_t npicked = 0;
    MemoryContext *heap;

    for (uint32_t i = 0; i < input->nrows; i++) {
        uint8_t *group = rows + targets->groups[targets->one_group ? 0 : i];

        if (group_picks(&format, group, input->positions[i])) {
            group_set_position(&format, group, input->positions[i]);
            worker->picked[npicked] = i;
            worker->pickers[npicked++] = group;
        }
    }
    if (npicked == 0)
        return STATUS_OK;
    TRY(group_store_shown_heap(&worker->store, &heap));
    return group_rows_show(worker->store.table.format, input, worker->picked,
                           rows_at(worker->pickers, npicked), heap, &worker->keys);
}

/* The rows of a DISTINCT call have no bare columns, and are never picked. */
static Status
worker_update(const Grouper *grouper, GroupWorker *worker, const GroupInput *input,
              const uint32_t *groups, Error *err)
{
    const GroupFormat *format = &grouper->format;
    Targets targets = group_store_targets(&worker->store, input->nrows);

    targets.groups = groups;
    targets.one_group = format->nkeys == 0;
    TRY(accumulators_update(&format->accumulators, input->feed, input->columns, input->positions,
                            &targets, &worker->accumulators, err));
    return format->has_position && input->feed == 0 ? worker_pick_rows(worker, input, &targets)
                                                    : STATUS_OK;
}

static Status
worker_stage(GroupWorker *worker, const GroupInput *input, Rows *staged, bool *strings_last)
{
    const GroupTable *table = &worker->store.table;

    *staged = (Rows){.first = worker->staged,
                     .stride = format_staged_bytes(table->format),
                     .count = input->nrows};
    return group_rows_stage(table->format, input->columns, table->seed, *staged, &worker->keys,
                            strings_last);
}

static Status
worker_consume_by_memo(const Grouper *grouper, GroupWorker *worker, const GroupInput *input,
                       size_t nentries, Error *err)
{
    GroupMemo *memo = &worker->memo;

    TRY(group_memo_find(memo, &grouper->format, input, nentries, grouper->capacity,
                        worker->store.memory, worker->groups));
    if (memo->nmisses > 0) {
        GroupInput missed = {.columns = memo->missed_keys, .nrows = memo->nmisses};
        bool strings_last;
        Rows staged;

        TRY(worker_stage(worker, &missed, &staged, &strings_last));
        TRY(group_store_find(&worker->store, staged, strings_last));
        group_memo_learn(memo, worker->store.groups, worker->groups);
    }
    worker->nlookups += input->nrows;
    return worker_update(grouper, worker, input, worker->groups, err);
}

/* Keep one key of each run, note which run each row is in, and count the runs. */
static ALWAYS_INLINE uint32_t
collapse_loop(uint64_t *keys, uint32_t count, size_t nwords, uint32_t *restrict runs)
{
    uint64_t previous[2] = {keys[0], keys[nwords - 1]};
    size_t run = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t key[2] = {keys[i * nwords], keys[i * nwords + nwords - 1]};

        run += ((key[0] ^ previous[0]) | (key[1] ^ previous[1])) != 0;
        keys[run * nwords] = previous[0] = key[0];
        keys[run * nwords + nwords - 1] = previous[1] = key[1];
        runs[i] = (uint32_t)run;
    }
    return (uint32_t)run + 1;
}

/* Returns whether `staged` now has a row a run, and `worker->groups` says which. */
static bool
worker_collapse_runs(const Grouper *grouper, GroupWorker *worker, Rows *staged)
{
    uint64_t *keys = (uint64_t *)staged->first;
    uint32_t count = staged->count;

    if (grouper->format.nloose > 0 || grouper->format.nwords > 2 ||
        !query_takes_path(grouper->op->query, FAST_KEY_RUNS))
        return false;
    if (worker->run_delay > 0) {
        worker->run_delay--;
        return false;
    }
    staged->count = grouper->format.nwords == 1 ? collapse_loop(keys, count, 1, worker->groups)
                                                : collapse_loop(keys, count, 2, worker->groups);
    if (staged->count > count - count / 4)
        worker->run_delay = RUN_DELAY_BATCHES;
    return true;
}

static Status
worker_consume_by_hash(const Grouper *grouper, GroupWorker *worker, const GroupInput *input,
                       Error *err)
{
    GroupStore *store = &worker->store;
    bool strings_last, has_runs, bypasses = worker->nto_bypass > 0;
    Rows staged;

    TRY(worker_stage(worker, input, &staged, &strings_last));
    has_runs = worker_collapse_runs(grouper, worker, &staged);
    TRY((bypasses ? group_store_add : group_store_find)(store, staged, strings_last));
    for (uint32_t i = 0, count = has_runs ? input->nrows : 0; i < count; i++)
        worker->groups[i] = store->groups[worker->groups[i]];
    TRY(worker_update(grouper, worker, input, has_runs ? worker->groups : store->groups, err));
    if (bypasses) {
        worker->nto_bypass -= MIN(worker->nto_bypass, staged.count);
        store->table.ngroups = 0;
        return group_store_scatter(store, group_table_rows(&store->table, 0, staged.count));
    }
    worker->nlookups += staged.count;
    return STATUS_OK;
}

/* A memo must be cleared before it is used, which only many rows repay. */
static size_t
worker_memo_entries(const Grouper *grouper, const GroupWorker *worker, const GroupInput *input)
{
    size_t max_entries = MIN(MIN(grouper->share_bytes / 32, MAX_MEMO_ENTRIES), grouper->max_rows);

    if (grouper->max_rows < MIN_MEMO_ROWS || worker->nto_bypass > 0)
        return 0;
    return group_memo_entries(&worker->memo, &grouper->format, input->columns, max_entries);
}

Status
group_worker_consume(Grouper *grouper, GroupWorker *worker, const GroupInput *input, Error *err)
{
    size_t nentries;

    worker->nrows += input->nrows;
    if (grouper->format.nkeys == 0)
        return worker_update(grouper, worker, input, worker->store.groups, err);
    TRY(worker_make_room(grouper, worker, input->nrows, err));
    nentries = worker_memo_entries(grouper, worker, input);
    if (nentries > 0 && query_takes_path(grouper->op->query, FAST_DIRECT_GROUPING))
        return worker_consume_by_memo(grouper, worker, input, nentries, err);
    return worker_consume_by_hash(grouper, worker, input, err);
}
