/* Choosing a call's accumulators, and reading its result from them. */
#include "exec/aggregate/accumulator.h"

#include "exec/aggregate/functions/states.h"
#include "storage/column/packed.h"

/* A RealSum adds 2^37 integers of this size exactly, whatever their order. */
#define MAX_INTEGER_IN_REAL_SUM ((int64_t)1 << 32)

uint32_t
call_value_count(const AggregateCall *call)
{
    return call->nargs + (call->function->order_matters ? call->norder : 0);
}

static uint32_t
accumulator_bytes(const Accumulator *accumulator)
{
    switch (accumulator->kind) {
    case ACCUMULATE_WIDE_SUM:
        return sizeof(WideSum);
    case ACCUMULATE_REAL_SUM:
        return sizeof(RealSum);
    case ACCUMULATE_CALL:
        return accumulator->call->function->methods->state_bytes;
    default:
        return sizeof(int64_t);
    }
}

/* Set its offset, which is that of an equal one if there is any. */
static Status
accumulators_add(AccumulatorSet *set, Accumulator *wanted, MemoryContext *memory)
{
    for (uint32_t i = 0; i < set->count && wanted->kind != ACCUMULATE_CALL; i++) {
        const Accumulator *held = &set->items[i];

        if (held->kind == wanted->kind && held->feed == wanted->feed &&
            held->column == wanted->column) {
            wanted->offset = held->offset;
            return STATUS_OK;
        }
    }
    wanted->offset = set->state_bytes;
    set->state_bytes += accumulator_bytes(wanted);
    set->nreal_sums += wanted->kind == ACCUMULATE_REAL_SUM;
    TRY_APPEND(set->items, set->count, *wanted, memory);
    return STATUS_OK;
}

static AccumulatorKind
choose_sum(const CallInput *input)
{
    Domain domain = input->domain;
    Domain sum = sum_domain(domain, input->max_rows);

    if (domain_within(domain, MAY_BE_INTEGER))
        return sum.min > INT64_MIN && sum.max < INT64_MAX ? ACCUMULATE_SUM : ACCUMULATE_WIDE_SUM;
    if (domain_within(domain, MAY_BE_REAL))
        return ACCUMULATE_REAL_SUM;
    if (domain_within(domain, MAY_BE_NUMBER) && domain.min >= -MAX_INTEGER_IN_REAL_SUM &&
        domain.max <= MAX_INTEGER_IN_REAL_SUM)
        return ACCUMULATE_REAL_SUM;
    return ACCUMULATE_CALL;
}

static AccumulatorKind
choose_kind(const AggregateCall *call, const CallInput *input)
{
    if (input->picks_rows || !fast_path_take(input->fast_paths, FAST_TYPED_ACCUMULATORS))
        return ACCUMULATE_CALL;
    switch (call->function->reduction) {
    case REDUCE_COUNT:
        return ACCUMULATE_COUNT;
    case REDUCE_SUM:
        return choose_sum(input);
    case REDUCE_LEAST:
    case REDUCE_GREATEST:
        /* In a mix, which of 1 and 1.0 came first would matter. */
        if (!domain_within(input->domain, MAY_BE_INTEGER) &&
            !domain_within(input->domain, MAY_BE_REAL))
            return ACCUMULATE_CALL;
        return call->function->reduction == REDUCE_LEAST ? ACCUMULATE_LEAST : ACCUMULATE_GREATEST;
    default:
        return ACCUMULATE_CALL;
    }
}

Status
accumulators_add_call(AccumulatorSet *set, const AggregateCall *call, const CallInput *input,
                      MemoryContext *memory, CallStates *states)
{
    const AggregateFunction *function = call->function;
    bool is_sum = function->reduction == REDUCE_SUM;
    uint32_t types = input->domain.types;
    bool may_be_null = call->nargs > 0 && (types & MAY_BE_NULL);
    Accumulator value = {
        .kind = choose_kind(call, input),
        .layout = types & MAY_BE_REAL ? LAYOUT_REAL : LAYOUT_INTEGER,
        .feed = input->feed,
        .column = input->column,
        .filter = input->picks_rows ? input->filter : NO_COLUMN,
        .call = call,
        .spill = input->spill,
        .fast_paths = input->fast_paths,
        .steps_vectors = call->function->methods->step_numbers != NULL,
        .skips_rows = aggregate_is_extreme(function),
    };
    Accumulator count = value, reals = value;

    set->fast_paths = input->fast_paths;
    count.kind = ACCUMULATE_COUNT;
    count.column = may_be_null ? input->column : NO_COLUMN;
    *states = (CallStates){value.kind == ACCUMULATE_COUNT ? count : value, NO_STATE, NO_STATE};
    TRY(accumulators_add(set, &states->value, memory));
    if (value.kind == ACCUMULATE_CALL) {
        set->max_call_values = MAX(set->max_call_values, MAX(call_value_count(call), 1));
        return STATUS_OK;
    }
    if ((is_sum && function->variant == SUM_AVERAGE) ||
        (function->empty_result == NULL && (may_be_null || input->may_be_empty))) {
        TRY(accumulators_add(set, &count, memory));
        states->count_offset = count.offset;
    }
    if (is_sum && function->variant == SUM_PLAIN && (types & MAY_BE_NUMBER) == MAY_BE_NUMBER) {
        reals.kind = ACCUMULATE_REALS;
        TRY(accumulators_add(set, &reals, memory));
        states->reals_offset = reals.offset;
    }
    return STATUS_OK;
}

static int64_t
state_word(const uint8_t *states, uint32_t offset)
{
    return *(const int64_t *)(states + offset);
}

/* The results that are one word of the state. */
static Vector
word_results(const CallStates *states, const uint8_t *first, size_t stride, uint32_t count,
             VectorBuffer *buffer)
{
    const Accumulator *value = &states->value;
    bool is_rank = value->kind == ACCUMULATE_LEAST || value->kind == ACCUMULATE_GREATEST;
    uint64_t mask = is_rank ? rank_mask(value->kind) : 0;
    Vector result = {.layout = is_rank ? value->layout : LAYOUT_INTEGER, .data = buffer->data};
    uint8_t any_null = 0;

    for (uint32_t i = 0; i < count; i++) {
        int64_t word = (int64_t)(state_word(first + i * stride, value->offset) ^ mask);

        if (result.layout == LAYOUT_REAL)
            word = word == (int64_t)mask ? 0 : real_rank_of_bits(word); /* else NULL holds a NaN */
        memcpy(&buffer->integers[i], &word, sizeof word);
    }
    for (uint32_t i = 0; states->count_offset != NO_STATE && i < count; i++) {
        buffer->nulls[i] = state_word(first + i * stride, states->count_offset) == 0;
        any_null |= buffer->nulls[i];
    }
    result.nulls = any_null ? buffer->nulls : NULL;
    return result;
}

/* The results of sum or avg over REALs alone. Infinities of both signs add up to NULL. */
static Vector
real_sum_results(const CallStates *states, const uint8_t *first, size_t stride, uint32_t count,
                 VectorBuffer *buffer)
{
    bool is_average = states->value.call->function->variant == SUM_AVERAGE;
    uint8_t any_null = 0;

    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *row = first + i * stride;
        int64_t nvalues =
            states->count_offset != NO_STATE ? state_word(row, states->count_offset) : 1;
        double sum = real_sum_value(*(const RealSum *)(row + states->value.offset));

        buffer->nulls[i] = nvalues == 0 || __builtin_isnan(sum);
        buffer->reals[i] = buffer->nulls[i] ? 0 : is_average ? sum / (double)nvalues : sum;
        any_null |= buffer->nulls[i];
    }
    return (Vector){LAYOUT_REAL, .reals = buffer->reals, .nulls = any_null ? buffer->nulls : NULL};
}

/* Put the counters back together as the function's own state. */
static SumState
sum_state(const CallStates *states, const uint8_t *row)
{
    const uint8_t *value = row + states->value.offset;
    SumState sum = {.count = 1};

    if (states->count_offset != NO_STATE)
        sum.count = state_word(row, states->count_offset);
    if (states->value.kind == ACCUMULATE_SUM) {
        sum.integers = *(const int64_t *)value;
    } else if (states->value.kind == ACCUMULATE_WIDE_SUM) {
        sum.integers = *(const WideSum *)value;
    } else if (states->reals_offset != NO_STATE && state_word(row, states->reals_offset) == 0) {
        const RealSum *total = (const RealSum *)value;

        sum.integers = (WideSum)total->sum + (int64_t)total->error;
    } else {
        sum.reals = *(const RealSum *)value;
        sum.is_real = true;
    }
    return sum;
}

Status
call_states_result(const CallStates *states, uint8_t *first, size_t stride, uint32_t count,
                   VectorBuffer *buffer, MemoryContext *memory, Vector *result, Error *err)
{
    const Accumulator *value = &states->value;
    const AggregateFunction *function = value->call->function;
    AggregateContext context = {value->call, memory, err, .spill = value->spill};

    if (value->kind == ACCUMULATE_CALL) {
        for (uint32_t i = 0; i < count; i++)
            TRY(function->methods->final(&context, first + i * stride + value->offset,
                                         &buffer->values[i]));
    } else if (function->reduction != REDUCE_SUM ||
               (function->variant == SUM_PLAIN && value->kind == ACCUMULATE_SUM)) {
        *result = word_results(states, first, stride, count, buffer);
        return STATUS_OK;
    } else if (value->kind == ACCUMULATE_REAL_SUM && states->reals_offset == NO_STATE) {
        *result = real_sum_results(states, first, stride, count, buffer);
        return STATUS_OK;
    } else {
        for (uint32_t i = 0; i < count; i++) {
            SumState sum = sum_state(states, first + i * stride);

            TRY(function->methods->final(&context, &sum, &buffer->values[i]));
        }
    }
    *result = vector_from_values(buffer->values, count, buffer);
    return STATUS_OK;
}
