/*
 * Updating counters, a vector at a time. A counter's column is first made plain numbers, with each
 * NULL replaced by a value that changes nothing, so that no loop has to test for one. Then:
 *
 *   - Without GROUP BY, the whole vector is reduced in SIMD registers.
 *   - With a handful of groups, the batch is sorted by group, and each group's segment is reduced
 *     likewise. Adding in memory would have nearly every row wait for one just before it.
 *   - Otherwise each row updates its group in memory, where counts and sums share a pass.
 */
#include "exec/aggregate/functions/states.h"
#include "exec/aggregate/states/fused_sums.h"
#include "exec/kernel/truth.h"
#include "storage/column/packed.h"
#include "storage/vector/coding.h"

/* An AVX2 register of independent sums; two of them hide the latency of an addition. */
#define NLANES 4
typedef double SumLanes __attribute__((vector_size(NLANES * sizeof(double))));

/* Sorting a batch costs a pass for each group. It saves most on sums of REALs. */
#define MAX_SEGMENTS 8
#define SEGMENTS_PER_REAL_SUM 3
#define MIN_SEGMENTED_ROWS 256

#define MIN_ROWS_PER_CHECKED_GROUP 8

/* truths_select() may write this far past the rows that it lists. */
#define SELECTION_SLACK 64

/* An integer, or the bits of a double. */
typedef int64_t AnyWord __attribute__((may_alias));

/* One call of typed_update(). */
typedef struct CounterUpdate {
    const GroupTargets *targets;
    AccumulatorScratch *scratch;
    bool is_segmented;                 /* `scratch->order` lists the rows by group */
    uint32_t starts[MAX_SEGMENTS + 1]; /* of each group in that order */
    FusedPass fused;
} CounterUpdate;

Status
typed_scratch_init(AccumulatorScratch *scratch, const AccumulatorSet *set, uint32_t capacity,
                   MemoryContext *memory)
{
    if (set->ncounters > 0)
        TRY(vector_buffer_init(&scratch->buffer, capacity, memory));
    if (set->nreal_sums > 0 && capacity >= MIN_SEGMENTED_ROWS) {
        TRY_NEW_DIRTY(scratch->order, capacity + SELECTION_SLACK, memory);
        TRY(vector_buffer_init(&scratch->sorted, capacity, memory));
    }
    return STATUS_OK;
}

/* ---- Reducing many values to one ---- */

static ALWAYS_INLINE uint64_t
sum_loop(const int64_t *values, uint32_t count)
{
    uint64_t sum = 0;

#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++)
        sum += (uint64_t)values[i];
    return sum;
}

static int64_t
sum_listed(const int64_t *values, const uint32_t *listed, uint32_t count)
{
    int64_t sum = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        sum += values[listed[i]];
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

/* Of the listed values, or the first `count` if `listed` is NULL. */
static ALWAYS_INLINE RealSum
real_sum_loop(RealSum total, const double *values, const uint32_t *listed, uint32_t count)
{
    SumLanes sums[2] = {0}, errors[2] = {0};
    RealSum before = total;
    size_t i = 0;

    for (; i + 2 * NLANES <= count; i += 2 * NLANES) {
        for (size_t half = 0; half < 2; half++) {
            size_t at = i + half * NLANES;
            SumLanes value, sum, value_part;

            if (listed == NULL)
                memcpy(&value, values + at, sizeof value);
            else
                value = (SumLanes){values[listed[at]], values[listed[at + 1]],
                                   values[listed[at + 2]], values[listed[at + 3]]};
            sum = sums[half] + value; /* as in real_sum_add() */
            value_part = sum - sums[half];
            errors[half] += (sums[half] - (sum - value_part)) + (value - value_part);
            sums[half] = sum;
        }
    }
    for (size_t lane = 0; lane < NLANES; lane++) {
        RealSum part = {sums[0][lane], errors[0][lane]};

        real_sum_merge(&part, (RealSum){sums[1][lane], errors[1][lane]});
        real_sum_merge(&total, part);
    }
    /* A lane can overflow where adding in order does not, as with 1e308 and -1e308 in turn. */
    if (UNLIKELY(!__builtin_isfinite(total.sum))) {
        total = before;
        i = 0;
    }
#pragma GCC unroll 1
    for (; i < count; i++)
        real_sum_add(&total, values[listed != NULL ? listed[i] : i]);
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
SIMD_KERNEL(RealSum, real_sum_all,
            (RealSum total, const double *values, const uint32_t *listed, uint32_t count),
            (total, values, listed, count),
            listed == NULL ? real_sum_loop(total, values, NULL, count)
                           : real_sum_loop(total, values, listed, count))
SIMD_KERNEL(uint64_t, greatest_of_all, (const int64_t *values, uint32_t count, uint64_t mask),
            (values, count, mask), greatest_loop(values, count, mask))

/* Add `count` plain numbers to one group's counter. */
static void
reduce(const Counter *counter, Vector values, uint32_t count, void *state)
{
    switch (counter->kind) {
    case COUNTER_SUM:
        *(uint64_t *)state += sum_all(values.integers, count);
        break;
    case COUNTER_WIDE_SUM:
        *(WideSum *)state += wide_sum_all(values.integers, count);
        break;
    case COUNTER_REAL_SUM:
        *(RealSum *)state = real_sum_all(*(RealSum *)state, values.reals, NULL, count);
        break;
    default: {
        uint64_t rank = greatest_of_all(values.integers, count, counter_rank_mask(counter));

        *(uint64_t *)state = MAX(*(uint64_t *)state, rank);
    }
    }
}

/* ---- Sums and extremes ---- */

/* Put `neutral` in place of NULLs. The words may be rewritten where they lie. */
static ALWAYS_INLINE const int64_t *
neutralise_loop(AnyWord *to, const AnyWord *words, const uint8_t *restrict nulls, uint32_t count,
                int64_t neutral)
{
    for (size_t i = 0; i < count; i++)
        to[i] = words[i] ^ ((words[i] ^ neutral) & -(int64_t)nulls[i]);
    return to;
}

static ALWAYS_INLINE const int64_t *
rank_reals_loop(AnyWord *to, const AnyWord *bits, uint32_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = real_rank_of_bits(bits[i]);
    return to;
}

SIMD_KERNEL(const int64_t *, neutralise,
            (int64_t * to, const Vector *values, uint32_t count, int64_t neutral),
            (to, values, count, neutral),
            neutralise_loop(to, values->integers, values->nulls, count, neutral))
SIMD_KERNEL(const int64_t *, rank_reals, (int64_t * to, const int64_t *bits, uint32_t count),
            (to, bits, count), rank_reals_loop(to, bits, count))

/* The code of NULL, which is the first, is replaced by one that changes nothing. */
static Vector
plain_codes(const Counter *counter, const Vector *strings, uint32_t count, VectorBuffer *buffer)
{
    const uint32_t *codes = coding_encode(counter->dictionary, strings, count, buffer->codes);
    const uint8_t *nulls = counter->dictionary->nulls;
    int64_t first = nulls != NULL && nulls[0] ? (int64_t)counter_rank_mask(counter) : 0;
    int64_t *restrict integers = buffer->integers;

    for (size_t i = 0; i < count; i++)
        integers[i] = codes[i] == 0 ? first : codes[i];
    return (Vector){LAYOUT_INTEGER, .integers = integers};
}

/* Flat and without NULLs, and for an extreme of REALs, their ranks. They may lie in `buffer`. */
static Vector
plain_numbers(const Counter *counter, Vector values, uint32_t count, VectorBuffer *buffer)
{
    bool is_extreme = counter_is_extreme(counter);

    if (counter->dictionary != NULL)
        return plain_codes(counter, &values, count, buffer);
    values = vector_conform(&values, count, counter->layout, buffer);
    if (counter->layout == LAYOUT_REAL && is_extreme)
        values.integers = rank_reals(buffer->integers, values.integers, count);
    if (values.nulls != NULL)
        values.integers = neutralise(buffer->integers, &values, count,
                                     is_extreme ? (int64_t)counter_rank_mask(counter) : 0);
    values.nulls = NULL;
    return values;
}

/* Update a wide sum or an extreme in the group of each row. */
static void
update_groups(const Counter *counter, const Vector *values, uint8_t *states,
              const uint32_t *restrict groups, uint32_t count)
{
    const int64_t *restrict integers = values->integers;
    uint64_t mask = counter_rank_mask(counter);

    if (counter->kind == COUNTER_WIDE_SUM) {
        for (size_t i = 0; i < count; i++)
            *(WideSum *)(states + groups[i]) += integers[i];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t *greatest = (uint64_t *)(states + groups[i]);

        *greatest = MAX(*greatest, (uint64_t)integers[i] ^ mask);
    }
}

static ALWAYS_INLINE Truth *
mark_group_loop(Truth *restrict truths, const uint32_t *groups, uint32_t count, uint32_t group)
{
    for (uint32_t i = 0; i < count; i++)
        truths[i] = groups[i] == group ? TRUTH_TRUE : TRUTH_FALSE;
    return truths;
}

SIMD_KERNEL(Truth *, mark_group,
            (Truth * truths, const uint32_t *groups, uint32_t count, uint32_t group),
            (truths, groups, count, group), mark_group_loop(truths, groups, count, group))

/* The state at `offset` of the table's group numbered `index`, which counts from 0. */
static void *
nth_state(const GroupTargets *targets, size_t index, uint32_t offset)
{
    return targets->states + (index + 1) * targets->row_bytes + offset;
}

static void
sort_into_segments(CounterUpdate *update)
{
    const GroupTargets *targets = update->targets;
    Truth *marks = update->scratch->sorted.nulls; /* which holds no column yet */

    for (uint32_t g = 0; g < targets->ngroups; g++) {
        uint32_t start = update->starts[g];

        (void)mark_group(marks, targets->groups, targets->count, (g + 1) * targets->row_bytes);
        update->starts[g + 1] = start + truths_select(marks, targets->count, WHERE_TRUE,
                                                      update->scratch->order + start);
    }
    update->is_segmented = true;
}

/* Numbers without NULLs are added from where they lie, which saves copying them into segments. */
static void
sum_segments_in_place(CounterUpdate *update, const Counter *counter, const Vector *values)
{
    const GroupTargets *targets = update->targets;
    const uint32_t *listed = update->scratch->order, *starts = update->starts;

    if (values->shape == SHAPE_DICTIONARY)
        listed = vector_take(values, listed, targets->count, &update->scratch->sorted).codes;
    for (uint32_t g = 0; g < targets->ngroups; g++) {
        void *state = nth_state(targets, g, counter->offset);
        uint32_t count = starts[g + 1] - starts[g];

        if (counter->kind == COUNTER_REAL_SUM)
            *(RealSum *)state =
                real_sum_all(*(RealSum *)state, values->reals, listed + starts[g], count);
        else
            *(int64_t *)state += sum_listed(values->integers, listed + starts[g], count);
    }
}

static void
update_numbers(CounterUpdate *update, const Counter *counter, Vector values)
{
    const GroupTargets *targets = update->targets;
    AccumulatorScratch *scratch = update->scratch;
    uint8_t *states = targets->states + counter->offset;
    bool is_narrow_sum = counter->kind == COUNTER_SUM || counter->kind == COUNTER_REAL_SUM;

    if (update->is_segmented && is_narrow_sum && values.layout == counter->layout &&
        values.shape != SHAPE_CONSTANT && values.nulls == NULL) {
        sum_segments_in_place(update, counter, &values);
        return;
    }
    if (counter->layout == LAYOUT_REAL)
        values.is_integer = NULL; /* saves copying it */
    if (update->is_segmented)
        values = vector_take(&values, scratch->order, targets->count, &scratch->sorted);
    values = plain_numbers(counter, values, targets->count, &scratch->buffer);

    if (targets->one_group) {
        reduce(counter, values, targets->count, states + targets->groups[0]);
    } else if (update->is_segmented) {
        for (uint32_t g = 0; g < targets->ngroups; g++)
            reduce(counter, vector_slice(&values, update->starts[g]),
                   update->starts[g + 1] - update->starts[g],
                   nth_state(targets, g, counter->offset));
    } else if (is_narrow_sum) {
        fused_add_sum(&update->fused, targets, counter, &values);
        if (values.data == scratch->buffer.data) /* the next counter will overwrite them */
            fused_run(&update->fused, targets);
    } else {
        update_groups(counter, &values, states, targets->groups, targets->count);
    }
}

/* ---- Counts ---- */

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
count_rows(CounterUpdate *update, uint32_t offset, const uint8_t *restrict skipped)
{
    const GroupTargets *targets = update->targets;
    const uint32_t *restrict groups = targets->groups;
    uint8_t *states = targets->states + offset;
    uint32_t count = targets->count, nskipped = 0;

    if (targets->one_group) {
        if (skipped != NULL) {
            for (uint32_t i = 0; i < count; i++)
                nskipped += skipped[i];
        }
        *(int64_t *)(states + groups[0]) += count - nskipped;
    } else if (skipped != NULL) {
        for (size_t i = 0; i < count; i++)
            *(int64_t *)(states + groups[i]) += 1 - skipped[i];
    } else if (update->is_segmented) {
        for (size_t g = 0; g < targets->ngroups; g++)
            *(int64_t *)nth_state(targets, g, offset) += update->starts[g + 1] - update->starts[g];
    } else {
        fused_add_count(&update->fused, targets, offset);
    }
}

/* It looks only if the groups are few beside the rows: with many, the answer is rarely yes. */
static bool
all_groups_have_reals(const GroupTargets *targets, uint32_t offset)
{
    if (targets->ngroups > MAX(targets->count / MIN_ROWS_PER_CHECKED_GROUP, 1))
        return false;
    for (size_t g = 0; g < targets->ngroups; g++) {
        if (*(const int64_t *)nth_state(targets, g, offset) == 0)
            return false;
    }
    return true;
}

static void
count_reals(CounterUpdate *update, uint32_t offset, const Vector *column)
{
    VectorBuffer *buffer = &update->scratch->buffer;
    uint32_t count = update->targets->count;
    const uint8_t *skipped;
    Vector values;

    if (column->layout == LAYOUT_INTEGER || all_groups_have_reals(update->targets, offset))
        return;
    values = vector_conform(column, count, LAYOUT_REAL, buffer);
    skipped = values.is_integer != NULL ? values.is_integer : values.nulls;
    if (values.is_integer != NULL && values.nulls != NULL) {
        uint8_t *either = (uint8_t *)buffer->codes; /* a flat vector has no codes */

        for (uint32_t i = 0; i < count; i++)
            either[i] = values.is_integer[i] | values.nulls[i];
        skipped = either;
    }
    count_rows(update, offset, skipped);
}

static bool
should_segment(const AccumulatorSet *set, const GroupTargets *targets)
{
    return !targets->one_group && targets->count >= MIN_SEGMENTED_ROWS &&
           targets->ngroups <= MIN(SEGMENTS_PER_REAL_SUM * set->nreal_sums, MAX_SEGMENTS) &&
           fast_path_take(set->fast_paths, FAST_SEGMENTED_REDUCTION);
}

void
typed_update(const AccumulatorSet *set, const GroupInput *input, const GroupTargets *targets,
             AccumulatorScratch *scratch)
{
    CounterUpdate update = {.targets = targets, .scratch = scratch};

    if (should_segment(set, targets))
        sort_into_segments(&update);
    bool fuses = set->ncounters > 1 && !targets->one_group && !update.is_segmented &&
                 fast_path_take(set->fast_paths, FAST_FUSED_SUMS);

    for (uint32_t c = 0; c < set->ncounters; c++) {
        const Counter *counter = &set->counters[c];

        if (counter->stream != input->stream)
            continue;
        if (counter->column == NO_COLUMN)
            count_rows(&update, counter->offset, NULL);
        else if (counter->kind == COUNTER_COUNT)
            count_rows(&update, counter->offset,
                       null_flags(&input->columns[counter->column], targets->count,
                                  scratch->buffer.nulls));
        else if (counter->kind == COUNTER_ANY_REAL)
            count_reals(&update, counter->offset, &input->columns[counter->column]);
        else
            update_numbers(&update, counter, input->columns[counter->column]);
        if (!fuses)
            fused_run(&update.fused, targets);
    }
    fused_run(&update.fused, targets);
}
