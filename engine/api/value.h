/* What a function of the program's is given: its arguments, and a context that takes its result. */
#pragma once

#include "engine/sheaf.h"
#include "exec/function/function.h"

struct sheaf_context {
    const struct UserFunction *function;
    FunctionCall call; /* for its `memory` and `err` */
    Value result;
    Status status;                   /* may be an extended result code */
    MemoryContext *aggregate_memory; /* NULL in a scalar function */
    void *aggregate_state;
};

struct sheaf_value {
    Value value;
    const char *text;       /* with a NUL, once it was asked for */
    sheaf_context *context; /* for making the text; NULL if that is made already */
};
