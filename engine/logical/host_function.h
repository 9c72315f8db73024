/* The functions that the host program has defined, as far as the binder must know them. */
#pragma once

#include "exec/aggregate/functions/host.h"

typedef enum HostKind { HOST_REMOVED, HOST_SCALAR, HOST_AGGREGATE } HostKind;

typedef struct HostFunction {
    ScalarFunction scalar; /* first, so that a call finds the rest */
    HostAggregate aggregate;
    struct HostFunction *older;
    HostKind kind;
    int nargs; /* -1 for any number */
    bool is_thread_safe;
    bool is_direct_only; /* a view or a table's definition may not call it */
} HostFunction;

/* Those that one statement may call. They hide the built-in ones. */
typedef struct HostFunctions {
    const HostFunction *newest;
    bool is_any_called;        /* the binder has met one */
    bool needs_calling_thread; /* the binder has met one that no worker may call */
} HostFunctions;
