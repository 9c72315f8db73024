/*
 * sql-soak: random scripts on one long-lived database, with up to 32 workers and the smallest
 * rings, while statements are cancelled, time out, or meet a shortage.
 *
 * A statement that fails for such a reason is run again in peace, and SQLite judges that answer and
 * the table that was written. So a failure that had changed something shows as a wrong answer.
 */
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "repl/base/splitter.h"
#include "repl/check/reference.h"
#include "sql-tests/generator/generator.h"
#include "sql-tests/generator/judge.h"
#include "sql-tests/soak/footprint.h"
#include "sql-tests/soak/hardship.h"

#define STATEMENTS_PER_SCRIPT 50
#define MAX_WORKERS 32
#define HANG_SECONDS 120

/* In a run of this many scripts, a hardship that has stopped no statement has lost its hook. */
#define SCRIPTS_TO_MEET_ALL 100

static const char USAGE[] = "Usage: sql-soak SECONDS [SEED]\n"
                            "It runs at least one script for each kind of shortage.\n";

typedef struct Soak {
    sheaf *db;
    Oracle *oracle;
    Generator chance; /* only its random numbers are used */
    Shortage shortage;
    uint64_t counts[NRULINGS];
    uint64_t ncancelled, ntimed_out;
    uint64_t nstarved[NSHORTAGES];
} Soak;

/* What is running, for the report of a failure, a crash or a hang. */
static char doing[16384];

static void
report_signal(int number)
{
    const char *cause = number == SIGALRM ? "FAILED: it hangs\n" : "FAILED: it crashed\n";

    if (write(STDOUT_FILENO, cause, strlen(cause)) < 0 ||
        write(STDOUT_FILENO, doing, strlen(doing)) < 0)
        _exit(EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

FORMAT_AT(2)
static void
must_run(sheaf *db, const char *format, ...)
{
    Buffer sql = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&sql, format, arguments);
    va_end(arguments);
    if (sheaf_exec(db, sql.bytes, NULL, NULL, NULL) != SHEAF_OK) {
        printf("FAILED: %s: %s\nafter %s", sql.bytes, sheaf_errmsg(db), doing);
        exit(EXIT_FAILURE);
    }
    buffer_free(&sql);
}

static Answer
answer_under_hardship(Soak *soak, const char *sql)
{
    Generator *chance = &soak->chance;
    bool cancels = percent(chance, 15), times_out = !cancels && percent(chance, 15);

    if (times_out)
        must_run(soak->db, "SET statement_timeout = %d", between(chance, 1, 4));
    if (cancels)
        cancel_begin(soak->db, between(chance, 0, 1 << between(chance, 6, 13)));
    shortage_begin(soak->shortage, between(chance, 0, 1 << between(chance, 12, 22)));
    Answer answer = answer_of(soak->db, sql, NULL);

    shortage_end();
    cancel_end();
    must_run(soak->db, "RESET statement_timeout");
    if (answer.code == SHEAF_INTERRUPT && (cancels || times_out))
        ++*(cancels ? &soak->ncancelled : &soak->ntimed_out);
    else if (shortage_explains(soak->shortage, answer.code))
        soak->nstarved[soak->shortage]++;
    else
        return answer;
    answer_free(&answer);
    return answer_of(soak->db, sql, NULL);
}

/* The script's own settings stand, but for these. */
static void
run_statement(Soak *soak, uint64_t seed, const char *sql)
{
    int nworkers = between(&soak->chance, 1, MAX_WORKERS >> between(&soak->chance, 0, 3));

    snprintf(doing, sizeof doing, "seed %" PRIu64 ", %d workers, %s: %s\n", seed, nworkers,
             shortage_name(soak->shortage), sql);
    alarm(HANG_SECONDS);
    must_run(soak->db,
             "SET max_parallel_workers_per_gather = %d; SET tuple_queue_size = 64;"
             "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0",
             nworkers);
    if (soak->shortage == SHORT_OF_SHARED_MEMORY)
        must_run(soak->db, "SET dynamic_shared_memory_main_size = 0;"
                           "SET dynamic_shared_memory_type = posix");
    else if (soak->shortage != SHORT_OF_NOTHING)
        must_run(soak->db, "SET work_mem = '64kB'");
    Answer ours = answer_under_hardship(soak, sql);
    Buffer report = {0};
    Ruling ruling = judge_answer(soak->oracle, sql, &ours, &report);

    soak->counts[ruling]++;
    if (ruling == RULING_FAILED)
        printf("FAILED: %s\n%s", buffer_text(&report), doing);
    buffer_free(&report);
    answer_free(&ours);
}

/* Few of a script's own statements hold enough rows to spill. */
static void
run_spilling_statements(Soak *soak, uint64_t seed)
{
    static const char *const QUERIES[] = {
        "SELECT * FROM s ORDER BY k",
        "SELECT k % 1009, count(*), max(h) FROM s GROUP BY 1",
        "SELECT count(*), max(a.h || b.h) FROM s a JOIN s b USING (k)",
        "SELECT h, sum(k) OVER (PARTITION BY k % 7 ORDER BY h) FROM s",
    };

    for (size_t i = 0; i < LENGTH_OF(QUERIES); i++) {
        Buffer sql = {0};

        buffer_printf(&sql,
                      "WITH s AS (SELECT value * 7919 %% 10007 AS k, hex(value * 2654435761) AS h "
                      "FROM generate_series(1, %d)) %s",
                      between(&soak->chance, 1500, 3000), QUERIES[i]);
        run_statement(soak, seed, sql.bytes);
        buffer_free(&sql);
    }
}

/* Without a main region, the database keeps no memory warm. */
static void
empty_database(sheaf *db)
{
    Answer drops = answer_of(
        db, "SELECT 'DROP ' || type || ' ' || name FROM sqlite_schema WHERE type <> 'index'", NULL);

    for (size_t i = 0; i < drops.nrows; i++)
        must_run(db, "%s", cell_text(*answer_row(&drops, i)));
    answer_free(&drops);
    must_run(db, "RESET ALL; SET dynamic_shared_memory_main_size = 0");
}

static void
run_script(Soak *soak, uint64_t seed)
{
    Buffer marked = {0}, script = {0}, error = {0};
    Splitter splitter = {0};
    ScriptPiece piece;

    soak->oracle = oracle_open(soak->db, NULL, &error);
    if (!soak->oracle) {
        printf("FAILED: %s\n", buffer_text(&error));
        exit(EXIT_FAILURE);
    }
    oracle_limit_steps(soak->oracle, MAX_SQLITE_STEPS);
    soak->chance.state = seed;
    soak->shortage = seed % NSHORTAGES;
    generate_script(seed, STATEMENTS_PER_SCRIPT, reference_is_old(), &marked);
    marks_strip(marked.bytes, &script);
    splitter_feed(&splitter, script.bytes, script.length);
    while (splitter_next(&splitter, &piece)) {
        if (starts_with(piece.text, "SET "))
            must_run(soak->db, "%s", piece.text);
        else
            run_statement(soak, seed, piece.text);
    }
    run_spilling_statements(soak, seed);
    oracle_close(soak->oracle);
    empty_database(soak->db);
    splitter_free(&splitter);
    buffer_free(&marked);
    buffer_free(&script);
}

static bool
report(const Soak *soak, size_t nscripts)
{
    const uint64_t *counts = soak->counts;
    bool has_met_all = soak->ncancelled > 0 && soak->ntimed_out > 0;

    printf("In %zu scripts, %" PRIu64 " statements were cancelled and %" PRIu64 " timed out",
           nscripts, soak->ncancelled, soak->ntimed_out);
    for (Shortage shortage = SHORT_OF_DESCRIPTORS; shortage < NSHORTAGES; shortage++) {
        printf("; %" PRIu64 " stopped by %s", soak->nstarved[shortage], shortage_name(shortage));
        has_met_all &= soak->nstarved[shortage] > 0;
    }
    printf(".\n%" PRIu64 " passed, %" PRIu64 " failed, %" PRIu64 " skipped\n",
           counts[RULING_AGREED], counts[RULING_FAILED],
           counts[RULING_REFUSED] + counts[RULING_UNCHECKED]);
    if (nscripts >= SCRIPTS_TO_MEET_ALL && !has_met_all) {
        printf("FAILED: a hardship was never met\n");
        return false;
    }
    return counts[RULING_FAILED] == 0 && counts[RULING_AGREED] > 0;
}

int
main(int argc, char **argv)
{
    Footprint footprint = {0};
    Soak *soak = must_calloc(1, sizeof *soak);
    char *end = NULL;
    time_t stop = time(NULL) + (argc == 2 || argc == 3 ? strtol(argv[1], &end, 10) : 0);
    uint64_t seed = argc == 3 ? strtoull(argv[2], NULL, 10) : 1;

    if (!end || *end || sheaf_open(NULL, &soak->db) != SHEAF_OK) {
        fputs(USAGE, stderr);
        free(soak);
        return 2;
    }
    setlinebuf(stdout);
    signal(SIGALRM, report_signal);
    signal(SIGABRT, report_signal);
    signal(SIGSEGV, report_signal);
    while (footprint.nsamples < NSHORTAGES || time(NULL) < stop) {
        run_script(soak, seed++);
        footprint_sample(&footprint);
    }
    bool has_passed = footprint_judge(&footprint);

    has_passed &= report(soak, footprint.nsamples);
    sheaf_close(soak->db);
    free(soak);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
