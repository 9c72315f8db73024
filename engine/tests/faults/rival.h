/*
 * A statement on a second connection, which competes for memory with the one under test. One of the
 * two is the holder: it fills most of the limit and then calls meet_rival(), which returns once the
 * other is waiting for its turn. The holder must then give memory back. Faults strike both.
 */
#pragma once

#include "engine/sheaf.h"
#include "engine/tests/faults/workload.h"

typedef struct RivalOutcome {
    int code;
    bool is_right;   /* its answer, if it did not fail */
    bool one_waited; /* while the holder was in meet_rival() */
} RivalOutcome;

/* Call this just before the statement, and the other just after it. */
bool rival_begin(sheaf *db, RivalRole role);
RivalOutcome rival_end(void);
