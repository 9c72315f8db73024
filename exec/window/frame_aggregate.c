/*
 * Aggregates over moving frames.
 *
 * Adding up each row's frame afresh would take time in the square of the frame's size. But from one
 * row to the next, neither end of a frame moves back (frame.h). So a call keeps some state, and
 * slides it: rows enter at the end and leave at the start. How a row can leave depends on the
 * aggregate, and choose_sliding() picks one of five methods:
 *
 *   inverse      count, sum, total and avg subtract the row, as SQLite does.
 *   deque        min and max keep a monotonic deque: the rows that no later row beats.
 *   two stacks   Any aggregate whose states can be merged keeps a state for each suffix of the
 *                frame's older part, and one for its newer part (Tangwongsan et al., DEBS 2017).
 *   ranks        Percentiles count the frame's rows in a tree over their ranks (value_ranks.h).
 *   recompute    group_concat, whose result is as long as its frame, starts again.
 *
 * Over the values 5, 2, 4, 1, with ROWS 2 PRECEDING:
 *
 *   frame    sum, by inverse    max, by deque    any, by two stacks: older part | newer part
 *   5        5                  5                                 | (5)
 *   5 2      5 + 2              5 2                               | (5 2)
 *   5 2 4    7 + 4              5 4                               | (5 2 4)
 *   2 4 1    11 - 5 + 1         4 1              (2 4 1) (4 1) (1) |
 *
 * The deque's result is its first row. The two stacks merge the longest suffix that is still in the
 * frame with the newer part. When a row must leave and the older part is empty, the whole frame
 * becomes the older part, as in the last line; that happens to each row once.
 *
 * EXCLUDE cuts a frame into as many as three spans. Each of them slides, and has its own state.
 */
#include "exec/window/frame_aggregate.h"

#include "exec/aggregate/functions/states.h"
#include "exec/window/value_ranks.h"

#define ROWS_PER_CHECK 4096

typedef enum SlidingMethod {
    SLIDE_INVERSE,
    SLIDE_DEQUE,
    SLIDE_TWO_STACKS,
    SLIDE_RANKS,
    SLIDE_RECOMPUTE
} SlidingMethod;

/* What is kept of one span of the frame. */
typedef struct SpanState {
    RowSpan rows;
    uint8_t *state; /* the aggregate's state of those rows; for two stacks, of the newer part */
    AggregateContext context;

    /* For two stacks. */
    uint64_t middle; /* where the newer part starts */
    uint8_t *older;  /* state i holds the i + 1 rows before `middle` */
    size_t capacity; /* of `older`, in states */
} SpanState;

struct FrameAggregate {
    const PreparedCall *call;
    const AggregateMethods *methods;
    const AggregateFunction *function;
    MemoryContext *memory;
    bool allocates; /* states may hold memory, so each AggregateContext has its own */
    const WindowPartition *partition;
    FrameWalker walker;
    uint32_t nspans;
    SpanState spans[MAX_FRAME_SPANS];

    SlidingMethod sliding;
    union {
        struct {
            uint64_t *ring;  /* the indexes of rows, oldest and so best first */
            size_t capacity; /* a power of two */
            RowSpan places;  /* those in use, before they wrap round the ring */
        } deque;             /* SLIDE_DEQUE */
        struct {
            ValueRanks ranks;
            double fraction;
        } percentile; /* SLIDE_RANKS */
    };

    /* The last result, and the state and memory that it was made in. */
    Value result;
    uint8_t *whole;
    AggregateContext whole_context;
};

static SlidingMethod
choose_sliding(const PreparedCall *call)
{
    const AggregateFunction *function = call->plan->call.function;
    const FrameRule *frame = &call->frame;
    bool is_whole_partition = frame->start.kind == EDGE_UNBOUNDED_PRECEDING &&
                              frame->end.kind == EDGE_UNBOUNDED_FOLLOWING &&
                              frame->exclusion == EXCLUDE_NO_OTHERS;

    if (function->reduction == REDUCE_PERCENTILE && !is_whole_partition)
        return SLIDE_RANKS;
    if (function->methods->grows)
        return SLIDE_RECOMPUTE;

    /* With an EXCLUDE clause SQLite aggregates each frame afresh, so no row may leave a trace. */
    if (frame->exclusion != EXCLUDE_NO_OTHERS || call->plan->states_exclusion)
        return SLIDE_TWO_STACKS;
    if (function->methods->inverse != NULL)
        return SLIDE_INVERSE;
    if (aggregate_is_extreme(function) && frame->start.kind != EDGE_UNBOUNDED_PRECEDING)
        return SLIDE_DEQUE;
    return SLIDE_TWO_STACKS;
}

bool
frame_aggregate_needs_partition(const PreparedCall *call)
{
    return choose_sliding(call) == SLIDE_RANKS;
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
frame_aggregate_open(const PreparedCall *call, MemoryContext *memory, FrameAggregate **opened)
{
    const AggregateFunction *function = call->plan->call.function;
    FrameAggregate *aggregate;

    TRY_NEW(aggregate, memory);
    aggregate->call = call;
    aggregate->methods = function->methods;
    aggregate->function = function;
    aggregate->sliding = choose_sliding(call);
    aggregate->memory = memory;
    aggregate->allocates = function->methods->grows || (function->methods->holds_value &&
                                                        (call->domains[0].types & MAY_BE_STRING));
    aggregate->nspans = frame_span_count(&call->frame);
    for (uint32_t i = 0; i < aggregate->nspans; i++)
        TRY(open_state(aggregate, &aggregate->spans[i].context, &aggregate->spans[i].state));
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
clear_span(const FrameAggregate *aggregate, SpanState *span, uint64_t index)
{
    clear_state(aggregate, &span->context, span->state);
    span->rows = (RowSpan){index, index};
    span->middle = index;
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
    const PreparedCall *call = aggregate->call;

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

/* ---- Inverse */

/* Add rows to the state or, with a `sign` of -1, take them out. */
static ALWAYS_INLINE Status
tally_rows(FrameAggregate *aggregate, uint64_t start, uint64_t end, int sign)
{
    SpanState *span = &aggregate->spans[0];
    Value args[MAX_WINDOW_ARGS];

    for (uint64_t index = start; index < end; index++) {
        TRY(check_now_and_then(aggregate, index));
        if (!read_args(aggregate, index, args))
            continue;
        if (sign > 0)
            TRY(aggregate->methods->step(&span->context, span->state, args, index));
        else
            aggregate->methods->inverse(&span->context, span->state, args);
    }
    return STATUS_OK;
}

/*
 * As in SQLite, rows that the frame jumps over enter and leave too, which can turn a sum into a
 * REAL. They do so singly, lest their sum overflow.
 */
static Status
pass_rows(FrameAggregate *aggregate, uint64_t start, uint64_t end)
{
    for (uint64_t index = start; index < end; index++) {
        TRY(tally_rows(aggregate, index, index + 1, 1));
        TRY(tally_rows(aggregate, index, index + 1, -1));
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status
slide_by_inverse(FrameAggregate *aggregate, RowSpan frame, Value *result)
{
    RowSpan *held = &aggregate->spans[0].rows;
    uint64_t start = frame.start, end = frame.end;

    TRY(tally_rows(aggregate, held->start, MIN(start, held->end), -1));
    if (UNLIKELY(start > held->end))
        TRY(pass_rows(aggregate, held->end, start));
    TRY(tally_rows(aggregate, MAX(start, held->end), end, 1));
    *held = frame;
    return aggregate->methods->final(&aggregate->spans[0].context, aggregate->spans[0].state,
                                     result);
}

/* ---- Monotonic deque */

static uint64_t *
deque_at(const FrameAggregate *aggregate, size_t place)
{
    return &aggregate->deque.ring[place & (aggregate->deque.capacity - 1)];
}

/* The ring doubles with two copies of itself, so that every place keeps its row. */
static Status
grow_deque(FrameAggregate *aggregate)
{
    size_t old_bytes = aggregate->deque.capacity * sizeof(uint64_t);
    size_t count = MAX(2 * aggregate->deque.capacity, 16);

    TRY_ALLOC(aggregate->deque.ring, context_resize(aggregate->memory, aggregate->deque.ring,
                                                    old_bytes, count * sizeof(uint64_t)));
    memcpy(aggregate->deque.ring + aggregate->deque.capacity, aggregate->deque.ring, old_bytes);
    aggregate->deque.capacity = count;
    return STATUS_OK;
}

/* Whether the row at `older` is strictly better than a later value, and so stays in the deque. */
static bool
outlasts(const FrameAggregate *aggregate, uint64_t older, Value newer)
{
    Value value = partition_value(aggregate->partition, aggregate->call->args[0], older);
    int order = value_compare(value, newer, aggregate->call->plan->call.collation);

    return aggregate->function->reduction == REDUCE_GREATEST ? order > 0 : order < 0;
}

/* As in SQLite the last of equals wins: over 1 and 1.0, max(x) OVER (ROWS 1 PRECEDING) is 1.0. */
static Status
slide_deque(FrameAggregate *aggregate, RowSpan frame, Value *result)
{
    RowSpan *held = &aggregate->spans[0].rows, *places = &aggregate->deque.places;
    uint64_t start = frame.start, end = frame.end;
    Value args[MAX_WINDOW_ARGS] = {0};

    while (places->start < places->end && *deque_at(aggregate, places->start) < start)
        places->start++;
    for (uint64_t index = MAX(held->end, start); index < end; index++) {
        TRY(check_now_and_then(aggregate, index));
        if (!read_args(aggregate, index, args) || args[0].type == TYPE_NULL)
            continue;
        while (places->start < places->end &&
               !outlasts(aggregate, *deque_at(aggregate, places->end - 1), args[0]))
            places->end--;
        if (places->end - places->start == aggregate->deque.capacity)
            TRY(grow_deque(aggregate));
        *deque_at(aggregate, places->end++) = index;
    }
    *held = frame;
    *result = places->start == places->end
                  ? value_null()
                  : partition_value(aggregate->partition, aggregate->call->args[0],
                                    *deque_at(aggregate, places->start));
    return STATUS_OK;
}

/* ---- Two stacks */

/* Make all of `rows` the older part. Each row goes through this once. */
static Status
flip_stacks(FrameAggregate *aggregate, SpanState *span, RowSpan rows)
{
    size_t state_bytes = aggregate->methods->state_bytes, count = rows.end - rows.start;

    clear_span(aggregate, span, rows.end);
    if (count > span->capacity) {
        context_free(aggregate->memory, span->older, span->capacity * state_bytes);
        TRY_NEW_DIRTY(span->older, count * state_bytes, aggregate->memory);
        span->capacity = count;
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t *state = span->older + i * state_bytes;

        memset(state, 0, state_bytes);
        TRY(step_rows(aggregate, &span->context, state, rows.end - i - 1, rows.end - i));
        if (i > 0)
            TRY(aggregate->methods->merge(&span->context, state, state - state_bytes));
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
        SpanState *span = &aggregate->spans[i];
        RowSpan new = aggregate->walker.spans[i];

        if (new.start > span->middle)
            TRY(flip_stacks(aggregate, span, new));
        TRY(step_rows(aggregate, &span->context, span->state, span->rows.end, new.end));
        span->rows = new;
        if (new.start < span->middle) {
            size_t suffix = span->middle - new.start - 1;

            TRY(methods->merge(context, aggregate->whole,
                               span->older + suffix * methods->state_bytes));
        }
        TRY(methods->merge(context, aggregate->whole, span->state));
    }
    return methods->final(context, aggregate->whole, result);
}

/* ---- Recomputing */

/* A frame of one span that has only grown is extended, and any other is aggregated afresh. */
static Status
slide_by_recomputing(FrameAggregate *aggregate, Value *result)
{
    SpanState *first = &aggregate->spans[0];
    const RowSpan *spans = aggregate->walker.spans;

    if (aggregate->nspans > 1 || spans[0].start != first->rows.start)
        clear_span(aggregate, first, spans[0].start);
    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        TRY(step_rows(aggregate, &first->context, first->state,
                      i == 0 ? first->rows.end : spans[i].start, spans[i].end));
        aggregate->spans[i].rows = spans[i];
    }
    context_reset(aggregate->whole_context.memory);
    return aggregate->methods->final(&aggregate->whole_context, first->state, result);
}

/* ---- Ranks */

/*
 * Sort the partition's values. The aggregate is first stepped over them all, only so that it checks
 * its arguments. It refuses infinity, which can therefore mark the rows that do not count.
 */
static Status
rank_partition(FrameAggregate *aggregate)
{
    const WindowPartition *partition = aggregate->partition;
    const AggregateContext *context = &aggregate->whole_context;
    ValueRanks *ranks = &aggregate->percentile.ranks;
    Value args[MAX_WINDOW_ARGS] = {0};

    clear_state(aggregate, context, aggregate->whole);
    TRY(step_rows(aggregate, context, aggregate->whole, partition->start, partition->end));
    context_reset(context->memory);
    TRY(value_ranks_init(ranks, partition->end - partition->start, context->memory));
    aggregate->percentile.fraction = 0.5;
    for (size_t i = ranks->count; i-- > 0;) {
        bool counts = read_args(aggregate, partition->start + i, args) && args[0].type != TYPE_NULL;

        ranks->values[i] = counts ? value_to_real(args[0]) : __builtin_inf();
        if (counts)
            aggregate->percentile.fraction = percentile_fraction(aggregate->function, args);
    }
    return value_ranks_sort(ranks, context->memory);
}

static void
update_ranks(FrameAggregate *aggregate, uint64_t start, uint64_t end, int change)
{
    for (uint64_t index = start; index < end; index++) {
        size_t slot = index - aggregate->partition->start;

        if (!__builtin_isinf(aggregate->percentile.ranks.values[slot]))
            value_ranks_update(&aggregate->percentile.ranks, slot, change);
    }
}

static void
slide_ranks(FrameAggregate *aggregate, Value *result)
{
    const ValueRanks *ranks = &aggregate->percentile.ranks;
    double place, value;
    size_t below;

    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        RowSpan old = aggregate->spans[i].rows, new = aggregate->walker.spans[i];

        update_ranks(aggregate, old.start, MIN(new.start, old.end), -1);
        update_ranks(aggregate, MAX(new.start, old.end), new.end, 1);
        aggregate->spans[i].rows = new;
    }
    *result = value_null();
    if (ranks->npresent == 0)
        return;
    place = aggregate->percentile.fraction * (double)(ranks->npresent - 1);
    below = (size_t)place;
    value = value_ranks_select(ranks, below);
    if (percentile_interpolates(aggregate->function) && place != (double)below)
        value += (value_ranks_select(ranks, below + 1) - value) * (place - (double)below);
    *result = value_real(value);
}

/* ---- Walking the frames */

static Status
slide(FrameAggregate *aggregate, RowSpan frame, Value *result)
{
    switch (aggregate->sliding) {
    case SLIDE_INVERSE:
        return slide_by_inverse(aggregate, frame, result);
    case SLIDE_DEQUE:
        return slide_deque(aggregate, frame, result);
    case SLIDE_TWO_STACKS:
        return slide_two_stacks(aggregate, result);
    case SLIDE_RECOMPUTE:
        return slide_by_recomputing(aggregate, result);
    default:
        slide_ranks(aggregate, result);
        return STATUS_OK;
    }
}

static bool
frame_has_moved(const FrameAggregate *aggregate)
{
    for (uint32_t i = 0; i < aggregate->nspans; i++) {
        RowSpan old = aggregate->spans[i].rows, new = aggregate->walker.spans[i];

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
        clear_span(aggregate, &aggregate->spans[i], aggregate->partition->start);
    if (aggregate->sliding == SLIDE_DEQUE)
        aggregate->deque.places = (RowSpan){0};
    return aggregate->sliding == SLIDE_RANKS ? rank_partition(aggregate) : STATUS_OK;
}

/* A result's bytes lie in the state, which changes while the batch still needs them. */
static Status
keep_string(FrameAggregate *aggregate, Value *result, MemoryContext *strings)
{
    aggregate->result = *result;
    TRY_ALLOC(result->bytes, context_copy(strings, result->bytes, result->length));
    return STATUS_OK;
}

Status
frame_aggregate_evaluate(FrameAggregate *aggregate, const WindowPartition *partition, RowSpan rows,
                         Value *results, MemoryContext *strings, Error *err)
{
    const FrameRule *rule = &aggregate->call->frame;
    bool peers_share_frame = rule->unit != FRAME_ROWS && rule->exclusion == EXCLUDE_NO_OTHERS;
    RowSpan frame = aggregate->spans[0].rows;

    aggregate->partition = partition;
    aggregate->whole_context.err = err;
    for (uint32_t i = 0; i < aggregate->nspans; i++)
        aggregate->spans[i].context.err = err;
    if (rows.start == partition->start)
        TRY(restart(aggregate));
    for (uint64_t index = rows.start; index < rows.end; index++, results++) {
        bool has_moved = false;

        if (!peers_share_frame || index == aggregate->walker.peers.end) {
            frame = frame_advance(&aggregate->walker, rule, partition, index);
            has_moved = index == partition->start || frame_has_moved(aggregate);
        }
        if (!has_moved && index > rows.start) {
            *results = results[-1];
            continue;
        }

        /* The deque's result lies in a row of the queue, which may have moved since last time. */
        if (has_moved || aggregate->sliding == SLIDE_DEQUE)
            TRY(slide(aggregate, frame, results));
        else
            *results = aggregate->result;
        if (value_has_bytes(*results) && aggregate->sliding != SLIDE_DEQUE)
            TRY(keep_string(aggregate, results, strings));
    }
    if (!value_has_bytes(results[-1]))
        aggregate->result = results[-1];
    return STATUS_OK;
}
