/*
 * Updating rows where they stand.
 *
 * An update is first a patch, which single-row reads see. Settling encodes each patched segment
 * anew, once however many of its rows changed; the group's other segments stay shared.
 */
#include "storage/table/version.h"
#include "storage/util/merge_sort.h"
#include "storage/vector/hash.h"

#define POSITION_BITS 48

typedef struct Patch {
    uint64_t cell; /* the column above the position */
    Value value;
} Patch;

typedef struct Patches {
    MemoryContext *memory, *bytes;
    size_t limit_bytes; /* beyond which they are applied without waiting */
    Patch *items;
    uint32_t count;
    uint32_t nslots;
    uint32_t *slots; /* a hash table of indexes plus one */
} Patches;

static uint64_t
cell_of(uint64_t position, uint32_t column)
{
    return (uint64_t)column << POSITION_BITS | position;
}

/* Neighbouring rows get neighbouring slots, since updates mostly come in order. */
static uint32_t *
find_slot(const Patches *patches, uint64_t cell)
{
    uint64_t slot = (hash_word(cell / 8, (uintptr_t)patches) >> 32) + cell % 8;

    for (;; slot++) {
        uint32_t *held = &patches->slots[slot & (patches->nslots - 1)];

        if (*held == 0 || patches->items[*held - 1].cell == cell)
            return held;
    }
}

const Value *
patches_find(const Patches *patches, uint64_t position, uint32_t column)
{
    uint32_t held = *find_slot(patches, cell_of(position, column));

    return held != 0 ? &patches->items[held - 1].value : NULL;
}

void
patches_delete(Patches *patches)
{
    if (patches != NULL)
        context_delete(patches->memory);
}

static Status
grow_slots(Patches *patches)
{
    context_free(patches->memory, patches->slots, patches->nslots * sizeof *patches->slots);
    patches->nslots = MAX(4 * patches->nslots, 64);
    TRY_NEW_ARRAY(patches->slots, patches->nslots, patches->memory);
    for (uint32_t i = 0; i < patches->count; i++)
        *find_slot(patches, patches->items[i].cell) = i + 1;
    return STATUS_OK;
}

static Status
create_patches(Table *table)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create_root(table->dsm, DSM_LASTING, CONTEXT_ASET, "updates"));
    table->patches = context_alloc_zero(memory, sizeof *table->patches);
    if (table->patches == NULL) {
        context_delete(memory);
        return STATUS_NO_MEMORY;
    }
    table->patches->memory = memory;
    table->patches->limit_bytes = MAX(group_builder_allowance(table->dsm, 1), 256 * KIB);
    TRY_ALLOC(table->patches->bytes, context_create(memory, CONTEXT_BUMP, "updated strings"));
    return grow_slots(table->patches);
}

static Status
add_patch(Patches *patches, Patch patch)
{
    uint32_t *slot = find_slot(patches, patch.cell);

    if (value_has_bytes(patch.value))
        TRY_ALLOC(patch.value.bytes,
                  context_copy(patches->bytes, patch.value.bytes, patch.value.length));
    if (*slot != 0) {
        patches->items[*slot - 1] = patch;
        return STATUS_OK;
    }
    TRY_APPEND(patches->items, patches->count, patch, patches->memory);
    *slot = patches->count;
    return 2 * patches->count > patches->nslots ? grow_slots(patches) : STATUS_OK;
}

Status
table_update(Table **table, uint64_t position, const uint32_t *columns, uint32_t ncolumns,
             const Value *values)
{
    Table *owned;

    assert(table_has_row(*table, position));
    TRY(table_own(table, 0));
    owned = *table;
    if (owned->patches == NULL)
        TRY(create_patches(owned));
    owned->domains_are_loose = true;
    for (uint32_t i = 0; i < ncolumns; i++) {
        TableColumn *column = &owned->columns[columns[i]];

        TRY(add_patch(owned->patches, (Patch){cell_of(position, columns[i]), values[i]}));
        column->domain = domain_union(column->domain, domain_of_value(values[i]));
        column->may_be_unsorted = true;
    }
    TRY(table_reindex_row(owned, position, columns, ncolumns));
    if (context_bytes(owned->patches->memory) > owned->patches->limit_bytes)
        return table_apply_patches(owned);
    return STATUS_OK;
}

Status
table_graft_segments(Table *table, GroupBuilder *builder, uint32_t column)
{
    TRY(group_builder_finish(builder));

    /* Patches that were applied for want of memory must not just become segments in memory. */
    if (builder->unstored_bytes > MIB / 16)
        TRY(group_builder_store(builder));
    for (uint32_t i = 0; i < builder->ngroups; i++) {
        const Segment *segment = &builder->groups[i]->segments[0];
        Domain *domain = &table->columns[column].domain;
        Group *group;

        TRY(table_own_group(table, table_find_group(table, builder->groups[i]->first), 0, &group));
        segment_release(&group->segments[column]);
        group->segments[column] = segment_retain(segment);
        *domain = domain_union(*domain, segment->domain);
    }
    return STATUS_OK;
}

Status
table_build_segment(GroupBuilder *builder, const Group *group, ColumnReader read,
                    const void *source, bool is_last)
{
    builder->allowance_bytes = SIZE_MAX;
    builder->nrows = group->first;
    TRY(group_builder_add(builder, read, source, 0, group->nrows));
    return group_builder_flush(builder, is_last);
}

/* One column's patches in order, which reading uses up. */
typedef struct PatchRun {
    const Patch *items;
    const uint32_t *next, *end;
} PatchRun;

typedef struct PatchedSegment {
    PatchRun *run;
    const Group *group;
    uint32_t column;
    const Segment *segment; /* pinned */
} PatchedSegment;

static Vector
read_patched(const void *source, uint32_t only_column, uint32_t first, uint32_t nrows,
             VectorBuffer *buffer)
{
    const PatchedSegment *patched = source;
    PatchRun *run = patched->run;
    uint64_t cell = cell_of(patched->group->first + first, patched->column);
    SegmentView view = segment_view(patched->segment, first);

    (void)only_column;
    if (run->next == run->end || run->items[*run->next].cell >= cell + nrows)
        return segment_read(&view, NULL, nrows, buffer);
    for (uint32_t i = 0; i < nrows; i++) {
        if (run->next < run->end && run->items[*run->next].cell == cell + i)
            buffer->values[i] = run->items[*run->next++].value;
        else
            buffer->values[i] = segment_get(&view, i);
    }
    return vector_from_values(buffer->values, nrows, buffer);
}

static Status
patch_column(Table *table, GroupBuilder *builder, const void *patches)
{
    PatchRun run = *(const PatchRun *)patches;
    uint32_t column = (uint32_t)(run.items[*run.next].cell >> POSITION_BITS);
    uint64_t cell_zero = cell_of(0, column), last = run.items[run.end[-1]].cell - cell_zero;
    Status status = STATUS_OK;
    Segment pin = {0};

    while (run.next < run.end && status == STATUS_OK) {
        const Group *group = table_slice(table, run.items[*run.next].cell - cell_zero).group;
        PatchedSegment patched = {&run, group, column, &group->segments[column]};

        status = segment_pin(&patched.segment, &pin);
        if (status == STATUS_OK)
            status = table_build_segment(builder, group, read_patched, &patched,
                                         last < group->first + group->nrows);
    }
    segment_release(&pin);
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
