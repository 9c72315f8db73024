/*
 * The rows of a group, kept for an aggregate whose result depends on their order.
 *
 * Workers meet a group's rows in any order, so each row is stored as an entry that knows its place.
 * An entry is a header, some bytes of the function's own (the payload), and the call's ORDER BY
 * keys. Entries lie end to end, unaligned, in a held list, so merging two states is appending one
 * list to the other. They are sorted once, when the result is wanted.
 */
#pragma once

#include "exec/aggregate/functions/states.h"
#include "storage/value/packed_values.h"

typedef struct ListEntry {
    uint64_t position;
    uint32_t payload_bytes;
    uint32_t tag; /* the function's own */
} ListEntry;

static inline ListEntry
list_entry_at(const char *at)
{
    ListEntry entry;

    memcpy(&entry, at, sizeof entry);
    return entry;
}

/* Add an entry with these ORDER BY keys. The caller puts `entry.payload_bytes` at *payload. */
Status ordered_list_add(const AggregateContext *context, HeldValue *list, ListEntry entry,
                        const Value *keys, char **payload);

Status ordered_list_merge(const AggregateContext *context, HeldValue *list, const HeldValue *from);

/* What is sorted. Only entries whose abbreviations are equal have to be looked at. */
typedef struct __attribute__((packed, aligned(4))) SortedEntry {
    uint64_t abbreviation; /* of its first key, or its position if there is none */
    uint32_t offset;       /* in the list */
} SortedEntry;

typedef struct SortedEntries {
    SortedEntry *items;
    uint32_t count;
    size_t payload_bytes; /* of them all */
} SortedEntries;

/* Order the entries of a list that has some: by their keys, and then by position. */
Status ordered_list_sort(const AggregateContext *context, const HeldValue *list,
                         SortedEntries *sorted);
void sorted_entries_free(const AggregateContext *context, const SortedEntries *sorted);
