/* Keeping a worker's cutoff, and finding the rows of a batch that come before it. */
#include "exec/sort/top_n.h"

struct TopN {
    const KeyColumn *keys;
    uint32_t nkeys;
    uint64_t nwanted;
    SharedCutoff *shared; /* or NULL */
    HeldCutoff shared_copy;

    MemoryContext *memory; /* holds `last` */
    Value *last;           /* the keys of the last tuple that is wanted; NULL until there is one */

    /* While a batch is compared with that tuple, a key at a time. */
    uint32_t *undecided; /* the rows that tie with it so far */
    bool *passes;        /* by row; all false between batches */
};

Status
top_n_make_filter(const SortRequest *request, SharedCutoff *shared, MemoryContext *memory,
                  const RuntimeFilter **filter)
{
    RuntimeFilter *made = NULL;

    if (request->end != UINT64_MAX && request->nkeys > 0 &&
        request->keys[0].expr->kind == EXPR_COLUMN) {
        TRY_NEW(made, memory);
        *made = (RuntimeFilter){.column = request->keys[0].expr->column.index, .cutoff = shared};
    }
    *filter = made;
    return STATUS_OK;
}

Status
top_n_open(const TupleFormat *format, uint64_t nwanted, SharedCutoff *shared, uint32_t batch_rows,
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

static Cutoff
key_cutoff(const TopN *top, uint32_t key, Value value)
{
    return (Cutoff){value, top->keys[key].descending, top->keys[key].nulls_first};
}

Status
top_n_set_cutoff(TopN *top, const uint8_t *tuple)
{
    context_reset(top->memory);
    TRY_NEW_DIRTY(top->last, top->nkeys, top->memory);
    for (uint32_t i = 0; i < top->nkeys; i++) {
        top->last[i] = cell_value(top->keys[i].cell, tuple);
        TRY(value_keep(&top->last[i], top->memory));
    }
    if (top->shared != NULL)
        shared_cutoff_offer(top->shared, key_cutoff(top, 0, top->last[0]));
    return STATUS_OK;
}

static bool
comes_before(const TopN *top, Value a, Value b)
{
    return value_compare_ordered(a, b, top->keys[0].descending, top->keys[0].nulls_first) < 0;
}

/*
 * Where the input runs against the sort, as in ORDER BY id DESC, every row beats the cutoff. But
 * any N rows give a cutoff, and there a batch's last ones give a tight one.
 */
static void
share_cutoff_of_last_rows(TopN *top, const Vector *key, uint32_t nrows)
{
    if (top->nwanted > nrows / 4 ||
        (top->shared_copy.version > 0 &&
         !comes_before(top, vector_value(key, 0), top->shared_copy.cutoff.value)))
        return;
    Value worst = vector_value(key, nrows - 1);

    for (uint32_t row = nrows - (uint32_t)top->nwanted; row < nrows; row++) {
        if (comes_before(top, worst, vector_value(key, row)))
            worst = vector_value(key, row);
    }
    shared_cutoff_offer(top->shared, key_cutoff(top, 0, worst));
}

static uint32_t
select_within_shared(TopN *top, const Vector *key, uint32_t nrows, uint32_t *selection)
{
    if (top->shared != NULL) {
        share_cutoff_of_last_rows(top, key, nrows);
        shared_cutoff_read(top->shared, &top->shared_copy);
    }
    if (top->shared_copy.version > 0)
        return cutoff_select(&top->shared_copy.cutoff, key, NULL, nrows, selection);
    for (uint32_t i = 0; i < nrows; i++)
        selection[i] = i;
    return nrows;
}

static void
mark_rows(bool *passes, const uint32_t *rows, uint32_t count, bool mark)
{
    for (uint32_t i = 0; i < count; i++)
        passes[rows[i]] = mark;
}

/* Mark the listed rows that come before the last tuple by this key, and list those that tie. */
static uint32_t
decide_by_key(TopN *top, uint32_t key, const Vector *values, const uint32_t *rows, uint32_t count)
{
    Cutoff cutoff = key_cutoff(top, key, top->last[key]);
    Cutoff reversed = {cutoff.value, !cutoff.descending, !cutoff.nulls_first};

    count = cutoff_select(&cutoff, values, rows, count, top->undecided);
    mark_rows(top->passes, top->undecided, count, true);

    /* A row that comes after the cutoff in neither direction ties with it. */
    count = cutoff_select(&reversed, values, top->undecided, count, top->undecided);
    mark_rows(top->passes, top->undecided, count, false);
    return count;
}

uint32_t
top_n_select(TopN *top, const Vector *keys, uint32_t nrows, uint32_t *selection)
{
    uint32_t count = select_within_shared(top, keys, nrows, selection);
    uint32_t nundecided = count, nselected = 0;

    if (top->last == NULL)
        return count;
    for (uint32_t i = 0; i < top->nkeys && nundecided > 0; i++)
        nundecided =
            decide_by_key(top, i, &keys[i], i == 0 ? selection : top->undecided, nundecided);

    /* A row that ties in every key came later than the last tuple, and so is dropped too. */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = selection[i];

        selection[nselected] = row;
        nselected += top->passes[row];
        top->passes[row] = false;
    }
    return nselected;
}
