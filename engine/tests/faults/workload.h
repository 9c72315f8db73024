/* What the faults are swept over. Paths are relative to a scratch directory. */
#pragma once

#include <stddef.h>

typedef struct Configuration {
    const char *name;
    const char *settings;
} Configuration;

/* Each list ends in NULL. A statement that ends in ORDER BY must order its rows totally. */
extern const Configuration workload_configurations[];
extern const char *const workload_statements[];

/* Runs once and starts no thread, so that the process can fork afterwards. */
extern const char workload_setup[];

/* Reads all that a statement can change, but for the file. */
extern const char workload_state[];

#define WORKLOAD_INPUT "in.csv"
#define WORKLOAD_OUTPUT "out.csv"
