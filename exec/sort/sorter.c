/* Setting a sort up, joining its workers' results, and reading them. */
#include "exec/sort/sorter.h"

#include "exec/pipeline.h"
#include "exec/sort/collector.h"
#include "exec/sort/external.h"

/* With less, a worker's runs would be shorter than the vectors that it holds anyway. */
#define MIN_SHARE_BYTES (32 * KIB)

struct Sorter {
    Operator *op, *input;
    SortRequest request;
    Intake intake;
    LiveBounds bounds;
    uint32_t *expr_cells;
    KeyCode *prefixes; /* the codes of the first n keys, the morsel being the last key */
    size_t allowance_bytes;
    Collector *collectors;

    /* The result is one of these. */
    Ordering ordering;
    uint64_t *morsel_starts;
    External external;

    uint64_t nmorsels, max_rows;
    _Atomic uint64_t next_morsel;
};

struct SortReader {
    Sorter *sorter;
    MemoryContext *memory;
    uint8_t **pointers;
    uint32_t max_rows;
    uint64_t morsel;
    uint64_t rank, end;
    Merger *merger; /* NULL until the morsel is first read */
};

/* A top-N sort on a column lets the scan skip what its cutoff rules out. */
static Status
start_input(Sorter *sorter, Error *err)
{
    const SortRequest *request = &sorter->request;
    RuntimeFilter *filter = NULL;

    atomic_init(&sorter->bounds.min, INT64_MIN);
    atomic_init(&sorter->bounds.max, INT64_MAX);
    if (request->end != UINT64_MAX && request->nkeys > 0 &&
        request->keys[0].expr->kind == EXPR_COLUMN) {
        TRY_NEW(filter, sorter->op->memory);
        *filter =
            (RuntimeFilter){.column = request->keys[0].expr->column.index, .live = &sorter->bounds};
    }
    return operator_start_input(sorter->op, 0, filter, &sorter->input, err);
}

static Status
prepare_exprs(Sorter *sorter, Error *err)
{
    const SortRequest *request = &sorter->request;
    uint32_t count = request->nkeys + request->nvalues;
    const Expr **exprs;

    TRY_NEW_DIRTY(exprs, count, sorter->op->memory);
    for (uint32_t i = 0; i < count; i++)
        exprs[i] = i < request->nkeys ? request->keys[i].expr : request->values[i - request->nkeys];
    return expr_list_prepare(sorter->op->scope, exprs, count, sorter->input->domains,
                             sorter->op->memory, &sorter->intake.exprs, err);
}

/* One worker's rows come in the order of their morsels, so it needs no record of them. */
static Domain
morsel_domain(const Sorter *sorter)
{
    if (sorter->intake.nworkers == 1)
        return domain_of_integers(0, 0);
    if (operator_may_have_rounds(sorter->input))
        return domain_of_integers(0, INT64_MAX);
    return domain_of_integers(0, (int64_t)MIN(pipeline_morsels(sorter->input), INT64_MAX));
}

/* An expression that is a column which the rows carry already shares that cell. */
static Status
lay_out_rows(Sorter *sorter)
{
    const SortRequest *request = &sorter->request;
    const ExprList *exprs = &sorter->intake.exprs;
    uint32_t ninput = sorter->input->plan->ncolumns, ncells = request->ncolumns;
    MemoryContext *memory = sorter->op->memory;
    uint32_t *sources;
    Domain *domains;

    TRY_NEW_DIRTY(sources, ncells + exprs->count, memory);
    TRY_NEW_DIRTY(domains, ncells + exprs->count + 1, memory);
    TRY_NEW_DIRTY(sorter->expr_cells, exprs->count, memory);
    for (uint32_t i = 0; i < ncells; i++) {
        sources[i] = request->columns[i];
        sorter->op->domains[i] = domains[i] = sorter->input->domains[sources[i]];
    }
    for (uint32_t i = 0, cell; i < exprs->count; i++) {
        const Expr *expr = exprs->exprs[i];

        sources[ncells] = expr->kind == EXPR_COLUMN ? expr->column.index : ninput + i;
        domains[ncells] = exprs->domains[i];
        for (cell = 0; sources[cell] != sources[ncells];)
            cell++;
        sorter->expr_cells[i] = cell;
        ncells += cell == ncells;
    }
    domains[ncells] = morsel_domain(sorter);
    sorter->intake.sources = sources;
    return row_layout_init(&sorter->intake.layout, domains, ncells + 1, 0, 1, memory);
}

static Status
encode_keys(Sorter *sorter)
{
    Intake *intake = &sorter->intake;
    uint32_t nkeys = intake->nkeys;
    KeyColumn *keys;

    TRY_NEW_DIRTY(keys, nkeys + 1, sorter->op->memory);
    TRY_NEW_DIRTY(sorter->prefixes, nkeys + 2, sorter->op->memory);
    for (uint32_t i = 0; i < nkeys; i++) {
        const SortKey *key = &sorter->request.keys[i];

        keys[i] = (KeyColumn){sorter_cell(sorter, i), sorter_domain(sorter, i), key->descending,
                              key->nulls_first};
    }
    keys[nkeys] = (KeyColumn){.cell = &intake->layout.cells[intake->layout.ncells - 1],
                              .domain = morsel_domain(sorter)};
    TRY(key_code_init(sorter->prefixes, keys, nkeys + 1, sorter->op->memory));
    intake->keys = keys;
    intake->code = sorter->prefixes[nkeys];
    intake->format = (RunFormat){.layout = &intake->layout, .code = sorter->prefixes[nkeys + 1]};
    return STATUS_OK;
}

Status
sorter_start(Operator *op, const SortRequest *request, Sorter **started, Error *err)
{
    Sorter *sorter;
    Intake *intake;
    uint64_t max_rows;

    TRY_NEW(sorter, op->memory);
    *started = sorter;
    sorter->op = op;
    sorter->request = *request;
    TRY(start_input(sorter, err));
    max_rows = sorter->input->max_rows;
    intake = &sorter->intake;
    intake->op = op;
    intake->nkeys = request->nkeys;
    intake->nworkers = pipeline_participants(sorter->input);
    intake->batch_rows = operator_batch_rows(sorter->input);
    intake->end = request->end;
    intake->is_top_n = request->nkeys > 0 && request->end < max_rows / 2;
    TRY(prepare_exprs(sorter, err));
    TRY(lay_out_rows(sorter));
    TRY(encode_keys(sorter));
    if (intake->is_top_n && cutoff_can_share(&intake->keys[0]) &&
        query_takes_path(op->query, FAST_SHARED_CUTOFF))
        intake->bounds = &sorter->bounds;
    if (request->max_rank > 0 && query_takes_path(op->query, FAST_TOP_N_PER_GROUP))
        intake->max_rank = request->max_rank;
    intake->group = sorter->prefixes[request->ngroup_keys];
    max_rows = MIN(max_rows, request->end);
    op->max_rows = max_rows == UNKNOWN_ROWS ? max_rows : max_rows - MIN(request->start, max_rows);
    return STATUS_OK;
}

/* Large enough that a read is worth its system call, and small enough for a wide merge. */
static uint32_t
choose_block_bytes(size_t share_bytes)
{
    size_t wanted = MAX(share_bytes / 512, MIN(share_bytes / 16, 16 * KIB));

    return (uint32_t)MIN(MAX(next_power_of_two(wanted + 1) / 2, 4 * KIB), 64 * KIB) -
           ROW_PADDING_BYTES;
}

static Status
share_memory(Sorter *sorter)
{
    Intake *intake = &sorter->intake;
    Operator *op = sorter->op;

    sorter->allowance_bytes = operator_claim_memory(op);
    intake->share_bytes = MAX(sorter->allowance_bytes / intake->nworkers, MIN_SHARE_BYTES);
    intake->assured_bytes = MAX(intake->share_bytes / 8, MIN_SHARE_BYTES);
    intake->format.block_bytes = choose_block_bytes(intake->share_bytes);
    TRY_ALLOC(intake->run_memory, context_create(op->memory, CONTEXT_ASET, "Sort runs"));
    return spill_create(&op->query->spill, op->memory, &intake->format.file);
}

static Status
consume(void *sink, uint32_t worker, const Batch *batch, Error *err)
{
    Sorter *sorter = sink;

    return collector_consume(&sorter->collectors[worker], &sorter->intake, batch, err);
}

/* Put the workers' chunks in the order of their morsels, and see whether that sorts them. */
static Status
interleave_chunks(Sorter *sorter)
{
    Ordering *ordering = &sorter->ordering;
    Chunks *all = &ordering->chunks;
    SortEntry *entries;
    size_t count = 0;

    TRY_NEW_DIRTY(entries, 2 * all->count, ordering->memory);
    TRY_NEW_DIRTY(all->items, all->count, ordering->memory);
    for (uint32_t i = 0; i < sorter->intake.nworkers; i++) {
        const Chunks *own = &sorter->collectors[i].tuples.chunks;

        for (size_t k = 0; k < own->count; k++)
            entries[count++] = (SortEntry){own->items[k].morsel, (uint8_t *)&own->items[k]};
    }
    entries_sort_words(entries, count, entries + count);
    for (size_t i = 0; i < count; i++) {
        Chunk *chunk = &all->items[i];

        memcpy(chunk, entries[i].row, sizeof *chunk);
        chunk->first = i == 0 ? 0 : chunk[-1].first + chunk[-1].rows.count;
        if (i > 0 && ordering->in_order && chunk->morsel != chunk[-1].morsel)
            ordering->in_order =
                key_compare(&ordering->code, 0, rows_get(&chunk[-1].rows, chunk[-1].rows.count - 1),
                            chunk->rows.first) <= 0;
    }
    context_free(ordering->memory, entries, 2 * count * sizeof *entries);
    return STATUS_OK;
}

static Status
order_in_memory(Sorter *sorter, Error *err)
{
    const SortRequest *request = &sorter->request;
    Ordering *ordering = &sorter->ordering;
    Operator *op = sorter->op;

    *ordering =
        (Ordering){.query = op->query,
                   .memory = op->memory,
                   .code = sorter->intake.code,
                   .row_bytes = sorter->intake.layout.row_bytes,
                   .spare_bytes = MIN(sorter->allowance_bytes -
                                          MIN(sorter->intake.held_bytes, sorter->allowance_bytes),
                                      dsm_available_bytes(context_dsm(op->memory))),
                   .in_order = true,
                   .start = request->start,
                   .end = request->end};
    for (uint32_t i = 0; i < sorter->intake.nworkers; i++) {
        const Collector *collector = &sorter->collectors[i];

        ordering->chunks.count += collector->tuples.chunks.count;
        ordering->chunks.nrows += collector->tuples.chunks.nrows;
        ordering->in_order &= !collector->tuples.out_of_order && !collector->has_mixed_morsels;
        if (collector->has_mixed_morsels)
            ordering->code = sorter->intake.format.code;
    }
    if (ordering->in_order && !query_takes_path(op->query, FAST_PRESORTED_INPUT))
        ordering->in_order = false;
    ordering->nworkers = operator_participants(
        op, divide_up(ordering->chunks.nrows, op->query->settings.morsel_size));
    TRY(interleave_chunks(sorter));
    TRY(ordering_build(ordering, err));
    for (uint32_t i = 0; ordering->moves_rows && i < sorter->intake.nworkers; i++)
        tuples_free_rows(&sorter->collectors[i].tuples);
    sorter->max_rows = ordering->end - MIN(ordering->start, ordering->end);
    return ordering_cut(ordering,
                        request->has_groups ? &sorter->prefixes[request->ngroup_keys] : NULL,
                        &sorter->morsel_starts, &sorter->nmorsels, err);
}

static Status
spill_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    Collector *collector = &((Sorter *)argument)->collectors[task];

    (void)worker;
    TRY(collector_spill(collector, err));
    context_delete(collector->memory);
    return STATUS_OK;
}

static Status
order_runs(Sorter *sorter, Error *err)
{
    const SortRequest *request = &sorter->request;
    const Intake *intake = &sorter->intake;
    External *external = &sorter->external;
    Operator *op = sorter->op;
    size_t index_bytes = 0;

    TRY(parallel_for(op->query, intake->nworkers, intake->nworkers, spill_task, sorter, err));
    *external = (External){
        .query = op->query,
        .memory = op->memory,
        .format = intake->format,
        .cut_code =
            request->has_groups ? sorter->prefixes[request->ngroup_keys] : intake->format.code,
        .start = request->start,
        .end = request->end,
        .run_memory = intake->run_memory,
    };
    for (uint32_t i = 0; i < intake->nworkers; i++) {
        const Collector *collector = &sorter->collectors[i];

        for (uint32_t k = 0; k < collector->nruns; k++) {
            TRY_APPEND(external->runs, external->nruns, collector->runs[k], op->memory);
            sorter->max_rows += collector->runs[k].rows.nrows;
        }
        index_bytes += collector->index_bytes;
        op->report.wanted_bytes += collector->spilled_bytes * 3 / 2 + 8 * MIN_SHARE_BYTES;
    }
    op->report.sort.nruns = external->nruns;
    external->nworkers = operator_participants(op, UINT32_MAX);
    external->share_bytes =
        MAX((sorter->allowance_bytes - MIN(index_bytes, sorter->allowance_bytes / 2)) /
                external->nworkers,
            MIN_SHARE_BYTES);
    TRY(external_build(external, err));
    sorter->nmorsels = external->nranges;
    return STATUS_OK;
}

Status
sorter_run(Sorter *sorter, Error *err)
{
    Operator *op = sorter->op;

    TRY(share_memory(sorter));
    TRY_NEW_ARRAY(sorter->collectors, sorter->intake.nworkers, op->memory);
    TRY(pipeline_run(sorter->input, sorter->intake.nworkers, consume, sorter, err));
    operator_stop(sorter->input);
    TRY(sorter->intake.has_spilled ? order_runs(sorter, err) : order_in_memory(sorter, err));
    op->nmorsels = MAX(sorter->nmorsels, 1);
    return STATUS_OK;
}

const RowLayout *
sorter_layout(const Sorter *sorter)
{
    return &sorter->intake.layout;
}

const Cell *
sorter_cell(const Sorter *sorter, uint32_t expr)
{
    return &sorter->intake.layout.cells[sorter->expr_cells[expr]];
}

Domain
sorter_domain(const Sorter *sorter, uint32_t expr)
{
    return sorter->intake.exprs.domains[expr];
}

const KeyCode *
sorter_key_code(const Sorter *sorter, uint32_t nkeys)
{
    return &sorter->prefixes[nkeys];
}

uint64_t
sorter_max_rows(const Sorter *sorter)
{
    return sorter->max_rows;
}

size_t
sorter_needed_bytes(const Sorter *sorter)
{
    size_t held_bytes = context_bytes(sorter->op->memory);

    if (sorter->intake.has_spilled)
        return held_bytes + external_merge_bytes(&sorter->external);
    return MAX(held_bytes, sorter->intake.held_bytes);
}

bool
sorter_rows_stay(const Sorter *sorter)
{
    return !sorter->intake.has_spilled;
}

void
sorter_report(const Sorter *sorter)
{
    OperatorReport *report;

    if (sorter == NULL)
        return;
    report = &sorter->op->report;
    if (sorter->intake.has_spilled) {
        report->sort.method = "external merge";
        report->sort.nmerge_passes = sorter->external.npasses;
        report->sort.first_run_rows = sorter->intake.first_run_rows;
        report->spilled = spill_totals(sorter->intake.format.file);
    } else if (sorter->intake.is_top_n) {
        report->sort.method = "top-N radix sort";
    } else {
        report->sort.method = sorter->ordering.in_order ? "presorted" : "radix sort";
    }
}

Status
sort_reader_open(Sorter *sorter, uint32_t max_rows, MemoryContext *memory, SortReader **opened)
{
    SortReader *reader;

    TRY_NEW(reader, memory);
    reader->sorter = sorter;
    reader->max_rows = max_rows;
    TRY_NEW_DIRTY(reader->pointers, max_rows, memory);
    TRY_ALLOC(reader->memory, context_create(memory, CONTEXT_ASET, "Sort reader"));
    *opened = reader;
    return STATUS_OK;
}

bool
sort_reader_claim(SortReader *reader, uint64_t *morsel)
{
    Sorter *sorter = reader->sorter;
    uint64_t claimed = atomic_fetch_add_explicit(&sorter->next_morsel, 1, memory_order_relaxed);

    merger_close(reader->merger);
    reader->merger = NULL;
    reader->rank = reader->end = 0;
    if (claimed >= sorter->nmorsels)
        return false;
    *morsel = reader->morsel = claimed;
    if (sorter->intake.has_spilled) {
        reader->end = sorter->request.end;
    } else {
        reader->rank = sorter->morsel_starts[claimed];
        reader->end = sorter->morsel_starts[claimed + 1];
    }
    return true;
}

static Status
read_merged(SortReader *reader, Rows *rows, Error *err)
{
    const External *external = &reader->sorter->external;

    if (reader->merger == NULL)
        TRY(external_open_range(external, (uint32_t)reader->morsel, reader->memory, &reader->merger,
                                err));
    for (;;) {
        uint64_t rank = merger_rank(reader->merger);
        uint64_t end = rank < external->start ? external->start : MAX(external->end, rank);

        TRY(merger_read(reader->merger, reader->pointers,
                        (uint32_t)MIN(end - rank, reader->max_rows), rows, err));
        if (rank >= external->start || rows->count == 0)
            return STATUS_OK;
        TRY(query_check(external->query, err));
    }
}

Status
sort_reader_next(SortReader *reader, Rows *rows, Error *err)
{
    Sorter *sorter = reader->sorter;
    uint32_t count = (uint32_t)MIN(reader->end - reader->rank, reader->max_rows);

    *rows = (Rows){0};
    if (count == 0)
        return STATUS_OK;
    if (sorter->intake.has_spilled)
        return read_merged(reader, rows, err);
    reader->rank += count;
    return ordering_read(&sorter->ordering, reader->rank - count, count, reader->pointers,
                         reader->memory, rows);
}
