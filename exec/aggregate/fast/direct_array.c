/* Numbering the keys of a batch, and looking the numbers up: see direct_array.h. */
#include "exec/aggregate/fast/direct_array.h"

/* So few entries cost little to clear and fill, even if every batch has another dictionary. */
#define CHEAP_ENTRIES 1024
#define MAX_ENTRIES ((size_t)1 << 20)
#define MAX_INTEGER_SPAN ((uint64_t)1 << 24)

/* An array may take an eighth of a worker's share. */
#define SHARE_FRACTION 8

/* An array must be cleared before it is used, which only many rows repay. */
#define MIN_ROWS 256

DirectArray
direct_array_init(const GroupFormat *format, size_t share_bytes, uint32_t batch_rows,
                  uint64_t max_rows, MemoryContext *memory)
{
    size_t max_entries = MIN(share_bytes / SHARE_FRACTION / sizeof(uint32_t), MAX_ENTRIES);

    return (DirectArray){.format = format,
                         .memory = memory,
                         .batch_rows = batch_rows,
                         .max_entries = max_rows < MIN_ROWS ? 0 : MIN(max_entries, max_rows)};
}

static bool
key_is_small_integer(const KeyField *key)
{
    return key->layout == LAYOUT_INTEGER && domain_span(key->domain) < MAX_INTEGER_SPAN;
}

/* How many digits the key has, or 0 if it does not suit. An integer's last digit may be NULL. */
static uint32_t
key_radix(const KeyField *key, const Vector *column)
{
    if (key_is_small_integer(key))
        return domain_span(key->domain) + 1 + ((key->domain.types & MAY_BE_NULL) != 0);
    return column->shape == SHAPE_DICTIONARY && column->dictionary_id != 0 ? column->nentries : 0;
}

bool
direct_array_suits(DirectArray *array, const Vector *keys)
{
    const GroupFormat *format = array->format;

    array->nentries = 1;
    for (uint32_t k = 0; k < format->nkeys; k++) {
        array->nentries *= key_radix(&format->keys[k], &keys[k]);
        if (array->nentries == 0 || array->nentries > array->max_entries)
            return false;
    }
    return fast_path_take(format->accumulators.fast_paths, FAST_DIRECT_GROUPING);
}

static Status
allocate_buffers(DirectArray *array)
{
    uint32_t nkeys = array->format->nkeys, nrows = array->batch_rows;
    MemoryContext *memory = array->memory;

    TRY_NEW_ARRAY(array->dictionary_ids, nkeys, memory);
    TRY_NEW_DIRTY(array->missed_keys, nkeys, memory);
    TRY_NEW_DIRTY(array->groups, nrows, memory);
    TRY_NEW_DIRTY(array->codes, nrows, memory);
    TRY_NEW_DIRTY(array->misses, nrows, memory);
    if (nkeys > 1)
        TRY_NEW_DIRTY(array->digits, nrows, memory);
    return vector_buffers_create(&array->buffers, nkeys, nrows, memory);
}

/* Make the array large enough for the batch, and clear it if it was filled for other codes. */
static Status
prepare_entries(DirectArray *array, const Vector *keys)
{
    for (uint32_t k = 0; k < array->format->nkeys; k++) {
        uint64_t id = key_is_small_integer(&array->format->keys[k]) ? 0 : keys[k].dictionary_id;

        if (id == array->dictionary_ids[k])
            continue;

        /* A large array that missed more often than it hit is not tried again. */
        if (array->nhits < array->nlearned && array->capacity > CHEAP_ENTRIES)
            array->max_entries = CHEAP_ENTRIES;
        array->nhits = array->nlearned = 0;
        array->is_valid = false;
        array->dictionary_ids[k] = id;
    }
    if (array->nentries > array->capacity) {
        context_free(array->memory, array->entries, array->capacity * sizeof *array->entries);
        TRY_NEW_DIRTY(array->entries, array->nentries, array->memory);
        array->capacity = array->nentries;
        array->is_valid = false;
    }
    if (!array->is_valid)
        memset(array->entries, 0, array->nentries * sizeof *array->entries);
    array->is_valid = true;
    return STATUS_OK;
}

static ALWAYS_INLINE const uint32_t *
integer_digits_loop(uint32_t *restrict digits, const int64_t *integers, const uint8_t *nulls,
                    uint32_t count, uint32_t min, uint32_t null_digit)
{
    for (uint32_t i = 0; i < count; i++)
        digits[i] = (uint32_t)integers[i] - min;
    if (nulls == NULL)
        return digits;
    for (uint32_t i = 0; i < count; i++)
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
number_rows(DirectArray *array, const Vector *keys, uint32_t count)
{
    const GroupFormat *format = array->format;
    const uint32_t *codes = NULL;

    for (uint32_t k = 0; k < format->nkeys; k++) {
        const KeyField *key = &format->keys[k];
        uint32_t radix = key_radix(key, &keys[k]);
        const uint32_t *digits = keys[k].codes;

        if (key_is_small_integer(key)) {
            Vector values = vector_conform(&keys[k], count, LAYOUT_INTEGER, &array->buffers[k]);

            digits = integer_digits(k == 0 ? array->codes : array->digits, &values, count,
                                    (uint32_t)key->domain.min, radix - 1);
        }
        codes = k == 0 ? digits : append_digits(array->codes, codes, digits, count, radix);
    }
    return codes;
}

Status
direct_array_find(DirectArray *array, const Vector *keys, uint32_t nrows)
{
    if (array->entries == NULL)
        TRY(allocate_buffers(array));
    TRY(prepare_entries(array, keys));
    const uint32_t *codes = number_rows(array, keys, nrows), *entries = array->entries;
    uint32_t *groups = array->groups, nmisses = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < nrows; i++)
        groups[i] = entries[codes[i]];
    for (size_t i = 0; i < nrows; i++)
        nmisses += groups[i] == 0;
    array->row_codes = codes;
    array->nmisses = nmisses;
    array->nlearned += nmisses;
    array->nhits += nrows - nmisses;
    if (nmisses == 0)
        return STATUS_OK;

    for (uint32_t i = 0, n = 0; n < nmisses; i++) {
        array->misses[n] = i;
        n += groups[i] == 0;
    }
    for (uint32_t k = 0; k < array->format->nkeys; k++)
        array->missed_keys[k] = vector_take(&keys[k], array->misses, nmisses, &array->buffers[k]);
    return STATUS_OK;
}

void
direct_array_learn(DirectArray *array, const uint32_t *found)
{
    for (uint32_t n = 0; n < array->nmisses; n++) {
        uint32_t row = array->misses[n];

        array->entries[array->row_codes[row]] = found[n];
        array->groups[row] = found[n];
    }
}
