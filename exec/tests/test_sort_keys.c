/* Normalised keys and the radix sort, against value_compare() on random keys of every kind. */
#include "exec/sort/in_memory/radix.h"
#include "shm/tests/testing.h"

#define MAX_KEYS 3
#define MAX_TEXT_BYTES 400

typedef struct Sample {
    uint32_t nkeys, nrows;
    KeyColumn keys[MAX_KEYS];
    NormalisedKey prefixes[MAX_KEYS + 1];
    RowLayout layout;
    uint8_t *rows;
} Sample;

static Value
random_integer(uint64_t *seed, uint32_t style)
{
    static const int64_t centres[] = {0, INT64_MAX - 2047, INT64_MIN, MAX_EXACT_INTEGER - 4};
    int64_t centre = centres[random_below(seed, style % LENGTH_OF(centres) + 1)];

    if (style % 5 == 0)
        return value_integer((int64_t)(random_next(seed) >> style % 64));
    return value_integer(centre + (int64_t)random_below(seed, 2048 >> style % 11));
}

static Value
random_real(uint64_t *seed, uint32_t style)
{
    static const double edges[] = {0.0, -0.0, 0x1p63, -0x1p63, 0x1p53, 1, 5e-324, -1e308};
    double real = edges[random_below(seed, LENGTH_OF(edges))];

    if (random_below(seed, 4) > 0)
        real = ((double)random_below(seed, 1 << style % 20) - 5) / 4;
    return value_real(random_below(seed, 200) == 0 ? real * __builtin_inf() : real);
}

/* Long stretches of one byte, so that strings share prefixes and differ in trailing zeroes. */
static Value
random_string(uint64_t *seed, uint32_t style, ValueType type, MemoryContext *memory)
{
    uint32_t length = (uint32_t)random_below(seed, (MAX_TEXT_BYTES >> style % 8) + 1);
    char *bytes = context_alloc(memory, length + 1);

    memset(bytes, style % 2 == 0 ? 'a' : 0, length);
    for (uint32_t i = 0; i < style % 4 && length > 0; i++)
        bytes[random_below(seed, length)] = "\0ab\xff"[random_below(seed, 4)];
    return (Value){.type = type, .length = length, .bytes = bytes};
}

static Value
random_value(uint64_t *seed, uint32_t types, uint32_t style, MemoryContext *memory)
{
    ValueType type;

    do
        type = (ValueType)(TYPE_INTEGER + random_below(seed, TYPE_NULL));
    while ((types & 1U << type) == 0);
    if (type == TYPE_INTEGER)
        return random_integer(seed, style);
    if (type == TYPE_REAL)
        return random_real(seed, style);
    return type == TYPE_NULL ? value_null() : random_string(seed, style, type, memory);
}

static void
make_sample(Sample *sample, uint64_t *seed, MemoryContext *memory)
{
    Domain domains[MAX_KEYS] = {0};
    Value *values;

    sample->nkeys = 1 + (uint32_t)random_below(seed, MAX_KEYS);
    sample->nrows = 1 + (uint32_t)random_size(seed, 12);
    values = context_alloc(memory, sizeof *values * sample->nkeys * sample->nrows);
    for (uint32_t key = 0; key < sample->nkeys; key++) {
        uint32_t style = (uint32_t)random_below(seed, 10000);
        uint32_t types = 1U << (TYPE_INTEGER + random_below(seed, TYPE_NULL));

        if (random_below(seed, 2) == 0)
            types |= (uint32_t)random_next(seed) & MAY_BE_ANY;
        for (uint32_t row = 0; row < sample->nrows; row++) {
            values[key * sample->nrows + row] = random_value(seed, types, style, memory);
            domains[key] =
                domain_union(domains[key], domain_of_value(values[key * sample->nrows + row]));
        }
        if (style % 7 == 0)
            domains[key] = domain_of_types(domains[key].types);
    }
    assert_ok(row_layout_init(&sample->layout, domains, sample->nkeys, 0, 1, memory));
    sample->rows = context_alloc(memory, sample->layout.row_bytes * sample->nrows + 16);
    for (uint32_t key = 0; key < sample->nkeys; key++) {
        const Cell *cell = &sample->layout.cells[key];

        sample->keys[key] =
            (KeyColumn){cell, domains[key], random_below(seed, 2) == 0, random_below(seed, 2) == 0};
        for (uint32_t row = 0; row < sample->nrows; row++)
            cell_store(cell, sample->rows + row * sample->layout.row_bytes,
                       values[key * sample->nrows + row]);
    }
    assert_ok(normalised_key_init(sample->prefixes, sample->keys, sample->nkeys, memory));
}

static int
sign_of(int order)
{
    return (order > 0) - (order < 0);
}

static int
expected_order(const Sample *sample, uint32_t nkeys, const uint8_t *a, const uint8_t *b)
{
    int order = 0;

    for (const KeyColumn *key = sample->keys; key < sample->keys + nkeys && order == 0; key++)
        order = value_compare_ordered(cell_value(key->cell, a), cell_value(key->cell, b),
                                      key->descending, key->nulls_first);
    return sign_of(order);
}

static void
check_sample(const Sample *sample, MemoryContext *memory)
{
    const NormalisedKey *key = &sample->prefixes[sample->nkeys];
    SortEntry *entries = context_alloc(memory, sizeof *entries * 2 * sample->nrows);

    for (uint32_t i = 0; i < sample->nrows; i++)
        entries[i].row = sample->rows + i * sample->layout.row_bytes;
    for (uint32_t i = 1; i < sample->nrows; i++) {
        uint32_t nkeys = 1 + i % sample->nkeys;
        const uint8_t *a = entries[i - 1].row, *b = entries[i].row;

        assert_int_equal(sign_of(key_compare(&sample->prefixes[nkeys], 0, a, b)),
                         expected_order(sample, nkeys, a, b));
    }
    entries_load_words(key, 0, entries, sample->nrows);
    entries_sort(key, 0, entries, sample->nrows, entries + sample->nrows);
    for (uint32_t i = 1; i < sample->nrows; i++) {
        const uint8_t *a = entries[i - 1].row, *b = entries[i].row;
        int order = expected_order(sample, sample->nkeys, a, b);

        assert_true(order < 0 || (order == 0 && a < b));
        assert_int_equal(key_common_bits(key, 0, a, b) == key->nbits, order == 0);
    }
}

static void
test_any_keys_sort_stably_in_the_order_of_their_values(void **state)
{
    MemoryContext *memory = context_create_root(*state, DSM_QUERY, CONTEXT_BUMP, "Test");

    for (uint64_t round = 0; round < 1500; round++) {
        uint64_t seed = round;
        Sample sample;

        make_sample(&sample, &seed, memory);
        check_sample(&sample, memory);
        context_reset(memory);
    }
    context_delete(memory);
}

static void
test_narrow_keys_share_one_word(void **state)
{
    MemoryContext *memory = context_create_root(*state, DSM_QUERY, CONTEXT_BUMP, "Test");
    Domain domains[] = {domain_of_integers(1000000, 1000255),
                        {.types = MAY_BE_TEXT | MAY_BE_NULL, .max_length = 5}};
    KeyColumn keys[2];
    NormalisedKey prefixes[3];
    RowLayout layout;

    assert_ok(row_layout_init(&layout, domains, 2, 0, 1, memory));
    for (int i = 0; i < 2; i++)
        keys[i] = (KeyColumn){.cell = &layout.cells[i], .domain = domains[i]};
    assert_ok(normalised_key_init(prefixes, keys, 2, memory));
    assert_int_equal(prefixes[1].nbits, 8);
    assert_int_equal(prefixes[2].nbits, 8 + 1 + 5 * 8 + 3);
    context_delete(memory);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(test_any_keys_sort_stably_in_the_order_of_their_values),
        dsm_test(test_narrow_keys_share_one_word),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
