/*
 * Arrays of bytes that may be larger than memory, for work that cannot be divided into partitions
 * or runs because it reaches its data at random: a window's partition, a recursion's rows, a set.
 * paged_array.c explains how they spill.
 *
 * Bytes are copied in and out, so nobody holds a pointer into an array. A failure sticks to the
 * arrays' store: from then on writes do nothing and reads give zeroes. So the callers' loops stay
 * plain, and they call paged_store_check() before they let a result out.
 */
#pragma once

#include "exec/allowance.h"
#include "exec/stats.h"

/* Some arrays with their memory and their file. One thread at a time uses a store. */
typedef struct PagedStore PagedStore;

/* The unit in which an array takes memory: a whole number of pages. */
#define PAGED_CHUNK_BYTES (64 * sizeof((SpillPage *)NULL)->bytes)

typedef struct PagedArray {
    uint64_t size_bytes;
    PagedStore *store;

    /* Private to paged_array.c. */
    uint8_t **chunks;
    size_t nchunks;
    size_t capacity_bytes; /* of the chunks; 0 once the store has spilled or failed */
    uint64_t *extents;     /* their offsets in the file */
    uint32_t nextents;
    struct PagedArray *next; /* of the same store */
} PagedArray;

/* The store keeps to one of `nshares` equal parts of a claimed allowance, and goes with `parent`.
 */
Status paged_store_create(Query *query, Allowance *allowance, uint32_t nshares,
                          MemoryContext *parent, PagedStore **created);

/*
 * The store's owner may use up to half of that part for rows of its own. This says whether it may
 * hold so many bytes from now on. If not, it should move some into an array.
 */
bool paged_store_lets_owner_hold(PagedStore *store, size_t size_bytes);

/* Whether there is room for so many more bytes for a moment. */
bool paged_store_has_room(PagedStore *store, size_t more_bytes);

/* An aset, for buffers that count as the store's. */
MemoryContext *paged_store_memory(const PagedStore *store);

/* The first failure, if any. A store that goes to its file also notices a cancel or a timeout. */
Status paged_store_check(const PagedStore *store, Error *err);
bool paged_store_has_failed(const PagedStore *store);
bool paged_store_has_spilled(const PagedStore *store);

/* For a store that outlives the threads that use it: that one of them is stopped is no failure. */
void paged_store_ignore_stops(PagedStore *store);

/* Make it fail, because an allocation on its behalf has. */
void paged_store_lacks_memory(PagedStore *store);

/* Add what it has spilled to an operator's report. NULL is allowed. */
void paged_store_report(const PagedStore *store, OperatorReport *report);

/* It starts empty. The struct must stay where it is for as long as the store is used. */
void paged_array_init(PagedArray *array, PagedStore *store);

/* Empty it. It keeps its room in the file, and at most one chunk of its memory. */
void paged_array_clear(PagedArray *array);

/* Nothing before `offset` will be used again until the array is cleared, so its memory may go. */
void paged_array_forget_before(PagedArray *array, uint64_t offset);

/* Exchange the contents of two arrays of one store. */
void paged_array_swap(PagedArray *a, PagedArray *b);

void paged_array_append_zeroes(PagedArray *array, uint64_t size_bytes);

/* The cases that the inline functions below leave. */
void paged_array_read_pages(PagedArray *array, uint64_t offset, void *to, size_t size_bytes);
void paged_array_write_pages(PagedArray *array, uint64_t offset, const void *from,
                             size_t size_bytes);
void paged_array_grow_by(PagedArray *array, const void *from, uint64_t size_bytes);

/* Whether these bytes lie together in memory. Small arrays are spared the division. */
static ALWAYS_INLINE bool
paged_array_has_at_hand(const PagedArray *array, uint64_t offset, size_t size_bytes)
{
    uint64_t end = offset + size_bytes;

    return end < array->capacity_bytes &&
           (end < PAGED_CHUNK_BYTES ||
            offset % PAGED_CHUNK_BYTES + size_bytes <= PAGED_CHUNK_BYTES);
}

static ALWAYS_INLINE uint8_t *
paged_array_address(const PagedArray *array, uint64_t offset)
{
    if (offset < PAGED_CHUNK_BYTES)
        return array->chunks[0] + offset;
    return array->chunks[offset / PAGED_CHUNK_BYTES] + offset % PAGED_CHUNK_BYTES;
}

static ALWAYS_INLINE void
paged_array_read(PagedArray *array, uint64_t offset, void *to, size_t size_bytes)
{
    if (LIKELY(paged_array_has_at_hand(array, offset, size_bytes)))
        memcpy(to, paged_array_address(array, offset), size_bytes);
    else
        paged_array_read_pages(array, offset, to, size_bytes);
}

/* Replace bytes that it has. */
static ALWAYS_INLINE void
paged_array_write(PagedArray *array, uint64_t offset, const void *from, size_t size_bytes)
{
    if (LIKELY(paged_array_has_at_hand(array, offset, size_bytes)))
        memcpy(paged_array_address(array, offset), from, size_bytes);
    else
        paged_array_write_pages(array, offset, from, size_bytes);
}

static ALWAYS_INLINE void
paged_array_append(PagedArray *array, const void *from, size_t size_bytes)
{
    if (LIKELY(paged_array_has_at_hand(array, array->size_bytes, size_bytes))) {
        memcpy(paged_array_address(array, array->size_bytes), from, size_bytes);
        array->size_bytes += size_bytes;
    } else {
        paged_array_grow_by(array, from, size_bytes);
    }
}

/* For an array of 64-bit words. */
static ALWAYS_INLINE uint64_t
paged_array_word(PagedArray *array, uint64_t index)
{
    uint64_t word;

    paged_array_read(array, index * sizeof word, &word, sizeof word);
    return word;
}

static ALWAYS_INLINE void
paged_array_set_word(PagedArray *array, uint64_t index, uint64_t word)
{
    paged_array_write(array, index * sizeof word, &word, sizeof word);
}
