/*
 * A short CASE whose parts are all cheap is quicker without narrowing: every part is evaluated for
 * every row, and the branches are laid over one another from the last to the first.
 *
 * Where the branches are constant strings, the number of each row's branch is its code in a
 * dictionary of them, which a GROUP BY above can use.
 */
#include "exec/expr/node.h"

#define MAX_BLENDED_WHENS 12

static ALWAYS_INLINE bool
word_loop(int64_t *restrict to, const void *from, bool is_constant, const Truth *truths,
          size_t nrows)
{
    for (size_t i = 0; i < nrows; i++) {
        int64_t word = (int64_t)load_unsigned((const char *)from + (is_constant ? 0 : i * 8), 8);
        int64_t chosen = -(int64_t)(truths[i] / TRUTH_TRUE);

        to[i] ^= (to[i] ^ word) & chosen;
    }
    return true;
}

SIMD_KERNEL(bool, blend_words,
            (int64_t * to, const void *from, bool is_constant, const Truth *truths, size_t nrows),
            (to, from, is_constant, truths, nrows),
            is_constant ? word_loop(to, from, true, truths, nrows)
                        : word_loop(to, from, false, truths, nrows))

static NO_INLINE void
blend_byte(uint8_t *restrict to, uint8_t byte, const Truth *truths, size_t nrows)
{
    for (size_t i = 0; i < nrows; i++)
        to[i] = truths[i] == TRUTH_TRUE ? byte : to[i];
}

/* `*blended` is NULL until some branch has flags, and then `room`. */
static NO_INLINE void
blend_flags(const uint8_t **blended, uint8_t *restrict room, const uint8_t *flags, bool is_constant,
            const Truth *truths, size_t nrows)
{
    if (*blended == NULL && flags == NULL)
        return;
    if (*blended == NULL)
        *blended = memset(room, 0, nrows);
    if (flags == NULL || is_constant) {
        blend_byte(room, flags != NULL && flags[0], truths, nrows);
        return;
    }
    for (size_t i = 0; i < nrows; i++)
        room[i] ^= (room[i] ^ flags[i]) & (truths[i] / TRUTH_TRUE);
}

static Status
blend_branch(Evaluator *evaluator, EvalNode *branch, const Subset *rows, const Truth *truths,
             VectorBuffer *buffer, Vector *result)
{
    VectorBuffer *spare;
    Vector values;
    bool is_constant;

    TRY(node_evaluate_operand(evaluator, branch, rows, &values));
    TRY(evaluator_borrow(evaluator, &spare));
    is_constant = values.shape == SHAPE_CONSTANT;
    values = vector_conform(&values, is_constant ? 1 : rows->count, result->layout, spare);
    blend_words(buffer->integers, values.data, is_constant, truths, rows->count);
    blend_flags(&result->nulls, buffer->nulls, values.nulls, is_constant, truths, rows->count);
    blend_flags(&result->is_integer, buffer->is_integer, values.is_integer, is_constant, truths,
                rows->count);
    return STATUS_OK;
}

static EvalNode *
branch_at(const EvalNode *node, uint32_t index)
{
    return &node->args[MIN(2 * index + 1, node->nargs - 1)];
}

static Status
make_dictionary(Evaluator *evaluator, EvalNode *node)
{
    uint32_t nbranches = node->nargs / 2 + 1;
    VectorBuffer entries;

    TRY(vector_buffer_init(&entries, nbranches, evaluator->memory));
    for (uint32_t i = 0; i < nbranches; i++)
        entries.values[i] = branch_at(node, i)->expr->constant;
    TRY_NEW(node->constants, evaluator->memory);
    *node->constants = vector_from_values(entries.values, nbranches, &entries);
    node->constants->shape = SHAPE_DICTIONARY;
    node->constants->nentries = nbranches;
    node->constants->dictionary_id = query_new_dictionary_id(evaluator->scope->query);
    return STATUS_OK;
}

static bool
yields_numbers(const EvalNode *node)
{
    return domain_layout(node->expr->domain) <= LAYOUT_REAL;
}

bool
blend_pays(const EvalNode *node)
{
    if (node->expr->kind != EXPR_CASE || !node->is_cheap || node->nargs / 2 > MAX_BLENDED_WHENS)
        return false;
    if (yields_numbers(node))
        return true;
    for (uint32_t i = 0; i <= node->nargs / 2; i++)
        if (branch_at(node, i)->expr->kind != EXPR_CONSTANT)
            return false;
    return true;
}

Status
blend_evaluate(Evaluator *evaluator, EvalNode *node, const Subset *rows, VectorBuffer *buffer,
               Vector *result)
{
    uint32_t nwhens = node->nargs / 2, nlent;
    bool numbers = yields_numbers(node);
    VectorBuffer *scratch;

    TRY(evaluator_borrow(evaluator, &scratch));
    nlent = evaluator->stack->nlent;
    memset(scratch->nulls, TRUTH_TRUE, rows->count);
    *result = (Vector){.layout = domain_layout(node->expr->domain), .data = buffer->data};
    for (uint32_t i = nwhens + 1; i-- > 0;) {
        if (i < nwhens)
            TRY(node_test(evaluator, &node->args[2 * i], rows, LOGIC_UNKNOWN_IS_FALSE,
                          scratch->nulls));
        if (numbers)
            TRY(blend_branch(evaluator, branch_at(node, i), rows, scratch->nulls, buffer, result));
        else
            blend_byte(scratch->is_integer, (uint8_t)i, scratch->nulls, rows->count);
        evaluator->stack->nlent = nlent;
    }
    if (numbers)
        return STATUS_OK;
    if (node->constants == NULL)
        TRY(make_dictionary(evaluator, node));
    for (uint32_t i = 0; i < rows->count; i++)
        buffer->codes[i] = scratch->is_integer[i];
    *result = *node->constants;
    result->codes = buffer->codes;
    return STATUS_OK;
}
