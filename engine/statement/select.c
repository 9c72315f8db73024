/* SELECT: its result's columns, and the stream that its rows come from. */
#include "engine/statement/statement.h"

Status
select_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    Compiled *compiled = &statement->compiled;

    TRY(statement_plan_query(statement, catalog, statement->syntax->select, false, err));
    TRY_NEW_ARRAY(compiled->columns, compiled->select.ncolumns, compiled->memory);
    for (uint32_t i = 0; i < compiled->select.ncolumns; i++) {
        const char *name = compiled->select.columns[i].name;
        const char *type = compiled->select.columns[i].declared_type;
        OutputColumn *column = &compiled->columns[i];

        TRY_ALLOC(column->name, context_copy_text(compiled->memory, name, strlen(name)));
        if (type != NULL && type[0] != '\0')
            TRY_ALLOC(column->declared_type,
                      context_copy_text(compiled->memory, type, strlen(type)));
    }
    compiled->ncolumns = compiled->select.ncolumns;
    return STATUS_OK;
}

Status
select_run(Statement *statement, Error *err)
{
    Run *run = &statement->run;

    return stream_open(&run->scope, statement->compiled.select.root, run->query.memory,
                       &run->stream, err);
}
