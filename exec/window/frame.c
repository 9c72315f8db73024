/* Finding the edges of frames, by SQLite's rules. */
#include "exec/window/frame.h"

#include "exec/expr/evaluator.h"

static Status
bound_init(FrameBound *bound, FrameEdge edge, FrameUnit unit, const char *name, const Scope *scope,
           MemoryContext *memory, Error *err)
{
    NumberText room;
    Value value, number;
    bool is_valid;

    *bound = (FrameBound){edge.kind, value_integer(0)};
    if (edge.kind != EDGE_PRECEDING && edge.kind != EDGE_FOLLOWING)
        return STATUS_OK;
    TRY(expr_evaluate_once(scope, edge.distance, memory, &value, err));
    /* In a RANGE 2.0 stays a REAL, since beyond 2^53 adding it rounds and adding 2 does not. */
    if (unit != FRAME_RANGE)
        value = value_apply_affinity(value, AFFINITY_NUMERIC, &room);
    else if (value.type == TYPE_TEXT && number_parse(value.bytes, value.length, &number))
        value = number;
    if (value.type == TYPE_INTEGER)
        is_valid = value.integer >= 0;
    else
        is_valid = unit == FRAME_RANGE && value.type == TYPE_REAL && value.real >= 0;
    if (!is_valid)
        return FAIL(err, STATUS_ERROR, "frame %s offset must be a non-negative %s", name,
                    unit == FRAME_RANGE ? "number" : "integer");
    bound->distance = value;
    return STATUS_OK;
}

Status
frame_rule_init(FrameRule *rule, const WindowCall *call, const Scope *scope, MemoryContext *memory,
                Error *err)
{
    *rule = (FrameRule){.unit = call->unit, .exclusion = call->exclusion};
    TRY(bound_init(&rule->start, call->start, call->unit, "starting", scope, memory, err));
    return bound_init(&rule->end, call->end, call->unit, "ending", scope, memory, err);
}

void
frame_restart(FrameWalker *walker, const WindowPartition *partition)
{
    walker->peers = (RowSpan){partition->start, partition->start};
    walker->ngroups = 0;
    walker->start = walker->end = (PeerGroupPlace){partition->start, 0};
}

/* `place` moved by the bound's distance, but not below 0. */
static uint64_t
shift_place(uint64_t place, const FrameBound *bound)
{
    uint64_t distance = (uint64_t)bound->distance.integer;

    return bound->kind == EDGE_PRECEDING ? place - MIN(distance, place) : place + distance;
}

/* Only a number moves: the frame of any other value ends with its peers. */
static Value
shift_value(const FrameRule *rule, Value value, Value distance)
{
    Value shifted;

    if (value.type != TYPE_INTEGER && value.type != TYPE_REAL)
        return value;
    shifted = value_arithmetic(rule->key.descending ? ARITHMETIC_SUBTRACT : ARITHMETIC_ADD, value,
                               distance);
    return shifted.type == TYPE_NULL ? value : shifted;
}

/*
 * As in SQLite, the distance is added to the earlier of two rows, which shows in the rounding.
 * Beyond 2^53 an integer plus a REAL can even round to less than the integer. So an edge that is
 * PRECEDING is not let past the current row's peers, and an end that is FOLLOWING starts from them.
 */
static void
seek_value(PeerGroupPlace *place, const FrameRule *rule, const FrameBound *bound, bool is_end,
           const WindowPartition *partition, RowSpan peers)
{
    Value current = partition_value(partition, rule->key.cell, peers.start);
    uint64_t limit = is_end ? peers.end : peers.start;

    if (bound->kind == EDGE_FOLLOWING) {
        current = shift_value(rule, current, bound->distance);
        limit = partition->end;
        if (is_end)
            place->index = MAX(place->index, peers.end);
    }
    while (place->index < limit) {
        Value other = partition_other_value(partition, rule->key.cell, place->index);
        int order;

        if (bound->kind == EDGE_PRECEDING)
            other = shift_value(rule, other, bound->distance);
        order = value_compare_ordered(other, current, rule->key.descending, rule->key.nulls_first);
        if (order > 0 || (order == 0 && !is_end))
            break;
        place->index = partition_group_end(partition, place->index);
    }
}

/* The first row of the frame, or the one after its last. */
static ALWAYS_INLINE uint64_t
find_edge(FrameWalker *walker, const FrameRule *rule, bool is_end, const WindowPartition *partition,
          uint64_t index)
{
    const FrameBound *bound = is_end ? &rule->end : &rule->start;
    PeerGroupPlace *place = is_end ? &walker->end : &walker->start;

    if (bound->kind == EDGE_UNBOUNDED_PRECEDING)
        return partition->start;
    if (bound->kind == EDGE_UNBOUNDED_FOLLOWING)
        return partition->end;
    if (rule->unit == FRAME_ROWS)
        return partition->start + MIN(shift_place(index - partition->start + is_end, bound),
                                      partition->end - partition->start);
    if (bound->kind == EDGE_CURRENT_ROW)
        return is_end ? walker->peers.end : walker->peers.start;
    if (rule->unit == FRAME_GROUPS) {
        uint64_t number = shift_place(walker->ngroups - 1 + is_end, bound);

        for (; place->number < number && place->index < partition->end; place->number++)
            place->index = partition_group_end(partition, place->index);
    } else if (index == walker->peers.start) {
        seek_value(place, rule, bound, is_end, partition, walker->peers);
    }
    return place->index;
}

static uint64_t
clamp(uint64_t index, RowSpan span)
{
    return MIN(MAX(index, span.start), span.end);
}

RowSpan
frame_advance(FrameWalker *walker, const FrameRule *rule, const WindowPartition *partition,
              uint64_t index)
{
    RowSpan whole, excluded = {index, index + 1};

    if (index == walker->peers.end && frame_needs_peers(rule)) {
        walker->peers = (RowSpan){index, partition_group_end(partition, index)};
        walker->ngroups++;
    }
    whole.start = find_edge(walker, rule, false, partition, index);
    whole.end = find_edge(walker, rule, true, partition, index);
    whole.end = MAX(whole.end, whole.start);
    walker->spans[0] = whole;
    if (rule->exclusion == EXCLUDE_NO_OTHERS)
        return whole;

    /* The spans: the rows before the excluded ones, the current row if it stays, and the rest. */
    if (rule->exclusion != EXCLUDE_CURRENT_ROW)
        excluded = walker->peers;
    walker->spans[0].end = clamp(excluded.start, whole);
    walker->spans[1].start = clamp(index, whole);
    walker->spans[1].end = clamp(index + (rule->exclusion == EXCLUDE_TIES), whole);
    walker->spans[2] = (RowSpan){clamp(excluded.end, whole), whole.end};
    return whole;
}
