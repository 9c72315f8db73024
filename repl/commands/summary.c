/* DESCRIBE and SUMMARIZE: a row for each column of a table, a file or a query, written as SQL. */
#include "repl/base/lexeme.h"
#include "repl/commands/commands.h"

/* Leave in `query` what reads `source`, and prepare it. NULL, with the error reported, if wrong. */
static sheaf_stmt *
prepare_source(Shell *shell, const char *source, Buffer *query)
{
    Lexeme first = lexeme_first(source);
    sheaf_stmt *stmt = NULL;

    buffer_printf(query, "%s%.*s\n", lexeme_is(first, "SELECT WITH VALUES") ? "" : "SELECT * FROM ",
                  (int)(lexeme_find(first, ";").text - first.text), first.text);
    if (sheaf_prepare(shell->db, query->bytes, -1, &stmt, NULL) != SHEAF_OK) {
        shell_error(shell, "%s", sheaf_errmsg(shell->db));
    } else if (sheaf_column_count(stmt) == 0) {
        shell_error(shell, "expected a table, a file in quotes or a query");
        sheaf_finalize(stmt);
        stmt = NULL;
    }
    return stmt;
}

/* Start a row of VALUES with a column's number, name and declared type. */
static void
append_column(Buffer *sql, sheaf_stmt *stmt, int column)
{
    const char *name = sheaf_column_name(stmt, column);
    const char *type = sheaf_column_decltype(stmt, column);

    buffer_printf(sql, "%s(%d, ", column ? ", " : "VALUES ", column);
    buffer_quote(sql, '\'', name, strlen(name));
    buffer_put(sql, ", ");
    buffer_quote(sql, '\'', type ? type : "", type ? strlen(type) : 0);
    buffer_put(sql, ")");
}

void
command_columns(Shell *shell, const char *source)
{
    Buffer query = {0}, sql = {0};
    sheaf_stmt *stmt = prepare_source(shell, source, &query);

    if (stmt) {
        buffer_put(&sql, "SELECT column2 AS \"column\", column3 AS type FROM (");
        for (int i = 0; i < sheaf_column_count(stmt); i++)
            append_column(&sql, stmt, i);
        buffer_put(&sql, ") ORDER BY column1");
        if (sheaf_notice(shell->db))
            shell_notice(shell, "%s", sheaf_notice(shell->db));
        sheaf_finalize(stmt);
        statement_show(shell, sql.bytes);
    }
    buffer_free(&query);
    buffer_free(&sql);
}

/* One pass over the source gives one wide row, which a join with the list of columns turns over. */
static void
append_summary(Buffer *sql, sheaf_stmt *stmt, const char *query)
{
    static const char *const MEASURES[][3] = {
        {"min", "min(", ")"},
        {"max", "max(", ")"},
        {"nulls", "count(*) - count(", ")"},
        {"distinct", "count(DISTINCT ", ")"},
    };
    int ncolumns = sheaf_column_count(stmt);

    buffer_put(sql, "WITH \"summarized rows\"(c0");
    for (int i = 1; i < ncolumns; i++)
        buffer_printf(sql, ", c%d", i);
    buffer_printf(sql, ") AS (%s) SELECT column2 AS \"column\", column3 AS type", query);
    for (size_t k = 0; k < LENGTH_OF(MEASURES); k++) {
        buffer_put(sql, ", CASE column1");
        for (int i = 0; i < ncolumns; i++)
            buffer_printf(sql, " WHEN %d THEN %s%d", i, MEASURES[k][0], i);
        buffer_printf(sql, " END AS \"%s\"", MEASURES[k][0]);
    }
    buffer_put(sql, ", n AS \"rows\" FROM (SELECT count(*) AS n");
    for (size_t k = 0; k < LENGTH_OF(MEASURES); k++) {
        for (int i = 0; i < ncolumns; i++)
            buffer_printf(sql, ", %sc%d%s AS %s%d", MEASURES[k][1], i, MEASURES[k][2],
                          MEASURES[k][0], i);
    }
    buffer_put(sql, " FROM \"summarized rows\"), (");
    for (int i = 0; i < ncolumns; i++)
        append_column(sql, stmt, i);
    buffer_put(sql, ") ORDER BY column1");
}

void
command_summarize(Shell *shell, const char *source)
{
    Buffer query = {0}, sql = {0};
    sheaf_stmt *stmt = prepare_source(shell, source, &query);

    if (stmt) {
        append_summary(&sql, stmt, query.bytes);
        sheaf_finalize(stmt);
        statement_show(shell, sql.bytes);
    }
    buffer_free(&query);
    buffer_free(&sql);
}
