/*
 * A fast path for keys that are small integers or dictionary codes: a direct-mapped array in front
 * of the hash table.
 *
 * The keys of a row are the digits of one mixed-radix number, and the array remembers that number's
 * group. With a month from 1 to 12 and a dictionary of 5 regions, March in region 4 is entry
 * 2 * 5 + 4. Only a row whose entry is still empty is hashed. An array for integers stays valid
 * until the table is evicted; one for dictionary codes, until a batch brings another dictionary.
 */
#pragma once

#include "exec/aggregate/table/group_format.h"

typedef struct DirectArray {
    /* Set by direct_array_init(). */
    const GroupFormat *format;
    MemoryContext *memory;
    uint32_t batch_rows;
    size_t max_entries;

    uint32_t *entries; /* the group, or 0 where it is not known; NULL until the first use */
    size_t nentries, capacity;
    bool is_valid;            /* the worker clears this when it empties its table */
    uint64_t *dictionary_ids; /* by key; 0 for an integer */
    uint64_t nhits, nlearned; /* since a dictionary last changed */

    /* Of the last batch. */
    uint32_t *groups;         /* by row */
    uint32_t *codes, *digits; /* by row: its entry, and one key's part in that */
    uint32_t *misses;         /* the rows whose entry was empty... */
    Vector *missed_keys;      /* ...and their keys */
    uint32_t nmisses;
    VectorBuffer *buffers;     /* by key */
    const uint32_t *row_codes; /* `codes`, or the codes of the only key */
} DirectArray;

/* For a worker with `share_bytes`, batches of `batch_rows`, and at most `max_rows` in all. */
DirectArray direct_array_init(const GroupFormat *format, size_t share_bytes, uint32_t batch_rows,
                              uint64_t max_rows, MemoryContext *memory);

/* Whether the batch with these keys should go through the array. */
bool direct_array_suits(DirectArray *array, const Vector *keys);

/* Look up the batch that suits. This sets `groups`, but for the `nmisses` rows of `missed_keys`. */
Status direct_array_find(DirectArray *array, const Vector *keys, uint32_t nrows);

/* Learn the groups of the rows that were missed, and complete `groups` with them. */
void direct_array_learn(DirectArray *array, const uint32_t *found);
