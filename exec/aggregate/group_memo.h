/*
 * A direct array in front of the hash table, for keys that are small integers or dictionary codes.
 *
 * The keys of a row make one mixed-radix number, and the array remembers that number's group. Only
 * a row whose entry is still empty is hashed. An array for integers stays valid until the table is
 * evicted; one for dictionary codes, until a batch brings another dictionary.
 */
#pragma once

#include "exec/aggregate/group_format.h"

/* Zeroed memory is an empty memo. */
typedef struct GroupMemo {
    uint32_t *groups; /* 0 where it is not known */
    size_t capacity;
    bool is_valid;
    uint64_t *dictionary_ids; /* by key; 0 for an integer */
    uint64_t nhits, nlearned; /* since a dictionary last changed */
    bool is_wasteful;         /* large dictionaries changed before they were repaid */

    /* Of the last batch. */
    uint32_t *codes;
    uint32_t *misses;
    uint32_t nmisses;
    Vector *missed_keys;
    VectorBuffer *buffers;
} GroupMemo;

/* The entries that these keys need, or 0 if they do not suit or need over `max_entries`. */
size_t group_memo_entries(const GroupMemo *memo, const GroupFormat *format, const Vector *keys,
                          size_t max_entries);

/* Look up at most `capacity` rows. The keys of those that are not known go to `missed_keys`. */
Status group_memo_find(GroupMemo *memo, const GroupFormat *format, const GroupInput *input,
                       size_t nentries, uint32_t capacity, MemoryContext *memory, uint32_t *groups);

/* Learn the groups of the rows that were missed, and complete `groups` with them. */
void group_memo_learn(GroupMemo *memo, const uint32_t *found, uint32_t *groups);
