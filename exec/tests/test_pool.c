/* Fork-join on the worker pool: every task runs once, jobs nest, and a failure stops the rest. */
#include "exec/pool.h"
#include "shm/tests/testing.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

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

static void
exit_with_signal_number(int number)
{
    _exit(number);
}

static Status
write_on_worker(void *forbidden, uint32_t worker, Error *err)
{
    (void)err;
    if (worker > 0)
        *(volatile char *)forbidden = 1;
    return STATUS_OK;
}

static void
a_crash_on_a_worker_reaches_the_hosts_handler(void **state)
{
    static const char constant[] = "in read-only memory";
    pid_t child = fork();
    int status;

    if (child == 0) {
        Tally tally = {0};
        Error err;

        signal(SIGSEGV, exit_with_signal_number);
        tally_open(&tally, *state);
        _exit(parallel_run(&tally.query, 2, write_on_worker, (void *)constant, &err));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), SIGSEGV);
}

typedef struct WorkerState {
    sigset_t blocked;
    cpu_set_t cores;
} WorkerState;

static Status
describe_worker(void *argument, uint32_t worker, Error *err)
{
    WorkerState *seen = argument;

    (void)err;
    if (worker > 0) {
        pthread_sigmask(SIG_BLOCK, NULL, &seen->blocked);
        sched_getaffinity(0, sizeof seen->cores, &seen->cores);
    }
    return STATUS_OK;
}

static void
workers_block_the_hosts_signals_but_not_faults(void **state)
{
    Tally tally = {0};
    WorkerState seen;
    Error err;

    tally_open(&tally, *state);
    assert_ok(parallel_run(&tally.query, 2, describe_worker, &seen, &err));
    context_delete(tally.query.memory);
    assert_true(sigismember(&seen.blocked, SIGINT) && sigismember(&seen.blocked, SIGCHLD));
    assert_false(sigismember(&seen.blocked, SIGBUS) || sigismember(&seen.blocked, SIGFPE) ||
                 sigismember(&seen.blocked, SIGILL));
}

static void
workers_run_where_each_caller_may(void **state)
{
    Tally tally = {0};
    cpu_set_t all, one;
    WorkerState seen;
    Error err;

    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    if (CPU_COUNT(&all) < 2)
        skip();
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    tally_open(&tally, *state);
    for (int turn = 0; turn < 4; turn++) {
        const cpu_set_t *cores = turn % 2 == 0 ? &one : &all;

        assert_int_equal(sched_setaffinity(0, sizeof *cores, cores), 0);
        assert_ok(parallel_run(&tally.query, 2, describe_worker, &seen, &err));
        assert_true(CPU_EQUAL(&seen.cores, cores));
    }
    context_delete(tally.query.memory);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(every_task_runs_once),
        dsm_test(a_failure_stops_nested_jobs),
        dsm_test(a_crash_on_a_worker_reaches_the_hosts_handler),
        dsm_test(workers_block_the_hosts_signals_but_not_faults),
        dsm_test(workers_run_where_each_caller_may),
    };

    return cmocka_run_group_tests_name("pool", tests, NULL, NULL);
}
