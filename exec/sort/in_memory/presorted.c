/*
 * The fast path presorted_input: tuples that came in order are read where they lie. A look at the
 * first few rules out most inputs, and only then do all the workers compare each tuple with the one
 * before it.
 */
#include "exec/sort/in_memory/sample_sort.h"

#define TASK_ROWS 65536

typedef struct OrderCheck {
    const SampleSort *sort;
    _Atomic bool found_disorder; /* any task sets it, and later tasks then do nothing */
} OrderCheck;

/* The first words of the keys decide, and only tuples whose words are equal are compared whole. */
static bool
block_is_in_order(const NormalisedKey *key, Rows rows)
{
    uint64_t words[KEY_BLOCK_ROWS], next = key_advance(key, 0);
    uint32_t ndescents = 0;

    key_words(key, 0, rows, words);
    for (uint32_t i = 1; i < rows.count; i++)
        ndescents += words[i - 1] > words[i];
    if (ndescents > 0 || next == key->nbits)
        return ndescents == 0;
    for (uint32_t i = 1; i < rows.count; i++) {
        if (words[i - 1] == words[i] &&
            key_compare(key, next, rows_get(&rows, i - 1), rows_get(&rows, i)) > 0)
            return false;
    }
    return true;
}

/* Whether none of the `count` tuples from `start` on comes before its predecessor. */
static bool
is_in_order(const SampleSort *sort, uint64_t start, uint64_t count)
{
    uint64_t end = MIN(start + count, sort->input.nrows);
    Rows rows;

    for (uint64_t index = start; index < end; index += rows.count) {
        rows = sequence_read(&sort->input, index, MIN(end - index, KEY_BLOCK_ROWS));
        if (index > 0 && key_compare(&sort->key, 0, sequence_row(&sort->input, index - 1),
                                     rows_get(&rows, 0)) > 0)
            return false;
        if (!block_is_in_order(&sort->key, rows))
            return false;
    }
    return true;
}

static Status
check_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    OrderCheck *check = argument;

    (void)worker;
    if (!check->found_disorder && !is_in_order(check->sort, task * TASK_ROWS, TASK_ROWS))
        check->found_disorder = true;
    return query_check(check->sort->query, err);
}

Status
presorted_check(const SampleSort *sort, bool *is_presorted, Error *err)
{
    OrderCheck check = {.sort = sort};

    *is_presorted = false;
    if (!is_in_order(sort, 0, KEY_BLOCK_ROWS) ||
        !query_takes_path(sort->query, FAST_PRESORTED_INPUT))
        return STATUS_OK;
    TRY(parallel_for(sort->query, sort->nworkers, divide_up(sort->input.nrows, TASK_ROWS),
                     check_task, &check, err));
    *is_presorted = !check.found_disorder;
    return STATUS_OK;
}
