/* Dealing rows into key ranges, sorting a range, and cutting ranges into morsels. */
#include "exec/sort/ordering.h"

/* The entries of a range, and their scratch, then take 512 kB. */
#define RANGE_ROWS 16384

/* A bucket of up to this many times the aim is sorted whole. */
#define RANGE_SLACK 8
#define MAX_RANGE_ROWS ((uint64_t)RANGE_SLACK * RANGE_ROWS)

/* Memory is set aside to move rows up to the first width; up to the second, spare is used. */
#define NARROW_ROW_BYTES 40
#define MAX_MOVED_ROW_BYTES 96

/* A morsel then fills most of a row group of a table. */
#define MORSEL_RANGES 2

#define TASKS_PER_WORKER 8
#define MAX_DEALS 8 /* one within another; what is left after them is sorted by one thread */

/* Adjacent ranks. Only the thread that has the range's morsel touches it. */
struct KeyRange {
    uint64_t start, end;
    uint64_t position; /* its rows agree before this, so at the code's end they are sorted */
};

/* One dealing of rows into buckets. Each task takes a stretch of the rows. */
typedef struct Deal {
    Ordering *ordering;
    Chunks chunks;
    uint64_t first_rank;
    Splitters splitters;
    uint32_t ntasks;
    uint16_t *buckets; /* of each row */
    uint64_t *counts;  /* by task and bucket: first the number of rows, then the next rank */
    uint64_t *starts;  /* the first rank of each bucket, and the end */
    uint32_t first_wanted, nwanted; /* the buckets that hold wanted ranks */
} Deal;

static uint64_t
range_rows(const Ordering *ordering)
{
    return MIN(RANGE_ROWS, MAX(ordering->query->settings.morsel_size, 8));
}

/* The rows' copies and their buckets, and what sorting one range of `nsorted` takes. */
static size_t
moving_bytes(uint64_t nrows, uint32_t row_bytes, uint64_t nsorted)
{
    return nrows * (row_bytes + sizeof(uint16_t)) +
           nsorted * (sizeof(SortEntry) + MAX(row_bytes, sizeof(SortEntry)));
}

/* It grows without a step, so more memory always holds more rows. */
size_t
ordering_bytes(uint64_t nrows, uint32_t row_bytes)
{
    size_t dealing_bytes = nrows * (sizeof(uint8_t *) + sizeof(uint16_t));
    size_t sorting_bytes = MIN(nrows, MAX_RANGE_ROWS) * 2 * sizeof(SortEntry);
    size_t with_pointers = nrows * sizeof(uint8_t *) + MAX(dealing_bytes, sorting_bytes);

    if (row_bytes > NARROW_ROW_BYTES)
        return with_pointers;
    return MAX(with_pointers, moving_bytes(nrows, row_bytes, MIN(nrows / 4, MAX_RANGE_ROWS)));
}

static size_t
item_bytes(const Ordering *ordering)
{
    return ordering->moves_rows ? ordering->row_bytes : sizeof(uint8_t *);
}

static Rows
items_at(const Ordering *ordering, uint64_t rank, uint32_t count)
{
    uint8_t *first = ordering->items + rank * item_bytes(ordering);

    if (ordering->moves_rows)
        return (Rows){.first = first, .stride = ordering->row_bytes, .count = count};
    return rows_at((uint8_t *const *)first, count);
}

static uint64_t
task_start(const Deal *deal, uint64_t task)
{
    return deal->chunks.nrows * task / deal->ntasks;
}

static Status
count_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Deal *deal = argument;
    uint64_t *counts = deal->counts + task * deal->splitters.nbuckets;
    uint64_t end = task_start(deal, task + 1);

    (void)worker;
    memset(counts, 0, deal->splitters.nbuckets * sizeof *counts);
    for (uint64_t index = task_start(deal, task), nblocks = 0; index < end; nblocks++) {
        Rows rows = chunks_read(&deal->chunks, index, MIN(end - index, KEY_BLOCK_ROWS));
        uint16_t *buckets = deal->buckets + index;

        if (nblocks % 64 == 0)
            TRY(query_check(deal->ordering->query, err));
        splitters_classify(&deal->splitters, rows, buckets);
        for (uint32_t i = 0; i < rows.count; i++)
            counts[buckets[i]]++;
        index += rows.count;
    }
    return STATUS_OK;
}

/* Turn counts into ranks: by bucket and then by task, which keeps the deal stable. */
static void
assign_ranks(Deal *deal)
{
    uint64_t rank = deal->first_rank;
    uint32_t nbuckets = deal->splitters.nbuckets;

    for (uint32_t bucket = 0; bucket < nbuckets; bucket++) {
        deal->starts[bucket] = rank;
        for (uint32_t task = 0; task < deal->ntasks; task++) {
            uint64_t *count = &deal->counts[task * nbuckets + bucket], nrows = *count;

            *count = rank;
            rank += nrows;
        }
        if (rank <= deal->ordering->start)
            deal->first_wanted++;
        else if (deal->starts[bucket] < deal->ordering->end)
            deal->nwanted++;
    }
    deal->starts[nbuckets] = rank;
}

static ALWAYS_INLINE void
deal_loop(const Deal *deal, Rows rows, const uint16_t *buckets, uint64_t *ranks, bool moves_rows)
{
    uint32_t first_wanted = deal->first_wanted, nwanted = deal->nwanted;
    size_t size_bytes = moves_rows ? deal->ordering->row_bytes : sizeof(uint8_t *);
    uint8_t *items = deal->ordering->items;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows_get(&rows, i), *item;

        if (buckets[i] - first_wanted >= nwanted)
            continue;
        item = items + ranks[buckets[i]]++ * size_bytes;
        __builtin_prefetch(item + 2 * CACHE_LINE_BYTES, 1);
        row_copy(item, moves_rows ? row : (uint8_t *)&row, size_bytes);
    }
}

static Status
deal_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Deal *deal = argument;
    uint64_t *ranks = deal->counts + task * deal->splitters.nbuckets;
    uint64_t end = task_start(deal, task + 1);
    Rows rows;

    (void)worker;
    for (uint64_t index = task_start(deal, task); index < end; index += rows.count) {
        rows = chunks_read(&deal->chunks, index, MIN(end - index, RANGE_ROWS));
        TRY(query_check(deal->ordering->query, err));
        if (deal->ordering->moves_rows)
            deal_loop(deal, rows, deal->buckets + index, ranks, true);
        else
            deal_loop(deal, rows, deal->buckets + index, ranks, false);
    }
    return STATUS_OK;
}

/* Deal the rows of `range`. What later steps need of the deal lies in `memory`. */
static Status
deal_rows(Deal *deal, KeyRange range, MemoryContext *memory, Error *err)
{
    Ordering *ordering = deal->ordering;
    uint64_t nrows = deal->chunks.nrows;
    uint32_t nwanted = (uint32_t)MIN(divide_up(nrows, range_rows(ordering)), MAX_SPLITTERS);

    deal->ntasks = ordering->nworkers == 1 ? 1 : ordering->nworkers * TASKS_PER_WORKER;
    TRY(splitters_choose(&deal->splitters, &ordering->code, range.position, &deal->chunks, nwanted,
                         memory));
    TRY_NEW_DIRTY(deal->starts, deal->splitters.nbuckets + 1, memory);
    TRY_NEW_DIRTY(deal->counts, deal->ntasks * deal->splitters.nbuckets, memory);
    TRY_NEW_DIRTY(deal->buckets, nrows, memory);
    TRY(parallel_for(ordering->query, ordering->nworkers, deal->ntasks, count_task, deal, err));
    assign_ranks(deal);
    TRY(parallel_for(ordering->query, ordering->nworkers, deal->ntasks, deal_task, deal, err));
    context_free(memory, deal->buckets, nrows * sizeof *deal->buckets);
    return STATUS_OK;
}

/* Copy a range's items, which the deal overwrites, to the deal's chunks. */
static Status
copy_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Deal *deal = argument;
    const Chunk *chunk = &deal->chunks.items[task];
    uint32_t count = (uint32_t)MIN(chunk->rows.count, deal->chunks.nrows - chunk->first);
    Rows from = items_at(deal->ordering, deal->first_rank + chunk->first, count);

    (void)worker;
    if (from.pointers != NULL)
        memcpy((void *)chunk->rows.pointers, (const void *)from.pointers,
               count * sizeof(uint8_t *));
    for (uint32_t i = 0; from.pointers == NULL && i < count; i++)
        row_copy(rows_get(&chunk->rows, i), rows_get(&from, i), from.stride);
    return query_check(deal->ordering->query, err);
}

/* Rows that have moved wait in the chunks that they first came from. */
static Status
deal_again(Deal *deal, KeyRange range, MemoryContext *memory, Error *err)
{
    const Ordering *ordering = deal->ordering;
    uint64_t nrows = range.end - range.start;
    size_t npointers = ordering->moves_rows ? 0 : nrows;
    uint8_t **pointers;

    TRY_NEW_DIRTY(pointers, npointers, memory);
    if (ordering->moves_rows) {
        deal->chunks.count =
            (size_t)(chunks_find(&deal->chunks, nrows - 1) - deal->chunks.items) + 1;
    } else {
        deal->chunks.count = divide_up(nrows, RANGE_ROWS);
        TRY_NEW_DIRTY(deal->chunks.items, deal->chunks.count, memory);
    }
    for (uint64_t first = 0; first < npointers; first += RANGE_ROWS)
        deal->chunks.items[first / RANGE_ROWS] =
            (Chunk){.rows = rows_at(pointers + first, RANGE_ROWS), .first = first};
    deal->chunks.nrows = nrows;
    TRY(parallel_for(ordering->query, ordering->nworkers, deal->chunks.count, copy_task, deal,
                     err));
    TRY(deal_rows(deal, range, memory, err));
    context_free(memory, (void *)pointers, npointers * sizeof *pointers);
    return STATUS_OK;
}

static bool
is_sorted(const Ordering *ordering, const KeyRange *range)
{
    return range->position >= ordering->code.nbits;
}

/* If the rows are dealt at all, no range keeps over a quarter: ordering_bytes() counts on that. */
static uint64_t
largest_range(const Ordering *ordering)
{
    uint64_t most = RANGE_SLACK * range_rows(ordering), nrows = ordering->chunks.nrows;

    return nrows > most ? MIN(most, nrows / 4) : most;
}

static bool
is_large(const Ordering *ordering, const KeyRange *range)
{
    return range->end - range->start > largest_range(ordering);
}

/* Add the wanted parts of a range to the list. At depth 0 it is all rows, still in their chunks. */
static Status
divide_range(Ordering *ordering, KeyRange range, uint32_t depth, Error *err)
{
    Deal deal = {.ordering = ordering, .chunks = ordering->chunks, .first_rank = range.start};
    MemoryContext *memory;

    if (is_sorted(ordering, &range) || !is_large(ordering, &range) || depth == MAX_DEALS) {
        TRY_APPEND(ordering->ranges, ordering->nranges, range, ordering->memory);
        return STATUS_OK;
    }
    TRY_ALLOC(memory, context_create(ordering->memory, CONTEXT_BUMP, "Sort buckets"));
    TRY(depth == 0 ? deal_rows(&deal, range, memory, err) : deal_again(&deal, range, memory, err));
    for (uint32_t bucket = deal.first_wanted; bucket < deal.first_wanted + deal.nwanted; bucket++) {
        KeyRange part = {.start = deal.starts[bucket],
                         .end = deal.starts[bucket + 1],
                         .position = splitters_common_bits(&deal.splitters, bucket)};

        if (part.start < part.end)
            TRY(divide_range(ordering, part, depth + 1, err));
    }
    context_delete(memory);
    return STATUS_OK;
}

static void
point_at_rows(const Ordering *ordering)
{
    uint8_t **pointer = (uint8_t **)ordering->items;

    for (size_t i = 0; i < ordering->chunks.count; i++) {
        Rows rows = ordering->chunks.items[i].rows;

        for (uint32_t k = 0; k < rows.count; k++)
            *pointer++ = rows_get(&rows, k);
    }
}

static bool
should_move_rows(const Ordering *ordering)
{
    uint64_t nrows = ordering->chunks.nrows;
    uint32_t row_bytes = ordering->row_bytes;
    uint64_t nsorted = MIN(nrows, largest_range(ordering) * ordering->nworkers);

    return row_bytes <= MAX_MOVED_ROW_BYTES &&
           moving_bytes(nrows, row_bytes, nsorted) <=
               ordering_bytes(nrows, row_bytes) + ordering->spare_bytes &&
           query_takes_path(ordering->query, FAST_MOVED_ROWS);
}

Status
ordering_build(Ordering *ordering, Error *err)
{
    KeyRange all = {.end = ordering->chunks.nrows};

    ordering->end = MIN(ordering->end, all.end);
    if (ordering->start >= ordering->end)
        return STATUS_OK;
    if (ordering->in_order || is_sorted(ordering, &all)) {
        all.position = ordering->code.nbits;
    } else {
        ordering->moves_rows = is_large(ordering, &all) && should_move_rows(ordering);
        TRY_NEW_DIRTY(ordering->items, all.end * item_bytes(ordering) + ROW_PADDING_BYTES,
                      ordering->memory);
        if (!is_large(ordering, &all))
            point_at_rows(ordering);
    }
    return divide_range(ordering, all, 0, err);
}

/* Put the items at `first` in the order of their entries, by way of `scratch` if they are rows. */
static void
arrange_items(const Ordering *ordering, uint8_t *first, const SortEntry *entries, size_t count,
              uint8_t *scratch)
{
    size_t row_bytes = ordering->row_bytes;

    if (!ordering->moves_rows) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t **)first)[i] = entries[i].row;
        return;
    }
    for (size_t i = 0; i < count; i++)
        row_copy(scratch + i * row_bytes, entries[i].row, row_bytes);
    memcpy(first, scratch, count * row_bytes);
}

static Status
sort_range(const Ordering *ordering, KeyRange *range, MemoryContext *memory)
{
    size_t count = range->end - range->start;
    size_t size_bytes = count * (sizeof(SortEntry) + MAX(sizeof(SortEntry), item_bytes(ordering)));
    SortEntry *entries;
    Rows rows;

    if (is_sorted(ordering, range))
        return STATUS_OK;
    if (count > MAX_SORTED_ENTRIES)
        return STATUS_NO_MEMORY;
    rows = items_at(ordering, range->start, (uint32_t)count);
    TRY_ALLOC(entries, context_alloc(memory, size_bytes));
    entries_fill(&ordering->code, range->position, rows, entries);
    entries_sort(&ordering->code, range->position, entries, count, entries + count);
    arrange_items(ordering, ordering->items + range->start * item_bytes(ordering), entries, count,
                  (uint8_t *)(entries + count));
    context_free(memory, entries, size_bytes);
    range->position = ordering->code.nbits;
    return STATUS_OK;
}

Status
ordering_sort_range(Ordering *ordering, size_t index, Error *err)
{
    MemoryContext *memory;
    TRY_ALLOC(memory, context_create(ordering->memory, CONTEXT_BUMP, "Sort scratch"));
    TRY(sort_range(ordering, &ordering->ranges[index], memory));
    context_delete(memory);
    return query_check(ordering->query, err);
}

static Status
sort_range_task(void *ordering, uint32_t worker, uint64_t task, Error *err)
{
    (void)worker;
    return ordering_sort_range(ordering, task, err);
}

static KeyRange *
range_at(const Ordering *ordering, uint64_t rank)
{
    KeyRange *range = ordering->ranges;

    for (size_t n = ordering->nranges; n > 1; n -= n / 2)
        range += range[n / 2].start <= rank ? n / 2 : 0;
    return range;
}

size_t
ordering_count_ranges(const Ordering *ordering, uint64_t end)
{
    return (size_t)(range_at(ordering, end - 1) - ordering->ranges) + 1;
}

static const uint8_t *
row_at(const Ordering *ordering, uint64_t rank)
{
    Rows rows = ordering->items != NULL ? items_at(ordering, rank, 1)
                                        : chunks_read(&ordering->chunks, rank, 1);

    return rows_get(&rows, 0);
}

/* The first rank from `rank` on that starts a group, found by doubling and then halving a step. */
static uint64_t
group_start(const Ordering *ordering, const KeyCode *group, uint64_t rank)
{
    uint64_t last = rank - 1; /* of the group's rows that are known */
    const uint8_t *member = row_at(ordering, last);
    bool doubling = true;

    for (uint64_t step = 1; step > 0; step = doubling ? 2 * step : step / 2) {
        if (step < ordering->end - last &&
            key_compare(group, 0, member, row_at(ordering, last + step)) == 0)
            last += step;
        else
            doubling = false;
    }
    return last + 1;
}

/* Where the morsel that starts at `start` ends: anywhere among sorted rows, else with a range. */
static uint64_t
morsel_end(const Ordering *ordering, uint64_t start)
{
    uint64_t aim = MORSEL_RANGES * range_rows(ordering);
    const KeyRange *range = range_at(ordering, start + aim);

    return MIN(is_sorted(ordering, range) ? start + aim : range->end, ordering->end);
}

Status
ordering_cut(Ordering *ordering, const KeyCode *group, uint64_t **starts, uint64_t *nmorsels,
             Error *err)
{
    uint64_t rank = ordering->start, *list = NULL;
    size_t count = 0;

    if (group != NULL && ordering->items != NULL)
        TRY(parallel_for(ordering->query, ordering->nworkers, ordering->nranges, sort_range_task,
                         ordering, err));
    TRY_APPEND(list, count, rank, ordering->memory);
    while (rank < ordering->end) {
        rank = morsel_end(ordering, rank);
        if (group != NULL)
            rank = group_start(ordering, group, rank);
        TRY_APPEND(list, count, rank, ordering->memory);
    }
    *starts = list;
    *nmorsels = count - 1;
    return STATUS_OK;
}

static Rows
read_in_order(const Chunks *chunks, uint64_t rank, uint32_t count, uint8_t **pointers)
{
    for (uint32_t done = 0; done < count;) {
        Rows rows = chunks_read(chunks, rank + done, count - done);

        if (rows.count == count)
            return rows;
        for (uint32_t i = 0; i < rows.count; i++)
            pointers[done++] = rows_get(&rows, i);
    }
    return rows_at(pointers, count);
}

Status
ordering_read(Ordering *ordering, uint64_t rank, uint32_t count, uint8_t **pointers,
              MemoryContext *scratch, Rows *rows)
{
    if (ordering->items == NULL) {
        *rows = read_in_order(&ordering->chunks, rank, count, pointers);
        return STATUS_OK;
    }
    for (KeyRange *range = range_at(ordering, rank);; range++) {
        TRY(sort_range(ordering, range, scratch));
        if (range->end >= rank + count)
            break;
    }
    *rows = items_at(ordering, rank, count);
    return STATUS_OK;
}
