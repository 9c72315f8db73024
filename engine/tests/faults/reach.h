/* Which operators the workload has run, so that one which it misses fails the sweep. */
#pragma once

#include "shm/base/compiler.h"

/* A bit for each PlanKind. */
typedef struct Reach {
    uint32_t serial;
    uint32_t parallel;
} Reach;

/* What this process has started since the last call. */
Reach reach_take(void);

/* It prints what is missing. */
bool reach_is_complete(Reach reach);
