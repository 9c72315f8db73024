/* Dividing the allowance, and deciding when to spill: see group_memory.h. */
#include "exec/aggregate/group_memory.h"

#include "exec/aggregate/group_spill.h"
#include "exec/pool.h"

/* However many workers share the least work_mem, each can get something done. */
#define MIN_SHARE_BYTES (32 * KIB)
#define MIN_CAPACITY 32

/* A worker's buffers and table each take up to a quarter of a share, a reader's table half. */
#define BUFFER_FRACTION 4
#define WORKER_TABLE_FRACTION 4
#define READER_TABLE_FRACTION 2

/* A spill that would free under an eighth of a share is not worth its writes. */
#define MIN_SPILL_FRACTION 8

/* Several aggregations leave a quarter spare, in which the first to finish can be read. */
#define SHARED_SPARE_FRACTION 4

/* About what a further worker's buffers and first pages take. */
#define WORKER_SLACK_BYTES (128 * KIB)

#define MIN_TABLE_BATCHES 4

/* Merging a partition takes up to this many times its size, since tables and lists double. */
#define MERGE_GROWTH 4

/* About what a row of a batch takes in buffers: for each column, and beside those. */
#define COLUMN_SCRATCH_BYTES 24
#define ROW_SCRATCH_BYTES 96

/* A worker's table stays within about this much of the last-level cache. */
#define MAX_TABLE_BYTES (20 * MIB)

/* Past 256 partitions, writing to all of them at once misses the cache more and more. */
#define MIN_PARTITION_BITS 3
#define USUAL_PARTITION_BITS 8
#define MAX_PARTITION_BITS 11
#define READER_ROOM_BITS 2

#define MIN_BLOCK_BYTES (8 * KIB)
#define KEEPING_BLOCK_BYTES (16 * KIB)
#define USUAL_BLOCK_BYTES (64 * KIB)

/* Only groups whose key words are equal stay together this long; they are merged regardless. */
#define MAX_DEPTH 16

/* Two groups' states can take a few pages, and parting those would never end in a fit. */
#define MIN_READER_SPILL_BYTES (48 * KIB)

size_t
group_memory_part(const HashAggregation *aggregation)
{
    return aggregation->op->allowance.size_bytes / MAX(aggregation->budget->nsharers, 1);
}

/* It follows the allowance, which other connections can make smaller or larger. */
static size_t
worker_share_bytes(const HashAggregation *aggregation)
{
    size_t share_bytes = group_memory_part(aggregation) / aggregation->nworkers;

    return MAX(share_bytes, MIN_SHARE_BYTES);
}

/* The rows that a thread with this share handles at a time. */
static uint32_t
capacity_for(const HashAggregation *aggregation, size_t share_bytes)
{
    uint32_t vector_size = aggregation->op->query->settings.vector_size;
    uint32_t nrows = (uint32_t)MIN(vector_size, MAX(aggregation->max_rows, 1));
    size_t scratch_bytes = 2 * aggregation->format.row_bytes + ROW_SCRATCH_BYTES +
                           aggregation->max_columns * COLUMN_SCRATCH_BYTES;

    if (aggregation->format.nkeys == 0)
        return nrows;
    return (uint32_t)MIN(nrows, MAX(share_bytes / BUFFER_FRACTION / scratch_bytes, MIN_CAPACITY));
}

void
group_memory_divide(HashAggregation *aggregation)
{
    const Operator *op = aggregation->op;
    uint64_t estimated_rows = (uint64_t)MIN(op->plan->inputs[0]->estimated_rows, (double)INT64_MAX);

    aggregation->share_bytes = worker_share_bytes(aggregation);
    aggregation->capacity = capacity_for(aggregation, aggregation->share_bytes);
    aggregation->partition_bits =
        group_memory_partition_bits(aggregation, MIN(aggregation->max_rows, estimated_rows));
    aggregation->npartitions = 1U << aggregation->partition_bits;
}

/*
 * A spill writes a block for each partition, so more partitions mean smaller blocks. That is still
 * better than a partition whose table outgrows the share, and which is written a second time.
 */
uint32_t
group_memory_partition_bits(const HashAggregation *aggregation, uint64_t expected_rows)
{
    size_t share_bytes = aggregation->share_bytes;
    size_t group_bytes = aggregation->format.row_bytes + 2 * sizeof(uint32_t); /* with its slots */
    uint32_t usual = MIN(bit_width(share_bytes / 2 / USUAL_BLOCK_BYTES), USUAL_PARTITION_BITS);
    uint32_t most = MIN(bit_width(share_bytes / 2 / MIN_BLOCK_BYTES), MAX_PARTITION_BITS);
    uint32_t needed = bit_width(expected_rows / (share_bytes / MERGE_GROWTH / group_bytes + 1));

    /* If the partitions stay in memory, the readers have only a part of a share each. */
    usual = MAX(usual, MIN(needed + READER_ROOM_BITS, USUAL_PARTITION_BITS));
    return MAX(MIN(MAX(usual, needed), most), MIN_PARTITION_BITS);
}

size_t
group_memory_for_table(const HashAggregation *aggregation)
{
    size_t table_bytes = worker_share_bytes(aggregation) / WORKER_TABLE_FRACTION;

    return MIN(table_bytes, MAX_TABLE_BYTES);
}

/* A negated change subtracts. */
static void
account(HashAggregation *aggregation, size_t change_bytes)
{
    atomic_fetch_add_explicit(&aggregation->held_bytes, change_bytes, memory_order_relaxed);
    atomic_fetch_add_explicit(&aggregation->budget->held_bytes, change_bytes, memory_order_relaxed);
}

/* Publish what the worker holds, and return what all that draw on the allowance do. */
static size_t
worker_account(HashAggregation *aggregation, GroupWorker *worker)
{
    size_t held_bytes = group_store_bytes(&worker->store);

    if (held_bytes != worker->held_bytes)
        account(aggregation, held_bytes - worker->held_bytes);
    worker->held_bytes = held_bytes;
    return atomic_load_explicit(&aggregation->budget->held_bytes, memory_order_relaxed);
}

/* Whether it grew under a larger allowance. A table for a few batches is never too large. */
static bool
table_is_too_large(const HashAggregation *aggregation, const GroupTable *table)
{
    return table->capacity / MIN_TABLE_BATCHES > aggregation->capacity &&
           group_table_bytes(table) / 2 > group_memory_for_table(aggregation);
}

/*
 * A worker that holds little does not spill for the sake of one that holds much and has run out of
 * input. The same fraction of the allowance is left spare to cover that.
 */
static size_t
spare_fraction(uint32_t nsharers)
{
    return nsharers > 1 ? SHARED_SPARE_FRACTION : MIN_SPILL_FRACTION;
}

/* Whether keeping rows leaves the worker a block for each partition in what it may yet take. */
static bool
should_keep(const HashAggregation *aggregation, const GroupStore *store, size_t total_bytes)
{
    size_t share_bytes = worker_share_bytes(aggregation);

    return aggregation->budget->keeps_rows && store->kept_bytes == 0 &&
           store->pager.memory != NULL && total_bytes <= aggregation->op->allowance.size_bytes &&
           group_store_spillable_bytes(store) >= share_bytes / 2 &&
           share_bytes / MIN_SPILL_FRACTION / aggregation->npartitions >= KEEPING_BLOCK_BYTES;
}

/* Whether spilling only its other rows would not do, as when the allowance has been cut. */
static bool
keeps_too_much(const HashAggregation *aggregation, const GroupStore *store, size_t total_bytes)
{
    return store->kept_bytes > 0 &&
           total_bytes > aggregation->op->allowance.size_bytes + group_store_spillable_bytes(store);
}

/* `total_bytes` is what all that draw on the allowance hold. */
static bool
must_spill(HashAggregation *aggregation, const GroupStore *store, size_t total_bytes)
{
    size_t spare_bytes = total_bytes / (spare_fraction(aggregation->budget->nsharers) - 1);
    bool has_one_group = store->table.ngroups <= 1 && store->partitions == NULL;

    if (!allowance_should_spill(&aggregation->op->allowance, total_bytes, spare_bytes))
        return false;
    if (has_one_group || total_bytes + spare_bytes <= MIN_SHARE_BYTES * aggregation->nworkers)
        return false;
    return table_is_too_large(aggregation, &store->table) ||
           keeps_too_much(aggregation, store, total_bytes) ||
           group_store_spillable_bytes(store) >=
               worker_share_bytes(aggregation) / MIN_SPILL_FRACTION;
}

Status
group_memory_worker_make_room(HashAggregation *aggregation, GroupWorker *worker, Error *err)
{
    GroupStore *store = &worker->store;
    size_t total_bytes = worker_account(aggregation, worker);

    if (!must_spill(aggregation, store, total_bytes))
        return STATUS_OK;
    if (should_keep(aggregation, store, total_bytes))
        return group_store_keep(store);
    bool stops_keeping = keeps_too_much(aggregation, store, total_bytes);

    TRY(group_spill_store(store, aggregation->file, err));
    if (stops_keeping) {
        group_store_stop_keeping(store);
        TRY(group_spill_store(store, aggregation->file, err));
    }
    if (table_is_too_large(aggregation, &store->table))
        group_table_free(&store->table);
    (void)worker_account(aggregation, worker);
    return STATUS_OK;
}

WorkerSurvey
group_memory_survey(HashAggregation *aggregation)
{
    WorkerSurvey survey = {0};
    bool any_bypassed = false, any_array = false;

    aggregation->nrows = aggregation->max_groups = aggregation->total_bytes = 0;
    for (uint32_t w = 0; w < aggregation->nworkers; w++) {
        GroupWorker *worker = aggregation->workers[w];

        if (worker == NULL)
            continue;
        const GroupStore *store = &worker->store;

        (void)worker_account(aggregation, worker);
        aggregation->nrows += worker->nrows;
        aggregation->max_groups += group_store_count(store);
        aggregation->nslots = MAX(aggregation->nslots, store->table.nslots);
        aggregation->total_bytes += group_table_bytes(&store->table) +
                                    group_store_spillable_bytes(store) + store->kept_bytes +
                                    store->spilled_bytes;
        survey.nactive++;
        survey.any_evicted |= store->partitions != NULL;
        any_bypassed |= worker->bypass.was_taken;
        any_array |= worker->array.entries != NULL;
    }
    if (any_bypassed)
        aggregation->method = "partitioned hash table";
    else
        aggregation->method = any_array ? "direct array" : "hash table";
    return survey;
}

/* The first call leaves the kept rows in memory, and the second spills those too. */
static Status
spill_task(void *argument, uint32_t thread, uint64_t task, Error *err)
{
    HashAggregation *aggregation = argument;
    GroupWorker *worker = aggregation->workers[task];

    (void)thread;
    if (worker != NULL) {
        TRY(group_spill_store(&worker->store, aggregation->file, err));
        group_store_stop_keeping(&worker->store);
    }
    return STATUS_OK;
}

/* What the readers may have together. They leave half to the aggregations that they feed. */
static size_t
reserve_for_readers(HashAggregation *aggregation, size_t needed_bytes)
{
    Allowance *allowance = &aggregation->op->allowance;
    size_t held_bytes = aggregation->budget->held_bytes;
    size_t least_bytes = MIN_SHARE_BYTES * aggregation->nworkers;

    /* One partition may be far larger than the average, but not larger than all of them. */
    (void)allowance_reserve(allowance, held_bytes + MAX(needed_bytes, aggregation->total_bytes));

    size_t size_bytes = allowance->size_bytes;

    size_bytes = MAX(size_bytes, least_bytes);
    size_bytes -= MIN(size_bytes, held_bytes);
    return aggregation->budget->nsharers > 1 ? size_bytes / 2 : size_bytes;
}

Status
group_memory_prepare_readers(HashAggregation *aggregation, Error *err)
{
    uint32_t nworkers = aggregation->nworkers;
    uint32_t nreaders = operator_participants(aggregation->op, aggregation->npartitions);
    size_t needed_bytes, room_bytes;

    (void)group_memory_survey(aggregation);
    needed_bytes = aggregation->total_bytes / aggregation->npartitions * MERGE_GROWTH * nreaders;
    room_bytes = reserve_for_readers(aggregation, needed_bytes);
    for (int round = 0; round < 2 && needed_bytes > room_bytes; round++) {
        TRY(parallel_for(aggregation->op->query, nworkers, nworkers, spill_task, aggregation, err));
        (void)group_memory_survey(aggregation);
        room_bytes = reserve_for_readers(aggregation, needed_bytes);
    }
    account(aggregation, MIN(needed_bytes, room_bytes));
    aggregation->share_bytes = MAX(room_bytes / nreaders, MIN_SHARE_BYTES);
    return STATUS_OK;
}

Status
group_memory_reader_make_room(GroupReader *reader, uint32_t nrows, Error *err)
{
    GroupStore *store = &reader->store;
    size_t share_bytes = reader->aggregation->share_bytes;
    size_t least_bytes = MAX(share_bytes / MIN_SPILL_FRACTION, MIN_READER_SPILL_BYTES);

    if (reader->depth >= MAX_DEPTH)
        return STATUS_OK;
    if (group_store_is_full(store, nrows, share_bytes / READER_TABLE_FRACTION))
        TRY(group_store_evict(store));

    /* A single group cannot be split, however much it holds. */
    if (store->table.ngroups <= 1 && store->pager.memory == NULL)
        return STATUS_OK;
    if (group_store_bytes(store) > share_bytes && group_store_spillable_bytes(store) > least_bytes)
        TRY(group_spill_store(store, reader->aggregation->file, err));
    return STATUS_OK;
}

static size_t
table_bytes_for(const HashAggregation *aggregation, uint64_t ngroups)
{
    GroupTable empty = {.format = &aggregation->format};

    return group_table_bytes_after(&empty, (uint32_t)MIN(ngroups, GROUP_TABLE_MAX_GROUPS));
}

/*
 * There are two ways to fit. Either each worker's table takes all the groups, or the tables evict
 * as they did and memory holds all that they evict. The first is far smaller if keys repeat.
 */
size_t
group_memory_wanted_bytes(const HashAggregation *aggregation, uint32_t nsharers)
{
    const GroupFormat *format = &aggregation->format;
    size_t nworkers = aggregation->nworkers;
    uint64_t npartial = MAX(aggregation->max_groups, 1);
    bool has_read_all =
        aggregation->merged == NULL && aggregation->next_morsel > aggregation->nmorsels;
    uint64_t ngroups = has_read_all ? aggregation->nmerged : npartial;
    uint64_t nheld = MIN(npartial, ngroups * nworkers); /* if no table evicts */
    size_t row_bytes = MIN(npartial * format->row_bytes, aggregation->total_bytes);
    size_t heap_bytes = aggregation->total_bytes - row_bytes;
    size_t whole_heap_bytes = heap_bytes / npartial * nheld;

    /* A list keeps every value, however few the groups are. */
    if (format->holds_lists) {
        bool has_measured_all = aggregation->next_morsel > aggregation->nmorsels;
        size_t measured_bytes = aggregation->unspilled_heap_bytes;

        heap_bytes = MAX(measured_bytes, 3 * heap_bytes);
        whole_heap_bytes = has_measured_all ? measured_bytes : heap_bytes;

        /* In a larger allowance the batches are larger too, and a table has room for one. */
        size_t batch_bytes =
            2 * table_bytes_for(aggregation, aggregation->op->query->settings.vector_size + 1);

        whole_heap_bytes += MIN(whole_heap_bytes / 2, nworkers * batch_bytes);
    }

    /* Tables and the room to evict them take up to half, and pages and blocks are not all full. */
    uint64_t ntable_groups = bypass_most_table_groups(aggregation->nrows, ngroups);
    size_t worker_table_bytes =
        MIN(table_bytes_for(aggregation, ntable_groups + aggregation->capacity), MAX_TABLE_BYTES);
    size_t evicting_bytes =
        row_bytes + heap_bytes + MIN(row_bytes, 2 * worker_table_bytes * nworkers);

    evicting_bytes += evicting_bytes / 8 + (nworkers - 1) * WORKER_SLACK_BYTES;

    /* A table has room for a batch too, and that grows with the share. */
    size_t least_share_bytes = table_bytes_for(aggregation, ngroups) * WORKER_TABLE_FRACTION;
    size_t table_bytes =
        table_bytes_for(aggregation, ngroups + capacity_for(aggregation, 2 * least_share_bytes));
    size_t whole_bytes = MAX(table_bytes * nworkers * WORKER_TABLE_FRACTION * nsharers,
                             2 * table_bytes * nworkers + whole_heap_bytes);
    size_t size_bytes =
        table_bytes <= MAX_TABLE_BYTES ? MIN(whole_bytes, evicting_bytes) : evicting_bytes;

    return size_bytes + size_bytes / (spare_fraction(nsharers) - 1);
}
