/* Adding and dropping a column. The other columns' segments stay shared. */
#include "storage/table/version.h"

typedef struct NewColumn {
    uint32_t at;
    const Value *fill;
    TableSlice slice; /* the group that is being filled */
} NewColumn;

static Vector
read_new_column(const void *source, uint32_t only_column, uint32_t first, uint32_t nrows,
                VectorBuffer *buffer)
{
    const NewColumn *column = source;
    TableSlice slice = column->slice;

    (void)only_column;
    if (column->fill != NULL)
        return (Vector){.layout = LAYOUT_TAGGED, .shape = SHAPE_CONSTANT, .values = column->fill};
    slice.position += first;
    return slice_read(&slice, TABLE_COLUMN_ROWID, NULL, nrows, buffer);
}

static Status
fill_column(Table *table, GroupBuilder *builder, const void *argument)
{
    NewColumn column = *(const NewColumn *)argument;

    for (uint64_t position = 0; position < table->ngrouped; position += column.slice.nrows) {
        column.slice = table_slice(table, position);
        TRY(table_build_segment(builder, column.slice.group, read_new_column, &column, false));
    }
    return table_graft_segments(table, builder, column.at);
}

/* Columns are about to be renumbered, which the tail's rows and the indexes would not follow. */
static Status
prepare_to_reshape(Table **table, uint32_t ncolumns)
{
    if ((*table)->patches != NULL)
        TRY(table_apply_patches(*table));
    TRY(table_own(table, ncolumns));
    table_drop_indexes(*table);
    return table_seal_tail(*table);
}

Status
table_add_column(Table **table, uint32_t at, const Value *fill)
{
    uint32_t nafter = (*table)->ncolumns - at;
    Table *owned;

    TRY(prepare_to_reshape(table, (*table)->ncolumns + 1));
    owned = *table;
    memmove(&owned->columns[at + 1], &owned->columns[at], nafter * sizeof(TableColumn));
    memset(&owned->columns[at], 0, sizeof(TableColumn));
    owned->columns[at].may_be_unsorted = fill != NULL && fill->type != TYPE_INTEGER;
    owned->ncolumns++;
    for (uint32_t i = 0; i < block_list_count(owned->groups); i++) {
        Group *group;

        TRY(table_own_group(owned, i, owned->ncolumns, &group));
        memmove(&group->segments[at + 1], &group->segments[at], nafter * sizeof(Segment));
        group->segments[at] = (Segment){0};
    }
    return table_build(owned, 1, fill_column, &(NewColumn){.at = at, .fill = fill});
}

Status
table_drop_column(Table **table, uint32_t column)
{
    uint32_t nafter = (*table)->ncolumns - column - 1;
    Table *owned;

    TRY(prepare_to_reshape(table, 0));
    owned = *table;
    memmove(&owned->columns[column], &owned->columns[column + 1], nafter * sizeof(TableColumn));
    owned->ncolumns--;
    for (uint32_t i = 0; i < block_list_count(owned->groups); i++) {
        Group *group;

        TRY(table_own_group(owned, i, 0, &group));
        segment_release(&group->segments[column]);
        memmove(&group->segments[column], &group->segments[column + 1], nafter * sizeof(Segment));
        group->ncolumns--;
    }
    return STATUS_OK;
}
