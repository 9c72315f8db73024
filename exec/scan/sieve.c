/* Filtering and decoding one batch of a scan. */
#include "exec/scan/sieve.h"

#include "storage/table/bitmask.h"

/* The conditions are put in order again after this many rows. */
#define REVIEW_ROWS 32768

/* A key filter that lets more through only adds to the join's work, and sits out some reviews. */
#define MAX_KEY_PASS_RATE 0.8
#define KEY_REST_REVIEWS 15

typedef struct Step {
    const Condition *condition;
    WordRange words;       /* in the current group */
    Evaluator *evaluator;  /* opened when first needed */
    double nseen, npassed; /* halved at each review */
    double rank;           /* the cost of rejecting one row */
    uint32_t nrests;       /* reviews left to sit out */
} Step;

typedef struct ReadColumn {
    VectorBuffer *buffer;
    uint64_t decoded_for; /* the selection whose rows its vector holds */
} ReadColumn;

struct Sieve {
    const Scope *scope;
    const Conditions *conditions;
    MemoryContext *memory;
    Step *steps;
    uint32_t nsteps;
    uint32_t nunreviewed;
    SieveCounts counts;
    Group *pinned; /* for a table with a store: a pin for each column that is read */

    /* The batch at hand. Its columns are those that the scan reads, decoded when asked for. */
    const TableSlice *slice;
    Batch batch;
    ReadColumn *columns;
    uint64_t selection;   /* a number that changes whenever the rows left do */
    const uint32_t *rows; /* those left, in `row_list`; NULL while that is all of them */
    uint32_t *row_list, *passed;
    uint64_t *mask;
};

static void
release_pins(void *pinned)
{
    Group *group = pinned;

    for (uint32_t i = 0; i < group->ncolumns; i++)
        segment_release(&group->segments[i]);
}

Status
sieve_create(const Scope *scope, const Table *table, const Conditions *conditions,
             uint32_t max_rows, MemoryContext *memory, Sieve **created)
{
    uint32_t nread = conditions->plan->nread;
    VectorBuffer *buffers;
    Sieve *sieve;

    TRY_NEW(sieve, memory);
    *sieve = (Sieve){scope, conditions, memory, .nsteps = conditions->count};
    TRY_NEW_DIRTY(sieve->steps, sieve->nsteps, memory);
    for (uint32_t i = 0; i < sieve->nsteps; i++)
        sieve->steps[i] = (Step){.condition = &conditions->items[i]};
    sieve->nunreviewed = REVIEW_ROWS;
    sieve->batch.ncolumns = nread;
    TRY_NEW_ARRAY(sieve->batch.columns, nread, memory);
    TRY_NEW_DIRTY(sieve->columns, nread, memory);
    TRY(vector_buffers_create(&buffers, nread, max_rows, memory));
    for (uint32_t i = 0; i < nread; i++)
        sieve->columns[i] = (ReadColumn){.buffer = &buffers[i]};
    TRY_NEW_DIRTY(sieve->row_list, max_rows + BITMASK_LIST_SLACK, memory);
    TRY_NEW_DIRTY(sieve->passed, max_rows + BITMASK_LIST_SLACK, memory);
    TRY_NEW_DIRTY(sieve->mask, divide_up(max_rows, 64), memory);
    *created = sieve;
    if (table->store == NULL)
        return STATUS_OK;
    TRY_ALLOC(sieve->pinned,
              context_alloc_zero(memory, sizeof(Group) + table->ncolumns * sizeof(Segment)));
    sieve->pinned->ncolumns = table->ncolumns;
    return context_defer(memory, release_pins, sieve->pinned);
}

SieveCounts
sieve_counts(const Sieve *sieve)
{
    return sieve->counts;
}

static Status
pin_segments(Sieve *sieve, const Group *group)
{
    const ScanPlan *plan = sieve->conditions->plan;

    sieve->pinned->first = group->first;
    sieve->pinned->nrows = group->nrows;
    for (uint32_t i = 0; i < plan->nread; i++) {
        const Segment *segment;
        Segment *pin;

        if (plan->read[i] == TABLE_COLUMN_ROWID)
            continue;
        segment = &group->segments[plan->read[i]];
        pin = &sieve->pinned->segments[plan->read[i]];
        TRY(segment_pin(&segment, pin));
        if (segment != pin) {
            segment_release(pin);
            *pin = segment_retain(segment);
        }
    }
    return STATUS_OK;
}

Status
sieve_enter(Sieve *sieve, TableSlice *slice, bool *may_pass)
{
    *may_pass = false;
    for (Step *step = sieve->steps; step < sieve->steps + sieve->nsteps; step++) {
        step->words = condition_find_words(sieve->conditions, step->condition, slice->group);
        if (step->words.overlap == OVERLAP_NONE)
            return STATUS_OK;
    }
    *may_pass = true;
    if (sieve->pinned != NULL && slice->group != NULL) {
        TRY(pin_segments(sieve, slice->group));
        slice->group = sieve->pinned;
    }
    return STATUS_OK;
}

static void
review_step(Step *step)
{
    /* Before any row is seen, this supposes that half pass. */
    double pass_rate = (step->npassed + 1) / (step->nseen + 2);

    step->rank = step->condition->cost / (1 - pass_rate);
    step->nseen /= 2;
    step->npassed /= 2;
    if (step->nrests > 0) {
        step->nrests--;
    } else if (step->condition->kind == CONDITION_KEY && step->condition->key->live == NULL &&
               pass_rate > MAX_KEY_PASS_RATE) {
        step->nrests = KEY_REST_REVIEWS;
        step->nseen = step->npassed = 0;
    }
}

static void
review_steps(Sieve *sieve)
{
    Step *steps = sieve->steps;

    sieve->nunreviewed = 0;
    for (uint32_t i = 0; i < sieve->nsteps; i++) {
        Step step = steps[i];
        uint32_t place = i;

        review_step(&step);
        for (; place > 0 && steps[place - 1].rank > step.rank; place--)
            steps[place] = steps[place - 1];
        steps[place] = step;
    }
}

/* Whether the words alone decide a step in this group. */
static bool
is_masked(const Step *step)
{
    const KeyFilter *key = step->condition->key;

    return step->words.overlap != OVERLAP_UNKNOWN &&
           (key == NULL || (key->bitmap == NULL && key->bloom == NULL));
}

static ALWAYS_INLINE uint32_t
count_loop(const uint64_t *mask, uint32_t nwords)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < nwords; i++)
        count += (uint32_t)__builtin_popcountll(mask[i]);
    return count;
}

static ALWAYS_INLINE uint32_t
list_loop(const uint64_t *mask, uint32_t nwords, uint32_t *rows)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < nwords; i++) {
        uint64_t bits = mask[i];

        if (__builtin_popcountll(bits) < 56) {
            count += bitmask_list(bits, 64 * i, rows + count);
            continue;
        }
        /* Nearly all: go by runs, eight rows to a store. */
        while (bits != 0) {
            uint32_t first = (uint32_t)__builtin_ctzll(bits);
            uint64_t carried = bits + ((uint64_t)1 << first);
            uint32_t length = (carried != 0 ? (uint32_t)__builtin_ctzll(carried) : 64) - first;

            for (uint32_t done = 0; done < length; done += 8) {
                for (uint32_t j = 0; j < 8; j++)
                    (rows + count + done)[j] = 64 * i + first + done + j;
            }
            count += length;
            bits &= carried;
        }
    }
    return count;
}

SIMD_KERNEL(uint32_t, count_rows, (const uint64_t *mask, uint32_t nwords), (mask, nwords),
            count_loop(mask, nwords))
SIMD_KERNEL(uint32_t, list_rows, (const uint64_t *mask, uint32_t nwords, uint32_t *rows),
            (mask, nwords, rows), list_loop(mask, nwords, rows))

static void
count_removed(Sieve *sieve, const Step *step, uint32_t nleft)
{
    SieveCounts *counts = &sieve->counts;

    *(step->condition->kind == CONDITION_KEY ? &counts->nkey_removed : &counts->nremoved) +=
        sieve->batch.nrows - nleft;
    sieve->batch.nrows = nleft;
}

static void
mask_step(Sieve *sieve, Step *step)
{
    const TableSlice *slice = sieve->slice;
    const Condition *condition = step->condition;
    const Segment *segment =
        &slice->group->segments[sieve->conditions->plan->read[condition->columns[0]]];

    if (step->words.overlap == OVERLAP_ALL && segment->nulls_at == 0)
        return;
    if (step->words.overlap == OVERLAP_NONE) {
        count_removed(sieve, step, 0);
        return;
    }
    segment_match(segment, step->words, (uint32_t)(slice->position - slice->group->first),
                  slice->nrows, sieve->mask);
    count_removed(sieve, step, count_rows(sieve->mask, (slice->nrows + 63) / 64));
}

/* Leave the rows that are not deleted and that pass every step which their words decide. */
static void
mask_rows(Sieve *sieve)
{
    const TableSlice *slice = sieve->slice;
    uint32_t nwords = (slice->nrows + 63) / 64;

    memset(sieve->mask, 0xff, nwords * sizeof *sieve->mask);
    sieve->mask[nwords - 1] = bitmask_below(slice->nrows - 64 * (nwords - 1));
    sieve->batch.nrows = slice->nrows;
    if (slice->table->ndeleted > 0) {
        for (uint32_t i = 0; i < nwords; i++)
            sieve->mask[i] &= ~table_deleted_bits(slice->table, slice->position + 64 * i);
        sieve->batch.nrows = count_rows(sieve->mask, nwords);
    }
    for (uint32_t i = 0; i < sieve->nsteps && sieve->batch.nrows > 0; i++) {
        Step *step = &sieve->steps[i];

        if (step->condition->key != NULL && step->condition->key->live != NULL)
            step->words = condition_find_words(sieve->conditions, step->condition, slice->group);
        if (is_masked(step))
            mask_step(sieve, step);
    }
    sieve->selection++;
    sieve->rows = sieve->batch.nrows < slice->nrows ? sieve->row_list : NULL;
    if (sieve->rows != NULL && sieve->batch.nrows > 0)
        list_rows(sieve->mask, nwords, sieve->row_list);
}

static const Vector *
decode(Sieve *sieve, uint32_t index)
{
    ReadColumn *column = &sieve->columns[index];

    if (column->decoded_for != sieve->selection) {
        sieve->batch.columns[index] = slice_read(sieve->slice, sieve->conditions->plan->read[index],
                                                 sieve->rows, sieve->batch.nrows, column->buffer);
        column->decoded_for = sieve->selection;
    }
    return &sieve->batch.columns[index];
}

static void
keep_passed(Sieve *sieve, uint32_t npassed)
{
    uint32_t *kept = sieve->passed;

    if (sieve->rows != NULL) {
        for (uint32_t i = 0; i < npassed; i++)
            kept[i] = sieve->rows[kept[i]];
    }
    sieve->passed = sieve->row_list;
    sieve->rows = sieve->row_list = kept;
    sieve->selection++;
}

static Status
run_step(Sieve *sieve, Step *step, Error *err)
{
    const Condition *condition = step->condition;
    uint32_t nrows = sieve->batch.nrows, npassed;

    for (uint32_t i = 0; i < condition->ncolumns; i++)
        decode(sieve, condition->columns[i]);
    if (condition->kind == CONDITION_KEY) {
        npassed = key_filter_select(condition->key, &sieve->batch.columns[condition->columns[0]],
                                    nrows, sieve->passed);
    } else {
        if (step->evaluator == NULL)
            TRY(evaluator_open(sieve->scope, condition->expr, sieve->memory, &step->evaluator));
        TRY(evaluator_select(step->evaluator, &sieve->batch, sieve->passed, &npassed, err));
    }
    step->nseen += nrows;
    step->npassed += npassed;
    if (npassed < nrows)
        keep_passed(sieve, npassed);
    count_removed(sieve, step, npassed);
    return STATUS_OK;
}

Status
sieve_run(Sieve *sieve, const TableSlice *slice, Batch *output, Error *err)
{
    if (sieve->nunreviewed >= REVIEW_ROWS && sieve->nsteps > 0 &&
        query_takes_path(sieve->scope->query, FAST_FILTER_REORDERING))
        review_steps(sieve);
    sieve->nunreviewed += slice->nrows;
    sieve->slice = slice;
    mask_rows(sieve);
    for (uint32_t i = 0; i < sieve->nsteps && sieve->batch.nrows > 0; i++) {
        if (!is_masked(&sieve->steps[i]) && sieve->steps[i].nrests == 0)
            TRY(run_step(sieve, &sieve->steps[i], err));
    }
    output->nrows = sieve->batch.nrows;
    for (uint32_t i = 0; i < output->ncolumns && output->nrows > 0; i++)
        output->columns[i] = *decode(sieve, i);
    return STATUS_OK;
}
