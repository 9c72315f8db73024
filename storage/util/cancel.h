/* How long work in storage asks the statement that it is for whether to go on. */
#pragma once

#include "shm/base/status.h"

/* A failure ends the work. `check` may be NULL. */
typedef struct Cancel {
    Status (*check)(const void *argument, Error *err);
    const void *argument;
} Cancel;

static inline Status
cancel_check(Cancel cancel, Error *err)
{
    return cancel.check != NULL ? cancel.check(cancel.argument, err) : STATUS_OK;
}
