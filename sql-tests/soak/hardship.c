/* Shortages and cancels; see hardship.h. The Makefile has the linker divert each call in WRAP. */
#include "sql-tests/soak/hardship.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#define FEW_DESCRIPTORS 64
#define MAX_SPARE_DESCRIPTORS 2

static struct {
    _Atomic Shortage kind;
    _Atomic int64_t room_bytes;
    struct rlimit descriptors; /* as they were */
    int hoard[FEW_DESCRIPTORS];
    int nhoarded;
} current;

static struct {
    pthread_t thread;
    sheaf *db;
    long delay_us;
} cancel;

const char *
shortage_name(Shortage shortage)
{
    static const char *const NAMES[] = {"no shortage", "64 descriptors", "a full temp directory",
                                        "a full /dev/shm"};

    return NAMES[shortage];
}

bool
shortage_explains(Shortage shortage, int code)
{
    static const int CODES[] = {-1, SHEAF_CANTOPEN, SHEAF_FULL, SHEAF_NOMEM};

    return code == CODES[shortage];
}

/* A statement needs a descriptor for each operator that spills. Play a host with the rest. */
static void
leave_descriptors(int nspare)
{
    int fd;

    if (getrlimit(RLIMIT_NOFILE, &current.descriptors) != 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, current.descriptors.rlim_max}) !=
            0) {
        perror("ulimit -n");
        exit(EXIT_FAILURE);
    }
    while ((fd = dup(STDOUT_FILENO)) >= 0)
        current.hoard[current.nhoarded++] = fd;
    for (; nspare > 0 && current.nhoarded > 0; nspare--)
        close(current.hoard[--current.nhoarded]);
}

void
shortage_begin(Shortage shortage, int64_t room_bytes)
{
    current.room_bytes = room_bytes;
    current.kind = shortage;
    if (shortage == SHORT_OF_DESCRIPTORS)
        leave_descriptors((int)(room_bytes % (MAX_SPARE_DESCRIPTORS + 1)));
}

void
shortage_end(void)
{
    while (current.nhoarded > 0)
        close(current.hoard[--current.nhoarded]);
    if (current.kind == SHORT_OF_DESCRIPTORS)
        setrlimit(RLIMIT_NOFILE, &current.descriptors);
    current.kind = SHORT_OF_NOTHING;
}

static bool
runs_out(Shortage shortage, int64_t size_bytes)
{
    return current.kind == shortage &&
           atomic_fetch_sub(&current.room_bytes, size_bytes) < size_bytes;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

WRAP(ssize_t, pwrite, int fd, const void *bytes, size_t size_bytes, off_t offset)
{
    if (!runs_out(SHORT_OF_TEMP_SPACE, (int64_t)size_bytes))
        return __real_pwrite(fd, bytes, size_bytes, offset);
    errno = ENOSPC;
    return -1;
}

WRAP(int, posix_fallocate, int fd, off_t offset, off_t length)
{
    return runs_out(SHORT_OF_SHARED_MEMORY, length) ? ENOSPC
                                                    : __real_posix_fallocate(fd, offset, length);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static void *
interrupt_later(void *unused)
{
    usleep(cancel.delay_us);
    sheaf_interrupt(cancel.db);
    return unused;
}

void
cancel_begin(sheaf *db, long delay_us)
{
    cancel.db = db;
    cancel.delay_us = delay_us;
    if (pthread_create(&cancel.thread, NULL, interrupt_later, NULL) != 0)
        cancel.db = NULL;
}

void
cancel_end(void)
{
    if (cancel.db != NULL)
        pthread_join(cancel.thread, NULL);
    cancel.db = NULL;
}
