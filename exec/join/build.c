/* The build phase of a pass: rows go into partitions, and from there into a table or to disk. */
#include "exec/join/join.h"

/* A partition's rows, slots and pages should fit in a core's second-level cache together. */
#define PARTITION_BYTES (384 * KIB)
#define MAX_PARTITIONS 512

/* When spilling: enough to make progress, and few enough that each fills blocks of some size. */
#define MIN_SPILL_PARTITIONS 4
#define MIN_SHARE_BYTES_PER_PARTITION (128 * KIB)

/* At this many bits a row, a ranked bitmap is still no larger than twice a hash table's slots. */
#define MAX_BITS_PER_ROW 96

/* Fewer rows than this are not worth waking a thread for. */
#define ROWS_PER_WORKER 8192

typedef struct BuildWorker {
    KeyWords words;
    MemoryContext *memory;
    BlockBuffer block;
    uint64_t nrows, held_bytes; /* what it has added to the pass's totals */
} BuildWorker;

typedef struct BuildRun {
    Join *join;
    MemoryContext *memory;
    BuildWorker *workers;
    const BlockList *blocks;
    _Atomic bool has_rows;
} BuildRun;

/* What is known, or guessed, of a pass's rows before they come. */
typedef struct Forecast {
    uint64_t min_word, max_word;
    uint64_t nrows, size_bytes;
    uint64_t nprobe_rows;
    uint32_t nworkers;
} Forecast;

static size_t
table_bytes(const Join *join, const Division *division, uint64_t nrows)
{
    const RowLayout *layout = &join->build.layout;
    size_t index_bytes = nrows * (layout->row_bytes + RANGE_INDEX_BYTES_PER_ROW);

    return join_table_bytes(division, layout, nrows) + (join->plan->nbounds > 0 ? index_bytes : 0);
}

size_t
join_pass_bytes(const Join *join, uint64_t nrows, uint64_t size_bytes)
{
    if (nrows > JOIN_TABLE_MAX_ROWS)
        return SIZE_MAX;
    return size_bytes + size_bytes / 4 + table_bytes(join, &(Division){.npartitions = 1}, nrows);
}

static Division
choose_division(const Join *join, const Forecast *forecast, bool may_spill)
{
    const Operator *op = &join->op;
    size_t bytes =
        join_pass_bytes(join, MIN(forecast->nrows, JOIN_TABLE_MAX_ROWS), forecast->size_bytes);
    size_t share = op->allowance_bytes / forecast->nworkers;
    uint64_t span = forecast->max_word - forecast->min_word;
    bool will_spill = may_spill && bytes / 2 > op->allowance_bytes;
    uint64_t wanted = will_spill ? 4 * bytes / op->allowance_bytes : bytes / PARTITION_BYTES + 1;
    uint64_t most = MIN(share / MIN_SHARE_BYTES_PER_PARTITION, MAX_PARTITIONS);
    uint64_t npartitions = next_power_of_two(MIN(wanted, most));

    /* No hash parts the rows of one word, and a range index counts on their not storing it. */
    if (join->codec.is_exact && span == 0)
        return division_by_range(forecast->min_word, forecast->max_word, 1);
    if (may_spill && bytes > op->allowance_bytes / 2)
        npartitions = MAX(npartitions, MIN_SPILL_PARTITIONS);

    /* A long probe side repays even a sparse bitmap, which then filters its scan. */
    if (join->codec.is_exact && span / 8 <= op->allowance_bytes / 8 &&
        span <= MAX(forecast->nrows * MAX_BITS_PER_ROW, forecast->nprobe_rows * 4) + 4096 &&
        (span >= 64 * npartitions || bytes <= op->allowance_bytes || !may_spill) &&
        query_takes_path(op->query, FAST_BITMAP_JOIN))
        return division_by_range(forecast->min_word, forecast->max_word, (uint32_t)npartitions);

    /* Rows that shared a partition in an earlier pass need another hash to part them. */
    return (Division){.seed = hash_word(op->report.hash.nbatches, op->query->hash_seed),
                      .npartitions = (uint32_t)npartitions};
}

static Status
begin_pass(Join *join, const Forecast *forecast, bool may_spill, BuildRun *run)
{
    uint32_t nslots = join->op.scope->max_participants;
    Pass *pass = &join->pass;

    *pass = (Pass){.share_bytes = join->op.allowance_bytes / forecast->nworkers,
                   .may_spill = may_spill};
    pass->expected_bytes = MIN(pass->share_bytes / 2, forecast->size_bytes / forecast->nworkers);
    pass->table.division = choose_division(join, forecast, may_spill);
    join->op.report.hash.nbatches++;
    TRY_ALLOC(pass->memory, context_create(join->op.memory, CONTEXT_BUMP, "join table"));
    TRY_NEW_ARRAY(pass->builders, nslots, pass->memory);
    TRY_NEW_ARRAY(pass->probers, nslots, pass->memory);
    run->join = join;
    TRY_ALLOC(run->memory, context_create(pass->memory, CONTEXT_BUMP, "join build"));
    TRY_NEW_ARRAY(run->workers, nslots, run->memory);
    return STATUS_OK;
}

Status
join_partitioner(Join *join, const JoinSide *side, uint32_t worker, Partitioner **found)
{
    Pass *pass = &join->pass;

    *found = side == &join->build ? &pass->builders[worker] : &pass->probers[worker];
    if ((*found)->partitions != NULL)
        return STATUS_OK;
    return partitioner_init(*found, &pass->table.division, &side->layout, join->file,
                            pass->expected_bytes, join->op.query, pass->memory);
}

/* After each batch: notice that the rows have outgrown the allowance, and if so write ours out. */
static Status
account_for_rows(Join *join, BuildWorker *worker, Partitioner *rows, Error *err)
{
    Pass *pass = &join->pass;
    size_t held = partitioner_held_bytes(rows);
    uint64_t more_rows = rows->nrows - worker->nrows, more_bytes = held - worker->held_bytes;
    uint64_t all_rows = atomic_fetch_add(&pass->nrows, more_rows) + more_rows;
    uint64_t all_bytes = atomic_fetch_add(&pass->held_bytes, more_bytes) + more_bytes;

    if (pass->may_spill && !pass->is_spilling &&
        (all_rows > JOIN_TABLE_MAX_ROWS ||
         operator_should_spill(&join->op, all_bytes + all_bytes / 4,
                               table_bytes(join, &pass->table.division, all_rows))))
        pass->is_spilling = true;
    if (pass->is_spilling && held > pass->share_bytes / 2)
        TRY(partitioner_spill(rows, err));
    worker->nrows = rows->nrows;
    worker->held_bytes = partitioner_held_bytes(rows);
    return STATUS_OK;
}

static Status
store_column(Join *join, uint32_t cell_index, const Vector *vector, Rows rows, MemoryContext *heap,
             VectorBuffer *scratch)
{
    const Cell *cell = &join->build.layout.cells[cell_index];

    if (cell_copies_strings(cell, vector) && !join->build_copied_strings)
        join->build_copied_strings = true;
    return cell_scatter(cell, vector, rows, heap, scratch);
}

static Status
consume_batch(void *sink, uint32_t worker_index, const Batch *batch, Error *err)
{
    BuildRun *run = sink;
    BuildWorker *worker = &run->workers[worker_index];
    KeyWords *words = &worker->words;
    Join *join = run->join;
    const JoinSide *side = &join->build;
    Partitioner *partitioner;
    Rows rows;

    if (worker->memory == NULL) {
        TRY_ALLOC(worker->memory, context_create(run->memory, CONTEXT_BUMP, "join keys"));
        TRY(key_words_open(words, join->op.scope, &side->keys, worker->memory));
        run->has_rows = true;
    }
    TRY(evaluator_list_run(&words->keys, batch, err));
    key_words_encode(words, &join->codec, words->keys.results, batch->nrows);
    if (join->plan->null_aware && memchr(words->can_match, 0, batch->nrows) != NULL)
        join->build_has_null = true;
    TRY(join_partitioner(join, side, worker_index, &partitioner));
    TRY(partitioner_place(partitioner, words->words, words->can_match, batch->nrows,
                          join->traits.unmatched_build, &rows));
    for (uint32_t i = 0; i < side->nstored; i++)
        TRY(store_column(join, i, &batch->columns[side->columns[i]], rows, partitioner->heap,
                         &words->scratch));
    for (uint32_t i = 0; i < side->keys.count && !join->codec.is_exact; i++) {
        if (join->key_cells[i] >= side->nstored)
            TRY(store_column(join, join->key_cells[i], &words->keys.results[i], rows,
                             partitioner->heap, &words->scratch));
    }
    return account_for_rows(join, worker, partitioner, err);
}

static Status
consume_block(void *argument, uint32_t worker_index, uint64_t block, Error *err)
{
    BuildRun *run = argument;
    BuildWorker *worker = &run->workers[worker_index];
    Join *join = run->join;
    Partitioner *partitioner;
    Rows rows;

    if (worker->block.memory == NULL)
        TRY_ALLOC(worker->block.memory, context_create(run->memory, CONTEXT_ASET, "join block"));
    TRY(join_load_block(join, &join->build, &run->blocks->blocks[block], &worker->block, &rows,
                        err));
    spill_discard(join->file, &run->blocks->blocks[block].place);
    TRY(join_partitioner(join, &join->build, worker_index, &partitioner));
    TRY(partitioner_add_rows(partitioner, rows, join->op.query->settings.vector_size));
    return account_for_rows(join, worker, partitioner, err);
}

static Status
spill_task(void *partitioners, uint32_t worker, uint64_t task, Error *err)
{
    Partitioner *partitioner = (Partitioner *)partitioners + task;

    (void)worker;
    return partitioner->nrows > 0 ? partitioner_spill(partitioner, err) : STATUS_OK;
}

Status
join_spill_rest(Join *join, Partitioner *partitioners, Error *err)
{
    uint32_t count = join->op.scope->max_participants;

    return parallel_for(join->op.query, operator_participants(&join->op, count), count, spill_task,
                        partitioners, err);
}

static uint32_t
workers_for(Join *join, uint64_t nrows)
{
    uint64_t each = MIN(join->op.query->settings.morsel_size, ROWS_PER_WORKER);

    return operator_participants(&join->op, nrows / each);
}

static Status
finish_build(Join *join, BuildRun *run, Error *err)
{
    Pass *pass = &join->pass;
    JoinTable *table = &pass->table;
    HashStats *stats = &join->op.report.hash;

    context_delete(run->memory);
    if (pass->is_spilling) {
        /* More threads may probe than built. */
        pass->share_bytes = join->op.allowance_bytes / operator_participants(&join->op, UINT64_MAX);
        pass->expected_bytes = pass->share_bytes / 2;
        return join_spill_rest(join, pass->builders, err);
    }
    for (uint32_t i = 0; i < join->op.scope->max_participants; i++)
        partitioner_settle(&pass->builders[i]);
    TRY(join_table_build(table, pass->builders, join->op.scope->max_participants,
                         &join->build.layout, join->op.query, workers_for(join, pass->nrows),
                         pass->memory, err));
    if (table->nrows > 0 && (join->traits.matched_build || join->traits.unmatched_build))
        TRY_NEW_ARRAY(table->matched, table->nrows, pass->memory);
    if (join->plan->nkeys > 0) {
        stats->method = table->division.by_range ? "ranked bitmap" : "hash table";
        stats->nbuckets = MAX(stats->nbuckets,
                              table->division.by_range ? table->division.span + 1 : table->nslots);
    } else {
        TRY(range_index_build(join, err));
        TRY(nested_loop_prepare(join));
        if (pass->ranges.nbounds > 0)
            stats->method = "range index";
        else if (stats->method == NULL)
            stats->method = pass->columns != NULL ? "column array" : "row array";
    }
    return STATUS_OK;
}

void
join_drop_partitions(Join *join)
{
    for (uint32_t i = 0; i < join->op.scope->max_participants; i++)
        partitioner_drop_rows(&join->pass.builders[i]);
}

static uint64_t
estimate_rows(const Plan *plan)
{
    return (uint64_t)MIN(MAX(plan->estimated_rows, 1), (double)JOIN_TABLE_MAX_ROWS * 1024);
}

Status
join_build_from_input(Join *join, Operator *input, Error *err)
{
    /* Too few partitions cost more than too many, so the estimate is given room to be wrong. */
    uint64_t nrows = MIN(input->max_rows, 2 * estimate_rows(input->plan));
    size_t row_bytes = join->build.layout.row_bytes * (join->build.layout.has_long_cells ? 3 : 1);
    Forecast forecast = {0,
                         join->codec.max_word,
                         nrows,
                         nrows * row_bytes,
                         estimate_rows(join->op.plan->inputs[0]),
                         pipeline_participants(input)};
    BuildRun run = {0};

    TRY(begin_pass(join, &forecast, true, &run));
    TRY(pipeline_run(input, forecast.nworkers, consume_batch, &run, err));
    join->build_is_empty = !run.has_rows;
    return finish_build(join, &run, err);
}

Status
join_build_from_blocks(Join *join, const SpilledPart *part, const BlockList *blocks,
                       bool must_split, Error *err)
{
    Forecast forecast = {part->min_word,
                         part->max_word,
                         blocks->nrows,
                         blocks->size_bytes,
                         0,
                         workers_for(join, blocks->nrows)};
    BuildRun run = {.blocks = blocks};

    TRY(begin_pass(join, &forecast, must_split, &run));
    join->pass.is_spilling = must_split;
    TRY(parallel_for(join->op.query, forecast.nworkers, blocks->count, consume_block, &run, err));
    TRY(finish_build(join, &run, err));
    if (!join->pass.is_spilling)
        join_drop_partitions(join);
    return STATUS_OK;
}
