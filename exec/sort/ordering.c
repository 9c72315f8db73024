#include "exec/sort/ordering.h"

/* The entries of a range, and their scratch, then take 1 MB. */
#define RANGE_ROWS 32768

/* A bucket of up to this many times the aim is sorted whole. */
#define RANGE_SLACK 4

#define TASKS_PER_WORKER 8
#define MAX_DEALS 8 /* one within another; what is left after them is sorted by one thread */

/* Adjacent ranks. Only the thread that has the range's morsel touches it. */
struct KeyRange {
    uint64_t start, end;
    uint64_t position; /* its rows agree before this, so at the code's end they are sorted */
    bool has_words;    /* its entries hold the words at `position` */
};

/* One dealing of rows into buckets. Each task takes a stretch of the rows. */
typedef struct Deal {
    Ordering *ordering;
    Chunks chunks;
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

static uint64_t
task_start(const Deal *deal, uint64_t task)
{
    return deal->chunks.nrows * task / deal->ntasks;
}

/* The next rows of a task. If they are scattered, what their words need is on its way. */
static Rows
read_block(const Deal *deal, uint64_t index, uint64_t end)
{
    Rows rows = chunks_read(&deal->chunks, index, MIN(end - index, KEY_BLOCK_ROWS));

    if (rows.pointers != NULL) {
        for (uint32_t i = 0; i < rows.count; i++)
            __builtin_prefetch(rows.pointers[i]);
    }
    key_prefetch_strings(&deal->ordering->code, deal->splitters.position, rows);
    return rows;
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
        Rows rows = read_block(deal, index, end);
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
assign_ranks(Deal *deal, uint64_t rank)
{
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

static Status
deal_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Deal *deal = argument;
    uint64_t *ranks = deal->counts + task * deal->splitters.nbuckets;
    uint64_t end = task_start(deal, task + 1), words[KEY_BLOCK_ROWS];
    uint32_t first_wanted = deal->first_wanted, nwanted = deal->nwanted;
    SortEntry *entries = deal->ordering->entries;

    (void)worker;
    for (uint64_t index = task_start(deal, task), nblocks = 0; index < end; nblocks++) {
        Rows rows = read_block(deal, index, end);
        const uint16_t *buckets = deal->buckets + index;

        if (nblocks % 64 == 0)
            TRY(query_check(deal->ordering->query, err));
        key_words(&deal->ordering->code, deal->splitters.position, rows, words);
        for (uint32_t i = 0; i < rows.count; i++) {
            if (buckets[i] - first_wanted < nwanted)
                entries[ranks[buckets[i]]++] = (SortEntry){words[i], rows_get(&rows, i)};
        }
        index += rows.count;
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
    assign_ranks(deal, range.start);
    TRY(parallel_for(ordering->query, ordering->nworkers, deal->ntasks, deal_task, deal, err));
    context_free(memory, deal->buckets, nrows * sizeof *deal->buckets);
    return STATUS_OK;
}

/* Copy the pointers out of a range's entries, which the deal overwrites, a chunk to a task. */
static Status
copy_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Deal *deal = argument;
    const Chunk *chunk = &deal->chunks.items[task];
    const SortEntry *entries = deal->ordering->entries + deal->starts[0] + chunk->first;
    uint8_t **pointers = (uint8_t **)chunk->rows.pointers;

    (void)worker;
    for (uint32_t i = 0; i < chunk->rows.count; i++)
        pointers[i] = entries[i].row;
    return query_check(deal->ordering->query, err);
}

static Status
deal_again(Deal *deal, KeyRange range, MemoryContext *memory, Error *err)
{
    const Ordering *ordering = deal->ordering;
    uint64_t nrows = range.end - range.start;
    uint8_t **pointers;

    deal->chunks = (Chunks){.count = divide_up(nrows, RANGE_ROWS), .nrows = nrows};
    TRY_NEW_DIRTY(deal->chunks.items, deal->chunks.count, memory);
    TRY_NEW_DIRTY(pointers, nrows, memory);
    for (uint64_t first = 0; first < nrows; first += RANGE_ROWS) {
        Rows rows = rows_at(pointers + first, (uint32_t)MIN(nrows - first, RANGE_ROWS));

        deal->chunks.items[first / RANGE_ROWS] = (Chunk){.rows = rows, .first = first};
    }
    deal->starts = &range.start;
    TRY(parallel_for(ordering->query, ordering->nworkers, deal->chunks.count, copy_task, deal,
                     err));
    TRY(deal_rows(deal, range, memory, err));
    context_free(memory, (void *)pointers, nrows * sizeof *pointers);
    return STATUS_OK;
}

static bool
is_sorted(const Ordering *ordering, const KeyRange *range)
{
    return range->position >= ordering->code.nbits;
}

static bool
is_large(const Ordering *ordering, const KeyRange *range)
{
    return range->end - range->start > RANGE_SLACK * range_rows(ordering);
}

/* Add the wanted parts of a range to the list. At depth 0 it is all rows, and has no entries. */
static Status
divide_range(Ordering *ordering, KeyRange range, uint32_t depth, Error *err)
{
    Deal deal = {.ordering = ordering, .chunks = ordering->chunks};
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

        part.has_words = part.position == deal.splitters.position;
        if (part.start < part.end)
            TRY(divide_range(ordering, part, depth + 1, err));
    }
    context_delete(memory);
    return STATUS_OK;
}

static void
fill_entries(const Ordering *ordering)
{
    SortEntry *entry = ordering->entries;

    for (size_t i = 0; i < ordering->chunks.count; i++) {
        Rows rows = ordering->chunks.items[i].rows;

        for (uint32_t k = 0; k < rows.count; k++)
            (entry++)->row = rows_get(&rows, k);
    }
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
        TRY_NEW_DIRTY(ordering->entries, all.end, ordering->memory);
        if (!is_large(ordering, &all))
            fill_entries(ordering);
    }
    return divide_range(ordering, all, 0, err);
}

static Status
sort_range(const Ordering *ordering, KeyRange *range, MemoryContext *memory)
{
    const KeyCode *code = &ordering->code;
    size_t count = range->end - range->start;
    SortEntry *entries, *scratch;

    if (is_sorted(ordering, range))
        return STATUS_OK;
    entries = ordering->entries + range->start;
    if (!range->has_words) {
        if (key_advance(code, range->position) < code->nbits)
            range->position = entries_common_bits(code, range->position, entries, count);
        entries_load_words(code, range->position, entries, count);
    }
    TRY_NEW_DIRTY(scratch, count, memory);
    entries_sort(code, range->position, entries, count, scratch);
    context_free(memory, scratch, count * sizeof *scratch);
    range->position = code->nbits;
    return STATUS_OK;
}

static Status
sort_range_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    Ordering *ordering = argument;
    MemoryContext *memory;

    (void)worker;
    TRY_ALLOC(memory, context_create(ordering->memory, CONTEXT_BUMP, "Sort scratch"));
    TRY(sort_range(ordering, &ordering->ranges[task], memory));
    context_delete(memory);
    return query_check(ordering->query, err);
}

static KeyRange *
range_at(const Ordering *ordering, uint64_t rank)
{
    KeyRange *range = ordering->ranges;

    for (size_t n = ordering->nranges; n > 1; n -= n / 2)
        range += range[n / 2].start <= rank ? n / 2 : 0;
    return range;
}

static const uint8_t *
row_at(const Ordering *ordering, uint64_t rank)
{
    return ordering->entries != NULL ? ordering->entries[rank].row
                                     : chunks_row(&ordering->chunks, rank);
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
    uint64_t aim = range_rows(ordering);
    const KeyRange *range = range_at(ordering, start + aim / 2);

    if (is_sorted(ordering, range) && range->end > start + 3 * aim)
        return MIN(start + 2 * aim, ordering->end);
    return MIN(range->end, ordering->end);
}

Status
ordering_cut(Ordering *ordering, const KeyCode *group, uint64_t **starts, uint64_t *nmorsels,
             Error *err)
{
    uint64_t rank = ordering->start, *list = NULL;
    size_t count = 0;

    if (group != NULL && ordering->entries != NULL)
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
    size_t last_byte = ordering->chunks.items->rows.stride - 1;
    const SortEntry *entries = ordering->entries;

    if (entries == NULL) {
        *rows = read_in_order(&ordering->chunks, rank, count, pointers);
        return STATUS_OK;
    }
    for (KeyRange *range = range_at(ordering, rank);; range++) {
        TRY(sort_range(ordering, range, scratch));
        if (range->end >= rank + count)
            break;
    }
    for (uint32_t i = 0; i < count; i++) {
        pointers[i] = entries[rank + i].row;
        __builtin_prefetch(pointers[i], 0, 2);
        __builtin_prefetch(pointers[i] + last_byte, 0, 2);
    }
    *rows = rows_at(pointers, count);
    return STATUS_OK;
}
