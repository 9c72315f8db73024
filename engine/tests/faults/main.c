/* Sweeps every kind of fault over every statement of the workload, in every configuration. */
#include "engine/tests/faults/trial.h"
#include "storage/vector/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define USAGE                                                                                 \
    "usage: sql-faults COUNT [TEXT]\n"                                                        \
    "Fail COUNT events of each kind, or all of them, in each statement that contains TEXT,\n" \
    "or in the configuration of that name.\n"

typedef struct Sweep {
    uint64_t nsamples; /* UINT64_MAX for all */
    uint64_t nstruck[NFAULT_KINDS];
    uint64_t nfailures;
} Sweep;

static bool
passes(Sweep *sweep, Trial *trial)
{
    trial_run(trial);
    sweep->nstruck[trial->fault.kind] += trial->struck;
    if (trial->complaint[0] == '\0')
        return true;
    fprintf(stderr, "FAIL [%s, %s %" PRIu64 "%s] %s\n  in: %s\n", trial->configuration->name,
            fault_name(trial->fault.kind), trial->fault.nth,
            trial->fault.persists ? " and after" : "", trial->complaint, trial->sql);
    sweep->nfailures++;
    return false;
}

/* Each event can fail once or for good. A sample takes one of these from each of equal stretches.
 */
static void
sweep_kind(Sweep *sweep, Trial *trial, FaultKind kind)
{
    uint64_t nfaults = 2 * trial->expected.nevents[kind];
    uint64_t stride = divide_up(nfaults, sweep->nsamples);
    uint64_t seed = hash_bytes(trial->sql, strlen(trial->sql), strlen(trial->configuration->name));

    for (uint64_t start = 0; start < nfaults; start += stride) {
        uint64_t pick = start + (hash_word(start, seed) >> 32) % MIN(stride, nfaults - start);

        trial->fault = (Fault){.kind = kind, .nth = pick / 2 + 1, .persists = pick % 2 == 1};
        if (!passes(sweep, trial))
            return;
    }
}

static void
sweep_configuration(Sweep *sweep, sheaf *db, const Configuration *configuration, const char *text)
{
    const char *const *sql =
        configuration->is_on_file ? workload_file_statements : workload_statements;

    for (; *sql != NULL; sql++) {
        Trial trial = {.db = db, .configuration = configuration, .sql = *sql};

        if ((strstr(*sql, text) == NULL && strcmp(configuration->name, text) != 0) ||
            !passes(sweep, &trial))
            continue;
        for (FaultKind kind = 0; kind < NFAULT_KINDS; kind++)
            sweep_kind(sweep, &trial, kind);
    }
}

static sheaf *
set_up(const char *path)
{
    sheaf *db;

    if (sheaf_open(path, &db) != SHEAF_OK ||
        sheaf_exec(db, workload_setup, NULL, NULL, NULL) != SHEAF_OK) {
        fprintf(stderr, "the setup failed: %s\n", sheaf_errmsg(db));
        exit(1);
    }
    return db;
}

/* A kind that never struck has lost its hook, unless only some statements ran. */
static bool
report(const Sweep *sweep, bool ran_all)
{
    bool all_struck = true;

    for (FaultKind kind = 0; kind < NFAULT_KINDS; kind++) {
        printf("%s %" PRIu64 ", ", fault_name(kind), sweep->nstruck[kind]);
        all_struck &= sweep->nstruck[kind] > 0;
    }
    printf("%" PRIu64 " failed\n", sweep->nfailures);
    return sweep->nfailures == 0 && (all_struck || !ran_all);
}

int
main(int argc, char **argv)
{
    char scratch[] = "/tmp/sheaf-faults-XXXXXX";
    Sweep sweep = {0};
    sheaf *db;

    if (argc == 2 || argc == 3)
        sweep.nsamples = strcmp(argv[1], "all") == 0 ? UINT64_MAX : strtoull(argv[1], NULL, 10);
    if (sweep.nsamples == 0) {
        fputs(USAGE, stderr);
        return 2;
    }
    if (mkdtemp(scratch) == NULL || chdir(scratch) != 0) {
        perror(scratch);
        return 1;
    }
    sheaf_close(set_up(WORKLOAD_ORIGINAL));
    db = set_up(":memory:");
    for (const Configuration *at = workload_configurations; at->name != NULL; at++)
        sweep_configuration(&sweep, db, at, argc == 3 ? argv[2] : "");
    sheaf_close(db);
    unlink(WORKLOAD_INPUT);
    unlink(WORKLOAD_ORIGINAL);
    rmdir(scratch);
    return !report(&sweep, argc == 2);
}
