/* Aggregate SQL functions. */
#pragma once

#include "exec/plan.h"

/* By name, in any case; NULL if there is none. count(*) is count with no arguments. */
const AggregateFunction *aggregate_function_lookup(const char *name);

const char *aggregate_function_name(const AggregateFunction *function);

/* With two or more arguments, min and max are scalar functions. */
bool aggregate_function_takes(const AggregateFunction *function, uint32_t nargs);
