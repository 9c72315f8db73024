/*
 * Computing the words of normalised keys from the cells of tuples, and comparing whole keys. The
 * order is that of value_compare_ordered(), which exec/tests/test_sort_keys.c checks.
 */
#include "exec/sort/in_memory/normalised_key.h"

#define SIGN_BIT ((uint64_t)1 << 63)
#define MAX_PARTS_PER_KEY 5

/* An integer lies within 512 of the nearest double. */
#define MAX_EXCESS 512

typedef enum SortKeyPartKind {
    PART_CLASS,
    PART_INTEGER,
    PART_REAL,
    PART_EXCESS,
    PART_BYTES,
    PART_LENGTH,
} SortKeyPartKind;

/* A part is all zeroes, before `flip`, in a row whose type it does not describe. */
struct SortKeyPart {
    SortKeyPartKind kind;
    Cell cell;
    uint64_t start, end;            /* its bits in the key; it has at least one */
    uint64_t flip;                  /* all ones for DESC */
    uint64_t bias;                  /* PART_INTEGER: added to the cell's bytes */
    uint64_t null_word;             /* PART_REAL: of a row without a number */
    uint8_t classes[TYPE_NULL + 1]; /* PART_CLASS: the rank of each type */
};

typedef struct SortKeyBuilder {
    SortKeyPart *next;
    uint64_t nbits;
} SortKeyBuilder;

static void
add_part(SortKeyBuilder *builder, SortKeyPart part, SortKeyPartKind kind, uint64_t nbits)
{
    if (nbits == 0)
        return;
    part.kind = kind;
    part.start = builder->nbits;
    part.end = builder->nbits += nbits;
    *builder->next++ = part;
}

static bool
nulls_are_low(const KeyColumn *column)
{
    return column->nulls_first != column->descending;
}

/* Number the types that the column can have, in their order, and return the highest number. */
static uint32_t
rank_classes(const KeyColumn *column, uint8_t *classes)
{
    uint32_t types = column->domain.types;
    bool nulls_low = nulls_are_low(column);
    uint8_t rank = nulls_low && (types & MAY_BE_NULL) != 0;

    classes[TYPE_INTEGER] = classes[TYPE_REAL] = rank;
    rank += (types & MAY_BE_NUMBER) != 0;
    classes[TYPE_TEXT] = rank;
    rank += (types & MAY_BE_TEXT) != 0;
    classes[TYPE_BLOB] = rank;
    rank += (types & MAY_BE_BLOB) != 0;
    classes[TYPE_NULL] = nulls_low ? 0 : rank;
    rank += !nulls_low && (types & MAY_BE_NULL) != 0;
    return MAX(rank, 1) - 1;
}

static void
add_column(SortKeyBuilder *builder, const KeyColumn *column)
{
    Domain domain = column->domain;
    SortKeyPart part = {.cell = *column->cell,
                        .flip = column->descending ? UINT64_MAX : 0,
                        .bias = (uint64_t)column->cell->base - (uint64_t)domain.min};
    uint32_t max_class = rank_classes(column, part.classes);
    const Vector *dictionary = column->cell->dictionary;

    /* A dictionary's codes are in order. NULL's is 0, and goes last if 1 is taken from each. */
    if (dictionary != NULL) {
        part.bias = dictionary->nulls != NULL && !nulls_are_low(column) ? UINT64_MAX : 0;
        add_part(builder, part, PART_INTEGER, bit_width(dictionary->nentries - 1));
        return;
    }

    /* No REAL is a NaN, so a column of REALs gives NULL the word of one, and needs no class. */
    part.null_word = part.cell.layout == LAYOUT_REAL && !nulls_are_low(column) ? UINT64_MAX : 0;
    if (part.cell.layout != LAYOUT_REAL)
        add_part(builder, part, PART_CLASS, bit_width(max_class));
    if (part.cell.layout == LAYOUT_INTEGER)
        add_part(builder, part, PART_INTEGER, bit_width(domain_span(domain)));
    else if (domain.types & MAY_BE_NUMBER)
        add_part(builder, part, PART_REAL, WORD_BITS);
    if (part.cell.layout == LAYOUT_TAGGED && (domain.types & MAY_BE_INTEGER) &&
        (domain.min < -MAX_EXACT_INTEGER || domain.max > MAX_EXACT_INTEGER))
        add_part(builder, part, PART_EXCESS, bit_width(2 * MAX_EXCESS));
    if (domain.types & MAY_BE_STRING) {
        add_part(builder, part, PART_BYTES, (uint64_t)domain.max_length * 8);
        add_part(builder, part, PART_LENGTH, bit_width(domain.max_length));
    }
}

Status
normalised_key_init(NormalisedKey *prefixes, const KeyColumn *columns, uint32_t ncolumns,
                    MemoryContext *memory)
{
    SortKeyBuilder builder = {0};

    TRY_NEW_DIRTY(builder.next, ncolumns * MAX_PARTS_PER_KEY, memory);
    prefixes[0] = (NormalisedKey){builder.next, 0};
    for (uint32_t i = 0; i < ncolumns; i++) {
        add_column(&builder, &columns[i]);
        prefixes[i + 1] = (NormalisedKey){prefixes[0].parts, builder.nbits};
    }
    return STATUS_OK;
}

static ALWAYS_INLINE bool
is_null(const Cell *cell, const uint8_t *row)
{
    return cell->tag_offset != NO_TAG && row[cell->tag_offset] == TYPE_NULL;
}

/* Empty if the cell holds no string. */
static ALWAYS_INLINE String
load_string(const Cell *cell, const uint8_t *row)
{
    String string = {0};

    if (cell->tag_offset == NO_TAG || row[cell->tag_offset] == TYPE_TEXT ||
        row[cell->tag_offset] == TYPE_BLOB)
        memcpy(&string, row + cell->offset, sizeof string);
    return string;
}

/* Eight bytes from `offset` on, the first one highest. */
static ALWAYS_INLINE uint64_t
string_word(String string, uint64_t offset)
{
    uint64_t bytes;

    if (offset >= string.length)
        return 0;
    if (string_is_inline(&string)) {
        unsigned __int128 whole = (unsigned __int128)string.words[1] << 64 | string.words[0];

        bytes = (uint64_t)(whole >> (32 + 8 * offset));
    } else {
        uint64_t from = MIN(offset, string.length - 8);

        bytes = load_unsigned(string.bytes + from, 8) >> 8 * (offset - from);
    }
    return __builtin_bswap64(bytes);
}

/* The word of the nearest double, or `null_word` if the cell holds no number. */
static ALWAYS_INLINE uint64_t
real_bits(const Cell *cell, uint64_t null_word, const uint8_t *row)
{
    ValueType type = cell->tag_offset == NO_TAG ? TYPE_REAL : row[cell->tag_offset];
    uint64_t bits = load_unsigned(row + cell->offset, 8);

    if (cell->layout == LAYOUT_TAGGED && type == TYPE_INTEGER) {
        double real = (double)(int64_t)bits;

        bits = load_unsigned(&real, 8);
    }
    bits = word_of_real_bits(bits);
    return bits ^ ((bits ^ null_word) & -(uint64_t)(type > TYPE_REAL));
}

static uint64_t
excess_bits(const Cell *cell, const uint8_t *row)
{
    int64_t integer = (int64_t)load_unsigned(row + cell->offset, 8), nearest;

    if (row[cell->tag_offset] != TYPE_INTEGER)
        return MAX_EXCESS;
    if (!real_is_integer((double)integer, &nearest))
        return (uint64_t)integer - SIGN_BIT + MAX_EXCESS; /* it rounds up to 2^63 */
    return (uint64_t)(integer - nearest + MAX_EXCESS);
}

/* The part's bits from `offset` on, highest first and followed by zeroes, before `flip`. */
static ALWAYS_INLINE uint64_t
part_bits(const SortKeyPart *part, SortKeyPartKind kind, uint32_t width_bytes, uint64_t offset,
          const uint8_t *row)
{
    const Cell *cell = &part->cell;
    uint64_t value;

    switch (kind) {
    case PART_CLASS:
        value = part->classes[row[cell->tag_offset]];
        break;
    case PART_INTEGER:
        value = width_bytes == 8   ? load_unsigned(row + cell->offset, 8)
                : width_bytes == 4 ? load_unsigned(row + cell->offset, 4)
                : width_bytes == 2 ? load_unsigned(row + cell->offset, 2)
                                   : row[cell->offset];
        value = (value + part->bias) & ((uint64_t)is_null(cell, row) - 1); /* 0 for NULL */
        break;
    case PART_REAL:
        value = real_bits(cell, part->null_word, row);
        break;
    case PART_EXCESS:
        value = excess_bits(cell, row);
        break;
    case PART_LENGTH:
        value = load_string(cell, row).length;
        break;
    default:
        return string_word(load_string(cell, row), offset / 8);
    }
    return value << (WORD_BITS - (part->end - part->start) + offset);
}

/* Where in a word a part goes. */
typedef struct PartPlacement {
    uint64_t offset; /* within the part, of the first bit taken */
    uint64_t shift;  /* the bits of the word before it */
    uint64_t mask;   /* the bits of the word that it fills */
} PartPlacement;

static ALWAYS_INLINE void
place_loop(SortKeyPart part, SortKeyPartKind kind, uint32_t width_bytes, PartPlacement place,
           Rows rows, uint64_t *restrict words)
{
    for (uint32_t i = 0; i < rows.count; i++) {
        uint64_t bits = part_bits(&part, kind, width_bytes, place.offset, rows_get(&rows, i));

        words[i] |= (bits ^ part.flip) >> place.shift & place.mask;
    }
}

static void
place_part(const SortKeyPart *part, PartPlacement place, Rows rows, uint64_t *words)
{
    if (part->kind == PART_INTEGER)
        place_loop(*part, PART_INTEGER, part->cell.width_bytes, place, rows, words);
    else if (part->kind == PART_REAL)
        place_loop(*part, PART_REAL, 0, place, rows, words);
    else if (part->kind == PART_BYTES)
        place_loop(*part, PART_BYTES, 0, place, rows, words);
    else
        place_loop(*part, part->kind, 1, place, rows, words);
}

/* `position` lies inside the key. */
static const SortKeyPart *
part_at(const NormalisedKey *key, uint64_t position)
{
    const SortKeyPart *part = key->parts;

    while (part->end <= position)
        part++;
    return part;
}

void
key_words(const NormalisedKey *key, uint64_t position, Rows rows, uint64_t *words)
{
    uint64_t end = MIN(position + WORD_BITS, key->nbits);

    memset(words, 0, rows.count * sizeof *words);
    for (uint64_t at = position; at < end;) {
        const SortKeyPart *part = part_at(key, at);
        uint64_t nbits = MIN(part->end, end) - at;
        PartPlacement place = {.offset = at - part->start, .shift = at - position};

        place.mask = UINT64_MAX << (WORD_BITS - nbits) >> place.shift;
        place_part(part, place, rows, words);
        at += nbits;
    }
}

uint64_t
key_word(const NormalisedKey *key, uint64_t position, uint8_t *row)
{
    uint64_t word;

    key_words(key, position, rows_at(&row, 1), &word);
    return word;
}

uint64_t
key_align(const NormalisedKey *key, uint64_t position)
{
    const SortKeyPart *part;

    if (position >= key->nbits)
        return key->nbits;
    part = part_at(key, position);
    return part->kind == PART_BYTES ? position - (position - part->start) % 8 : position;
}

/* The first bit at which two rows differ, and how. */
typedef struct KeyDifference {
    uint64_t position;
    int order;
} KeyDifference;

static ALWAYS_INLINE KeyDifference
difference_of_bits(const SortKeyPart *part, uint64_t position, uint64_t a, uint64_t b)
{
    return (KeyDifference){position + (uint64_t)__builtin_clzll(a ^ b),
                           (a ^ part->flip) < (b ^ part->flip) ? -1 : 1};
}

static KeyDifference
find_difference(const NormalisedKey *key, uint64_t position, const uint8_t *a, const uint8_t *b)
{
    for (const SortKeyPart *part = key->parts; position < key->nbits; part++) {
        if (part->end <= position)
            continue;
        if (part->kind == PART_BYTES) {
            String x = load_string(&part->cell, a), y = load_string(&part->cell, b);
            uint64_t end = MIN(part->start + (uint64_t)8 * MAX(x.length, y.length), key->nbits);

            for (; position < end; position += WORD_BITS) {
                uint64_t offset = (position - part->start) / 8;
                uint64_t left = string_word(x, offset), right = string_word(y, offset);

                if (left != right)
                    return difference_of_bits(part, position, left, right);
            }
        } else {
            uint64_t offset = position - part->start;
            uint64_t left = part_bits(part, part->kind, part->cell.width_bytes, offset, a);
            uint64_t right = part_bits(part, part->kind, part->cell.width_bytes, offset, b);

            if (left != right)
                return difference_of_bits(part, position, left, right);
        }
        position = part->end;
    }
    return (KeyDifference){key->nbits, 0};
}

int
key_compare(const NormalisedKey *key, uint64_t position, const uint8_t *a, const uint8_t *b)
{
    KeyDifference difference = find_difference(key, position, a, b);

    return difference.position < key->nbits ? difference.order : 0;
}

uint64_t
key_common_bits(const NormalisedKey *key, uint64_t position, const uint8_t *a, const uint8_t *b)
{
    return key_align(key, find_difference(key, position, a, b).position);
}

void
key_prefetch(const NormalisedKey *key, uint64_t position, Rows rows)
{
    const SortKeyPart *part;
    String string;

    if (position >= key->nbits)
        return;
    part = part_at(key, position);
    if (rows.pointers != NULL) {
        for (uint32_t i = 0; i < rows.count; i++)
            __builtin_prefetch(rows.pointers[i] + part->cell.offset);
    }
    if (part->kind != PART_BYTES || !part->cell.may_be_long)
        return;
    for (uint32_t i = 0; i < rows.count; i++) {
        if (cell_long_string(&part->cell, rows_get(&rows, i), &string))
            __builtin_prefetch(string.bytes + MIN((position - part->start) / 8, string.length));
    }
}
