#include "exec/window/frame_aggregate.h"

#include "exec/aggregate/functions/states.h"
#include "exec/window/value_ranks.h"

#define ROWS_PER_CHECK 4096

typedef enum Keeping { KEEP_INVERSE, KEEP_TWO_STACKS, KEEP_RANKS, KEEP_RELIST } Keeping;

/* The states of one span of the frame. Only two stacks have more than `newer`. */
typedef struct Stacks {
    Span rows;
    uint64_t middle; /* where the newer part starts */
    uint8_t *older;  /* state i holds the i + 1 rows before `middle` */
    size_t capacity; /* of `older`, in states */
    uint8_t *newer;
    AggregateContext context;
} Stacks;

struct FrameAggregate {
    const Call *call;
    const AggregateMethods *methods;
    AggregateKind kind;
    Keeping keeping;
    MemoryContext *memory;
    bool allocates;         /* states may hold memory, so each context has its own */
    uint64_t position_flip; /* all ones to make later rows win ties */
    uint32_t nspans;
    const Partition *partition;
    FrameWalker walker;
    Stacks stacks[MAX_FRAME_SPANS];
    ValueRanks ranks;
    double fraction;

    /* The last result, and the state and memory that it was made in. */
    Value result;
    uint8_t *whole;
    AggregateContext whole_context;
};

static bool
is_percentile(AggregateKind kind)
{
    return kind >= AGGREGATE_MEDIAN && kind <= AGGREGATE_PERCENTILE_DISC;
}

static Keeping
choose_keeping(const Call *call)
{
    const AggregateFunction *function = call->plan->call.function;
    const FrameRule *frame = &call->frame;

    if (is_percentile(function->kind) &&
        (frame->start.kind != EDGE_UNBOUNDED_PRECEDING ||
         frame->end.kind != EDGE_UNBOUNDED_FOLLOWING || frame->exclusion != EXCLUDE_NO_OTHERS))
        return KEEP_RANKS;
    if (function->methods->grows)
        return KEEP_RELIST;
    if (function->kind <= AGGREGATE_AVG && frame->exclusion == EXCLUDE_NO_OTHERS)
        return KEEP_INVERSE;
    return KEEP_TWO_STACKS;
}

bool
frame_aggregate_needs_partition(const Call *call)
{
    return choose_keeping(call) == KEEP_RANKS;
}

static Status
open_state(FrameAggregate *aggregate, AggregateContext *context, uint8_t **state)
{
    *context =
        (AggregateContext){.call = &aggregate->call->plan->call, .memory = aggregate->memory};
    if (aggregate->allocates)
        TRY_ALLOC(context->memory,
                  context_create(aggregate->memory, CONTEXT_ASET, "Window states"));
    TRY_NEW_DIRTY(*state, aggregate->methods->state_bytes, aggregate->memory);
    return STATUS_OK;
}

Status
frame_aggregate_open(const Call *call, MemoryContext *memory, FrameAggregate **opened)
{
    const AggregateFunction *function = call->plan->call.function;
    FrameAggregate *aggregate;

    TRY_NEW(aggregate, memory);
    aggregate->call = call;
    aggregate->methods = function->methods;
    aggregate->kind = function->kind;
    aggregate->keeping = choose_keeping(call);
    aggregate->memory = memory;
    aggregate->allocates = function->methods->grows || (function->methods->holds_value &&
                                                        (call->domains[0].types & MAY_BE_STRING));
    aggregate->nspans = frame_span_count(&call->frame);

    /* In SQLite max(x) over 1 and 1.0 is 1, but 1.0 with ROWS 1 PRECEDING. */
    if (aggregate->keeping == KEEP_TWO_STACKS && aggregate->nspans == 1 &&
        call->frame.start.kind != EDGE_UNBOUNDED_PRECEDING)
        aggregate->position_flip = UINT64_MAX;
    for (uint32_t i = 0; i < aggregate->nspans; i++)
        TRY(open_state(aggregate, &aggregate->stacks[i].context, &aggregate->stacks[i].newer));
    *opened = aggregate;
    return open_state(aggregate, &aggregate->whole_context, &aggregate->whole);
}

static void
clear_state(const FrameAggregate *aggregate, const AggregateContext *context, uint8_t *state)
{
    if (aggregate->allocates)
        context_reset(context->memory);
    memset(state, 0, aggregate->methods->state_bytes);
}

static void
clear_stacks(const FrameAggregate *aggregate, Stacks *stacks, uint64_t index)
{
    clear_state(aggregate, &stacks->context, stacks->newer);
    stacks->rows = (Span){index, index};
    stacks->middle = index;
}

static ALWAYS_INLINE Status
check_now_and_then(const FrameAggregate *aggregate, uint64_t index)
{
    if (LIKELY(index % ROWS_PER_CHECK != ROWS_PER_CHECK - 1))
        return STATUS_OK;
    return query_check(aggregate->call->query, aggregate->whole_context.err);
}

/* Whether the row passes the filter; if so, its arguments. */
static ALWAYS_INLINE bool
read_args(const FrameAggregate *aggregate, uint64_t index, Value *args)
{
    const Call *call = aggregate->call;

    if (call->filter != NULL &&
        !value_is_true(partition_value(aggregate->partition, call->filter, index)))
        return false;
    args[0] = value_integer(0); /* which count(*) counts */
    for (uint32_t i = 0; i < call->plan->call.nargs; i++)
        args[i] = partition_value(aggregate->partition, call->args[i], index);
    return true;
}

static Status
step_rows(FrameAggregate *aggregate, const AggregateContext *context, void *state, uint64_t start,
          uint64_t end)
{
    Value args[MAX_WINDOW_ARGS];

    for (uint64_t index = start; index < end; index++) {
        TRY(check_now_and_then(aggregate, index));
        if (read_args(aggregate, index, args))
            TRY(aggregate->methods->step(context, state, args, index ^ aggregate->position_flip));
    }
    return STATUS_OK;
}

/*
 * Add rows to a count or a sum, or with a `sign` of -1 take them out. As in SQLite, a sum that has
 * seen a REAL stays one: over 0.5, 1 and 2, frames of one row give 0.5, 1.0 and 2.0.
 */
static ALWAYS_INLINE Status
tally_rows(FrameAggregate *aggregate, uint64_t start, uint64_t end, int sign)
{
    Stacks *stacks = aggregate->stacks;
    SumState *sum = (SumState *)stacks->newer;
    Value args[MAX_WINDOW_ARGS];

    for (uint64_t index = start; index < end; index++) {
        TRY(check_now_and_then(aggregate, index));
        if (!read_args(aggregate, index, args) || args[0].type == TYPE_NULL)
            continue;
        if (aggregate->kind == AGGREGATE_COUNT) {
            *(int64_t *)stacks->newer += sign;
            continue;
        }
        if (args[0].type == TYPE_INTEGER) {
            sum->integers += (WideSum)sign * args[0].integer;
        } else if (args[0].type == TYPE_REAL) {
            real_sum_add(&sum->reals, sign * args[0].real);
            sum->is_real = true;
        } else {
            SumState one = {0};

            TRY(aggregate->methods->step(&stacks->context, &one, args, index));
            sum->integers += sign * one.integers;
            real_sum_add(&sum->reals, sign * real_sum_value(one.reals));
            sum->is_real |= one.is_real;
        }
        sum->count += sign;
    }
    return STATUS_OK;
}

/* Rows that the frame jumps over go in and out too. */
static Status
slide_by_inverse(FrameAggregate *aggregate)
{
    Stacks *stacks = aggregate->stacks;
    Span old = stacks->rows, new = aggregate->walker.spans[0];

    TRY(tally_rows(aggregate, old.start, MIN(new.start, old.end), -1));
    TRY(tally_rows(aggregate, old.end, new.end, 1));
    if (UNLIKELY(new.start > old.end))
        TRY(tally_rows(aggregate, old.end, new.start, -1));
    stacks->rows = new;
    return aggregate->methods->final(&stacks->context, stacks->newer, &aggregate->result);
}

/* Make all of `rows` the older part. Each row goes through this once. */
static Status
flip_stacks(FrameAggregate *aggregate, Stacks *stacks, Span rows)
{
    size_t state_bytes = aggregate->methods->state_bytes, count = rows.end - rows.start;

    clear_stacks(aggregate, stacks, rows.end);
    if (count > stacks->capacity) {
        context_free(aggregate->memory, stacks->older, stacks->capacity * state_bytes);
        TRY_NEW_DIRTY(stacks->older, count * state_bytes, aggregate->memory);
        stacks->capacity = count;
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t *state = stacks->older + i * state_bytes;

        memset(state, 0, state_bytes);
        TRY(step_rows(aggregate, &stacks->context, state, rows.end - i - 1, rows.end - i));
        if (i > 0)
            TRY(aggregate->methods->merge(&stacks->context, state, state - state_bytes));
    }
    return STATUS_OK;
}

static Status
slide_two_stacks(FrameAggregate *aggregate)
{
    const AggregateMethods *methods = aggregate->methods;
    const AggregateContext *context = &aggregate->whole_context;

    clear_state(aggregate, context, aggregate->whole);
    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        Stacks *stacks = &aggregate->stacks[i];
        Span new = aggregate->walker.spans[i];

        if (new.start > stacks->middle)
            TRY(flip_stacks(aggregate, stacks, new));
        TRY(step_rows(aggregate, &stacks->context, stacks->newer, stacks->rows.end, new.end));
        stacks->rows = new;
        if (new.start < stacks->middle) {
            size_t suffix = stacks->middle - new.start - 1;

            TRY(methods->merge(context, aggregate->whole,
                               stacks->older + suffix * methods->state_bytes));
        }
        TRY(methods->merge(context, aggregate->whole, stacks->newer));
    }
    return methods->final(context, aggregate->whole, &aggregate->result);
}

static Status
slide_by_relisting(FrameAggregate *aggregate)
{
    Stacks *first = aggregate->stacks;
    const Span *spans = aggregate->walker.spans;

    if (aggregate->nspans > 1 || spans[0].start != first->rows.start)
        clear_stacks(aggregate, first, spans[0].start);
    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        TRY(step_rows(aggregate, &first->context, first->newer,
                      i == 0 ? first->rows.end : spans[i].start, spans[i].end));
        aggregate->stacks[i].rows = spans[i];
    }
    context_reset(aggregate->whole_context.memory);
    return aggregate->methods->final(&aggregate->whole_context, first->newer, &aggregate->result);
}

/* The scalar definition checks the arguments. */
static Status
rank_partition(FrameAggregate *aggregate)
{
    const Partition *partition = aggregate->partition;
    const AggregateContext *context = &aggregate->whole_context;
    ValueRanks *ranks = &aggregate->ranks;
    Value args[MAX_WINDOW_ARGS] = {0};

    clear_state(aggregate, context, aggregate->whole);
    TRY(step_rows(aggregate, context, aggregate->whole, partition->start, partition->end));
    context_reset(context->memory);
    TRY(value_ranks_init(ranks, partition->end - partition->start, context->memory));
    aggregate->fraction = 0.5;
    for (size_t i = ranks->count; i-- > 0;) {
        bool counts = read_args(aggregate, partition->start + i, args) && args[0].type != TYPE_NULL;

        ranks->values[i] = counts ? value_to_real(args[0]) : __builtin_inf();
        if (counts && aggregate->kind != AGGREGATE_MEDIAN)
            aggregate->fraction =
                value_to_real(args[1]) / (aggregate->kind == AGGREGATE_PERCENTILE ? 100 : 1);
    }
    return value_ranks_sort(ranks, context->memory);
}

static void
update_ranks(FrameAggregate *aggregate, uint64_t start, uint64_t end, int change)
{
    for (uint64_t index = start; index < end; index++) {
        size_t slot = index - aggregate->partition->start;

        if (!__builtin_isinf(aggregate->ranks.values[slot]))
            value_ranks_update(&aggregate->ranks, slot, change);
    }
}

static void
slide_ranks(FrameAggregate *aggregate)
{
    const ValueRanks *ranks = &aggregate->ranks;
    double place, value;
    size_t below;

    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        Span old = aggregate->stacks[i].rows, new = aggregate->walker.spans[i];

        update_ranks(aggregate, old.start, MIN(new.start, old.end), -1);
        update_ranks(aggregate, MAX(new.start, old.end), new.end, 1);
        aggregate->stacks[i].rows = new;
    }
    aggregate->result = value_null();
    if (ranks->npresent == 0)
        return;
    place = aggregate->fraction * (double)(ranks->npresent - 1);
    below = (size_t)place;
    value = value_ranks_select(ranks, below);
    if (aggregate->kind != AGGREGATE_PERCENTILE_DISC && place != (double)below)
        value += (value_ranks_select(ranks, below + 1) - value) * (place - (double)below);
    aggregate->result = value_real(value);
}

static Status
slide(FrameAggregate *aggregate)
{
    switch (aggregate->keeping) {
    case KEEP_INVERSE:
        return slide_by_inverse(aggregate);
    case KEEP_TWO_STACKS:
        return slide_two_stacks(aggregate);
    case KEEP_RELIST:
        return slide_by_relisting(aggregate);
    default:
        slide_ranks(aggregate);
        return STATUS_OK;
    }
}

static bool
frame_has_moved(const FrameAggregate *aggregate)
{
    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        Span old = aggregate->stacks[i].rows, new = aggregate->walker.spans[i];

        if (old.start != new.start || old.end != new.end)
            return true;
    }
    return false;
}

Status
frame_aggregate_evaluate(FrameAggregate *aggregate, const Partition *partition, Span rows,
                         Value *results, MemoryContext *strings, Error *err)
{
    aggregate->partition = partition;
    aggregate->whole_context.err = err;
    for (uint32_t i = 0; i < aggregate->nspans; i++)
        aggregate->stacks[i].context.err = err;
    if (rows.start == partition->start) {
        frame_restart(&aggregate->walker, partition);
        for (uint32_t i = 0; i < aggregate->nspans; i++)
            clear_stacks(aggregate, &aggregate->stacks[i], partition->start);
        if (aggregate->keeping == KEEP_RANKS)
            TRY(rank_partition(aggregate));
    }
    for (uint64_t index = rows.start; index < rows.end; index++, results++) {
        frame_advance(&aggregate->walker, &aggregate->call->frame, partition, index);
        if (index == partition->start || frame_has_moved(aggregate)) {
            TRY(slide(aggregate));
        } else if (index > rows.start) {
            *results = results[-1];
            continue;
        }
        *results = aggregate->result;
        if (value_has_bytes(*results))
            TRY_ALLOC(results->bytes, context_copy(strings, results->bytes, results->length));
    }
    return STATUS_OK;
}
