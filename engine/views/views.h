/*
 * The views that nobody created: those of the schema (schema.c) and those of the engine's own state
 * (state.c). To the planner each is a table, which is filled when a statement that reads it starts.
 */
#pragma once

#include "engine/connection.h"
#include "storage/table/write/change.h"

/* For PlanRequest, with the connection as its argument. NULL if there is none of that name. */
const Definition *system_view_find(void *argument, AstObjectName name);

/* Its rows as they are now. The table goes with `memory`. */
Status system_view_fill(Connection *connection, const Catalog *snapshot, const Definition *view,
                        MemoryContext *memory, Table **table);

typedef struct ViewRequest {
    const Connection *connection;
    const Catalog *snapshot;
    MemoryContext *scratch; /* what is taken from it is not freed */
    Table **rows;
} ViewRequest;

/* Each appends the rows of one view. views.c declares their columns. */
Status view_main_schema(const ViewRequest *request);
Status view_temp_schema(const ViewRequest *request);
Status view_tables(const ViewRequest *request);
Status view_settings(const ViewRequest *request);
Status view_contexts(const ViewRequest *request);
Status view_segments(const ViewRequest *request);
Status view_counters(const ViewRequest *request);
