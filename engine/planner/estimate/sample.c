/* Measuring conditions on a sample of a table's rows. */
#include "engine/planner/estimate/sample.h"

#include "exec/expr/evaluator.h"
#include "exec/expr/scalar.h"
#include "storage/table/statistics.h"
#include "storage/table/version.h"
#include "storage/vector/hash.h"

/*
 * A sampled row costs as much as a few hundred scanned ones, so at most one in 512 is taken. But
 * the filters of small tables decide the order of their joins with a large one, whose rows
 * therefore pay for more.
 */
#define ROWS_FOR_EACH_SAMPLE 512
#define LARGEST_ROWS_FOR_EACH_SAMPLE 4096
#define MIN_SAMPLES 16
#define MAX_SAMPLES 512

/* A table of up to this many rows lies in the cache, and may be tested whole. */
#define MAX_WHOLE_ROWS 8192
#define LARGEST_ROWS_FOR_EACH_WHOLE_ROW 256

/* Neighbouring rows share their cache misses, which are most of the cost. */
#define CLUSTER_ROWS 4

/* So many rows of a join's one side are looked up in the other, if that is sorted or small. */
#define MAX_LOOKED_UP_ROWS 256
#define MAX_SEARCHED_ROWS 1024

#define MAX_SAMPLED_EXPR_SIZE 100
#define MAX_MADE_STRING_BYTES (256 * KIB)

/* With fewer hits than this, the sample only bounds the guess. */
#define MIN_TRUSTED_HITS 3

typedef struct TableSample {
    const LogicalNode *scan;
    const Table *table;
    uint64_t first, end;   /* the positions that it is drawn from */
    uint32_t ntries;       /* all of those, or at most MAX_SAMPLES */
    const uint64_t *given; /* the position of each, if they are not for chance to choose */

    /* The counts so far. */
    uint32_t nrows, nsurvivors;
    uint32_t nhits[MAX_SAMPLED_CONDITIONS];
    bool is_measured[MAX_SAMPLED_CONDITIONS];

    /* The batch at hand. */
    MemoryContext *memory;
    TablePins *pins;
    uint64_t *positions; /* of its rows in the table */
    Batch batch;         /* has the columns that the conditions have named so far */
    Domain *domains;
    Exprs references;  /* the logical column for each of the batch's */
    uint32_t *npassed; /* for each row, how many of the measured conditions it meets */
} TableSample;

static bool
is_whole(const TableSample *sample)
{
    return sample->given == NULL && sample->ntries == sample->end - sample->first;
}

/* Take a cluster of rows from each stretch, at a pseudo-random place so that no period misleads. */
static void
choose_rows(TableSample *sample, uint32_t ntried)
{
    uint64_t length = sample->end - sample->first, jitter = 0, offset = ntried;
    uint64_t stride = length / divide_up(sample->ntries, CLUSTER_ROWS);

    for (uint32_t i = 0; i < MIN(sample->ntries - ntried, MAX_SAMPLES); i++, offset++) {
        if (sample->given != NULL) {
            offset = sample->given[i];
        } else if (i % CLUSTER_ROWS == 0 && !is_whole(sample)) {
            jitter = jitter * 6364136223846793005U + 1442695040888963407U;
            offset = i / CLUSTER_ROWS * stride + (jitter >> 33) % stride;
        }
        if (table_has_row(sample->table, sample->first + offset))
            sample->positions[sample->batch.nrows++] = sample->first + offset;
    }
}

static Status
fetch_column(TableSample *sample, const LogicalColumn *column)
{
    uint32_t nrows = sample->batch.nrows, at = sample->references.count;
    uint32_t stride =
        table_sample_stride(sample->table, column->index, sample->end - sample->first);
    VectorBuffer buffer;

    TRY(vector_buffer_init(&buffer, nrows, sample->memory));
    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t position = table_sample_position(sample->table, stride, sample->positions[i]);

        TRY(table_fetch(sample->table, sample->pins, position, column->index, &buffer.values[i]));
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

static bool
can_be_sampled(const Expr *condition)
{
    return expr_traits(condition) == HAS_LOCAL_COLUMN &&
           expr_size(condition) <= MAX_SAMPLED_EXPR_SIZE;
}

/* A condition that raises an error keeps its guess. The error recurs if the query meets the row. */
static Status
measure_batch(TableSample *sample, Exprs conditions, uint32_t ntried)
{
    uint32_t ncolumns = sample->scan->columns.count, nmeasured = 0;

    sample->batch = (Batch){0};
    sample->references = (Exprs){0};
    TRY(table_pins_create(table_column_count(sample->table), sample->memory, &sample->pins));
    TRY_NEW_DIRTY(sample->positions, MIN(sample->ntries, MAX_SAMPLES), sample->memory);
    TRY_NEW_ARRAY(sample->npassed, MIN(sample->ntries, MAX_SAMPLES), sample->memory);
    TRY_NEW_DIRTY(sample->batch.columns, ncolumns, sample->memory);
    TRY_NEW_DIRTY(sample->domains, ncolumns, sample->memory);
    choose_rows(sample, ntried);
    for (uint32_t i = 0; i < conditions.count && sample->batch.nrows > 0; i++) {
        uint32_t nhits = 0;
        Status status =
            sample->is_measured[i] ? test_rows(sample, conditions.items[i], &nhits) : STATUS_ERROR;

        if (status == STATUS_NO_MEMORY)
            return status;
        sample->is_measured[i] = status == STATUS_OK;
        sample->nhits[i] += nhits;
        nmeasured += sample->is_measured[i];
    }
    for (uint32_t row = 0; row < sample->batch.nrows; row++)
        sample->nsurvivors += sample->npassed[row] == nmeasured;
    sample->nrows += sample->batch.nrows;
    return STATUS_OK;
}

static double
corrected_share(const TableSample *sample, double guess, uint32_t nhits)
{
    if (nhits >= MIN_TRUSTED_HITS || is_whole(sample))
        return (double)nhits / sample->nrows;
    return MAX(nhits / 4.0 / sample->nrows, MIN(guess, (nhits + 0.5) / sample->nrows));
}

static Status
measure(MemoryContext *memory, TableSample *sample, Exprs conditions, double *shares,
        double *together)
{
    double guessed = 1, measured = 1;
    bool is_wanted = false;

    for (uint32_t i = 0; i < conditions.count; i++) {
        sample->is_measured[i] = can_be_sampled(conditions.items[i]);
        is_wanted |= sample->is_measured[i];
    }
    for (uint32_t ntried = 0; is_wanted && ntried < sample->ntries; ntried += MAX_SAMPLES) {
        TRY_ALLOC(sample->memory, context_create(memory, CONTEXT_BUMP, "Sample"));
        TRY(measure_batch(sample, conditions, ntried));
        context_delete(sample->memory);
    }
    if (sample->nrows == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < conditions.count; i++) {
        if (sample->is_measured[i]) {
            shares[i] = corrected_share(sample, shares[i], sample->nhits[i]);
            measured *= shares[i];
        } else {
            guessed *= shares[i];
        }
    }
    *together = guessed * corrected_share(sample, measured, sample->nsurvivors);
    return STATUS_OK;
}

static uint32_t
count_tries(const Table *table, double largest_rows)
{
    double nrows = (double)table_row_count(table), npositions = (double)table_end(table);
    double ntries = MAX(nrows / ROWS_FOR_EACH_SAMPLE, largest_rows / LARGEST_ROWS_FOR_EACH_SAMPLE);

    if (npositions <= MIN(MAX_WHOLE_ROWS, largest_rows / LARGEST_ROWS_FOR_EACH_WHOLE_ROW))
        return (uint32_t)npositions;
    return ntries < MIN_SAMPLES ? 0 : (uint32_t)MIN(ntries, MAX_SAMPLES);
}

Status
sample_conditions(MemoryContext *memory, const LogicalNode *scan, Exprs conditions,
                  double largest_rows, double *shares, double *together)
{
    const Table *table = scan->scan.data;
    TableSample sample;

    if (table == NULL)
        return STATUS_OK;
    sample = (TableSample){scan, table, .end = table_end(table),
                           .ntries = count_tries(table, largest_rows)};
    return measure(memory, &sample, conditions, shares, together);
}

/* *share of all the scan's rows meet its conditions. Change that to the share in the sample. */
static Status
measure_again(MemoryContext *memory, TableSample *sample, double *share)
{
    Exprs conditions = {sample->scan->conditions.items,
                        MIN(sample->scan->conditions.count, MAX_SAMPLED_CONDITIONS)};
    double shares[MAX_SAMPLED_CONDITIONS];

    for (uint32_t i = 0; i < conditions.count; i++) {
        if (!can_be_sampled(conditions.items[i]))
            return STATUS_OK;
        shares[i] = i == 0 ? *share : 1;
    }
    return measure(memory, sample, conditions, shares, share);
}

Status
sample_key_range(MemoryContext *memory, const LogicalColumn *key, int64_t min, int64_t max,
                 double *share)
{
    const LogicalNode *scan = key->source;
    TableSample sample = {scan, scan->scan.data, .end = table_end(scan->scan.data)};

    TRY(table_seek(sample.table, key->index, min, max, &sample.first, &sample.end));
    sample.ntries = (uint32_t)MIN(sample.end - sample.first, MAX_SAMPLES);
    return measure_again(memory, &sample, share);
}

/* The first row with this key, or NO_POSITION. Unless the keys are sorted, `hashes` has theirs. */
static Status
find_row(const LogicalColumn *key, const uint64_t *hashes, Value value, uint64_t *position)
{
    const Table *table = key->source->scan.data;
    uint64_t first = 0, end = table_end(table), hash = hash_value(value, 1);

    if (hashes != NULL && value.type != TYPE_NULL) {
        while (first < end && hashes[first] != hash)
            first++;
    } else if (value.type == TYPE_INTEGER) {
        TRY(table_seek(table, key->index, value.integer, value.integer, &first, &end));
    } else {
        end = 0;
    }
    *position = first < end ? first : NO_POSITION;
    return STATUS_OK;
}

Status
sample_referred_rows(MemoryContext *memory, const LogicalColumn *key, const LogicalColumn *referrer,
                     double *share)
{
    const Table *table = key->source->scan.data, *referring = referrer->source->scan.data;
    uint64_t positions[MAX_LOOKED_UP_ROWS], count = MIN(table_end(referring), MAX_LOOKED_UP_ROWS);
    uint32_t stride = table_sample_stride(referring, referrer->index, table_end(referring));
    TableSample sample = {key->source, table, .end = table_end(table), .given = positions};
    bool is_sorted = table_column_is_sorted(table, key->index);
    uint64_t *hashes = NULL;
    TablePins *pins;
    Value value;

    if (sample.end == 0 || (is_sorted ? table_sample_stride(table, key->index, sample.end) > 1
                                      : sample.end > MAX_SEARCHED_ROWS))
        return STATUS_OK;
    TRY_ALLOC(memory, context_create(memory, CONTEXT_BUMP, "Sample"));
    if (!is_sorted) {
        TRY_NEW_DIRTY(hashes, sample.end, memory);
        TRY(table_pins_create(table_column_count(table), memory, &pins));
        for (uint64_t i = 0; i < sample.end; i++) {
            TRY(table_fetch(table, pins, i, key->index, &value));
            hashes[i] = hash_value(value, 1);
        }
    }
    TRY(table_pins_create(table_column_count(referring), memory, &pins));
    for (uint64_t i = 0; i < count; i++) {
        TRY(table_fetch(referring, pins, table_sample_row(referring, stride, i, count),
                        referrer->index, &value));
        TRY(find_row(key, hashes, value, &positions[sample.ntries]));
        sample.ntries += positions[sample.ntries] != NO_POSITION;
    }
    TRY(measure_again(memory, &sample, share));
    context_delete(memory);
    return STATUS_OK;
}
