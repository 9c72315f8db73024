/*
 * The run-time filters (exec/runtime_filter.h) that a join passes down to its inputs.
 *
 * A filter from above goes to the side that has its column, unless dropping a row of that side
 * would turn a row of the other into an unmatched one. The join also adds filters of its own, which
 * let the probe side's scan drop the rows whose keys are not in the table. There is one for each
 * key of integers, whatever the other keys are.
 */
#include "exec/join/build.h"

#include "exec/pool.h"

/* Making a filter takes a pass over the build rows, which this many rows beneath each repay. */
#define MIN_PROBE_ROWS_PER_KEY 4
#define BLOOM_BITS_PER_KEY 16

/* An exact bitmap is better than a Bloom filter unless it is this much larger, and not small. */
#define MAX_BITMAP_TO_BLOOM 4
#define SMALL_BITMAP_WORDS 256

/* One thread finds the least and the greatest of up to this many keys. */
#define MAX_MEASURED_KEYS 16384

/* Where a filtered column is a key, the build rows that the filter rejects are useless too. */
static Status
forward_across_keys(const JoinSpec *spec, const RuntimeFilter *filter, uint32_t probe_column,
                    const RuntimeFilter **forwarded)
{
    for (uint32_t i = 0; i < spec->plan->nkeys; i++) {
        const Expr *probe = spec->plan->keys[i].probe, *build = spec->plan->keys[i].build;

        if (probe->kind == EXPR_COLUMN && probe->column.index == probe_column &&
            build->kind == EXPR_COLUMN)
            TRY(runtime_filter_forward(filter, build->column.index, forwarded, spec->op->memory));
    }
    return STATUS_OK;
}

Status
join_filters_for_build(const JoinSpec *spec, const RuntimeFilter *filters,
                       const RuntimeFilter **forwarded)
{
    uint32_t nprobe = spec->probe.ncolumns;

    if (spec->emits.unmatched_probe)
        return STATUS_OK;
    for (const RuntimeFilter *filter = filters; filter != NULL; filter = filter->next) {
        uint32_t column = spec->plan->outputs[filter->column];

        if (column >= nprobe)
            TRY(runtime_filter_forward(filter, column - nprobe, forwarded, spec->op->memory));
        else if (!spec->emits.unmatched_build && filter->cutoff == NULL)
            TRY(forward_across_keys(spec, filter, column, forwarded));
    }
    return STATUS_OK;
}

Status
join_filters_for_probe(const JoinSpec *spec, const RuntimeFilter *filters,
                       const RuntimeFilter **forwarded)
{
    if (spec->emits.unmatched_build)
        return STATUS_OK;
    for (const RuntimeFilter *filter = filters; filter != NULL; filter = filter->next) {
        uint32_t column = spec->plan->outputs[filter->column];

        if (column < spec->probe.ncolumns)
            TRY(runtime_filter_forward(filter, column, forwarded, spec->op->memory));
    }
    return STATUS_OK;
}

typedef struct JoinFilterFill {
    const JoinPass *pass;
    const JoinKeyPart *part;
    const Cell *cell; /* of the key, if the rows' words are only hashes; else NULL */
    const RuntimeFilter *filter;
    _Atomic uint64_t *bits;
} JoinFilterFill;

static int64_t
key_of(const JoinFilterFill *fill, const uint8_t *row)
{
    if (fill->cell != NULL)
        return cell_value(fill->cell, row).integer;
    return (int64_t)((uint64_t)fill->part->min + key_part_of(fill->part, row_word(row)));
}

static JoinPageWalk
walk_partition(const JoinPass *pass, uint32_t partition)
{
    return (JoinPageWalk){.partitioners = pass->build_rows,
                          .npartitioners = pass->spec->op->scope->max_participants,
                          .partition = partition};
}

/* The keys' domain is that of a whole column, of which a filter may have left a narrow range. */
static void
measure_keys(const JoinFilterFill *fill, RuntimeFilter *filter)
{
    filter->min = INT64_MAX;
    filter->max = INT64_MIN;
    for (uint32_t i = 0; i < fill->pass->table.partitioning.count; i++) {
        JoinPageWalk walk = walk_partition(fill->pass, i);

        while (join_page_walk_next(&walk)) {
            for (const uint8_t *row = walk.first; row < walk.end; row += walk.row_bytes) {
                int64_t key = key_of(fill, row);

                filter->min = MIN(filter->min, key);
                filter->max = MAX(filter->max, key);
            }
        }
    }
}

static void
add_key(const JoinFilterFill *fill, int64_t key)
{
    const RuntimeFilter *filter = fill->filter;
    uint64_t distance = (uint64_t)key - (uint64_t)filter->min;
    uint64_t hash = hash_word((uint64_t)key, filter->seed);
    uint64_t bits = filter->bitmap != NULL ? (uint64_t)1 << distance % 64 : bloom_bits(hash);
    _Atomic uint64_t *word =
        &fill->bits[filter->bitmap != NULL ? distance / 64 : hash >> filter->bloom_shift];

    if ((~atomic_load_explicit(word, memory_order_relaxed) & bits) != 0)
        atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
}

static Status
fill_task(void *argument, uint32_t worker, uint64_t partition, Error *err)
{
    const JoinFilterFill *fill = argument;
    JoinPageWalk walk = walk_partition(fill->pass, (uint32_t)partition);

    (void)worker, (void)err;
    while (join_page_walk_next(&walk)) {
        for (const uint8_t *row = walk.first; row < walk.end; row += walk.row_bytes)
            add_key(fill, key_of(fill, row));
    }
    return STATUS_OK;
}

static Status
fill_filter(const JoinPass *pass, uint32_t key, RuntimeFilter *filter, Error *err)
{
    const JoinSpec *spec = pass->spec;
    const JoinTable *table = &pass->table;
    Operator *op = spec->op;
    uint64_t nbloom_words =
        next_power_of_two(MAX(2, (uint64_t)table->nindexed * BLOOM_BITS_PER_KEY / 64));
    JoinFilterFill fill = {.pass = pass, .part = &spec->codec.parts[key], .filter = filter};
    uint64_t *bits, nbitmap_words;

    if (!spec->codec.is_exact)
        fill.cell = &spec->build.layout.cells[spec->key_cells[key]];
    if (table->nindexed <= MAX_MEASURED_KEYS)
        measure_keys(&fill, filter);
    nbitmap_words = ((uint64_t)filter->max - (uint64_t)filter->min) / 64 + 1;
    if (nbitmap_words <= MAX(MAX_BITMAP_TO_BLOOM * nbloom_words, SMALL_BITMAP_WORDS)) {
        TRY_NEW_ARRAY(bits, nbitmap_words, op->memory);
        filter->bitmap = bits;
    } else {
        TRY_NEW_ARRAY(bits, nbloom_words, op->memory);
        filter->bloom = bits;
        filter->bloom_shift = 64 - bit_width(nbloom_words - 1);
    }
    fill.bits = (_Atomic uint64_t *)bits;
    return parallel_for(op->query, operator_participants(op, table->partitioning.count),
                        table->partitioning.count, fill_task, &fill, err);
}

/* Leave out the empty ends of the filter's bitmap, so that a scan can skip whole row groups. */
static void
trim_bitmap(RuntimeFilter *filter)
{
    uint64_t first = 0, last = ((uint64_t)filter->max - (uint64_t)filter->min) / 64;

    while (filter->bitmap[first] == 0)
        first++;
    while (filter->bitmap[last] == 0)
        last--;
    filter->max = filter->min + (int64_t)(last * 64 + bit_width(filter->bitmap[last]) - 1);
    filter->min += (int64_t)(first * 64);
    filter->bitmap += first;
}

/* A filter travels down the probe side, and is of most use where the rows are most. */
static double
most_rows_beneath(const Plan *plan)
{
    double rows = plan->estimated_rows;

    while (plan->ninputs > 0) {
        plan = plan->inputs[0];
        rows = MAX(rows, plan->estimated_rows);
    }
    return rows;
}

Status
join_filters_make(const JoinPass *pass, const RuntimeFilter **filters, Error *err)
{
    const JoinSpec *spec = pass->spec;
    const JoinTable *table = &pass->table;
    const Operator *op = spec->op;
    double nprobe_rows = most_rows_beneath(op->plan->inputs[PROBE_INPUT]);

    if (spec->emits.unmatched_probe || table->nindexed == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < spec->plan->nkeys; i++) {
        const JoinKeyPart *part = &spec->codec.parts[i];
        const Expr *key = spec->plan->keys[i].probe;
        Domain domain = spec->build.keys.domains[i];
        RuntimeFilter filter = {.min = part->min,
                                .max = (int64_t)((uint64_t)part->min + part->span),
                                .seed = op->query->hash_seed};

        if (key->kind != EXPR_COLUMN || !domain_within(domain, MAY_BE_INTEGER) ||
            (part->nulls_equal && (domain.types & MAY_BE_NULL)))
            continue;
        if (table->partitioning.by_range && spec->plan->nkeys == 1)
            filter.bitmap = join_table_has_every_word_once(table) ? NULL : table->bitmap;
        else if ((double)table->nindexed * MIN_PROBE_ROWS_PER_KEY <= nprobe_rows)
            TRY(fill_filter(pass, i, &filter, err));
        if (filter.bitmap != NULL)
            trim_bitmap(&filter);
        TRY(runtime_filter_forward(&filter, key->column.index, filters, op->memory));
    }
    return STATUS_OK;
}
