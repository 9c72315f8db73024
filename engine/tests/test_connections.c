/* Several connections to one database: what they share, what they keep apart, and who may write. */
#include "engine/tests/answers.h"

#include <pthread.h>

#define NREADERS 8
#define NTRANSFERS 150

static sheaf *
connect_to(sheaf *db)
{
    sheaf *another;

    assert_ok(sheaf_connect(db, &another));
    return another;
}

static void
changes_show_when_they_are_committed(void **state)
{
    sheaf *other = connect_to(*state);

    run(*state, "CREATE TABLE t(a); BEGIN; INSERT INTO t VALUES (1); CREATE TABLE u(b)");
    expect(other, "SELECT count(*) FROM t", "0;");
    expect_failure(other, "SELECT * FROM u", SHEAF_ERROR, "no such table");
    expect_failure(other, "INSERT INTO t VALUES (2)", SHEAF_BUSY, "database is locked");
    expect(other, "BEGIN; SELECT count(*) FROM t", "0;");
    run(*state, "COMMIT");
    expect(other, "SELECT count(*) FROM t", "0;");
    expect_failure(other, "INSERT INTO t VALUES (2)", SHEAF_BUSY, "roll back");
    expect(other, "ROLLBACK; BEGIN IMMEDIATE; SELECT count(*) FROM t, sqlite_schema", "2;");
    expect_failure(*state, "PRAGMA busy_timeout = 3; DROP TABLE t", SHEAF_BUSY, "locked");
    run(other, "DELETE FROM t");
    assert_ok(sheaf_close(other));
    expect(*state, "INSERT INTO t VALUES (2); SELECT sum(a) FROM t", "3;");
}

static void
a_transaction_starts_at_its_first_statement(void **state)
{
    sheaf *other = connect_to(*state);

    run(*state, "CREATE TABLE t(a)");
    run(other, "BEGIN; SET work_mem = '1MB'");
    sheaf_stmt *insert = prepare(other, "INSERT INTO t VALUES (2)");

    run(*state, "INSERT INTO t VALUES (1)");
    assert_int_equal(sheaf_step(insert), SHEAF_DONE);
    assert_ok(sheaf_finalize(insert));
    run(other, "COMMIT");
    expect(*state, "SELECT sum(a) FROM t; SHOW work_mem", "3;auto;");
    assert_ok(sheaf_close(other));
}

static void
temporary_tables_are_private_and_need_no_lock(void **state)
{
    sheaf *other = connect_to(*state);

    run(*state, "CREATE TEMP TABLE t AS SELECT 'mine' a; CREATE TABLE m AS SELECT 'main' a");
    sheaf_stmt *both = prepare(*state, "SELECT t.a || m.a FROM t, m");

    run(other, "BEGIN; CREATE TEMP TABLE t AS SELECT 'theirs' a; CREATE TABLE n(a)");
    run(*state, "UPDATE t SET a = 'my'; CREATE UNIQUE INDEX i ON t(a); ALTER TABLE t ADD b");
    expect(other, "COMMIT; SELECT * FROM t", "theirs;");
    assert_int_equal(sheaf_step(both), SHEAF_ROW);
    assert_string_equal(sheaf_column_text(both, 0), "mymain");
    assert_ok(sheaf_finalize(both));
    expect(*state, "BEGIN; DROP TABLE t; ROLLBACK; SELECT * FROM t", "my|NULL;");
    expect_failure(*state, "DROP TABLE t; SELECT * FROM t", SHEAF_ERROR, "no such table");
    assert_ok(sheaf_close(*state));
    *state = other;
    expect(other, "SELECT * FROM t, m", "theirs|main;");
}

static void
separate_databases_share_nothing(void **state)
{
    sheaf *other;

    assert_ok(sheaf_open(NULL, &other));
    run(*state, "CREATE TABLE t(a); SET memory_limit = '20MB'");
    expect(other, "CREATE TABLE t(b); SET memory_limit = '30MB'; SHOW memory_limit", "30MB;");
    expect(*state, "SHOW memory_limit", "20MB;");
    assert_ok(sheaf_close(other));
}

typedef struct Bank {
    sheaf *db;
    _Atomic int nwriters;
    _Atomic int nfaults;
} Bank;

static void *
audit(void *argument)
{
    Bank *bank = argument;
    sheaf *db;

    bank->nfaults += sheaf_connect(bank->db, &db) != SHEAF_OK;
    bank->nfaults += sheaf_exec(db, "SET morsel_size = 500; SET parallel_setup_cost = 0", NULL,
                                NULL, NULL) != SHEAF_OK;
    do {
        char answer[ANSWER_BYTES] = "";

        sheaf_exec(db, "SELECT sum(balance) + (SELECT total(fee) FROM fees) FROM accounts", add_row,
                   answer, NULL);
        bank->nfaults += strcmp(answer, "300000.0;") != 0;
    } while (bank->nwriters > 0);
    bank->nfaults += sheaf_close(db) != SHEAF_OK;
    return NULL;
}

static void *
transfer(void *argument)
{
    Bank *bank = argument;
    sheaf *db;

    bank->nfaults += sheaf_connect(bank->db, &db) != SHEAF_OK;
    sheaf_busy_timeout(db, 600000);
    for (int i = 0; i < NTRANSFERS; i++) {
        char sql[256];

        snprintf(sql, sizeof sql,
                 "BEGIN; UPDATE accounts SET balance = balance - 3 WHERE id = %d;"
                 "INSERT INTO fees(fee) VALUES (1);"
                 "UPDATE accounts SET balance = balance + 2 WHERE id = %d; %s",
                 i + 1, 3000 - i, i % 3 == 0 ? "ROLLBACK" : "COMMIT");
        bank->nfaults += sheaf_exec(db, sql, NULL, NULL, NULL) != SHEAF_OK;
    }
    bank->nfaults += sheaf_close(db) != SHEAF_OK;
    bank->nwriters--;
    return NULL;
}

static void
no_reader_sees_half_a_transaction(void **state)
{
    Bank bank = {*state, 2, 0};
    pthread_t threads[NREADERS + 2];

    run(*state, "CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance);"
                "CREATE TABLE fees(id INTEGER PRIMARY KEY, fee);"
                "INSERT INTO accounts SELECT value, 100 FROM generate_series(1, 3000)");
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, i < NREADERS ? audit : transfer, &bank));
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_ok(pthread_join(threads[i], NULL));
    assert_int_equal(bank.nfaults, 0);
    expect(*state, "SELECT count(*) FROM fees", "200;");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(changes_show_when_they_are_committed),
        database_test(a_transaction_starts_at_its_first_statement),
        database_test(temporary_tables_are_private_and_need_no_lock),
        database_test(separate_databases_share_nothing),
        database_test(no_reader_sees_half_a_transaction),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
