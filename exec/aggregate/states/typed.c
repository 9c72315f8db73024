/* Choosing the counters of a typed call, merging them, and reading its result: see typed.h. */
#include "exec/aggregate/states/typed.h"

#include "exec/aggregate/functions/states.h"
#include "storage/column/packed.h"
#include "storage/vector/coding.h"

/* A RealSum adds 2^37 integers of this size exactly, whatever their order. */
#define MAX_INTEGER_IN_REAL_SUM ((int64_t)1 << 32)

#define NO_COUNTER UINT32_MAX

struct TypedCall {
    Counter value;
    uint32_t count_offset;    /* of the values it has seen; NO_COUNTER if it need not know */
    uint32_t any_real_offset; /* NO_COUNTER unless it is a sum of integers and REALs mixed */
};

/* ---- Choosing ---- */

static bool
choose_sum(Domain argument, uint64_t max_rows, CounterKind *kind)
{
    if (domain_within(argument, MAY_BE_INTEGER)) {
        Domain sum = sum_domain(argument, max_rows);

        *kind = sum.min > INT64_MIN && sum.max < INT64_MAX ? COUNTER_SUM : COUNTER_WIDE_SUM;
        return true;
    }
    *kind = COUNTER_REAL_SUM;
    return domain_within(argument, MAY_BE_REAL) ||
           (domain_within(argument, MAY_BE_NUMBER) && argument.min >= -MAX_INTEGER_IN_REAL_SUM &&
            argument.max <= MAX_INTEGER_IN_REAL_SUM);
}

static bool
choose_extreme(const AggregateCall *call, Domain argument, Counter *counter)
{
    counter->kind = call->function->reduction == REDUCE_LEAST ? COUNTER_LEAST : COUNTER_GREATEST;
    if (domain_is_coded(argument) && call->collation == COLLATE_BINARY) {
        counter->dictionary = argument.dictionary;
        return true;
    }

    /* In a mix, which of 1 and 1.0 came first would matter. */
    return domain_within(argument, MAY_BE_INTEGER) || domain_within(argument, MAY_BE_REAL);
}

/* Returns false if no counter can hold the call's value. */
static bool
choose_counter(const AggregateCall *call, Domain argument, uint64_t max_rows, Counter *counter)
{
    switch (call->function->reduction) {
    case REDUCE_COUNT:
        counter->kind = COUNTER_COUNT;
        return true;
    case REDUCE_SUM:
        return choose_sum(argument, max_rows, &counter->kind);
    case REDUCE_LEAST:
    case REDUCE_GREATEST:
        return choose_extreme(call, argument, counter);
    default:
        return false;
    }
}

/* Set *offset to that of an equal counter, which is added if the set has none. */
static Status
find_or_add_counter(AccumulatorSet *set, Counter wanted, MemoryContext *memory, uint32_t *offset)
{
    for (uint32_t i = 0; i < set->ncounters; i++) {
        const Counter *held = &set->counters[i];

        *offset = held->offset;
        if (held->kind == wanted.kind && held->stream == wanted.stream &&
            held->column == wanted.column)
            return STATUS_OK;
    }
    *offset = wanted.offset = set->state_bytes;
    if (wanted.kind == COUNTER_REAL_SUM) {
        set->state_bytes += sizeof(RealSum);
        set->nreal_sums++;
    } else {
        set->state_bytes += wanted.kind == COUNTER_WIDE_SUM ? sizeof(WideSum) : sizeof(int64_t);
    }
    TRY_APPEND(set->counters, set->ncounters, wanted, memory);
    return STATUS_OK;
}

Status
typed_add_call(AccumulatorSet *set, Accumulator *accumulator, Domain argument,
               MemoryContext *memory)
{
    const AggregateFunction *function = accumulator->call->function;
    bool is_sum = function->reduction == REDUCE_SUM;
    bool is_partial = is_sum && function->variant == SUM_PARTIAL;
    bool may_be_null = (argument.types & MAY_BE_NULL) != 0;
    Counter value = {.layout = argument.types & MAY_BE_REAL ? LAYOUT_REAL : LAYOUT_INTEGER,
                     .stream = accumulator->stream,
                     .column = accumulator->column};
    Counter count = value, any_real = value;
    TypedCall *typed;

    if (accumulator->decides_row ||
        !choose_counter(accumulator->call, argument, set->max_rows, &value) ||
        !fast_path_take(set->fast_paths, FAST_TYPED_ACCUMULATORS))
        return STATUS_OK;

    /* Where no value can be NULL, what is counted is the rows that the call sees. */
    count.kind = COUNTER_COUNT;
    count.column = may_be_null ? accumulator->column : accumulator->filter;
    any_real.kind = COUNTER_ANY_REAL;

    TRY_NEW(typed, memory);
    *typed = (TypedCall){value.kind == COUNTER_COUNT ? count : value, NO_COUNTER, NO_COUNTER};
    accumulator->typed = typed;
    TRY(find_or_add_counter(set, typed->value, memory, &typed->value.offset));

    /* An average divides by the count, and a count of 0 is what makes a result NULL. */
    if ((is_sum && function->variant == SUM_AVERAGE) || is_partial ||
        (function->empty_result == NULL && (may_be_null || set->may_be_empty)))
        TRY(find_or_add_counter(set, count, memory, &typed->count_offset));

    /* sum() is an integer until it meets a REAL. */
    if (((is_sum && function->variant == SUM_PLAIN) || is_partial) &&
        (argument.types & MAY_BE_NUMBER) == MAY_BE_NUMBER)
        TRY(find_or_add_counter(set, any_real, memory, &typed->any_real_offset));
    return STATUS_OK;
}

/* ---- Merging ---- */

static void
merge_counter(const Counter *counter, StateRows rows, const GroupTargets *targets)
{
    uint8_t *states = targets->states + counter->offset;
    const uint8_t *from = rows.first + counter->offset;
    const uint32_t *group = targets->groups, *end = group + rows.count;

    if (counter->kind == COUNTER_WIDE_SUM) {
        for (; group < end; group++, from += rows.stride)
            *(WideSum *)(states + *group) += *(const WideSum *)from;
    } else if (counter->kind == COUNTER_REAL_SUM) {
        for (; group < end; group++, from += rows.stride)
            real_sum_merge((RealSum *)(states + *group), *(const RealSum *)from);
    } else if (counter_is_extreme(counter)) {
        for (; group < end; group++, from += rows.stride) {
            uint64_t *greatest = (uint64_t *)(states + *group);

            *greatest = MAX(*greatest, *(const uint64_t *)from);
        }
    } else {
        for (; group < end; group++, from += rows.stride)
            *(int64_t *)(states + *group) += *(const int64_t *)from;
    }
}

void
typed_merge(const AccumulatorSet *set, StateRows from, const GroupTargets *targets)
{
    for (uint32_t i = 0; i < set->ncounters; i++)
        merge_counter(&set->counters[i], from, targets);
}

/* ---- Results ---- */

static int64_t
state_word(const uint8_t *states, uint32_t offset)
{
    return *(const int64_t *)(states + offset);
}

/* A call that keeps no count is sure to have had a value, or does not care. */
static int64_t
value_count(const TypedCall *typed, const uint8_t *states)
{
    return typed->count_offset != NO_COUNTER ? state_word(states, typed->count_offset) : 1;
}

/* The results that are one word of the state: counts, extremes, and sums that cannot overflow. */
static Vector
word_results(TypedCall typed, StateRows rows, VectorBuffer *buffer)
{
    bool is_extreme = counter_is_extreme(&typed.value);
    uint64_t mask = is_extreme ? counter_rank_mask(&typed.value) : 0;
    Vector result = {.layout = is_extreme ? typed.value.layout : LAYOUT_INTEGER,
                     .data = buffer->data};
    uint8_t any_null = 0;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint64_t held = state_word(rows.first + i * rows.stride, typed.value.offset);
        int64_t word = (int64_t)(held ^ mask);

        /* An extreme of no REALs would come out as a NaN, which no vector may hold. */
        if (result.layout == LAYOUT_REAL)
            word = held == 0 ? 0 : real_rank_of_bits(word);
        memcpy(&buffer->integers[i], &word, sizeof word);
    }
    if (typed.count_offset == NO_COUNTER)
        return result;
    for (uint32_t i = 0; i < rows.count; i++) {
        buffer->nulls[i] = value_count(&typed, rows.first + i * rows.stride) == 0;
        any_null |= buffer->nulls[i];
    }
    result.nulls = any_null ? buffer->nulls : NULL;
    return result;
}

/* Turn the codes that word_results() has put in `buffer` into their strings. */
static Vector
decode_results(const Vector *dictionary, Vector codes, uint32_t count, VectorBuffer *buffer)
{
    /* A string is wider than a code, so going backwards overwrites none that is yet to be read. */
    for (uint32_t i = count; i-- > 0;) {
        bool is_null = codes.nulls != NULL && codes.nulls[i];

        buffer->strings[i] =
            is_null ? (String){0} : dictionary->strings[load_unsigned(&codes.integers[i], 8)];
    }
    return (Vector){dictionary->layout, .strings = buffer->strings, .nulls = codes.nulls,
                    .strings_last = dictionary->strings_last};
}

/* The results of sums and averages that are REALs. Infinities of both signs add up to NULL. */
static Vector
real_sum_results(TypedCall typed, bool is_average, StateRows rows, VectorBuffer *buffer)
{
    uint8_t any_null = 0;

    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t *states = rows.first + i * rows.stride;
        int64_t nvalues = value_count(&typed, states);
        double sum = real_sum_value(*(const RealSum *)(states + typed.value.offset));

        buffer->nulls[i] = nvalues == 0 || __builtin_isnan(sum);
        buffer->reals[i] = buffer->nulls[i] ? 0 : is_average ? sum / (double)nvalues : sum;
        any_null |= buffer->nulls[i];
    }
    return (Vector){LAYOUT_REAL, .reals = buffer->reals, .nulls = any_null ? buffer->nulls : NULL};
}

/* Put the counters of a sum back together as the function's own state. */
static SumState
sum_state(const TypedCall *typed, const uint8_t *states)
{
    const void *value = states + typed->value.offset;
    SumState sum = {.count = value_count(typed, states)};

    if (typed->value.kind == COUNTER_SUM) {
        sum.integers = *(const int64_t *)value;
    } else if (typed->value.kind == COUNTER_WIDE_SUM) {
        sum.integers = *(const WideSum *)value;
    } else if (typed->any_real_offset != NO_COUNTER &&
               state_word(states, typed->any_real_offset) == 0) {
        const RealSum *total = value;

        sum.integers = (WideSum)total->sum + (int64_t)total->error;
    } else {
        sum.reals = *(const RealSum *)value;
        sum.is_real = sum.count > 0;
    }
    return sum;
}

Status
typed_result(const TypedCall *typed, const AggregateContext *context, StateRows states,
             VectorBuffer *buffer, Vector *result)
{
    const AggregateFunction *function = context->call->function;

    if (function->reduction != REDUCE_SUM ||
        (function->variant == SUM_PLAIN && typed->value.kind == COUNTER_SUM)) {
        *result = word_results(*typed, states, buffer);
        if (typed->value.dictionary != NULL)
            *result = decode_results(typed->value.dictionary, *result, states.count, buffer);
    } else if (typed->value.kind == COUNTER_REAL_SUM && typed->any_real_offset == NO_COUNTER &&
               function->variant != SUM_PARTIAL) {
        *result = real_sum_results(*typed, function->variant == SUM_AVERAGE, states, buffer);
    } else {
        for (uint32_t i = 0; i < states.count; i++) {
            SumState sum = sum_state(typed, states.first + i * states.stride);

            TRY(function->methods->final(context, &sum, &buffer->values[i]));
        }
        *result = vector_from_values(buffer->values, states.count, buffer);
    }
    return STATUS_OK;
}
