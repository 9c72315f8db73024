/*
 * Updating and merging accumulators, a vector at a time. An update takes one of three forms:
 *
 *   - One group's values are reduced in SIMD registers.
 *   - With a handful of groups, the rows are sorted by group and each is reduced so. Adding REALs
 *     in memory would have every row wait for the one before it.
 *   - Otherwise each row updates its group in memory. Counts and sums share a pass where they can,
 *     so that a group is fetched once and integer and floating-point work overlap.
 */
#include "exec/aggregate/accumulator.h"

#include "exec/aggregate/functions/states.h"
#include "exec/kernel/truth.h"
#include "storage/column/packed.h"

/* An AVX2 register of independent sums; two of them hide the latency of an addition. */
#define NLANES 4
typedef double Lanes __attribute__((vector_size(NLANES * sizeof(double))));

#define MAX_SORTED_GROUPS 8
#define MIN_SORTED_ROWS 256
#define SELECTION_SLACK 64

#define MAX_FUSED 2 /* sums of each type */

#define PREFETCH_ROWS 32

/* The bits of a double, too. */
typedef int64_t AnyWord __attribute__((may_alias));

/* Counts and sums that wait for one pass over the rows. None of their values is NULL. */
typedef struct FusedPass {
    uint32_t ncounts, nintegers, nreals;
    size_t count_offset, integer_offsets[MAX_FUSED], real_offsets[MAX_FUSED];
    const int64_t *integers[MAX_FUSED];
    const double *reals[MAX_FUSED];
    size_t first, end; /* the rows to do now */
} FusedPass;

/* One call of accumulators_update(). */
typedef struct Update {
    const Targets *targets;
    AccumulatorScratch *scratch;
    bool is_sorted;                         /* `scratch->order` lists the rows by group */
    uint32_t starts[MAX_SORTED_GROUPS + 1]; /* of each group in that order */
    FusedPass fused;
} Update;

Status
accumulator_scratch_init(AccumulatorScratch *scratch, const AccumulatorSet *set, uint32_t capacity,
                         MemoryContext *memory)
{
    if (set->count == 0)
        return STATUS_OK;
    TRY(vector_buffer_init(&scratch->buffer, capacity, memory));
    if (set->nreal_sums > 0 && capacity >= MIN_SORTED_ROWS)
        TRY_NEW_DIRTY(scratch->order, capacity + SELECTION_SLACK, memory);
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

/* Of the listed values or, with no list, of the first `count`. */
static ALWAYS_INLINE RealSum
real_sum_loop(RealSum total, const double *values, const uint32_t *listed, uint32_t count)
{
    Lanes sums[2] = {0}, errors[2] = {0};
    RealSum before = total;
    size_t i = 0;

    for (; i + 2 * NLANES <= count; i += 2 * NLANES) {
        for (size_t half = 0; half < 2; half++) {
            size_t at = i + half * NLANES;
            Lanes value, sum, value_part;

            if (listed == NULL)
                memcpy(&value, values + at, sizeof value);
            else
                value = (Lanes){values[listed[at]], values[listed[at + 1]], values[listed[at + 2]],
                                values[listed[at + 3]]};
            sum = sums[half] + value; /* as in real_sum_add() */
            value_part = sum - sums[half];
            errors[half] += (sums[half] - (sum - value_part)) + (value - value_part);
            sums[half] = sum;
        }
    }
    for (size_t lane = 0; lane < NLANES && i > 0; lane++) {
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
            listed != NULL ? real_sum_loop(total, values, listed, count)
                           : real_sum_loop(total, values, NULL, count))
SIMD_KERNEL(uint64_t, greatest_of_all, (const int64_t *values, uint32_t count, uint64_t mask),
            (values, count, mask), greatest_loop(values, count, mask))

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

static void
update_one_group(const Accumulator *accumulator, Vector values, uint32_t count, void *state)
{
    switch (accumulator->kind) {
    case ACCUMULATE_SUM:
        *(uint64_t *)state += sum_all(values.integers, count);
        break;
    case ACCUMULATE_WIDE_SUM:
        *(WideSum *)state += wide_sum_all(values.integers, count);
        break;
    case ACCUMULATE_REAL_SUM:
        *(RealSum *)state = real_sum_all(*(RealSum *)state, values.reals, NULL, count);
        break;
    default: {
        uint64_t rank = greatest_of_all(values.integers, count, rank_mask(accumulator->kind));

        *(uint64_t *)state = MAX(*(uint64_t *)state, rank);
    }
    }
}

static void
update_groups(const Accumulator *accumulator, const Vector *values, uint8_t *states,
              const uint32_t *restrict groups, uint32_t count)
{
    const int64_t *restrict integers = values->integers;
    uint64_t mask = rank_mask(accumulator->kind);

    if (accumulator->kind == ACCUMULATE_WIDE_SUM) {
        for (size_t i = 0; i < count; i++)
            *(WideSum *)(states + groups[i]) += integers[i];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t *greatest = (uint64_t *)(states + groups[i]);

        *greatest = MAX(*greatest, (uint64_t)integers[i] ^ mask);
    }
}

static ALWAYS_INLINE void
fused_loop(FusedPass pass, const Targets *targets, uint32_t ncounts, uint32_t nintegers,
           uint32_t nreals)
{
    const uint32_t *restrict groups = targets->groups;
    uint8_t *states = targets->states;

    for (size_t i = pass.first; i < pass.end; i++) {
        uint8_t *row = states + groups[i];

        if (ncounts > 0)
            *(int64_t *)(row + pass.count_offset) += 1;
        for (uint32_t s = 0; s < nintegers; s++)
            *(int64_t *)(row + pass.integer_offsets[s]) += pass.integers[s][i];
        for (uint32_t s = 0; s < nreals; s++)
            real_sum_add((RealSum *)(row + pass.real_offsets[s]), pass.reals[s][i]);
    }
}

static ALWAYS_INLINE void
fused_by_reals(const FusedPass *pass, const Targets *targets, uint32_t ncounts, uint32_t nintegers)
{
    if (pass->nreals == 2)
        fused_loop(*pass, targets, ncounts, nintegers, 2);
    else if (pass->nreals == 1)
        fused_loop(*pass, targets, ncounts, nintegers, 1);
    else if (ncounts + nintegers > 0)
        fused_loop(*pass, targets, ncounts, nintegers, 0);
}

static ALWAYS_INLINE void
fused_by_integers(const FusedPass *pass, const Targets *targets, uint32_t ncounts)
{
    if (pass->nintegers == 2)
        fused_by_reals(pass, targets, ncounts, 2);
    else if (pass->nintegers == 1)
        fused_by_reals(pass, targets, ncounts, 1);
    else
        fused_by_reals(pass, targets, ncounts, 0);
}

static NO_INLINE void
fused_run_rows(const FusedPass *pass, const Targets *targets)
{
    if (pass->ncounts > 0)
        fused_by_integers(pass, targets, 1);
    else
        fused_by_integers(pass, targets, 0);
}

/* In a large table, the groups of a few rows are fetched while those before them are updated. */
static NO_INLINE void
fused_run(FusedPass *pass, const Targets *targets)
{
    bool is_large = targets_are_many(targets);
    size_t count = targets->count, step = is_large ? PREFETCH_ROWS : count;
    size_t last_word = targets->row_bytes - 2 * sizeof(uint64_t);

    if (pass->ncounts + pass->nintegers + pass->nreals == 0)
        return;
    for (pass->first = 0; pass->first < count; pass->first = pass->end) {
        pass->end = MIN(pass->first + step, count);
        for (size_t i = pass->end, end = MIN(pass->end + step, count); i < end; i++) {
            __builtin_prefetch(targets->states + targets->groups[i], 1);
            __builtin_prefetch(targets->states + targets->groups[i] + last_word, 1);
        }
        fused_run_rows(pass, targets);
    }
    *pass = (FusedPass){0};
}

/* Whether the sum has joined the pass. Values in `buffer` cannot wait. */
static bool
fused_add_sum(Update *update, const Accumulator *accumulator, const Vector *values)
{
    FusedPass *pass = &update->fused;

    if ((accumulator->kind == ACCUMULATE_SUM ? pass->nintegers : pass->nreals) == MAX_FUSED)
        fused_run(pass, update->targets);
    if (accumulator->kind == ACCUMULATE_SUM) {
        pass->integer_offsets[pass->nintegers] = accumulator->offset;
        pass->integers[pass->nintegers++] = values->integers;
    } else if (accumulator->kind == ACCUMULATE_REAL_SUM) {
        pass->real_offsets[pass->nreals] = accumulator->offset;
        pass->reals[pass->nreals++] = values->reals;
    } else {
        return false;
    }
    if (values->data == update->scratch->buffer.data)
        fused_run(pass, update->targets);
    return true;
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

static void
update_sort_rows(Update *update)
{
    const Targets *targets = update->targets;
    AccumulatorScratch *scratch = update->scratch;

    for (uint32_t g = 0; g < targets->ngroups; g++) {
        const Truth *truths = mark_group(scratch->buffer.nulls, targets->groups, targets->count,
                                         (g + 1) * targets->row_bytes);

        update->starts[g + 1] =
            update->starts[g] +
            truths_select(truths, targets->count, WHERE_TRUE, scratch->order + update->starts[g]);
    }
    update->is_sorted = true;
}

/* A sum of values that are flat or a dictionary, and have no NULL. */
static void
update_sorted(const Update *update, const Accumulator *accumulator, Vector values)
{
    const Targets *targets = update->targets;
    const uint32_t *listed = update->scratch->order;
    uint8_t *state = targets->states + accumulator->offset;

    if (values.shape == SHAPE_DICTIONARY)
        listed = vector_take(&values, listed, targets->count, &update->scratch->buffer).codes;
    for (uint32_t g = 0; g < targets->ngroups; g++) {
        size_t first = update->starts[g], end = update->starts[g + 1];
        int64_t sum = 0;

        state += targets->row_bytes;
        if (accumulator->kind == ACCUMULATE_REAL_SUM) {
            *(RealSum *)state =
                real_sum_all(*(RealSum *)state, values.reals, listed + first, end - first);
            continue;
        }
#pragma GCC unroll 4
        for (size_t i = first; i < end; i++)
            sum += values.integers[listed[i]];
        *(int64_t *)state += sum;
    }
}

static void
update_numbers(Update *update, const Accumulator *accumulator, Vector values)
{
    const Targets *targets = update->targets;
    AccumulatorScratch *scratch = update->scratch;
    uint32_t count = targets->count;
    uint8_t *states = targets->states + accumulator->offset;
    const uint32_t *groups = targets->groups;
    bool is_extreme =
        accumulator->kind == ACCUMULATE_LEAST || accumulator->kind == ACCUMULATE_GREATEST;

    if (update->is_sorted && values.layout == accumulator->layout && values.nulls == NULL &&
        values.shape != SHAPE_CONSTANT &&
        (accumulator->kind == ACCUMULATE_SUM || accumulator->kind == ACCUMULATE_REAL_SUM)) {
        update_sorted(update, accumulator, values);
        return;
    }
    if (accumulator->layout == LAYOUT_REAL)
        values.is_integer = NULL; /* saves copying it */
    values = vector_conform(&values, count, accumulator->layout, &scratch->buffer);
    if (accumulator->layout == LAYOUT_REAL && is_extreme)
        values.integers = rank_reals(scratch->buffer.integers, values.integers, count);
    if (values.nulls != NULL)
        values.integers = neutralise(scratch->buffer.integers, &values, count,
                                     is_extreme ? (int64_t)rank_mask(accumulator->kind) : 0);
    if (targets->one_group)
        update_one_group(accumulator, values, count, states + groups[0]);
    else if (!fused_add_sum(update, accumulator, &values))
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
count_rows(Update *update, uint32_t offset, const uint8_t *restrict skipped)
{
    const Targets *targets = update->targets;
    const uint32_t *restrict groups = targets->groups;
    uint8_t *states = targets->states + offset;
    uint32_t count = targets->count, nskipped = 0;

    if (targets->one_group) {
        for (uint32_t i = 0; skipped != NULL && i < count; i++)
            nskipped += skipped[i];
        *(int64_t *)(states + groups[0]) += count - nskipped;
    } else if (skipped != NULL) {
        for (size_t i = 0; i < count; i++)
            *(int64_t *)(states + groups[i]) += 1 - skipped[i];
    } else if (update->is_sorted) {
        for (size_t g = 0; g < targets->ngroups; g++)
            *(int64_t *)(states + (g + 1) * targets->row_bytes) +=
                update->starts[g + 1] - update->starts[g];
    } else {
        if (update->fused.ncounts > 0)
            fused_run(&update->fused, targets);
        update->fused.ncounts = 1;
        update->fused.count_offset = offset;
    }
}

/* Looks at a few groups only: with many, the answer is rarely yes, and saves little. */
static bool
all_groups_have_reals(const Targets *targets, uint32_t offset)
{
    if (targets->ngroups > MAX(targets->count / 8, 1))
        return false;
    for (size_t g = 1; g <= targets->ngroups; g++) {
        if (*(const int64_t *)(targets->states + g * targets->row_bytes + offset) == 0)
            return false;
    }
    return true;
}

static void
count_reals(Update *update, uint32_t offset, const Vector *column)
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
        uint8_t *either = (uint8_t *)buffer->codes;

        for (uint32_t i = 0; i < count; i++)
            either[i] = values.is_integer[i] | values.nulls[i];
        skipped = either;
    }
    count_rows(update, offset, skipped);
}

Status
accumulators_update(const AccumulatorSet *set, uint32_t feed, const Vector *columns,
                    const uint64_t *positions, const Targets *targets, AccumulatorScratch *scratch,
                    Error *err)
{
    Update update = {.targets = targets, .scratch = scratch};

    /* Sorting costs by the group, and saves by the sum. */
    if (!targets->one_group && targets->count >= MIN_SORTED_ROWS &&
        targets->ngroups <= MIN(3 * set->nreal_sums, MAX_SORTED_GROUPS) &&
        fast_path_take(set->fast_paths, FAST_SORTED_SUMS))
        update_sort_rows(&update);
    for (uint32_t a = 0; a < set->count; a++) {
        const Accumulator *accumulator = &set->items[a];
        uint32_t column = accumulator->column;

        if (accumulator->feed != feed)
            continue;
        if (accumulator->kind == ACCUMULATE_CALL)
            TRY(accumulator_step(accumulator, columns, positions, targets, scratch->values, err));
        else if (column == NO_COLUMN)
            count_rows(&update, accumulator->offset, NULL);
        else if (accumulator->kind == ACCUMULATE_COUNT)
            count_rows(&update, accumulator->offset,
                       null_flags(&columns[column], targets->count, scratch->buffer.nulls));
        else if (accumulator->kind == ACCUMULATE_REALS)
            count_reals(&update, accumulator->offset, &columns[column]);
        else
            update_numbers(&update, accumulator, columns[column]);
        if (a + 1 < set->count && !targets->one_group &&
            !fast_path_take(set->fast_paths, FAST_FUSED_SUMS))
            fused_run(&update.fused, targets);
    }
    fused_run(&update.fused, targets);
    return STATUS_OK;
}

/* The lists of partial groups lie all over the heaps of the workers that made them. */
static void
prefetch_lists(const uint8_t *states, size_t stride, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const String *list = &((const HeldValue *)(states + i * stride))->string;

        if (list->length > 0)
            string_prefetch(list);
    }
}

static Status
merge_accumulator(const Accumulator *accumulator, const uint8_t *from, size_t stride,
                  const Targets *targets, Error *err)
{
    AggregateContext context = {accumulator->call, targets->heap, err, .spill = accumulator->spill};
    uint8_t *states = targets->states + accumulator->offset;
    const uint32_t *group = targets->groups, *end = group + targets->count;

    switch (accumulator->kind) {
    case ACCUMULATE_CALL:
        if (accumulator->call->function->methods->grows)
            prefetch_lists(from, stride, targets->count);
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
