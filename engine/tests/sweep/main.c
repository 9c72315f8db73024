/*
 * Sweeps memory_limit over statements that are hard on memory, with 1 worker and with 15.
 *
 * Each trial is a process of its own, on a fresh copy of a database file. It must give the right
 * answer, and keep its resident memory within the limit, a tenth more and 8MB. Only below its
 * shape's least limit may it run out of memory, and then only if no lower limit was enough.
 */
#include "engine/tests/sweep/shapes.h"
#include "sheaf.h"
#include "storage/vector/hash.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#define USAGE                                                                                  \
    "usage: sql-sweep SEED COUNT [TEXT]\n"                                                     \
    "Run each shape whose name contains TEXT at 16MB, 32MB, 256MB and COUNT limits between.\n" \
    "With a COUNT of `sample`, run a quick shape of each family once.\n"

#define LOWEST_MB 16
#define HIGHEST_MB 256
#define MAX_LIMITS 256
#define ANSWER_BYTES 256

/* A sanitizer's shadow memory is resident too. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define JUDGES_RESIDENT_MEMORY false
#else
#define JUDGES_RESIDENT_MEMORY true
#endif

typedef struct Crew {
    const char *name, *settings;
} Crew;

/* Short morsels see to it that all of the many get work. */
static const Crew crews[] = {
    {"1 worker", "SET max_parallel_workers_per_gather = 1"},
    {"15 workers", "SET max_parallel_workers_per_gather = 15; SET morsel_size = 2000;"
                   "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0"},
};

/* Also the exit code of a trial's process. */
typedef enum Verdict { VERDICT_PASSED, VERDICT_FAILED, VERDICT_OUT_OF_MEMORY } Verdict;

typedef struct LimitTrial {
    const SweepShape *shape;
    uint32_t limit_mb;
    const Crew *crew;
    bool may_run_out;
} LimitTrial;

typedef struct LimitSweep {
    uint64_t seed, ndrawn;
    uint32_t ntrials, nfailures;
    double worst_resident_share; /* of what is allowed */
} LimitSweep;

static uint64_t
draw(LimitSweep *sweep)
{
    return hash_word(++sweep->ndrawn, sweep->seed) >> 32;
}

/* As many lie between 16 and 32 as between 128 and 256. */
static uint32_t
draw_limit(LimitSweep *sweep)
{
    return (uint32_t)(LOWEST_MB *
                      pow((double)HIGHEST_MB / LOWEST_MB, (double)draw(sweep) / 0x1p32));
}

static void
complain(const LimitTrial *trial, const char *complaint)
{
    fprintf(stderr, "FAIL [%s, %uMB, %s] %s\n", trial->shape->name, trial->limit_mb,
            trial->crew->name, complaint);
}

static int
add_row(void *answer, int ncolumns, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < ncolumns; i++) {
        size_t length = strlen(answer);

        snprintf((char *)answer + length, ANSWER_BYTES - length, "%s%c",
                 values[i] != NULL ? values[i] : "NULL", i + 1 < ncolumns ? '|' : ';');
    }
    return 0;
}

static Verdict
run_sql(const LimitTrial *trial, const char *path, const char *template, const char *expected)
{
    char settings[256], answer[ANSWER_BYTES] = "";
    char *sql = sweep_expand(trial->shape, template);
    Verdict verdict = VERDICT_FAILED;
    sheaf *db;
    int code = sheaf_open(path, &db);

    snprintf(settings, sizeof settings, "SET memory_limit = '%uMB'; %s", trial->limit_mb,
             trial->crew->settings);
    if (code == SHEAF_OK)
        code = sheaf_exec(db, settings, NULL, NULL, NULL);
    if (code == SHEAF_OK)
        code = sheaf_exec(db, sql, add_row, answer, NULL);
    if (code == SHEAF_NOMEM && trial->may_run_out)
        verdict = VERDICT_OUT_OF_MEMORY;
    else if (code != SHEAF_OK)
        complain(trial, sheaf_errmsg(db));
    else if (strcmp(answer, expected) != 0)
        complain(trial, answer);
    else
        verdict = VERDICT_PASSED;
    sheaf_close(db);
    free(sql);
    return verdict;
}

static Verdict
run_in_child(const LimitTrial *trial, const char *path, const char *sql, const char *expected,
             struct rusage *usage)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        exit((int)run_sql(trial, path, sql, expected));
    if (child > 0 && wait4(child, &status, 0, usage) == child && WIFEXITED(status) &&
        WEXITSTATUS(status) <= VERDICT_OUT_OF_MEMORY)
        return (Verdict)WEXITSTATUS(status);
    complain(trial, "it crashed");
    return VERDICT_FAILED;
}

static bool
set_up(LimitSweep *sweep, const SweepShape *shape)
{
    LimitTrial ample = {.shape = shape, .limit_mb = 16 * HIGHEST_MB, .crew = &crews[0]};
    struct rusage usage;

    unlink("setup.sheaf");
    if (run_in_child(&ample, "setup.sheaf", shape->setup != NULL ? shape->setup : "", "", &usage) ==
        VERDICT_PASSED)
        return true;
    sweep->nfailures++;
    return false;
}

static void
copy_database(void)
{
    int from = open("setup.sheaf", O_RDONLY), to = creat("trial.sheaf", 0600);
    ssize_t ncopied;

    do
        ncopied = sendfile(to, from, NULL, GIB);
    while (ncopied > 0);
    if (ncopied < 0 || close(from) != 0 || close(to) != 0) {
        perror("sql-sweep: cannot copy the database");
        exit(2);
    }
}

static Verdict
run_trial(LimitSweep *sweep, const LimitTrial *trial)
{
    double allowed_mb = trial->limit_mb * 1.1 + 8, resident_mb;
    struct rusage usage = {0};
    Verdict verdict;

    copy_database();
    verdict = run_in_child(trial, "trial.sheaf", trial->shape->sql, trial->shape->answer, &usage);
    resident_mb = (double)usage.ru_maxrss / KIB;
    sweep->worst_resident_share = MAX(sweep->worst_resident_share, resident_mb / allowed_mb);
    if (JUDGES_RESIDENT_MEMORY && resident_mb > allowed_mb) {
        char complaint[64];

        snprintf(complaint, sizeof complaint, "%.1fMB were resident", resident_mb);
        complain(trial, complaint);
        verdict = VERDICT_FAILED;
    }
    sweep->ntrials++;
    sweep->nfailures += verdict == VERDICT_FAILED;
    return verdict;
}

static int
compare_limits(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static void
sweep_shape(LimitSweep *sweep, const SweepShape *shape, uint32_t ndrawn)
{
    uint32_t limits[MAX_LIMITS] = {LOWEST_MB, 2 * LOWEST_MB, HIGHEST_MB}, nlimits = 3;

    while (nlimits < MIN(3 + ndrawn, MAX_LIMITS))
        limits[nlimits++] = draw_limit(sweep);
    qsort(limits, nlimits, sizeof *limits, compare_limits);
    if (!set_up(sweep, shape))
        return;
    for (const Crew *crew = crews; crew < crews + LENGTH_OF(crews); crew++) {
        bool has_passed = false;

        for (uint32_t i = 0; i < nlimits; i++) {
            LimitTrial trial = {shape, limits[i], crew,
                                .may_run_out = !has_passed && limits[i] < shape->least_mb};

            has_passed |= run_trial(sweep, &trial) == VERDICT_PASSED;
        }
    }
}

/* The sample keeps to tight limits, where most can go wrong. */
static void
take_sample(LimitSweep *sweep)
{
    static const char *const families[] = {"strings:", "wide:", "windows:", "keys:", "updates:"};

    for (uint32_t i = 0; i < LENGTH_OF(families); i++) {
        LimitTrial trial = {.crew = &crews[i % LENGTH_OF(crews)]};

        do
            trial.shape = &sweep_shapes[draw(sweep) % nsweep_shapes];
        while (!trial.shape->is_quick || strstr(trial.shape->name, families[i]) == NULL);
        trial.limit_mb = MAX(trial.shape->least_mb, LOWEST_MB) + draw(sweep) % LOWEST_MB;
        if (set_up(sweep, trial.shape))
            run_trial(sweep, &trial);
    }
}

int
main(int argc, char **argv)
{
    char directory[] = "/tmp/sheaf-sweep-XXXXXX";
    const char *text = argc > 3 ? argv[3] : "";
    LimitSweep sweep = {0};

    if (argc < 3 || argc > 4) {
        fputs(USAGE, stderr);
        return 2;
    }
    if (mkdtemp(directory) == NULL || chdir(directory) != 0) {
        perror("sql-sweep: cannot make a directory");
        return 2;
    }
    sweep.seed = strtoull(argv[1], NULL, 10);
    if (strcmp(argv[2], "sample") == 0) {
        take_sample(&sweep);
    } else {
        for (size_t i = 0; i < nsweep_shapes; i++) {
            if (strstr(sweep_shapes[i].name, text) != NULL)
                sweep_shape(&sweep, &sweep_shapes[i], (uint32_t)strtoul(argv[2], NULL, 10));
        }
    }
    unlink("setup.sheaf");
    unlink("trial.sheaf");
    unlink("input.csv");
    unlink("file.parquet");
    rmdir(directory);
    printf("%u trials, %u failures; resident memory reached %.0f%% of its bound\n", sweep.ntrials,
           sweep.nfailures, 100 * sweep.worst_resident_share);
    return sweep.ntrials > 0 && sweep.nfailures == 0 ? 0 : 1;
}
