/* Counting the events, and the calls that are diverted to make one fail. */
#include "engine/tests/faults/fault.h"

#include "engine/connection.h"
#include "engine/tests/wrap.h"
#include "shm/dsm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEVER INT64_MAX

/* A diverted call has no argument that could carry these. */
static struct {
    _Atomic bool is_active;
    sheaf *db;
    Fault fault;
    _Atomic uint64_t nevents[NFAULT_KINDS];
    _Atomic int64_t nthreads;
} plan;

const char *
fault_name(FaultKind kind)
{
    static const char *const names[] = {"allocation", "segment", "thread", "open",  "read",
                                        "write",      "short",   "sync",   "cancel"};

    return names[kind];
}

bool
fault_explains(FaultKind kind, int code)
{
    static const int codes[NFAULT_KINDS] = {
        [FAULT_ALLOCATION] = SHEAF_NOMEM, [FAULT_SEGMENT] = SHEAF_NOMEM,
        [FAULT_OPEN] = SHEAF_CANTOPEN,    [FAULT_READ] = SHEAF_IOERR,
        [FAULT_WRITE] = SHEAF_FULL,       [FAULT_SYNC] = SHEAF_IOERR,
        [FAULT_CANCEL] = SHEAF_INTERRUPT,
    };

    return code == codes[kind];
}

static uint64_t
allocation_to_refuse(void)
{
    return plan.fault.kind == FAULT_ALLOCATION && plan.fault.nth > 0 ? plan.fault.nth : NEVER;
}

void
fault_begin(sheaf *db, Fault fault)
{
    plan.db = db;
    plan.fault = fault;
    for (FaultKind kind = 0; kind < NFAULT_KINDS; kind++)
        plan.nevents[kind] = 0;
    if (db != NULL)
        dsm_plan_fault(db->database->dsm, allocation_to_refuse(), fault.persists);
    plan.is_active = true;
}

void
fault_end(uint64_t nevents[NFAULT_KINDS])
{
    plan.is_active = false;
    if (plan.db != NULL) {
        Dsm *dsm = plan.db->database->dsm;

        plan.nevents[FAULT_ALLOCATION] = allocation_to_refuse() - (uint64_t)dsm->fault_countdown;
        dsm_plan_fault(dsm, 0, false);
    }
    for (FaultKind kind = 0; kind < NFAULT_KINDS; kind++)
        nevents[kind] = plan.nevents[kind];
}

int64_t
fault_live_threads(void)
{
    return plan.nthreads;
}

/* Count an event. If it must fail, set errno. */
static bool
strikes(FaultKind kind, int number)
{
    if (!plan.is_active)
        return false;

    uint64_t nth = ++plan.nevents[kind];

    if (kind != plan.fault.kind || plan.fault.nth == 0 || nth < plan.fault.nth ||
        (nth > plan.fault.nth && !plan.fault.persists))
        return false;
    errno = number;
    return true;
}

static size_t
bytes_to_move(size_t size_bytes)
{
    return strikes(FAULT_SHORT, errno) ? divide_up(size_bytes, 2) : size_bytes;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
WRAP(void *, mmap, void *at, size_t size_bytes, int protection, int flags, int fd, off_t offset)
{
    return strikes(FAULT_SEGMENT, ENOMEM)
               ? MAP_FAILED
               : __real_mmap(at, size_bytes, protection, flags, fd, offset);
}

WRAP(void *, malloc, size_t size_bytes)
{
    return strikes(FAULT_SEGMENT, ENOMEM) ? NULL : __real_malloc(size_bytes);
}

WRAP(void *, calloc, size_t count, size_t size_bytes)
{
    return strikes(FAULT_SEGMENT, ENOMEM) ? NULL : __real_calloc(count, size_bytes);
}

WRAP(int, shm_open, const char *name, int flags, mode_t mode)
{
    return strikes(FAULT_SEGMENT, EMFILE) ? -1 : __real_shm_open(name, flags, mode);
}

WRAP(int, posix_fallocate, int fd, off_t offset, off_t length)
{
    return strikes(FAULT_SEGMENT, ENOSPC) ? ENOSPC : __real_posix_fallocate(fd, offset, length);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    int result = strikes(FAULT_THREAD, EAGAIN)
                     ? EAGAIN
                     : __real_pthread_create(thread, attributes, run, argument);

    plan.nthreads += result == 0;
    return result;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    plan.nthreads--;
    return __real_pthread_join(thread, result);
}

WRAP(int, open, const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    mode_t mode =
        (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return strikes(FAULT_OPEN, EMFILE) ? -1 : __real_open(path, flags, mode);
}

WRAP(ssize_t, read, int fd, void *bytes, size_t size_bytes)
{
    return strikes(FAULT_READ, EIO) ? -1 : __real_read(fd, bytes, bytes_to_move(size_bytes));
}

WRAP(ssize_t, pread, int fd, void *bytes, size_t size_bytes, off_t offset)
{
    return strikes(FAULT_READ, EIO) ? -1
                                    : __real_pread(fd, bytes, bytes_to_move(size_bytes), offset);
}

WRAP(ssize_t, write, int fd, const void *bytes, size_t size_bytes)
{
    return strikes(FAULT_WRITE, ENOSPC) ? -1 : __real_write(fd, bytes, bytes_to_move(size_bytes));
}

WRAP(ssize_t, pwrite, int fd, const void *bytes, size_t size_bytes, off_t offset)
{
    return strikes(FAULT_WRITE, ENOSPC)
               ? -1
               : __real_pwrite(fd, bytes, bytes_to_move(size_bytes), offset);
}

WRAP(int, ftruncate, int fd, off_t length)
{
    return strikes(FAULT_WRITE, ENOSPC) ? -1 : __real_ftruncate(fd, length);
}

WRAP(int, rename, const char *from, const char *to)
{
    return strikes(FAULT_WRITE, ENOSPC) ? -1 : __real_rename(from, to);
}

/* No trial cuts the power, so none has to wait for the disk. */
WRAP(int, fdatasync, int fd)
{
    (void)fd;
    return strikes(FAULT_SYNC, EIO) ? -1 : 0;
}

WRAP(Status, query_check, const Query *query, Error *err)
{
    if (strikes(FAULT_CANCEL, errno))
        sheaf_interrupt(plan.db);
    return __real_query_check(query, err);
}
// NOLINTEND(bugprone-reserved-identifier)
