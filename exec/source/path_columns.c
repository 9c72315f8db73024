/* Reading key=value folders, as Hive named them and as Spark, pyarrow and DuckDB write them. */
#include "exec/source/path_columns.h"

#include "storage/source/columns.h"
#include "storage/vector/hash.h"

/* So many digits always fit an INTEGER. */
#define MAX_DIGITS 18

/* One folder of a path. */
typedef struct KeyFolder {
    const char *key, *value, *end;
} KeyFolder;

/* Move on to the next folder that is named key=value. `folder->end` starts as the path. */
static bool
next_key_folder(KeyFolder *folder)
{
    for (const char *name = folder->end, *end; (end = strchr(name, '/')) != NULL; name = end + 1) {
        const char *equals = memchr(name, '=', (size_t)(end - name));

        if (equals != NULL && equals > name) {
            *folder = (KeyFolder){name, equals + 1, end};
            return true;
        }
    }
    return false;
}

/* Writers escape what a file's name cannot hold, as in %2F. The text ends in a NUL. */
static Status
unescape(const char *from, const char *end, MemoryContext *memory, Value *text)
{
    uint32_t length = 0;
    char *bytes;

    TRY_NEW_DIRTY(bytes, end - from + 1, memory);
    for (; from < end; from++) {
        bool is_escape = *from == '%' && end - from > 2 && ascii_hex_value(from[1]) >= 0 &&
                         ascii_hex_value(from[2]) >= 0;

        bytes[length++] =
            is_escape ? (char)(16 * ascii_hex_value(from[1]) + ascii_hex_value(from[2])) : *from;
        from += is_escape ? 2 : 0;
    }
    bytes[length] = '\0';
    *text = value_text(bytes, length);
    return STATUS_OK;
}

/* The value that a path gives to the key of `wanted`, by the innermost folder that has it. */
static Status
find_value(const char *path, const KeyFolder *wanted, MemoryContext *memory, Value *value,
           bool *is_found)
{
    size_t key_bytes = (size_t)(wanted->value - wanted->key); /* with its = */

    *is_found = false;
    for (KeyFolder folder = {.end = path}; next_key_folder(&folder);) {
        if (strncmp(folder.key, wanted->key, key_bytes) != 0)
            continue;
        *is_found = true;
        TRY(unescape(folder.value, folder.end, memory, value));
        if (strcmp(value->bytes, "__HIVE_DEFAULT_PARTITION__") == 0 ||
            strcmp(value->bytes, "NULL") == 0)
            *value = value_null();
    }
    return STATUS_OK;
}

/* A month such as 07 is a number, but a longer code such as 01234 needs its zero. */
static bool
spells_integer(Value text)
{
    const char *digits = text.bytes + (text.bytes[0] == '-');
    size_t ndigits = strspn(digits, "0123456789");

    return ndigits > 0 && ndigits <= MAX_DIGITS && digits + ndigits == text.bytes + text.length &&
           (digits[0] != '0' || ndigits <= 2);
}

static void
choose_type(FolderColumn *folder, uint32_t nfiles)
{
    SourceColumn *column = &folder->column;
    bool are_integers = true;

    for (uint32_t i = 0; i < nfiles; i++)
        are_integers &= folder->values[i].type == TYPE_NULL || spells_integer(folder->values[i]);
    column->declared_type = are_integers ? "INTEGER" : "TEXT";
    column->affinity = are_integers ? AFFINITY_INTEGER : AFFINITY_TEXT;
    for (uint32_t i = 0; i < nfiles; i++) {
        Value *value = &folder->values[i];

        if (are_integers && value->type != TYPE_NULL)
            *value = value_integer(value_to_integer(*value));
        column->types |= 1U << value->type;

        /* The files are sorted, so equal values mostly lie together. */
        column->ndistinct += i == 0 || value_compare(value[-1], *value, COLLATE_BINARY) != 0;
    }
}

static Status
read_folder(PathColumns *paths, const KeyFolder *key, bool is_required, MemoryContext *memory,
            Error *err)
{
    FolderColumn folder = {0};
    Value name;

    TRY(unescape(key->key, key->value - 1, memory, &name));
    folder.column.name = name.bytes;
    TRY_NEW_DIRTY(folder.values, paths->files.count, memory);
    for (uint32_t i = 0; i < paths->files.count; i++) {
        bool is_found;

        TRY(find_value(paths->files.paths[i], key, memory, &folder.values[i], &is_found));
        if (!is_found && is_required)
            return FAIL(err, STATUS_ERROR, "%.300s is in no folder %.64s=..., as other files are",
                        paths->files.paths[i], name.bytes);
        if (!is_found)
            return STATUS_OK;
    }
    choose_type(&folder, paths->files.count);
    TRY_APPEND(paths->folders, paths->nfolders, folder, memory);
    return STATUS_OK;
}

static uint32_t
hash_path(const char *path)
{
    return (uint32_t)hash_bytes(path, strlen(path), 0);
}

Status
path_columns_read_folders(PathColumns *paths, bool is_required, MemoryContext *memory, Error *err)
{
    for (KeyFolder key = {.end = paths->files.paths[0]}; next_key_folder(&key);)
        TRY(read_folder(paths, &key, is_required, memory, err));
    for (uint32_t i = 0; paths->nfolders > 0 && i < paths->files.count; i++)
        TRY(lookup_add(memory, &paths->numbers, hash_path(paths->files.paths[i])));
    return STATUS_OK;
}

static bool
has_column(const Source *source, const char *name)
{
    return source_find_column(source->columns, source->ncolumns, name) < source->ncolumns;
}

Status
path_columns_add(Source *source, const PathColumns *paths, MemoryContext *memory, Error *err)
{
    const char *filename = paths->filename_column;
    SourceColumn *columns;
    PathColumns *added;

    TRY_NEW_DIRTY(columns, source->ncolumns + paths->nfolders + 1, memory);
    source->columns = memcpy(columns, source->columns, source->ncolumns * sizeof *columns);
    TRY_ALLOC(added, context_copy(memory, paths, sizeof *paths));
    TRY_NEW_DIRTY(added->folders, paths->nfolders, memory);
    added->first = source->ncolumns;
    added->nfolders = 0;
    source->path_columns = added;
    for (uint32_t i = 0; i < paths->nfolders; i++) {
        if (has_column(source, paths->folders[i].column.name))
            continue;
        added->folders[added->nfolders++] = paths->folders[i];
        columns[source->ncolumns++] = paths->folders[i].column;
    }
    if (filename == NULL)
        return STATUS_OK;
    if (has_column(source, filename))
        return FAIL(
            err, STATUS_ERROR,
            "the file has a column %.64s already; give the option filename => 'another_name'",
            filename);
    columns[source->ncolumns++] =
        (SourceColumn){filename, MAY_BE_TEXT, .declared_type = "TEXT", .affinity = AFFINITY_TEXT};
    return STATUS_OK;
}

uint32_t
path_columns_find_file(const PathColumns *paths, const char *path)
{
    for (LookupScan scan = {.hash = hash_path(path)}; lookup_next(&paths->numbers, &scan);) {
        if (strcmp(paths->files.paths[scan.item], path) == 0)
            return scan.item;
    }
    assert(!"a format reads only the files that source_find_files() gives it");
    return 0;
}

Value
path_columns_value(const PathColumns *paths, const char *path, uint32_t column)
{
    uint32_t folder = column - paths->first;

    if (path == NULL)
        path = "-";
    if (folder == paths->nfolders)
        return value_text(path, (uint32_t)strlen(path));
    return paths->folders[folder].values[path_columns_find_file(paths, path)];
}
