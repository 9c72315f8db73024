/* Latches on futexes. Every change of state is an exchange, which orders the news before it. */
#include "shm/latch.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LATCH_CLEAR, LATCH_SET, LATCH_ASLEEP };

/* Some microseconds: about what a sleep and a wake-up would cost. */
#define SPINS 256

#if defined(__x86_64__)
#define RELAX() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define RELAX() __asm__ volatile("isb")
#else
#define RELAX() ((void)0)
#endif

void
latch_set(Latch *latch)
{
    if (atomic_exchange(&latch->state, LATCH_SET) == LATCH_ASLEEP)
        syscall(SYS_futex, &latch->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void
latch_wait(Latch *latch)
{
    uint32_t clear = LATCH_CLEAR;

    for (int i = 0; i < SPINS; i++) {
        if (atomic_load_explicit(&latch->state, memory_order_relaxed) == LATCH_SET)
            break;
        RELAX();
    }
    if (atomic_compare_exchange_strong(&latch->state, &clear, LATCH_ASLEEP))
        syscall(SYS_futex, &latch->state, FUTEX_WAIT_PRIVATE, LATCH_ASLEEP, NULL, NULL, 0);
    atomic_exchange(&latch->state, LATCH_CLEAR);
}

uint64_t
clock_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
