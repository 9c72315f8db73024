/* The paths of CSV files, as people type them. */
#pragma once

#include "shm/context.h"

#include <stdlib.h>

/* A leading ~/ becomes the home directory. `*path` may be NULL. */
static inline Status
csv_expand_home(const char **path, MemoryContext *memory)
{
    const char *home = *path != NULL && strncmp(*path, "~/", 2) == 0 ? getenv("HOME") : NULL;

    if (home != NULL)
        TRY_ALLOC(*path, context_printf(memory, "%s%s", home, *path + 1));
    return STATUS_OK;
}
