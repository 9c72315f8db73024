/* See pipe.h. */
#include "storage/io/pipe.h"

#include <poll.h>

/* How long a wait lasts before it looks for a cancel again. */
#define PIPE_WAIT_MS 20

static _Thread_local bool is_waiting;

static Status
check_while_waiting(Cancel cancel, Error *err)
{
    is_waiting = true;
    Status status = cancel_check(cancel, err);

    is_waiting = false;
    return status;
}

Status
pipe_wait(int fd, short events, Cancel cancel, Error *err)
{
    struct pollfd watched = {.fd = fd, .events = events};

    while (poll(&watched, 1, PIPE_WAIT_MS) <= 0)
        TRY(check_while_waiting(cancel, err));
    return STATUS_OK;
}

Status
pipe_pause(Cancel cancel, Error *err)
{
    poll(NULL, 0, PIPE_WAIT_MS);
    return check_while_waiting(cancel, err);
}

bool
pipe_is_awaited(void)
{
    return is_waiting;
}
