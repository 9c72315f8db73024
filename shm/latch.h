/*
 * A latch lets one thread sleep until another has news for it.
 *
 * The owner looks for its condition, calls latch_wait() if it does not hold, and looks again. A
 * latch_set() that comes between the look and the wait is kept, so no wake-up is lost.
 */
#pragma once

#include "shm/base/compiler.h"

/* Zeroed memory is a latch that is not set. */
typedef struct Latch {
    _Alignas(CACHE_LINE_BYTES) _Atomic uint32_t state;
} Latch;

/* From any thread. It makes a system call only if the owner is asleep. */
void latch_set(Latch *latch);

/* Spin briefly, then sleep until the latch is set; clears it. It may return without cause. */
void latch_wait(Latch *latch);

/* A monotonic clock. */
uint64_t clock_now_ns(void);
