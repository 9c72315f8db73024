/* Finding values in an Arrow array's buffers. storage/value/foreign.h says what it becomes. */
#include "engine/arrow/reader.h"

#include <stdlib.h>

#define VIEW_BYTES 16
#define VIEW_INLINE_BYTES 12

typedef enum ArrowKind {
    ARROW_NULL,
    ARROW_BOOLEAN,
    ARROW_NUMBER,  /* of a ForeignKind, so perhaps a date */
    ARROW_OFFSETS, /* these three are text or binary */
    ARROW_VIEWS,
    ARROW_FIXED,
} ArrowKind;

struct ArrowFormat {
    char prefix[5];
    uint8_t kind;
    uint8_t width_bytes;
    uint8_t type;         /* a ValueType, unless it is a number */
    uint8_t foreign_kind; /* of a number */
    uint8_t ndigits;      /* of a second's fraction */
};

static const ArrowFormat formats[] = {
    {"n", ARROW_NULL, .type = TYPE_NULL},
    {"b", ARROW_BOOLEAN, .type = TYPE_INTEGER},
    {"c", ARROW_NUMBER, 1, .foreign_kind = FOREIGN_SIGNED},
    {"C", ARROW_NUMBER, 1, .foreign_kind = FOREIGN_UNSIGNED},
    {"s", ARROW_NUMBER, 2, .foreign_kind = FOREIGN_SIGNED},
    {"S", ARROW_NUMBER, 2, .foreign_kind = FOREIGN_UNSIGNED},
    {"i", ARROW_NUMBER, 4, .foreign_kind = FOREIGN_SIGNED},
    {"I", ARROW_NUMBER, 4, .foreign_kind = FOREIGN_UNSIGNED},
    {"l", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_SIGNED},
    {"L", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_UNSIGNED},
    {"e", ARROW_NUMBER, 2, .foreign_kind = FOREIGN_FLOAT},
    {"f", ARROW_NUMBER, 4, .foreign_kind = FOREIGN_FLOAT},
    {"g", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_FLOAT},
    {"u", ARROW_OFFSETS, 4, .type = TYPE_TEXT},
    {"U", ARROW_OFFSETS, 8, .type = TYPE_TEXT},
    {"z", ARROW_OFFSETS, 4, .type = TYPE_BLOB},
    {"Z", ARROW_OFFSETS, 8, .type = TYPE_BLOB},
    {"vu", ARROW_VIEWS, VIEW_BYTES, .type = TYPE_TEXT},
    {"vz", ARROW_VIEWS, VIEW_BYTES, .type = TYPE_BLOB},
    {"w:", ARROW_FIXED, .type = TYPE_BLOB},
    {"d:", ARROW_NUMBER, 16, .foreign_kind = FOREIGN_DECIMAL},
    {"tdD", ARROW_NUMBER, 4, .foreign_kind = FOREIGN_DATE},
    {"tdm", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_DATE, .ndigits = 3},
    {"tts", ARROW_NUMBER, 4, .foreign_kind = FOREIGN_TIME},
    {"ttm", ARROW_NUMBER, 4, .foreign_kind = FOREIGN_TIME, .ndigits = 3},
    {"ttu", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_TIME, .ndigits = 6},
    {"ttn", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_TIME, .ndigits = 9},
    {"tss:", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_TIMESTAMP},
    {"tsm:", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_TIMESTAMP, .ndigits = 3},
    {"tsu:", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_TIMESTAMP, .ndigits = 6},
    {"tsn:", ARROW_NUMBER, 8, .foreign_kind = FOREIGN_TIMESTAMP, .ndigits = 9},
};

static const ArrowFormat *
find_format(const char *text)
{
    for (const ArrowFormat *format = formats; format < formats + LENGTH_OF(formats); format++)
        if (strncmp(text, format->prefix, strlen(format->prefix)) == 0)
            return format;
    return NULL;
}

/* "w:WIDTH", or "d:PRECISION,SCALE" and perhaps ",BITS". False for a decimal of 256 bits. */
static bool
read_parameters(ArrowReader *reader, const char *text)
{
    char *rest;

    reader->width_bytes = reader->format->width_bytes;
    reader->scale = reader->format->ndigits;
    reader->has_time_zone = reader->format->foreign_kind == FOREIGN_TIMESTAMP && text[4] != '\0';
    if (reader->format->kind == ARROW_FIXED)
        reader->width_bytes = (int32_t)strtol(text + 2, NULL, 10);
    if (reader->format->foreign_kind != FOREIGN_DECIMAL)
        return true;
    if (strchr(text, ',') == NULL)
        return false;
    reader->scale = (int32_t)strtol(strchr(text, ',') + 1, &rest, 10);
    if (*rest == ',')
        reader->width_bytes = (int32_t)strtol(rest + 1, NULL, 10) / 8;
    return reader->width_bytes <= 16;
}

Status
arrow_reader_init(ArrowReader *reader, const ArrowSchema *column, Error *err)
{
    const ArrowSchema *values = column->dictionary != NULL ? column->dictionary : column;

    *reader = (ArrowReader){
        .name = arrow_field_name(column),
        .format = find_format(values->format),
        .codes = values != column ? find_format(column->format) : NULL,
    };
    if (reader->format == NULL || values->dictionary != NULL ||
        !read_parameters(reader, values->format))
        return FAIL(
            err, STATUS_MISMATCH,
            "column \"%s\" has the Arrow type \"%s\", which is not supported: sheaf "
            "reads numbers, text, blobs, dates and times, but no durations or nested values",
            reader->name, values->format);
    return STATUS_OK;
}

static ForeignType
number_type(const ArrowReader *reader)
{
    return (ForeignType){reader->format->foreign_kind, reader->width_bytes, reader->scale};
}

ValueType
arrow_reader_type(const ArrowReader *reader)
{
    return reader->format->kind == ARROW_NUMBER ? foreign_value_type(number_type(reader))
                                                : reader->format->type;
}

const char *
arrow_reader_sql_type(const ArrowReader *reader)
{
    static const char names[][8] = {[TYPE_INTEGER] = "INTEGER",
                                    [TYPE_REAL] = "REAL",
                                    [TYPE_TEXT] = "TEXT",
                                    [TYPE_BLOB] = "BLOB",
                                    [TYPE_NULL] = ""};

    return names[arrow_reader_type(reader)];
}

const char *
arrow_reader_declared_type(const ArrowReader *reader)
{
    static const char timestamps[2][2][28] = {{"TIMESTAMP", "TIMESTAMP WITH TIME ZONE"},
                                              {"TIMESTAMP(9)", "TIMESTAMP WITH TIME ZONE(9)"}};

    if (reader->format->kind == ARROW_BOOLEAN)
        return "BOOLEAN";
    if (reader->format->foreign_kind == FOREIGN_TIMESTAMP)
        return timestamps[reader->scale == 9][reader->has_time_zone];
    return reader->format->foreign_kind == FOREIGN_DATE ? "DATE" : arrow_reader_sql_type(reader);
}

static ALWAYS_INLINE bool
bit_at(const void *bits, uint64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static bool
has_nulls(const ArrowArray *array)
{
    return array->null_count != 0 && array->buffers[0] != NULL;
}

static bool
is_null(const ArrowArray *array, int64_t row)
{
    return has_nulls(array) && !bit_at(array->buffers[0], (uint64_t)(array->offset + row));
}

static const char *
slot_at(const ArrowArray *array, int64_t row, int32_t width_bytes)
{
    return (const char *)array->buffers[1] + (array->offset + row) * width_bytes;
}

/* Returns its length. */
static ALWAYS_INLINE int64_t
find_string(const ArrowReader *reader, const ArrowArray *array, const char *slot,
            const char **bytes)
{
    int64_t length = reader->width_bytes;

    *bytes = slot;
    if (reader->format->kind == ARROW_OFFSETS) {
        bool is_large = reader->width_bytes == 8;
        int64_t start = is_large ? load_signed(slot, 8) : load_signed(slot, 4);

        length = (is_large ? load_signed(slot + 8, 8) : load_signed(slot + 4, 4)) - start;
        *bytes = length > 0 ? (const char *)array->buffers[2] + start : "";
    } else if (reader->format->kind == ARROW_VIEWS) {
        /* The length; then the bytes, or a prefix, a buffer's number and an offset in it. */
        length = load_signed(slot, 4);
        *bytes = length <= VIEW_INLINE_BYTES
                     ? slot + 4
                     : (const char *)array->buffers[2 + load_signed(slot + 8, 4)] +
                           load_signed(slot + 12, 4);
    }
    return length;
}

static Status
fail_too_big(const ArrowReader *reader, Error *err)
{
    return FAIL(err, STATUS_TOO_BIG, "string or blob too big in column \"%s\"", reader->name);
}

/* ---- A value at a time, which serves every type ---- */

Status
arrow_read_value(const ArrowReader *reader, const ArrowArray *array, int64_t row,
                 MemoryContext *strings, Value *value, Error *err)
{
    const char *slot, *bytes, *misfit;
    MomentText room;
    int64_t length;

    *value = value_null();
    if (reader->format->kind == ARROW_NULL || is_null(array, row))
        return STATUS_OK;
    if (reader->codes != NULL && array->dictionary != NULL) {
        slot = slot_at(array, row, reader->codes->width_bytes);
        row = (int64_t)load_unsigned(slot, reader->codes->width_bytes);
        array = array->dictionary;
        if (is_null(array, row))
            return STATUS_OK;
    }
    slot = slot_at(array, row, reader->width_bytes);
    switch (reader->format->kind) {
    case ARROW_BOOLEAN:
        *value = value_integer(bit_at(slot, (uint64_t)(array->offset + row)));
        return STATUS_OK;
    case ARROW_NUMBER:
        misfit = foreign_read(number_type(reader), slot, &room, value);
        if (misfit != NULL)
            return FAIL(err, STATUS_MISMATCH, "column \"%s\" has %s", reader->name, misfit);
        return value_keep(value, strings);
    default:
        length = find_string(reader, array, slot, &bytes);
        *value = (Value){.type = reader->format->type,
                         .length = (uint32_t)length,
                         .bytes = length > 0 ? bytes : ""};
        return length <= VALUE_MAX_BYTES ? STATUS_OK : fail_too_big(reader, err);
    }
}

/* ---- A vector at a time, for the common types ---- */

static const uint8_t *
read_nulls(const ArrowArray *array, int64_t first, uint32_t nrows, uint8_t *nulls)
{
    if (!has_nulls(array))
        return NULL;
    for (uint32_t i = 0; i < nrows; i++)
        nulls[i] = !bit_at(array->buffers[0], (uint64_t)(array->offset + first + i));
    return nulls;
}

static Status
read_strings(const ArrowReader *reader, const ArrowArray *array, int64_t first, uint32_t nrows,
             VectorBuffer *buffer, Vector *vector, Error *err)
{
    const uint8_t *nulls = read_nulls(array, first, nrows, buffer->nulls);
    const char *slot = slot_at(array, first, reader->width_bytes);

    for (uint32_t i = 0; i < nrows; i++, slot += reader->width_bytes) {
        const char *bytes = "";
        int64_t length = nulls != NULL && nulls[i] ? 0 : find_string(reader, array, slot, &bytes);

        if (length > VALUE_MAX_BYTES)
            return fail_too_big(reader, err);
        buffer->strings[i] = string_make(bytes, (uint32_t)length);
    }
    *vector = (Vector){reader->format->type == TYPE_TEXT ? LAYOUT_TEXT : LAYOUT_BLOB, SHAPE_FLAT,
                       .data = buffer->data, .nulls = nulls};
    return STATUS_OK;
}

Status
arrow_read_vector(const ArrowReader *reader, const ArrowRows *rows, VectorBuffer *buffer,
                  MemoryContext *strings, Vector *vector, Error *err)
{
    const ArrowArray *array = rows->column;
    int64_t first = rows->batch->offset + rows->first;
    bool is_flat = reader->codes == NULL && !has_nulls(rows->batch);

    if (reader->codes != NULL && rows->dictionary != NULL && !has_nulls(rows->batch)) {
        uint8_t width_bytes = reader->codes->width_bytes;

        foreign_codes(slot_at(array, first, width_bytes), width_bytes,
                      read_nulls(array, first, rows->count, buffer->nulls), rows->count,
                      rows->code_of, buffer->codes);
        *vector = *rows->dictionary;
        vector->codes = buffer->codes;
        return STATUS_OK;
    }
    if (is_flat && reader->format->kind > ARROW_NUMBER)
        return read_strings(reader, array, first, rows->count, buffer, vector, err);
    if (is_flat && reader->format->kind == ARROW_NUMBER && foreign_is_plain(number_type(reader))) {
        *vector = foreign_vector(number_type(reader), slot_at(array, first, reader->width_bytes),
                                 read_nulls(array, first, rows->count, buffer->nulls), rows->count,
                                 buffer);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < rows->count; i++) {
        buffer->values[i] = value_null();
        if (!is_null(rows->batch, rows->first + i))
            TRY(arrow_read_value(reader, array, first + i, strings, &buffer->values[i], err));
    }
    *vector = vector_from_values(buffer->values, rows->count, buffer);
    return STATUS_OK;
}
