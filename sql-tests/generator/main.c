/*
 * sql-fuzz: runs random scripts in sheaf and in SQLite, and prints each failure as a small script.
 *
 * A script runs in a process of its own, so a crash or a hang is shrunk like any other failure.
 */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "repl/base/splitter.h"
#include "repl/check/reference.h"
#include "sql-tests/generator/generator.h"
#include "sql-tests/generator/judge.h"
#include "sql-tests/generator/shrink.h"

#define STATEMENTS_PER_SCRIPT 100
#define MAX_SHRINK_TRIALS 1500

static const char USAGE[] =
    "Usage: sql-fuzz [OPTIONS]\n"
    "\n"
    "  --seed N      the seed of the first script; each later one takes the next (1)\n"
    "  --queries N   how many statements to generate, 100 to a script (1000)\n"
    "  --failures N  stop after this many (1)\n"
    "  --timeout S   seconds that a statement may take (60)\n"
    "  --no-shrink   report a failure without a script, which is much quicker\n"
    "  --print       print the scripts and run nothing\n";

/* What the child that ran a script leaves behind, in shared memory. */
typedef struct Outcome {
    uint64_t counts[NRULINGS];
    char kind[48]; /* empty if nothing failed; shrinking keeps to one kind */
    char report[2000];
} Outcome;

typedef struct Fuzzer {
    uint64_t seed;
    int64_t nqueries;
    long max_failures;
    unsigned timeout_seconds;
    bool only_prints;
    bool skips_shrinking;
    Outcome *outcome;
    Outcome failure; /* the one being shrunk */
} Fuzzer;

static void
run_statement(sheaf *db, Oracle *oracle, const char *sql, Outcome *outcome)
{
    Buffer report = {0};
    Answer ours = answer_of(db, sql, NULL);
    Ruling ruling = judge_answer(oracle, sql, &ours, &report);

    outcome->counts[ruling] += !starts_with(sql, "SET ");
    if (ruling == RULING_FAILED) {
        const char *their_error = oracle_last_answer(oracle)->error;
        const char *kind = ours.error ? ours.error : their_error ? their_error : "wrong answer";

        snprintf(outcome->kind, sizeof outcome->kind, "%.*s", (int)strcspn(kind, ":"), kind);
        snprintf(outcome->report, sizeof outcome->report, "%s", buffer_text(&report));
    }
    answer_free(&ours);
    buffer_free(&report);
}

static bool
run_statements(const Fuzzer *fuzzer, const char *script)
{
    Splitter splitter = {0};
    Buffer error = {0};
    ScriptPiece piece;
    sheaf *db;
    Oracle *oracle = sheaf_open(NULL, &db) == SHEAF_OK ? oracle_open(db, NULL, &error) : NULL;

    if (!oracle)
        return false;
    oracle_limit_steps(oracle, MAX_SQLITE_STEPS);
    splitter_feed(&splitter, script, strlen(script));
    while (!fuzzer->outcome->kind[0] && splitter_next(&splitter, &piece)) {
        alarm(fuzzer->timeout_seconds);
        run_statement(db, oracle, piece.text, fuzzer->outcome);
    }
    splitter_free(&splitter);
    oracle_close(oracle);
    return sheaf_close(db) == SHEAF_OK;
}

static void
run_script(const Fuzzer *fuzzer, const char *script, bool is_quiet)
{
    Outcome *outcome = fuzzer->outcome;
    int status;

    *outcome = (Outcome){0};
    fflush(stdout);

    pid_t child = fork();

    if (child == 0) {
        if (is_quiet)
            dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        exit(run_statements(fuzzer, script) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        perror("sql-fuzz");
        exit(EXIT_FAILURE);
    }
    if (status != 0) {
        const char *cause = !WIFSIGNALED(status)          ? "a sanitizer or exit() ended the script"
                            : WTERMSIG(status) == SIGALRM ? "timed out"
                                                          : strsignal(WTERMSIG(status));

        snprintf(outcome->kind, sizeof outcome->kind, "%s", cause);
        snprintf(outcome->report, sizeof outcome->report, "%s", cause);
    }
}

static bool
fails_alike(const char *script, void *argument)
{
    Fuzzer *fuzzer = argument;

    run_script(fuzzer, script, true);
    if (strcmp(fuzzer->outcome->kind, fuzzer->failure.kind) != 0)
        return false;
    fuzzer->failure = *fuzzer->outcome;
    return true;
}

static void
report_failure(Fuzzer *fuzzer, uint64_t seed, Buffer *marked)
{
    Buffer plain = {0};

    fuzzer->failure = *fuzzer->outcome;
    /* Every trial that still hangs takes the whole timeout. */
    if (!fuzzer->skips_shrinking) {
        shrink(marked, strcmp(fuzzer->failure.kind, "timed out") ? MAX_SHRINK_TRIALS : 40,
               fails_alike, fuzzer);
        marks_strip(marked->bytes, &plain);
    }
    printf("-- Seed %" PRIu64 ", against SQLite %s:\n", seed, oracle_version());
    for (char *rest = fuzzer->failure.report, *line; (line = strsep(&rest, "\n"));)
        printf("-- %s\n", line);
    printf("%s\n", buffer_text(&plain));
    buffer_free(&plain);
}

static int
fuzz(Fuzzer *fuzzer)
{
    uint64_t totals[NRULINGS] = {0};
    long nfailures = 0;

    for (int64_t left = fuzzer->nqueries; left > 0 && nfailures < fuzzer->max_failures;
         left -= STATEMENTS_PER_SCRIPT, fuzzer->seed++) {
        Buffer marked = {0}, plain = {0};

        generate_script(fuzzer->seed, STATEMENTS_PER_SCRIPT, reference_is_old(), &marked);
        marks_strip(marked.bytes, &plain);
        if (fuzzer->only_prints)
            fputs(plain.bytes, stdout);
        else
            run_script(fuzzer, plain.bytes, false);
        for (Ruling ruling = 0; ruling < NRULINGS; ruling++)
            totals[ruling] += fuzzer->outcome->counts[ruling];
        if (fuzzer->outcome->kind[0]) {
            nfailures++;
            report_failure(fuzzer, fuzzer->seed, &marked);
        }
        buffer_free(&marked);
        buffer_free(&plain);
    }
    if (fuzzer->only_prints)
        return EXIT_SUCCESS;
    printf("Against SQLite %s, %" PRIu64 " statements failed in both and %" PRIu64
           " could not be checked.\n",
           oracle_version(), totals[RULING_REFUSED], totals[RULING_UNCHECKED]);
    printf("%" PRIu64 " passed, %ld failed, %" PRIu64 " skipped\n", totals[RULING_AGREED],
           nfailures, totals[RULING_REFUSED] + totals[RULING_UNCHECKED]);
    return nfailures == 0 && totals[RULING_AGREED] > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int
main(int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"seed", required_argument, NULL, 's'},
        {"queries", required_argument, NULL, 'q'},
        {"failures", required_argument, NULL, 'f'},
        {"timeout", required_argument, NULL, 't'},
        {"print", no_argument, NULL, 'p'},
        {"no-shrink", no_argument, NULL, 'n'},
        {0},
    };
    Fuzzer fuzzer = {.seed = 1, .nqueries = 1000, .max_failures = 1, .timeout_seconds = 60};
    int option;

    while ((option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1 && option != '?') {
        if (option == 's')
            fuzzer.seed = strtoull(optarg, NULL, 10);
        else if (option == 'q')
            fuzzer.nqueries = strtoll(optarg, NULL, 10);
        else if (option == 'f')
            fuzzer.max_failures = strtol(optarg, NULL, 10);
        else if (option == 't')
            fuzzer.timeout_seconds = strtoul(optarg, NULL, 10);
        else if (option == 'n')
            fuzzer.skips_shrinking = true;
        else
            fuzzer.only_prints = true;
    }
    if (option == '?' || optind < argc) {
        fputs(USAGE, stderr);
        return 2;
    }
    fuzzer.outcome =
        mmap(NULL, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fuzzer.outcome == MAP_FAILED) {
        perror("sql-fuzz");
        return EXIT_FAILURE;
    }
    return fuzz(&fuzzer);
}
