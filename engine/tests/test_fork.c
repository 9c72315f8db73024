/* A handle belongs to its process, and a relative path to the directory in which it was given. */
#include "engine/arrow/abi.h"
#include "engine/tests/answers.h"
#include "engine/tests/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PATH "fork.sheaf"
#define FILL "INSERT INTO t SELECT value * 2654435761 %% 4294967291 FROM generate_series(1, 200000)"

/* ThreadSanitizer cannot start a thread in the child of a process that has some. */
#ifdef __SANITIZE_THREAD__
#define CHILD_SETTINGS "SET max_parallel_workers_per_gather = 0;"
#else
#define CHILD_SETTINGS ""
#endif

/* A child cannot fail an assertion of cmocka's, which would run the remaining tests in it. */
#define child_check(condition) \
    ((condition) ? (void)0 : (dprintf(STDERR_FILENO, "%d: %s\n", __LINE__, #condition), _exit(1)))

static Scratch scratch;

static int
setup(void **state)
{
    scratch = scratch_enter();
    assert_ok(sheaf_open(PATH, (sheaf **)state));
    run(*state, "SET temp_directory = '%s'; CREATE TABLE t(a);" FILL, scratch.path);
    return 0;
}

static int
teardown(void **state)
{
    assert_ok(sheaf_close(*state));
    scratch_leave(&scratch);
    return 0;
}

#define file_test(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

/* A child that hangs is ended by its alarm. */
static pid_t
start_child(void)
{
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0)
        alarm(60);
    return child;
}

static void
expect_success(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int
execute(sheaf *db, const char *sql)
{
    return sheaf_exec(db, sql, NULL, NULL, NULL);
}

/* The descriptors of the database and of spill files, which all lie in the scratch directory. */
static int
count_open_files(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    int count = 0;

    for (struct dirent *entry; (entry = readdir(descriptors)) != NULL;) {
        char target[128] = "";

        count += readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, scratch.path) != NULL;
    }
    closedir(descriptors);
    return count;
}

static void
inherited_handles_are_refused_and_close_harmlessly(void **state)
{
    sheaf *db = *state, *another;
    sheaf_stmt *query = prepare(db, "SELECT a FROM t"), *stmt;
    sheaf_stmt *insert = prepare(db, "INSERT INTO t VALUES (?)");
    struct ArrowArrayStream stream, unused;
    struct ArrowSchema schema;
    struct ArrowArray batch;

    run(db, "BEGIN;" FILL);
    assert_int_equal(sheaf_step(query), SHEAF_ROW);
    assert_ok(sheaf_append(insert));
    assert_ok(sheaf_arrow_export(prepare(db, "SELECT a FROM t"), &stream));
    pid_t child = start_child();

    if (child == 0) {
        child_check(execute(db, "COMMIT") == SHEAF_MISUSE);
        child_check(sheaf_errcode(db) == SHEAF_MISUSE && strstr(sheaf_errmsg(db), "fork") != NULL);
        child_check(sheaf_prepare(db, "SELECT 1", -1, &stmt, NULL) == SHEAF_MISUSE);
        child_check(sheaf_connect(db, &another) == SHEAF_MISUSE);
        child_check(sheaf_step(query) == SHEAF_MISUSE && sheaf_column_text(query, 0) == NULL);
        child_check(sheaf_reset(query) == SHEAF_MISUSE);
        child_check(sheaf_bind_int(insert, 1, 1) == SHEAF_MISUSE);
        child_check(sheaf_append(insert) == SHEAF_MISUSE && sheaf_flush(insert) == SHEAF_MISUSE);
        child_check(sheaf_arrow_export(query, &unused) == SHEAF_MISUSE);
        child_check(stream.get_schema(&stream, &schema) == EINVAL);
        child_check(stream.get_next(&stream, &batch) == EINVAL);
        child_check(strstr(stream.get_last_error(&stream), "fork") != NULL);
        child_check(sheaf_arrow_import(db, "u", &stream) == SHEAF_MISUSE && stream.release == NULL);
        child_check(sheaf_finalize(query) == SHEAF_OK && sheaf_finalize(insert) == SHEAF_OK);
        child_check(sheaf_close(db) == SHEAF_OK);
        _exit(0);
    }
    expect_success(child);
    assert_ok(sheaf_open(PATH, &another));
    assert_int_equal(execute(another, "BEGIN IMMEDIATE"), SHEAF_BUSY);
    stream.release(&stream);
    assert_ok(sheaf_finalize(query));
    assert_ok(sheaf_finalize(insert));
    run(db, "COMMIT");
    expect(another, "SELECT count(*) FROM t; PRAGMA integrity_check", "400001;ok;");
    assert_ok(sheaf_close(another));
}

static void
a_child_leaves_a_spilling_query_alone(void **state)
{
    sheaf *db = *state;
    int64_t nrows = 1;

    run(db, "SET work_mem = '256kB'; SET dynamic_shared_memory_main_size = 0;"
            "SET dynamic_shared_memory_type = posix");
    sheaf_stmt *sort = prepare(db, "SELECT a FROM t ORDER BY a");

    assert_int_equal(sheaf_step(sort), SHEAF_ROW);
    assert_true(count_open_files() > 1);
    pid_t child = start_child();

    if (child == 0) {
        child_check(count_open_files() == 0);
        child_check(sheaf_finalize(sort) == SHEAF_OK && sheaf_close(db) == SHEAF_OK);
        _exit(0);
    }
    expect_success(child);
    for (int64_t last = 0; sheaf_step(sort) == SHEAF_ROW; nrows++) {
        assert_true(sheaf_column_int64(sort, 0) > last);
        last = sheaf_column_int64(sort, 0);
    }
    assert_int_equal(nrows, 200000);
    assert_ok(sheaf_finalize(sort));
}

static void
an_idle_child_keeps_no_lock_of_a_dead_writer(void **state)
{
    int started[2], finish[2];
    char byte;

    assert_ok(pipe(started));
    assert_ok(pipe(finish));
    pid_t writer = start_child();

    if (writer == 0) {
        sheaf *own;

        child_check(sheaf_open(PATH, &own) == SHEAF_OK && execute(own, "BEGIN IMMEDIATE") == 0);
        if (fork() == 0) {
            close(finish[1]);
            child_check(write(started[1], "", 1) == 1 && read(finish[0], &byte, 1) == 0);
        }
        _exit(0);
    }
    close(started[1]);
    expect_success(writer);
    assert_int_equal(read(started[0], &byte, 1), 1);
    int code = execute(*state, "DELETE FROM t");

    assert_true(close(finish[1]) == 0 && close(finish[0]) == 0 && close(started[0]) == 0);
    assert_ok(code);
}

static atomic_bool is_stopping;

static void *
keep_querying(void *db)
{
    while (!is_stopping)
        execute(db, "SELECT max(datetime(a % 100000, 'unixepoch', 'localtime')) FROM t "
                    "WHERE rowid % 64 = 0");
    return NULL;
}

static void *
keep_opening(void *unused)
{
    for (sheaf *db; !is_stopping; sheaf_close(db))
        sheaf_open(PATH, &db);
    return unused;
}

static void
a_child_opens_the_file_whatever_other_threads_were_doing(void **state)
{
    pthread_t querier, opener;
    int nfailed = 0;

#ifdef __SANITIZE_ADDRESS__
    skip(); /* its malloc() may stay locked in a child, unlike the C library's */
#endif
    assert_ok(pthread_create(&querier, NULL, keep_querying, *state));
    assert_ok(pthread_create(&opener, NULL, keep_opening, NULL));
    for (int i = 0; i < 20 && nfailed == 0; i++) {
        pid_t child = start_child();
        sheaf *own;
        int status;

        if (child == 0) {
            child_check(execute(*state, "SELECT 1") == SHEAF_MISUSE);
            child_check(sheaf_close(*state) == SHEAF_OK && sheaf_open(PATH, &own) == SHEAF_OK);
            child_check(execute(own, CHILD_SETTINGS "INSERT INTO t SELECT -sum(a > 0) FROM t;"
                                                    "SELECT time(0, 'localtime')") == SHEAF_OK);
            _exit(sheaf_close(own));
        }
        nfailed += waitpid(child, &status, 0) != child || status != 0;
    }
    is_stopping = true;
    assert_true(pthread_join(querier, NULL) == 0 && pthread_join(opener, NULL) == 0);
    assert_int_equal(nfailed, 0);
    expect(*state, "SELECT count(*) FROM t WHERE a = -200000", "20;");
}

static ino_t synced_directory;

/* This takes the place of the C library's. */
int
fsync(int fd)
{
    struct stat facts;

    if (fstat(fd, &facts) == 0 && S_ISDIR(facts.st_mode))
        synced_directory = facts.st_ino;
    return (int)syscall(SYS_fsync, fd);
}

static void
relative_paths_outlast_a_change_of_directory(void **state)
{
    struct stat home;
    sheaf *db;

    (void)state;
    assert_true(mkdir("home", 0700) == 0 && mkdir("away", 0700) == 0);
    assert_ok(stat("home", &home));
    assert_ok(symlink("home/new.sheaf", "link.sheaf"));
    assert_ok(sheaf_open("link.sheaf", &db));
    run(db, "SET temp_directory = 'home'; SET work_mem = '256kB'");
    assert_ok(chdir("away"));
    run(db, "CREATE TABLE t(a);" FILL);
    assert_int_equal(synced_directory, home.st_ino);
    run(db, "SELECT a FROM t ORDER BY a");
    assert_ok(sheaf_close(db));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(inherited_handles_are_refused_and_close_harmlessly),
        file_test(a_child_leaves_a_spilling_query_alone),
        file_test(an_idle_child_keeps_no_lock_of_a_dead_writer),
        file_test(a_child_opens_the_file_whatever_other_threads_were_doing),
        file_test(relative_paths_outlast_a_change_of_directory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
