/* CAST and affinity, to numbers and from integers, on flat vectors. */
#include "exec/kernel/kernels.h"
#include "storage/value/ascii.h"

#include <math.h>

/* Adding it to a double below 2^51 leaves that integer in the low bits of the sum. */
#define SHIFTER 0x1.8p52

/* AVX2 cannot convert 64-bit integers, but it can do this. False unless all are below 2^51. */
static ALWAYS_INLINE bool
small_to_real_loop(double *restrict out, const int64_t *integers, size_t count)
{
    uint64_t high_bits = 0;

    for (size_t i = 0; i < count; i++) {
        high_bits |= (uint64_t)integers[i] + ((uint64_t)1 << 51);
        out[i] = real_from_bits((uint64_t)integers[i] + real_bits(SHIFTER)) - SHIFTER;
    }
    return high_bits >> 52 == 0;
}

SIMD_KERNEL(bool, small_to_real, (double *out, const int64_t *integers, size_t count),
            (out, integers, count), small_to_real_loop(out, integers, count))

/* Returns whether nothing was rounded. */
static bool
integers_to_reals(double *restrict out, const int64_t *integers, uint32_t count)
{
    bool exact = true;

    if (small_to_real(out, integers, count))
        return true;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = (double)integers[i];
        exact &= integers[i] >= -MAX_EXACT_INTEGER && integers[i] <= MAX_EXACT_INTEGER;
    }
    return exact;
}

bool
kernel_widen(const Vector *integers, uint32_t nrows, VectorBuffer *buffer, Vector *result)
{
    uint32_t count = integers->shape == SHAPE_CONSTANT ? 1 : nrows;

    *result = *integers;
    result->layout = LAYOUT_REAL;
    result->reals = buffer->reals;
    result->is_integer = memset(buffer->is_integer, 1, count);
    return integers_to_reals(buffer->reals, integers->integers, count);
}

/* Numeric affinity: the REALs that equal an integer become it. */
static bool
mark_integers(const double *reals, uint32_t nrows, VectorBuffer *buffer)
{
    for (uint32_t i = 0; i < nrows; i++) {
        if (!(fabs(reals[i]) <= (double)MAX_EXACT_INTEGER))
            return false;
        buffer->reals[i] = reals[i] + 0.0; /* -0.0 becomes the INTEGER 0, which has no sign */
        buffer->is_integer[i] = (double)(int64_t)reals[i] == reals[i];
    }
    return true;
}

/* A word, or a date: the texts that columns of numeric affinity really hold. */
static bool
is_plainly_no_number(const String *text)
{
    const char *bytes = string_bytes(text);

    return text->length == 0 || (uint8_t)text->prefix[0] > '9' ||
           (text->length > 4 && ascii_is_digit(bytes[3]) && bytes[4] == '-');
}

static bool
convert_text(const Expr *conversion, const String *texts, uint32_t nrows, VectorBuffer *buffer,
             Vector *result)
{
    if (conversion->kind == EXPR_CAST) {
        if (conversion->affinity != AFFINITY_INTEGER)
            return false;
        for (uint32_t i = 0; i < nrows; i++)
            buffer->integers[i] =
                value_to_integer(value_text(string_bytes(&texts[i]), texts[i].length));
        return true;
    }
    for (uint32_t i = 0; i < nrows; i++)
        if (!is_plainly_no_number(&texts[i]))
            return false;
    memcpy(buffer->strings, texts, nrows * sizeof *texts);
    result->layout = LAYOUT_TEXT;
    return true;
}

/* False if some text is too long to lie in its String. */
static bool
spell_integers(const Vector *from, uint32_t nrows, VectorBuffer *buffer, Vector *result)
{
    for (uint32_t i = 0; i < nrows; i++) {
        bool is_null = from->nulls != NULL && from->nulls[i];
        NumberText text;
        uint32_t length = is_null ? 0 : number_format_integer(from->integers[i], &text);

        if (length > STRING_INLINE_BYTES)
            return false;
        buffer->strings[i] = string_make(text.bytes, length);
    }
    *result = (Vector){.layout = LAYOUT_TEXT,
                       .data = buffer->data,
                       .nulls = from->nulls ? memcpy(buffer->nulls, from->nulls, nrows) : NULL};
    return true;
}

bool
kernel_convert(const Expr *conversion, const Vector *from, uint32_t nrows, VectorBuffer *buffer,
               Vector *result)
{
    bool is_cast = conversion->kind == EXPR_CAST;
    Affinity to = conversion->affinity;

    if (from->shape == SHAPE_FLAT && from->layout == LAYOUT_INTEGER && to == AFFINITY_TEXT)
        return spell_integers(from, nrows, buffer, result);
    if (from->shape != SHAPE_FLAT || from->layout > LAYOUT_TEXT || to < AFFINITY_NUMERIC ||
        (is_cast && to == AFFINITY_NUMERIC))
        return false;
    *result = (Vector){.layout = to == AFFINITY_REAL ? LAYOUT_REAL : LAYOUT_INTEGER,
                       .data = buffer->data,
                       .nulls = from->nulls ? memcpy(buffer->nulls, from->nulls, nrows) : NULL};
    if (from->layout == LAYOUT_TEXT)
        return convert_text(conversion, from->strings, nrows, buffer, result);
    if (from->layout == result->layout) {
        memcpy(buffer->data, from->data, (size_t)nrows * layout_entry_bytes(from->layout));
    } else if (to == AFFINITY_REAL) {
        integers_to_reals(buffer->reals, from->integers, nrows);
    } else if (is_cast) {
        for (uint32_t i = 0; i < nrows; i++)
            buffer->integers[i] = real_to_integer(from->reals[i]);
    } else {
        result->layout = LAYOUT_REAL;
        result->is_integer = buffer->is_integer;
        return mark_integers(from->reals, nrows, buffer);
    }
    return true;
}
