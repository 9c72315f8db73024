/*
 * Computing an aggregate once, where a statement would compute it several times: because it spells
 * the same one twice, or because it stands in a subquery that runs for every row but names no outer
 * value. The aggregate becomes a stored result, like a materialised CTE, and each use reads that.
 *
 * This runs on optimised trees, so two aggregates are shared only if the same conditions reached
 * both, and sharing takes none of those away.
 */
#include "engine/planner/rewrite/optimiser.h"

#include "engine/planner/estimate/estimate.h"

/* Every aggregate is compared with every earlier one, so only this many are remembered. */
#define MAX_CANDIDATES 32

/* Over fewer rows, storing a result costs as much as making it again. */
#define MIN_SHARED_ROWS 10000

static bool
nodes_alike(const LogicalNode *a, const LogicalNode *b)
{
    if (a->kind != b->kind || a->ninputs != b->ninputs || a->columns.count != b->columns.count)
        return false;
    switch (a->kind) {
    case NODE_SCAN:
        return a->scan.slot == b->scan.slot;
    case NODE_SOURCE:
        return node_reads_source(a, SOURCE_REPEATABLE) &&
               a->read.source->methods == b->read.source->methods &&
               a->read.source->state == b->read.source->state &&
               a->read.keeps_unmatched == b->read.keeps_unmatched;
    case NODE_STORED:
        return a->stored == b->stored;
    case NODE_JOIN:
        return a->join.kind == b->join.kind && a->join.null_aware == b->join.null_aware;
    default:
        return a->kind == NODE_FILTER || a->kind == NODE_MAP || a->kind == NODE_AGGREGATE ||
               a->kind == NODE_APPEND;
    }
}

static Status
compare_exprs(MemoryContext *memory, Exprs a, Exprs b, bool *equal)
{
    *equal &= a.count == b.count && (exprs_traits(a) & (NOT_REPEATABLE | HAS_OUTER_COLUMN)) == 0;
    for (uint32_t i = 0; *equal && i < a.count; i++) {
        const Expr *restated = b.items[i];

        TRY(expr_substitute(memory, &restated));
        *equal = expr_equal(a.items[i], restated);
    }
    return STATUS_OK;
}

/* Clears *equal if they differ. The columns of `b` get those of `a` as their replacements. */
static Status
compare_trees(MemoryContext *memory, const LogicalNode *a, const LogicalNode *b, bool *equal)
{
    *equal &= nodes_alike(a, b);
    for (uint32_t i = 0; *equal && i < a->ninputs; i++)
        TRY(compare_trees(memory, a->inputs[i], b->inputs[i], equal));
    for (uint32_t i = 0; *equal && i < a->columns.count; i++) {
        LogicalColumn *x = a->columns.items[i], *y = b->columns.items[i];

        *equal = x->is_key == y->is_key &&
                 (x->call == NULL || y->call == NULL ? x->call == y->call
                                                     : calls_alike(x->call, y->call));
        y->replacement = &x->expr;
    }
    for (uint32_t i = 0; *equal && i < node_count_expr_lists(a); i++)
        TRY(compare_exprs(memory, node_expr_list(a, i), node_expr_list(b, i), equal));
    return STATUS_OK;
}

/* The aggregate keeps its columns, which is all that the nodes above know of it. */
static Status
become_reader(MemoryContext *memory, LogicalNode *aggregate, StoredResult *stored)
{
    *aggregate = (LogicalNode){NODE_STORED, .columns = aggregate->columns, .stored = stored,
                               .rows = aggregate->rows};
    for (uint32_t i = 0; i < aggregate->columns.count; i++) {
        LogicalColumn *column = aggregate->columns.items[i];

        *column = (LogicalColumn){column->expr, aggregate, .table = column->table, .index = i,
                                  .is_named = true};
    }
    TRY_APPEND(stored->readers, stored->nreaders, aggregate, memory);
    return STATUS_OK;
}

static Status
store_aggregate(MemoryContext *memory, LogicalNode *aggregate, StoredResult **result)
{
    StoredResult *stored;

    TRY_NEW(stored, memory);
    TRY_ALLOC(stored->root, context_copy(memory, aggregate, sizeof *aggregate));
    for (uint32_t i = 0; i < aggregate->columns.count; i++) {
        TRY(columns_add(memory, &stored->outputs,
                        context_copy(memory, aggregate->columns.items[i], sizeof(LogicalColumn))));
        stored->outputs.items[i]->source = stored->root;
    }
    stored->root->columns = stored->outputs;
    stored->name = "common subquery";
    stored->is_optimised = true;
    *result = stored;
    return become_reader(memory, aggregate, stored);
}

/* `node` is an aggregate that has just been optimised. */
Status
share_aggregate(Optimiser *optimiser, LogicalNode *node)
{
    MemoryContext *memory = optimiser->memory;

    if (optimiser->naggregates == MAX_CANDIDATES || estimate_largest_source(node) < MIN_SHARED_ROWS)
        return STATUS_OK;
    for (uint32_t i = 0; i < optimiser->naggregates; i++) {
        LogicalNode *earlier = optimiser->aggregates[i];
        StoredResult *stored = earlier->kind == NODE_STORED ? earlier->stored : NULL;
        bool equal = true;

        TRY(compare_trees(memory, stored != NULL ? stored->root : earlier, node, &equal));
        tree_forget_replacements(node);
        if (!equal || !fast_path_take(&optimiser->settings->fast_paths, FAST_SHARED_AGGREGATES))
            continue;
        if (stored == NULL)
            TRY(store_aggregate(memory, earlier, &stored));
        return become_reader(memory, node, stored);
    }
    TRY_APPEND(optimiser->aggregates, optimiser->naggregates, node, memory);
    return STATUS_OK;
}

static bool
reads_work_table(const LogicalNode *node)
{
    for (uint32_t i = 0; i < node->ninputs; i++)
        if (reads_work_table(node->inputs[i]))
            return true;
    return node->kind == NODE_WORK_TABLE;
}

/* An aggregate that names no outer value is the same at every run of the subquery around it. */
Status
store_if_invariant(Optimiser *optimiser, LogicalNode *node)
{
    StoredResult *stored;

    if (node->kind != NODE_AGGREGATE || !optimiser->repeats ||
        (tree_traits(node) & (NOT_REPEATABLE | HAS_OUTER_COLUMN)) != 0 || reads_work_table(node) ||
        !fast_path_take(&optimiser->settings->fast_paths, FAST_INVARIANT_AGGREGATES))
        return STATUS_OK;
    return store_aggregate(optimiser->memory, node, &stored);
}
