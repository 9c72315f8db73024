/* Buffering fields, and replacing the target file. */
#include "storage/csv/output.h"

#include "shm/latch.h"
#include "storage/csv/field.h"
#include "storage/csv/gzip.h"
#include "storage/csv/path.h"
#include "storage/file/magic.h"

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
    z_stream *gzip;                 /* NULL unless the name ends in .gz */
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
    if (existing != NULL && store_is_database(path))
        return FAIL(err, STATUS_ERROR, "%.300s is a sheaf database, which COPY will not replace",
                    path);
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
    if (options->encoding > CSV_UTF8 || options->has_skip || options->decimal_mark == ',' ||
        options->date_order != CSV_AS_IS)
        return FAIL(err, STATUS_ERROR, "COPY TO writes UTF-8, every row, and values as they are");
    for (uint32_t i = 0; i < options->null.length; i++) {
        char c = options->null.bytes[i];

        if (c == options->delimiter || c == '"' || c == '\r' || c == '\n')
            return FAIL(err, STATUS_ERROR,
                        "the text for NULL cannot hold the delimiter, a quote or a line break");
    }
    return csv_options_check_copy(options, err);
}

static bool
has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path);

    return length >= strlen(ending) && strcmp(path + length - strlen(ending), ending) == 0;
}

static Status
begin_gzip(CsvOutput *output)
{
    enum { MEMORY_LEVEL = 8 };

    TRY_NEW(output->gzip, output->memory);
    csv_give_zlib_memory(output->gzip, output->memory);
    return deflateInit2(output->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY) == Z_OK
               ? STATUS_OK
               : STATUS_NO_MEMORY;
}

/* A file must hold what its name promises. */
static Status
follow_name(CsvOutput *output, Error *err)
{
    static const char OTHERS[][9] = {".json", ".jsonl", ".parquet", ".xlsx"};
    const char *name = output->name;

    for (size_t i = 0; i < LENGTH_OF(OTHERS); i++) {
        if (has_ending(name, OTHERS[i]))
            return FAIL(err, STATUS_ERROR, "COPY TO writes only CSV, not %s", OTHERS[i]);
    }
    if (output->options.delimiter == '\0')
        output->options.delimiter =
            has_ending(name, ".tsv") || has_ending(name, ".tsv.gz") ? '\t' : ',';
    return has_ending(name, ".gz") ? begin_gzip(output) : STATUS_OK;
}

Status
csv_output_open(const char *path, const CsvOptions *options, Cancel cancel, MemoryContext *memory,
                CsvOutput **opened, Error *err)
{
    CsvOutput *output;

    TRY(csv_expand_home(&path, memory));
    TRY_NEW(output, memory);
    *output = (CsvOutput){path != NULL ? path : "standard output",
                          *options,
                          cancel,
                          memory,
                          .fd = STDOUT_FILENO,
                          .capacity = BUFFER_BYTES};
    TRY(follow_name(output, err));
    TRY(check_options(&output->options, err));
    TRY_NEW_DIRTY(output->bytes, output->capacity, memory);
    TRY(context_defer(memory, abandon, output));
    *opened = output;
    return open_target(output, path, err);
}

static Status
write_out(CsvOutput *output, const void *bytes, size_t length, Error *err)
{
    for (size_t done = 0; done < length;) {
        struct pollfd writable = {.fd = output->fd, .events = POLLOUT};
        size_t nleft = length - done;
        ssize_t count;

        TRY(cancel_check(output->cancel, err));
        if (output->may_block && poll(&writable, 1, CANCEL_CHECK_MS) <= 0)
            continue;

        /* A pipe that is ready takes this much without waiting. */
        count = write(output->fd, (const char *)bytes + done,
                      output->may_block ? MIN(nleft, PIPE_BUF) : nleft);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return cannot_write(output, err);
        done += (size_t)MAX(count, 0);
    }
    return STATUS_OK;
}

static Status
flush(CsvOutput *output, bool is_last, Error *err)
{
    z_stream *gzip = output->gzip;
    size_t length = output->length;
    uint8_t packed[16 * KIB];

    output->length = 0;
    if (gzip == NULL)
        return write_out(output, output->bytes, length, err);
    gzip->next_in = (uint8_t *)output->bytes;
    gzip->avail_in = (uInt)length;
    do {
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        deflate(gzip, is_last ? Z_FINISH : Z_NO_FLUSH);
        TRY(write_out(output, packed, sizeof packed - gzip->avail_out, err));
    } while (gzip->avail_out == 0);
    return STATUS_OK;
}

Status
csv_output_field(CsvOutput *output, Value value, bool ends_record, Error *err)
{
    size_t room_bytes = csv_field_room(value, &output->options) + 1;
    char *end;

    if (output->length + room_bytes > output->capacity)
        TRY(flush(output, false, err));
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
    TRY(flush(output, true, err));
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
