/* sql-test: runs SQL scripts and sqllogictest files, several at a time, and sums up. */
#include <dirent.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/wait.h>

#include "repl/base/clock.h"
#include "sql-tests/runner/job.h"

#define DEFAULT_TIMEOUT_SECONDS 120
#define DEFAULT_SHOWN_FAILURES 5

static const char USAGE[] =
    "Usage: sql-test [OPTIONS] FILE_OR_FOLDER...\n"
    "\n"
    "Runs *.sql scripts against SQLite, and *.test and *.test.gz files as sqllogictest.\n"
    "\n"
    "  --config A,B   only these configurations; sqlite runs sqllogictest files on SQLite\n"
    "  --list         show the configurations and exit\n"
    "  --prove        fail unless each configuration spilled, or used the main region, as it "
    "should\n"
    "  --show N       failures to print for each file (5)\n"
    "  --jobs N       files to run at a time (one for each core)\n"
    "  --timeout S    seconds that a statement may take (120)\n"
    "  --verbose      a line for each file, with its time\n";

/* The failures of one kind, and the shortest of them. */
typedef struct FailureKind {
    char *name;
    char *example;
    uint64_t count;
} FailureKind;

typedef struct TestRun {
    Choices choices;
    bool proves_configs;
    bool is_verbose;
    long max_shown;
    long max_running;
    ScriptJob *jobs;
    size_t njobs;
    size_t jobs_capacity;
    FailureKind *kinds;
    size_t nkinds;
    size_t kinds_capacity;
    ScriptTally total;
} TestRun;

static bool
ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static bool
is_logic_test(const char *path)
{
    return ends_with(path, ".test") || ends_with(path, ".test.gz");
}

static void
add_jobs(TestRun *run, const char *path, bool was_named)
{
    struct dirent **entries;
    int nentries = scandir(path, &entries, NULL, alphasort);

    if (nentries < 0 && (was_named || is_logic_test(path) || ends_with(path, ".sql"))) {
        run->jobs = must_grow(run->jobs, run->njobs, &run->jobs_capacity, sizeof(ScriptJob));
        run->jobs[run->njobs++] =
            (ScriptJob){.path = must_copy(path, strlen(path)), .choices = &run->choices};
    }
    for (int i = 0; i < nentries; i++) {
        Buffer inner = {0};

        buffer_printf(&inner, "%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        if (entries[i]->d_name[0] != '.')
            add_jobs(run, inner.bytes, false);
        buffer_free(&inner);
        free(entries[i]);
    }
    if (nentries >= 0)
        free(entries);
}

static void
count_kind(TestRun *run, const char *name, const char *report)
{
    size_t i = 0;

    while (i < run->nkinds && strcmp(run->kinds[i].name, name) != 0)
        i++;
    if (i == run->nkinds) {
        run->kinds = must_grow(run->kinds, i, &run->kinds_capacity, sizeof(FailureKind));
        run->kinds[run->nkinds++] = (FailureKind){.name = must_copy(name, strlen(name))};
    }

    FailureKind *kind = &run->kinds[i];

    kind->count++;
    if (!kind->example || strlen(report) < strlen(kind->example)) {
        free(kind->example);
        kind->example = must_copy(report, strlen(report));
    }
}

static void
add_tally(ScriptTally *total, const ScriptTally *tally)
{
    total->npassed += tally->npassed;
    total->nfailed += tally->nfailed;
    for (int i = 0; i <= NCONFIGS; i++)
        total->engine_ms[i] += tally->engine_ms[i];
    for (int i = 0; i < NCONFIGS; i++) {
        total->usage[i].spilled_bytes += tally->usage[i].spilled_bytes;
        total->usage[i].main_bytes += tally->usage[i].main_bytes;
        total->usage[i].fallback_bytes += tally->usage[i].fallback_bytes;
    }
}

static void
collect_job(TestRun *run, ScriptJob *job, int status)
{
    ScriptTally tally;
    Buffer failures = job_finish(job, status, &tally);
    long nseen = 0;

    for (size_t at = 0; at < failures.length;) {
        const char *kind = failures.bytes + at;
        const char *report = kind + strlen(kind) + 1;

        at = report + strlen(report) + 1 - failures.bytes;
        if (nseen++ < run->max_shown || (status != 0 && at == failures.length))
            printf("%s\n", report);
        if (is_logic_test(job->path))
            count_kind(run, kind, report);
    }
    if (tally.nfailed > 0 || run->is_verbose)
        printf("%s %s: %" PRIu64 " of %" PRIu64 " pass, %.1f s\n", tally.nfailed ? "FAIL" : "ok  ",
               job->path, tally.npassed, tally.npassed + tally.nfailed,
               (clock_ms() - job->start_ms) / 1000);
    add_tally(&run->total, &tally);
    buffer_free(&failures);
}

static void
run_jobs(TestRun *run)
{
    long nrunning = 0;

    for (size_t next = 0; next < run->njobs || nrunning > 0;) {
        if (next < run->njobs && nrunning < run->max_running) {
            ScriptJob *job = &run->jobs[next++];

            job_start(job, is_logic_test(job->path) ? logic_test_run : script_run);
            nrunning++;
            continue;
        }

        int status;
        pid_t child = wait(&status);

        for (size_t i = 0; i < next; i++) {
            if (run->jobs[i].child == child) {
                collect_job(run, &run->jobs[i], status);
                nrunning--;
            }
        }
    }
}

static int
compare_kinds(const void *a, const void *b)
{
    uint64_t a_count = ((const FailureKind *)a)->count, b_count = ((const FailureKind *)b)->count;

    return (a_count < b_count) - (a_count > b_count);
}

static void
print_kinds(TestRun *run)
{
    if (run->nkinds == 0)
        return;
    qsort(run->kinds, run->nkinds, sizeof(FailureKind), compare_kinds);
    printf("\nFailures by kind, each with its shortest case:\n");
    for (size_t i = 0; i < run->nkinds; i++) {
        printf("%7" PRIu64 "  %s\n%s\n", run->kinds[i].count, run->kinds[i].name,
               run->kinds[i].example);
        free(run->kinds[i].name);
        free(run->kinds[i].example);
    }
    free(run->kinds);
}

static void
print_configs(TestRun *run)
{
    double sqlite_ms = run->total.engine_ms[NCONFIGS];

    if (sqlite_ms > 0)
        printf("sqlite: %.1f s of sqllogictest\n", sqlite_ms / 1000);
    for (int i = 0; i < NCONFIGS; i++) {
        const char *doubt = config_doubt(&CONFIGS[i], run->total.usage[i]);
        double ms = run->total.engine_ms[i];

        if (ms > 0 && sqlite_ms > 0)
            printf("%s: %.1f s of sqllogictest, %.2f times SQLite's\n", CONFIGS[i].name, ms / 1000,
                   ms / sqlite_ms);
        if (!run->proves_configs || !run->choices.configs[i])
            continue;
        if (doubt)
            printf("FAIL configuration %s: %s\n", CONFIGS[i].name, doubt);
        run->total.nfailed += doubt != NULL;
        run->total.npassed += doubt == NULL;
    }
}

static bool
choose_configs(Choices *choices, char *names)
{
    memset(choices->configs, false, sizeof choices->configs);
    for (char *name; (name = strsep(&names, ","));) {
        int i = 0;

        while (i < NCONFIGS && strcmp(name, CONFIGS[i].name) != 0)
            i++;
        if (i == NCONFIGS && strcmp(name, "sqlite") != 0)
            return false;
        *(i < NCONFIGS ? &choices->configs[i] : &choices->uses_sqlite) = true;
    }
    return true;
}

static bool
parse_options(TestRun *run, int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"config", required_argument, NULL, 'c'}, {"list", no_argument, NULL, 'l'},
        {"prove", no_argument, NULL, 'p'},        {"show", required_argument, NULL, 's'},
        {"jobs", required_argument, NULL, 'j'},   {"timeout", required_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},      {0},
    };

    for (int option; (option = getopt_long(argc, argv, "j:v", OPTIONS, NULL)) != -1;) {
        if (option == '?' || (option == 'c' && !choose_configs(&run->choices, optarg)))
            return false;
        if (option == 'l') {
            for (int i = 0; i < NCONFIGS; i++)
                printf("%-11s %s\n", CONFIGS[i].name, CONFIGS[i].settings);
            exit(EXIT_SUCCESS);
        }
        if (option == 's' || option == 'j')
            *(option == 's' ? &run->max_shown : &run->max_running) = strtol(optarg, NULL, 10);
        if (option == 't')
            run->choices.timeout_seconds = strtoul(optarg, NULL, 10);
        run->proves_configs |= option == 'p';
        run->is_verbose |= option == 'v';
    }
    return optind < argc && run->max_running > 0;
}

int
main(int argc, char **argv)
{
    cpu_set_t cores;
    TestRun run = {
        .choices.timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
        .max_shown = DEFAULT_SHOWN_FAILURES,
        .max_running = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1,
    };

    memset(run.choices.configs, true, sizeof run.choices.configs);
    if (!parse_options(&run, argc, argv)) {
        fputs(USAGE, stderr);
        return 2;
    }
    for (int i = optind; i < argc; i++)
        add_jobs(&run, argv[i], true);
    run_jobs(&run);
    print_kinds(&run);
    print_configs(&run);
    printf("%" PRIu64 " passed, %" PRIu64 " failed\n", run.total.npassed, run.total.nfailed);
    for (size_t i = 0; i < run.njobs; i++)
        free(run.jobs[i].path);
    free(run.jobs);
    return run.total.nfailed == 0 && run.total.npassed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
