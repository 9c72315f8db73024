/*
 * A domain bounds the values of a column: which types can occur, and how large they can be.
 *
 * Plans have no types, because the data can change under a prepared statement. Instead each
 * operator works out the domains of its output when it starts, from the tables it is about to
 * read. That lets rows be laid out in fixed, narrow cells and keys be packed into words.
 *
 * A domain is a promise and never an estimate: a value outside it would be stored wrongly. Checking
 * builds hold every batch against the domains of its operator.
 */
#pragma once

#include "storage/vector/vector.h"

/* Zeroed memory is the empty domain, that of a column without rows. */
typedef struct Domain {
    uint32_t types;      /* a TypeSet */
    uint32_t max_length; /* of TEXT and BLOBs, in bytes */
    int64_t min, max;    /* of the INTEGERs alone; meaningless if there are none */

    /* Unless NULL: a sorted dictionary that has every string, and outlasts the statement. */
    const Vector *dictionary;
} Domain;

/* Every value of these types. */
static inline Domain
domain_of_types(uint32_t types)
{
    return (Domain){types, types & MAY_BE_STRING ? VALUE_MAX_BYTES : 0, .min = INT64_MIN,
                    .max = INT64_MAX};
}

static inline Domain
domain_of_integers(int64_t min, int64_t max)
{
    return (Domain){.types = MAY_BE_INTEGER, .min = min, .max = max};
}

/* For values that will no longer come with their codes, or are computed from those that do. */
static inline Domain
domain_uncoded(Domain domain)
{
    domain.dictionary = NULL;
    return domain;
}

/* Whether every value is NULL or of one of these types. */
static inline bool
domain_within(Domain domain, uint32_t types)
{
    return (domain.types & ~(types | MAY_BE_NULL)) == 0;
}

/* max - min, or 0 without integers. */
static inline uint64_t
domain_span(Domain domain)
{
    return domain.types & MAY_BE_INTEGER ? (uint64_t)domain.max - (uint64_t)domain.min : 0;
}

Domain domain_of_value(Value value);

/* The tightest domain of these rows. */
Domain domain_of_vector(const Vector *vector, uint32_t nrows);

Domain domain_union(Domain a, Domain b);
bool domain_contains(Domain outer, Domain inner);

/* The narrowest layout that holds the whole domain. */
Layout domain_layout(Domain domain);
