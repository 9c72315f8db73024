/* The window functions that are not aggregates: row_number, rank, lag and their kin. */
#pragma once

#include "exec/plan.h"

/* By name, in any case; NULL if there is none. */
const WindowFunction *window_function_lookup(const char *name);

const char *window_function_name(const WindowFunction *function);
bool window_function_takes(const WindowFunction *function, uint32_t nargs);
