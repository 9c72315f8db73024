/* Working out and combining domains. */
#include "storage/vector/domain.h"

Domain
domain_of_value(Value value)
{
    if (value.type == TYPE_INTEGER)
        return domain_of_integers(value.integer, value.integer);
    return (Domain){1U << value.type, .max_length = value_has_bytes(value) ? value.length : 0};
}

Domain
domain_union(Domain a, Domain b)
{
    Domain both = a.types & MAY_BE_INTEGER ? a : b;

    if (a.types & b.types & MAY_BE_INTEGER) {
        both.min = MIN(a.min, b.min);
        both.max = MAX(a.max, b.max);
    }
    both.dictionary = a.types & MAY_BE_STRING ? a.dictionary : b.dictionary;
    if ((b.types & MAY_BE_STRING) && b.dictionary != both.dictionary)
        both.dictionary = NULL;
    both.types = a.types | b.types;
    both.max_length = MAX(a.max_length, b.max_length);
    return both;
}

bool
domain_contains(Domain outer, Domain inner)
{
    if ((inner.types & ~outer.types) != 0)
        return false;
    if ((inner.types & MAY_BE_STRING) && inner.max_length > outer.max_length)
        return false;
    return !(inner.types & MAY_BE_INTEGER) || (inner.min >= outer.min && inner.max <= outer.max);
}

Layout
domain_layout(Domain domain)
{
    return layout_of_types(domain.types,
                           domain.min >= -MAX_EXACT_INTEGER && domain.max <= MAX_EXACT_INTEGER);
}

static ALWAYS_INLINE Domain
range_loop(const int64_t *integers, uint32_t count)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    for (uint32_t i = 0; i < count; i++) {
        min = MIN(min, integers[i]);
        max = MAX(max, integers[i]);
    }
    return domain_of_integers(min, max);
}

SIMD_KERNEL(Domain, range_of, (const int64_t *integers, uint32_t count), (integers, count),
            range_loop(integers, count))

/* The vector has a row at least, and is not tagged. This avoids making a Value of each row. */
static Domain
domain_of_flat(const Vector *flat, uint32_t nrows)
{
    const uint8_t *nulls = flat->nulls;
    bool has_nulls = nulls != NULL && memchr(nulls, 1, nrows) != NULL;
    Domain domain = {.min = INT64_MAX, .max = INT64_MIN};

    if (has_nulls && memchr(nulls, 0, nrows) == NULL)
        return (Domain){.types = MAY_BE_NULL};
    if (layout_is_string(flat->layout)) {
        domain.types = flat->layout == LAYOUT_TEXT ? MAY_BE_TEXT : MAY_BE_BLOB;
        for (uint32_t i = 0; i < nrows; i++)
            domain.max_length = MAX(domain.max_length, flat->strings[i].length);
    } else if (flat->layout == LAYOUT_REAL && flat->is_integer == NULL) {
        domain.types = MAY_BE_REAL;
    } else if (flat->layout == LAYOUT_INTEGER && !has_nulls) {
        return range_of(flat->integers, nrows);
    } else {
        for (uint32_t i = 0; i < nrows; i++) {
            int64_t integer;

            if (has_nulls && nulls[i])
                continue;
            if (flat->layout == LAYOUT_REAL && !flat->is_integer[i]) {
                domain.types |= MAY_BE_REAL;
                continue;
            }
            integer = flat->layout == LAYOUT_REAL ? (int64_t)flat->reals[i] : flat->integers[i];
            domain.types |= MAY_BE_INTEGER;
            domain.min = MIN(domain.min, integer);
            domain.max = MAX(domain.max, integer);
        }
    }
    domain.types |= has_nulls ? MAY_BE_NULL : 0;
    return domain;
}

Domain
domain_of_vector(const Vector *vector, uint32_t nrows)
{
    Domain domain = {0};

    if (vector->shape == SHAPE_FLAT && vector->layout != LAYOUT_TAGGED && nrows > 0)
        return domain_of_flat(vector, nrows);
    if (vector->shape == SHAPE_CONSTANT)
        nrows = MIN(nrows, 1);
    for (uint32_t i = 0; i < nrows; i++)
        domain = domain_union(domain, domain_of_value(vector_value(vector, i)));
    return domain;
}
