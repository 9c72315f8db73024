/* Storing batches as tuples, and making room for them by weeding or spilling. */
#include "exec/sort/collector.h"

/* Rows are filled a column at a time, in slices that stay in the first-level cache. */
#define SLICE_BYTES (16 * KIB)
#define MIN_SLICE_ROWS 32
#define MAX_SLICE_ROWS 512

#define MAX_PAGE_BYTES (256 * KIB)
#define MAX_RANK_FILTER_BYTES (16 * MIB)

/* A top-N sort weeds its tuples when it has twice as many as it wants, and at least this many. */
#define MIN_WEEDING_ROWS 128

/* Some rows of a batch: those from `first` on, of the selection if there is one. */
typedef struct Slice {
    const Batch *batch;
    const uint32_t *selection;
    uint32_t first, count;
} Slice;

/* About a byte for each input row, so that zeroing it never shows. */
static size_t
rank_filter_budget(const Intake *intake)
{
    double nrows = MAX(intake->op->plan->inputs[0]->estimated_rows, 4 * KIB);

    return (size_t)MIN(nrows, MIN(intake->share_bytes / 4, MAX_RANK_FILTER_BYTES));
}

static Status
open_selection(Collector *collector)
{
    const Intake *intake = collector->intake;
    MemoryContext *memory = collector->memory;

    TRY_NEW_DIRTY(collector->selection, intake->batch_rows, memory);
    TRY(vector_buffer_init(&collector->taken, MIN(intake->batch_rows, MAX_SLICE_ROWS), memory));
    if (intake->is_top_n) {
        collector->cutoff =
            (Cutoff){intake->keys, intake->nkeys, intake->end, .shared = intake->bounds};
        return cutoff_open(&collector->cutoff, intake->batch_rows, memory);
    }
    TRY_NEW_DIRTY(collector->trial_rows,
                  (size_t)MIN(intake->batch_rows, KEY_BLOCK_ROWS) * intake->layout.row_bytes +
                      ROW_PADDING_BYTES,
                  memory);
    return rank_filter_open(&collector->rank_filter, intake->group, intake->code, intake->max_rank,
                            rank_filter_budget(intake), memory);
}

static Status
collector_open(Collector *collector, Intake *intake)
{
    Operator *op = intake->op;
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(op->memory, CONTEXT_ASET, "Sort worker"));
    collector->intake = intake;
    collector->memory = memory;
    collector->tuples = (Tuples){
        .layout = &intake->layout,
        .parent = memory,
        .kind = op->query->settings.sort_tuple_context,
        .page_bytes = MIN(next_power_of_two(intake->share_bytes / 32), MAX_PAGE_BYTES),
    };
    TRY(evaluator_list_open(op->scope, &intake->exprs, memory, &collector->evaluators));
    TRY(vector_buffer_init(&collector->scratch, MIN(intake->batch_rows, MAX_SLICE_ROWS), memory));
    return intake->is_top_n || intake->max_rank > 0 ? open_selection(collector) : STATUS_OK;
}

/* A top-N sort leaves room for the copies of those that it keeps. */
static size_t
with_headroom(const Intake *intake, size_t size_bytes)
{
    return intake->is_top_n ? size_bytes + size_bytes / 2 : size_bytes;
}

static void
update_held_bytes(Collector *collector)
{
    size_t held_bytes = with_headroom(collector->intake, tuples_bytes(&collector->tuples, 0)) +
                        rank_filter_bytes(&collector->rank_filter);

    atomic_fetch_add_explicit(&collector->intake->held_bytes, held_bytes - collector->held_bytes,
                              memory_order_relaxed);
    collector->held_bytes = held_bytes;
}

static bool
has_room(const Collector *collector, size_t more_bytes)
{
    const Intake *intake = collector->intake;
    size_t own_bytes = collector->held_bytes + more_bytes;
    size_t all_bytes = atomic_load_explicit(&intake->held_bytes, memory_order_relaxed);
    size_t entry_bytes = ordering_bytes(collector->tuples.chunks.nrows, intake->layout.row_bytes);
    size_t unspent_bytes = MIN(entry_bytes * intake->nworkers, all_bytes);

    if (own_bytes <= intake->assured_bytes)
        return true;
    if (atomic_load_explicit(&intake->has_spilled, memory_order_relaxed) &&
        own_bytes + MIN(collector->index_bytes, intake->share_bytes / 2) > intake->share_bytes)
        return false;
    all_bytes += (intake->nworkers - 1) * intake->assured_bytes;
    return !operator_should_spill(intake->op, all_bytes - unspent_bytes,
                                  more_bytes + unspent_bytes);
}

/* The collector's own tuples in order, as far as they are wanted. */
typedef struct OwnOrder {
    Ordering ordering;
    uint8_t **pointers;
    uint32_t batch_rows;
} OwnOrder;

static Status
read_order(OwnOrder *order, uint64_t rank, Rows *rows, Error *err)
{
    Ordering *ordering = &order->ordering;

    TRY(query_check(ordering->query, err));
    return ordering_read(ordering, rank, (uint32_t)MIN(order->batch_rows, ordering->end - rank),
                         order->pointers, ordering->memory, rows);
}

/* Also moves the cutoff up to the last wanted row, if there is one. */
static Status
order_tuples(Collector *collector, OwnOrder *order, uint8_t **last, Error *err)
{
    const Intake *intake = collector->intake;
    Ordering *ordering = &order->ordering;
    Rows rows;

    *ordering = (Ordering){.query = intake->op->query,
                           .nworkers = 1,
                           .code = intake->code,
                           .row_bytes = intake->layout.row_bytes,
                           .chunks = collector->tuples.chunks,
                           .in_order = !collector->tuples.out_of_order,
                           .end = intake->end};
    TRY_ALLOC(ordering->memory, context_create(collector->memory, CONTEXT_ASET, "Sort entries"));
    TRY(ordering_build(ordering, err));
    order->batch_rows = (uint32_t)MIN(run_batch_rows(&intake->format), ordering->end);
    TRY_NEW_DIRTY(order->pointers, order->batch_rows, ordering->memory);
    TRY(read_order(order, ordering->end - 1, &rows, err));
    *last = rows_get(&rows, 0);
    if (intake->is_top_n && ordering->end == intake->end)
        TRY(cutoff_set(&collector->cutoff, *last));
    return STATUS_OK;
}

/* A generation context reuses no freed chunk, so the tuples that stay move to a new one. */
static Status
weed_tuples(Collector *collector, Error *err)
{
    Tuples old = collector->tuples;
    OwnOrder order;
    uint8_t *last;
    Rows rows;

    TRY(order_tuples(collector, &order, &last, err));
    collector->tuples.memory = collector->tuples.strings = NULL;
    tuples_clear(&collector->tuples);
    for (uint64_t rank = 0; rank < order.ordering.end; rank += rows.count) {
        TRY(read_order(&order, rank, &rows, err));
        TRY(tuples_copy(&collector->tuples, rows));
    }
    context_delete(order.ordering.memory);
    tuples_clear(&old);
    collector->has_mixed_morsels = true;
    update_held_bytes(collector);
    return STATUS_OK;
}

static Status
write_run(Collector *collector, SortRun *run, Error *err)
{
    const RunFormat *format = &collector->intake->format;
    OwnOrder order;
    uint8_t *last;
    Rows rows;

    TRY(order_tuples(collector, &order, &last, err));
    for (uint64_t rank = 0; rank < order.ordering.end; rank += rows.count) {
        TRY(read_order(&order, rank, &rows, err));
        if (rank == 0)
            run->common_bits = key_common_bits(&format->code, 0, rows_get(&rows, 0), last);
        TRY(run_append(run, format, rows, collector->run_memory, err));
    }
    context_delete(order.ordering.memory);
    return STATUS_OK;
}

Status
collector_spill(Collector *collector, Error *err)
{
    Intake *intake = collector->intake;
    SortRun run = {0};

    if (collector->tuples.chunks.nrows == 0)
        return STATUS_OK;
    if (!atomic_exchange(&intake->has_spilled, true))
        intake->first_run_rows = collector->tuples.chunks.nrows;
    if (collector->run_memory == NULL)
        TRY_ALLOC(collector->run_memory,
                  context_create(intake->run_memory, CONTEXT_ASET, "Sort runs"));
    TRY(write_run(collector, &run, err));
    TRY_APPEND(collector->runs, collector->nruns, run, collector->run_memory);
    collector->index_bytes += run_index_bytes(&run);
    collector->spilled_bytes += collector->held_bytes;
    tuples_clear(&collector->tuples);
    update_held_bytes(collector);
    return STATUS_OK;
}

static const Vector *
cell_source(const Collector *collector, const Batch *batch, uint32_t cell)
{
    uint32_t source = collector->intake->sources[cell];

    return source < batch->ncolumns ? &batch->columns[source]
                                    : &collector->evaluators.results[source - batch->ncolumns];
}

/* What storing the slice takes, with the strings that must be copied. */
static size_t
slice_bytes(const Collector *collector, Slice slice)
{
    const RowLayout *layout = &collector->intake->layout;
    size_t total =
        tuples_bytes(&collector->tuples, slice.count) - tuples_bytes(&collector->tuples, 0);

    for (uint32_t cell = 0; layout->has_long_cells && cell + 1 < layout->ncells; cell++) {
        const Vector *vector = cell_source(collector, slice.batch, cell);

        if (!layout->cells[cell].may_be_long || vector->strings_last)
            continue;
        for (uint32_t i = slice.first; i < slice.first + slice.count; i++) {
            Value value = vector_value(vector, slice.selection != NULL ? slice.selection[i] : i);

            if (value_has_bytes(value) && value.length > STRING_INLINE_BYTES)
                total += value.length;
        }
    }
    return with_headroom(collector->intake, total);
}

/* Shorten the slice until it is a small part of the memory, and see that there is room for it. */
static Status
make_room(Collector *collector, Slice *slice, Error *err)
{
    const Intake *intake = collector->intake;
    size_t more_bytes;

    while ((more_bytes = slice_bytes(collector, *slice)) > intake->share_bytes / 8 &&
           slice->count > 1)
        slice->count /= 2;
    if (has_room(collector, more_bytes))
        return STATUS_OK;
    if (intake->is_top_n && collector->tuples.chunks.nrows / 2 >= intake->end)
        return weed_tuples(collector, err);
    return collector_spill(collector, err);
}

/* Store the slice, or shorten it to the rows that were stored. */
static Status
store_slice(Collector *collector, Slice *slice)
{
    const Intake *intake = collector->intake;
    const Cell *cells = intake->layout.cells;
    uint32_t last = intake->layout.ncells - 1;
    Tuples *tuples = &collector->tuples;
    ConstantBuffer morsel;
    Vector vector;
    Rows rows;

    TRY(tuples_extend(tuples, slice->count, slice->batch->morsel, &rows));
    slice->count = rows.count;
    for (uint32_t cell = 0; cell < last; cell++) {
        const Vector *source = cell_source(collector, slice->batch, cell);

        vector = slice->selection == NULL ? vector_slice(source, slice->first)
                                          : vector_take(source, slice->selection + slice->first,
                                                        rows.count, &collector->taken);
        TRY(cell_scatter(&cells[cell], &vector, rows, tuples->strings, &collector->scratch));
    }
    if (cells[last].width_bytes > 0) {
        vector = vector_constant(value_integer((int64_t)slice->batch->morsel), &morsel);
        TRY(cell_scatter(&cells[last], &vector, rows, NULL, &collector->scratch));
    }
    tuples->out_of_order |=
        (intake->op->query->settings.fast_paths.disabled >> FAST_PRESORTED_INPUT & 1) != 0;
    tuples_check_order(tuples, &intake->code, rows);
    update_held_bytes(collector);
    return STATUS_OK;
}

static Status
select_by_rank(Collector *collector, const Batch *batch, uint32_t *nselected)
{
    const Intake *intake = collector->intake;

    *nselected = 0;
    for (uint32_t first = 0; first < batch->nrows; first += KEY_BLOCK_ROWS) {
        Rows rows = rows_from(&intake->layout, collector->trial_rows,
                              MIN(batch->nrows - first, KEY_BLOCK_ROWS));

        for (uint32_t i = 0; i < intake->nkeys; i++) {
            Vector key = vector_slice(&collector->evaluators.results[i], first);

            TRY(cell_scatter(intake->keys[i].cell, &key, rows, NULL, &collector->scratch));
        }
        *nselected += rank_filter_select(&collector->rank_filter, rows, first,
                                         collector->selection + *nselected);
    }
    return STATUS_OK;
}

Status
collector_consume(Collector *collector, Intake *intake, const Batch *batch, Error *err)
{
    uint32_t slice_rows =
        MIN(MAX(SLICE_BYTES / intake->layout.row_bytes, MIN_SLICE_ROWS), MAX_SLICE_ROWS);
    uint32_t nrows = batch->nrows;
    Slice slice = {.batch = batch};

    if (collector->intake == NULL)
        TRY(collector_open(collector, intake));
    TRY(evaluator_list_run(&collector->evaluators, batch, err));
    if (intake->is_top_n)
        nrows = cutoff_select(&collector->cutoff, collector->evaluators.results, nrows,
                              collector->selection);
    else if (rank_filter_is_on(&collector->rank_filter))
        TRY(select_by_rank(collector, batch, &nrows));
    slice.selection = nrows < batch->nrows ? collector->selection : NULL;
    for (; slice.first < nrows; slice.first += slice.count) {
        slice.count = MIN(nrows - slice.first, slice_rows);
        TRY(make_room(collector, &slice, err));
        TRY(store_slice(collector, &slice));
    }
    if (intake->is_top_n &&
        collector->tuples.chunks.nrows / 2 >= MAX(intake->end, MIN_WEEDING_ROWS / 2))
        return weed_tuples(collector, err);
    return STATUS_OK;
}
