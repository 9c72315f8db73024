/* Buffering fields, and choosing those that get quotes which RFC 4180 does not ask for. */
#include "storage/formats/csv/writer.h"

#include "storage/formats/csv/field.h"
#include "storage/formats/signature.h"
#include "storage/io/output.h"
#include "storage/io/path.h"
#include "storage/value/ascii.h"

#define BUFFER_BYTES (256 * KIB)

struct CsvWriter {
    CsvTarget target;
    MemoryContext *memory;
    OutputStream *output;
    bool has_first_line;
    char *bytes;
    size_t length, capacity;
};

static Status
check_options(const CsvOptions *options, Error *err)
{
    if (options->encoding > CHARSET_UTF8 || options->has_skip || options->decimal_mark == ',' ||
        options->date_order != CSV_AS_IS)
        return FAIL(err, STATUS_ERROR, "COPY TO writes UTF-8, every row, and values as they are");
    for (uint32_t i = 0; i < options->null.length; i++) {
        char c = options->null.bytes[i];

        if (c == options->delimiter || c == '"' || c == '\r' || c == '\n')
            return FAIL(err, STATUS_ERROR,
                        "the text for NULL cannot hold the delimiter, a quote or a line break");
    }
    return csv_options_check_copy(options, err);
}

static Status
write_field(CsvWriter *writer, Value value, bool quotes_text, uint32_t column, Error *err)
{
    const CsvOptions *options = &writer->target.options;
    size_t room_bytes = csv_field_room(value, options) + 1;
    char *end;

    if (writer->length + room_bytes > writer->capacity) {
        TRY(output_write(writer->output, writer->bytes, writer->length, err));
        writer->length = 0;
    }
    if (room_bytes > writer->capacity) {
        TRY_ALLOC(writer->bytes,
                  context_resize(writer->memory, writer->bytes, writer->capacity, room_bytes));
        writer->capacity = room_bytes;
    }
    end = csv_write_field(value, options, quotes_text, writer->bytes + writer->length);
    *end++ = column + 1 == writer->target.ncolumns ? '\n' : options->delimiter;
    writer->length = (size_t)(end - writer->bytes);
    return STATUS_OK;
}

/* Whether it holds a character that a reader might take for the delimiter, in place of the comma.
 */
static bool
has_rival_delimiter(const CsvTarget *target, Value value)
{
    return target->options.delimiter == ',' && value.type == TYPE_TEXT &&
           (memchr(value.bytes, ';', value.length) != NULL ||
            memchr(value.bytes, '|', value.length) != NULL ||
            memchr(value.bytes, '\t', value.length) != NULL);
}

static bool
is_column_name(const CsvTarget *target, Value value)
{
    for (uint32_t i = 0; i < target->ncolumns; i++) {
        if (value.type == TYPE_TEXT && ascii_is_word(value.bytes, value.length, target->names[i]))
            return true;
    }
    return false;
}

/* A reader finds the format, the delimiter and the header by the first line, above all. */
static Status
write_first_line(CsvWriter *writer, const Value *values, Error *err)
{
    const CsvTarget *target = &writer->target;
    bool is_header = target->options.header == CSV_HEADER_YES;
    bool is_like_header = !is_header;

    for (uint32_t i = 0; i < target->ncolumns && is_like_header; i++)
        is_like_header = is_column_name(target, values[i]);
    for (uint32_t i = 0; i < target->ncolumns; i++) {
        Value value = values[i];
        bool quotes_text =
            (is_header || target->ncolumns > 1) && has_rival_delimiter(target, value);

        if (i > 0)
            quotes_text |= is_like_header; /* is_marked_as_data() in reader.c looks for this */
        else if (value.type == TYPE_TEXT)
            quotes_text |= signature_may_start_with(value.bytes, value.length);
        TRY(write_field(writer, value, quotes_text, i, err));
    }
    writer->has_first_line = true;
    return STATUS_OK;
}

/* The first line has the values of the batch's first row or, without a batch, the names. */
static Status
begin_file(CsvWriter *writer, const Batch *batch, Error *err)
{
    const CsvTarget *target = &writer->target;
    Value *values;

    TRY_NEW_DIRTY(values, target->ncolumns, writer->memory);
    for (uint32_t i = 0; i < target->ncolumns; i++)
        values[i] = batch != NULL
                        ? vector_value(&batch->columns[i], 0)
                        : value_text(target->names[i], (uint32_t)strlen(target->names[i]));
    return write_first_line(writer, values, err);
}

Status
csv_writer_open(const CsvTarget *target, Cancel cancel, MemoryContext *memory, CsvWriter **opened,
                Error *err)
{
    const char *path = target->path;
    CsvWriter *writer;

    TRY_NEW(writer, memory);
    *writer = (CsvWriter){*target, memory, .capacity = BUFFER_BYTES};
    *opened = writer;
    TRY_NEW_DIRTY(writer->bytes, writer->capacity, memory);
    TRY(path_expand_home(&path, memory));
    if (path != NULL)
        TRY(signature_check_target(path, err));
    if (target->options.delimiter == '\0')
        writer->target.options.delimiter =
            path != NULL && path_has_extension(path, ".tsv") ? '\t' : ',';
    TRY(check_options(&writer->target.options, err));
    TRY(output_open(path, cancel, memory, &writer->output, err));
    return target->options.header == CSV_HEADER_YES ? begin_file(writer, NULL, err) : STATUS_OK;
}

Status
csv_writer_add(CsvWriter *writer, const Batch *batch, Error *err)
{
    const CsvTarget *target = &writer->target;
    uint32_t row = 0;

    /* A lone name would pass for a title, if the lines below it seemed to have several fields. */
    bool has_lone_name = target->ncolumns == 1 && target->options.header == CSV_HEADER_YES;

    if (!writer->has_first_line && batch->nrows > 0) {
        TRY(begin_file(writer, batch, err));
        row++;
    }
    for (; row < batch->nrows; row++) {
        for (uint32_t i = 0; i < target->ncolumns; i++) {
            Value value = vector_value(&batch->columns[i], row);

            TRY(write_field(writer, value, has_lone_name && has_rival_delimiter(target, value), i,
                            err));
        }
    }
    return STATUS_OK;
}

Status
csv_writer_commit(CsvWriter *writer, Error *err)
{
    TRY(output_write(writer->output, writer->bytes, writer->length, err));
    return output_commit(writer->output, err);
}
