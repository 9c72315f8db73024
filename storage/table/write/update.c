/*
 * Updating rows where they stand.
 *
 * An update is first a patch, which single-row reads see. Settling encodes each patched segment
 * anew, once however many of its rows changed; the group's other segments stay shared.
 */
#include "storage/table/write/owned.h"
#include "storage/util/merge_sort.h"

Status
table_update(Table **table, uint64_t position, const uint32_t *columns, uint32_t ncolumns,
             const Value *values)
{
    Table *owned;

    assert(table_has_row(*table, position));
    TRY(table_own(table, 0));
    owned = *table;
    if (owned->patches == NULL)
        TRY(patches_create(owned->dsm, MAX(row_group_builder_allowance(owned->dsm, 1), 256 * KIB),
                           &owned->patches));
    owned->domains_are_loose = true;
    for (uint32_t i = 0; i < ncolumns; i++) {
        TableColumn *column = &owned->columns[columns[i]];

        TRY(patches_add(owned->patches, (Patch){cell_of(position, columns[i]), values[i]}));
        column->domain = domain_union(column->domain, domain_of_value(values[i]));
        column->may_be_unsorted = true;
    }
    TRY(table_reindex_row(owned, position, columns, ncolumns));
    if (context_bytes(owned->patches->memory) > owned->patches->limit_bytes)
        return table_apply_patches(owned);
    return STATUS_OK;
}

Status
table_graft_segments(Table *table, RowGroupBuilder *builder, uint32_t column)
{
    TRY(row_group_builder_finish(builder));

    /* Patches that were applied for want of memory must not just become segments in memory. */
    if (builder->unstored_bytes > MIB / 16)
        TRY(row_group_builder_store(builder));
    for (uint32_t i = 0; i < builder->ngroups; i++) {
        const ColumnSegment *segment = &builder->groups[i]->segments[0];
        Domain *domain = &table->columns[column].domain;
        RowGroup *group;

        TRY(table_own_row_group(table, table_find_row_group(table, builder->groups[i]->first), 0,
                                &group));
        column_segment_release(&group->segments[column]);
        group->segments[column] = column_segment_retain(segment);
        *domain = domain_union(*domain, segment->domain);
    }
    return STATUS_OK;
}

Status
table_build_segment(RowGroupBuilder *builder, const RowGroup *group, ColumnReader read,
                    const void *source, bool is_last)
{
    builder->allowance_bytes = SIZE_MAX;
    builder->nrows = group->first;
    TRY(row_group_builder_add(builder, read, source, 0, group->nrows));
    return row_group_builder_flush(builder, is_last);
}

/* One column's patches in order, which reading uses up. */
typedef struct PatchRun {
    const Patch *items;
    const uint32_t *next, *end;
} PatchRun;

typedef struct PatchedSegment {
    PatchRun *run;
    const RowGroup *group;
    uint32_t column;
    const ColumnSegment *segment; /* pinned */
} PatchedSegment;

static Vector
read_patched(const void *source, uint32_t only_column, uint32_t first, uint32_t nrows,
             VectorBuffer *buffer)
{
    const PatchedSegment *patched = source;
    PatchRun *run = patched->run;
    uint64_t cell = cell_of(patched->group->first + first, patched->column);
    ColumnSegmentView view = column_segment_view(patched->segment, first);

    (void)only_column;
    if (run->next == run->end || run->items[*run->next].cell >= cell + nrows)
        return column_segment_read(&view, NULL, nrows, buffer);
    for (uint32_t i = 0; i < nrows; i++) {
        if (run->next < run->end && run->items[*run->next].cell == cell + i)
            buffer->values[i] = run->items[*run->next++].value;
        else
            buffer->values[i] = column_segment_get(&view, i);
    }
    return vector_from_values(buffer->values, nrows, buffer);
}

static Status
patch_column(Table *table, RowGroupBuilder *builder, const void *patches)
{
    PatchRun run = *(const PatchRun *)patches;
    uint32_t column = (uint32_t)(run.items[*run.next].cell >> POSITION_BITS);
    uint64_t cell_zero = cell_of(0, column), last = run.items[run.end[-1]].cell - cell_zero;
    Status status = STATUS_OK;
    ColumnSegment pin = {0};

    while (run.next < run.end && status == STATUS_OK) {
        const RowGroup *group = table_slice(table, run.items[*run.next].cell - cell_zero).group;
        PatchedSegment patched = {&run, group, column, &group->segments[column]};

        status = column_segment_pin(&patched.segment, &pin);
        if (status == STATUS_OK)
            status = table_build_segment(builder, group, read_patched, &patched,
                                         last < group->first + group->nrows);
    }
    column_segment_release(&pin);
    TRY(status);
    return table_graft_segments(table, builder, column);
}

static bool
patch_before(const void *items, uint32_t a, uint32_t b)
{
    return ((const Patch *)items)[a].cell < ((const Patch *)items)[b].cell;
}

Status
table_apply_patches(Table *table)
{
    const Patches *patches = table->patches;
    const Patch *items = patches->items;
    uint32_t *order;

    TRY(table_seal_tail(table));
    TRY(order_items(items, patches->count, patch_before, patches->memory, &order));
    for (PatchRun run = {items, order, order}; run.end < order + patches->count;) {
        uint64_t column = items[*run.end].cell >> POSITION_BITS;

        run.next = run.end;
        while (run.end < order + patches->count && items[*run.end].cell >> POSITION_BITS == column)
            run.end++;
        TRY(table_build(table, 1, patch_column, &run));
        table->columns[column].ndistinct_basis = 0;
    }
    patches_delete(table->patches);
    table->patches = NULL;
    return STATUS_OK;
}
