/*
 * Arrays that spill a page at a time.
 *
 * While a store's arrays fit in its allowance, each is a list of chunks of memory. The first chunk
 * doubles until it has the full size, so a small array is cheap and a large one is never copied.
 * When an array cannot grow, the store spills: it writes them all to a file, frees them, and from
 * then on reaches them through a cache of pages, as a kernel does with virtual memory. Reading or
 * writing in order then costs a system call for each page, and reaching at random costs up to two
 * for each access.
 *
 * Nothing in memory then grows with the data. An array lies in the file as extents, each twice the
 * size of the one before, so a few dozen offsets locate any page:
 *
 *      extent    0         1          2           3
 *      pages     0 to 3    4 to 11    12 to 27    28 to 59
 *
 * The cache is set-associative. A page can lie only in one set of a few frames, and takes the one
 * there that has gone unused for longest.
 */
#include "exec/paged/paged_array.h"

#include "storage/rows/row_layout.h"

#define PAGE_DATA_BYTES (sizeof((SpillPage *)NULL)->bytes)
#define FIRST_EXTENT_PAGES 4
#define FRAMES_PER_SET 4

/* A window reads several arrays in several places at once, and each place needs its page. */
#define MIN_CACHE_SETS 8

#define MIN_CAPACITY_BYTES 256
#define NO_PAGE UINT64_MAX

typedef struct PageFrame {
    uint64_t offset; /* of its page in the file, or NO_PAGE */
    uint64_t last_use;
    bool is_dirty;
} PageFrame;

typedef enum PageUse {
    PAGE_READ,
    PAGE_CHANGE,
    PAGE_BEGIN, /* it lies past the end of its array, so there is nothing to read */
} PageUse;

struct PagedStore {
    Query *query;
    Allowance *allowance;
    uint32_t nshares;
    MemoryContext *memory;
    size_t owner_bytes;
    PagedArray *arrays;

    /* NULL until it spills. */
    SpillFile *file;
    PageFrame *frames;
    SpillPage *pages; /* by frame */
    uint32_t nsets;
    uint64_t nuses;

    bool ignores_stops;
    Status status;
    Error error;
};

/* ---- The store and its allowance */

Status
paged_store_create(Query *query, Allowance *allowance, uint32_t nshares, MemoryContext *parent,
                   PagedStore **created)
{
    MemoryContext *memory;
    PagedStore *store;

    TRY_ALLOC(memory, context_create(parent, CONTEXT_ASET, "Paged arrays"));
    TRY_NEW(store, memory);
    store->query = query;
    store->allowance = allowance;
    store->nshares = nshares;
    store->memory = memory;
    error_clear(&store->error);
    *created = store;
    return STATUS_OK;
}

static bool
share_has_room(PagedStore *store, size_t held_bytes, size_t more_bytes)
{
    return !allowance_should_spill(store->allowance, store->nshares * held_bytes,
                                   store->nshares * more_bytes);
}

bool
paged_store_lets_owner_hold(PagedStore *store, size_t size_bytes)
{
    store->owner_bytes = size_bytes;
    return share_has_room(store, size_bytes + MAX(size_bytes, context_bytes(store->memory)), 0);
}

bool
paged_store_has_room(PagedStore *store, size_t more_bytes)
{
    return share_has_room(store, store->owner_bytes + context_bytes(store->memory), more_bytes);
}

MemoryContext *
paged_store_memory(const PagedStore *store)
{
    return store->memory;
}

Status
paged_store_check(const PagedStore *store, Error *err)
{
    if (store->status != STATUS_OK)
        *err = store->error;
    return store->status;
}

bool
paged_store_has_failed(const PagedStore *store)
{
    return store->status != STATUS_OK;
}

bool
paged_store_has_spilled(const PagedStore *store)
{
    return store->file != NULL;
}

void
paged_store_ignore_stops(PagedStore *store)
{
    store->ignores_stops = true;
}

static void
free_chunks(PagedArray *array)
{
    MemoryContext *memory = array->store->memory;

    if (array->nchunks == 0)
        return;
    for (size_t i = 0; i < array->nchunks; i++)
        context_free(memory, array->chunks[i], MIN(array->capacity_bytes, PAGED_CHUNK_BYTES));
    context_free(memory, (void *)array->chunks,
                 next_power_of_two(array->nchunks) * sizeof *array->chunks);
    array->chunks = NULL;
    array->nchunks = array->capacity_bytes = 0;
}

/* Without their chunks, the arrays send every access to copy_pages(), which sees the status. */
static void
note_status(PagedStore *store, Status status)
{
    if (status == STATUS_OK || store->status != STATUS_OK)
        return;
    store->status = status;
    for (PagedArray *array = store->arrays; array != NULL; array = array->next)
        free_chunks(array);
}

void
paged_store_lacks_memory(PagedStore *store)
{
    note_status(store, STATUS_NO_MEMORY);
}

void
paged_store_report(const PagedStore *store, OperatorReport *report)
{
    uint64_t size_bytes = 0;
    SpillTotals totals;

    if (store == NULL || store->file == NULL)
        return;
    totals = spill_totals(store->file);
    report->spilled.size_bytes += totals.size_bytes;
    report->spilled.stored_bytes += totals.stored_bytes;

    /* An array's extents are as large as it has ever been, or up to twice that. */
    for (const PagedArray *array = store->arrays; array != NULL; array = array->next)
        size_bytes +=
            (((uint64_t)1 << array->nextents) - 1) * FIRST_EXTENT_PAGES * SPILL_PAGE_BYTES;
    report->wanted_bytes = MAX(report->wanted_bytes, store->nshares * size_bytes);
}

/* ---- Pages */

/* Pages are first used in order, so at most one extent is missing. */
static ALWAYS_INLINE Status
locate_page(PagedArray *array, uint64_t page, uint64_t *offset)
{
    PagedStore *store = array->store;
    uint32_t extent = 63 - (uint32_t)__builtin_clzll(page / FIRST_EXTENT_PAGES + 1);
    uint64_t npages = (uint64_t)FIRST_EXTENT_PAGES << extent;

    if (UNLIKELY(extent == array->nextents)) {
        TRY(spill_reserve_pages(store->file, npages, offset, &store->error));
        TRY_APPEND(array->extents, array->nextents, *offset, store->memory);
    }
    *offset = array->extents[extent] + (page - (npages - FIRST_EXTENT_PAGES)) * SPILL_PAGE_BYTES;
    return STATUS_OK;
}

static NO_INLINE Status
replace_page(PagedStore *store, size_t first_frame, uint64_t offset, PageUse use, size_t *taken)
{
    size_t oldest = first_frame;
    PageFrame *frame;

    for (size_t i = first_frame; i < first_frame + FRAMES_PER_SET; i++)
        oldest = store->frames[i].last_use < store->frames[oldest].last_use ? i : oldest;
    frame = &store->frames[oldest];
    if (!store->ignores_stops)
        TRY(query_check(store->query, &store->error));
    if (frame->is_dirty)
        TRY(spill_write_page(store->file, frame->offset, &store->pages[oldest], &store->error));
    *frame = (PageFrame){.offset = offset};
    *taken = oldest;
    if (use != PAGE_BEGIN)
        return spill_read_page(store->file, offset, &store->pages[oldest], &store->error);

    /* The whole page is written out later, and must not show what the memory held before. */
    memset(&store->pages[oldest], 0, sizeof(SpillPage));
    return STATUS_OK;
}

/* The bytes of a page, which stay where they are until the next call. */
static ALWAYS_INLINE Status
use_page(PagedArray *array, uint64_t page, PageUse use, uint8_t **bytes)
{
    PagedStore *store = array->store;
    size_t first_frame, frame;
    uint64_t offset;

    if (store->file == NULL) {
        *bytes = paged_array_address(array, page * PAGE_DATA_BYTES);
        return STATUS_OK;
    }
    TRY(locate_page(array, page, &offset));
    first_frame = (size_t)((uint32_t)(offset / SPILL_PAGE_BYTES) % store->nsets) * FRAMES_PER_SET;
    frame = first_frame;
    while (frame < first_frame + FRAMES_PER_SET && store->frames[frame].offset != offset)
        frame++;
    if (frame == first_frame + FRAMES_PER_SET)
        TRY(replace_page(store, first_frame, offset, use, &frame));
    store->frames[frame].last_use = ++store->nuses;
    store->frames[frame].is_dirty |= use != PAGE_READ;
    *bytes = store->pages[frame].bytes;
    return STATUS_OK;
}

/* Copy from the array to `to` or, if that is NULL, into the array from `from` or from zeroes. */
static ALWAYS_INLINE Status
copy_pages(PagedArray *array, uint64_t offset, uint8_t *to, const uint8_t *from,
           uint64_t size_bytes)
{
    TRY(array->store->status);
    for (uint64_t done = 0; done < size_bytes;) {
        uint64_t page = (offset + done) / PAGE_DATA_BYTES,
                 place = (offset + done) % PAGE_DATA_BYTES;
        size_t count = MIN(size_bytes - done, PAGE_DATA_BYTES - place);
        PageUse change = page * PAGE_DATA_BYTES >= array->size_bytes ? PAGE_BEGIN : PAGE_CHANGE;
        uint8_t *bytes;

        TRY(use_page(array, page, to != NULL ? PAGE_READ : change, &bytes));
        if (to != NULL)
            row_copy(to + done, bytes + place, count);
        else if (from != NULL)
            row_copy(bytes + place, from + done, count);
        else
            memset(bytes + place, 0, count);
        done += count;
    }
    return STATUS_OK;
}

void
paged_array_read_pages(PagedArray *array, uint64_t offset, void *to, size_t size_bytes)
{
    Status status = copy_pages(array, offset, to, NULL, size_bytes);

    if (UNLIKELY(status != STATUS_OK)) {
        note_status(array->store, status);
        memset(to, 0, size_bytes);
    }
}

void
paged_array_write_pages(PagedArray *array, uint64_t offset, const void *from, size_t size_bytes)
{
    note_status(array->store, copy_pages(array, offset, NULL, from, size_bytes));
}

/* ---- Spilling and growing */

static Status
write_out(PagedArray *array)
{
    PagedStore *store = array->store;
    SpillPage page = {0};

    for (uint64_t done = 0; done < array->size_bytes; done += PAGE_DATA_BYTES) {
        uint64_t offset;

        TRY(query_check(store->query, &store->error));
        TRY(locate_page(array, done / PAGE_DATA_BYTES, &offset));
        if (array->chunks[done / PAGED_CHUNK_BYTES] == NULL)
            continue; /* it has been forgotten */
        memcpy(page.bytes, paged_array_address(array, done),
               MIN(array->size_bytes - done, PAGE_DATA_BYTES));
        TRY(spill_write_page(store->file, offset, &page, &store->error));
    }
    free_chunks(array);
    return STATUS_OK;
}

/* The cache takes the place of the arrays: most of the half that the owner may not have. */
static Status
spill_store(PagedStore *store)
{
    size_t free_bytes, cache_bytes, nframes;

    TRY(spill_create(&store->query->spill, store->memory, &store->file));
    for (PagedArray *array = store->arrays; array != NULL; array = array->next)
        TRY(write_out(array));
    free_bytes = allowance_reserve(store->allowance, SIZE_MAX) / store->nshares;
    free_bytes -= MIN(free_bytes, context_bytes(store->memory));
    cache_bytes = free_bytes / 16 * 7;
    store->nsets = (uint32_t)MAX(cache_bytes / SPILL_PAGE_BYTES / FRAMES_PER_SET, MIN_CACHE_SETS);
    nframes = (size_t)store->nsets * FRAMES_PER_SET;
    TRY_NEW_DIRTY(store->pages, nframes, store->memory);
    TRY_NEW_DIRTY(store->frames, nframes, store->memory);
    for (size_t i = 0; i < nframes; i++)
        store->frames[i] = (PageFrame){.offset = NO_PAGE};
    return STATUS_OK;
}

/* Double the first chunk, or add another. */
static Status
take_memory(PagedArray *array)
{
    PagedStore *store = array->store;
    size_t old_bytes = array->capacity_bytes < PAGED_CHUNK_BYTES ? array->capacity_bytes : 0;
    size_t new_bytes = MIN(MAX(2 * array->capacity_bytes, MIN_CAPACITY_BYTES), PAGED_CHUNK_BYTES);
    uint8_t *chunk;

    if (!paged_store_has_room(store, new_bytes))
        return STATUS_NO_MEMORY;
    TRY_ALLOC(chunk, context_resize(store->memory, old_bytes > 0 ? array->chunks[0] : NULL,
                                    old_bytes, new_bytes));
    if (old_bytes > 0)
        array->chunks[0] = chunk;
    else
        TRY_APPEND(array->chunks, array->nchunks, chunk, store->memory);
    array->capacity_bytes += new_bytes - old_bytes;
    return STATUS_OK;
}

void
paged_array_grow_by(PagedArray *array, const void *from, uint64_t size_bytes)
{
    PagedStore *store = array->store;

    while (store->file == NULL && store->status == STATUS_OK &&
           array->capacity_bytes < array->size_bytes + size_bytes) {
        if (take_memory(array) != STATUS_OK)
            note_status(store, spill_store(store));
    }
    paged_array_write_pages(array, array->size_bytes, from, size_bytes);
    array->size_bytes += size_bytes;
}

void
paged_array_append_zeroes(PagedArray *array, uint64_t size_bytes)
{
    paged_array_grow_by(array, NULL, size_bytes);
}

void
paged_array_init(PagedArray *array, PagedStore *store)
{
    *array = (PagedArray){.store = store, .next = store->arrays};
    store->arrays = array;
}

void
paged_array_clear(PagedArray *array)
{
    array->size_bytes = 0;
    if (array->nchunks > 1)
        free_chunks(array);
}

/* The last chunk stays, so that an array with only one is never without it. */
void
paged_array_forget_before(PagedArray *array, uint64_t offset)
{
    size_t end = MIN(offset / PAGED_CHUNK_BYTES, MAX(array->nchunks, 1) - 1);

    for (; end > 0 && array->chunks[end - 1] != NULL; end--) {
        context_free(array->store->memory, array->chunks[end - 1], PAGED_CHUNK_BYTES);
        array->chunks[end - 1] = NULL;
    }
}

void
paged_array_swap(PagedArray *a, PagedArray *b)
{
    PagedArray old_a = *a, old_b = *b;

    *a = old_b;
    *b = old_a;
    a->next = old_a.next;
    b->next = old_b.next;
}
