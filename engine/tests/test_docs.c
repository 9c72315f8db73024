/*
 * The manual against the engine: its SQL examples run, the files and functions that it names exist,
 * and its page of settings is complete.
 */
#include "engine/tests/answers.h"
#include "engine/tests/scratch.h"

#include <glob.h>
#include <regex.h>

#define PAGE_BYTES_MAX 65536

static void
read_page(const char *path, char *page)
{
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    size_t length = fread(page, 1, PAGE_BYTES_MAX, file);

    fclose(file);
    assert_in_range(length, 1, PAGE_BYTES_MAX - 1);
    page[length] = '\0';
}

/* The blocks marked as sql run in order, on one database and in one folder. Returns their count. */
static int
run_examples(const char *path)
{
    static const char opening[] = "\n```sql\n";
    char page[PAGE_BYTES_MAX];
    int nexamples = 0;
    sheaf *db;

    read_page(path, page);
    Scratch scratch = scratch_enter();

    assert_int_equal(sheaf_open(":memory:", &db), SHEAF_OK);
    for (char *rest = page, *sql; (sql = strstr(rest, opening)) != NULL; nexamples++) {
        sql += strlen(opening);
        rest = strstr(sql, "\n```");
        assert_non_null(rest);
        *rest++ = '\0';
        if (sheaf_exec(db, sql, NULL, NULL, NULL) != SHEAF_OK)
            fail_msg("%s: %s\n%s", path, sheaf_errmsg(db), sql);
    }
    sheaf_close(db);
    scratch_leave(&scratch);
    return nexamples;
}

static void
every_sql_example_runs(void **state)
{
    int nexamples = 0;
    glob_t pages;

    (void)state;
    assert_int_equal(glob("{,docs/}*.md", GLOB_BRACE, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        nexamples += run_examples(pages.gl_pathv[i]);
    globfree(&pages);
    assert_true(nexamples > 0);
}

static bool
matches(const char *text, const char *pattern)
{
    regex_t compiled;

    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE), 0);
    bool is_found = regexec(&compiled, text, 0, NULL, 0) == 0;

    regfree(&compiled);
    return is_found;
}

/* A definition starts its line with the name, and a declaration with the type that it returns. */
static bool
file_has_function(const char *path, const char *call)
{
    char source[PAGE_BYTES_MAX], pattern[256];

    read_page(path, source);
    snprintf(pattern, sizeof pattern, "^([A-Za-z].*[ *])?%.*s\\(", (int)strcspn(call, "("), call);
    return matches(source, pattern);
}

/*
 * A function must be in the file that its line names before it, if any.
 * Returns the number of names checked.
 */
static int
check_names_in_line(const char *page, char *line)
{
    const char *file = NULL;
    int nnames = 0;

    for (char *quoted; strsep(&line, "`") != NULL && (quoted = strsep(&line, "`")) != NULL;) {
        if (matches(quoted,
                    "^(shm|storage|exec|engine|repl|sql-tests|bench|scripts)/[a-z0-9_/.-]*$")) {
            if (access(quoted, F_OK) != 0)
                fail_msg("%s names %s, which does not exist", page, quoted);
            file = matches(quoted, "\\.[ch]$") ? quoted : NULL;
            nnames++;
        } else if (file != NULL && strcmp(page, "docs/tour.md") == 0 &&
                   matches(quoted, "^[a-z_]+\\(\\)$")) {
            if (!file_has_function(file, quoted))
                fail_msg("%s names %s, which is not in %s", page, quoted, file);
            nnames++;
        }
    }
    return nnames;
}

static void
the_files_and_the_tours_functions_exist(void **state)
{
    char page[PAGE_BYTES_MAX];
    int ntour_names = 0;
    glob_t pages;

    (void)state;
    assert_int_equal(glob("{,docs/}*.md", GLOB_BRACE, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        read_page(pages.gl_pathv[i], page);
        for (char *rest = page, *line; (line = strsep(&rest, "\n")) != NULL;) {
            int nnames = check_names_in_line(pages.gl_pathv[i], line);

            ntour_names += strcmp(pages.gl_pathv[i], "docs/tour.md") == 0 ? nnames : 0;
        }
    }
    globfree(&pages);
    assert_true(ntour_names > 50);
}

/* A row of a table of settings is: | `name`, also `alias` | default | bare unit | meaning | */
static void
load_settings_page(sheaf *db)
{
    sheaf_stmt *insert;
    char page[PAGE_BYTES_MAX];
    const char *scope = NULL;

    run(db, "CREATE TABLE page (scope, names, default_value, bare, meaning)");
    insert = prepare(db, "INSERT INTO page VALUES (?, trim(?), trim(?, ' `'), trim(?), trim(?))");
    read_page("docs/settings.md", page);
    for (char *rest = page, *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (strncmp(line, "## ", 3) == 0)
            scope = strcmp(line, "## For the whole database") == 0 ? "database"
                    : strcmp(line, "## For one connection") == 0   ? "connection"
                                                                   : NULL;
        if (scope == NULL || strncmp(line++, "| `", 3) != 0)
            continue;
        sheaf_bind_text(insert, 1, scope, -1, SHEAF_STATIC);
        for (int i = 2; i <= 5; i++)
            sheaf_bind_text(insert, i, strsep(&line, "|"), -1, SHEAF_STATIC);
        assert_int_equal(sheaf_step(insert), SHEAF_DONE);
    }
    sheaf_finalize(insert);
    run(db, "CREATE VIEW said AS SELECT substr(names, 2, instr(substr(names, 2), '`') - 1) AS name,"
            " * FROM page");
}

/* Each query gives the settings that are at fault. */
static void
the_settings_page_agrees_with_sheaf_settings(void **state)
{
    sheaf *db = *state;

    load_settings_page(db);
    expect(db,
           "SELECT name FROM said FULL JOIN sheaf_settings s USING (name) GROUP BY name"
           " HAVING name NOT GLOB 'test_*' AND (count(*) <> 1"
           " OR said.scope IS NOT replace(s.scope, 'read-only', 'database'))",
           "");
    expect(db,
           "SELECT name FROM said JOIN sheaf_settings s USING (name)"
           " WHERE said.default_value <> iif(s.scope = 'read-only', s.scope, s.default_value)"
           " AND name NOT IN ('memory_limit', 'temp_directory', 'max_parallel_workers_per_gather')",
           "");
    expect(
        db,
        "SELECT name FROM said JOIN sheaf_settings USING (name)"
        " WHERE iif(bare = '', instr(accepts, 'bare'), NOT instr(accepts, 'is ' || bare || ')'))",
        "");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sql_example_runs),
        cmocka_unit_test(the_files_and_the_tours_functions_exist),
        database_test(the_settings_page_agrees_with_sheaf_settings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
