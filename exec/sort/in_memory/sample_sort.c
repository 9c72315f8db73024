/*
 * The sample sort (after Sanders and Winkel, "Super Scalar Sample Sort", ESA 2004).
 *
 * A sample of the tuples gives splitters (splitters.h), and the workers distribute the tuples into
 * the buckets between them (distribute.c). A bucket that is still large is split in the same way.
 * The buckets are then in order, but the tuples within each are not. That last step, a radix sort
 * (radix.h), is left to the thread that reads the bucket, which finds the result in its cache.
 * Buckets outside the wanted ranks are counted and nothing more, so an OFFSET is cheap.
 *
 * The items that are put in order are pointers to the tuples or, if those are narrow, copies of
 * them. Copying a narrow tuple costs less than the cache miss of following a pointer to it later.
 */
#include "exec/sort/in_memory/sample_sort.h"

/* The aim for a bucket, whose entries and their scratch then take 512 kB. */
#define BUCKET_ROWS 16384

/* A bucket of up to this many times the aim is not split again. */
#define BUCKET_SLACK 8
#define MAX_BUCKET_ROWS ((uint64_t)BUCKET_SLACK * BUCKET_ROWS)

/* What is still large after this many splits, one within another, is sorted by one thread. */
#define MAX_SPLIT_DEPTH 8

/* When the sorted rows go into a table, a key range then fills most of a row group. */
#define BUCKETS_PER_RANGE 2

/* Tuples up to the first width are copied, and those up to the second if memory is spare. */
#define NARROW_ROW_BYTES 40
#define MAX_MOVED_ROW_BYTES 96

/* Adjacent ranks. Only the thread that reads them sorts them, and writes `common_bits`. */
struct SortBucket {
    uint64_t start, end;
    uint64_t common_bits; /* its keys agree in these; all the key's bits if it is sorted */
};

/* ---- Sizes */

/* A small morsel_size makes buckets small too, so that tests reach all of this with few rows. */
static uint64_t
bucket_rows(const SampleSort *sort)
{
    return MIN(BUCKET_ROWS, MAX(sort->query->settings.morsel_size, 8));
}

/* No bucket keeps over a quarter of an input that is split, as sample_sort_bytes() assumes. */
static uint64_t
max_bucket_rows(const SampleSort *sort)
{
    uint64_t most = BUCKET_SLACK * bucket_rows(sort);

    return sort->input.nrows > most ? MIN(most, sort->input.nrows / 4) : most;
}

/* The tuples' copies and bucket numbers, and what sorting `nsorted` of them at a time takes. */
static size_t
moving_bytes(uint64_t nrows, uint32_t row_bytes, uint64_t nsorted)
{
    return nrows * (row_bytes + sizeof(uint16_t)) +
           nsorted * (sizeof(SortEntry) + MAX(row_bytes, sizeof(SortEntry)));
}

/* This never falls as `nrows` rises, so a sort that is given more memory holds more tuples. */
size_t
sample_sort_bytes(uint64_t nrows, uint32_t row_bytes)
{
    size_t splitting_bytes = nrows * (sizeof(uint8_t *) + sizeof(uint16_t));
    size_t sorting_bytes = MIN(nrows, MAX_BUCKET_ROWS) * 2 * sizeof(SortEntry);
    size_t with_pointers = nrows * sizeof(uint8_t *) + MAX(splitting_bytes, sorting_bytes);

    if (row_bytes > NARROW_ROW_BYTES)
        return with_pointers;
    return MAX(with_pointers, moving_bytes(nrows, row_bytes, MIN(nrows / 4, MAX_BUCKET_ROWS)));
}

static bool
should_move_rows(const SampleSort *sort)
{
    uint64_t nrows = sort->input.nrows;
    uint64_t nsorted = MIN(nrows, max_bucket_rows(sort) * sort->nworkers);
    size_t allowed_bytes = sample_sort_bytes(nrows, sort->row_bytes) + sort->spare_bytes;

    return !sort->keeps_input && sort->row_bytes <= MAX_MOVED_ROW_BYTES &&
           moving_bytes(nrows, sort->row_bytes, nsorted) <= allowed_bytes &&
           query_takes_path(sort->query, FAST_MOVED_ROWS);
}

/* ---- Splitting into buckets */

static bool
is_sorted(const SampleSort *sort, const SortBucket *bucket)
{
    return bucket->common_bits >= sort->key.nbits;
}

static Rows
items_at(const SampleSort *sort, uint64_t rank, uint32_t count)
{
    uint8_t *first = sort->items + rank * sort->item_bytes;

    if (sort->item_kind == ITEMS_ROWS)
        return (Rows){.first = first, .stride = sort->row_bytes, .count = count};
    return rows_at((uint8_t *const *)first, count);
}

/* A copy of a bucket's items, since splitting the bucket overwrites them. */
typedef struct BucketCopy {
    const SampleSort *sort;
    uint64_t first_rank;
    TupleSequence tuples;
} BucketCopy;

static Status
copy_slice_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const BucketCopy *copy = argument;
    const TupleSlice *to = &copy->tuples.slices[task];
    uint32_t count = (uint32_t)MIN(to->rows.count, copy->tuples.nrows - to->first);
    Rows from = items_at(copy->sort, copy->first_rank + to->first, count);

    (void)worker;
    if (from.pointers != NULL) {
        memcpy((void *)to->rows.pointers, (const void *)from.pointers, count * sizeof(uint8_t *));
    } else {
        for (uint32_t i = 0; i < count; i++)
            row_copy(rows_get(&to->rows, i), rows_get(&from, i), from.stride);
    }
    return query_check(copy->sort->query, err);
}

/* Moved rows are copied over the input's tuples, which the first split has made redundant. */
static Status
copy_bucket(const SampleSort *sort, SortBucket bucket, MemoryContext *memory, TupleSequence *tuples,
            Error *err)
{
    uint64_t nrows = bucket.end - bucket.start;
    uint8_t **pointers;

    *tuples = (TupleSequence){.nrows = nrows};
    if (sort->item_kind == ITEMS_ROWS) {
        tuples->slices = sort->input.slices;
        tuples->nslices = (size_t)(sequence_find(&sort->input, nrows - 1) - tuples->slices) + 1;
    } else {
        tuples->nslices = divide_up(nrows, BUCKET_ROWS);
        TRY_NEW_DIRTY(tuples->slices, tuples->nslices, memory);
        TRY_NEW_DIRTY(pointers, nrows, memory);
        for (uint64_t first = 0; first < nrows; first += BUCKET_ROWS)
            tuples->slices[first / BUCKET_ROWS] =
                (TupleSlice){.rows = rows_at(pointers + first, BUCKET_ROWS), .first = first};
    }
    return parallel_for(sort->query, sort->nworkers, tuples->nslices, copy_slice_task,
                        &(BucketCopy){sort, bucket.start, *tuples}, err);
}

/*
 * Add the bucket to the sort's list, split into smaller ones if it is large. At depth 0 it is the
 * whole input, which has no items yet.
 */
static Status
add_bucket(SampleSort *sort, SortBucket bucket, uint32_t depth, Error *err)
{
    uint64_t nrows = bucket.end - bucket.start, *starts;
    TupleSequence tuples = sort->input;
    MemoryContext *memory, *scratch;
    Splitters splitters;

    if (is_sorted(sort, &bucket) || nrows <= max_bucket_rows(sort) || depth == MAX_SPLIT_DEPTH) {
        TRY_APPEND(sort->buckets, sort->nbuckets, bucket, sort->memory);
        return STATUS_OK;
    }
    TRY_ALLOC(memory, context_create(sort->memory, CONTEXT_BUMP, "Sort buckets"));
    TRY_ALLOC(scratch, context_create(memory, CONTEXT_BUMP, "Sort scratch"));
    if (depth > 0)
        TRY(copy_bucket(sort, bucket, scratch, &tuples, err));
    TRY(splitters_choose(&splitters, sort->query, &sort->key, bucket.common_bits, &tuples,
                         divide_up(nrows, bucket_rows(sort)), memory));
    TRY_NEW_DIRTY(starts, splitters.nbuckets + 1, memory);
    TRY(distribute_tuples(sort, &splitters, &tuples, bucket.start, scratch, starts, err));
    context_delete(scratch);

    for (uint32_t i = 0; i < splitters.nbuckets; i++) {
        SortBucket part = {starts[i], starts[i + 1], splitters_common_bits(&splitters, i)};
        bool is_wanted = MAX(part.start, sort->start) < MIN(part.end, sort->end);

        if (is_wanted)
            TRY(add_bucket(sort, part, depth + 1, err));
    }
    context_delete(memory);
    return STATUS_OK;
}

static void
point_at_input(const SampleSort *sort)
{
    uint8_t **pointer = (uint8_t **)sort->items;

    for (size_t i = 0; i < sort->input.nslices; i++) {
        Rows rows = sort->input.slices[i].rows;

        for (uint32_t k = 0; k < rows.count; k++)
            *pointer++ = rows_get(&rows, k);
    }
}

Status
sample_sort_distribute(SampleSort *sort, Error *err)
{
    uint64_t nrows = sort->input.nrows;
    bool is_one_bucket = nrows <= max_bucket_rows(sort);
    bool is_presorted;

    sort->end = MIN(sort->end, nrows);
    TRY(presorted_check(sort, &is_presorted, err));
    if (is_presorted || sort->key.nbits == 0) {
        sort->item_kind = ITEMS_NONE;
        return add_bucket(sort, (SortBucket){0, nrows, sort->key.nbits}, 0, err);
    }
    if (sort->start >= sort->end)
        return STATUS_OK;

    sort->item_kind = !is_one_bucket && should_move_rows(sort) ? ITEMS_ROWS : ITEMS_POINTERS;
    sort->item_bytes = sort->item_kind == ITEMS_ROWS ? sort->row_bytes : sizeof(uint8_t *);
    TRY_NEW_DIRTY(sort->items, nrows * sort->item_bytes + ROW_PADDING_BYTES, sort->memory);
    if (is_one_bucket)
        point_at_input(sort);
    return add_bucket(sort, (SortBucket){.end = nrows}, 0, err);
}

/* ---- Sorting and reading buckets */

static Status
sort_bucket(const SampleSort *sort, SortBucket *bucket, MemoryContext *memory)
{
    size_t count = bucket->end - bucket->start;
    size_t size_bytes = count * (sizeof(SortEntry) + MAX(sizeof(SortEntry), sort->item_bytes));
    SortEntry *entries;
    uint8_t *items;
    void *scratch; /* first for the radix sort, and then for moved rows on their way to `items` */

    if (is_sorted(sort, bucket))
        return STATUS_OK;
    if (count > MAX_SORTED_ENTRIES)
        return STATUS_NO_MEMORY;
    TRY_ALLOC(entries, context_alloc(memory, size_bytes));
    scratch = entries + count;
    entries_fill(&sort->key, bucket->common_bits, items_at(sort, bucket->start, (uint32_t)count),
                 entries);
    entries_sort(&sort->key, bucket->common_bits, entries, count, scratch);

    items = sort->items + bucket->start * sort->item_bytes;
    if (sort->item_kind == ITEMS_ROWS) {
        size_t row_bytes = sort->row_bytes;

        for (size_t i = 0; i < count; i++)
            row_copy((uint8_t *)scratch + i * row_bytes, entries[i].row, row_bytes);
        memcpy(items, scratch, count * row_bytes);
    } else {
        for (size_t i = 0; i < count; i++)
            ((uint8_t **)items)[i] = entries[i].row;
    }
    context_free(memory, entries, size_bytes);
    bucket->common_bits = sort->key.nbits;
    return STATUS_OK;
}

/* The last bucket that starts at or before `rank`. */
static SortBucket *
bucket_at(const SampleSort *sort, uint64_t rank)
{
    SortBucket *bucket = sort->buckets;

    for (size_t n = sort->nbuckets; n > 1; n -= n / 2)
        bucket += bucket[n / 2].start <= rank ? n / 2 : 0;
    return bucket;
}

/* Tuples that span several slices are listed in `pointers`. */
static Rows
read_input(const SampleSort *sort, uint64_t rank, uint32_t count, uint8_t **pointers)
{
    for (uint32_t done = 0; done < count;) {
        Rows rows = sequence_read(&sort->input, rank + done, count - done);

        if (rows.count == count)
            return rows;
        for (uint32_t i = 0; i < rows.count; i++)
            pointers[done++] = rows_get(&rows, i);
    }
    return rows_at(pointers, count);
}

Status
sample_sort_read(SampleSort *sort, uint64_t rank, uint32_t count, uint8_t **pointers,
                 MemoryContext *scratch, Rows *rows)
{
    SortBucket *last = bucket_at(sort, rank + count - 1);

    for (SortBucket *bucket = bucket_at(sort, rank); bucket <= last; bucket++)
        TRY(sort_bucket(sort, bucket, scratch));
    *rows = sort->item_kind == ITEMS_NONE ? read_input(sort, rank, count, pointers)
                                          : items_at(sort, rank, count);
    return STATUS_OK;
}

/* ---- Cutting key ranges */

static Status
sort_bucket_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    SampleSort *sort = argument;
    MemoryContext *memory;

    (void)worker;
    TRY_ALLOC(memory, context_create(sort->memory, CONTEXT_BUMP, "Sort scratch"));
    TRY(sort_bucket(sort, &sort->buckets[task], memory));
    context_delete(memory);
    return query_check(sort->query, err);
}

static const uint8_t *
row_at(const SampleSort *sort, uint64_t rank)
{
    Rows rows = sort->item_kind == ITEMS_NONE ? sequence_read(&sort->input, rank, 1)
                                              : items_at(sort, rank, 1);

    return rows_get(&rows, 0);
}

/* The rank after the last tuple that agrees in `group` with the one at `rank`: a binary search. */
static uint64_t
group_end(const SampleSort *sort, const NormalisedKey *group, uint64_t rank)
{
    const uint8_t *member = row_at(sort, rank);
    uint64_t low = rank + 1, high = sort->end;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (key_compare(group, 0, member, row_at(sort, middle)) == 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Status
sample_sort_cut(SampleSort *sort, const NormalisedKey *group, uint64_t **starts, uint64_t *nranges,
                Error *err)
{
    uint64_t rank = sort->start, *list = NULL;
    size_t count = 0;

    if (group != NULL)
        TRY(parallel_for(sort->query, sort->nworkers, sort->nbuckets, sort_bucket_task, sort, err));
    TRY_APPEND(list, count, rank, sort->memory);
    while (rank < sort->end) {
        uint64_t aim = rank + BUCKETS_PER_RANGE * bucket_rows(sort);
        const SortBucket *bucket = bucket_at(sort, aim);

        /* A bucket that is still to be sorted must go to one thread whole. */
        rank = MIN(is_sorted(sort, bucket) ? aim : bucket->end, sort->end);
        if (group != NULL)
            rank = group_end(sort, group, rank - 1);
        TRY_APPEND(list, count, rank, sort->memory);
    }
    *starts = list;
    *nranges = count - 1;
    return STATUS_OK;
}

Status
sort_rows(const Query *query, uint32_t nworkers, const KeyColumn *keys, uint32_t nkeys,
          MemoryContext *memory, Rows *rows, Error *err)
{
    uint32_t nrows = rows->count;
    TupleSlice slice = {.rows = *rows};
    SampleSort sort = {
        .query = query,
        .memory = memory,
        .nworkers = nworkers,
        .row_bytes = (uint32_t)rows->stride,
        .input = {.slices = &slice, .nslices = 1, .nrows = nrows},
        .end = nrows,
    };
    NormalisedKey *prefixes;

    TRY_NEW_DIRTY(prefixes, nkeys + 1, memory);
    TRY(normalised_key_init(prefixes, keys, nkeys, memory));
    sort.key = prefixes[nkeys];
    TRY(sample_sort_distribute(&sort, err));
    TRY(parallel_for(query, nworkers, sort.nbuckets, sort_bucket_task, &sort, err));
    if (sort.item_kind != ITEMS_NONE)
        *rows = items_at(&sort, 0, nrows);
    return STATUS_OK;
}
