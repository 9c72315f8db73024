/* Copying a table's live rows into full groups, as VACUUM does. */
#include "storage/table/bitmask.h"
#include "storage/table/version.h"

typedef struct LiveRows {
    TableSlice slice;
    uint32_t rows[BUILDER_STEP_ROWS + BITMASK_LIST_SLACK];
} LiveRows;

static Vector
read_live_rows(const void *source, uint32_t column, uint32_t first, uint32_t nrows,
               VectorBuffer *buffer)
{
    const LiveRows *live = source;

    return slice_read(&live->slice, column, live->rows + first, nrows, buffer);
}

static Status
copy_slice(GroupBuilder *builder, TableSlice slice)
{
    LiveRows live = {.slice = slice};

    for (uint32_t done = 0; done < slice.nrows; done += BUILDER_STEP_ROWS) {
        uint32_t nrows = MIN(slice.nrows - done, BUILDER_STEP_ROWS), nlive = 0;

        live.slice.position = slice.position + done;
        for (uint32_t row = 0; row < nrows; row += 64) {
            uint64_t bits = ~table_deleted_bits(slice.table, live.slice.position + row);

            nlive += bitmask_list(bits & bitmask_below(nrows - row), row, live.rows + nlive);
        }
        TRY(group_builder_add(builder, read_live_rows, &live, 0, nlive));
    }
    return STATUS_OK;
}

typedef struct Compaction {
    const Table *from;
    Cancel cancel;
    Error *err;
} Compaction;

static Status
copy_live_rows(Table *table, GroupBuilder *builder, const void *argument)
{
    const Compaction *compaction = argument;
    const Table *from = compaction->from;

    for (uint64_t position = 0; position < table_end(from);) {
        TableSlice slice = table_slice(from, position);
        Group *pinned = NULL;
        Status status;

        TRY(cancel_check(compaction->cancel, compaction->err));
        if (slice.group != NULL)
            TRY(group_pin(table->dsm, slice.group, &pinned));
        slice.group = pinned;
        status = copy_slice(builder, slice);
        block_release(pinned);
        TRY(status);
        position += slice.nrows;
    }
    TRY(group_builder_finish(builder));
    return table_add_groups(table, builder->groups, builder->ngroups);
}

/* Whether a copy would be no better: groups that are a quarter full on average cost little. */
static bool
is_compact(const Table *table)
{
    return !table->domains_are_loose &&
           block_list_count(table->groups) <= divide_up(table->ngrouped, GROUP_ROWS / 4);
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
        status =
            table_build(*table, old->ncolumns, copy_live_rows, &(Compaction){old, cancel, err});
    table_release(old);
    return status;
}
