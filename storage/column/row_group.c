/*
 * Creating, copying and measuring row groups. A copy shares the segments of the original.
 */
#include "storage/column/row_group.h"

static void
finish_group(void *block)
{
    RowGroup *group = block;

    for (uint32_t column = 0; column < group->ncolumns; column++)
        column_segment_release(&group->segments[column]);
    stored_release(group->stored);
}

Status
row_group_create(Dsm *dsm, uint64_t first, uint32_t nrows, uint32_t ncolumns, RowGroup **group)
{
    size_t size_bytes = sizeof(RowGroup) + ncolumns * sizeof(ColumnSegment);

    TRY_ALLOC(*group, block_create(dsm, size_bytes, size_bytes, finish_group));
    (*group)->first = first;
    (*group)->nrows = nrows;
    (*group)->ncolumns = ncolumns;
    return STATUS_OK;
}

Status
row_group_copy(Dsm *dsm, const RowGroup *group, uint32_t ncolumns, RowGroup **copy)
{
    TRY(row_group_create(dsm, group->first, group->nrows, ncolumns, copy));
    for (uint32_t i = 0; i < group->ncolumns; i++)
        (*copy)->segments[i] = column_segment_retain(&group->segments[i]);
    return STATUS_OK;
}

size_t
row_group_size_bytes(const RowGroup *group)
{
    size_t size_bytes = block_size_bytes(group);

    for (uint32_t column = 0; column < group->ncolumns; column++)
        size_bytes += group->segments[column].size_bytes;
    return size_bytes;
}

size_t
row_group_total_bytes(const RowGroup *group)
{
    size_t size_bytes = row_group_size_bytes(group);

    for (uint32_t i = 0; i < group->ncolumns; i++) {
        const Dictionary *dictionary = group->segments[i].dictionary;

        if (dictionary != NULL)
            size_bytes += MIN(dictionary->entries.nentries, group->nrows) * dictionary->mean_bytes;
    }
    return size_bytes;
}
