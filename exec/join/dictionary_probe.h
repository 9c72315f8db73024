/*
 * A fast path for a probe key that arrives as codes into a dictionary.
 *
 * A text key otherwise costs a hash, a lookup and a comparison for every probe row. If no key
 * occurs twice in the table, those are done once for each entry of the dictionary, as soon as the
 * rows seen have cost as much. From then on a row's code leads straight to its match.
 */
#pragma once

#include "exec/join/spec.h"
#include "exec/join/table/pairs.h"

/* One thread's state. It starts zeroed, but for `memory`. */
typedef struct DictionaryProbe {
    MemoryContext *memory;
    uint64_t dictionary_id;
    uint64_t nrows_seen;
    bool is_filled;
    uint32_t *matches; /* by entry, its row of the table plus one; 0 for none */
    uint32_t capacity;
    uint8_t **rows; /* these two are by candidate, while `matches` is filled */
    uint8_t *is_equal;
} DictionaryProbe;

static inline bool
dictionary_probe_suits(const JoinSpec *spec, const JoinTable *table)
{
    return !spec->codec.is_exact && spec->plan->nkeys == 1 && table->max_repeats <= 1;
}

/* The keys are evaluated, and not yet encoded. If `*is_found`, each candidate has an equal key. */
Status dictionary_probe_find(DictionaryProbe *self, const JoinSpec *spec, const JoinTable *table,
                             JoinWords *keys, uint32_t nrows, JoinCandidates *candidates,
                             bool *is_found);
