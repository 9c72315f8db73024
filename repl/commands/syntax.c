/* \h: the outline of each statement. docs/sql.md has the rest. */
#include <strings.h>

#include "repl/commands/commands.h"

static const char *const OUTLINES[] = {
    "SELECT [DISTINCT] item, ... [FROM source [JOIN source ON condition | USING (name)] ...]\n"
    "    [WHERE condition] [GROUP BY key, ...] [HAVING condition] [WINDOW name AS (...)]\n"
    "    [UNION [ALL] | INTERSECT | EXCEPT select] [ORDER BY key, ...] [LIMIT n] [OFFSET n]\n"
    "    A source is a table, (query), 'file.csv', read_csv(...) or generate_series(a, b, step).",
    "WITH [RECURSIVE] name [(column, ...)] AS (query), ... statement",
    "INSERT [OR REPLACE | OR IGNORE] INTO table [(column, ...)] VALUES (...), ... | query",
    "UPDATE table SET column = value, ... [WHERE condition]",
    "DELETE FROM table [WHERE condition]",
    "CREATE [TEMP] TABLE [IF NOT EXISTS] name (column [type] [constraint], ...) [STRICT]",
    "CREATE [TEMP] TABLE | VIEW name AS query",
    "CREATE [UNIQUE] INDEX name ON table (column, ...)",
    "ALTER TABLE name RENAME TO name | RENAME column TO name | ADD column [type] | DROP column",
    "DROP TABLE | VIEW | INDEX [IF EXISTS] name",
    "COPY table [(column, ...)] FROM 'file' [(HEADER, DELIMITER '|', NULL 'NA')]",
    "COPY table | (query) TO 'file' [(HEADER, DELIMITER '|', NULL 'NA')]",
    "EXPLAIN [ANALYZE | (ANALYZE, FORMAT JSON)] statement",
    "SET name = value",
    "SHOW name | ALL",
    "RESET name | ALL",
    "DESCRIBE table | 'file' | query",
    "SUMMARIZE table | 'file' | query",
    "VACUUM [FREEZE] [table]",
};

void
command_syntax(Shell *shell, const char *arguments)
{
    Buffer text = {0};

    for (size_t i = 0; i < LENGTH_OF(OUTLINES); i++) {
        if (strncasecmp(OUTLINES[i], arguments, strcspn(arguments, " ")) == 0)
            buffer_printf(&text, "%s\n", OUTLINES[i]);
    }
    if (text.length == 0)
        shell_error(shell, "no statement starts with \"%s\"; \\h lists them all", arguments);
    shell_write(shell, &text);
}
