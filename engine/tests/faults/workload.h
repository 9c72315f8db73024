/* What the faults are swept over. Paths are relative to a scratch directory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Configuration {
    const char *name;
    const char *settings;
    bool is_on_file;
} Configuration;

/* Each list ends in NULL. A statement that ends in ORDER BY must order its rows totally. */
extern const Configuration workload_configurations[];
extern const char *const workload_statements[];
extern const char *const workload_file_statements[]; /* for the configurations on a file */

/* In place of a statement: the fault meets sheaf_open(). */
#define WORKLOAD_OPEN "-- the opening of the file"

/* Runs once and starts no thread, so that the process can fork afterwards. */
extern const char workload_setup[];

/* Reads all that a statement can change, but for the file. */
extern const char workload_state[];

#define WORKLOAD_INPUT "in.csv"
#define WORKLOAD_OUTPUT "out.csv"
#define WORKLOAD_ORIGINAL "original.sheaf" /* after the setup */
#define WORKLOAD_DATABASE "trial.sheaf"    /* a trial's copy of that */
