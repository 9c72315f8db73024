/*
 * median, percentile, percentile_cont and percentile_disc, with the rules of SQLite's. The state
 * lists the values, and the result is selected from them without a full sort.
 */
#include "exec/aggregate/functions/states.h"

#include "storage/vector/hash.h"

/* By how much the fraction may differ from row to row. */
#define FRACTION_TOLERANCE 0.001

typedef struct PercentileState {
    HeldValue list; /* an unused double, which keeps the list from lying inline, then the values */
    double fraction;
    bool has_fraction;
} PercentileState;

static Status
percentile_set_fraction(const AggregateContext *context, PercentileState *state, double fraction)
{
    if (!state->has_fraction) {
        state->fraction = fraction;
        state->has_fraction = true;
    }
    if (__builtin_fabs(state->fraction - fraction) > FRACTION_TOLERANCE)
        return FAIL(context->err, STATUS_ERROR,
                    "the fraction argument to %s() is not the same for all input rows",
                    context->call->function->name);
    return STATUS_OK;
}

static Status
percentile_read_fraction(const AggregateContext *context, PercentileState *state, Value value)
{
    const AggregateFunction *function = context->call->function;
    int whole = function->kind == AGGREGATE_PERCENTILE ? 100 : 1;
    double fraction = -1;
    Value number;

    if (value.type == TYPE_TEXT && number_parse(value.bytes, value.length, &number))
        value = number;
    if (value.type == TYPE_INTEGER || value.type == TYPE_REAL)
        fraction = value_to_real(value) / whole;
    if (fraction < 0 || fraction > 1)
        return FAIL(context->err, STATUS_ERROR,
                    "the fraction argument to %s() is not between 0.0 and %d.0", function->name,
                    whole);
    return percentile_set_fraction(context, state, fraction);
}

static Status
percentile_append(const AggregateContext *context, PercentileState *state, const void *values,
                  size_t size_bytes)
{
    size_t padding = state->list.string.length == 0 ? sizeof(double) : 0;
    char *added;

    TRY(held_list_extend(&state->list, padding + size_bytes, context, &added));
    memset(added, 0, padding);
    memcpy(added + padding, values, size_bytes);
    return STATUS_OK;
}

static Status
percentile_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    const AggregateCall *call = context->call;
    double real;

    (void)position;
    if (args[0].type == TYPE_NULL && call->filter != NULL)
        return STATUS_OK; /* the filter may have made it NULL, and then its fraction is no matter */
    if (call->nargs > 1)
        TRY(percentile_read_fraction(context, state, args[1]));
    if (args[0].type == TYPE_NULL)
        return STATUS_OK;
    if (value_has_bytes(args[0]))
        return FAIL(context->err, STATUS_ERROR, "input to %s() is not numeric",
                    call->function->name);
    real = args[0].type == TYPE_REAL ? args[0].real : (double)args[0].integer;
    if (__builtin_isinf(real))
        return FAIL(context->err, STATUS_ERROR, "Inf input to %s()", call->function->name);
    return percentile_append(context, state, &real, sizeof real);
}

static Status
percentile_merge(const AggregateContext *context, void *state, const void *from)
{
    const PercentileState *other = from;
    const String *list = &other->list.string;

    if (other->has_fraction)
        TRY(percentile_set_fraction(context, state, other->fraction));
    if (list->length == 0)
        return STATUS_OK;
    return percentile_append(context, state, list->bytes + sizeof(double),
                             list->length - sizeof(double));
}

/* Move the values below `pivot` to the front, without a branch, and count them. */
static size_t
move_lower_first(double *values, size_t count, double pivot)
{
    size_t nlower = 0;

    for (size_t i = 0; i < count; i++) {
        double value = values[i];

        values[i] = values[nlower];
        values[nlower] = value;
        nlower += value < pivot;
    }
    return nlower;
}

/* Quickselect: put at `rank` the value that a sort would, with none smaller after it. */
static void
select_rank(double *values, size_t count, size_t rank)
{
    while (count > 1) {
        double pivot = values[hash_word(count, rank) % count];
        size_t nlower = move_lower_first(values, count, pivot);

        if (nlower == 0) { /* the pivot is the least: set its equals apart instead */
            nlower = move_lower_first(values, count, __builtin_nextafter(pivot, __builtin_inf()));
            if (rank < nlower)
                return;
        }
        if (rank < nlower) {
            count = nlower;
        } else {
            values += nlower;
            count -= nlower;
            rank -= nlower;
        }
    }
}

static Status
percentile_final(const AggregateContext *context, void *state, Value *result)
{
    const PercentileState *percentile = state;
    AggregateKind kind = context->call->function->kind;
    double *values, place, next;
    size_t count, rank;

    *result = value_null();
    if (percentile->list.string.length == 0)
        return STATUS_OK;
    values = (double *)percentile->list.string.bytes + 1;
    count = percentile->list.string.length / sizeof(double) - 1;
    place = (kind == AGGREGATE_MEDIAN ? 0.5 : percentile->fraction) * (double)(count - 1);
    rank = (size_t)place;
    select_rank(values, count, rank);
    *result = value_real(values[rank]);
    if (kind == AGGREGATE_PERCENTILE_DISC || place == (double)rank)
        return STATUS_OK;

    next = values[rank + 1];
    for (size_t i = rank + 2; i < count; i++)
        next = MIN(next, values[i]);
    *result = value_real(values[rank] + (next - values[rank]) * (place - (double)rank));
    return STATUS_OK;
}

const AggregateMethods percentile_methods = {
    .state_bytes = sizeof(PercentileState),
    .holds_value = true,
    .grows = true,
    .step = percentile_step,
    .merge = percentile_merge,
    .final = percentile_final,
};
