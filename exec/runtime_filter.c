/* Applying a run-time filter to a vector. */
#include "exec/runtime_filter.h"

#include "storage/vector/hash.h"

typedef enum KeyTest { TEST_RANGE, TEST_BITMAP, TEST_BLOOM } KeyTest;

static ALWAYS_INLINE bool
key_passes(const RuntimeFilter *filter, int64_t key, KeyTest test)
{
    uint64_t distance = (uint64_t)key - (uint64_t)filter->min;
    bool in_range = distance <= (uint64_t)filter->max - (uint64_t)filter->min;

    if (test == TEST_BITMAP) {
        distance = in_range ? distance : 0;
        return in_range & (filter->bitmap[distance / 64] >> distance % 64);
    }
    if (test == TEST_BLOOM) {
        uint64_t hash = hash_word((uint64_t)key, filter->seed);

        return in_range & ((~filter->bloom[hash >> filter->bloom_shift] & bloom_bits(hash)) == 0);
    }
    return in_range;
}

static ALWAYS_INLINE uint32_t
select_loop(RuntimeFilter filter, Vector keys, uint32_t nrows, uint32_t *restrict selection,
            KeyTest test)
{
    uint32_t nselected = 0;

    for (uint32_t i = 0; i < nrows; i++) {
        uint32_t entry = vector_entry(&keys, i);

        selection[nselected] = i;
        nselected += key_passes(&filter, keys.integers[entry], test) &
                     (keys.nulls == NULL || !keys.nulls[entry]);
    }
    return nselected;
}

static ALWAYS_INLINE uint32_t
select_by_test(const RuntimeFilter *filter, Vector keys, uint32_t nrows, uint32_t *selection)
{
    if (filter->bitmap != NULL)
        return select_loop(*filter, keys, nrows, selection, TEST_BITMAP);
    if (filter->bloom != NULL)
        return select_loop(*filter, keys, nrows, selection, TEST_BLOOM);
    return select_loop(*filter, keys, nrows, selection, TEST_RANGE);
}

SIMD_KERNEL(uint32_t, select_plain,
            (const RuntimeFilter *filter, const int64_t *keys, uint32_t nrows, uint32_t *selection),
            (filter, keys, nrows, selection),
            select_by_test(filter, (Vector){.integers = keys}, nrows, selection))

uint32_t
runtime_filter_select(const RuntimeFilter *filter, const Vector *keys, uint32_t nrows,
                      uint32_t *selection)
{
    if (keys->layout != LAYOUT_INTEGER) {
        for (uint32_t i = 0; i < nrows; i++)
            selection[i] = i;
        return nrows;
    }
    if (filter->min > filter->max)
        return 0;
    if (keys->shape == SHAPE_FLAT && keys->nulls == NULL)
        return select_plain(filter, keys->integers, nrows, selection);
    return select_by_test(filter, *keys, nrows, selection);
}

Status
runtime_filter_forward(const RuntimeFilter *filter, uint32_t column, const RuntimeFilter **list,
                       MemoryContext *memory)
{
    RuntimeFilter *copy;

    TRY_ALLOC(copy, context_copy(memory, filter, sizeof *filter));
    copy->column = column;
    copy->next = *list;
    *list = copy;
    return STATUS_OK;
}
