/* Buffering fields, and replacing the target file. */
#include "storage/csv/output.h"

#include "shm/latch.h"
#include "storage/csv/field.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (256 * KIB)
#define CANCEL_CHECK_MS 20

struct CsvOutput {
    const char *name;
    CsvOptions options;
    Cancel cancel;
    MemoryContext *memory;
    int fd;
    bool owns_fd, may_block;
    const char *target, *temporary; /* NULL unless a file is to be replaced */
    char *bytes;
    size_t length, capacity;
};

static Status
cannot_write(const CsvOutput *output, Error *err)
{
    return error_from_errno(err, errno, "cannot write %.300s", output->name);
}

static void
abandon(void *argument)
{
    CsvOutput *output = argument;

    if (output->owns_fd)
        close(output->fd);
    if (output->temporary != NULL)
        unlink(output->temporary);
}

/* `existing` describes the file to replace, or is NULL. */
static Status
open_temporary(CsvOutput *output, const char *path, const struct stat *existing, Error *err)
{
    char resolved[PATH_MAX];
    const char *temporary, *slash;

    /* A link stays a link, and a file that may not be written is not replaced either. */
    if (existing != NULL && (realpath(path, resolved) == NULL || access(path, W_OK) != 0))
        return cannot_write(output, err);
    path = existing != NULL ? resolved : path;
    slash = strrchr(path, '/');
    TRY_ALLOC(output->target, context_copy_text(output->memory, path, strlen(path)));
    TRY_ALLOC(temporary, context_printf(output->memory, "%.*s.sheaf-%x-%" PRIx64 ".tmp",
                                        slash != NULL ? (int)(slash + 1 - path) : 0, path,
                                        (unsigned)gettid(), clock_now_ns()));
    output->fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      existing != NULL ? existing->st_mode & 0777 : 0666);
    if (output->fd < 0)
        return cannot_write(output, err);
    output->owns_fd = true;
    output->temporary = temporary;
    if (existing != NULL && fchmod(output->fd, existing->st_mode & 0777) != 0)
        return cannot_write(output, err);
    return STATUS_OK;
}

/* These name a descriptor, whatever kind of file stands behind it. */
static bool
names_descriptor(const char *path)
{
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
           strncmp(path, "/proc/self/fd/", 14) == 0;
}

static Status
open_target(CsvOutput *output, const char *path, Error *err)
{
    struct stat status;

    if (path != NULL && strcmp(path, "/dev/stdout") != 0) {
        if (stat(path, &status) != 0)
            return open_temporary(output, path, NULL, err);
        if (S_ISREG(status.st_mode) && !names_descriptor(path))
            return open_temporary(output, path, &status, err);
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        output->owns_fd = output->fd >= 0;
    }
    if (output->fd < 0 || fstat(output->fd, &status) != 0)
        return cannot_write(output, err);
    output->may_block = !S_ISREG(status.st_mode);
    return STATUS_OK;
}

static Status
check_options(const CsvOptions *options, Error *err)
{
    if (options->encoding > CSV_UTF8 || options->has_skip)
        return FAIL(err, STATUS_ERROR, "COPY TO writes UTF-8, and skips nothing");
    for (uint32_t i = 0; i < options->null.length; i++) {
        char c = options->null.bytes[i];

        if (c == options->delimiter || c == '"' || c == '\r' || c == '\n')
            return FAIL(err, STATUS_ERROR,
                        "the text for NULL cannot hold the delimiter, a quote or a line break");
    }
    return csv_options_check_copy(options, err);
}

Status
csv_output_open(const char *path, const CsvOptions *options, Cancel cancel, MemoryContext *memory,
                CsvOutput **opened, Error *err)
{
    CsvOutput *output;

    TRY_NEW(output, memory);
    *output = (CsvOutput){path != NULL ? path : "standard output",
                          *options,
                          cancel,
                          memory,
                          .fd = STDOUT_FILENO,
                          .capacity = BUFFER_BYTES};
    if (options->delimiter == '\0')
        output->options.delimiter = ',';
    TRY(check_options(&output->options, err));
    TRY_NEW_DIRTY(output->bytes, output->capacity, memory);
    TRY(context_defer(memory, abandon, output));
    *opened = output;
    return open_target(output, path, err);
}

static Status
flush(CsvOutput *output, Error *err)
{
    for (size_t done = 0; done < output->length;) {
        struct pollfd writable = {.fd = output->fd, .events = POLLOUT};
        size_t nleft = output->length - done;
        ssize_t count;

        TRY(cancel_check(output->cancel, err));
        if (output->may_block && poll(&writable, 1, CANCEL_CHECK_MS) <= 0)
            continue;

        /* A pipe that is ready takes this much without waiting. */
        count = write(output->fd, output->bytes + done,
                      output->may_block ? MIN(nleft, PIPE_BUF) : nleft);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return cannot_write(output, err);
        done += (size_t)MAX(count, 0);
    }
    output->length = 0;
    return STATUS_OK;
}

Status
csv_output_field(CsvOutput *output, Value value, bool ends_record, Error *err)
{
    size_t room_bytes = csv_field_room(value, &output->options) + 1;
    char *end;

    if (output->length + room_bytes > output->capacity)
        TRY(flush(output, err));
    if (room_bytes > output->capacity) {
        TRY_ALLOC(output->bytes,
                  context_resize(output->memory, output->bytes, output->capacity, room_bytes));
        output->capacity = room_bytes;
    }
    end = csv_write_field(value, &output->options, output->bytes + output->length);
    *end++ = ends_record ? '\n' : output->options.delimiter;
    output->length = (size_t)(end - output->bytes);
    return STATUS_OK;
}

Status
csv_output_commit(CsvOutput *output, Error *err)
{
    TRY(flush(output, err));
    if (output->temporary == NULL)
        return STATUS_OK;

    /* A full disk may show only at the sync or the close. */
    if (fdatasync(output->fd) != 0)
        return cannot_write(output, err);
    output->owns_fd = false;
    if (close(output->fd) != 0 || rename(output->temporary, output->target) != 0)
        return cannot_write(output, err);
    output->temporary = NULL;
    return STATUS_OK;
}
