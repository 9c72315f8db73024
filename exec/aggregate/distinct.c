/* Removing the duplicates of a call's argument, and passing on the rest: see distinct.h. */
#include "exec/aggregate/distinct.h"

#include "exec/pool.h"

/*
 * The keys are the operator's, the filter if the call reads it, and the argument or its collation
 * key. What else the call takes, such as a separator, comes from the first row with those keys, and
 * so is a bare column.
 */
Status
distinct_init(DistinctCall *distinct, const Operator *op, const AggregateInputs *inputs,
              uint32_t call, Accumulator *accumulator)
{
    uint32_t nkeys = ((const AggregatePlan *)op->plan)->nkeys, count = 0;
    uint32_t nvalues = call_value_count(accumulator->call);
    CallColumns own = inputs->calls[call];
    GroupFormat *format = &distinct->values.format;
    Domain *domains;

    TRY_NEW_DIRTY(distinct->columns, nkeys + 2 + nvalues, op->memory); /* at most */
    for (uint32_t k = 0; k < nkeys; k++)
        distinct->columns[count++] = k;
    if (accumulator->filter != NO_COLUMN) {
        accumulator->filter = count;
        distinct->columns[count++] = own.filter;
    }
    format->nkeys = count + 1;
    if (own.collation_key != NO_COLUMN)
        distinct->columns[count++] = own.collation_key;
    accumulator->column = count;
    for (uint32_t v = 0; v < nvalues; v++)
        distinct->columns[count++] = own.first + v;

    distinct->stream = accumulator->stream;
    distinct->values.max_columns = count;
    format->nbare = count - format->nkeys;
    format->has_representative = accumulator->call->function->order_matters; /* for its position */
    format->accumulators.fast_paths = &op->query->settings.fast_paths;
    TRY_NEW_DIRTY(domains, count, op->memory);
    for (uint32_t c = 0; c < count; c++)
        domains[c] = inputs->exprs.domains[distinct->columns[c]];
    return group_format_init(format, domains, op->memory);
}

Status
distinct_consume(DistinctCall *distinct, uint32_t worker, const GroupInput *input, Vector *scratch,
                 Error *err)
{
    GroupInput own = *input;

    own.columns = scratch;
    own.ncolumns = distinct->values.max_columns;
    own.ranks = input->positions;
    for (uint32_t c = 0; c < own.ncolumns; c++)
        scratch[c] = input->columns[distinct->columns[c]];
    return hash_aggregation_consume(&distinct->values, worker, &own, err);
}

typedef struct DistinctStream {
    DistinctCall *distinct;
    HashAggregation *groups;
} DistinctStream;

/* Read morsels of distinct values into the groups until none is left. */
static Status
stream_task(void *argument, uint32_t worker, Error *err)
{
    const DistinctStream *stream = argument;
    HashAggregation *values = &stream->distinct->values;
    GroupReader reader = {.aggregation = values};
    VectorBuffer *buffers;
    uint64_t *positions;
    Vector *columns;
    Rows rows;

    TRY_ALLOC(reader.parent, context_create(values->memory, CONTEXT_BUMP, "distinct reader"));
    TRY(vector_buffers_create(&buffers, values->max_columns, values->capacity, reader.parent));
    TRY_NEW_DIRTY(columns, values->max_columns, reader.parent);
    TRY_NEW_ARRAY(positions, values->capacity, reader.parent);
    GroupInput input = {.columns = columns,
                        .ncolumns = values->max_columns,
                        .stream = stream->distinct->stream,
                        .positions = positions,
                        .ranks = positions};

    for (;;) {
        TRY(group_reader_next(&reader, &rows, err));
        if (rows.count == 0)
            break;
        input.nrows = rows.count;
        for (uint32_t c = 0; c < input.ncolumns; c++)
            columns[c] = group_rows_column(&values->format, c, rows, &buffers[c]);
        if (values->format.has_representative) {
            for (uint32_t i = 0; i < rows.count; i++)
                positions[i] = group_rank(&values->format, rows_get(&rows, i));
        }
        TRY(hash_aggregation_consume(stream->groups, worker, &input, err));
        TRY(query_check(values->op->query, err));
    }
    context_delete(reader.parent);
    return STATUS_OK;
}

Status
distinct_stream(DistinctCall *distinct, HashAggregation *groups, Error *err)
{
    HashAggregation *values = &distinct->values;
    uint32_t nworkers = MIN(values->nworkers, MAX(values->nmorsels, 1));

    TRY(parallel_run(values->op->query, nworkers, stream_task, &(DistinctStream){distinct, groups},
                     err));
    context_delete(values->memory);
    values->budget->held_bytes -= values->held_bytes;
    return STATUS_OK;
}
