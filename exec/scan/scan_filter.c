/* Filtering and decoding one batch of a scan: see scan_filter.h. */
#include "exec/scan/scan_filter.h"

#include "storage/column/packed.h"
#include "storage/util/bitmask.h"

#include <math.h>

/* The conditions are put in order again after this many rows. */
#define REVIEW_ROWS 32768

/* A run-time filter that passes more than this costs more than it saves, so it is paused. */
#define MAX_RUNTIME_PASS_RATE 0.8
#define PAUSE_REVIEWS 15

/* One condition, and what this thread has learnt of it. */
typedef struct FilterStep {
    const Condition *condition;
    WordRange words;       /* in the current group */
    HeldCutoff *cutoff;    /* this thread's copy, for CONDITION_CUTOFF */
    Evaluator *evaluator;  /* opened when any is first needed */
    double nseen, npassed; /* halved at each review */
    double rank;           /* the cost of rejecting one row */
    uint32_t npaused;      /* for how many more reviews it is not tested */
    bool has_failed;       /* so it stays behind those that have not; see run_steps() */
} FilterStep;

typedef struct ReadColumn {
    VectorBuffer *buffer;
    uint64_t decoded_for; /* the selection whose rows its vector holds */
} ReadColumn;

struct ScanFilter {
    const Scope *scope;
    const Conditions *conditions;
    MemoryContext *memory;
    FilterStep *steps;
    uint32_t nsteps;
    uint32_t nunreviewed;
    ScanFilterCounts counts;
    ScanPins *pins; /* NULL for a table in memory */
    bool is_pinned; /* the slice lies in a group of theirs, and not in the tail */

    /* The batch at hand. Its columns are those that the scan reads, decoded when asked for. */
    const TableSlice *slice; /* NULL if they come from the fetcher */
    ColumnFetcher fetcher;
    Batch batch;
    ReadColumn *columns;
    uint64_t selection;   /* a number that changes whenever the rows left do */
    const uint32_t *rows; /* those left, in `row_list`; NULL while that is all of them */
    uint32_t *row_list, *passed;
    uint64_t *mask;
};

Status
scan_filter_create(const Scope *scope, ScanPins *pins, const Conditions *conditions, uint32_t nread,
                   uint32_t max_rows, MemoryContext *memory, ScanFilter **created)
{
    VectorBuffer *buffers;
    ScanFilter *filter;

    TRY_NEW(filter, memory);
    *filter = (ScanFilter){scope, conditions, memory, .nsteps = conditions->count, .pins = pins};
    TRY_NEW_DIRTY(filter->steps, filter->nsteps, memory);
    for (uint32_t i = 0; i < filter->nsteps; i++) {
        filter->steps[i] = (FilterStep){&conditions->items[i], .words.overlap = OVERLAP_UNKNOWN};
        if (conditions->items[i].kind == CONDITION_CUTOFF)
            TRY_NEW(filter->steps[i].cutoff, memory);
    }
    filter->nunreviewed = REVIEW_ROWS;
    filter->batch.ncolumns = nread;
    TRY_NEW_ARRAY(filter->batch.columns, nread, memory);
    TRY_NEW_DIRTY(filter->columns, nread, memory);
    TRY(vector_buffers_create(&buffers, nread, max_rows, memory));
    for (uint32_t i = 0; i < nread; i++)
        filter->columns[i] = (ReadColumn){.buffer = &buffers[i]};
    TRY_NEW_DIRTY(filter->row_list, max_rows + BITMASK_LIST_SLACK, memory);
    TRY_NEW_DIRTY(filter->passed, max_rows + BITMASK_LIST_SLACK, memory);
    TRY_NEW_DIRTY(filter->mask, divide_up(max_rows, 64), memory);
    *created = filter;
    return STATUS_OK;
}

ScanFilterCounts
scan_filter_counts(const ScanFilter *filter)
{
    return filter->counts;
}

/* The step's cutoff, or NULL if it has none yet. */
static const Cutoff *
known_cutoff(const FilterStep *step)
{
    return step->cutoff != NULL && step->cutoff->version > 0 ? &step->cutoff->cutoff : NULL;
}

/* Take over the tighter cutoffs that a sort has found since. `group` may be NULL. */
static void
refresh_cutoffs(ScanFilter *filter, const RowGroup *group)
{
    for (FilterStep *step = filter->steps; step < filter->steps + filter->nsteps; step++) {
        if (step->cutoff != NULL && shared_cutoff_read(step->condition->key->cutoff, step->cutoff))
            step->words = condition_find_words(filter->conditions, step->condition,
                                               known_cutoff(step), group);
    }
}

/* Whether any row of the group may pass. */
static bool
find_words(ScanFilter *filter, const RowGroup *group)
{
    for (FilterStep *step = filter->steps; step < filter->steps + filter->nsteps; step++) {
        step->words =
            condition_find_words(filter->conditions, step->condition, known_cutoff(step), group);
        if (step->words.overlap == OVERLAP_NONE)
            return false;
    }
    return true;
}

Status
scan_filter_enter(ScanFilter *filter, TableSlice *slice, bool *may_pass, Error *err)
{
    refresh_cutoffs(filter, NULL);
    *may_pass = find_words(filter, slice->group);
    filter->is_pinned = *may_pass && filter->pins != NULL && slice->group != NULL;
    if (!filter->is_pinned)
        return STATUS_OK;
    TRY(scan_pins_move(filter->pins, slice, err));

    /* A piece of a segment may have words of its own. */
    *may_pass = find_words(filter, slice->group);
    return STATUS_OK;
}

/* The batch at hand, as the segment of one of the columns that are read sees it. */
static TableSlice
column_slice(const ScanFilter *filter, uint32_t index)
{
    TableSlice slice = *filter->slice;

    if (filter->is_pinned)
        slice.position -= scan_pins_skipped_rows(filter->pins, index);
    return slice;
}

static void
review_step(FilterStep *step)
{
    /* Before any row is seen, this supposes that half pass. */
    double pass_rate = (step->npassed + 1) / (step->nseen + 2);

    step->rank = step->has_failed ? INFINITY : step->condition->cost / (1 - pass_rate);
    step->nseen /= 2;
    step->npassed /= 2;
    if (step->npaused > 0) {
        step->npaused--;
    } else if (step->condition->kind == CONDITION_RUNTIME && pass_rate > MAX_RUNTIME_PASS_RATE) {
        step->npaused = PAUSE_REVIEWS;
        step->nseen = step->npassed = 0;
    }
}

/* Rank each step anew, and sort the steps by insertion. */
static void
review_steps(ScanFilter *filter)
{
    FilterStep *steps = filter->steps;

    filter->nunreviewed = 0;
    for (uint32_t i = 0; i < filter->nsteps; i++) {
        FilterStep step = steps[i];
        uint32_t place = i;

        review_step(&step);
        for (; place > 0 && steps[place - 1].rank > step.rank; place--)
            steps[place] = steps[place - 1];
        steps[place] = step;
    }
}

/* Whether the words alone decide a step in this group. */
static bool
is_masked(const FilterStep *step)
{
    const RuntimeFilter *key = step->condition->key;

    return step->words.overlap != OVERLAP_UNKNOWN && (key == NULL || key->bloom == NULL);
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
count_removed(ScanFilter *filter, const FilterStep *step, uint32_t nleft)
{
    ScanFilterCounts *counts = &filter->counts;

    *(step->condition->key != NULL ? &counts->nruntime_removed : &counts->nremoved) +=
        filter->batch.nrows - nleft;
    filter->batch.nrows = nleft;
}

/* The segment that a step tests. *first gets the batch's first row in it. */
static const ColumnSegment *
tested_segment(const ScanFilter *filter, const FilterStep *step, uint32_t *first)
{
    uint32_t index = step->condition->columns[0];
    TableSlice slice = column_slice(filter, index);

    *first = (uint32_t)(slice.position - slice.group->first);
    return &slice.group->segments[filter->conditions->plan->read[index]];
}

static void
mask_by_range(ScanFilter *filter, FilterStep *step)
{
    uint32_t nrows = filter->slice->nrows, first;
    const ColumnSegment *segment = tested_segment(filter, step, &first);

    if (step->words.overlap == OVERLAP_ALL && segment->nulls_at == 0)
        return;
    if (step->words.overlap == OVERLAP_NONE) {
        count_removed(filter, step, 0);
        return;
    }
    column_segment_match(segment, step->words, first, nrows, filter->mask);
    count_removed(filter, step, count_rows(filter->mask, (nrows + 63) / 64));
}

/* The step's range has been applied, so every row that is left has a place in its bitmap. */
static void
mask_by_bitmap(ScanFilter *filter, FilterStep *step)
{
    const RuntimeFilter *key = step->condition->key;
    uint32_t nrows = filter->slice->nrows, first;
    const ColumnSegment *segment = tested_segment(filter, step, &first);
    WordSet keys = {key->bitmap, .low = (uint64_t)key->min - (uint64_t)segment->base,
                    .span = (uint64_t)key->max - (uint64_t)key->min};

    packed_match_set(filter->mask, column_segment_view(segment, first).words, segment->width, keys,
                     nrows);
    step->nseen += filter->batch.nrows;
    count_removed(filter, step, count_rows(filter->mask, (nrows + 63) / 64));
    step->npassed += filter->batch.nrows;
}

/* Leave the rows that are not deleted and that pass every step which their words decide. */
static void
mask_rows(ScanFilter *filter)
{
    const TableSlice *slice = filter->slice;
    uint32_t nwords = (slice->nrows + 63) / 64;

    memset(filter->mask, 0xff, nwords * sizeof *filter->mask);
    filter->mask[nwords - 1] = bitmask_below(slice->nrows - 64 * (nwords - 1));
    if (slice->table->ndeleted > 0) {
        for (uint32_t i = 0; i < nwords; i++)
            filter->mask[i] &= ~table_deleted_bits(slice->table, slice->position + 64 * i);
        filter->batch.nrows = count_rows(filter->mask, nwords);
    }
    for (uint32_t i = 0; i < filter->nsteps && filter->batch.nrows > 0; i++) {
        if (is_masked(&filter->steps[i]))
            mask_by_range(filter, &filter->steps[i]);
    }

    /* A bitmap costs ten times as much as a range, so it sees only what all the ranges leave. */
    for (uint32_t i = 0; i < filter->nsteps && filter->batch.nrows > 0; i++) {
        FilterStep *step = &filter->steps[i];
        const RuntimeFilter *key = step->condition->key;

        if (is_masked(step) && key != NULL && key->bitmap != NULL && step->npaused == 0)
            mask_by_bitmap(filter, step);
    }
    filter->rows = filter->batch.nrows < slice->nrows ? filter->row_list : NULL;
    if (filter->rows != NULL && filter->batch.nrows > 0)
        list_rows(filter->mask, nwords, filter->row_list);
}

static Status
decode(ScanFilter *filter, uint32_t index, Error *err)
{
    ReadColumn *column = &filter->columns[index];
    Vector *vector = &filter->batch.columns[index];
    uint32_t nrows = filter->batch.nrows;

    if (column->decoded_for == filter->selection)
        return STATUS_OK;
    column->decoded_for = filter->selection;
    if (filter->slice == NULL)
        return filter->fetcher.fetch(filter->fetcher.owner, index, filter->rows, nrows,
                                     column->buffer, vector, err);
    TableSlice slice = column_slice(filter, index);

    *vector = slice_read(&slice, filter->conditions->plan->read[index], filter->rows, nrows,
                         column->buffer);
    return STATUS_OK;
}

static void
keep_passed(ScanFilter *filter, uint32_t npassed)
{
    uint32_t *kept = filter->passed;

    if (filter->rows != NULL) {
        for (uint32_t i = 0; i < npassed; i++)
            kept[i] = filter->rows[kept[i]];
    }
    filter->passed = filter->row_list;
    filter->rows = filter->row_list = kept;
    filter->selection++;
}

/* As one list they share their buffers, so that many conditions take no more memory than one. */
static Status
open_evaluators(ScanFilter *filter)
{
    FilterStep *end = filter->steps + filter->nsteps;
    ExprList exprs = {0};
    EvaluatorList list;
    uint32_t next = 0;

    TRY_NEW_DIRTY(exprs.exprs, filter->nsteps, filter->memory);
    for (const FilterStep *step = filter->steps; step < end; step++) {
        if (step->condition->expr != NULL)
            exprs.exprs[exprs.count++] = step->condition->expr;
    }
    TRY(evaluator_list_open(filter->scope, &exprs, filter->memory, &list));
    for (FilterStep *step = filter->steps; step < end; step++) {
        if (step->condition->expr != NULL)
            step->evaluator = list.evaluators[next++];
    }
    return STATUS_OK;
}

static bool
is_due(const FilterStep *step)
{
    return !is_masked(step) && step->npaused == 0 &&
           (step->condition->kind != CONDITION_CUTOFF || known_cutoff(step) != NULL);
}

/* The step's columns have been decoded. */
static Status
run_step(ScanFilter *filter, FilterStep *step, Error *err)
{
    const Condition *condition = step->condition;
    const Vector *columns = filter->batch.columns;
    uint32_t nrows = filter->batch.nrows, npassed;

    if (condition->kind == CONDITION_RUNTIME) {
        npassed = runtime_filter_select(condition->key, &columns[condition->columns[0]], nrows,
                                        filter->passed);
    } else if (condition->kind == CONDITION_CUTOFF) {
        npassed = cutoff_select(known_cutoff(step), &columns[condition->columns[0]], NULL, nrows,
                                filter->passed);
    } else {
        if (step->evaluator == NULL)
            TRY(open_evaluators(filter));
        TRY(evaluator_select(step->evaluator, &filter->batch, filter->passed, &npassed, err));
    }
    step->nseen += nrows;
    step->npassed += npassed;
    if (npassed < nrows)
        keep_passed(filter, npassed);
    count_removed(filter, step, npassed);
    return STATUS_OK;
}

static void
begin_batch(ScanFilter *filter, uint32_t nrows)
{
    if (filter->nunreviewed >= REVIEW_ROWS && filter->nsteps > 0 &&
        query_takes_path(filter->scope->query, FAST_FILTER_REORDERING))
        review_steps(filter);
    filter->nunreviewed += nrows;
    filter->batch.nrows = nrows;
    filter->rows = NULL;
    filter->selection++;
}

/*
 * One condition may guard another, as in json_valid(j) AND j ->> 'a' = 1, and yet have been put
 * behind it. So a step that fails goes last, and its error stands only if all that are left fail.
 * A failure to decode is final, since a source cannot be asked again after one.
 */
static Status
run_steps(ScanFilter *filter, Error *err)
{
    FilterStep *step = filter->steps, *end = step + filter->nsteps;
    ptrdiff_t nfailures = 0; /* since a step last succeeded */

    while (step < end && filter->batch.nrows > 0) {
        for (uint32_t i = 0; is_due(step) && i < step->condition->ncolumns; i++)
            TRY(decode(filter, step->condition->columns[i], err));
        Status status = is_due(step) ? run_step(filter, step, err) : STATUS_OK;

        if (status == STATUS_OK) {
            nfailures = 0;
            step++;
            continue;
        }
        if (status != STATUS_ERROR || ++nfailures == end - step)
            return status;
        FilterStep failed = *step;

        error_clear(err);
        failed.has_failed = true;
        memmove(step, step + 1, (size_t)(end - step - 1) * sizeof *step);
        end[-1] = failed;
    }
    return STATUS_OK;
}

/* Test the conditions that need decoding, and decode the output for the rows that pass. */
static Status
finish_batch(ScanFilter *filter, Batch *output, Error *err)
{
    TRY(run_steps(filter, err));
    output->nrows = filter->batch.nrows;
    if (output->nrows == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < output->ncolumns; i++) {
        TRY(decode(filter, i, err));
        output->columns[i] = filter->batch.columns[i];
    }
    return STATUS_OK;
}

Status
scan_filter_run(ScanFilter *filter, const TableSlice *slice, Batch *output, Error *err)
{
    begin_batch(filter, slice->nrows);
    filter->slice = slice;
    refresh_cutoffs(filter, slice->group);
    mask_rows(filter);
    return finish_batch(filter, output, err);
}

Status
scan_filter_run_fetched(ScanFilter *filter, ColumnFetcher fetcher, uint32_t nrows, Batch *output,
                        Error *err)
{
    begin_batch(filter, nrows);
    filter->fetcher = fetcher;
    refresh_cutoffs(filter, NULL);
    return finish_batch(filter, output, err);
}
