/* Settings, through SET and SHOW; see setting.h. */
#include "repl/base/setting.h"

#include "repl/base/answer.h"

bool
setting_set(sheaf *db, const char *name, const char *value)
{
    Buffer sql = {0};

    buffer_put(&sql, "SET ");
    buffer_quote(&sql, '"', name, strlen(name));
    buffer_put(&sql, " = ");
    buffer_quote(&sql, '\'', value, strlen(value));

    int code = sheaf_exec(db, sql.bytes, NULL, NULL, NULL);

    buffer_free(&sql);
    return code == SHEAF_OK;
}

/* A copy without the spaces, and then the quotes, around it. */
static char *
copy_bare(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    if (end - start >= 2 && *start == '\'' && end[-1] == '\'')
        return must_copy(start + 1, end - start - 2);
    return must_copy(start, end - start);
}

bool
setting_assign(sheaf *db, const char *assignment, size_t length, Buffer *error)
{
    const char *equals = memchr(assignment, '=', length);

    if (!equals) {
        buffer_printf(error, "expected NAME=VALUE, not \"%.*s\"", (int)length, assignment);
        return false;
    }

    char *name = copy_bare(assignment, equals);
    char *value = copy_bare(equals + 1, assignment + length);
    bool is_set = setting_set(db, name, value);

    if (!is_set)
        buffer_put(error, sheaf_errmsg(db));
    free(name);
    free(value);
    return is_set;
}

static int
keep_value(void *value, int ncolumns, char **values, char **names)
{
    (void)names;
    if (ncolumns > 0 && values[0])
        buffer_put(value, values[0]);
    return 0;
}

bool
setting_show(sheaf *db, const char *name, Buffer *value)
{
    Buffer sql = {0};

    buffer_put(&sql, "SHOW ");
    buffer_quote(&sql, '"', name, strlen(name));

    int code = sheaf_exec(db, sql.bytes, keep_value, value, NULL);

    buffer_free(&sql);
    return code == SHEAF_OK;
}
