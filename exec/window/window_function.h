/* The window functions that are not aggregates: row_number, rank, lag and their kin. */
#pragma once

#include "exec/plan.h"

typedef enum WindowKind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE, /* these three alone look at the frame */
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
} WindowKind;

/* By name, in any case; NULL if there is none. */
const WindowFunction *window_function_lookup(const char *name);

/* Every name in turn; NULL past the end. */
const char *window_function_name_at(uint32_t index);

const char *window_function_name(const WindowFunction *function);
WindowKind window_function_kind(const WindowFunction *function);
bool window_function_takes(const WindowFunction *function, uint32_t nargs);
