/* Reading a time value, and applying its modifiers from left to right. */
#include "exec/function/moment.h"
#include "storage/value/ascii.h"
#include "storage/value/utf8.h"

#include <math.h>
#include <time.h>

#define MAX_YEARS 14712 /* from the first year to the last */

typedef struct Reader {
    const char *at, *end;
} Reader;

static bool
accept(Reader *reader, char wanted)
{
    bool found = reader->at < reader->end && *reader->at == wanted;

    reader->at += found;
    return found;
}

static bool
accept_word(Reader *reader, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(reader->end - reader->at) >= length &&
                 ascii_equal_nocase(reader->at, word, length);

    reader->at += found ? length : 0;
    return found;
}

static bool
rest_is(Reader reader, const char *word)
{
    return ascii_is_word(reader.at, (size_t)(reader.end - reader.at), word);
}

static bool
at_digit(Reader reader)
{
    return reader.at < reader.end && ascii_is_digit(*reader.at);
}

static bool
skip_spaces(Reader *reader)
{
    const char *start = reader->at;

    reader->at = ascii_skip_spaces(start, reader->end);
    return reader->at > start;
}

static bool
read_field(Reader *reader, int ndigits, int32_t min, int32_t max, int32_t *field)
{
    for (*field = 0; ndigits > 0; ndigits--) {
        if (!at_digit(*reader))
            return false;
        *field = *field * 10 + (*reader->at++ - '0');
    }
    return *field >= min && *field <= max;
}

static bool
read_real(const char *start, const char *end, double *real)
{
    Value number;
    bool valid = number_parse(start, (size_t)(end - start), &number);

    *real = value_to_real(number);
    return valid;
}

static bool
read_zone(Reader reader, Moment *moment)
{
    int32_t sign, hours, minutes;

    skip_spaces(&reader);
    sign = accept(&reader, '-') ? -1 : accept(&reader, '+');
    if (sign != 0) {
        if (!read_field(&reader, 2, 0, 14, &hours) || !accept(&reader, ':') ||
            !read_field(&reader, 2, 0, 59, &minutes))
            return false;
        moment->zone_minutes = sign * (hours * 60 + minutes);
    }
    moment->is_utc = sign != 0 ? moment->zone_minutes == 0 : accept_word(&reader, "z");
    skip_spaces(&reader);
    return reader.at == reader.end;
}

/* Of a second; it never rounds up to the next. */
static bool
read_fraction(Reader *reader, double *fraction)
{
    double digits = 0, scale = 1;

    for (; at_digit(*reader); reader->at++) {
        if (scale < 1e30) {
            digits = digits * 10 + (*reader->at - '0');
            scale *= 10;
        }
    }
    *fraction = MIN(digits / scale, 0.999);
    return scale > 1;
}

/* HH:MM[:SS[.SSS]][zone], to the end. */
static bool
read_time(Reader reader, Moment *moment)
{
    double fraction = 0;
    int32_t second = 0;

    if (!read_field(&reader, 2, 0, 24, &moment->hour) || !accept(&reader, ':') ||
        !read_field(&reader, 2, 0, 59, &moment->minute))
        return false;
    if (accept(&reader, ':')) {
        if (!read_field(&reader, 2, 0, 59, &second) ||
            (accept(&reader, '.') && !read_fraction(&reader, &fraction)))
            return false;
    }
    moment->second = second + fraction;
    moment->has_time = true;
    return read_zone(reader, moment);
}

/* [-]YYYY-MM-DD and perhaps a time, to the end. */
static bool
read_date(Reader reader, Moment *moment)
{
    bool negative = accept(&reader, '-');

    if (!read_field(&reader, 4, 0, 9999, &moment->year) || !accept(&reader, '-') ||
        !read_field(&reader, 2, 1, 12, &moment->month) || !accept(&reader, '-') ||
        !read_field(&reader, 2, 1, 31, &moment->day))
        return false;
    while (skip_spaces(&reader) || accept(&reader, 'T'))
        continue;
    if (reader.at < reader.end && !read_time(reader, moment))
        return false;
    moment->year = negative ? -moment->year : moment->year;
    moment->has_date = true;
    moment->ndays_past_month =
        MAX(moment->day - moment_days_in_month(moment->year, moment->month), 0);
    if (moment->zone_minutes != 0)
        moment_need_julian(moment);
    return true;
}

/* The first thread to ask fixes it for the statement. */
static void
set_now(Query *query, Moment *moment)
{
    int64_t now_ms = atomic_load(&query->now_ms), unset = 0;
    struct timespec clock;

    if (now_ms == 0) {
        clock_gettime(CLOCK_REALTIME, &clock);
        now_ms = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
        if (!atomic_compare_exchange_strong(&query->now_ms, &unset, now_ms))
            now_ms = unset;
    }
    moment_set_julian(moment, UNIX_EPOCH_MS + now_ms);
    moment->is_utc = true;
}

static void
set_number(Moment *moment, double number)
{
    moment->second = number;
    moment->is_bare_number = true;
    if (number >= 0 && number < 5373484.5)
        moment_set_julian(moment, (int64_t)(number * (double)MS_PER_DAY + 0.5));
}

static bool
is_subsecond(Reader reader)
{
    return rest_is(reader, "subsec") || rest_is(reader, "subsecond");
}

static bool
read_text(Query *query, Reader reader, Moment *moment)
{
    double number;

    if (read_date(reader, moment))
        return true;
    *moment = (Moment){0};
    if (read_time(reader, moment))
        return true;
    *moment = (Moment){.shows_subsecond = is_subsecond(reader)};
    if (moment->shows_subsecond || rest_is(reader, "now"))
        set_now(query, moment);
    else if (read_real(reader.at, reader.end, &number))
        set_number(moment, number);
    else
        return false;
    return true;
}

static void
add_ms(Moment *moment, int64_t ms)
{
    moment_need_julian(moment);
    moment_set_julian(moment, moment->julian_ms + ms);
}

/* [+-]HH:MM[:SS[.SSS]], from after the sign. */
static bool
add_time(Reader reader, int32_t sign, Moment *moment)
{
    Moment time = {0};

    if (!read_time(reader, &time))
        return false;
    moment_need_julian(&time);
    add_ms(moment, sign * ((time.julian_ms + MS_PER_DAY / 2) % MS_PER_DAY));
    return true;
}

/* [+-]YYYY-MM-DD[ HH:MM...], as timediff() writes it, from after the years. */
static bool
add_interval(Reader reader, int32_t sign, int32_t nyears, Moment *moment)
{
    int32_t nmonths, ndays;

    if (!read_field(&reader, 2, 0, 11, &nmonths) || !accept(&reader, '-') ||
        !read_field(&reader, 2, 0, 30, &ndays))
        return false;
    moment_add_months(moment, sign * (nyears * 12 + nmonths));
    add_ms(moment, sign * ndays * MS_PER_DAY);
    if (reader.at == reader.end)
        return true;
    return ascii_is_space(*reader.at++) && add_time(reader, sign, moment);
}

/* "3 days". Whole months and years move the calendar; the fraction of one is 30 or 365 days. */
static bool
add_amount(Reader reader, Moment *moment)
{
    static const struct {
        char name[7];
        uint8_t nmonths;
        float limit;
        int32_t seconds;
    } UNITS[] = {
        {"second", 0, 4.6427e+14F, 1},  {"minute", 0, 7.7379e+12F, 60},
        {"hour", 0, 1.2897e+11F, 3600}, {"day", 0, 5373485, 86400},
        {"month", 1, 176546, 2592000},  {"year", 12, 14713, 31536000},
    };
    const char *start = reader.at;
    double amount, rounder;

    while (reader.at < reader.end && !ascii_is_space(*reader.at))
        reader.at++;
    if (!read_real(start, reader.at, &amount) || !skip_spaces(&reader))
        return false;
    reader.end -= reader.at < reader.end && ascii_lower(reader.end[-1]) == 's';
    rounder = amount < 0 ? -0.5 : 0.5;
    for (size_t i = 0; i < LENGTH_OF(UNITS); i++) {
        if (!rest_is(reader, UNITS[i].name) || fabs(amount) >= UNITS[i].limit)
            continue;
        moment_need_julian(moment);
        moment->ndays_past_month = 0;
        if (UNITS[i].nmonths > 0) {
            moment_add_months(moment, (int32_t)amount * UNITS[i].nmonths);
            amount -= (int32_t)amount;
        }
        add_ms(moment, (int64_t)(amount * 1000 * UNITS[i].seconds + rounder));
        return true;
    }
    return false;
}

static bool
apply_shift(Reader whole, Moment *moment)
{
    Reader unsigned_part = whole;
    int32_t sign = accept(&unsigned_part, '-') ? -1 : accept(&unsigned_part, '+');

    if (sign == 0)
        return at_digit(whole) && (add_time(whole, 1, moment) || add_amount(whole, moment));
    for (int ndigits = 4; ndigits <= 5; ndigits++) {
        Reader reader = unsigned_part;
        int32_t nyears;

        if (read_field(&reader, ndigits, 0, MAX_YEARS, &nyears) && accept(&reader, '-'))
            return add_interval(reader, sign, nyears, moment);
    }
    return add_time(unsigned_part, sign, moment) || add_amount(whole, moment);
}

static bool
apply_start_of(Reader unit, Moment *moment)
{
    bool of_year = rest_is(unit, "year");

    if (!of_year && !rest_is(unit, "month") && !rest_is(unit, "day"))
        return false;
    moment->zone_minutes = 0;
    moment_need_fields(moment);
    moment->second = moment->minute = moment->hour = 0;
    moment->month = of_year ? 1 : moment->month;
    moment->day = rest_is(unit, "day") ? moment->day : 1;
    moment->has_julian = false;
    return true;
}

static bool
apply_weekday(Reader reader, Moment *moment)
{
    double wanted;

    if (!read_real(reader.at, reader.end, &wanted) || wanted < 0 || wanted >= 7 ||
        wanted != (int32_t)wanted)
        return false;
    moment_need_fields(moment);
    moment->zone_minutes = 0;
    moment_fields_changed(moment);
    add_ms(moment, ((int32_t)wanted + 13 - moment_weekday(moment)) % 7 * MS_PER_DAY);
    return true;
}

/* 'unixepoch', 'julianday' and 'auto' say what a number counts. */
static bool
apply_number_kind(Reader word, Moment *moment)
{
    bool is_auto = rest_is(word, "auto"), was_bare = moment->is_bare_number;
    double unix_ms = moment->second * 1000 + (double)UNIX_EPOCH_MS;

    moment->is_bare_number = false;
    if (is_auto && (!was_bare || moment->has_julian))
        return true;
    if (rest_is(word, "julianday"))
        return was_bare && moment->has_julian;
    if (!was_bare || unix_ms < 0 || unix_ms >= (double)(MAX_JULIAN_MS + 1) ||
        (is_auto && unix_ms > (double)(MAX_JULIAN_MS - 999)))
        return false;
    moment_set_julian(moment, (int64_t)(unix_ms + 0.5));
    return true;
}

static bool
apply_modifier(Reader reader, bool is_first, Moment *moment)
{
    if (reader.at == reader.end || !ascii_is_letter(*reader.at))
        return apply_shift(reader, moment);
    if (accept_word(&reader, "start of "))
        return apply_start_of(reader, moment);
    if (accept_word(&reader, "weekday "))
        return apply_weekday(reader, moment);
    if (rest_is(reader, "unixepoch") || rest_is(reader, "julianday") || rest_is(reader, "auto"))
        return is_first && apply_number_kind(reader, moment);
    if (rest_is(reader, "localtime")) {
        if (!moment->is_local)
            moment_to_local(moment);
    } else if (rest_is(reader, "utc")) {
        if (!moment->is_utc)
            moment_to_utc(moment);
    } else if (rest_is(reader, "floor")) {
        add_ms(moment, -moment->ndays_past_month * MS_PER_DAY);
    } else if (rest_is(reader, "ceiling")) {
        add_ms(moment, 0);
        moment->ndays_past_month = 0;
    } else if (is_subsecond(reader)) {
        moment->shows_subsecond = true;
    } else {
        return false;
    }
    return true;
}

static Reader
reader_of(Value text)
{
    return (Reader){text.bytes, text_end(text)};
}

bool
moment_read(Query *query, const Value *args, uint32_t nargs, Moment *moment)
{
    *moment = (Moment){0};
    if (nargs == 0)
        set_now(query, moment);
    else if (!value_has_bytes(args[0]))
        set_number(moment, value_to_real(args[0]));
    else if (!read_text(query, reader_of(args[0]), moment))
        return false;
    for (uint32_t i = 1; i < nargs; i++)
        if (!value_has_bytes(args[i]) || !apply_modifier(reader_of(args[i]), i == 1, moment) ||
            moment->failed)
            return false;
    moment_need_julian(moment);

    /* 2023-02-31 is 2023-03-03. */
    if (nargs == 1 && moment->day > 28)
        moment->has_date = false;
    return !moment->failed && moment->julian_ms >= 0 && moment->julian_ms <= MAX_JULIAN_MS;
}
