/*
 * Join ordering: choosing the order in which a graph's leaves are joined, and making that tree.
 *
 * Up to ten leaves, the search is dynamic programming over subsets: DPsub in Moerkotte and Neumann,
 * "Analysis of Two Existing and One New Dynamic Programming Algorithm for the Generation of Optimal
 * Bushy Join Trees without Cross Products", VLDB 2006. A set of leaves is a number, so counting
 * upwards meets every set after all its subsets. The best plan for {a, b, c} is then the cheapest
 * of a with {b, c}, b with {a, c} and c with {a, b}, among those that some condition links. That
 * takes 3^n steps.
 *
 * Whatever is still apart after that is joined greedily, the pair with the smallest result first
 * (greedy operator ordering: Fegaras, DEXA 1998). So are all the leaves if there are more than ten,
 * or if all are tiny. Only the greedy step makes cross products, and only when nothing else is
 * left.
 */
#include "engine/planner/joins/join_graph.h"

#include "engine/planner/estimate/estimate.h"

#include <math.h>

#define MAX_EXHAUSTIVE_LEAVES 10

/* With no more rows than this on either side, no order is worth the search for it. */
#define TINY_ROWS 256

/* Costs for a row, where probing a table that fits the cache is 1. */
#define BUILD_COST 3
#define OUTPUT_COST 1
#define CACHED_BUILD_ROWS 32768
#define DOUBLINGS_FOR_EACH_SLOWDOWN 3
#define ROW_OVERHEAD_COLUMNS 8

/* What relates two sets of leaves: from a join that is not allowed, to one that can hash. */
typedef enum JoinLink { LINK_FORBIDDEN, LINK_NONE, LINK_CONDITION, LINK_KEY } JoinLink;

/* Some leaves, joined. In an array of these, each stands at the index of its first leaf. */
typedef struct JoinTree {
    LeafSet leaves;
    LogicalNode *node;
} JoinTree;

/* The cheapest way known to make a set of leaves, by joining two of its subsets. */
typedef struct BestSplit {
    double rows, cost;
    LeafSet left; /* one side of the split; the set itself for a leaf; 0 if it has no plan */
} BestSplit;

typedef struct JoinPair {
    LeafSet left, right;
    double score; /* lower is better */
} JoinPair;

/* The leaf, if the set is one dependent leaf that has not been joined yet; otherwise NULL. */
static const JoinLeaf *
as_dependent(const JoinGraph *graph, LeafSet set)
{
    return is_single_leaf(set) && (set & graph->dependent) != 0 ? &graph->leaves[first_leaf(set)]
                                                                : NULL;
}

static JoinLink
link_between(const JoinGraph *graph, LeafSet a, LeafSet b)
{
    const JoinLeaf *a_leaf = as_dependent(graph, a), *b_leaf = as_dependent(graph, b);
    const JoinLeaf *dependent = a_leaf != NULL ? a_leaf : b_leaf;
    JoinLink link = LINK_NONE;

    if (dependent != NULL) {
        if ((a_leaf != NULL && b_leaf != NULL) || !leaves_within(dependent->requires, a | b))
            return LINK_FORBIDDEN;
        return dependent->has_key         ? LINK_KEY
               : dependent->requires != 0 ? LINK_CONDITION
                                          : LINK_NONE;
    }
    for (uint32_t i = 0; i < graph->nclasses; i++)
        if ((graph->classes[i].leaves & a) != 0 && (graph->classes[i].leaves & b) != 0)
            return LINK_KEY;
    for (const JoinEdge *edge = graph->edges; edge < graph->edges + graph->nedges; edge++) {
        if (!leaves_within(edge->leaves, a | b) || (edge->leaves & a) == 0 ||
            (edge->leaves & b) == 0)
            continue;
        if (edge->sides[0] == (edge->leaves & a) || edge->sides[0] == (edge->leaves & b))
            return LINK_KEY;
        link = LINK_CONDITION;
    }
    return link;
}

/* A hash table slows down as it outgrows the cache. A join without a key compares every pair. */
static double
join_cost(JoinLink link, double a_rows, double b_rows, double result_rows)
{
    double build = fmin(a_rows, b_rows), probe = fmax(a_rows, b_rows);
    double slowdown = build > CACHED_BUILD_ROWS
                          ? 1 + log2(build / CACHED_BUILD_ROWS) / DOUBLINGS_FOR_EACH_SLOWDOWN
                          : 1;

    return (link == LINK_KEY ? (BUILD_COST * build + probe) * slowdown : build * probe) +
           OUTPUT_COST * result_rows;
}

/* The columns that a side may have to carry, as far as the text of the query tells. */
static uint32_t
count_named_columns(const LogicalNode *node)
{
    uint32_t count = 0;

    if (node->kind == NODE_AGGREGATE)
        return node->columns.count;
    for (uint32_t i = 0; i < node->columns.count; i++)
        count += node->columns.items[i]->is_named;
    for (uint32_t i = 0; i < node->ninputs; i++)
        count += count_named_columns(node->inputs[i]);
    return count;
}

/* A stored row's key and place in the table weigh as much as a few of its columns. */
static double
build_weight(const LogicalNode *side)
{
    return side->rows * (ROW_OVERHEAD_COLUMNS + count_named_columns(side));
}

static bool
is_driven_by_work_table(const LogicalNode *node)
{
    while (node->kind == NODE_JOIN || node->kind == NODE_FILTER || node->kind == NODE_MAP)
        node = node->inputs[0];
    return node->kind == NODE_WORK_TABLE;
}

/*
 * The smaller side is built. Of two tiny sides, the one that comes first in the text probes, which
 * gives SQLite's order of rows. A work table always probes, so that the other side is built once
 * for all steps of its recursion.
 */
void
join_choose_build_side(LogicalNode *join, bool is_in_text_order)
{
    static const JoinKind mirrored[] = {
        [JOIN_INNER] = JOIN_INNER,     [JOIN_LEFT] = JOIN_RIGHT,      [JOIN_FULL] = JOIN_FULL,
        [JOIN_SEMI] = JOIN_RIGHT_SEMI, [JOIN_ANTI] = JOIN_RIGHT_ANTI,
    };
    LogicalNode *left = join->inputs[0], *right = join->inputs[1];
    bool is_tiny = left->rows <= TINY_ROWS && right->rows <= TINY_ROWS;
    double excess = is_tiny ? 0 : build_weight(left) - build_weight(right);
    bool left_probes = excess == 0 ? is_in_text_order : excess > 0;

    if (join->join.kind == JOIN_MARK || is_driven_by_work_table(left) ||
        (left_probes && !is_driven_by_work_table(right)))
        return;
    join->inputs[0] = right;
    join->inputs[1] = left;
    join->join.kind = mirrored[join->join.kind];
}

/* The member of the biggest leaf in `set`: the join's run-time filter should reach that scan. */
static const Expr *
class_representative(const EquivalenceClass *class, LeafSet set)
{
    const ClassMember *best = NULL;

    for (const ClassMember *member = class->members; member < class->members + class->nmembers;
         member++)
        if ((member->leaf & set) != 0 &&
            (best == NULL || member->column->source->rows > best->column->source->rows))
            best = member;
    return best != NULL ? &best->column->expr : NULL;
}

/* Collect the conditions that first apply when `a` meets `b`, and take them off their edges. */
static Status
take_conditions(JoinGraph *graph, LeafSet a, LeafSet b, Exprs *conditions)
{
    MemoryContext *memory = graph->memory;

    for (const EquivalenceClass *class = graph->classes; class < graph->classes + graph->nclasses;
         class ++)
        if ((class->leaves & a) != 0 && (class->leaves & b) != 0)
            TRY(exprs_add(memory, conditions,
                          expr_compare(memory, COMPARE_EQUAL, class_representative(class, a),
                                       class_representative(class, b))));
    for (JoinEdge *edge = graph->edges; edge < graph->edges + graph->nedges; edge++) {
        if (edge->condition != NULL && leaves_within(edge->leaves, a | b)) {
            TRY(exprs_add(memory, conditions, edge->condition));
            edge->condition = NULL;
        }
    }
    return STATUS_OK;
}

static Status
join_trees(JoinGraph *graph, JoinTree a, JoinTree b, JoinTree *joined)
{
    MemoryContext *memory = graph->memory;
    const JoinLeaf *dependent = as_dependent(graph, b.leaves);
    Exprs conditions = {0};

    if (as_dependent(graph, a.leaves) != NULL)
        return join_trees(graph, b, a, joined);
    joined->leaves = a.leaves | b.leaves;
    TRY(take_conditions(graph, a.leaves, b.leaves, &conditions));
    if (dependent == NULL) {
        TRY_ALLOC(joined->node, node_join(memory, JOIN_INNER, a.node, b.node, conditions));
        join_choose_build_side(joined->node, first_leaf(a.leaves) < first_leaf(b.leaves));
    } else {
        LogicalNode *join = dependent->join;

        join->inputs[0] = a.node;
        join->inputs[1] = b.node;
        join->rows = fmin(fmax(1, a.node->rows * exp(dependent->log_factor)), MAX_ESTIMATED_ROWS);
        join_choose_build_side(join, true);
        TRY_ALLOC(joined->node, node_filter(memory, join, conditions));
    }
    joined->node->rows = graph_rows(graph, joined->leaves);
    return STATUS_OK;
}

/* Try every split of `set` in two. Its first leaf stays on the left, so none is tried twice. */
static void
choose_split(const JoinGraph *graph, BestSplit *splits, LeafSet set)
{
    BestSplit *best = &splits[set];
    LeafSet others = set & (set - 1);

    for (LeafSet right = others; right != 0; right = (right - 1) & others) {
        const BestSplit *a = &splits[set ^ right], *b = &splits[right];
        double cost;
        JoinLink link;

        if (a->left == 0 || b->left == 0 || (best->left != 0 && a->cost + b->cost >= best->cost))
            continue;
        link = link_between(graph, set ^ right, right);
        if (link <= LINK_NONE)
            continue;
        if (best->left == 0)
            best->rows = graph_rows(graph, set);
        cost = a->cost + b->cost + join_cost(link, a->rows, b->rows, best->rows);
        if (best->left == 0 || cost < best->cost)
            *best = (BestSplit){best->rows, cost, set ^ right};
    }
}

static Status
make_chosen(JoinGraph *graph, const BestSplit *splits, LeafSet set, JoinTree *tree)
{
    JoinTree left, right;

    if (is_single_leaf(set)) {
        *tree = (JoinTree){set, graph->leaves[first_leaf(set)].node};
        return STATUS_OK;
    }
    TRY(make_chosen(graph, splits, splits[set].left, &left));
    TRY(make_chosen(graph, splits, set ^ splits[set].left, &right));
    return join_trees(graph, left, right, tree);
}

/* Make the best tree for each of the largest connected sets. */
static Status
join_exhaustively(JoinGraph *graph, JoinTree *trees)
{
    LeafSet all = all_leaves(graph);
    BestSplit *splits;

    TRY_NEW_ARRAY(splits, all + 1, graph->memory);
    for (LeafSet set = 1; set <= all; set++) {
        if (is_single_leaf(set))
            splits[set] = (BestSplit){graph->leaves[first_leaf(set)].node->rows, 0, set};
        else
            choose_split(graph, splits, set);
    }
    for (LeafSet rest = all; rest != 0;) {
        LeafSet largest = 0;

        for (LeafSet set = rest; set != 0; set = (set - 1) & rest)
            if (splits[set].left != 0 && __builtin_popcountll(set) > __builtin_popcountll(largest))
                largest = set;
        TRY(make_chosen(graph, splits, largest, &trees[first_leaf(largest)]));
        rest &= ~largest;
    }
    context_free(graph->memory, splits, (all + 1) * sizeof *splits);
    return STATUS_OK;
}

/* The best of the trees that a condition links to `tree`. With none, its score is infinite. */
static JoinPair
best_partner(const JoinGraph *graph, const JoinTree *trees, const JoinTree *tree)
{
    JoinPair best = {.score = INFINITY};
    LeafSet near = 0;

    for (LeafSet rest = tree->leaves; rest != 0; rest &= rest - 1)
        near |= graph->leaves[first_leaf(rest)].neighbours;
    for (const JoinTree *other = trees; other < trees + graph->nleaves; other++) {
        JoinLink link;
        double score;

        if (other == tree || (other->leaves & near) == 0)
            continue;
        link = link_between(graph, tree->leaves, other->leaves);
        if (link <= LINK_NONE)
            continue;
        score = link == LINK_KEY ? graph_rows(graph, tree->leaves | other->leaves)
                                 : tree->node->rows * other->node->rows;
        if (score < best.score)
            best = (JoinPair){tree->leaves, other->leaves, score};
    }
    return best;
}

/* When no condition links any two trees, the smallest are paired. */
static JoinPair
cheapest_product(const JoinGraph *graph, const JoinTree *trees)
{
    JoinPair best = {.score = INFINITY};

    for (const JoinTree *a = trees; a < trees + graph->nleaves; a++) {
        if (a->leaves == 0)
            continue;
        for (const JoinTree *b = a + 1; b < trees + graph->nleaves; b++) {
            if (b->leaves != 0 && a->node->rows * b->node->rows < best.score &&
                link_between(graph, a->leaves, b->leaves) != LINK_FORBIDDEN)
                best = (JoinPair){a->leaves, b->leaves, a->node->rows * b->node->rows};
        }
    }
    return best;
}

/* Each tree remembers its best partner, and looks again only when one of the two has changed. */
static Status
join_greedily(JoinGraph *graph, JoinTree *trees)
{
    LeafSet all = all_leaves(graph), changed = all;
    JoinPair partners[MAX_JOINED];

    memset(partners, 0, graph->nleaves * sizeof *partners);
    while (trees[0].leaves != all) {
        JoinPair best = {.score = INFINITY};
        JoinTree a, b;

        for (uint32_t i = 0; i < graph->nleaves; i++) {
            if (trees[i].leaves == 0)
                continue;
            if (((trees[i].leaves | partners[i].right) & changed) != 0)
                partners[i] = best_partner(graph, trees, &trees[i]);
            if (partners[i].score < best.score)
                best = partners[i];
        }
        if (best.left == 0)
            best = cheapest_product(graph, trees);
        a = trees[first_leaf(best.left)];
        b = trees[first_leaf(best.right)];
        trees[first_leaf(best.left)].leaves = trees[first_leaf(best.right)].leaves = 0;
        changed = a.leaves | b.leaves;
        TRY(join_trees(graph, a, b, &trees[first_leaf(changed)]));
    }
    return STATUS_OK;
}

Status
graph_join_all(JoinGraph *graph, LogicalNode **root)
{
    JoinTree trees[MAX_JOINED];
    bool is_tiny = true;

    assert(graph->nleaves > 1);
    for (uint32_t i = 0; i < graph->nleaves; i++) {
        trees[i] = (JoinTree){leaf_bit(i), graph->leaves[i].node};
        is_tiny &= trees[i].node->rows <= TINY_ROWS;
    }
    if (graph->nleaves > 2 && graph->nleaves <= MAX_EXHAUSTIVE_LEAVES && !is_tiny) {
        memset(trees, 0, graph->nleaves * sizeof *trees);
        TRY(join_exhaustively(graph, trees));
    }
    TRY(join_greedily(graph, trees));
    *root = trees[0].node;
    return STATUS_OK;
}
