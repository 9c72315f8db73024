/* Measuring conditions on a sample of a table's rows. */
#include "engine/planner/estimate/sample.h"

#include "exec/expr/evaluator.h"
#include "exec/expr/scalar.h"

/* A sampled row costs as much as a few hundred scanned ones, so at most one in 512 is taken. */
#define ROWS_FOR_EACH_SAMPLE 512
#define MIN_SAMPLES 16
#define MAX_SAMPLES 512

/* Neighbouring rows share their cache misses, which are most of the cost. */
#define CLUSTER_ROWS 4

/* Each segment that a sample touches may have to be read from a file, so it keeps to a few. */
#define FILE_STRETCHES 8
#define FILE_STRETCH_ROWS 16384

#define MAX_SAMPLED_EXPR_SIZE 100
#define MAX_MADE_STRING_BYTES (256 * KIB)

/* With fewer hits than this, the sample only bounds the guess. */
#define MIN_TRUSTED_HITS 3

typedef struct TableSample {
    const Table *table;
    MemoryContext *memory;
    TablePins *pins;
    uint64_t *positions; /* of the sampled rows in the table */
    Batch batch;         /* has the columns that the conditions have named so far */
    Domain *domains;
    Exprs references;  /* the logical column for each of the batch's */
    uint32_t *npassed; /* for each row, how many of the measured conditions it meets */
} TableSample;

/* Take a cluster of rows from each stretch, at a pseudo-random place so that no period misleads. */
static void
choose_rows(TableSample *sample, uint32_t ntries)
{
    uint64_t end = table_end(sample->table), jitter = 0, position = 0;
    uint64_t stride = end / divide_up(ntries, CLUSTER_ROWS), part = divide_up(end, FILE_STRETCHES);

    for (uint32_t i = 0; i < ntries; i++, position++) {
        if (i % CLUSTER_ROWS == 0) {
            jitter = jitter * 6364136223846793005U + 1442695040888963407U;
            position = i / CLUSTER_ROWS * stride + (jitter >> 33) % stride;
            if (table_store(sample->table) != NULL)
                position = position / part * part + position % part % FILE_STRETCH_ROWS;
        }
        if (table_has_row(sample->table, position))
            sample->positions[sample->batch.nrows++] = position;
    }
}

static Status
fetch_column(TableSample *sample, const LogicalColumn *column)
{
    uint32_t nrows = sample->batch.nrows, at = sample->references.count;
    VectorBuffer buffer;

    TRY(vector_buffer_init(&buffer, nrows, sample->memory));
    for (uint32_t i = 0; i < nrows; i++) {
        TRY(table_fetch(sample->table, sample->pins, sample->positions[i], column->index,
                        &buffer.values[i]));
        TRY(value_keep(&buffer.values[i], sample->memory));
    }
    sample->batch.columns[at] = vector_from_values(buffer.values, nrows, &buffer);
    sample->domains[at] = domain_of_vector(&sample->batch.columns[at], nrows);
    sample->batch.ncolumns++;
    return exprs_add(sample->memory, &sample->references, &column->expr);
}

/* A Rewriter that points each column of a condition at the batch, fetching it the first time. */
static Status
refer_to_batch(void *state, const Expr *expr, const Expr **replacement)
{
    TableSample *sample = state;
    Expr *reference;

    if (expr->kind == EXPR_FUNCTION && expr->call.function->is_from_host)
        return STATUS_ERROR; /* so the condition keeps its guess */
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    if (exprs_find(sample->references, expr) == NO_COLUMN)
        TRY(fetch_column(sample, column_of(expr)));
    TRY_ALLOC(reference, expr_new(sample->memory, EXPR_COLUMN, 0));
    reference->column.index = exprs_find(sample->references, expr);
    *replacement = reference;
    return STATUS_OK;
}

/* Count the rows that meet the condition, and credit each in `npassed`. */
static Status
test_rows(TableSample *sample, const Expr *condition, uint32_t *nhits)
{
    /* A call that runs long enough to look for an interrupt is not worth sampling. */
    static const _Atomic bool interrupted = true;
    Query query = {.memory = sample->memory,
                   .settings.vector_size = MAX_SAMPLES,
                   .interrupted = &interrupted,
                   .batch_bytes = MAX_MADE_STRING_BYTES};
    Scope scope = {.query = &query};
    uint32_t hits[MAX_SAMPLES];
    Evaluator *evaluator;
    Error err;

    TRY(expr_rewrite(sample->memory, &condition, refer_to_batch, sample));
    TRY(expr_prepare(&scope, condition, sample->domains, sample->memory, &condition, &err));
    TRY(evaluator_open(&scope, condition, sample->memory, &evaluator));
    TRY(evaluator_select(evaluator, &sample->batch, hits, nhits, &err));
    for (uint32_t i = 0; i < *nhits; i++)
        sample->npassed[hits[i]]++;
    return STATUS_OK;
}

static double
corrected_share(double guess, uint32_t nhits, uint32_t nsamples)
{
    if (nhits >= MIN_TRUSTED_HITS)
        return (double)nhits / nsamples;
    return MAX(nhits / 4.0 / nsamples, MIN(guess, (nhits + 0.5) / nsamples));
}

static bool
can_be_sampled(const Expr *condition)
{
    return expr_traits(condition) == HAS_LOCAL_COLUMN &&
           expr_size(condition) <= MAX_SAMPLED_EXPR_SIZE;
}

/* A condition that raises an error keeps its guess. The error recurs if the query meets the row. */
static Status
measure(TableSample *sample, Exprs conditions, double *shares, double *together)
{
    uint32_t nrows = sample->batch.nrows, nhits = 0, nmeasured = 0, nsurvivors = 0;
    double guessed = 1, measured = 1;

    for (uint32_t i = 0; i < conditions.count; i++) {
        Status status = can_be_sampled(conditions.items[i])
                            ? test_rows(sample, conditions.items[i], &nhits)
                            : STATUS_ERROR;

        if (status == STATUS_NO_MEMORY)
            return status;
        if (status == STATUS_OK) {
            shares[i] = corrected_share(shares[i], nhits, nrows);
            measured *= shares[i];
            nmeasured++;
        } else {
            guessed *= shares[i];
        }
    }
    for (uint32_t row = 0; row < nrows; row++)
        nsurvivors += sample->npassed[row] == nmeasured;
    *together = guessed * corrected_share(measured, nsurvivors, nrows);
    return STATUS_OK;
}

Status
sample_conditions(MemoryContext *memory, const LogicalNode *scan, Exprs conditions, double *shares,
                  double *together)
{
    TableSample sample = {.table = scan->scan.data};
    uint64_t nrows = sample.table != NULL ? table_row_count(sample.table) : 0;
    uint32_t ntries = MIN(nrows / ROWS_FOR_EACH_SAMPLE, MAX_SAMPLES);
    bool is_wanted = false;

    for (uint32_t i = 0; i < conditions.count; i++)
        is_wanted |= can_be_sampled(conditions.items[i]);
    if (!is_wanted || ntries < MIN_SAMPLES)
        return STATUS_OK;
    TRY_ALLOC(sample.memory, context_create(memory, CONTEXT_BUMP, "Sample"));
    TRY(table_pins_create(table_column_count(sample.table), sample.memory, &sample.pins));
    TRY_NEW_DIRTY(sample.positions, ntries, sample.memory);
    TRY_NEW_ARRAY(sample.npassed, ntries, sample.memory);
    TRY_NEW_DIRTY(sample.batch.columns, scan->columns.count, sample.memory);
    TRY_NEW_DIRTY(sample.domains, scan->columns.count, sample.memory);
    choose_rows(&sample, ntries);
    if (sample.batch.nrows > 0)
        TRY(measure(&sample, conditions, shares, together));
    context_delete(sample.memory);
    return STATUS_OK;
}
