/* Dates and times become ISO text, as SQLite keeps them; an instant with a time zone is in UTC. */
#include "engine/arrow/reader.h"

#include "storage/value/decimal.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define SECONDS_A_DAY 86400
#define VIEW_BYTES 16
#define VIEW_INLINE_BYTES 12

typedef enum ArrowKind {
    ARROW_NULL,
    ARROW_BOOLEAN,
    ARROW_SIGNED,
    ARROW_UNSIGNED,
    ARROW_FLOAT,
    ARROW_DECIMAL,
    ARROW_DATE,
    ARROW_TIME,
    ARROW_TIMESTAMP,
    ARROW_OFFSETS, /* these three are text or binary */
    ARROW_VIEWS,
    ARROW_FIXED,
} ArrowKind;

struct ArrowFormat {
    char prefix[5];
    uint8_t kind;
    uint8_t type;
    uint8_t width_bytes;
    uint8_t ndigits; /* of a second's fraction */
};

static const ArrowFormat formats[] = {
    {"n", ARROW_NULL, TYPE_NULL, 0, 0},
    {"b", ARROW_BOOLEAN, TYPE_INTEGER, 0, 0},
    {"c", ARROW_SIGNED, TYPE_INTEGER, 1, 0},
    {"C", ARROW_UNSIGNED, TYPE_INTEGER, 1, 0},
    {"s", ARROW_SIGNED, TYPE_INTEGER, 2, 0},
    {"S", ARROW_UNSIGNED, TYPE_INTEGER, 2, 0},
    {"i", ARROW_SIGNED, TYPE_INTEGER, 4, 0},
    {"I", ARROW_UNSIGNED, TYPE_INTEGER, 4, 0},
    {"l", ARROW_SIGNED, TYPE_INTEGER, 8, 0},
    {"L", ARROW_UNSIGNED, TYPE_INTEGER, 8, 0},
    {"f", ARROW_FLOAT, TYPE_REAL, 4, 0},
    {"g", ARROW_FLOAT, TYPE_REAL, 8, 0},
    {"u", ARROW_OFFSETS, TYPE_TEXT, 4, 0},
    {"U", ARROW_OFFSETS, TYPE_TEXT, 8, 0},
    {"z", ARROW_OFFSETS, TYPE_BLOB, 4, 0},
    {"Z", ARROW_OFFSETS, TYPE_BLOB, 8, 0},
    {"vu", ARROW_VIEWS, TYPE_TEXT, VIEW_BYTES, 0},
    {"vz", ARROW_VIEWS, TYPE_BLOB, VIEW_BYTES, 0},
    {"w:", ARROW_FIXED, TYPE_BLOB, 0, 0},
    {"d:", ARROW_DECIMAL, TYPE_REAL, 16, 0},
    {"tdD", ARROW_DATE, TYPE_TEXT, 4, 0},
    {"tdm", ARROW_DATE, TYPE_TEXT, 8, 3},
    {"tts", ARROW_TIME, TYPE_TEXT, 4, 0},
    {"ttm", ARROW_TIME, TYPE_TEXT, 4, 3},
    {"ttu", ARROW_TIME, TYPE_TEXT, 8, 6},
    {"ttn", ARROW_TIME, TYPE_TEXT, 8, 9},
    {"tss:", ARROW_TIMESTAMP, TYPE_TEXT, 8, 0},
    {"tsm:", ARROW_TIMESTAMP, TYPE_TEXT, 8, 3},
    {"tsu:", ARROW_TIMESTAMP, TYPE_TEXT, 8, 6},
    {"tsn:", ARROW_TIMESTAMP, TYPE_TEXT, 8, 9},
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
    if (reader->format->kind == ARROW_FIXED)
        reader->width_bytes = (int32_t)strtol(text + 2, NULL, 10);
    if (reader->format->kind != ARROW_DECIMAL)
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
        .name = column->name != NULL ? column->name : "",
        .format = find_format(values->format),
        .codes = values != column ? find_format(column->format) : NULL,
    };
    if (reader->format == NULL || values->dictionary != NULL ||
        !read_parameters(reader, values->format))
        return FAIL(err, STATUS_MISMATCH,
                    "column \"%s\" has the Arrow type \"%s\", which is not supported", reader->name,
                    values->format);
    return STATUS_OK;
}

ValueType
arrow_reader_type(const ArrowReader *reader)
{
    bool is_whole_decimal = reader->format->kind == ARROW_DECIMAL && reader->scale == 0;

    return is_whole_decimal ? TYPE_INTEGER : reader->format->type;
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

static bool
bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

bool
arrow_is_null(const ArrowArray *array, int64_t row)
{
    return array->null_count != 0 && array->buffers[0] != NULL &&
           !bit_at(array->buffers[0], array->offset + row);
}

static int64_t
load_signed(const char *slot, int32_t width_bytes)
{
    switch (width_bytes) {
    case 1:
        return (int8_t)load_unsigned(slot, 1);
    case 2:
        return (int16_t)load_unsigned(slot, 2);
    case 4:
        return (int32_t)load_unsigned(slot, 4);
    default:
        return (int64_t)load_unsigned(slot, 8);
    }
}

static Status
does_not_fit(const ArrowReader *reader, const char *what, Error *err)
{
    return FAIL(err, STATUS_MISMATCH, "column \"%s\" has %s", reader->name, what);
}

static Status
read_decimal(const ArrowReader *reader, const char *slot, Value *value, Error *err)
{
    __int128 digits = load_signed(slot, reader->width_bytes);
    int32_t exponent = -reader->scale;

    if (reader->width_bytes == sizeof digits)
        memcpy(&digits, slot, sizeof digits);
    if (reader->scale == 0) {
        *value = value_integer((int64_t)digits);
        return digits == value->integer ? STATUS_OK
                                        : does_not_fit(reader, "an integer beyond 64 bits", err);
    }

    unsigned __int128 magnitude =
        digits < 0 ? -(unsigned __int128)digits : (unsigned __int128)digits;

    for (; magnitude > UINT64_MAX; magnitude /= 10)
        exponent++;
    *value =
        value_real(copysign(decimal_to_real((uint64_t)magnitude, exponent), digits < 0 ? -1 : 1));
    return STATUS_OK;
}

static char *
put_field(char *text, const char *separator, int64_t number, int ndigits)
{
    text = stpcpy(text, separator);
    for (int i = ndigits - 1; i >= 0; i--, number /= 10)
        text[i] = (char)('0' + number % 10);
    return text + ndigits;
}

/* With the fewest of 0, 3, 6 and 9 digits, so that an instant has one spelling in every unit. */
static char *
put_fraction(char *text, int64_t fraction, int ndigits)
{
    for (; ndigits > 0 && fraction % 1000 == 0; ndigits -= 3)
        fraction /= 1000;
    return ndigits > 0 ? put_field(text, ".", fraction, ndigits) : text;
}

static Status
read_moment(ArrowReader *reader, int64_t ticks, Value *value, Error *err)
{
    const ArrowFormat *format = reader->format;
    int64_t a_second = 1;
    char *text = reader->text;
    struct tm parts;

    for (int i = 0; i < format->ndigits; i++)
        a_second *= 10;
    if (format->kind == ARROW_DATE && format->ndigits == 0)
        ticks *= SECONDS_A_DAY;

    int64_t fraction = (ticks % a_second + a_second) % a_second;
    time_t seconds = ticks / a_second - (ticks % a_second < 0);

    if (gmtime_r(&seconds, &parts) == NULL || parts.tm_year < -1900 || parts.tm_year > 9999 - 1900)
        return does_not_fit(reader, "a date outside the years 0 to 9999", err);
    if (format->kind != ARROW_TIME) {
        text = put_field(text, "", parts.tm_year + 1900, 4);
        text = put_field(put_field(text, "-", parts.tm_mon + 1, 2), "-", parts.tm_mday, 2);
    }
    if (format->kind != ARROW_DATE) {
        text = put_field(text, format->kind == ARROW_TIME ? "" : " ", parts.tm_hour, 2);
        text = put_field(put_field(text, ":", parts.tm_min, 2), ":", parts.tm_sec, 2);
        text = put_fraction(text, fraction, format->ndigits);
    }
    *value = value_text(reader->text, (uint32_t)(text - reader->text));
    return STATUS_OK;
}

static Status
read_string(const ArrowReader *reader, const ArrowArray *array, const char *slot, Value *value,
            Error *err)
{
    const char *bytes = slot;
    int64_t length = reader->width_bytes;

    if (reader->format->kind == ARROW_OFFSETS) {
        int64_t start = load_signed(slot, reader->width_bytes);

        length = load_signed(slot + reader->width_bytes, reader->width_bytes) - start;
        bytes = length > 0 ? (const char *)array->buffers[2] + start : "";
    } else if (reader->format->kind == ARROW_VIEWS) {
        /* The length; then the bytes, or a prefix, a buffer's number and an offset in it. */
        length = load_signed(slot, 4);
        bytes = length <= VIEW_INLINE_BYTES
                    ? slot + 4
                    : (const char *)array->buffers[2 + load_signed(slot + 8, 4)] +
                          load_signed(slot + 12, 4);
    }
    if (length > VALUE_MAX_BYTES)
        return FAIL(err, STATUS_TOO_BIG, "string or blob too big in column \"%s\"", reader->name);
    *value = (Value){
        .type = reader->format->type, .length = (uint32_t)length, .bytes = length > 0 ? bytes : ""};
    return STATUS_OK;
}

static Value
read_float(const char *slot, int32_t width_bytes)
{
    float narrow;
    double wide;

    if (width_bytes == sizeof narrow)
        return value_real(*(float *)memcpy(&narrow, slot, sizeof narrow));
    return value_real(*(double *)memcpy(&wide, slot, sizeof wide));
}

static const char *
slot_at(const ArrowArray *array, int64_t row, int32_t width_bytes)
{
    return (const char *)array->buffers[1] + (array->offset + row) * width_bytes;
}

Status
arrow_read(ArrowReader *reader, const ArrowArray *array, int64_t row, Value *value, Error *err)
{
    *value = value_null();
    if (reader->format->kind == ARROW_NULL || arrow_is_null(array, row))
        return STATUS_OK;
    if (reader->codes != NULL) {
        row = (int64_t)load_unsigned(slot_at(array, row, reader->codes->width_bytes),
                                     reader->codes->width_bytes);
        array = array->dictionary;
        if (arrow_is_null(array, row))
            return STATUS_OK;
    }

    const char *slot = slot_at(array, row, reader->width_bytes);

    switch (reader->format->kind) {
    case ARROW_BOOLEAN:
        *value = value_integer(bit_at(slot, array->offset + row));
        return STATUS_OK;
    case ARROW_SIGNED:
        *value = value_integer(load_signed(slot, reader->width_bytes));
        return STATUS_OK;
    case ARROW_UNSIGNED:
        *value = value_integer((int64_t)load_unsigned(slot, (size_t)reader->width_bytes));
        return value->integer >= 0 ? STATUS_OK
                                   : does_not_fit(reader, "an integer beyond 63 bits", err);
    case ARROW_FLOAT:
        *value = read_float(slot, reader->width_bytes);
        return STATUS_OK;
    case ARROW_DECIMAL:
        return read_decimal(reader, slot, value, err);
    case ARROW_DATE:
    case ARROW_TIME:
    case ARROW_TIMESTAMP:
        return read_moment(reader, load_signed(slot, reader->width_bytes), value, err);
    default:
        return read_string(reader, array, slot, value, err);
    }
}
