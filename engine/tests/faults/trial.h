/*
 * One statement under one fault, in a process of its own. Every trial therefore starts from the
 * same database, and a crash or a hang is reported like any other failure.
 */
#pragma once

#include "engine/tests/faults/fault.h"
#include "engine/tests/faults/reach.h"
#include "engine/tests/faults/workload.h"

/* What a statement does when nothing fails. */
typedef struct Expected {
    uint64_t answer; /* these three are digests */
    uint64_t state_before;
    uint64_t state_after;
    size_t ncontexts;
    uint64_t nevents[NFAULT_KINDS];
    Reach reach;
} Expected;

typedef struct Trial {
    sheaf *db; /* after the workload's setup; a trial on a file opens its own */
    const Configuration *configuration;
    const char *sql;
    Fault fault;
    Expected expected;   /* filled in by a trial without a fault */
    uint64_t nevents;    /* of the fault's kind, up to the statement's end or its error */
    char complaint[700]; /* empty if all went well */
} Trial;

void trial_run(Trial *trial);

static inline bool
trial_was_struck(const Trial *trial)
{
    return trial->fault.nth > 0 && trial->nevents >= trial->fault.nth;
}
