/* Waiting for the other end of a pipe, in a way that a cancel can end. */
#pragma once

#include "storage/util/cancel.h"

/* Wait until `fd` is ready for `events`, which are those of poll(). */
Status pipe_wait(int fd, short events, Cancel cancel, Error *err);

/* Wait a moment, for something that poll() cannot watch. */
Status pipe_pause(Cancel cancel, Error *err);

/* Whether this thread is in one of those, so that its look for a cancel is no sign of progress. */
bool pipe_is_awaited(void);
