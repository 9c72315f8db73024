/*
 * generate_series(start [, stop [, step]]) as a virtual table: the sqlite3 program has one, but the
 * library does not. In sheaf the column also answers to the table's alias, so each alias gets a
 * table function of its own, with a hidden column of that name.
 */
#include "repl/check/reference.h"

#define DEFAULT_STOP 0xFFFFFFFF

enum { COLUMN_VALUE, COLUMN_START, COLUMN_STOP, COLUMN_STEP, COLUMN_ALIAS };

typedef struct SeriesDefinition {
    const Reference *reference;
    Buffer declaration;
} SeriesDefinition;

typedef struct SeriesTable {
    sqlite3_vtab base;
    const Reference *reference;
} SeriesTable;

typedef struct ReferenceSeriesCursor {
    sqlite3_vtab_cursor base;
    int64_t arguments[COLUMN_ALIAS]; /* by column */
    uint64_t index;
    uint64_t last_index;
    bool is_done;
} ReferenceSeriesCursor;

static int
series_connect(sqlite3 *db, void *argument, int argc, const char *const *argv, sqlite3_vtab **out,
               char **error)
{
    const SeriesDefinition *definition = argument;
    int code = sqlite3_declare_vtab(db, definition->declaration.bytes);

    (void)argc, (void)argv, (void)error;
    if (code != SQLITE_OK)
        return code;

    SeriesTable *table = must_calloc(1, sizeof *table);

    table->reference = definition->reference;
    *out = &table->base;
    return SQLITE_OK;
}

static int
series_disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* The arguments arrive as equalities on the hidden columns, and none may wait for a later table. */
static int
series_best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    for (int i = 0; i < info->nConstraint; i++) {
        int column = info->aConstraint[i].iColumn;

        if (column < COLUMN_START || column > COLUMN_STEP)
            continue;
        if (!info->aConstraint[i].usable)
            return SQLITE_CONSTRAINT;
        info->aConstraintUsage[i].argvIndex = column;
        info->aConstraintUsage[i].omit = 1;
    }
    info->estimatedCost = 1000;
    info->estimatedRows = 1000;
    return SQLITE_OK;
}

static int
series_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    (void)table;
    *out = must_calloc(1, sizeof(ReferenceSeriesCursor));
    return SQLITE_OK;
}

static int
series_close(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int
series_filter(sqlite3_vtab_cursor *base, int plan, const char *name, int argc, sqlite3_value **argv)
{
    ReferenceSeriesCursor *cursor = (ReferenceSeriesCursor *)base;
    int64_t *arguments = cursor->arguments;
    bool has_null = false;

    (void)plan, (void)name;
    if (argc == 0) {
        base->pVtab->zErrMsg = sqlite3_mprintf(SERIES_LACKS_ARGUMENTS);
        return SQLITE_ERROR;
    }
    arguments[COLUMN_STOP] = DEFAULT_STOP;
    arguments[COLUMN_STEP] = 1;
    for (int i = 0; i < argc; i++) {
        has_null |= sqlite3_value_type(argv[i]) == SQLITE_NULL;
        arguments[COLUMN_START + i] = sqlite3_value_int64(argv[i]);
    }
    arguments[COLUMN_STEP] += arguments[COLUMN_STEP] == 0;

    bool descends = arguments[COLUMN_STEP] < 0;
    int64_t low = arguments[descends ? COLUMN_STOP : COLUMN_START];
    int64_t high = arguments[descends ? COLUMN_START : COLUMN_STOP];
    uint64_t step = arguments[COLUMN_STEP];

    cursor->index = 0;
    cursor->last_index = ((uint64_t)high - (uint64_t)low) / (descends ? -step : step);
    cursor->is_done = has_null || low > high;
    return SQLITE_OK;
}

static int
series_next(sqlite3_vtab_cursor *base)
{
    ReferenceSeriesCursor *cursor = (ReferenceSeriesCursor *)base;

    cursor->is_done = cursor->index++ == cursor->last_index;
    return SQLITE_OK;
}

static int
series_eof(sqlite3_vtab_cursor *base)
{
    return ((ReferenceSeriesCursor *)base)->is_done;
}

static int
series_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *value)
{
    const ReferenceSeriesCursor *cursor = (ReferenceSeriesCursor *)base;
    bool is_reversed = ((SeriesTable *)base->pVtab)->reference->reverses_series;
    uint64_t index = is_reversed ? cursor->last_index - cursor->index : cursor->index;

    *value = (int64_t)(cursor->arguments[COLUMN_START] + index * cursor->arguments[COLUMN_STEP]);
    return SQLITE_OK;
}

static int
series_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    sqlite3_int64 value;

    if (column == COLUMN_VALUE || column == COLUMN_ALIAS)
        series_rowid(base, &value);
    else
        value = ((ReferenceSeriesCursor *)base)->arguments[column];
    sqlite3_result_int64(context, value);
    return SQLITE_OK;
}

static void
definition_free(void *argument)
{
    SeriesDefinition *definition = argument;

    buffer_free(&definition->declaration);
    free(definition);
}

void
series_define(Reference *reference, const char *name, const char *alias)
{
    static const sqlite3_module MODULE = {
        .xConnect = series_connect,
        .xBestIndex = series_best_index,
        .xDisconnect = series_disconnect,
        .xOpen = series_open,
        .xClose = series_close,
        .xFilter = series_filter,
        .xNext = series_next,
        .xEof = series_eof,
        .xColumn = series_column,
        .xRowid = series_rowid,
    };
    SeriesDefinition *definition = must_calloc(1, sizeof *definition);
    Buffer *declaration = &definition->declaration;

    definition->reference = reference;
    buffer_put(declaration, "CREATE TABLE x(value, start HIDDEN, stop HIDDEN, step HIDDEN");
    if (alias) {
        buffer_put(declaration, ", ");
        buffer_quote(declaration, '"', alias, strlen(alias));
        buffer_put(declaration, " HIDDEN");
    }
    buffer_put(declaration, ")");
    sqlite3_create_module_v2(reference->db, name, &MODULE, definition, definition_free);
}
