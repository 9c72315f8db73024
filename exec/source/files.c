/* Taking the options filename and union_by_name out of a request, and acting on them. */
#include "exec/source/files.h"

#include "exec/pool.h"
#include "storage/io/path.h"
#include "storage/value/ascii.h"

#include <unistd.h>

typedef struct FileOptions {
    const char *filename_column; /* or NULL */
    bool union_by_name;
} FileOptions;

static bool
is_named(const char *name, const char *wanted)
{
    return ascii_is_word(name, strlen(name), wanted);
}

/* A value that is neither true nor false names the column. */
static Status
read_filename(const SourceOption *option, MemoryContext *memory, const char **column, Error *err)
{
    Value value = option->value;
    bool is_on;

    if (source_option_boolean(value, &is_on)) {
        *column = is_on ? "filename" : NULL;
        return STATUS_OK;
    }
    if (value.type != TYPE_TEXT || value.length == 0)
        return FAIL_AT(err, option->offset, "the option filename must be true, false or a name");
    TRY_ALLOC(*column, context_copy_text(memory, value.bytes, value.length));
    return STATUS_OK;
}

/* Leave in the request only the options that are the format's own. */
static Status
take_file_options(SourceRequest *request, FileOptions *taken, Error *err)
{
    SourceOption *others;
    uint32_t nothers = 0;

    TRY_NEW_DIRTY(others, request->noptions, request->memory);
    for (uint32_t i = 0; i < request->noptions; i++) {
        const SourceOption *option = &request->options[i];

        if (is_named(option->name, "filename"))
            TRY(read_filename(option, request->memory, &taken->filename_column, err));
        else if (!is_named(option->name, "union_by_name"))
            others[nothers++] = *option;
        else if (!source_option_boolean(option->value, &taken->union_by_name))
            return FAIL_AT(err, option->offset, "the option union_by_name must be true or false");
    }
    request->options = others;
    request->noptions = nothers;
    return STATUS_OK;
}

/* source_next() fills the column. */
static Status
add_filename_column(Source *source, const char *name, MemoryContext *memory, Error *err)
{
    SourceColumn *columns;

    TRY_NEW_DIRTY(columns, source->ncolumns + 1, memory);
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        columns[i] = source->columns[i];
        if (is_named(columns[i].name, name))
            return FAIL(
                err, STATUS_ERROR,
                "the file has a column %.64s already; give the option filename => 'another_name'",
                name);
    }
    columns[source->ncolumns++] =
        (SourceColumn){name, MAY_BE_TEXT, .declared_type = "TEXT", .affinity = AFFINITY_TEXT};
    source->columns = columns;
    source->has_filename_column = true;
    return STATUS_OK;
}

Status
file_source_bind(const SourceMethods *reader, const SourceRequest *request,
                 const SourceCheck *check, Source **source, Error *err)
{
    SourceRequest rest = *request;
    FileOptions options = {0};
    const char *pattern = request->path;
    InputFiles files = {0};

    TRY(take_file_options(&rest, &options, err));
    TRY(path_expand_home(&pattern, rest.memory));
    if (options.union_by_name && strpbrk(pattern, "*?[") != NULL && access(pattern, F_OK) != 0)
        TRY(path_expand_pattern(pattern, rest.memory, &files.paths, &files.count, err));
    if (files.count > 1)
        TRY(file_union_bind(reader, &rest, check, &files, source, err));
    else
        TRY(source_bind(reader, &rest, source, err));
    if (options.filename_column == NULL)
        return STATUS_OK;
    return add_filename_column(*source, options.filename_column, rest.memory, err);
}

static Status
run_threads(void *pool, uint32_t nthreads, WorkerFunction work, void *argument, Error *err)
{
    return parallel_run(&(Query){.pool = pool}, nthreads, work, argument, err);
}

SourceCheck
file_check_on(WorkerPool *pool, uint32_t max_threads, const FastPaths *paths)
{
    return (SourceCheck){.use_kernels = fast_path_take(paths, FAST_CSV_KERNELS),
                         .max_threads = max_threads,
                         .run_threads = run_threads,
                         .pool = pool};
}

Status
file_source_confirm(const Source *guess, const SourceCheck *check, const Source **confirmed,
                    Error *err)
{
    Source *named;

    TRY(guess->methods->confirm(guess, check, confirmed, err));
    if (*confirmed == guess || !guess->has_filename_column)
        return STATUS_OK;
    TRY_ALLOC(named, context_copy(check->memory, *confirmed, sizeof *named));
    *confirmed = named;
    return add_filename_column(named, guess->columns[guess->ncolumns - 1].name, check->memory, err);
}
