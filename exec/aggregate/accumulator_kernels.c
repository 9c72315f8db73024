/* Updating and merging accumulators, one accumulator and one vector at a time. */
#include "exec/aggregate/accumulator.h"

#include "exec/aggregate/functions/states.h"

/* Independent sums in one loop: two AVX2 registers of them hide the latency of an addition. */
#define NLANES 8

/* The bits of a double, too. */
typedef int64_t AnyWord __attribute__((may_alias));

Status
accumulator_scratch_init(AccumulatorScratch *scratch, const AccumulatorSet *set, uint32_t capacity,
                         MemoryContext *memory)
{
    if (set->count == 0)
        return STATUS_OK;
    TRY(vector_buffer_init(&scratch->buffer, capacity, memory));
    TRY_NEW_DIRTY(scratch->groups, capacity, memory);
    TRY_NEW_DIRTY(scratch->values, set->max_call_values, memory);
    return STATUS_OK;
}

static ALWAYS_INLINE uint64_t
sum_loop(const int64_t *values, uint32_t count)
{
    uint64_t sum = 0;

#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++)
        sum += (uint64_t)values[i];
    return sum;
}

/* The halves are summed apart, which cannot overflow within a vector. */
static ALWAYS_INLINE __int128
wide_sum_loop(const int64_t *values, uint32_t count)
{
    uint64_t low = 0, high = 0;

    for (uint32_t i = 0; i < count; i++) {
        low += (uint32_t)values[i];
        high += ((uint64_t)values[i] ^ (uint64_t)INT64_MIN) >> 32;
    }
    return ((__int128)high << 32) + low - ((__int128)count << 63);
}

static ALWAYS_INLINE RealSum
real_sum_loop(RealSum total, const double *values, uint32_t count)
{
    double sums[NLANES] = {0}, errors[NLANES] = {0};
    size_t i = 0;

    for (; i + NLANES <= count; i += NLANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < NLANES; lane++) {
            RealSum part = {sums[lane], errors[lane]};

            real_sum_add(&part, values[i + lane]);
            sums[lane] = part.sum;
            errors[lane] = part.error;
        }
    }
#pragma GCC unroll 1
    for (size_t lane = 0; lane < NLANES && i > 0; lane++)
        real_sum_merge(&total, (RealSum){sums[lane], errors[lane]});
#pragma GCC unroll 1
    for (; i < count; i++)
        real_sum_add(&total, values[i]);
    return total;
}

/* Signed, since that is the comparison that AVX2 has. */
static ALWAYS_INLINE uint64_t
greatest_loop(const int64_t *values, uint32_t count, uint64_t mask)
{
    int64_t greatest = INT64_MIN, flip = (int64_t)mask ^ INT64_MIN;

    for (uint32_t i = 0; i < count; i++)
        greatest = MAX(greatest, values[i] ^ flip);
    return (uint64_t)(greatest ^ INT64_MIN);
}

SIMD_KERNEL(uint64_t, sum_all, (const int64_t *values, uint32_t count), (values, count),
            sum_loop(values, count))
SIMD_KERNEL(__int128, wide_sum_all, (const int64_t *values, uint32_t count), (values, count),
            wide_sum_loop(values, count))
SIMD_KERNEL(RealSum, real_sum_all, (RealSum total, const double *values, uint32_t count),
            (total, values, count), real_sum_loop(total, values, count))
SIMD_KERNEL(uint64_t, greatest_of_all, (const int64_t *values, uint32_t count, uint64_t mask),
            (values, count, mask), greatest_loop(values, count, mask))

/* Drop the NULLs of a flat vector of numbers, and count the rest. It may lie in `buffer`. */
static uint32_t
drop_nulls(Vector *vector, uint32_t count, VectorBuffer *buffer)
{
    const AnyWord *words = vector->integers;
    AnyWord *kept = buffer->integers;
    uint32_t nkept = 0;

    for (uint32_t i = 0; i < count; i++) {
        kept[nkept] = words[i];
        nkept += !vector->nulls[i];
    }
    vector->data = kept;
    return nkept;
}

static void
update_one_group(const Accumulator *accumulator, Vector values, uint32_t count, void *state,
                 VectorBuffer *buffer)
{
    if (values.nulls != NULL)
        count = drop_nulls(&values, count, buffer);
    switch (accumulator->kind) {
    case ACCUMULATE_SUM:
        *(uint64_t *)state += sum_all(values.integers, count);
        break;
    case ACCUMULATE_WIDE_SUM:
        *(WideSum *)state += wide_sum_all(values.integers, count);
        break;
    case ACCUMULATE_REAL_SUM:
        *(RealSum *)state = real_sum_all(*(RealSum *)state, values.reals, count);
        break;
    default: {
        uint64_t rank = greatest_of_all(values.integers, count, rank_mask(accumulator->kind));

        *(uint64_t *)state = MAX(*(uint64_t *)state, rank);
    }
    }
}

/* Unsigned, because the row that takes the NULLs may overflow. */
static void
update_groups(const Accumulator *accumulator, const Vector *values, uint8_t *states,
              const uint32_t *restrict groups, uint32_t count)
{
    const int64_t *restrict integers = values->integers;
    const double *restrict reals = values->reals;
    uint64_t mask = rank_mask(accumulator->kind);

    switch (accumulator->kind) {
    case ACCUMULATE_SUM:
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            *(uint64_t *)(states + groups[i]) += (uint64_t)integers[i];
        break;
    case ACCUMULATE_WIDE_SUM:
        for (size_t i = 0; i < count; i++)
            *(WideSum *)(states + groups[i]) += integers[i];
        break;
    case ACCUMULATE_REAL_SUM:
#pragma GCC unroll 2
        for (size_t i = 0; i < count; i++)
            real_sum_add((RealSum *)(states + groups[i]), reals[i]);
        break;
    default:
#pragma GCC unroll 2
        for (size_t i = 0; i < count; i++) {
            uint64_t *greatest = (uint64_t *)(states + groups[i]);

            *greatest = MAX(*greatest, (uint64_t)integers[i] ^ mask);
        }
    }
}

static void
update_numbers(const Accumulator *accumulator, const Vector *column, const Targets *targets,
               AccumulatorScratch *scratch)
{
    uint32_t count = targets->count;
    uint8_t *states = targets->states + accumulator->offset;
    const uint32_t *groups = targets->groups;
    Vector values = vector_conform(column, count, accumulator->layout, &scratch->buffer);

    if (accumulator->layout == LAYOUT_REAL && accumulator->kind != ACCUMULATE_REAL_SUM) {
        const AnyWord *bits = values.integers;
        AnyWord *ordered = scratch->buffer.integers;

        for (uint32_t i = 0; i < count; i++)
            ordered[i] = real_bits_ordered(bits[i]);
        values.data = ordered;
    }
    if (targets->one_group) {
        update_one_group(accumulator, values, count, states + groups[0], &scratch->buffer);
        return;
    }
    if (values.nulls != NULL) {
        uint32_t *restrict redirected = scratch->groups;

        for (uint32_t i = 0; i < count; i++)
            redirected[i] = groups[i] & ((uint32_t)values.nulls[i] - 1);
        groups = redirected;
    }
    update_groups(accumulator, &values, states, groups, count);
}

/* A byte a row that is 1 for a NULL; or NULL if there is none. */
static const uint8_t *
null_flags(const Vector *column, uint32_t count, uint8_t *restrict flags)
{
    if (column->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < count; i++)
            flags[i] = column->values[vector_entry(column, i)].type == TYPE_NULL;
        return flags;
    }
    if (column->nulls == NULL || column->shape == SHAPE_FLAT)
        return column->nulls;
    for (uint32_t i = 0; i < count; i++)
        flags[i] = column->nulls[vector_entry(column, i)];
    return flags;
}

/* Count the rows whose byte in `skipped`, if there is such an array, is 0. */
static void
count_rows(uint8_t *states, const uint8_t *restrict skipped, const Targets *targets)
{
    const uint32_t *restrict groups = targets->groups;
    uint32_t count = targets->count, nskipped = 0;

    if (targets->one_group) {
        for (uint32_t i = 0; skipped != NULL && i < count; i++)
            nskipped += skipped[i];
        *(int64_t *)(states + groups[0]) += count - nskipped;
    } else if (skipped == NULL) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            *(int64_t *)(states + groups[i]) += 1;
    } else {
        for (size_t i = 0; i < count; i++)
            *(int64_t *)(states + groups[i]) += 1 - skipped[i];
    }
}

static void
count_reals(uint8_t *states, const Vector *column, const Targets *targets, VectorBuffer *buffer)
{
    Vector values;
    const uint8_t *skipped;

    if (targets->one_group && *(int64_t *)(states + targets->groups[0]) != 0)
        return;
    values = vector_conform(column, targets->count, LAYOUT_REAL, buffer);
    skipped = values.is_integer != NULL ? values.is_integer : values.nulls;
    if (values.is_integer != NULL && values.nulls != NULL) {
        uint8_t *either = (uint8_t *)buffer->codes;

        for (uint32_t i = 0; i < targets->count; i++)
            either[i] = values.is_integer[i] | values.nulls[i];
        skipped = either;
    }
    count_rows(states, skipped, targets);
}

static Status
step_rows(const Accumulator *accumulator, const Vector *columns, const uint64_t *positions,
          const Targets *targets, Value *values, Error *err)
{
    const AggregateMethods *methods = accumulator->call->function->methods;
    AggregateContext context = {accumulator->call, targets->heap, err};
    uint32_t nvalues = call_value_count(accumulator->call);
    uint8_t *states = targets->states + accumulator->offset;

    for (uint32_t i = 0; i < targets->count; i++) {
        for (uint32_t v = 0; v < nvalues; v++)
            values[v] = vector_value(&columns[accumulator->column + v], i);
        TRY(methods->step(&context, states + targets->groups[targets->one_group ? 0 : i], values,
                          positions[i]));
    }
    return STATUS_OK;
}

Status
accumulators_update(const AccumulatorSet *set, uint32_t feed, const Vector *columns,
                    const uint64_t *positions, const Targets *targets, AccumulatorScratch *scratch,
                    Error *err)
{
    for (uint32_t a = 0; a < set->count; a++) {
        const Accumulator *accumulator = &set->items[a];
        uint8_t *states = targets->states + accumulator->offset;
        uint32_t column = accumulator->column;

        if (accumulator->feed != feed)
            continue;
        if (accumulator->kind == ACCUMULATE_CALL)
            TRY(step_rows(accumulator, columns, positions, targets, scratch->values, err));
        else if (column == NO_COLUMN)
            count_rows(states, NULL, targets);
        else if (accumulator->kind == ACCUMULATE_COUNT)
            count_rows(states, null_flags(&columns[column], targets->count, scratch->buffer.nulls),
                       targets);
        else if (accumulator->kind == ACCUMULATE_REALS)
            count_reals(states, &columns[column], targets, &scratch->buffer);
        else
            update_numbers(accumulator, &columns[column], targets, scratch);
    }
    return STATUS_OK;
}

static Status
merge_accumulator(const Accumulator *accumulator, const uint8_t *from, size_t stride,
                  const Targets *targets, Error *err)
{
    AggregateContext context = {accumulator->call, targets->heap, err};
    uint8_t *states = targets->states + accumulator->offset;
    const uint32_t *group = targets->groups, *end = group + targets->count;

    switch (accumulator->kind) {
    case ACCUMULATE_CALL:
        for (; group < end; group++, from += stride)
            TRY(accumulator->call->function->methods->merge(&context, states + *group, from));
        break;
    case ACCUMULATE_WIDE_SUM:
        for (; group < end; group++, from += stride)
            *(WideSum *)(states + *group) += *(const WideSum *)from;
        break;
    case ACCUMULATE_REAL_SUM:
        for (; group < end; group++, from += stride)
            real_sum_merge((RealSum *)(states + *group), *(const RealSum *)from);
        break;
    case ACCUMULATE_LEAST:
    case ACCUMULATE_GREATEST:
        for (; group < end; group++, from += stride) {
            uint64_t *greatest = (uint64_t *)(states + *group);

            *greatest = MAX(*greatest, *(const uint64_t *)from);
        }
        break;
    default:
        for (; group < end; group++, from += stride)
            *(int64_t *)(states + *group) += *(const int64_t *)from;
    }
    return STATUS_OK;
}

Status
accumulators_merge(const AccumulatorSet *set, const uint8_t *from, size_t stride,
                   const Targets *targets, Error *err)
{
    for (uint32_t a = 0; a < set->count; a++)
        TRY(merge_accumulator(&set->items[a], from + set->items[a].offset, stride, targets, err));
    return STATUS_OK;
}
