/* The built-in window functions, with SQLite's rules for their arguments. */
#include "exec/window/call.h"

#include "exec/window/frame_aggregate.h"
#include "exec/window/window_function.h"

static uint64_t
distance_if(const FrameBound *bound, FrameEdgeKind kind)
{
    return bound->kind == kind ? (uint64_t)bound->distance.integer : 0;
}

/*
 * Where a frame's reach is not easily bounded, it is the whole partition. `skips_old_rows` is for
 * a call that does not read again the rows of a frame that only grows, such as an aggregate.
 */
static CallReach
frame_reach(const FrameRule *rule, bool skips_old_rows)
{
    CallReach reach = {.nbehind = UNBOUNDED_ROWS,
                       .nahead = UNBOUNDED_ROWS,
                       .needs_peers = frame_needs_peers(rule)};
    bool from_first = rule->start.kind == EDGE_UNBOUNDED_PRECEDING;

    if (rule->exclusion != EXCLUDE_NO_OTHERS || rule->end.kind == EDGE_UNBOUNDED_FOLLOWING ||
        (from_first && !skips_old_rows))
        return reach;
    if (rule->unit == FRAME_ROWS) {
        reach.nbehind = 1 + MAX(distance_if(&rule->start, EDGE_PRECEDING),
                                distance_if(&rule->end, EDGE_PRECEDING));
        reach.nahead =
            MAX(distance_if(&rule->start, EDGE_FOLLOWING), distance_if(&rule->end, EDGE_FOLLOWING));
    } else if (from_first && rule->end.kind == EDGE_CURRENT_ROW) {
        reach.nbehind = reach.nahead = 0;
        reach.ends_with_peers = true;
    }
    return reach;
}

/* Of lag or lead. A negative offset looks against the function's own direction. */
static CallReach
neighbour_reach(const PreparedCall *call, bool is_lag)
{
    Domain offsets = call->plan->call.nargs > 1 ? call->domains[1] : domain_of_integers(1, 1);
    uint64_t along, against;

    if (!domain_within(offsets, MAY_BE_INTEGER) || !(offsets.types & MAY_BE_INTEGER))
        return (CallReach){.nbehind = UNBOUNDED_ROWS, .nahead = UNBOUNDED_ROWS};
    along = (uint64_t)MAX(offsets.max, 0);
    against = -(uint64_t)MIN(offsets.min, 0);
    return (CallReach){.nbehind = is_lag ? along : against, .nahead = is_lag ? against : along};
}

/* Whether it is a first_value() whose every frame begins with the first row of the partition. */
static bool
keeps_first_value(const PreparedCall *call)
{
    const FrameRule *rule = &call->frame;

    return window_function_kind(call->plan->function) == WINDOW_FIRST_VALUE &&
           rule->start.kind == EDGE_UNBOUNDED_PRECEDING && rule->end.kind != EDGE_PRECEDING &&
           rule->exclusion == EXCLUDE_NO_OTHERS;
}

CallReach
call_reach(const PreparedCall *call)
{
    if (call->plan->function == NULL) {
        CallReach reach = frame_reach(&call->frame, true);

        if (frame_aggregate_needs_partition(call))
            reach.nahead = UNBOUNDED_ROWS;
        return reach;
    }
    switch (window_function_kind(call->plan->function)) {
    case WINDOW_ROW_NUMBER:
        return (CallReach){0};
    case WINDOW_RANK:
    case WINDOW_DENSE_RANK:
        return (CallReach){.needs_peers = true};
    case WINDOW_PERCENT_RANK:
    case WINDOW_CUME_DIST:
        return (CallReach){.nahead = UNBOUNDED_ROWS, .needs_peers = true};
    case WINDOW_NTILE:
        return (CallReach){.nahead = UNBOUNDED_ROWS};
    case WINDOW_LAG:
        return neighbour_reach(call, true);
    case WINDOW_LEAD:
        return neighbour_reach(call, false);
    case WINDOW_LAST_VALUE:
        return frame_reach(&call->frame, true);
    default:
        return keeps_first_value(call) ? (CallReach){0} : frame_reach(&call->frame, false);
    }
}

Domain
call_domain(const PreparedCall *call, uint64_t max_rows)
{
    const AggregateCall *plan = &call->plan->call;
    Domain null = domain_of_value(value_null());

    if (call->plan->function == NULL)
        return aggregate_function_domain(plan->function, call->domains[0], max_rows);
    switch (window_function_kind(call->plan->function)) {
    case WINDOW_ROW_NUMBER:
    case WINDOW_RANK:
    case WINDOW_DENSE_RANK:
    case WINDOW_NTILE:
        return domain_of_integers(1, (int64_t)MIN(MAX(max_rows, 1), INT64_MAX));
    case WINDOW_PERCENT_RANK:
    case WINDOW_CUME_DIST:
        return domain_of_types(MAY_BE_REAL);
    default:
        return domain_uncoded(
            domain_union(call->domains[0], plan->nargs == 3 ? call->domains[2] : null));
    }
}

Status
call_open(WindowCallState *state, const PreparedCall *call, PagedStore *store,
          MemoryContext *memory)
{
    *state = (WindowCallState){.call = call, .first_bytes.memory = memory};
    if (call->plan->function != NULL)
        return STATUS_OK;
    return frame_aggregate_open(call, store, memory, &state->aggregate);
}

static void
evaluate_ranks(WindowCallState *state, WindowKind kind, const WindowPartition *partition,
               RowSpan rows, Value *results)
{
    uint64_t nrows = partition->end - partition->start;
    uint64_t rank = rows.start == partition->start ? 0 : state->rank;

    for (uint64_t index = rows.start; index < rows.end; index++) {
        /* Peers share a rank. That of cume_dist counts the rows up to the last of them. */
        if (kind == WINDOW_ROW_NUMBER || partition_mark(partition, index) != MARK_PEER) {
            if (kind == WINDOW_DENSE_RANK)
                rank++;
            else if (kind == WINDOW_CUME_DIST)
                rank = partition_group_end(partition, index) - partition->start;
            else
                rank = index - partition->start + 1;
        }
        if (kind == WINDOW_PERCENT_RANK)
            *results++ = value_real((double)(rank - 1) / (double)MAX(nrows - 1, 1));
        else if (kind == WINDOW_CUME_DIST)
            *results++ = value_real((double)rank / (double)nrows);
        else
            *results++ = value_integer((int64_t)rank);
    }
    state->rank = rank;
}

/* The first row says how many tiles there are, and the first tiles take the odd rows. */
static Status
evaluate_tiles(const PreparedCall *call, const WindowPartition *partition, RowSpan rows,
               Value *results, Error *err)
{
    int64_t ntiles = value_to_integer(partition_value(partition, call->args[0], partition->start));
    uint64_t nrows = partition->end - partition->start, size, nlarge;

    if (ntiles <= 0)
        return FAIL(err, STATUS_ERROR, "argument of ntile must be a positive integer");
    size = nrows / (uint64_t)ntiles;
    nlarge = nrows % (uint64_t)ntiles;
    for (uint64_t i = rows.start - partition->start; i < rows.end - partition->start; i++) {
        uint64_t tile = i < nlarge * (size + 1) ? i / (size + 1) : (i - nlarge) / MAX(size, 1);

        *results++ = value_integer((int64_t)tile + 1);
    }
    return STATUS_OK;
}

/* Whether the value, read as arithmetic reads it, is a whole number. */
static bool
read_offset(Value value, int64_t *offset)
{
    if (value.type != TYPE_INTEGER)
        value = value_to_number(value);
    *offset = value.integer;
    return value.type == TYPE_INTEGER ||
           (value.type == TYPE_REAL && real_is_integer(value.real, offset));
}

static void
evaluate_neighbours(const PreparedCall *call, bool is_lag, const WindowPartition *partition,
                    RowSpan rows, Value *results)
{
    uint32_t nargs = call->plan->call.nargs;

    for (uint64_t index = rows.start; index < rows.end; index++) {
        int64_t offset = 1;
        bool is_whole =
            nargs < 2 || read_offset(partition_value(partition, call->args[1], index), &offset);
        uint64_t other = is_lag ? index - (uint64_t)offset : index + (uint64_t)offset;

        if (is_whole && other >= partition->start && other < partition->end)
            *results++ = partition_result(partition, call->args[0], other);
        else
            *results++ =
                nargs < 3 ? value_null() : partition_result(partition, call->args[2], index);
    }
}

/* How many rows of the frame precede the one that first_value, last_value or nth_value wants. */
static Status
count_skipped(const WindowCallState *state, WindowKind kind, const WindowPartition *partition,
              uint64_t index, uint64_t *nskipped, Error *err)
{
    NumberText room;
    Value n;

    *nskipped = 0;
    if (kind == WINDOW_LAST_VALUE) {
        for (uint32_t i = 0; i < frame_span_count(&state->call->frame); i++)
            *nskipped += state->walker.spans[i].end - state->walker.spans[i].start;
        *nskipped -= *nskipped > 0;
    } else if (kind == WINDOW_NTH_VALUE) {
        n = partition_value(partition, state->call->args[1], index);
        n = value_apply_affinity(n, AFFINITY_NUMERIC, &room);
        if (n.type != TYPE_INTEGER || n.integer <= 0)
            return FAIL(err, STATUS_ERROR,
                        "second argument to nth_value must be a positive integer");
        *nskipped = (uint64_t)n.integer - 1;
    }
    return STATUS_OK;
}

static Status
evaluate_frame_values(WindowCallState *state, WindowKind kind, const WindowPartition *partition,
                      RowSpan rows, Value *results, Error *err)
{
    const PreparedCall *call = state->call;

    if (rows.start == partition->start)
        frame_restart(&state->walker, partition);
    for (uint64_t index = rows.start; index < rows.end; index++, results++) {
        uint64_t nskipped;

        frame_advance(&state->walker, &call->frame, partition, index);
        TRY(count_skipped(state, kind, partition, index, &nskipped, err));
        *results = value_null();
        for (uint32_t i = 0; i < frame_span_count(&call->frame); i++) {
            RowSpan span = state->walker.spans[i];

            if (nskipped < span.end - span.start) {
                *results = partition_result(partition, call->args[0], span.start + nskipped);
                break;
            }
            nskipped -= span.end - span.start;
        }
    }
    return STATUS_OK;
}

/* The state has a copy of the value, so that the row need not stay in the queue. */
static Status
evaluate_kept_first_value(WindowCallState *state, const WindowPartition *partition, RowSpan rows,
                          Value *results)
{
    Value value = state->first;

    if (rows.start > partition->start) {
        TRY(value_keep(&value, partition->strings));
    } else {
        value = state->first = partition_result(partition, state->call->args[0], rows.start);
        if (value_has_bytes(value)) {
            state->first_bytes.length = 0;
            buffer_add_bytes(&state->first_bytes, value.bytes, value.length);
            TRY_ALLOC(state->first.bytes, state->first_bytes.bytes);
        }
    }
    for (uint64_t i = 0; i < rows.end - rows.start; i++)
        results[i] = value;
    return STATUS_OK;
}

Status
call_evaluate(WindowCallState *state, const WindowPartition *partition, RowSpan rows,
              Value *results, Error *err)
{
    WindowKind kind;

    if (state->aggregate != NULL)
        return frame_aggregate_evaluate(state->aggregate, partition, rows, results, err);
    kind = window_function_kind(state->call->plan->function);
    if (keeps_first_value(state->call))
        return evaluate_kept_first_value(state, partition, rows, results);
    if (kind >= WINDOW_FIRST_VALUE)
        return evaluate_frame_values(state, kind, partition, rows, results, err);
    if (kind == WINDOW_NTILE)
        return evaluate_tiles(state->call, partition, rows, results, err);
    if (kind == WINDOW_LAG || kind == WINDOW_LEAD)
        evaluate_neighbours(state->call, kind == WINDOW_LAG, partition, rows, results);
    else
        evaluate_ranks(state, kind, partition, rows, results);
    return STATUS_OK;
}
