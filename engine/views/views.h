/*
 * The views that show the engine itself: sheaf_settings, sheaf_memory_contexts, sheaf_dsm_segments
 * and sheaf_counters. A view's rows are made when a statement that reads it starts.
 */
#pragma once

#include "engine/settings/settings.h"

/* What a connection's statements have used. Zeroed memory is a start. */
typedef struct StatementCounters {
    uint64_t nqueries;
    SpillTotals spilled;
    size_t last_peak_bytes;
} StatementCounters;

/* Call it when a query has ended, well or not, before Query.memory is deleted. */
void counters_add_query(StatementCounters *counters, const Query *query);

typedef struct ViewRequest {
    const Settings *settings;
    const StatementCounters *counters;
    MemoryContext *scratch; /* what is taken from it is not freed */

    /* Gets each row, with a Value for each column; their bytes last only for the call. */
    Status (*emit)(void *sink, const Value *row, Error *err);
    void *sink;
} ViewRequest;

typedef struct EngineView {
    const char *name;
    const char *sql; /* a CREATE TABLE that declares its columns */
    Status (*scan)(const ViewRequest *request, Error *err);
} EngineView;

/* NULL past the last. */
const EngineView *engine_view_at(uint32_t index);
