/*
 * Comparing two dictionary columns, such as two dates, without reading their strings.
 *
 * A table's dictionaries are in ascending order. Merging two gives each entry of the left its place
 * among the right's: 2c + 1 if it equals entry c, and 2c if it falls just before. A row then
 * compares that rank with its right code. The merge waits until the rows have cost as much.
 */
#include "exec/expr/node.h"

typedef struct Ranks {
    uint64_t left_id, right_id;
    uint64_t nrows_seen;
    bool merged;
    uint32_t *of_left; /* NULL if the dictionaries are not in order */
    uint32_t nleft;
} Ranks;

static int
compare_entries(const Vector *a, uint32_t i, const Vector *b, uint32_t j)
{
    return value_compare(vector_entry_value(a, i), vector_entry_value(b, j), COLLATE_BINARY);
}

static bool
is_ascending(const Vector *dictionary)
{
    for (uint32_t i = 1; i < dictionary->nentries; i++)
        if (compare_entries(dictionary, i - 1, dictionary, i) >= 0)
            return false;
    return true;
}

static void
merge(const Vector *left, const Vector *right, uint32_t *ranks)
{
    for (uint32_t i = 0, code = 0; i < left->nentries; i++) {
        int order = 1;

        while (code < right->nentries && (order = compare_entries(left, i, right, code)) > 0)
            code++;
        ranks[i] = 2 * code + (order == 0);
    }
}

static ALWAYS_INLINE bool
compare_loop(uint32_t accepts, const uint32_t *ranks, const uint32_t *left, const uint32_t *right,
             size_t nrows, int32_t *restrict differences, Truth *restrict truths)
{
    Truth if_less = truth_of(accepts & ACCEPT_LESS), if_equal = truth_of(accepts & ACCEPT_EQUAL);
    Truth if_greater = truth_of(accepts & ACCEPT_GREATER);

    for (size_t i = 0; i < nrows; i++)
        differences[i] = (int32_t)(ranks[left[i]] - 2 * right[i] - 1);
    for (size_t i = 0; i < nrows; i++)
        truths[i] = differences[i] < 0 ? if_less : differences[i] > 0 ? if_greater : if_equal;
    return true;
}

SIMD_KERNEL(bool, compare_ranks,
            (uint32_t accepts, const uint32_t *ranks, const uint32_t *left, const uint32_t *right,
             size_t nrows, int32_t *differences, Truth *truths),
            (accepts, ranks, left, right, nrows, differences, truths),
            compare_loop(accepts, ranks, left, right, nrows, differences, truths))

static bool
is_lasting_dictionary(const Vector *vector)
{
    return vector->shape == SHAPE_DICTIONARY && vector->dictionary_id != 0 &&
           layout_is_string(vector->layout);
}

Status
ranks_compare(Evaluator *evaluator, Node *node, uint32_t nrows, Truth *truths, bool *done)
{
    const Vector *left = &node->operands[0], *right = &node->operands[1];
    VectorBuffer *scratch;
    Ranks *ranks;

    if (!is_lasting_dictionary(left) || !is_lasting_dictionary(right) ||
        node->expr->comparison >= COMPARE_IS ||
        !fast_path_take(evaluator->fast_paths, FAST_DICTIONARY_RANKS))
        return STATUS_OK;
    if (node->ranks == NULL)
        TRY_NEW(node->ranks, evaluator->memory);
    ranks = node->ranks;
    if (ranks->left_id != left->dictionary_id || ranks->right_id != right->dictionary_id) {
        context_free(evaluator->memory, ranks->of_left, ranks->nleft * sizeof(uint32_t));
        *ranks = (Ranks){.left_id = left->dictionary_id, .right_id = right->dictionary_id};
    }
    ranks->nrows_seen += nrows;
    if (!ranks->merged && ranks->nrows_seen >= ((uint64_t)left->nentries + right->nentries) * 4) {
        ranks->merged = true;
        if (!is_ascending(left) || !is_ascending(right))
            return STATUS_OK;
        TRY_NEW_DIRTY(ranks->of_left, left->nentries, evaluator->memory);
        ranks->nleft = left->nentries;
        merge(left, right, ranks->of_left);
    }
    if (ranks->of_left == NULL)
        return STATUS_OK;
    TRY(evaluator_borrow(evaluator, &scratch));
    *done = compare_ranks(comparison_accepts(node->expr->comparison), ranks->of_left, left->codes,
                          right->codes, nrows, (int32_t *)scratch->codes, truths);
    truths_mark_nulls(truths, left, nrows);
    truths_mark_nulls(truths, right, nrows);
    return STATUS_OK;
}
