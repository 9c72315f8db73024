/* sheaf --test: reads its options, finds the files, and runs several at a time; see runner.h. */
#include "repl/runner/runner.h"

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <sys/wait.h>

#include "repl/base/display.h"
#include "repl/runner/report.h"

#define DEFAULT_TIMEOUT_SECONDS 120
#define DEFAULT_SHOWN_FAILURES 5
#define STATUS_USAGE 2
#define GO_ON (-1)

static const char USAGE[] =
    "Usage: sheaf --test [OPTIONS] PATH...\n"
    "\n"
    "Runs SQL scripts (*.sql) and sqllogictest files (*.test, *.test.gz). A PATH may\n"
    "be a folder. Each statement must give SQLite's answer, unless comments above it\n"
    "say what to expect:\n"
    "\n"
    "  -- @row 1|'a'|NULL   this row; one line for each row, in order\n"
    "  -- @unordered        those rows, in any order\n"
    "  -- @empty            no rows\n"
    "  -- @error TEXT       an error whose message contains TEXT\n"
    "\n"
    "  --record          write the rows that each query gives into its script\n"
    "  --config A,B      run under these: serial, parallel, spilled, all, or a name\n"
    "                    from --list (base)\n"
    "  --set NAME=VALUE  change a setting in each of them\n"
    "  --format NAME     text, tap or junit (text)\n"
    "  --show N          failures to print for each file (5)\n"
    "  --jobs N          files to run at a time (one for each core)\n"
    "  --timeout S       seconds that a statement may take, or 0 for any (120)\n"
    "  --verbose         print a line for each file\n"
    "  --prove           fail unless each configuration did what it is for\n"
    "  --list            show the configurations and exit\n"
    "\n"
    "The exit status is 0, 1 if a test failed or none ran, or 2 for wrong usage.\n";

typedef struct TestRun {
    TestChoices choices;
    TestReport report;
    bool proves_configs;
    long max_running;
    TestJob *jobs;
    size_t njobs;
    size_t capacity;
} TestRun;

static bool
ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static void
add_job(TestRun *run, const char *path, bool is_logic_test)
{
    run->jobs = must_grow(run->jobs, run->njobs, &run->capacity, sizeof(TestJob));
    run->jobs[run->njobs++] = (TestJob){.path = must_copy(path, strlen(path)),
                                        .is_logic_test = is_logic_test,
                                        .choices = &run->choices};
}

/* A folder that cannot be listed becomes a job too, so that it fails and is not passed over. */
static void
add_jobs(TestRun *run, const char *path, bool was_named)
{
    bool is_logic_test = ends_with(path, ".test") || ends_with(path, ".test.gz");
    struct dirent **entries;
    int nentries = scandir(path, &entries, NULL, alphasort);

    if (nentries < 0) {
        if (was_named || errno == EACCES || is_logic_test || ends_with(path, ".sql"))
            add_job(run, path, is_logic_test);
        return;
    }
    for (int i = 0; i < nentries; i++) {
        Buffer inner = {0};

        buffer_printf(&inner, "%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        if (entries[i]->d_name[0] != '.')
            add_jobs(run, inner.bytes, false);
        buffer_free(&inner);
        free(entries[i]);
    }
    free(entries);
}

/* ---- Running ---- */

/* The signals that the runner waits for. They are blocked, so that it cleans up before it ends. */
static sigset_t
awaited_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGPIPE);
    return signals;
}

static void
run_in_child(TestJob *job)
{
    sigset_t signals = awaited_signals();

    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    if (job->is_logic_test)
        logic_test_run(job);
    else
        script_run_test(job);
}

/* Wait for a signal. If it asks the runner to stop, pass it on to the jobs, and return false. */
static bool
await_jobs(TestJob *jobs, size_t njobs, long *nrunning)
{
    sigset_t signals = awaited_signals();
    int received = sigwaitinfo(&signals, NULL);
    bool must_stop = received > 0 && received != SIGCHLD;

    for (TestJob *job = jobs; job < jobs + njobs; job++) {
        int status;

        if (!job->is_done && must_stop)
            kill(job->child, SIGTERM);
        if (!job->is_done && waitpid(job->child, &status, WNOHANG) > 0) {
            job_finish(job, status);
            --*nrunning;
        }
    }
    return !must_stop;
}

/* Files are reported in their order, whichever ends first. False if the run was cut short. */
static bool
run_jobs(TestRun *run)
{
    sigset_t signals = awaited_signals();
    size_t nstarted = 0, nreported = 0;
    long nrunning = 0;
    bool goes_on = true;

    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, it would never come */
    sigprocmask(SIG_BLOCK, &signals, NULL);
    while (nreported < (goes_on ? run->njobs : nstarted)) {
        for (; goes_on && nstarted < run->njobs && nrunning < run->max_running; nrunning++)
            job_start(&run->jobs[nstarted++], run_in_child);
        goes_on &= await_jobs(run->jobs + nreported, nstarted - nreported, &nrunning);
        for (; nreported < nstarted && run->jobs[nreported].is_done; nreported++) {
            report_add_file(&run->report, &run->jobs[nreported]);
            buffer_free(&run->jobs[nreported].failures);
        }
    }
    return goes_on;
}

/* Each proof is reported as a file of one statement. */
static void
prove_configs(TestRun *run)
{
    for (int i = 0; i < NCONFIGS; i++) {
        const char *doubt = config_doubt(&CONFIGS[i], run->report.total.usage[i]);
        char name[40];
        TestJob proof = {.path = name, .tally = {.npassed = !doubt, .nfailed = doubt != NULL}};

        snprintf(name, sizeof name, "configuration %s", CONFIGS[i].name);
        if (doubt)
            buffer_printf(&proof.failures, "%c%s: %s%c", '\0', name, doubt, '\0');
        if (run->choices.configs[i])
            report_add_file(&run->report, &proof);
        buffer_free(&proof.failures);
    }
}

/* ---- Options ---- */

static int
wrong_usage(const char *expected, const char *given)
{
    Buffer safe = {0};

    display_append(&safe, given, strlen(given));
    fprintf(stderr, "ERROR: expected %s%s%s%s\nTry 'sheaf --test --help'.\n", expected,
            *given ? ", not \"" : "", safe.bytes, *given ? "\"" : "");
    buffer_free(&safe);
    return STATUS_USAGE;
}

static int
take_configs(TestChoices *choices, char *names)
{
    memset(choices->configs, false, sizeof choices->configs);
    choices->names_configs = strcmp(names, CONFIGS[CONFIG_BASE].name) != 0;
    for (char *name; (name = strsep(&names, ","));) {
        if (strcmp(name, "sqlite") == 0)
            choices->uses_sqlite = true;
        else if (!config_choose(name, choices->configs))
            return wrong_usage("serial, parallel, spilled, all or a name from --list", name);
    }
    return GO_ON;
}

static int
take_number(const char *text, long least, long *number)
{
    char *end;

    *number = strtol(text, &end, 10);
    if (end == text || *end || *number < least || *number > INT_MAX)
        return wrong_usage(least > 0 ? "a number from 1 up" : "a number from 0 up", text);
    return GO_ON;
}

static void
list_configs(void)
{
    Buffer text = {0};

    for (const Config *config = CONFIGS; config < CONFIGS + NCONFIGS; config++) {
        buffer_printf(&text, "%s%s\n    ", config->name,
                      config->is_on_file ? " (the database is a file)" : "");
        buffer_put_replaced(&text, config->settings, ", ", "\n    ");
        buffer_put(&text, "\n");
    }
    buffer_drain(&text, stdout);
    buffer_free(&text);
}

/* Return GO_ON, or else the exit status. */
static int
take_option(TestRun *run, int option)
{
    switch (option) {
    case 'c':
        return take_configs(&run->choices, optarg);
    case 'f':
        run->report.format = report_format_named(optarg);
        return run->report.format ? GO_ON : wrong_usage("text, tap or junit", optarg);
    case 'h':
        fputs(USAGE, stdout);
        return EXIT_SUCCESS;
    case 'j':
        return take_number(optarg, 1, &run->max_running);
    case 'l':
        list_configs();
        return EXIT_SUCCESS;
    case 'p':
        run->proves_configs = true;
        return GO_ON;
    case 'r':
        run->choices.records = true;
        return GO_ON;
    case 'S':
        buffer_append(&run->choices.settings, optarg, strlen(optarg) + 1);
        return GO_ON;
    case 's':
        return take_number(optarg, 0, &run->report.max_shown);
    case 'T':
        return GO_ON;
    case 't':
        return take_number(optarg, 0, &run->choices.timeout_seconds);
    case 'v':
        run->report.is_verbose = true;
        return GO_ON;
    default: /* getopt_long() has said what is wrong */
        fputs("Try 'sheaf --test --help'.\n", stderr);
        return STATUS_USAGE;
    }
}

static int
parse_options(TestRun *run, int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"config", required_argument, NULL, 'c'},
        {"format", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {"jobs", required_argument, NULL, 'j'},
        {"list", no_argument, NULL, 'l'},
        {"prove", no_argument, NULL, 'p'},
        {"record", no_argument, NULL, 'r'},
        {"set", required_argument, NULL, 'S'},
        {"show", required_argument, NULL, 's'},
        {"test", no_argument, NULL, 'T'},
        {"timeout", required_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},
        {0},
    };
    int status = GO_ON, option;

    while (status == GO_ON && (option = getopt_long(argc, argv, "hj:v", OPTIONS, NULL)) != -1)
        status = take_option(run, option);
    if (status == GO_ON && optind == argc)
        return wrong_usage("a file or a folder of tests", "");
    return status;
}

static int
run_tests(TestRun *run)
{
    bool is_whole = run_jobs(run);
    const TestTally *total = &run->report.total;
    bool has_run = total->npassed + total->nfailed > 0;

    if (run->proves_configs && is_whole)
        prove_configs(run);
    report_end(&run->report);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE)
            fprintf(stderr, "ERROR: cannot write the report: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    if (!has_run)
        fprintf(stderr, "ERROR: %s\n",
                run->njobs ? "no statement ran" : "found no *.sql, *.test or *.test.gz file");
    return is_whole && has_run && total->nfailed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int
runner_main(int argc, char **argv)
{
    cpu_set_t cores;
    TestRun run = {
        .choices = {.configs[CONFIG_BASE] = true, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS},
        .report = {.format = &REPORT_TEXT, .max_shown = DEFAULT_SHOWN_FAILURES},
        .max_running = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1,
    };
    int status = parse_options(&run, argc, argv);

    for (int i = optind; status == GO_ON && i < argc; i++)
        add_jobs(&run, argv[i], true);
    if (status == GO_ON)
        status = run_tests(&run);
    for (size_t i = 0; i < run.njobs; i++)
        free(run.jobs[i].path);
    free(run.jobs);
    buffer_free(&run.choices.settings);
    return status;
}
