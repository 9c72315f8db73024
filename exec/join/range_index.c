/* Sorting a table's rows by the bounds, and searching them. */
#include "exec/join/range_index.h"

#include "exec/expr/scalar.h"
#include "exec/sort/in_memory/sample_sort.h"

/* What indexing takes for each row, beside a second copy of it. */
#define INDEX_BYTES_PER_ROW 192

/* With fewer rows on either side, or fewer pairs than a morsel has rows, trying all is as fast. */
#define MIN_SIDE_ROWS 8

/* A bound that computes more bytes of text than this is not indexed. */
#define MAX_STRING_BYTES_PER_ROW 32
#define SPARE_STRING_BYTES (64 * KIB)

/* The few entries that longer steps of a search meet stay in the cache. */
#define MAX_PREFETCHED_STEP 4096

enum { VALUE_CELL, NUMBER_CELL, NCELLS };

/* The sorting of one bound. Its rows hold the bound's value, and the number of the table's row. */
typedef struct BoundSort {
    const JoinSpec *spec;
    JoinTable *table;
    uint32_t bound;
    MemoryContext *scratch;
    MemoryContext *strings; /* of the values; NULL if those are the table's own */
    Domain domains[NCELLS];
    RowLayout layout;
    Rows rows;
} BoundSort;

size_t
range_index_bytes(const RowLayout *layout, uint64_t nrows)
{
    return nrows * (layout->row_bytes + INDEX_BYTES_PER_ROW);
}

static bool
prefers_less(Comparison comparison)
{
    return comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
}

/* Leaves no rows if the strings take too much room. */
static Status
evaluate_bound(BoundSort *sort, Error *err)
{
    const Operator *op = sort->spec->op;
    const JoinSide *side = &sort->spec->build;
    const JoinTable *table = sort->table;
    uint32_t capacity = op->query->settings.vector_size;
    Batch batch = {.ncolumns = side->ncolumns};
    VectorBuffer *buffers;
    Evaluator *evaluator;
    bool *used;

    TRY_NEW_ARRAY(used, side->ncolumns, sort->scratch);
    join_find_used_columns(side->bounds.exprs[sort->bound], used);
    TRY_NEW_ARRAY(batch.columns, side->ncolumns, sort->scratch);
    TRY(vector_buffers_create(&buffers, side->nstored + 1, capacity, sort->scratch));
    TRY(evaluator_open(op->scope, side->bounds.exprs[sort->bound], sort->scratch, &evaluator));
    for (uint32_t first = 0; first < sort->rows.count; first += batch.nrows) {
        Rows from = {.first = join_table_row(table, first), .stride = table->stride};
        Vector values;

        from.count = batch.nrows = MIN(capacity, table->nrows - first);
        for (uint32_t i = 0; i < side->nstored; i++)
            if (used[side->columns[i]])
                batch.columns[side->columns[i]] =
                    cell_gather(&side->layout.cells[i], from, &buffers[i]);
        TRY(query_check(op->query, err));
        TRY(evaluator_run(evaluator, &batch, &values, err));
        TRY(cell_scatter(&sort->layout.cells[VALUE_CELL], &values,
                         rows_slice(sort->rows, first, batch.nrows), sort->strings,
                         &buffers[side->nstored]));
        for (uint32_t i = first; i < first + batch.nrows; i++)
            cell_store(&sort->layout.cells[NUMBER_CELL], rows_get(&sort->rows, i),
                       value_integer(i));
        if (sort->strings != NULL &&
            context_bytes(sort->strings) >
                (size_t)table->nrows * MAX_STRING_BYTES_PER_ROW + SPARE_STRING_BYTES)
            sort->rows.count = 0;
    }
    return STATUS_OK;
}

/* Ties in the second bound go by falling row number, so that one skip passes them all. */
static Status
order_rows(BoundSort *sort, Error *err)
{
    Operator *op = sort->spec->op;
    KeyColumn keys[NCELLS] = {
        {&sort->layout.cells[VALUE_CELL], sort->domains[VALUE_CELL], .nulls_first = true,
         .descending = prefers_less(sort->spec->plan->bounds[sort->bound].comparison)},
        {&sort->layout.cells[NUMBER_CELL], sort->domains[NUMBER_CELL],
         .descending = sort->bound > 0},
    };
    uint32_t nworkers =
        operator_participants(op, divide_up(sort->rows.count, op->query->settings.morsel_size));

    return sort_rows(op->query, nworkers, keys, NCELLS, sort->scratch, &sort->rows, err);
}

static uint32_t
table_row_at(const BoundSort *sort, uint32_t place)
{
    const uint8_t *row = rows_get(&sort->rows, place);

    return (uint32_t)cell_value(&sort->layout.cells[NUMBER_CELL], row).integer;
}

static Status
rearrange_table(const BoundSort *sort, JoinTable *table)
{
    const uint8_t *copy;

    TRY_ALLOC(copy,
              context_copy(sort->scratch, table->rows + WORD_BYTES, table->nrows * table->stride));
    for (uint32_t i = 0; i < table->nrows; i++)
        row_copy(join_table_row(table, i) + WORD_BYTES,
                 copy + table_row_at(sort, i) * table->stride, table->stride);
    return STATUS_OK;
}

static Status
link_rows(const BoundSort *sort, RangeIndex *index, MemoryContext *memory)
{
    uint32_t nrows = sort->table->nrows;

    TRY_NEW_DIRTY(index->places, nrows, memory);
    TRY_NEW_DIRTY(index->skips, nrows, memory);
    for (uint32_t i = 0; i < nrows; i++)
        index->places[table_row_at(sort, i)] = i;
    for (uint32_t row = nrows; row-- > 0;) {
        uint32_t next = row + 1;

        while (next < nrows && index->places[next] < index->places[row])
            next = index->skips[next];
        index->skips[row] = next;
    }
    return STATUS_OK;
}

/* A short string among tagged values still lies in its row, which is about to go. */
static Status
keep_values(const BoundSort *sort, SortedBound *sorted, MemoryContext *memory)
{
    VectorBuffer buffer;

    TRY(vector_buffer_init(&buffer, sort->rows.count, memory));
    sorted->values = cell_gather(&sort->layout.cells[VALUE_CELL], sort->rows, &buffer);
    for (uint32_t i = 0; i < sort->rows.count; i++) {
        if (sorted->values.layout == LAYOUT_TAGGED &&
            buffer.values[i].length <= STRING_INLINE_BYTES)
            TRY(value_keep(&buffer.values[i], memory));
        sorted->nnulls += vector_entry_value(&sorted->values, i).type == TYPE_NULL;
    }
    return STATUS_OK;
}

static Status
index_bound(BoundSort *sort, RangeIndex *index, MemoryContext *memory, Error *err)
{
    const Expr *expr = sort->spec->build.bounds.exprs[sort->bound];
    uint32_t nrows = sort->table->nrows;
    uint8_t *first;

    if (expr->kind != EXPR_COLUMN)
        TRY_ALLOC(sort->strings, context_create(memory, CONTEXT_BUMP, "join bounds"));
    sort->domains[VALUE_CELL] = domain_uncoded(expr->domain);
    sort->domains[NUMBER_CELL] = domain_of_integers(0, nrows - 1);
    TRY(row_layout_init(&sort->layout, sort->domains, NCELLS, 0, 1, sort->scratch));
    TRY_NEW_DIRTY(first, (size_t)nrows * sort->layout.row_bytes + ROW_PADDING_BYTES, sort->scratch);
    sort->rows = rows_from(&sort->layout, first, nrows);
    TRY(evaluate_bound(sort, err));
    if (sort->rows.count == 0) {
        context_delete(sort->strings);
        return STATUS_OK;
    }
    TRY(order_rows(sort, err));
    TRY(keep_values(sort, &index->bounds[sort->bound], memory));
    index->nbounds++;
    return sort->bound == 0 ? rearrange_table(sort, sort->table) : link_rows(sort, index, memory);
}

Status
range_index_build(RangeIndex *index, const JoinSpec *spec, JoinTable *table, MemoryContext *memory,
                  Error *err)
{
    double nrows = table->nrows, nprobe_rows = spec->op->plan->inputs[PROBE_INPUT]->estimated_rows;

    assert(table->partitioning.by_range && table->nindexed == table->nrows);
    *index = (RangeIndex){.plan = spec->plan, .nrows = table->nrows};
    if (MIN(nrows, nprobe_rows) < MIN_SIDE_ROWS ||
        nrows * nprobe_rows < (double)spec->op->query->settings.morsel_size)
        return STATUS_OK;
    for (uint32_t i = 0; i < spec->build.bounds.count; i++) {
        BoundSort sort = {.spec = spec, .table = table, .bound = i};

        TRY_ALLOC(sort.scratch, context_create(memory, CONTEXT_ASET, "join sort"));
        TRY(index_bound(&sort, index, memory, err));
        context_delete(sort.scratch);

        /* Without the first bound's order, the second is of no use. */
        if (index->nbounds == i)
            break;
    }
    return STATUS_OK;
}

/* Both vectors are flat, and in `layout` unless that is LAYOUT_TAGGED. */
static ALWAYS_INLINE int
compare_entries(const Vector *a, uint32_t i, const Vector *b, uint32_t j, Layout layout)
{
    if (layout == LAYOUT_INTEGER)
        return (a->integers[i] > b->integers[j]) - (a->integers[i] < b->integers[j]);
    if (layout == LAYOUT_REAL)
        return (a->reals[i] > b->reals[j]) - (a->reals[i] < b->reals[j]);
    if (layout == LAYOUT_TEXT)
        return string_compare(&a->strings[i], &b->strings[j]);
    return value_compare(vector_entry_value(a, i), vector_entry_value(b, j), COLLATE_BINARY);
}

/* Binary searches that go step by step together, so that their cache misses overlap. */
static ALWAYS_INLINE void
search_loop(Vector sorted, uint32_t nleft, Comparison comparison, Vector sought, uint32_t nsought,
            uint32_t *restrict nfailing, Layout layout)
{
    int sign = prefers_less(comparison) ? -1 : 1;
    int least = comparison == COMPARE_LESS || comparison == COMPARE_GREATER;

    while (nleft > 0) {
        uint32_t step = MAX(nleft / 2, 1);

        nleft -= step;
        for (uint32_t i = 0; i < nsought; i++) {
            int order = compare_entries(&sorted, nfailing[i] + step - 1, &sought, i, layout);

            nfailing[i] += step & -(uint32_t)(sign * order < least);
            if (nleft > 1 && step < MAX_PREFETCHED_STEP)
                __builtin_prefetch((const char *)sorted.data +
                                   (nfailing[i] + nleft / 2 - 1) * layout_entry_bytes(layout));
        }
    }
}

/* For each of the flat `sought`, how many of the table's `nrows` fail the bound. */
static void
count_failing(const SortedBound *bound, uint32_t nrows, Comparison comparison, Vector sought,
              uint32_t nsought, uint32_t *nfailing)
{
    Vector sorted = bound->values;
    Layout layout = sought.layout == sorted.layout ? sorted.layout : LAYOUT_TAGGED;
    uint32_t nvalues = nrows - bound->nnulls;

    for (uint32_t i = 0; i < nsought; i++)
        nfailing[i] = bound->nnulls;
    if (layout == LAYOUT_INTEGER)
        search_loop(sorted, nvalues, comparison, sought, nsought, nfailing, LAYOUT_INTEGER);
    else if (layout == LAYOUT_REAL)
        search_loop(sorted, nvalues, comparison, sought, nsought, nfailing, LAYOUT_REAL);
    else if (layout == LAYOUT_TEXT)
        search_loop(sorted, nvalues, comparison, sought, nsought, nfailing, LAYOUT_TEXT);
    else
        search_loop(sorted, nvalues, comparison, sought, nsought, nfailing, LAYOUT_TAGGED);
    for (uint32_t i = 0; i < nsought; i++)
        nfailing[i] = vector_entry_value(&sought, i).type == TYPE_NULL ? nrows : nfailing[i];
}

Status
range_search_open(RangeSearch *search, const JoinSpec *spec, MemoryContext *memory)
{
    uint32_t capacity = spec->op->query->settings.vector_size;

    TRY(evaluator_list_open(spec->op->scope, &spec->probe.bounds, memory, &search->bounds));
    for (uint32_t i = 0; i < MAX_JOIN_BOUNDS; i++)
        TRY_NEW_ARRAY(search->nfailing[i], capacity, memory);
    return vector_buffer_init(&search->flat, capacity, memory);
}

Status
range_index_find(const RangeIndex *index, RangeSearch *search, const Batch *probe,
                 JoinCandidates *candidates, Error *err)
{
    uint32_t count = 0;

    TRY(evaluator_list_run(&search->bounds, probe, err));
    for (uint32_t i = 0; i < index->nbounds; i++)
        count_failing(&index->bounds[i], index->nrows, index->plan->bounds[i].comparison,
                      vector_flatten(&search->bounds.results[i], probe->nrows, &search->flat),
                      probe->nrows, search->nfailing[i]);
    for (uint32_t i = 0; i < probe->nrows; i++) {
        candidates->probe[count] = i;
        candidates->next[count] = search->nfailing[0][i];
        candidates->end[count] = index->nrows;
        count += MAX(search->nfailing[0][i], search->nfailing[1][i]) < index->nrows;
    }
    candidates->first = 0;
    candidates->count = count;
    candidates->bound = (JoinSecondBound){
        .places = index->places, .skips = index->skips, .least_places = search->nfailing[1]};
    return STATUS_OK;
}
