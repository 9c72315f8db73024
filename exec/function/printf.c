/*
 * printf() and format(). Each conversion appends its text, which is then padded in place. A missing
 * argument is NULL, and an unknown conversion ends the output.
 */
#include "exec/function/printf.h"

#include "storage/value/ascii.h"
#include "storage/value/decimal.h"
#include "storage/value/utf8.h"

#include <math.h>

#define NO_PRECISION (-1)
#define MAX_REAL_PRECISION 100000000

typedef struct FormatState {
    Builder *out;
    const char *at, *end; /* in the format */
    PrintfReader read;
    void *source;
} FormatState;

typedef struct SqlArguments {
    const Value *next;
    uint32_t count;
} SqlArguments;

static Value
read_sql_argument(void *source, const PrintfConversion *conversion)
{
    SqlArguments *arguments = source;

    if (arguments->count == 0 || conversion->letter == 'n')
        return value_null();
    arguments->count--;
    return *arguments->next++;
}

static Value
next_argument(FormatState *printer, const PrintfConversion *conversion)
{
    return printer->read(printer->source, conversion);
}

static bool
accept(FormatState *printer, char wanted)
{
    bool found = printer->at < printer->end && *printer->at == wanted;

    printer->at += found;
    return found;
}

/* Digits or a star. `*negative` is for a star's argument. */
static int32_t
read_amount(FormatState *printer, bool *negative)
{
    uint32_t amount = 0;

    *negative = false;
    if (accept(printer, '*')) {
        amount =
            (uint32_t)value_to_integer(next_argument(printer, &(PrintfConversion){.letter = 'd'}));
        *negative = amount > INT32_MAX;
        return (int32_t)((*negative ? 0 - amount : amount) & INT32_MAX);
    }
    while (printer->at < printer->end && ascii_is_digit(*printer->at))
        amount = amount * 10 + (uint32_t)(*printer->at++ - '0');
    return (int32_t)(amount & INT32_MAX);
}

static PrintfConversion
read_conversion(FormatState *printer)
{
    PrintfConversion conversion = {.precision = NO_PRECISION};
    bool negative;

    for (; printer->at < printer->end && strchr("-+ #!0,", *printer->at); printer->at++) {
        char flag = *printer->at;

        conversion.left |= flag == '-';
        conversion.alternate |= flag == '#';
        conversion.extended |= flag == '!';
        conversion.zeroes |= flag == '0';
        conversion.thousands |= flag == ',';
        if (flag == '+' || flag == ' ')
            conversion.sign = flag;
    }
    conversion.width = read_amount(printer, &negative);
    conversion.left |= negative;
    if (accept(printer, '.'))
        conversion.precision = read_amount(printer, &negative);
    conversion.is_long = accept(printer, 'l');
    if (conversion.is_long)
        accept(printer, 'l');
    conversion.letter = printer->at < printer->end ? *printer->at++ : '\0';
    return conversion;
}

/* The digits from `first` to before `last`; those that `digits` does not have are zeroes. */
static void
append_digits(Builder *out, const char *digits, int32_t ndigits, int64_t first, int64_t last,
              bool thousands)
{
    for (int64_t i = first; i < last && out->status == STATUS_OK; i++) {
        builder_append_byte(out, i >= 0 && i < ndigits ? digits[i] : '0');
        if (thousands && i + 1 < last && (last - i) % 3 == 1)
            builder_append_byte(out, ',');
    }
}

static const char *
ordinal_suffix(uint64_t number)
{
    static const char SUFFIXES[][3] = {"th", "st", "nd", "rd"};

    return SUFFIXES[number % 10 < 4 && number / 10 % 10 != 1 ? number % 10 : 0];
}

/* Returns the number of digits, which end at `end`. */
static int32_t
write_digits_before(char *end, uint64_t number, char letter)
{
    const char *digits = letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
    uint32_t bits = letter == 'o' ? 3 : strchr("xXp", letter) ? 4 : 0;
    char *at = end;

    do {
        *--at = digits[bits == 0 ? number % 10 : number & ((1U << bits) - 1)];
        number = bits == 0 ? number / 10 : number >> bits;
    } while (number > 0);
    return (int32_t)(end - at);
}

static void
append_integer(Builder *out, const PrintfConversion *conversion, int64_t integer)
{
    char letter = conversion->letter, digits[24];
    bool is_signed = letter == 'd' || letter == 'i' || letter == 'r';
    char sign = !is_signed ? '\0' : integer < 0 ? '-' : conversion->sign;
    uint64_t magnitude = sign == '-' ? 0 - (uint64_t)integer : (uint64_t)integer;
    int32_t ndigits = write_digits_before(digits + sizeof digits, magnitude, letter);
    int64_t nshown =
        MAX(conversion->precision, conversion->zeroes ? conversion->width - !!sign : 0);

    if (letter == 'r')
        nshown -= 2;
    if (conversion->alternate && magnitude != 0 && !is_signed && letter != 'u')
        builder_append_word(out, letter == 'o' ? "0" : letter == 'X' ? "0X" : "0x");
    if (sign != '\0')
        builder_append_byte(out, sign);
    append_digits(out, digits + sizeof digits - ndigits, ndigits, MIN(ndigits - nshown, 0), ndigits,
                  conversion->thousands && strchr("diu", letter));
    if (letter == 'r')
        builder_append_word(out, ordinal_suffix(magnitude));
}

static void
append_decimal(Builder *out, const PrintfConversion *conversion, const Decimal *decimal,
               int32_t precision)
{
    char style = ascii_lower(conversion->letter);
    int32_t exponent = decimal->point - 1;
    bool scientific = style == 'e' || (style == 'g' && (exponent < -4 || exponent >= precision));
    int32_t point = scientific ? 1 : decimal->point;
    int32_t nplaces = style == 'g' ? precision - point : precision;

    if (style == 'g' ? !conversion->alternate : conversion->extended)
        nplaces = MAX(MIN(nplaces, decimal->ndigits - point), conversion->extended);
    append_digits(out, decimal->digits, point > 0 ? decimal->ndigits : 0, 0, MAX(point, 1),
                  conversion->thousands);
    if (nplaces > 0 || (conversion->alternate | conversion->extended))
        builder_append_byte(out, '.');
    append_digits(out, decimal->digits, decimal->ndigits, point, (int64_t)point + nplaces, false);
    if (scientific) {
        builder_append_byte(out, style == conversion->letter ? 'e' : 'E');
        builder_append_byte(out, exponent < 0 ? '-' : '+');
        builder_append_integer(out, exponent < 0 ? -exponent : exponent, 2, '0');
    }
}

/* Infinity is "Inf", or 9e999 under the 0 flag. */
static void
append_real(Builder *out, const PrintfConversion *conversion, double real)
{
    char style = ascii_lower(conversion->letter), sign = real < 0 ? '-' : conversion->sign;
    int32_t precision = MIN(conversion->precision, MAX_REAL_PRECISION);
    Decimal decimal = {.digits = "9", .ndigits = 1, .point = 1000};
    size_t start = out->length, digits_start;

    precision = precision == NO_PRECISION ? 6 : MAX(precision, style == 'g');
    if (!isinf(real))
        decimal_from_real(fabs(real), style == 'f' ? -precision : precision + (style == 'e'),
                          conversion->extended ? PRINTF_LONG_DIGITS : PRINTF_DIGITS, &decimal);
    if (decimal.digits[0] == '0' && conversion->alternate)
        sign = conversion->sign != '\0' ? sign : '\0';
    if (sign != '\0')
        builder_append_byte(out, sign);
    digits_start = out->length;
    if (isinf(real) && !conversion->zeroes)
        builder_append_word(out, "Inf");
    else
        append_decimal(out, conversion, &decimal, precision);
    if (conversion->zeroes && !conversion->left)
        builder_insert(out, digits_start, '0', conversion->width - (int64_t)(out->length - start));
}

/* The part of the text that the precision allows. */
static Value
clip(const PrintfConversion *conversion, Value text)
{
    const char *end = text_end(text);

    if (conversion->precision != NO_PRECISION && conversion->extended)
        end = utf8_advance(text.bytes, end, (uint64_t)conversion->precision);
    else if (conversion->precision != NO_PRECISION)
        end = text.bytes + MIN(end - text.bytes, conversion->precision);
    return value_text(text.bytes, (uint32_t)(end - text.bytes));
}

static bool
has_control_character(Value text)
{
    for (uint32_t i = 0; i < text.length; i++)
        if ((uint8_t)text.bytes[i] < ' ')
            return true;
    return false;
}

/* %q doubles quotes, %Q also encloses in them, %w doubles double quotes; # escapes for unistr(). */
static void
append_quoted(Builder *out, const PrintfConversion *conversion, Value argument)
{
    bool is_null = argument.type == TYPE_NULL;
    const char *null_text = conversion->letter == 'Q' ? "NULL" : "(NULL)";
    Value text = clip(conversion, is_null ? value_text(null_text, strlen(null_text)) : argument);
    char quote = conversion->letter == 'w' ? '"' : '\'';
    bool encloses = conversion->letter == 'Q' && !is_null;
    bool escapes = conversion->alternate &&
                   (conversion->letter == 'q' || (encloses && has_control_character(text)));

    if (encloses)
        builder_append_word(out, escapes ? "unistr('" : "'");
    for (uint32_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];

        if (escapes && (uint8_t)byte < ' ') {
            builder_append_word(out, byte < 16 ? "\\u000" : "\\u001");
            byte = "0123456789abcdef"[byte % 16];
        } else if (byte == quote || (escapes && byte == '\\')) {
            builder_append_byte(out, byte);
        }
        builder_append_byte(out, byte);
    }
    if (encloses)
        builder_append_word(out, escapes ? "')" : "'");
}

/* The precision repeats it. */
static void
append_character(Builder *out, const PrintfConversion *conversion, Value text)
{
    size_t start = out->length, length;

    if (text.type == TYPE_NULL || text.length == 0)
        text = value_text("", 1);
    length = (size_t)(utf8_skip(text.bytes, text.bytes + MIN(text.length, 4)) - text.bytes);
    builder_insert(out, start, text.bytes[0], MAX(conversion->precision, 1) * (int64_t)length);
    if (length == 1)
        return;
    for (size_t at = start; at < out->length; at += length)
        memcpy(out->bytes + at, text.bytes, length);
}

static void
append_text(Builder *out, PrintfConversion *conversion, Value argument)
{
    size_t start = out->length;
    NumberText room;
    Value text = value_to_text(argument, &room);

    if (conversion->letter == 'c') {
        append_character(out, conversion, text);
    } else if (conversion->letter != 's' && conversion->letter != 'z') {
        append_quoted(out, conversion, text);
    } else if (text.type != TYPE_NULL) {
        text = clip(conversion, text);
        builder_append(out, text.bytes, text.length);
    }

    /* Here the width counts characters, so it grows by each byte that does not start one. */
    if (conversion->width > 0 && (conversion->extended || conversion->letter == 'c')) {
        for (size_t i = start; i < out->length && conversion->width < INT32_MAX; i++)
            conversion->width += utf8_is_continuation(out->bytes[i]);
    }
}

/* False if there is no such conversion. */
static bool
convert(FormatState *printer)
{
    PrintfConversion conversion = read_conversion(printer);
    Builder *out = printer->out;
    size_t start = out->length;

    if (conversion.letter == '\0')
        return false;
    if (conversion.letter == 'n') {
        (void)next_argument(printer, &conversion);
        return true;
    }
    if (strchr("diuxXopr", conversion.letter))
        append_integer(out, &conversion, value_to_integer(next_argument(printer, &conversion)));
    else if (strchr("feEgG", conversion.letter))
        append_real(out, &conversion, value_to_real(next_argument(printer, &conversion)));
    else if (strchr("szcqQw", conversion.letter))
        append_text(out, &conversion, next_argument(printer, &conversion));
    else if (conversion.letter == '%')
        builder_append_byte(out, '%');
    else
        return false;
    builder_insert(out, conversion.left ? out->length : start, ' ',
                   conversion.width - (int64_t)(out->length - start));
    return true;
}

/* Returns whether any of the format was used. */
static bool
print(FormatState *printer)
{
    bool printed = false;

    for (; printer->at < printer->end; printed = true) {
        char byte = *printer->at++;

        if (byte != '%' || printer->at == printer->end)
            builder_append_byte(printer->out, byte);
        else if (!convert(printer))
            break;
    }
    return printed;
}

void
printf_append_from(Builder *builder, const char *format, PrintfReader read, void *source)
{
    print(&(FormatState){builder, format, format + strlen(format), read, source});
}

void
printf_append(Builder *builder, const char *format, const Value *args, uint32_t nargs)
{
    printf_append_from(builder, format, read_sql_argument, &(SqlArguments){args, nargs});
}

static Status
call_printf(FunctionCall *call, Value *result)
{
    Builder builder;

    if (call->nargs == 0 || call->args[0].type == TYPE_NULL)
        return STATUS_OK;
    builder_init(&builder, call);
    if (!print(&(FormatState){&builder, call->args[0].bytes, text_end(call->args[0]),
                              read_sql_argument, &(SqlArguments){call->args + 1, call->nargs - 1}}))
        return STATUS_OK;
    return builder_finish(&builder, TYPE_TEXT, result);
}

const ScalarFunction printf_functions[] = {
    {"printf", 0, ANY_ARGUMENT_COUNT, MAY_BE_TEXT | MAY_BE_NULL, .call = call_printf,
     .takes_null = true, .text_args = 1},
    {"format", 0, ANY_ARGUMENT_COUNT, MAY_BE_TEXT | MAY_BE_NULL, .call = call_printf,
     .takes_null = true, .text_args = 1},
    {0},
};
