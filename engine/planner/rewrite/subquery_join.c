/* Making a join of one subquery. */
#include "engine/planner/rewrite/subquery_join.h"

#include "engine/logical/condition.h"
#include "engine/planner/estimate/estimate.h"
#include "engine/planner/rewrite/outer_values.h"
#include "exec/aggregate/aggregate_function.h"
#include "exec/window/window_function.h"

/* A join makes pairs some ten times more slowly than a subplan's scan rejects rows. */
#define MIN_PAIRING_KEY_VALUES 16

/* Indexing a row, or looking it up, costs about as much as this many of a subplan's scans of it. */
#define MIN_INDEXED_OUTER_ROWS 64

/* A series this long is meant to be left early. */
#define ENDLESS_SERIES_ROWS 1e9

/* The conditions of a subquery that name outer values. */
typedef struct Correlation {
    LogicalNode **base; /* what lies beneath them, if that names none; or NULL */
    bool is_liftable;   /* nothing else names any */
    bool has_key;       /* one equates an inner expression with an outer one */
    bool has_residual;  /* one relates inner and outer values in some other way */
    bool has_subquery;  /* in a key, which therefore cannot be put in a second place */
    uint32_t count;
    uint32_t nbounds;  /* inequalities between an inner expression and an outer one */
    uint32_t nupper;   /* of those that a join would index, the ones with the inner side below */
    double key_values; /* the most that a key has, of those that are columns of a table */
} Correlation;

/* Which side of a comparison is an inner one beside an outer one, or -1. */
static int
inner_operand(const Expr *comparison)
{
    uint32_t columns = HAS_LOCAL_COLUMN | HAS_OUTER_COLUMN;

    for (int side = 0; side < 2; side++)
        if ((expr_traits(comparison->args[side]) & columns) == HAS_LOCAL_COLUMN &&
            (expr_traits(comparison->args[1 - side]) & columns) == HAS_OUTER_COLUMN)
            return side;
    return -1;
}

/* Which side of the condition is the inner one of a key, or -1. */
static int
inner_side(const Expr *condition)
{
    return condition_is_equality(condition) ? inner_operand(condition) : -1;
}

static bool
works_row_by_row(const LogicalNode *node)
{
    return node->kind == NODE_FILTER || node->kind == NODE_MAP || node->kind == NODE_SORT;
}

static Status
count_bounds(MemoryContext *memory, const Expr *condition, Correlation *found)
{
    Exprs inequalities = {0};

    TRY(condition_add_inequalities(memory, &inequalities, condition));
    for (uint32_t i = 0; i < inequalities.count; i++) {
        const Expr *bound = inequalities.items[i];
        int side = inner_operand(bound);

        if (side >= 0 && found->nbounds++ < MAX_JOIN_BOUNDS)
            found->nupper += (bound->comparison <= COMPARE_LESS_EQUAL) == (side == 0);
    }
    return STATUS_OK;
}

static void
note_condition(Correlation *found, const Expr *condition)
{
    uint32_t both = HAS_OUTER_COLUMN | HAS_LOCAL_COLUMN;
    int side = inner_side(condition);
    const Expr *key = side >= 0 ? condition->args[side] : NULL;

    found->count += (expr_traits(condition) & HAS_OUTER_COLUMN) != 0;
    found->has_key |= key != NULL;
    found->has_subquery |= (expr_traits(key) & HAS_SUBQUERY) != 0;
    found->has_residual |= key == NULL && (expr_traits(condition) & both) == both;
    while (key != NULL && key->nargs == 1)
        key = key->args[0];
    if (key != NULL && expr_is_local_column(key) && column_of(key)->source->ninputs == 0 &&
        column_of(key)->source->kind != NODE_STORED)
        found->key_values = MAX(found->key_values, estimate_distinct(key));
    else if (key != NULL)
        found->key_values = MAX(found->key_values, MIN_PAIRING_KEY_VALUES);
}

static Status
find_correlation(MemoryContext *memory, LogicalNode **at, Correlation *found)
{
    uint32_t other_traits = 0;

    *found = (Correlation){0};
    for (; works_row_by_row(*at); at = &(*at)->inputs[0]) {
        LogicalNode *node = *at;

        if (node->kind != NODE_FILTER) {
            other_traits |= node_traits(node);
            continue;
        }
        TRY(conditions_split(memory, node->conditions, &node->conditions));
        for (uint32_t i = 0; i < node->conditions.count; i++) {
            note_condition(found, node->conditions.items[i]);
            TRY(count_bounds(memory, node->conditions.items[i], found));
        }
    }
    found->base = tree_traits(*at) & HAS_OUTER_COLUMN ? NULL : at;
    found->is_liftable = found->base != NULL && (other_traits & HAS_OUTER_COLUMN) == 0;
    return STATUS_OK;
}

/* Take out the conditions that find_correlation() saw. */
static Status
lift_conditions(MemoryContext *memory, LogicalNode *node, Exprs *lifted)
{
    for (; works_row_by_row(node); node = node->inputs[0]) {
        Exprs kept = {0};

        if (node->kind != NODE_FILTER)
            continue;
        for (uint32_t i = 0; i < node->conditions.count; i++) {
            const Expr *condition = node->conditions.items[i];

            TRY(exprs_add(memory, expr_traits(condition) & HAS_OUTER_COLUMN ? lifted : &kept,
                          condition));
        }
        node->conditions = kept;
    }
    return STATUS_OK;
}

/* Restate expressions that have left a subquery in terms of the query around it. */
static Status
restate_outside(MemoryContext *memory, const Expr *subquery, Exprs exprs)
{
    Columns outer = nested_of(subquery)->outer;

    for (uint32_t i = 0; i < outer.count; i++)
        outer.items[i]->replacement = subquery->args[i];
    for (uint32_t i = 0; i < exprs.count; i++)
        TRY(expr_substitute(memory, &exprs.items[i]));
    for (uint32_t i = 0; i < outer.count; i++)
        outer.items[i]->replacement = NULL;
    return STATUS_OK;
}

static bool
is_limit_of_at_least_one(const LogicalNode *node)
{
    const Expr *count = node->kind == NODE_LIMIT ? node->limit.count : NULL;

    return count != NULL && node->limit.offset == NULL && count->kind == EXPR_CONSTANT &&
           count->constant.type == TYPE_INTEGER && count->constant.integer != 0;
}

static bool
has_group_keys(const LogicalNode *node)
{
    for (uint32_t i = 0; i < node->columns.count; i++)
        if (node->columns.items[i]->is_key)
            return true;
    return false;
}

/* Skip what cannot change whether there is a row. */
static LogicalNode **
existence_core(LogicalNode **at)
{
    while ((*at)->kind == NODE_MAP || (*at)->kind == NODE_SORT || is_limit_of_at_least_one(*at) ||
           ((*at)->kind == NODE_AGGREGATE && has_group_keys(*at)))
        at = &(*at)->inputs[0];
    return at;
}

/* Group by the inner side of each key among `conditions`, which then name the groups' keys. */
static Status
group_by_keys(MemoryContext *memory, LogicalNode *aggregate, Exprs conditions)
{
    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *condition = conditions.items[i], *inner;
        int side = inner_side(condition);
        LogicalColumn *key;

        if (side < 0)
            continue;
        inner = condition->args[side];
        TRY_ALLOC(key,
                  column_computed(memory, aggregate,
                                  inner->kind == EXPR_COLUMN ? inner->column.name : NULL, inner));
        key->table = inner->kind == EXPR_COLUMN ? column_of(inner)->table : NULL;
        key->is_key = true;
        TRY_ALLOC(conditions.items[i], expr_compare(memory, condition->comparison,
                                                    condition->args[1 - side], &key->expr));
    }
    return STATUS_OK;
}

/* Its arguments are left for the caller to fill. */
static Status
add_plain_call(MemoryContext *memory, LogicalNode *node, LogicalCall call, LogicalColumn **column)
{
    TRY_ALLOC(*column, column_new(memory, node, call.syntax->name));
    TRY_ALLOC((*column)->call, context_copy(memory, &call, sizeof call));
    (*column)->inputs.count = call.nargs + CALL_NEXTRAS;
    TRY_NEW_ARRAY((*column)->inputs.items, (*column)->inputs.count, memory);
    return STATUS_OK;
}

/* A LIMIT or OFFSET that is absent or a plain count, as that count; otherwise -1. */
static int64_t
plain_count(const Expr *count)
{
    if (count == NULL)
        return 0;
    return count->kind == EXPR_CONSTANT && count->constant.type == TYPE_INTEGER &&
                   count->constant.integer <= INT32_MAX
               ? count->constant.integer
               : -1;
}

static bool
is_top_of_sort(const LogicalNode *node)
{
    return node->kind == NODE_LIMIT && node->inputs[0]->kind == NODE_SORT &&
           plain_count(node->limit.count) > 0 && plain_count(node->limit.offset) >= 0;
}

/* Turn the LIMIT at *at into conditions on the rows' numbers, which start anew for each key. */
static Status
number_by_keys(MemoryContext *memory, LogicalNode **at, Exprs conditions)
{
    static const AstCall syntax = {.name = "row_number"};
    static const AstWindow frame = {.start.kind = AST_UNBOUNDED_PRECEDING,
                                    .end.kind = AST_CURRENT_ROW};
    int64_t count = plain_count((*at)->limit.count), skip = plain_count((*at)->limit.offset);
    LogicalNode *sort = (*at)->inputs[0], *window;
    const LogicalOrder *order = &sort->sort.order;
    LogicalColumn *number;

    TRY_ALLOC(window, node_above(memory, NODE_WINDOW, sort->inputs[0]));
    for (uint32_t i = 0; i < conditions.count; i++) {
        int side = inner_side(conditions.items[i]);

        if (side >= 0)
            TRY(exprs_add(memory, &window->window.partition, conditions.items[i]->args[side]));
    }
    for (uint32_t i = 0; i < order->keys.count; i++)
        TRY(exprs_add(memory, &window->window.order.keys, order->keys.items[i]));
    window->window.order.syntax = order->syntax;
    TRY(add_plain_call(memory, window,
                       (LogicalCall){.window = window_function_lookup(syntax.name),
                                     .syntax = &syntax,
                                     .frame = &frame},
                       &number));
    TRY(exprs_add(memory, &conditions,
                  expr_compare(memory, COMPARE_LESS_EQUAL, &number->expr,
                               expr_constant(memory, value_integer(skip + count)))));
    if (skip > 0)
        TRY(exprs_add(memory, &conditions,
                      expr_compare(memory, COMPARE_GREATER, &number->expr,
                                   expr_constant(memory, value_integer(skip)))));
    TRY_ALLOC(sort->inputs[0], node_filter(memory, window, conditions));
    *at = sort;
    return STATUS_OK;
}

/*
 * Bring the keys up through GROUP BY, DISTINCT and LIMIT, by doing those for every key at once. The
 * tree keeps its meaning, whether or not it is joined afterwards.
 */
static Status
hoist_keys(MemoryContext *memory, LogicalNode **at)
{
    Exprs conditions = {0};
    Correlation found;
    LogicalNode *node = *at;
    bool groups = node->kind == NODE_AGGREGATE && has_group_keys(node);

    if (!works_row_by_row(node) && !groups && !is_top_of_sort(node))
        return STATUS_OK;
    TRY(hoist_keys(memory, &node->inputs[0]));
    if (works_row_by_row(node) || (node_traits(node) & HAS_OUTER_COLUMN) != 0)
        return STATUS_OK;
    TRY(find_correlation(memory, &node->inputs[0], &found));
    if (!found.is_liftable || !found.has_key || found.has_residual || found.has_subquery)
        return STATUS_OK;
    TRY(lift_conditions(memory, node->inputs[0], &conditions));
    if (!groups)
        return number_by_keys(memory, at, conditions);
    TRY(group_by_keys(memory, node, conditions));
    TRY_ALLOC(*at, node_filter(memory, node, conditions));
    return STATUS_OK;
}

static Status
add_join(OuterQuery *query, JoinKind kind, LogicalNode *right, Exprs conditions)
{
    TRY_ALLOC(query->input, node_join(query->memory, kind, query->input, right, conditions));
    return STATUS_OK;
}

static bool
may_be_endless(const LogicalNode *node)
{
    for (uint32_t i = 0; i < node->ninputs; i++)
        if (may_be_endless(node->inputs[i]))
            return true;
    if (node->kind == NODE_SERIES)
        return estimate_rows(node) >= ENDLESS_SERIES_ROWS;
    return (node->kind == NODE_STORED ? node->stored->root : node)->kind == NODE_RECURSION;
}

/* A join reads all of `inner`, where a subplan skips groups of rows and stops at a match. */
static bool
repays_range_index(const OuterQuery *query, const LogicalNode *inner)
{
    return !may_be_endless(inner) && estimate_likely_rows(query->rows, query->conditions) >=
                                         MIN(MIN_INDEXED_OUTER_ROWS, estimate_most_rows(inner));
}

Status
join_matches(OuterQuery *query, const Expr *expr, JoinKind kind, bool *joined)
{
    MemoryContext *memory = query->memory;
    NestedQuery *nested = nested_of(expr);
    bool is_in = nested->subquery.kind == SUBQUERY_IN;
    LogicalNode **core = is_in ? &nested->root : existence_core(&nested->root);
    Exprs conditions = {0};
    Correlation found;
    bool has_few_pairs;

    TRY(hoist_keys(memory, core));
    TRY(find_correlation(memory, core, &found));

    /* One bound leaves half of all pairs, which does no harm only if the first is a match. */
    has_few_pairs = found.nbounds > 1 || (found.nbounds == 1 && found.count == 1 && !is_in);
    *joined = found.is_liftable && (found.has_key || (is_in && kind != JOIN_ANTI) ||
                                    (has_few_pairs && repays_range_index(query, *core)));
    if (!*joined)
        return STATUS_OK;
    TRY(lift_conditions(memory, *core, &conditions));
    TRY(restate_outside(memory, expr, conditions));
    if (is_in) {
        const Expr *match =
            expr_compare(memory, COMPARE_EQUAL, expr->args[expr->nargs - 1], &nested->output->expr);

        if (kind == JOIN_ANTI)
            match = expr_not(memory, expr_unary(memory, EXPR_IS_TRUE, expr_not(memory, match)));
        TRY(exprs_add(memory, &conditions, match));
    }
    return add_join(query, kind, *core, conditions);
}

/* Give the subquery's rows the outer values beside them, and group by those. */
static Status
group_by_outer_values(OuterQuery *query, const Expr *subquery, LogicalNode **base,
                      LogicalNode *aggregate, Exprs *conditions)
{
    MemoryContext *memory = query->memory;
    LogicalNode *values;

    TRY(outer_values_create(memory, subquery, query->rows, query->conditions, &values, conditions));
    TRY_ALLOC(*base, node_join(memory, JOIN_INNER, *base, values, (Exprs){0}));
    for (uint32_t i = 0; i < conditions->count; i++) {
        const Expr *value = &values->columns.items[i]->expr;
        LogicalColumn *key;

        TRY_ALLOC(key, column_computed(memory, aggregate, value->column.name, value));
        key->is_key = true;
        TRY_ALLOC(conditions->items[i],
                  expr_compare(memory, COMPARE_IS, conditions->items[i], &key->expr));
    }
    return STATUS_OK;
}

/* Where the left join finds no group, count() must still be 0 and total() 0.0. */
static Status
restore_empty_results(void *memory, const Expr *expr, const Expr **replacement)
{
    const LogicalCall *call = expr->kind == EXPR_COLUMN ? column_of(expr)->call : NULL;
    AggregateKind kind;

    if (call == NULL)
        return STATUS_OK;
    kind = call->aggregate->kind;
    if (kind == AGGREGATE_COUNT || kind == AGGREGATE_TOTAL)
        TRY_ALLOC(*replacement,
                  expr_binary(memory, EXPR_COALESCE, expr,
                              expr_constant(memory, kind == AGGREGATE_COUNT ? value_integer(0)
                                                                            : value_real(0))));
    return STATUS_OK;
}

/* The aggregate without keys that yields the one row of `root`, and the result over it; or NULL. */
static LogicalNode *
sole_row_aggregate(LogicalNode *root, const LogicalColumn *output, const Expr **result)
{
    *result = &output->expr;
    if (root->kind == NODE_MAP) {
        if (output->source == root)
            *result = output->inputs.items[0];
        root = root->inputs[0];
    }
    return root->kind == NODE_AGGREGATE && !has_group_keys(root) ? root : NULL;
}

/* A range index yields its rows in an order of its own. */
static bool
ignores_order(const LogicalNode *aggregate)
{
    for (uint32_t i = 0; aggregate != NULL && i < aggregate->columns.count; i++) {
        const LogicalCall *call = aggregate->columns.items[i]->call;

        if (call == NULL || call->aggregate->kind == AGGREGATE_CONCAT)
            return false;
    }
    return aggregate != NULL;
}

/* A subquery that is no aggregate yields its first row, which is what a bare column does. */
Status
join_scalar(OuterQuery *query, const Expr *expr, const Expr **replacement)
{
    MemoryContext *memory = query->memory;
    NestedQuery *nested = nested_of(expr);
    LogicalNode **root =
        is_limit_of_at_least_one(nested->root) ? &nested->root->inputs[0] : &nested->root;
    const Expr *result;
    LogicalNode *aggregate = sole_row_aggregate(*root, nested->output, &result);
    LogicalNode **rows = aggregate != NULL ? &aggregate->inputs[0] : root;
    Exprs conditions = {0};
    Correlation found;
    bool has_only_keys, has_few_pairs;

    TRY(hoist_keys(memory, rows));
    TRY(find_correlation(memory, rows, &found));
    if (found.base == NULL)
        return STATUS_OK;
    has_only_keys = found.has_key && found.is_liftable && !found.has_residual &&
                    (aggregate == NULL || (node_traits(aggregate) & HAS_OUTER_COLUMN) == 0);

    /* Every pair is made, and bounds leave few only if they close in from both sides. */
    has_few_pairs = found.has_key
                        ? found.key_values >= MIN_PAIRING_KEY_VALUES
                        : found.nbounds > 1 && found.nupper == 1 && ignores_order(aggregate) &&
                              repays_range_index(query, *found.base);
    if (!has_only_keys && (!has_few_pairs || !outer_rows_can_be_copied(query->rows)))
        return STATUS_OK;
    if (aggregate != NULL) {
        TRY(expr_rewrite(memory, &result, restore_empty_results, memory));
    } else {
        aggregate = node_above(memory, NODE_AGGREGATE, *rows);
        TRY_ALLOC(result,
                  column_expr(column_computed(memory, aggregate, nested->output->expr.column.name,
                                              &nested->output->expr)));
    }
    if (has_only_keys) {
        TRY(lift_conditions(memory, *rows, &conditions));
        TRY(group_by_keys(memory, aggregate, conditions));
        TRY(restate_outside(memory, expr, conditions));
    } else {
        TRY(group_by_outer_values(query, expr, found.base, aggregate, &conditions));
    }
    TRY(restate_outside(memory, expr, (Exprs){&result, 1}));
    *replacement = result;
    return add_join(query, JOIN_LEFT, aggregate, conditions);
}

/* Join `scalar`, whose outer values are the first arguments of `expr`. */
static Status
join_as_scalar(OuterQuery *query, const Expr *expr, NestedQuery scalar, const Expr **replacement)
{
    Expr call = *expr;

    call.subquery = &scalar.subquery;
    call.nargs = scalar.outer.count;
    return join_scalar(query, &call, replacement);
}

/*
 * x IN (SELECT y ...) is told by (SELECT max(coalesce(x = y, 0.5)) ...): 1 is true, 0.5 is NULL,
 * and 0 or no row is false.
 */
static Status
join_closest_match(OuterQuery *query, const Expr *expr, const Expr **replacement)
{
    static const AstCall syntax = {.name = "max"};
    MemoryContext *memory = query->memory;
    NestedQuery *nested = nested_of(expr);
    const Expr *unknown = expr_constant(memory, value_real(0.5)), *closest = NULL;
    LogicalColumn *value = column_new(memory, NULL, NULL);
    NestedQuery scalar = {0};
    Expr *choice;

    for (uint32_t i = 0; i < nested->outer.count; i++)
        TRY(columns_add(memory, &scalar.outer, nested->outer.items[i]));
    TRY(columns_add(memory, &scalar.outer, value));
    TRY(hoist_keys(memory, &nested->root));
    TRY_ALLOC(scalar.root, node_above(memory, NODE_AGGREGATE, nested->root));
    TRY(add_plain_call(
        memory, scalar.root,
        (LogicalCall){aggregate_function_lookup(syntax.name), .syntax = &syntax, .nargs = 1},
        &scalar.output));
    TRY_ALLOC(scalar.output->inputs.items[0],
              expr_binary(memory, EXPR_COALESCE,
                          expr_compare(memory, COMPARE_EQUAL, &value->expr, &nested->output->expr),
                          unknown));
    TRY(join_as_scalar(query, expr, scalar, &closest));
    if (closest == NULL)
        return STATUS_OK;
    TRY_ALLOC(choice, expr_new(memory, EXPR_CASE, 3));
    TRY_ALLOC(choice->args[0], expr_compare(memory, COMPARE_EQUAL, closest, unknown));
    TRY_ALLOC(choice->args[1], expr_constant(memory, value_null()));
    TRY_ALLOC(choice->args[2], expr_unary(memory, EXPR_IS_TRUE, closest));
    *replacement = choice;
    return STATUS_OK;
}

Status
join_membership(OuterQuery *query, const Expr *expr, const Expr **replacement)
{
    const NestedQuery *nested = nested_of(expr);
    const Expr *result, *sole = NULL;

    if (sole_row_aggregate(nested->root, nested->output, &result) == NULL)
        return join_closest_match(query, expr, replacement);
    TRY(join_as_scalar(query, expr, *nested, &sole));
    if (sole != NULL)
        TRY_ALLOC(*replacement,
                  expr_compare(query->memory, COMPARE_EQUAL, expr->args[expr->nargs - 1], sole));
    return STATUS_OK;
}
