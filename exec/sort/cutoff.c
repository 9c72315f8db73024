/* Comparing vectors of keys with a cutoff. */
#include "exec/sort/cutoff.h"

bool
cutoff_can_share(const KeyColumn *key)
{
    return domain_within(key->domain, MAY_BE_INTEGER) &&
           !(key->nulls_first && (key->domain.types & MAY_BE_NULL));
}

Status
cutoff_open(Cutoff *cutoff, uint32_t max_rows, MemoryContext *memory)
{
    TRY_ALLOC(cutoff->memory, context_create(memory, CONTEXT_BUMP, "Sort cutoff"));
    TRY_NEW_DIRTY(cutoff->undecided, max_rows, memory);
    TRY_NEW_ARRAY(cutoff->passes, max_rows, memory);
    return STATUS_OK;
}

/* `bound` rows have a first key that is `last` or comes before it. */
static void
share_bound(const Cutoff *cutoff, int64_t last)
{
    bool descending = cutoff->keys[0].descending;
    _Atomic int64_t *shared = descending ? &cutoff->shared->min : &cutoff->shared->max;
    int64_t known = atomic_load_explicit(shared, memory_order_relaxed);

    while ((descending ? last > known : last < known) &&
           !atomic_compare_exchange_weak(shared, &known, last))
        continue;
}

Status
cutoff_set(Cutoff *cutoff, const uint8_t *row)
{
    context_reset(cutoff->memory);
    TRY_NEW_DIRTY(cutoff->values, cutoff->nkeys, cutoff->memory);
    for (uint32_t i = 0; i < cutoff->nkeys; i++) {
        Value *value = &cutoff->values[i];

        *value = cell_value(cutoff->keys[i].cell, row);
        if (value_has_bytes(*value))
            TRY_ALLOC(value->bytes, context_copy(cutoff->memory, value->bytes, value->length));
    }
    if (cutoff->shared != NULL && cutoff->values[0].type == TYPE_INTEGER)
        share_bound(cutoff, cutoff->values[0].integer);
    return STATUS_OK;
}

/*
 * Any `bound` rows give a bound. A batch's last ones give a tight one where the input runs against
 * the sort, as in ORDER BY id DESC, and every row would beat the cutoff.
 */
static void
share_bound_of_last_rows(const Cutoff *cutoff, const Vector *key, uint32_t nrows)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    if (key->layout != LAYOUT_INTEGER || key->shape != SHAPE_FLAT || key->nulls != NULL ||
        cutoff->bound > nrows / 4)
        return;
    for (uint32_t i = nrows - (uint32_t)cutoff->bound; i < nrows; i++) {
        min = MIN(min, key->integers[i]);
        max = MAX(max, key->integers[i]);
    }
    share_bound(cutoff, cutoff->keys[0].descending ? min : max);
}

static uint32_t
select_within_shared(const Cutoff *cutoff, const Vector *key, uint32_t nrows, uint32_t *selection)
{
    if (cutoff->shared != NULL) {
        share_bound_of_last_rows(cutoff, key, nrows);
        return runtime_filter_select(&(RuntimeFilter){.live = cutoff->shared}, key, nrows,
                                     selection);
    }
    for (uint32_t i = 0; i < nrows; i++)
        selection[i] = i;
    return nrows;
}

/* Whether the entry, which is not NULL, comes after `last`; `text` is that as a String. */
static ALWAYS_INLINE bool
comes_after(const Vector *vector, uint32_t entry, Layout layout, bool descending, Value last,
            const String *text)
{
    if (layout == LAYOUT_INTEGER)
        return descending ? vector->integers[entry] < last.integer
                          : vector->integers[entry] > last.integer;
    if (layout == LAYOUT_REAL)
        return descending ? vector->reals[entry] < last.real : vector->reals[entry] > last.real;
    return layout == LAYOUT_TEXT && string_compare(descending ? text : &vector->strings[entry],
                                                   descending ? &vector->strings[entry] : text) > 0;
}

/* Mark the rows that come before `last`, and keep those that tie with it listed. */
static ALWAYS_INLINE uint32_t
decide_loop(Cutoff *cutoff, const KeyColumn *key, Vector vector, Layout layout, Value last,
            const uint32_t *rows, uint32_t count)
{
    String text = layout == LAYOUT_TEXT ? string_make(last.bytes, last.length) : (String){0};
    uint32_t *undecided = cutoff->undecided, nundecided = 0;
    bool descending = key->descending;

    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = rows[i], entry = vector_entry(&vector, row);
        int order;

        if (layout == LAYOUT_TAGGED || (vector.nulls != NULL && vector.nulls[entry]))
            order = value_compare_ordered(vector_entry_value(&vector, entry), last, descending,
                                          key->nulls_first);
        else if (LIKELY(comes_after(&vector, entry, layout, descending, last, &text)))
            continue;
        else
            order = -(int)comes_after(&vector, entry, layout, !descending, last, &text);
        if (order == 0) {
            undecided[nundecided++] = row;
        } else if (order < 0) {
            cutoff->passes[row] = true;
            cutoff->npassing++;
        }
    }
    return nundecided;
}

static uint32_t
decide_by_key(Cutoff *cutoff, uint32_t index, const Vector *vector, const uint32_t *rows,
              uint32_t count)
{
    const KeyColumn *key = &cutoff->keys[index];
    Value last = cutoff->values[index];

    if (vector->layout == LAYOUT_INTEGER && last.type == TYPE_INTEGER)
        return decide_loop(cutoff, key, *vector, LAYOUT_INTEGER, last, rows, count);
    if (vector->layout == LAYOUT_REAL && last.type == TYPE_INTEGER &&
        last.integer >= -MAX_EXACT_INTEGER && last.integer <= MAX_EXACT_INTEGER)
        last = value_real((double)last.integer);
    if (vector->layout == LAYOUT_REAL && last.type == TYPE_REAL)
        return decide_loop(cutoff, key, *vector, LAYOUT_REAL, last, rows, count);
    if (vector->layout == LAYOUT_TEXT && last.type == TYPE_TEXT)
        return decide_loop(cutoff, key, *vector, LAYOUT_TEXT, last, rows, count);
    return decide_loop(cutoff, key, *vector, LAYOUT_TAGGED, last, rows, count);
}

uint32_t
cutoff_select(Cutoff *cutoff, const Vector *keys, uint32_t nrows, uint32_t *selection)
{
    uint32_t count = select_within_shared(cutoff, keys, nrows, selection), nselected = 0;

    if (cutoff->values == NULL)
        return count;
    for (uint32_t i = 0, nundecided = count; i < cutoff->nkeys && nundecided > 0; i++)
        nundecided =
            decide_by_key(cutoff, i, &keys[i], i == 0 ? selection : cutoff->undecided, nundecided);
    for (uint32_t i = 0; nselected < cutoff->npassing; i++) {
        uint32_t row = selection[i];

        selection[nselected] = row;
        nselected += cutoff->passes[row];
        cutoff->passes[row] = false;
    }
    cutoff->npassing = 0;
    return nselected;
}
