/* The cache of each group's best words. */
#include "exec/sort/rank_filter.h"

#include "storage/vector/hash.h"

static size_t
slot_words(const RankFilter *filter)
{
    return filter->ngroup_words + filter->max_rank;
}

size_t
rank_filter_bytes(const RankFilter *filter)
{
    return slot_words(filter) * sizeof *filter->slots << filter->slot_bits;
}

Status
rank_filter_open(RankFilter *filter, KeyCode group, KeyCode code, uint64_t max_rank,
                 size_t max_bytes, MemoryContext *memory)
{
    RankFilter opened = {.group = group, .code = code, .max_rank = (uint32_t)max_rank};

    if (max_rank > RANK_FILTER_MAX_RANK || code.nbits == group.nbits)
        return STATUS_OK;
    for (uint64_t position = 0; position < group.nbits || opened.ngroup_words == 0;
         position = key_advance(&group, position)) {
        if (++opened.ngroup_words > RANK_FILTER_MAX_GROUP_WORDS)
            return STATUS_OK;
    }
    opened.slot_bits = (uint32_t)MIN(MAX(group.nbits, 1), 32);
    if (opened.slot_bits >= group.nbits &&
        max_rank * sizeof(uint64_t) << opened.slot_bits <= max_bytes)
        opened.ngroup_words = 0;
    else
        opened.slot_bits = 1;
    while (opened.ngroup_words > 0 && 2 * rank_filter_bytes(&opened) <= max_bytes)
        opened.slot_bits++;
    TRY_ALLOC(opened.slots, context_alloc_zero(memory, rank_filter_bytes(&opened)));
    *filter = opened;
    return STATUS_OK;
}

/* It has its chance until every slot could have filled several times over. */
bool
rank_filter_is_on(const RankFilter *filter)
{
    uint64_t trial_rows = MAX((uint64_t)filter->max_rank << filter->slot_bits, 1024) * 8;

    return filter->slots != NULL &&
           (filter->nseen < trial_rows || filter->nkept < filter->nseen / 4 * 3);
}

static void
insert_best(uint64_t *best, uint32_t count, uint64_t inverted)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t held = best[i];

        best[i] = MAX(held, inverted);
        inverted = MIN(held, inverted);
    }
}

/* With a slot for every group, a block is judged before it is entered, which spares a branch. */
static uint32_t
select_direct(const RankFilter *filter, Rows rows, const uint64_t *words, uint32_t *selection)
{
    uint32_t max_rank = filter->max_rank, shift = WORD_BITS - filter->slot_bits, nkept = 0;
    uint64_t groups[KEY_BLOCK_ROWS], lasts[KEY_BLOCK_ROWS], *slots = filter->slots;

    key_words(&filter->group, 0, rows, groups);
    for (uint32_t i = 0; i < rows.count; i++)
        lasts[i] = slots[(groups[i] >> shift) * max_rank + max_rank - 1];
    for (uint32_t i = 0; i < rows.count; i++) {
        selection[nkept] = i;
        nkept += ~words[i] >= lasts[i];
    }
    for (uint32_t k = 0; k < nkept; k++)
        insert_best(slots + (groups[selection[k]] >> shift) * max_rank, max_rank,
                    ~words[selection[k]]);
    return nkept;
}

static uint32_t
select_hashed(const RankFilter *filter, Rows rows, const uint64_t *words, uint32_t *selection)
{
    uint64_t groups[RANK_FILTER_MAX_GROUP_WORDS][KEY_BLOCK_ROWS], *slots[KEY_BLOCK_ROWS];
    uint32_t nwords = filter->ngroup_words, max_rank = filter->max_rank, nkept = 0;
    uint64_t position = 0;

    for (uint32_t k = 0; k < nwords; k++, position = key_advance(&filter->group, position))
        key_words(&filter->group, position, rows, groups[k]);
    for (uint32_t i = 0; i < rows.count; i++) {
        uint64_t hash = 0;

        for (uint32_t k = 0; k < nwords; k++)
            hash = hash_word(groups[k][i], hash);
        slots[i] = filter->slots + (hash >> (WORD_BITS - filter->slot_bits)) * slot_words(filter);
        __builtin_prefetch(slots[i]);
    }
    for (uint32_t i = 0; i < rows.count; i++) {
        uint64_t *best = slots[i] + nwords;

        for (uint32_t k = 0; k < nwords; k++) {
            if (slots[i][k] != groups[k][i]) {
                slots[i][k] = groups[k][i];
                memset(best, 0, max_rank * sizeof *best);
            }
        }
        if (~words[i] >= best[max_rank - 1]) {
            selection[nkept++] = i;
            insert_best(best, max_rank, ~words[i]);
        }
    }
    return nkept;
}

uint32_t
rank_filter_select(RankFilter *filter, Rows rows, uint32_t first, uint32_t *selection)
{
    uint64_t words[KEY_BLOCK_ROWS];
    uint32_t nkept;

    key_words(&filter->code, filter->group.nbits, rows, words);
    nkept = filter->ngroup_words == 0 ? select_direct(filter, rows, words, selection)
                                      : select_hashed(filter, rows, words, selection);
    for (uint32_t k = 0; k < nkept; k++)
        selection[k] += first;
    filter->nseen += rows.count;
    filter->nkept += nkept;
    return nkept;
}
