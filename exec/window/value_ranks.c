/* The Fenwick tree over ranks. */
#include "exec/window/value_ranks.h"

#define SIGN_BIT ((uint64_t)1 << 63)

/* This would be a NaN, so it is the word of no number, and comes after them all. */
#define EMPTY_WORD UINT64_MAX

static uint64_t
word_of_number(double number)
{
    uint64_t bits = load_unsigned(&number, sizeof number);

    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static double
number_of_word(uint64_t word)
{
    return (Value){.integer = (int64_t)(word & SIGN_BIT ? word & ~SIGN_BIT : ~word)}.real;
}

void
value_ranks_init(ValueRanks *ranks, PagedStore *store)
{
    paged_index_init(&ranks->by_rank, store);
    paged_index_init(&ranks->by_slot, store);
    paged_array_init(&ranks->bits, store);
    paged_array_init(&ranks->tree, store);
}

void
value_ranks_clear(ValueRanks *ranks)
{
    paged_index_clear(&ranks->by_rank);
    paged_index_clear(&ranks->by_slot);
    paged_array_clear(&ranks->bits);
    paged_array_clear(&ranks->tree);
    ranks->nnumbers = ranks->npresent = 0;
}

void
value_ranks_add(ValueRanks *ranks, Value number)
{
    bool is_empty = number.type == TYPE_NULL;

    paged_index_add(&ranks->by_rank, is_empty ? EMPTY_WORD : word_of_number(value_to_real(number)),
                    paged_index_count(&ranks->by_rank));
    ranks->nnumbers += !is_empty;
}

/* On disk, to store each rank at its slot could cost a page, so a second sort takes them there. */
static Status
rank_slots(ValueRanks *ranks, Error *err)
{
    uint64_t count = paged_index_count(&ranks->by_rank);
    PagedArray *slots = &ranks->by_slot.entries;

    if (paged_store_has_spilled(slots->store)) {
        for (uint64_t rank = 0; rank < count; rank++)
            paged_index_add(&ranks->by_slot, paged_index_entry(&ranks->by_rank, rank).item, rank);
        return paged_index_sort(&ranks->by_slot, err);
    }
    paged_array_append_zeroes(slots, count * sizeof(PagedEntry));
    for (uint64_t rank = 0; rank < count; rank++) {
        PagedEntry entry = {paged_index_entry(&ranks->by_rank, rank).item, rank};

        paged_array_write(slots, entry.word * sizeof entry, &entry, sizeof entry);
    }
    return STATUS_OK;
}

Status
value_ranks_sort(ValueRanks *ranks, Error *err)
{
    TRY(paged_index_sort(&ranks->by_rank, err));
    ranks->nwords = divide_up(ranks->nnumbers, 64);
    paged_array_append_zeroes(&ranks->bits, ranks->nwords * sizeof(uint64_t));
    paged_array_append_zeroes(&ranks->tree, (ranks->nwords + 1) * sizeof(uint64_t));
    return rank_slots(ranks, err);
}

void
value_ranks_update(ValueRanks *ranks, uint64_t slot, int change)
{
    uint64_t rank = paged_index_entry(&ranks->by_slot, slot).item, word = rank / 64;

    if (rank >= ranks->nnumbers)
        return;
    paged_array_set_word(&ranks->bits, word,
                         paged_array_word(&ranks->bits, word) ^ (uint64_t)1 << rank % 64);
    for (uint64_t node = word + 1; node <= ranks->nwords; node += node & -node)
        paged_array_set_word(&ranks->tree, node,
                             paged_array_word(&ranks->tree, node) + (uint64_t)change);
    ranks->npresent += (uint64_t)change;
}

/* Where the set bit with `k` others below it lies. */
static uint32_t
select_bit(uint64_t bits, uint64_t k)
{
    for (; k > 0 && bits != 0; k--)
        bits &= bits - 1;
    return bits != 0 ? (uint32_t)__builtin_ctzll(bits) : 0; /* a failed store has no bits */
}

double
value_ranks_select(ValueRanks *ranks, uint64_t k)
{
    uint64_t word = 0, rank;

    for (uint64_t step = next_power_of_two(ranks->nwords) / 2; step > 0; step /= 2) {
        uint64_t nbelow =
            word + step <= ranks->nwords ? paged_array_word(&ranks->tree, word + step) : UINT64_MAX;

        word += nbelow <= k ? step : 0;
        k -= nbelow <= k ? nbelow : 0;
    }
    rank = 64 * word + select_bit(paged_array_word(&ranks->bits, word), k);
    return number_of_word(paged_index_entry(&ranks->by_rank, rank).word);
}
