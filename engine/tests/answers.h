/* Comparing what statements answer with what is written out, on a database in memory. */
#pragma once

#include "engine/tests/queries.h"

#define ANSWER_BYTES 1024

static inline int
database_setup(void **state)
{
    return sheaf_open(":memory:", (sheaf **)state);
}

static inline int
database_teardown(void **state)
{
    return sheaf_close(*state);
}

#define database_test(function) \
    cmocka_unit_test_setup_teardown(function, database_setup, database_teardown)

static inline int
add_row(void *answer, int ncolumns, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < ncolumns; i++) {
        size_t length = strlen(answer);

        snprintf((char *)answer + length, ANSWER_BYTES - length, "%s%c",
                 values[i] != NULL ? values[i] : "NULL", i + 1 < ncolumns ? '|' : ';');
    }
    return 0;
}

/* `rows` is like "1|a;2|NULL;". */
static inline void
expect(sheaf *db, const char *sql, const char *rows)
{
    char answer[ANSWER_BYTES] = "";

    if (sheaf_exec(db, sql, add_row, answer, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(db));
    assert_string_equal(answer, rows);
}

static inline void
expect_failure(sheaf *db, const char *sql, int code, const char *part_of_message)
{
    if (sheaf_exec(db, sql, NULL, NULL, NULL) != code || !strstr(sheaf_errmsg(db), part_of_message))
        fail_msg("%s gave %d: %s", sql, sheaf_errcode(db), sheaf_errmsg(db));
}
