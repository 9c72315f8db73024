/* CSV as a FileFormat: binding a file to be read, whose columns may be declared, or written. */
#include "storage/formats/format.h"

#include "storage/formats/csv/source/scan.h"
#include "storage/formats/csv/write/writer.h"

/* The scan tests NOT NULL itself, because only it can say on which line. */
static Status
take_declared_columns(const SourceRequest *request, CsvSource *csv)
{
    CsvColumn *columns;

    TRY(feed_find_loaded_files(request, &csv->files));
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

static Status
csv_bind(const SourceRequest *request, Source *source, Error *err)
{
    CsvRequest *inferring;
    CsvBound *bound;

    TRY_NEW(bound, request->memory);
    bound->memo = request->memo;
    bound->fills_table = request->fills_table;
    inferring = &bound->request;
    TRY(csv_options_read(request, &inferring->options, err));
    inferring->options.types_may_be_absent = request->is_part_of_union;
    inferring->nretyped = request->nretyped;
    inferring->retyped = request->retyped;
    if (request->ncolumns > 0) {
        bound->found.source.options = inferring->options;
        TRY(take_declared_columns(request, &bound->found.source));
    } else {
        inferring->cancel = request->cancel;
        inferring->memo = request->memo;
        TRY(source_memo_key(request, &inferring->memo_key));
        TRY(source_find_files(request, &inferring->files, err));
        TRY(csv_infer(inferring, request->memory, &bound->found, err));
    }
    return csv_describe(bound, request->memory, source);
}

static const SourceMethods SOURCE = {
    .name = "read_csv",
    .label = "Foreign Scan",
    .traits = SOURCE_REPEATABLE | SOURCE_READS_FILES | SOURCE_IGNORES_FOLDERS,
    .scan_bytes = sizeof(CsvScan),
    .cursor_bytes = sizeof(CsvCursor),
    .bind = csv_bind,
    .confirm = csv_confirm,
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
    TRY(csv_options_read(request, &target->options, err));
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
