/*
 * Storing batches as tuples, and making room for them.
 *
 * The workers draw on one allowance, so a sort that fits does not spill however unevenly the rows
 * fall to them. But each may always hold a little, so that its runs are not tiny. And after the
 * first spill none takes more than an equal share, so that the runs are equally long.
 */
#include "exec/sort/sink.h"

#include "exec/sort/group_top_n.h"
#include "exec/sort/in_memory/radix.h"
#include "exec/sort/tuple_store.h"

/* Tuples are filled a column at a time, in slices that stay in the first-level cache. */
#define SLICE_BYTES (16 * KIB)
#define MIN_SLICE_ROWS 32
#define MAX_SLICE_ROWS 512

/* A worker's share is the allowance divided by the number of workers. It may always hold 1/8. */
#define ASSURED_PER_SHARE 8

/* It stores at most 1/8 of its share between two looks at the memory, in pages of 1/32. */
#define SLICES_PER_SHARE 8
#define PAGES_PER_SHARE 32
#define MAX_PAGE_BYTES (256 * KIB)

/* A top-N sort prunes its tuples when it has twice as many as it wants, and at least this many. */
#define MIN_PRUNED_ROWS 128

/* Zeroed memory is a worker that got no batch. */
struct SortWorker {
    SortSink *sink;
    MemoryContext *memory;
    EvaluatorList evaluators;
    VectorBuffer taken, scratch;

    TopN *top_n;            /* or NULL */
    GroupTopN *group_top_n; /* or NULL */
    uint32_t *selection;    /* the rows of a batch that either keeps */

    TupleStore store;
    bool has_pruned;             /* so that its tuples are no longer in the order they came */
    size_t held_bytes;           /* its part of SortSink.held_bytes */
    uint64_t nspilled;           /* the tuples of its runs */
    size_t spilled_string_bytes; /* what their strings took in memory */
};

/* Some rows of a batch: those from `first` on, of the selection if there is one. */
typedef struct BatchSlice {
    const Batch *batch;
    const uint32_t *selection;
    uint32_t first, count;
} BatchSlice;

Status
sort_sink_open(SortSink *sink, Operator *op, const Operator *input, const SortRequest *request,
               const TupleFormat *format, uint32_t nworkers)
{
    sink->op = op;
    sink->request = request;
    sink->format = format;
    sink->batch_rows = operator_batch_rows(input);
    sink->nworkers = nworkers;
    TRY_NEW_ARRAY(sink->workers, nworkers, op->memory);

    sink->is_top_n = request->nkeys > 0 && request->end < input->max_rows / 2;
    sink->shares_cutoff = sink->is_top_n && query_takes_path(op->query, FAST_SHARED_CUTOFF);
    sink->is_group_top_n =
        group_top_n_suits(request, format) && query_takes_path(op->query, FAST_TOP_N_PER_GROUP);

    size_t allowance_bytes = allowance_claim(&op->allowance, op->query);

    sink->share_bytes = MAX(allowance_bytes / nworkers, MIN_SORT_SHARE_BYTES);
    return external_sort_create(op, &format->layout, format->key_and_morsel, nworkers,
                                sink->share_bytes, &sink->external);
}

static Status
open_worker(SortWorker *self, SortSink *sink)
{
    const Operator *op = sink->op;
    const TupleFormat *format = sink->format;
    uint32_t slice_rows = MIN(sink->batch_rows, MAX_SLICE_ROWS);
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(op->memory, CONTEXT_ASET, "Sort worker"));
    self->sink = sink;
    self->memory = memory;
    self->store = (TupleStore){
        .layout = &format->layout,
        .parent = memory,
        .kind = op->query->settings.sort_tuple_context,
        .page_bytes = MIN(next_power_of_two(sink->share_bytes / PAGES_PER_SHARE), MAX_PAGE_BYTES),
    };
    TRY(evaluator_list_open(op->scope, &format->exprs, memory, &self->evaluators));
    TRY(vector_buffer_init(&self->scratch, slice_rows, memory));
    if (!sink->is_top_n && !sink->is_group_top_n)
        return STATUS_OK;

    TRY_NEW_DIRTY(self->selection, sink->batch_rows, memory);
    TRY(vector_buffer_init(&self->taken, slice_rows, memory));
    if (sink->is_top_n)
        return top_n_open(format, sink->request->end,
                          sink->shares_cutoff ? &sink->shared_cutoff : NULL, sink->batch_rows,
                          memory, &self->top_n);
    return group_top_n_open(sink->request, format, op->plan->inputs[0]->estimated_rows,
                            sink->share_bytes, sink->batch_rows, memory, &self->group_top_n);
}

/* ---- Counting memory */

static uint32_t
worker_number(const SortWorker *self)
{
    return (uint32_t)(self - self->sink->workers);
}

/* What the worker's tuples and `nmore` others will take. Pruning copies up to half of them. */
static size_t
tuple_bytes(const SortWorker *self, uint32_t nmore, size_t more_string_bytes)
{
    size_t size_bytes = tuple_store_bytes(&self->store, nmore) + more_string_bytes;

    return self->top_n != NULL ? size_bytes + size_bytes / 2 : size_bytes;
}

static void
update_held_bytes(SortWorker *self)
{
    size_t held_bytes = tuple_bytes(self, 0, 0) + group_top_n_bytes(self->group_top_n);

    atomic_fetch_add_explicit(&self->sink->held_bytes, held_bytes - self->held_bytes,
                              memory_order_relaxed);
    self->held_bytes = held_bytes;
}

/* Whether the tuples of all workers leave room in the allowance for `more_bytes`. */
static bool
all_have_room(const SortWorker *self, size_t more_bytes)
{
    const SortSink *sink = self->sink;
    size_t all_bytes = atomic_load_explicit(&sink->held_bytes, memory_order_relaxed);
    size_t sorting_bytes =
        sample_sort_bytes(self->store.tuples.nrows, sink->format->layout.row_bytes);

    /* When the allowance is full, this is what the other workers are still assured of. */
    more_bytes += all_bytes / sink->nworkers * (sink->nworkers - 1) / (ASSURED_PER_SHARE - 1);

    /* The memory for sorting is counted as held, but the budget has yet to supply it. */
    sorting_bytes = MIN(sorting_bytes * sink->nworkers, all_bytes);
    return !allowance_should_spill(&sink->op->allowance, all_bytes - sorting_bytes,
                                   more_bytes + sorting_bytes);
}

/* Whether the worker may take `more_bytes`, by the three rules at the top of this file. */
static bool
has_room(const SortWorker *self, size_t more_bytes)
{
    const SortSink *sink = self->sink;
    Allowance *allowance = &sink->op->allowance;
    bool fits = all_have_room(self, more_bytes);
    size_t share_bytes = allowance->size_bytes / sink->nworkers;
    size_t index_bytes = external_sort_index_bytes(sink->external, worker_number(self));
    size_t own_bytes = self->held_bytes + more_bytes;

    if (own_bytes <= MAX(share_bytes / ASSURED_PER_SHARE, MIN_SORT_SHARE_BYTES))
        return true;
    if (!fits || !atomic_load_explicit(&sink->has_spilled, memory_order_relaxed))
        return fits;
    own_bytes += MIN(index_bytes, share_bytes / 2);
    return !allowance_should_spill(allowance, 0, own_bytes * sink->nworkers);
}

/* ---- Making room */

/*
 * Begin a sort of the worker's own tuples, as far as they are wanted. If it has as many as a top-N
 * sort wants, the last of them is its new cutoff. The caller deletes `sort->memory`.
 */
static Status
sort_own_tuples(SortWorker *self, bool keeps_input, SampleSort *sort, Error *err)
{
    const SortSink *sink = self->sink;
    uint8_t *pointer;
    Rows last;

    *sort = (SampleSort){.query = sink->op->query,
                         .nworkers = 1,
                         .key = sink->format->key,
                         .row_bytes = sink->format->layout.row_bytes,
                         .input = self->store.tuples,
                         .keeps_input = keeps_input,
                         .end = sink->request->end};
    TRY_ALLOC(sort->memory, context_create(self->memory, CONTEXT_ASET, "Sort entries"));
    TRY(sample_sort_distribute(sort, err));
    if (self->top_n == NULL || sort->end < sink->request->end)
        return STATUS_OK;
    TRY(sample_sort_read(sort, sort->end - 1, 1, &pointer, sort->memory, &last));
    return top_n_set_cutoff(self->top_n, rows_get(&last, 0));
}

/* Keep only the wanted tuples. Only copying their strings is sure to give memory back. */
static Status
prune_tuples(SortWorker *self, bool must_shrink, Error *err)
{
    bool frees = !must_shrink && tuple_store_should_free(&self->store, self->sink->request->end);
    uint8_t *pointers[KEY_BLOCK_ROWS];
    TupleStore old = self->store;
    SampleSort sort;
    Rows rows;

    TRY(sort_own_tuples(self, frees, &sort, err));
    self->store = tuple_store_like(&old);
    for (uint64_t rank = 0; rank < sort.end; rank += rows.count) {
        uint32_t count = (uint32_t)MIN(sort.end - rank, KEY_BLOCK_ROWS);

        TRY(query_check(sort.query, err));
        TRY(sample_sort_read(&sort, rank, count, pointers, sort.memory, &rows));
        TRY(frees ? tuple_store_move(&self->store, rows) : tuple_store_copy(&self->store, rows));
    }
    context_delete(sort.memory);
    if (frees)
        tuple_store_replace(&self->store, &old);
    else
        tuple_store_clear(&old);
    self->has_pruned = true;
    update_held_bytes(self);
    return STATUS_OK;
}

static Status
spill_tuples(SortWorker *self, Error *err)
{
    SortSink *sink = self->sink;
    SampleSort sort;

    if (self->store.tuples.nrows == 0)
        return STATUS_OK;
    if (!atomic_exchange(&sink->has_spilled, true))
        sink->op->report.sort.first_run_rows = self->store.tuples.nrows;
    TRY(sort_own_tuples(self, false, &sort, err));
    TRY(external_sort_write_run(sink->external, worker_number(self), &sort, err));
    context_delete(sort.memory);
    self->nspilled += self->store.tuples.nrows;
    self->spilled_string_bytes +=
        self->store.strings != NULL ? context_bytes(self->store.strings) : 0;
    tuple_store_clear(&self->store);
    update_held_bytes(self);
    return STATUS_OK;
}

/* Whether pruning would drop at least half of the tuples. */
static bool
can_prune(const SortWorker *self)
{
    return self->top_n != NULL && self->store.tuples.nrows / 2 >= self->sink->request->end;
}

/* ---- Storing batches */

static const Vector *
cell_source(const SortWorker *self, const Batch *batch, uint32_t cell)
{
    uint32_t source = self->sink->format->sources[cell];

    return source < batch->ncolumns ? &batch->columns[source]
                                    : &self->evaluators.results[source - batch->ncolumns];
}

/* What storing the slice takes, with the strings that must be copied. */
static size_t
slice_bytes(const SortWorker *self, BatchSlice slice)
{
    const RowLayout *layout = &self->sink->format->layout;
    size_t string_bytes = 0;

    for (uint32_t cell = 0; cell + 1 < layout->ncells; cell++) {
        const Vector *vector = cell_source(self, slice.batch, cell);

        if (!layout->cells[cell].may_be_long || vector->strings_last)
            continue;
        for (uint32_t i = slice.first; i < slice.first + slice.count; i++) {
            Value value = vector_value(vector, slice.selection != NULL ? slice.selection[i] : i);

            if (value_has_bytes(value) && value.length > STRING_INLINE_BYTES)
                string_bytes += value.length;
        }
    }
    return tuple_bytes(self, slice.count, string_bytes) - tuple_bytes(self, 0, 0);
}

/* Shorten the slice until it is a small part of the memory, and see that there is room for it. */
static Status
make_room(SortWorker *self, BatchSlice *slice, Error *err)
{
    size_t more_bytes = slice_bytes(self, *slice);

    while (more_bytes > self->sink->share_bytes / SLICES_PER_SHARE && slice->count > 1) {
        slice->count /= 2;
        more_bytes = slice_bytes(self, *slice);
    }
    if (has_room(self, more_bytes))
        return STATUS_OK;
    if (can_prune(self) || self->store.has_holes)
        return prune_tuples(self, true, err);
    return spill_tuples(self, err);
}

/* Store the slice, or shorten it to the rows that fitted in the current page. */
static Status
store_slice(SortWorker *self, BatchSlice *slice)
{
    const RowLayout *layout = &self->sink->format->layout;
    uint32_t morsel_cell = layout->ncells - 1;
    ConstantBuffer morsel;
    Vector vector;
    Rows rows;

    TRY(tuple_store_extend(&self->store, slice->count, slice->batch->morsel, &rows));
    slice->count = rows.count;
    for (uint32_t cell = 0; cell < morsel_cell; cell++) {
        const Vector *source = cell_source(self, slice->batch, cell);

        if (slice->selection == NULL)
            vector = vector_slice(source, slice->first);
        else
            vector = vector_take(source, slice->selection + slice->first, rows.count, &self->taken);
        TRY(tuple_store_fill(&self->store, &layout->cells[cell], &vector, rows, &self->scratch));
    }
    if (layout->cells[morsel_cell].width_bytes > 0) {
        vector = vector_constant(value_integer((int64_t)slice->batch->morsel), &morsel);
        TRY(cell_scatter(&layout->cells[morsel_cell], &vector, rows, NULL, &self->scratch));
    }
    update_held_bytes(self);
    return STATUS_OK;
}

Status
sort_sink_consume(void *argument, uint32_t worker, const Batch *batch, Error *err)
{
    SortSink *sink = argument;
    SortWorker *self = &sink->workers[worker];
    uint32_t slice_rows =
        MIN(MAX(SLICE_BYTES / sink->format->layout.row_bytes, MIN_SLICE_ROWS), MAX_SLICE_ROWS);
    uint32_t nrows = batch->nrows;
    BatchSlice slice = {.batch = batch};

    if (self->memory == NULL)
        TRY(open_worker(self, sink));
    TRY(evaluator_list_run_or_refuse(&self->evaluators, batch, err));
    if (self->top_n != NULL)
        nrows = top_n_select(self->top_n, self->evaluators.results, nrows, self->selection);
    else if (group_top_n_pays(self->group_top_n))
        TRY(group_top_n_select(self->group_top_n, self->evaluators.results, &self->scratch, &nrows,
                               self->selection));
    slice.selection = nrows < batch->nrows ? self->selection : NULL;

    while (slice.first < nrows) {
        slice.count = MIN(nrows - slice.first, slice_rows);
        TRY(make_room(self, &slice, err));
        TRY(store_slice(self, &slice));
        slice.first += slice.count;
    }
    if (can_prune(self) && self->store.tuples.nrows >= MIN_PRUNED_ROWS)
        return prune_tuples(self, false, err);
    return STATUS_OK;
}

/* ---- After the input */

static Status
spill_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    SortWorker *owner = &((SortSink *)argument)->workers[task];

    (void)worker;
    TRY(spill_tuples(owner, err));
    context_delete(owner->memory);
    return STATUS_OK;
}

/* The allowance that would have held every tuple or, in a top-N sort, enough of them to prune. */
static size_t
wanted_bytes(const SortSink *sink)
{
    uint32_t row_bytes = sink->format->layout.row_bytes;
    uint64_t nspilled = 0, nrows;
    size_t string_bytes = 0, size_bytes;

    for (uint32_t i = 0; i < sink->nworkers; i++) {
        nspilled += sink->workers[i].nspilled;
        string_bytes += sink->workers[i].spilled_string_bytes;
    }
    assert(sink->nworkers > 0);
    nrows = divide_up(nspilled, sink->nworkers);
    if (sink->is_top_n)
        nrows = MIN(nrows, 2 * sink->request->end + MAX_SLICE_ROWS);
    size_bytes = nrows * (row_bytes + divide_up(string_bytes, MAX(nspilled, 1))) +
                 sample_sort_bytes(nrows, row_bytes);
    if (sink->is_top_n)
        size_bytes += size_bytes / 2;
    return size_bytes * sink->nworkers +
           size_bytes * (sink->nworkers - 1) / (ASSURED_PER_SHARE - 1);
}

Status
sort_sink_spill_rest(SortSink *sink, Error *err)
{
    TRY(parallel_for(sink->op->query, sink->nworkers, sink->nworkers, spill_task, sink, err));
    sink->op->report.wanted_bytes = wanted_bytes(sink);
    return STATUS_OK;
}

/*
 * Putting the workers' slices in the order of their morsels restores the serial order. The radix
 * sort does that, with a slice in place of each entry's tuple. Pruning has reordered a worker's
 * tuples, so after it each tuple's own morsel must settle the ties.
 */
Status
sort_sink_list_tuples(const SortSink *sink, TupleSequence *tuples, NormalisedKey *key)
{
    MemoryContext *memory = sink->op->memory;
    SortEntry *entries;
    size_t count = 0;

    *key = sink->format->key;
    for (uint32_t i = 0; i < sink->nworkers; i++) {
        count += sink->workers[i].store.tuples.nslices;
        if (sink->workers[i].has_pruned)
            *key = sink->format->key_and_morsel;
    }
    *tuples = (TupleSequence){0};
    TRY_NEW_DIRTY(entries, 2 * count, memory);
    TRY_NEW_DIRTY(tuples->slices, count, memory);
    for (uint32_t i = 0; i < sink->nworkers; i++) {
        const TupleSequence *own = &sink->workers[i].store.tuples;

        for (size_t k = 0; k < own->nslices; k++)
            entries[tuples->nslices++] =
                (SortEntry){own->slices[k].morsel, (uint8_t *)&own->slices[k]};
    }
    entries_sort_words(entries, count, entries + count);
    for (size_t i = 0; i < count; i++) {
        memcpy(&tuples->slices[i], entries[i].row, sizeof(TupleSlice));
        tuples->slices[i].first = tuples->nrows;
        tuples->nrows += tuples->slices[i].rows.count;
    }
    context_free(memory, entries, 2 * count * sizeof *entries);
    return STATUS_OK;
}

void
sort_sink_free_tuples(SortSink *sink)
{
    for (uint32_t i = 0; i < sink->nworkers; i++) {
        context_delete(sink->workers[i].store.memory);
        sink->workers[i].store.memory = NULL;
    }
}
