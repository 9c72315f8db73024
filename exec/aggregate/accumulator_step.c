/* Stepping a function's own state, a row at a time. */
#include "exec/aggregate/accumulator.h"

#include "exec/aggregate/functions/states.h"

/* Whether min or max is sure to keep its value. Rows come in order, so a tie changes nothing. */
static ALWAYS_INLINE bool
extreme_stays(const HeldValue *best, const Vector *column, uint32_t entry, bool is_max,
              Layout layout)
{
    double held;
    int order;

    if (layout == LAYOUT_INTEGER)
        return best->type == TYPE_INTEGER && (is_max ? column->integers[entry] <= best->integer
                                                     : column->integers[entry] >= best->integer);
    if (layout == LAYOUT_TEXT) {
        if (best->type != TYPE_TEXT)
            return false;
        order = string_compare(&column->strings[entry], &best->string);
        return is_max ? order <= 0 : order >= 0;
    }
    if (best->type == TYPE_REAL)
        held = best->real;
    else if (best->type == TYPE_INTEGER && best->integer == (int32_t)best->integer)
        held = (double)best->integer;
    else
        return false;
    return is_max ? column->reals[entry] <= held : column->reals[entry] >= held;
}

/* The next row from `first` on that may change its group's min or max, or else the count. */
static ALWAYS_INLINE uint32_t
challenger_loop(const Accumulator *accumulator, const Vector *column, const Targets *targets,
                uint32_t first, Layout layout)
{
    const uint8_t *states = targets->states + accumulator->offset;
    bool is_max = accumulator->call->function->reduction == REDUCE_GREATEST;
    uint32_t row_mask = targets->one_group ? 0 : UINT32_MAX, i = first;

    while (i < targets->count &&
           extreme_stays((const HeldValue *)(states + targets->groups[i & row_mask]), column,
                         vector_entry(column, i), is_max, layout))
        i++;
    return i;
}

static NO_INLINE uint32_t
next_challenger(const Accumulator *accumulator, const Vector *column, const Targets *targets,
                uint32_t first)
{
    if (column->layout == LAYOUT_INTEGER)
        return challenger_loop(accumulator, column, targets, first, LAYOUT_INTEGER);
    if (column->layout == LAYOUT_REAL)
        return challenger_loop(accumulator, column, targets, first, LAYOUT_REAL);
    if (column->layout == LAYOUT_TEXT && accumulator->call->collation == COLLATE_BINARY)
        return challenger_loop(accumulator, column, targets, first, LAYOUT_TEXT);
    return first;
}

/* A list's end is found through its state, so the two are fetched in turn. */
static void
prefetch_states(const Accumulator *accumulator, const Targets *targets)
{
    const uint8_t *states = targets->states + accumulator->offset;

    for (uint32_t i = 0; i < targets->count; i++)
        __builtin_prefetch(states + targets->groups[i], 1);
    for (uint32_t i = 0; accumulator->call->function->methods->grows && i < targets->count; i++) {
        const HeldValue *list = (const HeldValue *)(states + targets->groups[i]);

        if (list->type != 0)
            __builtin_prefetch(list->string.bytes + list->string.length + 8, 1);
    }
}

/* A step loads a Value as two words, and would stall on one that was stored in three pieces. */
static ALWAYS_INLINE void
value_store(Value *to, Value value)
{
    store_unsigned(to, value.type | (uint64_t)value.length << 32, 8);
    to->integer = value.integer;
}

static bool
are_numbers(const Vector *columns, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (columns[i].layout > LAYOUT_REAL)
            return false;
    return true;
}

Status
accumulator_step(const Accumulator *accumulator, const Vector *columns, const uint64_t *positions,
                 const Targets *targets, Value *values, Error *err)
{
    const AggregateMethods *methods = accumulator->call->function->methods;
    AggregateContext context = {accumulator->call, targets->heap, err, accumulator->spill,
                                .morsels_are_runs =
                                    methods == &concat_methods && !accumulator->call->distinct &&
                                    fast_path_take(accumulator->fast_paths, FAST_CONCAT_RUNS)};
    uint32_t nvalues = call_value_count(accumulator->call);
    uint8_t *states = targets->states + accumulator->offset;
    bool skips_rows =
        accumulator->skips_rows && fast_path_take(accumulator->fast_paths, FAST_EXTREME_SKIPPING);

    /* The end of a list keeps moving into memory that is not cached, however few the lists. */
    if (targets_are_many(targets) || (methods->grows && !targets->one_group))
        prefetch_states(accumulator, targets);
    if (accumulator->steps_vectors && are_numbers(&columns[accumulator->column], nvalues) &&
        fast_path_take(accumulator->fast_paths, FAST_VECTOR_STEPS)) {
        methods->step_numbers(states, targets->groups, targets->one_group ? 0 : UINT32_MAX,
                              &columns[accumulator->column], targets->count);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < targets->count; i++) {
        if (skips_rows) {
            i = next_challenger(accumulator, &columns[accumulator->column], targets, i);
            if (i == targets->count)
                break;
        }
        if (accumulator->filter != NO_COLUMN &&
            vector_value(&columns[accumulator->filter], i).type == TYPE_NULL)
            continue;
        for (uint32_t v = 0; v < nvalues; v++)
            value_store(&values[v], vector_value(&columns[accumulator->column + v], i));
        TRY(methods->step(&context, states + targets->groups[targets->one_group ? 0 : i], values,
                          positions[i]));
    }
    return STATUS_OK;
}
