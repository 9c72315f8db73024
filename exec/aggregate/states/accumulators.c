/*
 * The general way to update, merge and read the states of groups: call the function's step(),
 * merge() or final() for each. Calls that have counters instead are handed to typed.h.
 */
#include "exec/aggregate/states/accumulators.h"

#include "exec/aggregate/states/typed.h"

GroupInput
group_input_slice(const GroupInput *input, uint32_t first, uint32_t count, Vector *columns)
{
    GroupInput slice = *input;

    slice.nrows = MIN(count, input->nrows - first);
    if (first == 0)
        return slice;
    for (uint32_t c = 0; c < input->ncolumns; c++)
        columns[c] = vector_slice(&input->columns[c], first);
    slice.columns = columns;
    if (input->positions != NULL) {
        slice.positions += first;
        slice.ranks += first;
    }
    return slice;
}

Status
accumulators_add(AccumulatorSet *set, Accumulator accumulator, Domain argument,
                 MemoryContext *memory)
{
    TRY(typed_add_call(set, &accumulator, argument, memory));
    if (accumulator.typed == NULL) {
        accumulator.offset = set->state_bytes;
        set->state_bytes += accumulator.call->function->methods->state_bytes;
        set->max_step_values =
            MAX(set->max_step_values, MAX(call_value_count(accumulator.call), 1));
    }
    TRY_APPEND(set->calls, set->ncalls, accumulator, memory);
    return STATUS_OK;
}

Status
accumulator_scratch_init(AccumulatorScratch *scratch, const AccumulatorSet *set, uint32_t capacity,
                         MemoryContext *memory)
{
    TRY_NEW_DIRTY(scratch->values, set->max_step_values, memory);
    return typed_scratch_init(scratch, set, capacity, memory);
}

/* A list's end is found through its state, so the two are fetched in turn. */
static void
prefetch_states(const StepRows *rows, bool are_lists)
{
    for (uint32_t i = 0; i < rows->count; i++)
        __builtin_prefetch(step_state(rows, i), 1);
    if (!are_lists)
        return;
    for (uint32_t i = 0; i < rows->count; i++) {
        const HeldValue *list = step_state(rows, i);

        if (list->type != 0)
            __builtin_prefetch(list->string.bytes + list->string.length + sizeof(uint64_t), 1);
    }
}

/* A step loads a Value as two words, and would stall on one that was stored in three pieces. */
static ALWAYS_INLINE void
value_store(Value *to, Value value)
{
    store_unsigned(to, value.type | (uint64_t)value.length << 32, 8);
    to->integer = value.integer;
}

static Status
step_call(const AccumulatorSet *set, const Accumulator *accumulator, const GroupInput *input,
          const GroupTargets *targets, Value *values, Error *err)
{
    const AggregateMethods *methods = accumulator->call->function->methods;
    AggregateContext context = {accumulator->call, targets->heap, err, set->spill};
    uint32_t nvalues = call_value_count(accumulator->call);
    const Vector *filter =
        accumulator->filter != NO_COLUMN ? &input->columns[accumulator->filter] : NULL;
    const StepRows rows = {
        .states = targets->states + accumulator->offset,
        .groups = targets->groups,
        .row_mask = targets->one_group ? 0 : UINT32_MAX,
        .count = input->nrows,
        .args = nvalues > 0 ? &input->columns[accumulator->column] : NULL,
        .positions = input->positions,
    };

    /* The end of a list keeps moving into memory that is not cached, however few the lists. */
    if (targets_are_many(targets) || (methods->grows && !targets->one_group))
        prefetch_states(&rows, methods->grows);

    if (methods->step_vectors != NULL && filter == NULL &&
        methods->suits_vectors(accumulator->call, rows.args) &&
        fast_path_take(set->fast_paths, FAST_VECTOR_STEPS))
        return methods->step_vectors(&context, &rows);

    for (uint32_t i = 0; i < rows.count; i++) {
        if (filter != NULL && vector_value(filter, i).type == TYPE_NULL)
            continue;
        for (uint32_t v = 0; v < nvalues; v++)
            value_store(&values[v], vector_value(&rows.args[v], i));
        TRY(methods->step(&context, step_state(&rows, i), values, rows.positions[i]));
    }
    return STATUS_OK;
}

Status
accumulators_update(const AccumulatorSet *set, const GroupInput *input, const GroupTargets *targets,
                    AccumulatorScratch *scratch, Error *err)
{
    typed_update(set, input, targets, scratch);
    for (uint32_t c = 0; c < set->ncalls; c++) {
        const Accumulator *accumulator = &set->calls[c];

        if (accumulator->typed == NULL && accumulator->stream == input->stream)
            TRY(step_call(set, accumulator, input, targets, scratch->values, err));
    }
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

Status
accumulators_merge(const AccumulatorSet *set, StateRows from, const GroupTargets *targets,
                   Error *err)
{
    typed_merge(set, from, targets);
    for (uint32_t c = 0; c < set->ncalls; c++) {
        const Accumulator *accumulator = &set->calls[c];
        const AggregateMethods *methods = accumulator->call->function->methods;
        AggregateContext context = {accumulator->call, targets->heap, err, set->spill};
        uint8_t *states = targets->states + accumulator->offset;
        const uint8_t *partial = from.first + accumulator->offset;

        if (accumulator->typed != NULL)
            continue;
        if (methods->grows)
            prefetch_lists(partial, from.stride, from.count);
        for (uint32_t i = 0; i < from.count; i++)
            TRY(methods->merge(&context, states + targets->groups[i], partial + i * from.stride));
    }
    return STATUS_OK;
}

Status
accumulators_result(const AccumulatorSet *set, uint32_t call, StateRows states,
                    VectorBuffer *buffer, MemoryContext *memory, Vector *result, Error *err)
{
    const Accumulator *accumulator = &set->calls[call];
    const AggregateMethods *methods = accumulator->call->function->methods;
    AggregateContext context = {accumulator->call, memory, err, set->spill};

    if (accumulator->typed != NULL)
        return typed_result(accumulator->typed, &context, states, buffer, result);
    for (uint32_t i = 0; i < states.count; i++)
        TRY(methods->final(&context, states.first + i * states.stride + accumulator->offset,
                           &buffer->values[i]));
    *result = vector_from_values(buffer->values, states.count, buffer);
    return STATUS_OK;
}
