/*
 * LZ4 finds repeats of whole bytes and does little for numbers, so a segment's words are first made
 * small and then packed to the bit: sorted keys and the offsets of strings as differences, and
 * REALs that are short decimals as integers.
 */
#include "storage/column/codec.h"

#include "storage/column/huge_segment.h"
#include "storage/column/packed.h"
#include "storage/util/bitmask.h"
#include "storage/vector/value_bytes.h"

#include <math.h>

#define MAX_PLACES 9
#define NOT_DECIMAL 0

/* Up to here a word, at any bit, lies within one load. */
#define MAX_PACKED_BITS 56

/* Words are decoded and checked so many at a time, which stay in the processor's first cache. */
#define STEP_WORDS 1024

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

typedef uint64_t FourWords __attribute__((vector_size(32)));

/* Eight words fill whole bytes, so every eight have the same offsets and shifts. */
static ALWAYS_INLINE bool
unpack_loop(int64_t *restrict words, const uint8_t *from, size_t count, size_t nbits,
            uint64_t reference)
{
    uint64_t mask = bitmask_below(nbits);
    FourWords shifts = {0, nbits, 2 * nbits, 3 * nbits};
    FourWords later_shifts = shifts + 4 * nbits % 8;
    size_t done = 0;

    /* Four narrow words lie within one load, and are shifted out of it side by side. */
    for (; 4 * nbits <= MAX_PACKED_BITS && done + 8 <= count; done += 8, from += nbits) {
        FourWords first = (load_unsigned(from, 8) >> shifts & mask) + reference;
        FourWords later = (load_unsigned(from + nbits / 2, 8) >> later_shifts & mask) + reference;

        memcpy(&words[done], &first, sizeof first);
        memcpy(&words[done + 4], &later, sizeof later);
    }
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

/*
 * The same as bits_of_decimal() for each word. AVX2 converts only integers of 32 bits to doubles,
 * so this converts two halves, whose sum is rounded as the whole would be.
 */
static ALWAYS_INLINE bool
unscale_loop(int64_t *words, size_t count, double divisor)
{
    for (size_t i = 0; i < count; i++) {
        double high = (int32_t)((uint64_t)words[i] >> 32) * 0x1p32;
        double low = (int32_t)((uint32_t)words[i] ^ 0x80000000) + 0x1p31;
        double real = (high + low) / divisor;

        memcpy(&words[i], &real, sizeof real);
    }
    return true;
}

SIMD_KERNEL(bool, unscale_decimals, (int64_t * words, size_t count, double divisor),
            (words, count, divisor), unscale_loop(words, count, divisor))

/* The packed words that have yet to be decoded. */
typedef struct PackedWords {
    uint32_t scale;
    bool is_delta;
    uint64_t sum; /* of the differences so far */
    uint64_t reference;
    size_t nbits;
    const uint8_t *from; /* NULL if the block is too short */
} PackedWords;

static PackedWords
take_packed_words(ByteReader *reader, uint32_t count)
{
    PackedWords packed;

    packed.scale = (uint32_t)bytes_take_varint(reader, MAX_PLACES + 1);
    packed.is_delta = bytes_take_varint(reader, 1);
    packed.sum = packed.is_delta ? (uint64_t)bytes_take_zigzag(reader) : 0;
    packed.reference = (uint64_t)bytes_take_zigzag(reader);
    packed.nbits = bytes_take_varint(reader, 64);
    packed.from = bytes_take(reader, divide_up(count * packed.nbits, 8));
    return packed;
}

/* `count` is a multiple of eight, except in the last step. */
static void
decode_step(PackedWords *packed, int64_t *words, uint32_t count)
{
    uint64_t sum = packed->sum;

    (void)unpack_bits(words, packed->from, count, packed->nbits, packed->reference);
    packed->from += count / 8 * packed->nbits;
    if (packed->is_delta)
        for (size_t i = 0; i < count; i++)
            words[i] = (int64_t)(sum += (uint64_t)words[i]);
    packed->sum = sum;
    if (packed->scale != NOT_DECIMAL)
        (void)unscale_decimals(words, count, POWERS_OF_TEN[packed->scale - 1]);
}

/*
 * The checksum has caught accidents. The checks below keep a forged word from pointing outside the
 * payload, and a forged value inside its domain, by which operators size cells and index arrays.
 */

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

static ALWAYS_INLINE size_t
too_long_loop(const int64_t *offsets, size_t count, uint64_t max_length)
{
    size_t ntoo_long = 0;

    for (size_t i = 0; i < count; i++)
        ntoo_long += (uint64_t)difference(offsets[i + 1], offsets[i]) > max_length;
    return ntoo_long;
}

SIMD_KERNEL(size_t, count_too_long, (const int64_t *offsets, size_t count, uint64_t max_length),
            (offsets, count, max_length), too_long_loop(offsets, count, max_length))

/* The REALs that are NaN, or are flagged as INTEGERs and lie outside the bounds. */
static ALWAYS_INLINE size_t
odd_reals_loop(const int64_t *words, const uint8_t *flags, size_t count, double min, double max)
{
    size_t nodd = 0;

    for (size_t i = 0; i < count; i++) {
        double real;

        memcpy(&real, &words[i], sizeof real);
        nodd += (size_t)((real != real) | (flags[i] & ((real < min) | (real > max))));
    }
    return nodd;
}

SIMD_KERNEL(size_t, count_odd_reals,
            (const int64_t *words, const uint8_t *flags, size_t count, double min, double max),
            (words, flags, count, min, max), odd_reals_loop(words, flags, count, min, max))

/* Whether the words of numbers that are not NULL are all in the segment's domain. */
static bool
numbers_are_in_domain(const ColumnSegment *segment, const int64_t *words, const uint8_t *flags,
                      uint32_t count)
{
    static const uint8_t no_flags[STEP_WORDS];
    Domain domain = segment->domain;
    bool has_integers = domain.types & MAY_BE_INTEGER;

    if (segment->layout == LAYOUT_REAL)
        return count_odd_reals(words, flags != NULL ? flags : no_flags, count,
                               has_integers ? (double)domain.min : INFINITY,
                               has_integers ? (double)domain.max : -INFINITY) == 0;
    int64_t min = MAX(segment->min, domain.min), max = MIN(segment->max, domain.max);

    return has_integers && min <= max &&
           count_outside(words, count, (uint64_t)difference(min, segment->base),
                         (uint64_t)difference(max, min)) == 0;
}

/* The word of a NULL may be anything. */
static bool
values_are_in_domain(const ColumnSegment *segment, const ColumnSegmentView *view,
                     const int64_t *words, uint32_t count)
{
    int64_t values[STEP_WORDS];
    uint8_t flags[STEP_WORDS];
    uint32_t nvalues = 0;

    if (numbers_are_in_domain(segment, words, view->flags, count))
        return true;
    if (view->nulls == NULL)
        return false;
    for (size_t i = 0; i < count; i++) {
        values[nvalues] = words[i];
        flags[nvalues] = view->flags != NULL && view->flags[i];
        nvalues += !view->nulls[i];
    }
    return nvalues == 0 || numbers_are_in_domain(segment, values, flags, nvalues);
}

/* No REAL is ever NaN. */
static bool
value_is_in(Domain domain, Value value)
{
    return !(value.type == TYPE_REAL && isnan(value.real)) &&
           domain_contains(domain, domain_of_value(value));
}

static bool
tagged_values_are_sound(const ColumnSegment *segment, const ColumnSegmentView *view, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = packed_get(view->words, 8, i);
        uint64_t end = (word >> TAGGED_LENGTH_BITS) + (word & bitmask_below(TAGGED_LENGTH_BITS));
        uint8_t type = view->flags[i];

        if (type < TYPE_INTEGER || type > TYPE_NULL ||
            ((type == TYPE_TEXT || type == TYPE_BLOB) &&
             end > column_segment_string_bytes(segment)) ||
            !value_is_in(segment->domain, column_segment_get(view, i)))
            return false;
    }
    return true;
}

/* The words of one step, which are in the payload by now. `words[-1]` is the one before them. */
static bool
step_is_sound(const ColumnSegment *segment, uint32_t first, const int64_t *words, uint32_t count)
{
    ColumnSegmentView view = column_segment_view(segment, first);
    uint64_t nbytes = column_segment_string_bytes(segment);

    if (segment->coded)
        return count_outside(words, count, 0, segment->dictionary->entries.nentries - 1) == 0;
    if (segment->layout == LAYOUT_TAGGED)
        return tagged_values_are_sound(segment, &view, count);
    if (layout_is_number(segment->layout))
        return values_are_in_domain(segment, &view, words, count);

    /* Offsets that rise from 0 by the lengths of strings and end at `nbytes` all lie within. */
    return count_too_long(words - 1, count, segment->domain.max_length) == 0 &&
           (first + count <= segment->nrows || (uint64_t)words[count - 1] == nbytes);
}

/* Kernels add marks up and make masks of them, so any that is set must be exactly 1. */
static void
tidy_marks(uint8_t *marks, uint32_t nrows)
{
    for (uint32_t i = 0; i < nrows; i++)
        marks[i] = marks[i] != 0;
}

/* What can be checked without the words. */
static bool
rest_is_sound(const ColumnSegment *segment)
{
    const uint8_t *nulls = column_segment_view(segment, 0).nulls;

    if (segment->coded)
        return domain_contains(segment->domain, segment->dictionary->domain);
    if (layout_is_string(segment->layout) &&
        byte_width(column_segment_string_bytes(segment)) != segment->width)
        return false;
    if (segment->flags_at != 0 && segment->layout != LAYOUT_REAL &&
        segment->layout != LAYOUT_TAGGED)
        return false;
    return nulls == NULL || (segment->domain.types & MAY_BE_NULL) ||
           memchr(nulls, 1, segment->nrows) == NULL;
}

Status
column_segment_decode(const ColumnSegment *described, ByteReader *reader, SharedBlock *block,
                      size_t size_bytes)
{
    ColumnSegment segment = *described;
    uint32_t nwords = column_segment_word_count(&segment);
    size_t rest_bytes = size_bytes - rest_at(&segment);
    PackedWords packed = take_packed_words(reader, nwords);
    const uint8_t *rest = bytes_take(reader, rest_bytes);
    uint8_t *payload = (uint8_t *)block;

    /* Vector loops are quicker on aligned words, and there is room for one word before them. */
    _Alignas(CACHE_LINE_BYTES) int64_t room[8 + STEP_WORDS];
    int64_t *words = room + 8;

    if (!bytes_are_used_up(reader))
        return STATUS_CORRUPT;
    segment.payload = block;
    if (rest != payload + rest_at(&segment))
        memcpy(payload + rest_at(&segment), rest, rest_bytes);
    if (segment.nulls_at != 0)
        tidy_marks(payload + segment.nulls_at, segment.nrows);
    if (segment.flags_at != 0 && segment.layout != LAYOUT_TAGGED)
        tidy_marks(payload + segment.flags_at, segment.nrows);
    if (!rest_is_sound(&segment))
        return STATUS_CORRUPT;
    words[-1] = 0;
    for (uint32_t first = 0; first < nwords; first += STEP_WORDS) {
        uint32_t count = MIN(STEP_WORDS, nwords - first);

        decode_step(&packed, words, count);
        packed_store(payload + SEGMENT_WORDS_AT + (size_t)first * segment.width, segment.width,
                     words, 0, count);
        if (!step_is_sound(&segment, first, words, count))
            return STATUS_CORRUPT;
        words[-1] = words[count - 1];
    }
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
