/* Arrow batches that are queried in place, and the declared types that they bring and take. */
#include "engine/arrow/abi.h"
#include "engine/connection.h"
#include "engine/tests/answers.h"
#include "engine/tests/figures.h"

#include <math.h>

#define NROWS 3000
#define NCOLUMNS 7

/* One array for each column, which a stream gives in slices of `batch_rows`. */
typedef struct Frame {
    int64_t ids[NROWS];
    int16_t smalls[NROWS];
    double reals[NROWS];
    int32_t days[NROWS];
    int8_t codes[NROWS];
    uint8_t bits[NROWS / 8]; /* the flags, and also which codes and smalls are not NULL */
    const void *buffers[NCOLUMNS][2], *dictionary_buffers[3], *no_bitmap[1];
    ArrowSchema fields[NCOLUMNS], *field_list[NCOLUMNS], dictionary_field;
    ArrowArray arrays[NCOLUMNS], *array_list[NCOLUMNS], dictionary;
    int64_t batch_rows;
    bool refuses;
    int nstreams, nwanted, nopen, ndestroyed;
    int64_t next_row; /* no two streams are read at once */
} Frame;

static const char SAME_AS_A_TABLE[] =
    "CREATE TABLE t AS SELECT value AS id, iif(value % 8 != 1, value % 50 - 25, NULL) AS small, "
    "iif(value % 100, value / 4.0, NULL) AS r, date(value * 86400, 'unixepoch') AS day, "
    "iif(value % 8 != 1, iif(value % 3, 'a rather long name', 'red'), NULL) AS name, "
    "value % 8 != 1 AS flag FROM generate_series(0, 2999)";

static void
forget_schema(ArrowSchema *schema)
{
    schema->release = NULL;
}

static void
release_batch(ArrowArray *batch)
{
    ((Frame *)batch->private_data)->nopen--;
    batch->release = NULL;
}

static void
release_stream(ArrowArrayStream *stream)
{
    ((Frame *)stream->private_data)->nopen--;
    stream->release = NULL;
}

static int
give_schema(ArrowArrayStream *stream, ArrowSchema *schema)
{
    Frame *frame = stream->private_data;

    *schema = (ArrowSchema){"+s", "", .n_children = NCOLUMNS, .children = frame->field_list,
                            .release = forget_schema};
    return 0;
}

static int
give_batch(ArrowArrayStream *stream, ArrowArray *batch)
{
    Frame *frame = stream->private_data;
    int64_t nrows = MIN(frame->batch_rows, NROWS - frame->next_row);

    *batch = (ArrowArray){nrows,
                          .offset = frame->next_row,
                          .n_buffers = 1,
                          .n_children = NCOLUMNS,
                          .buffers = frame->no_bitmap,
                          .children = frame->array_list,
                          .release = nrows > 0 ? release_batch : NULL,
                          .private_data = frame};
    frame->next_row += nrows;
    frame->nopen += nrows > 0;
    return 0;
}

static int
produce(void *argument, int nwanted, const int *wanted, ArrowArrayStream *stream)
{
    Frame *frame = argument;

    (void)wanted;
    if (frame->refuses)
        return 1;
    frame->nstreams++;
    frame->nopen++;
    frame->nwanted = nwanted;
    frame->next_row = 0;
    *stream = (ArrowArrayStream){give_schema, give_batch, NULL, release_stream, frame};
    return 0;
}

static void
destroy(void *argument)
{
    Frame *frame = argument;

    assert_int_equal(frame->nopen, 0);
    frame->ndestroyed++;
}

static void
add_column(Frame *frame, int i, const char *name, const char *format, const void *slots,
           bool has_nulls)
{
    frame->buffers[i][0] = has_nulls ? frame->bits : NULL;
    frame->buffers[i][1] = slots;
    frame->fields[i] = (ArrowSchema){.format = format, .name = name};
    frame->arrays[i] =
        (ArrowArray){NROWS, has_nulls ? -1 : 0, .n_buffers = 2, .buffers = frame->buffers[i]};
    frame->field_list[i] = &frame->fields[i];
    frame->array_list[i] = &frame->arrays[i];
}

static Frame *
make_frame(int64_t batch_rows)
{
    static const int32_t offsets[] = {0, 3, 21};
    static Frame frame;

    frame = (Frame){.batch_rows = batch_rows,
                    .dictionary_buffers = {NULL, offsets, "reda rather long name"},
                    .dictionary_field = {.format = "u"}};
    frame.dictionary = (ArrowArray){2, .n_buffers = 3, .buffers = frame.dictionary_buffers};
    memset(frame.bits, 0xFD, sizeof frame.bits);
    for (int i = 0; i < NROWS; i++) {
        frame.ids[i] = frame.days[i] = i;
        frame.smalls[i] = (int16_t)(i % 50 - 25);
        frame.reals[i] = i % 100 != 0 ? i / 4.0 : NAN;
        frame.codes[i] = (int8_t)(i % 8 == 1 ? -1 : i % 3 != 0);
    }
    add_column(&frame, 0, "id", "l", frame.ids, false);
    add_column(&frame, 1, "small", "s", frame.smalls, true);
    add_column(&frame, 2, "r", "g", frame.reals, false);
    add_column(&frame, 3, "day", "tdD", frame.days, false);
    add_column(&frame, 4, "name", "c", frame.codes, true);
    add_column(&frame, 5, "flag", "b", frame.bits, false);
    add_column(&frame, 6, "wait", "tDs", frame.ids, false);
    frame.fields[4].dictionary = &frame.dictionary_field;
    frame.arrays[4].dictionary = &frame.dictionary;
    return &frame;
}

static int
register_frame(sheaf *db, const char *name, Frame *frame)
{
    return sheaf_arrow_register(db, name, NROWS, produce, frame, destroy);
}

static void
answers_are_those_of_a_table(void **state)
{
    static const char *const queries[] = {
        "SELECT id, small, r, day, name, flag FROM x",
        "SELECT count(*) FROM x",
        "SELECT name, small, count(r), sum(id), max(day) FROM x GROUP BY 1, 2 ORDER BY 1, 2",
        "SELECT a.name, b.day FROM x a JOIN x b ON a.small = b.id WHERE b.flag ORDER BY a.id",
        "SELECT (SELECT sum(r) FROM x WHERE small < o.small) FROM x o WHERE id < 20",
        "SELECT id FROM x WHERE name = 'red' AND day > '1975' ORDER BY r DESC, id LIMIT 7",
    };
    static const int64_t batch_rows[] = {NROWS, 701, 3};
    sheaf *db = *state;
    char sql[256];

    run(db, "%s", SAME_AS_A_TABLE);
    run(db, "SET morsel_size = 200; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0");
    for (size_t i = 0; i < LENGTH_OF(batch_rows); i++) {
        Frame *frame = make_frame(batch_rows[i]);

        assert_ok(register_frame(db, "f", frame));
        for (size_t j = 0; j < LENGTH_OF(queries); j++) {
            snprintf(sql, sizeof sql, "WITH x AS NOT MATERIALIZED (SELECT * FROM f) %s",
                     queries[j]);
            uint64_t digest = digest_of(db, sql);

            snprintf(sql, sizeof sql, "WITH x AS (SELECT * FROM t) %s", queries[j]);
            assert_int_equal(digest, digest_of(db, sql));
        }
        assert_ok(sheaf_arrow_register(db, "F", 0, NULL, NULL, NULL));
        assert_int_equal(frame->ndestroyed, 1);
    }
    expect_failure(db, "SELECT id FROM f", SHEAF_ERROR, "no such table");
}

static void
each_run_asks_once_for_the_columns_that_it_needs(void **state)
{
    Frame *frame = make_frame(NROWS);

    assert_ok(register_frame(*state, "f", frame));
    assert_int_equal(ask(*state, "SELECT max(id + small) FROM f"), 2999 + 24);
    assert_int_equal(frame->nwanted, 2);
    frame->ids[7] = 1000000;
    assert_int_equal(ask(*state, "SELECT sum((SELECT max(id) FROM f WHERE id > value)) "
                                 "FROM generate_series(1, 5)"),
                     5000000);
    assert_int_equal(frame->nstreams, 3);
    expect_failure(*state, "SELECT wait FROM f", SHEAF_MISMATCH, "\"wait\" has the Arrow type");
    frame->refuses = true;
    expect_failure(*state, "SELECT id FROM f", SHEAF_ERROR, "f gave no Arrow stream");
}

static void
a_running_query_outlives_the_name(void **state)
{
    Frame *frame = make_frame(100);
    sheaf_stmt *query;
    int nrows = 1;

    assert_ok(register_frame(*state, "f", frame));
    query = prepare(*state, "SELECT name FROM f");
    assert_int_equal(sheaf_step(query), SHEAF_ROW);
    assert_ok(sheaf_arrow_register(*state, "f", 0, NULL, NULL, NULL));
    assert_int_equal(frame->ndestroyed, 0);
    while (sheaf_step(query) == SHEAF_ROW)
        nrows++;
    assert_int_equal(nrows, NROWS);
    sheaf_reset(query);
    assert_int_equal(frame->ndestroyed, 1);
    assert_int_equal(sheaf_step(query), SHEAF_ERROR);
    sheaf_finalize(query);

    run(*state, "CREATE TABLE t (a)");
    assert_int_equal(register_frame(*state, "t", frame), SHEAF_ERROR);
    assert_int_equal(frame->ndestroyed, 2);
}

static void
every_allocation_may_fail(void **state)
{
    sheaf *db = *state;
    bool worked = false;

    for (uint64_t nth = 1; !worked; nth++) {
        Frame *frame = make_frame(1000);

        dsm_plan_fault(db->database->dsm, nth, true);
        worked = register_frame(db, "f", frame) == SHEAF_OK &&
                 sheaf_exec(db, "SELECT max(day), name, id FROM f", NULL, NULL, NULL) == SHEAF_OK;
        assert_true(dsm_plan_fault(db->database->dsm, 0, false) || worked);
        assert_ok(sheaf_arrow_register(db, "f", 0, NULL, NULL, NULL));
        assert_int_equal(frame->ndestroyed, 1);
    }
}

/* The format of the one column, and the first eight bytes of its slots under `mask`. */
static void
assert_exported(sheaf *db, const char *query, int flags, const char *format, uint64_t mask,
                uint64_t slots)
{
    ArrowArrayStream stream;
    ArrowSchema schema;
    ArrowArray batch;

    assert_ok(sheaf_arrow_export_v2(prepare(db, query), &stream, flags));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_string_equal(schema.children[0]->format, format);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(load_unsigned(batch.children[0]->buffers[1], 8) & mask, slots);
    batch.release(&batch);
    schema.release(&schema);
    stream.release(&stream);
}

static void
declared_types_go_out_only_when_asked_for(void **state)
{
    const int typed = SHEAF_ARROW_DECLARED_TYPES;
    sheaf *db = *state;
    ArrowArrayStream stream;
    ArrowArray batch;

    assert_ok(register_frame(db, "f", make_frame(NROWS)));
    assert_exported(db, "SELECT day FROM f WHERE id > 8", typed, "tdD", UINT32_MAX, 9);
    assert_exported(db, "SELECT flag FROM f", typed, "b", UINT16_MAX, 0xFDFD);
    assert_exported(db, "SELECT flag FROM f", 0, "l", UINT64_MAX, 1);
    assert_exported(db, "SELECT day FROM f", 0, "u", 0, 0);
    run(db,
        "CREATE TABLE t (at DATETIME, fine TIMESTAMP WITH TIME ZONE(9), julian DATE, bad DATE)");
    run(db, "INSERT INTO t VALUES ('1970-01-01T00:00:02.5', '1969-12-31 23:59:59.999999998', "
            "2460000.5, '2023-02-29')");
    assert_exported(db, "SELECT at FROM t", typed, "tsu:", UINT64_MAX, 2500000);
    assert_exported(db, "SELECT fine FROM t", typed, "tsn:UTC", UINT64_MAX, (uint64_t)-2);
    assert_exported(db, "SELECT julian FROM t", typed, "g", 0, 0);
    assert_ok(sheaf_arrow_export_v2(prepare(db, "SELECT bad FROM t"), &stream, typed));
    assert_int_not_equal(stream.get_next(&stream, &batch), 0);
    assert_non_null(strstr(stream.get_last_error(&stream), "\"bad\" is declared DATE"));
    stream.release(&stream);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(answers_are_those_of_a_table),
        database_test(each_run_asks_once_for_the_columns_that_it_needs),
        database_test(a_running_query_outlives_the_name),
        database_test(every_allocation_may_fail),
        database_test(declared_types_go_out_only_when_asked_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
