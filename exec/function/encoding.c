/* Functions that respell a value: as code points, hexadecimal, an SQL literal or a sound. */
#include "exec/function/printf.h"
#include "storage/value/ascii.h"
#include "storage/value/utf8.h"

#include <math.h>

enum { QUOTE_PLAIN, QUOTE_ESCAPED };

static void
append_character(Builder *builder, uint32_t code)
{
    char bytes[4];

    builder_append(builder, bytes, utf8_write(code, bytes));
}

static Status
call_char(FunctionCall *call, Value *result)
{
    Builder builder;

    builder_init(&builder, call);
    for (uint32_t i = 0; i < call->nargs; i++) {
        uint64_t code = (uint64_t)value_to_integer(call->args[i]);

        append_character(&builder, code > MAX_CODE_POINT ? REPLACEMENT_CHARACTER : (uint32_t)code);
    }
    return builder_finish(&builder, TYPE_TEXT, result);
}

static Status
call_unicode(FunctionCall *call, Value *result)
{
    const char *at = call->args[0].bytes;
    uint32_t code = utf8_read(&at, at + call->args[0].length);

    if (code != 0)
        *result = value_integer((int32_t)code);
    return STATUS_OK;
}

static void
append_hex(Builder *builder, Value value)
{
    static const char DIGITS[] = "0123456789ABCDEF";

    if (value.type == TYPE_NULL)
        return;
    for (uint32_t i = 0; i < value.length; i++) {
        builder_append_byte(builder, DIGITS[(uint8_t)value.bytes[i] / 16]);
        builder_append_byte(builder, DIGITS[(uint8_t)value.bytes[i] % 16]);
    }
}

static Status
call_hex(FunctionCall *call, Value *result)
{
    Builder builder;

    builder_init(&builder, call);
    append_hex(&builder, call->args[0]);
    return builder_finish(&builder, TYPE_TEXT, result);
}

static bool
read_hex(const char **at, const char *end, uint32_t ndigits, uint32_t *number)
{
    *number = 0;
    for (; ndigits > 0; ndigits--, (*at)++) {
        if (*at == end || ascii_hex_value(**at) < 0)
            return false;
        *number = *number * 16 + (uint32_t)ascii_hex_value(**at);
    }
    return true;
}

static bool
contains_character(Value text, uint32_t code)
{
    for (const char *at = text.bytes, *end = at + text.length; at < end;)
        if (utf8_read(&at, end) == code)
            return true;
    return false;
}

/* The second argument lists the characters that may stand between pairs of digits. */
static Status
call_unhex(FunctionCall *call, Value *result)
{
    const char *at = call->args[0].bytes, *end = text_end(call->args[0]);
    Builder builder;
    uint32_t byte;

    builder_init(&builder, call);
    while (at < end) {
        if (ascii_hex_value(*at) < 0) {
            if (call->nargs < 2 || !contains_character(call->args[1], utf8_read(&at, end)))
                return STATUS_OK;
        } else if (read_hex(&at, end, 2, &byte)) {
            builder_append_byte(&builder, (char)byte);
        } else {
            return STATUS_OK;
        }
    }
    return builder_finish(&builder, TYPE_BLOB, result);
}

/* \XXXX, \uXXXX, \+XXXXXX, \UXXXXXXXX or \\, from after the backslash. */
static bool
read_escape(const char **at, const char *end, uint32_t *code)
{
    char kind = *at < end ? **at : '\0';
    uint32_t ndigits = kind == 'u' ? 4 : kind == '+' ? 6 : kind == 'U' ? 8 : 0;

    if (kind != '\\' && ndigits == 0)
        return read_hex(at, end, 4, code);
    (*at)++;
    *code = '\\';
    return kind == '\\' || read_hex(at, end, ndigits, code);
}

static Status
call_unistr(FunctionCall *call, Value *result)
{
    const char *at = call->args[0].bytes, *end = at + call->args[0].length;
    const char *escapes_end = text_end(call->args[0]);
    Builder builder;
    uint32_t code;

    builder_init(&builder, call);
    while (at < end) {
        char byte = *at++;

        if (byte != '\\' || at > escapes_end)
            builder_append_byte(&builder, byte);
        else if (read_escape(&at, end, &code))
            append_character(&builder, code);
        else
            return FAIL(call->err, STATUS_ERROR, "invalid Unicode escape");
    }
    return builder_finish(&builder, TYPE_TEXT, result);
}

static Status
call_quote(FunctionCall *call, Value *result)
{
    Value value = call->args[0];
    Builder builder;
    NumberText room;

    builder_init(&builder, call);
    if (value.type == TYPE_BLOB) {
        builder_append_word(&builder, "X'");
        append_hex(&builder, value);
        builder_append_byte(&builder, '\'');
    } else if (value.type == TYPE_REAL && isinf(value.real)) {
        builder_append_word(&builder, value.real < 0 ? "-9.0e+999" : "9.0e+999");
    } else if (value.type <= TYPE_REAL) {
        builder_append_word(&builder, value_to_text(value, &room).bytes);
    } else {
        printf_append(&builder, call->function->variant == QUOTE_ESCAPED ? "%#Q" : "%Q", &value, 1);
    }
    return builder_finish(&builder, TYPE_TEXT, result);
}

/* SQLite looks only at the low seven bits. */
static char
soundex_digit(char byte)
{
    char letter = ascii_lower((char)(byte & 0x7f));

    return ascii_is_letter(letter) ? "01230120022455012623010202"[letter - 'a'] : '0';
}

static Status
call_soundex(FunctionCall *call, Value *result)
{
    Value text = call->args[0].type == TYPE_NULL ? value_text("", 0) : call->args[0];
    const char *at = text.bytes, *end = text_end(text);
    char code[] = "?000";
    size_t length = 1;

    while (at < end && !ascii_is_letter(*at))
        at++;
    if (at < end)
        code[0] = ascii_upper(*at++);
    for (; at < end && length < 4; at++)
        if (soundex_digit(*at) != '0' && soundex_digit(*at) != soundex_digit(at[-1]))
            code[length++] = soundex_digit(*at);
    return function_return_text(call, code, 4, result);
}

const ScalarFunction encoding_functions[] = {
    {"char", 0, ANY_ARGUMENT_COUNT, MAY_BE_TEXT, .call = call_char, .takes_null = true},
    {"unicode", 1, 1, MAY_BE_INTEGER | MAY_BE_NULL, .call = call_unicode, .text_args = 1},
    {"hex", 1, 1, MAY_BE_TEXT, .call = call_hex, .takes_null = true, .text_args = 1},
    {"unhex", 1, 2, MAY_BE_BLOB | MAY_BE_NULL, .call = call_unhex, .text_args = 3},
    {"unistr", 1, 1, MAY_BE_TEXT, .call = call_unistr, .text_args = 1},
    {"quote", 1, 1, MAY_BE_TEXT, .call = call_quote, .takes_null = true, .variant = QUOTE_PLAIN},
    {"unistr_quote", 1, 1, MAY_BE_TEXT, .call = call_quote, .takes_null = true,
     .variant = QUOTE_ESCAPED},
    {"soundex", 1, 1, MAY_BE_TEXT, .call = call_soundex, .takes_null = true, .text_args = 1},
    {0},
};
