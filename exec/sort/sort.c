/*
 * The sort, and the Sort operator on top of it. It has three steps.
 *
 * 1. Collect (sink.h). Every worker runs the input, and stores the rows that it gets as tuples of
 *    one width (tuple_format.h) in a generation context of its own (tuple_store.h). If memory runs
 *    short, it sorts its tuples and writes them to disk as a run.
 *
 * 2. Cut the tuples into key ranges that do not overlap. If no run was written, a sample sort
 *    distributes them into buckets (in_memory/sample_sort.h). Otherwise they all go to runs, and
 *    sampled keys cut across those (external/external_sort.h).
 *
 * 3. Read. The key ranges, in order, are the operator's morsels. A thread claims one, finishes its
 *    sorting (a radix sort of each bucket, or a merge of its part of each run), and turns the
 *    tuples back into vectors while they are in its cache.
 *
 * Take SELECT name FROM people ORDER BY age, with two workers, as if morsels and buckets were tiny:
 *
 *    collect      worker 0, morsels 0 and 2:   41 Ann, 17 Bob          35 Eve, 29 Fay
 *                 worker 1, morsel 1:                   58 Cy, 17 Dee
 *
 *    cut          A sample gives the splitter 35. The tuples are distributed in morsel order.
 *                 range 0, below 35:   17 Bob, 17 Dee, 29 Fay
 *                 range 1, from 35:    41 Ann, 58 Cy, 35 Eve
 *
 *    read         worker 1 claims range 0, sorts it, and emits Bob, Dee, Fay as morsel 0
 *                 worker 0 claims range 1, sorts it, and emits Eve, Ann, Cy as morsel 1
 *
 * The Gather above (exec/gather/gather.c) hands the caller morsel 0 and then morsel 1, whichever
 * thread made them, so the workers' outputs need no merging row by row. Every step is stable, and
 * Bob stays before Dee: tuples with equal keys keep the order of a serial run of the input.
 *
 * No step compares values. A tuple's keys map to a string of bits with the same order, and that is
 * sorted 64 bits at a time (in_memory/normalised_key.h). Under a LIMIT (top_n.h), or a filter on a
 * window's rank (group_top_n.h), most rows are dropped before they become tuples.
 *
 * The sort that the planner adds to a GROUP BY need order only a small result (SortPlan.max_rows).
 * If its input may be larger, it joins the input's pipeline: it holds batches until it has so many
 * rows, and passes the rest on. Those that it holds are cut and read in a last round.
 */
#include "exec/sort/sort.h"

#include "exec/basic/limit.h"
#include "exec/pipeline.h"
#include "exec/sort/sink.h"

/* Sorting is faster with room for a copy of the tuples, and has no use for more than this. */
#define MOST_SORTING_GROWTH 4

/* So many tuples usually fit in an allowance's floor, and are quickly spilled if not. */
#define FEW_ROWS 65536

struct Sorter {
    Operator *op;
    SortRequest request;
    TupleFormat format;
    SortSink sink;

    /* These two serve if no run was written, and otherwise `sink.external` has the tuples. */
    SampleSort in_memory;
    uint64_t *range_starts; /* the first rank of each range, and then the end */

    uint64_t nrows, nranges;
    _Atomic uint64_t next_range; /* the readers claim from it */
};

struct SortReader {
    Sorter *sorter;
    MemoryContext *memory;
    uint32_t batch_rows;
    uint8_t **pointers; /* room to list that many tuples */
    uint64_t rank, end; /* in memory: the ranks that are left of its range */
    Merger *merger;     /* external: the merge of its range, or NULL */
};

/* ---- Collecting and cutting */

static Status
start_input(Operator *op, const SortRequest *request, Sorter **created, Operator **input,
            Error *err)
{
    const RuntimeFilter *filter;
    Sorter *sorter;

    TRY_NEW(sorter, op->memory);
    *created = sorter;
    sorter->op = op;
    sorter->request = *request;
    TRY(top_n_make_filter(&sorter->request, &sorter->sink.shared_cutoff, op->memory, &filter));
    TRY(operator_start_input(op, 0, filter, input, err));
    for (uint32_t i = 0; i < request->ncolumns; i++)
        op->domains[i] = (*input)->domains[request->columns[i]];
    return STATUS_OK;
}

static Status
open_sink(Sorter *sorter, const Operator *input, uint32_t nworkers, Error *err)
{
    TRY(tuple_format_init(&sorter->format, &sorter->request, sorter->op, input, nworkers, err));
    return sort_sink_open(&sorter->sink, sorter->op, input, &sorter->request, &sorter->format,
                          nworkers);
}

static Status
cut_in_memory(Sorter *sorter, const NormalisedKey *group, Error *err)
{
    Operator *op = sorter->op;
    SampleSort *sort = &sorter->in_memory;
    size_t held_bytes = sorter->sink.held_bytes, size_bytes = op->allowance.size_bytes;
    size_t reserved_bytes =
        allowance_reserve(&op->allowance, MIN(MOST_SORTING_GROWTH * held_bytes, size_bytes));

    *sort = (SampleSort){
        .query = op->query,
        .memory = op->memory,
        .row_bytes = sorter->format.layout.row_bytes,
        .spare_bytes = reserved_bytes - MIN(held_bytes, reserved_bytes),
        .start = sorter->request.start,
        .end = sorter->request.end,
    };
    TRY(sort_sink_list_tuples(&sorter->sink, &sort->input, &sort->key));
    sorter->nrows = sort->input.nrows;
    sort->nworkers =
        operator_participants(op, divide_up(sorter->nrows, op->query->settings.morsel_size));
    TRY(sample_sort_distribute(sort, err));
    /* Narrow tuples have been copied into their buckets, and wide ones are only pointed at. */
    if (sort->item_kind == ITEMS_ROWS)
        sort_sink_free_tuples(&sorter->sink);
    return sample_sort_cut(sort, group, &sorter->range_starts, &sorter->nranges, err);
}

/* Once the sink has all its rows. */
static Status
cut(Sorter *sorter, Error *err)
{
    const SortRequest *request = &sorter->request;
    const NormalisedKey *group =
        request->has_groups ? &sorter->format.prefixes[request->ngroup_keys] : NULL;

    if (sorter_is_external(sorter)) {
        TRY(sort_sink_spill_rest(&sorter->sink, err));
        TRY(external_sort_prepare(sorter->sink.external, request->start, request->end, group,
                                  &sorter->nranges, &sorter->nrows, err));
    } else {
        TRY(cut_in_memory(sorter, group, err));
    }
    sorter->op->nmorsels = MAX(sorter->nranges, 1);
    return STATUS_OK;
}

static Status
collect_and_cut(Sorter *sorter, Operator *input, Error *err)
{
    uint32_t nworkers = pipeline_participants(input);
    uint64_t end;

    TRY(open_sink(sorter, input, nworkers, err));
    TRY(pipeline_run(input, nworkers, sort_sink_consume, &sorter->sink, err));
    operator_stop(input);
    TRY(cut(sorter, err));
    end = MIN(sorter->nrows, sorter->request.end);
    sorter->op->max_rows = end - MIN(sorter->request.start, end);
    return STATUS_OK;
}

/* For a window. The Sort operator takes the same two steps in sort_start(). */
Status
sorter_run(Operator *op, const SortRequest *request, Sorter **created, Error *err)
{
    Operator *input;

    TRY(start_input(op, request, created, &input, err));
    return collect_and_cut(*created, input, err);
}

/* ---- Reading */

Status
sort_reader_open(Sorter *sorter, uint32_t batch_rows, MemoryContext *memory, SortReader **opened)
{
    SortReader *reader;

    TRY_NEW(reader, memory);
    reader->sorter = sorter;
    reader->batch_rows = batch_rows;
    TRY_NEW_DIRTY(reader->pointers, batch_rows, memory);
    TRY_ALLOC(reader->memory, context_create(memory, CONTEXT_ASET, "Sort reader"));
    *opened = reader;
    return STATUS_OK;
}

Status
sort_reader_claim(SortReader *reader, uint64_t *morsel, bool *has_range, Error *err)
{
    Sorter *sorter = reader->sorter;
    uint64_t range = atomic_fetch_add_explicit(&sorter->next_range, 1, memory_order_relaxed);

    merger_close(reader->merger);
    reader->merger = NULL;
    *has_range = range < sorter->nranges;
    if (!*has_range)
        return STATUS_OK;
    *morsel = range;
    if (sorter_is_external(sorter))
        return external_sort_open_range(sorter->sink.external, range, reader->memory,
                                        &reader->merger, err);
    reader->rank = sorter->range_starts[range];
    reader->end = sorter->range_starts[range + 1];
    return STATUS_OK;
}

Status
sort_reader_next(SortReader *reader, Rows *rows, Error *err)
{
    Sorter *sorter = reader->sorter;
    uint32_t count = (uint32_t)MIN(reader->end - reader->rank, reader->batch_rows);

    *rows = (Rows){0};
    if (reader->merger != NULL)
        return external_sort_read(sorter->sink.external, reader->merger, reader->pointers,
                                  reader->batch_rows, rows, err);
    if (count > 0)
        TRY(sample_sort_read(&sorter->in_memory, reader->rank, count, reader->pointers,
                             reader->memory, rows));
    reader->rank += count;
    return STATUS_OK;
}

/* ---- What the operator asks */

const TupleFormat *
sorter_format(const Sorter *sorter)
{
    return &sorter->format;
}

bool
sorter_is_external(const Sorter *sorter)
{
    return sorter->sink.has_spilled;
}

size_t
sorter_needed_bytes(const Sorter *sorter)
{
    size_t held_bytes = context_bytes(sorter->op->memory);

    if (sorter_is_external(sorter))
        return held_bytes + external_sort_merge_bytes(sorter->sink.external);
    return MAX(held_bytes, sorter->sink.held_bytes); /* which counts the sorting of buckets too */
}

void
sorter_report(const Sorter *sorter)
{
    OperatorReport *report;

    if (sorter == NULL)
        return;
    report = &sorter->op->report;
    if (sorter_is_external(sorter)) {
        report->sort.method = "external merge";
        external_sort_report(sorter->sink.external, report);
    } else if (sorter->sink.is_top_n) {
        report->sort.method = "top-N radix sort";
    } else if (sorter->in_memory.item_kind == ITEMS_NONE) {
        report->sort.method = "presorted";
    } else {
        report->sort.method = "radix sort";
    }
}

/* ---- The Sort operator */

typedef struct SortOperator {
    Operator base;
    Sorter *sorter; /* NULL under LIMIT 0 */

    /* If it is in its input's pipeline. */
    _Atomic uint64_t nheld; /* every worker adds the rows that it has given to the sink */
    bool is_cut;
} SortOperator;

typedef struct SortCursor {
    Cursor base;
    SortReader *reader; /* NULL if there are no rows */
    VectorBuffer *buffers;
} SortCursor;

static Status
sort_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    SortOperator *sort = (SortOperator *)op;
    const SortPlan *plan = (const SortPlan *)op->plan;
    SortRequest request = {.nkeys = plan->nkeys,
                           .keys = plan->keys,
                           .ncolumns = op->plan->ncolumns,
                           .columns = plan->outputs};
    Operator *input;
    uint64_t nrows;

    (void)filters;
    TRY(limit_evaluate(op, plan->limit, plan->offset, &nrows, &request.start, err));
    if (nrows == 0) {
        op->max_rows = 0;
        op->nmorsels = 1;
        return STATUS_OK;
    }
    request.end = rows_add(request.start, nrows);

    /* An allowance leaves room for those that are claimed after it, which few rows do not need. */
    if ((plan->max_rows > 0 ? plan->max_rows : request.end) <= FEW_ROWS)
        allowance_claim(&op->allowance, op->query);
    TRY(start_input(op, &request, &sort->sorter, &input, err));
    if (plan->max_rows > 0 && input->max_rows > plan->max_rows) {
        op->input = input;
        op->max_rows = input->max_rows;
        op->may_have_rounds = true;
        return open_sink(sort->sorter, input, op->scope->max_participants, err);
    }
    TRY(collect_and_cut(sort->sorter, input, err));
    allowance_keep(&op->allowance, sorter_needed_bytes(sort->sorter));
    return STATUS_OK;
}

static Status
sort_transform(Cursor *cursor, const Batch *input, Flow *flow, Error *err)
{
    SortOperator *sort = (SortOperator *)cursor->op;
    const SortPlan *plan = (const SortPlan *)cursor->op->plan;

    *flow = FLOW_NEED_INPUT;
    if (atomic_load_explicit(&sort->nheld, memory_order_relaxed) < plan->max_rows) {
        TRY(sort_sink_consume(&sort->sorter->sink, cursor->worker, input, err));
        atomic_fetch_add_explicit(&sort->nheld, input->nrows, memory_order_relaxed);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < plan->plan.ncolumns; i++)
        cursor->output.columns[i] = input->columns[plan->outputs[i]];
    cursor->output.nrows = input->nrows;
    return STATUS_OK;
}

static Status
sort_next_round(Operator *op, bool *has_round, Error *err)
{
    SortOperator *sort = (SortOperator *)op;

    *has_round = op->input != NULL && !sort->is_cut;
    if (!*has_round)
        return STATUS_OK;
    sort->is_cut = true;
    operator_stop(op->input);
    TRY(cut(sort->sorter, err));
    allowance_keep(&op->allowance, sorter_needed_bytes(sort->sorter));
    return STATUS_OK;
}

static Status
sort_open(Cursor *base, Error *err)
{
    SortCursor *cursor = (SortCursor *)base;
    const SortOperator *sort = (const SortOperator *)base->op;
    uint32_t capacity = operator_batch_rows(base->op);

    (void)err;
    if (capacity == 0 || (base->op->input != NULL && !sort->is_cut))
        return STATUS_OK;
    TRY(vector_buffers_create(&cursor->buffers, base->op->plan->ncolumns, capacity, base->memory));
    return sort_reader_open(sort->sorter, capacity, base->memory, &cursor->reader);
}

static Status
sort_produce(Cursor *base, Flow *flow, Error *err)
{
    SortCursor *cursor = (SortCursor *)base;
    const Cell *cells;
    Rows rows;

    *flow = FLOW_DONE;
    if (cursor->reader == NULL)
        return STATUS_OK;
    TRY(sort_reader_next(cursor->reader, &rows, err));
    while (rows.count == 0) {
        bool has_range;

        TRY(sort_reader_claim(cursor->reader, &base->output.morsel, &has_range, err));
        if (!has_range)
            return STATUS_OK;
        TRY(sort_reader_next(cursor->reader, &rows, err));
    }

    cells = cursor->reader->sorter->format.layout.cells;
    for (uint32_t i = 0; i < base->op->plan->ncolumns; i++)
        base->output.columns[i] = cell_gather(&cells[i], rows, &cursor->buffers[i]);
    base->output.nrows = rows.count;
    *flow = FLOW_HAVE_MORE;
    return STATUS_OK;
}

static void
sort_stop(Operator *op)
{
    sorter_report(((SortOperator *)op)->sorter);
}

const OperatorMethods sort_methods = {
    .operator_bytes = sizeof(SortOperator),
    .cursor_bytes = sizeof(SortCursor),
    .start = sort_start,
    .open = sort_open,
    .produce = sort_produce,
    .transform = sort_transform,
    .next_round = sort_next_round,
    .stop = sort_stop,
};
