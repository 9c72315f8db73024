/* The date and time functions: each reads a Moment, and writes it in its own way. */
#include "exec/function/moment.h"
#include "exec/function/printf.h"
#include "storage/value/ascii.h"
#include "storage/value/utf8.h"

enum { SHOW_DATE = 1, SHOW_TIME = 2 };

#define ISO_DATE_BYTES 10
#define TEXT_OR_NULL (MAY_BE_TEXT | MAY_BE_NULL)

/* From 0 to 99. */
static void
append_pair(Builder *out, int64_t number)
{
    builder_append_byte(out, (char)('0' + number / 10));
    builder_append_byte(out, (char)('0' + number % 10));
}

static void
append_real(Builder *out, const char *format, double real)
{
    Value argument = value_real(real);

    printf_append(out, format, &argument, 1);
}

static void
append_date(Builder *out, int32_t year, uint32_t year_width, int32_t month, int64_t day)
{
    builder_append_integer(out, year, year_width, '0');
    builder_append_byte(out, '-');
    append_pair(out, month);
    builder_append_byte(out, '-');
    append_pair(out, day);
}

static void
append_hours_and_minutes(Builder *out, const Moment *moment)
{
    append_pair(out, moment->hour);
    builder_append_byte(out, ':');
    append_pair(out, moment->minute);
}

static void
append_time(Builder *out, const Moment *moment, bool subsecond)
{
    int32_t ms = (int32_t)(1000 * moment->second + 0.5);

    append_hours_and_minutes(out, moment);
    builder_append_byte(out, ':');
    append_pair(out, subsecond ? ms / 1000 : (int32_t)moment->second);
    if (subsecond) {
        builder_append_byte(out, '.');
        builder_append_integer(out, ms % 1000, 3, '0');
    }
}

static Status
call_iso(FunctionCall *call, Value *result)
{
    int shown = call->function->variant;
    Moment moment;
    Builder out;

    if (!moment_read(call->query, call->args, call->nargs, &moment))
        return STATUS_OK;
    moment_need_fields(&moment);
    builder_init(&out, call);
    if (shown & SHOW_DATE)
        append_date(&out, moment.year, moment.year < 0 ? 5 : 4, moment.month, moment.day);
    if (shown == (SHOW_DATE | SHOW_TIME))
        builder_append_byte(&out, ' ');
    if (shown & SHOW_TIME)
        append_time(&out, &moment, moment.shows_subsecond);
    return builder_finish(&out, TYPE_TEXT, result);
}

static Status
call_julianday(FunctionCall *call, Value *result)
{
    Moment moment;

    if (moment_read(call->query, call->args, call->nargs, &moment))
        *result = value_real((double)moment.julian_ms / (double)MS_PER_DAY);
    return STATUS_OK;
}

static Value
unix_seconds(const Moment *moment)
{
    if (moment->shows_subsecond)
        return value_real((double)(moment->julian_ms - UNIX_EPOCH_MS) / 1000);
    return value_integer(moment->julian_ms / 1000 - UNIX_EPOCH_MS / 1000);
}

static Status
call_unixepoch(FunctionCall *call, Value *result)
{
    Moment moment;

    if (moment_read(call->query, call->args, call->nargs, &moment))
        *result = unix_seconds(&moment);
    return STATUS_OK;
}

static int32_t
days_into_year(const Moment *moment)
{
    Moment first = *moment;

    first.month = first.day = 1;
    moment_fields_changed(&first);
    return (int32_t)((moment->julian_ms - first.julian_ms + MS_PER_DAY / 2) / MS_PER_DAY);
}

/* An ISO week belongs to the year of its Thursday. */
static void
append_iso_week(Builder *out, const Moment *moment, char letter)
{
    Moment thursday = *moment;

    thursday.julian_ms += (3 - moment_weekday(moment)) * MS_PER_DAY;
    thursday.has_date = false;
    moment_need_fields(&thursday);
    if (letter == 'G')
        builder_append_integer(out, thursday.year, 4, '0');
    else
        builder_append_integer(
            out, letter == 'g' ? thursday.year % 100 : days_into_year(&thursday) / 7 + 1, 2, '0');
}

static bool
append_calendar_field(Builder *out, const Moment *moment, char letter)
{
    int32_t from_monday = moment_weekday(moment), from_sunday = (from_monday + 1) % 7;

    switch (letter) {
    case 'Y':
        builder_append_integer(out, moment->year, 4, '0');
        return true;
    case 'm':
        append_pair(out, moment->month);
        return true;
    case 'd':
    case 'e':
        builder_append_integer(out, moment->day, 2, letter == 'd' ? '0' : ' ');
        return true;
    case 'F':
        append_date(out, moment->year, 4, moment->month, moment->day);
        return true;
    case 'j':
        builder_append_integer(out, days_into_year(moment) + 1, 3, '0');
        return true;
    case 'u':
    case 'w':
        builder_append_integer(out, letter == 'u' ? from_monday + 1 : from_sunday, 1, '0');
        return true;
    case 'U':
    case 'W':
        append_pair(out,
                    (days_into_year(moment) - (letter == 'W' ? from_monday : from_sunday) + 7) / 7);
        return true;
    case 'G':
    case 'g':
    case 'V':
        append_iso_week(out, moment, letter);
        return true;
    default:
        return false;
    }
}

static bool
append_field(Builder *out, const Moment *moment, char letter)
{
    Value seconds = unix_seconds(moment);

    switch (letter) {
    case 'H':
    case 'k':
        builder_append_integer(out, moment->hour, 2, letter == 'H' ? '0' : ' ');
        return true;
    case 'I':
    case 'l':
        builder_append_integer(out, (moment->hour + 11) % 12 + 1, 2, letter == 'I' ? '0' : ' ');
        return true;
    case 'M':
    case 'S':
        append_pair(out, letter == 'M' ? moment->minute : (int32_t)moment->second);
        return true;
    case 'f':
        append_real(out, "%06.3f", MIN(moment->second, 59.999));
        return true;
    case 'p':
        builder_append_word(out, moment->hour >= 12 ? "PM" : "AM");
        return true;
    case 'P':
        builder_append_word(out, moment->hour >= 12 ? "pm" : "am");
        return true;
    case 'R':
        append_hours_and_minutes(out, moment);
        return true;
    case 'T':
        append_time(out, moment, false);
        return true;
    case 's':
        printf_append(out, moment->shows_subsecond ? "%.3f" : "%d", &seconds, 1);
        return true;
    case 'J':
        append_real(out, "%.16g", (double)moment->julian_ms / (double)MS_PER_DAY);
        return true;
    case '%':
        builder_append_byte(out, '%');
        return true;
    default:
        return append_calendar_field(out, moment, letter);
    }
}

static Status
call_strftime(FunctionCall *call, Value *result)
{
    Moment moment;
    Builder out;

    if (call->nargs == 0 || !moment_read(call->query, call->args + 1, call->nargs - 1, &moment))
        return STATUS_OK;
    moment_need_fields(&moment);
    builder_init(&out, call);
    for (const char *at = call->args[0].bytes, *end = text_end(call->args[0]); at < end; at++) {
        if (*at != '%')
            builder_append_byte(&out, *at);
        else if (++at == end || !append_field(&out, &moment, *at))
            return STATUS_OK;
    }
    return builder_finish(&out, TYPE_TEXT, result);
}

/* Eight bytes at once: each addend carries into bit 7 unless the byte is a digit, or the dash. */
static bool
starts_like_a_date(const char *text)
{
    uint64_t distances = load_unsigned(text, 8) ^ load_unsigned("0000-00-", 8);

    return ((distances | (distances + 0x7f76767f76767676)) & 0x8080808080808080) == 0;
}

static int32_t
two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* Whether it is a real day, written YYYY-MM-DD with nothing after it. */
static bool
is_iso_date(const String *string)
{
    const char *text = string->inline_bytes;
    int32_t month = two_digits(text + 5), day = two_digits(text + 8);

    if (string->length != ISO_DATE_BYTES || !starts_like_a_date(text) || !ascii_is_digit(text[8]) ||
        !ascii_is_digit(text[9]) || month < 1 || month > 12 || day < 1)
        return false;
    return day <= 28 ||
           day <= moment_days_in_month(two_digits(text) * 100 + two_digits(text + 2), month);
}

/* The commonest formats only cut a part out of an ISO date. */
static bool
strftime_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
                Vector *result)
{
    static const struct {
        char format[6];
        uint8_t offset, length;
    } PARTS[] = {{"%Y", 0, 4}, {"%Y-%m", 0, 7}, {"%m", 5, 2}, {"%d", 8, 2}};
    const Vector *dates = &args[1];
    size_t part = 0;

    if (call->nargs != 2 || args->shape != SHAPE_CONSTANT || args->layout != LAYOUT_TEXT ||
        dates->layout != LAYOUT_TEXT || !string_is_inline(args->strings))
        return false;
    while (strncmp(args->strings->inline_bytes, PARTS[part].format, sizeof PARTS->format) != 0)
        if (++part == LENGTH_OF(PARTS))
            return false;
    for (uint32_t i = 0; i < nrows; i++) {
        const String *date = &dates->strings[i];
        bool is_null = dates->nulls != NULL && dates->nulls[i];

        if (!is_null && !is_iso_date(date))
            return false;
        buffer->strings[i] =
            string_make(date->inline_bytes + PARTS[part].offset, is_null ? 0 : PARTS[part].length);
        buffer->nulls[i] = is_null;
    }
    *result = (Vector){.layout = LAYOUT_TEXT,
                       .data = buffer->data,
                       .nulls = dates->nulls != NULL ? buffer->nulls : NULL};
    return true;
}

/* What to add to the second argument to reach the first: whole months, and then the rest. */
static Status
call_timediff(FunctionCall *call, Value *result)
{
    Moment to, from, rest = {0};
    int32_t sign, nmonths;
    Builder out;

    if (!moment_read(call->query, &call->args[0], 1, &to) ||
        !moment_read(call->query, &call->args[1], 1, &from))
        return STATUS_OK;
    moment_need_fields(&to);
    moment_need_fields(&from);
    sign = to.julian_ms >= from.julian_ms ? 1 : -1;
    nmonths = (to.year - from.year) * 12 + to.month - from.month;
    if (nmonths != 0)
        moment_add_months(&from, nmonths);
    for (; sign * (to.julian_ms - from.julian_ms) < 0 && !from.failed; nmonths -= sign)
        moment_add_months(&from, -sign);
    moment_set_julian(&rest, sign * (to.julian_ms - from.julian_ms) + MS_PER_DAY / 2);
    moment_need_fields(&rest);

    builder_init(&out, call);
    builder_append_byte(&out, sign > 0 ? '+' : '-');
    append_date(&out, sign * nmonths / 12, 4, sign * nmonths % 12,
                (rest.julian_ms - MS_PER_DAY / 2) / MS_PER_DAY);
    builder_append_byte(&out, ' ');
    append_time(&out, &rest, true);
    return builder_finish(&out, TYPE_TEXT, result);
}

const ScalarFunction date_functions[] = {
    {"date", 0, ANY_ARGUMENT_COUNT, TEXT_OR_NULL, .call = call_iso, .variant = SHOW_DATE},
    {"time", 0, ANY_ARGUMENT_COUNT, TEXT_OR_NULL, .call = call_iso, .variant = SHOW_TIME},
    {"datetime", 0, ANY_ARGUMENT_COUNT, TEXT_OR_NULL, .call = call_iso,
     .variant = SHOW_DATE | SHOW_TIME},
    {"current_date", 0, 0, MAY_BE_TEXT, .call = call_iso, .variant = SHOW_DATE},
    {"current_time", 0, 0, MAY_BE_TEXT, .call = call_iso, .variant = SHOW_TIME},
    {"current_timestamp", 0, 0, MAY_BE_TEXT, .call = call_iso, .variant = SHOW_DATE | SHOW_TIME},
    {"julianday", 0, ANY_ARGUMENT_COUNT, MAY_BE_REAL | MAY_BE_NULL, .call = call_julianday},
    {"unixepoch", 0, ANY_ARGUMENT_COUNT, MAY_BE_NUMBER | MAY_BE_NULL, .call = call_unixepoch},
    {"strftime", 0, ANY_ARGUMENT_COUNT, TEXT_OR_NULL, .call = call_strftime, .text_args = 1,
     .kernel = strftime_kernel},
    {"timediff", 2, 2, TEXT_OR_NULL, .call = call_timediff},
    {0},
};
