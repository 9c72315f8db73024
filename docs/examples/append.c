/* Load rows in bulk, all or none, and query them through a function written in C. */
#include <sheaf.h>
#include <stdio.h>

static void
fahrenheit(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    if (sheaf_value_type(args[0]) != SHEAF_NULL)
        sheaf_result_double(context, sheaf_value_double(args[0]) * 9 / 5 + 32);
}

static int
load(sheaf *db)
{
    sheaf_stmt *insert = NULL;
    int code = sheaf_exec(db, "BEGIN; CREATE TABLE readings(sensor, celsius)", NULL, NULL, NULL);

    if (code == SHEAF_OK)
        code = sheaf_prepare(db, "INSERT INTO readings VALUES (?, ?)", -1, &insert, NULL);
    for (int i = 0; i < 100000 && code == SHEAF_OK; i++) {
        sheaf_bind_text(insert, 1, i % 2 == 0 ? "cellar" : "roof", -1, SHEAF_STATIC);
        sheaf_bind_double(insert, 2, i % 2 == 0 ? 10 : i % 41);
        code = sheaf_append(insert);
    }
    if (code == SHEAF_OK)
        code = sheaf_flush(insert);
    sheaf_finalize(insert);
    return code == SHEAF_OK ? sheaf_exec(db, "COMMIT", NULL, NULL, NULL) : code;
}

static int
print_row(void *unused, int ncolumns, char **values, char **names)
{
    (void)unused, (void)ncolumns, (void)names;
    return printf("%s %s\n", values[0], values[1]) < 0;
}

int
main(void)
{
    const char *query =
        "SELECT sensor, max(fahrenheit(celsius)) FROM readings GROUP BY 1 ORDER BY 1";
    int flags = SHEAF_UTF8 | SHEAF_DETERMINISTIC | SHEAF_THREADSAFE;
    sheaf *db;
    int code = sheaf_open(":memory:", &db);

    if (code == SHEAF_OK)
        code = load(db);
    if (code == SHEAF_OK)
        code = sheaf_create_function(db, "fahrenheit", 1, flags, NULL, fahrenheit, NULL, NULL);
    if (code == SHEAF_OK)
        code = sheaf_exec(db, query, print_row, NULL, NULL);
    if (code != SHEAF_OK)
        fprintf(stderr, "%s\n", sheaf_errmsg(db));
    sheaf_close(db);
    return code != SHEAF_OK;
}
