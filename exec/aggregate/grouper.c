/* The phases of a grouper that come before reading: see grouper.h. */
#include "exec/aggregate/grouper.h"

#include "exec/aggregate/group_worker.h"
#include "exec/pool.h"
#include "storage/util/merge_sort.h"

/* However many workers share the least work_mem, each can get something done. */
#define MIN_SHARE_BYTES (32 * KIB)
#define MIN_CAPACITY 32

/* About what a row of a batch takes in buffers: for each column, and beside those. */
#define COLUMN_SCRATCH_BYTES 24
#define ROW_SCRATCH_BYTES 96

/* One thread merges up to this many groups in less time than it takes to wake the others. */
#define MAX_SERIAL_GROUPS 32768

Status
grouper_start(Grouper *grouper)
{
    uint64_t nrows = MIN(grouper->op->query->settings.vector_size, MAX(grouper->max_rows, 1));
    size_t share_bytes = MAX(grouper->allowance_bytes / grouper->nworkers, MIN_SHARE_BYTES);
    size_t scratch_bytes = 2 * grouper->format.row_bytes + ROW_SCRATCH_BYTES +
                           grouper->max_columns * COLUMN_SCRATCH_BYTES;
    double estimated_rows = grouper->op->plan->inputs[0]->estimated_rows;

    grouper->share_bytes = share_bytes;
    if (grouper->format.nkeys > 0)
        nrows = MIN(nrows, MAX(share_bytes / 4 / scratch_bytes, MIN_CAPACITY));
    grouper->capacity = (uint32_t)nrows;
    grouper->partition_bits = group_store_partition_bits(
        &grouper->format, share_bytes, MIN(grouper->max_rows, (uint64_t)MIN(estimated_rows, 1e18)));
    grouper->npartitions = 1U << grouper->partition_bits;
    TRY_NEW_ARRAY(grouper->workers, grouper->nworkers, grouper->memory);
    return STATUS_OK;
}

Status
grouper_consume(Grouper *grouper, uint32_t index, const GroupInput *input, uint32_t ncolumns,
                uint64_t first_position, Error *err)
{
    GroupWorker *worker;

    if (grouper->workers[index] == NULL)
        TRY(group_worker_open(grouper, index));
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
        TRY(group_worker_consume(grouper, worker, &part, err));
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
        (void)group_worker_account(grouper, worker);
        grouper->nrows += worker->nrows;
        grouper->max_groups += store->table.ngroups;
        grouper->nslots = MAX(grouper->nslots, store->table.nslots);
        grouper->total_bytes += group_table_bytes(&store->table) +
                                group_store_spillable_bytes(store) + store->spilled_bytes;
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

static bool
keys_precede(const void *batch, uint32_t a, uint32_t b)
{
    const Batch *keys = batch;
    int order = 0;

    for (uint32_t k = 0; k < keys->ncolumns && order == 0; k++)
        order = value_compare(vector_value(&keys->columns[k], a),
                              vector_value(&keys->columns[k], b), COLLATE_BINARY);
    return order < 0;
}

/* Afterwards the table's slots are of no more use. */
static Status
table_sort(GroupTable *table)
{
    const GroupFormat *format = table->format;
    Rows rows = group_table_rows(table, 0, table->ngroups);
    VectorBuffer *buffers;
    uint32_t *order;
    Vector *keys;
    uint8_t *copy;

    TRY(vector_buffers_create(&buffers, format->nkeys, rows.count, table->memory));
    TRY_NEW_DIRTY(keys, format->nkeys, table->memory);
    TRY_ALLOC(copy, context_copy(table->memory, rows.first, rows.count * rows.stride));
    for (uint32_t k = 0; k < format->nkeys; k++)
        keys[k] = group_rows_column(format, k, rows, &buffers[k]);
    TRY(order_items(&(Batch){.columns = keys, .ncolumns = format->nkeys}, rows.count, keys_precede,
                    table->memory, &order));
    for (uint32_t i = 0; i < rows.count; i++)
        memcpy(rows.first + i * rows.stride, copy + order[i] * rows.stride, rows.stride);
    return STATUS_OK;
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
    if (grouper->sorts_few && grouper->max_groups > 1 && grouper->max_groups <= MAX_ORDERED_GROUPS)
        TRY(table_sort(&into->table));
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

Status
grouper_finish(Grouper *grouper, Error *err)
{
    uint32_t nactive;

    if (grouper_survey(grouper, &nactive))
        return grouper_partition(grouper, err);
    if (grouper->format.nkeys == 0) {
        if (nactive == 0)
            TRY(group_worker_open(grouper, 0));
    } else if (nactive > 1 &&
               (grouper->max_groups > MAX_SERIAL_GROUPS || grouper->total_bytes > 4 * MIB ||
                grouper->total_bytes > grouper->allowance_bytes / 2)) {
        return grouper_partition(grouper, err);
    }
    return grouper_merge_tables(grouper, err);
}
