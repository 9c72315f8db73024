/* An aggregate that the host program defines. It is run once for each group, over all its rows. */
#pragma once

#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/function/function.h"

#define MAX_HOST_ARGUMENTS 127

typedef struct HostRows HostRows;

typedef struct HostAggregate {
    AggregateFunction function; /* from host_aggregate_function() */

    /* Read the group with host_rows_next(). The result's bytes go in `context->memory`. */
    Status (*run)(const AggregateContext *context, HostRows *rows, Value *result);
} HostAggregate;

/* The methods and traits of any aggregate of the host. `name` is not copied. */
AggregateFunction host_aggregate_function(const char *name);

/* The next row's arguments, which are valid until the next call. `args` has room for the most. */
Status host_rows_next(HostRows *rows, Value *args, uint32_t *nargs, bool *has_row);
