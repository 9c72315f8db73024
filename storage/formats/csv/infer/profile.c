/* Choosing a column's type so that no value changes, and saying so where that is in doubt. */
#include "storage/formats/csv/infer/profile.h"

#include "storage/value/ascii.h"
#include "storage/vector/vector.h"

#define BIT(spelling) (1U << (spelling))
#define NUMBERS (BIT(CSV_AS_IS) | BIT(CSV_DECIMAL_POINT) | BIT(CSV_DECIMAL_COMMA))
#define DATES (BIT(CSV_PLAIN_DATE) | BIT(CSV_DAY_FIRST) | BIT(CSV_MONTH_FIRST))

/* A longer integer after a plus sign is a telephone number. */
#define MAX_SIGNED_LENGTH 7

/* How many fields are looked at after the first that is only text, to see if it is an odd one. */
#define LATER_FIELDS 100

CsvProfile
csv_profile_begin(const CsvOptions *options)
{
    CsvProfile profile = {.spellings = NUMBERS | DATES};

    if (options->all_text)
        return (CsvProfile){.nlater = LATER_FIELDS};
    if (options->decimal_mark != '\0')
        profile.spellings &=
            ~(options->decimal_mark == '.' ? BIT(CSV_DECIMAL_COMMA)
                                           : BIT(CSV_AS_IS) | BIT(CSV_DECIMAL_POINT));
    if (options->date_order != CSV_AS_IS)
        profile.spellings &=
            ~BIT(options->date_order == CSV_DAY_FIRST ? CSV_MONTH_FIRST : CSV_DAY_FIRST);
    return profile;
}

/* Whether the text is a number that loses nothing by being one, as 007 and 20 digits would. */
static bool
is_faithful_number(CsvField text, Value *number)
{
    uint32_t first = text.length > 0 && (text.bytes[0] == '-' || text.bytes[0] == '+');
    uint32_t end = first;

    while (end < text.length && ascii_is_digit(text.bytes[end]))
        end++;
    if ((end - first > 1 && text.bytes[first] == '0') ||
        !number_parse(text.bytes, text.length, number))
        return false;
    return end < text.length || (number->type == TYPE_INTEGER &&
                                 (text.bytes[0] != '+' || text.length <= MAX_SIGNED_LENGTH));
}

static bool
reads_as(CsvProfile *profile, CsvField text, CsvSpelling spelling)
{
    PlainText room;
    Value number;

    if (spelling != CSV_AS_IS && !csv_respell(&text, spelling, &room))
        return false;
    if (spelling >= CSV_PLAIN_DATE)
        return true;
    if (!is_faithful_number(text, &number))
        return false;
    profile->has_reals[spelling] |= number.type == TYPE_REAL;
    profile->has_huge_integers |=
        number.type == TYPE_INTEGER &&
        (number.integer > MAX_EXACT_INTEGER || number.integer < -MAX_EXACT_INTEGER);
    return true;
}

/* The common fields, which need not be tried in every spelling. */
static bool
add_quickly(CsvProfile *profile, CsvField text)
{
    uint32_t first = text.bytes[0] == '-', npoints = 0, nothers = 0;

    if (!(profile->spellings & NUMBERS))
        return csv_is_iso_date(text);
    for (uint32_t i = first; i < text.length; i++) {
        npoints += text.bytes[i] == '.';
        nothers += !ascii_is_digit(text.bytes[i]);
    }
    if (profile->spellings & DATES || nothers > npoints || text.length - first <= npoints ||
        text.length > 15 ||
        (text.bytes[first] == '0' && text.length > first + 1 && text.bytes[first + 1] != '.'))
        return false;
    return npoints == 0 || (npoints == 1 && !(profile->spellings & BIT(CSV_DECIMAL_COMMA)) &&
                            profile->has_reals[CSV_DECIMAL_POINT]);
}

bool
csv_profile_is_settled(const CsvProfile *profile)
{
    return profile->nlater == LATER_FIELDS;
}

void
csv_profile_add(CsvProfile *profile, CsvField text)
{
    uint32_t spellings = 0;
    bool has_separator;

    text = csv_trim(text);
    if (text.length == 0 || csv_profile_is_settled(profile))
        return;
    if (profile->spellings == 0) {
        profile->nlater++;
        profile->nlater_numbers += reads_as(profile, text, CSV_DECIMAL_POINT) ||
                                   reads_as(profile, text, CSV_DECIMAL_COMMA);
        return;
    }
    if (add_quickly(profile, text)) {
        profile->nvalues++;
        return;
    }
    if (csv_is_null_word(text))
        return;
    for (CsvSpelling spelling = CSV_AS_IS; spelling <= CSV_MONTH_FIRST; spelling++) {
        if (profile->spellings & BIT(spelling) && reads_as(profile, text, spelling))
            spellings |= BIT(spelling);
    }
    has_separator = spellings & DATES ? !(spellings & BIT(CSV_PLAIN_DATE))
                                      : memchr(text.bytes, '.', text.length) != NULL ||
                                            memchr(text.bytes, ',', text.length) != NULL;
    if (spellings == 0 || (has_separator && !profile->has_separators))
        profile->example = csv_excerpt(text);
    profile->has_separators |= has_separator;
    profile->nvalues += spellings != 0;
    profile->spellings = spellings;
}

char
csv_profile_decimal_mark(const CsvProfile *profile)
{
    bool point = profile->spellings & (BIT(CSV_AS_IS) | BIT(CSV_DECIMAL_POINT));
    bool comma = profile->spellings & BIT(CSV_DECIMAL_COMMA);

    if (point == comma || !profile->has_separators)
        return '\0';
    return point ? '.' : ',';
}

static const char *
decide_number(const CsvProfile *profile, char delimiter, char decimal_mark, CsvColumn *column)
{
    bool is_plain = profile->spellings & BIT(CSV_AS_IS);
    char own_mark = csv_profile_decimal_mark(profile);
    const char *notice = NULL;

    if (own_mark == '\0' && profile->has_separators) {
        /* Every such field is like 1.234 or 1,234. Where commas part fields, points are decimal. */
        own_mark = is_plain && delimiter == ',' ? '.' : decimal_mark;
        if (own_mark == '\0' && !is_plain)
            return "stays text, since the comma may part thousands or decimals; give the option "
                   "decimal => '.' or ','";
        if (own_mark == '\0' && delimiter == ';')
            notice = "is read with a decimal point; if the point parts thousands, give the option "
                     "decimal => ','";
    }
    if (own_mark == ',' || !(profile->spellings & (BIT(CSV_AS_IS) | BIT(CSV_DECIMAL_POINT))))
        column->spelling = CSV_DECIMAL_COMMA;
    else
        column->spelling = is_plain ? CSV_AS_IS : CSV_DECIMAL_POINT;
    column->numbers_only = column->has_null_words = true;
    if (!profile->has_reals[column->spelling]) {
        column->affinity = AFFINITY_INTEGER;
        column->type_name = "INTEGER";
    } else {
        column->affinity = profile->has_huge_integers ? AFFINITY_NUMERIC : AFFINITY_REAL;
        column->type_name = profile->has_huge_integers ? "NUMERIC" : "REAL";
    }
    return notice;
}

static const char *
decide_date(const CsvProfile *profile, CsvColumn *column)
{
    if (profile->spellings == (BIT(CSV_DAY_FIRST) | BIT(CSV_MONTH_FIRST)))
        return "stays as typed, since either the day or the month may come first; give the option "
               "date_order => 'dmy' or 'mdy'";
    column->spelling = (CsvSpelling)__builtin_ctz(profile->spellings);
    column->has_null_words = true;
    column->type_name = "DATE";
    return NULL;
}

/* Whether `text` has the shape of `pattern`, in which 9 is a run of digits and / any of / . - */
static bool
has_shape(const char *text, const char *pattern)
{
    for (; *pattern != '\0'; pattern++) {
        size_t length = *pattern == '9' ? strspn(text, "0123456789") : strspn(text, "/.-");

        if (length == 0 || length > 2)
            return false;
        text += length;
    }
    return *text == '\0' || *text == ' ';
}

static const char *
notice_about_text(const CsvProfile *profile)
{
    const char *text = profile->example.text;
    bool is_amount = text[strspn(text, "0123456789.,-+() $%€£¥\xc2\xa0")] == '\0' &&
                     strpbrk(text, "0123456789") != NULL && strpbrk(text, "$%\xe2\xc2") != NULL;

    if (is_amount)
        return "stays text because of its currency or percent sign";
    if (profile->nvalues == 0 && has_shape(text, "9/9/9"))
        return "stays as typed, since a year of two digits leaves the date uncertain";
    if (strncmp(text, "\xef\xbc", 2) == 0 && (uint8_t)text[2] - 0x90U < 10)
        return "stays text because its digits are full-width ones";

    /* Codes with leading zeroes, and over-long ones, are meant to be text. */
    if (2 * (profile->nvalues + profile->nlater_numbers) > profile->nlater &&
        text[strspn(text, "+0123456789")] != '\0')
        return "stays text because of this value; the options null, skip and types can change that";
    return NULL;
}

const char *
csv_profile_decide(const CsvProfile *profile, char delimiter, char decimal_mark, CsvColumn *column)
{
    column->affinity = AFFINITY_TEXT;
    column->type_name = "TEXT";
    if (profile->spellings == 0)
        return notice_about_text(profile);
    if (profile->nvalues == 0)
        return NULL;
    if (profile->spellings & NUMBERS)
        return decide_number(profile, delimiter, decimal_mark, column);
    return decide_date(profile, column);
}
