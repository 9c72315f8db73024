/*
 * Decorrelation, after Neumann and Kemper, "Unnesting Arbitrary Queries", BTW 2015.
 *
 * A subquery is correlated if it names outer values ($1, $2), which are columns of the query around
 * it. One walk, from the leaves up, takes every such name out of its tree. The conditions that name
 * outer values are pulled up, and whatever reaches the top becomes the condition of a join.
 *
 * Any condition can be pulled through a filter, a map, a sort or an inner join. The other nodes
 * work on sets of rows, and only a key can pass them: an equality of an inner expression with an
 * outer one. The node then does its work for each value of that inner expression by itself.
 *
 *     an aggregate groups by it          a limit numbers its rows (as_window.h)
 *     a window is partitioned by it      an append takes it from every input as one more column
 *
 *     before, for each $1                     after, once, with the condition $1 = k
 *     FILTER  n = 2                           FILTER  n = 2
 *      WINDOW  n: rank() by x                  WINDOW  n: rank() for each k, by x
 *       FILTER  k = $1                          SCAN b
 *        SCAN b
 *
 * Where that is not enough, because a condition such as x < $2 meets an aggregate, or a map
 * computes x + $2, join_outer_values() joins the rows to a list of all the outer values that occur
 * (outer_values.h). Those are then columns like any other, and `$2 IS column` is a key.
 *
 * That join makes every pair that the conditions allow, which may cost more than a subplan would.
 * So the walk runs twice: first as a trial, which changes nothing and may refuse.
 *
 * The one run also does the work for keys that no outer row asks about, and so meets their errors.
 * A subquery that can fail is therefore rewritten only in the plainest shapes: see suits_failure().
 */
#include "engine/planner/rewrite/decorrelate.h"

#include "engine/logical/condition.h"
#include "engine/planner/estimate/estimate.h"
#include "engine/planner/joins/join_conditions.h"
#include "engine/planner/rewrite/as_window.h"
#include "engine/planner/rewrite/can_fail.h"
#include "engine/planner/rewrite/optimiser.h"
#include "exec/aggregate/functions/aggregate_function.h"

/* A join makes pairs some ten times more slowly than a subplan's scan rejects rows. */
#define MIN_PAIRING_KEY_VALUES 16

/* Indexing a row, or looking it up, costs about as much as this many of a subplan's scans of it. */
#define MIN_INDEXED_OUTER_ROWS 64

/* Pairing an outer value with so few rows costs less than starting a subplan. */
#define MAX_PAIRED_ROWS 16

/* Each list of outer values runs a copy of the outer query. */
#define MAX_VALUE_LISTS 8

/* A source of this many rows is not meant to be read to its end. */
#define ENDLESS_ROWS 1e9

typedef struct Decorrelation {
    MemoryContext *memory;
    const OuterQuery *query;
    const Expr *subquery;
    bool is_trial;
    bool can_fail;
    Exprs above; /* the conditions of a filter higher up, which pushdown will bring to this node */

    /* What the trial finds out. */
    bool is_refused;
    bool has_link;       /* some list of outer values is joined by more than a cross product */
    bool has_spans;      /* a bound has become spans, whose join is known to pay */
    bool may_stop_early; /* a subplan need not read some input to its end */
    uint32_t nvalue_lists;
} Decorrelation;

/* What has been pulled up out of a tree. */
typedef struct Correlation {
    Exprs conditions; /* see condition_is_correlation_key() */

    /*
     * The tree has the outer values as columns. The conditions are then just the keys that say so,
     * starting with one for each value. A trial leaves them out.
     */
    bool has_values;
} Correlation;

static Status pull_up(Decorrelation *self, LogicalNode **at, bool order_matters,
                      Correlation *pulled);

static bool
is_correlated(const Correlation *pulled)
{
    return pulled->has_values || pulled->conditions.count > 0;
}

static bool
names_outer_values(const LogicalNode *node)
{
    return (node_traits(node) & HAS_OUTER_COLUMN) != 0;
}

/* ---- What pays */

static bool
may_be_endless(const LogicalNode *node)
{
    for (uint32_t i = 0; i < node->ninputs; i++)
        if (may_be_endless(node->inputs[i]))
            return true;
    if (node_reads_source(node, SOURCE_MAY_BE_ENDLESS))
        return node->read.source->nrows >= ENDLESS_ROWS;
    return (node->kind == NODE_STORED ? node->stored->root : node)->kind == NODE_RECURSION;
}

static double
likely_outer_rows(const Decorrelation *self)
{
    return estimate_likely_rows(self->query->rows, self->query->conditions);
}

/* An index reads all of `inner`, where a subplan skips groups of rows and stops at a match. */
static bool
index_pays(const Decorrelation *self, const LogicalNode *inner)
{
    return !may_be_endless(inner) &&
           likely_outer_rows(self) >= MIN(MIN_INDEXED_OUTER_ROWS, estimate_most_rows(inner));
}

/* Of the key that has most. Only a leaf has estimates this early, so any other key has enough. */
static double
estimate_key_values(const JoinConditions *links)
{
    double most = 0;

    for (uint32_t i = 0; i < links->nkeys; i++) {
        const Expr *key = links->keys[i].probe;
        const LogicalNode *source;

        while (key->nargs == 1)
            key = key->args[0];
        source = expr_is_local_column(key) ? column_of(key)->source : NULL;
        most = MAX(most, source == NULL || source->ninputs > 0 || source->kind == NODE_STORED
                             ? MIN_PAIRING_KEY_VALUES
                             : estimate_distinct(key));
    }
    return most;
}

static Status
add_conditions_on(const Decorrelation *self, LogicalNode *rows, Exprs candidates, Exprs *conditions)
{
    uint32_t mark = marks_reserve(self->query->marks, 1);

    node_mark(rows, mark);
    TRY(conditions_split(self->memory, candidates, &candidates));
    for (uint32_t i = 0; i < candidates.count; i++)
        if (expr_sources(candidates.items[i], mark) & 1)
            TRY(exprs_add(self->memory, conditions, candidates.items[i]));
    return STATUS_OK;
}

/* The pairs must be few. An index of bounds or of an OR also gives them an order of its own. */
static Status
judge_pairing(Decorrelation *self, LogicalNode *rows, Exprs pulled, bool order_matters)
{
    JoinConditions links;
    Exprs conditions;
    bool is_indexed, is_tiny;

    TRY(conditions_split(self->memory, pulled, &conditions));
    TRY(add_conditions_on(self, rows, self->above, &conditions));
    TRY(join_conditions_classify(self->memory, conditions, SIDES_OF_SUBQUERY, &links));
    is_indexed =
        (join_conditions_form_band(&links) || (links.nalternatives > 0 && !self->can_fail)) &&
        !order_matters && index_pays(self, rows);
    is_tiny = estimate_most_rows(rows) <= (order_matters ? 1 : MAX_PAIRED_ROWS);
    self->has_link |= links.nkeys > 0 || is_indexed;
    self->is_refused |=
        estimate_key_values(&links) < MIN_PAIRING_KEY_VALUES && !is_indexed && !is_tiny;
    return STATUS_OK;
}

/* The same for the join that the conditions at the top will make. One match may be enough. */
static Status
judge_join(Decorrelation *self, const LogicalNode *root, const Correlation *pulled, SubqueryUse use)
{
    JoinConditions links;
    bool has_few_pairs;

    TRY(join_conditions_classify(self->memory, pulled->conditions, SIDES_OF_SUBQUERY, &links));

    /* One bound leaves half of all pairs, and will do only if the first of those is a match. */
    has_few_pairs = (links.nalternatives > 0 && !self->can_fail) || links.nbounds > 1 ||
                    (links.nbounds == 1 && pulled->conditions.count == 1 &&
                     self->subquery->subquery->kind == SUBQUERY_EXISTS);
    if (pulled->has_values)
        self->is_refused |= !self->has_link;
    else if (links.nkeys == 0 && !use.has_own_key && !self->has_spans)
        self->is_refused |= !has_few_pairs || !index_pays(self, root);
    self->is_refused |= self->may_stop_early && may_be_endless(root);
    self->is_refused |= self->nvalue_lists > MAX_VALUE_LISTS ||
                        (self->nvalue_lists > 0 && !outer_rows_can_be_copied(self->query->rows));
    return STATUS_OK;
}

/*
 * Whether conditions may be pulled through the node although the subquery can fail. These shapes
 * are too common to leave quadratic for that, and docs/sql.md warns of them.
 */
static bool
suits_failure(const Decorrelation *self, const LogicalNode *node, const Correlation *pulled)
{
    if (node_has_group_keys(node) ||
        (node->kind == NODE_LIMIT && node->inputs[0]->kind == NODE_SORT))
        return !pulled->has_values || self->subquery->subquery->kind == SUBQUERY_SCALAR;
    return node->kind == NODE_FILTER || node->kind == NODE_MAP || node->kind == NODE_SORT;
}

/* ---- Outer values as columns */

/* `values` has an expression for each outer value of the subquery, and perhaps more. */
static Status
substitute(MemoryContext *memory, const Expr *subquery, const Expr *const *values, Exprs exprs)
{
    Columns outer = nested_of(subquery)->outer;

    for (uint32_t i = 0; i < outer.count; i++)
        outer.items[i]->replacement = values[i];
    for (uint32_t i = 0; i < exprs.count; i++)
        TRY(expr_substitute(memory, &exprs.items[i]));
    for (uint32_t i = 0; i < outer.count; i++)
        outer.items[i]->replacement = NULL;
    return STATUS_OK;
}

Status
restate_outside(MemoryContext *memory, const Expr *subquery, Exprs exprs)
{
    return substitute(memory, subquery, subquery->args, exprs);
}

/* Restate the expressions over the columns that the tree beneath has for the outer values. */
static Status
restate_exprs(const Decorrelation *self, const Correlation *pulled, Exprs exprs)
{
    Exprs columns = {0};

    if (self->is_trial || (exprs_traits(exprs) & HAS_OUTER_COLUMN) == 0)
        return STATUS_OK;
    TRY(outer_values_spell(self->query, self->subquery, pulled->conditions, &columns));
    return substitute(self->memory, self->subquery, columns.items, exprs);
}

static Status
restate_node(const Decorrelation *self, const Correlation *pulled, const LogicalNode *node)
{
    for (uint32_t i = 0; i < node_count_expr_lists(node); i++)
        TRY(restate_exprs(self, pulled, node_expr_list(node, i)));
    return STATUS_OK;
}

/* Make a list of the outer values, and restate the pulled conditions over it, as *links. */
static Status
list_outer_values(Decorrelation *self, Correlation *pulled, LogicalNode **values, Exprs *links)
{
    *links = pulled->conditions;
    *pulled = (Correlation){.has_values = true};
    self->nvalue_lists++;
    if (self->is_trial)
        return STATUS_OK;
    TRY(outer_values_create(self->query, self->subquery, values, &pulled->conditions));
    return restate_exprs(self, pulled, *links);
}

/* Give the tree the outer values as columns. The join goes beneath any sort, to keep its order. */
static Status
join_outer_values(Decorrelation *self, LogicalNode **at, bool order_matters, Correlation *pulled)
{
    LogicalNode **base = at, *values;
    Exprs links;

    if (pulled->has_values)
        return STATUS_OK;
    while ((*base)->kind == NODE_FILTER || (*base)->kind == NODE_MAP ||
           (*base)->kind == NODE_SORT) {
        order_matters &= (*base)->kind != NODE_SORT;
        base = &(*base)->inputs[0];
    }
    if (self->is_trial)
        TRY(judge_pairing(self, *base, pulled->conditions, order_matters));
    TRY(list_outer_values(self, pulled, &values, &links));
    if (self->is_trial)
        return STATUS_OK;
    TRY_ALLOC(*base, node_join(self->memory, JOIN_INNER, *base, values, (Exprs){0}));
    TRY_ALLOC(*at, node_filter(self->memory, *at, links));
    return STATUS_OK;
}

/* Free the node's own expressions of outer values, which its first input must then have. */
static Status
supply_outer_values(Decorrelation *self, LogicalNode *node, bool order_matters, Correlation *pulled)
{
    if (!names_outer_values(node))
        return STATUS_OK;
    TRY(join_outer_values(self, &node->inputs[0], order_matters, pulled));
    return restate_node(self, pulled, node);
}

/* ---- Conditions and keys */

/* Where an earlier key has the same outer operand, make *key an equality of the two inner ones. */
static Status
link_to_earlier_key(MemoryContext *memory, Exprs earlier, const Expr **key)
{
    for (uint32_t i = 0; i < earlier.count; i++) {
        const Expr *other = earlier.items[i];

        if (!condition_is_correlation_key(other) || (expr_traits(other) & NOT_REPEATABLE) != 0 ||
            !expr_equal(other->args[KEY_OUTER], (*key)->args[KEY_OUTER]))
            continue;
        TRY_ALLOC(*key, expr_compare(memory, (*key)->comparison, other->args[KEY_INNER],
                                     (*key)->args[KEY_INNER]));
        break;
    }
    return STATUS_OK;
}

/*
 * Pull up those of the conditions that name outer values, and add the others to *kept. Of the keys
 * a.k = $1 and b.k = $1 the second is kept as a.k = b.k, or nothing would be left to join b to a.
 */
static Status
pull_conditions(MemoryContext *memory, Exprs conditions, Correlation *pulled, Exprs *kept)
{
    TRY(conditions_split(memory, conditions, &conditions));
    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *condition = conditions.items[i], *mirrored;

        if (condition_is_equality(condition)) {
            TRY_ALLOC(mirrored, expr_compare(memory, condition->comparison, condition->args[1],
                                             condition->args[0]));
            condition = condition_is_correlation_key(mirrored) ? mirrored : condition;
        }
        if (condition_is_correlation_key(condition))
            TRY(link_to_earlier_key(memory, pulled->conditions, &condition));
        TRY(exprs_add(memory,
                      expr_traits(condition) & HAS_OUTER_COLUMN ? &pulled->conditions : kept,
                      condition));
    }
    return STATUS_OK;
}

/* For a filter, or an inner join. */
static Status
pull_own_conditions(Decorrelation *self, LogicalNode *node, Correlation *pulled)
{
    Exprs kept = {0};

    if (pulled->has_values || !names_outer_values(node))
        return restate_node(self, pulled, node);
    TRY(pull_conditions(self->memory, node->conditions, pulled, &kept));
    if (!self->is_trial)
        node->conditions = kept;
    return STATUS_OK;
}

/* Besides keys, those that name no inner column pass a node that works on sets of rows. */
static bool
can_pass_sets(const Correlation *pulled)
{
    for (uint32_t i = 0; i < pulled->conditions.count; i++) {
        const Expr *condition = pulled->conditions.items[i];

        if (!condition_is_correlation_key(condition) &&
            (expr_traits(condition) & HAS_LOCAL_COLUMN) != 0)
            return false;
    }
    return true;
}

/* Whether two trees have only keys, and those differ in nothing but their inner operands. */
static bool
have_same_keys(const Correlation *a, const Correlation *b)
{
    if (a->has_values || b->has_values || a->conditions.count != b->conditions.count)
        return false;
    for (uint32_t i = 0; i < a->conditions.count; i++) {
        const Expr *x = a->conditions.items[i], *y = b->conditions.items[i];

        if (!condition_is_correlation_key(x) || !condition_is_correlation_key(y) ||
            x->comparison != y->comparison || !expr_equal(x->args[KEY_OUTER], y->args[KEY_OUTER]) ||
            (expr_traits(x) & NOT_REPEATABLE) != 0)
            return false;
    }
    return true;
}

/* Have `node` compute the inner operand of each key, which from then on names that column. */
static Status
define_keys_in(MemoryContext *memory, LogicalNode *node, Exprs conditions)
{
    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *key = conditions.items[i];
        LogicalColumn *column;

        if (!condition_is_correlation_key(key))
            continue;
        TRY_ALLOC(column,
                  column_standing_for(memory, node, key->args[KEY_INNER], key->args[KEY_INNER]));
        column->is_key = node->kind == NODE_AGGREGATE;
        TRY_ALLOC(conditions.items[i],
                  expr_compare(memory, key->comparison, key->args[KEY_OUTER], &column->expr));
    }
    return STATUS_OK;
}

/* Make the inner operand of each key a column of the tree, so that it can be named twice. */
static Status
name_keys(MemoryContext *memory, LogicalNode **at, Exprs conditions)
{
    for (uint32_t i = 0; i < conditions.count; i++) {
        if (condition_is_correlation_key(conditions.items[i]) &&
            !expr_is_local_column(conditions.items[i]->args[KEY_INNER])) {
            TRY_ALLOC(*at, node_above(memory, NODE_MAP, *at));
            return define_keys_in(memory, *at, conditions);
        }
    }
    return STATUS_OK;
}

static Status
partition_by_keys(MemoryContext *memory, LogicalNode *window, Exprs conditions)
{
    TRY(name_keys(memory, &window->inputs[0], conditions));
    for (uint32_t i = 0; i < conditions.count; i++)
        if (condition_is_correlation_key(conditions.items[i]))
            TRY(exprs_add(memory, &window->window.partition, conditions.items[i]->args[KEY_INNER]));
    return STATUS_OK;
}

/* Prepare a node that works on sets: only keys may come up, and it may name no outer value. */
static Status
reduce_to_keys(Decorrelation *self, LogicalNode *node, bool order_matters, Correlation *pulled)
{
    if (!can_pass_sets(pulled))
        TRY(join_outer_values(self, &node->inputs[0], order_matters, pulled));
    return supply_outer_values(self, node, order_matters, pulled);
}

/* With many keys and few outer rows, it costs less to work on only the rows that those ask for. */
static Status
judge_spans(Decorrelation *self, const LogicalNode *node, Exprs conditions, bool *pay)
{
    JoinConditions links;
    double key_values;

    TRY(join_conditions_classify(self->memory, conditions, SIDES_OF_SUBQUERY, &links));
    key_values = estimate_key_values(&links);
    *pay = !self->can_fail && index_pays(self, node->inputs[0]) &&
           (likely_outer_rows(self) >= key_values || key_values < MIN_PAIRING_KEY_VALUES ||
            !outer_rows_can_be_copied(self->query->rows)) &&
           fast_path_take(self->query->fast_paths, FAST_NEAREST_ROWS);
    self->has_spans |= *pay;
    return STATUS_OK;
}

/* Pull a bound through a limit or an aggregate without the outer values, if as_window.h can. */
static Status
pull_through_as_spans(Decorrelation *self, LogicalNode **at, Correlation *pulled, bool *is_done)
{
    LogicalNode *window;

    TRY(spans_suit(self->memory, *at, pulled->conditions, is_done));
    if (*is_done && self->is_trial)
        TRY(judge_spans(self, *at, pulled->conditions, is_done));
    *is_done &= self->has_spans;
    if (!*is_done)
        return STATUS_OK;
    if (self->is_trial)
        return spans_foresee(self->memory, *at, &pulled->conditions);
    TRY(spans_make(self->memory, at, &pulled->conditions, &window));
    return partition_by_keys(self->memory, window, pulled->conditions);
}

/* ---- One function for each kind of node */

/*
 * Where the left join finds no group, count() must still be 0 and total() 0.0: the well-known count
 * bug. total() is also NULL in a group that has both infinities, so there a count(*) tells.
 */
Status
restore_empty_results(void *memory, const Expr *expr, const Expr **replacement)
{
    static const AstCall syntax = {.name = "count"};
    const LogicalCall *call = expr->kind == EXPR_COLUMN ? column_of(expr)->call : NULL;
    const Expr *empty;
    LogicalColumn *nrows;

    if (call == NULL || call->aggregate->empty_result == NULL)
        return STATUS_OK;
    TRY_ALLOC(empty, expr_constant(memory, *call->aggregate->empty_result));
    if (call->aggregate->reduction == REDUCE_COUNT) {
        TRY_ALLOC(*replacement, expr_binary(memory, EXPR_COALESCE, expr, empty));
        return STATUS_OK;
    }
    TRY_ALLOC(nrows, column_of_call(memory, column_of(expr)->source,
                                    (LogicalCall){aggregate_function_lookup(syntax.name),
                                                  .syntax = &syntax, .frame = call->frame}));
    TRY_ALLOC(*replacement, expr_choice(memory, &nrows->expr, expr, empty));
    return STATUS_OK;
}

/*
 * An aggregate that had no keys must have a row for every outer value, so it is left joined to
 * their list. Its first `ncolumns`, which the nodes above name, move to a map above that join.
 */
static Status
pad_groups(Decorrelation *self, LogicalNode **at, LogicalNode *aggregate, uint32_t ncolumns,
           Correlation *pulled)
{
    MemoryContext *memory = self->memory;
    LogicalNode *values;
    Exprs links;

    self->has_link |= self->has_spans;
    for (uint32_t i = 0; i < pulled->conditions.count; i++)
        self->has_link |= condition_is_correlation_key(pulled->conditions.items[i]);
    TRY(list_outer_values(self, pulled, &values, &links));
    if (self->is_trial)
        return STATUS_OK;
    TRY_ALLOC(*at, node_above(memory, NODE_MAP, node_join(memory, JOIN_LEFT, values, *at, links)));
    for (uint32_t i = 0; i < ncolumns; i++) {
        LogicalColumn *moved = aggregate->columns.items[i], *copy;
        const Expr *result;

        TRY_ALLOC(copy, context_copy(memory, moved, sizeof *moved));
        aggregate->columns.items[i] = copy;
        result = &copy->expr;
        TRY(expr_rewrite(memory, &result, restore_empty_results, memory));
        *moved = (LogicalColumn){moved->expr, *at, .is_named = moved->is_named};
        TRY(exprs_add(memory, &moved->inputs, result));
        TRY(columns_add(memory, &(*at)->columns, moved));
    }
    return STATUS_OK;
}

static Status
pull_through_aggregate(Decorrelation *self, LogicalNode **at, bool order_matters, bool is_padded,
                       Correlation *pulled)
{
    LogicalNode *node = *at;
    uint32_t ncolumns = node->columns.count;
    bool has_keys = node_has_group_keys(node), is_done;

    /* DISTINCT passes the order of its input on. */
    order_matters =
        shows_order_of_rows(node) || (order_matters && has_keys && !node->aggregate.has_key_order);
    TRY(pull_up(self, &node->inputs[0], order_matters, pulled));
    TRY(pull_through_as_spans(self, at, pulled, &is_done));
    if (!is_done)
        TRY(reduce_to_keys(self, node, order_matters, pulled));
    if (!is_done && !self->is_trial)
        TRY(define_keys_in(self->memory, node, pulled->conditions));
    if (has_keys || is_padded || !is_correlated(pulled))
        return STATUS_OK;
    return pad_groups(self, at, node, ncolumns, pulled);
}

static Status
pull_through_window(Decorrelation *self, LogicalNode *node, Correlation *pulled)
{
    bool order_matters = node->window.order.keys.count == 0;

    /* The edges of a frame can name no column. */
    for (uint32_t i = 0; i < node->columns.count; i++)
        self->is_refused |=
            (exprs_traits((Exprs){call_extras(node->columns.items[i]) + CALL_FRAME_START, 2}) &
             HAS_OUTER_COLUMN) != 0;
    TRY(pull_up(self, &node->inputs[0], order_matters, pulled));
    TRY(reduce_to_keys(self, node, order_matters, pulled));
    return self->is_trial ? STATUS_OK : partition_by_keys(self->memory, node, pulled->conditions);
}

static Status
pull_through_limit(Decorrelation *self, LogicalNode **at, Correlation *pulled)
{
    LogicalNode *limit = *at;
    bool is_sorted = limit->inputs[0]->kind == NODE_SORT, is_done;
    LogicalNode *lowest = is_sorted ? limit->inputs[0] : limit, *window;

    TRY(pull_up(self, &limit->inputs[0], true, pulled));
    self->is_refused |= names_outer_values(limit);
    if (!is_correlated(pulled))
        return STATUS_OK;
    self->is_refused |= !limit_is_constant(limit);
    self->may_stop_early |= !is_sorted;
    TRY(pull_through_as_spans(self, at, pulled, &is_done));
    if (!is_done && !can_pass_sets(pulled))
        TRY(join_outer_values(self, &lowest->inputs[0], !is_sorted, pulled));
    if (is_done || self->is_trial)
        return STATUS_OK;
    TRY(limit_as_numbering(self->memory, at, &window));
    return partition_by_keys(self->memory, window, pulled->conditions);
}

static Status
pull_through_append(Decorrelation *self, LogicalNode *node, bool order_matters, Correlation *pulled)
{
    MemoryContext *memory = self->memory;
    uint32_t first_key = node->columns.count;
    bool are_alike = true;
    Correlation *arms;

    TRY_NEW_ARRAY(arms, node->ninputs, memory);
    for (uint32_t i = 0; i < node->ninputs; i++) {
        TRY(pull_up(self, &node->inputs[i], order_matters, &arms[i]));
        are_alike &= have_same_keys(&arms[0], &arms[i]);
    }
    for (uint32_t i = 0; i < node->ninputs; i++) {
        if (!are_alike)
            TRY(join_outer_values(self, &node->inputs[i], order_matters, &arms[i]));
        if (!self->is_trial)
            TRY(name_keys(memory, &node->inputs[i], arms[i].conditions));
    }
    *pulled = arms[0];
    self->may_stop_early |= is_correlated(pulled);
    if (self->is_trial)
        return STATUS_OK;
    TRY(define_keys_in(memory, node, pulled->conditions));
    for (uint32_t i = 1; i < node->ninputs; i++)
        for (uint32_t j = 0; j < arms[i].conditions.count; j++)
            TRY(exprs_add(memory, &node->columns.items[first_key + j]->inputs,
                          arms[i].conditions.items[j]->args[KEY_INNER]));
    return STATUS_OK;
}

/*
 * The conditions of the left side are pulled up, and so are all those of an inner join with one
 * correlated side. Otherwise those of the right side become the join's own, and must name the left
 * side's keys or columns in place of outer values. This serves INTERSECT and EXCEPT too.
 */
static Status
pull_through_join(Decorrelation *self, LogicalNode *node, bool order_matters, Correlation *pulled)
{
    Correlation right = {0};
    Exprs above = self->above;

    TRY(pull_up(self, &node->inputs[0], order_matters, pulled));
    self->above = (Exprs){0};
    TRY(pull_up(self, &node->inputs[1], order_matters, &right));
    self->above = above;
    if (node->join.kind == JOIN_INNER && !(is_correlated(pulled) && is_correlated(&right))) {
        *pulled = is_correlated(&right) ? right : *pulled;
        return pull_own_conditions(self, node, pulled);
    }
    if (have_same_keys(pulled, &right)) {
        for (uint32_t i = 0; i < right.conditions.count; i++)
            TRY(link_to_earlier_key(self->memory, pulled->conditions, &right.conditions.items[i]));
    } else if (is_correlated(&right)) {
        TRY(join_outer_values(self, &node->inputs[0], order_matters, pulled));
        TRY(restate_exprs(self, pulled, right.conditions));
    }
    for (uint32_t i = 0; i < right.conditions.count && !self->is_trial; i++)
        TRY(exprs_add(self->memory, &node->conditions, right.conditions.items[i]));
    return supply_outer_values(self, node, order_matters, pulled);
}

static Status
pull_through(Decorrelation *self, LogicalNode **at, bool order_matters, Correlation *pulled)
{
    LogicalNode *node = *at;

    switch (node->kind) {
    case NODE_FILTER:
        TRY(pull_up(self, &node->inputs[0], order_matters, pulled));
        return pull_own_conditions(self, node, pulled);
    case NODE_SORT:
        TRY(pull_up(self, &node->inputs[0], false, pulled));
        if (is_correlated(pulled) && !self->is_trial) /* It now sorts the rows of every run. */
            node->sort.max_rows = 0;
        return supply_outer_values(self, node, false, pulled);
    case NODE_MAP:
        TRY(pull_up(self, &node->inputs[0], order_matters, pulled));
        return supply_outer_values(self, node, order_matters, pulled);
    case NODE_AGGREGATE:
        return pull_through_aggregate(self, at, order_matters, false, pulled);
    case NODE_WINDOW:
        return pull_through_window(self, node, pulled);
    case NODE_LIMIT:
        return pull_through_limit(self, at, pulled);
    case NODE_APPEND:
        return pull_through_append(self, node, order_matters, pulled);
    case NODE_JOIN:
        if (node->join.kind != JOIN_RIGHT && node->join.kind != JOIN_FULL)
            return pull_through_join(self, node, order_matters, pulled);
        break;
    default:
        break;
    }
    self->is_refused |= (tree_traits(node) & HAS_OUTER_COLUMN) != 0;
    return STATUS_OK;
}

/* `order_matters` says that the nodes above depend on the rows' order. *pulled starts empty. */
static Status
pull_up(Decorrelation *self, LogicalNode **at, bool order_matters, Correlation *pulled)
{
    Exprs above = self->above;

    if ((*at)->kind == NODE_FILTER)
        self->above = (*at)->conditions;
    else if ((*at)->kind == NODE_LIMIT || (*at)->kind == NODE_WINDOW)
        self->above = (Exprs){0};
    TRY(pull_through(self, at, order_matters, pulled));
    self->above = above;
    if (self->is_trial && self->can_fail && is_correlated(pulled))
        self->is_refused |= !suits_failure(self, *at, pulled);
    return STATUS_OK;
}

static Status
pull_up_root(Decorrelation *self, LogicalNode **root, SubqueryUse use, Correlation *pulled)
{
    *pulled = (Correlation){0};
    return use.pads_root ? pull_through_aggregate(self, root, false, true, pulled)
                         : pull_up(self, root, false, pulled);
}

Status
decorrelate(const OuterQuery *query, const Expr *subquery, LogicalNode **root, SubqueryUse use,
            Exprs *conditions, bool *is_done)
{
    Decorrelation self = {query->memory, query, subquery, .is_trial = true,
                          .can_fail = tree_can_fail(*root)};
    Correlation pulled;

    TRY(pull_up_root(&self, root, use, &pulled));
    TRY(judge_join(&self, *root, &pulled, use));
    *is_done = !self.is_refused;
    if (self.is_refused)
        return STATUS_OK;
    self.is_trial = false;
    TRY(sort_groups(query->memory, root, false));
    TRY(pull_up_root(&self, root, use, &pulled));
    *conditions = pulled.conditions;
    return restate_outside(query->memory, subquery, *conditions);
}
