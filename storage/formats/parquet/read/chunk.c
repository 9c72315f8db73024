/* Walking a chunk's pages, and decoding their levels and values: see chunk.h. */
#include "storage/formats/parquet/read/chunk.h"

/* Strings that share prefixes can grow without bound, so one read rebuilds about this much. */
#define MAX_REBUILT_BYTES (256 * KIB)

#define LENGTH_BYTES 4

static Status
fail_values(const ChunkReader *reader, Error *err)
{
    return page_fail(reader->loader, "a page that cannot be decoded", err);
}

Status
chunk_reader_init(ChunkReader *reader, PageLoader *loader, const ParquetField *leaf,
                  uint32_t capacity, MemoryContext *memory)
{
    *reader = (ChunkReader){loader, leaf, memory, .rebuilt.memory = memory};
    if (leaf->repetition_level > 0)
        TRY_NEW_DIRTY(reader->repetitions, capacity, memory);
    if (leaf->definition_level > 0)
        TRY_NEW_DIRTY(reader->definitions, capacity, memory);
    if (leaf->type.physical >= PHYSICAL_BYTE_ARRAY)
        TRY_NEW_DIRTY(reader->lengths, capacity, memory);
    TRY_NEW_DIRTY(reader->numbers, capacity, memory);
    return STATUS_OK;
}

void
chunk_begin(ChunkReader *reader, ChunkPlace place)
{
    reader->rest = place;
    reader->nleft = 0;
    reader->dictionary.header.offset = 0;
    reader->dictionary.is_loaded = false;
}

Status
chunk_next_page(ChunkReader *reader, Error *err)
{
    PageHeader *header = &reader->header;

    reader->is_loaded = false;
    for (reader->nleft = 0; reader->nleft == 0;) {
        if (reader->rest.nvalues == 0)
            return page_fail(reader->loader, "fewer values than rows", err);
        TRY(page_read_header(reader->loader, &reader->rest, header, err));
        if (header->type == PAGE_DICTIONARY && reader->dictionary.header.offset != 0)
            return page_fail(reader->loader, "two dictionaries", err);
        if (header->type == PAGE_DICTIONARY)
            reader->dictionary.header = *header;
        else if (header->type == PAGE_DATA || header->type == PAGE_DATA_V2)
            reader->nleft = header->nvalues;
    }
    if (reader->nleft > reader->rest.nvalues)
        return page_fail(reader->loader, "more values than its metadata says", err);
    reader->rest.nvalues -= reader->nleft;
    return STATUS_OK;
}

/* ---- PLAIN and the dictionary ---- */

/* Each string follows its length. Find up to `count` whole ones, and return how many there are. */
static uint32_t
find_strings(ByteReader *bytes, uint32_t count, uint32_t *restrict starts,
             uint32_t *restrict lengths)
{
    const uint8_t *first = bytes->at;
    size_t end = (size_t)(bytes->end - first), offset = 0;
    uint32_t i;

    /* A length that lies beyond the end is in the slack, and fails the test whatever it is. */
    for (i = 0; i < count; i++) {
        size_t length = load_unsigned(first + offset, LENGTH_BYTES);

        if (UNLIKELY(offset + LENGTH_BYTES + length > end))
            break;
        starts[i] = (uint32_t)offset + LENGTH_BYTES;
        lengths[i] = (uint32_t)length;
        offset += LENGTH_BYTES + length;
    }
    bytes->at += offset;
    return i;
}

static bool
read_plain(ByteReader *bytes, uint32_t width_bytes, uint32_t count, uint32_t *starts,
           uint32_t *lengths, StoredValues *values)
{
    *values = (StoredValues){bytes->at, starts, lengths};
    if (width_bytes > 0)
        return bytes_take(bytes, (uint64_t)count * width_bytes) != NULL;
    return find_strings(bytes, count, starts, lengths) == count;
}

Status
chunk_load_dictionary(ChunkReader *reader, Error *err)
{
    ChunkDictionary *dictionary = &reader->dictionary;
    const PageHeader *header = &dictionary->header;
    uint32_t width_bytes = reader->leaf->type.width_bytes, count = header->nvalues;
    uint32_t *starts = NULL, *lengths = NULL;

    if (dictionary->is_loaded)
        return STATUS_OK;
    if (count > header->size_bytes / (width_bytes > 0 ? width_bytes : LENGTH_BYTES) ||
        (header->encoding != PARQUET_PLAIN && header->encoding != PARQUET_PLAIN_DICTIONARY))
        return fail_values(reader, err);
    TRY(page_load(reader->loader, header, &dictionary->page, reader->memory, err));
    if (reader->loader->stored.capacity > reader->loader->max_page_bytes)
        page_buffer_free(&reader->loader->stored, reader->loader->memory);
    if (width_bytes == 0) {
        TRY(page_buffer_reserve(&dictionary->places, 2 * sizeof *starts * count, reader->memory));
        starts = (uint32_t *)dictionary->places.bytes;
        lengths = starts + count;
    }

    ByteReader bytes = {dictionary->page.bytes, .end = dictionary->page.bytes + header->size_bytes};

    dictionary->is_loaded =
        read_plain(&bytes, width_bytes, count, starts, lengths, &dictionary->values);
    return dictionary->is_loaded ? STATUS_OK : fail_values(reader, err);
}

void
chunk_unload_dictionary(ChunkReader *reader)
{
    page_buffer_free(&reader->dictionary.page, reader->memory);
    page_buffer_free(&reader->dictionary.places, reader->memory);
    reader->dictionary.is_loaded = false;
}

/* ---- Loading a page ---- */

static bool
has_codes(const PageHeader *header)
{
    return header->encoding == PARQUET_PLAIN_DICTIONARY ||
           header->encoding == PARQUET_RLE_DICTIONARY;
}

/* These encodings are read from front to back, and are what the writers of huge pages use. */
static bool
should_stream(const ChunkReader *reader)
{
    return (reader->header.encoding == PARQUET_PLAIN || has_codes(&reader->header)) &&
           reader->leaf->type.physical != PHYSICAL_BOOLEAN &&
           page_should_stream(reader->loader, &reader->header);
}

static Status
fill(ChunkReader *reader, size_t nwanted, Error *err)
{
    if (reader->stream == NULL)
        return STATUS_OK;
    return page_stream_fill(reader->stream, &reader->bytes, nwanted, err);
}

static uint32_t
take_length(ByteReader *bytes)
{
    const uint8_t *length = bytes_take(bytes, LENGTH_BYTES);

    return length != NULL ? (uint32_t)load_unsigned(length, LENGTH_BYTES) : 0;
}

static ByteReader
take_part(ByteReader *bytes, uint32_t length)
{
    const uint8_t *part = bytes_take(bytes, length);

    return part != NULL ? (ByteReader){part, .end = bytes->at} : (ByteReader){.has_failed = true};
}

/* `length` is the header's, which version 1 has before the levels instead. */
static Status
begin_levels(ChunkReader *reader, uint32_t max_level, uint32_t encoding, uint32_t length,
             RleDecoder *runs, Error *err)
{
    ByteReader levels;

    if (reader->header.type == PAGE_DATA && max_level > 0) {
        if (encoding != PARQUET_RLE)
            return parquet_refuse(reader->loader->file, reader->loader->column,
                                  "levels in the BIT_PACKED encoding", err);
        TRY(fill(reader, LENGTH_BYTES, err));
        length = take_length(&reader->bytes);
    }
    if (length == 0) {
        *runs = (RleDecoder){0};
        return STATUS_OK;
    }
    TRY(fill(reader, length, err));
    levels = take_part(&reader->bytes, length);
    if (reader->stream != NULL && !levels.has_failed) {
        /* The window will move on, and the levels are needed throughout. */
        TRY_ALLOC(levels.at,
                  context_copy(reader->stream_memory, levels.at, length + DECODER_SLACK_BYTES));
        levels.end = levels.at + length;
    }
    *runs = rle_begin(levels, bit_width(max_level));
    return STATUS_OK;
}

/* False if the encoding does not suit the type. A fault in the bytes shows when they are read. */
static bool
begin_values(ChunkReader *reader)
{
    PhysicalType physical = reader->leaf->type.physical;
    ByteReader *bytes = &reader->bytes;
    uint32_t width_bits;

    switch (reader->header.encoding) {
    case PARQUET_PLAIN:
        reader->value_runs = rle_begin_bits(*bytes);
        return true;
    case PARQUET_RLE:
        reader->value_runs = rle_begin(take_part(bytes, take_length(bytes)), 1);
        return physical == PHYSICAL_BOOLEAN;
    case PARQUET_PLAIN_DICTIONARY:
    case PARQUET_RLE_DICTIONARY:
        width_bits = bytes->at < bytes->end ? *bytes->at++ : 0;
        reader->value_runs = rle_begin(*bytes, width_bits);
        return width_bits <= 32 && physical != PHYSICAL_BOOLEAN;
    case PARQUET_DELTA_BINARY_PACKED:
        reader->deltas = delta_begin(*bytes);
        return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        reader->deltas = delta_begin(*bytes);
        *bytes = delta_rest(reader->deltas);
        return physical == PHYSICAL_BYTE_ARRAY;
    case PARQUET_DELTA_BYTE_ARRAY:
        reader->prefix_deltas = delta_begin(*bytes);
        reader->deltas = delta_begin(delta_rest(reader->prefix_deltas));
        *bytes = delta_rest(reader->deltas);
        reader->last_length = 0;
        return physical >= PHYSICAL_BYTE_ARRAY;
    case PARQUET_BYTE_STREAM_SPLIT:
        reader->nsplit_read = 0;
        return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTE_ARRAY;
    default:
        return false;
    }
}

static Status
load_page(ChunkReader *reader, Error *err)
{
    const PageHeader *header = &reader->header;

    if (header->encoding > PARQUET_BYTE_STREAM_SPLIT)
        return parquet_refuse(reader->loader->file, reader->loader->column, "an unknown encoding",
                              err);
    context_delete(reader->stream_memory);
    reader->stream_memory = NULL;
    reader->stream = NULL;
    if (should_stream(reader)) {
        TRY_ALLOC(reader->stream_memory,
                  context_create(reader->memory, CONTEXT_ASET, "large Parquet page"));
        TRY(page_stream_open(reader->loader, header, reader->stream_memory, &reader->stream, err));
        reader->bytes = (ByteReader){0};
    } else {
        TRY(page_load(reader->loader, header, &reader->page, reader->memory, err));
        reader->bytes =
            (ByteReader){reader->page.bytes, .end = reader->page.bytes + header->size_bytes};
    }
    TRY(begin_levels(reader, reader->leaf->repetition_level, header->repetition_encoding,
                     header->repetition_bytes, &reader->repetition_runs, err));
    TRY(begin_levels(reader, reader->leaf->definition_level, header->definition_encoding,
                     header->definition_bytes, &reader->definition_runs, err));
    TRY(fill(reader, 1, err)); /* for the width of codes */
    reader->is_loaded = !reader->bytes.has_failed && begin_values(reader);
    return reader->is_loaded ? STATUS_OK : fail_values(reader, err);
}

/* ---- Limiting a read. To be safe, entries are counted as if all were values ---- */

/* Bring values into the window, and count those that lie whole in it. */
static Status
limit_to_window(ChunkReader *reader, uint32_t *count, Error *err)
{
    size_t width_bytes = reader->leaf->type.width_bytes;
    ByteReader ahead;

    if (has_codes(&reader->header))
        return page_stream_fill(reader->stream, &reader->value_runs.bytes,
                                RLE_MAX_GROUP_BYTES + (size_t)*count * RLE_MAX_BYTES_A_NUMBER, err);
    if (width_bytes > 0) {
        *count = (uint32_t)MIN(*count, divide_up(STREAM_WINDOW_BYTES, width_bytes));
        return fill(reader, *count * width_bytes, err);
    }
    TRY(fill(reader, STREAM_WINDOW_BYTES, err));
    ahead = reader->bytes;
    TRY(fill(reader, (size_t)take_length(&ahead) + LENGTH_BYTES, err));
    ahead = reader->bytes;

    uint32_t nwhole = find_strings(&ahead, *count, reader->numbers, reader->lengths);

    /* If there is none, the page has no more. */
    *count = nwhole > 0 ? nwhole : *count;
    return STATUS_OK;
}

static void
limit_to_rebuilt(ChunkReader *reader, uint32_t *count)
{
    DeltaDecoder prefixes = reader->prefix_deltas;
    uint32_t nvalues = MIN(*count, prefixes.nleft);
    uint64_t total_bytes = 0;

    if (!delta_read(&prefixes, reader->numbers, sizeof *reader->numbers, nvalues))
        return;
    for (uint32_t i = 0; i < nvalues && i < *count; i++) {
        total_bytes += reader->numbers[i];
        if (total_bytes > MAX_REBUILT_BYTES)
            *count = i + 1;
    }
}

bool
chunk_page_has_limits(const ChunkReader *reader)
{
    return reader->header.encoding == PARQUET_DELTA_BYTE_ARRAY ||
           (reader->is_loaded ? reader->stream != NULL : should_stream(reader));
}

void
chunk_stop_needless_stream(ChunkReader *reader)
{
    if (!reader->is_loaded || reader->stream == NULL || should_stream(reader))
        return;
    reader->is_loaded = false;
    reader->nleft = reader->header.nvalues;
}

Status
chunk_limit(ChunkReader *reader, uint32_t *count, Error *err)
{
    *count = MIN(*count, reader->nleft);
    if (!chunk_page_has_limits(reader))
        return STATUS_OK;
    if (!reader->is_loaded)
        TRY(load_page(reader, err));
    if (reader->stream != NULL)
        return limit_to_window(reader, count, err);
    limit_to_rebuilt(reader, count);
    return STATUS_OK;
}

/* ---- Reading values. False means that the page is damaged, or `rebuilt` has failed ---- */

static ALWAYS_INLINE uint32_t
greatest_loop(const uint32_t *numbers, uint32_t count)
{
    uint32_t greatest = 0;

    for (uint32_t i = 0; i < count; i++)
        greatest = MAX(greatest, numbers[i]);
    return greatest;
}

SIMD_KERNEL(uint32_t, find_greatest, (const uint32_t *numbers, uint32_t count), (numbers, count),
            greatest_loop(numbers, count))

static bool
read_codes(ChunkReader *reader, uint32_t count)
{
    const PageHeader *dictionary = &reader->dictionary.header;

    return dictionary->offset != 0 && rle_read(&reader->value_runs, reader->numbers, count) &&
           find_greatest(reader->numbers, count) < dictionary->nvalues;
}

static uint8_t *
make_room(ChunkReader *reader, uint32_t count, StoredValues *values)
{
    uint8_t *room;

    reader->rebuilt.length = 0;
    room = buffer_extend(&reader->rebuilt, (size_t)count * reader->leaf->type.width_bytes);
    values->bytes = room;
    return room;
}

/* The page has the first byte of every value, then the second of every value, and so on. */
static bool
read_split(ChunkReader *reader, uint32_t count, StoredValues *values)
{
    size_t width = reader->leaf->type.width_bytes;
    size_t nall = (size_t)(reader->bytes.end - reader->bytes.at) / width;
    uint8_t *to = count <= nall - reader->nsplit_read ? make_room(reader, count, values) : NULL;

    if (to == NULL)
        return false;
    for (size_t byte = 0; byte < width; byte++) {
        const uint8_t *from = reader->bytes.at + byte * nall + reader->nsplit_read;

        for (size_t i = 0; i < count; i++)
            to[i * width + byte] = from[i];
    }
    reader->nsplit_read += count;
    return true;
}

/* The page has all the lengths, and then all the bytes. */
static bool
read_by_lengths(ChunkReader *reader, uint32_t count, StoredValues *values)
{
    uint64_t total_bytes = 0;

    if (!delta_read(&reader->deltas, reader->lengths, sizeof *reader->lengths, count))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        reader->numbers[i] = (uint32_t)total_bytes;
        total_bytes += reader->lengths[i];
    }
    *values =
        (StoredValues){bytes_take(&reader->bytes, total_bytes), reader->numbers, reader->lengths};
    return values->bytes != NULL;
}

/* Each string is some of the start of the one before, and then bytes of its own. */
static bool
read_by_prefixes(ChunkReader *reader, uint32_t count, StoredValues *values)
{
    uint32_t width_bytes = reader->leaf->type.width_bytes, nkept = reader->last_length;
    uint32_t *starts = reader->numbers, *lengths = reader->lengths;
    ByteBuffer *rebuilt = &reader->rebuilt;

    /* Until they are rebuilt, `starts` has the prefixes' lengths and `lengths` the suffixes'. */
    if (!delta_read(&reader->prefix_deltas, starts, sizeof *starts, count) ||
        !delta_read(&reader->deltas, lengths, sizeof *lengths, count))
        return false;
    if (nkept > 0)
        memmove(rebuilt->bytes, rebuilt->bytes + reader->last_start, nkept);
    reader->last_start = 0;
    rebuilt->length = nkept;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t nshared = starts[i], length = nshared + lengths[i];
        const uint8_t *own = bytes_take(&reader->bytes, lengths[i]);
        char *to;

        if (own == NULL || nshared > reader->last_length ||
            (width_bytes > 0 && length != width_bytes) ||
            (to = buffer_extend(rebuilt, length)) == NULL)
            return false;
        memcpy(to, rebuilt->bytes + reader->last_start, nshared);
        memcpy(to + nshared, own, lengths[i]);
        reader->last_start = (uint32_t)(to - rebuilt->bytes);
        reader->last_length = lengths[i] = length;
        starts[i] = reader->last_start - nkept;
    }
    *values = (StoredValues){(const uint8_t *)rebuilt->bytes + nkept, starts, lengths};
    return true;
}

static bool
read_values(ChunkReader *reader, uint32_t count, ChunkEntries *entries)
{
    const LeafType *type = &reader->leaf->type;
    StoredValues *values = &entries->values;
    uint8_t *room;

    if (type->physical == PHYSICAL_BOOLEAN) {
        values->bytes = (const uint8_t *)reader->numbers;
        return rle_read(&reader->value_runs, reader->numbers, count);
    }
    switch (reader->header.encoding) {
    case PARQUET_PLAIN:
        return read_plain(&reader->bytes, type->width_bytes, count, reader->numbers,
                          reader->lengths, values);
    case PARQUET_DELTA_BINARY_PACKED:
        room = make_room(reader, count, values);
        return room != NULL && delta_read(&reader->deltas, room, type->width_bytes, count);
    case PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        return read_by_lengths(reader, count, values);
    case PARQUET_DELTA_BYTE_ARRAY:
        return read_by_prefixes(reader, count, values);
    case PARQUET_BYTE_STREAM_SPLIT:
        return read_split(reader, count, values);
    default:
        entries->codes = reader->numbers;
        return read_codes(reader, count);
    }
}

static bool
read_levels(ChunkReader *reader, uint32_t count, ChunkEntries *entries)
{
    uint32_t max_level = reader->leaf->definition_level, nvalues = 0;
    const uint32_t *definitions = reader->definitions;

    *entries = (ChunkEntries){reader->repetitions, .nvalues = count};
    if (reader->repetitions != NULL &&
        !rle_read(&reader->repetition_runs, reader->repetitions, count))
        return false;
    if (max_level == 0 || rle_skip_repeats(&reader->definition_runs, max_level, count))
        return true;
    if (!rle_read(&reader->definition_runs, reader->definitions, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        nvalues += definitions[i] == max_level;
    entries->nvalues = nvalues;
    entries->definitions = nvalues < count ? definitions : NULL;
    return true;
}

Status
chunk_read(ChunkReader *reader, uint32_t count, ChunkEntries *entries, Error *err)
{
    assert(count <= reader->nleft);
    if (!reader->is_loaded)
        TRY(load_page(reader, err));
    reader->nleft -= count;
    if (read_levels(reader, count, entries) &&
        (entries->nvalues == 0 || read_values(reader, entries->nvalues, entries)))
        return STATUS_OK;
    return reader->rebuilt.failed ? STATUS_NO_MEMORY : fail_values(reader, err);
}
