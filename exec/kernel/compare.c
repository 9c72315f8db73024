/*
 * Comparison of two vectors of one layout, without a branch on the outcome. Every comparison is
 * "less", "greater" or "equal", or the opposite of one.
 */
#include "exec/kernel/kernels.h"

#if HAVE_AVX2
#include <immintrin.h>
#endif

typedef struct NumberTest {
    const void *a, *b;
    size_t a_step, b_step; /* 0 for a constant */
    bool reals;
    bool equal; /* or else a < b */
    Truth flip; /* TRUTH_TRUE for the opposite */
} NumberTest;

static void
test_numbers_from(NumberTest test, size_t first, size_t nrows, Truth *restrict truths)
{
    const int64_t *a = test.a, *b = test.b;
    const double *x = test.a, *y = test.b;

    for (size_t i = first; i < nrows; i++) {
        size_t left = i * test.a_step, right = i * test.b_step;
        bool holds = test.reals ? (test.equal ? x[left] == y[right] : x[left] < y[right])
                                : (test.equal ? a[left] == b[right] : a[left] < b[right]);

        truths[i] = truth_of(holds) ^ test.flip;
    }
}

#if HAVE_AVX2
#define BLOCK_ROWS 16

TARGET_AVX2 static ALWAYS_INLINE __m256i
test_four(bool reals, bool equal, const int64_t *a, const int64_t *b)
{
    __m256i x = _mm256_loadu_si256((const __m256i *)a), y = _mm256_loadu_si256((const __m256i *)b);

    if (!reals)
        return equal ? _mm256_cmpeq_epi64(x, y) : _mm256_cmpgt_epi64(y, x);
    return (__m256i)(equal ? _mm256_cmp_pd((__m256d)x, (__m256d)y, _CMP_EQ_OQ)
                           : _mm256_cmp_pd((__m256d)x, (__m256d)y, _CMP_LT_OQ));
}

/* A constant is a block of copies that the loop never moves on from. */
TARGET_AVX2 static ALWAYS_INLINE void
test_blocks(bool reals, bool equal, NumberTest test, size_t nrows, Truth *truths)
{
    const __m128i in_order = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    const int64_t *a = test.a, *b = test.b;

    for (size_t row = 0; row + BLOCK_ROWS <= nrows; row += BLOCK_ROWS) {
        __m256i low = _mm256_packs_epi32(test_four(reals, equal, a, b),
                                         test_four(reals, equal, a + 4, b + 4));
        __m256i high = _mm256_packs_epi32(test_four(reals, equal, a + 8, b + 8),
                                          test_four(reals, equal, a + 12, b + 12));
        __m256i words = _mm256_packs_epi32(low, high);
        __m128i bytes = _mm_shuffle_epi8(
            _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)),
            in_order);

        bytes = _mm_and_si128(bytes, _mm_set1_epi8(TRUTH_TRUE));
        _mm_storeu_si128((__m128i *)(truths + row),
                         _mm_xor_si128(bytes, _mm_set1_epi8((char)test.flip)));
        a += test.a_step * BLOCK_ROWS;
        b += test.b_step * BLOCK_ROWS;
    }
}

/* Returns the number of rows done. */
TARGET_AVX2 static size_t
test_numbers_avx2(NumberTest test, size_t nrows, Truth *truths)
{
    int64_t copies[BLOCK_ROWS];

    if (test.a_step == 0 || test.b_step == 0) {
        const void **constant = test.a_step == 0 ? &test.a : &test.b;

        for (size_t i = 0; i < BLOCK_ROWS; i++)
            memcpy(&copies[i], *constant, sizeof copies[i]);
        *constant = copies;
    }
    if (test.reals && test.equal)
        test_blocks(true, true, test, nrows, truths);
    else if (test.reals)
        test_blocks(true, false, test, nrows, truths);
    else if (test.equal)
        test_blocks(false, true, test, nrows, truths);
    else
        test_blocks(false, false, test, nrows, truths);
    return nrows - nrows % BLOCK_ROWS;
}
#endif

static void
compare_numbers(uint32_t accepts, const Vector *a, const Vector *b, uint32_t nrows, Truth *truths)
{
    bool opposite = (accepts & (accepts - 1)) != 0;
    uint32_t outcome = opposite ? accepts ^ (ACCEPT_LESS | ACCEPT_EQUAL | ACCEPT_GREATER) : accepts;
    const Vector *left = outcome == ACCEPT_GREATER ? b : a, *right = left == a ? b : a;
    NumberTest test = {.a = left->data,
                       .b = right->data,
                       .a_step = left->shape == SHAPE_FLAT,
                       .b_step = right->shape == SHAPE_FLAT,
                       .reals = a->layout == LAYOUT_REAL,
                       .equal = outcome == ACCEPT_EQUAL,
                       .flip = truth_of(opposite)};
    size_t ndone = 0;

#if HAVE_AVX2
    if (CPU_HAS_AVX2())
        ndone = test_numbers_avx2(test, nrows, truths);
#endif
    test_numbers_from(test, ndone, nrows, truths);
}

/* An inline string as one number that orders as it does: its bytes, then its length. */
static ALWAYS_INLINE unsigned __int128
inline_order(const String *string)
{
    uint64_t high = __builtin_bswap64(load_unsigned(string->inline_bytes, 8));
    uint64_t low = __builtin_bswap32((uint32_t)load_unsigned(string->inline_bytes + 8, 4));

    return (unsigned __int128)high << 64 | low << 32 | string->length;
}

static NO_INLINE bool
long_string_less(const String *a, const String *b)
{
    return string_compare(a, b) < 0;
}

static ALWAYS_INLINE bool
test_strings(bool equal, const String *a, const String *b)
{
    if (LIKELY(MAX(a->length, b->length) <= STRING_INLINE_BYTES))
        return equal ? ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1])) == 0
                     : inline_order(a) < inline_order(b);
    return equal ? string_equal(a, b) : long_string_less(a, b);
}

static ALWAYS_INLINE void
string_loop(bool equal, Truth flip, const Vector *a, const Vector *b, uint32_t nrows,
            Truth *restrict truths)
{
    const String *left = a->strings, *right = b->strings;
    size_t a_step = a->shape == SHAPE_FLAT, b_step = b->shape == SHAPE_FLAT;

    if (a->shape != SHAPE_DICTIONARY && b->shape != SHAPE_DICTIONARY) {
        for (size_t i = 0; i < nrows; i++)
            truths[i] = truth_of(test_strings(equal, left + i * a_step, right + i * b_step)) ^ flip;
    } else {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = truth_of(test_strings(equal, left + vector_entry(a, i),
                                              right + vector_entry(b, i))) ^
                        flip;
    }
}

static void
compare_strings(uint32_t accepts, const Vector *a, const Vector *b, uint32_t nrows, Truth *truths)
{
    bool opposite = (accepts & (accepts - 1)) != 0;
    uint32_t outcome = opposite ? accepts ^ (ACCEPT_LESS | ACCEPT_EQUAL | ACCEPT_GREATER) : accepts;

    if (outcome == ACCEPT_EQUAL)
        string_loop(true, truth_of(opposite), a, b, nrows, truths);
    else
        string_loop(false, truth_of(opposite), outcome == ACCEPT_LESS ? a : b,
                    outcome == ACCEPT_LESS ? b : a, nrows, truths);
}

static bool
is_null_at(const Vector *vector, uint32_t row)
{
    return vector->nulls != NULL && vector->nulls[vector_entry(vector, row)];
}

bool
kernel_compare(Comparison comparison, const Vector *a, const Vector *b, uint32_t nrows,
               Truth *truths)
{
    if (a->layout != b->layout || a->layout == LAYOUT_TAGGED ||
        (a->shape == SHAPE_CONSTANT && b->shape == SHAPE_CONSTANT))
        return false;
    if (layout_is_string(a->layout))
        compare_strings(comparison_accepts(comparison), a, b, nrows, truths);
    else
        compare_numbers(comparison_accepts(comparison), a, b, nrows, truths);
    truths_mark_nulls(truths, a, nrows);
    truths_mark_nulls(truths, b, nrows);
    if (comparison < COMPARE_IS || (a->nulls == NULL && b->nulls == NULL))
        return true;
    for (uint32_t i = 0; i < nrows; i++)
        if (truths[i] == TRUTH_UNKNOWN)
            truths[i] =
                truth_of((is_null_at(a, i) && is_null_at(b, i)) == (comparison == COMPARE_IS));
    return true;
}
