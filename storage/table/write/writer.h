/*
 * Appending the batches of several workers in the order of their morsels.
 *
 * A worker cannot know what will lie between its morsels, so it notes runs: stretches of its own
 * rows that nothing else can come between. In the end the runs are put in order. Groups that are
 * large enough join the table as they are, and the fragments between them are merged.
 *
 * The order of calls: any number of add(), then flush() for every worker, then seal() for every
 * column, then if it pays store() for every worker, which spares the commit that work, and last
 * finish(). Within each step but the last, threads may work at once.
 */
#pragma once

#include "storage/table/write/change.h"

typedef struct TableWriter TableWriter;

/* All that it holds goes with `parent`. `reserved_bytes`, which may be 0, are for staging rows. */
Status table_writer_create(const Table *table, uint32_t nworkers, size_t reserved_bytes,
                           MemoryContext *parent, TableWriter **created);
Status table_writer_add(TableWriter *writer, uint32_t worker, const Batch *batch);
Status table_writer_flush(TableWriter *writer, uint32_t worker);
Status table_writer_seal(TableWriter *writer, uint32_t column);
Status table_writer_store(TableWriter *writer, uint32_t worker, Cancel cancel, Error *err);
Status table_writer_finish(TableWriter *writer, Table **table);

/* The rows added so far. No thread may be adding. */
uint64_t table_writer_row_count(const TableWriter *writer);
