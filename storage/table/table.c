/* Versions of a table: their life, and reading them. */
#include "storage/table/version.h"

#include "storage/file/store.h"
#include "storage/file/stored.h"

static void
finish_table(void *block)
{
    Table *table = block;

    block_release(table->groups);
    block_release(table->deletions);
    block_release(table->indexes);
    block_release(table->tail);
    patches_delete(table->patches);
    stored_release(table->stored);
}

Status
table_create(Dsm *dsm, uint32_t ncolumns, Table **table)
{
    size_t size_bytes = sizeof(Table) + ncolumns * sizeof(TableColumn);

    TRY_ALLOC(*table, block_create(dsm, size_bytes, size_bytes, finish_table));
    (*table)->dsm = dsm;
    (*table)->ncolumns = ncolumns;
    return STATUS_OK;
}

void
table_attach(Table *table, Store *store)
{
    table->store = store;
}

Store *
table_store(const Table *table)
{
    return table->store;
}

Table *
table_retain(Table *table)
{
    return block_retain(table);
}

void
table_release(Table *table)
{
    block_release(table);
}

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
    TRY(store_check_table(old));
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
        atomic_init(&copy->columns[i].ndistinct_basis, old->columns[i].ndistinct_basis);
        atomic_init(&copy->columns[i].ndistinct, old->columns[i].ndistinct);
    }
    table_release(old);
    *table = copy;
    return STATUS_OK;
}

Status
table_own_group(Table *table, uint32_t index, uint32_t ncolumns, Group **group)
{
    Group *old = table_group(table, index);

    TRY(block_list_own(table->dsm, &table->groups, table->groups->count));
    *group = old;
    if (!block_is_shared(old) && old->stored == NULL && ncolumns <= old->ncolumns)
        return STATUS_OK;
    TRY(group_copy(table->dsm, old, MAX(ncolumns, old->ncolumns), group));
    block_list_set(table->groups, index, *group);
    return STATUS_OK;
}

Status
table_build(Table *table, uint32_t ncolumns, BuilderWork work, const void *argument)
{
    MemoryContext *memory;
    GroupBuilder *builder;
    Status status;

    TRY_ALLOC(memory, context_create_root(table->dsm, DSM_QUERY, CONTEXT_BUMP, "table change"));
    status = group_builder_create(memory, ncolumns, 1, table->store, &builder);
    if (status == STATUS_OK)
        status = work(table, builder, argument);
    context_delete(memory);
    return status;
}

bool
table_is_damaged(const Table *table)
{
    return table->is_damaged;
}

uint32_t
table_column_count(const Table *table)
{
    return table->ncolumns;
}

uint64_t
table_end(const Table *table)
{
    return table->ngrouped + table->ntail;
}

uint64_t
table_row_count(const Table *table)
{
    return table_end(table) - table->ndeleted;
}

static size_t
list_size_bytes(const BlockList *list)
{
    size_t size_bytes = block_size_bytes(list);

    for (uint32_t i = 0; i < block_list_count(list); i++)
        size_bytes += block_size_bytes(list->items[i]);
    return size_bytes;
}

size_t
table_size_bytes(const Table *table)
{
    size_t size_bytes = block_size_bytes(table) + block_size_bytes(table->groups) +
                        list_size_bytes(table->deletions) + table_index_bytes(table);

    if (table->tail != NULL)
        size_bytes += block_size_bytes(table->tail) + context_bytes(table->tail->memory);
    for (uint32_t i = 0; i < block_list_count(table->groups); i++)
        size_bytes += group_size_bytes(table_group(table, i));
    for (uint32_t column = 0; column < table->ncolumns; column++) {
        const Dictionary *counted = NULL;

        for (uint32_t i = 0; i < block_list_count(table->groups); i++) {
            const Dictionary *dictionary = table_group(table, i)->segments[column].dictionary;

            if (dictionary != NULL && dictionary != counted) {
                size_bytes += block_size_bytes(dictionary->arrays);
                counted = dictionary;
            }
        }
    }
    return size_bytes;
}

Domain
table_column_domain(const Table *table, uint32_t column)
{
    if (column != TABLE_COLUMN_ROWID)
        return table->columns[column].domain;
    return table_end(table) > 0 ? domain_of_integers(1, (int64_t)table_end(table)) : (Domain){0};
}

bool
table_column_is_sorted(const Table *table, uint32_t column)
{
    return !table->columns[column].may_be_unsorted;
}

uint32_t
table_find_group(const Table *table, uint64_t position)
{
    uint32_t low = 0, count = table->groups->count;

    while (count > 1) {
        if (table_group(table, low + count / 2)->first <= position)
            low += count / 2;
        count -= count / 2;
    }
    return low;
}

TableSlice
table_slice(const Table *table, uint64_t position)
{
    TableSlice slice = {.table = table, .position = position};
    uint64_t end = table_end(table);

    if (position < table->ngrouped) {
        slice.group = table_group(table, table_find_group(table, position));
        end = slice.group->first + slice.group->nrows;
    }
    slice.nrows = (uint32_t)(end - position);
    return slice;
}

Vector
slice_read(const TableSlice *slice, uint32_t column, const uint32_t *rows, uint32_t nrows,
           VectorBuffer *buffer)
{
    const Value *const *tail_rows;
    Vector vector;

    if (column == TABLE_COLUMN_ROWID) {
        for (uint32_t i = 0; i < nrows; i++)
            buffer->integers[i] = (int64_t)slice->position + 1 + (rows != NULL ? rows[i] : i);
        return (Vector){.layout = LAYOUT_INTEGER, .integers = buffer->integers};
    }
    if (slice->group != NULL) {
        SegmentView view = segment_view(&slice->group->segments[column],
                                        (uint32_t)(slice->position - slice->group->first));

        return segment_read(&view, rows, nrows, buffer);
    }
    tail_rows = &slice->table->tail->rows[slice->position - slice->table->ngrouped];
    for (uint32_t i = 0; i < nrows; i++)
        buffer->values[i] = tail_rows[rows != NULL ? rows[i] : i][column];
    vector = vector_from_values(buffer->values, nrows, buffer);
    vector.strings_last = true;
    return vector;
}
