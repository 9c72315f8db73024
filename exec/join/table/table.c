/*
 * Building a JoinTable from partitioned rows. Each partition has its own stretch of the rows and of
 * the index, and one task fills both with a counting sort: it counts the rows of each slot or rank,
 * turns the counts into positions, and then copies each row to its position.
 */
#include "exec/join/table/table.h"

#include "exec/pool.h"

/* A table that stays in the cache gets spare slots: two keys in one slot cost a misprediction. */
#define SMALL_TABLE_ROWS (32 * KIB)
#define SMALL_TABLE_SLOTS_PER_ROW 4

/* A partition with more suspected repeats than this is not checked, and counts as having some. */
#define MAX_POSSIBLE_REPEATS 1024

typedef struct JoinTableBuild {
    JoinTable *table;
    const Query *query;
    const JoinPartitioner *partitioners;
    uint32_t npartitioners;
    size_t row_bytes;
    uint32_t *first_rows;  /* of each partition in the table, and the end */
    uint32_t *max_repeats; /* of each partition */
} JoinTableBuild;

static JoinPageWalk
walk_pages(const JoinTableBuild *build, uint32_t partition)
{
    return (JoinPageWalk){.partitioners = build->partitioners,
                          .npartitioners = build->npartitioners,
                          .partition = partition};
}

static uint64_t
count_slots(const JoinPartitioning *partitioning, uint64_t nrows)
{
    uint64_t wanted = MAX(nrows, MIN(nrows, SMALL_TABLE_ROWS) * SMALL_TABLE_SLOTS_PER_ROW);

    assert(partitioning->count > 0);
    return (wanted / partitioning->count + 1) * partitioning->count;
}

size_t
join_table_bytes(const JoinPartitioning *partitioning, const RowLayout *layout, uint64_t nrows)
{
    size_t row_bytes = layout->row_bytes + sizeof(uint8_t); /* with its entry in `matched` */

    if (!partitioning->by_range)
        return count_slots(partitioning, nrows) * sizeof(uint64_t) + nrows * row_bytes;
    return (partitioning->span / 64 + 1) * (sizeof(uint64_t) + sizeof(uint32_t)) +
           nrows * (row_bytes - WORD_BYTES + sizeof(uint32_t));
}

static bool
rows_repeat_a_word(const JoinTable *table, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        for (uint32_t j = first; j < i; j++) {
            if (row_word(join_table_row(table, i)) == row_word(join_table_row(table, j)))
                return true;
        }
    }
    return false;
}

/*
 * Whether no word occurs twice in a partition, given the slots in which one might. Knowing that
 * lets a lookup stop at its first match, and bounds the rows of the join's output.
 */
static bool
words_are_unique(const JoinTableBuild *build, uint32_t partition, const uint64_t *first_slot,
                 const uint64_t *const *slots, uint32_t nslots)
{
    if (nslots > MAX_POSSIBLE_REPEATS)
        return false;
    for (uint32_t i = 0; i < nslots; i++) {
        const uint64_t *slot = slots[i];

        /* The slot before the first is another thread's, and may not be filled yet. */
        uint32_t first = slot > first_slot ? (uint32_t)slot[-1] : build->first_rows[partition];

        if (rows_repeat_a_word(build->table, first, (uint32_t)*slot))
            return false;
    }
    return query_takes_path(build->query, FAST_UNIQUE_JOIN_KEYS);
}

/* A counting sort by slot, which leaves each slot at the end of its rows. */
static ALWAYS_INLINE void
hash_partition_loop(const JoinTableBuild *build, uint32_t partition)
{
    const JoinTable table = *build->table;
    uint64_t nslots = table.nslots / table.partitioning.count, seed = table.partitioning.seed;
    uint64_t *own = table.slots + partition * nslots;
    uint32_t next_row = build->first_rows[partition], longest = 0;
    size_t size = build->row_bytes;

    /* A word can be a repeat only if its filter bits were set already, which is rare otherwise. */
    const uint64_t *possible_repeats[MAX_POSSIBLE_REPEATS + 1];
    uint32_t npossible = 0;

    memset(own, 0, nslots * sizeof *own);
    for (JoinPageWalk walk = walk_pages(build, partition); join_page_walk_next(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += size) {
            uint64_t hash = hash_word(row_word(row), seed);
            uint64_t *slot = &table.slots[hash_scale(hash, table.nslots)];

            possible_repeats[MIN(npossible, MAX_POSSIBLE_REPEATS)] = slot;
            npossible += (~*slot & slot_filter(hash)) == 0;
            *slot = (*slot + 1) | slot_filter(hash);
        }
    }
    for (uint64_t i = 0; i < nslots; i++) {
        uint32_t count = (uint32_t)own[i];

        own[i] = own[i] - count + next_row;
        next_row += count;
        longest = MAX(longest, count);
    }

    /* Each slot now holds the position of its first row, and moves on as its rows are placed. */
    prefetch_range(join_table_row(&table, build->first_rows[partition]),
                   join_table_row(&table, next_row));
    for (JoinPageWalk walk = walk_pages(build, partition); join_page_walk_next(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += size) {
            uint64_t *slot = &table.slots[hash_scale(hash_word(row_word(row), seed), table.nslots)];
            uint32_t position = (uint32_t)*slot;

            *slot += 1;
            row_copy(join_table_row(&table, position), row, size);
        }
    }
    if (words_are_unique(build, partition, own, possible_repeats, npossible))
        longest = 1;
    build->max_repeats[partition] = longest;
}

/* A partition's ranks start at its first row, so a repeated word leaves a gap at their end. */
static ALWAYS_INLINE void
rank_partition_loop(const JoinTableBuild *build, uint32_t partition)
{
    const JoinTable table = *build->table;
    uint64_t first = ((uint64_t)partition << table.partitioning.range_shift) / 64;
    uint64_t count = MIN((uint64_t)1 << (table.partitioning.range_shift - 6),
                         table.partitioning.span / 64 + 1 - first);
    uint32_t rank = build->first_rows[partition];
    uint64_t pending_at = first, pending = 0;

    memset(table.bitmap + first, 0, count * sizeof *table.bitmap);
    for (JoinPageWalk walk = walk_pages(build, partition); join_page_walk_next(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += build->row_bytes) {
            uint64_t distance = row_word(row) - table.partitioning.min_word;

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

    /* Fewer ranks than rows mean that some word repeats. count_repeats() finds out how often. */
    build->max_repeats[partition] = rank == build->first_rows[partition + 1] ? 1 : 2;
}

static ALWAYS_INLINE void
count_repeats(const JoinTableBuild *build, const JoinTable *table, uint32_t partition)
{
    uint32_t first = build->first_rows[partition], end = build->first_rows[partition + 1];
    uint32_t next_row = first, longest = 0;

    memset(table->ends + first, 0, (end - first) * sizeof *table->ends);
    for (JoinPageWalk walk = walk_pages(build, partition); join_page_walk_next(&walk);) {
        for (const uint8_t *row = walk.first; row < walk.end; row += build->row_bytes)
            table->ends[join_table_rank(table, row_word(row) - table->partitioning.min_word)]++;
    }
    for (uint32_t rank = first; rank < end; rank++) {
        uint32_t count = table->ends[rank];

        table->ends[rank] = next_row;
        next_row += count;
        longest = MAX(longest, count);
    }
    build->max_repeats[partition] = longest;
}

static ALWAYS_INLINE void
place_by_rank_loop(const JoinTableBuild *build, uint32_t partition)
{
    const JoinTable table = *build->table;

    if (table.ends != NULL)
        count_repeats(build, &table, partition);
    for (JoinPageWalk walk = walk_pages(build, partition); join_page_walk_next(&walk);) {
        for (const uint8_t *row = walk.first, *end = walk.end; row < end; row += build->row_bytes) {
            uint32_t rank = join_table_rank(&table, row_word(row) - table.partitioning.min_word);
            uint8_t *to = join_table_row(&table, table.ends != NULL ? table.ends[rank]++ : rank);

            row_copy(to + WORD_BYTES, row + WORD_BYTES, table.stride);
        }
    }
}

SIMD_KERNEL(void, index_partition, (const JoinTableBuild *build, uint32_t partition),
            (build, partition),
            (build->table->partitioning.by_range ? rank_partition_loop(build, partition)
                                                 : hash_partition_loop(build, partition)))

SIMD_KERNEL(void, place_by_rank, (const JoinTableBuild *build, uint32_t partition),
            (build, partition), place_by_rank_loop(build, partition))

static void
place_unmatchable(const JoinTableBuild *build)
{
    const JoinTable *table = build->table;
    size_t skipped = build->row_bytes - table->stride;
    uint32_t next_row = table->nindexed;

    for (JoinPageWalk walk = walk_pages(build, table->partitioning.count);
         join_page_walk_next(&walk);) {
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
max_repeats_of_all(const JoinTableBuild *build)
{
    uint32_t longest = 0;

    for (uint32_t p = 0; p < build->table->partitioning.count; p++)
        longest = MAX(longest, build->max_repeats[p]);
    return longest;
}

static Status
allocate_table(JoinTableBuild *build, MemoryContext *memory)
{
    JoinTable *table = build->table;
    uint32_t npartitions = table->partitioning.count;

    TRY_NEW_ARRAY(build->first_rows, npartitions + 2, memory);
    TRY_NEW_ARRAY(build->max_repeats, npartitions, memory);
    for (uint32_t p = 0; p <= npartitions; p++) {
        for (uint32_t i = 0; i < build->npartitioners; i++) {
            if (build->partitioners[i].partitions != NULL)
                table->nrows += (uint32_t)build->partitioners[i].partitions[p].rows.nrows;
        }
        build->first_rows[p + 1] = table->nrows;
    }
    table->nindexed = build->first_rows[npartitions];
    table->stride = build->row_bytes - (table->partitioning.by_range ? WORD_BYTES : 0);
    TRY_NEW_DIRTY(table->rows, table->nrows * table->stride + WORD_BYTES, memory);
    if (table->partitioning.by_range) {
        TRY_NEW_DIRTY(table->bitmap, table->partitioning.span / 64 + 1, memory);
        TRY_NEW_DIRTY(table->ranks, table->partitioning.span / 64 + 1, memory);
    } else {
        table->nslots = count_slots(&table->partitioning, table->nindexed);
        TRY_NEW_DIRTY(table->slots, table->nslots + 1, memory);
        table->slots[0] = 0;
        table->slots++; /* so that slots[-1] is where the rows of the first slot begin */
    }
    return STATUS_OK;
}

Status
join_table_build(JoinTable *table, const JoinPartitioner *partitioners, uint32_t npartitioners,
                 const RowLayout *layout, const Query *query, uint32_t nworkers,
                 MemoryContext *memory, Error *err)
{
    JoinTableBuild build = {
        .table = table,
        .query = query,
        .partitioners = partitioners,
        .npartitioners = npartitioners,
        .row_bytes = layout->row_bytes,
    };
    uint32_t npartitions = table->partitioning.count;

    TRY(allocate_table(&build, memory));
    TRY(parallel_for(query, nworkers, npartitions, index_task, &build, err));
    if (table->partitioning.by_range && max_repeats_of_all(&build) > 1) {
        TRY_NEW_DIRTY(table->ends, table->nindexed + 1, memory);
        table->ends[0] = 0;
        table->ends++; /* so that ends[-1] is where the rows of the first rank begin */
    }
    if (table->partitioning.by_range && (table->stride > 0 || table->ends != NULL))
        TRY(parallel_for(query, nworkers, npartitions, place_task, &build, err));
    place_unmatchable(&build);
    table->max_repeats = max_repeats_of_all(&build);
    return STATUS_OK;
}
