/*
 * Unnesting: turning subqueries into joins, which run once and in parallel, and can spill.
 *
 * This file walks the tree, finds the subqueries in each node's expressions, and picks a kind of
 * join for each. subquery_join.c makes the join above the node's input, once decorrelate.c has
 * freed the subquery of the outer query's columns.
 *
 *   WHERE [NOT] EXISTS, WHERE [NOT] IN   a semi join, or an anti join
 *   EXISTS and IN elsewhere              a mark join, which adds a column: has the row a match?
 *   a scalar subquery                    a left join to its result for each correlated value
 *
 * So WHERE a.x > 0 OR EXISTS (SELECT 1 FROM b WHERE b.k = a.k) becomes
 *
 *     FILTER  a.x > 0 OR mark
 *      MARK JOIN  a.k = b.k
 *       SCAN a
 *       SCAN b
 *
 * A subquery that does not fit stays a subplan, which the executor runs for each row that asks.
 * That is always right, so every rule here may refuse.
 */
#include "engine/planner/rewrite/optimiser.h"

#include "engine/logical/condition.h"
#include "engine/planner/estimate/estimate.h"
#include "engine/planner/rewrite/subquery_join.h"
#include "exec/aggregate/functions/aggregate_function.h"

/* Each join makes the tree taller, and the planner recurses over it. */
#define MAX_TRIES_AT_NODE 32

/* An IN over fewer rows than this keeps its set in memory, and is tested inside the scan. */
#define MIN_MARK_JOIN_ROWS 20000

/* What the nodes above do with a tree. */
typedef struct TreeUse {
    bool repeats;     /* they run it many times */
    bool needs_order; /* their result depends on the order of its rows */
} TreeUse;

/* The subqueries of a node's expressions become joins above one of its inputs. */
typedef struct Unnesting {
    OuterQuery query;
    bool repeats; /* as in TreeUse */
    uint32_t ntries;
    uint32_t other_mark; /* labels a join's other input, whose columns are out of reach */
} Unnesting;

static bool
may_unnest(Unnesting *unnesting, const Expr *expr)
{
    uint32_t traits;
    bool names_other_input;

    if (expr->kind != EXPR_SUBQUERY || expr->subquery->is_volatile)
        return false;
    /* An uncorrelated subplan runs once a statement, but a join whenever its tree does. */
    if (nested_of(expr)->outer.count == 0 && unnesting->repeats)
        return false;
    traits = exprs_traits((Exprs){expr->args, expr->nargs});

    /* The arguments are the outer values and IN's left operand. To join, they must vary by row. */
    if ((traits & HAS_LOCAL_COLUMN) == 0 || (traits & NOT_REPEATABLE) != 0)
        return false;
    names_other_input = (expr_sources(expr, unnesting->other_mark) & 1) != 0;
    if (names_other_input || unnesting->ntries == MAX_TRIES_AT_NODE)
        return false;
    unnesting->ntries++;
    return true;
}

/* `truth_only` says that NULL and 0 would do equally well. */
static Status
replace_subquery(Unnesting *unnesting, const Expr *expr, bool truth_only, const Expr **replacement)
{
    const NestedQuery *nested = nested_of(expr);
    bool is_correlated = nested->outer.count > 0, joined;
    bool needs_nulls = nested->subquery.kind == SUBQUERY_IN && !truth_only;

    if (nested->subquery.kind == SUBQUERY_SCALAR)
        return join_scalar(&unnesting->query, expr, replacement);
    if (is_correlated && needs_nulls)
        return join_membership(&unnesting->query, expr, replacement);
    if (!is_correlated && estimate_most_rows(nested->root) < MIN_MARK_JOIN_ROWS)
        return STATUS_OK;
    /* A mark join knows IN's rules for NULL on one key only. A subplan's set knows them for rows.
     */
    if (needs_nulls && nested->subquery.compares_rows)
        return STATUS_OK;
    TRY(join_matches(&unnesting->query, expr, JOIN_MARK, &joined));
    if (!joined && is_correlated && nested->subquery.kind == SUBQUERY_IN)
        return join_membership(&unnesting->query, expr, replacement);
    if (joined) {
        unnesting->query.input->join.null_aware = needs_nulls;
        TRY_ALLOC(*replacement,
                  column_expr(column_new(unnesting->query.memory, unnesting->query.input, "mark")));
    }
    return STATUS_OK;
}

static Status
rewrite_value(void *unnesting, const Expr *expr, const Expr **replacement)
{
    return may_unnest(unnesting, expr) ? replace_subquery(unnesting, expr, false, replacement)
                                       : STATUS_OK;
}

/* Only truth matters down through the ANDs and ORs of a condition, but values do below those. */
static Status
rewrite_condition(void *state, const Expr *expr, const Expr **replacement)
{
    Unnesting *unnesting = state;

    if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
        return STATUS_OK;
    if (may_unnest(unnesting, expr))
        TRY(replace_subquery(unnesting, expr, true, replacement));
    if (*replacement != NULL)
        return STATUS_OK;
    *replacement = expr;
    return expr_rewrite(unnesting->query.memory, replacement, rewrite_value, unnesting);
}

/* A conjunct that becomes a semi or anti join leaves the filter. */
static Status
unnest_filter(Unnesting *unnesting, LogicalNode *filter)
{
    MemoryContext *memory = unnesting->query.memory;
    Exprs conditions;

    TRY(conditions_split(memory, filter->conditions, &conditions));
    filter->conditions = (Exprs){0};
    unnesting->query.conditions = conditions;
    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *condition = conditions.items[i];
        const Expr *core = condition->kind == EXPR_NOT ? condition->args[0] : condition;
        bool joined = false;

        if (may_unnest(unnesting, core) && core->subquery->kind != SUBQUERY_SCALAR)
            TRY(join_matches(&unnesting->query, core, core == condition ? JOIN_SEMI : JOIN_ANTI,
                             &joined));
        if (joined)
            continue;
        TRY(expr_rewrite(memory, &condition, rewrite_condition, unnesting));
        TRY(exprs_add(memory, &filter->conditions, condition));
    }
    return STATUS_OK;
}

/* A join would lose the order that a subquery in FROM was given. */
static bool
is_ordered(const LogicalNode *node)
{
    while (node->kind == NODE_FILTER || node->kind == NODE_MAP || node->kind == NODE_LIMIT ||
           node->kind == NODE_STORED)
        node = node->kind == NODE_STORED ? node->stored->root : node->inputs[0];
    return node->kind == NODE_SORT;
}

static Status
unnest_over_input(Optimiser *optimiser, LogicalNode *node, uint32_t index, TreeUse use)
{
    LogicalNode *input = node->inputs[index];
    Unnesting unnesting = {.query = {optimiser->memory, &optimiser->settings->fast_paths,
                                     optimiser->marks, optimiser->tells_zeros_apart, .rows = input,
                                     .input = input},
                           .repeats = use.repeats,
                           .other_mark = marks_reserve(optimiser->marks, 1)};

    if ((node_traits(node) & HAS_SUBQUERY) == 0 || (use.needs_order && is_ordered(input)))
        return STATUS_OK;
    if (node->kind == NODE_JOIN) {
        node_mark(node->inputs[1 - index], unnesting.other_mark);
        TRY(exprs_rewrite(optimiser->memory, node->conditions, rewrite_condition, &unnesting));
    } else if (node->kind == NODE_FILTER) {
        TRY(unnest_filter(&unnesting, node));
    } else {
        TRY(node_rewrite(optimiser->memory, node, rewrite_value, &unnesting));
    }
    node->inputs[index] = unnesting.query.input;
    return STATUS_OK;
}

/* LIMIT, group_concat() and bare columns depend on the order of the rows. Others pass it on. */
static bool
needs_input_order(const LogicalNode *node, bool output_order_matters)
{
    if (node->kind != NODE_AGGREGATE)
        return node->kind == NODE_LIMIT || (output_order_matters && node->kind != NODE_SORT);
    for (uint32_t i = 0; i < node->columns.count; i++) {
        const LogicalColumn *column = node->columns.items[i];

        if (column->call != NULL ? column->call->aggregate->order_matters : !column->is_key)
            return true;
    }
    return output_order_matters && node->columns.count > 0 && node->columns.items[0]->call == NULL;
}

/*
 * A WITH query is stored if it would otherwise run more than once. But a recursion with one reader
 * is not, since it may be endless and rely on that reader to stop it.
 */
static bool
is_worth_storing(const StoredResult *stored, bool repeats)
{
    return stored->nreaders > 1 || stored->must_store ||
           (repeats && stored->root->kind != NODE_RECURSION);
}

/* The reader becomes a node that only renames the columns of the tree. */
static Status
inline_stored(MemoryContext *memory, LogicalNode *reader)
{
    const StoredResult *stored = reader->stored;

    reader->kind = NODE_MAP;
    for (uint32_t i = 0; i < reader->columns.count; i++)
        TRY(exprs_add(memory, &reader->columns.items[i]->inputs, &stored->outputs.items[i]->expr));
    return node_add_input(memory, reader, stored->root);
}

static Status
unnest_tree(Optimiser *optimiser, LogicalNode *node, TreeUse use)
{
    bool computes = node->kind == NODE_FILTER || node->kind == NODE_MAP ||
                    node->kind == NODE_JOIN || node->kind == NODE_AGGREGATE ||
                    node->kind == NODE_WINDOW;

    if (node->kind == NODE_STORED && !is_worth_storing(node->stored, use.repeats))
        TRY(inline_stored(optimiser->memory, node));
    use.needs_order = needs_input_order(node, use.needs_order);
    if (computes && optimiser->has_subqueries &&
        fast_path_take(&optimiser->settings->fast_paths, FAST_UNNESTING)) {
        for (uint32_t i = 0; i < node->ninputs; i++)
            TRY(unnest_over_input(optimiser, node, i, use));
    }
    for (uint32_t i = 0; i < node->ninputs; i++) {
        /* The second input of a recursion is its step, which runs again and again. */
        use.repeats |= node->kind == NODE_RECURSION && i == 1;
        TRY(unnest_tree(optimiser, node->inputs[i], use));
    }
    return STATUS_OK;
}

Status
unnest(Optimiser *optimiser, LogicalNode *root, bool repeats)
{
    return unnest_tree(optimiser, root, (TreeUse){.repeats = repeats, .needs_order = true});
}
