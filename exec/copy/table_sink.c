/* Runs the steps of a TableWriter on the worker pool. */
#include "exec/copy/table_sink.h"

#include "exec/allowance.h"
#include "exec/pool.h"
#include "storage/column/build/row_group_builder.h"
#include "storage/table/write/writer.h"

/* For fewer rows, waking the workers again takes longer than finishing alone. */
#define MIN_PARALLEL_ROWS 16384

/* Rows are staged in at most this part of the budget. */
#define STAGING_FRACTION 4

/* Rather than make groups shorter than this, the rows are built by fewer workers. */
#define MIN_USEFUL_GROUP_ROWS 4096

struct TableSink {
    const Query *query;
    Allowance allowance;
    size_t reserved_bytes;
    TableWriter *writer;
    uint32_t ncolumns, nparticipants;
};

Status
table_sink_create(Query *query, uint32_t ncolumns, MemoryContext *memory, TableSink **created)
{
    double nrows = MIN(MAX(query->max_estimated_rows, MIN_USEFUL_GROUP_ROWS), ROW_GROUP_ROWS);
    size_t wanted_bytes = (query->settings.max_workers + 1) *
                          row_group_builder_wanted_bytes(ncolumns, (uint32_t)nrows);
    TableSink *sink;

    TRY_NEW(sink, memory);
    sink->query = query;
    sink->ncolumns = ncolumns;
    allowance_claim(&sink->allowance, query);
    sink->reserved_bytes = allowance_reserve(
        &sink->allowance, MIN(wanted_bytes, query->budget_bytes / STAGING_FRACTION));
    *created = sink;
    return STATUS_OK;
}

Status
table_sink_open(TableSink *sink, const Table *table, MemoryContext *memory, uint32_t *nparticipants)
{
    size_t least_bytes = row_group_builder_wanted_bytes(sink->ncolumns, MIN_USEFUL_GROUP_ROWS);
    size_t most_bytes = row_group_builder_wanted_bytes(sink->ncolumns, ROW_GROUP_ROWS);
    size_t room_bytes =
        MAX(sink->reserved_bytes, row_group_builder_allowance(context_dsm(memory), 1));

    *nparticipants = (uint32_t)MIN(*nparticipants, MAX(room_bytes / least_bytes, 1));
    sink->nparticipants = *nparticipants;
    return table_writer_create(table, *nparticipants,
                               MIN(sink->reserved_bytes, *nparticipants * most_bytes), memory,
                               &sink->writer);
}

Status
table_sink_consume(void *sink, uint32_t worker, const Batch *batch, Error *err)
{
    (void)err;
    return table_writer_add(((TableSink *)sink)->writer, worker, batch);
}

static Status
flush_share(void *writer, uint32_t worker, uint64_t share, Error *err)
{
    (void)worker;
    (void)err;
    return table_writer_flush(writer, (uint32_t)share);
}

static Status
seal_column(void *writer, uint32_t worker, uint64_t column, Error *err)
{
    (void)worker;
    (void)err;
    return table_writer_seal(writer, (uint32_t)column);
}

static Status
store_share(void *sink, uint32_t worker, uint64_t share, Error *err)
{
    (void)worker;
    return table_writer_store(((TableSink *)sink)->writer, (uint32_t)share,
                              query_cancel(((TableSink *)sink)->query), err);
}

Status
table_sink_finish(TableSink *sink, Table **table, Error *err)
{
    bool is_large = table_writer_row_count(sink->writer) >= MIN_PARALLEL_ROWS;
    uint32_t nworkers = is_large ? sink->nparticipants : 1;

    TRY(parallel_for(sink->query, nworkers, sink->nparticipants, flush_share, sink->writer, err));
    TRY(parallel_for(sink->query, nworkers, sink->ncolumns, seal_column, sink->writer, err));
    if (is_large && table_store(*table) != NULL)
        TRY(parallel_for(sink->query, nworkers, sink->nparticipants, store_share, sink, err));
    return table_writer_finish(sink->writer, table);
}
