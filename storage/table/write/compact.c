/*
 * Giving back the room of deleted rows, by making a new version without them. Positions change.
 *
 * VACUUM compacts: it copies every live row into full groups. A statement that deletes may reclaim:
 * it copies the live rows of the groups that are at least half deleted, and shares all other groups
 * with the old version. A row is thus copied only when another has been deleted. Small groups next
 * to a copied one join it, or else the survivors of each delete would be a group for good.
 */
#include "storage/table/write/owned.h"
#include "storage/util/bitmask.h"

/* A smaller gain is left to add up. */
#define MIN_RECLAIMED_BYTES (32 * KIB)

/* A group is small below this much a column, since each segment takes at least a page. */
#define SMALL_SEGMENT_BYTES (8 * KIB)

/* Set aside for the builder that copies rows. With less free, groups are only dropped. */
#define BUILDER_BYTES MIB

/* Looking for room reads every deletion page, so it waits for one delete in so many positions. */
#define POSITIONS_PER_LOOK 16384

/* The pieces of a stored group that is being copied take one part in so many of free memory. */
#define PIECES_SHARE 8

/* The live rows among some that follow each other in a group or in the tail. */
typedef struct LiveRows {
    TableSlice slice;
    SegmentPiece *pieces;     /* of a group, for each column */
    ColumnSegmentView *views; /* of those, from the slice's first row on */
    size_t piece_bytes;
    uint32_t rows[BUILDER_STEP_ROWS + BITMASK_LIST_SLACK];
} LiveRows;

static Vector
read_live_rows(const void *source, uint32_t column, uint32_t first, uint32_t nrows,
               VectorBuffer *buffer)
{
    const LiveRows *live = source;

    if (live->slice.group == NULL)
        return slice_read(&live->slice, column, live->rows + first, nrows, buffer);
    return column_segment_read(&live->views[column], live->rows + first, nrows, buffer);
}

/* Copy the live rows at the start of the slice, and leave in it the rows that remain. */
static Status
copy_step(RowGroupBuilder *builder, LiveRows *live)
{
    TableSlice *slice = &live->slice;
    const RowGroup *group = slice->group;
    uint32_t nrows = MIN(slice->nrows, BUILDER_STEP_ROWS), nlive = 0;

    for (uint32_t i = 0; group != NULL && i < group->ncolumns; i++)
        TRY(segment_piece_view(&live->pieces[i], &group->segments[i],
                               (uint32_t)(slice->position - group->first), live->piece_bytes,
                               &live->views[i], &nrows));
    for (uint32_t row = 0; row < nrows; row += 64) {
        uint64_t bits = ~table_deleted_bits(slice->table, slice->position + row);

        nlive += bitmask_list(bits & bitmask_below(nrows - row), row, live->rows + nlive);
    }
    TRY(row_group_builder_add(builder, read_live_rows, live, 0, nlive));
    slice->position += nrows;
    slice->nrows -= nrows;
    return STATUS_OK;
}

/* The deleted rows among the 64 from `row` on. */
static uint64_t
deleted_in_group(const Table *table, const RowGroup *group, uint32_t row)
{
    return table_deleted_bits(table, group->first + row) & bitmask_below(group->nrows - row);
}

static uint32_t
count_live_rows(const Table *table, const RowGroup *group)
{
    uint32_t nlive = group->nrows;

    for (uint32_t row = 0; row < group->nrows; row += 64)
        nlive -= (uint32_t)__builtin_popcountll(deleted_in_group(table, group, row));
    return nlive;
}

typedef struct Compaction {
    const Table *from;
    uint64_t first, end; /* the positions to copy, which are whole groups and perhaps the tail */
    Cancel cancel;
    Error *err;
} Compaction;

static Status
copy_slices(RowGroupBuilder *builder, const Compaction *compaction, LiveRows *live)
{
    const Table *from = compaction->from;

    for (uint64_t position = compaction->first; position < compaction->end;) {
        live->slice = table_slice(from, position);
        position += live->slice.nrows;
        if (live->slice.group != NULL && count_live_rows(from, live->slice.group) == 0)
            continue;
        while (live->slice.nrows > 0) {
            TRY(cancel_check(compaction->cancel, compaction->err));
            TRY(copy_step(builder, live));
        }
    }
    return STATUS_OK;
}

static Status
copy_live_rows(Table *table, RowGroupBuilder *builder, const void *compaction)
{
    LiveRows live = {.piece_bytes =
                         dsm_available_bytes(table->dsm) / PIECES_SHARE / table->ncolumns};

    TRY_NEW_ARRAY(live.pieces, table->ncolumns, builder->memory);
    TRY_NEW_DIRTY(live.views, table->ncolumns, builder->memory);
    Status status = copy_slices(builder, compaction, &live);

    for (uint32_t i = 0; i < table->ncolumns; i++)
        segment_piece_release(&live.pieces[i]);
    TRY(status);
    TRY(row_group_builder_finish(builder));
    TRY(row_group_builder_store(builder));
    return table_add_row_groups(table, builder->groups, builder->ngroups);
}

/* Whether a copy would be no better: groups that are a quarter full on average cost little. */
static bool
is_compact(const Table *table)
{
    return !table->domains_are_loose &&
           block_list_count(table->groups) <= divide_up(table->ngrouped, ROW_GROUP_ROWS / 4);
}

Status
table_compact(Table **table, Cancel cancel, Error *err)
{
    Table *old;
    Status status;

    TRY(table_settle(table));
    if (is_compact(*table)) {
        TRY(table_own(table, 0));
        return table_seal_tail(*table);
    }
    old = table_retain(*table);
    status = table_replace_with_empty(table);
    if (status == STATUS_OK)
        status = table_build(*table, old->ncolumns, copy_live_rows,
                             &(Compaction){old, 0, table_end(old), cancel, err});
    table_release(old);
    return status;
}

/* A segment that cannot be read counts for nothing: it could not be copied either. */
static size_t
measure_deleted_strings(const Table *table, const RowGroup *group, const ColumnSegment *segment)
{
    size_t size_bytes = 0;
    SegmentPiece piece = {0};

    for (uint32_t row = 0; segment->domain.max_length > 0 && row < segment->nrows; row++) {
        ColumnSegmentView view;
        uint32_t nrows = 1;

        if (row < group->nrows && table_has_row(table, group->first + row))
            continue;
        if (segment_piece_view(&piece, segment, row, SIZE_MAX, &view, &nrows) != STATUS_OK)
            break;
        Value value = column_segment_get(&view, 0);

        size_bytes += value_has_bytes(value) ? value.length : 0;
    }
    segment_piece_release(&piece);
    return size_bytes;
}

static size_t
deleted_string_bytes(const Table *table, RowGroup *group, uint32_t nlive)
{
    if (group->measured_nlive != nlive) {
        group->measured_nlive = nlive;
        group->measured_bytes = 0;
        for (uint32_t i = 0; i < group->ncolumns; i++)
            group->measured_bytes += measure_deleted_strings(table, group, &group->segments[i]);
    }
    return group->measured_bytes;
}

typedef struct GroupUse {
    size_t live_bytes;
    size_t gain_bytes; /* by copying its live rows; 0 unless it is at least half deleted */
} GroupUse;

static GroupUse
group_use(const Table *table, uint32_t index)
{
    RowGroup *group = table_row_group(table, index);
    uint32_t nlive = count_live_rows(table, group), nstored = group->nrows;
    size_t total_bytes = row_group_total_bytes(group), longest_row_bytes = 0;

    for (uint32_t i = 0; i < group->ncolumns; i++) {
        /* Rows that were trimmed off the table's end are still in their segments. */
        nstored = MAX(nstored, group->segments[i].nrows);
        longest_row_bytes += group->segments[i].domain.max_length;
    }
    size_t dead_bytes = total_bytes - total_bytes * nlive / nstored;

    /* A few long rows may be most of the group. Only then is it worth reading them to find out. */
    if (2 * dead_bytes < total_bytes && 2 * (nstored - nlive) * longest_row_bytes >= total_bytes)
        dead_bytes = MIN(deleted_string_bytes(table, group, nlive), total_bytes);
    return (GroupUse){total_bytes - dead_bytes, 2 * dead_bytes >= total_bytes ? dead_bytes : 0};
}

static bool
is_worth_copying(const Table *table, uint32_t index, GroupUse use)
{
    if (use.gain_bytes > 0)
        return true;
    if (use.live_bytes >= table->ncolumns * SMALL_SEGMENT_BYTES)
        return false;
    return (index > 0 && group_use(table, index - 1).gain_bytes > 0) ||
           (index + 1 < table->groups->count && group_use(table, index + 1).gain_bytes > 0);
}

/* Consecutive groups that reclaiming treats alike. */
typedef struct GroupRun {
    uint32_t end;      /* the index after its last */
    size_t gain_bytes; /* if 0, its groups are shared as they are */
} GroupRun;

/* The groups from `first` on that are worth copying; else that group alone. */
static GroupRun
find_run(const Table *table, uint32_t first)
{
    /* Without a file, the copies lie in memory beside the old version. What does not fit waits. */
    size_t spare_bytes = MAX(dsm_available_bytes(table->dsm), BUILDER_BYTES) - BUILDER_BYTES;
    size_t room_bytes = table->store != NULL ? SIZE_MAX : spare_bytes / 4;
    GroupRun run = {.end = first};

    for (; run.end < table->groups->count; run.end++) {
        GroupUse use = group_use(table, run.end);

        if (!is_worth_copying(table, run.end, use) || use.live_bytes > room_bytes)
            break;
        room_bytes -= use.live_bytes;
        run.gain_bytes += use.gain_bytes;
    }
    run.end = MAX(run.end, first + 1);
    return run;
}

bool
table_should_reclaim(const Table *table, const Table *before)
{
    uint64_t step = table_end(before) / POSITIONS_PER_LOOK + 1;
    size_t gain_bytes = 0;

    if (table->ndeleted / step == before->ndeleted / step &&
        table->ngrouped / step >= before->ngrouped / step)
        return false;
    for (GroupRun run = {0}; run.end < block_list_count(table->groups);) {
        run = find_run(table, run.end);
        gain_bytes += run.gain_bytes;
    }

    /* New positions mean new deletion pages, at a bit a row, and key indexes built again. */
    return gain_bytes >= MIN_RECLAIMED_BYTES + table_end(table) / 8 + table_index_bytes(table) / 8;
}

/* Append a group of another version, with its deleted rows and its description in the file. */
static Status
share_group(Table *table, const Table *from, const RowGroup *group)
{
    uint64_t first = table->ngrouped;
    RowGroup *copy;

    TRY(row_group_copy(table->dsm, group, group->ncolumns, &copy));
    copy->stored = stored_retain(group->stored);
    copy->measured_nlive = group->measured_nlive;
    copy->measured_bytes = group->measured_bytes;
    Status status = table_add_row_groups(table, &copy, 1);

    block_release(copy);
    TRY(status);
    for (uint32_t row = 0; row < group->nrows; row += 64)
        TRY(table_mark_deleted(table, first + row, deleted_in_group(from, group, row)));
    return STATUS_OK;
}

static Status
reclaim_from(Table **table, const Table *from, Cancel cancel, Error *err)
{
    TRY(table_replace_with_empty(table));
    (*table)->domains_are_loose = true;
    for (uint32_t i = 0; i < block_list_count(from->groups);) {
        if (count_live_rows(from, table_row_group(from, i)) == 0) {
            i++;
            continue;
        }
        GroupRun run = find_run(from, i);
        const RowGroup *last = table_row_group(from, run.end - 1);
        Compaction compaction = {from, table_row_group(from, i)->first, last->first + last->nrows,
                                 cancel, err};

        if (run.gain_bytes > 0) {
            TRY(table_build(*table, from->ncolumns, copy_live_rows, &compaction));
            i = run.end;
        }
        for (; i < run.end; i++)
            TRY(share_group(*table, from, table_row_group(from, i)));
    }
    return STATUS_OK;
}

Status
table_reclaim(Table **table, Cancel cancel, Error *err)
{
    TRY(table_own(table, 0));
    TRY(table_seal_tail(*table));
    Table *old = table_retain(*table);
    Status status = reclaim_from(table, old, cancel, err);

    table_release(old);
    return status;
}
