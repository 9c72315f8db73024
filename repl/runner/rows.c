/* The rows that a script expects; see rows.h. */
#include "repl/runner/rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "repl/base/display.h"
#include "repl/base/lexeme.h"
#include "repl/check/compare.h"
#include "repl/runner/diff.h"

static char
hex_byte(const char *digits)
{
    return (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
}

void
append_unescaped(Buffer *out, const char *text)
{
    static const char LETTERS[] = "nrt\\", MEANINGS[] = "\n\r\t\\";

    for (; *text; text++) {
        char byte = *text;
        const char *letter = byte == '\\' && text[1] ? strchr(LETTERS, text[1]) : NULL;

        if (letter) {
            byte = MEANINGS[letter - LETTERS];
            text++;
        } else if (starts_with(text, "\\x") && isxdigit((unsigned char)text[2]) &&
                   isxdigit((unsigned char)text[3])) {
            byte = hex_byte(text + 2);
            text += 3;
        }
        buffer_append(out, &byte, 1);
    }
}

/* ---- Spelling ---- */

static void
append_escaped(Buffer *out, AnswerCell text)
{
    for (size_t at = 0; at < text.length;) {
        const char *next = text.bytes + at;
        size_t nbytes = display_printable_bytes(next, text.length - at);

        if (*next == '\n' || *next == '\r' || *next == '\t')
            display_append(out, next, 1);
        else if (*next == '\\')
            buffer_put(out, "\\\\");
        else if (nbytes == 0 || starts_with(next, SCRATCH_MARK) || starts_with(next, HERE_MARK))
            buffer_printf(out, "\\x%02X", (unsigned char)*next);
        else
            buffer_append(out, next, nbytes);
        at += nbytes ? nbytes : 1;
    }
}

static void
spell_text(AnswerCell text, Buffer *out)
{
    Buffer escaped = {0};
    size_t nbackslashes = 0;

    append_escaped(&escaped, text);
    for (size_t i = 0; i < text.length; i++)
        nbackslashes += text.bytes[i] == '\\';
    if (escaped.length == text.length + nbackslashes) { /* nothing else needed an escape */
        buffer_quote(out, '\'', text.bytes, text.length);
    } else {
        buffer_put(out, "E");
        buffer_quote(out, '\'', escaped.bytes, escaped.length);
    }
    buffer_free(&escaped);
}

void
rows_spell(const Answer *answer, Buffer *lines)
{
    for (size_t i = 0; i < answer->nrows * answer->ncolumns; i++) {
        if (answer->cells[i].type == SHEAF_TEXT)
            spell_text(answer->cells[i], lines);
        else
            cell_append_literal(answer->cells[i], lines);
        buffer_put(lines, (i + 1) % answer->ncolumns ? "|" : "\n");
    }
}

/* ---- Reading ---- */

static AnswerCell
cell_of_bytes(int type, const Buffer *bytes)
{
    return (AnswerCell){type, bytes->length, .bytes = buffer_text(bytes)};
}

/* Read 'text', E'text' or x'00FF', if it fills the field. Return the field's end, or NULL. */
static const char *
read_quoted(const char *field, Buffer *room, AnswerCell *value)
{
    char prefix = *field && strchr("EeXx", *field) ? (char)toupper(*field) : '\0';
    const char *quote = prefix ? field + 1 : field;

    if (*quote != '\'')
        return NULL;

    Lexeme string = lexeme_first(quote);
    const char *end = lexeme_end(string) + strspn(lexeme_end(string), " ");
    Buffer inside = {0};

    if (string.length < 2 || lexeme_end(string)[-1] != '\'' || (*end && *end != '|'))
        return NULL;
    lexeme_unquote(string, prefix ? &inside : room);
    if (prefix == 'E')
        append_unescaped(room, buffer_text(&inside));
    for (size_t i = 0; prefix == 'X' && i < inside.length; i += 2)
        buffer_append(room, &(char){hex_byte(inside.bytes + i)}, 1);
    buffer_free(&inside);
    *value = cell_of_bytes(prefix == 'X' ? SHEAF_BLOB : SHEAF_TEXT, room);
    return end;
}

/* An integer is one only as it would be printed: 007 is text. */
static AnswerCell
read_bare(const Buffer *word)
{
    const char *text = buffer_text(word);
    char printed[24], *end;
    int64_t integer = strtoll(text, NULL, 10);
    double real = strtod(text, &end);

    snprintf(printed, sizeof printed, "%" PRId64, integer);
    if (strcmp(text, "NULL") == 0)
        return (AnswerCell){.type = SHEAF_NULL};
    if (strcmp(text, printed) == 0)
        return (AnswerCell){SHEAF_INTEGER, .integer = integer};
    if (!*end && (strpbrk(text, ".eE") || isinf(real)) && !strpbrk(text, "xX"))
        return (AnswerCell){SHEAF_FLOAT, .real = real};
    return cell_of_bytes(SHEAF_TEXT, word);
}

/* Read the value that starts a field, whose bytes go into `room`, and return the field's end. */
static const char *
read_value(const char *field, Buffer *room, AnswerCell *value)
{
    const char *start = field + strspn(field, " ");

    buffer_truncate(room, 0);

    const char *end = read_quoted(start, room, value);

    if (end)
        return end;
    end = strchrnul(start, '|');
    buffer_append(room, start, end - start);
    while (room->length > 0 && room->bytes[room->length - 1] == ' ')
        buffer_truncate(room, room->length - 1);
    *value = read_bare(room);
    return end;
}

/* ---- Comparing ---- */

typedef struct RowMatcher {
    const ExpectedRows *rows;
    const Answer *answer;
    Buffer room;
} RowMatcher;

static bool
has_bytes(AnswerCell cell, const char *bytes, size_t length)
{
    return (cell.type == SHEAF_TEXT || cell.type == SHEAF_BLOB) && cell.length == length &&
           memcmp(cell.bytes, bytes, length) == 0;
}

static bool
value_fits(AnswerCell expected, AnswerCell actual, double tolerance)
{
    if (expected.type != actual.type)
        return false;
    if (expected.type == SHEAF_TEXT || expected.type == SHEAF_BLOB)
        return has_bytes(actual, expected.bytes, expected.length);
    return rows_agree(&expected, &actual, 1) ||
           (expected.type == SHEAF_FLOAT && fabs(expected.real - actual.real) <= tolerance);
}

static bool
row_fits(void *context, const char *line, size_t index)
{
    RowMatcher *matcher = context;
    const AnswerCell *row = answer_row(matcher->answer, index);
    size_t ncolumns = matcher->answer->ncolumns;

    for (size_t i = 0; i < ncolumns; i++) {
        AnswerCell expected;
        const char *end = read_value(line, &matcher->room, &expected);
        bool is_spelled_so = !matcher->rows->is_typed && has_bytes(row[i], line, end - line);

        if (!is_spelled_so && !value_fits(expected, row[i], matcher->rows->tolerance))
            return false;
        if (*end != (i + 1 < ncolumns ? '|' : '\0'))
            return false;
        line = end + 1;
    }
    return true;
}

/* A directive cannot end in spaces, so they do not count at the end of a row either. */
static bool
prints_alike(const char *printed, const char *expected)
{
    for (; *printed && *expected; printed++, expected++) {
        if (*expected == '\n')
            printed += strspn(printed, " ");
        if (*printed != *expected)
            return false;
    }
    return *printed == *expected;
}

bool
rows_fit(const ExpectedRows *rows, const Answer *answer, const char *printed, Buffer *report)
{
    /* Compared as a whole, bare text may hold bars and line breaks. */
    if (!rows->is_typed && prints_alike(printed, buffer_text(&rows->lines)))
        return true;

    RowMatcher matcher = {rows, answer, {0}};
    Buffer actual = {0}, diff = {0};

    rows_spell(answer, &actual);

    bool fits = diff_lines(buffer_text(&rows->lines), buffer_text(&actual),
                           (DiffRule){rows->is_unordered, row_fits, &matcher}, &diff);

    if (!fits)
        buffer_printf(report, "the rows differ (- expected, + got)%s", diff.bytes);
    buffer_free(&matcher.room);
    buffer_free(&actual);
    buffer_free(&diff);
    return fits;
}
