/* Reading a commit's metadata into tables whose segments are still in the file. */
#include "storage/column/packed.h"
#include "storage/file/metadata.h"
#include "storage/table/write/owned.h"
#include "storage/util/byte_buffer.h"

#define MAX_FILE_BYTES ((uint64_t)1 << 56)
#define MAX_COLUMNS 32767

/* What one block of metadata is read with. Any STATUS_CORRUPT is worded by root_read(). */
typedef struct MetadataReader {
    Store *store;
    MemoryContext *scratch;
    ByteReader reader;
} MetadataReader;

static Extent
take_extent(ByteReader *reader)
{
    Extent extent = {.offset = bytes_take_varint(reader, MAX_FILE_BYTES)};
    const uint8_t *checksum;

    if (extent.offset == 0)
        return extent;
    extent.stored_bytes = bytes_take_varint(reader, MAX_FILE_BYTES);
    extent.size_bytes = bytes_take_varint(reader, MAX_FILE_BYTES);
    checksum = bytes_take(reader, sizeof extent.checksum);
    extent.checksum = checksum != NULL ? load_unsigned(checksum, sizeof extent.checksum) : 0;
    return extent;
}

static Status
adopt(const MetadataReader *loader, Extent extent, Stored **stored)
{
    if (loader->reader.has_failed || extent.offset < DATA_AT || extent.offset > MAX_FILE_BYTES ||
        extent.offset % BLOCK_ALIGNMENT != 0 || extent.stored_bytes == 0 ||
        extent.stored_bytes > extent.size_bytes || extent.size_bytes > MAX_FILE_BYTES)
        return STATUS_CORRUPT;
    return stored_create(loader->store, extent, stored);
}

/* `*stored` is the caller's to release, whatever happens. */
static Status
open_block(const MetadataReader *outer, Extent extent, Stored **stored, MetadataReader *inner)
{
    size_t size_bytes;
    uint8_t *bytes;

    TRY(adopt(outer, extent, stored));
    TRY(stored_read(*stored, outer->scratch, &bytes, &size_bytes));
    *inner = (MetadataReader){outer->store, outer->scratch, {bytes, bytes + size_bytes, false}};
    return STATUS_OK;
}

/* A number of things that each take a byte at least. */
static uint32_t
take_count(ByteReader *reader)
{
    return (uint32_t)bytes_take_varint(reader,
                                       MIN(UINT32_MAX, (uint64_t)(reader->end - reader->at)));
}

static Domain
take_domain(ByteReader *reader)
{
    Domain domain = {.types = (uint32_t)bytes_take_varint(reader, MAY_BE_ANY)};

    domain.max_length = (uint32_t)bytes_take_varint(reader, VALUE_MAX_BYTES);
    if (domain.types & MAY_BE_INTEGER) {
        domain.min = bytes_take_zigzag(reader);
        domain.max = bytes_take_zigzag(reader);
    }
    reader->has_failed |= domain.min > domain.max || (domain.types & ~MAY_BE_ANY) != 0;
    return domain;
}

/* The segments that share a dictionary each name its block. */
static Status
take_dictionary(MetadataReader *loader, const Table *table, uint32_t column, ColumnSegment *segment)
{
    uint32_t nentries = (uint32_t)bytes_take_varint(&loader->reader, UINT32_MAX);
    Extent extent = take_extent(&loader->reader);

    if (segment->min < 0 || segment->max >= nentries || nentries > extent.size_bytes ||
        segment->width != byte_width(nentries - 1))
        return STATUS_CORRUPT;
    for (uint32_t i = table->groups->count - 1; i-- > 0;) {
        Dictionary *earlier = table_row_group(table, i)->segments[column].dictionary;

        if (earlier != NULL && earlier->stored->extent.offset == extent.offset) {
            segment->dictionary = block_retain(earlier);
            return earlier->entries.nentries == nentries ? STATUS_OK : STATUS_CORRUPT;
        }
    }
    TRY(dictionary_create(table->dsm, segment->layout, segment->domain, nentries,
                          &segment->dictionary));
    segment->dictionary->mean_bytes = extent.size_bytes / nentries + sizeof(String);
    return adopt(loader, extent, &segment->dictionary->stored);
}

static bool
is_possible(const ColumnSegment *segment)
{
    if (segment->nrows == 0 || segment->min > segment->max ||
        (segment->width & (segment->width - 1)) != 0)
        return false;
    if (segment->layout != LAYOUT_TAGGED && domain_layout(segment->domain) != segment->layout)
        return false;
    if (segment->coded)
        return segment->layout != LAYOUT_INTEGER && segment->layout != LAYOUT_TAGGED;
    if (segment->layout == LAYOUT_TAGGED)
        return segment->width == 8 && segment->flags_at != 0;
    if (segment->layout == LAYOUT_INTEGER)
        return segment->width == byte_width((uint64_t)segment->max - (uint64_t)segment->min);
    return segment->layout != LAYOUT_REAL || segment->width == 8;
}

static Status
take_segment(MetadataReader *loader, const Table *table, uint32_t column, ColumnSegment *segment)
{
    ByteReader *reader = &loader->reader;
    uint64_t kind = bytes_take_varint(reader, (LAYOUT_TAGGED + 1) * SEGMENT_LAYOUT_UNIT - 1);
    uint64_t nbytes;

    segment->layout = (Layout)(kind / SEGMENT_LAYOUT_UNIT);
    segment->coded = kind & SEGMENT_IS_CODED;
    segment->is_ascending = kind & SEGMENT_IS_ASCENDING;
    segment->width = (uint8_t)bytes_take_varint(reader, 8);
    segment->nrows = (uint32_t)bytes_take_varint(reader, ROW_GROUP_ROWS);
    nbytes = bytes_take_varint(reader, MAX_FILE_BYTES);
    segment->min = bytes_take_zigzag(reader);
    segment->max = bytes_take_zigzag(reader);
    segment->domain = take_domain(reader);
    column_segment_lay_out(segment, kind & SEGMENT_HAS_NULLS, kind & SEGMENT_HAS_FLAGS, nbytes);
    if (!is_possible(segment))
        return STATUS_CORRUPT;
    TRY(adopt(loader, take_extent(reader), &segment->stored));
    return segment->coded ? take_dictionary(loader, table, column, segment) : STATUS_OK;
}

static Status
take_group(MetadataReader *outer, Table *table)
{
    uint32_t index = block_list_count(table->groups);
    MetadataReader loader;
    RowGroup *group;

    TRY(block_list_own(table->dsm, &table->groups, index + 1));
    TRY(row_group_create(table->dsm, table->ngrouped, 0, table->ncolumns, &group));
    block_list_set(table->groups, index, group);
    TRY(open_block(outer, take_extent(&outer->reader), &group->stored, &loader));
    group->stored->is_metadata = true;
    group->nrows = (uint32_t)bytes_take_varint(&loader.reader, ROW_GROUP_ROWS);
    table->ngrouped += group->nrows;
    for (uint32_t i = 0; i < table->ncolumns; i++) {
        TRY(take_segment(&loader, table, i, &group->segments[i]));

        loader.reader.has_failed |= group->segments[i].nrows < group->nrows;
    }
    table_note_row_group(table, index);
    return group->nrows > 0 && bytes_are_used_up(&loader.reader) ? STATUS_OK : STATUS_CORRUPT;
}

static Status
take_deletions(MetadataReader *outer, Table *table, uint32_t index)
{
    Extent extent = take_extent(&outer->reader);
    Deletions *page;
    MetadataReader loader;

    if (extent.offset == 0)
        return STATUS_OK;
    if (extent.size_bytes != sizeof page->words)
        return STATUS_CORRUPT;
    TRY(deletions_create(table->dsm, &page));
    block_list_set(table->deletions, index, page);
    TRY(open_block(outer, extent, &page->stored, &loader));
    memcpy(page->words, loader.reader.at, sizeof page->words);
    for (uint64_t i = 0; i < DELETION_WORDS; i++) {
        uint64_t end = ((uint64_t)index * DELETION_WORDS + i) * 64 + bit_width(page->words[i]);

        if (page->words[i] != 0 && end > table->ngrouped)
            return STATUS_CORRUPT;
        table->ndeleted += (uint64_t)__builtin_popcountll(page->words[i]);
    }
    return STATUS_OK;
}

static Status
take_table_parts(MetadataReader *loader, Table *table)
{
    uint32_t count;

    table->domains_are_loose = bytes_take_varint(&loader->reader, 1);
    for (count = take_count(&loader->reader); count > 0; count--)
        TRY(take_group(loader, table));
    count = take_count(&loader->reader);
    if (count > 0)
        TRY(block_list_own(table->dsm, &table->deletions, count));
    for (uint32_t i = 0; i < count; i++)
        TRY(take_deletions(loader, table, i));
    return bytes_are_used_up(&loader->reader) ? STATUS_OK : STATUS_CORRUPT;
}

static Status
take_table(const MetadataReader *outer, Extent extent, Table **table)
{
    Stored *stored = NULL;
    MetadataReader loader;
    Status status = open_block(outer, extent, &stored, &loader);

    if (status == STATUS_OK)
        status = table_create(outer->store->dsm,
                              (uint32_t)bytes_take_varint(&loader.reader, MAX_COLUMNS), table);
    if (status != STATUS_OK) {
        stored_release(stored);
        return status;
    }
    stored->is_metadata = true;
    (*table)->stored = stored;
    (*table)->store = outer->store;
    return take_table_parts(&loader, *table);
}

/* Its one column gives an integrity check something to ask about. */
static Status
stand_in_for_damaged(const MetadataReader *loader, Extent extent, Table **table)
{
    table_release(*table);
    *table = NULL;
    TRY(table_create(loader->store->dsm, 1, table));
    (*table)->is_damaged = true;
    (*table)->store = loader->store;
    TRY(adopt(loader, extent, &(*table)->stored));
    (*table)->stored->is_metadata = true;
    return STATUS_OK;
}

static Status
take_text(ByteReader *reader, MemoryContext *memory, const char **text)
{
    uint32_t length = take_count(reader);
    const uint8_t *bytes = bytes_take(reader, length);

    if (bytes == NULL)
        return STATUS_CORRUPT;
    TRY_ALLOC(*text, context_copy_text(memory, (const char *)bytes, length));
    return STATUS_OK;
}

static Status
take_root(MetadataReader *outer, Extent extent, Root *root)
{
    StoreContents *contents = &root->contents;
    MetadataReader loader;

    TRY(open_block(outer, extent, &root->stored, &loader));
    root->stored->is_metadata = true;
    contents->user_version = (int32_t)bytes_take_zigzag(&loader.reader);
    for (uint32_t count = take_count(&loader.reader); count > 0; count--) {
        StoreEntry *entry;
        Status status;

        TRY_APPEND(contents->entries, contents->nentries, (StoreEntry){0}, root->memory);
        entry = &contents->entries[contents->nentries - 1];
        TRY(take_text(&loader.reader, root->memory, &entry->name));
        TRY(take_text(&loader.reader, root->memory, &entry->sql));
        entry->flags = (uint32_t)bytes_take_varint(&loader.reader, UINT32_MAX);
        extent = take_extent(&loader.reader);
        status = extent.offset != 0 ? take_table(&loader, extent, &entry->table) : STATUS_OK;
        root->has_damaged_table |= status == STATUS_CORRUPT;
        TRY(status == STATUS_CORRUPT ? stand_in_for_damaged(&loader, extent, &entry->table)
                                     : status);
    }
    return bytes_are_used_up(&loader.reader) ? STATUS_OK : STATUS_CORRUPT;
}

Status
root_read(Store *store, Extent extent, Root **root)
{
    MetadataReader loader = {.store = store};
    Status status;
    Error fault;

    TRY(root_create(store, 0, root));
    (*root)->contents.entries = NULL;
    if (extent.offset == 0)
        return STATUS_OK;
    TRY_ALLOC(loader.scratch, context_create((*root)->memory, CONTEXT_BUMP, "metadata"));
    status = take_root(&loader, extent, *root);
    context_delete(loader.scratch);
    if (status != STATUS_CORRUPT)
        return status;
    error_format(&fault, NO_OFFSET, "%.300s is damaged in its list of tables", store->path);
    return disk_note(store, status, &fault, NULL);
}
