/*
 * Encoding rows as objects, one a line. In an array each row starts with the comma that ends the
 * line before it, since a thread knows which row is the first but not which is the last.
 */
#include "storage/formats/json/writer.h"

#include "storage/formats/signature.h"
#include "storage/io/output.h"
#include "storage/io/path.h"
#include "storage/json/json_read.h"
#include "storage/json/json_write.h"
#include "storage/value/utf8_strict.h"

typedef struct JsonTargetColumn {
    const char *name;
    ByteBuffer lead; /* the brace or the comma, the key, and the colon */
    bool is_boolean; /* so 0 and 1 are false and true */
    bool may_nest;   /* text that is an array or an object is written as one */
} JsonTargetColumn;

typedef struct JsonTarget {
    const char *path;
    bool is_array;
    uint32_t ncolumns;
    JsonTargetColumn *columns;
} JsonTarget;

typedef struct JsonOutput {
    const JsonTarget *target;
    MemoryContext *memory;
    OutputStream *stream;
} JsonOutput;

typedef struct JsonEncoder {
    const JsonTarget *target;
    Compressor *compressor;
} JsonEncoder;

static bool
is_word(const char *text, const char *word)
{
    return text != NULL && ascii_is_word(text, strlen(text), word);
}

static Status
read_options(const SourceRequest *request, JsonTarget *target, bool *nests, Error *err)
{
    const char *path = request->path != NULL ? request->path : "";
    bool is_said = false, is_array = false;

    target->is_array = !path_has_extension(path, ".ndjson") && !path_has_extension(path, ".jsonl");
    for (uint32_t i = 0; i < request->noptions; i++) {
        const SourceOption *option = &request->options[i];

        if (source_option_is(option, "format")) {
            target->is_array &= is_word(option->value.bytes, "json");
        } else if (source_option_is(option, "nested")) {
            TRY(source_option_switch(option, nests, err));
        } else if (source_option_is(option, "array")) {
            TRY(source_option_switch(option, &is_array, err));
            is_said = true;
        } else {
            return FAIL_AT(err, option->offset,
                           "unknown option %.64s for writing JSON; there are format, array and "
                           "nested, and the name's ending chooses the compression",
                           option->name);
        }
    }
    if (is_said)
        target->is_array = is_array;
    return STATUS_OK;
}

static Status
bind_target(const SourceRequest *request, void **bound, Error *err)
{
    JsonTarget *target;
    bool nests = false;

    TRY_NEW(target, request->memory);
    *target = (JsonTarget){request->path, .ncolumns = request->ncolumns};
    *bound = target;
    TRY(read_options(request, target, &nests, err));
    TRY_NEW_ARRAY(target->columns, target->ncolumns, request->memory);
    for (uint32_t i = 0; i < target->ncolumns; i++) {
        const char *name = request->columns[i].name, *type = request->columns[i].declared_type;
        JsonTargetColumn *column = &target->columns[i];

        if (!utf8_is_strict(name, strlen(name)))
            return FAIL(err, STATUS_ERROR,
                        "the name of column %u is not UTF-8, which JSON cannot hold", i + 1);
        *column =
            (JsonTargetColumn){name, .lead.memory = request->memory,
                               .is_boolean = is_word(type, "boolean") || is_word(type, "bool"),
                               .may_nest = nests || is_word(type, "json")};
        buffer_add(&column->lead, i == 0 ? "{" : ",");
        json_write_string(&column->lead, name, strlen(name));
        buffer_add(&column->lead, ":");
        if (column->lead.failed)
            return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

static Status
open_output(const void *target, Cancel cancel, MemoryContext *memory, void **opened, Error *err)
{
    const char *path = ((const JsonTarget *)target)->path;
    JsonOutput *output;

    TRY_NEW(output, memory);
    *output = (JsonOutput){target, .memory = memory};
    *opened = output;
    TRY(signature_check_target(path, "JSON", err));
    return output_open(path, cancel, memory, &output->stream, err);
}

static Status
open_encoder(const void *writer, bool use_kernels, MemoryContext *memory, void **opened)
{
    const JsonOutput *output = writer;
    JsonEncoder *encoder;

    (void)use_kernels;
    TRY_NEW(encoder, memory);
    encoder->target = output->target;
    *opened = encoder;
    return compressor_create(output_compression(output->stream), memory, &encoder->compressor);
}

/* Whether text is one array or object that a row can hold. */
static bool
is_nested_value(Value text)
{
    const char *at = text.bytes, *end = at + text.length;

    return at < end && (*at == '[' || *at == '{') && json_skip_value(&at, end, 1) &&
           json_skip_spaces(at, end) == end;
}

static Status
write_member(const JsonTargetColumn *column, Value value, ByteBuffer *piece, Error *err)
{
    if (value.type == TYPE_TEXT && !utf8_is_strict(value.bytes, value.length))
        return FAIL(err, STATUS_ERROR,
                    "column %.100s has text that is not UTF-8, which JSON cannot hold",
                    column->name);
    buffer_add_bytes(piece, column->lead.bytes, column->lead.length);
    if (column->is_boolean && value.type == TYPE_INTEGER && (uint64_t)value.integer <= 1) {
        buffer_add(piece, value.integer == 1 ? "true" : "false");
    } else if (column->may_nest && value.type == TYPE_TEXT && is_nested_value(value)) {
        char *to = buffer_extend(piece, value.length);

        if (to != NULL)
            piece->length -= value.length - json_remove_spaces(value.bytes, value.length, to);
    } else {
        json_write_value(piece, value);
    }
    return STATUS_OK;
}

/* Escapes can make a row longer than this, and the piece then grows. */
static size_t
estimate_row_bytes(const JsonTarget *target, const Batch *batch, uint32_t row)
{
    size_t size_bytes = BUFFER_SLACK_BYTES;

    for (uint32_t i = 0; i < target->ncolumns; i++) {
        Value value = vector_value(&batch->columns[i], row);

        size_bytes += target->columns[i].lead.length + sizeof(NumberText);
        size_bytes += value_has_bytes(value) ? 2 * (size_t)value.length : 0;
    }
    return size_bytes;
}

static Status
encode_rows(void *encoder, EncodingBatch *rows, ByteBuffer *piece, Error *err)
{
    const JsonTarget *target = ((JsonEncoder *)encoder)->target;
    const Batch *batch = rows->batch;

    if (target->is_array && batch->nrows == 0)
        buffer_add(piece, "[");
    for (; rows->row < batch->nrows; rows->row++) {
        if (piece->length > 0 &&
            piece->length + estimate_row_bytes(target, batch, rows->row) > piece->capacity)
            break;
        if (target->is_array)
            buffer_add(piece, rows->starts_file && rows->row == 0 ? "[\n" : ",\n");
        for (uint32_t i = 0; i < target->ncolumns; i++)
            TRY(write_member(&target->columns[i], vector_value(&batch->columns[i], rows->row),
                             piece, err));
        buffer_add(piece, target->is_array ? "}" : "}\n");
    }
    return piece->failed ? STATUS_NO_MEMORY : STATUS_OK;
}

static Status
seal_piece(void *encoder, ByteBuffer *piece, Error *err)
{
    (void)err;
    return compressor_run(((JsonEncoder *)encoder)->compressor, piece);
}

static Status
write_piece(void *writer, const ByteBuffer *piece, Error *err)
{
    return output_write(((JsonOutput *)writer)->stream, piece->bytes, piece->length, err);
}

static Status
commit_output(void *writer, Error *err)
{
    JsonOutput *output = writer;
    ByteBuffer ending = {.memory = output->memory};
    void *encoder;

    if (output->target->is_array) {
        buffer_add(&ending, "\n]\n");
        if (ending.failed)
            return STATUS_NO_MEMORY;
        TRY(open_encoder(output, false, output->memory, &encoder));
        TRY(seal_piece(encoder, &ending, err));
        TRY(write_piece(output, &ending, err));
    }
    return output_commit(output->stream, err);
}

const FileWriterMethods json_writer = {
    .needs_unique_names = true,
    .bind = bind_target,
    .open = open_output,
    .open_encoder = open_encoder,
    .encode = encode_rows,
    .seal = seal_piece,
    .write = write_piece,
    .commit = commit_output,
};
