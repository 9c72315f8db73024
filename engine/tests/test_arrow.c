/* Arrow streams out and in. pyarrow_round_trip.py does the same with the real pyarrow. */
#include "engine/arrow/abi.h"
#include "engine/connection.h"
#include "engine/tests/answers.h"
#include "engine/tests/figures.h"

#include <pthread.h>
#include <unistd.h>

#define VALUES_OF_EVERY_TYPE                                                                  \
    "CREATE TABLE t (i INTEGER, r REAL, \"odd \"\"name\" TEXT, b BLOB);"                      \
    "INSERT INTO t VALUES (-9223372036854775808, 1e-320, '', x''), (NULL, NULL, NULL, NULL)," \
    " (9223372036854775807, 1e999, 'a' || char(0, 233, 128512), x'00ff');"                    \
    "INSERT INTO t SELECT nullif(value % 7, 0), value / 3.0, 'text number ' || value, NULL"   \
    " FROM generate_series(1, 70000)"

static int
copy_through_arrow(sheaf *db, const char *query, const char *table)
{
    ArrowArrayStream stream;
    int code = sheaf_arrow_export(prepare(db, query), &stream);

    return code == SHEAF_OK ? sheaf_arrow_import(db, table, &stream) : code;
}

static void
a_round_trip_keeps_every_value(void **state)
{
    run(*state, "%s", VALUES_OF_EVERY_TYPE);
    assert_ok(copy_through_arrow(*state, "SELECT * FROM t", "the copy"));
    assert_int_equal(sheaf_changes(*state), 70003);
    assert_int_equal(ask(*state, "SELECT count(*) FROM (SELECT rowid, *, typeof(r) FROM t EXCEPT"
                                 " SELECT rowid, *, typeof(r) FROM \"the copy\")"),
                     0);
    assert_ok(copy_through_arrow(*state, "SELECT b, i FROM t LIMIT 3", "t"));
    assert_int_equal(ask(*state, "SELECT count(*) FROM t WHERE b = x'00ff' AND i > 0"), 2);
}

/* The whole result must also fit these formats. Returns the number of its rows. */
static int64_t
assert_formats(sheaf *db, const char *query, const char *formats)
{
    ArrowArrayStream stream;
    ArrowSchema schema;
    ArrowArray batch;
    char found[64] = "";
    int64_t nrows = 0;
    int number;

    assert_ok(sheaf_arrow_export(prepare(db, query), &stream));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    while ((number = stream.get_next(&stream, &batch)) == 0 && batch.release != NULL) {
        nrows += batch.length;
        batch.release(&batch);
    }
    stream.release(&stream);
    for (int64_t i = 0; i < schema.n_children; i++)
        found[i] = schema.children[i]->format[0];
    schema.release(&schema);
    if (number != 0 || strcmp(found, formats) != 0)
        fail_msg("%s: gave %s for %s, and error %d", query, found, formats, number);
    return nrows;
}

static void
types_come_from_the_data_or_the_declaration(void **state)
{
    run(*state, "CREATE TABLE t (i INT, r REAL, s TEXT, n DECIMAL)");
    assert_formats(*state, "SELECT * FROM t", "lgug");
    run(*state, "INSERT INTO t VALUES (1, 2, 3, 17), (1, 2, 3, 17.25)");
    assert_formats(*state, "SELECT *, i + 1, s + 1, x'00' FROM t", "lgugllz");
    assert_formats(*state, "SHOW work_mem", "u");
}

static void
types_do_not_depend_on_which_rows_come(void **state)
{
    /* `some` is all, one or none of the rows of t, which has two or none. */
    static const char *const cases[][2] = {
        {"SELECT *, t.rowid FROM t, (SELECT 1 FROM some)", "llguzulll"},
        {"SELECT i * 2, -i, i / 2, i * r, i + 0.5, s || i, i > r, s + 0.5 FROM some", "lllggulg"},
        {"SELECT CAST(s AS INTEGER), CAST(s AS REAL), CAST(i AS TEXT), CAST(s AS BLOB) FROM some",
         "lguz"},
        {"SELECT abs(i), abs(r), ceil(i), floor(r), length(s), substr(s, 1), round(i), "
         "unixepoch(d), date(d), nullif(i, 7), substr(b, 1) IS NULL FROM some",
         "lglgluglull"},
        {"SELECT iif(k = 1, 1, 1.5), coalesce(i, 0.5), CASE k WHEN 1 THEN i END FROM some", "ggl"},
        {"SELECT sum(i), sum(r), min(s), max(b), avg(i), count(*), group_concat(i), "
         "coalesce(sum(r), 0), max(d), sum(f) FROM some",
         "lguzglugul"},
        {"SELECT k + 1, sum(i), r * 2 FROM some GROUP BY 1 ORDER BY 2 LIMIT 5", "llg"},
        {"SELECT sum(i) OVER (ORDER BY k), lag(r) OVER (), lead(i, 1, 0.5) OVER (), "
         "rank() OVER (ORDER BY s) FROM some",
         "lggl"},
        {"SELECT row_number() OVER (), r + 1 FROM some", "lg"},
        {"SELECT t.i + 1, some.r + 1, some.i + 1 FROM t LEFT JOIN some USING (k)", "lgl"},
        {"SELECT (SELECT max(i) FROM some), (SELECT t.r + i FROM some WHERE k > t.k LIMIT 1), "
         "k IN (SELECT k FROM some) FROM t",
         "lgl"},
        {"SELECT i, i, NULL FROM some UNION ALL SELECT r, k, i FROM some WHERE k = 2", "gll"},
        {"SELECT DISTINCT i + 1 FROM some EXCEPT SELECT k FROM some", "l"},
        {", kept AS MATERIALIZED (SELECT i + 1 AS x, r + 1 AS y FROM some) "
         "SELECT a.y, b.x FROM kept a, kept b",
         "gl"},
        {", c(n, x, y) AS (SELECT k, 100, 1 FROM some UNION ALL "
         "SELECT n + 1, x * 1.05, x FROM c WHERE n < 2) SELECT * FROM c",
         "lgg"},
        {"SELECT nullif(i, 0.0), nullif(i, ''), nullif(r, 'NA') FROM some", "llg"},
        {"SELECT value + i FROM generate_series(1, 2), some", "l"},
    };
    char query[512];

    run(*state, "CREATE TABLE t (k INT, i INT, r REAL, s TEXT, b BLOB, d DATE, f BOOLEAN)");
    for (int has_rows = 0; has_rows <= 1; has_rows++) {
        for (size_t i = 0; i < LENGTH_OF(cases) * 3; i++) {
            snprintf(query, sizeof query, "WITH some AS (SELECT * FROM t WHERE k + 0 <= %zu) %s",
                     i % 3, cases[i / 3][0]);
            assert_formats(*state, query, cases[i / 3][1]);
        }
        run(*state, "INSERT INTO t VALUES (1, 7, 2, '12', x'01', '2024-02-29', true), "
                    "(2, NULL, 2.5, '1.5', NULL, NULL, false)");
    }
}

static void
a_parameter_has_the_type_of_its_value(void **state)
{
    ArrowArrayStream stream;
    ArrowSchema schema;

    run(*state, "CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 1)");

    sheaf_stmt *query = prepare(*state, "SELECT v * ?1, v * ?2 FROM t WHERE k = ?1");

    assert_ok(sheaf_bind_int64(query, 1, 2));
    assert_ok(sheaf_bind_double(query, 2, 2));
    assert_ok(sheaf_arrow_export(query, &stream));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    stream.release(&stream);
    assert_string_equal(schema.children[0]->format, "l");
    assert_string_equal(schema.children[1]->format, "g");
    schema.release(&schema);
}

static void
late_reals_make_a_column_float64(void **state)
{
    sheaf *db = *state;

    assert_formats(db,
                   "WITH c(n, x) AS (SELECT 1, 100 UNION ALL SELECT n + 1, x * 1.05 FROM c "
                   "WHERE n < 30) SELECT * FROM c",
                   "lg");
    run(db, "CREATE TABLE t (s TEXT, u); INSERT INTO t SELECT iif(value = 140000, '0.5', value), "
            "CASE value WHEN 1 THEN 'x' WHEN 150000 THEN 5 END FROM generate_series(1, 150000)");
    assert_int_equal(assert_formats(db, "SELECT s + 0, CAST(s AS NUMERIC) FROM t", "gg"), 150000);
    assert_formats(db, "SELECT sum(s) FROM t GROUP BY rowid / 2 ORDER BY rowid / 2", "g");
    assert_int_equal(assert_formats(db, "SELECT s + 0 FROM t WHERE s <> '0.5'", "l"), 149999);
    assert_formats(db, "SELECT u FROM t WHERE rowid > 1", "l");
    assert_ok(copy_through_arrow(db, "SELECT s + 0 AS x FROM t", "copy"));
    assert_int_equal(ask(db, "SELECT 2 * sum(x) FROM copy"), ask(db, "SELECT 2 * sum(s) FROM t"));

    /* Integers that float64 would change stay int64 for as long as no real comes. */
    assert_formats(db, "SELECT iif(rowid < 0, 0.5, rowid << 40) | 1 FROM t", "l");
    assert_formats(db, "SELECT iif(s = '', 0.5, (rowid << 40) + 1) FROM t", "l");
    assert_formats(db, "SELECT 9223372036854775807 + rowid FROM t", "g");
}

static void
looking_ahead_reads_a_pipe_once(void **state)
{
    static const char lines[] = "s\n1 kg\n2 kg\n";
    char query[64];
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], lines, strlen(lines)), strlen(lines));
    close(ends[1]);
    snprintf(query, sizeof query, "SELECT s + 0 FROM read_csv('/dev/fd/%d', header => true)",
             ends[0]);
    assert_int_equal(assert_formats(*state, query, "l"), 2);
    close(ends[0]);
}

static void
next_number(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs, (void)args;
    sheaf_result_int64(context, ++*(int64_t *)sheaf_user_data(context));
}

static void
a_function_with_side_effects_is_called_once_a_row(void **state)
{
    int64_t ncalls = 0;

    assert_ok(
        sheaf_create_function(*state, "next", 0, SHEAF_UTF8, &ncalls, next_number, NULL, NULL));
    assert_formats(*state, "SELECT next() FROM generate_series(1, 10)", "l");
    assert_formats(*state, "SELECT (value || '') + 0 FROM generate_series(1, 10) WHERE next()",
                   "l");
    assert_int_equal(ncalls, 20);
    assert_formats(*state, "SELECT (value || '') + 0 FROM generate_series(1, 10) LIMIT next()",
                   "l");
    assert_int_equal(ncalls, 21);
}

/* A stream of the host's: `nbatches` batches of one row, with the same number in each field. */
typedef struct Producer {
    const char *format;
    int64_t number;
    int nbatches;
    sheaf *interrupts; /* before each batch; or NULL */
    unsigned pause_us; /* likewise */
    ArrowSchema field, *fields[1];
    ArrowArray column, *columns[1];
    const void *buffers[2];
} Producer;

static void
forget_schema(ArrowSchema *schema)
{
    schema->release = NULL;
}

static void
forget_array(ArrowArray *array)
{
    array->release = NULL;
}

static void
forget_stream(ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int
produce_schema(ArrowArrayStream *stream, ArrowSchema *schema)
{
    Producer *self = stream->private_data;

    self->field = (ArrowSchema){.format = self->format, .name = "a", .release = forget_schema};
    self->fields[0] = &self->field;
    *schema = (ArrowSchema){"+s", "", .n_children = 1, .children = self->fields,
                            .release = forget_schema};
    return 0;
}

static int
produce_batch(ArrowArrayStream *stream, ArrowArray *batch)
{
    Producer *self = stream->private_data;

    if (self->interrupts != NULL)
        sheaf_interrupt(self->interrupts);
    usleep(self->pause_us);
    self->buffers[1] = &self->number;
    self->column =
        (ArrowArray){1, .n_buffers = 2, .buffers = self->buffers, .release = forget_array};
    self->columns[0] = &self->column;
    *batch = (ArrowArray){1,
                          .n_buffers = 1,
                          .n_children = 1,
                          .buffers = self->buffers,
                          .children = self->columns,
                          .release = self->nbatches-- > 0 ? forget_array : NULL};
    return 0;
}

static int
import_from(sheaf *db, Producer *producer)
{
    ArrowArrayStream stream = {produce_schema, produce_batch, NULL, forget_stream, producer};

    return sheaf_arrow_import(db, "t", &stream);
}

static void
an_import_can_be_cancelled(void **state)
{
    sheaf *db = *state;
    Producer interrupting = {"l", .nbatches = 100, .interrupts = db};
    Producer slow = {"l", .nbatches = 100, .pause_us = 5000};

    assert_int_equal(import_from(db, &interrupting), SHEAF_INTERRUPT);
    assert_true(interrupting.nbatches > 90);
    run(db, "SET statement_timeout = 20");
    assert_int_equal(import_from(db, &slow), SHEAF_INTERRUPT);
    assert_non_null(strstr(sheaf_errmsg(db), "timeout"));
    assert_true(slow.nbatches > 90);
    run(db, "RESET statement_timeout");
    assert_true(sheaf_get_autocommit(db));
    assert_int_equal(ask(db, "SELECT count(*) FROM sqlite_schema"), 0);

    /* An interrupt that came while nothing ran stops nothing. */
    sheaf_interrupt(db);
    assert_ok(import_from(db, &(Producer){"l", .nbatches = 1}));
}

static void *
commit_soon(void *db)
{
    usleep(50000);
    return sheaf_exec(db, "COMMIT", NULL, NULL, NULL) == SHEAF_OK ? db : NULL;
}

static void
an_import_waits_for_a_writer(void **state)
{
    pthread_t thread;
    sheaf *writer;
    void *result;

    assert_ok(sheaf_connect(*state, &writer));
    run(writer, "CREATE TABLE t (a); BEGIN; INSERT INTO t VALUES (1)");
    sheaf_busy_timeout(*state, 60000);
    assert_int_equal(pthread_create(&thread, NULL, commit_soon, writer), 0);

    int code = import_from(*state, &(Producer){"l", .nbatches = 1});

    pthread_join(thread, &result);
    assert_ok(sheaf_close(writer));
    assert_non_null(result);
    assert_ok(code);
    assert_int_equal(ask(*state, "SELECT count(*) FROM t"), 2);
}

static void
a_savepoint_takes_its_snapshot_at_the_first_read(void **state)
{
    sheaf *db = *state, *other;

    assert_ok(sheaf_connect(db, &other));
    run(db, "CREATE TABLE t (a); SAVEPOINT one; ROLLBACK TO one; SAVEPOINT two");
    run(other, "INSERT INTO t VALUES (1)");
    run(db, "INSERT INTO t VALUES (2); ROLLBACK TO two; INSERT INTO t VALUES (4); ROLLBACK TO one;"
            "INSERT INTO t VALUES (8); RELEASE one");
    assert_int_equal(ask(other, "SELECT sum(a) FROM t"), 9);

    /* Rolling back to a savepoint keeps a snapshot that was taken after it. */
    run(db, "BEGIN; SAVEPOINT one");
    run(other, "INSERT INTO t VALUES (16)");
    assert_int_equal(ask(db, "SELECT sum(a) FROM t"), 25);
    run(other, "INSERT INTO t VALUES (32)");
    run(db, "ROLLBACK TO one");
    assert_int_equal(ask(db, "SELECT sum(a) FROM t"), 25);
    run(db, "COMMIT");
    assert_ok(sheaf_close(other));
}

static void
an_instant_has_one_spelling_in_every_unit(void **state)
{
    sheaf *db = *state;

    assert_ok(import_from(db, &(Producer){"tsm:", -750, .nbatches = 1}));
    assert_ok(import_from(db, &(Producer){"tsu:UTC", -750000, .nbatches = 1}));
    assert_ok(import_from(db, &(Producer){"tsn:", -750000000, .nbatches = 1}));
    assert_int_equal(ask(db, "SELECT count(*) FROM t WHERE a = '1969-12-31 23:59:59.250'"), 3);
    assert_ok(import_from(db, &(Producer){"ttu", 1000010, .nbatches = 1}));
    assert_ok(import_from(db, &(Producer){"ttn", 1000010000, .nbatches = 1}));
    assert_int_equal(ask(db, "SELECT count(*) FROM t WHERE a = '00:00:01.000010'"), 2);
}

static void
a_column_outlives_its_batch_and_the_database(void **state)
{
    ArrowArrayStream stream;
    ArrowArray batch;

    assert_ok(sheaf_arrow_export(prepare(*state, "SELECT 'a', value FROM generate_series(5, 7)"),
                                 &stream));
    assert_int_equal(stream.get_next(&stream, &batch), 0);

    ArrowArray kept = *batch.children[1];

    batch.children[1]->release = NULL;
    batch.release(&batch);
    assert_int_equal(sheaf_close(*state), SHEAF_BUSY);
    stream.release(&stream);
    assert_ok(sheaf_close(*state));
    *state = NULL;
    assert_int_equal(kept.length, 3);
    assert_int_equal(((const int64_t *)kept.buffers[1])[2], 7);
    kept.release(&kept);
}

static void
assert_refused(sheaf *db, const char *query, const char *table, const char *complaint)
{
    assert_int_not_equal(copy_through_arrow(db, query, table), SHEAF_OK);
    if (strstr(sheaf_errmsg(db), complaint) == NULL)
        fail_msg("%s: %s", query, sheaf_errmsg(db));
    assert_int_equal(ask(db, "SELECT count(*) FROM sqlite_schema WHERE type = 'table'"), 1);
    assert_int_equal(ask(db, "SELECT count(*) FROM t"), 1);
}

static void
a_failure_changes_nothing(void **state)
{
    run(*state, "CREATE TABLE t (a UNIQUE); INSERT INTO t VALUES (70000)");
    for (int in_transaction = 0; in_transaction <= 1; in_transaction++) {
        assert_refused(*state,
                       "SELECT iif(value < 70000, value, 'x') AS m FROM generate_series(1, 70000)",
                       "new", "\"m\" goes to Arrow as integer, but has a value of type text");
        assert_refused(*state, "SELECT 0.5 UNION ALL SELECT 9007199254740993", "new", "CAST it");
        assert_refused(*state, "SELECT CAST(x'ff' AS TEXT)", "new", "not UTF-8");
        assert_refused(*state, "SELECT abs(-9223372036854775808)", "new", "overflow");
        assert_refused(*state, "SELECT value AS a FROM generate_series(1, 70000)", "t", "UNIQUE");
        assert_refused(*state, "SELECT 1 AS b", "t", "no column named b");
        assert_refused(*state, "SELECT 1 AS a, 2 AS A", "t", "duplicate column name: A");
        assert_refused(*state, "DELETE FROM t", "new", "a query");
        assert_int_equal(sheaf_get_autocommit(*state), !in_transaction);
        run(*state, "%s", in_transaction ? "COMMIT" : "BEGIN");
    }
}

static void
every_allocation_may_fail(void **state)
{
    sheaf *db = *state;

    for (uint64_t nth = 1;; nth++) {
        sheaf_stmt *query =
            prepare(db, "SELECT value, 'text', (value || '') + 0 FROM generate_series(1, 10)");
        ArrowArrayStream stream;

        dsm_plan_fault(db->database->dsm, nth, true);

        bool worked = sheaf_arrow_export(query, &stream) == SHEAF_OK &&
                      sheaf_arrow_import(db, "t", &stream) == SHEAF_OK;

        assert_true(dsm_plan_fault(db->database->dsm, 0, false) || worked);
        assert_true(sheaf_get_autocommit(db));
        assert_int_equal(ask(db, "SELECT count(*) FROM sqlite_schema"), worked);
        if (worked)
            break;
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(a_round_trip_keeps_every_value),
        database_test(types_come_from_the_data_or_the_declaration),
        database_test(types_do_not_depend_on_which_rows_come),
        database_test(a_parameter_has_the_type_of_its_value),
        database_test(late_reals_make_a_column_float64),
        database_test(looking_ahead_reads_a_pipe_once),
        database_test(a_function_with_side_effects_is_called_once_a_row),
        database_test(an_import_can_be_cancelled),
        database_test(an_import_waits_for_a_writer),
        database_test(a_savepoint_takes_its_snapshot_at_the_first_read),
        database_test(an_instant_has_one_spelling_in_every_unit),
        database_test(a_column_outlives_its_batch_and_the_database),
        database_test(a_failure_changes_nothing),
        database_test(every_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
