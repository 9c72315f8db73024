/*
 * An index that may be larger than memory: entries of a word and a number, which are added, sorted
 * by their words, and then only read.
 */
#pragma once

#include "exec/paged/paged_array.h"

typedef struct PagedEntry {
    uint64_t word;
    uint64_t item; /* such as the number of a row */
} PagedEntry;

typedef struct PagedIndex {
    PagedArray entries;
    PagedArray spare; /* for merging, and afterwards the directory */
    uint32_t directory_bits;
} PagedIndex;

/* The struct must stay where it is. */
void paged_index_init(PagedIndex *index, PagedStore *store);

static inline void
paged_index_clear(PagedIndex *index)
{
    paged_array_clear(&index->entries);
}

static inline void
paged_index_add(PagedIndex *index, uint64_t word, uint64_t item)
{
    paged_array_append(&index->entries, &(PagedEntry){word, item}, sizeof(PagedEntry));
}

static inline uint64_t
paged_index_count(const PagedIndex *index)
{
    return index->entries.size_bytes / sizeof(PagedEntry);
}

static inline PagedEntry
paged_index_entry(PagedIndex *index, uint64_t place)
{
    PagedEntry entry;

    paged_array_read(&index->entries, place * sizeof entry, &entry, sizeof entry);
    return entry;
}

/* Entries with equal words keep their order. This also checks the store. */
Status paged_index_sort(PagedIndex *index, Error *err);

/* The same, and prepare for paged_index_find(), which is fast if the words are hashes. */
Status paged_index_sort_hashes(PagedIndex *index, Error *err);

/* The entries with this hash are those from *first to below *end. */
void paged_index_find(PagedIndex *index, uint64_t hash, uint64_t *first, uint64_t *end);
