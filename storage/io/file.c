/* Whole reads and writes, nameless files, and durable names. */
#include "storage/io/file.h"

#include "shm/base/process.h"
#include "shm/latch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

ssize_t
file_read_some(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
    return offset == FILE_POSITION ? read(fd, bytes, size_bytes)
                                   : pread(fd, bytes, size_bytes, (off_t)offset);
}

/* Take a blocked signal that our write raised. One that was pending before is the host's. */
static void
discard_signal(int number, const sigset_t *pending_before)
{
    sigset_t raised;

    sigemptyset(&raised);
    sigaddset(&raised, number);
    if (!sigismember(pending_before, number))
        sigtimedwait(&raised, NULL, &(struct timespec){0});
}

/*
 * How signals are handled is the host's to say, and is shared by all its threads. But the kernel
 * sends these two to the thread that writes, so blocking them here for a moment affects no other.
 */
ssize_t
file_write_some(int fd, const void *bytes, size_t size_bytes, uint64_t offset)
{
    sigset_t blocked, mask_before, pending_before;

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &mask_before);
    sigpending(&pending_before);

    ssize_t count = offset == FILE_POSITION ? write(fd, bytes, size_bytes)
                                            : pwrite(fd, bytes, size_bytes, (off_t)offset);
    int reason = errno;

    if (count < 0 && (reason == EPIPE || reason == EFBIG))
        discard_signal(reason == EPIPE ? SIGPIPE : SIGXFSZ, &pending_before);
    pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
    errno = reason;
    return count;
}

ssize_t
file_read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
    size_t done = 0;

    while (done < size_bytes) {
        ssize_t count = file_read_some(fd, (char *)bytes + done, size_bytes - done, offset + done);

        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(count, 0);
    }
    return (ssize_t)done;
}

bool
file_write_at(int fd, const void *bytes, size_t size_bytes, uint64_t offset)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count =
            file_write_some(fd, (const char *)bytes + done, size_bytes - done, offset + done);

        if (count == 0)
            errno = ENOSPC;
        if (count <= 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}

int
file_create_nameless(const char *directory)
{
    int fd = process_open(directory, O_TMPFILE | O_RDWR | O_EXCL, 0600);
    char path[PATH_MAX];

    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd;

    /* This file system lacks O_TMPFILE, so the file has a name for a moment. */
    snprintf(path, sizeof path, "%s/sheaf-%x-%" PRIx64, directory, (unsigned)gettid(),
             clock_now_ns());
    fd = process_open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (fd >= 0)
        unlink(path);
    return fd;
}

bool
file_sync_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    char directory[PATH_MAX];

    snprintf(directory, sizeof directory, "%.*s.", slash != NULL ? (int)(slash + 1 - path) : 0,
             path);

    /* A directory may be writable and not readable, and some file systems cannot sync one. */
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return true;

    int reason = fsync(fd) == 0 ? 0 : errno;

    close(fd);
    errno = reason;
    return reason == 0 || reason == EINVAL;
}
