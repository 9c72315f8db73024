/* The parts of a join that wait on disk, and the choice of the next pass. */
#include "exec/join/join.h"

Status
join_load_block(const Join *join, const JoinSide *side, const RowBlock *block, BlockBuffer *buffer,
                Rows *rows, Error *err)
{
    RowSpiller spiller = {join->file, &side->layout, .memory = buffer->memory};

    if (block->place.size_bytes > buffer->capacity) {
        context_free(buffer->memory, buffer->bytes, buffer->capacity);
        *buffer = (BlockBuffer){.memory = buffer->memory};
        TRY_NEW_DIRTY(buffer->bytes, block->place.size_bytes, buffer->memory);
        buffer->capacity = block->place.size_bytes;
    }
    *rows = rows_from(&side->layout, buffer->bytes, block->nrows);
    return row_block_load(block, &spiller, buffer->bytes, err);
}

static Status
add_blocks(BlockList *list, const RowBlock *blocks, uint32_t count, MemoryContext *memory)
{
    for (uint32_t i = 0; i < count; i++) {
        TRY_APPEND(list->blocks, list->count, blocks[i], memory);
        list->nrows += blocks[i].nrows;
        list->size_bytes += blocks[i].place.size_bytes;
    }
    return STATUS_OK;
}

static void
free_part(SpilledPart *part, MemoryContext *memory)
{
    const BlockList *lists[] = {&part->build, &part->probe};

    for (size_t i = 0; i < LENGTH_OF(lists); i++) {
        if (lists[i]->count > 0)
            context_free(memory, lists[i]->blocks,
                         next_power_of_two(lists[i]->count) * sizeof(RowBlock));
    }
    context_free(memory, part, sizeof *part);
}

static Status
collect_partition(Join *join, uint32_t index, SpilledPart *part)
{
    const Pass *pass = &join->pass;

    part->min_word = UINT64_MAX;
    for (uint32_t i = 0; i < join->op.scope->max_participants; i++) {
        const Partition *build = pass->builders[i].partitions, *probe = pass->probers[i].partitions;

        if (build != NULL && build[index].spilled.nrows > 0) {
            TRY(add_blocks(&part->build, build[index].spilled.blocks, build[index].spilled.nblocks,
                           join->op.memory));
            part->min_word = MIN(part->min_word, build[index].min_word);
            part->max_word = MAX(part->max_word, build[index].max_word);
        }
        if (probe != NULL)
            TRY(add_blocks(&part->probe, probe[index].spilled.blocks, probe[index].spilled.nblocks,
                           join->op.memory));
    }
    return STATUS_OK;
}

static bool
part_can_emit(const Join *join, const SpilledPart *part)
{
    bool has_build = part->build.nrows > 0, has_probe = part->probe.nrows > 0;

    return (has_build && has_probe) || (has_build && join->traits.unmatched_build) ||
           (has_probe && join->traits.unmatched_probe);
}

static uint64_t
count_spilled_build_rows(const Join *join)
{
    uint64_t nrows = 0;

    for (uint32_t i = 0; i < join->op.scope->max_participants; i++) {
        const Partition *partitions = join->pass.builders[i].partitions;

        for (uint32_t p = 0; partitions != NULL && p <= join->pass.table.division.npartitions; p++)
            nrows += partitions[p].spilled.nrows;
    }
    return nrows;
}

/* Turn the partitions of a pass that spilled into waiting parts, the lowest first. */
static Status
shelve_pass(Join *join, Error *err)
{
    const Division *division = &join->pass.table.division;
    uint64_t nrows = count_spilled_build_rows(join), size_bytes = 0;

    TRY(join_spill_rest(join, join->pass.probers, err));
    for (uint32_t index = division->npartitions + 1; index-- > 0;) {
        SpilledPart *part;

        TRY_NEW(part, join->op.memory);
        TRY(collect_partition(join, index, part));
        size_bytes += part->build.size_bytes;

        /* If a hash left nine rows in ten together, they share a key and another would too. */
        part->is_indivisible = part->min_word >= part->max_word || part->probe.nrows == 0 ||
                               (!division->by_range && division->npartitions > 1 &&
                                part->build.nrows > nrows - nrows / 10);
        part->is_unmatchable = index == division->npartitions;
        assert(!part->is_unmatchable || join->reading.part == NULL || part->build.nrows == 0);
        part->next = join->waiting;
        if (part_can_emit(join, part))
            join->waiting = part;
        else
            free_part(part, join->op.memory);
    }
    join->op.report.wanted_bytes =
        MAX(join->op.report.wanted_bytes, join_pass_bytes(join, nrows, size_bytes) / 2 * 3 + MIB);
    return STATUS_OK;
}

static bool
fits(const Join *join, uint64_t nrows, uint64_t size_bytes)
{
    return join_pass_bytes(join, nrows, size_bytes) <= join->op.allowance_bytes;
}

/* Rows that cannot match have meaningless words, so the two sides must never meet in a table. */
static Status
separate_sides(Join *join, SpilledPart *part)
{
    SpilledPart *build_only;

    if (part->build.nrows == 0 || part->probe.nrows == 0)
        return STATUS_OK;
    TRY_ALLOC(build_only, context_copy(join->op.memory, part, sizeof *part));
    build_only->probe = part->build = (BlockList){0};
    build_only->is_indivisible = true;
    build_only->next = join->waiting;
    join->waiting = build_only;
    return STATUS_OK;
}

/* Small parts share a pass, as far as they fit. */
static Status
absorb_neighbours(Join *join, SpilledPart *part)
{
    SpilledPart *next;

    while ((next = join->waiting) != NULL && !next->is_unmatchable &&
           fits(join, part->build.nrows + next->build.nrows,
                part->build.size_bytes + next->build.size_bytes)) {
        TRY(add_blocks(&part->build, next->build.blocks, next->build.count, join->op.memory));
        TRY(add_blocks(&part->probe, next->probe.blocks, next->probe.count, join->op.memory));
        part->min_word = MIN(part->min_word, next->min_word);
        part->max_word = MAX(part->max_word, next->max_word);
        join->waiting = next->next;
        free_part(next, join->op.memory);
    }
    return STATUS_OK;
}

static Status
begin_part(Join *join)
{
    Reading *reading = &join->reading;
    SpilledPart *part = join->waiting;
    const BlockList *probe = &part->probe;

    join->waiting = part->next;
    *reading = (Reading){.part = part};
    TRY(part->is_unmatchable ? separate_sides(join, part) : absorb_neighbours(join, part));
    if (part->build.nrows == 0)
        part->min_word = part->max_word = 0;
    reading->blocks_per_morsel =
        (uint32_t)MAX(1, MIN(probe->count / join->op.scope->max_participants / 4,
                             (uint64_t)probe->count * join->op.query->settings.morsel_size /
                                 MAX(probe->nrows, 1)));
    return STATUS_OK;
}

static Status
remember_matches(Join *join)
{
    Reading *reading = &join->reading;
    const BlockList *probe = &reading->part->probe;

    if (reading->seen != NULL || !(join->traits.matched_probe || join->traits.unmatched_probe))
        return STATUS_OK;
    TRY_ALLOC(reading->seen_memory, context_create(join->op.memory, CONTEXT_BUMP, "join matches"));
    TRY_NEW_DIRTY(reading->seen, probe->count, reading->seen_memory);
    for (uint32_t i = 0; i < probe->count; i++)
        TRY_NEW_ARRAY(reading->seen[i], divide_up(probe->blocks[i].nrows, 8), reading->seen_memory);
    return STATUS_OK;
}

/* As many of the remaining build blocks as fit, and at least one. */
static BlockList
next_chunk(const Join *join)
{
    const BlockList *all = &join->reading.part->build;
    uint32_t first = join->reading.nblocks_built;
    BlockList chunk = {0};

    for (uint32_t i = first; i < all->count; i++) {
        const RowBlock *block = &all->blocks[i];

        if (i > first &&
            !fits(join, chunk.nrows + block->nrows, chunk.size_bytes + block->place.size_bytes))
            break;
        chunk = (BlockList){all->blocks + first, chunk.count + 1, chunk.nrows + block->nrows,
                            chunk.size_bytes + block->place.size_bytes};
    }
    return chunk;
}

Status
join_next_pass(Join *join, bool *has_pass, Error *err)
{
    Reading *reading = &join->reading;
    BlockList blocks;
    bool must_split;

    if (join->pass.is_spilling)
        TRY(shelve_pass(join, err));
    context_delete(join->pass.memory);
    join->pass = (Pass){0};
    if (!join_has_more_chunks(join)) {
        if (reading->part != NULL)
            free_part(reading->part, join->op.memory);
        context_delete(reading->seen_memory);
        *reading = (Reading){0};
        if (join->waiting != NULL)
            TRY(begin_part(join));
    }
    *has_pass = reading->part != NULL;
    if (!*has_pass)
        return STATUS_OK;
    blocks = next_chunk(join);
    must_split = !reading->part->is_indivisible && blocks.count < reading->part->build.count;
    if (must_split)
        blocks = reading->part->build;
    reading->nblocks_built += blocks.count;
    if (join_has_more_chunks(join))
        TRY(remember_matches(join));
    join->op.nmorsels = divide_up(reading->part->probe.count, reading->blocks_per_morsel);
    return join_build_from_blocks(join, reading->part, &blocks, must_split, err);
}
