/*
 * Rows divided by their key words as they arrive. Every row starts with its word.
 *
 * The same division serves twice. In memory, each partition becomes its own stretch of the join's
 * table, built by one thread and in its cache. If the rows do not fit, each partition goes to disk
 * and is joined later with the probe rows that fell into it.
 */
#pragma once

#include "exec/query.h"
#include "storage/rows/row_list.h"
#include "storage/rows/row_run.h"
#include "storage/vector/hash.h"

#define WORD_BYTES 8

/* Dense words are divided by range and others by hash. Rows that cannot match go to the end. */
typedef struct Division {
    bool by_range;
    uint64_t min_word, span; /* by range */
    uint32_t range_shift;    /* at least 6, so that no two partitions share a word of a bitmap */
    uint64_t seed;           /* by hash */
    uint32_t npartitions;    /* without the one for rows that cannot match */
} Division;

typedef struct Partition {
    RowList rows;
    RowRun spilled;
    uint64_t min_word, max_word; /* of the spilled rows */
} Partition;

/* One thread's rows. */
typedef struct Partitioner {
    const Query *query;
    const Division *division;
    Partition *partitions;
    RowRoom *rooms; /* by partition */
    RowPager pager;
    MemoryContext *heap; /* for long strings; NULL if the rows have none */
    RowSpiller spiller;
    uint64_t nrows; /* in memory */
    uint8_t **pointers;
    uint8_t *discarded; /* a row to write to, for those that are not kept */
} Partitioner;

static ALWAYS_INLINE uint64_t
row_word(const uint8_t *row)
{
    return load_unsigned(row, WORD_BYTES);
}

/* A hash as a number below `count`. A larger hash never gives a smaller one. */
static ALWAYS_INLINE uint64_t
hash_scale(uint64_t hash, uint64_t count)
{
    return (uint64_t)((unsigned __int128)hash * count >> 64);
}

/* About `npartitions`, a power of two, over the words from `min_word` to `max_word`. */
Division division_by_range(uint64_t min_word, uint64_t max_word, uint32_t npartitions);

/* It takes children of `parent`. Its pages are sized for holding about `expected_bytes`. */
Status partitioner_init(Partitioner *partitioner, const Division *division, const RowLayout *layout,
                        SpillFile *file, size_t expected_bytes, const Query *query,
                        MemoryContext *parent);

/* Make a row for each word, and write the word into it. The caller fills in the cells. */
Status partitioner_place(Partitioner *partitioner, const uint64_t *words, const uint8_t *can_match,
                         uint32_t nrows, bool keep_unmatchable, Rows *rows);

/* Copy in rows that were loaded from disk. */
Status partitioner_add_rows(Partitioner *partitioner, Rows rows, uint32_t vector_size);

/* Make the partitions' lists exact, after the last row has been added. */
void partitioner_settle(Partitioner *partitioner);

size_t partitioner_held_bytes(const Partitioner *partitioner);

/* Write out every row, and free their memory. */
Status partitioner_spill(Partitioner *partitioner, Error *err);

/* Free everything but the long strings. */
void partitioner_drop_rows(Partitioner *partitioner);
