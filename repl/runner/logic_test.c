/*
 * Runs a file in the format of SQLite's sqllogictest, under the engine name "sqlite".
 *
 * Records are separated by blank lines. A query's values are printed by its column types (I as a
 * 32-bit integer, R as SQLite's %.3f, T with "(empty)" and @ for unprintable bytes), sorted as
 * text if it says so, and compared with the values or the MD5 that follow it.
 */
#include <ctype.h>
#include <math.h>
#include <md5.h>

#include "repl/base/clock.h"
#include "repl/check/reference.h"
#include "repl/runner/diff.h"
#include "repl/runner/job.h"

#define HASH_WORDS " values hashing to "

typedef struct Record {
    size_t line;
    char *header;         /* "statement ok", "query IT rowsort" */
    char *sql;            /* these two are empty if the record has none */
    const char *expected; /* lines, each with its line break */
    size_t expected_bytes;
} Record;

typedef struct RecordReader {
    char *at;
    size_t line;
} RecordReader;

typedef struct LogicTest {
    TestJob *job;
    const char *config;
    sheaf *db; /* NULL to run on SQLite */
    Reference reference;
    Buffer error;  /* of the last record */
    Buffer values; /* of the last query, each ending in a NUL */
    size_t nvalues;
    Buffer output; /* the same in their final order, a line each */
} LogicTest;

static char *
take_line(RecordReader *reader)
{
    char *line = reader->at;

    reader->at = strchrnul(line, '\n');
    reader->at += *reader->at == '\n';
    reader->line++;
    return line;
}

/* Move to the blank line that ends the record, or to the "----" line before its results. */
static void
take_block(RecordReader *reader, bool stops_at_results)
{
    while (*reader->at && *reader->at != '\n' &&
           !(stops_at_results && starts_with(reader->at, "----")))
        take_line(reader);
}

static bool
names_sqlite(const char *condition)
{
    const char *name = condition + strlen("skipif "); /* "onlyif " is as long */

    return starts_with(name, "sqlite") && !isalnum((unsigned char)name[strlen("sqlite")]);
}

/* The next record that applies to SQLite. It writes NULs into the text. */
static bool
read_record(RecordReader *reader, Record *record)
{
    for (bool applies = true; *reader->at;) {
        char *line = take_line(reader);

        if (starts_with(line, "skipif ") || starts_with(line, "onlyif "))
            applies &= names_sqlite(line) == (*line == 'o');
        if (*line == '\n' || *line == '#' || starts_with(line, "skipif ") ||
            starts_with(line, "onlyif "))
            continue;
        *record = (Record){.line = reader->line, .header = line, .sql = reader->at};
        take_block(reader, true);

        char *sql_end = reader->at;

        if (starts_with(reader->at, "----"))
            take_line(reader);
        record->expected = reader->at;
        take_block(reader, false);
        record->expected_bytes = reader->at - record->expected;
        record->sql[-1] = sql_end[-1] = '\0';
        record->sql -= record->sql == sql_end;
        if (applies)
            return !starts_with(line, "halt");
        applies = true;
    }
    return false;
}

static void
add_text(LogicTest *test, const unsigned char *text)
{
    size_t start = test->values.length;

    buffer_put(&test->values, text && *text ? (const char *)text : "(empty)");
    for (char *at = test->values.bytes + start; *at; at++)
        *at = *at < ' ' || *at > '~' ? '@' : *at;
}

/* SQLite's %.3f keeps 16 digits of a large number. 3.53 rounds the last, and 3.40 cuts it off. */
static void
add_real(LogicTest *test, double real)
{
    char text[32];

    if (fabs(real) < 1e16 || isinf(real)) {
        buffer_put(&test->values, sqlite3_snprintf(sizeof text, text, "%.3f", real));
        return;
    }
    snprintf(text, sizeof text, "%.15e", fabs(real));
    buffer_printf(&test->values, "%s%c%.15s", real < 0 ? "-" : "", text[0], text + 2);
    buffer_repeat(&test->values, "0", strtol(text + strcspn(text, "e") + 1, NULL, 10) - 15);
    buffer_put(&test->values, ".000");
}

/* `stmt` is sheaf's, or else `theirs` is SQLite's. */
static void
add_value(LogicTest *test, sheaf_stmt *stmt, sqlite3_stmt *theirs, int column, char type)
{
    char number[16];

    if ((stmt ? sheaf_column_type(stmt, column) : sqlite3_column_type(theirs, column)) ==
        SHEAF_NULL) {
        buffer_put(&test->values, "NULL");
    } else if (type == 'I') {
        int integer = stmt ? sheaf_column_int(stmt, column) : sqlite3_column_int(theirs, column);

        buffer_put(&test->values, sqlite3_snprintf(sizeof number, number, "%d", integer));
    } else if (type == 'R') {
        add_real(test,
                 stmt ? sheaf_column_double(stmt, column) : sqlite3_column_double(theirs, column));
    } else {
        add_text(test,
                 stmt ? sheaf_column_text(stmt, column) : sqlite3_column_text(theirs, column));
    }
    buffer_append(&test->values, "", 1);
    test->nvalues++;
}

static void
note_error(LogicTest *test)
{
    buffer_put(&test->error,
               test->db ? sheaf_errmsg(test->db) : sqlite3_errmsg(test->reference.db));
}

static void
run_query(LogicTest *test, const char *sql, const char *types, int ntypes)
{
    sheaf_stmt *stmt = NULL;
    sqlite3_stmt *theirs = NULL;
    int code = test->db ? sheaf_prepare(test->db, sql, -1, &stmt, NULL)
                        : sqlite3_prepare_v2(test->reference.db, sql, -1, &theirs, NULL);
    int ncolumns = stmt ? sheaf_column_count(stmt) : sqlite3_column_count(theirs);

    buffer_truncate(&test->values, 0);
    test->nvalues = 0;
    while ((stmt || theirs) &&
           (code = stmt ? sheaf_step(stmt) : sqlite3_step(theirs)) == SHEAF_ROW) {
        for (int i = 0; i < ncolumns; i++)
            add_value(test, stmt, theirs, i, i < ntypes ? types[i] : 'T');
    }
    if (code != SHEAF_DONE)
        note_error(test);
    sheaf_finalize(stmt);
    sqlite3_finalize(theirs);
}

typedef struct ValueGroup {
    const char *start;
    size_t nbytes;
} ValueGroup;

/* The NUL after a value sorts below any byte of one, so bytes order the groups value by value. */
static int
compare_groups(const void *a_place, const void *b_place)
{
    const ValueGroup *a = a_place, *b = b_place;

    return memcmp(a->start, b->start, a->nbytes < b->nbytes ? a->nbytes : b->nbytes);
}

/* Sort the values in groups of `group_size`, or not at all if that is 0. */
static void
arrange_output(LogicTest *test, size_t group_size)
{
    Buffer *output = &test->output;
    const char *at = buffer_text(&test->values);
    size_t ngroups = group_size ? test->nvalues / group_size : 0;
    ValueGroup *groups = must_calloc(ngroups, sizeof *groups);

    for (size_t i = 0; i < ngroups; i++) {
        groups[i].start = at;
        for (size_t k = 0; k < group_size; k++)
            at += strlen(at) + 1;
        groups[i].nbytes = at - groups[i].start;
    }
    qsort(groups, ngroups, sizeof *groups, compare_groups);
    buffer_truncate(output, 0);
    for (size_t i = 0; i < ngroups; i++)
        buffer_append(output, groups[i].start, groups[i].nbytes);
    buffer_append(output, at, buffer_text(&test->values) + test->values.length - at);
    for (size_t i = 0; i < output->length; i++)
        output->bytes[i] = output->bytes[i] ? output->bytes[i] : '\n';
    free(groups);
}

/* The file gives the values, or for a long result their number and their MD5. */
static bool
check_output(LogicTest *test, const Record *record)
{
    char digest[MD5_DIGEST_STRING_LENGTH];
    char line[100];
    const char *text = test->output.bytes;
    size_t length = test->output.length;

    if (memmem(record->expected, record->expected_bytes, HASH_WORDS, strlen(HASH_WORDS))) {
        length = snprintf(line, sizeof line, "%zu" HASH_WORDS "%s\n", test->nvalues,
                          MD5Data((const uint8_t *)text, length, digest));
        text = line;
    }
    if (length == record->expected_bytes && memcmp(text, record->expected, length) == 0)
        return true;

    char *expected = must_copy(record->expected, record->expected_bytes);
    Buffer report = {0};

    buffer_put(&report, "the values differ (- expected, + got)");
    diff_lines(expected, text, (DiffRule){0}, &report);
    job_fail(test->job, "wrong answer", report.bytes);
    buffer_free(&report);
    free(expected);
    return false;
}

/* Messages are of one kind if they differ only in what they quote, or say after a colon. */
static void
fail_with_error(LogicTest *test)
{
    const char *message = test->error.bytes;
    size_t length = starts_with(message, "near \"") ? strlen(message) : strcspn(message, ":\"");
    char *kind = must_copy(message, length);

    job_fail(test->job, kind, message);
    free(kind);
}

static bool
check_query(LogicTest *test, const Record *record)
{
    const char *types = record->header + strlen("query ");
    int ntypes = (int)strcspn(types, " ");

    run_query(test, record->sql, types, ntypes);

    /* SQLite's corpus has an overflow of sum() written down as a result of no rows. */
    if (record->expected_bytes == 0 && strcmp(buffer_text(&test->error), "integer overflow") == 0)
        return true;
    if (test->error.length > 0) {
        fail_with_error(test);
        return false;
    }
    arrange_output(test, strstr(types, " rowsort") ? ntypes : strstr(types, " valuesort") ? 1 : 0);
    return check_output(test, record);
}

static bool
check_statement(LogicTest *test, const Record *record)
{
    bool must_fail = starts_with(record->header, "statement error");
    bool has_failed = test->db ? sheaf_exec(test->db, record->sql, NULL, NULL, NULL) != SHEAF_OK
                               : !reference_do(&test->reference, "%s", record->sql);

    if (has_failed && !must_fail) {
        note_error(test);
        fail_with_error(test);
    } else if (must_fail && !has_failed) {
        job_fail(test->job, "no error", "succeeded, but should fail");
    }
    return has_failed == must_fail;
}

static void
run_records(LogicTest *test, const Buffer *file)
{
    char *text = must_copy(file->bytes, file->length);
    RecordReader reader = {text, 0};
    Record record;

    while (read_record(&reader, &record)) {
        bool has_passed = false;

        if (starts_with(record.header, "hash-threshold"))
            continue; /* an expected result shows by itself whether it is hashed */
        job_note(test->job, record.line, test->config, record.sql);
        buffer_truncate(&test->error, 0);
        if (starts_with(record.header, "statement "))
            has_passed = check_statement(test, &record);
        else if (starts_with(record.header, "query "))
            has_passed = check_query(test, &record);
        else
            job_fail(test->job, "unknown record", record.header);
        test->job->state->tally.npassed += has_passed;
    }
    free(text);
}

/* `config` is NCONFIGS for SQLite. */
static void
run_in_config(TestJob *job, int config, const Buffer *file)
{
    LogicTest test = {.job = job, .config = config < NCONFIGS ? CONFIGS[config].name : "sqlite"};
    double start_ms = clock_ms();

    if (config < NCONFIGS)
        test.db = job_open_database(job, config, &test.error);

    bool is_sound = test.db || (config == NCONFIGS && reference_open(&test.reference, NULL, NULL));

    if (is_sound)
        run_records(&test, file);
    job_note(job, 0, test.config, "");
    if (test.db)
        is_sound = job_close_database(job, config, test.db);
    reference_close(&test.reference);
    if (!is_sound)
        job_fail(job, "the database did not open or close", buffer_text(&test.error));
    job->state->tally.engine_ms[config] += clock_ms() - start_ms;
    buffer_free(&test.error);
    buffer_free(&test.values);
    buffer_free(&test.output);
}

void
logic_test_run(TestJob *job)
{
    Buffer file = {0};

    if (job_read_file(job, job->path, &file)) {
        size_t length = 0;

        /* Some of the corpus has CRLF. */
        for (size_t i = byte_order_mark_length(file.bytes); i < file.length; i++) {
            file.bytes[length] = file.bytes[i];
            length += file.bytes[i] != '\r';
        }
        buffer_truncate(&file, length);
        buffer_put(&file, "\n");
        for (int config = 0; config <= NCONFIGS; config++) {
            if (config < NCONFIGS ? job->choices->configs[config] : job->choices->uses_sqlite)
                run_in_config(job, config, &file);
        }
    }
    buffer_free(&file);
}
