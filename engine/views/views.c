/* The list of system views, and their life as tables. */
#include "engine/views/views.h"

#include <stdio.h>

#define SCHEMA_COLUMNS "(type TEXT, name TEXT, tbl_name TEXT, rootpage INT, sql TEXT)"

static const struct SystemView {
    const char *name;
    const char *columns;
    Status (*fill)(const ViewRequest *request);
} VIEWS[] = {
    {"sqlite_schema", SCHEMA_COLUMNS, view_main_schema},
    {"sqlite_master", SCHEMA_COLUMNS, view_main_schema},
    {"sqlite_temp_schema", SCHEMA_COLUMNS, view_temp_schema},
    {"sqlite_temp_master", SCHEMA_COLUMNS, view_temp_schema},
    {"sheaf_tables", "(name TEXT, schema TEXT, columns INT, rows INT, size_bytes INT)",
     view_tables},
    {"sheaf_settings",
     "(name TEXT, value TEXT, default_value TEXT, accepts TEXT, scope TEXT, description TEXT)",
     view_settings},
    {"sheaf_memory_contexts",
     "(id INT, parent INT, level INT, name TEXT, kind TEXT, lifetime TEXT, blocks INT, "
     "own_bytes INT, total_bytes INT, peak_bytes INT)",
     view_contexts},
    {"sheaf_dsm_segments",
     "(handle INT, source TEXT, offset_bytes INT, size_bytes INT, refcount INT, purpose TEXT)",
     view_segments},
    {"sheaf_counters",
     "(queries INT, spilled_bytes INT, spilled_disk_bytes INT, main_bytes INT, main_segments INT, "
     "fallback_bytes INT, fallback_segments INT, page_faults INT, last_peak_bytes INT, "
     "used_bytes INT, lasting_bytes INT, resident_bytes INT, main_resident_bytes INT, "
     "main_size_bytes INT, limit_bytes INT)",
     view_counters},
};

_Static_assert(LENGTH_OF(VIEWS) <= MAX_SYSTEM_VIEWS, "a connection has room for every view");

static Status
define_view(Connection *connection, const struct SystemView *view, Definition **definition)
{
    char sql[512];
    Error unreported;

    snprintf(sql, sizeof sql, "CREATE TABLE %s%s", view->name, view->columns);
    return definition_create(connection->memory,
                             &(DefinitionSource){sql, .temporary = view->fill == view_temp_schema},
                             definition, &unreported);
}

const Definition *
system_view_find(void *argument, AstObjectName name)
{
    Connection *connection = argument;

    for (size_t i = 0; i < LENGTH_OF(VIEWS); i++) {
        Definition **cached = &connection->system_views[i];

        if (!name_equal(VIEWS[i].name, name.text))
            continue;
        if (name.schema == AST_SCHEMA_TEMP && VIEWS[i].fill == view_main_schema)
            return system_view_find(connection, (AstObjectName){.text = "sqlite_temp_schema"});
        if (*cached == NULL && define_view(connection, &VIEWS[i], cached) != STATUS_OK)
            connection->lacked_memory = true;
        return *cached;
    }
    return NULL;
}

static void
release_rows(void *table)
{
    table_release(*(Table **)table);
}

Status
system_view_fill(Connection *connection, const Catalog *snapshot, const Definition *view,
                 MemoryContext *memory, Table **table)
{
    uint32_t index = 0;

    while (connection->system_views[index] != view)
        index++;
    TRY(table_create(connection->database->dsm, view->ncolumns, table));
    TRY(context_defer(memory, release_rows, table));
    return VIEWS[index].fill(&(ViewRequest){connection, snapshot, memory, table});
}
