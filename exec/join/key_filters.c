/* The key filters that a join passes down: those from above, and its own. */
#include "exec/join/join.h"

/* Making a filter takes a pass over the build rows, which this many probe rows each repay. */
#define MIN_PROBE_ROWS_PER_KEY 4
#define BLOOM_BITS_PER_KEY 16

static bool
is_column(const Expr *expr, uint32_t column)
{
    return expr->kind == EXPR_COLUMN && expr->column.index == column;
}

/* Where a filtered column is a key, the rows of the other side that it rejects are useless too. */
static Status
forward_across_keys(Join *join, const RuntimeFilter *filter, uint32_t probe_column,
                    const RuntimeFilter **forwarded)
{
    for (uint32_t i = 0; i < join->plan->nkeys && filter->live == NULL; i++) {
        const JoinKey *key = &join->plan->keys[i];

        if (is_column(key->probe, probe_column) && key->build->kind == EXPR_COLUMN)
            TRY(runtime_filter_forward(filter, key->build->column.index, forwarded,
                                       join->op.memory));
    }
    return STATUS_OK;
}

Status
join_forward_filters(Join *join, const RuntimeFilter *filters, bool to_build,
                     const RuntimeFilter **forwarded)
{
    const JoinTraits *traits = &join->traits;
    uint32_t nprobe = join->probe.ncolumns;

    /* Dropping a row of one side must not turn a row of the other into an unmatched one. */
    if (to_build ? traits->unmatched_probe : traits->unmatched_build)
        return STATUS_OK;
    for (const RuntimeFilter *filter = filters; filter != NULL; filter = filter->next) {
        uint32_t column = join->plan->outputs[filter->column];

        if (column < nprobe && !to_build)
            TRY(runtime_filter_forward(filter, column, forwarded, join->op.memory));
        else if (column < nprobe && !traits->unmatched_build)
            TRY(forward_across_keys(join, filter, column, forwarded));
        else if (column >= nprobe && to_build)
            TRY(runtime_filter_forward(filter, column - nprobe, forwarded, join->op.memory));
    }
    return STATUS_OK;
}

typedef struct FilterFill {
    const Join *join;
    const KeyPart *part;
    const RuntimeFilter *filter;
    _Atomic uint64_t *bits;
} FilterFill;

static void
add_key(const FilterFill *fill, uint64_t distance)
{
    const RuntimeFilter *filter = fill->filter;
    uint64_t hash = hash_word((uint64_t)filter->min + distance, filter->seed);
    uint64_t bits = filter->bitmap != NULL ? (uint64_t)1 << distance % 64 : bloom_bits(hash);
    _Atomic uint64_t *word =
        &fill->bits[filter->bitmap != NULL ? distance / 64 : hash >> filter->bloom_shift];

    if ((~atomic_load_explicit(word, memory_order_relaxed) & bits) != 0)
        atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
}

static Status
fill_task(void *argument, uint32_t worker, uint64_t partition, Error *err)
{
    const FilterFill *fill = argument;
    const Join *join = fill->join;
    size_t row_bytes = join->build.layout.row_bytes;

    (void)worker, (void)err;
    for (uint32_t i = 0; i < join->op.scope->max_participants; i++) {
        const Partition *partitions = join->pass.builders[i].partitions;
        const RowPage *page = partitions != NULL ? partitions[partition].rows.first : NULL;

        for (; page != NULL; page = page->next) {
            for (uint32_t row = 0; row < page->nrows; row++)
                add_key(fill, key_part_of(fill->part, row_word(page->rows + row * row_bytes)));
        }
    }
    return STATUS_OK;
}

/* An exact bitmap if it is not much larger than a Bloom filter would be. */
static Status
fill_filter(Join *join, const KeyPart *part, RuntimeFilter *filter, Error *err)
{
    const JoinTable *table = &join->pass.table;
    uint64_t nwords =
        next_power_of_two(MAX(2, (uint64_t)table->nindexed * BLOOM_BITS_PER_KEY / 64));
    bool is_exact = part->span / 64 < MAX(4 * nwords, 256);
    FilterFill fill = {join, part, filter, NULL};
    uint64_t *bits;

    if (is_exact)
        nwords = part->span / 64 + 1;
    TRY_NEW_ARRAY(bits, nwords, join->op.memory);
    fill.bits = (_Atomic uint64_t *)bits;
    *(is_exact ? &filter->bitmap : &filter->bloom) = bits;
    filter->bloom_shift = 65 - bit_width(nwords);
    return parallel_for(join->op.query,
                        operator_participants(&join->op, table->division.npartitions),
                        table->division.npartitions, fill_task, &fill, err);
}

/* The table's own bitmap, without the empty words at its ends, so that whole groups can be skipped.
 */
static void
borrow_bitmap(const JoinTable *table, RuntimeFilter *filter)
{
    uint64_t first = 0, last = table->division.span / 64;

    while (table->bitmap[first] == 0)
        first++;
    while (table->bitmap[last] == 0)
        last--;
    filter->max = filter->min + (int64_t)(last * 64 + bit_width(table->bitmap[last]) - 1);
    filter->min += (int64_t)(first * 64);
    if (table->ends != NULL || table->nindexed <= table->division.span)
        filter->bitmap = table->bitmap + first;
}

Status
join_make_filters(Join *join, const RuntimeFilter **filters, Error *err)
{
    const JoinTable *table = &join->pass.table;
    double nprobe_rows = join->op.plan->inputs[0]->estimated_rows;

    if (!join->codec.is_exact || join->traits.unmatched_probe || table->nindexed == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < join->plan->nkeys; i++) {
        const KeyPart *part = &join->codec.parts[i];
        const Expr *key = join->plan->keys[i].probe;
        RuntimeFilter filter = {.min = part->min,
                                .max = (int64_t)((uint64_t)part->min + part->span),
                                .seed = join->op.query->hash_seed};

        if (key->kind != EXPR_COLUMN)
            continue;
        if (table->division.by_range && join->plan->nkeys == 1)
            borrow_bitmap(table, &filter);
        else if ((double)table->nindexed * MIN_PROBE_ROWS_PER_KEY <= nprobe_rows)
            TRY(fill_filter(join, part, &filter, err));
        TRY(runtime_filter_forward(&filter, key->column.index, filters, join->op.memory));
    }
    return STATUS_OK;
}
