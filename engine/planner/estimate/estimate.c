/* Estimates of rows and of distinct values. */
#include "engine/planner/estimate/estimate.h"

#include "engine/logical/condition.h"
#include "engine/planner/estimate/sample.h"
#include "storage/table/statistics.h"

#include <math.h>

/* For what cannot be known before the statement runs. */
#define GUESSED_ROWS 1000
#define GUESSED_MANY_ROWS 1e6
#define GUESSED_LATERAL_ROWS 10
#define GUESSED_WORK_TABLE_ROWS 10
#define GUESSED_RANGE_SHARE 0.3
#define GUESSED_MATCH_SHARE 0.2
#define GUESSED_NULL_SHARE 0.05
#define GUESSED_OTHER_SHARE 0.5

#define IN_LIST_WORK 2
#define IN_SUBQUERY_WORK 4
#define FUNCTION_WORK 8
#define SUBPLAN_WORK 1000

#define MAX_LOOKUP_SHARE 0.001

/* A sample of evenly spread values may seem to have up to this much. */
#define MAX_CHANCE_SKEW 3

/* A sample that has only NULLs does not show that the table has. */
#define MIN_KNOWN_SHARE 0.0001

/* More conditions than this are left in the order of the text. */
#define MAX_RANKED_CONDITIONS MAX_SAMPLED_CONDITIONS

static bool
constant_number(const Expr *expr, double *number)
{
    if (expr == NULL || expr->kind != EXPR_CONSTANT || expr->constant.type > TYPE_REAL)
        return false;
    *number = value_to_real(expr->constant);
    return isfinite(*number);
}

/* Too high a guess costs little, and lets a long scan of unknown length run in parallel. */
static double
rows_of_one_scan(const LogicalNode *node)
{
    if (node->read.source->nrows > 0)
        return node->read.source->nrows;
    return node->read.is_lateral ? GUESSED_LATERAL_ROWS : GUESSED_MANY_ROWS;
}

double
expected_distinct(double nvalues, double ndraws)
{
    return fmax(1, -nvalues * expm1(-ndraws / nvalues));
}

/* The node whose column the key is, or NULL if it is no key or is computed. */
static const LogicalNode *
key_source(const LogicalColumn *column)
{
    return column->is_key && expr_is_local_column(column->inputs.items[0])
               ? column_of(column->inputs.items[0])->source
               : NULL;
}

/*
 * The columns of one table have no more combinations than it has rows. Each table's are counted at
 * the first of them, and the others give 1.
 */
static double
key_combinations(Columns columns, uint32_t index)
{
    const LogicalNode *source = key_source(columns.items[index]);
    double combinations = 1;

    if (source == NULL)
        return estimate_distinct(columns.items[index]->inputs.items[0]);
    for (uint32_t i = 0; i < columns.count; i++) {
        if (key_source(columns.items[i]) != source)
            continue;
        if (i < index)
            return 1;
        combinations *= estimate_distinct(columns.items[i]->inputs.items[0]);
    }
    return fmin(combinations, fmax(1, source->rows));
}

static double
group_count(const LogicalNode *aggregate)
{
    double rows = aggregate->inputs[0]->rows, combinations = 1;

    for (uint32_t i = 0; i < aggregate->columns.count && combinations < rows; i++)
        if (aggregate->columns.items[i]->is_key)
            combinations *= key_combinations(aggregate->columns, i);
    return fmin(combinations, rows);
}

static double
limited_rows(const LogicalNode *limit)
{
    double rows = limit->inputs[0]->rows, number;

    if (constant_number(limit->limit.offset, &number) && number > 0)
        rows -= number;
    return constant_number(limit->limit.count, &number) && number >= 0 ? fmin(rows, number) : rows;
}

static double
unclamped_rows(const LogicalNode *node)
{
    double rows = 0;

    switch (node->kind) {
    case NODE_SCAN:
        return (double)table_row_count(node->scan.data);
    case NODE_SOURCE:
        return rows_of_one_scan(node) * (node->read.is_lateral ? node->inputs[0]->rows : 1);
    case NODE_VALUES:
        return node->values.nrows;
    case NODE_STORED:
        return node->stored->root->rows;
    case NODE_WORK_TABLE:
        return GUESSED_WORK_TABLE_ROWS;
    case NODE_AGGREGATE:
        return group_count(node);
    case NODE_LIMIT:
        return limited_rows(node);
    case NODE_RECURSION:
        return fmax(node->inputs[0]->rows + node->inputs[1]->rows, GUESSED_ROWS);
    default:
        for (uint32_t i = 0; i < node->ninputs; i++)
            rows += node->inputs[i]->rows;
        return rows;
    }
}

double
estimate_rows(const LogicalNode *node)
{
    return fmax(1, unclamped_rows(node));
}

double
estimate_largest_source(const LogicalNode *node)
{
    double rows = 0;

    /* A stored result is not followed, since each of its readers would walk it again. */
    if (node->kind == NODE_STORED)
        return GUESSED_MANY_ROWS;
    if (node->ninputs == 0)
        return estimate_rows(node);
    for (uint32_t i = 0; i < node->ninputs; i++)
        rows = fmax(rows, estimate_largest_source(node->inputs[i]));
    return rows;
}

/* Joins have no estimates yet, and one of small tables may be large. */
double
estimate_most_rows(const LogicalNode *node)
{
    double rows, limit;

    if (node->ninputs == 0)
        return estimate_largest_source(node);
    rows = estimate_most_rows(node->inputs[0]);
    if (node_is_lateral(node))
        return rows * rows_of_one_scan(node);
    for (uint32_t i = 1; i < node->ninputs; i++)
        rows = node->kind == NODE_JOIN ? rows * estimate_most_rows(node->inputs[i])
                                       : rows + estimate_most_rows(node->inputs[i]);
    return node->kind == NODE_LIMIT && constant_number(node->limit.count, &limit) && limit >= 0
               ? fmin(rows, limit)
               : rows;
}

/* Only a scan's own columns have estimates this early. */
static double
early_selectivity(Exprs conditions)
{
    double share = 1;

    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *condition = conditions.items[i];
        const LogicalColumn *subject = condition_subject(condition);

        if (condition->kind == EXPR_AND)
            share *= early_selectivity((Exprs){condition->args, condition->nargs});
        else if (subject != NULL && node_is_scan(subject->source))
            share *= estimate_selectivity(condition);
    }
    return share;
}

double
estimate_likely_rows(const LogicalNode *node, Exprs conditions)
{
    double share = early_selectivity(conditions);

    for (; node->kind == NODE_FILTER || node->kind == NODE_MAP; node = node->inputs[0])
        share *= early_selectivity(node->conditions);
    if (node->kind == NODE_STORED && node->stored->root->kind != NODE_RECURSION)
        return estimate_likely_rows(node->stored->root, (Exprs){0}) * share;
    return estimate_most_rows(node) * share;
}

static bool
is_table_column(const LogicalColumn *column)
{
    return column->source != NULL && column->source->kind == NODE_SCAN &&
           column->index != TABLE_COLUMN_ROWID;
}

static double
column_distinct(const LogicalColumn *column)
{
    const LogicalNode *source = column->source;
    double most = 1;

    if (is_table_column(column))
        return (double)table_column_distinct(source->scan.data, column->index);
    if (source->kind == NODE_SOURCE) {
        double ndistinct = source->read.source->columns[column->index].ndistinct;

        return ndistinct > 0 ? ndistinct : rows_of_one_scan(source);
    }
    if (source->kind == NODE_STORED)
        return estimate_distinct(&source->stored->outputs.items[column->index]->expr);
    if (source->ninputs == 0)
        return estimate_rows(source);
    if (source->kind == NODE_JOIN) /* The mark of a mark join is true or false. */
        return 2;
    if (column->call != NULL || source->kind == NODE_RECURSION)
        return source->rows;
    for (uint32_t i = 0; i < column->inputs.count; i++)
        most = fmax(most, estimate_distinct(column->inputs.items[i]));
    return most;
}

double
estimate_distinct(const Expr *expr)
{
    double most = 1, modulus;

    if (expr_is_local_column(expr)) {
        LogicalColumn *column = column_of(expr);

        if (column->distinct == 0)
            column->distinct = fmax(1, column_distinct(column));
        return column->distinct;
    }
    if (expr->kind >= EXPR_COMPARE && expr->kind <= EXPR_IS_TRUE) /* These are truth values. */
        return 2;
    for (uint32_t i = 0; i < expr->nargs; i++)
        most = fmax(most, estimate_distinct(expr->args[i]));
    if (expr->kind == EXPR_ARITHMETIC && expr->arithmetic == ARITHMETIC_REMAINDER &&
        constant_number(expr->args[1], &modulus))
        return fmin(most, fmax(1, fabs(modulus)));
    return most;
}

/* A column of a table has the table's NULLs and frequent values, unless a condition names it. */
static bool
has_statistics(const Expr *expr)
{
    return expr->kind == EXPR_COLUMN && is_table_column(column_of(expr)) &&
           !exprs_name_column(column_of(expr)->source->conditions, column_of(expr));
}

double
estimate_known_share(const Expr *expr)
{
    if (!has_statistics(expr))
        return 1;
    return fmax(
        1 - table_column_null_share(column_of(expr)->source->scan.data, column_of(expr)->index),
        MIN_KNOWN_SHARE);
}

double
estimate_known_values(const Expr *expr)
{
    return fmax(1, estimate_distinct(expr) - (estimate_known_share(expr) < 1));
}

double
estimate_skew(const Expr *expr)
{
    const LogicalColumn *column = has_statistics(expr) ? column_of(expr) : NULL;
    double skew;

    if (column == NULL || estimate_distinct(expr) >= estimate_rows(column->source))
        return 1;
    skew =
        fmin(table_column_skew(column->source->scan.data, column->index), estimate_distinct(expr));
    return skew > MAX_CHANCE_SKEW ? skew : 1;
}

/* The column only hands on the columns of its inputs. */
static bool
find_range_of_inputs(const LogicalColumn *column, double *min, double *max)
{
    *min = INFINITY;
    *max = -INFINITY;
    for (uint32_t i = 0; i < column->inputs.count; i++) {
        const Expr *input = column->inputs.items[i];
        double own_min, own_max;

        if (!expr_is_local_column(input) ||
            !estimate_integer_range(column_of(input), &own_min, &own_max))
            return false;
        *min = fmin(*min, own_min);
        *max = fmax(*max, own_max);
    }
    return true;
}

bool
estimate_integer_range(const LogicalColumn *column, double *min, double *max)
{
    Domain domain;

    if (column->source->kind == NODE_MAP || column->source->kind == NODE_APPEND || column->is_key)
        return find_range_of_inputs(column, min, max);
    if (column->source->kind == NODE_SOURCE) {
        *min = column->source->read.source->columns[column->index].min;
        *max = column->source->read.source->columns[column->index].max;
        return *min < *max;
    }
    if (!is_table_column(column))
        return false;
    domain = table_column_domain(column->source->scan.data, column->index);
    *min = (double)domain.min;
    *max = (double)domain.max;
    return (domain.types & ~(uint32_t)MAY_BE_NULL) == MAY_BE_INTEGER;
}

/* Interpolate between the least and the greatest value of a column of integers. */
static double
range_selectivity(const Expr *inequality)
{
    const LogicalColumn *column = condition_subject(inequality);
    OrientedComparison range =
        comparison_seen_from(inequality, inequality->args[0] != column_expr(column));
    double bound, below, min, max;

    if (column == NULL || !constant_number(range.other, &bound) ||
        !estimate_integer_range(column, &min, &max))
        return GUESSED_RANGE_SHARE;
    below = fmin(1, fmax(0, (bound - min + 0.5) / (max - min + 1)));
    return range.comparison <= COMPARE_LESS_EQUAL ? below : 1 - below;
}

static double
comparison_selectivity(const Expr *comparison)
{
    const Expr *left = comparison->args[0], *right = comparison->args[1];
    Comparison kind = comparison->comparison;
    double equal;

    if (condition_is_inequality(comparison))
        return range_selectivity(comparison);
    equal = 1 / fmax(estimate_known_values(left), estimate_known_values(right));
    if (has_statistics(left) && has_statistics(right) && estimate_skew(left) > 1 &&
        estimate_skew(right) > 1)
        equal = fmin(estimate_skew(left) / estimate_distinct(left),
                     estimate_skew(right) / estimate_distinct(right));
    if (kind == COMPARE_EQUAL)
        equal *= estimate_known_share(left) * estimate_known_share(right);
    return kind == COMPARE_EQUAL || kind == COMPARE_IS ? equal
                                                       : fmax(1 - equal, GUESSED_OTHER_SHARE);
}

double
estimate_selectivity(const Expr *condition)
{
    double share = 1;

    switch (condition->kind) {
    case EXPR_COMPARE:
        return comparison_selectivity(condition);
    case EXPR_AND:
        for (uint32_t i = 0; i < condition->nargs; i++)
            share *= estimate_selectivity(condition->args[i]);
        return share;
    case EXPR_OR:
        for (uint32_t i = 0; i < condition->nargs; i++)
            share *= 1 - estimate_selectivity(condition->args[i]);
        return 1 - share;
    case EXPR_NOT:
        return fmax(1 - estimate_selectivity(condition->args[0]), GUESSED_NULL_SHARE);
    case EXPR_IS_NULL:
        return GUESSED_NULL_SHARE;
    case EXPR_IN_LIST:
        return fmin(1, (condition->nargs - 1) / estimate_distinct(condition->args[0]));
    case EXPR_FUNCTION:
    case EXPR_LET:
        return GUESSED_MATCH_SHARE;
    default:
        return GUESSED_OTHER_SHARE;
    }
}

double
expr_work(const Expr *expr)
{
    double work = expr->nargs > 0;

    if (expr->kind == EXPR_FUNCTION)
        work = FUNCTION_WORK;
    if (expr->kind == EXPR_IN_LIST)
        work = IN_LIST_WORK;
    if (expr->kind == EXPR_SUBQUERY)
        work = nested_of(expr)->outer.count > 0 ? SUBPLAN_WORK : IN_SUBQUERY_WORK * work;
    for (uint32_t i = 0; i < expr->nargs; i++)
        work += expr_work(expr->args[i]);
    return work;
}

/*
 * Put first the condition that does the least work for each row that it rejects (Hellerstein and
 * Stonebraker, SIGMOD 1993). The 1.01 keeps the rank finite where a condition rejects nothing.
 */
static void
rank_conditions(Exprs conditions, const double *shares)
{
    double ranks[MAX_RANKED_CONDITIONS];

    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *condition = conditions.items[i];
        double rank = expr_work(condition) / (1.01 - shares[i]);
        uint32_t at = i;

        for (; at > 0 && ranks[at - 1] > rank; at--) {
            ranks[at] = ranks[at - 1];
            conditions.items[at] = conditions.items[at - 1];
        }
        ranks[at] = rank;
        conditions.items[at] = condition;
    }
}

/*
 * A sample would take longer than a lookup by an index, and could only show that the value sought
 * is a frequent one. That matters to the order of joins, unless the column's values all differ.
 */
static bool
is_lookup_of_few_rows(const Expr *condition, double share, double rows, bool may_be_joined)
{
    const LogicalColumn *subject = condition_subject(condition);

    return subject != NULL && subject->is_indexed &&
           (condition_is_equality(condition) || condition->kind == EXPR_IN_LIST) &&
           (may_be_joined ? subject->distinct >= rows : share <= MAX_LOOKUP_SHARE);
}

/* Above a scan, an outer join may have added NULLs that the table knows nothing of. */
static double
selectivity_at(const LogicalNode *node, const Expr *condition)
{
    const Expr *test = condition->kind == EXPR_NOT ? condition->args[0] : condition;
    double known;

    if (node->kind != NODE_SCAN || test->kind != EXPR_IS_NULL || !has_statistics(test->args[0]))
        return estimate_selectivity(condition);
    known = estimate_known_share(test->args[0]);
    return test == condition ? 1 - known : known;
}

Status
estimate_conditions(MemoryContext *memory, const LogicalNode *node, Exprs conditions,
                    double largest_rows, bool may_be_joined, double *rows)
{
    double shares[MAX_RANKED_CONDITIONS], together = 1;
    Exprs ranked = {conditions.items, MIN(conditions.count, MAX_RANKED_CONDITIONS)};
    bool wants_sample = node->kind == NODE_SCAN;

    for (uint32_t i = 0; i < ranked.count; i++) {
        shares[i] = selectivity_at(node, ranked.items[i]);
        together *= shares[i];
        wants_sample &= !is_lookup_of_few_rows(ranked.items[i], shares[i], *rows, may_be_joined);
    }
    if (wants_sample)
        TRY(sample_conditions(memory, node, ranked, largest_rows, shares, &together));
    for (uint32_t i = 0; i < ranked.count; i++) {
        LogicalColumn *subject = condition_subject(ranked.items[i]);

        if (subject != NULL)
            subject->distinct = fmax(1, estimate_distinct(&subject->expr) * shares[i]);
    }
    if (ranked.count > 1)
        rank_conditions(ranked, shares);
    *rows = fmax(1, *rows * together);
    return STATUS_OK;
}
