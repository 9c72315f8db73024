/* The partitions of a join that wait on disk, the choice of the next pass, and its probe rows. */
#include "exec/join/spill.h"

#include "exec/pool.h"

/* Enough morsels for the workers to finish at about the same time. */
#define MORSELS_PER_WORKER 4

/* If a hash leaves nine tenths of the rows together, they share a key, which no hash splits. */
#define SKEW_DIVISOR 10

struct JoinSpilledPartition {
    JoinSpilledPartition *next;
    RowRun build, probe;
    uint64_t min_word, max_word; /* of the build rows */
    bool is_indivisible;         /* partitioning it again would gain nothing */
    bool is_unmatchable;         /* its rows have NULL keys, or keys outside the build's range */
};

static Status
append_blocks(RowRun *run, const RowRun *more, MemoryContext *memory)
{
    for (uint32_t i = 0; i < more->nblocks; i++) {
        TRY_APPEND(run->blocks, run->nblocks, more->blocks[i], memory);
        run->nrows += more->blocks[i].nrows;
        run->size_bytes += more->blocks[i].size_bytes;
    }
    return STATUS_OK;
}

static void
free_partition(JoinSpilledPartition *partition, MemoryContext *memory)
{
    row_run_free_list(&partition->build, memory);
    row_run_free_list(&partition->probe, memory);
    context_free(memory, partition, sizeof *partition);
}

/* Put together what all workers wrote of one partition. */
static Status
collect_partition(const JoinPass *pass, uint32_t index, JoinSpilledPartition *partition)
{
    const Operator *op = pass->spec->op;

    partition->min_word = UINT64_MAX;
    for (uint32_t i = 0; i < op->scope->max_participants; i++) {
        const JoinPartition *build = pass->build_rows[i].partitions;
        const JoinPartition *probe = pass->probe_rows[i].partitions;

        if (build != NULL && build[index].spilled.nrows > 0) {
            TRY(append_blocks(&partition->build, &build[index].spilled, op->memory));
            partition->min_word = MIN(partition->min_word, build[index].min_word);
            partition->max_word = MAX(partition->max_word, build[index].max_word);
        }
        if (probe != NULL)
            TRY(append_blocks(&partition->probe, &probe[index].spilled, op->memory));
    }
    return STATUS_OK;
}

static bool
can_emit(const JoinEmits *emits, const JoinSpilledPartition *partition)
{
    bool has_build = partition->build.nrows > 0, has_probe = partition->probe.nrows > 0;

    return (has_build && has_probe) || (has_build && emits->unmatched_build) ||
           (has_probe && emits->unmatched_probe);
}

/* Stack the partitions of a pass that spilled, with the first on top. */
static Status
push_partitions(JoinSpill *spill, const JoinPass *pass, Error *err)
{
    const JoinPartitioning *partitioning = &pass->partitioning;
    bool was_hashed = !partitioning->by_range && partitioning->count > 1;
    Operator *op = pass->spec->op;
    uint64_t nrows = 0, size_bytes = 0;
    size_t wanted_bytes;

    TRY(join_pass_spill_all(pass, pass->probe_rows, err));
    for (uint32_t i = 0; i < op->scope->max_participants; i++)
        nrows += pass->build_rows[i].nspilled_rows;
    for (uint32_t i = 0; i <= partitioning->count; i++) {
        uint32_t index = partitioning->count - i;
        JoinSpilledPartition *partition;

        TRY_NEW(partition, op->memory);
        TRY(collect_partition(pass, index, partition));
        size_bytes += partition->build.size_bytes;
        partition->is_unmatchable = index == partitioning->count;
        /* Splitting cannot part equal words, and gains nothing if no row is to be looked up. */
        partition->is_indivisible =
            partition->min_word >= partition->max_word || partition->probe.nrows == 0 ||
            (was_hashed && partition->build.nrows > nrows - nrows / SKEW_DIVISOR);
        if (can_emit(&pass->spec->emits, partition)) {
            partition->next = spill->waiting;
            spill->waiting = partition;
        } else {
            free_partition(partition, op->memory);
        }
    }

    wanted_bytes = join_pass_bytes(pass->spec, nrows, size_bytes);
    op->report.wanted_bytes = MAX(op->report.wanted_bytes, wanted_bytes);
    return STATUS_OK;
}

static bool
fits(const JoinSpec *spec, uint64_t nrows, uint64_t size_bytes)
{
    return join_pass_bytes(spec, nrows, size_bytes) <= spec->op->allowance.size_bytes;
}

/*
 * The words of rows that cannot match mean nothing, and might be equal by chance. So this pass
 * keeps only the probe rows of such a partition, and its build rows go back on the stack.
 */
static Status
postpone_build_rows(JoinSpill *spill, JoinSpilledPartition *partition, MemoryContext *memory)
{
    JoinSpilledPartition *build_only;

    if (partition->build.nrows == 0 || partition->probe.nrows == 0)
        return STATUS_OK;
    TRY_ALLOC(build_only, context_copy(memory, partition, sizeof *partition));
    partition->build = (RowRun){0};
    build_only->probe = (RowRun){0};
    build_only->is_indivisible = true;
    build_only->next = spill->waiting;
    spill->waiting = build_only;
    return STATUS_OK;
}

/* Small partitions share a pass, as far as they fit in memory and in the cache. */
static Status
absorb_waiting(JoinSpill *spill, const JoinSpec *spec, JoinSpilledPartition *partition)
{
    while (spill->waiting != NULL) {
        JoinSpilledPartition *next = spill->waiting;
        uint64_t nrows = partition->build.nrows + next->build.nrows;
        uint64_t size_bytes = partition->build.size_bytes + next->build.size_bytes;

        if (next->is_unmatchable || !fits(spec, nrows, size_bytes) ||
            join_pass_bytes(spec, nrows, size_bytes) > JOIN_PASS_BYTES)
            break;
        TRY(append_blocks(&partition->build, &next->build, spec->op->memory));
        TRY(append_blocks(&partition->probe, &next->probe, spec->op->memory));
        partition->min_word = MIN(partition->min_word, next->min_word);
        partition->max_word = MAX(partition->max_word, next->max_word);
        spill->waiting = next->next;
        free_partition(next, spec->op->memory);
    }
    return STATUS_OK;
}

/* Free the current partition, and make the top of the stack current, if there is one. */
static Status
pop_partition(JoinSpill *spill, const JoinSpec *spec)
{
    const Operator *op = spec->op;
    JoinSpilledPartition *partition = spill->waiting;
    uint64_t nblocks, by_rows, by_workers;

    if (spill->current != NULL)
        free_partition(spill->current, op->memory);
    context_delete(spill->matched_memory);
    *spill = (JoinSpill){.file = spill->file, .current = partition};
    if (partition == NULL)
        return STATUS_OK;
    spill->waiting = partition->next;
    if (partition->is_unmatchable)
        TRY(postpone_build_rows(spill, partition, op->memory));
    else
        TRY(absorb_waiting(spill, spec, partition));
    if (partition->build.nrows == 0)
        partition->min_word = partition->max_word = 0;
    spill->nblocks_left = partition->build.nblocks;

    /* A morsel has about morsel_size probe rows, or fewer if the workers need more morsels. */
    nblocks = partition->probe.nblocks;
    by_rows = nblocks * op->query->settings.morsel_size / MAX(partition->probe.nrows, 1);
    by_workers = nblocks / op->scope->max_participants / MORSELS_PER_WORKER;
    spill->blocks_per_morsel = (uint32_t)MAX(1, MIN(by_rows, by_workers));
    spill->nmorsels = divide_up(nblocks, spill->blocks_per_morsel);
    return STATUS_OK;
}

/* As many of the remaining build blocks as fit, and at least one if any remain. */
static RowRun
next_chunk(const JoinSpill *spill, const JoinSpec *spec)
{
    const RowRun *all = &spill->current->build;
    RowRun chunk = {0};

    for (uint32_t i = all->nblocks - spill->nblocks_left; i < all->nblocks; i++) {
        RowBlock *block = &all->blocks[i];

        if (chunk.nblocks == 0)
            chunk.blocks = block;
        else if (!fits(spec, chunk.nrows + block->nrows, chunk.size_bytes + block->size_bytes))
            break;
        chunk.nblocks++;
        chunk.nrows += block->nrows;
        chunk.size_bytes += block->size_bytes;
    }
    return chunk;
}

static Status
allocate_match_bits(JoinSpill *spill, MemoryContext *parent)
{
    const RowRun *probe = &spill->current->probe;

    TRY_ALLOC(spill->matched_memory, context_create(parent, CONTEXT_BUMP, "join matches"));
    TRY_NEW_DIRTY(spill->matched, probe->nblocks, spill->matched_memory);
    for (uint32_t i = 0; i < probe->nblocks; i++)
        TRY_NEW_ARRAY(spill->matched[i], divide_up(probe->blocks[i].nrows, 8),
                      spill->matched_memory);
    return STATUS_OK;
}

/* The build phase of a later pass, in which each task loads one block. */
typedef struct JoinReload {
    JoinPass *pass;
    const RowBlock *blocks;
} JoinReload;

static Status
reload_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const JoinReload *reload = argument;
    JoinPass *pass = reload->pass;
    JoinPartitioner *partitioner;
    LoadedBlock loaded = {0};

    TRY(join_pass_partitioner(pass, &pass->spec->build, worker, &partitioner));
    TRY(row_block_load(&reload->blocks[task], &partitioner->spiller, &loaded, err));
    spill_discard(pass->file, &reload->blocks[task].place);
    TRY(partitioner_add_rows(partitioner, loaded.rows));
    row_block_unload(&loaded, partitioner->spiller.memory);
    return join_pass_spill_if_full(pass, partitioner, err);
}

static Status
build_from_blocks(const JoinSpill *spill, JoinPass *pass, const RowRun *run, bool repartitions,
                  Error *err)
{
    const JoinSpec *spec = pass->spec;
    JoinForecast forecast = {
        .min_word = spill->current->min_word,
        .max_word = spill->current->max_word,
        .nrows = run->nrows,
        .size_bytes = run->size_bytes,
        .nworkers = join_pass_workers(spec, run->nrows),
        .may_spill = repartitions,
    };
    JoinReload reload = {.pass = pass, .blocks = run->blocks};

    TRY(join_pass_begin(pass, spec, spill->file, &forecast));
    pass->is_spilling = repartitions;
    pass->has_copied_strings = true;

    TRY(parallel_for(spec->op->query, forecast.nworkers, run->nblocks, reload_task, &reload, err));
    TRY(join_pass_end_build(pass, err));
    if (!repartitions)
        join_pass_drop_partitions(pass);
    return STATUS_OK;
}

Status
join_spill_next_pass(JoinSpill *spill, JoinPass *pass, bool *has_pass, Error *err)
{
    const JoinSpec *spec = pass->spec;
    bool needs_match_bits = spec->emits.matched_probe || spec->emits.unmatched_probe;
    bool repartitions;
    RowRun run;

    if (pass->is_spilling)
        TRY(push_partitions(spill, pass, err));
    context_delete(pass->memory);
    *pass = (JoinPass){.spec = spec};
    /* A pass takes as many rows as fit, and then cannot stop to spill. */
    (void)allowance_reserve(&spec->op->allowance, SIZE_MAX);
    if (!join_spill_has_more_chunks(spill))
        TRY(pop_partition(spill, spec));
    *has_pass = spill->current != NULL;
    if (!*has_pass)
        return STATUS_OK;

    /* Rows that do not all fit are split again if they can be, and else built chunk by chunk. */
    run = next_chunk(spill, spec);
    repartitions = run.nblocks < spill->nblocks_left && !spill->current->is_indivisible;
    if (repartitions)
        run = spill->current->build;
    spill->nblocks_left -= run.nblocks;
    spill->next_morsel = 0;
    if (join_spill_has_more_chunks(spill) && needs_match_bits && spill->matched == NULL)
        TRY(allocate_match_bits(spill, spec->op->memory));
    return build_from_blocks(spill, pass, &run, repartitions, err);
}

/* A recursive step has one worker. */
Status
join_spill_into_paged_table(JoinPass *pass, JoinPagedTable **table, Error *err)
{
    const JoinPartitioner *rows = &pass->build_rows[0];
    const JoinSpec *spec = pass->spec;
    Operator *op = spec->op;
    LoadedBlock loaded = {0};

    assert(op->scope->max_participants == 1);
    TRY(join_paged_table_create(op->query, &op->allowance, &spec->build.layout, op->memory, table));
    for (uint32_t i = 0; i < pass->partitioning.count; i++) {
        const RowRun *run = &rows->partitions[i].spilled;

        for (uint32_t k = 0; k < run->nblocks; k++) {
            TRY(row_block_load(&run->blocks[k], &rows->spiller, &loaded, err));
            join_paged_table_add(*table, loaded.rows);
            TRY(paged_store_check((*table)->store, err));
        }
    }
    context_delete(pass->memory);
    *pass = (JoinPass){.spec = spec, .has_copied_strings = true};
    return join_paged_table_finish(*table, err);
}

Status
join_spill_reader_open(JoinSpillReader *self, JoinSpill *spill, const JoinSpec *spec,
                       MemoryContext *memory)
{
    self->spill = spill;
    self->spec = spec;
    self->batch.ncolumns = spec->probe.ncolumns;
    TRY_NEW_DIRTY(self->batch.columns, self->batch.ncolumns, memory);
    for (uint32_t i = 0; i < self->batch.ncolumns; i++)
        self->batch.columns[i] = vector_all_null();
    self->spiller = (RowSpiller){.file = spill->file, .layout = &spec->probe.layout};
    TRY_ALLOC(self->spiller.memory, context_create(memory, CONTEXT_ASET, "join block"));
    return vector_buffers_create(&self->column_buffers, spec->probe.nstored,
                                 spec->op->query->settings.vector_size, memory);
}

/* Leaves `block` without rows if no morsel is left. */
static Status
read_next_block(JoinSpillReader *self, Error *err)
{
    JoinSpill *spill = self->spill;
    const RowRun *run = &spill->current->probe;
    const RowBlock *block;

    row_block_unload(&self->block, self->spiller.memory);
    self->first_row = 0;
    if (self->next_block == self->end_block) {
        self->batch.morsel = atomic_fetch_add(&spill->next_morsel, 1);
        if (self->batch.morsel >= spill->nmorsels)
            return STATUS_OK;
        self->next_block = self->batch.morsel * spill->blocks_per_morsel;
        self->end_block = MIN(self->next_block + spill->blocks_per_morsel, run->nblocks);
    }
    block = &run->blocks[self->next_block++];
    TRY(row_block_load(block, &self->spiller, &self->block, err));
    /* Every chunk reads all the probe rows, so only the last gives their space back. */
    if (!join_spill_has_more_chunks(spill))
        spill_discard(spill->file, &block->place);
    return STATUS_OK;
}

Status
join_spill_read(JoinSpillReader *self, Error *err)
{
    const JoinSide *side = &self->spec->probe;
    Rows rows;

    self->first_row += self->batch.nrows;
    if (self->first_row == self->block.rows.count)
        TRY(read_next_block(self, err));
    self->batch.nrows =
        MIN(self->block.rows.count - self->first_row, self->spec->op->query->settings.vector_size);
    if (self->batch.nrows == 0)
        return STATUS_OK;
    rows = rows_slice(self->block.rows, self->first_row, self->batch.nrows);
    for (uint32_t i = 0; i < side->nstored; i++)
        self->batch.columns[side->columns[i]] =
            cell_gather(&side->layout.cells[i], rows, &self->column_buffers[i]);
    return STATUS_OK;
}

void
join_spill_recall_matches(const JoinSpillReader *self, uint8_t *matched)
{
    if (self->spill->matched == NULL)
        return;
    for (uint32_t i = 0; i < self->batch.nrows; i++) {
        uint32_t row = self->first_row + i;

        matched[i] = self->spill->matched[self->next_block - 1][row / 8] >> row % 8 & 1;
    }
}

void
join_spill_remember_matches(const JoinSpillReader *self, const uint8_t *matched)
{
    if (self->spill->matched == NULL)
        return;
    for (uint32_t i = 0; i < self->batch.nrows; i++) {
        uint32_t row = self->first_row + i;

        self->spill->matched[self->next_block - 1][row / 8] |= matched[i] << row % 8;
    }
}
