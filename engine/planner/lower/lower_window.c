/*
 * Lowering a window. Most sort their rows, but two common kinds need no order: row_number() OVER ()
 * counts the rows as they pass, and aggregates over whole partitions are a join with a GROUP BY.
 */
#include "engine/planner/lower/lower.h"

#include "engine/planner/estimate/estimate.h"
#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/window/window_function.h"

#include <math.h>

/* Fewer rows sort as fast, and then come in SQLite's order. */
#define MIN_JOINED_ROWS 10000

/* For smaller partitions, hashing twice costs more than the sort. */
#define MIN_JOINED_PARTITION_ROWS 4

/* If filters leave a smaller share of a table, storing that costs less than filtering again. */
#define MIN_REREAD_SHARE 0.25

/* A window node, and those of its calls that are in use. */
typedef struct UsedWindow {
    const LogicalNode *node;
    Columns calls;
    Exprs exprs; /* the node's keys, then the calls' inputs */
} UsedWindow;

static Status
lower_window_call(Lowering *lowering, const LogicalColumn *column, WindowCall *physical)
{
    static const FrameUnit units[] = {[AST_FRAME_RANGE] = FRAME_RANGE,
                                      [AST_FRAME_ROWS] = FRAME_ROWS,
                                      [AST_FRAME_GROUPS] = FRAME_GROUPS};
    const AstWindow *frame = column->call->frame;

    /* The syntax and the plan list their edges, and their exclusions, in the same order. */
    *physical = (WindowCall){
        .function = column->call->window,
        .unit = units[frame->unit],
        .start.kind = (FrameEdgeKind)frame->start.kind,
        .end.kind = (FrameEdgeKind)frame->end.kind,
        .exclusion = (FrameExclusion)frame->exclude,
        .states_exclusion = frame->states_exclusion,
    };
    TRY(lower_call(lowering, column, &physical->call));
    TRY(lower_expr(lowering, call_extras(column)[CALL_FRAME_START], &physical->start.distance));
    return lower_expr(lowering, call_extras(column)[CALL_FRAME_END], &physical->end.distance);
}

/* `lowered` has the columns of the input, which the window passes on. */
static Status
make_window_plan(Lowering *lowering, const UsedWindow *window, PlanKind kind, Lowered *lowered)
{
    const LogicalNode *node = window->node;
    const Plan *input = lowered->plan;
    Columns passed = lowered->columns;
    WindowCall *calls;
    WindowPlan *plan;

    set_positions(passed, 0);
    lowered->columns = (Columns){0};
    for (uint32_t i = 0; i < passed.count; i++)
        TRY(columns_add(lowering->memory, &lowered->columns, passed.items[i]));
    TRY(add_used(lowering, window->calls, &lowered->columns));
    TRY_ALLOC(plan, plan_new(lowering, kind, sizeof *plan, node->rows, lowered));
    TRY_NEW_DIRTY(calls, window->calls.count, lowering->memory);
    plan->npartition = node->window.partition.count;
    plan->norder = node->window.order.keys.count;
    plan->ncalls = window->calls.count;
    plan->calls = calls;
    plan->max_rank = node->window.max_rank;
    TRY(lower_exprs(lowering, node->window.partition, &plan->partition));
    for (uint32_t i = 0; i < plan->ncalls; i++)
        TRY(lower_window_call(lowering, window->calls.items[i], &calls[i]));
    if (plan->norder > 0)
        TRY(lower_sort_keys(lowering, node->window.order, &plan->order));
    return plan_add_input(lowering, &plan->plan, input);
}

/* What is sorted or stored is every column of the input, so that has no more than are needed. */
static Status
lower_needed_input(Lowering *lowering, const UsedWindow *window, Lowered *input)
{
    Columns needed = {0};

    count_uses(window->exprs, 1);
    TRY(lower_node(lowering, window->node->inputs[0], input));
    TRY(add_used(lowering, input->columns, &needed));
    count_uses(window->exprs, -1);
    lowering->planned->nblocking++;
    return arrange(lowering, needed, input);
}

static bool
only_numbers_rows(const UsedWindow *window)
{
    for (uint32_t i = 0; i < window->calls.count; i++) {
        const WindowFunction *function = window->calls.items[i]->call->window;

        if (function == NULL || window_function_kind(function) != WINDOW_ROW_NUMBER)
            return false;
    }
    return window->exprs.count == 0;
}

/* Without ORDER BY all rows of a partition are peers. */
static bool
aggregates_whole_partition(const LogicalCall *call)
{
    const AstWindow *frame = call->frame;
    bool has_peers = frame->unit != AST_FRAME_ROWS;

    return call->window == NULL && !call->aggregate->order_matters && frame->order_by.count == 0 &&
           frame->exclude == AST_EXCLUDE_NO_OTHERS &&
           (frame->start.kind == AST_UNBOUNDED_PRECEDING ||
            (has_peers && frame->start.kind == AST_CURRENT_ROW)) &&
           (frame->end.kind == AST_UNBOUNDED_FOLLOWING ||
            (has_peers && frame->end.kind == AST_CURRENT_ROW));
}

static double
estimate_partitions(const LogicalNode *node)
{
    double count = 1;

    for (uint32_t i = 0; i < node->window.partition.count; i++)
        count = fmin(count * estimate_distinct(node->window.partition.items[i]), node->rows);
    return count;
}

static bool
suits_join(const Lowering *lowering, const UsedWindow *window)
{
    const LogicalNode *node = window->node;

    for (uint32_t i = 0; i < window->calls.count; i++)
        if (!aggregates_whole_partition(window->calls.items[i]->call))
            return false;
    return !lowering->repeats && (exprs_traits(node->window.partition) & NOT_REPEATABLE) == 0 &&
           node->rows >= MIN_JOINED_ROWS &&
           estimate_partitions(node) * MIN_JOINED_PARTITION_ROWS <= node->rows;
}

static bool
is_cheap_to_repeat(const LogicalNode *node, double kept_rows)
{
    if ((node_traits(node) & NOT_REPEATABLE) != 0)
        return false;
    if (node->kind == NODE_MAP || node->kind == NODE_FILTER)
        return is_cheap_to_repeat(node->inputs[0], kept_rows);
    return (node->kind == NODE_SCAN || node->kind == NODE_STORED ||
            (node_is_scan(node) && node_reads_source(node, SOURCE_CHEAP_TO_REPEAT))) &&
           kept_rows >= estimate_rows(node) * MIN_REREAD_SHARE;
}

/* The rows that are grouped need none of the columns that only the nodes above name. */
static Status
read_input_twice(Lowering *lowering, const UsedWindow *window, Lowered *probe, Lowered *grouped)
{
    uint32_t *uses;

    TRY(lower_input(lowering, window->node, window->node->window.partition, probe));
    TRY_NEW_DIRTY(uses, probe->columns.count, lowering->memory);
    for (uint32_t i = 0; i < probe->columns.count; i++) {
        uses[i] = probe->columns.items[i]->uses;
        probe->columns.items[i]->uses = 0;
    }
    TRY(lower_input(lowering, window->node, window->exprs, grouped));
    for (uint32_t i = 0; i < probe->columns.count; i++)
        probe->columns.items[i]->uses = uses[i];
    return STATUS_OK;
}

static Status
store_input(Lowering *lowering, const UsedWindow *window, Lowered *probe, Lowered *grouped)
{
    Lowered *readers[] = {probe, grouped}, input;

    TRY(lower_needed_input(lowering, window, &input));
    set_positions(input.columns, 0);
    for (size_t i = 0; i < LENGTH_OF(readers); i++) {
        MaterializePlan *plan;

        readers[i]->columns = input.columns;
        TRY_ALLOC(plan, plan_new(lowering, PLAN_MATERIALIZE, sizeof *plan, window->node->rows,
                                 readers[i]));
        plan->shared = lowering->planned->nshared;
        plan->name = "window input";
        TRY(list_positions(lowering, input.columns, &plan->outputs));
        TRY(plan_add_input(lowering, &plan->plan, input.plan));
    }
    lowering->planned->nshared++;
    return STATUS_OK;
}

/* It emits the partition's keys, which are no columns of the logical tree, and then the calls. */
static Status
group_partitions(Lowering *lowering, const UsedWindow *window, const Lowered *input,
                 Plan **grouping)
{
    Exprs keys = window->node->window.partition;
    Lowered lowered = {.columns.count = keys.count + window->calls.count};
    AggregateCall *calls;
    AggregatePlan *plan;

    TRY_ALLOC(plan, plan_new(lowering, PLAN_AGGREGATE, sizeof *plan,
                             estimate_partitions(window->node), &lowered));
    TRY_NEW_DIRTY(calls, window->calls.count, lowering->memory);
    plan->nkeys = keys.count;
    plan->ncalls = window->calls.count;
    plan->calls = calls;
    set_positions(input->columns, 0);
    TRY(lower_exprs(lowering, keys, &plan->keys));
    for (uint32_t i = 0; i < plan->ncalls; i++)
        TRY(lower_call(lowering, window->calls.items[i], &calls[i]));
    *grouping = &plan->plan;
    return plan_add_input(lowering, &plan->plan, input->plan);
}

static Status
match_partitions(Lowering *lowering, Exprs partition, JoinPlan *join)
{
    JoinKey *keys;

    TRY_NEW_DIRTY(keys, partition.count, lowering->memory);
    for (uint32_t i = 0; i < partition.count; i++) {
        Expr *grouped;

        TRY_ALLOC(grouped, expr_new(lowering->memory, EXPR_COLUMN, 0));
        grouped->column.index = i;
        grouped->column.name = "key";
        keys[i] = (JoinKey){.build = grouped, .nulls_equal = true};
        TRY(lower_expr(lowering, partition.items[i], &keys[i].probe));
    }
    join->keys = keys;
    join->nkeys = partition.count;
    return STATUS_OK;
}

static Status
lower_as_join(Lowering *lowering, const UsedWindow *window, Lowered *lowered)
{
    const LogicalNode *node = window->node;
    Lowered probe, grouped;
    Plan *grouping;
    JoinPlan *join;

    TRY(is_cheap_to_repeat(node->inputs[0], node->rows)
            ? read_input_twice(lowering, window, &probe, &grouped)
            : store_input(lowering, window, &probe, &grouped));
    TRY(group_partitions(lowering, window, &grouped, &grouping));
    TRY(add_used(lowering, probe.columns, &lowered->columns));
    TRY(add_used(lowering, window->calls, &lowered->columns));
    TRY_ALLOC(join, plan_new(lowering, PLAN_JOIN, sizeof *join, node->rows, lowered));
    join->kind = JOIN_INNER;
    set_positions(probe.columns, 0);
    set_positions(window->calls, probe.columns.count + node->window.partition.count);
    TRY(match_partitions(lowering, node->window.partition, join));
    TRY(list_positions(lowering, lowered->columns, &join->outputs));
    lowering->planned->nblocking += 2;
    TRY(plan_add_input(lowering, &join->plan, probe.plan));
    return plan_add_input(lowering, &join->plan, grouping);
}

Status
lower_window(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    const FastPaths *fast_paths = &lowering->settings->fast_paths;
    UsedWindow window = {.node = node};

    TRY(add_used(lowering, node->columns, &window.calls));
    if (window.calls.count == 0)
        return lower_node(lowering, node->inputs[0], lowered);
    for (uint32_t i = 0; i < node->window.partition.count; i++)
        TRY(exprs_add(lowering->memory, &window.exprs, node->window.partition.items[i]));
    for (uint32_t i = 0; i < node->window.order.keys.count; i++)
        TRY(exprs_add(lowering->memory, &window.exprs, node->window.order.keys.items[i]));
    TRY(add_inputs(lowering, window.calls, &window.exprs));
    if (suits_join(lowering, &window) && fast_path_take(fast_paths, FAST_WINDOW_AS_JOIN))
        return lower_as_join(lowering, &window, lowered);
    if (only_numbers_rows(&window) && fast_path_take(fast_paths, FAST_STREAMED_ROW_NUMBER)) {
        Lowering serial = *lowering;

        serial.parallel = false;
        TRY(lower_gathered(lowering, node->inputs[0], lowered));
        return make_window_plan(&serial, &window, PLAN_NUMBERING, lowered);
    }
    TRY(lower_needed_input(lowering, &window, lowered));
    lowering->planned->nblocking++; /* the queues of rows, beside the sort */
    return make_window_plan(lowering, &window, PLAN_WINDOW, lowered);
}
