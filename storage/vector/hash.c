/* Hashing of values and vectors. */
#include "storage/vector/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Database files store these hashes as checksums. */
_Static_assert(XXH_VERSION_NUMBER >= 800, "xxHash 0.8 is needed: XXH3 gave other values before it");

/* Any word would do: it only has to differ from the common integers. */
#define NULL_WORD 0x5bd1e9955bd1e995

uint64_t
hash_bytes(const void *bytes, size_t length, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, length, seed);
}

uint64_t
hash_pieces(size_t (*next_piece)(void *argument, const void **bytes), void *argument)
{
    XXH3_state_t state;
    const void *bytes;

    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    for (size_t length; (length = next_piece(argument, &bytes)) > 0;)
        XXH3_64bits_update(&state, bytes, length);
    return XXH3_64bits_digest(&state);
}

static ALWAYS_INLINE uint64_t
hash_real(double real, uint64_t seed)
{
    int64_t integer;

    if (real_is_integer(real, &integer))
        return hash_word((uint64_t)integer, seed);
    return hash_word(load_unsigned(&real, sizeof real), seed);
}

uint64_t
hash_value(Value value, uint64_t seed)
{
    if (value.type == TYPE_INTEGER)
        return hash_word((uint64_t)value.integer, seed);
    if (value.type == TYPE_REAL)
        return hash_real(value.real, seed);
    if (value.type == TYPE_NULL)
        return hash_word(NULL_WORD, seed);

    String string = string_make(value.bytes, value.length);

    return hash_string(&string, seed);
}

static ALWAYS_INLINE uint64_t
hash_entry(const Vector *vector, Layout layout, uint32_t entry, uint64_t seed)
{
    if (vector->nulls != NULL && vector->nulls[entry])
        return hash_word(NULL_WORD, seed);
    switch (layout) {
    case LAYOUT_INTEGER:
        return hash_word((uint64_t)vector->integers[entry], seed);
    case LAYOUT_REAL:
        return hash_real(vector->reals[entry], seed);
    case LAYOUT_TAGGED:
        return hash_value(vector->values[entry], seed);
    default:
        return hash_string(&vector->strings[entry], seed);
    }
}

static ALWAYS_INLINE void
hash_loop(Vector vector, Layout layout, uint32_t nrows, uint64_t seed, bool is_first,
          uint64_t *restrict hashes)
{
    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t hash = hash_entry(&vector, layout, vector_entry(&vector, i), seed);

        /* After a join or a sort the bytes lie anywhere. */
        if (layout == LAYOUT_TEXT && i + PREFETCH_STRINGS < nrows) {
            const String *ahead = &vector.strings[vector_entry(&vector, i + PREFETCH_STRINGS)];

            if (!string_is_inline(ahead))
                string_prefetch(ahead);
        }
        hashes[i] = is_first ? hash : hash_combine(hashes[i], hash);
    }
}

static void
hash_column(const Vector *column, uint32_t nrows, uint64_t seed, bool is_first, uint64_t *hashes)
{
    if (column->layout == LAYOUT_INTEGER && column->shape == SHAPE_FLAT && column->nulls == NULL) {
        Vector plain = {LAYOUT_INTEGER, SHAPE_FLAT, .integers = column->integers};

        hash_loop(plain, LAYOUT_INTEGER, nrows, seed, is_first, hashes);
    } else if (layout_is_string(column->layout)) {
        hash_loop(*column, LAYOUT_TEXT, nrows, seed, is_first, hashes);
    } else {
        hash_loop(*column, column->layout, nrows, seed, is_first, hashes);
    }
}

void
hash_vectors(const Vector *columns, uint32_t ncolumns, uint32_t nrows, uint64_t seed,
             uint64_t *hashes)
{
    if (ncolumns == 0)
        memset(hashes, 0, nrows * sizeof *hashes);
    for (uint32_t i = 0; i < ncolumns; i++)
        hash_column(&columns[i], nrows, seed, i == 0, hashes);
}
