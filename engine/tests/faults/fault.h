/*
 * Makes the Nth event of one kind fail. Allocations are refused by the Dsm. The other events are
 * calls that the linker diverts here (--wrap), so the library carries no code for them.
 */
#pragma once

#include "engine/sheaf.h"
#include "shm/base/compiler.h"

typedef enum FaultKind {
    FAULT_ALLOCATION,
    FAULT_SEGMENT, /* the system refuses memory */
    FAULT_THREAD,
    FAULT_OPEN,
    FAULT_READ,
    FAULT_WRITE,
    FAULT_SHORT, /* a read or write moves only part of its bytes, which is no error */
    FAULT_SYNC,
    FAULT_CANCEL,
    NFAULT_KINDS,
} FaultKind;

typedef struct Fault {
    FaultKind kind;
    uint64_t nth; /* from 1; 0 only counts the events */
    bool persists;
} Fault;

const char *fault_name(FaultKind kind);

/* Whether a statement that meets this kind of fault may fail with this result code. */
bool fault_explains(FaultKind kind, int code);

/* With a NULL `db`, as before an open, no allocation is refused but by the system. */
void fault_begin(sheaf *db, Fault fault);

/* Tells how many events of each kind there were. */
void fault_end(uint64_t nevents[NFAULT_KINDS]);

/* Started by the library and not yet joined. */
int64_t fault_live_threads(void);
