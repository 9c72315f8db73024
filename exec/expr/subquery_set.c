/*
 * Values go into a ValueSet for as long as that fits in its allowance, and the rest into a set in
 * paged arrays. A value is looked for in the first, and if it is not there, in the second. Only one
 * thread at a time can read paged arrays, so that takes a lock.
 *
 * Of row values, those two hold the ones without a NULL. A PartialMatcher answers for the others.
 */
#include "exec/expr/subquery_set.h"

#include "exec/paged/fixed_set.h"
#include "exec/pipeline.h"
#include "exec/row_value/partial_match.h"
#include "storage/vector/hash.h"

struct SubquerySet {
    Allowance allowance;
    uint64_t seed;
    MemoryContext *held_memory;
    ValueSet *held; /* it also knows whether there was a NULL */
    bool is_full;

    pthread_mutex_t lock; /* guards the next three once the set has been read */
    PagedStore *store;
    FixedSet rest;
    PartialMatcher *partial; /* NULL unless the values are rows */
    bool has_rest;
};

static Status
add_batch(SubquerySet *set, const Batch *batch, Error *err)
{
    if (!set->is_full)
        set->is_full = !paged_store_lets_owner_hold(
            set->store,
            context_bytes(set->held_memory) + value_set_growth_bytes(set->held, batch->nrows));
    for (uint32_t i = 0; i < batch->nrows; i++) {
        Value value = vector_value(&batch->columns[0], i);

        if (set->partial != NULL) {
            TRY(partial_matcher_add(set->partial, value));
            if (packed_row_nulls(value) != 0)
                continue;
        }
        if (!set->is_full || value.type == TYPE_NULL) {
            TRY(value_set_add(set->held, value, true));
        } else if (value_set_test(set->held, value) != TRUTH_TRUE) {
            fixed_set_add(&set->rest, &value, hash_value(value, set->seed));
            set->has_rest = true;
        }
    }
    return paged_store_check(set->store, err);
}

static Status
fill(SubquerySet *set, Stream *stream, Error *err)
{
    for (;;) {
        const Batch *batch;

        TRY(stream_next(stream, &batch, err));
        if (batch == NULL)
            break;
        TRY(add_batch(set, batch, err));
    }
    return set->has_rest ? fixed_set_finish(&set->rest, err) : value_set_finish(set->held);
}

static void
destroy_lock(void *lock)
{
    pthread_mutex_destroy(lock);
}

Status
subquery_set_read(Stream *stream, bool has_rows, Query *query, MemoryContext *memory,
                  SubquerySet **created, Error *err)
{
    SubquerySet *set;
    Status status;

    TRY_NEW(set, memory);
    set->seed = query->hash_seed;
    pthread_mutex_init(&set->lock, NULL);
    TRY(context_defer(memory, destroy_lock, &set->lock));
    TRY_ALLOC(set->held_memory, context_create(memory, CONTEXT_BUMP, "IN set"));
    TRY(value_set_create(0, set->seed, set->held_memory, &set->held));
    TRY(paged_store_create(query, &set->allowance, 1, memory, &set->store));
    fixed_set_init(&set->rest, 1, set->store);
    if (has_rows)
        TRY(partial_matcher_create(set->store, set->seed, &set->partial));

    allowance_claim(&set->allowance, query);
    status = fill(set, stream, err);
    allowance_keep(&set->allowance, status == STATUS_OK
                                        ? context_bytes(set->held_memory) +
                                              context_bytes(paged_store_memory(set->store))
                                        : 0);
    paged_store_ignore_stops(set->store);
    *created = set;
    return status;
}

void
subquery_set_report(const SubquerySet *set, Query *query, const Plan *plan)
{
    OperatorReport report = {0};

    /* The values that came first may take as much of a larger allowance as the rest do. */
    paged_store_report(set->store, &report);
    report.wanted_bytes += report.wanted_bytes / 2;
    pthread_mutex_lock(&query->lock);
    holder_stats_add(&query->stats[plan->id].set, &set->allowance, &report);
    pthread_mutex_unlock(&query->lock);
}

static Status
test_rest(SubquerySet *set, const Vector *values, uint32_t nrows, Truth *truths, Error *err)
{
    Status status;

    pthread_mutex_lock(&set->lock);
    for (uint32_t i = 0; i < nrows; i++) {
        Value value = vector_value(values, i);

        if (value.type == TYPE_NULL)
            truths[i] = TRUTH_UNKNOWN;
        else if (truths[i] != TRUTH_TRUE &&
                 fixed_set_has(&set->rest, &value, hash_value(value, set->seed)))
            truths[i] = TRUTH_TRUE;
    }
    status = paged_store_check(set->store, err);
    pthread_mutex_unlock(&set->lock);
    return status;
}

static Status
test_partial_matches(SubquerySet *set, const Vector *values, uint32_t nrows, Truth *truths,
                     Error *err)
{
    Status status = STATUS_OK;
    bool is_locked = false;

    for (uint32_t i = 0; i < nrows && status == STATUS_OK; i++) {
        Value row = vector_value(values, i);
        bool found = false;

        if (truths[i] == TRUTH_TRUE || !partial_matcher_applies(set->partial, row))
            continue;
        if (!is_locked)
            pthread_mutex_lock(&set->lock);
        is_locked = true;
        status = partial_matcher_find(set->partial, row, &found, err);
        truths[i] = found ? TRUTH_UNKNOWN : TRUTH_FALSE;
    }
    if (is_locked)
        pthread_mutex_unlock(&set->lock);
    return status;
}

Status
subquery_set_test(SubquerySet *set, const Vector *values, uint32_t nrows, bool fast_paths,
                  Truth *truths, Error *err)
{
    value_set_test_vector(set->held, values, nrows, fast_paths, truths);
    if (set->has_rest)
        TRY(test_rest(set, values, nrows, truths, err));
    return set->partial != NULL ? test_partial_matches(set, values, nrows, truths, err) : STATUS_OK;
}
