/* What the faults are swept over. Paths are relative to a scratch directory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Configuration {
    const char *name;
    const char *settings;
    const char *const *lists[2]; /* of statements */
    bool is_on_file;
    bool must_spill; /* every statement */
} Configuration;

/* Each list ends in NULL. A statement with ORDER BY but no GROUP BY must order its rows totally. */
extern const Configuration workload_configurations[];

/* In place of a statement: the fault meets sheaf_open(). */
#define WORKLOAD_OPEN "-- the opening of the file"

/* Runs once and starts no thread, so that the process can fork afterwards. */
extern const char workload_setup[];

/* Reads all that a statement can change, but for the rows of tables and the files. */
extern const char workload_state[];

#define WORKLOAD_INPUT "in.csv"
#define WORKLOAD_PACKED_INPUT "in.csv.gz"
#define WORKLOAD_ZSTD_INPUT "in.csv.zst"
#define WORKLOAD_OUTPUT "out.csv"
#define WORKLOAD_PACKED_OUTPUT "out.csv.gz"
#define WORKLOAD_ZSTD_OUTPUT "out.csv.zst"
#define WORKLOAD_ORIGINAL "original.sheaf" /* after the setup */
#define WORKLOAD_DATABASE "trial.sheaf"    /* a trial's copy of that */
