/* Runs the steps of a TableWriter on the worker pool. */
#include "exec/copy/table_sink.h"

#include "exec/pool.h"
#include "storage/table/write/writer.h"

/* For fewer rows, waking the workers again takes longer than finishing alone. */
#define MIN_PARALLEL_ROWS 16384

struct TableSink {
    const Query *query;
    TableWriter *writer;
    uint32_t ncolumns, nparticipants;
};

Status
table_sink_create(const Query *query, const Table *table, uint32_t nparticipants,
                  MemoryContext *memory, TableSink **sink)
{
    TRY_NEW(*sink, memory);
    **sink = (TableSink){query, NULL, table_column_count(table), nparticipants};
    return table_writer_create(table, nparticipants, memory, &(*sink)->writer);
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
