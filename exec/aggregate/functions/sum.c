/*
 * count, sum, total and avg.
 *
 * Integers are added exactly and apart from REALs, so a sum overflows only if its final value does.
 * SQLite also fails when a running sum does, which depends on the order of the rows.
 */
#include "exec/aggregate/functions/states.h"

static Status
count_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    (void)position;
    *(int64_t *)state += context->call->nargs == 0 || args[0].type != TYPE_NULL;
    return STATUS_OK;
}

static Status
count_merge(const AggregateContext *context, void *state, const void *from)
{
    (void)context;
    *(int64_t *)state += *(const int64_t *)from;
    return STATUS_OK;
}

static Status
count_final(const AggregateContext *context, void *state, Value *result)
{
    (void)context;
    *result = value_integer(*(int64_t *)state);
    return STATUS_OK;
}

const AggregateMethods count_methods = {
    .state_bytes = sizeof(int64_t),
    .step = count_step,
    .merge = count_merge,
    .final = count_final,
};

/* Only text that is wholly an integer adds as one: sum('3') is 3, but sum('3x') is 3.0. */
static Status
sum_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    SumState *sum = state;
    Value value = args[0], number;

    (void)context;
    (void)position;
    if (value.type == TYPE_NULL)
        return STATUS_OK;
    if (value.type == TYPE_TEXT && number_parse(value.bytes, value.length, &number))
        value = number;
    sum->count++;
    if (value.type == TYPE_INTEGER) {
        sum->integers += value.integer;
    } else {
        real_sum_add(&sum->reals, value.type == TYPE_REAL ? value.real : value_to_real(value));
        sum->is_real = true;
    }
    return STATUS_OK;
}

static Status
sum_merge(const AggregateContext *context, void *state, const void *from)
{
    SumState *sum = state;
    const SumState *other = from;

    (void)context;
    sum->integers += other->integers;
    real_sum_merge(&sum->reals, other->reals);
    sum->count += other->count;
    sum->is_real |= other->is_real;
    return STATUS_OK;
}

static double
sum_as_real(const SumState *state)
{
    RealSum total = state->reals;
    WideSum rest = state->integers;

    if (rest == 0)
        return real_sum_value(total);
    while (rest > MAX_EXACT_INTEGER || rest < -MAX_EXACT_INTEGER) {
        double part = (double)rest;

        real_sum_add(&total, part);
        rest -= (WideSum)part;
    }
    real_sum_add(&total, (double)(int64_t)rest);
    return real_sum_value(total);
}

Status
sum_result(const SumState *state, AggregateKind kind, Value *result, Error *err)
{
    if (state->count == 0 && kind != AGGREGATE_TOTAL)
        *result = value_null();
    else if (kind == AGGREGATE_AVG)
        *result = value_real(sum_as_real(state) / (double)state->count);
    else if (kind == AGGREGATE_TOTAL || state->is_real)
        *result = value_real(sum_as_real(state));
    else if (state->integers >= INT64_MIN && state->integers <= INT64_MAX)
        *result = value_integer((int64_t)state->integers);
    else
        return FAIL(err, STATUS_ERROR, "integer overflow");
    return STATUS_OK;
}

static Status
sum_final(const AggregateContext *context, void *state, Value *result)
{
    return sum_result(state, context->call->function->kind, result, context->err);
}

const AggregateMethods sum_methods = {
    .state_bytes = sizeof(SumState),
    .step = sum_step,
    .merge = sum_merge,
    .final = sum_final,
};
