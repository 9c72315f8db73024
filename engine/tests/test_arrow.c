/* Arrow streams out and in. pyarrow_round_trip.py does the same with the real pyarrow. */
#include "engine/arrow/abi.h"
#include "engine/connection.h"
#include "engine/tests/queries.h"

#define VALUES_OF_EVERY_TYPE                                                                  \
    "CREATE TABLE t (i INTEGER, r REAL, \"odd \"\"name\" TEXT, b BLOB);"                      \
    "INSERT INTO t VALUES (-9223372036854775808, 1e-320, '', x''), (NULL, NULL, NULL, NULL)," \
    " (9223372036854775807, 1e999, 'a' || char(0, 233, 128512), x'00ff');"                    \
    "INSERT INTO t SELECT nullif(value % 7, 0), value / 3.0, 'text number ' || value, NULL"   \
    " FROM generate_series(1, 70000)"

static int
open_database(void **state)
{
    return sheaf_open(NULL, (sheaf **)state);
}

static int
close_database(void **state)
{
    return sheaf_close(*state);
}

static int64_t
ask(sheaf *db, const char *sql)
{
    sheaf_stmt *stmt = prepare(db, sql);

    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);

    int64_t answer = sheaf_column_int64(stmt, 0);

    sheaf_finalize(stmt);
    return answer;
}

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

static void
assert_formats(sheaf *db, const char *query, const char *formats)
{
    ArrowArrayStream stream;
    ArrowSchema schema;

    assert_ok(sheaf_arrow_export(prepare(db, query), &stream));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    stream.release(&stream);
    assert_int_equal(schema.n_children, strlen(formats));
    for (int64_t i = 0; i < schema.n_children; i++)
        assert_int_equal(schema.children[i]->format[0], formats[i]);
    schema.release(&schema);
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
        sheaf_stmt *query = prepare(db, "SELECT value, 'text' FROM generate_series(1, 10)");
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

#define database_test(function) \
    cmocka_unit_test_setup_teardown(function, open_database, close_database)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(a_round_trip_keeps_every_value),
        database_test(types_come_from_the_data_or_the_declaration),
        database_test(a_column_outlives_its_batch_and_the_database),
        database_test(a_failure_changes_nothing),
        database_test(every_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
