/* From a file to batches: the header, the shape of each record, and the wording of faults. */
#include "storage/csv/reader.h"

#include "storage/csv/utf8.h"
#include "storage/value/ascii.h"

#include <inttypes.h>
#include <stdio.h>

#define SAMPLE_BYTES (64 * KIB)
#define EXCERPT_BYTES 60

typedef struct Excerpt {
    char text[4 * EXCERPT_BYTES + 4];
} Excerpt;

/* The start of a field, on one line and with nothing in it that a terminal would obey. */
static Excerpt
excerpt_of(CsvField field)
{
    uint32_t length = MIN(field.length, EXCERPT_BYTES);
    Excerpt excerpt;
    char *to = excerpt.text;

    while (length > 0 && length < field.length && utf8_is_continuation(field.bytes[length]))
        length--;
    for (uint32_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)field.bytes[i];

        if (byte == '\n' || byte == '\t')
            to = mempcpy(to, byte == '\n' ? "\\n" : "\\t", 2);
        else if (byte < ' ' || byte == 0x7f)
            to += snprintf(to, 5, "\\x%02x", byte);
        else
            *to++ = (char)byte;
    }
    memcpy(to, length < field.length ? "..." : "\0\0\0", 4);
    return excerpt;
}

/* `field` is at fault, or lacks, as field number `index` of a record that has `nfields`. */
typedef struct Finding {
    CsvFault fault;
    CsvField field;
    uint32_t index, nfields;
} Finding;

static Status
report(const CsvFile *file, const CsvChunk *chunk, Finding finding, Error *err)
{
    const CsvSource *source = file->source;
    bool is_named = finding.index < source->ncolumns;
    Excerpt excerpt = excerpt_of(finding.field);
    const char *text = excerpt.text;
    char place[320];

    snprintf(place, sizeof place, "%s, line %" PRIu64 ", column %u%s%.64s%s",
             csv_input_name(file->splitter.input), csv_line_of(chunk, finding.field.bytes),
             finding.index + 1, is_named ? " (" : "",
             is_named ? source->columns[file->targets[finding.index]].name : "",
             is_named ? ")" : "");
    switch (finding.fault) {
    case CSV_AFTER_QUOTE:
        return FAIL(err, STATUS_ERROR, "%s: text follows the closing quote in '%s'", place, text);
    case CSV_OPEN_QUOTE:
        return FAIL(err, STATUS_ERROR, "%s: unclosed quote in '%s'", place, text);
    case CSV_NOT_A_NUMBER:
        return FAIL(err, STATUS_MISMATCH, "%s: '%s' is not a number%s", place, text,
                    finding.field.bytes == chunk->bytes && chunk->line == 1
                        ? "; if this line is a header, add the option HEADER"
                        : "");
    case CSV_TOO_MANY_DIGITS:
        return FAIL(err, STATUS_MISMATCH, "%s: '%s' is too large for an integer", place, text);
    case CSV_NULL_FORBIDDEN:
        return FAIL(err, STATUS_CONSTRAINT, "%s: NOT NULL constraint failed: '%s' is NULL", place,
                    text);
    case CSV_TOO_FEW_FIELDS:
    case CSV_TOO_MANY_FIELDS:
        return FAIL(err, STATUS_ERROR, "%s: expected %u field%s but found %u in '%s'", place,
                    source->ncolumns, source->ncolumns == 1 ? "" : "s", finding.nfields, text);
    default:
        return STATUS_NO_MEMORY;
    }
}

/* Whether a record has a field for each column, and if not, what is wrong. */
static Finding
check_shape(const CsvFile *file, const CsvRecords *records, uint32_t record, MemoryContext *memory)
{
    uint32_t nfields = csv_field_count(records, record), ncolumns = file->source->ncolumns;

    if (records->nrecords == 0)
        return (Finding){CSV_OPEN_QUOTE, csv_field(records, 0, nfields - 1), nfields - 1, nfields};
    if (nfields == ncolumns || (nfields == ncolumns + 1 && file->dialect.trailing_delimiter &&
                                csv_trim(csv_field(records, record, ncolumns)).length == 0))
        return (Finding){CSV_FINE};

    /* A quote that is left open takes in fields until the next one, and is the better report. */
    for (uint32_t i = 0; i < nfields; i++) {
        CsvField field = csv_field(records, record, i);

        if (csv_unquote(&field, memory) == STATUS_MISMATCH)
            return (Finding){CSV_AFTER_QUOTE, field, i, nfields};
    }
    return (Finding){nfields < ncolumns ? CSV_TOO_FEW_FIELDS : CSV_TOO_MANY_FIELDS,
                     csv_record_text(records, record), MIN(nfields, ncolumns), nfields};
}

/* If the fields of record 0 are the columns' names in any order, say which is which. */
static Status
match_names(const CsvSource *source, const CsvRecords *records, MemoryContext *memory,
            uint32_t **targets)
{
    uint32_t ncolumns = source->ncolumns, *found;
    bool *is_taken;

    *targets = NULL;
    TRY_NEW_ARRAY(found, ncolumns, memory);
    TRY_NEW_ARRAY(is_taken, ncolumns, memory);
    for (uint32_t i = 0; i < ncolumns; i++) {
        CsvField name = csv_trim(csv_field(records, 0, i));
        Status status = csv_unquote(&name, memory);
        uint32_t column = i, ntried = 0;

        if (status == STATUS_NO_MEMORY)
            return status;
        name = csv_trim(name);
        for (; is_taken[column] ||
               !ascii_is_word(name.bytes, name.length, source->columns[column].name);
             column = (column + 1) % ncolumns) {
            if (++ntried == ncolumns)
                return STATUS_OK;
        }
        found[i] = column;
        is_taken[column] = true;
    }
    *targets = found;
    return STATUS_OK;
}

/* Look at the first record, which is `chunk`, and say whether it is a header. */
static Status
read_header(CsvFile *file, const CsvChunk *chunk, MemoryContext *memory, bool *is_header,
            Error *err)
{
    const CsvSource *source = file->source;
    uint32_t offset = 0, *targets;
    CsvRecords records;
    Finding finding;

    *is_header = source->options.header == CSV_HEADER_YES;
    TRY(csv_records_init(&records, 1, memory));
    TRY(csv_records_find(&records, chunk, file->dialect.delimiter, &offset));
    finding = check_shape(file, &records, 0, memory);
    if (finding.fault != CSV_FINE)
        return *is_header ? report(file, chunk, finding, err) : STATUS_OK;
    TRY(match_names(source, &records, memory, &targets));

    /* One word that happens to be its column's name is too little to go by. */
    *is_header |= targets != NULL && source->ncolumns > 1;
    if (targets != NULL && source->match_header)
        file->targets = targets;
    return STATUS_OK;
}

static Status
pass_over_top(CsvFile *file, MemoryContext *memory, Error *err)
{
    CsvSplitter *splitter = &file->splitter;
    CsvChunk chunk = {.memory = memory};
    bool is_header;

    for (uint32_t i = 0; i < file->dialect.ntitles; i++) {
        TRY(csv_splitter_cut(splitter, 1, SAMPLE_BYTES, &chunk, err));
        if (chunk.length == 0)
            return STATUS_OK;
    }
    if (file->source->options.header == CSV_HEADER_NO)
        return STATUS_OK;
    TRY(csv_splitter_cut(splitter, 1, SAMPLE_BYTES, &chunk, err));
    if (chunk.length == 0)
        return STATUS_OK;
    TRY(read_header(file, &chunk, memory, &is_header, err));
    return is_header ? STATUS_OK : csv_splitter_undo(splitter, &chunk);
}

Status
csv_file_open(const CsvSource *source, CsvCancel cancel, MemoryContext *parent, CsvFile **opened,
              Error *err)
{
    MemoryContext *memory;
    CsvFile *file;

    TRY_ALLOC(memory, context_create(parent, CONTEXT_ASET, "CSV file"));
    TRY_NEW(file, memory);
    *file = (CsvFile){source, .splitter.ahead.memory = memory};
    TRY_NEW_DIRTY(file->targets, source->ncolumns, memory);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        file->targets[i] = i;
    TRY(csv_input_open(source->path, source->options.encoding, cancel, memory,
                       &file->splitter.input, err));
    TRY(csv_splitter_peek(&file->splitter, SAMPLE_BYTES, err));
    TRY(csv_dialect_guess(&file->splitter.ahead, &source->options, source->ncolumns, memory,
                          &file->dialect));
    file->splitter.delimiter = file->dialect.delimiter;
    *opened = file;
    return pass_over_top(file, memory, err);
}

Status
csv_parser_init(CsvParser *parser, const CsvFile *file, uint32_t max_rows, bool fast_paths,
                MemoryContext *memory)
{
    *parser = (CsvParser){file, fast_paths, .chunk.memory = memory};
    TRY(csv_records_init(&parser->records, max_rows, memory));
    TRY_NEW_DIRTY(parser->firsts, max_rows, memory);
    TRY_ALLOC(parser->strings, context_create(memory, CONTEXT_BUMP, "CSV strings"));

    /* A batch of wide rows is a short one. */
    max_rows = MIN(max_rows, CSV_BATCH_FIELDS / file->source->ncolumns + 1);
    parser->records.max_records = max_rows;
    return vector_buffers_create(&parser->buffers, file->source->ncolumns, max_rows, memory);
}

Status
csv_parser_refill(CsvParser *parser, CsvFile *file, uint32_t max_records, size_t max_bytes,
                  Error *err)
{
    parser->offset = 0;
    return csv_splitter_cut(&file->splitter, max_records, max_bytes, &parser->chunk, err);
}

/* List the records that are rows, up to the first that has the wrong shape. */
static Finding
list_rows(CsvParser *parser, uint32_t *nrows)
{
    const CsvRecords *records = &parser->records;
    uint32_t ncolumns = parser->file->source->ncolumns;

    *nrows = 0;
    if (records->nrecords == 0)
        return check_shape(parser->file, records, 0, parser->strings);
    for (uint32_t i = 0; i < records->nrecords; i++) {
        if (UNLIKELY(csv_field_count(records, i) != ncolumns)) {
            Finding finding = check_shape(parser->file, records, i, parser->strings);

            if (finding.nfields == 1 && csv_trim(finding.field).length == 0)
                continue;
            if (finding.fault != CSV_FINE)
                return finding;
        }
        parser->firsts[(*nrows)++] = records->firsts[i];
    }
    return (Finding){CSV_FINE};
}

Status
csv_parser_next(CsvParser *parser, Batch *batch, Error *err)
{
    const CsvFile *file = parser->file;
    const CsvSource *source = file->source;
    CsvColumnReader reader = {.null = source->options.null,
                              .fast_paths = parser->fast_paths,
                              .memory = parser->strings,
                              .text = parser->chunk.bytes,
                              .firsts = parser->firsts};
    Finding finding;

    context_reset(parser->strings);
    TRY(csv_records_find(&parser->records, &parser->chunk, file->dialect.delimiter,
                         &parser->offset));
    finding = list_rows(parser, &reader.nrows);

    /* After a fault only the rows above it are read, so the last fault found is the first. */
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        uint32_t target = file->targets[i];
        CsvFault fault;

        reader.column = &source->columns[target];
        reader.starts = parser->records.starts + i;
        reader.is_last = i == source->ncolumns - 1;
        fault = csv_read_column(&reader, &parser->buffers[target], &batch->columns[target]);
        if (fault != CSV_FINE)
            finding = (Finding){
                fault, csv_field_at(reader.text, &reader.starts[reader.firsts[reader.nrows]], true),
                i, source->ncolumns};
    }
    if (finding.fault != CSV_FINE)
        return report(file, &parser->chunk, finding, err);
    batch->nrows = reader.nrows;
    return STATUS_OK;
}
