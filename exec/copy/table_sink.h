/*
 * The end of a pipeline that inserts: workers encode their batches side by side, and the rows are
 * appended to the table in the order of a serial run.
 *
 *     TRY(table_sink_create(query, table, nparticipants, memory, &sink));
 *     TRY(pipeline_run(top, nparticipants, table_sink_consume, sink, err));
 *     TRY(table_sink_finish(sink, &table, err));
 *
 * All that the sink holds goes with `memory`, so after a failure there is nothing to undo.
 */
#pragma once

#include "exec/query.h"

typedef struct TableSink TableSink;

/* Only the shape of `table` is noted: its rows are neither read nor held. */
Status table_sink_create(const Query *query, const Table *table, uint32_t nparticipants,
                         MemoryContext *memory, TableSink **sink);

/* A SinkFunction. The batch has every column of the table, in any layout and shape. */
Status table_sink_consume(void *sink, uint32_t worker, const Batch *batch, Error *err);

/* Append the rows, as the changes of table.h do. */
Status table_sink_finish(TableSink *sink, Table **table, Error *err);
