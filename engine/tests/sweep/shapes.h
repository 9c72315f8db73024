/* The statements that the sweep of memory_limit runs. */
#pragma once

#include "shm/base/compiler.h"

/* In the SQL, {text} stands for the text once for each of `ncolumns`, with # counting from 1. */
typedef struct SweepShape {
    const char *name;
    const char *setup; /* or NULL; it fills the database file, with ample memory */
    const char *sql;
    const char *answer; /* as "1|a;2|b;" */
    uint32_t ncolumns;
    uint32_t least_mb; /* it must pass from this limit on; 0 stands for the sweep's lowest */
    bool is_quick;     /* enough for the sample that make test takes */
} SweepShape;

extern const SweepShape sweep_shapes[];
extern const size_t nsweep_shapes;

/* For free(). */
char *sweep_expand(const SweepShape *shape, const char *sql);
