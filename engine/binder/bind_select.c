/*
 * Binding a whole SELECT: its compound operators, ORDER BY and LIMIT.
 *
 * UNION is an append and then DISTINCT. INTERSECT and EXCEPT are a semi and an anti join on IS, and
 * then DISTINCT. None of them converts a value.
 */
#include "engine/binder/binder.h"

#include "shm/base/stack.h"

/* Views that each name the one before twice would otherwise take for ever to expand. */
#define MAX_SELECTS 100000
#define SELECTS_BETWEEN_CANCELS 64

/* Every pass over the tree, and the executor, recurses this deep. */
#define MAX_TREE_HEIGHT 2000

static const char *const operation_names[] = {
    [AST_UNION_ALL] = "UNION ALL",
    [AST_UNION] = "UNION",
    [AST_INTERSECT] = "INTERSECT",
    [AST_EXCEPT] = "EXCEPT",
};

void
output_unite(BoundOutput *output, const Operand *next)
{
    output->collation_from_later_term |= output->operand.strength == COLLATION_ABSENT;
    output->has_mixed_affinity |= output->operand.affinity != next->affinity;
    operand_unite(&output->operand, next);
    if (output->syntax != NULL && output->syntax->kind == AST_CAST &&
        output->operand.affinity >= AFFINITY_NUMERIC) {
        output->operand.affinity = AFFINITY_NUMERIC;
        output->operand.keeps_numbers = true;
    }
}

static Status
check_widths(Binder *binder, const BoundRelation *left, const BoundRelation *right,
             const AstTerm *term)
{
    if (left->noutputs == right->noutputs)
        return STATUS_OK;
    return FAIL_AT(
        binder->err, term->offset,
        "SELECTs to the left and right of %s do not have the same number of result columns",
        operation_names[term->operation]);
}

/* Add the rows of `next` through `node`, an append or recursion that is new or already the root. */
Status
relation_append(Binder *binder, LogicalNode *node, BoundRelation *relation,
                const BoundRelation *next, const AstTerm *term)
{
    MemoryContext *memory = binder->memory;
    bool is_new = node != relation->root;

    TRY(check_widths(binder, relation, next, term));
    if (is_new)
        TRY(node_add_input(memory, node, relation->root));
    TRY(node_add_input(memory, node, next->root));
    relation->root = node;
    for (uint32_t i = 0; i < relation->noutputs; i++) {
        BoundOutput *output = &relation->outputs[i];

        if (is_new)
            TRY_ALLOC(
                output->operand.expr,
                column_expr(column_computed(memory, node, output->seen_as, output->operand.expr)));
        TRY(exprs_add(memory, &relation_column(relation, i)->inputs,
                      next->outputs[i].operand.expr));
        output_unite(output, &next->outputs[i].operand);
    }
    return STATUS_OK;
}

static Status
relation_intersect_or_except(Binder *binder, BoundRelation *relation, const BoundRelation *next,
                             const AstTerm *term)
{
    MemoryContext *memory = binder->memory;
    Exprs conditions = {0};

    TRY(check_widths(binder, relation, next, term));
    for (uint32_t i = 0; i < relation->noutputs; i++) {
        const Operand *left = &relation->outputs[i].operand, *right = &next->outputs[i].operand;

        output_unite(&relation->outputs[i], right);
        TRY(exprs_add(memory, &conditions,
                      expr_compare(memory, COMPARE_IS, operand_key(memory, left),
                                   expr_collated(memory, right->expr, left->collation))));
    }
    TRY_ALLOC(relation->root,
              node_join(memory, term->operation == AST_INTERSECT ? JOIN_SEMI : JOIN_ANTI,
                        relation->root, next->root, conditions));
    return STATUS_OK;
}

Status
binder_count_select(Binder *binder, const AstTerm *term)
{
    if (++binder->nselects > MAX_SELECTS)
        return FAIL_AT(binder->err, term->offset, "the query expands to more than %d SELECTs",
                       MAX_SELECTS);
    if (binder->nselects % SELECTS_BETWEEN_CANCELS == 0 && binder->request->cancel.check != NULL)
        TRY(binder->request->cancel.check(binder->request->cancel.argument, binder->err));
    return STATUS_OK;
}

static Status
bind_block(Binder *binder, Surroundings around, const AstTerm *term, AstOrder order,
           QueryBlock *block, BoundRelation *relation)
{
    TRY(binder_count_select(binder, term));
    *block = (QueryBlock){binder, around, .term = term};
    TRY(bind_term(block, order, relation));
    relation->root->height += block->nested_height;
    if (term->values.nrows == 0)
        relation->last_term = relation->outputs;
    return STATUS_OK;
}

/* Whether two rows of the relation can be equal without being the same, as 1 and 1.0 are. */
static bool
equal_rows_may_differ(const BoundRelation *relation)
{
    for (const BoundOutput *output = relation->outputs;
         output < relation->outputs + relation->noutputs; output++)
        if (output->operand.collation != COLLATE_BINARY ||
            (output->operand.types & MAY_BE_NUMBER) == MAY_BE_NUMBER)
            return true;
    return false;
}

static void
move_last_to_front(void *pointers, uint32_t count)
{
    char *items = pointers, last[sizeof(void *)];

    memcpy(last, items + (count - 1) * sizeof last, sizeof last);
    memmove(items + sizeof last, items, (count - 1) * sizeof last);
    memcpy(items, last, sizeof last);
}

/* Of equal rows DISTINCT keeps the first, and SQLite's UNION that of its right side. */
static void
read_last_term_first(LogicalNode *append)
{
    move_last_to_front(append->inputs, append->ninputs);
    for (uint32_t i = 0; i < append->columns.count; i++)
        move_last_to_front(append->columns.items[i]->inputs.items, append->ninputs);
}

/* In a run of UNION, INTERSECT and EXCEPT, a column without a collation takes a later term's. */
static void
adopt_collations(BoundRelation *relation, const BoundRelation *later)
{
    for (uint32_t i = 0; i < MIN(relation->noutputs, later->noutputs); i++) {
        BoundOutput *output = &relation->outputs[i];

        if (output->operand.strength == COLLATION_ABSENT) {
            output->collation_from_later_term = true;
            output->operand.strength = later->outputs[i].operand.strength;
            output->operand.collation = later->outputs[i].operand.collation;
        }
    }
}

/* SQLite makes a subquery of several rows of VALUES that follow another term. */
static const BoundOutput *
as_columns_of_subquery(BoundRelation *values)
{
    for (uint32_t i = 0; i < values->noutputs; i++) {
        BoundOutput *output = &values->outputs[i];

        if (output->collation_from_later_term)
            output->operand.collation = COLLATE_BINARY;
        output->operand.strength = COLLATION_OF_COLUMN;
    }
    return values->outputs;
}

/* Bind and combine the terms from `from` up to `to`, each in its own one of `blocks`. */
Status
bind_terms(Binder *binder, Surroundings around, const AstSelect *select, uint32_t from, uint32_t to,
           QueryBlock *blocks, BoundRelation *relation)
{
    const AstTerm *terms = select->terms + from;
    uint32_t count = to - from, run_end = 0;
    LogicalNode *append = NULL;
    BoundRelation *bound;

    TRY_NEW_DIRTY(bound, count, binder->memory);
    for (uint32_t i = 0; i < count; i++)
        TRY(bind_block(binder, around, &terms[i], (AstOrder){0}, &blocks[from + i], &bound[i]));
    *relation = bound[0];
    for (uint32_t i = 1; i < count; i++) {
        run_end = MAX(run_end, i);
        while (run_end < count && terms[run_end].operation != AST_UNION_ALL)
            adopt_collations(relation, &bound[run_end++]);
        if (terms[i].operation >= AST_INTERSECT) {
            TRY(relation_intersect_or_except(binder, relation, &bound[i], &terms[i]));
        } else {
            if (append != relation->root)
                TRY_ALLOC(append, node_leaf(binder->memory, NODE_APPEND));
            TRY(relation_append(binder, append, relation, &bound[i], &terms[i]));
            if (terms[i].operation == AST_UNION && equal_rows_may_differ(relation))
                read_last_term_first(append);
        }
        /* A run of operators other than UNION ALL needs only one DISTINCT, at its end. */
        if (i + 1 == run_end) {
            TRY(relation_distinct(binder, relation, (Exprs){0}));
            relation->root->aggregate.has_key_order = true;
        }
    }
    relation->last_term = count > 1 && terms[count - 1].values.nrows > 1
                              ? as_columns_of_subquery(&bound[count - 1])
                              : bound[count - 1].last_term;
    return STATUS_OK;
}

/* Find the result column of `block` that equals `syntax`. Failing to bind it means NO_COLUMN. */
static Status
find_equal_output(QueryBlock *block, const AstExpr *syntax, uint32_t *output)
{
    Binder *binder = block->binder;
    QueryBlock probe = *block;
    uint32_t depth = binder->depth;
    Operand operand;
    Status status;

    probe.around.outer = NULL;
    probe.is_complete = true;
    status = bind_expr(&probe, skip_collate(syntax), &operand);

    binder->depth = depth;
    *output = status == STATUS_OK ? block_find_output(block, operand.expr) : NO_COLUMN;
    if (status != STATUS_ERROR)
        return status;
    error_clear(binder->err);
    return STATUS_OK;
}

/* Each term of a compound's ORDER BY must be a result column of one of its SELECTs. */
Status
bind_compound_order(QueryBlock *blocks, const AstSelect *select, const BoundRelation *relation,
                    Exprs *keys)
{
    MemoryContext *memory = blocks->binder->memory;

    for (uint32_t i = 0; i < select->order_by.count; i++) {
        const AstExpr *syntax = select->order_by.items[i].expr;
        const Operand *operand;
        uint32_t output;

        TRY(order_term_ordinal(blocks, syntax, "ORDER", i, &output));
        for (uint32_t term = 0; output == NO_COLUMN && term < select->nterms; term++) {
            output = order_term_alias(&blocks[term], syntax);
            if (output == NO_COLUMN)
                TRY(find_equal_output(&blocks[term], syntax, &output));
        }
        if (output == NO_COLUMN)
            return BIND_FAIL(blocks, syntax->offset,
                             "%u%s ORDER BY term does not match any column in the result set",
                             i + 1, ordinal_suffix(i + 1));
        operand = &relation->outputs[output].operand;
        TRY(exprs_add(memory, keys,
                      expr_collated(memory, operand->expr, order_term_collation(syntax, operand))));
    }
    return STATUS_OK;
}

Status
bind_limit(Binder *binder, Surroundings around, const AstSelect *select, BoundRelation *relation)
{
    QueryBlock block = {binder, .around = around};
    LogicalNode *limit;

    if (select->limit == NULL && select->skip == NULL)
        return STATUS_OK;
    TRY_ALLOC(limit, node_above(binder->memory, NODE_LIMIT, relation->root));
    TRY(bind_without_columns(&block, select->limit, &limit->limit.count));
    TRY(bind_without_columns(&block, select->skip, &limit->limit.offset));
    relation->root = limit;
    return STATUS_OK;
}

static Status
bind_compound(Binder *binder, Surroundings around, const AstSelect *select, QueryBlock *blocks,
              BoundRelation *relation)
{
    LogicalNode *sort;

    TRY(bind_terms(binder, around, select, 0, select->nterms, blocks, relation));
    if (select->order_by.count == 0)
        return STATUS_OK;
    TRY_ALLOC(sort, node_above(binder->memory, NODE_SORT, relation->root));
    sort->sort.order.syntax = select->order_by;
    relation->root = sort;
    return bind_compound_order(blocks, select, relation, &sort->sort.order.keys);
}

Status
bind_select(Binder *binder, Surroundings around, const AstSelect *select, BoundRelation *relation)
{
    QueryBlock *blocks;

    TRY(binder_descend(binder, select->offset));
    TRY(cte_scope_open(binder, select->with, &around));
    TRY_NEW_DIRTY(blocks, select->nterms, binder->memory);
    if (select->nterms == 1 && select->terms[0].values.nrows == 0)
        TRY(bind_block(binder, around, select->terms, select->order_by, blocks, relation));
    else
        TRY(bind_compound(binder, around, select, blocks, relation));
    TRY(bind_limit(binder, around, select, relation));
    assert(relation->root != NULL);
    if (relation->root->height > MAX_TREE_HEIGHT)
        return FAIL_AT(binder->err, select->offset,
                       "the query is nested too deeply (the limit is %d steps)", MAX_TREE_HEIGHT);
    if (!stack_fits_levels(relation->root->height))
        return FAIL_AT(binder->err, select->offset, STACK_REFUSAL);
    binder->depth--;
    return STATUS_OK;
}
