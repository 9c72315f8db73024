/* Applying a key filter to a vector. */
#include "exec/key_filter.h"

#include "storage/vector/hash.h"

typedef enum KeyTest { TEST_RANGE, TEST_BITMAP, TEST_BLOOM } KeyTest;

static ALWAYS_INLINE bool
key_passes(const KeyFilter *filter, int64_t key, KeyTest test)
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
select_loop(KeyFilter filter, Vector keys, uint32_t nrows, uint32_t *restrict selection,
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
select_by_test(const KeyFilter *filter, Vector keys, uint32_t nrows, uint32_t *selection)
{
    if (filter->bitmap != NULL)
        return select_loop(*filter, keys, nrows, selection, TEST_BITMAP);
    if (filter->bloom != NULL)
        return select_loop(*filter, keys, nrows, selection, TEST_BLOOM);
    return select_loop(*filter, keys, nrows, selection, TEST_RANGE);
}

SIMD_KERNEL(uint32_t, select_plain,
            (const KeyFilter *filter, const int64_t *keys, uint32_t nrows, uint32_t *selection),
            (filter, keys, nrows, selection),
            select_by_test(filter, (Vector){.integers = keys}, nrows, selection))

uint32_t
key_filter_select(const KeyFilter *filter, const Vector *keys, uint32_t nrows, uint32_t *selection)
{
    KeyFilter now = *filter;

    if (keys->layout != LAYOUT_INTEGER || !key_filter_range(filter, &now.min, &now.max)) {
        for (uint32_t i = 0; i < nrows; i++)
            selection[i] = i;
        return nrows;
    }
    if (now.min > now.max)
        return 0;
    if (keys->shape == SHAPE_FLAT && keys->nulls == NULL)
        return select_plain(&now, keys->integers, nrows, selection);
    return select_by_test(&now, *keys, nrows, selection);
}

Status
key_filter_forward(const KeyFilter *filter, uint32_t column, const KeyFilter **list,
                   MemoryContext *memory)
{
    KeyFilter *copy;

    TRY_ALLOC(copy, context_copy(memory, filter, sizeof *filter));
    copy->column = column;
    copy->next = *list;
    *list = copy;
    return STATUS_OK;
}
