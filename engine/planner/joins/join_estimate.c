/*
 * The rows of a set of joined leaves: a product of factors that does not depend on the order of the
 * joins, so that no order wins by being underestimated. Factors are kept as logarithms, since the
 * product of 64 big tables does not fit a double.
 */
#include "engine/planner/joins/join_graph.h"

#include "engine/logical/condition.h"
#include "engine/planner/estimate/estimate.h"
#include "engine/planner/estimate/sample.h"
#include "storage/table/table.h"

#include <math.h>

/* However sure a match looks, an anti join is taken to keep this share of its rows. */
#define MIN_UNMATCHED_SHARE 0.1

/* A second sample is taken only for a large join, and if it would leave out most of the table. */
#define MIN_REFERRING_ROWS 20000
#define MAX_CORRECTED_RANGE_SHARE 0.5

/* The rows that a leaf's columns draw their values from. */
static double
unfiltered_rows(const LogicalNode *node)
{
    while (node->kind == NODE_FILTER || node->kind == NODE_MAP)
        node = node->inputs[0];
    return node_is_scan(node) ? estimate_rows(node) : node->rows;
}

/*
 * The factor by which a dependent leaf multiplies the rows on its left. The keys range over
 * `key_values` values, of which the leaf has `own_values`, and `matched` is the share of the left
 * rows that find a match.
 */
static double
dependent_factor(const JoinGraph *graph, uint32_t index)
{
    const JoinLeaf *leaf = &graph->leaves[index];
    double rows = leaf->node->rows, key_values = 1, widest = 1, own_values = 1, matched;

    for (uint32_t i = 0; i < leaf->join->conditions.count; i++) {
        const Expr *condition = leaf->join->conditions.items[i];
        double share = estimate_selectivity(condition);
        bool own_is_first;

        if (!condition_is_equality(condition)) {
            rows *= share;
            continue;
        }
        own_is_first = expr_sources(condition->args[0], graph->first_mark) == leaf_bit(index);
        own_values = fmin(own_values * estimate_distinct(condition->args[!own_is_first]),
                          MAX_ESTIMATED_ROWS);
        key_values = fmin(key_values / share, MAX_ESTIMATED_ROWS);
        widest = fmax(widest, 1 / share);
    }
    key_values = fmax(widest, fmin(key_values, unfiltered_rows(leaf->node)));
    own_values = fmin(own_values, key_values);
    matched =
        (rows < own_values ? fmax(rows, 1) : expected_distinct(own_values, rows)) / key_values;
    switch (leaf->join->join.kind) {
    case JOIN_LEFT:
        return leaf->join->join.matches_once ? 1 : fmax(1, rows / key_values);
    case JOIN_SEMI:
        return matched;
    case JOIN_ANTI:
        return fmax(1 - matched, MIN_UNMATCHED_SHARE);
    default:
        return 1;
    }
}

static double
member_log_distinct(const EquivalenceClass *class, LeafSet leaf)
{
    uint32_t at = 0;

    while (class->members[at].leaf != leaf)
        at++;
    return class->members[at].log_distinct;
}

/*
 * The columns of a composite key are not independent: together they have no more values than the
 * smaller table has rows. Returns the logarithm of the factor that this gives back, or 0.
 */
static double
composite_key_correction(const JoinGraph *graph, uint32_t a, uint32_t b)
{
    double independent = 0, widest = 0, rows;

    for (const EquivalenceClass *class = graph->classes; class < graph->classes + graph->nclasses;
         class ++) {
        if (leaves_within(leaf_bit(a) | leaf_bit(b), class->leaves)) {
            double values = fmax(member_log_distinct(class, leaf_bit(a)),
                                 member_log_distinct(class, leaf_bit(b)));

            independent += values;
            widest = fmax(widest, values);
        }
    }
    for (const JoinEdge *edge = graph->edges; edge < graph->edges + graph->nedges; edge++) {
        if (edge->sides[0] != 0 && edge->leaves == (leaf_bit(a) | leaf_bit(b))) {
            independent -= edge->log_factor;
            widest = fmax(widest, -edge->log_factor);
        }
    }
    if (independent == widest)
        return 0;
    rows = fmin(unfiltered_rows(graph->leaves[a].node), unfiltered_rows(graph->leaves[b].node));
    return fmax(0, independent - fmax(widest, log(rows)));
}

/* Only one earlier neighbour is corrected for, since several may share the same classes. */
static Status
correct_first_composite_key(JoinGraph *graph, uint32_t leaf)
{
    LeafSet earlier = graph->leaves[leaf].neighbours & (leaf_bit(leaf) - 1);

    for (LeafSet rest = earlier; rest != 0; rest &= rest - 1) {
        JoinEdge correction = {.leaves = leaf_bit(leaf) | leaf_bit(first_leaf(rest)),
                               .log_factor =
                                   composite_key_correction(graph, leaf, first_leaf(rest))};

        if (correction.log_factor > 0) {
            TRY_APPEND(graph->edges, graph->nedges, correction, graph->memory);
            break;
        }
    }
    return STATUS_OK;
}

/* Whether the member is the key of a table that is filtered, but not by that key. */
static bool
is_key_of_filtered_table(const JoinGraph *graph, const ClassMember *member)
{
    const LogicalNode *scan = graph->leaves[first_leaf(member->leaf)].node;

    if (member->column->source != scan || scan->kind != NODE_SCAN || scan->conditions.count == 0)
        return false;
    return member->column->index != TABLE_COLUMN_ROWID && member->log_skew == 0 &&
           !exprs_name_column(scan->conditions, member->column);
}

/* Of the members with many rows, a skewed one, or else the one that spans least; or NULL. */
static const ClassMember *
find_referrer(const JoinGraph *graph, const EquivalenceClass *class, double *low, double *high)
{
    const ClassMember *end = class->members + class->nmembers, *narrowest = NULL;
    double min, max;

    *low = 0;
    *high = INFINITY;
    for (const ClassMember *member = class->members; member < end; member++) {
        if (graph->leaves[first_leaf(member->leaf)].node->rows < MIN_REFERRING_ROWS)
            continue;
        if (member->log_skew > 0)
            return member;
        if (estimate_integer_range(member->column, &min, &max) && min <= max &&
            fmax(-min, max) <= MAX_EXACT_INTEGER && max - min < *high - *low) {
            narrowest = member;
            *low = min;
            *high = max;
        }
    }
    return narrowest;
}

/*
 * A calendar may hold two centuries, and the sales that refer to it five years. Then one year is a
 * two-hundredth of the calendar but a fifth of the sales. Likewise one customer, the anonymous one,
 * may have half of the sales. So where one member of a class spans a small part of another's range,
 * or is skewed, the other's conditions are measured again on the rows that it refers to.
 */
static Status
correct_for_referred_rows(JoinGraph *graph, const EquivalenceClass *class)
{
    double low, high, min, max;
    const ClassMember *referrer = find_referrer(graph, class, &low, &high);

    for (uint32_t i = 0; referrer != NULL && i < class->nmembers; i++) {
        const LogicalColumn *key = class->members[i].column;

        if (!is_key_of_filtered_table(graph, &class->members[i]))
            continue;
        double all_rows = estimate_rows(key->source);
        double overall = key->source->rows / all_rows, within = overall;
        Status status;

        if (referrer->log_skew > 0)
            status = sample_referred_rows(graph->memory, key, referrer->column, &within);
        else if (table_column_is_sorted(key->source->scan.data, key->index) &&
                 estimate_integer_range(key, &min, &max) &&
                 high - low < (max - min) * MAX_CORRECTED_RANGE_SHARE)
            status = sample_key_range(graph->memory, key, (int64_t)low, (int64_t)high, &within);
        else
            continue;

        /* A row that cannot be read spoils only the estimate. The scan will say what is wrong. */
        if (status == STATUS_NO_MEMORY)
            return status;
        JoinEdge correction = {.leaves = class->members[i].leaf | referrer->leaf,
                               .log_factor = log(fmax(within, 1 / all_rows) / overall)};

        TRY_APPEND(graph->edges, graph->nedges, correction, graph->memory);
    }
    return STATUS_OK;
}

static void
link_leaves(JoinGraph *graph, LeafSet linked)
{
    for (LeafSet rest = linked; rest != 0; rest &= rest - 1)
        graph->leaves[first_leaf(rest)].neighbours |= linked;
}

Status
graph_estimate(JoinGraph *graph)
{
    for (uint32_t i = 0; i < graph->nedges; i++) {
        JoinEdge *edge = &graph->edges[i];

        /* Each restricted leaf already meets some branch of the OR; they must meet the same one. */
        double share = edge->nrestricted > 0 ? 1.0 / edge->condition->nargs
                                             : estimate_selectivity(edge->condition);

        edge->log_factor = log(fmax(share, 1 / MAX_ESTIMATED_ROWS));
        link_leaves(graph, edge->leaves);
    }
    for (uint32_t i = 0; i < graph->nclasses; i++) {
        const EquivalenceClass *class = &graph->classes[i];

        for (ClassMember *member = class->members; member < class->members + class->nmembers;
             member++) {
            member->log_distinct = log(estimate_known_values(&member->column->expr));
            member->log_known_share = log(estimate_known_share(&member->column->expr));
            member->log_skew = log(estimate_skew(&member->column->expr));
        }
        TRY(correct_for_referred_rows(graph, class));
        link_leaves(graph, class->leaves);
    }
    for (uint32_t i = 0; i < graph->nleaves; i++) {
        JoinLeaf *leaf = &graph->leaves[i];

        leaf->log_factor = log(leaf->join != NULL ? dependent_factor(graph, i) : leaf->node->rows);
        TRY(correct_first_composite_key(graph, i));
        link_leaves(graph, leaf->requires | leaf_bit(i));
    }
    return STATUS_OK;
}

/*
 * Each value of the member with the fewest is taken to occur in all the others. Skewed members meet
 * each other as if they had fewer values, and the other members as they would without skew.
 */
static double
class_log_factor(const EquivalenceClass *class, LeafSet set)
{
    double log_factor = 0, fewest = INFINITY, fewest_skewed = INFINITY, fewest_seeming = INFINITY;

    for (uint32_t i = 0; i < class->nmembers; i++) {
        const ClassMember *member = &class->members[i];

        if ((member->leaf & set) == 0)
            continue;
        log_factor += member->log_known_share + member->log_skew - member->log_distinct;
        fewest = MIN(fewest, member->log_distinct);
        if (member->log_skew > 0) {
            fewest_skewed = MIN(fewest_skewed, member->log_distinct);
            fewest_seeming = MIN(fewest_seeming, member->log_distinct - member->log_skew);
        }
    }
    return log_factor + fewest + (fewest_skewed < INFINITY ? fewest_seeming - fewest_skewed : 0);
}

double
graph_rows(const JoinGraph *graph, LeafSet set)
{
    double log_rows = 0;

    for (LeafSet rest = set; rest != 0; rest &= rest - 1)
        log_rows += graph->leaves[first_leaf(rest)].log_factor;
    for (uint32_t i = 0; i < graph->nedges; i++)
        if (leaves_within(graph->edges[i].leaves, set))
            log_rows += graph->edges[i].log_factor;
    for (uint32_t i = 0; i < graph->nclasses; i++) {
        LeafSet joined = graph->classes[i].leaves & set;

        if (joined != 0 && !is_single_leaf(joined))
            log_rows += class_log_factor(&graph->classes[i], set);
    }
    return fmin(fmax(1, exp(log_rows)), MAX_ESTIMATED_ROWS);
}
