/* The columns of a Parquet source, and what the planner may guess of them. */
#include "storage/formats/parquet/source/bind.h"

#include "storage/formats/format.h"
#include "storage/formats/parquet/footer.h"
#include "storage/source/columns.h"

#include <math.h>

/* Decoding a value costs about as much as scanning this many rows of a table. */
#define VALUE_WORK 2

/* What an entry of a dictionary takes in the file, if nothing says how many there are. */
#define GUESSED_ENTRY_BYTES 8

/* With fewer distinct values than this share of a row group, the others likely have the same. */
#define MAX_SHARE_OF_REPEATING 0.25

static Status
read_options(const SourceRequest *request, ParquetBound *bound, Error *err)
{
    for (uint32_t i = 0; i < request->noptions; i++) {
        const SourceOption *option = &request->options[i];

        if (source_option_is(option, "binary_as_string"))
            TRY(source_option_switch(option, &bound->binary_as_string, err));
        else if (!source_option_is(option, "format"))
            return FAIL_AT(
                err, option->offset,
                "reading Parquet has no option %.64s; there are filename, union_by_name, "
                "hive_partitioning and binary_as_string",
                option->name);
    }
    return STATUS_OK;
}

SourceColumn
parquet_describe_field(const ParquetField *field)
{
    static const uint8_t affinities[] = {[TYPE_INTEGER] = AFFINITY_INTEGER,
                                         [TYPE_REAL] = AFFINITY_REAL,
                                         [TYPE_TEXT] = AFFINITY_TEXT,
                                         [TYPE_BLOB] = AFFINITY_BLOB,
                                         [TYPE_NULL] = AFFINITY_BLOB};
    const LeafType *leaf = &field->type;
    ValueType type = field_is_nested(field) ? TYPE_TEXT : leaf->value_type;
    SourceColumn column = {field->name, 1U << type | MAY_BE_NULL, .declared_type = "TEXT",
                           .affinity = affinities[type], .is_type_unknown = type == TYPE_NULL};

    if (field_is_nested(field))
        return column;
    column.declared_type = leaf->declared_type;
    if (leaf_is(leaf, FOREIGN_DATE))
        column.date_example = "YYYY-MM-DD";
    if (leaf_is(leaf, FOREIGN_TIMESTAMP))
        column.date_example = "YYYY-MM-DD HH:MM:SS";
    return column;
}

/* ---- Estimates ---- */

/* What the chunks of a column say together. */
typedef struct ColumnSurvey {
    double min, max; /* of integers, or of days */
    double most_distinct, all_distinct;
    bool lacks_bounds;
} ColumnSurvey;

static void
survey_chunk(ColumnSurvey *survey, const ChunkMetadata *chunk, const LeafType *type)
{
    double nvalues = (double)chunk->place.nvalues, ndistinct = nvalues;
    ChunkBounds bounds;

    /* A writer that gives up on a dictionary leaves it small beside the rest of the chunk. */
    if (chunk->ndistinct <= chunk->place.nvalues)
        ndistinct = (double)chunk->ndistinct;
    else if (chunk->dictionary_bytes > 0 && (double)chunk->uncompressed_bytes < 3 * nvalues)
        ndistinct = fmin(nvalues, (double)chunk->dictionary_bytes / GUESSED_ENTRY_BYTES);
    survey->all_distinct += ndistinct;
    if (ndistinct > MAX_SHARE_OF_REPEATING * nvalues)
        survey->most_distinct = INFINITY;
    survey->most_distinct = fmax(survey->most_distinct, ndistinct);
    if (type->value_type != TYPE_INTEGER || !chunk_find_bounds(chunk, type, &bounds)) {
        survey->lacks_bounds |= chunk->nnulls != chunk->place.nvalues;
        return;
    }
    survey->min = fmin(survey->min, (double)bounds.min.integer);
    survey->max = fmax(survey->max, (double)bounds.max.integer);
}

/* Other files are taken to be like the first, but for their bounds. */
static Status
estimate(const ParquetBound *bound, ParquetFooter *footer, SourceColumn *columns, Source *source,
         Error *err)
{
    const ParquetField *fields = bound->schema->root.children;
    ColumnSurvey *surveys;

    TRY_NEW_DIRTY(surveys, source->ncolumns, footer->memory);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        surveys[i] = (ColumnSurvey){.min = INFINITY, .max = -INFINITY};
    for (;;) {
        TRY(parquet_footer_next_group(footer, bound->schema, err));
        if (footer->nrows == 0)
            break;
        source->nrows += (double)footer->nrows * bound->files.count;
        for (uint32_t i = 0; i < source->ncolumns; i++) {
            if (!field_is_nested(&fields[i]))
                survey_chunk(&surveys[i], &footer->chunks[fields[i].first_leaf], &fields[i].type);
        }
    }
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        const ColumnSurvey *survey = &surveys[i];

        columns[i].ndistinct =
            fmin(survey->most_distinct, survey->all_distinct * bound->files.count);
        if (survey->lacks_bounds || survey->min > survey->max || bound->files.count > 1)
            continue;
        columns[i].min = survey->min;
        columns[i].max = survey->max;
        columns[i].ndistinct = fmin(columns[i].ndistinct, survey->max - survey->min + 1);
    }
    if (bound->files.count == 1)
        source->nrows = fmax(source->nrows, 1);
    return STATUS_OK;
}

/* ---- Binding ---- */

/* COPY FROM matches columns by name if the file has all the table's, and else by position. */
static Status
order_for_table(const SourceRequest *request, ParquetBound *bound, Source *source)
{
    uint32_t count = source->ncolumns, *fields;
    SourceColumn *ordered;

    TRY_NEW_DIRTY(fields, count, request->memory);
    TRY_NEW_DIRTY(ordered, count, request->memory);
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = source_find_column(source->columns, count, request->columns[i].name);
        if (fields[i] == count)
            return STATUS_OK;
        ordered[i] = source->columns[fields[i]];
    }
    bound->fields = fields;
    source->columns = ordered;
    return STATUS_OK;
}

/* Where this file has only NULLs, others may have values: those of its pattern, or of its union. */
static void
choose_unknown_type(const SourceRequest *request, const ParquetBound *bound, SourceColumn *column)
{
    uint32_t retyped = source_find_column(request->retyped, request->nretyped, column->name);

    if (bound->files.count > 1)
        column->types = MAY_BE_ANY;
    if (retyped < request->nretyped) {
        column->declared_type = request->retyped[retyped].declared_type;
        column->affinity = request->retyped[retyped].affinity;
    }
}

static Status
describe_first_file(const SourceRequest *request, ParquetBound *bound, MemoryContext *scratch,
                    Source *source, Error *err)
{
    SourceColumn *columns;
    ParquetFooter footer;
    ParquetFile *file;

    TRY(parquet_file_open(&bound->files, 0, NULL, scratch, &file, err));
    TRY(parquet_footer_read(file, scratch, &footer, err));
    TRY(parquet_schema_read(file, footer.encoded_schema, bound->binary_as_string, bound->memory,
                            &bound->schema, err));
    source->ncolumns = bound->schema->root.nchildren;
    if (source->ncolumns == 0)
        return FAIL(err, STATUS_ERROR, "%s has no columns", file->name);
    TRY_NEW_DIRTY(columns, source->ncolumns, bound->memory);
    TRY_NEW_DIRTY(bound->fields, source->ncolumns, bound->memory);
    TRY_NEW_ARRAY(bound->calendars, source->ncolumns, bound->memory);
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        bound->fields[i] = i;
        columns[i] = parquet_describe_field(&bound->schema->root.children[i]);
    }
    TRY(source_make_names_unique(columns, source->ncolumns, bound->memory));
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        if (columns[i].is_type_unknown)
            choose_unknown_type(request, bound, &columns[i]);
    }
    source->columns = columns;
    return estimate(bound, &footer, columns, source, err);
}

Status
parquet_bind(const SourceRequest *request, Source *source, Error *err)
{
    MemoryContext *scratch;
    ParquetBound *bound;
    Status status;

    TRY_NEW(bound, request->memory);
    bound->memory = request->memory;
    bound->is_part_of_union = request->is_part_of_union;
    source->state = bound;
    TRY(read_options(request, bound, err));
    TRY(source_find_files(request, &bound->files, err));
    TRY_ALLOC(scratch, context_create(request->memory, CONTEXT_ASET, "Parquet footer"));
    status = describe_first_file(request, bound, scratch, source, err);
    context_delete(scratch);
    TRY(status);
    source->name = request->path != NULL ? request->path : "-";
    source->row_work = source->ncolumns * VALUE_WORK;
    if (request->ncolumns == source->ncolumns && !request->is_column_order_fixed)
        return order_for_table(request, bound, source);
    return STATUS_OK;
}
