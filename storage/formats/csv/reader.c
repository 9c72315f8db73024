/* From a file to batches: the header, the shape of each record, and the wording of faults. */
#include "storage/formats/csv/reader.h"

#include "storage/value/ascii.h"

#include <inttypes.h>
#include <stdio.h>

static const char NAMES_ARE_HEADER[] =
    "the first row has the columns' names, and is passed over as a header; the option HEADER true "
    "or HEADER false settles that";
static const char NAMES_ARE_DATA[] =
    "the first row has the columns' names, but is quoted as COPY TO quotes data, and is loaded; if "
    "it is a header, give the option HEADER";

/* `field` is at fault, or lacks, as field number `index` of a record that has `nfields`. */
typedef struct FieldFault {
    CsvFault fault;
    CsvField field;
    uint32_t index, nfields;
} FieldFault;

static const char *
number_hint(const TextChunk *chunk, CsvField field)
{
    if (field.bytes == chunk->bytes && chunk->line == 1)
        return "; if this line is a header, add the option HEADER";
    if (memchr(field.bytes, ',', field.length) != NULL)
        return "; the option DECIMAL ',' or DECIMAL '.' says what a comma means";
    return "";
}

static const char *
quote_hint(const CsvFile *file, CsvField field)
{
    if (file->dialect.syntax.escape == CSV_NONE &&
        memmem(field.bytes, field.length, "\\\"", 2) != NULL)
        return "; if a backslash escapes a quote, give the option escape => '\\'";
    return "; if quotes are plain text in this file, give the option quote => ''";
}

static const char *
shape_hint(FieldFault found)
{
    if (found.field.bytes[0] == '#')
        return "; if this is a comment, give the option comment => '#'";
    if (found.fault == CSV_TOO_FEW_FIELDS)
        return "; the option ignore_errors => true leaves such rows out, and null_padding => true "
               "fills them";
    return "; the option ignore_errors => true leaves such rows out";
}

static Status
report(const CsvFile *file, const TextChunk *chunk, FieldFault found, Error *err)
{
    const CsvSource *source = file->source;
    const char *name =
        found.index < source->ncolumns ? source->columns[file->targets[found.index]].name : "";
    TextExcerpt excerpt = csv_excerpt(found.field);
    const char *text = excerpt.text;
    bool advises = !source->options.ignore_errors;
    char place[320];

    snprintf(place, sizeof place, "%s, line %" PRIu64 ", column %u%s%.64s%s",
             file->splitter.base.name, csv_line_of(chunk, found.field.bytes), found.index + 1,
             *name ? " (" : "", name, *name ? ")" : "");
    switch (found.fault) {
    case CSV_AFTER_QUOTE:
        return FAIL(err, STATUS_ERROR, "%s: text follows the closing quote in '%s'%s", place, text,
                    quote_hint(file, found.field));
    case CSV_OPEN_QUOTE:
        return FAIL(err, STATUS_ERROR, "%s: unclosed quote in '%s'%s", place, text,
                    quote_hint(file, found.field));
    case CSV_NOT_A_NUMBER:
        return FAIL(err, STATUS_MISMATCH, "%s: '%s' is not a number%s", place, text,
                    number_hint(chunk, found.field));
    case CSV_NOT_AN_INTEGER:
        return FAIL(err, STATUS_MISMATCH,
                    "%s: '%s' is no integer, so the file changed while it was being read", place,
                    text);
    case CSV_TOO_MANY_DIGITS:
        return FAIL(err, STATUS_MISMATCH, "%s: '%s' is too large for an integer", place, text);
    case CSV_OVERFLOW:
        return FAIL(err, STATUS_MISMATCH,
                    "%s: '%s' is too large for a number; a code needs a TEXT column", place, text);
    case CSV_NOT_A_DATE:
        return FAIL(err, STATUS_MISMATCH, "%s: '%s' does not fit the option dateformat", place,
                    text);
    case CSV_NULL_FORBIDDEN:
        return FAIL(err, STATUS_CONSTRAINT, "%s: NOT NULL constraint failed: '%s' is NULL", place,
                    text);
    case CSV_TOO_FEW_FIELDS:
    case CSV_TOO_MANY_FIELDS:
        return FAIL(err, STATUS_ERROR, "%s: expected %u field%s but found %u in '%s'%s", place,
                    source->ncolumns, source->ncolumns == 1 ? "" : "s", found.nfields, text,
                    advises ? shape_hint(found) : "");
    default:
        return STATUS_NO_MEMORY;
    }
}

/* In a table of one column, a blank line is a NULL. */
static bool
is_passed_over(const CsvSource *source, const CsvRecords *records, uint32_t record)
{
    if (source->is_inferred)
        return csv_is_blank(records, record);
    return (source->ncolumns > 1 || csv_has_comment(records, record)) &&
           csv_field_count(records, record) == 1 &&
           csv_trim(csv_field(records, record, 0)).length == 0;
}

/* A header may end in a delimiter that the rows lack. */
static bool
may_end_in_delimiter(const CsvFile *file, const CsvRecords *records, uint32_t record)
{
    const CsvSource *source = file->source;

    return file->dialect.trailing_delimiter ||
           (record == 0 && (source->is_inferred || source->options.header != CSV_HEADER_NO) &&
            records->chunk->line <= file->first_line &&
            csv_line_of(records->chunk, csv_record_text(records, 0).bytes) == file->first_line);
}

/* Whether a record has a field for each column, and if not, what is wrong. */
static FieldFault
check_shape(const CsvFile *file, const CsvRecords *records, uint32_t record, MemoryContext *memory)
{
    uint32_t nfields = csv_field_count(records, record), ncolumns = file->source->ncolumns;

    if (records->nrecords == 0)
        return (FieldFault){CSV_OPEN_QUOTE, csv_field(records, 0, nfields - 1), nfields - 1,
                            nfields};
    if (nfields == ncolumns || (nfields < ncolumns && file->source->options.null_padding) ||
        (nfields == ncolumns + 1 && may_end_in_delimiter(file, records, record) &&
         csv_trim(csv_field(records, record, ncolumns)).length == 0))
        return (FieldFault){.fault = CSV_FINE};

    /* A quote that is left open takes in fields until the next one, and is the better report. */
    for (uint32_t i = 0; i < nfields; i++) {
        CsvField field = csv_field(records, record, i);

        if (csv_unquote(&field, records->syntax, memory) == STATUS_MISMATCH)
            return (FieldFault){CSV_AFTER_QUOTE, field, i, nfields};
    }
    return (FieldFault){nfields < ncolumns ? CSV_TOO_FEW_FIELDS : CSV_TOO_MANY_FIELDS,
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
        CsvField name = i < csv_field_count(records, 0) ? csv_trim(csv_field(records, 0, i))
                                                        : (CsvField){"", 0};
        Status status = csv_unquote(&name, records->syntax, memory);
        uint32_t column = i, ntried = 0;

        if (status == STATUS_NO_MEMORY)
            return status;
        name = csv_trim(name);
        for (; is_taken[column] ||
               !ascii_is_word(name.bytes, name.length, source->columns[column].heading);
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

/*
 * When COPY TO starts with a row that equals the columns' names, it quotes every field but the
 * first. No program writes a header so, at least if it has a name that is a plain word.
 */
static bool
is_marked_as_data(const CsvRecords *records)
{
    bool has_plain_word = false;

    for (uint32_t i = 0; i < csv_field_count(records, 0); i++) {
        CsvField field = csv_field(records, 0, i);
        uint32_t end = 1;

        if ((field.length > 0 && field.bytes[0] == '"') != (i > 0))
            return false;
        while (end < field.length && (ascii_is_letter(field.bytes[end]) ||
                                      ascii_is_digit(field.bytes[end]) || field.bytes[end] == '_'))
            end++;
        has_plain_word |= i > 0 && end == field.length - 1;
    }
    return has_plain_word;
}

/* Record 0 is the file's first that is neither a title nor empty. */
static Status
read_header(CsvFile *file, const CsvRecords *records, MemoryContext *memory, bool *is_header,
            Error *err)
{
    const CsvSource *source = file->source;
    FieldFault found = check_shape(file, records, 0, memory);
    bool needs_same_header = source->is_inferred && source->files.count > 1;
    uint32_t *targets = NULL;

    *is_header = source->options.header == CSV_HEADER_YES;
    if (found.fault == CSV_FINE)
        TRY(match_names(source, records, memory, &targets));
    else if (!needs_same_header)
        return *is_header ? report(file, records->chunk, found, err) : STATUS_OK;

    /* One word that happens to be its column's name is too little to go by. */
    if (!*is_header && targets != NULL && source->ncolumns > 1) {
        *is_header = !is_marked_as_data(records);
        file->dialect.notice = *is_header ? NAMES_ARE_HEADER : NAMES_ARE_DATA;
    }
    if (*is_header && targets != NULL && source->match_header)
        memcpy(file->targets, targets, source->ncolumns * sizeof *targets);
    if (targets == NULL && needs_same_header)
        return FAIL(err, STATUS_ERROR,
                    "%s: its header, '%s', is not that of the first file; if the files' columns "
                    "differ, give the option union_by_name => true",
                    file->splitter.base.name, csv_excerpt(csv_record_text(records, 0)).text);
    return STATUS_OK;
}

static Status
pass_over_header(CsvFile *file, MemoryContext *memory, Error *err)
{
    TextSplitter *splitter = &file->splitter.base;
    TextChunk chunk = {.memory = memory};
    CsvRecords records;
    bool is_header;

    if (file->source->options.header == CSV_HEADER_NO)
        return STATUS_OK;
    TRY(csv_records_init(&records, 1, memory));
    do {
        uint32_t offset = 0;

        TRY(splitter_cut(splitter, 1, CSV_SAMPLE_BYTES, &chunk, err));
        if (chunk.length == 0)
            return STATUS_OK;
        TRY(csv_records_find(&records, &chunk, file->dialect.syntax, &offset));
    } while (records.nrecords > 0 && is_passed_over(file->source, &records, 0));
    TRY(read_header(file, &records, memory, &is_header, err));
    return is_header ? STATUS_OK : splitter_undo(splitter, &chunk);
}

/* How declared columns are spelt in this file, by its dialect and the options. */
static Status
adapt_columns(CsvFile *file, MemoryContext *memory)
{
    const CsvOptions *options = &file->source->options;
    CsvColumn *columns;
    CsvSource *adapted;

    TRY_ALLOC(adapted, context_copy(memory, file->source, sizeof *adapted));
    TRY_ALLOC(columns, context_copy(memory, adapted->columns, adapted->ncolumns * sizeof *columns));
    for (CsvColumn *column = columns; column < columns + adapted->ncolumns; column++) {
        csv_column_follow_options(column, options);
        column->is_padded = file->dialect.syntax.is_padded;
    }
    adapted->columns = columns;
    file->source = adapted;
    return STATUS_OK;
}

Status
csv_file_open(const CsvSource *source, uint32_t number, Cancel cancel, MemoryContext *parent,
              CsvFile **opened, Error *err)
{
    MemoryContext *memory;
    TextSplitter *base;
    CsvFile *file;

    if (!source->is_inferred)
        TRY(csv_options_check_copy(&source->options, err));
    TRY_NEW(file, parent);
    TRY_NEW_DIRTY(file->targets, source->ncolumns, parent);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        file->targets[i] = i;
    file->source = source;
    base = &file->splitter.base;
    TRY(csv_splitter_open(&file->splitter, source, number, cancel, parent, err));
    memory = base->ahead.memory;
    TRY(csv_dialect_find(&file->splitter, source, memory, &file->dialect, err));
    file->first_line = base->nlines + 1;
    if (!source->is_inferred)
        TRY(adapt_columns(file, parent));
    *opened = file;
    TRY(pass_over_header(file, memory, err));
    if (file->dialect.notice != NULL)
        TRY_ALLOC(base->notice, context_printf(parent, "%s: %s", base->name, file->dialect.notice));
    return STATUS_OK;
}

static Status
open_for_feed(const void *source, uint32_t number, Cancel cancel, MemoryContext *memory,
              TextSplitter **opened, Error *err)
{
    CsvFile *file;

    TRY(csv_file_open(source, number, cancel, memory, &file, err));
    *opened = &file->splitter.base;
    return STATUS_OK;
}

FeedSource
csv_feed_source(const CsvSource *source)
{
    return (FeedSource){&source->files, source, open_for_feed};
}

Status
csv_parser_init(CsvParser *parser, const CsvSource *source, const bool *is_wanted,
                uint32_t max_rows, bool fast_paths, MemoryContext *memory)
{
    max_rows = MIN(max_rows, CSV_BATCH_FIELDS / source->ncolumns + 1);
    *parser =
        (CsvParser){.is_wanted = is_wanted, .rows.fast_paths = fast_paths, .chunk.memory = memory};
    TRY(csv_records_init(&parser->records, max_rows, memory));
    TRY_NEW_DIRTY(parser->firsts, max_rows, memory);
    TRY_NEW_DIRTY(parser->widths, max_rows, memory);
    TRY_ALLOC(parser->strings, context_create(memory, CONTEXT_BUMP, "CSV strings"));
    TRY_NEW_ARRAY(parser->buffers, source->ncolumns, memory);
    for (uint32_t i = 0; is_wanted != NULL && i < source->ncolumns; i++) {
        if (is_wanted[i])
            TRY(vector_buffer_init(&parser->buffers[i], max_rows, memory));
    }
    return STATUS_OK;
}

Status
csv_parser_refill(CsvParser *parser, CsvFile *file, uint32_t max_records, size_t max_bytes,
                  Error *err)
{
    parser->file = file;
    parser->offset = 0;
    return splitter_cut(&file->splitter.base, max_records, max_bytes, &parser->chunk, err);
}

bool
csv_parser_claim(CsvParser *parser, Feed *feed, FeedReader *reader)
{
    reader->chunk = &parser->chunk;
    parser->offset = 0;
    if (!feed_claim(feed, reader)) {
        parser->chunk.length = 0;
        return false;
    }
    parser->file = (const CsvFile *)reader->file;
    return true;
}

/*
 * Under ignore_errors a row is judged by all its fields before any column is read, so that which
 * rows are left out does not depend on the columns that a query names.
 */
static FieldFault
check_row(const CsvParser *parser, uint32_t record)
{
    const CsvFile *file = parser->file;
    const CsvSource *source = file->source;
    const CsvRecords *records = &parser->records;
    FieldFault found = check_shape(file, records, record, parser->strings);
    uint32_t nfields = csv_field_count(records, record);

    for (uint32_t i = 0; i < source->ncolumns && found.fault == CSV_FINE; i++) {
        const CsvColumn *column = &source->columns[file->targets[i]];
        CsvColumn text = {.affinity = AFFINITY_TEXT, .is_padded = column->is_padded};
        CsvField field = i < nfields ? csv_field(records, record, i)
                                     : (CsvField){csv_record_text(records, record).bytes, 0};
        Value value;

        found = (FieldFault){csv_read_field(field, column->is_declared ? column : &text,
                                            records->syntax, source->options.null, parser->strings,
                                            &value),
                             field, i, nfields};
    }
    return found;
}

static void
reject_row(CsvParser *parser, uint32_t record, FieldFault found)
{
    CsvField text = csv_record_text(&parser->records, record);
    TextChunk lines = {.bytes = (char *)text.bytes, .line = 1};
    RejectedRows *rejects = &parser->rejects;

    if (rejects->nrows++ == 0) {
        error_clear(&rejects->first);
        (void)report(parser->file, &parser->chunk, found, &rejects->first);
    }
    rejects->nlines += csv_line_of(&lines, text.bytes + text.length);

    /* An unclosed quote takes in the rest of the chunk, with the line break at its end. */
    if (found.fault == CSV_OPEN_QUOTE) {
        rejects->nlines--;
        parser->offset = (uint32_t)parser->chunk.length;
    }
}

/* Whether a record has several lines, each of which would be a row if quotes were plain text. */
static bool
joins_whole_rows(const CsvRecords *records, uint32_t record)
{
    CsvField text = csv_record_text(records, record);
    uint32_t nfields = 1, nwanted = csv_field_count(records, record);

    if (nwanted == 1 || memchr(text.bytes, '\n', text.length) == NULL)
        return false;
    for (uint32_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '\n' && nfields != nwanted)
            return false;
        nfields =
            text.bytes[i] == '\n' ? 1 : nfields + (text.bytes[i] == records->syntax.delimiter);
    }
    return nfields == nwanted;
}

static void
note_joined_rows(CsvParser *parser)
{
    const CsvRecords *records = &parser->records;

    for (uint32_t i = 0; i < records->nrecords && parser->joined_row_line == 0; i++) {
        if (joins_whole_rows(records, i))
            parser->joined_row_line =
                csv_line_of(&parser->chunk, csv_record_text(records, i).bytes);
    }
}

/* List the records that are rows, up to the first that has the wrong shape. */
static FieldFault
list_rows(CsvParser *parser, CsvColumnReader *reader)
{
    const CsvSource *source = parser->file->source;
    const CsvRecords *records = &parser->records;

    /* Without a whole record, record 0 has an unclosed quote. */
    for (uint32_t i = 0; i < MAX(records->nrecords, 1); i++) {
        char first = parser->chunk.bytes[records->starts[records->firsts[i]]];
        uint32_t nfields = csv_field_count(records, i);

        /* Most rows show by their first byte that they are not empty. */
        if (!ascii_is_digit(first) && !ascii_is_letter(first) && records->nrecords > 0 &&
            is_passed_over(source, records, i)) {
            /* A blank line could be a row only where there is one column. */
            if (parser->empty_row_line == 0 && nfields >= source->ncolumns &&
                !csv_has_comment(records, i))
                parser->empty_row_line =
                    csv_line_of(&parser->chunk, csv_record_text(records, i).bytes);
            continue;
        }
        if (UNLIKELY(nfields != source->ncolumns || records->nrecords == 0 ||
                     source->options.ignore_errors)) {
            FieldFault found = source->options.ignore_errors
                                   ? check_row(parser, i)
                                   : check_shape(parser->file, records, i, parser->strings);

            if (found.fault != CSV_FINE) {
                if (!source->options.ignore_errors || found.fault == CSV_NO_MEMORY)
                    return found;
                reject_row(parser, i, found);
                continue;
            }
            if (nfields < source->ncolumns)
                reader->widths = parser->widths;
        }
        parser->widths[reader->nrows] = nfields;
        parser->firsts[reader->nrows++] = records->firsts[i];
    }
    return (FieldFault){.fault = CSV_FINE};
}

CsvColumnReader
csv_parser_column(const CsvParser *parser, uint32_t index)
{
    const CsvSource *source = parser->file->source;
    CsvColumnReader reader = parser->rows;

    reader.column = &source->columns[parser->file->targets[index]];
    reader.index = index;
    reader.starts = parser->records.starts + index;
    reader.is_last = index == source->ncolumns - 1;
    return reader;
}

Status
csv_parser_next(CsvParser *parser, Batch *batch, Error *err)
{
    const CsvFile *file = parser->file;
    const CsvSource *source = file->source;
    CsvColumnReader *rows = &parser->rows;
    FieldFault found;

    *rows = (CsvColumnReader){.syntax = file->dialect.syntax,
                              .null = source->options.null,
                              .fast_paths = rows->fast_paths,
                              .memory = parser->strings,
                              .text = parser->chunk.bytes,
                              .firsts = parser->firsts};
    context_reset(parser->strings);
    TRY(csv_records_find(&parser->records, &parser->chunk, rows->syntax, &parser->offset));
    if (parser->records.may_span_lines && source->options.quote == 0)
        note_joined_rows(parser);
    found = list_rows(parser, rows);

    /* After a fault only the rows above it are read, so the last fault found is the first. */
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        uint32_t target = file->targets[i];
        bool is_wanted = parser->is_wanted != NULL && parser->is_wanted[target];

        if (!is_wanted && !parser->records.may_have_bad_quotes)
            continue;
        CsvColumnReader reader = csv_parser_column(parser, i);
        CsvFault fault =
            is_wanted ? csv_read_column(&reader, &parser->buffers[target], &batch->columns[target])
                      : csv_skip_column(&reader);

        rows->nrows = reader.nrows;
        if (fault != CSV_FINE)
            found =
                (FieldFault){fault, csv_column_field(&reader, reader.nrows), i, source->ncolumns};
    }
    if (found.fault != CSV_FINE)
        return report(file, &parser->chunk, found, err);
    if (batch != NULL)
        batch->nrows = rows->nrows;
    return STATUS_OK;
}
