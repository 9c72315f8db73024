/* Statements that share one memory_limit give memory back, wait their turn, and all finish. */
#include "engine/tests/answers.h"
#include "engine/tests/figures.h"
#include "engine/tests/scratch.h"

#include "shm/base/compiler.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define NCLIENTS 16
#define NAP_US 1000
#define MAX_NAPS 200000 /* so that a wait for what never comes is a failure, and not a hang */
#define MAX_RIVALS 100

#define WIDE_ROWS(count)                                                             \
    "(SELECT value AS n, printf('%d%.400c', value * 7919 % 1000003, 'x') AS s FROM " \
    "generate_series(1, " #count "))"

/* It holds 20MB that it cannot spill, and then calls hold() for as long as it is left to. */
#define HOLDER                                                                                     \
    "WITH m AS MATERIALIZED " WIDE_ROWS(50000) " SELECT max(hold(value), (SELECT max(s) FROM m)) " \
                                               "FROM generate_series(1, 1e15) LIMIT 1 OFFSET 1e14"

#define LARGE "SELECT count(DISTINCT value * 7) FROM generate_series(1, 50000)"
#define LARGE_ANSWER "50000;"

#define COUNT_WAITING "SELECT count(*) FROM sheaf_memory_reservations WHERE state = 'waiting'"

/* A statement that runs on a connection and a thread of its own. */
typedef struct Client {
    sheaf *db;
    const char *sql;
    pthread_t thread;
    int code;
    char answer[ANSWER_BYTES];
    _Atomic bool is_holding; /* it has called hold() */
    pthread_mutex_t lock;    /* which hold() takes */
} Client;

/* Lets a batch go by every few milliseconds. */
static void
hold(sheaf_context *context, int nargs, sheaf_value **args)
{
    Client *client = sheaf_user_data(context);
    int64_t n = sheaf_value_int64(args[nargs - 1]);

    pthread_mutex_lock(&client->lock);
    pthread_mutex_unlock(&client->lock);
    if (n % 512 == 0) {
        client->is_holding = true;
        usleep(NAP_US);
    }
    sheaf_result_int64(context, n);
}

static void *
client_run(void *argument)
{
    Client *client = argument;

    client->code = sheaf_exec(client->db, client->sql, add_row, client->answer, NULL);
    return NULL;
}

static void
client_start(Client *client, sheaf *db, const char *sql)
{
    *client = (Client){.sql = sql, .lock = PTHREAD_MUTEX_INITIALIZER};
    assert_ok(sheaf_connect(db, &client->db));
    assert_ok(sheaf_create_function(client->db, "hold", 1, 0, client, hold, NULL, NULL));
    assert_ok(pthread_create(&client->thread, NULL, client_run, client));
}

static void
client_finish(Client *client, int code, const char *answer)
{
    assert_ok(pthread_join(client->thread, NULL));
    if (client->code != code)
        fail_msg("%s gave %d: %s", client->sql, client->code, sheaf_errmsg(client->db));
    assert_string_equal(client->answer, answer);
    assert_ok(sheaf_close(client->db));
}

static void
client_interrupt(Client *client)
{
    sheaf_interrupt(client->db);
    client_finish(client, SHEAF_INTERRUPT, "");
}

static void
wait_until(sheaf *db, const char *sql)
{
    for (int nnaps = 0; ask(db, sql) == 0; nnaps++) {
        assert_in_range(nnaps, 0, MAX_NAPS);
        usleep(NAP_US);
    }
}

/* Leave 2MB beside what statements hold: enough for a small one, but not what a large one wants. */
static void
squeeze(sheaf *db)
{
    int64_t held_bytes =
        ask(db, "SELECT sum(max(used_bytes, reserved_bytes)) + (SELECT lasting_bytes FROM "
                "sheaf_counters) FROM sheaf_memory_reservations");

    assert_true(held_bytes > 16 * (int64_t)MIB);
    run(db, "SET memory_limit = '%dkB'", (int)(held_bytes / 1024) + 2400);
}

static void
start_holder(Client *holder, sheaf *db)
{
    client_start(holder, db, HOLDER);
    while (!holder->is_holding)
        usleep(NAP_US);
    squeeze(db);
}

/* ---- Sharing ---- */

static void
one_statement_alone_can_use_most_of_the_limit(void **state)
{
    run(*state, "SET memory_limit = '32MB'; SET max_parallel_workers_per_gather = 0");
    expect(*state, "SELECT sum(c) FROM (SELECT count(*) c FROM " WIDE_ROWS(40000) " GROUP BY s)",
           "40000;");
    expect(*state, "SELECT last_peak_bytes > 0.6 * limit_bytes FROM sheaf_counters", "1;");

    /* The groups leave to the DISTINCT call what they do not need. */
    expect(
        *state,
        "SELECT sum(c) FROM (SELECT count(DISTINCT s) c FROM " WIDE_ROWS(32000) " GROUP BY n % 3)",
        "32000;");
    expect(*state, "SELECT spilled_bytes FROM sheaf_counters", "0;");
}

/* The groups take 20MB of the 32, and a sort of many rows would be left a third. */
static void
a_sort_of_few_rows_leaves_the_memory_to_its_input(void **state)
{
#define GROUPS "SELECT count(*) c FROM " WIDE_ROWS(40000) " GROUP BY s"
    run(*state, "SET memory_limit = '32MB'; SET max_parallel_workers_per_gather = 0");
    expect(*state, GROUPS " ORDER BY c LIMIT 2", "1;1;");
    expect(*state, "SELECT spilled_bytes FROM sheaf_counters", "0;");
    expect(*state, GROUPS " ORDER BY c LIMIT 100000 OFFSET 39999", "1;");
    expect(*state, "SELECT spilled_bytes > 0 FROM sheaf_counters", "1;");
}

static void
sixteen_connections_spill_and_all_finish(void **state)
{
    static const char *const queries[] = {
        "SELECT count(*), sum(a.n - b.n) FROM " WIDE_ROWS(17000) " a JOIN " WIDE_ROWS(
            17000) " b ON a.s = b.s",
        "SELECT n FROM " WIDE_ROWS(17000) " ORDER BY s LIMIT 3 OFFSET 15000",
        "SELECT count(DISTINCT 'name-' || (value * 2654435761 % 4294967291)) FROM "
        "generate_series(1, 100000)",
        "SELECT sum(r * n) FROM (SELECT n, rank() OVER (PARTITION BY n % 50 ORDER BY s) r "
        "FROM " WIDE_ROWS(17000) ")",
    };
    static char answers[LENGTH_OF(queries)][ANSWER_BYTES];
    static Client clients[NCLIENTS];

    for (size_t i = 0; i < LENGTH_OF(queries); i++)
        assert_ok(sheaf_exec(*state, queries[i], add_row, answers[i], NULL));
    run(*state, "SET memory_limit = '16MB'");
    for (size_t i = 0; i < NCLIENTS; i++)
        client_start(&clients[i], *state, queries[i % LENGTH_OF(queries)]);
    for (size_t i = 0; i < NCLIENTS; i++)
        client_finish(&clients[i], SHEAF_OK, answers[i % LENGTH_OF(queries)]);
    expect(*state, "SELECT count(*) FROM sheaf_memory_reservations", "0;");
}

/* Each holder fills most of the limit, and then gets one more row for every 2,048 that it reads. */
static void
a_holder_gives_back_when_another_statement_needs_memory(void **state)
{
#define TRICKLE                                                                              \
    "(SELECT value AS n, printf('%d%.400c', value, 'x') AS s FROM generate_series(1, 1e15) " \
    "WHERE value < 40000 OR hold(value) % 2048 = 0)"
#define HOLDS_MUCH "SELECT used_bytes > 15e6 FROM sheaf_memory_reservations"
    static const char *const holders[] = {
        "SELECT s FROM " TRICKLE " ORDER BY s",
        "SELECT sum(c) FROM (SELECT count(*) c FROM " TRICKLE " GROUP BY s)",
        "SELECT s FROM generate_series(1, 1e18) LEFT JOIN " TRICKLE " ON s = value",
    };
    Client holder;

    run(*state, "SET memory_limit = '32MB'");
    for (size_t i = 0; i < LENGTH_OF(holders); i++) {
        client_start(&holder, *state, holders[i]);
        while (!holder.is_holding)
            usleep(NAP_US);
        wait_until(*state, HOLDS_MUCH);

        /* The holder looks at its share once a batch, and a short rival may end between two. */
        for (int ntries = 0; ask(*state, HOLDS_MUCH) != 0; ntries++) {
            assert_in_range(ntries, 0, MAX_RIVALS);
            expect(*state, "SELECT count(DISTINCT s) FROM " WIDE_ROWS(40000), "40000;");
        }
        client_interrupt(&holder);
    }
}

/* Its first 35MB of groups stay in memory when it begins to spill. */
static void
an_aggregate_gives_back_the_groups_that_it_kept(void **state)
{
#define KEEPS_MUCH "SELECT used_bytes > 33e6 FROM sheaf_memory_reservations"
    Client holder;

    run(*state, "SET memory_limit = '56MB'");
    client_start(&holder, *state,
                 "SET max_parallel_workers_per_gather = 0; SELECT sum(c) FROM (SELECT count(*) c "
                 "FROM (SELECT value FROM generate_series(1, 1e15) WHERE value < 120000 OR "
                 "hold(value) % 2048 = 0 LIMIT 1000000) GROUP BY printf('%d%.400c', value, 'x'))");
    while (!holder.is_holding)
        usleep(NAP_US);
    expect(*state, KEEPS_MUCH, "1;");
    for (int ntries = 0; ask(*state, KEEPS_MUCH) != 0; ntries++) {
        assert_in_range(ntries, 0, MAX_RIVALS);
        expect(*state, "SELECT count(DISTINCT s) FROM " WIDE_ROWS(40000), "40000;");
    }
    client_interrupt(&holder);
}

/* ---- Waiting ---- */

static void
a_large_statement_waits_and_a_small_one_overtakes(void **state)
{
    Client holder, waiter;

    start_holder(&holder, *state);
    client_start(&waiter, *state, LARGE);
    wait_until(*state, COUNT_WAITING);
    expect(
        *state,
        "SELECT state, used_bytes > 2e7, reserved_bytes > 0, wanted_bytes > 0, substr(sql, 1, 6) "
        "FROM sheaf_memory_reservations",
        "running|1|1|0|WITH m;waiting|0|0|1|SELECT;");
    expect(*state,
           "SET restricted = on; SELECT count(*), count(sql) FROM sheaf_memory_reservations",
           "2|0;");
    client_interrupt(&holder);
    client_finish(&waiter, SHEAF_OK, LARGE_ANSWER);
}

static void
a_wait_ends_with_an_interrupt_or_a_timeout(void **state)
{
    Client holder, waiter;

    run(*state, "CREATE TABLE t(n)");
    start_holder(&holder, *state);
    client_start(&waiter, *state, "INSERT INTO t " LARGE);
    wait_until(*state, COUNT_WAITING);
    client_interrupt(&waiter);
    expect_failure(*state, "SET statement_timeout = 50; " LARGE, SHEAF_INTERRUPT, "timeout");
    expect(*state, "RESET statement_timeout; INSERT INTO t VALUES (1); SELECT * FROM t", "1;");
    expect(*state, COUNT_WAITING, "0;");
    client_interrupt(&holder);
}

/* ---- Not waiting for ever ---- */

static sheaf_stmt *
leave_unread(sheaf *db)
{
    sheaf_stmt *unread = prepare(db, "SELECT n, s FROM " WIDE_ROWS(50000) " ORDER BY s");

    run(db, "SET max_parallel_workers_per_gather = 0; SET vector_size = 16");
    assert_int_equal(sheaf_step(unread), SHEAF_ROW);
    run(db, "RESET vector_size");
    squeeze(db);
    return unread;
}

static void
a_statement_left_unread_holds_nobody_up(void **state)
{
    sheaf_stmt *unread = leave_unread(*state);
    Client other;
    int nrows = 1;

    expect(*state, "SELECT state FROM sheaf_memory_reservations", "delivering;");
    expect(*state, LARGE, LARGE_ANSWER);
    client_start(&other, *state, LARGE);
    client_finish(&other, SHEAF_OK, LARGE_ANSWER);
    while (sheaf_step(unread) == SHEAF_ROW)
        nrows++;
    assert_ok(sheaf_finalize(unread));
    assert_int_equal(nrows, 50000);
}

static void
nor_does_one_that_is_read_slowly(void **state)
{
    sheaf_stmt *slow = leave_unread(*state);
    Client other;

    /* Its rows last for most of a minute, and a batch goes by every few polls. */
    client_start(&other, *state, LARGE);
    while (pthread_tryjoin_np(other.thread, NULL) != 0) {
        assert_int_equal(sheaf_step(slow), SHEAF_ROW);
        usleep(NAP_US);
    }
    assert_string_equal(other.answer, LARGE_ANSWER);
    assert_ok(sheaf_close(other.db));
    assert_ok(sheaf_finalize(slow));
}

/* Tables leave under 1MB, so the lookup would not get all that it asks for even if it waited. */
static void
nor_does_one_in_a_nearly_full_database(void **state)
{
    Client other;

    expect(*state, "CREATE TABLE t AS SELECT * FROM " WIDE_ROWS(10000) "; SET vector_size = 16",
           "");
    run(*state, "SET memory_limit = '%dkB'",
        (int)(ask(*state, "SELECT lasting_bytes FROM sheaf_counters") / 1024) + 1000);
    sheaf_stmt *slow = prepare(*state, "SELECT n FROM t");

    assert_int_equal(sheaf_step(slow), SHEAF_ROW);
    client_start(&other, *state, "SELECT n FROM t WHERE n = 5");
    while (pthread_tryjoin_np(other.thread, NULL) != 0) {
        assert_int_equal(sheaf_step(slow), SHEAF_ROW);
        usleep(NAP_US);
    }
    assert_string_equal(other.answer, "5;");
    assert_ok(sheaf_close(other.db));
    assert_ok(sheaf_finalize(slow));
}

static void
nor_does_one_that_writes_to_a_pipe_of_the_waiter(void **state)
{
    Scratch scratch = scratch_enter();
    Client holder;
    char byte;

    assert_ok(mkfifo("pipe", 0600));
    client_start(&holder, *state,
                 "COPY (SELECT n, s FROM " WIDE_ROWS(50000) " ORDER BY s) TO 'pipe' (FORMAT csv)");
    int fd = open("pipe", O_RDONLY);

    /* Once more than a header has come, the rows are sorted. */
    for (int i = 0; i < 100; i++)
        assert_int_equal(read(fd, &byte, 1), 1);
    squeeze(*state);
    expect(*state, "SET statement_timeout = 20000; " LARGE, LARGE_ANSWER);
    client_interrupt(&holder);
    assert_ok(close(fd));
    scratch_leave(&scratch);
}

static void
nor_does_one_that_needs_a_lock_of_the_waiter(void **state)
{
    Client holder;

    start_holder(&holder, *state);
    pthread_mutex_lock(&holder.lock);
    expect(*state, LARGE, LARGE_ANSWER);
    pthread_mutex_unlock(&holder.lock);
    client_interrupt(&holder);
}

/* It runs a large query on a connection of its own, as a function on any thread must. */
static void
run_inside(sheaf_context *context, int nargs, sheaf_value **args)
{
    char answer[ANSWER_BYTES] = "";
    sheaf *db;

    (void)nargs;
    (void)args;
    if (sheaf_connect(sheaf_user_data(context), &db) == SHEAF_OK) {
        sheaf_exec(db, LARGE, add_row, answer, NULL);
        sheaf_close(db);
    }
    sheaf_result_int64(context, strcmp(answer, LARGE_ANSWER) == 0);
}

static void
nor_does_one_whose_functions_run_queries(void **state)
{
    sheaf_stmt *outer;
    int nright = 0;

    assert_ok(sheaf_create_function(*state, "inside", 1, SHEAF_THREADSAFE, *state, run_inside, NULL,
                                    NULL));
    run(*state,
        "SET max_parallel_workers_per_gather = 1; SET parallel_setup_cost = 0;"
        "SET parallel_tuple_cost = 0; SET morsel_size = 1000; SET tuple_queue_size = '4kB'");
    outer = prepare(*state,
                    "SELECT CASE WHEN row > 0 THEN inside(s) END FROM (SELECT s, n % 5000 = 4999 "
                    "AS row FROM " WIDE_ROWS(50000) " ORDER BY n LIMIT 50000)");
    assert_int_equal(sheaf_step(outer), SHEAF_ROW);
    squeeze(*state);
    while (sheaf_step(outer) == SHEAF_ROW)
        nright += sheaf_column_int(outer, 0);
    assert_ok(sheaf_finalize(outer));
    assert_int_equal(nright, 10);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(one_statement_alone_can_use_most_of_the_limit),
        database_test(a_sort_of_few_rows_leaves_the_memory_to_its_input),
        database_test(sixteen_connections_spill_and_all_finish),
        database_test(a_holder_gives_back_when_another_statement_needs_memory),
        database_test(an_aggregate_gives_back_the_groups_that_it_kept),
        database_test(a_large_statement_waits_and_a_small_one_overtakes),
        database_test(a_wait_ends_with_an_interrupt_or_a_timeout),
        database_test(a_statement_left_unread_holds_nobody_up),
        database_test(nor_does_one_that_is_read_slowly),
        database_test(nor_does_one_in_a_nearly_full_database),
        database_test(nor_does_one_that_writes_to_a_pipe_of_the_waiter),
        database_test(nor_does_one_that_needs_a_lock_of_the_waiter),
        database_test(nor_does_one_whose_functions_run_queries),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
