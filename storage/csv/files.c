/* Expanding a pattern, and copying a pipe to a file without a name. */
#include "storage/csv/files.h"

#include "storage/csv/input.h"
#include "storage/csv/path.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (128 * KIB)

static void
close_copy(void *fd)
{
    close(*(int *)fd);
}

static Status
copy_text(const CsvRequest *request, const char *path, int fd, MemoryContext *memory, Error *err)
{
    CsvInput *input;
    size_t nread = 1;
    char *bytes;

    TRY(csv_input_open(path, NULL, request->options.encoding, request->cancel, memory, &input,
                       err));
    TRY_NEW_DIRTY(bytes, COPY_BYTES + CSV_INPUT_SLACK, memory);
    while (nread > 0) {
        TRY(csv_input_read(input, bytes, COPY_BYTES, &nread, err));
        for (size_t done = 0; done < nread;) {
            ssize_t count = write(fd, bytes + done, nread - done);

            if (count < 0 && errno != EINTR)
                return error_from_errno(err, errno, "cannot keep a copy of %s in temp_directory",
                                        csv_input_name(input));
            done += (size_t)MAX(count, 0);
        }
    }
    return STATUS_OK;
}

static Status
make_copy(const CsvRequest *request, MemoryContext *memory, CsvSource *source, Error *err)
{
    const char *directory = request->temp_directory != NULL ? request->temp_directory : "/tmp";
    MemoryContext *scratch;
    Status status;
    char *name;
    int *fd;

    TRY_NEW(fd, memory);
    TRY_ALLOC(name, context_printf(memory, "%s/sheaf-XXXXXX", directory));
    *fd = mkostemp(name, O_CLOEXEC);
    if (*fd < 0)
        return error_from_errno(err, errno, "cannot create a file in %s", directory);
    unlink(name);
    TRY(context_defer(memory, close_copy, fd));
    TRY_ALLOC(scratch, context_create(memory, CONTEXT_ASET, "CSV copy"));
    status = copy_text(request, source->path, *fd, scratch, err);
    context_delete(scratch);
    source->copy = fd;
    source->options.encoding = CSV_UTF8;
    return status;
}

static Status
keep_matches(const glob_t *matches, MemoryContext *memory, CsvSource *source)
{
    const char **paths;

    TRY_NEW_DIRTY(paths, matches->gl_pathc, memory);
    for (size_t i = 0; i < matches->gl_pathc; i++)
        TRY_ALLOC(paths[i],
                  context_copy_text(memory, matches->gl_pathv[i], strlen(matches->gl_pathv[i])));
    source->path = paths[0];
    source->more_paths = paths + 1;
    source->nmore_paths = (uint32_t)matches->gl_pathc - 1;
    return STATUS_OK;
}

Status
csv_find_files(const CsvRequest *request, MemoryContext *memory, CsvSource *source, Error *err)
{
    struct stat file;
    glob_t matches;
    Status status;

    if (strcmp(request->path, "-") == 0)
        return make_copy(request, memory, source, err);
    TRY_ALLOC(source->path, context_copy_text(memory, request->path, strlen(request->path)));
    TRY(csv_expand_home(&source->path, memory));
    if (stat(source->path, &file) == 0)
        return S_ISREG(file.st_mode) ? STATUS_OK : make_copy(request, memory, source, err);
    if (strpbrk(source->path, "*?[") == NULL)
        return error_from_errno(err, errno, "cannot open %.300s", source->path);
    if (glob(source->path, 0, NULL, &matches) == 0)
        status = keep_matches(&matches, memory, source);
    else
        status = FAIL(err, STATUS_CANNOT_OPEN, "no file matches %.300s", source->path);
    globfree(&matches);
    return status;
}
