/*
 * A hash set with linear probing, at most half full. A REAL that equals an integer is stored as
 * that integer, so equal values have equal types. Integers that lie close together also get a
 * bitmap, and a few strings get a list.
 */
#include "exec/expr/value_set.h"

#include "exec/kernel/truth.h"
#include "storage/vector/hash.h"

#define MAX_LISTED_STRINGS 8

/* A bitmap may take as much room as the slots do, and this many bits more. */
#define FREE_BITMAP_BITS 8192

struct ValueSet {
    MemoryContext *memory;
    uint64_t seed;
    Value *slots; /* zeroed where empty */
    uint64_t nslots, count;
    Truth when_absent; /* unknown if NULL was added */
    int64_t min, max;  /* of the integers */

    uint64_t *bitmap; /* bit (integer - min), then one bit that is clear; or NULL */
    String *strings;  /* all members, if they are few and TEXT; or NULL */
};

Status
value_set_create(uint32_t nexpected, uint64_t seed, MemoryContext *memory, ValueSet **set)
{
    TRY_NEW_DIRTY(*set, 1, memory);
    **set = (ValueSet){.memory = memory,
                       .seed = seed,
                       .nslots = next_power_of_two(2 * (uint64_t)nexpected + 2),
                       .min = INT64_MAX,
                       .max = INT64_MIN};
    TRY_NEW_ARRAY((*set)->slots, (*set)->nslots, memory);
    return STATUS_OK;
}

static Value
canonical(Value value)
{
    int64_t integer;

    if (value.type == TYPE_REAL && real_is_integer(value.real, &integer))
        return value_integer(integer);
    return value;
}

/* The slot that holds the canonical value, or the empty one where it belongs. */
static ALWAYS_INLINE Value *
find_slot(const ValueSet *set, Value value)
{
    bool has_bytes = value_has_bytes(value);
    uint64_t hash = has_bytes ? hash_bytes(value.bytes, value.length, set->seed)
                              : hash_word((uint64_t)value.integer, set->seed);

    for (hash >>= 24;; hash++) {
        Value *slot = &set->slots[hash & (set->nslots - 1)];

        if (slot->type == 0)
            return slot;
        if (slot->type == value.type &&
            (has_bytes ? slot->length == value.length &&
                             memcmp(slot->bytes, value.bytes, value.length) == 0
                       : slot->integer == value.integer))
            return slot;
    }
}

static Status
grow(ValueSet *set)
{
    Value *old = set->slots, *slots;
    uint64_t nold = set->nslots;

    TRY_NEW_ARRAY(slots, 2 * nold, set->memory);
    set->slots = slots;
    set->nslots = 2 * nold;
    for (uint64_t i = 0; i < nold; i++)
        if (old[i].type != 0)
            *find_slot(set, old[i]) = old[i];
    context_free(set->memory, old, nold * sizeof *old);
    return STATUS_OK;
}

Status
value_set_add(ValueSet *set, Value value, bool copy)
{
    Value *slot;

    if (value.type == TYPE_NULL) {
        set->when_absent = TRUTH_UNKNOWN;
        return STATUS_OK;
    }
    value = canonical(value);
    slot = find_slot(set, value);
    if (slot->type != 0)
        return STATUS_OK;
    if (copy)
        TRY(value_keep(&value, set->memory));
    *slot = value;
    if (value.type == TYPE_INTEGER) {
        set->min = MIN(set->min, value.integer);
        set->max = MAX(set->max, value.integer);
    }
    return 2 * ++set->count > set->nslots ? grow(set) : STATUS_OK;
}

size_t
value_set_growth_bytes(const ValueSet *set, uint32_t nmore)
{
    uint64_t nslots = next_power_of_two(2 * (set->count + nmore));

    return nslots > set->nslots ? nslots * sizeof(Value) : 0;
}

static Status
build_bitmap(ValueSet *set)
{
    uint64_t span = (uint64_t)set->max - (uint64_t)set->min;

    if (span > set->nslots * 8 * sizeof(Value) + FREE_BITMAP_BITS)
        return STATUS_OK;
    TRY_NEW_ARRAY(set->bitmap, (span + 1) / 64 + 1, set->memory);
    for (uint64_t i = 0; i < set->nslots; i++) {
        if (set->slots[i].type == TYPE_INTEGER) {
            uint64_t bit = (uint64_t)set->slots[i].integer - (uint64_t)set->min;

            set->bitmap[bit / 64] |= (uint64_t)1 << bit % 64;
        }
    }
    return STATUS_OK;
}

static Status
build_string_list(ValueSet *set)
{
    String strings[MAX_LISTED_STRINGS];
    uint32_t count = 0;

    for (uint64_t i = 0; i < set->nslots; i++)
        if (set->slots[i].type == TYPE_TEXT)
            strings[count++] = string_make(set->slots[i].bytes, set->slots[i].length);
    if (count == set->count)
        TRY_ALLOC(set->strings, context_copy(set->memory, strings, count * sizeof *strings));
    return STATUS_OK;
}

Status
value_set_finish(ValueSet *set)
{
    if (set->min <= set->max)
        return build_bitmap(set);
    return set->count <= MAX_LISTED_STRINGS ? build_string_list(set) : STATUS_OK;
}

Truth
value_set_test(const ValueSet *set, Value value)
{
    if (set->count == 0)
        return set->when_absent;
    if (value.type == TYPE_NULL)
        return TRUTH_UNKNOWN;
    return find_slot(set, canonical(value))->type != 0 ? TRUTH_TRUE : set->when_absent;
}

static void
test_integers(const ValueSet *set, const int64_t *integers, uint32_t nrows, Truth *restrict truths)
{
    uint64_t beyond = (uint64_t)set->max - (uint64_t)set->min + 1;

    if (set->bitmap == NULL) {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = truth_of(find_slot(set, value_integer(integers[i]))->type != 0);
        return;
    }
    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t bit = MIN((uint64_t)integers[i] - (uint64_t)set->min, beyond);

        truths[i] = truth_of(set->bitmap[bit / 64] >> bit % 64 & 1);
    }
}

static void
test_listed_strings(const ValueSet *set, const String *strings, uint32_t nrows,
                    Truth *restrict truths)
{
    memset(truths, TRUTH_FALSE, nrows);
    for (uint32_t member = 0; member < set->count; member++) {
        String wanted = set->strings[member];

        if (!string_is_inline(&wanted)) {
            for (uint32_t i = 0; i < nrows; i++)
                truths[i] |= truth_of(string_equal(&strings[i], &wanted));
            continue;
        }
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] |= truth_of(((strings[i].words[0] ^ wanted.words[0]) |
                                   (strings[i].words[1] ^ wanted.words[1])) == 0);
    }
}

void
value_set_test_vector(const ValueSet *set, const Vector *values, uint32_t nrows, bool fast_paths,
                      Truth *truths)
{
    bool fast = fast_paths && values->shape == SHAPE_FLAT && set->count > 0;

    if (fast && values->layout == LAYOUT_INTEGER) {
        test_integers(set, values->integers, nrows, truths);
    } else if (fast && values->layout == LAYOUT_TEXT && set->strings != NULL) {
        test_listed_strings(set, values->strings, nrows, truths);
    } else {
        for (uint32_t i = 0; i < nrows; i++)
            truths[i] = value_set_test(set, vector_value(values, i));
        return;
    }
    if (set->when_absent == TRUTH_UNKNOWN)
        truths_map(truths, nrows, TRUTH_UNKNOWN, TRUTH_UNKNOWN, TRUTH_TRUE);
    truths_mark_nulls(truths, values, nrows);
}
