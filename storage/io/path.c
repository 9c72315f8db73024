/* Expanding paths, and reading what they say. */
#include "storage/io/path.h"

#include "storage/io/compression.h"
#include "storage/value/ascii.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

Status
path_expand_home(const char **path, MemoryContext *memory)
{
    const char *home = *path != NULL && strncmp(*path, "~/", 2) == 0 ? getenv("HOME") : NULL;

    if (home != NULL)
        TRY_ALLOC(*path, context_printf(memory, "%s%s", home, *path + 1));
    return STATUS_OK;
}

static Status
keep_matches(const glob_t *matches, MemoryContext *memory, const char *const **paths, Error *err)
{
    const char **copies;

    TRY_NEW_DIRTY(copies, matches->gl_pathc, memory);
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        const char *path = matches->gl_pathv[i];
        struct stat status;

        if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
            return FAIL(err, STATUS_ERROR, "%.300s is a pipe, which a pattern cannot name", path);
        TRY_ALLOC(copies[i], context_copy_text(memory, path, strlen(path)));
    }
    *paths = copies;
    return STATUS_OK;
}

Status
path_expand_pattern(const char *pattern, MemoryContext *memory, const char *const **paths,
                    uint32_t *npaths, Error *err)
{
    glob_t matches;
    Status status = glob(pattern, 0, NULL, &matches) == 0
                        ? keep_matches(&matches, memory, paths, err)
                        : FAIL(err, STATUS_CANNOT_OPEN, "no file matches %.300s", pattern);

    *npaths = (uint32_t)matches.gl_pathc;
    globfree(&matches);
    return status;
}

int
path_descriptor(const char *path)
{
    static const char STANDARD[][12] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char FOLDERS[][15] = {"/dev/fd/", "/proc/self/fd/"};

    for (size_t fd = 0; fd < LENGTH_OF(STANDARD); fd++) {
        if (strcmp(path, STANDARD[fd]) == 0)
            return (int)fd;
    }
    for (size_t i = 0; i < LENGTH_OF(FOLDERS); i++) {
        size_t length = strlen(FOLDERS[i]);
        char *end;

        if (strncmp(path, FOLDERS[i], length) != 0 || !ascii_is_digit(path[length]))
            continue;
        long fd = strtol(path + length, &end, 10);

        return *end == '\0' && fd <= INT32_MAX ? (int)fd : -1;
    }
    return -1;
}

bool
path_has_extension(const char *path, const char *extension)
{
    size_t length, nending = strlen(extension);

    compression_of_name(path, &length);
    return length >= nending && ascii_equal_nocase(path + length - nending, extension, nending);
}
