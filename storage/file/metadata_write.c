/*
 * Writing a commit's metadata. Groups, deletion pages and tables remember the block that describes
 * them, and never change once committed, so only what is new since the last commit is written.
 */
#include "storage/file/metadata.h"
#include "storage/table/write/owned.h"
#include "storage/util/byte_buffer.h"

static void
release_root(void *argument)
{
    Root *root = argument;

    for (uint32_t i = 0; i < root->contents.nentries; i++)
        table_release(root->contents.entries[i].table);
    stored_release(root->stored);
}

Status
root_create(Store *store, uint32_t nentries, Root **root)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create_root(store->dsm, DSM_LASTING, CONTEXT_BUMP, "last commit"));
    *root = context_alloc_zero(memory, sizeof **root + nentries * sizeof(StoreEntry));
    if (*root == NULL || context_defer(memory, release_root, *root) != STATUS_OK) {
        context_delete(memory);
        *root = NULL;
        return STATUS_NO_MEMORY;
    }
    (*root)->memory = memory;
    (*root)->contents.entries = (StoreEntry *)(*root + 1);
    return STATUS_OK;
}

void
root_delete(Root *root)
{
    if (root != NULL)
        context_delete(root->memory);
}

/* Only the writer moves blocks, so it reads their extents without the lock. */
static void
put_reference(ByteBuffer *writer, const Stored *stored)
{
    buffer_add_varint(writer, stored != NULL ? stored->extent.offset : 0);
    if (stored == NULL)
        return;
    buffer_add_varint(writer, stored->extent.stored_bytes);
    buffer_add_varint(writer, stored->extent.size_bytes);
    buffer_add_bytes(writer, &stored->extent.checksum, sizeof stored->extent.checksum);
}

static void
put_domain(ByteBuffer *writer, Domain domain)
{
    buffer_add_varint(writer, domain.types);
    buffer_add_varint(writer, domain.max_length);
    if (domain.types & MAY_BE_INTEGER) {
        buffer_add_zigzag(writer, domain.min);
        buffer_add_zigzag(writer, domain.max);
    }
}

static void
put_segment(ByteBuffer *writer, const ColumnSegment *segment)
{
    buffer_add_varint(writer, segment->layout * SEGMENT_LAYOUT_UNIT +
                                  (segment->coded ? SEGMENT_IS_CODED : 0) +
                                  (segment->is_ascending ? SEGMENT_IS_ASCENDING : 0) +
                                  (segment->nulls_at != 0 ? SEGMENT_HAS_NULLS : 0) +
                                  (segment->flags_at != 0 ? SEGMENT_HAS_FLAGS : 0));
    buffer_add_varint(writer, segment->width);
    buffer_add_varint(writer, segment->nrows);
    buffer_add_varint(writer, segment->bytes_at != 0 ? segment->size_bytes - segment->bytes_at : 0);
    buffer_add_zigzag(writer, segment->min);
    buffer_add_zigzag(writer, segment->max);
    put_domain(writer, segment->domain);
    put_reference(writer, segment->stored);
    if (segment->coded) {
        buffer_add_varint(writer, segment->dictionary->entries.nentries);
        put_reference(writer, segment->dictionary->stored);
    }
}

/* Write the bytes as the block that describes something, in place of any it had. */
static Status
write_description(Store *store, const ByteBuffer *writer, Stored **stored)
{
    if (writer->failed)
        return STATUS_NO_MEMORY;
    TRY(store_retire(store, stored));
    TRY(stored_write(store, writer->bytes, writer->length, writer->memory, stored));
    (*stored)->is_metadata = true;
    return STATUS_OK;
}

static bool
has_unstored_segment(const RowGroup *group)
{
    for (uint32_t i = 0; i < group->ncolumns; i++) {
        if (group->segments[i].stored == NULL)
            return true;
    }
    return false;
}

static Status
describe_group(Store *store, Table *table, uint32_t index, MemoryContext *scratch)
{
    RowGroup *group = table_row_group(table, index);
    ByteBuffer writer = {.memory = scratch};

    if (group->stored != NULL && !store->metadata_is_void)
        return STATUS_OK;
    if (has_unstored_segment(group)) {
        TRY(table_own_row_group(table, index, 0, &group));
        TRY(row_group_write(group, store));
    }
    buffer_add_varint(&writer, group->nrows);
    for (uint32_t i = 0; i < group->ncolumns; i++)
        put_segment(&writer, &group->segments[i]);
    TRY(write_description(store, &writer, &group->stored));
    context_reset(scratch);
    return STATUS_OK;
}

static Status
write_parts(Store *store, Table *table, MemoryContext *scratch)
{
    for (uint32_t i = 0; i < block_list_count(table->groups); i++)
        TRY(describe_group(store, table, i, scratch));
    for (uint32_t i = 0; i < block_list_count(table->deletions); i++) {
        Deletions *page = table->deletions->items[i];

        if (page != NULL && page->stored == NULL)
            TRY(stored_write(store, page->words, sizeof page->words, scratch, &page->stored));
        context_reset(scratch);
    }
    return STATUS_OK;
}

static Status
write_table(Store *store, Table **version, MemoryContext *scratch)
{
    ByteBuffer writer = {.memory = scratch};
    Table *table = *version;

    assert(table->patches == NULL && (table->store == NULL || table->store == store));
    if (table->stored != NULL && (!store->metadata_is_void || table->is_damaged))
        return STATUS_OK;
    if (table->stored == NULL) {
        TRY(table_own(version, 0));
        table = *version;
        table->store = store;
        TRY(table_seal_tail(table));
    }
    TRY(write_parts(store, table, scratch));
    buffer_add_varint(&writer, table->ncolumns);
    buffer_add_varint(&writer, table->domains_are_loose);
    buffer_add_varint(&writer, block_list_count(table->groups));
    for (uint32_t i = 0; i < block_list_count(table->groups); i++)
        put_reference(&writer, table_row_group(table, i)->stored);
    buffer_add_varint(&writer, block_list_count(table->deletions));
    for (uint32_t i = 0; i < block_list_count(table->deletions); i++) {
        const Deletions *page = table->deletions->items[i];

        put_reference(&writer, page != NULL ? page->stored : NULL);
    }
    return write_description(store, &writer, &table->stored);
}

static Status
put_text(ByteBuffer *writer, const char *text, Root *root, const char **kept)
{
    buffer_add_varint(writer, strlen(text));
    buffer_add_bytes(writer, text, strlen(text));
    TRY_ALLOC(*kept, context_copy_text(root->memory, text, strlen(text)));
    return STATUS_OK;
}

static Status
write_root(Store *store, StoreContents *contents, Root *root, MemoryContext *scratch)
{
    ByteBuffer writer = {.memory = scratch};

    for (uint32_t i = 0; i < contents->nentries; i++) {
        if (contents->entries[i].table != NULL)
            TRY(write_table(store, &contents->entries[i].table, scratch));
    }
    root->contents.user_version = contents->user_version;
    buffer_add_zigzag(&writer, contents->user_version);
    buffer_add_varint(&writer, contents->nentries);
    for (uint32_t i = 0; i < contents->nentries; i++) {
        const StoreEntry *entry = &contents->entries[i];
        StoreEntry *kept = &root->contents.entries[root->contents.nentries++];

        *kept = (StoreEntry){.flags = entry->flags, .table = table_retain(entry->table)};
        root->has_damaged_table |= entry->table != NULL && entry->table->is_damaged;
        TRY(put_text(&writer, entry->name, root, &kept->name));
        TRY(put_text(&writer, entry->sql, root, &kept->sql));
        buffer_add_varint(&writer, entry->flags);
        put_reference(&writer, entry->table != NULL ? entry->table->stored : NULL);
    }
    return write_description(store, &writer, &root->stored);
}

Status
root_write(Store *store, StoreContents *contents, Root **root)
{
    MemoryContext *scratch;
    Status status;

    TRY(root_create(store, contents->nentries, root));
    TRY_ALLOC(scratch, context_create((*root)->memory, CONTEXT_ASET, "commit"));
    status = write_root(store, contents, *root, scratch);
    context_delete(scratch);
    return status;
}
