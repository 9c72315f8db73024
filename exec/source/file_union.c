/*
 * union_by_name: files whose columns differ, read as one table. It works for any format.
 *
 * Each file is bound as a source of its own, a part. The table has every name that some part has,
 * and a part gives NULL for those that it lacks. Where parts disagree on a column's type, they are
 * bound again with one that suits all, so that 01234 and 56789 both stay text as they were typed.
 *
 * A morsel is a whole part, which one thread scans from start to finish.
 */
#include "exec/source/files.h"

#include "exec/source/calls.h"
#include "storage/source/columns.h"

#include <stdatomic.h>

#define MAX_PARTS_WITH_NOTICES 5
#define ABSENT UINT32_MAX

typedef struct UnionPart {
    const char *path;
    const Source *source;
    uint32_t *targets; /* the table's column for each of its own */
} UnionPart;

typedef struct FileUnion {
    UnionPart *parts;
    uint32_t nparts;
    SourceColumn *columns;
    uint32_t ncolumns;
} FileUnion;

typedef struct UnionScan {
    SourceScan scan;
    _Atomic uint32_t nclaimed; /* of the parts; each thread adds one when it needs another */
} UnionScan;

typedef struct UnionCursor {
    SourceCursor cursor;
    uint32_t part;
    SourceCursor *inner;   /* on that part; NULL before the first */
    Batch batch;           /* which it fills */
    uint32_t *own_columns; /* the part's number for each column of the table, or ABSENT */
} UnionCursor;

/* ---- Scanning ---- */

static Status
union_start(SourceScan *scan, Error *err)
{
    (void)err;
    scan->nmorsels = ((const FileUnion *)scan->source->state)->nparts;
    return STATUS_OK;
}

static Status
start_part(const SourceScan *whole, const UnionPart *part, MemoryContext *memory,
           SourceScan **started, Error *err)
{
    const Source *source = part->source;
    SourceScan *scan;
    bool *is_wanted;

    TRY_ALLOC(scan, context_alloc_zero(memory, MAX(source->methods->scan_bytes, sizeof *scan)));
    *scan = *whole;
    scan->source = source;
    scan->memory = memory;
    scan->nmorsels = 1;
    scan->owner_columns = part->targets;
    TRY_NEW_DIRTY(is_wanted, source->ncolumns, memory);
    TRY_NEW_DIRTY(scan->domains, source->ncolumns, memory);
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        is_wanted[i] = whole->is_wanted[part->targets[i]];
        scan->domains[i] = domain_of_types(source->columns[i].types);
    }
    scan->is_wanted = is_wanted;
    *started = scan;
    return source->methods->start != NULL ? source->methods->start(scan, err) : STATUS_OK;
}

static Status
open_part(UnionCursor *self, const UnionPart *part, Error *err)
{
    const SourceMethods *methods = part->source->methods;
    uint32_t ntargets = self->cursor.scan->source->ncolumns;
    MemoryContext *memory;
    SourceCursor *inner;
    SourceScan *scan;

    TRY_ALLOC(memory, context_create(self->cursor.memory, CONTEXT_ASET, "file of a union"));
    TRY(start_part(self->cursor.scan, part, memory, &scan, err));
    TRY_NEW_DIRTY(self->own_columns, ntargets, memory);
    for (uint32_t i = 0; i < ntargets; i++)
        self->own_columns[i] = ABSENT;
    for (uint32_t i = 0; i < part->source->ncolumns; i++)
        self->own_columns[part->targets[i]] = i;
    self->batch.ncolumns = part->source->ncolumns;
    TRY_NEW_ARRAY(self->batch.columns, self->batch.ncolumns, memory);
    TRY_ALLOC(inner, context_alloc_zero(memory, MAX(methods->cursor_bytes, sizeof *inner)));
    *inner = (SourceCursor){scan, memory, .is_done = scan->nmorsels == 0};
    self->inner = inner;
    if (methods->open != NULL)
        return methods->open(inner, err);
    if (methods->fetch != NULL)
        return STATUS_OK;
    return vector_buffers_create(&inner->buffers, self->batch.ncolumns, scan->vector_size, memory);
}

static Status
close_part(UnionCursor *self, Error *err)
{
    SourceScan *scan = self->inner->scan;

    if (scan->source->methods->finish != NULL)
        TRY(scan->source->methods->finish(scan, err));
    self->cursor.ngroups_skipped += self->inner->ngroups_skipped;
    context_delete(scan->memory);
    self->inner = NULL;
    return STATUS_OK;
}

static Status
union_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    UnionCursor *self = (UnionCursor *)cursor;
    const FileUnion *files = cursor->scan->source->state;
    const UnionPart *part;

    while (self->inner == NULL || self->inner->is_done) {
        if (self->inner != NULL)
            TRY(close_part(self, err));
        self->part = atomic_fetch_add(&((UnionScan *)cursor->scan)->nclaimed, 1);
        cursor->is_done = self->part >= files->nparts;
        if (cursor->is_done)
            return STATUS_OK;
        if (!source_skips_file(cursor->scan, files->parts[self->part].path))
            TRY(open_part(self, &files->parts[self->part], err));
    }
    part = &files->parts[self->part];
    self->batch.nrows = 0;
    TRY(part->source->methods->next(self->inner, &self->batch, err));
    batch->nrows = self->batch.nrows;
    batch->morsel = self->part;
    cursor->path = part->path;
    return STATUS_OK;
}

static Status
union_fetch(SourceCursor *cursor, uint32_t column, const uint32_t *rows, uint32_t nrows,
            VectorBuffer *buffer, Vector *vector, Error *err)
{
    UnionCursor *self = (UnionCursor *)cursor;

    if (self->own_columns[column] != ABSENT)
        return source_fetch(self->inner, &self->batch, self->own_columns[column], rows, nrows,
                            buffer, vector, err);
    *vector = vector_all_null();
    return STATUS_OK;
}

static const SourceMethods UNION_METHODS = {
    .label = "Foreign Scan",
    .traits = SOURCE_REPEATABLE | SOURCE_READS_FILES,
    .scan_bytes = sizeof(UnionScan),
    .cursor_bytes = sizeof(UnionCursor),
    .start = union_start,
    .next = union_next,
    .fetch = union_fetch,
};

/* ---- Binding ---- */

/* The types of all columns are confirmed now, since the table's are chosen by them. */
static Status
bind_part(const SourceMethods *reader, SourceRequest request, SourceCheck check, UnionPart *part,
          Error *err)
{
    Source *guess;
    bool *all;

    request.path = part->path;
    request.matches = NULL;
    request.is_part_of_union = true;
    TRY(source_bind(reader, &request, &guess, err));
    part->source = guess;
    if (reader->confirm == NULL)
        return STATUS_OK;
    TRY_NEW_DIRTY(all, guess->ncolumns, request.memory);
    check.is_named = memset(all, true, guess->ncolumns);
    return reader->confirm(guess, &check, &part->source, err);
}

static bool
have_same_type(const SourceColumn *a, const SourceColumn *b)
{
    return strcmp(a->declared_type != NULL ? a->declared_type : "",
                  b->declared_type != NULL ? b->declared_type : "") == 0;
}

/* Widen a column of the table so that it suits one more part's. */
static void
widen_type(SourceColumn *column, const SourceColumn *other)
{
    if (other->is_type_unknown || (!column->is_type_unknown && have_same_type(column, other)))
        return;
    column->date_example = column->is_type_unknown ? other->date_example : NULL;
    if (column->is_type_unknown) {
        column->declared_type = other->declared_type;
        column->affinity = other->affinity;
        column->is_type_unknown = false;
    } else if (column->affinity < AFFINITY_NUMERIC || other->affinity < AFFINITY_NUMERIC) {
        column->declared_type = "TEXT";
        column->affinity = AFFINITY_TEXT;
    } else if (column->affinity == AFFINITY_NUMERIC || other->affinity == AFFINITY_NUMERIC) {
        column->declared_type = "NUMERIC";
        column->affinity = AFFINITY_NUMERIC;
    } else if (other->affinity == AFFINITY_REAL) {
        column->declared_type = "REAL";
        column->affinity = AFFINITY_REAL;
    }
}

/* Match a part's columns with the table's, and add those that are new. */
static Status
merge_columns(FileUnion *files, UnionPart *part, MemoryContext *memory, Error *err)
{
    TRY_NEW_DIRTY(part->targets, part->source->ncolumns, memory);
    for (uint32_t i = 0; i < part->source->ncolumns; i++) {
        const SourceColumn *own = &part->source->columns[i];
        uint32_t target = source_find_column(files->columns, files->ncolumns, own->name);

        if (target == SOURCE_MAX_COLUMNS)
            return FAIL(err, STATUS_TOO_BIG, "the files have more than %d columns",
                        SOURCE_MAX_COLUMNS);
        if (target == files->ncolumns) {
            SourceColumn added = {own->name,
                                  MAY_BE_NULL,
                                  own->role,
                                  own->declared_type,
                                  own->affinity,
                                  .is_type_unknown = own->is_type_unknown,
                                  .date_example = own->date_example};

            TRY_APPEND(files->columns, files->ncolumns, added, memory);
        }
        widen_type(&files->columns[target], own);
        part->targets[i] = target;
    }
    return STATUS_OK;
}

/* Bind a part again if the table's types are not its own. */
static Status
conform_part(const FileUnion *files, UnionPart *part, SourceRequest request,
             const SourceCheck *check, Error *err)
{
    const Source *first = part->source;
    SourceColumn *changed = NULL;

    for (uint32_t i = 0; i < first->ncolumns; i++) {
        const SourceColumn *own = &first->columns[i], *common = &files->columns[part->targets[i]];

        if (own->is_type_unknown ? own->affinity != common->affinity : !have_same_type(own, common))
            TRY_APPEND(changed, request.nretyped, *common, request.memory);
    }
    if (changed == NULL)
        return STATUS_OK;
    request.retyped = changed;
    TRY(bind_part(first->methods, request, *check, part, err));
    if (part->source->ncolumns != first->ncolumns)
        return FAIL(err, STATUS_ERROR, "%.300s changed while it was read", part->path);
    return STATUS_OK;
}

/* A format need not follow `retyped`. The column then has no type, and its values keep theirs. */
static void
admit_part_types(FileUnion *files, const UnionPart *part)
{
    for (uint32_t i = 0; i < part->source->ncolumns; i++) {
        const SourceColumn *own = &part->source->columns[i];
        SourceColumn *common = &files->columns[part->targets[i]];

        common->types |= own->types;
        if (own->affinity != common->affinity) {
            common->declared_type = NULL;
            common->affinity = AFFINITY_BLOB;
        }
    }
}

static Status
gather_notices(const FileUnion *files, MemoryContext *memory, const char **all)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < files->nparts && count <= MAX_PARTS_WITH_NOTICES; i++) {
        const char *notice = files->parts[i].source->notice;

        if (notice == NULL || (*all != NULL && strstr(*all, notice) != NULL))
            continue;
        if (count++ == MAX_PARTS_WITH_NOTICES)
            notice = "the notices of further files are left out";
        if (*all != NULL)
            TRY_ALLOC(notice, context_printf(memory, "%s\n%s", *all, notice));
        *all = notice;
    }
    return STATUS_OK;
}

Status
file_union_bind(const SourceMethods *reader, const SourceRequest *request, const SourceCheck *check,
                const InputFiles *inputs, Source **source, Error *err)
{
    MemoryContext *memory = request->memory;
    uint32_t npaths = inputs->count;
    FileUnion *files;
    Source *whole;

    TRY_NEW(files, memory);
    TRY_NEW_ARRAY(files->parts, npaths, memory);
    files->nparts = npaths;
    for (uint32_t i = 0; i < npaths; i++) {
        files->parts[i].path = inputs->paths[i];
        TRY(bind_part(reader, *request, *check, &files->parts[i], err));
        TRY(merge_columns(files, &files->parts[i], memory, err));
    }
    TRY_NEW(whole, memory);
    *whole = (Source){&UNION_METHODS,
                      files,
                      files->ncolumns,
                      files->columns,
                      .row_work = files->parts[0].source->row_work,
                      .name = request->path};
    TRY(gather_notices(files, memory, &whole->notice));
    for (uint32_t i = 0; i < npaths; i++)
        TRY(conform_part(files, &files->parts[i], *request, check, err));
    for (uint32_t i = 0; i < npaths; i++) {
        admit_part_types(files, &files->parts[i]);
        whole->nrows += files->parts[i].source->nrows;
    }
    *source = whole;
    return STATUS_OK;
}
