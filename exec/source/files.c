/* Taking the options that every reader has out of a request, and acting on them. */
#include "exec/source/files.h"

#include "exec/pool.h"
#include "exec/source/path_columns.h"
#include "storage/formats/format.h"
#include "storage/io/path.h"

typedef struct FileOptions {
    const char *filename_column; /* or NULL */
    bool union_by_name, hive_partitioning;
    bool requires_folders; /* hive_partitioning was asked for, and is not just the default */
} FileOptions;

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

        if (source_option_is(option, "filename")) {
            TRY(read_filename(option, request->memory, &taken->filename_column, err));
        } else if (source_option_is(option, "union_by_name")) {
            TRY(source_option_switch(option, &taken->union_by_name, err));
        } else if (source_option_is(option, "hive_partitioning")) {
            TRY(source_option_switch(option, &taken->hive_partitioning, err));
            taken->requires_folders = taken->hive_partitioning;
        } else {
            others[nothers++] = *option;
        }
    }
    request->options = others;
    request->noptions = nothers;
    return STATUS_OK;
}

/* A path that is no pattern is left to the format, since it may be a pipe, which is read once. */
static Status
list_files(SourceRequest *request, const FileOptions *options, InputFiles *files, Error *err)
{
    const char *path = request->path;

    if (path_is_pattern(path)) {
        request->matches = files;
        return path_expand_pattern(path, options->hive_partitioning, request->memory, &files->paths,
                                   &files->count, err);
    }
    if (options->hive_partitioning && path_is_folder(path)) {
        request->matches = files;
        return path_list_folder(path, request->memory, &files->paths, &files->count, err);
    }
    TRY_ALLOC(files->paths, context_copy(request->memory, &path, sizeof path));
    files->count = 1;
    return STATUS_OK;
}

static FileOptions
default_options(const SourceMethods *reader)
{
    return (FileOptions){.hive_partitioning = !(reader->traits & SOURCE_IGNORES_FOLDERS)};
}

Status
file_source_bind(const SourceMethods *reader, const SourceRequest *request,
                 const SourceCheck *check, Source **source, Error *err)
{
    FileOptions options = default_options(reader);
    SourceRequest rest = *request;
    PathColumns paths = {0};

    TRY(path_expand_home(&rest.path, rest.memory));
    TRY(take_file_options(&rest, &options, err));
    TRY(list_files(&rest, &options, &paths.files, err));
    if (options.union_by_name && paths.files.count > 1 && !(reader->traits & SOURCE_UNITES_BY_NAME))
        TRY(file_union_bind(reader, &rest, check, &paths.files, source, err));
    else
        TRY(source_bind(reader, &rest, source, err));
    paths.filename_column = options.filename_column;
    if (options.hive_partitioning)
        TRY(path_columns_read_folders(&paths, options.requires_folders, rest.memory, err));
    if (paths.nfolders == 0 && paths.filename_column == NULL)
        return STATUS_OK;
    return path_columns_add(*source, &paths, rest.memory, err);
}

Status
file_source_bind_for_table(const SourceMethods *reader, const SourceRequest *request,
                           Source **source, Error *err)
{
    FileOptions options = default_options(reader);
    SourceRequest rest = *request;
    InputFiles files = {0};

    TRY(take_file_options(&rest, &options, err));
    if (rest.noptions < request->noptions)
        return FAIL(err, STATUS_ERROR,
                    "the options filename, union_by_name and hive_partitioning are not for COPY; "
                    "use INSERT ... SELECT from %s()",
                    reader->name);
    if (rest.path != NULL)
        TRY(list_files(&rest, &options, &files, err));
    return source_bind(reader, &rest, source, err);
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
    if (*confirmed == guess || guess->path_columns == NULL)
        return STATUS_OK;
    TRY_ALLOC(named, context_copy(check->memory, *confirmed, sizeof *named));
    *confirmed = named;
    TRY(path_columns_add(named, guess->path_columns, check->memory, err));

    /* A statement that does not read so far would take the same name for the folder. */
    if (named->path_columns->nfolders < guess->path_columns->nfolders)
        return FAIL(err, STATUS_ERROR,
                    "a key that appears late has the name of a key=value folder of %.300s; give "
                    "the option hive_partitioning => false",
                    guess->name);
    return STATUS_OK;
}
