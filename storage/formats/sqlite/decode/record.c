/* Going through records' headers, a row at a time, and following overflow pages where need be. */
#include "storage/formats/sqlite/decode/record.h"

#include "storage/value/value.h"

#if HAVE_AVX2
#include <immintrin.h>
#endif

#define NEXT_PAGE_BYTES 4

/* The most that SQLite allows: three bytes for each of 32,768 columns, and for the size. */
#define MAX_HEADER_BYTES 98307

/* No field can be so long, so a record with a reserved serial type fails the test of its size. */
#define BAD_LENGTH UINT32_MAX

/* clang-format off */
#define TWICE(length) length, length
#define EIGHT_LENGTHS(first) \
    TWICE(first), TWICE((first) + 1), TWICE((first) + 2), TWICE((first) + 3), \
    TWICE((first) + 4), TWICE((first) + 5), TWICE((first) + 6), TWICE((first) + 7)

/* The lengths of the serial types that take one byte. */
static const uint32_t LENGTHS[128] = {
    0, 1, 2, 3, 4, 6, 8, 8, 0, 0, BAD_LENGTH, BAD_LENGTH,
    EIGHT_LENGTHS(0), EIGHT_LENGTHS(8), EIGHT_LENGTHS(16), EIGHT_LENGTHS(24), EIGHT_LENGTHS(32),
    EIGHT_LENGTHS(40), EIGHT_LENGTHS(48), TWICE(56), TWICE(57),
};
/* clang-format on */

/* A record's bytes: the first in the page of its cell, and the rest in overflow pages. */
typedef struct Payload {
    const uint8_t *local;
    uint64_t size_bytes, local_bytes;
    uint32_t page; /* of the cell */

    /* The chain is followed forwards only. The reader's overflow page ends at `chain_bytes`. */
    uint64_t chain_bytes;
    uint32_t next_page;
} Payload;

static Status
fail_record(const RecordDecoder *reader, uint32_t page, Error *err)
{
    return pages_fail(reader->tree->pages, page, "has a malformed row", err);
}

Status
record_decoder_init(RecordDecoder *reader, uint32_t max_rows, MemoryContext *memory)
{
    TRY_NEW_DIRTY(reader->fields, (size_t)max_rows * reader->nwanted, memory);
    TRY_NEW_DIRTY(reader->rowids, max_rows, memory);
    TRY_NEW_DIRTY(reader->overflow_page, reader->tree->pages->page_bytes, memory);
    TRY_ALLOC(reader->scratch, context_create(memory, CONTEXT_BUMP, "long values"));
    return STATUS_OK;
}

/* ---- Overflow pages ---- */

/* The largest record that lies wholly in its page. The formulas are the file format's. */
static uint32_t
max_local_bytes(const SqliteTree *tree)
{
    uint32_t usable_bytes = tree->pages->usable_bytes;

    return tree->is_index ? (usable_bytes - 12) * 64 / 255 - 23 : usable_bytes - 35;
}

/* A page keeps as much of a long record as lets the last overflow page be full, if it can. */
static Status
find_overflow(const RecordDecoder *reader, Payload *payload, const uint8_t *page_end, Error *err)
{
    const SqlitePages *pages = reader->tree->pages;
    uint32_t least_bytes = (pages->usable_bytes - 12) * 32 / 255 - 23;
    uint32_t each_bytes = pages->usable_bytes - NEXT_PAGE_BYTES;
    uint64_t local_bytes = least_bytes + (payload->size_bytes - least_bytes) % each_bytes;

    if (local_bytes > max_local_bytes(reader->tree))
        local_bytes = least_bytes;
    if (payload->size_bytes > MIN((uint64_t)pages->npages * each_bytes, INT32_MAX) ||
        (int64_t)local_bytes + NEXT_PAGE_BYTES > page_end - payload->local)
        return fail_record(reader, payload->page, err);
    payload->local_bytes = payload->chain_bytes = local_bytes;
    payload->next_page = (uint32_t)load_big_endian(payload->local + local_bytes, NEXT_PAGE_BYTES);
    return STATUS_OK;
}

/* Put together the bytes from `offset` on. Later calls for this payload must start after them. */
static Status
assemble_bytes(RecordDecoder *reader, Payload *payload, uint64_t offset, uint64_t length,
               const uint8_t **assembled, Error *err)
{
    const SqlitePages *pages = reader->tree->pages;
    uint32_t each_bytes = pages->usable_bytes - NEXT_PAGE_BYTES;
    uint8_t *to;

    TRY_NEW_DIRTY(to, length + PAGE_SLACK_BYTES, reader->scratch);
    reader->scratch_bytes += length + PAGE_SLACK_BYTES;
    *assembled = to;
    for (uint64_t end = offset + length; offset < end;) {
        const uint8_t *piece_end = reader->overflow_page + pages->usable_bytes;
        uint64_t piece_bytes;

        if (offset < payload->local_bytes) {
            piece_end = payload->local + payload->local_bytes;
            piece_bytes = payload->local_bytes - offset;
        } else if (offset < payload->chain_bytes) {
            piece_bytes = payload->chain_bytes - offset;
        } else {
            TRY(tree_count_visits(reader->tree, 1, err));
            TRY(pages_read(pages, &payload->next_page, 1, reader->overflow_page, err));
            payload->next_page = (uint32_t)load_big_endian(reader->overflow_page, NEXT_PAGE_BYTES);
            payload->chain_bytes += each_bytes;
            continue;
        }
        length = MIN(piece_bytes, end - offset);
        memcpy(to, piece_end - piece_bytes, length);
        to += length;
        offset += length;
    }
    return STATUS_OK;
}

/* ---- One record ---- */

static ALWAYS_INLINE const uint8_t *
read_serial_type(const uint8_t *at, uint32_t *serial_type, uint32_t *length)
{
    uint64_t number = *at;

    if (LIKELY(number < LENGTH_OF(LENGTHS))) {
        *serial_type = (uint32_t)number;
        *length = LENGTHS[number];
        return at + 1;
    }
    at = load_varint(at, &number);
    *serial_type = (uint32_t)number;
    if (number < LENGTH_OF(LENGTHS))
        *length = LENGTHS[number];
    else
        *length = (uint32_t)MIN((number - SERIAL_FIRST_STRING) / 2, BAD_LENGTH);
    return at;
}

/* The field does not lie wholly in the page of its cell. */
static NO_INLINE Status
fetch_field(RecordDecoder *reader, Payload *payload, uint64_t offset, RecordField *field,
            Error *err)
{
    field->bytes = NULL;
    if (offset + field->length > payload->size_bytes)
        return fail_record(reader, payload->page, err);
    if (field->length > VALUE_MAX_BYTES)
        return FAIL(err, STATUS_TOO_BIG, "string or blob too big");
    if (reader->skips_overflow)
        return STATUS_OK;
    return assemble_bytes(reader, payload, offset, field->length, &field->bytes, err);
}

static NO_INLINE Status
fetch_header(RecordDecoder *reader, Payload *payload, uint64_t header_bytes, const uint8_t **header,
             Error *err)
{
    if (header_bytes > MIN(payload->size_bytes, MAX_HEADER_BYTES))
        return fail_record(reader, payload->page, err);
    return assemble_bytes(reader, payload, 0, header_bytes, header, err);
}

/* The header is read only as far as the last wanted field. */
static ALWAYS_INLINE Status
find_fields(RecordDecoder *reader, Payload *payload, RecordField *fields, Error *err)
{
    const uint8_t *local = payload->local, *header = local;
    uint64_t local_bytes = payload->local_bytes, offset;
    size_t size_width = (size_t)(load_varint(local, &offset) - local);
    const uint32_t *positions = reader->positions;
    uint32_t nwanted = reader->nwanted, position = 0;

    if (UNLIKELY(offset > local_bytes))
        TRY(fetch_header(reader, payload, offset, &header, err));

    const uint8_t *at = header + size_width, *header_end = header + offset;

    for (uint32_t i = 0; i < nwanted; i++) {
        uint32_t serial_type = SERIAL_ABSENT, length = 0;

        for (; position <= positions[i] && at < header_end; position++) {
            at = read_serial_type(at, &serial_type, &length);
            offset += length;
        }
        if (UNLIKELY(position <= positions[i])) {
            fields[i] = (RecordField){local, SERIAL_ABSENT, 0};
        } else if (LIKELY(offset <= local_bytes)) {
            fields[i] = (RecordField){local + offset - length, serial_type, length};
        } else {
            fields[i] = (RecordField){NULL, serial_type, length};
            TRY(fetch_field(reader, payload, offset - length, &fields[i], err));
        }
    }

    /* The header and the fields must end together, and not before a serial type does. */
    if (UNLIKELY(at >= header_end) && (at > header_end || offset != payload->size_bytes))
        return fail_record(reader, payload->page, err);
    return STATUS_OK;
}

/* Sizes on both sides of 128 are common in one table, so the first two bytes take no branch. */
static ALWAYS_INLINE const uint8_t *
load_record_size(const uint8_t *at, uint64_t *size_bytes)
{
    uint32_t is_long = at[0] >> 7;

    if (UNLIKELY(at[0] & at[1] & 0x80))
        return load_varint(at, size_bytes);
    *size_bytes = ((at[0] & 0x7fU) << 7 & -is_long) | at[is_long];
    return at + 1 + is_long;
}

static Status
read_record(RecordDecoder *reader, const TreeCell *cell, uint32_t row, Error *err)
{
    const uint8_t *page_end = cell->bytes + cell->room_bytes;
    Payload payload = {.page = cell->page};

    payload.local = load_record_size(cell->bytes, &payload.size_bytes);
    if (!reader->tree->is_index) {
        uint64_t rowid;

        payload.local = load_varint(payload.local, &rowid);
        if (UNLIKELY((int64_t)rowid <= reader->last_rowid && reader->has_last_rowid))
            return pages_fail(reader->tree->pages, payload.page, "has rows out of order", err);
        reader->rowids[row] = reader->last_rowid = (int64_t)rowid;
        reader->has_last_rowid = true;
    }
    payload.local_bytes = payload.size_bytes;
    if (UNLIKELY(payload.size_bytes > max_local_bytes(reader->tree)))
        TRY(find_overflow(reader, &payload, page_end, err));
    else if (UNLIKELY(payload.local + payload.size_bytes > page_end))
        return fail_record(reader, payload.page, err);
    return find_fields(reader, &payload, &reader->fields[(size_t)row * reader->nwanted], err);
}

/* ---- Plain records, with AVX2 ---- */

#if HAVE_AVX2
#define KERNEL_FIELDS 32

/* The lengths of serial types of one byte. That of any other has its highest bit set. */
TARGET_AVX2 static ALWAYS_INLINE __m256i
lengths_of(__m256i types)
{
    __m256i of_numbers = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 6, 8, 8, 0, 0, -1, -1, 0, 0, 0, 0));
    __m256i above_numbers = _mm256_subs_epu8(types, _mm256_set1_epi8(SERIAL_FIRST_STRING + 1));
    __m256i of_strings = _mm256_avg_epu8(above_numbers, _mm256_setzero_si256());
    __m256i as_numbers = _mm256_min_epu8(types, _mm256_set1_epi8(SERIAL_FIRST_STRING));

    return _mm256_or_si256(_mm256_or_si256(_mm256_shuffle_epi8(of_numbers, as_numbers), of_strings),
                           _mm256_and_si256(types, _mm256_set1_epi8(INT8_MIN)));
}

TARGET_AVX2 static ALWAYS_INLINE uint32_t
sum_first_bytes(__m256i bytes, uint32_t count)
{
    static const int64_t MASKS[8] = {-1, -1, -1, -1};
    __m256i mask = _mm256_loadu_si256((const void *)((const char *)MASKS + KERNEL_FIELDS - count));
    __m256i four = _mm256_sad_epu8(_mm256_and_si256(bytes, mask), _mm256_setzero_si256());
    __m128i two = _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));

    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two)));
}

/*
 * Most records lie in their page, and have a header with one byte for each field. A field's offset
 * is then a sum over one vector. This reads such records from `row` on, and returns the first row
 * that it leaves to read_record().
 */
TARGET_AVX2 static uint32_t
read_plain_records(RecordDecoder *reader, const TreeCell *cells, uint32_t row, uint32_t ncells)
{
    const uint32_t *positions = reader->positions;
    uint32_t nwanted = reader->nwanted, nfields = nwanted > 0 ? positions[nwanted - 1] + 1 : 0;
    uint32_t most_local_bytes = max_local_bytes(reader->tree);
    RecordField *fields = &reader->fields[(size_t)row * nwanted];
    bool has_rowid = !reader->tree->is_index;
    int64_t *rowids = reader->rowids, last_rowid = reader->last_rowid;

    for (; row < ncells && nfields <= KERNEL_FIELDS; row++, fields += nwanted) {
        uint64_t size_bytes, rowid = 0;
        const uint8_t *record = load_record_size(cells[row].bytes, &size_bytes);

        if (has_rowid) {
            uint64_t word = load_unsigned(record, 8), last_bytes = ~word & 0x8080808080808080;
            uint32_t nbits = (uint32_t)_tzcnt_u64(last_bytes) + 1;

            rowid = _pext_u64(__builtin_bswap64(word) >> (-nbits & 63), 0x7f7f7f7f7f7f7f7f);
            record += nbits / 8;
            if (last_bytes == 0 || (int64_t)rowid <= last_rowid)
                break;
        }
        if (size_bytes > most_local_bytes ||
            record + size_bytes > cells[row].bytes + cells[row].room_bytes)
            break;

        uint32_t header_bytes = record[0], end = header_bytes;
        __m256i lengths = lengths_of(_mm256_loadu_si256((const void *)(record + 1)));

        if (header_bytes <= nfields || header_bytes >= 0x80 ||
            _bzhi_u32((uint32_t)_mm256_movemask_epi8(lengths), nfields) != 0)
            break;
        for (uint32_t i = 0; i < nwanted; i++) {
            uint32_t position = positions[i], type = record[1 + position];
            uint32_t offset = header_bytes + sum_first_bytes(lengths, position);

            fields[i] = (RecordField){record + offset, type, LENGTHS[type]};
            end = offset + LENGTHS[type];
        }
        if (end > size_bytes || (header_bytes == nfields + 1 && end != size_bytes))
            break;
        rowids[row] = last_rowid = (int64_t)rowid;
    }
    reader->last_rowid = last_rowid;
    return row;
}
#endif

/* The first row always takes the general way, so batches of one row are a check on the other. */
Status
records_read(RecordDecoder *reader, const TreeCell *cells, uint32_t ncells, uint32_t *nread,
             Error *err)
{
    uint32_t row = 0;

    context_reset(reader->scratch);
    reader->scratch_bytes = 0;
    while (row < ncells && reader->scratch_bytes <= reader->max_scratch_bytes) {
        TRY(read_record(reader, &cells[row], row, err));
        row++;
#if HAVE_AVX2
        if (CPU_HAS_AVX2())
            row = read_plain_records(reader, cells, row, ncells);
#endif
    }
    *nread = row;
    return STATUS_OK;
}
