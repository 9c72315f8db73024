/* The catalogue of window functions. */
#include "exec/window/window_function.h"

#include "storage/value/ascii.h"

struct WindowFunction {
    const char *name;
    uint32_t min_args, max_args;
};

static const WindowFunction functions[] = {
    [WINDOW_ROW_NUMBER] = {"row_number", 0, 0},
    [WINDOW_RANK] = {"rank", 0, 0},
    [WINDOW_DENSE_RANK] = {"dense_rank", 0, 0},
    [WINDOW_PERCENT_RANK] = {"percent_rank", 0, 0},
    [WINDOW_CUME_DIST] = {"cume_dist", 0, 0},
    [WINDOW_NTILE] = {"ntile", 1, 1},
    [WINDOW_LAG] = {"lag", 1, 3},
    [WINDOW_LEAD] = {"lead", 1, 3},
    [WINDOW_FIRST_VALUE] = {"first_value", 1, 1},
    [WINDOW_LAST_VALUE] = {"last_value", 1, 1},
    [WINDOW_NTH_VALUE] = {"nth_value", 2, 2},
};

const WindowFunction *
window_function_lookup(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(functions); i++)
        if (ascii_is_word(name, strlen(name), functions[i].name))
            return &functions[i];
    return NULL;
}

const char *
window_function_name_at(uint32_t index)
{
    return index < LENGTH_OF(functions) ? functions[index].name : NULL;
}

const char *
window_function_name(const WindowFunction *function)
{
    return function->name;
}

WindowKind
window_function_kind(const WindowFunction *function)
{
    return (WindowKind)(function - functions);
}

bool
window_function_takes(const WindowFunction *function, uint32_t nargs)
{
    return nargs >= function->min_args && nargs <= function->max_args;
}
