/* Scalar SQL functions. Each has one definition, on Values; a few have a vector kernel as well. */
#pragma once

#include "exec/expr/expr.h"
#include "exec/query.h"

typedef struct FunctionCall {
    const Value *args;
    uint32_t nargs;
    Collation collation;
    MemoryContext *memory; /* for the bytes of the result */
    Query *query;
    Error *err;
} FunctionCall;

#define ANY_ARGUMENT_COUNT UINT16_MAX

struct ScalarFunction {
    const char *name;
    uint16_t min_args, max_args;
    uint32_t result_types; /* a TypeSet */
    Status (*call)(const FunctionCall *call, Value *result);
    bool is_volatile;    /* equal arguments can give different results */
    bool uses_collation; /* of its first argument that has one */
};

/*
 * By name, in any case; NULL if there is none. The operators are here as "||" and "~", and as
 * "like" and "glob", which take the pattern first. The binder itself spells coalesce, ifnull, iif
 * and if, which are lazy, and likely, unlikely and likelihood.
 */
const ScalarFunction *function_lookup(const char *name);
