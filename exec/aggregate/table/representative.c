/* Choosing and storing the row that represents a group: see representative.h. */
#include "exec/aggregate/table/representative.h"

#include "exec/aggregate/functions/states.h"

Status
representative_scratch_init(RepresentativeScratch *scratch, uint32_t capacity,
                            MemoryContext *memory)
{
    TRY_NEW_DIRTY(scratch->rows, capacity, memory);
    TRY_NEW_DIRTY(scratch->groups, capacity, memory);
    TRY(vector_buffer_init(&scratch->taken, capacity, memory));
    return vector_buffer_init(&scratch->converted, capacity, memory);
}

/* Whether the row of this rank should replace the group's representative. */
static ALWAYS_INLINE bool
should_represent(const GroupFormat *format, const uint8_t *group, uint64_t rank)
{
    if (format->decider != NULL) {
        const ExtremeState *extreme =
            (const void *)(group + format->states_offset + format->decider->offset);

        if (extreme->best.type != 0)
            return rank == extreme->position && rank != group_rank(format, group);
    }
    return rank < group_rank(format, group);
}

/*
 * Where to copy the strings of new representatives. Those of old ones are freed by a spill, but a
 * lone group never spills. So it has a context for them, which each new representative empties.
 */
static Status
choose_heap(GroupStore *store, MemoryContext **heap)
{
    *heap = store->heap;
    if (!store->table.format->tail.has_long_cells ||
        (store->table.format->decider == NULL && store->table.format->nkeys > 0) ||
        store->table.ngroups > 1 || store->partitions != NULL)
        return STATUS_OK;
    if (store->lone_heap == NULL)
        TRY_ALLOC(store->lone_heap, context_create(store->heap, CONTEXT_BUMP, "representative"));
    context_reset(store->lone_heap);
    *heap = store->lone_heap;
    return STATUS_OK;
}

static Status
store_values(GroupStore *store, const GroupInput *input, uint32_t count,
             RepresentativeScratch *scratch)
{
    const GroupFormat *format = store->table.format;
    MemoryContext *heap;

    TRY(choose_heap(store, &heap));
    for (uint32_t c = 0; c < format->nkeys + format->nbare; c++) {
        Vector column = input->columns[c];

        if (c < format->nkeys && !domain_mixes_numbers(format->keys[c].domain))
            continue;
        if (count < input->nrows)
            column = vector_take(&column, scratch->rows, count, &scratch->taken);
        TRY(cell_scatter(group_column_cell(format, c), &column, rows_at(scratch->groups, count),
                         heap, &scratch->converted));
    }
    return STATUS_OK;
}

Status
representatives_update(GroupStore *store, const GroupInput *input, const GroupTargets *targets,
                       RepresentativeScratch *scratch)
{
    const GroupFormat format = *store->table.format; /* a copy stays in registers */
    uint8_t *table_rows = store->table.rows;
    uint32_t count = 0;

    for (uint32_t i = 0; i < input->nrows; i++) {
        uint8_t *group = table_rows + targets->groups[targets->one_group ? 0 : i];

        if (should_represent(&format, group, input->ranks[i])) {
            group_set_rank(&format, group, input->ranks[i]);
            scratch->rows[count] = i;
            scratch->groups[count++] = group;
        }
    }
    return count > 0 ? store_values(store, input, count, scratch) : STATUS_OK;
}

Status
representatives_merge(GroupStore *store, Rows partial, bool strings_last)
{
    const GroupFormat *format = store->table.format;

    for (uint32_t i = 0; i < partial.count; i++) {
        const uint8_t *row = partial.first + i * partial.stride;
        uint8_t *group = store->table.rows + store->groups[i];

        if (!should_represent(format, group, group_rank(format, row)))
            continue;
        copy_words(group + format->tail_offset, row + format->tail_offset,
                   format->row_bytes - format->tail_offset);
        if (!strings_last && format->tail.has_long_cells)
            TRY(rows_copy_strings(&format->tail, rows_from(&format->tail, group, 1), store->heap));
    }
    return STATUS_OK;
}
