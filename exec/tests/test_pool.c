/* Fork-join on the worker pool: every task runs once, jobs nest, and a failure stops the rest. */
#include "exec/pool.h"
#include "shm/tests/testing.h"

#define NTASKS 500

typedef struct Tally {
    Query query;
    _Atomic uint32_t runs[NTASKS];
    _Atomic bool busy[MAX_PARTICIPANTS];
    _Atomic uint32_t nclashes, narrived;
    uint32_t nexpected;
} Tally;

static void
tally_open(Tally *tally, Dsm *dsm)
{
    tally->query.memory = context_create_root(dsm, DSM_QUERY, CONTEXT_BUMP, "test");
    assert_ok(pool_create(tally->query.memory, &tally->query.pool));
}

static Status
count_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    Tally *tally = argument;

    (void)err;
    tally->nclashes += atomic_exchange(&tally->busy[worker], true);
    tally->runs[task]++;
    tally->busy[worker] = false;
    return STATUS_OK;
}

static void
every_task_runs_once(void **state)
{
    Tally tally = {0};
    uint32_t expected[NTASKS] = {0};
    uint64_t seed = 1;
    Error err;

    tally_open(&tally, *state);
    for (int trial = 0; trial < 200; trial++) {
        uint64_t ntasks = random_below(&seed, NTASKS);

        assert_ok(parallel_for(&tally.query, 1 + (uint32_t)random_below(&seed, 12), ntasks,
                               count_task, &tally, &err));
        for (uint64_t i = 0; i < NTASKS; i++) {
            expected[i] += i < ntasks;
            assert_int_equal(tally.runs[i], expected[i]);
        }
    }
    assert_int_equal(tally.nclashes, 0);
    context_delete(tally.query.memory);
}

/* The last to arrive fails; the others can only end by being stopped. */
static Status
wait_or_fail(void *argument, uint32_t worker, Error *err)
{
    Tally *tally = argument;

    (void)worker;
    if (++tally->narrived == tally->nexpected)
        return FAIL(err, STATUS_TOO_BIG, "the real cause");
    for (;;)
        TRY(query_check(&tally->query, err));
}

static Status
start_nested_job(void *argument, uint32_t worker, Error *err)
{
    (void)worker;
    return parallel_run(&((Tally *)argument)->query, 2, wait_or_fail, argument, err);
}

static void
a_failure_stops_nested_jobs(void **state)
{
    Tally tally = {.nexpected = 6};
    Error err;

    tally_open(&tally, *state);
    assert_int_equal(parallel_run(&tally.query, 3, start_nested_job, &tally, &err), STATUS_TOO_BIG);
    assert_string_equal(err.message, "the real cause");
    assert_ok(query_check(&tally.query, &err));
    context_delete(tally.query.memory);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(every_task_runs_once),
        dsm_test(a_failure_stops_nested_jobs),
    };

    return cmocka_run_group_tests_name("pool", tests, NULL, NULL);
}
