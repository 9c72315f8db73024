/* See truth.h. The byte loops are plain enough for any processor's vector unit. */
#include "exec/kernel/truth.h"

#include "storage/util/bitmask.h"

Truth
truth_of_comparison(Comparison comparison, Value a, Value b)
{
    if (comparison < COMPARE_IS && (a.type == TYPE_NULL || b.type == TYPE_NULL))
        return TRUTH_UNKNOWN;
    return truth_of_order(comparison_accepts(comparison), value_compare(a, b, COLLATE_BINARY));
}

static uint32_t
select_from(const Truth *truths, uint32_t first, uint32_t nrows, uint32_t where,
            uint32_t *selection)
{
    uint32_t count = 0;

    for (uint32_t i = first; i < nrows; i++) {
        selection[count] = i;
        count += where >> truths[i] & 1;
    }
    return count;
}

#if HAVE_AVX2
/* Each store writes eight positions, but never more than the rows seen so far. */
TARGET_AVX2 static uint32_t
select_avx2(const Truth *truths, uint32_t nrows, uint32_t where, uint32_t *selection)
{
    __m256i wanted =
        _mm256_set1_epi32((int)(((where & 1) | (where & 2) << 7 | (where & 4) << 14) * 0xff));
    uint32_t count = 0, row = 0;

    for (; row + 32 <= nrows; row += 32) {
        __m256i block = _mm256_loadu_si256((const __m256i *)(truths + row));
        uint32_t bits = (uint32_t)_mm256_movemask_epi8(_mm256_shuffle_epi8(wanted, block));

        if (bits == 0)
            continue;
        for (uint32_t part = 0; part < 32; part += 8)
            count += bitmask_list_byte_avx2(bits >> part & 0xff, row + part, selection + count);
    }
    return count + select_from(truths, row, nrows, where, selection + count);
}
#endif

uint32_t
truths_select(const Truth *truths, uint32_t nrows, uint32_t where, uint32_t *selection)
{
#if HAVE_AVX2
    if (CPU_HAS_AVX2())
        return select_avx2(truths, nrows, where, selection);
#endif
    return select_from(truths, 0, nrows, where, selection);
}

uint32_t
truths_count(const Truth *truths, uint32_t nrows, Truth wanted)
{
    uint32_t count = 0, row = 0;

    /* Counting in bytes keeps the vector lanes narrow. */
    for (; row + 128 <= nrows; row += 128) {
        uint8_t in_block = 0;

        for (size_t i = 0; i < 128; i++)
            in_block += truths[row + i] == wanted;
        count += in_block;
    }
    for (; row < nrows; row++)
        count += truths[row] == wanted;
    return count;
}

void
truths_map(Truth *truths, uint32_t nrows, Truth if_false, Truth if_unknown, Truth if_true)
{
    for (uint32_t i = 0; i < nrows; i++)
        truths[i] = truths[i] == TRUTH_FALSE  ? if_false
                    : truths[i] == TRUTH_TRUE ? if_true
                                              : if_unknown;
}

void
truths_combine(Truth *restrict truths, const Truth *restrict others, uint32_t nrows, bool any)
{
    for (uint32_t i = 0; i < nrows; i++)
        truths[i] = any ? MAX(truths[i], others[i]) : MIN(truths[i], others[i]);
}

void
truths_mark_nulls(Truth *restrict truths, const Vector *vector, uint32_t nrows)
{
    const uint8_t *restrict nulls = vector->nulls;

    if (nulls == NULL || (vector->shape == SHAPE_CONSTANT && !nulls[0]))
        return;
    if (vector->shape == SHAPE_FLAT) {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = nulls[i] ? TRUTH_UNKNOWN : truths[i];
        return;
    }
    for (uint32_t i = 0; i < nrows; i++)
        truths[i] = nulls[vector_entry(vector, i)] ? TRUTH_UNKNOWN : truths[i];
}

void
truths_of_vector(const Vector *vector, uint32_t nrows, Truth *restrict truths)
{
    if (vector->shape == SHAPE_CONSTANT) {
        memset(truths, truth_of_value(vector_value(vector, 0)), nrows);
    } else if (vector->shape == SHAPE_FLAT && vector->layout == LAYOUT_INTEGER) {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = truth_of(vector->integers[i] != 0);
        truths_mark_nulls(truths, vector, nrows);
    } else {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = truth_of_value(vector_value(vector, i));
    }
}

void
truths_of_is_null(const Vector *vector, uint32_t nrows, Truth *truths)
{
    if (vector->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = truth_of(vector->values[vector_entry(vector, i)].type == TYPE_NULL);
        return;
    }
    memset(truths, TRUTH_FALSE, nrows);
    truths_mark_nulls(truths, vector, nrows);
    truths_map(truths, nrows, TRUTH_FALSE, TRUTH_TRUE, TRUTH_TRUE);
}

Vector
truths_to_vector(const Truth *truths, uint32_t nrows, VectorBuffer *buffer)
{
    int64_t *restrict integers = buffer->integers;
    uint8_t *nulls = buffer->nulls, any_null = 0;

    for (uint32_t i = 0; i < nrows; i++)
        integers[i] = truths[i] / TRUTH_TRUE;
    memmove(nulls, truths, nrows);
    for (uint32_t i = 0; i < nrows; i++) {
        nulls[i] &= TRUTH_UNKNOWN;
        any_null |= nulls[i];
    }
    return (Vector){
        .layout = LAYOUT_INTEGER, .data = buffer->data, .nulls = any_null ? nulls : NULL};
}
