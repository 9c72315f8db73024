/* Thousands separators, decimal commas, and the orders of day, month and year. */
#include "storage/formats/csv/spelling.h"

#include "storage/value/ascii.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

/* Years of two digits run from 1969 to 2068, as in POSIX. */
#define FIRST_SHORT_YEAR 1969

typedef struct TextCursor {
    const char *at, *end;
} TextCursor;

bool
csv_is_null_word(CsvField text)
{
    static const char WORDS[][5] = {"na", "n/a", "null", "\\n", "nan", "#n/a"};

    for (size_t i = 0; i < LENGTH_OF(WORDS) && text.length < sizeof WORDS[0]; i++) {
        if (ascii_is_word(text.bytes, text.length, WORDS[i]))
            return true;
    }
    return text.length == 0;
}

static bool
take(TextCursor *text, const char *word)
{
    size_t length = strlen(word);

    if ((size_t)(text->end - text->at) < length || !ascii_equal_nocase(text->at, word, length))
        return false;
    text->at += length;
    return true;
}

static uint32_t
count_digits(TextCursor text)
{
    uint32_t count = 0;

    while (text.at + count < text.end && ascii_is_digit(text.at[count]))
        count++;
    return count;
}

/*
 * Programs write an exponent after a single digit or a point, and pad it only behind a sign. People
 * write 25e6, but not 25e103.
 */
bool
csv_is_code(CsvField text)
{
    TextCursor rest = {text.bytes, text.bytes + text.length};
    uint32_t nbefore = count_digits(rest), nafter;

    rest.at += nbefore;
    if (nbefore == 0 || !take(&rest, "e"))
        return false;
    nafter = count_digits(rest);
    return (nafter > 1 && *rest.at == '0') || (nbefore > 1 && nafter > 2);
}

bool
csv_overflows(CsvField text, Value parsed)
{
    return parsed.type == TYPE_REAL && isinf(parsed.real) &&
           !ascii_is_word(text.bytes, text.length, parsed.real > 0 ? "1e999" : "-1e999");
}

/* `mark` is the point or comma that does it here; spaces and apostrophes do anywhere. */
static bool
take_group_separator(TextCursor *text, const char *mark)
{
    return take(text, mark) || take(text, " ") || take(text, "'") || take(text, "\xc2\xa0") ||
           take(text, "\xe2\x80\xaf") || take(text, "\xe2\x80\x99");
}

static bool
respell_number(TextCursor text, bool has_decimal_comma, char *to, char **end)
{
    uint32_t ndigits;

    if (take(&text, "-") || take(&text, "\xe2\x88\x92"))
        *to++ = '-';
    else if (take(&text, "+"))
        *to++ = '+';
    ndigits = count_digits(text);
    for (bool may_group = ndigits - 1 < 3 && *text.at != '0';; ndigits = 3) {
        to = mempcpy(to, text.at, ndigits);
        text.at += ndigits;
        if (!may_group || !take_group_separator(&text, has_decimal_comma ? "." : ","))
            break;
        if (count_digits(text) != 3)
            return false;
    }
    if (take(&text, has_decimal_comma ? "," : "."))
        *to++ = '.';
    if (memchr(text.at, '.', (size_t)(text.end - text.at)) != NULL)
        return false;
    *end = mempcpy(to, text.at, (size_t)(text.end - text.at));
    return true;
}

static bool
take_number(TextCursor *text, uint32_t min_digits, uint32_t max_digits, uint32_t *number)
{
    uint32_t ndigits = count_digits(*text);

    if (ndigits < min_digits || ndigits > max_digits)
        return false;
    for (*number = 0; ndigits > 0; ndigits--)
        *number = *number * 10 + (uint32_t)(*text->at++ - '0');
    return true;
}

static bool
take_month_name(TextCursor *text, uint32_t *month)
{
    static const char NAMES[][10] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
    size_t length = 0;

    while (text->at + length < text->end && ascii_is_letter(text->at[length]))
        length++;
    for (uint32_t i = 0; i < LENGTH_OF(NAMES) && length >= 3 && length < sizeof NAMES[0]; i++) {
        if (ascii_equal_nocase(text->at, NAMES[i], length)) {
            text->at += length;
            *month = i + 1;
            return true;
        }
    }
    return false;
}

static bool
take_date_separator(TextCursor *text, bool beside_name)
{
    if (beside_name && (take(text, ", ") || take(text, ". ") || take(text, " ")))
        return true;
    return take(text, "/") || take(text, "-") || take(text, ".");
}

typedef struct CalendarDate {
    uint32_t year, month, day;
} CalendarDate;

static bool
is_valid_date(CalendarDate date)
{
    static const uint8_t DAYS[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    return date.month - 1 < 12 && date.day - 1 < DAYS[date.month - 1];
}

static bool
take_year(TextCursor *text, bool may_be_short, uint32_t *year)
{
    if (!may_be_short || !take_number(text, 2, 2, year))
        return take_number(text, 4, 4, year);
    *year += *year >= FIRST_SHORT_YEAR % 100 ? 1900 : 2000;
    return true;
}

/* `order` names the three parts by their initials, with N for a month's name. */
static bool
take_date(TextCursor *text, const char *order, bool has_short_years, CalendarDate *date)
{
    TextCursor rest = *text;

    for (const char *part = order; *part != '\0'; part++) {
        if (part != order && !take_date_separator(&rest, strchr(order, 'N') != NULL))
            return false;
        if (!(*part == 'Y'   ? take_year(&rest, has_short_years, &date->year)
              : *part == 'N' ? take_month_name(&rest, &date->month)
                             : take_number(&rest, 1, 2, *part == 'M' ? &date->month : &date->day)))
            return false;
    }
    if (!is_valid_date(*date))
        return false;
    *text = rest;
    return true;
}

/* The hour as two digits on the 24-hour clock; minutes and seconds stay as they are. */
static bool
respell_time(TextCursor text, char *to, char **end)
{
    uint32_t hour, sixtieths;
    const char *rest, *rest_end;
    bool is_morning;

    if (!(take(&text, " ") || take(&text, "T") || take(&text, ", ")) ||
        !take_number(&text, 1, 2, &hour))
        return false;
    rest = text.at;
    if (!take(&text, ":") || !take_number(&text, 2, 2, &sixtieths) || sixtieths > 59)
        return false;
    if (take(&text, ":") && (!take_number(&text, 2, 2, &sixtieths) || sixtieths > 59))
        return false;
    if (take(&text, "."))
        text.at += count_digits(text);
    rest_end = text.at;
    is_morning = take(&text, " am") || take(&text, "am");
    if (is_morning || take(&text, " pm") || take(&text, "pm"))
        hour = hour - 1 < 12 ? hour % 12 + (is_morning ? 0 : 12) : 24;
    to += snprintf(to, 4, " %02u", hour % 24);
    *end = mempcpy(to, rest, (size_t)(rest_end - rest));
    return text.at == text.end && hour < 24;
}

/* Write the date, and the time if `rest` is one. */
static bool
write_date(CalendarDate date, TextCursor rest, char *to, char **end)
{
    *end = to +
           snprintf(to, 11, "%04u-%02u-%02u", date.year % 10000, date.month % 100, date.day % 100);
    return rest.at == rest.end || respell_time(rest, *end, end);
}

static bool
respell_date(TextCursor text, CsvSpelling spelling, char *to, char **end)
{
    bool is_given = spelling >= CSV_GIVEN_DAY_FIRST;
    bool is_day_first = spelling == CSV_DAY_FIRST || spelling == CSV_GIVEN_DAY_FIRST;
    CalendarDate date = {0};

    if (!take_date(&text, "YMD", false, &date) && !take_date(&text, "DNY", is_given, &date) &&
        !take_date(&text, "NDY", is_given, &date) &&
        (spelling == CSV_PLAIN_DATE ||
         !take_date(&text, is_day_first ? "DMY" : "MDY", is_given, &date)))
        return false;
    return write_date(date, text, to, end);
}

bool
csv_respell_formatted(CsvField *text, const char *format, PlainText *room)
{
    struct tm parts = {.tm_mday = 1, .tm_hour = -1};
    PlainText copy = {""};
    CalendarDate date;
    TextCursor rest;
    char *end;

    if (text->length + sizeof "2024-01-31 00" > sizeof copy)
        return false;
    memcpy(copy.bytes, text->bytes, text->length);
    rest = (TextCursor){strptime(copy.bytes, format, &parts), copy.bytes + text->length};
    date = (CalendarDate){(uint32_t)parts.tm_year + 1900, (uint32_t)parts.tm_mon + 1,
                          (uint32_t)parts.tm_mday};

    /* strptime() would take 24 for a year of four digits. */
    if (rest.at == NULL || date.year < 1000 || !is_valid_date(date) ||
        (parts.tm_hour >= 0 && rest.at != rest.end) || !write_date(date, rest, room->bytes, &end))
        return false;
    if (parts.tm_hour >= 0)
        end += strftime(end, sizeof " 00:00:00", " %H:%M:%S", &parts);
    *text = (CsvField){room->bytes, (uint32_t)(end - room->bytes)};
    return true;
}

bool
csv_is_iso_date(CsvField text)
{
    const char *bytes = text.bytes;
    bool is_date = text.length >= 10 && bytes[4] == '-' && bytes[7] == '-';

    for (uint32_t i = 0; is_date && i < 10; i++)
        is_date = ascii_is_digit(bytes[i]) || i == 4 || i == 7;
    return is_date && (text.length == 10 || (text.length >= 16 && bytes[13] == ':'));
}

bool
csv_respell(CsvField *text, CsvSpelling spelling, PlainText *room)
{
    TextCursor whole = {text->bytes, text->bytes + text->length};
    char *end = room->bytes;

    if (spelling >= CSV_PLAIN_DATE && csv_is_iso_date(*text))
        return true;

    /* Padding a date and an hour adds a few bytes. */
    if (text->length + 8 > sizeof *room)
        return false;
    if (spelling >= CSV_PLAIN_DATE
            ? !respell_date(whole, spelling, room->bytes, &end)
            : !respell_number(whole, spelling == CSV_DECIMAL_COMMA, room->bytes, &end))
        return false;
    *text = (CsvField){room->bytes, (uint32_t)(end - room->bytes)};
    return true;
}
