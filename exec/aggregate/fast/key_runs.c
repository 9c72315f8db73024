/* Finding runs of equal keys in a batch: see key_runs.h. */
#include "exec/aggregate/fast/key_runs.h"

#define MAX_KEY_WORDS 2

/* If under a quarter of the keys repeat their neighbour, the search rests for some batches. */
#define MIN_SAVED_FRACTION 4
#define BATCHES_TO_SKIP 64

Status
key_runs_init(KeyRuns *runs, const GroupFormat *format, uint32_t capacity,
              const FastPaths *fast_paths, MemoryContext *memory)
{
    *runs = (KeyRuns){.nwords = format->nwords};
    if (format->nunpacked == 0 && format->nwords <= MAX_KEY_WORDS &&
        fast_path_take(fast_paths, FAST_KEY_RUNS))
        TRY_NEW_DIRTY(runs->by_row, capacity, memory);
    return STATUS_OK;
}

/* Keep one key of each run, note which run each row is in, and count the runs. It has no branch. */
static ALWAYS_INLINE uint32_t
collapse_loop(uint64_t *keys, uint32_t count, size_t nwords, uint32_t *restrict by_row)
{
    size_t last = nwords - 1, run = 0;
    uint64_t previous[MAX_KEY_WORDS] = {keys[0], keys[last]};

    for (size_t i = 0; i < count; i++) {
        uint64_t key[MAX_KEY_WORDS] = {keys[i * nwords], keys[i * nwords + last]};

        run += ((key[0] ^ previous[0]) | (key[1] ^ previous[1])) != 0;
        keys[run * nwords] = previous[0] = key[0];
        keys[run * nwords + last] = previous[1] = key[1];
        by_row[i] = (uint32_t)run;
    }
    return (uint32_t)run + 1;
}

bool
key_runs_collapse(KeyRuns *runs, Rows *keys)
{
    uint64_t *words = (uint64_t *)keys->first;
    uint32_t nrows = keys->count;

    if (runs->by_row == NULL)
        return false;
    if (runs->nbatches_to_skip > 0) {
        runs->nbatches_to_skip--;
        return false;
    }
    keys->count = runs->nwords == 1 ? collapse_loop(words, nrows, 1, runs->by_row)
                                    : collapse_loop(words, nrows, 2, runs->by_row);
    if (nrows - keys->count < nrows / MIN_SAVED_FRACTION)
        runs->nbatches_to_skip = BATCHES_TO_SKIP;
    return true;
}

const uint32_t *
key_runs_expand(KeyRuns *runs, const uint32_t *groups, uint32_t nrows)
{
    uint32_t *by_row = runs->by_row;

    for (uint32_t i = 0; i < nrows; i++)
        by_row[i] = groups[by_row[i]];
    return by_row;
}
