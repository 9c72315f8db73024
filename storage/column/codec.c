/*
 * LZ4 finds repeats of whole bytes and does little for numbers, so a segment's words are first made
 * small and then packed to the bit: sorted keys and the offsets of strings as differences, and
 * REALs that are short decimals as integers.
 */
#include "storage/column/codec.h"

#include "storage/column/packed.h"
#include "storage/util/bitmask.h"
#include "storage/vector/value_bytes.h"

#include <math.h>

#define MAX_PLACES 9
#define NOT_DECIMAL 0

/* Up to here a word, at any bit, lies within one load. */
#define MAX_PACKED_BITS 56

static const double POWERS_OF_TEN[MAX_PLACES + 1] = {1,   1e1, 1e2, 1e3, 1e4,
                                                     1e5, 1e6, 1e7, 1e8, 1e9};

static ALWAYS_INLINE int64_t
bits_of_decimal(int64_t scaled, uint32_t nplaces)
{
    double real = (double)scaled / POWERS_OF_TEN[nplaces];

    return (int64_t)load_unsigned(&real, sizeof real);
}

static ALWAYS_INLINE bool
scale_exactly(int64_t bits, uint32_t nplaces, int64_t *scaled)
{
    double real;

    memcpy(&real, &bits, sizeof real);
    real *= POWERS_OF_TEN[nplaces];
    if (!(fabs(real) < 0x1p52))
        return false;
    *scaled = (int64_t)(real + copysign(0.5, real));
    return bits_of_decimal(*scaled, nplaces) == bits;
}

/* Turn REALs into integers if nothing is lost; returns the places plus one, or NOT_DECIMAL. */
static uint32_t
scale_decimals(int64_t *words, const int64_t *reals, uint32_t count)
{
    for (uint32_t nplaces = 0; nplaces <= MAX_PLACES; nplaces++) {
        uint32_t done = 0;

        while (done < count && scale_exactly(reals[done], nplaces, &words[done]))
            done++;
        if (done == count)
            return nplaces + 1;
    }
    memcpy(words, reals, count * sizeof *words);
    return NOT_DECIMAL;
}

typedef struct Packing {
    int64_t reference; /* taken from each word */
    uint32_t nbits;
} Packing;

static ALWAYS_INLINE int64_t
difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static ALWAYS_INLINE Packing
measure(const int64_t *words, uint32_t count, bool as_deltas)
{
    int64_t min = as_deltas ? 0 : words[0], max = min;
    uint32_t nbits;

    for (uint32_t i = 1; i < count; i++) {
        int64_t word = as_deltas ? difference(words[i], words[i - 1]) : words[i];

        min = MIN(min, word);
        max = MAX(max, word);
    }
    nbits = bit_width((uint64_t)difference(max, min));
    return (Packing){min, nbits > MAX_PACKED_BITS ? 64 : nbits};
}

static void
pack_bits(uint8_t *to, const int64_t *words, uint32_t count, Packing packing)
{
    uint64_t held = 0;
    uint32_t nheld = 0;

    for (uint32_t i = 0; i < count; i++) {
        held |= (uint64_t)difference(words[i], packing.reference) << nheld;
        nheld += packing.nbits;
        store_unsigned(to, held, 8);
        to += nheld / 8;
        held = nheld < 64 ? held >> (nheld & ~7U) : 0;
        nheld %= 8;
    }
}

static Status
encode_words(const ColumnSegment *segment, ByteBuffer *writer)
{
    const void *from = (const uint8_t *)segment->payload + SEGMENT_WORDS_AT;
    uint32_t count = column_segment_word_count(segment), scale = NOT_DECIMAL;
    Packing plain, deltas;
    int64_t *words;
    uint8_t *to;

    TRY_NEW_DIRTY(words, count, writer->memory);
    if (segment->layout == LAYOUT_REAL && !segment->coded)
        scale = scale_decimals(words, from, count);
    else
        packed_load(words, from, segment->width, 0, NULL, count);
    plain = measure(words, count, false);
    deltas = measure(words, count, true);
    buffer_add_varint(writer, scale);
    buffer_add_varint(writer, deltas.nbits < plain.nbits);
    if (deltas.nbits < plain.nbits) {
        buffer_add_zigzag(writer, words[0]);
        for (uint32_t i = count - 1; i > 0; i--)
            words[i] = difference(words[i], words[i - 1]);
        words[0] = 0;
        plain = deltas;
    }
    buffer_add_zigzag(writer, plain.reference);
    buffer_add_varint(writer, plain.nbits);
    TRY_ALLOC(to, buffer_extend(writer, divide_up((uint64_t)count * plain.nbits, 8)));
    pack_bits(to, words, count, plain);
    context_free(writer->memory, words, count * sizeof *words);
    return STATUS_OK;
}

/* What follows the words in a payload: nulls, flags and bytes. */
static size_t
rest_at(const ColumnSegment *segment)
{
    return SEGMENT_WORDS_AT + (size_t)column_segment_word_count(segment) * segment->width;
}

Status
column_segment_encode(const ColumnSegment *segment, ByteBuffer *writer)
{
    TRY(encode_words(segment, writer));
    buffer_add_bytes(writer, (const uint8_t *)segment->payload + rest_at(segment),
                     segment->size_bytes - rest_at(segment));
    return STATUS_OK;
}

static ALWAYS_INLINE int64_t
unpack_word(const uint8_t *from, size_t bit, uint64_t mask, uint64_t reference)
{
    return (int64_t)((load_unsigned(from + bit / 8, 8) >> bit % 8 & mask) + reference);
}

/* Eight words fill whole bytes, so every eight have the same offsets and shifts. */
static ALWAYS_INLINE bool
unpack_loop(int64_t *restrict words, const uint8_t *from, size_t count, size_t nbits,
            uint64_t reference)
{
    uint64_t mask = bitmask_below(nbits);
    size_t done = 0;

    for (; done + 8 <= count; done += 8, from += nbits) {
        for (size_t k = 0; k < 8; k++)
            words[done + k] = unpack_word(from, k * nbits, mask, reference);
    }
    for (size_t k = 0; done + k < count; k++)
        words[done + k] = unpack_word(from, k * nbits, mask, reference);
    return true;
}

SIMD_KERNEL(bool, unpack_bits,
            (int64_t * words, const uint8_t *from, size_t count, size_t nbits, uint64_t reference),
            (words, from, count, nbits, reference),
            unpack_loop(words, from, count, nbits, reference))

static bool
decode_words(ByteReader *reader, int64_t *words, uint32_t count)
{
    uint32_t scale = (uint32_t)bytes_take_varint(reader, MAX_PLACES + 1);
    bool is_delta = bytes_take_varint(reader, 1);
    uint64_t sum = is_delta ? (uint64_t)bytes_take_zigzag(reader) : 0;
    uint64_t reference = (uint64_t)bytes_take_zigzag(reader);
    size_t nbits = bytes_take_varint(reader, 64);
    const uint8_t *from = bytes_take(reader, divide_up(count * nbits, 8));

    if (from == NULL)
        return false;
    (void)unpack_bits(words, from, count, nbits, reference);
    if (is_delta)
        for (uint32_t i = 0; i < count; i++)
            words[i] = (int64_t)(sum += (uint64_t)words[i]);
    if (scale != NOT_DECIMAL)
        for (uint32_t i = 0; i < count; i++)
            words[i] = bits_of_decimal(words[i], scale - 1);
    return true;
}

/* The checksum has caught accidents; this keeps a forged word from pointing outside the payload. */
static bool
words_are_in_bounds(const ColumnSegment *segment, const int64_t *words, const uint8_t *payload)
{
    uint64_t nbytes = segment->bytes_at != 0 ? segment->size_bytes - segment->bytes_at : 0;
    const uint64_t *offsets = (const uint64_t *)words;
    bool is_sound = true;

    if (segment->coded) {
        for (uint32_t i = 0; i < segment->nrows; i++)
            is_sound &= offsets[i] < segment->dictionary->entries.nentries;
    } else if (layout_is_string(segment->layout)) {
        is_sound = offsets[segment->nrows] == nbytes && byte_width(nbytes) == segment->width;
        for (uint32_t i = 0; i < segment->nrows; i++)
            is_sound &= offsets[i] <= offsets[i + 1] &&
                        offsets[i + 1] - offsets[i] <= segment->domain.max_length;
    } else if (segment->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < segment->nrows; i++) {
            uint8_t type = payload[segment->flags_at + i];
            uint64_t length = offsets[i] & bitmask_below(TAGGED_LENGTH_BITS);

            is_sound &= type >= TYPE_INTEGER && type <= TYPE_NULL;
            if (type == TYPE_TEXT || type == TYPE_BLOB)
                is_sound &= (offsets[i] >> TAGGED_LENGTH_BITS) + length <= nbytes;
        }
    }
    return is_sound;
}

static ALWAYS_INLINE size_t
outside_loop(const int64_t *words, size_t count, uint64_t least, uint64_t span)
{
    size_t noutside = 0;

    for (size_t i = 0; i < count; i++)
        noutside += (uint64_t)words[i] - least > span;
    return noutside;
}

SIMD_KERNEL(size_t, count_outside,
            (const int64_t *words, size_t count, uint64_t least, uint64_t span),
            (words, count, least, span), outside_loop(words, count, least, span))

static bool
integers_are_in_domain(const ColumnSegment *segment, const int64_t *words, const uint8_t *nulls)
{
    int64_t min = MAX(segment->min, segment->domain.min);
    int64_t max = MIN(segment->max, segment->domain.max);
    uint64_t least = (uint64_t)min - (uint64_t)segment->base, span = (uint64_t)max - (uint64_t)min;
    bool has_range = (segment->domain.types & MAY_BE_INTEGER) && min <= max, is_sound = true;

    if (has_range && count_outside(words, segment->nrows, least, span) == 0)
        return true;

    /* The word of a NULL may be anything. */
    for (uint32_t i = 0; i < segment->nrows; i++)
        is_sound &= (has_range & ((uint64_t)words[i] - least <= span)) | (nulls && nulls[i]);
    return is_sound;
}

/* No REAL is ever NaN. */
static bool
value_is_in(Domain domain, Value value)
{
    return !(value.type == TYPE_REAL && isnan(value.real)) &&
           domain_contains(domain, domain_of_value(value));
}

/* Operators size cells and index arrays by a domain, so a forged value must not lie outside it. */
static bool
values_are_in_domain(const ColumnSegment *segment, const int64_t *words, SharedBlock *payload)
{
    ColumnSegment loaded = *segment;
    bool is_sound = true;

    loaded.payload = payload;
    ColumnSegmentView view = column_segment_view(&loaded, 0);

    if (segment->coded)
        return domain_contains(segment->domain, segment->dictionary->domain);
    if (view.nulls != NULL && !(segment->domain.types & MAY_BE_NULL))
        for (uint32_t i = 0; i < segment->nrows; i++)
            is_sound &= view.nulls[i] == 0;
    if (segment->layout == LAYOUT_INTEGER)
        return is_sound && integers_are_in_domain(segment, words, view.nulls);

    if (segment->layout == LAYOUT_REAL)
        for (uint32_t i = 0; i < segment->nrows; i++)
            is_sound &= !isnan(((const double *)view.words)[i]) || (view.nulls && view.nulls[i]);

    /* Without flags every value has the layout's type, and lengths have been checked. */
    if (view.flags != NULL)
        for (uint32_t i = 0; i < segment->nrows; i++)
            if (view.flags[i] != 0)
                is_sound &= value_is_in(segment->domain, column_segment_get(&view, i));
    return is_sound;
}

/* Kernels add marks up and make masks of them, so any that is set must be exactly 1. */
static void
tidy_marks(uint8_t *marks, uint32_t nrows)
{
    for (uint32_t i = 0; i < nrows; i++)
        marks[i] = marks[i] != 0;
}

Status
column_segment_decode(const ColumnSegment *segment, ByteReader *reader, MemoryContext *scratch,
                      SharedBlock *block, size_t size_bytes)
{
    uint32_t count = column_segment_word_count(segment);
    size_t rest_bytes = size_bytes - rest_at(segment);
    uint8_t *payload = (uint8_t *)block;
    int64_t *words = (int64_t *)(payload + SEGMENT_WORDS_AT);
    const uint8_t *rest;

    if (segment->width < sizeof *words)
        TRY_NEW_DIRTY(words, count, scratch);
    if (!decode_words(reader, words, count))
        return STATUS_CORRUPT;
    rest = bytes_take(reader, rest_bytes);
    if (!bytes_are_used_up(reader))
        return STATUS_CORRUPT;
    memcpy(payload + rest_at(segment), rest, rest_bytes);
    if (segment->nulls_at != 0)
        tidy_marks(payload + segment->nulls_at, segment->nrows);
    if (segment->flags_at != 0 && segment->layout != LAYOUT_TAGGED)
        tidy_marks(payload + segment->flags_at, segment->nrows);
    if (segment->width < sizeof *words)
        packed_store(payload + SEGMENT_WORDS_AT, segment->width, words, 0, count);
    if (!words_are_in_bounds(segment, words, payload) ||
        !values_are_in_domain(segment, words, block))
        return STATUS_CORRUPT;
    return STATUS_OK;
}

void
dictionary_encode_entries(const Dictionary *dictionary, ByteBuffer *writer)
{
    for (uint32_t i = 0; i < dictionary->entries.nentries; i++)
        buffer_add_value(writer, vector_entry_value(&dictionary->entries, i));
}

Status
dictionary_decode_entries(Dictionary *dictionary, ByteReader *reader, MemoryContext *scratch)
{
    Value *values;

    TRY_NEW_ARRAY(values, dictionary->entries.nentries, scratch);
    for (Value *value = values; value < values + dictionary->entries.nentries; value++) {
        *value = bytes_take_value(reader);
        reader->has_failed |= !value_is_in(dictionary->domain, *value);
    }
    if (!bytes_are_used_up(reader))
        return STATUS_CORRUPT;
    return dictionary_fill(context_dsm(scratch), dictionary, values, NULL);
}
