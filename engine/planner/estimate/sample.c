/* Measuring conditions on a sample of a table's rows. */
#include "engine/planner/estimate/sample.h"

#include "exec/expr/scalar.h"

/* A sampled row costs as much as a few hundred scanned ones, so at most one in 512 is taken. */
#define ROWS_FOR_EACH_SAMPLE 512
#define MIN_SAMPLES 16
#define MAX_SAMPLES 512

/* Neighbouring rows share their cache misses, which are most of the cost. */
#define CLUSTER_ROWS 4
#define FILE_STRETCHES 8
#define FILE_STRETCH_ROWS 16384

#define MAX_SAMPLED_SIZE 100
#define MAX_SAMPLED_CONDITIONS 32

/* With fewer hits than this, the sample only bounds the guess. */
#define MIN_TRUSTED_HITS 3

typedef struct Sampler {
    const Table *table;
    TablePins *pins;
    uint64_t position;
    Value let_value;
    FunctionCall call;
} Sampler;

static Status evaluate(Sampler *sampler, const Expr *expr, Value *value);

static Status
evaluate_operands(Sampler *sampler, const Expr *expr, Value *value)
{
    FunctionCall call = sampler->call;
    Truth truth = expr->kind == EXPR_AND ? TRUTH_TRUE : TRUTH_FALSE;
    Value *args;

    TRY_NEW_DIRTY(args, expr->nargs, call.memory);
    for (uint32_t i = 0; i < expr->nargs; i++)
        TRY(evaluate(sampler, expr->args[i], &args[i]));
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR && expr->kind != EXPR_IN_LIST) {
        call.args = args;
        call.nargs = expr->nargs;
        return scalar_apply(expr, &call, value);
    }
    for (uint32_t i = expr->kind == EXPR_IN_LIST; i < expr->nargs; i++) {
        Truth term = expr->kind == EXPR_IN_LIST ? scalar_compare(COMPARE_EQUAL, args[0], args[i])
                                                : truth_of_value(args[i]);

        truth = expr->kind == EXPR_AND ? MIN(truth, term) : MAX(truth, term);
    }
    *value = truth_to_value(truth);
    return STATUS_OK;
}

/* STATUS_ERROR says that the expression cannot be judged here. */
static Status
evaluate(Sampler *sampler, const Expr *expr, Value *value)
{
    Value outer = sampler->let_value;

    switch (expr->kind) {
    case EXPR_CONSTANT:
        *value = expr->constant;
        return STATUS_OK;
    case EXPR_COLUMN:
        return table_fetch(sampler->table, sampler->pins, sampler->position, column_of(expr)->index,
                           value);
    case EXPR_LET:
        TRY(evaluate(sampler, expr->args[0], value));
        sampler->let_value = *value;
        TRY(evaluate(sampler, expr->args[1], value));
        sampler->let_value = outer;
        return STATUS_OK;
    case EXPR_LET_VALUE:
        *value = outer;
        return STATUS_OK;
    case EXPR_CASE:
    case EXPR_COALESCE:
        return STATUS_ERROR;
    default:
        return evaluate_operands(sampler, expr, value);
    }
}

static double
corrected_share(double guess, uint32_t nhits, uint32_t nsamples)
{
    if (nhits >= MIN_TRUSTED_HITS)
        return (double)nhits / nsamples;
    return MAX(nhits / 4.0 / nsamples, MIN(guess, (nhits + 0.5) / nsamples));
}

/* Bit i of *passed says whether the row meets condition i. One that fails leaves *judged. */
static Status
sample_row(Sampler *sampler, Exprs conditions, uint32_t *judged, uint32_t *passed)
{
    *passed = 0;
    for (uint32_t rest = *judged; rest != 0; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        Value value;
        Status status = evaluate(sampler, conditions.items[i], &value);

        if (status == STATUS_NO_MEMORY)
            return status;
        if (status != STATUS_OK)
            *judged &= ~(1U << i);
        else if (value_is_true(value))
            *passed |= 1U << i;
    }
    context_reset(sampler->call.memory);
    return STATUS_OK;
}

/* Each segment that a sample touches may have to be read from the file, so it keeps to a few. */
static uint64_t
in_few_stretches(uint64_t position, uint64_t end)
{
    uint64_t part = divide_up(end, FILE_STRETCHES);

    return position / part * part + position % part % FILE_STRETCH_ROWS;
}

static void
apply_samples(const uint32_t *passed, uint32_t nsamples, uint32_t judged, Exprs conditions,
              double *shares, double *together)
{
    double unjudged = 1, independent = 1;
    uint32_t nhits;

    for (uint32_t i = 0; i < conditions.count; i++) {
        if ((judged >> i & 1) == 0) {
            unjudged *= shares[i];
            continue;
        }
        nhits = 0;
        for (uint32_t row = 0; row < nsamples; row++)
            nhits += passed[row] >> i & 1;
        shares[i] = corrected_share(shares[i], nhits, nsamples);
        independent *= shares[i];
    }
    nhits = 0;
    for (uint32_t row = 0; row < nsamples; row++)
        nhits += (passed[row] & judged) == judged;
    *together = unjudged * corrected_share(independent, nhits, nsamples);
}

Status
sample_conditions(MemoryContext *memory, const LogicalNode *scan, Exprs conditions, double *shares,
                  double *together)
{
    static const _Atomic bool always = true; /* a call so long that it asks is not worth sampling */
    const Table *table = scan->scan.data;
    uint64_t ntries =
        table != NULL ? MIN(table_row_count(table) / ROWS_FOR_EACH_SAMPLE, MAX_SAMPLES) : 0;
    uint32_t passed[MAX_SAMPLES], nsamples = 0, judged = 0;
    uint64_t stride, jitter = 0;
    Sampler sampler = {.table = table};
    Query query;
    Error err;

    for (uint32_t i = 0; ntries >= MIN_SAMPLES && i < MIN(conditions.count, MAX_SAMPLED_CONDITIONS);
         i++)
        if (expr_traits(conditions.items[i]) == HAS_LOCAL_COLUMN &&
            expr_size(conditions.items[i]) <= MAX_SAMPLED_SIZE)
            judged |= 1U << i;
    if (judged == 0)
        return STATUS_OK;
    query = (Query){.memory = memory, .interrupted = &always};
    sampler.call = (FunctionCall){.query = &query, .err = &err};
    TRY_ALLOC(memory, context_create(memory, CONTEXT_BUMP, "Sample"));
    TRY_ALLOC(sampler.call.memory, context_create(memory, CONTEXT_BUMP, "Sampled row"));
    TRY(table_pins_create(table_column_count(table), memory, &sampler.pins));

    /* A cluster from each stretch, at a place that no period in the data can keep step with. */
    stride = table_end(table) / divide_up(ntries, CLUSTER_ROWS);
    for (uint64_t i = 0; i < ntries; i++, sampler.position++) {
        if (i % CLUSTER_ROWS == 0) {
            jitter = jitter * 6364136223846793005U + 1442695040888963407U;
            sampler.position = i / CLUSTER_ROWS * stride + (jitter >> 33) % stride;
            if (table_store(table) != NULL)
                sampler.position = in_few_stretches(sampler.position, table_end(table));
        }
        if (table_has_row(table, sampler.position))
            TRY(sample_row(&sampler, conditions, &judged, &passed[nsamples++]));
    }
    context_delete(memory);
    if (nsamples > 0)
        apply_samples(passed, nsamples, judged, conditions, shares, together);
    return STATUS_OK;
}
