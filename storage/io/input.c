/* Two layers: the descriptor, and decompression above it. */
#include "storage/io/input.h"

#include "shm/base/process.h"
#include "storage/io/compression.h"
#include "storage/io/file.h"
#include "storage/io/path.h"
#include "storage/io/pipe.h"
#include "storage/io/sqlite_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (128 * KIB)
#define MAX_NAME_BYTES 160

struct InputStream {
    const char *name;
    Cancel cancel;
    int fd;
    bool owns_fd, may_block, has_ended;
    uint64_t offset; /* of the next read, or FILE_POSITION */
    uint64_t size_bytes;

    uint8_t first[COMPRESSION_MAGIC_BYTES];
    ByteReader unused; /* what was read into `first` or `compressed`, and is still to be used */

    Decompressor *decompressor; /* or NULL */
    uint8_t *compressed;
};

static Status
read_descriptor(InputStream *input, void *bytes, size_t nwanted, size_t *nread, Error *err)
{
    *nread = 0;
    while (*nread == 0 && !input->has_ended) {
        ssize_t count;

        TRY(cancel_check(input->cancel, err));
        if (input->may_block)
            TRY(pipe_wait(input->fd, POLLIN, input->cancel, err));
        count = file_read_some(input->fd, bytes, nwanted, input->offset);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return error_from_errno(err, errno, "cannot read %s", input->name);
        input->has_ended = count == 0;
        *nread = (size_t)MAX(count, 0);
    }
    if (input->offset != FILE_POSITION)
        input->offset += *nread;
    return STATUS_OK;
}

static Status
read_compressed(InputStream *input, void *bytes, size_t nwanted, size_t *nread, Error *err)
{
    ByteReader *unused = &input->unused;
    bool is_last;

    do {
        if (bytes_are_used_up(unused)) {
            TRY(read_descriptor(input, input->compressed, BUFFER_BYTES, nread, err));
            *unused = (ByteReader){input->compressed, .end = input->compressed + *nread};
        }
        is_last = bytes_are_used_up(unused);
        TRY(decompressor_run(input->decompressor, unused, bytes, nwanted, nread, err));
    } while (*nread == 0 && !is_last);
    return STATUS_OK;
}

Status
input_read(InputStream *input, void *bytes, size_t nwanted, size_t *nread, Error *err)
{
    ByteReader *unused = &input->unused;

    if (input->decompressor != NULL)
        return read_compressed(input, bytes, nwanted, nread, err);
    if (bytes_are_used_up(unused))
        return read_descriptor(input, bytes, nwanted, nread, err);
    *nread = MIN(nwanted, (size_t)(unused->end - unused->at));
    memcpy(bytes, unused->at, *nread);
    unused->at += *nread;
    return STATUS_OK;
}

static Status
detect_compression(InputStream *input, MemoryContext *memory, Error *err)
{
    size_t nfirst = 0, nread;
    Compression kind;

    while (nfirst < sizeof input->first && !input->has_ended) {
        TRY(read_descriptor(input, input->first + nfirst, sizeof input->first - nfirst, &nread,
                            err));
        nfirst += nread;
    }
    input->unused = (ByteReader){input->first, .end = input->first + nfirst};
    kind = compression_of_bytes(input->first);
    if (kind == COMPRESSION_NONE)
        return STATUS_OK;
    input->size_bytes = UINT64_MAX;
    TRY_NEW_DIRTY(input->compressed, BUFFER_BYTES, memory);
    return decompressor_create(kind, input->name, memory, &input->decompressor);
}

static void
close_input(void *argument)
{
    InputStream *input = argument;

    if (input->owns_fd)
        process_close(input->fd);
}

static void
open_path(InputStream *input, const char *path)
{
    int named = path_descriptor(path);

    /*
     * Opening /dev/stdin anew would rewind a file whose first lines the host has taken. It is read
     * from where it stands, and left there, so that it can be named again. A pipe has no position:
     * lseek() gives -1 for it, which is FILE_POSITION.
     */
    if (named == STDIN_FILENO) {
        input->offset = (uint64_t)lseek(STDIN_FILENO, 0, SEEK_CUR);
        return;
    }
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to a cancel. */
    input->fd = process_open(path, O_RDONLY | O_NONBLOCK, 0);
    input->owns_fd = input->fd >= 0;

    /* A socket cannot be opened by name. */
    if (input->fd < 0 && errno == ENXIO)
        input->fd = named;
}

static Status
open_descriptor(InputStream *input, const char *path, const int *copy, MemoryContext *memory,
                Error *err)
{
    struct stat status;

    TRY(context_defer(memory, close_input, input));
    input->name =
        path != NULL ? path + (strlen(path) - MIN(strlen(path), MAX_NAME_BYTES)) : "standard input";
    input->fd = copy != NULL ? *copy : STDIN_FILENO;
    input->offset = copy != NULL ? 0 : FILE_POSITION; /* others may be reading the copy too */
    if (copy == NULL && path != NULL) {
        TRY(file_check_not_sqlite(path, err));
        open_path(input, path);
    }
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return error_from_errno(err, errno, "cannot open %s", input->name);
    if (S_ISDIR(status.st_mode))
        return FAIL(err, STATUS_CANNOT_OPEN,
                    "%s is a folder; name its files by a pattern with their ending, such as *.csv "
                    "or **/*.parquet",
                    input->name);
    input->may_block = !S_ISREG(status.st_mode);

    /* The files of /proc claim to be empty. */
    input->size_bytes =
        input->may_block || status.st_size == 0 ? UINT64_MAX : (uint64_t)status.st_size;
    return STATUS_OK;
}

Status
input_open(const InputFiles *files, uint32_t number, Cancel cancel, MemoryContext *memory,
           InputStream **opened, Error *err)
{
    TRY_NEW(*opened, memory);
    (*opened)->cancel = cancel;
    TRY(open_descriptor(*opened, files->paths[number], files->copy, memory, err));
    return detect_compression(*opened, memory, err);
}

size_t
input_read_at(const InputStream *input, void *bytes, size_t nwanted, uint64_t offset)
{
    /* Standard input is read from where it stood, so its offsets are not the text's. */
    ssize_t count = input->fd != STDIN_FILENO ? file_read_at(input->fd, bytes, nwanted, offset) : 0;

    return (size_t)MAX(count, 0);
}

void
input_seek(InputStream *input, uint64_t offset)
{
    input->offset = offset;
    input->has_ended = false;
}

const char *
input_name(const InputStream *input)
{
    return input->name;
}

uint64_t
input_size_bytes(const InputStream *input)
{
    return input->size_bytes;
}

/* The bytes are copied as they come, so what is compressed stays so. */
static Status
copy_pipe(const char *path, int copy, Cancel cancel, MemoryContext *memory, Error *err)
{
    InputStream *input;
    uint64_t offset = 0;
    char *bytes;

    TRY_NEW(input, memory);
    TRY_NEW_DIRTY(bytes, BUFFER_BYTES, memory);
    input->cancel = cancel;
    TRY(open_descriptor(input, path, NULL, memory, err));
    while (!input->has_ended) {
        size_t nread;

        TRY(read_descriptor(input, bytes, BUFFER_BYTES, &nread, err));
        if (!file_write_at(copy, bytes, nread, offset))
            return error_from_errno(err, errno, "cannot keep a copy of %s in temp_directory",
                                    input->name);
        offset += nread;
    }
    return STATUS_OK;
}

static void
close_copy(void *fd)
{
    process_close(*(int *)fd);
}

static Status
make_copy(InputFiles *files, const char *directory, Cancel cancel, MemoryContext *memory,
          Error *err)
{
    MemoryContext *scratch;
    Status status;
    int *fd;

    TRY_NEW(fd, memory);
    *fd = file_create_nameless(directory);
    if (*fd < 0)
        return error_from_errno(err, errno, "cannot create a file in %s", directory);
    TRY(context_defer(memory, close_copy, fd));
    TRY_ALLOC(scratch, context_create(memory, CONTEXT_ASET, "pipe copy"));
    status = copy_pipe(files->paths[0], *fd, cancel, scratch, err);
    context_delete(scratch);
    files->copy = fd;
    return status;
}

Status
input_find_files(const char *path, const char *temp_directory, Cancel cancel, MemoryContext *memory,
                 InputFiles *files, Error *err)
{
    const char **only;
    struct stat status;

    TRY_NEW(only, memory);
    *files = (InputFiles){only, .count = 1};
    if (strcmp(path, "-") == 0)
        return make_copy(files, temp_directory, cancel, memory, err);
    TRY_ALLOC(*only, context_copy_text(memory, path, strlen(path)));
    if (stat(path, &status) != 0)
        return error_from_errno(err, errno, "cannot open %.300s", path);
    return S_ISREG(status.st_mode) ? STATUS_OK
                                   : make_copy(files, temp_directory, cancel, memory, err);
}
