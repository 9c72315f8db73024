/* Writing the files that the tests of CSV read, and looking at the notices about them. */
#pragma once

#include "engine/tests/answers.h"
#include "engine/tests/scratch.h"

/* `row` is a format that is given the row's number, from 1, twice. */
static inline void
write_rows(const char *path, const char *first, const char *row, int nrows, const char *last)
{
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    fputs(first, file);
    for (int i = 1; i <= nrows; i++)
        fprintf(file, row, i, i);
    fputs(last, file);
    assert_int_equal(fclose(file), 0);
}

static inline void
write_text(const char *path, const char *text)
{
    write_rows(path, text, "", 0, "");
}

/* `part` is NULL where there must be no notice. */
static inline void
expect_notice(sheaf *db, const char *part)
{
    const char *notice = sheaf_notice(db) != NULL ? sheaf_notice(db) : "";

    if (part == NULL)
        assert_string_equal(notice, "");
    else if (strstr(notice, part) == NULL)
        fail_msg("wanted the notice \"%s\", and got \"%s\"", part, notice);
}

static inline void
expect_file(sheaf *db, const char *text, const char *rows, const char *notice)
{
    write_text("in.csv", text);
    expect(db, "SELECT * FROM 'in.csv'", rows);
    expect_notice(db, notice);
}
