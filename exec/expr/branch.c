/* The lazy nodes: AND, OR, CASE and COALESCE ask an operand only about the rows that reach it. */
#include "exec/expr/node.h"

/* While one row in this many is undecided, a cheap operand is quicker on all rows than on those. */
#define DENSE_SHARE 5

Status
branch_test_connective(Evaluator *evaluator, EvalNode *node, const Subset *rows, Logic logic,
                       Truth *truths)
{
    bool any = node->expr->kind == EXPR_OR;
    bool only_true_is_open = !any && logic == LOGIC_UNKNOWN_IS_FALSE;
    uint32_t open =
        any ? WHERE_FALSE | WHERE_UNKNOWN : WHERE_TRUE | (only_true_is_open ? 0 : WHERE_UNKNOWN);
    VectorBuffer *scratch;

    TRY(node_test(evaluator, &node->args[0], rows, logic, truths));
    TRY(evaluator_borrow(evaluator, &scratch));
    for (EvalNode *arg = node->args + 1; arg < node->args + node->nargs; arg++) {
        uint32_t nopen = only_true_is_open
                             ? truths_count(truths, rows->count, TRUTH_TRUE)
                             : rows->count - truths_count(truths, rows->count, truth_of(any));
        const uint32_t *picks = scratch->codes;
        Truth *next = scratch->nulls;
        Subset narrowed;

        if (nopen == 0)
            break;
        if (nopen == rows->count ||
            (arg->is_cheap && nopen * DENSE_SHARE > rows->count &&
             fast_path_take(evaluator->fast_paths, FAST_DENSE_CONNECTIVES))) {
            TRY(node_test(evaluator, arg, rows, logic, next));
            truths_combine(truths, next, rows->count, any);
            continue;
        }
        truths_select(truths, rows->count, open, scratch->codes);
        narrowed = subset_narrow(rows, picks, nopen);
        TRY(node_test(evaluator, arg, &narrowed, logic, next));
        for (uint32_t i = 0; i < nopen; i++)
            truths[picks[i]] =
                any ? MAX(truths[picks[i]], next[i]) : MIN(truths[picks[i]], next[i]);
    }
    return STATUS_OK;
}

/* The result of CASE or COALESCE, as its branches fill it in. */
typedef struct Merge {
    Evaluator *evaluator;
    const Subset *rows;
    Layout layout; /* holds the node's whole domain */
    VectorBuffer *buffer;
    bool any_null, any_integer;

    uint32_t *pending; /* the rows without a result yet */
    uint32_t npending;
    uint32_t *chosen;
    Truth *truths; /* for each pending row */
} Merge;

static void
scatter_flags(uint8_t *restrict to, const uint8_t *flags, size_t step, const uint32_t *rows,
              uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        to[rows[i]] = flags[i * step];
}

/* Give the listed rows the values of a vector in the merge's layout, flat or constant. */
static void
scatter(Merge *merge, const Vector *values, const uint32_t *rows, uint32_t count)
{
    VectorBuffer *buffer = merge->buffer;
    size_t step = values->shape == SHAPE_FLAT;

    if (layout_is_string(merge->layout)) {
        String *restrict to = buffer->strings;

        for (uint32_t i = 0; i < count; i++)
            to[rows[i]] = values->strings[i * step];
    } else {
        char *restrict to = buffer->data;

        for (uint32_t i = 0; i < count; i++)
            memcpy(to + (size_t)rows[i] * 8, (const char *)values->data + i * step * 8, 8);
    }
    if (values->nulls != NULL) {
        merge->any_null = true;
        scatter_flags(buffer->nulls, values->nulls, step, rows, count);
    }
    if (merge->layout == LAYOUT_REAL && values->is_integer != NULL) {
        merge->any_integer = true;
        scatter_flags(buffer->is_integer, values->is_integer, step, rows, count);
    }
}

static Status
merge_put(Merge *merge, const Vector *values, const uint32_t *rows, uint32_t count)
{
    bool constant = values->shape == SHAPE_CONSTANT;
    VectorBuffer *spare;
    Vector conformed;

    if (merge->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < count; i++) {
            merge->buffer->values[rows[i]] = vector_value(values, i);
            TRY(evaluator_keep_short(merge->evaluator, &merge->buffer->values[rows[i]]));
        }
        return STATUS_OK;
    }
    TRY(evaluator_borrow(merge->evaluator, &spare));
    conformed = vector_conform(values, constant ? 1 : count, merge->layout, spare);
    if (constant)
        conformed.shape = SHAPE_CONSTANT;
    scatter(merge, &conformed, rows, count);
    return STATUS_OK;
}

/* List the pending rows whose truth is one of `where`. `rows` may be `merge->pending`. */
static uint32_t
pick_pending(const Merge *merge, uint32_t where, uint32_t *rows)
{
    uint32_t count = 0;

    if (merge->npending == merge->rows->count)
        return truths_select(merge->truths, merge->npending, where, rows);
    for (uint32_t i = 0; i < merge->npending; i++) {
        rows[count] = merge->pending[i];
        count += where >> merge->truths[i] & 1;
    }
    return count;
}

/* Give the listed rows the values of an operand, which stay readable until the next branch. */
static Status
merge_branch(Merge *merge, EvalNode *branch, const uint32_t *rows, uint32_t count, Vector *values)
{
    Subset narrowed = subset_narrow(merge->rows, rows, count);

    if (count == 0)
        return STATUS_OK;
    TRY(node_evaluate_operand(merge->evaluator, branch, &narrowed, values));
    return merge_put(merge, values, rows, count);
}

static Status
merge_when(Merge *merge, EvalNode *condition, EvalNode *branch, Vector *values)
{
    Subset narrowed = subset_narrow(merge->rows, merge->pending, merge->npending);
    uint32_t nchosen;

    TRY(node_test(merge->evaluator, condition, &narrowed, LOGIC_UNKNOWN_IS_FALSE, merge->truths));
    nchosen = pick_pending(merge, WHERE_TRUE, merge->chosen);
    if (nchosen > 0)
        merge->npending = pick_pending(merge, WHERE_FALSE | WHERE_UNKNOWN, merge->pending);
    return merge_branch(merge, branch, merge->chosen, nchosen, values);
}

static Status
merge_unless_null(Merge *merge, EvalNode *branch, Vector *values)
{
    TRY(merge_branch(merge, branch, merge->pending, merge->npending, values));
    truths_of_is_null(values, merge->npending, merge->truths);
    merge->npending = pick_pending(merge, WHERE_TRUE, merge->pending);

    /* Every NULL so far is pending, and a later branch that has none will not say so. */
    memset(merge->buffer->nulls, 0, merge->rows->count);
    merge->any_null = false;
    if (merge->any_integer) {
        for (uint32_t i = 0; i < merge->npending; i++)
            merge->buffer->is_integer[merge->pending[i]] = 0;
    }
    return STATUS_OK;
}

static Status
merge_begin(Merge *merge)
{
    uint32_t nrows = merge->rows->count;
    VectorBuffer *scratch;

    TRY(evaluator_borrow(merge->evaluator, &scratch));
    merge->pending = merge->buffer->codes;
    merge->npending = nrows;
    merge->chosen = scratch->codes;
    merge->truths = scratch->nulls;
    for (uint32_t i = 0; i < nrows; i++)
        merge->pending[i] = i;
    memset(merge->buffer->nulls, 0, nrows);
    memset(merge->buffer->is_integer, 0, nrows);
    return STATUS_OK;
}

static Vector
merge_result(const Merge *merge)
{
    VectorBuffer *buffer = merge->buffer;

    if (merge->layout == LAYOUT_TAGGED)
        return vector_from_values(buffer->values, merge->rows->count, buffer);
    return (Vector){.layout = merge->layout,
                    .data = buffer->data,
                    .nulls = merge->any_null ? buffer->nulls : NULL,
                    .is_integer = merge->any_integer ? buffer->is_integer : NULL};
}

Status
branch_evaluate(Evaluator *evaluator, EvalNode *node, const Subset *rows, VectorBuffer *buffer,
                Vector *result)
{
    Merge merge = {.evaluator = evaluator, .rows = rows, .buffer = buffer};
    bool is_case = node->expr->kind == EXPR_CASE;
    EvalNode *last = &node->args[node->nargs - 1];
    uint32_t nlent;

    merge.layout = fast_path_take(evaluator->fast_paths, FAST_VECTOR_KERNELS)
                       ? domain_layout(node->expr->domain)
                       : LAYOUT_TAGGED;
    TRY(merge_begin(&merge));
    nlent = evaluator->stack->nlent;
    for (EvalNode *arg = node->args; arg < last && merge.npending > 0; arg += is_case ? 2 : 1) {
        if (is_case)
            TRY(merge_when(&merge, arg, arg + 1, node->operands));
        else
            TRY(merge_unless_null(&merge, arg, node->operands));
        evaluator->stack->nlent = nlent;
    }
    TRY(merge_branch(&merge, last, merge.pending, merge.npending, node->operands));
    *result = merge_result(&merge);
    return STATUS_OK;
}
