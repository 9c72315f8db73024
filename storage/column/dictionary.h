/*
 * A dictionary: a column's distinct values in ascending order, NULL first, so that a range of
 * values is a range of codes. The segments that one statement wrote to a column share one.
 */
#pragma once

#include "storage/disk/stored.h"
#include "storage/util/shared_block.h"
#include "storage/vector/domain.h"

typedef struct Dictionary {
    SharedBlock block;
    Vector entries; /* in SHAPE_DICTIONARY, without codes */
    Domain domain;
    size_t mean_bytes; /* of an entry, roughly */
    Stored *stored;    /* where the file has it, if it does; only the writer sets this */
    struct Dictionary *empty_twin; /* the writer's: takes its place if it may not stay in memory */

    /* What `entries` points into; NULL until it is loaded. Storing it publishes those pointers. */
    SharedBlock *_Atomic arrays;
} Dictionary;

static inline bool
dictionary_is_filled(const Dictionary *dictionary)
{
    return atomic_load_explicit(&dictionary->arrays, memory_order_acquire) != NULL;
}

/* Its entries come with dictionary_fill(): values[order[i]], or values[i] if `order` is NULL. */
Status dictionary_create(Dsm *dsm, Layout layout, Domain domain, uint32_t nentries,
                         Dictionary **created);
Status dictionary_fill(Dsm *dsm, Dictionary *dictionary, const Value *values,
                       const uint32_t *order);
