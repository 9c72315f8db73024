/* CSV as a FileFormat: binding a file to be read, whose columns may be declared, or written. */
#include "storage/formats/format.h"

#include "storage/formats/csv/infer/infer.h"
#include "storage/formats/csv/source/scan.h"
#include "storage/formats/csv/write/writer.h"

/* Parsing a field costs about as much as scanning this many rows of a table. */
#define FIELD_WORK 20

static Status
read_options(const SourceRequest *request, CsvOptions *options, Error *err)
{
    for (uint32_t i = 0; i < request->noptions; i++) {
        const SourceOption *option = &request->options[i];
        Status status = csv_option_set(options, option->name, option->value, err);

        if (status != STATUS_OK) {
            err->offset = option->offset;
            return status;
        }
    }
    return STATUS_OK;
}

/* The scan tests NOT NULL itself, because only it can say on which line. */
static Status
take_declared_columns(const SourceRequest *request, CsvSource *csv)
{
    CsvColumn *columns;
    const char **path;

    TRY_ALLOC(path, context_copy(request->memory, &request->path, sizeof request->path));
    csv->files = (InputFiles){path, .count = 1};
    csv->match_header = !request->is_column_order_fixed;
    csv->may_have_titles = csv->options.header == CSV_HEADER_YES;
    TRY_NEW_DIRTY(columns, request->ncolumns, request->memory);
    for (uint32_t i = 0; i < request->ncolumns; i++) {
        const SourceColumn *column = &request->columns[i];

        columns[i] = csv_column_declared(column->name, column->declared_type,
                                         (column->types & MAY_BE_NULL) == 0);
    }
    csv->columns = columns;
    csv->ncolumns = request->ncolumns;
    return STATUS_OK;
}

static SourceColumn
describe_column(const CsvColumn *column)
{
    uint32_t types = MAY_BE_ANY;

    if (column->affinity == AFFINITY_TEXT)
        types = MAY_BE_TEXT | MAY_BE_NULL;
    else if (column->numbers_only)
        types = (column->affinity == AFFINITY_REAL ? MAY_BE_REAL : MAY_BE_NUMBER) | MAY_BE_NULL;
    return (SourceColumn){column->name, column->not_null ? types & ~MAY_BE_NULL : types,
                          .declared_type = column->type_name, .affinity = column->affinity};
}

static Status
csv_bind(const SourceRequest *request, Source *source, Error *err)
{
    CsvRequest inferring = {request->path, .temp_directory = request->temp_directory,
                            .cancel = request->cancel};
    SourceColumn *columns;
    CsvInference *found;

    TRY_NEW(found, request->memory);
    TRY(read_options(request, &inferring.options, err));
    found->source.options = inferring.options;
    if (request->ncolumns > 0)
        TRY(take_declared_columns(request, &found->source));
    else
        TRY(csv_infer(&inferring, request->memory, found, err));
    source->state = &found->source;
    source->ncolumns = found->source.ncolumns;
    TRY_NEW_DIRTY(columns, source->ncolumns, request->memory);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        columns[i] = describe_column(&found->source.columns[i]);
    source->columns = columns;
    source->nrows = (double)MAX(found->nrows, 1);
    source->row_work = (1 + source->ncolumns) * FIELD_WORK;
    source->notice = found->notice;
    source->name = found->source.files.paths[0];
    source->detail_name = "Dialect";
    source->detail = found->source.guesses;
    return STATUS_OK;
}

static const SourceMethods SOURCE = {
    .name = "read_csv",
    .label = "Foreign Scan",
    .traits = SOURCE_REPEATABLE | SOURCE_READS_FILES,
    .scan_bytes = sizeof(CsvScan),
    .cursor_bytes = sizeof(CsvCursor),
    .bind = csv_bind,
    .start = csv_scan_start,
    .open = csv_scan_open,
    .next = csv_scan_next,
    .finish = csv_scan_finish,
};

static Status
bind_target(const SourceRequest *request, void **bound, Error *err)
{
    const char **names;
    CsvTarget *target;

    TRY_NEW_DIRTY(names, request->ncolumns, request->memory);
    for (uint32_t i = 0; i < request->ncolumns; i++)
        names[i] = request->columns[i].name;
    TRY_NEW(target, request->memory);
    *target = (CsvTarget){.path = request->path, .ncolumns = request->ncolumns, .names = names};
    *bound = target;
    TRY(read_options(request, &target->options, err));
    return csv_options_check_write(&target->options, err);
}

static const FileWriterMethods WRITER = {
    .bind = bind_target,
    .open = csv_writer_open,
    .open_encoder = csv_encoder_open,
    .encode = csv_encoder_encode,
    .seal = csv_encoder_seal,
    .write = csv_writer_write,
    .commit = csv_writer_commit,
};

const FileFormat csv_format = {"csv", {".csv", ".tsv"}, .source = &SOURCE, .writer = &WRITER};
