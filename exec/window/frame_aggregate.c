/* The ways of keeping an aggregate while its frame moves. */
#include "exec/window/frame_aggregate.h"

#include "exec/aggregate/functions/states.h"
#include "exec/window/value_ranks.h"

#define ROWS_PER_CHECK 4096

typedef enum Keeping {
    KEEP_INVERSE,
    KEEP_CONTENDERS,
    KEEP_TWO_STACKS,
    KEEP_RANKS,
    KEEP_RELIST
} Keeping;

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
    const AggregateFunction *function;
    Keeping keeping;
    MemoryContext *memory;
    bool allocates; /* states may hold memory, so each context has its own */
    uint32_t nspans;
    const Partition *partition;
    FrameWalker walker;
    Stacks stacks[MAX_FRAME_SPANS];

    /* A ring of the rows that no later one beats, oldest and so best first. */
    uint64_t *contenders;
    size_t max_contenders;
    Span places;

    ValueRanks ranks;
    double fraction;

    /* The last result, and the state and memory that it was made in. */
    Value result;
    uint8_t *whole;
    AggregateContext whole_context;
};

static Keeping
choose_keeping(const Call *call)
{
    const AggregateFunction *function = call->plan->call.function;
    const FrameRule *frame = &call->frame;

    if (function->reduction == REDUCE_PERCENTILE &&
        (frame->start.kind != EDGE_UNBOUNDED_PRECEDING ||
         frame->end.kind != EDGE_UNBOUNDED_FOLLOWING || frame->exclusion != EXCLUDE_NO_OTHERS))
        return KEEP_RANKS;
    if (function->methods->grows)
        return KEEP_RELIST;
    if (frame->exclusion != EXCLUDE_NO_OTHERS || call->plan->states_exclusion)
        return KEEP_TWO_STACKS;
    if (function->methods->inverse != NULL)
        return KEEP_INVERSE;
    if (aggregate_is_extreme(function) && frame->start.kind != EDGE_UNBOUNDED_PRECEDING)
        return KEEP_CONTENDERS;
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
    aggregate->function = function;
    aggregate->keeping = choose_keeping(call);
    aggregate->memory = memory;
    aggregate->allocates = function->methods->grows || (function->methods->holds_value &&
                                                        (call->domains[0].types & MAY_BE_STRING));
    aggregate->nspans = frame_span_count(&call->frame);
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
            TRY(aggregate->methods->step(context, state, args, index));
    }
    return STATUS_OK;
}

/* Add rows to the state or, with a `sign` of -1, take them out. */
static ALWAYS_INLINE Status
tally_rows(FrameAggregate *aggregate, uint64_t start, uint64_t end, int sign)
{
    Stacks *stacks = aggregate->stacks;
    Value args[MAX_WINDOW_ARGS];

    for (uint64_t index = start; index < end; index++) {
        TRY(check_now_and_then(aggregate, index));
        if (!read_args(aggregate, index, args))
            continue;
        if (sign > 0)
            TRY(aggregate->methods->step(&stacks->context, stacks->newer, args, index));
        else
            aggregate->methods->inverse(&stacks->context, stacks->newer, args);
    }
    return STATUS_OK;
}

/* Rows that the frame jumps over go in and out too; singly, lest their sum overflow. */
static Status
pass_rows(FrameAggregate *aggregate, uint64_t start, uint64_t end)
{
    for (uint64_t index = start; index < end; index++)
        for (int sign = 1; sign >= -1; sign -= 2)
            TRY(tally_rows(aggregate, index, index + 1, sign));
    return STATUS_OK;
}

static ALWAYS_INLINE Status
slide_by_inverse(FrameAggregate *aggregate, Span frame, Value *result)
{
    Span *held = &aggregate->stacks->rows;
    uint64_t start = frame.start, end = frame.end;

    TRY(tally_rows(aggregate, held->start, MIN(start, held->end), -1));
    if (UNLIKELY(start > held->end))
        TRY(pass_rows(aggregate, held->end, start));
    TRY(tally_rows(aggregate, MAX(start, held->end), end, 1));
    *held = frame;
    return aggregate->methods->final(&aggregate->stacks->context, aggregate->stacks->newer, result);
}

static uint64_t *
contender_at(const FrameAggregate *aggregate, size_t place)
{
    return &aggregate->contenders[place & (aggregate->max_contenders - 1)];
}

/* The ring doubles with two copies of itself, so that every place keeps its contender. */
static Status
grow_contenders(FrameAggregate *aggregate)
{
    size_t old_bytes = aggregate->max_contenders * sizeof(uint64_t);
    size_t count = MAX(2 * aggregate->max_contenders, 16);

    TRY_ALLOC(aggregate->contenders, context_resize(aggregate->memory, aggregate->contenders,
                                                    old_bytes, count * sizeof(uint64_t)));
    memcpy(aggregate->contenders + aggregate->max_contenders, aggregate->contenders, old_bytes);
    aggregate->max_contenders = count;
    return STATUS_OK;
}

static bool
outlasts(const FrameAggregate *aggregate, uint64_t older, Value newer)
{
    Value value = partition_value(aggregate->partition, aggregate->call->args[0], older);
    int order = value_compare(value, newer, aggregate->call->plan->call.collation);

    return aggregate->function->reduction == REDUCE_GREATEST ? order > 0 : order < 0;
}

/* As in SQLite the last of equals wins here: over 1 and 1.0, max(x) OVER (ROWS 1 PRECEDING) is 1.0.
 */
static Status
slide_contenders(FrameAggregate *aggregate, Span frame, Value *result)
{
    Span *held = &aggregate->stacks->rows, *places = &aggregate->places;
    uint64_t start = frame.start, end = frame.end;
    Value args[MAX_WINDOW_ARGS];

    while (places->start < places->end && *contender_at(aggregate, places->start) < start)
        places->start++;
    for (uint64_t index = MAX(held->end, start); index < end; index++) {
        TRY(check_now_and_then(aggregate, index));
        if (!read_args(aggregate, index, args) || args[0].type == TYPE_NULL)
            continue;
        while (places->start < places->end &&
               !outlasts(aggregate, *contender_at(aggregate, places->end - 1), args[0]))
            places->end--;
        if (places->end - places->start == aggregate->max_contenders)
            TRY(grow_contenders(aggregate));
        *contender_at(aggregate, places->end++) = index;
    }
    *held = frame;
    *result = places->start == places->end
                  ? value_null()
                  : partition_value(aggregate->partition, aggregate->call->args[0],
                                    *contender_at(aggregate, places->start));
    return STATUS_OK;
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
slide_two_stacks(FrameAggregate *aggregate, Value *result)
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
    return methods->final(context, aggregate->whole, result);
}

static Status
slide_by_relisting(FrameAggregate *aggregate, Value *result)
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
    return aggregate->methods->final(&aggregate->whole_context, first->newer, result);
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
        if (counts)
            aggregate->fraction = percentile_fraction(aggregate->function, args);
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
slide_ranks(FrameAggregate *aggregate, Value *result)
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
    *result = value_null();
    if (ranks->npresent == 0)
        return;
    place = aggregate->fraction * (double)(ranks->npresent - 1);
    below = (size_t)place;
    value = value_ranks_select(ranks, below);
    if (percentile_interpolates(aggregate->function) && place != (double)below)
        value += (value_ranks_select(ranks, below + 1) - value) * (place - (double)below);
    *result = value_real(value);
}

static Status
slide(FrameAggregate *aggregate, Span frame, Value *result)
{
    switch (aggregate->keeping) {
    case KEEP_INVERSE:
        return slide_by_inverse(aggregate, frame, result);
    case KEEP_CONTENDERS:
        return slide_contenders(aggregate, frame, result);
    case KEEP_TWO_STACKS:
        return slide_two_stacks(aggregate, result);
    case KEEP_RELIST:
        return slide_by_relisting(aggregate, result);
    default:
        slide_ranks(aggregate, result);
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

static Status
restart(FrameAggregate *aggregate)
{
    frame_restart(&aggregate->walker, aggregate->partition);
    for (uint32_t i = 0; i < aggregate->nspans; i++)
        clear_stacks(aggregate, &aggregate->stacks[i], aggregate->partition->start);
    aggregate->places = (Span){0};
    return aggregate->keeping == KEEP_RANKS ? rank_partition(aggregate) : STATUS_OK;
}

/* The batch needs the bytes after the state has changed. */
static Status
keep_string(FrameAggregate *aggregate, Value *result, MemoryContext *strings)
{
    aggregate->result = *result;
    TRY_ALLOC(result->bytes, context_copy(strings, result->bytes, result->length));
    return STATUS_OK;
}

Status
frame_aggregate_evaluate(FrameAggregate *aggregate, const Partition *partition, Span rows,
                         Value *results, MemoryContext *strings, Error *err)
{
    const FrameRule *rule = &aggregate->call->frame;
    bool peers_share = rule->unit != FRAME_ROWS && rule->exclusion == EXCLUDE_NO_OTHERS;
    Span frame = aggregate->stacks->rows;

    aggregate->partition = partition;
    aggregate->whole_context.err = err;
    for (uint32_t i = 0; i < aggregate->nspans; i++)
        aggregate->stacks[i].context.err = err;
    if (rows.start == partition->start)
        TRY(restart(aggregate));
    for (uint64_t index = rows.start; index < rows.end; index++, results++) {
        bool has_moved = false;

        if (!peers_share || index == aggregate->walker.peers.end) {
            frame = frame_advance(&aggregate->walker, rule, partition, index);
            has_moved = index == partition->start || frame_has_moved(aggregate);
        }
        if (!has_moved && index > rows.start) {
            *results = results[-1];
            continue;
        }
        if (has_moved || aggregate->keeping == KEEP_CONTENDERS)
            TRY(slide(aggregate, frame, results));
        else
            *results = aggregate->result;
        if (value_has_bytes(*results) && aggregate->keeping != KEEP_CONTENDERS)
            TRY(keep_string(aggregate, results, strings));
    }
    if (!value_has_bytes(results[-1]))
        aggregate->result = results[-1];
    return STATUS_OK;
}
