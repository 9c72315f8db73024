/*
 * Dictionary encoding during a query: an operator may keep a string's code in place of the string.
 *
 * A domain's dictionary is sorted, so codes compare as their strings do. Sorts, aggregates and join
 * tables therefore hold one to four bytes in place of sixteen, and hand on dictionary vectors. NULL
 * has a code too, the first.
 */
#pragma once

#include "storage/vector/domain.h"

/* Whether every value of the domain, NULL included, has a code. */
static inline bool
domain_is_coded(Domain domain)
{
    const Vector *dictionary = domain.dictionary;

    return dictionary != NULL && domain_layout(domain) == dictionary->layout &&
           (dictionary->nulls != NULL || !(domain.types & MAY_BE_NULL));
}

/* The value must be an entry. */
uint32_t coding_find(const Vector *dictionary, Value value);

/* The codes of the rows: the vector's own if it uses this dictionary, else found into `room`. */
const uint32_t *coding_encode(const Vector *dictionary, const Vector *vector, uint32_t nrows,
                              uint32_t *room);

static inline Vector
coding_decode(const Vector *dictionary, const uint32_t *codes)
{
    Vector vector = *dictionary;

    vector.codes = codes;
    return vector;
}
