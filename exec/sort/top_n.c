/* Comparing vectors of keys with a cutoff, and sharing it. */
#include "exec/sort/top_n.h"

struct TopN {
    const KeyColumn *keys;
    uint32_t nkeys;
    uint64_t nwanted;
    LiveBounds *shared; /* or NULL */

    MemoryContext *memory; /* holds `cutoff` */
    Value *cutoff;         /* the values of its keys; NULL until there is one */

    /* While a batch is compared with the cutoff, a key at a time. */
    uint32_t *undecided; /* the rows that tie with it so far */
    bool *passes;        /* by row; all false between batches */
    uint32_t npassing;
};

Status
top_n_make_filter(const SortRequest *request, LiveBounds *shared, MemoryContext *memory,
                  const RuntimeFilter **filter)
{
    RuntimeFilter *made = NULL;

    atomic_init(&shared->min, INT64_MIN);
    atomic_init(&shared->max, INT64_MAX);
    if (request->end != UINT64_MAX && request->nkeys > 0 &&
        request->keys[0].expr->kind == EXPR_COLUMN) {
        TRY_NEW(made, memory);
        *made = (RuntimeFilter){.column = request->keys[0].expr->column.index, .live = shared};
    }
    *filter = made;
    return STATUS_OK;
}

bool
top_n_can_share(const TupleFormat *format)
{
    const KeyColumn *key = &format->columns[0];

    return domain_within(key->domain, MAY_BE_INTEGER) &&
           !(key->nulls_first && (key->domain.types & MAY_BE_NULL));
}

Status
top_n_open(const TupleFormat *format, uint64_t nwanted, LiveBounds *shared, uint32_t batch_rows,
           MemoryContext *memory, TopN **opened)
{
    TopN *top;

    TRY_NEW(top, memory);
    *top = (TopN){
        .keys = format->columns, .nkeys = format->nkeys, .nwanted = nwanted, .shared = shared};
    TRY_ALLOC(top->memory, context_create(memory, CONTEXT_BUMP, "Sort cutoff"));
    TRY_NEW_DIRTY(top->undecided, batch_rows, memory);
    TRY_NEW_ARRAY(top->passes, batch_rows, memory);
    *opened = top;
    return STATUS_OK;
}

/* As many rows as are wanted have a first key that is `last` or comes before it. */
static void
share_bound(const TopN *top, int64_t last)
{
    bool descending = top->keys[0].descending;
    _Atomic int64_t *shared = descending ? &top->shared->min : &top->shared->max;
    int64_t known = atomic_load_explicit(shared, memory_order_relaxed);

    while (descending ? last > known : last < known) {
        if (atomic_compare_exchange_weak(shared, &known, last))
            break;
    }
}

Status
top_n_set_cutoff(TopN *top, const uint8_t *tuple)
{
    context_reset(top->memory);
    TRY_NEW_DIRTY(top->cutoff, top->nkeys, top->memory);
    for (uint32_t i = 0; i < top->nkeys; i++) {
        Value *value = &top->cutoff[i];

        *value = cell_value(top->keys[i].cell, tuple);
        if (value_has_bytes(*value))
            TRY_ALLOC(value->bytes, context_copy(top->memory, value->bytes, value->length));
    }
    if (top->shared != NULL && top->cutoff[0].type == TYPE_INTEGER)
        share_bound(top, top->cutoff[0].integer);
    return STATUS_OK;
}

/*
 * Any N rows give a bound on the first N. A batch's last ones give a tight one where the input runs
 * against the sort, as in ORDER BY id DESC, and every row would beat the cutoff.
 */
static void
share_bound_of_last_rows(const TopN *top, const Vector *key, uint32_t nrows)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    if (key->layout != LAYOUT_INTEGER || key->shape != SHAPE_FLAT || key->nulls != NULL ||
        top->nwanted > nrows / 4)
        return;
    for (uint32_t i = nrows - (uint32_t)top->nwanted; i < nrows; i++) {
        min = MIN(min, key->integers[i]);
        max = MAX(max, key->integers[i]);
    }
    share_bound(top, top->keys[0].descending ? min : max);
}

static uint32_t
select_within_shared(const TopN *top, const Vector *key, uint32_t nrows, uint32_t *selection)
{
    if (top->shared != NULL) {
        share_bound_of_last_rows(top, key, nrows);
        return runtime_filter_select(&(RuntimeFilter){.live = top->shared}, key, nrows, selection);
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
decide_loop(TopN *top, const KeyColumn *key, Vector vector, Layout layout, Value last,
            const uint32_t *rows, uint32_t count)
{
    String text = layout == LAYOUT_TEXT ? string_make(last.bytes, last.length) : (String){0};
    uint32_t *undecided = top->undecided, nundecided = 0;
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
            top->passes[row] = true;
            top->npassing++;
        }
    }
    return nundecided;
}

static uint32_t
decide_by_key(TopN *top, uint32_t index, const Vector *vector, const uint32_t *rows, uint32_t count)
{
    const KeyColumn *key = &top->keys[index];
    Value last = top->cutoff[index];

    if (vector->layout == LAYOUT_INTEGER && last.type == TYPE_INTEGER)
        return decide_loop(top, key, *vector, LAYOUT_INTEGER, last, rows, count);
    if (vector->layout == LAYOUT_REAL && last.type == TYPE_INTEGER &&
        last.integer >= -MAX_EXACT_INTEGER && last.integer <= MAX_EXACT_INTEGER)
        last = value_real((double)last.integer);
    if (vector->layout == LAYOUT_REAL && last.type == TYPE_REAL)
        return decide_loop(top, key, *vector, LAYOUT_REAL, last, rows, count);
    if (vector->layout == LAYOUT_TEXT && last.type == TYPE_TEXT)
        return decide_loop(top, key, *vector, LAYOUT_TEXT, last, rows, count);
    return decide_loop(top, key, *vector, LAYOUT_TAGGED, last, rows, count);
}

uint32_t
top_n_select(TopN *top, const Vector *keys, uint32_t nrows, uint32_t *selection)
{
    uint32_t count = select_within_shared(top, keys, nrows, selection);
    uint32_t nundecided = count, nselected = 0;

    if (top->cutoff == NULL)
        return count;
    for (uint32_t i = 0; i < top->nkeys && nundecided > 0; i++) {
        const uint32_t *rows = i == 0 ? selection : top->undecided;

        nundecided = decide_by_key(top, i, &keys[i], rows, nundecided);
    }

    /* A row that ties in every key came later than the cutoff, and so is dropped too. */
    for (uint32_t i = 0; nselected < top->npassing; i++) {
        uint32_t row = selection[i];

        selection[nselected] = row;
        nselected += top->passes[row];
        top->passes[row] = false;
    }
    top->npassing = 0;
    return nselected;
}
