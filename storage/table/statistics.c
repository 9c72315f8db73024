/*
 * What can be said of a column as a whole. Whatever the descriptions of its segments do not tell is
 * estimated from a sample when the optimiser first asks, so that writing a table costs nothing for
 * it.
 *
 * To fetch one row from a file is to read its whole segment, and the planner has one thread. So the
 * row groups of a file are divided into a few strata, and one group stands for each.
 */
#include "storage/table/statistics.h"

#include "storage/column/paging.h"
#include "storage/table/version.h"
#include "storage/vector/hash.h"

#define SAMPLE_ROWS 2048
#define EXAMPLE_ROWS 256 /* that may be NULL or deleted before an example is given up */

/* The most that a sample reads of one column of a file, unless a single segment is larger. */
#define MAX_SAMPLED_BYTES (5 * MIB)

/* With fewer repeats than this in a sample, their number is mostly chance. */
#define MIN_REPEATS 6

/* A value that a sample has this often is counted by itself, and says nothing of the rare ones. */
#define MIN_FREQUENT_COUNT 8

/* A slot of a hash table. */
typedef struct SampledValue {
    uint16_t tag, count;
    uint8_t nstrata, last_stratum;
} SampledValue;

typedef struct Sample {
    uint32_t nrows, nnulls;
    uint32_t nrun_starts; /* rows that differ from the one before them */
    uint32_t groups_per_stratum;
    uint32_t nfrequent;       /* values */
    uint32_t nfrequent_pairs; /* ordered pairs of rows that have the same one of those */

    /* Of the other values. */
    uint32_t nrare, nrare_rows;
    uint32_t nlone_rows; /* whose value no other row of their stratum has */
    uint32_t nsightings; /* pairs of a value and a stratum that has it */
    uint32_t nlocal;     /* values that only one stratum has */
} Sample;

uint32_t
table_sample_stride(const Table *table, uint32_t column, uint64_t nrows)
{
    uint64_t ngroups = block_list_count(table->groups) * nrows / table_end(table);
    const ColumnSegment *first;

    if (ngroups == 0 || column == TABLE_COLUMN_ROWID)
        return 1;
    first = &table_row_group(table, 0)->segments[column];
    if (first->stored == NULL)
        return 1;
    return (uint32_t)divide_up(
        ngroups, MIN(MAX(MAX_SAMPLED_BYTES / first->size_bytes, 1), MAX_SAMPLED_GROUPS));
}

uint64_t
table_sample_position(const Table *table, uint32_t stride, uint64_t position)
{
    const RowGroup *group;
    uint32_t middle;

    if (stride == 1 || position >= table->ngrouped)
        return position;
    middle = table_find_row_group(table, position) / stride * stride + stride / 2;
    group = table_row_group(table, MIN(middle, block_list_count(table->groups) - 1));
    return group->first + position % group->nrows;
}

/* A row from each of equal stretches, at a random place lest a period mislead us. */
uint64_t
table_sample_row(const Table *table, uint32_t stride, uint64_t index, uint64_t count)
{
    uint64_t end = table_end(table), first = index * end / count;
    uint64_t length = (index + 1) * end / count - first;

    return table_sample_position(table, stride, first + (hash_word(index, 1) >> 32) % length);
}

static void
count_value(SampledValue *values, uint32_t nslots, uint64_t hash, uint8_t stratum)
{
    uint32_t slot = (uint32_t)(hash >> 32) & (nslots - 1);

    while (values[slot].count != 0 && values[slot].tag != (uint16_t)hash)
        slot = (slot + 1) & (nslots - 1);
    values[slot].nstrata += values[slot].count == 0 || values[slot].last_stratum != stratum;
    values[slot].last_stratum = stratum;
    values[slot].tag = (uint16_t)hash;
    values[slot].count++;
}

static void
tally_value(Sample *sample, SampledValue value)
{
    /* A value that fills the one group which stands for a stratum may be in none of the others. */
    if (value.count >= MIN_FREQUENT_COUNT &&
        (value.nstrata > 1 || sample->groups_per_stratum == 1)) {
        sample->nfrequent++;
        sample->nfrequent_pairs += value.count * (value.count - 1U);
    } else if (value.count > 0) {
        sample->nrare++;
        sample->nrare_rows += value.count;
        sample->nlone_rows += value.count == value.nstrata ? value.count : 0;
        sample->nsightings += value.nstrata;
        sample->nlocal += value.nstrata == 1;
    }
}

static Sample
take_sample(const Table *table, uint32_t column)
{
    Sample sample = {.nrows = (uint32_t)MIN(table_end(table), SAMPLE_ROWS),
                     .groups_per_stratum = table_sample_stride(table, column, table_end(table))};
    uint32_t nslots = (uint32_t)next_power_of_two(2 * (uint64_t)sample.nrows);
    ValueFetcher fetcher = {.table = table};
    SampledValue values[2 * SAMPLE_ROWS];
    uint8_t stratum = 0;

    memset(values, 0, nslots * sizeof *values);
    for (uint32_t i = 0; i < sample.nrows; i++) {
        uint64_t position = table_sample_row(table, sample.groups_per_stratum, i, sample.nrows);
        uint64_t before =
            position > 0 ? hash_value(fetcher_get(&fetcher, position - 1, column), 1) : 0;
        Value value = fetcher_get(&fetcher, position, column);
        uint64_t hash = hash_value(value, 1);

        if (sample.groups_per_stratum > 1 && position < table->ngrouped)
            stratum = (uint8_t)(table_find_row_group(table, position) / sample.groups_per_stratum);
        if (value.type == TYPE_NULL)
            sample.nnulls++;
        else
            count_value(values, nslots, hash, stratum);
        sample.nrun_starts += hash != before;
    }
    for (uint32_t slot = 0; slot < nslots; slot++)
        tally_value(&sample, values[slot]);

    /* A row that cannot be read spoils only an estimate: the query that needs it will fail. */
    (void)fetcher_end(&fetcher);
    return sample;
}

/* The entries of the dictionary, if the first and last groups share one; else 0. */
static uint64_t
dictionary_entries(const Table *table, uint32_t column)
{
    uint32_t count = block_list_count(table->groups);
    const Dictionary *first;

    if (count == 0 || table->ntail > table->ngrouped)
        return 0;
    first = table_row_group(table, 0)->segments[column].dictionary;
    if (first == NULL || first != table_row_group(table, count - 1)->segments[column].dictionary)
        return 0;
    return first->entries.nentries;
}

/*
 * The estimator Duj1 of Haas and Stokes (1998), which PostgreSQL uses too. Repeats within a stratum
 * may only mean that equal values lie together, so they count once (Chaudhuri, Das and Srivastava,
 * SIGMOD 2004).
 */
static double
estimate_rare_values(const Sample *sample, double table_rows)
{
    double nrows = sample->nrare_rows, sampled_share = sample->nrows / table_rows;
    double lone_share, seen_share;

    if (nrows == 0)
        return 0;
    if (sample->nrare_rows - sample->nrare < MIN_REPEATS && 2 * nrows > sample->nrows)
        return sample->nrare / sampled_share;

    /* Without any repeat, a few rows would pass for proof that all values differ. */
    lone_share = MIN(sample->nlone_rows, nrows - 1) / nrows;
    seen_share = (1 - lone_share) / sample->groups_per_stratum + lone_share * sampled_share;
    return sample->nrare / (1 - (1 - seen_share) * sample->nlocal / sample->nsightings);
}

static uint64_t
estimate_distinct(const Table *table, uint32_t column, const Sample *sample)
{
    double nrows = (double)table_end(table), nfrequent = sample->nfrequent + (sample->nnulls > 0);
    double estimate = nfrequent + estimate_rare_values(sample, nrows);
    Domain domain = table->columns[column].domain;

    /* There are no more values than runs, which a sample can count in sorted data too. */
    estimate = MIN(estimate, nrows * (sample->nrun_starts + 1) / sample->nrows);
    if ((domain.types & ~(uint32_t)MAY_BE_NULL) == MAY_BE_INTEGER)
        estimate = MIN(estimate, (double)domain_span(domain) + 1 + (sample->nnulls > 0));
    return (uint64_t)MAX(estimate + 0.5, nfrequent + sample->nrare);
}

/* The column, with estimates that were made for about as many rows as it has now. */
static const TableColumn *
sampled_column(const Table *table, uint32_t column)
{
    TableColumn *cache = (TableColumn *)&table->columns[column];
    uint64_t basis = cache->sampled_end;

    if (basis == 0 || table_end(table) > basis + basis / 8) {
        Sample sample = take_sample(table, column);
        float nvalues = (float)MAX(sample.nrows - sample.nnulls, 1);

        cache->ndistinct = estimate_distinct(table, column, &sample);
        cache->null_share = (float)sample.nnulls / (float)sample.nrows;
        cache->frequent_pair_share = (float)sample.nfrequent_pairs / (nvalues * nvalues);
        cache->sampled_end = table_end(table);
    }
    return cache;
}

uint64_t
table_column_distinct(const Table *table, uint32_t column)
{
    uint64_t nrows = table_row_count(table), ndistinct;

    if (column == TABLE_COLUMN_ROWID || nrows <= 1)
        return nrows;
    ndistinct = dictionary_entries(table, column);
    if (ndistinct == 0)
        ndistinct = sampled_column(table, column)->ndistinct;
    return MIN(ndistinct, nrows);
}

double
table_column_null_share(const Table *table, uint32_t column)
{
    if (table_end(table) == 0 || (table->columns[column].domain.types & MAY_BE_NULL) == 0)
        return 0;
    return sampled_column(table, column)->null_share;
}

double
table_column_skew(const Table *table, uint32_t column)
{
    if (table_end(table) == 0)
        return 0;
    return sampled_column(table, column)->frequent_pair_share *
           (double)table_column_distinct(table, column);
}

void
table_column_example(const Table *table, uint32_t column, bool is_from_end, char *text,
                     size_t size_bytes)
{
    uint64_t end = table_end(table);
    ValueFetcher fetcher = {.table = table};
    Value value = value_null();

    for (uint64_t i = 0; i < MIN(end, EXAMPLE_ROWS) && value.type == TYPE_NULL; i++) {
        uint64_t position = is_from_end ? end - 1 - i : i;

        if (table_has_row(table, position))
            value = fetcher_get(&fetcher, position, column);
    }
    text[0] = '\0';
    if (value.type == TYPE_TEXT && value.length < size_bytes) {
        memcpy(text, value.bytes, value.length);
        text[value.length] = '\0';
    }
    (void)fetcher_end(&fetcher); /* as in take_sample() */
}

static bool
may_exceed(Domain bound, Value max)
{
    return (bound.types & MAY_BE_INTEGER) && (max.type == TYPE_NULL || bound.max > max.integer);
}

Status
table_find_max(const Table *table, uint32_t column, Value *max)
{
    Domain whole = table_column_domain(table, column);
    uint64_t end = table_end(table);

    *max = value_null();
    if (!table->domains_are_loose || column == TABLE_COLUMN_ROWID) {
        *max = may_exceed(whole, *max) ? value_integer(whole.max) : *max;
        return STATUS_OK;
    }

    ValueFetcher fetcher = {.table = table};

    /* Backwards, since keys mostly rise: the first row then rules out the rest. */
    while (end > 0 && may_exceed(whole, *max)) {
        const RowGroup *group = table_slice(table, end - 1).group;
        Domain bound = group != NULL ? group->segments[column].domain : whole;
        uint64_t first = group != NULL ? group->first : table->ngrouped;

        for (; end > first && may_exceed(bound, *max); end--) {
            Value value = table_has_row(table, end - 1) ? fetcher_get(&fetcher, end - 1, column)
                                                        : value_null();

            if (may_exceed(domain_of_value(value), *max))
                *max = value;
        }
        end = first;
    }
    return fetcher_end(&fetcher);
}
