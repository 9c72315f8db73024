/* Opening the target, writing to it, and replacing a file in one step. */
#include "storage/io/output.h"

#include "shm/base/process.h"
#include "shm/latch.h"
#include "storage/io/file.h"
#include "storage/io/path.h"
#include "storage/io/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PIECE_BYTES (16 * KIB)
#define FLUSH_BYTES (2 * MIB)

/* As many as the kernel follows. */
#define MAX_LINKS 40

struct OutputStream {
    const char *name;
    Cancel cancel;
    int fd;
    bool owns_fd, may_block;
    uint64_t nwritten, nflushed; /* bytes; the disk has been asked to take the second many */

    const char *target, *temporary; /* NULL unless a file is to be made or replaced */
    bool overwrites_target;         /* since a new file could not be given the old one's owner */
};

static Status
cannot_write(const OutputStream *output, Error *err)
{
    return error_from_errno(err, errno, "cannot write %.300s", output->name);
}

static void
close_output(void *argument)
{
    OutputStream *output = argument;

    if (output->owns_fd)
        process_close(output->fd);
    if (output->temporary != NULL)
        unlink(output->temporary);
}

/* The path of `name` in the directory that `path` is in. */
static char *
path_beside(const char *path, const char *name, MemoryContext *memory)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');

    return context_printf(memory, "%.*s%s", slash != NULL ? (int)(slash + 1 - path) : 0, path,
                          name);
}

/* A link stays a link: the target is the name that it leads to, even if no file has that yet. */
static Status
follow_links(OutputStream *output, MemoryContext *memory)
{
    output->target = output->name;
    for (int i = 0; i < MAX_LINKS; i++) {
        char next[PATH_MAX];
        ssize_t length = readlink(output->target, next, sizeof next - 1);

        if (length < 0)
            break;
        next[length] = '\0';
        TRY_ALLOC(output->target, path_beside(output->target, next, memory));
    }
    return STATUS_OK;
}

/* Give the new file the old one's owner, group, mode and access control list. */
static bool
copy_permissions(const OutputStream *output, const struct stat *old)
{
    static const char ACL[] = "system.posix_acl_access";
    char list[4 * KIB];
    ssize_t length = getxattr(output->target, ACL, list, sizeof list);

    /* The new file may have inherited a list from its directory. */
    if (length < 0)
        fremovexattr(output->fd, ACL);
    return fchown(output->fd, old->st_uid, old->st_gid) == 0 &&
           fchmod(output->fd, old->st_mode & 0777) == 0 &&
           (length < 0 || fsetxattr(output->fd, ACL, list, (size_t)length, 0) == 0);
}

/* `old` describes the file to replace, or is NULL. */
static Status
open_temporary(OutputStream *output, const struct stat *old, MemoryContext *memory, Error *err)
{
    const char *temporary;
    char name[48];

    if (old != NULL && access(output->name, W_OK) != 0)
        return cannot_write(output, err);
    TRY(follow_links(output, memory));
    snprintf(name, sizeof name, ".sheaf-%x-%" PRIx64 ".tmp", (unsigned)gettid(), clock_now_ns());
    TRY_ALLOC(temporary, path_beside(output->target, name, memory));
    output->fd = process_open(temporary, O_RDWR | O_CREAT | O_EXCL, old != NULL ? 0600 : 0666);
    if (output->fd < 0)
        return cannot_write(output, err);
    output->owns_fd = true;
    output->temporary = temporary;
    output->overwrites_target = old != NULL && !copy_permissions(output, old);
    return STATUS_OK;
}

/* A named pipe cannot be opened until it has a reader. The kernel's wait is deaf to a cancel. */
static Status
open_directly(OutputStream *output, bool is_pipe, Error *err)
{
    for (;;) {
        output->fd = process_open(output->name, O_WRONLY | O_APPEND | O_NONBLOCK, 0);
        output->owns_fd = output->fd >= 0;
        if (output->owns_fd)
            return STATUS_OK;
        if (!is_pipe || errno != ENXIO)
            return cannot_write(output, err);
        TRY(pipe_pause(output->cancel, err));
    }
}

static Status
open_target(OutputStream *output, const char *path, MemoryContext *memory, Error *err)
{
    int named = path != NULL ? path_descriptor(path) : STDOUT_FILENO;
    struct stat status;

    if ((named >= 0 ? fstat(named, &status) : stat(output->name, &status)) != 0)
        return errno == ENOENT ? open_temporary(output, NULL, memory, err)
                               : cannot_write(output, err);
    output->may_block = !S_ISREG(status.st_mode);
    if (named < 0 && S_ISREG(status.st_mode))
        return open_temporary(output, &status, memory, err);

    /* Standard output shares its position with the host, and a socket cannot be opened by name. */
    if (named == STDOUT_FILENO || (named >= 0 && S_ISSOCK(status.st_mode))) {
        output->fd = named;
        return STATUS_OK;
    }
    return open_directly(output, S_ISFIFO(status.st_mode), err);
}

Status
output_open(const char *path, Cancel cancel, MemoryContext *memory, OutputStream **opened,
            Error *err)
{
    OutputStream *output;

    TRY_NEW(output, memory);
    *output = (OutputStream){path != NULL ? path : "standard output", .cancel = cancel};
    *opened = output;
    TRY(context_defer(memory, close_output, output));
    return open_target(output, path, memory, err);
}

bool
output_is_direct(const OutputStream *output)
{
    return output->temporary == NULL;
}

Compression
output_compression(const OutputStream *output)
{
    size_t stem_length;

    return compression_of_name(output->name, &stem_length);
}

/* The disk works while more is written, so the last sync, which finds any error, is quick. */
static void
begin_flush(OutputStream *output)
{
    uint64_t end = output->nwritten - output->nwritten % FLUSH_BYTES;

    if (output->temporary != NULL && end > output->nflushed)
        sync_file_range(output->fd, (off_t)output->nflushed, (off_t)(end - output->nflushed),
                        SYNC_FILE_RANGE_WRITE);
    output->nflushed = end;
}

Status
output_write(OutputStream *output, const char *bytes, size_t length, Error *err)
{
    for (size_t done = 0; done < length;) {
        size_t nleft = length - done;
        ssize_t count;

        TRY(cancel_check(output->cancel, err));
        if (output->may_block)
            TRY(pipe_wait(output->fd, POLLOUT, output->cancel, err));

        /* A pipe that is ready takes this much without waiting. */
        count = file_write_some(output->fd, bytes + done,
                                output->may_block ? MIN(nleft, PIPE_BUF) : nleft, FILE_POSITION);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return cannot_write(output, err);
        done += (size_t)MAX(count, 0);
    }
    output->nwritten += length;
    begin_flush(output);
    return STATUS_OK;
}

static bool
copy_contents(int from, int to)
{
    char bytes[PIECE_BYTES];
    uint64_t offset = 0;

    for (;;) {
        ssize_t count = file_read_at(from, bytes, sizeof bytes, offset);

        if (count == 0)
            return fdatasync(to) == 0;
        if (count < 0 || !file_write_at(to, bytes, (size_t)count, offset))
            return false;
        offset += (uint64_t)count;
    }
}

/* Only root can give a file away, so another user's file is written over, once all is ready. */
static Status
overwrite_target(OutputStream *output, Error *err)
{
    int fd = open(output->target, O_WRONLY | O_TRUNC | O_CLOEXEC);

    if (fd < 0)
        return cannot_write(output, err);

    Status status = copy_contents(output->fd, fd) ? STATUS_OK : cannot_write(output, err);

    close(fd);
    return status;
}

Status
output_commit(OutputStream *output, Error *err)
{
    if (output->temporary == NULL)
        return STATUS_OK;

    /* A full disk may show only at the sync or the close. */
    if (fdatasync(output->fd) != 0)
        return cannot_write(output, err);
    if (output->overwrites_target)
        return overwrite_target(output, err);
    output->owns_fd = false;
    if (process_close(output->fd) != 0 || rename(output->temporary, output->target) != 0)
        return cannot_write(output, err);
    output->temporary = NULL;
    return file_sync_directory(output->target) ? STATUS_OK : cannot_write(output, err);
}
