/*
 * The end of a pipeline that inserts: workers encode their batches side by side, and the rows are
 * appended to the table in the order of a serial run.
 *
 *     TRY(table_sink_create(query, ncolumns, memory, &sink));
 *     TRY(operator_start(scope, plan, memory, &top, err));
 *     TRY(table_sink_open(sink, table, memory, &nparticipants));
 *     TRY(pipeline_run(top, nparticipants, table_sink_consume, sink, err));
 *     TRY(table_sink_finish(sink, &table, err));
 *
 * All that the sink holds goes with `memory`, so after a failure there is nothing to undo.
 */
#pragma once

#include "exec/query.h"

typedef struct TableSink TableSink;

/* Reserves the memory in which rows are staged, before the plan's operators can take it. */
Status table_sink_create(Query *query, uint32_t ncolumns, MemoryContext *memory,
                         TableSink **created);

/*
 * Only the shape of `table` is noted: its rows are neither read nor held. Wide rows may lower
 * `*nparticipants`.
 */
Status table_sink_open(TableSink *sink, const Table *table, MemoryContext *memory,
                       uint32_t *nparticipants);

/* A SinkFunction. The batch has every column of the table, in any layout and shape. */
Status table_sink_consume(void *sink, uint32_t worker, const Batch *batch, Error *err);

/* Append the rows, as the changes of table.h do. */
Status table_sink_finish(TableSink *sink, Table **table, Error *err);
