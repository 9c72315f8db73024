/*
 * A builder's row groups stay in memory until it is finished, unless it has a store and they
 * outgrow their share of the budget. They are then sealed with the dictionary so far, and written
 * early.
 *
 * A group ends at 65,536 rows, or sooner if its bytes call for that. There are two bounds. Growing,
 * packing and writing a segment take several times its size, so one column may stage only a small
 * part of the free memory. That is done a column at a time, so all columns together may stage far
 * more, if a load has reserved it. Wide rows need that: every segment has a description that stays
 * in memory, and short groups would make too many. If the groups are short all the same, they go to
 * the file, and several are then read back and joined, again a column at a time.
 */
#include "storage/column/build/row_group_builder.h"

#include "shm/dsm/pages.h"
#include "storage/column/paging.h"

/* Enough for a full group of some sixty columns. */
#define MAX_ALLOWANCE_BYTES (48 * MIB)

/* A file's segments and dictionaries are read whole, perhaps under a far lower memory_limit. */
#define MAX_STORED_SEGMENT_BYTES (4 * MIB)
#define MIN_STEP_ROWS 8

/* Every segment takes a page, so with less than this a builder would waste more than it saves. */
#define MIN_STAGING_BYTES MIB

/* What a small dictionary takes, with its hash table and its pages. */
#define LEAST_DICTIONARY_BYTES (16 * KIB)

/* Groups of under half this length are joined, up to this many at a time, until they reach it. */
#define JOINED_ROWS 4096
#define MAX_JOINED_GROUPS 8

static Vector
group_read(const void *group, uint32_t column, uint32_t first, uint32_t nrows, VectorBuffer *buffer)
{
    ColumnSegmentView view =
        column_segment_view(&((const RowGroup *)group)->segments[column], first);

    return column_segment_read(&view, NULL, nrows, buffer);
}

/* Arrays that double, and the dictionaries, can take three times what is staged. */
static size_t
share_of_free_memory(const Dsm *dsm, uint32_t nbuilders)
{
    return dsm_available_bytes(dsm) / 16 / nbuilders;
}

size_t
row_group_builder_allowance(const Dsm *dsm, uint32_t nbuilders)
{
    return MIN(MAX_ALLOWANCE_BYTES, share_of_free_memory(dsm, nbuilders));
}

size_t
row_group_builder_wanted_bytes(uint32_t ncolumns, uint32_t nrows)
{
    return MIN(MAX_ALLOWANCE_BYTES, STAGED_VALUE_BYTES * ncolumns * nrows);
}

void
row_group_builder_reserve(RowGroupBuilder *builder, size_t size_bytes)
{
    size_t staging_bytes = MAX(MAX(size_bytes, builder->allowance_bytes), MIN_STAGING_BYTES);

    builder->reserved_bytes = size_bytes;
    builder->limits.max_rows = (uint32_t)MIN(
        staging_bytes / STAGED_VALUE_BYTES / MAX(builder->ncolumns, 1), ROW_GROUP_ROWS);
}

bool
row_group_builder_could_double(const RowGroupBuilder *builder, const RowGroup *group)
{
    size_t max_bytes =
        MIN(builder->allowance_bytes, builder->store != NULL ? MAX_STORED_SEGMENT_BYTES : SIZE_MAX);

    return group->nrows <= builder->limits.max_rows / 2 &&
           row_group_total_bytes(group) <= max_bytes / 2;
}

static void
release_groups(void *argument)
{
    RowGroupBuilder *builder = argument;

    for (uint32_t i = 0; i < builder->ngroups; i++)
        block_release(builder->groups[i]);
    for (uint32_t i = 0; i < builder->ncolumns; i++)
        block_release(builder->columns[i].sealed);
}

Status
row_group_builder_create(MemoryContext *parent, uint32_t ncolumns, uint32_t nbuilders, Store *store,
                         RowGroupBuilder **created)
{
    size_t allowance_bytes = row_group_builder_allowance(context_dsm(parent), nbuilders);
    MemoryContext *memory, *dictionaries;
    RowGroupBuilder *builder;

    /* The columns' arrays grow in step, so no later array could reuse the room of an outgrown one.
     */
    TRY_ALLOC(memory, context_create(parent, CONTEXT_GENERATION, "group builder"));
    TRY_ALLOC(dictionaries, context_create(memory, CONTEXT_ASET, "dictionaries"));
    TRY_NEW(builder, memory);
    builder->memory = memory;
    builder->allowance_bytes = allowance_bytes;
    builder->ncolumns = ncolumns;
    builder->limits.dictionary_bytes = share_of_free_memory(context_dsm(parent), nbuilders);
    builder->limits.max_dictionaries =
        (uint32_t)(MAX(allowance_bytes, MIN_STAGING_BYTES) / LEAST_DICTIONARY_BYTES);
    row_group_builder_reserve(builder, 0);
    builder->store = store;
    builder->step_rows = store != NULL ? MIN_STEP_ROWS : BUILDER_STEP_ROWS;
    builder->unstored_limit_bytes = dsm_available_bytes(context_dsm(parent)) / 8 / nbuilders;
    for (size_t i = 0; i < LENGTH_OF(builder->buffers); i++)
        TRY(vector_buffer_init(&builder->buffers[i], BUILDER_STEP_ROWS, memory));
    TRY_NEW_ARRAY(builder->columns, ncolumns, memory);
    for (uint32_t i = 0; i < ncolumns; i++)
        builder->columns[i] = (ColumnBuilder){.memory = memory,
                                              .scratch = &builder->buffers[1],
                                              .limits = &builder->limits,
                                              .staged.strings.memory = memory,
                                              .dictionary.memory = dictionaries};
    *created = builder;
    return context_defer(memory, release_groups, builder);
}

Status
row_group_builder_store(RowGroupBuilder *builder)
{
    builder->unstored_bytes = 0;
    if (builder->store == NULL)
        return STATUS_OK;
    for (; builder->nstored < builder->ngroups; builder->nstored++)
        TRY(row_group_write(builder->groups[builder->nstored], builder->store));
    return STATUS_OK;
}

static Status
renumber_segments(RowGroupBuilder *builder, uint32_t column, Dictionary *dictionary,
                  const uint32_t *renumbering)
{
    builder->columns[column].nunsealed = 0;
    for (uint32_t i = builder->nstored; i < builder->ngroups; i++) {
        ColumnSegment *segment = &builder->groups[i]->segments[column];

        if (segment->coded)
            TRY(column_segment_renumber(context_dsm(builder->memory), segment, dictionary,
                                        renumbering));
    }
    return STATUS_OK;
}

static Status
make_dictionary(ColumnBuilder *column, MemoryContext *scratch)
{
    DictionaryBuilder *entries = &column->dictionary;
    uint32_t nbefore = column->sealed != NULL ? column->sealed->entries.nentries : 0, *renumbering;

    block_release(column->sealed);
    column->sealed = NULL;
    context_free(entries->memory, column->renumbering, nbefore * sizeof *renumbering);
    TRY(dictionary_finish(&entries, 1, scratch, &renumbering, &column->sealed));
    TRY_ALLOC(column->renumbering,
              context_copy(entries->memory, renumbering, entries->nentries * sizeof *renumbering));

    /* A dictionary is read whole for any of its segments, so it has to be small. */
    column->gave_up_coding |= entries->nentries > column->nunsealed / 16;
    return STATUS_OK;
}

/* Seal and store the groups so far, without waiting for other builders. */
static Status
store_early(RowGroupBuilder *builder)
{
    MemoryContext *scratch;

    TRY_ALLOC(scratch, context_create(builder->memory, CONTEXT_BUMP, "dictionary merge"));
    for (uint32_t i = 0; i < builder->ncolumns; i++) {
        ColumnBuilder *column = &builder->columns[i];

        if (column->nunsealed == 0)
            continue;
        if (column->sealed == NULL ||
            column->sealed->entries.nentries < column->dictionary.nentries)
            TRY(make_dictionary(column, scratch));
        TRY(renumber_segments(builder, i, column->sealed, column->renumbering));
        context_reset(scratch);
    }
    context_delete(scratch);
    return row_group_builder_store(builder);
}

static bool
must_store_early(const RowGroupBuilder *builder)
{
    return builder->store != NULL && builder->unstored_bytes > builder->unstored_limit_bytes;
}

/* A segment that waits for no dictionary can go at once, so a wide group need not fit in memory. */
static Status
flush_column(RowGroupBuilder *builder, uint32_t column, bool is_last, ColumnSegment *segment)
{
    TRY(column_builder_flush(&builder->columns[column], is_last, segment));
    builder->unstored_bytes += align_up(segment->size_bytes, PAGE_BYTES);
    if (must_store_early(builder) && !segment->coded)
        return column_segment_write(segment, builder->store);
    return STATUS_OK;
}

/* Add a group without segments, for the last `nrows` rows. */
static Status
append_group(RowGroupBuilder *builder, uint32_t nrows, RowGroup **group)
{
    if (builder->ngroups == builder->nplaces)
        TRY_APPEND(builder->groups, builder->nplaces, NULL, builder->memory);
    TRY(row_group_create(context_dsm(builder->memory), builder->nrows - nrows, nrows,
                         builder->ncolumns, group));
    builder->groups[builder->ngroups++] = *group;
    builder->unstored_bytes += block_size_bytes(*group);
    return STATUS_OK;
}

static Status
end_group(RowGroupBuilder *builder, bool is_last)
{
    RowGroup *group;

    TRY(append_group(builder, builder->nstaged, &group));
    for (uint32_t i = 0; i < builder->ncolumns; i++)
        TRY(flush_column(builder, i, is_last, &group->segments[i]));
    builder->nstaged = 0;
    return must_store_early(builder) ? store_early(builder) : STATUS_OK;
}

Status
row_group_builder_flush(RowGroupBuilder *builder, bool is_last)
{
    builder->first_joinable = builder->ngroups + (builder->nstaged > 0);
    return builder->nstaged > 0 ? end_group(builder, is_last) : STATUS_OK;
}

static Status
stage_segment(RowGroupBuilder *builder, uint32_t column, const ColumnSegment *segment)
{
    ColumnSegment pin = {0};
    Status status = column_segment_pin(&segment, &pin);

    for (uint32_t row = 0; status == STATUS_OK && row < segment->nrows; row += BUILDER_STEP_ROWS) {
        uint32_t count = MIN(BUILDER_STEP_ROWS, segment->nrows - row);
        ColumnSegmentView view = column_segment_view(segment, row);
        Vector vector = column_segment_read(&view, NULL, count, &builder->buffers[0]);

        status = column_builder_add(&builder->columns[column], &vector, count);
    }
    column_segment_release(&pin);

    /* The segment's dictionary is about to go, and a later one may get its address as an id. */
    builder->columns[column].dictionary.source_id = 0;
    return status;
}

/* Replace the joinable groups, which have `nrows` together, with one. */
static Status
join_groups(RowGroupBuilder *builder, uint32_t nrows)
{
    uint32_t first = builder->first_joinable, end = builder->ngroups;
    RowGroup *joined;

    TRY(store_early(builder));
    TRY(append_group(builder, nrows, &joined));
    for (uint32_t column = 0; column < builder->ncolumns; column++) {
        for (uint32_t i = first; i < end; i++) {
            TRY(stage_segment(builder, column, &builder->groups[i]->segments[column]));
            column_segment_release(&builder->groups[i]->segments[column]);
        }
        TRY(flush_column(builder, column, true, &joined->segments[column]));
    }
    for (uint32_t i = first; i < end; i++)
        block_release(builder->groups[i]);
    builder->groups[first] = joined;
    builder->nstored = first;
    builder->ngroups = first + 1;
    return store_early(builder);
}

/* A bound on the strings of the largest column of the joinable groups. */
static size_t
joined_column_bytes(const RowGroupBuilder *builder)
{
    size_t largest_bytes = 0;

    for (uint32_t column = 0; column < builder->ncolumns; column++) {
        size_t size_bytes = 0;

        for (uint32_t i = builder->first_joinable; i < builder->ngroups; i++) {
            const ColumnSegment *segment = &builder->groups[i]->segments[column];

            size_bytes += segment->coded ? (size_t)segment->nrows *
                                               builder->columns[column].dictionary.domain.max_length
                                         : segment->size_bytes;
        }
        largest_bytes = MAX(largest_bytes, size_bytes);
    }
    return largest_bytes;
}

/* End a group that could take no more rows. */
static Status
end_full_group(RowGroupBuilder *builder)
{
    if (builder->store == NULL || builder->nstaged >= JOINED_ROWS / 2)
        return row_group_builder_flush(builder, false);
    TRY(end_group(builder, false));
    uint64_t nrows = builder->nrows - builder->groups[builder->first_joinable]->first;

    if (nrows < JOINED_ROWS && builder->ngroups - builder->first_joinable < MAX_JOINED_GROUPS)
        return STATUS_OK;
    bool can_join =
        joined_column_bytes(builder) <= MIN(builder->allowance_bytes, MAX_STORED_SEGMENT_BYTES);

    if (can_join)
        TRY(join_groups(builder, (uint32_t)nrows));

    /* A joined group that is still short is joined again, with those that follow. */
    if (!can_join || nrows >= JOINED_ROWS / 2)
        builder->first_joinable = builder->ngroups;
    return STATUS_OK;
}

/* Whether a column is as large as a file should get. Long strings also shorten the next step. */
static bool
is_too_large_to_store(RowGroupBuilder *builder)
{
    size_t longest_row_bytes = 1;
    bool is_full = false;

    for (uint32_t i = 0; i < builder->ncolumns; i++) {
        ColumnBuilder *column = &builder->columns[i];
        const MemoryContext *entries = column->staged.coded ? column->dictionary.bytes : NULL;
        bool has_full_dictionary =
            entries != NULL && context_bytes(entries) > MAX_STORED_SEGMENT_BYTES;

        column->gave_up_coding |= has_full_dictionary;
        is_full |= has_full_dictionary || column->staged.strings.length > MAX_STORED_SEGMENT_BYTES;
        longest_row_bytes += column->domain.max_length;
    }
    builder->step_rows = (uint32_t)MAX(
        MIN_STEP_ROWS, MIN(BUILDER_STEP_ROWS, MAX_STORED_SEGMENT_BYTES / 8 / longest_row_bytes));
    return is_full && builder->allowance_bytes != SIZE_MAX;
}

static bool
is_too_large_to_stage(const RowGroupBuilder *builder)
{
    size_t total_bytes = 0, largest_bytes = 0, slack_bytes = 0;

    for (uint32_t i = 0; i < builder->ncolumns; i++) {
        size_t staged_bytes = column_builder_staged_bytes(&builder->columns[i]);

        total_bytes += staged_bytes;
        largest_bytes = MAX(largest_bytes, staged_bytes);
        slack_bytes += builder->columns[i].staged.strings.length; /* their buffer doubles */
    }
    return largest_bytes > builder->allowance_bytes ||
           (total_bytes > builder->allowance_bytes &&
            total_bytes + slack_bytes > builder->reserved_bytes);
}

Status
row_group_builder_add(RowGroupBuilder *builder, ColumnReader read, const void *source,
                      uint32_t first, uint32_t nrows)
{
    uint32_t max_rows =
        builder->allowance_bytes == SIZE_MAX ? ROW_GROUP_ROWS : builder->limits.max_rows;

    while (nrows > 0) {
        uint32_t count = MIN(MIN(nrows, builder->step_rows), max_rows - builder->nstaged);

        for (uint32_t i = 0; i < builder->ncolumns; i++) {
            Vector vector = read(source, i, first, count, &builder->buffers[0]);

            TRY(column_builder_add(&builder->columns[i], &vector, count));
        }
        builder->nrows += count;
        builder->nstaged += count;
        first += count;
        nrows -= count;
        if ((builder->store != NULL && is_too_large_to_store(builder)) ||
            builder->nstaged == max_rows || is_too_large_to_stage(builder))
            TRY(end_full_group(builder));
    }
    return STATUS_OK;
}

Status
row_group_builder_copy(RowGroupBuilder *builder, const RowGroup *group, uint32_t first,
                       uint32_t nrows)
{
    RowGroup *pinned;
    Status status;

    TRY(row_group_pin(context_dsm(builder->memory), group, &pinned));
    status = row_group_builder_add(builder, group_read, pinned, first, nrows);
    block_release(pinned);
    return status;
}

/* Seal the first builder, and all the others that coded the column in the same layout. */
static Status
seal_alike(RowGroupBuilder *const *builders, uint32_t nbuilders, uint32_t column,
           MemoryContext *memory)
{
    RowGroupBuilder **alike;
    DictionaryBuilder **entries;
    uint32_t **renumbering, nalike = 0;
    Dictionary *dictionary = NULL;
    Status status;

    TRY_NEW_ARRAY(alike, nbuilders, memory);
    TRY_NEW_ARRAY(entries, nbuilders, memory);
    TRY_NEW_ARRAY(renumbering, nbuilders, memory);
    for (uint32_t i = 0; i < nbuilders; i++) {
        ColumnBuilder *candidate = &builders[i]->columns[column];

        if (candidate->nunsealed > 0 &&
            candidate->dictionary.layout == builders[0]->columns[column].dictionary.layout) {
            alike[nalike] = builders[i];
            entries[nalike++] = &candidate->dictionary;
        }
    }
    status = dictionary_finish(entries, nalike, memory, renumbering, &dictionary);
    for (uint32_t i = 0; i < nalike && status == STATUS_OK; i++)
        status = renumber_segments(alike[i], column, dictionary, renumbering[i]);
    block_release(dictionary);
    return status;
}

Status
row_group_builders_seal(RowGroupBuilder *const *builders, uint32_t nbuilders, uint32_t column)
{
    for (uint32_t i = 0; i < nbuilders; i++) {
        MemoryContext *memory;
        Status status;

        if (builders[i]->columns[column].nunsealed == 0)
            continue;
        TRY_ALLOC(memory, context_create(builders[i]->memory, CONTEXT_BUMP, "dictionary merge"));
        status = seal_alike(builders + i, nbuilders - i, column, memory);
        context_delete(memory);
        TRY(status);
    }
    return STATUS_OK;
}

Status
row_group_builder_finish(RowGroupBuilder *builder)
{
    TRY(row_group_builder_flush(builder, true));
    for (uint32_t column = 0; column < builder->ncolumns; column++)
        TRY(row_group_builders_seal(&builder, 1, column));
    return STATUS_OK;
}
