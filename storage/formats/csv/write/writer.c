/*
 * Encoding batches as lines of CSV, a field at a time.
 *
 * csv_write_field() defines how a value is spelt. Before it come the kernels (kernels.h), and for a
 * dictionary the entries that this thread has spelt before. This file also chooses the fields that
 * get quotes which RFC 4180 does not ask for, so that a reader's guesses come out right.
 */
#include "storage/formats/csv/write/writer.h"

#include "storage/formats/csv/field.h"
#include "storage/formats/csv/write/kernels.h"
#include "storage/formats/signature.h"
#include "storage/io/output.h"
#include "storage/io/path.h"
#include "storage/value/ascii.h"

/* An encoder's spelt entries take at most this share of the memory that is free when it opens. */
#define SPELT_ENTRIES_SHARE 1024
#define MAX_SPELT_ENTRIES 65536

#define NOT_SPELT UINT8_MAX

typedef struct CsvWriter {
    CsvTarget target;
    OutputStream *output;
} CsvWriter;

/* An entry of a dictionary, as a field. */
typedef struct SpeltEntry {
    char bytes[31];
    uint8_t length; /* or NOT_SPELT */
} SpeltEntry;

typedef struct SpeltDictionary {
    uint64_t id;
    uint32_t nentries; /* those from here on are not remembered */
    uint32_t capacity;
    SpeltEntry *entries;
} SpeltDictionary;

typedef struct CsvEncoder {
    const CsvTarget *target;
    MemoryContext *memory;
    Compressor *compressor;
    bool quotes_rivals;  /* in every line; see has_rival_delimiter() */
    bool is_like_header; /* the first line is data, but has the names of the columns */

    bool use_kernels;
    bool is_plain_start[256];      /* text gets no quotes for starting with this byte */
    SpeltDictionary *dictionaries; /* by column */
    size_t nspelt_entries_left;
} CsvEncoder;

static Status
check_options(const CsvOptions *options, Error *err)
{
    if (charset_needs_converting(&options->encoding) || options->has_skip ||
        options->decimal_mark == ',' || options->date_order != CSV_AS_IS)
        return FAIL(err, STATUS_ERROR, "COPY TO writes UTF-8, every row, and values as they are");
    for (uint32_t i = 0; i < options->null.length; i++) {
        char c = options->null.bytes[i];

        if (c == options->delimiter || c == '"' || c == '\r' || c == '\n')
            return FAIL(err, STATUS_ERROR,
                        "the text for NULL cannot hold the delimiter, a quote or a line break");
    }
    return csv_options_check_copy(options, err);
}

Status
csv_writer_open(const void *target, Cancel cancel, MemoryContext *memory, void **opened, Error *err)
{
    CsvWriter *writer;

    TRY_NEW(writer, memory);
    writer->target = *(const CsvTarget *)target;
    *opened = writer;

    CsvOptions *options = &writer->target.options;
    const char *path = writer->target.path;

    TRY(signature_check_target(path, "CSV", err));
    if (options->delimiter == '\0')
        options->delimiter = path != NULL && path_has_extension(path, ".tsv") ? '\t' : ',';
    TRY(check_options(options, err));
    return output_open(path, cancel, memory, &writer->output, err);
}

Status
csv_writer_write(void *writer, const ByteBuffer *piece, Error *err)
{
    return output_write(((CsvWriter *)writer)->output, piece->bytes, piece->length, err);
}

Status
csv_writer_commit(void *writer, Error *err)
{
    return output_commit(((CsvWriter *)writer)->output, err);
}

/* ---- Quotes against wrong guesses ---- */

/* Whether it holds a character that a reader might take for the delimiter in place of the comma. */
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

static bool
starts_like_header(const CsvTarget *target, const Batch *batch)
{
    for (uint32_t i = 0; i < target->ncolumns; i++) {
        if (!is_column_name(target, vector_value(&batch->columns[i], 0)))
            return false;
    }
    return true;
}

/* A reader finds the format, the delimiter and the header by the first line, above all. */
static bool
is_quoted_in_first_line(const CsvEncoder *encoder, Value value, uint32_t column)
{
    const CsvTarget *target = encoder->target;
    bool is_header = target->options.header == CSV_HEADER_YES;

    if ((is_header || target->ncolumns > 1) && has_rival_delimiter(target, value))
        return true;
    if (column > 0)
        return encoder->is_like_header; /* is_marked_as_data() in reader.c looks for this */
    return value.type == TYPE_TEXT && signature_may_start_with(value.bytes, value.length);
}

/* ---- Encoding ---- */

/* Empty text starts with a zero here. Numbers start with a digit or a sign, BLOBs with \\. */
static void
list_plain_starts(CsvEncoder *encoder)
{
    Value null = encoder->target->options.null;

    for (int c = '!'; c < 0xFE; c++)
        encoder->is_plain_start[c] = c != 0xEF && strchr("0123456789-+=@\\", c) == NULL;
    if (null.length > 0)
        encoder->is_plain_start[(uint8_t)null.bytes[0]] = false;
}

Status
csv_encoder_open(const void *writer, bool use_kernels, MemoryContext *memory, void **opened)
{
    const CsvWriter *file = writer;
    const CsvTarget *target = &file->target;
    Value null = target->options.null, number;
    CsvEncoder *encoder;

    TRY_NEW(encoder, memory);
    *encoder = (CsvEncoder){target, .memory = memory};
    *opened = encoder;

    /* A lone name would pass for a title, if the lines below it seemed to have several fields. */
    encoder->quotes_rivals = target->ncolumns == 1 && target->options.header == CSV_HEADER_YES;

    /* The kernels never quote a number, as one that is spelt like NULL must be. */
    encoder->use_kernels =
        use_kernels && (null.length == 0 || !number_parse(null.bytes, null.length, &number));
    list_plain_starts(encoder);
    encoder->nspelt_entries_left =
        context_available_bytes(memory) / SPELT_ENTRIES_SHARE / sizeof(SpeltEntry);
    TRY_NEW_ARRAY(encoder->dictionaries, target->ncolumns, memory);
    return compressor_create(output_compression(file->output), memory, &encoder->compressor);
}

/* Keep what was spelt of the vector's dictionary, or else make room for it. */
static Status
prepare_dictionary(CsvEncoder *encoder, const Vector *vector, SpeltDictionary *spelt)
{
    uint64_t id = vector->shape == SHAPE_DICTIONARY ? vector->dictionary_id : 0;
    size_t nwanted = id != 0 ? MIN(vector->nentries, MAX_SPELT_ENTRIES) : 0;

    if (id == spelt->id)
        return STATUS_OK;
    if (nwanted > spelt->capacity && nwanted - spelt->capacity <= encoder->nspelt_entries_left) {
        TRY_ALLOC(spelt->entries, context_resize(encoder->memory, spelt->entries,
                                                 spelt->capacity * sizeof(SpeltEntry),
                                                 nwanted * sizeof(SpeltEntry)));
        encoder->nspelt_entries_left -= nwanted - spelt->capacity;
        spelt->capacity = (uint32_t)nwanted;
    }
    spelt->id = id;
    spelt->nentries = (uint32_t)MIN(nwanted, spelt->capacity);
    for (uint32_t i = 0; i < spelt->nentries; i++)
        spelt->entries[i].length = NOT_SPELT;
    return STATUS_OK;
}

/* NULL if no kernel takes the entry, or if it may not fit before `limit`. */
static ALWAYS_INLINE char *
write_by_kernel(const CsvEncoder *encoder, const Vector *vector, uint32_t entry, char *to,
                const char *limit)
{
    if (vector->nulls != NULL && vector->nulls[entry])
        return encoder->target->options.null.length == 0 ? to : NULL;
    if (vector->layout == LAYOUT_INTEGER)
        return csv_write_integer(vector->integers[entry], to);
    if (vector->layout == LAYOUT_REAL) {
        if (vector->is_integer != NULL && vector->is_integer[entry])
            return csv_write_integer((int64_t)vector->reals[entry], to);
        return csv_write_short_real(vector->reals[entry], to);
    }
    if (vector->layout != LAYOUT_TEXT || encoder->quotes_rivals)
        return NULL;

    const String *text = &vector->strings[entry];

    if (!encoder->is_plain_start[(uint8_t)text->prefix[0]] ||
        (size_t)(limit - to) < (size_t)text->length + CSV_KERNEL_ROOM)
        return NULL;
    return csv_write_plain_text(text, encoder->target->options.delimiter, to);
}

/* NULL if it may not fit before `limit`, with a delimiter after it. */
static NO_INLINE char *
write_by_definition(const CsvEncoder *encoder, const EncodingBatch *rows, uint32_t row,
                    uint32_t column, char *to, const char *limit)
{
    const CsvTarget *target = encoder->target;
    Value value = vector_value(&rows->batch->columns[column], row);
    bool quotes_text = encoder->quotes_rivals && has_rival_delimiter(target, value);

    if ((size_t)(limit - to) <= csv_field_room(value, &target->options))
        return NULL;
    if (rows->starts_file)
        quotes_text = is_quoted_in_first_line(encoder, value, column);
    return csv_write_field(value, &target->options, quotes_text, to);
}

/* As write_by_definition(), but not for the first line. */
static ALWAYS_INLINE char *
write_quickly(const CsvEncoder *encoder, const EncodingBatch *rows, uint32_t row, uint32_t column,
              char *to, const char *limit)
{
    const Vector *vector = &rows->batch->columns[column];
    const SpeltDictionary *dictionary = &encoder->dictionaries[column];
    uint32_t entry = vector_entry(vector, row);
    SpeltEntry *spelt = entry < dictionary->nentries ? &dictionary->entries[entry] : NULL;
    char *end;

    if (limit - to < CSV_KERNEL_ROOM)
        return NULL;
    if (spelt != NULL && spelt->length != NOT_SPELT) {
        memcpy(to, spelt, sizeof *spelt);
        return to + spelt->length;
    }
    end = write_by_kernel(encoder, vector, entry, to, limit);
    if (end == NULL)
        end = write_by_definition(encoder, rows, row, column, to, limit);
    if (spelt != NULL && end != NULL && (size_t)(end - to) <= sizeof spelt->bytes) {
        spelt->length = (uint8_t)(end - to);
        memcpy(spelt->bytes, to, spelt->length);
    }
    return end;
}

/* Write the rest of the current row, and move on to the next. False if the piece is full first. */
static ALWAYS_INLINE bool
write_row(const CsvEncoder *encoder, EncodingBatch *rows, ByteBuffer *piece, bool use_kernels)
{
    const char *limit = piece->bytes + piece->capacity;
    char delimiter = encoder->target->options.delimiter;
    uint32_t ncolumns = encoder->target->ncolumns, row = rows->row;
    char *to = piece->bytes + piece->length;

    for (uint32_t column = rows->column; column < ncolumns; column++) {
        char *end = use_kernels ? write_quickly(encoder, rows, row, column, to, limit)
                                : write_by_definition(encoder, rows, row, column, to, limit);

        if (UNLIKELY(end == NULL)) {
            piece->length = (size_t)(to - piece->bytes);
            rows->column = column;
            return false;
        }
        *end = delimiter;
        to = end + 1;
    }
    to[-1] = '\n';
    piece->length = (size_t)(to - piece->bytes);
    *rows = (EncodingBatch){rows->batch, .row = row + 1};
    return true;
}

static void
write_rows(const CsvEncoder *encoder, EncodingBatch *rows, ByteBuffer *piece)
{
    bool has_room = true;

    while (has_room && rows->row < rows->batch->nrows) {
        if (encoder->use_kernels && !rows->starts_file)
            has_room = write_row(encoder, rows, piece, true);
        else
            has_room = write_row(encoder, rows, piece, false);
    }
}

/* Make the piece large enough for this value too. */
static Status
make_room(const CsvEncoder *encoder, Value value, ByteBuffer *piece)
{
    size_t room_bytes = csv_field_room(value, &encoder->target->options) + CSV_KERNEL_ROOM;

    if (buffer_extend(piece, room_bytes) == NULL)
        return STATUS_NO_MEMORY;
    piece->length -= room_bytes;
    return STATUS_OK;
}

static Status
write_header(const CsvEncoder *encoder, ByteBuffer *piece)
{
    const CsvTarget *target = encoder->target;

    for (uint32_t i = 0; i < target->ncolumns; i++) {
        Value name = value_text(target->names[i], (uint32_t)strlen(target->names[i]));
        char *end;

        TRY(make_room(encoder, name, piece));
        end = csv_write_field(name, &target->options, is_quoted_in_first_line(encoder, name, i),
                              piece->bytes + piece->length);
        *end++ = i + 1 == target->ncolumns ? '\n' : target->options.delimiter;
        piece->length = (size_t)(end - piece->bytes);
    }
    return STATUS_OK;
}

Status
csv_encoder_encode(void *encoder, EncodingBatch *rows, ByteBuffer *piece, Error *err)
{
    CsvEncoder *self = encoder;
    const Batch *batch = rows->batch;

    (void)err;
    if (rows->starts_file && self->target->options.header == CSV_HEADER_YES) {
        TRY(write_header(self, piece));
        rows->starts_file = false;
    }
    if (batch->nrows == 0)
        return STATUS_OK;
    if (rows->starts_file)
        self->is_like_header = starts_like_header(self->target, batch);
    for (uint32_t i = 0; self->use_kernels && i < self->target->ncolumns; i++)
        TRY(prepare_dictionary(self, &batch->columns[i], &self->dictionaries[i]));
    if (piece->length == 0)
        TRY(make_room(self, vector_value(&batch->columns[rows->column], rows->row), piece));
    write_rows(self, rows, piece);
    return STATUS_OK;
}

Status
csv_encoder_seal(void *encoder, ByteBuffer *piece, Error *err)
{
    (void)err;
    return compressor_run(((CsvEncoder *)encoder)->compressor, piece);
}
