/* Building a JoinTable from partitioned rows. */
#include "exec/join/join_table.h"

#include "exec/pool.h"

/* A table that stays in the cache gets spare slots, since a second row in one costs a
 * misprediction. */
#define SMALL_TABLE_ROWS (32 * KIB)
#define SMALL_TABLE_SLOTS_PER_ROW 4

#define MAX_SUSPECTS 1024

typedef struct Build {
    JoinTable *table;
    const Partitioner *partitioners;
    uint32_t npartitioners;
    size_t row_bytes;
    uint32_t *first_rows; /* of each partition in the table, and the end */
    uint32_t *longest;    /* of each partition */
} Build;

/* The pages of one partition, from every thread. */
typedef struct PageWalk {
    const Build *build;
    uint32_t partition, next_partitioner;
    const RowPage *page;
    const uint8_t *first, *end;
} PageWalk;

static bool
next_page(PageWalk *walk)
{
    const Build *build = walk->build;

    walk->page = walk->page != NULL ? walk->page->next : NULL;
    while (walk->page == NULL && walk->next_partitioner < build->npartitioners) {
        const Partition *partitions = build->partitioners[walk->next_partitioner++].partitions;

        walk->page = partitions != NULL ? partitions[walk->partition].rows.first : NULL;
    }
    if (walk->page == NULL)
        return false;
    row_page_prefetch_next(walk->page, build->row_bytes);
    walk->first = walk->page->rows;
    walk->end = walk->first + walk->page->nrows * build->row_bytes;
    return true;
}

static uint64_t
count_slots(const Division *division, uint64_t nrows)
{
    uint64_t wanted = MAX(nrows, MIN(nrows, SMALL_TABLE_ROWS) * SMALL_TABLE_SLOTS_PER_ROW);

    assert(division->npartitions > 0);
    return (wanted / division->npartitions + 1) * division->npartitions;
}

size_t
join_table_bytes(const Division *division, const RowLayout *layout, uint64_t nrows)
{
    if (division->by_range)
        return (division->span / 64 + 1) * 12 + nrows * (layout->row_bytes - WORD_BYTES + 5);
    return count_slots(division, nrows) * 8 + nrows * (layout->row_bytes + 1);
}

static bool
slot_repeats_a_word(const JoinTable *table, const uint64_t *slot, uint32_t first)
{
    uint32_t end = (uint32_t)*slot;

    for (uint32_t i = first; i < end; i++) {
        for (uint32_t j = first; j < i; j++) {
            if (row_word(join_table_row(table, i)) == row_word(join_table_row(table, j)))
                return true;
        }
    }
    return false;
}

/* A counting sort by slot, which leaves each slot at the end of its rows. */
static ALWAYS_INLINE void
hash_partition_loop(const Build *build, uint32_t partition)
{
    const JoinTable table = *build->table;
    uint64_t nslots = table.nslots / table.division.npartitions, seed = table.division.seed;
    uint64_t *own = table.slots + partition * nslots;
    uint32_t next_row = build->first_rows[partition], longest = 0;
    size_t size = build->row_bytes;

    /* A word can be a repeat only if its filter bits were set already, which is rare otherwise. */
    const uint64_t *suspects[MAX_SUSPECTS + 1];
    uint32_t nsuspects = 0;

    memset(own, 0, nslots * sizeof *own);
    for (PageWalk walk = {build, .partition = partition}; next_page(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += size) {
            uint64_t hash = hash_word(row_word(row), seed);
            uint64_t *slot = &table.slots[hash_scale(hash, table.nslots)];

            suspects[MIN(nsuspects, MAX_SUSPECTS)] = slot;
            nsuspects += (~*slot & slot_filter(hash)) == 0;
            *slot = (*slot + 1) | slot_filter(hash);
        }
    }
    for (uint64_t i = 0; i < nslots; i++) {
        uint32_t count = (uint32_t)own[i];

        own[i] = own[i] - count + next_row;
        next_row += count;
        longest = MAX(longest, count);
    }
    prefetch_range(join_table_row(&table, build->first_rows[partition]),
                   join_table_row(&table, next_row));
    for (PageWalk walk = {build, .partition = partition}; next_page(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += size) {
            uint64_t *slot = &table.slots[hash_scale(hash_word(row_word(row), seed), table.nslots)];

            row_copy(join_table_row(&table, (uint32_t)(*slot)++), row, size);
        }
    }
    while (nsuspects > 0 && nsuspects <= MAX_SUSPECTS) {
        const uint64_t *slot = suspects[nsuspects - 1];

        if (slot_repeats_a_word(&table, slot,
                                slot > own ? (uint32_t)slot[-1] : build->first_rows[partition]))
            break;
        nsuspects--;
    }
    build->longest[partition] = nsuspects == 0 ? 1 : longest;
}

/* A partition's ranks start at its first row, so a repeated word leaves a gap at their end. */
static ALWAYS_INLINE void
rank_partition_loop(const Build *build, uint32_t partition)
{
    const JoinTable table = *build->table;
    uint64_t first = ((uint64_t)partition << table.division.range_shift) / 64;
    uint64_t count =
        MIN((uint64_t)1 << (table.division.range_shift - 6), table.division.span / 64 + 1 - first);
    uint32_t rank = build->first_rows[partition];
    uint64_t pending_at = first, pending = 0;

    memset(table.bitmap + first, 0, count * sizeof *table.bitmap);
    for (PageWalk walk = {build, .partition = partition}; next_page(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += build->row_bytes) {
            uint64_t distance = row_word(row) - table.division.min_word;

            /* Keys often come in order: their bits gather in a register. */
            if (distance / 64 != pending_at) {
                table.bitmap[pending_at] |= pending;
                pending_at = distance / 64;
                pending = 0;
            }
            pending |= (uint64_t)1 << distance % 64;
        }
    }
    table.bitmap[pending_at] |= pending;
    for (uint64_t i = first; i < first + count; i++) {
        table.ranks[i] = rank;
        rank += (uint32_t)__builtin_popcountll(table.bitmap[i]);
    }
    build->longest[partition] = rank == build->first_rows[partition + 1] ? 1 : 2;
}

static ALWAYS_INLINE void
count_repeats(const Build *build, const JoinTable *table, uint32_t partition)
{
    uint32_t first = build->first_rows[partition], end = build->first_rows[partition + 1];
    uint32_t next_row = first, longest = 0;

    memset(table->ends + first, 0, (end - first) * sizeof *table->ends);
    for (PageWalk walk = {build, .partition = partition}; next_page(&walk);) {
        for (const uint8_t *row = walk.first; row < walk.end; row += build->row_bytes)
            table->ends[join_table_rank(table, row_word(row) - table->division.min_word)]++;
    }
    for (uint32_t rank = first; rank < end; rank++) {
        uint32_t count = table->ends[rank];

        table->ends[rank] = next_row;
        next_row += count;
        longest = MAX(longest, count);
    }
    build->longest[partition] = longest;
}

static ALWAYS_INLINE void
place_by_rank_loop(const Build *build, uint32_t partition)
{
    const JoinTable table = *build->table;

    if (table.ends != NULL)
        count_repeats(build, &table, partition);
    for (PageWalk walk = {build, .partition = partition}; next_page(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += build->row_bytes) {
            uint32_t rank = join_table_rank(&table, row_word(row) - table.division.min_word);
            uint8_t *to = join_table_row(&table, table.ends != NULL ? table.ends[rank]++ : rank);

            row_copy(to + WORD_BYTES, row + WORD_BYTES, table.stride);
        }
    }
}

SIMD_KERNEL(void, index_partition, (const Build *build, uint32_t partition), (build, partition),
            (build->table->division.by_range ? rank_partition_loop(build, partition)
                                             : hash_partition_loop(build, partition)))

SIMD_KERNEL(void, place_by_rank, (const Build *build, uint32_t partition), (build, partition),
            place_by_rank_loop(build, partition))

static void
place_unmatchable(const Build *build)
{
    const JoinTable *table = build->table;
    size_t skipped = build->row_bytes - table->stride;
    uint32_t next_row = table->nindexed;

    for (PageWalk walk = {build, .partition = table->division.npartitions}; next_page(&walk);) {
        for (const uint8_t *row = walk.first; row < walk.end; row += build->row_bytes)
            memcpy(join_table_row(table, next_row++) + skipped, row + skipped, table->stride);
    }
}

static Status
index_task(void *build, uint32_t worker, uint64_t partition, Error *err)
{
    (void)worker, (void)err;
    index_partition(build, (uint32_t)partition);
    return STATUS_OK;
}

static Status
place_task(void *build, uint32_t worker, uint64_t partition, Error *err)
{
    (void)worker, (void)err;
    place_by_rank(build, (uint32_t)partition);
    return STATUS_OK;
}

static uint32_t
longest_of_all(const Build *build)
{
    uint32_t longest = 0;

    for (uint32_t p = 0; p < build->table->division.npartitions; p++)
        longest = MAX(longest, build->longest[p]);
    return longest;
}

static Status
allocate_table(Build *build, MemoryContext *memory)
{
    JoinTable *table = build->table;
    uint32_t npartitions = table->division.npartitions;

    TRY_NEW_ARRAY(build->first_rows, npartitions + 2, memory);
    TRY_NEW_ARRAY(build->longest, npartitions, memory);
    for (uint32_t p = 0; p <= npartitions; p++) {
        for (uint32_t i = 0; i < build->npartitioners; i++) {
            if (build->partitioners[i].partitions != NULL)
                table->nrows += (uint32_t)build->partitioners[i].partitions[p].rows.nrows;
        }
        build->first_rows[p + 1] = table->nrows;
    }
    table->nindexed = build->first_rows[npartitions];
    table->stride = build->row_bytes - (table->division.by_range ? WORD_BYTES : 0);
    TRY_NEW_DIRTY(table->rows, table->nrows * table->stride + WORD_BYTES, memory);
    if (table->division.by_range) {
        TRY_NEW_DIRTY(table->bitmap, table->division.span / 64 + 1, memory);
        TRY_NEW_DIRTY(table->ranks, table->division.span / 64 + 1, memory);
    } else {
        table->nslots = count_slots(&table->division, table->nindexed);
        TRY_NEW_DIRTY(table->slots, table->nslots + 1, memory);
        *table->slots++ = 0;
    }
    return STATUS_OK;
}

Status
join_table_build(JoinTable *table, const Partitioner *partitioners, uint32_t npartitioners,
                 const RowLayout *layout, const Query *query, uint32_t nworkers,
                 MemoryContext *memory, Error *err)
{
    Build build = {table, partitioners, npartitioners, .row_bytes = layout->row_bytes};
    uint32_t npartitions = table->division.npartitions;

    TRY(allocate_table(&build, memory));
    TRY(parallel_for(query, nworkers, npartitions, index_task, &build, err));
    if (table->division.by_range && longest_of_all(&build) > 1) {
        TRY_NEW_DIRTY(table->ends, table->nindexed + 1, memory);
        *table->ends++ = 0;
    }
    if (table->division.by_range && (table->stride > 0 || table->ends != NULL))
        TRY(parallel_for(query, nworkers, npartitions, place_task, &build, err));
    place_unmatchable(&build);
    table->longest = longest_of_all(&build);
    return STATUS_OK;
}
