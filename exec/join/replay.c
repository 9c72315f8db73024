/* The join as a source: it probes with rows that it set aside, or emits rows of its table. */
#include "exec/join/join.h"

Status
join_open_replay(JoinCursor *self)
{
    const JoinSide *side = &((const Join *)self->cursor.op)->probe;
    MemoryContext *memory = self->cursor.memory;

    self->loaded.ncolumns = side->ncolumns;
    TRY_NEW_DIRTY(self->loaded.columns, side->ncolumns, memory);
    for (uint32_t i = 0; i < side->ncolumns; i++)
        self->loaded.columns[i] = vector_all_null();
    TRY_ALLOC(self->block.memory, context_create(memory, CONTEXT_ASET, "join block"));
    return vector_buffers_create(&self->loaded_buffers, side->nstored, self->pairs.capacity,
                                 memory);
}

static bool
claim_morsel(JoinCursor *self, Join *join, uint64_t per_morsel, uint64_t total)
{
    uint64_t morsel;

    if (self->next < self->end)
        return true;
    morsel = atomic_fetch_add(&join->next_morsel, 1);
    if (morsel >= join->op.nmorsels)
        return false;
    self->cursor.output.morsel = morsel;
    self->next = morsel * per_morsel;
    self->end = MIN(self->next + per_morsel, total);
    return true;
}

static Flow
produce_build_rows(JoinCursor *self, Join *join)
{
    const JoinTable *table = &join->pass.table;
    uint32_t count = 0;

    if (!claim_morsel(self, join, join->op.query->settings.morsel_size, table->nrows))
        return FLOW_DONE;
    for (uint64_t end = MIN(self->end, self->next + self->pairs.capacity); self->next < end;
         self->next++) {
        self->rows[count] = join_table_row(table, (uint32_t)self->next);
        count += (atomic_load_explicit(&table->matched[self->next], memory_order_relaxed) != 0) ==
                 join->traits.matched_build;
    }
    join_emit_build_rows(self, count);
    return FLOW_HAVE_MORE;
}

/* A morsel is one partition, and `next` counts through the workers that filled it. */
static void
next_deferred_page(JoinCursor *self, Join *join)
{
    uint32_t nworkers = join->op.scope->max_participants;

    self->page = self->page != NULL ? self->page->next : NULL;
    while (self->page == NULL && claim_morsel(self, join, nworkers, UINT64_MAX)) {
        uint32_t partition = (uint32_t)(self->next / nworkers), worker = self->next++ % nworkers;
        const Partition *partitions = join->pass.probers[worker].partitions;

        if (worker == 0)
            join_table_warm(&join->pass.table, partition);
        self->page = partitions != NULL ? partitions[partition].rows.first : NULL;
    }
    if (self->page == NULL)
        return;
    row_page_prefetch_next(self->page, join->probe.layout.row_bytes);
    self->block_rows =
        rows_from(&join->probe.layout, (uint8_t *)self->page->rows, self->page->nrows);
}

static Status
next_spilled_block(JoinCursor *self, Join *join, Error *err)
{
    const BlockList *blocks = &join->reading.part->probe;
    const RowBlock *block;

    if (!claim_morsel(self, join, join->reading.blocks_per_morsel, blocks->count))
        return STATUS_OK;
    block = &blocks->blocks[self->next++];
    self->block_position = 0;
    TRY(join_load_block(join, &join->probe, block, &self->block, &self->block_rows, err));
    if (!join_has_more_chunks(join))
        spill_discard(join->file, &block->place);
    return STATUS_OK;
}

/* The chunks' memory of which rows of the loaded block have matched; NULL if there is none. */
static uint8_t *
seen_rows(const JoinCursor *self, const Join *join)
{
    return join->reading.seen != NULL ? join->reading.seen[self->next - 1] : NULL;
}

static Status
begin_batch(JoinCursor *self, const Join *join, Error *err)
{
    const JoinSide *side = &join->probe;
    const uint8_t *seen = seen_rows(self, join);
    Rows rows = self->block_rows;

    self->loaded.nrows = rows.count = MIN(rows.count, self->pairs.capacity);
    self->block_rows = rows_after(self->block_rows, rows.count);
    for (uint32_t i = 0; i < side->nstored; i++)
        self->loaded.columns[side->columns[i]] =
            cell_gather(&side->layout.cells[i], rows, &self->loaded_buffers[i]);
    memset(self->matched, 0, rows.count);
    for (uint32_t i = 0, at = self->block_position; seen != NULL && i < rows.count; i++, at++)
        self->matched[i] = seen[at / 8] >> at % 8 & 1;
    return join_look_up(self, &self->loaded, err);
}

static void
end_batch(JoinCursor *self, const Join *join)
{
    uint8_t *seen = seen_rows(self, join);

    for (uint32_t i = 0, at = self->block_position; seen != NULL && i < self->loaded.nrows;
         i++, at++)
        seen[at / 8] |= self->matched[i] << at % 8;
    self->block_position += self->loaded.nrows;
}

Status
join_produce(Cursor *cursor, Flow *flow, Error *err)
{
    JoinCursor *self = (JoinCursor *)cursor;
    Join *join = (Join *)cursor->op;

    if (join->round == ROUND_BUILD_ROWS) {
        *flow = produce_build_rows(self, join);
        return STATUS_OK;
    }
    if (!self->has_more_pairs) {
        if (self->block_rows.count == 0 && join->round == ROUND_DEFERRED)
            next_deferred_page(self, join);
        else if (self->block_rows.count == 0)
            TRY(next_spilled_block(self, join, err));
        if (self->block_rows.count == 0) {
            *flow = FLOW_DONE;
            return STATUS_OK;
        }
        TRY(begin_batch(self, join, err));
    }
    TRY(join_probe_step(self, &self->loaded, &self->has_more_pairs, err));
    if (!self->has_more_pairs)
        end_batch(self, join);
    return STATUS_OK;
}
