/* The cache of each group's best words. */
#include "exec/sort/group_top_n.h"

#include "exec/sort/in_memory/tuple_sequence.h"
#include "storage/vector/hash.h"

#define MAX_RANK 64
#define MAX_GROUP_WORDS 4

/* The cache takes about a byte for each input row, so that zeroing it never shows. */
#define MIN_CACHE_BYTES (4 * KIB)
#define MAX_CACHE_BYTES (16 * MIB)

/* The cache has its chance until it could have filled this many times over. */
#define TRIAL_FILLS 8
#define MIN_ROWS_PER_FILL 1024

struct GroupTopN {
    const TupleFormat *format;
    NormalisedKey group;
    uint32_t ngroup_words; /* 0 if each possible group has a slot, which then need not name it */
    uint32_t max_rank;

    /* A slot has a group's words, then its best words in order, inverted so that 0 is none. */
    uint64_t *slots;
    uint32_t slot_words, slot_bits;

    uint8_t *tuples; /* room for the keys of a block of rows, since words are made from cells */
    uint64_t nseen, nkept;
};

/* At least one, and at most one more than MAX_GROUP_WORDS. */
static uint32_t
count_words(const NormalisedKey *group)
{
    uint64_t position = key_advance(group, 0);
    uint32_t count = 1;

    while (position < group->nbits && count <= MAX_GROUP_WORDS) {
        position = key_advance(group, position);
        count++;
    }
    return count;
}

bool
group_top_n_suits(const SortRequest *request, const TupleFormat *format)
{
    const NormalisedKey *group = &format->prefixes[request->ngroup_keys];

    return request->max_rank > 0 && request->max_rank <= MAX_RANK &&
           group->nbits < format->key.nbits && count_words(group) <= MAX_GROUP_WORDS;
}

size_t
group_top_n_bytes(const GroupTopN *top)
{
    return top != NULL ? top->slot_words * sizeof *top->slots << top->slot_bits : 0;
}

Status
group_top_n_open(const SortRequest *request, const TupleFormat *format, double estimated_rows,
                 size_t share_bytes, uint32_t batch_rows, MemoryContext *memory, GroupTopN **opened)
{
    size_t max_bytes =
        (size_t)MIN(MAX(estimated_rows, MIN_CACHE_BYTES), MIN(share_bytes / 4, MAX_CACHE_BYTES));
    size_t tuple_bytes = (size_t)MIN(batch_rows, KEY_BLOCK_ROWS) * format->layout.row_bytes;
    GroupTopN *top;

    TRY_NEW(top, memory);
    top->format = format;
    top->group = format->prefixes[request->ngroup_keys];
    top->max_rank = (uint32_t)request->max_rank;
    top->slot_words = top->max_rank;
    top->slot_bits = (uint32_t)MAX(top->group.nbits, 1);
    if (top->group.nbits > bit_width(max_bytes) || group_top_n_bytes(top) > max_bytes) {
        top->ngroup_words = count_words(&top->group);
        top->slot_words += top->ngroup_words;
        top->slot_bits = 1;
        while (2 * group_top_n_bytes(top) <= max_bytes)
            top->slot_bits++;
    }
    TRY_ALLOC(top->slots, context_alloc_zero(memory, group_top_n_bytes(top)));
    TRY_NEW_DIRTY(top->tuples, tuple_bytes + ROW_PADDING_BYTES, memory);
    *opened = top;
    return STATUS_OK;
}

/* After its trial it must have dropped a quarter of the rows. */
bool
group_top_n_pays(const GroupTopN *top)
{
    uint64_t rows_per_fill;

    if (top == NULL)
        return false;
    rows_per_fill = MAX((uint64_t)top->max_rank << top->slot_bits, MIN_ROWS_PER_FILL);
    return top->nseen < TRIAL_FILLS * rows_per_fill || top->nkept < top->nseen / 4 * 3;
}

/* Put the word in its place among the best, and let the worst of them all fall off the end. */
static void
insert_best(uint64_t *best, uint32_t count, uint64_t inverted)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t held = best[i];

        best[i] = MAX(held, inverted);
        inverted = MIN(held, inverted);
    }
}

/* List the tuples that stay, numbered from `first`. `nwords` is `top.ngroup_words`. */
static ALWAYS_INLINE uint32_t
select_loop(GroupTopN top, uint32_t nwords, Rows rows, uint32_t first, uint32_t *selection)
{
    uint64_t groups[MAX_GROUP_WORDS][KEY_BLOCK_ROWS], words[KEY_BLOCK_ROWS];
    uint64_t *slots[KEY_BLOCK_ROWS], position = 0;
    uint32_t nkept = 0;

    for (uint32_t k = 0; k < MAX(nwords, 1); k++) {
        key_words(&top.group, position, rows, groups[k]);
        position = key_advance(&top.group, position);
    }
    key_words(&top.format->key, top.group.nbits, rows, words);
    for (uint32_t i = 0; i < rows.count; i++) {
        uint64_t hash = nwords == 0 ? groups[0][i] : 0;

        for (uint32_t k = 0; k < nwords; k++)
            hash = hash_word(groups[k][i], hash);
        slots[i] = top.slots + (hash >> (WORD_BITS - top.slot_bits)) * top.slot_words;
    }

    /* The whole block is judged before any of it is entered, which spares a branch for each row. */
    for (uint32_t i = 0; i < rows.count; i++) {
        bool stays = ~words[i] >= slots[i][top.slot_words - 1];

        for (uint32_t k = 0; k < nwords; k++)
            stays |= slots[i][k] != groups[k][i];
        selection[nkept] = first + i;
        nkept += stays;
    }
    for (uint32_t kept = 0; kept < nkept; kept++) {
        uint32_t i = selection[kept] - first;
        uint64_t *best = slots[i] + nwords;

        for (uint32_t k = 0; k < nwords; k++) {
            if (slots[i][k] != groups[k][i]) {
                slots[i][k] = groups[k][i];
                memset(best, 0, top.max_rank * sizeof *best);
            }
        }
        insert_best(best, top.max_rank, ~words[i]);
    }
    return nkept;
}

Status
group_top_n_select(GroupTopN *top, const Vector *keys, VectorBuffer *scratch, uint32_t *nrows,
                   uint32_t *selection)
{
    const TupleFormat *format = top->format;
    uint32_t nkept = 0;

    for (uint32_t first = 0; first < *nrows; first += KEY_BLOCK_ROWS) {
        Rows rows = rows_from(&format->layout, top->tuples, MIN(*nrows - first, KEY_BLOCK_ROWS));

        for (uint32_t i = 0; i < format->nkeys; i++) {
            Vector key = vector_slice(&keys[i], first);

            TRY(cell_scatter(format->columns[i].cell, &key, rows, NULL, scratch));
        }
        if (top->ngroup_words == 0)
            nkept += select_loop(*top, 0, rows, first, selection + nkept);
        else
            nkept += select_loop(*top, top->ngroup_words, rows, first, selection + nkept);
    }
    top->nseen += *nrows;
    top->nkept += nkept;
    *nrows = nkept;
    return STATUS_OK;
}
