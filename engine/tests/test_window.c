/*
 * Random frames over random rows, against the definition of a frame applied to every pair of rows;
 * and the memory that windows over one large partition take.
 */
#include "engine/tests/queries.h"

#define MAX_ROWS 400

typedef struct Row {
    int id, partition, key, value;
    int group; /* the number of its group of peers */
} Row;

typedef enum Unit { ROWS, RANGE, GROUPS } Unit;
typedef enum Exclusion { NO_OTHERS, CURRENT_ROW, GROUP, TIES } Exclusion;

#define UNBOUNDED 100000

/* Edges are distances, negative for PRECEDING. */
typedef struct Frame {
    Unit unit;
    int start, end;
    Exclusion exclusion;
} Frame;

/* The table holds the rows in the order of the window, which a stable sort keeps. */
static void
load_rows(sheaf *db, Row *rows, int nrows, uint64_t *seed)
{
    uint64_t partition_rows = 1 + random_size(seed, 9), group_rows = 1 + random_size(seed, 4);
    Row row = {0};

    run(db, "CREATE TABLE t (id, p, k, v)");
    for (; row.id < nrows; row.id++) {
        row.partition += random_below(seed, partition_rows) == 0;
        if (random_below(seed, group_rows) == 0) {
            row.key += 1 + (int)random_below(seed, 3);
            row.group++;
        }
        row.value = (int)random_below(seed, 100);
        rows[row.id] = row;
        run(db, "INSERT INTO t VALUES (%d, %d, %d, %d)", row.id, row.partition, row.key, row.value);
    }
}

static int
random_edge(uint64_t *seed, int unbounded)
{
    int distance = (int)random_size(seed, 6);

    return random_below(seed, 4) == 0 ? unbounded : random_below(seed, 2) ? distance : -distance;
}

static void
spell_edge(int edge, char *text, size_t size_bytes)
{
    const char *side = edge < 0 ? "PRECEDING" : "FOLLOWING";

    if (edge == 0)
        snprintf(text, size_bytes, "CURRENT ROW");
    else if (abs(edge) == UNBOUNDED)
        snprintf(text, size_bytes, "UNBOUNDED %s", side);
    else
        snprintf(text, size_bytes, "%d %s", abs(edge), side);
}

static bool
frame_holds(Frame frame, Row current, Row other)
{
    int distance = frame.unit == ROWS    ? other.id - current.id
                   : frame.unit == RANGE ? other.key - current.key
                                         : other.group - current.group;
    bool is_self = other.id == current.id, is_peer = other.key == current.key;

    if ((frame.exclusion == CURRENT_ROW && is_self) || (frame.exclusion == GROUP && is_peer) ||
        (frame.exclusion == TIES && is_peer && !is_self))
        return false;
    return other.partition == current.partition && distance >= frame.start && distance <= frame.end;
}

static int
compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static const char *const calls[] = {
    "count(*) OVER w",
    "sum(v) OVER w",
    "max(v) OVER w",
    "min(printf('%020d', v)) OVER w",
    "2 * median(v) OVER w",
    "first_value(v) OVER w",
    "last_value(v) OVER w",
    "nth_value(v, 3) OVER w",
    "length(group_concat(printf('%03d', v), '') OVER w)",
};

/* The result of a call over these values, with 0 for NULL. */
static int
expected_result(size_t call, int *values, int count)
{
    int first = values[0], last = values[MAX(count, 1) - 1], third = count < 3 ? 0 : values[2];
    int sum = 0;

    if (count == 0)
        return 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    qsort(values, (size_t)count, sizeof *values, compare_ints);
    return (int[]){count,
                   sum,
                   values[count - 1],
                   values[0],
                   values[(count - 1) / 2] + values[count / 2],
                   first,
                   last,
                   third,
                   3 * count}[call];
}

static void
check_random_frame(sheaf *db, const Row *rows, int nrows, uint64_t *seed)
{
    static const char *const units[] = {"ROWS", "RANGE", "GROUPS"};
    static const char *const exclusions[] = {"NO OTHERS", "CURRENT ROW", "GROUP", "TIES"};
    int one = random_edge(seed, -UNBOUNDED), other = random_edge(seed, UNBOUNDED);
    Frame frame = {random_below(seed, 3), MIN(one, other), MAX(one, other),
                   random_below(seed, 2) * random_below(seed, 4)};
    size_t call = random_below(seed, LENGTH_OF(calls));
    char start[32], end[32], sql[300];
    sheaf_stmt *query;

    spell_edge(frame.start, start, sizeof start);
    spell_edge(frame.end, end, sizeof end);
    snprintf(sql, sizeof sql,
             "SELECT %s FROM t WINDOW w AS (PARTITION BY p ORDER BY k %s BETWEEN %s AND %s "
             "EXCLUDE %s) ORDER BY id",
             calls[call], units[frame.unit], start, end, exclusions[frame.exclusion]);
    query = prepare(db, sql);
    for (int i = 0; i < nrows; i++) {
        int values[MAX_ROWS] = {0}, count = 0;

        for (int k = 0; k < nrows; k++) {
            if (frame_holds(frame, rows[i], rows[k]))
                values[count++] = rows[k].value;
        }
        if (sheaf_step(query) != SHEAF_ROW ||
            sheaf_column_int(query, 0) != expected_result(call, values, count))
            fail_msg("%s: wrong at row %d (%s)", sql, i, sheaf_errmsg(db));
    }
    assert_int_equal(sheaf_step(query), SHEAF_DONE);
    sheaf_finalize(query);
}

static void
test_frames_hold_the_rows_that_their_definition_says(void **state)
{
    Row rows[MAX_ROWS];

    (void)state;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        int nrows = 1 + (int)random_below(&seed, MAX_ROWS);
        sheaf *db;

        assert_int_equal(sheaf_open(NULL, &db), SHEAF_OK);
        load_rows(db, rows, nrows, &seed);
        for (int i = 0; i < 30; i++) {
            run(db,
                "SET parallel_setup_cost = 0; SET max_parallel_workers_per_gather = %d; "
                "SET vector_size = %d; SET morsel_size = %d",
                (int)random_below(&seed, 3), 1 + (int)random_size(&seed, 9),
                1 + (int)random_size(&seed, 9));
            check_random_frame(db, rows, nrows, &seed);
        }
        assert_int_equal(sheaf_close(db), SHEAF_OK);
    }
}

static int64_t
spilled_bytes(sheaf *db, const char *call)
{
    sheaf_stmt *query = prepare(db, "SELECT spilled_bytes FROM sheaf_counters");
    int64_t size_bytes;

    assert_int_equal(sheaf_step(query), SHEAF_ROW);
    size_bytes = -sheaf_column_int64(query, 0);
    sheaf_reset(query);
    run(db,
        "SELECT max(x) FROM (SELECT %s AS x FROM generate_series(1, 50000) "
        "WINDOW w AS (ORDER BY -value))",
        call);
    assert_int_equal(sheaf_step(query), SHEAF_ROW);
    size_bytes += sheaf_column_int64(query, 0);
    sheaf_finalize(query);
    return size_bytes;
}

/* The sort spills the same tuples for each call, so whatever is spilled beyond that is the queue.
 */
static void
test_only_calls_that_need_a_whole_partition_hold_one(void **state)
{
    static const char *const streaming[] = {
        "lag(value, 1) OVER w",      "count(*) OVER w",
        "first_value(value) OVER w", "first_value(value) OVER (w ROWS UNBOUNDED PRECEDING)",
        "last_value(value) OVER w",  "min(value) OVER (w ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING)",
    };
    int64_t sort_bytes;
    sheaf *db;

    (void)state;
    assert_int_equal(sheaf_open(NULL, &db), SHEAF_OK);
    run(db, "SET work_mem = '256kB'; SET max_parallel_workers_per_gather = 0");
    sort_bytes = spilled_bytes(db, "lag(value) OVER w");
    for (size_t i = 0; i < LENGTH_OF(streaming); i++)
        assert_true(spilled_bytes(db, streaming[i]) <= sort_bytes);
    assert_true(spilled_bytes(db, "lead(value, 50000) OVER w") > sort_bytes);
    assert_int_equal(sheaf_close(db), SHEAF_OK);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_frames_hold_the_rows_that_their_definition_says),
        cmocka_unit_test(test_only_calls_that_need_a_whole_partition_hold_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
