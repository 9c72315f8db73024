/*
 * Many connections under one memory_limit, each running a join, a sort, a grouping and a window
 * that spill. They run one after another and then all at once, and must give the same answers.
 *
 *     build/crowd FILE [CONNECTIONS [LIMIT [ROWS]]]
 *
 * FILE is a database that keeps the table from one run to the next.
 */
#include "sheaf.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_CLIENTS 256
#define NQUERIES 4
#define ANSWER_BYTES 200

static const char LOAD[] =
    "SET memory_limit = '%s';"
    "CREATE TABLE IF NOT EXISTS t AS SELECT value AS id, value * 2654435761 %% 4294967291 AS k,"
    " value %% 1000 AS g, printf('%%d%%.90c', value * 7919 %% 10000019, 'x') AS s"
    " FROM generate_series(1, %s)";

static const char *const QUERIES[NQUERIES] = {
    "SELECT count(*) || ' ' || sum(a.id + b.g) FROM t a JOIN t b ON a.s = b.s",
    "SELECT group_concat(id) FROM (SELECT id FROM t ORDER BY s, k LIMIT 5 OFFSET 900000)",
    "SELECT count(*) || ' ' || sum(n) FROM (SELECT s, max(k) AS n FROM t GROUP BY s)",
    "SELECT sum(n) FROM (SELECT rank() OVER (PARTITION BY g ORDER BY s) * id % 7 AS n FROM t)",
};

typedef struct Client {
    sheaf *db;
    int number;
    pthread_t thread;
    char answers[NQUERIES][ANSWER_BYTES];
} Client;

static void
require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "crowd: %s\n", what);
        exit(1);
    }
}

static int
keep_answer(void *answer, int ncolumns, char **values, char **names)
{
    (void)ncolumns;
    (void)names;
    snprintf(answer, ANSWER_BYTES, "%s", values[0] != NULL ? values[0] : "NULL");
    return 0;
}

static void
ask(sheaf *db, const char *sql, char *answer)
{
    int code = sheaf_exec(db, sql, keep_answer, answer, NULL);

    require(code == SHEAF_OK, sheaf_errmsg(db));
}

/* Each client begins with another query, so that all kinds run at the same time. */
static void *
run_client(void *argument)
{
    Client *client = argument;

    for (int i = 0; i < NQUERIES; i++) {
        int query = (client->number + i) % NQUERIES;

        ask(client->db, QUERIES[query], client->answers[query]);
    }
    return NULL;
}

static double
now_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double
run_round(sheaf *db, Client *clients, int nclients, bool is_at_once)
{
    double began = now_seconds(), seconds, spilled_mb = 0;
    char answer[ANSWER_BYTES];

    for (int i = 0; i < nclients; i++) {
        clients[i].number = i;
        require(sheaf_connect(db, &clients[i].db) == SHEAF_OK, "cannot connect");
        if (is_at_once)
            require(pthread_create(&clients[i].thread, NULL, run_client, &clients[i]) == 0,
                    "cannot start a thread");
        else
            run_client(&clients[i]);
    }
    for (int i = 0; is_at_once && i < nclients; i++)
        pthread_join(clients[i].thread, NULL);
    seconds = now_seconds() - began;
    for (int i = 0; i < nclients; i++) {
        ask(clients[i].db, "SELECT spilled_bytes / 1048576.0 FROM sheaf_counters", answer);
        spilled_mb += strtod(answer, NULL);
        sheaf_close(clients[i].db);
    }
    printf("%-17s %6.1f s, %6.0f MB spilled\n", is_at_once ? "all at once" : "one after another",
           seconds, spilled_mb);
    return seconds;
}

int
main(int argc, char **argv)
{
    static Client in_turn[MAX_CLIENTS], at_once[MAX_CLIENTS];
    int nclients = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 16;
    char sql[1000], answer[ANSWER_BYTES];
    sheaf *db;

    require(argc >= 2 && argc <= 5 && nclients >= 1 && nclients <= MAX_CLIENTS,
            "usage: crowd FILE [CONNECTIONS [LIMIT [ROWS]]]");
    require(sheaf_open(argv[1], &db) == SHEAF_OK, "cannot open the file");
    snprintf(sql, sizeof sql, LOAD, argc > 3 ? argv[3] : "128MB", argc > 4 ? argv[4] : "1200000");
    ask(db, sql, answer);

    double serial_seconds = run_round(db, in_turn, nclients, false);
    double crowded_seconds = run_round(db, at_once, nclients, true);

    for (int i = 0; i < nclients; i++)
        for (int query = 0; query < NQUERIES; query++)
            require(strcmp(at_once[i].answers[query], in_turn[0].answers[query]) == 0,
                    "the answers differ");
    printf("ratio %.2f\n", crowded_seconds / serial_seconds);
    return sheaf_close(db);
}
