/*
 * Copy-on-write: a version, and then a row group, is copied before its first change if others can
 * see it.
 */
#include "storage/table/write/owned.h"

#include "storage/disk/disk.h"

Status
table_replace_with_empty(Table **table)
{
    Table *empty;

    TRY(table_create((*table)->dsm, (*table)->ncolumns, &empty));
    empty->store = (*table)->store;
    table_release(*table);
    *table = empty;
    return STATUS_OK;
}

Status
table_own(Table **table, uint32_t ncolumns)
{
    Table *old = *table, *copy;

    if (!block_is_shared(old) && old->stored == NULL && ncolumns <= old->ncolumns)
        return STATUS_OK;
    assert(old->patches == NULL);
    if (old->is_damaged)
        return disk_note_damage(old->store, NULL);
    TRY(table_create(old->dsm, MAX(ncolumns, old->ncolumns), &copy));
    copy->ncolumns = old->ncolumns;
    copy->ntail = old->ntail;
    copy->store = old->store;
    copy->ngrouped = old->ngrouped;
    copy->ndeleted = old->ndeleted;
    copy->nindexed = old->nindexed;
    copy->domains_are_loose = old->domains_are_loose;
    copy->groups = block_retain(old->groups);
    copy->deletions = block_retain(old->deletions);
    copy->indexes = block_retain(old->indexes);
    atomic_init(&copy->index_bytes, table_index_bytes(old));
    copy->tail = block_retain(old->tail);
    for (uint32_t i = 0; i < old->ncolumns; i++) {
        copy->columns[i].domain = old->columns[i].domain;
        copy->columns[i].may_be_unsorted = old->columns[i].may_be_unsorted;
        copy->columns[i].max_pin_bytes = old->columns[i].max_pin_bytes;
        atomic_init(&copy->columns[i].sampled_end, old->columns[i].sampled_end);
        atomic_init(&copy->columns[i].null_share, old->columns[i].null_share);
        atomic_init(&copy->columns[i].frequent_pair_share, old->columns[i].frequent_pair_share);
        atomic_init(&copy->columns[i].ndistinct, old->columns[i].ndistinct);
        atomic_init(&copy->columns[i].index, block_retain(old->columns[i].index));
    }
    table_release(old);
    *table = copy;
    return STATUS_OK;
}

Status
table_own_row_group(Table *table, uint32_t index, uint32_t ncolumns, RowGroup **group)
{
    RowGroup *old = table_row_group(table, index);

    TRY(block_list_own(table->dsm, &table->groups, table->groups->count));
    *group = old;
    if (!block_is_shared(old) && old->stored == NULL && ncolumns <= old->ncolumns)
        return STATUS_OK;
    TRY(row_group_copy(table->dsm, old, MAX(ncolumns, old->ncolumns), group));
    block_list_set(table->groups, index, *group);
    return STATUS_OK;
}

Status
table_build(Table *table, uint32_t ncolumns, BuilderWork work, const void *argument)
{
    MemoryContext *memory;
    RowGroupBuilder *builder;
    Status status;

    TRY_ALLOC(memory, context_create_root(table->dsm, DSM_QUERY, CONTEXT_BUMP, "table change"));
    status = row_group_builder_create(memory, ncolumns, 1, table->store, &builder);
    if (status == STATUS_OK)
        status = work(table, builder, argument);
    context_delete(memory);
    return status;
}
