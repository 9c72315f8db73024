/*
 * Sorting an index, and searching it.
 *
 * As many entries as there is room for are sorted at a time, and those runs are merged in pairs.
 * Every pass reads and writes in order, so it costs little even when the arrays are on disk.
 *
 * A directory says where the entries with each value of a hash's top bits begin. It is small enough
 * to stay in the cache of pages, and leaves a stretch to search that seldom crosses a page.
 */
#include "exec/paged/paged_index.h"

#include "exec/sort/in_memory/radix.h"

#define MIN_RUN_ENTRIES 256
#define ENTRIES_PER_STRETCH 64

_Static_assert(sizeof(PagedEntry) == sizeof(SortEntry), "an item travels in the place of a row");

void
paged_index_init(PagedIndex *index, PagedStore *store)
{
    paged_array_init(&index->entries, store);
    paged_array_init(&index->spare, store);
}

static Status
sort_runs(PagedIndex *index, uint64_t run_entries)
{
    MemoryContext *memory = paged_store_memory(index->entries.store);
    uint64_t count = paged_index_count(index);
    SortEntry *run;

    TRY_NEW_DIRTY(run, 2 * run_entries, memory);
    for (uint64_t first = 0; first < count; first += run_entries) {
        size_t nentries = MIN(run_entries, count - first);

        paged_array_read(&index->entries, first * sizeof *run, run, nentries * sizeof *run);
        entries_sort_words(run, nentries, run + nentries);
        paged_array_write(&index->entries, first * sizeof *run, run, nentries * sizeof *run);
    }
    context_free(memory, run, 2 * run_entries * sizeof *run);
    return STATUS_OK;
}

/* Append to `spare` the merge of the run from `left` to `middle` and that from there to `end`. */
static void
merge_runs(PagedIndex *index, uint64_t left, uint64_t middle, uint64_t end)
{
    uint64_t next[2] = {left, middle}, ends[2] = {middle, end};
    PagedEntry heads[2] = {paged_index_entry(index, left)};

    if (middle < end)
        heads[1] = paged_index_entry(index, middle);
    for (uint64_t i = left; i < end; i++) {
        bool run = next[0] == middle || (next[1] < end && heads[1].word < heads[0].word);

        paged_array_append(&index->spare, &heads[run], sizeof heads[run]);
        if (++next[run] < ends[run])
            heads[run] = paged_index_entry(index, next[run]);
    }
}

Status
paged_index_sort(PagedIndex *index, Error *err)
{
    PagedStore *store = index->entries.store;
    uint64_t count = paged_index_count(index), run_entries = MIN(count, MAX_SORTED_ENTRIES);

    while (run_entries > MIN_RUN_ENTRIES &&
           !paged_store_has_room(store, 2 * run_entries * sizeof(SortEntry)))
        run_entries = divide_up(run_entries, 2);
    TRY(sort_runs(index, run_entries));
    for (; run_entries < count && !paged_store_has_failed(store); run_entries *= 2) {
        for (uint64_t left = 0; left < count; left += 2 * run_entries)
            merge_runs(index, left, MIN(left + run_entries, count),
                       MIN(left + 2 * run_entries, count));
        paged_array_swap(&index->entries, &index->spare);
        paged_array_clear(&index->spare);
    }
    return paged_store_check(store, err);
}

static uint64_t
stretch_of(const PagedIndex *index, uint64_t hash)
{
    return hash >> (WORD_BITS - index->directory_bits);
}

Status
paged_index_sort_hashes(PagedIndex *index, Error *err)
{
    uint64_t count = paged_index_count(index), place = 0;

    TRY(paged_index_sort(index, err));
    index->directory_bits = MAX(bit_width(count / ENTRIES_PER_STRETCH), 1);
    for (uint64_t stretch = 0; stretch <= (uint64_t)1 << index->directory_bits; stretch++) {
        while (place < count && stretch_of(index, paged_index_entry(index, place).word) < stretch)
            place++;
        paged_array_append(&index->spare, &place, sizeof place);
    }
    return paged_store_check(index->entries.store, err);
}

/* The first place from `low` to `high` whose word is above the hash or, if `or_equal`, is it. */
static uint64_t
search(PagedIndex *index, uint64_t hash, bool or_equal, uint64_t low, uint64_t high)
{
    while (low < high) {
        uint64_t middle = low + (high - low) / 2, word = paged_index_entry(index, middle).word;

        if (word > hash || (or_equal && word == hash))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void
paged_index_find(PagedIndex *index, uint64_t hash, uint64_t *first, uint64_t *end)
{
    uint64_t stretch = stretch_of(index, hash);
    uint64_t low = paged_array_word(&index->spare, stretch);
    uint64_t high = paged_array_word(&index->spare, stretch + 1);

    *first = search(index, hash, true, low, high);
    *end = search(index, hash, false, *first, high);
}
