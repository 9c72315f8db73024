/* JSON is known by its tokens and its brackets; it is not parsed, and may be cut off anywhere. */
#include "storage/formats/markup.h"

#include "storage/value/ascii.h"
#include "storage/value/value.h"

static const char *
skip_string(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++) {
        if (*at == '\\' && at + 1 < end)
            at++;
    }
    return at < end ? at + 1 : end;
}

/* Returns NULL unless the word is a number or a literal, of JSON's or as Python writes them. */
static const char *
skip_word(const char *at, const char *end)
{
    static const char LITERALS[][10] = {"true", "false", "null", "nan", "infinity", "-infinity"};
    const char *word = at;
    Value number;

    while (at < end && strchr(",:]} \t\r\n", *at) == NULL)
        at++;
    for (size_t i = 0; i < LENGTH_OF(LITERALS); i++) {
        if (ascii_is_word(word, (size_t)(at - word), LITERALS[i]))
            return at;
    }
    return at == end || number_parse(word, (uint32_t)(at - word), &number) ? at : NULL;
}

bool
text_is_json(const char *text, size_t length)
{
    const char *end = text + length, *at = ascii_skip_spaces(text, end);
    size_t depth = 0;

    if (at == end)
        return false;
    while (at < end) {
        if (*at == '[' || *at == '{') {
            depth++;
            at++;
        } else if (depth == 0) {
            return false;
        } else if (*at == ']' || *at == '}') {
            depth--;
            at++;
        } else if (*at == ',' || *at == ':') {
            at++;
        } else {
            at = *at == '"' ? skip_string(at, end) : skip_word(at, end);
        }
        /* A tab between two values is a delimiter. */
        if (at == NULL || (depth == 0 && at < end && *at == '\t'))
            return false;
        at = ascii_skip_spaces(at, end);
    }
    return true;
}

bool
text_is_xml(const char *text, size_t length)
{
    static const char STARTS[][11] = {"<?xml ", "<!doctype ", "<html>", "<html "};
    const char *at = ascii_skip_spaces(text, text + length);

    for (size_t i = 0; i < LENGTH_OF(STARTS); i++) {
        size_t nstart = strlen(STARTS[i]);

        if ((size_t)(text + length - at) >= nstart && ascii_equal_nocase(at, STARTS[i], nstart))
            return true;
    }
    return false;
}
