/*
 * Aggregating in two steps, where a cheap first step leaves few rows for costly work (Yan and
 * Larson, "Eager Aggregation and Lazy Aggregation", VLDB 1995). In
 *
 *     SELECT c.name, c.address, sum(CASE WHEN s.day = 'Mon' THEN s.price END)
 *     FROM sales s JOIN customer c ON c.id = s.customer GROUP BY c.name, c.address
 *
 * the join, the long keys and the CASE each cost something for every sale. In place of that we run
 *
 *     SELECT c.name, c.address, finish_sum(CASE WHEN s.day = 'Mon' THEN s.part END)
 *     FROM (SELECT customer, day, partial_sum(price) AS part FROM sales GROUP BY 1, 2) s
 *     JOIN customer c ON c.id = s.customer GROUP BY c.name, c.address
 *
 * The first step groups by every column of its rows that is still named above it, so the rows of
 * one of its groups would all have met the same fate. No key need be unique: a partial sum that
 * the join repeats is added as often as each of its rows would have been.
 *
 * The first step may also just count. Then sum(x + 1), sum(x * x) and max(x) are each evaluated
 * once for each value of x, and the sums are weighted by the number of its rows.
 *
 * This runs once the joins are ordered. It tries the first step above each of their inputs, and
 * above them all, and takes the cheapest place if that clearly beats one step.
 */
#include "engine/planner/rewrite/optimiser.h"

#include "engine/logical/whole_numbers.h"
#include "engine/planner/estimate/estimate.h"
#include "exec/aggregate/functions/aggregate_function.h"

#include <math.h>

/* Costs, in the units of expr_work(): for a row, for a group of the first step, and once. */
#define JOIN_WORK 1.5
#define TEXT_WORK 16
#define FINISHING_SLOWDOWN 1.5
#define PARTIAL_GROUP_WORK 20
#define START_WORK 10000

/* A column with no more values than this is sure to have the codes of a dictionary. */
#define MAX_CODED_VALUES 256

/* Estimates err, so two steps must promise to cost less than this share of one. */
#define MAX_WORK_SHARE 0.7

/* Each trial compares every key and call with the others, so only these trees get one. */
#define MAX_TRIED_COLUMNS 64
#define MAX_TRIED_DEPTH 16
#define MIN_TRIED_ROWS 500

/* How much of each call's argument the first step evaluates. */
typedef enum ArgumentShare {
    ARGUMENT_WHOLE,
    ARGUMENT_CASE_RESULTS, /* the conditions of a CASE stay above */
    ARGUMENT_NONE,         /* it only counts rows */
} ArgumentShare;

/* A place for the first step. */
typedef struct SplitPlace {
    LogicalNode **slot;
    LogicalNode *path[MAX_TRIED_DEPTH]; /* the joins and filters between the two steps */
    uint32_t depth;
    ArgumentShare share;
} SplitPlace;

typedef struct AggregateSplit {
    Optimiser *optimiser;
    LogicalNode *aggregate;
    SplitPlace best;
    double best_saving;

    /* The attempt at hand. */
    SplitPlace place;
    LogicalNode *partial;
    uint32_t mark; /* of the nodes beneath `partial` */
    bool is_trial; /* the tree is to stay as it is */
    bool is_possible;
} AggregateSplit;

/* Whether the first step can evaluate `expr`, perhaps for rows that would never have reached it. */
static bool
can_move_down(const AggregateSplit *split, const Expr *expr, bool may_fail)
{
    if (expr_is_local_column(expr))
        return column_of(expr)->source->mark == split->mark;
    if (expr->kind == EXPR_SUBQUERY || (expr->kind == EXPR_FUNCTION && !may_fail))
        return false;
    for (uint32_t i = 0; i < expr->nargs; i++)
        if (!can_move_down(split, expr->args[i], may_fail))
            return false;
    return true;
}

/* The first step's column that is a key, or a call of `function`, over these inputs; or NULL. */
static const Expr *
find_partial_column(const AggregateSplit *split, const AggregateFunction *function, Exprs inputs)
{
    for (uint32_t i = 0; i < split->partial->columns.count; i++) {
        const LogicalColumn *column = split->partial->columns.items[i];

        if (function == (column->is_key ? NULL : column->call->aggregate) &&
            exprs_equal(column->inputs, inputs))
            return &column->expr;
    }
    return NULL;
}

static Status
make_key(AggregateSplit *split, const Expr *value, const Expr **key)
{
    LogicalColumn *column;

    *key = find_partial_column(split, NULL, (Exprs){&value, 1});
    if (*key != NULL)
        return STATUS_OK;
    TRY_ALLOC(column, column_standing_for(split->optimiser->memory, split->partial, value, value));
    column->is_key = true;
    split->is_possible &= !expr_may_mix_numbers(value) &&
                          !(split->optimiser->tells_zeros_apart && expr_may_be_real(value));
    *key = &column->expr;
    return STATUS_OK;
}

/* A Rewriter that makes a key of each column beneath the first step. */
static Status
refer_to_keys(void *split, const Expr *expr, const Expr **replacement)
{
    if (expr_is_local_column(expr) && can_move_down(split, expr, false))
        return make_key(split, expr, replacement);
    return STATUS_OK;
}

/* Replace *argument, which is NULL for count(*), with the first step's result for it. */
static Status
make_partial_call(AggregateSplit *split, const LogicalCall *call, const Expr **argument)
{
    MemoryContext *memory = split->optimiser->memory;
    const Expr *inputs[1 + CALL_NEXTRAS] = {*argument};
    Exprs list = {inputs, call->nargs + CALL_NEXTRAS};
    LogicalCall partial = *call;
    LogicalColumn *column;

    split->is_possible &= *argument == NULL || can_move_down(split, *argument, false);
    if (!aggregate_is_extreme(call->aggregate))
        partial.aggregate = call->aggregate->partial;
    *argument = find_partial_column(split, partial.aggregate, list);
    if (*argument != NULL)
        return STATUS_OK;
    TRY_ALLOC(column, column_of_call(memory, split->partial, partial));
    column->expr.column.name = partial.aggregate->name;
    memcpy(column->inputs.items, inputs, list.count * sizeof *inputs);
    *argument = &column->expr;
    return STATUS_OK;
}

static Status
split_argument(AggregateSplit *split, const LogicalCall *call, const Expr **argument)
{
    MemoryContext *memory = split->optimiser->memory;
    const Expr *whole = *argument;
    Expr *opened;

    if (whole != NULL && whole->kind == EXPR_CONSTANT && whole->constant.type == TYPE_NULL)
        return STATUS_OK;
    if (whole == NULL || whole->kind != EXPR_CASE || split->place.share == ARGUMENT_WHOLE)
        return make_partial_call(split, call, argument);
    TRY_ALLOC(opened, expr_new(memory, EXPR_CASE, whole->nargs));
    for (uint32_t i = 0; i < whole->nargs; i++) {
        bool is_condition = i % 2 == 0 && i + 1 < whole->nargs;

        opened->args[i] = whole->args[i];
        TRY(is_condition ? expr_rewrite(memory, &opened->args[i], refer_to_keys, split)
                         : split_argument(split, call, &opened->args[i]));
    }
    *argument = opened;
    return STATUS_OK;
}

/* Leave the argument above the first step, and add the count of its rows where that matters. */
static Status
weigh_argument(AggregateSplit *split, const LogicalCall *call, Exprs *arguments)
{
    MemoryContext *memory = split->optimiser->memory;
    LogicalCall count_rows = {aggregate_function_lookup("count"), .syntax = call->syntax};
    const Expr *nrows = NULL;

    TRY(exprs_rewrite(memory, *arguments, refer_to_keys, split));
    if (aggregate_is_extreme(call->aggregate))
        return STATUS_OK;
    TRY(make_partial_call(split, &count_rows, &nrows));
    arguments->items[arguments->count++] = nrows;
    return STATUS_OK;
}

static Status
split_call(AggregateSplit *split, LogicalColumn *column)
{
    MemoryContext *memory = split->optimiser->memory;
    LogicalCall finish = *column->call;
    const Expr *inputs[2 + CALL_NEXTRAS] = {finish.nargs > 0 ? column->inputs.items[0] : NULL};
    const Expr *filter = call_extras(column)[CALL_FILTER];
    Exprs arguments = {inputs, finish.nargs};

    if (split->place.share == ARGUMENT_NONE) {
        TRY(weigh_argument(split, column->call, &arguments));
    } else {
        TRY(split_argument(split, column->call, &inputs[0]));
        arguments.count = 1;
    }
    TRY(expr_rewrite(memory, &filter, refer_to_keys, split));
    if (split->is_trial)
        return STATUS_OK;
    finish.nargs = arguments.count;
    if (!aggregate_is_extreme(finish.aggregate))
        finish.aggregate = finish.aggregate->finish;
    inputs[finish.nargs + CALL_FILTER] = filter;
    TRY_ALLOC(column->call, context_copy(memory, &finish, sizeof finish));
    TRY_ALLOC(column->inputs.items, context_copy(memory, inputs, sizeof inputs));
    column->inputs.count = finish.nargs + CALL_NEXTRAS;
    return STATUS_OK;
}

/* A whole key such as substr(day, 1, 7) has fewer values than its columns. */
static Status
split_key(AggregateSplit *split, LogicalColumn *column)
{
    const Expr *key = column->inputs.items[0];

    if (can_move_down(split, key, split->place.depth == 0))
        TRY(make_key(split, key, &key));
    else
        TRY(expr_rewrite(split->optimiser->memory, &key, refer_to_keys, split));
    if (!split->is_trial)
        column->inputs.items[0] = key;
    return STATUS_OK;
}

/* Make the first step and, unless this is a trial, have all that lies above it name its columns. */
static Status
make_first_step(AggregateSplit *split, const SplitPlace *place, bool is_trial)
{
    MemoryContext *memory = split->optimiser->memory;

    split->place = *place;
    split->is_trial = is_trial;
    split->is_possible = true;
    split->mark = marks_reserve(split->optimiser->marks, 1);
    node_mark(*place->slot, split->mark);
    TRY_ALLOC(split->partial, node_above(memory, NODE_AGGREGATE, *place->slot));
    for (uint32_t i = 0; i < place->depth; i++) {
        Exprs conditions = place->path[i]->conditions;

        for (uint32_t j = 0; j < conditions.count; j++) {
            const Expr *copy = conditions.items[j];

            TRY(expr_rewrite(memory, is_trial ? &copy : &conditions.items[j], refer_to_keys,
                             split));
        }
    }
    for (uint32_t i = 0; i < split->aggregate->columns.count; i++) {
        LogicalColumn *column = split->aggregate->columns.items[i];

        TRY(column->is_key ? split_key(split, column) : split_call(split, column));
    }

    /* Without keys it would make a row even of no rows. */
    split->is_possible &= node_has_group_keys(split->partial);
    split->partial->rows = estimate_rows(split->partial);
    return STATUS_OK;
}

/* Text that a subquery in FROM has computed has lost its dictionary on the way through a join. */
static bool
is_computed_column(const Expr *value)
{
    bool is_mapped = false;

    for (; expr_is_local_column(value) && column_of(value)->source->kind == NODE_MAP;
         is_mapped = true)
        value = column_of(value)->inputs.items[0];
    return is_mapped && value->nargs > 0;
}

/* Whether a key or a call has to hash or compare strings. */
static bool
handles_text(const LogicalColumn *column)
{
    const Expr *value = column->inputs.items[0];

    if (value == NULL || expr_whole_number_types(value) != 0)
        return false;
    if (!column->is_key && !aggregate_is_extreme(column->call->aggregate))
        return false;
    return estimate_distinct(value) > MAX_CODED_VALUES || is_computed_column(value);
}

static double
aggregate_work(const LogicalNode *aggregate)
{
    double work = node_has_group_keys(aggregate) ? 1 : 0; /* to find a row's group */

    for (uint32_t i = 0; i < aggregate->columns.count; i++) {
        Exprs inputs = aggregate->columns.items[i]->inputs;

        work += handles_text(aggregate->columns.items[i]) ? TEXT_WORK : 1;
        for (uint32_t j = 0; j < inputs.count; j++)
            work += inputs.items[j] != NULL ? expr_work(inputs.items[j]) : 0;
    }
    return work * aggregate->inputs[0]->rows;
}

static Status
try_place(AggregateSplit *split, const SplitPlace *place)
{
    double one_step = aggregate_work(split->aggregate), two_steps, ngroups;

    TRY(make_first_step(split, place, true));
    for (uint32_t i = 0; i < place->depth; i++)
        one_step += place->path[i]->rows * JOIN_WORK;
    ngroups = split->partial->rows;
    two_steps = START_WORK + aggregate_work(split->partial) + ngroups * PARTIAL_GROUP_WORK +
                one_step * FINISHING_SLOWDOWN * ngroups / (*place->slot)->rows;
    if (split->is_possible && two_steps < one_step * MAX_WORK_SHARE &&
        one_step - two_steps > split->best_saving) {
        split->best = *place;
        split->best_saving = one_step - two_steps;
    }
    return STATUS_OK;
}

/* Whether the node's rows each come from one of this input's, and never from NULLs in its place. */
static bool
passes_on_rows_of(const LogicalNode *node, uint32_t input)
{
    if (node->kind != NODE_JOIN)
        return node->kind == NODE_FILTER;
    switch (node->join.kind) {
    case JOIN_INNER:
        return true;
    case JOIN_LEFT:
    case JOIN_SEMI:
    case JOIN_ANTI:
    case JOIN_MARK:
        return input == 0;
    default:
        return input == 1 && node->join.kind != JOIN_FULL;
    }
}

static Status
try_places_from(AggregateSplit *split, SplitPlace place)
{
    LogicalNode *node = *place.slot;

    if (node->rows < MIN_TRIED_ROWS)
        return STATUS_OK;
    for (place.share = ARGUMENT_WHOLE; place.share <= ARGUMENT_NONE; place.share++)
        TRY(try_place(split, &place));
    if (place.depth == MAX_TRIED_DEPTH || (node_traits(node) & HAS_VOLATILE) != 0)
        return STATUS_OK;
    place.path[place.depth++] = node;
    for (uint32_t i = 0; i < node->ninputs; i++) {
        place.slot = &node->inputs[i];
        if (passes_on_rows_of(node, i))
            TRY(try_places_from(split, place));
    }
    return STATUS_OK;
}

/* Of equal keys or extremes the first is shown, and the first step loses the order of the rows. */
static bool
can_be_split(const LogicalColumn *column)
{
    const LogicalCall *call = column->call;

    if (call == NULL)
        return column->is_key && !expr_may_mix_numbers(column->inputs.items[0]);
    if (call->syntax->distinct || call->syntax->order_by.count > 0)
        return false;
    if (aggregate_is_extreme(call->aggregate))
        return call->collation == COLLATE_BINARY && !expr_may_mix_numbers(column->inputs.items[0]);
    return call->aggregate->partial != NULL;
}

Status
aggregate_eagerly(Optimiser *optimiser, LogicalNode *aggregate)
{
    AggregateSplit split = {optimiser, .aggregate = aggregate};
    double share;

    if (aggregate->columns.count > MAX_TRIED_COLUMNS ||
        (node_traits(aggregate) & HAS_VOLATILE) != 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < aggregate->columns.count; i++)
        if (!can_be_split(aggregate->columns.items[i]))
            return STATUS_OK;
    TRY(try_places_from(&split, (SplitPlace){.slot = &aggregate->inputs[0]}));
    if (split.best.slot == NULL ||
        !fast_path_take(&optimiser->settings->fast_paths, FAST_EAGER_AGGREGATION))
        return STATUS_OK;
    TRY(make_first_step(&split, &split.best, false));
    share = split.partial->rows / (*split.best.slot)->rows;
    for (uint32_t i = 0; i < split.best.depth; i++)
        split.best.path[i]->rows = fmax(1, split.best.path[i]->rows * share);
    *split.best.slot = split.partial;
    return STATUS_OK;
}
