/*
 * Updating rows where they stand.
 *
 * An update is first a patch, which single-row reads see. Settling encodes each patched segment
 * anew, once however many of its rows changed; the group's other segments stay shared. A segment
 * that has grown too large is encoded as several, and its group is then split to match.
 *
 * The fast path is for a statement that changes only a few values. It amends copies of their
 * segments (column/amend.h), and leaves to the general way only those that do not fit in.
 */
#include "storage/column/amend.h"
#include "storage/disk/disk.h"
#include "storage/table/write/owned.h"

/* A search of patches that have spilled reads and inflates a block of each run. */
#define SPILLED_SEARCH_EFFORT 2000

/* A segment is not cut for fewer bytes of strings than this, however short memory is. */
#define MIN_CUT_BYTES (256 * KIB)

/* This leaves the largest segment of a load some room to grow. */
#define MAX_STORED_CUT_BYTES (6 * MIB)

/* The strings that are handed to the builder at once. */
#define STEP_BYTES (64 * KIB)

/* Each amended value costs a copy of its segment, so more are cheaper to encode. */
#define MAX_AMENDED_VALUES 32

/* With its new value. A larger one may be due for a split. */
#define MAX_AMENDED_BYTES (4 * MIB)

Status
table_update(Table **table, uint64_t position, const uint32_t *columns, uint32_t ncolumns,
             const Value *row, const TableWork *work)
{
    Table *owned;

    assert(table_has_row(*table, position));
    TRY(table_own(table, 0));
    owned = *table;
    if (owned->patches == NULL)
        TRY(patches_create(owned->dsm, work, &owned->patches));
    owned->domains_are_loose = true;
    for (uint32_t i = 0; i < ncolumns; i++) {
        TableColumn *column = &owned->columns[columns[i]];
        Value value = row[columns[i]];

        column->domain = domain_union(column->domain, domain_of_value(value));
        column->may_be_unsorted = true;
        TRY(patches_add(owned->patches, position, columns[i], value));
    }
    return table_reindex_row(owned, position, columns, ncolumns, row, work);
}

uint64_t
table_fetch_effort(const Table *table)
{
    uint64_t effort = 0;

    if (table->store != NULL)
        effort += atomic_load_explicit(&table->store->nrows_loaded, memory_order_relaxed);
    if (table->patches != NULL)
        effort += SPILLED_SEARCH_EFFORT * table->patches->nspilled_searches;
    return effort;
}

/* Encoding the patched segments of one column after another. */
typedef struct Patching {
    Patches *patches;
    const MapEntry *next; /* the first patch that has not been used; NULL at the end */
    uint32_t column;
    SegmentPiece old;
    MemoryContext *strings; /* one step's copies of patches that have spilled; else NULL */
} Patching;

/* Use up the patches of a cell. The first is the newest. */
static Status
take_patch(Patching *patching, Value *value)
{
    Patches *patches = patching->patches;
    uint64_t cell = patching->next->key;

    *value = patching->next->value;
    if (patching->strings != NULL)
        TRY(value_keep(value, patching->strings));
    do
        TRY(spill_map_next(patches->map, &patching->next, patches->work->err));
    while (patching->next != NULL && patching->next->key == cell);
    return STATUS_OK;
}

static bool
has_patch_before(const Patching *patching, uint64_t position)
{
    return patching->next != NULL && patching->next->key < cell_of(position, patching->column);
}

static Vector
read_values(const void *values, uint32_t only_column, uint32_t first, uint32_t nrows,
            VectorBuffer *buffer)
{
    (void)only_column;
    memcpy(buffer->values, (const Value *)values + first, nrows * sizeof(Value));
    return vector_from_values(buffer->values, nrows, buffer);
}

static Vector
read_view(const void *view, uint32_t only_column, uint32_t first, uint32_t nrows,
          VectorBuffer *buffer)
{
    ColumnSegmentView rest = column_segment_view_skip(*(const ColumnSegmentView *)view, first);

    (void)only_column;
    return column_segment_read(&rest, NULL, nrows, buffer);
}

/* Give the builder up to `nrows` rows of a group from `first` on, and say how many. */
static Status
add_step(Patching *patching, RowGroupBuilder *builder, const RowGroup *group, uint32_t first,
         uint32_t nrows, uint32_t *nadded)
{
    const ColumnSegment *segment = &group->segments[patching->column];
    uint64_t position = group->first + first;
    Value values[BUILDER_STEP_ROWS];
    ColumnSegmentView view;
    size_t string_bytes = 0;

    TRY(segment_piece_view(&patching->old, segment, first, SIZE_MAX, &view, &nrows));
    if (!has_patch_before(patching, position + nrows) &&
        (size_t)nrows * segment->domain.max_length <= 4 * STEP_BYTES) {
        *nadded = nrows;
        return row_group_builder_add(builder, read_view, &view, 0, nrows);
    }
    if (patching->strings != NULL)
        context_reset(patching->strings);
    for (*nadded = 0; *nadded < nrows && string_bytes < STEP_BYTES; ++*nadded) {
        Value *value = &values[*nadded];

        if (has_patch_before(patching, position + *nadded + 1))
            TRY(take_patch(patching, value));
        else
            *value = column_segment_get(&view, *nadded);
        string_bytes += value_has_bytes(*value) ? value->length : 0;
    }
    return row_group_builder_add(builder, read_values, values, 0, *nadded);
}

/* Only strings split a group: a full segment of numbers is small, and a split is costly. */
static size_t
staged_string_bytes(const ColumnBuilder *column)
{
    if (column->staged.nrows == 0)
        return 0;
    if (column->staged.coded && column->gave_up_coding && layout_is_string(column->staged.layout))
        return context_bytes(column->dictionary.memory);
    return column->staged.strings.length;
}

/*
 * A split holds a whole part of each of the group's other columns in memory. These are the rows
 * that make `max_bytes` of the largest that is huge, or else all the group's.
 */
static uint32_t
max_part_rows(const RowGroup *group, uint32_t column, size_t max_bytes)
{
    size_t max_rows = group->nrows;

    for (uint32_t i = 0; i < group->ncolumns; i++) {
        const ColumnSegment *other = &group->segments[i];

        if (i == column || !column_segment_is_huge(other))
            continue;
        size_t size_bytes = other->coded ? (size_t)other->nrows * other->dictionary->mean_bytes
                                         : column_segment_string_bytes(other);

        max_rows = MIN(max_rows, divide_up(other->nrows * max_bytes, MAX(size_bytes, 1)));
    }
    return (uint32_t)max_rows;
}

/* Whether the group has been cut before `row`, or will be if its strings go on as they began. */
static bool
is_bound_to_split(const RowGroupBuilder *builder, const RowGroup *group, uint32_t row,
                  size_t max_bytes)
{
    const ColumnBuilder *column = builder->columns;
    size_t size_bytes = column->staged.strings.length;

    if (builder->nstaged < row)
        return true;
    if (column->staged.coded)
        size_bytes = (size_t)MIN(column->dictionary.nentries, row) * column->domain.max_length;
    return size_bytes * group->nrows > max_bytes * row;
}

/*
 * Encode one segment anew, as several if it passes `max_bytes`. Those get half as much where that
 * can be foreseen, or else the next update would have to split one of them again.
 */
static Status
patch_segment(Patching *patching, RowGroupBuilder *builder, const RowGroup *group, size_t max_bytes)
{
    const TableWork *work = patching->patches->work;
    size_t half_bytes = MAX(max_bytes / 2, MIN_CUT_BYTES);
    bool is_nearly_full = group->segments[patching->column].size_bytes > max_bytes / 8 * 7;
    size_t cut_bytes = is_nearly_full ? half_bytes : max_bytes;
    uint32_t part_rows = max_part_rows(group, patching->column, max_bytes);
    uint32_t step_rows = MIN(BUILDER_STEP_ROWS, part_rows);

    builder->nrows = group->first;
    for (uint32_t row = 0, nadded; row < group->nrows; row += nadded) {
        if (staged_string_bytes(builder->columns) > cut_bytes ||
            (builder->nstaged >= part_rows && is_bound_to_split(builder, group, row, max_bytes))) {
            TRY(row_group_builder_flush(builder, false));
            cut_bytes = half_bytes;
        }
        TRY(cancel_check(work->cancel, work->err));
        TRY(add_step(patching, builder, group, row, MIN(step_rows, group->nrows - row), &nadded));
    }
    return row_group_builder_flush(builder, !has_patch_before(patching, MAX_POSITION));
}

static Status
patch_column(Table *table, RowGroupBuilder *builder, const void *argument)
{
    Patching *patching = *(Patching *const *)argument;
    size_t max_bytes = MAX(builder->allowance_bytes, MIN_CUT_BYTES);

    if (table->store != NULL)
        max_bytes = MIN(max_bytes, MAX_STORED_CUT_BYTES);
    builder->allowance_bytes = SIZE_MAX;
    while (has_patch_before(patching, MAX_POSITION)) {
        const RowGroup *group = table_slice(table, patching->next->key & MAX_POSITION).group;

        TRY(patch_segment(patching, builder, group, max_bytes));
    }
    segment_piece_release(&patching->old);
    return table_graft_segments(table, builder, patching->column);
}

/*
 * An amended segment goes to the file only with the commit. Lest a long transaction fill memory
 * with them, a table in a file gets none once a quarter of the limit is taken.
 */
static bool
has_room_to_amend(const Table *table, const ColumnSegment *segment, Value value)
{
    size_t size_bytes = segment->size_bytes + (value_has_bytes(value) ? value.length : 0);
    size_t kept_bytes = table->store != NULL ? dsm_config(table->dsm).limit_bytes / 4 * 3 : 0;

    return size_bytes <= MAX_AMENDED_BYTES &&
           dsm_available_bytes(table->dsm) >= kept_bytes + 16 * size_bytes;
}

/* Use up the column's patches until one cannot be made by amending. */
static Status
amend_column(Table *table, Patching *patching)
{
    while (has_patch_before(patching, MAX_POSITION)) {
        uint64_t position = patching->next->key & MAX_POSITION;
        uint32_t index = table_find_row_group(table, position);
        Value value = patching->next->value;
        bool is_amended = false;
        RowGroup *group;

        TRY(table_own_row_group(table, index, 0, &group));
        ColumnSegment *segment = &group->segments[patching->column];

        if (has_room_to_amend(table, segment, value))
            TRY(column_segment_amend(table->dsm, segment, (uint32_t)(position - group->first),
                                     value, &is_amended));
        if (!is_amended)
            break;
        table_note_segment(&table->columns[patching->column], segment);
        TRY(take_patch(patching, &value));
    }
    return STATUS_OK;
}

static Status
patch_columns(Table *table, Patching *patching)
{
    Patches *patches = patching->patches;

    if (spill_map_has_spilled(patches->map)) {
        /* Memory is short, and the builder has a better use for that of the last patches. */
        TRY(spill_map_flush(patches->map, patches->work->cancel, patches->work->err));
        TRY_ALLOC(patching->strings, context_create(patches->memory, CONTEXT_BUMP, "one step"));
    }
    TRY(spill_map_first(patches->map, &patching->next, patches->work->err));
    while (patching->next != NULL) {
        patching->column = (uint32_t)(patching->next->key >> POSITION_BITS);
        if (patches->count <= MAX_AMENDED_VALUES && patches->work->may_amend_segments)
            TRY(amend_column(table, patching));
        if (!has_patch_before(patching, MAX_POSITION))
            continue;
        TRY(table_build(table, 1, patch_column, &patching));
        table->columns[patching->column].sampled_end = 0;
    }
    return STATUS_OK;
}

Status
table_apply_patches(Table *table)
{
    Patching patching = {.patches = table->patches};

    if (table->patches->last_position >= table->ngrouped)
        TRY(table_seal_tail(table));
    Status status = patch_columns(table, &patching);

    segment_piece_release(&patching.old);
    TRY(status);
    patches_delete(table->patches);
    table->patches = NULL;
    return STATUS_OK;
}
