/* Numbering the keys of a batch, and looking the numbers up. */
#include "exec/aggregate/group_memo.h"

/* So few entries cost little to clear and fill, even if every batch has another dictionary. */
#define CHEAP_ENTRIES 1024
#define MAX_INTEGER_SPAN ((uint64_t)1 << 24)

static bool
key_is_small_integer(const KeyField *key)
{
    return key->layout == LAYOUT_INTEGER && domain_span(key->domain) < MAX_INTEGER_SPAN;
}

/* The last digit of an integer that can be NULL stands for that. */
static uint32_t
key_radix(const KeyField *key, const Vector *column)
{
    if (key_is_small_integer(key))
        return domain_span(key->domain) + 1 + ((key->domain.types & MAY_BE_NULL) != 0);
    return column->shape == SHAPE_DICTIONARY && column->dictionary_id != 0 ? column->nentries : 0;
}

size_t
group_memo_entries(const GroupMemo *memo, const GroupFormat *format, const Vector *keys,
                   size_t max_entries)
{
    size_t nentries = 1;

    if (memo->is_wasteful)
        max_entries = MIN(max_entries, CHEAP_ENTRIES);
    for (uint32_t k = 0; k < format->nkeys; k++) {
        nentries *= key_radix(&format->keys[k], &keys[k]);
        if (nentries == 0 || nentries > max_entries)
            return 0;
    }
    return nentries;
}

static Status
memo_prepare(GroupMemo *memo, const GroupFormat *format, const Vector *keys, size_t nentries,
             uint32_t capacity, MemoryContext *memory)
{
    if (memo->codes == NULL) {
        TRY_NEW_ARRAY(memo->dictionary_ids, format->nkeys, memory);
        TRY_NEW_DIRTY(memo->missed_keys, format->nkeys, memory);
        TRY(vector_buffers_create(&memo->buffers, format->nkeys, capacity, memory));
        TRY_NEW_DIRTY(memo->misses, capacity, memory);
        TRY_NEW_DIRTY(memo->codes, capacity, memory);
    }
    for (uint32_t k = 0; k < format->nkeys; k++) {
        uint64_t id = key_is_small_integer(&format->keys[k]) ? 0 : keys[k].dictionary_id;

        if (id == memo->dictionary_ids[k])
            continue;
        memo->is_wasteful |= memo->nhits < memo->nlearned && memo->capacity > CHEAP_ENTRIES;
        memo->nhits = memo->nlearned = 0;
        memo->is_valid = false;
        memo->dictionary_ids[k] = id;
    }
    if (nentries > memo->capacity) {
        context_free(memory, memo->groups, memo->capacity * sizeof *memo->groups);
        TRY_NEW_DIRTY(memo->groups, nentries, memory);
        memo->capacity = nentries;
        memo->is_valid = false;
    }
    if (!memo->is_valid)
        memset(memo->groups, 0, nentries * sizeof *memo->groups);
    memo->is_valid = true;
    return STATUS_OK;
}

static ALWAYS_INLINE const uint32_t *
integer_digits_loop(uint32_t *restrict digits, const int64_t *integers, const uint8_t *nulls,
                    uint32_t count, uint32_t min, uint32_t null_digit)
{
    for (uint32_t i = 0; i < count; i++)
        digits[i] = (uint32_t)integers[i] - min;
    for (uint32_t i = 0; nulls != NULL && i < count; i++)
        digits[i] = nulls[i] ? null_digit : digits[i];
    return digits;
}

static ALWAYS_INLINE const uint32_t *
append_digits_loop(uint32_t *codes, const uint32_t *before, const uint32_t *digits, uint32_t count,
                   uint32_t radix)
{
    for (uint32_t i = 0; i < count; i++)
        codes[i] = before[i] * radix + digits[i];
    return codes;
}

SIMD_KERNEL(const uint32_t *, integer_digits,
            (uint32_t * digits, const Vector *values, uint32_t count, uint32_t min,
             uint32_t null_digit),
            (digits, values, count, min, null_digit),
            integer_digits_loop(digits, values->integers, values->nulls, count, min, null_digit))
SIMD_KERNEL(const uint32_t *, append_digits,
            (uint32_t * codes, const uint32_t *before, const uint32_t *digits, uint32_t count,
             uint32_t radix),
            (codes, before, digits, count, radix),
            append_digits_loop(codes, before, digits, count, radix))

static const uint32_t *
memo_codes(GroupMemo *memo, const GroupFormat *format, const Vector *keys, uint32_t count)
{
    const uint32_t *codes = NULL;

    for (uint32_t k = 0; k < format->nkeys; k++) {
        const KeyField *key = &format->keys[k];
        uint32_t radix = key_radix(key, &keys[k]);
        const uint32_t *digits = keys[k].codes;

        if (key_is_small_integer(key)) {
            Vector values = vector_conform(&keys[k], count, LAYOUT_INTEGER, &memo->buffers[k]);

            digits = integer_digits(k == 0 ? memo->codes : memo->misses, &values, count,
                                    (uint32_t)key->domain.min, radix - 1);
        }
        codes = k == 0 ? digits : append_digits(memo->codes, codes, digits, count, radix);
    }
    return codes;
}

Status
group_memo_find(GroupMemo *memo, const GroupFormat *format, const GroupInput *input,
                size_t nentries, uint32_t capacity, MemoryContext *memory, uint32_t *groups)
{
    uint32_t count = input->nrows, nmisses = 0;
    const uint32_t *codes, *known;

    TRY(memo_prepare(memo, format, input->columns, nentries, capacity, memory));
    codes = memo_codes(memo, format, input->columns, count);
    known = memo->groups;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        groups[i] = known[codes[i]];
    for (size_t i = 0; i < count; i++)
        nmisses += groups[i] == 0;
    memo->nmisses = nmisses;
    memo->nlearned += nmisses;
    memo->nhits += count - nmisses;
    if (nmisses == 0)
        return STATUS_OK;

    for (uint32_t i = 0, n = 0; n < nmisses; i++) {
        memo->misses[n] = i;
        n += groups[i] == 0;
    }
    for (uint32_t n = 0; n < nmisses; n++)
        memo->codes[n] = codes[memo->misses[n]];
    for (uint32_t k = 0; k < format->nkeys; k++)
        memo->missed_keys[k] =
            vector_take(&input->columns[k], memo->misses, nmisses, &memo->buffers[k]);
    return STATUS_OK;
}

void
group_memo_learn(GroupMemo *memo, const uint32_t *found, uint32_t *groups)
{
    for (uint32_t n = 0; n < memo->nmisses; n++) {
        memo->groups[memo->codes[n]] = found[n];
        groups[memo->misses[n]] = found[n];
    }
}
