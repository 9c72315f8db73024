/* A rough cut of SQL into words; see lexeme.h. */
#include "repl/base/lexeme.h"

#include <ctype.h>
#include <strings.h>

static bool
is_word_byte(char c)
{
    return (unsigned char)c >= 0x80 || isalnum((unsigned char)c) || c == '_' || c == '$';
}

static const char *
skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (at[0] == '-' && at[1] == '-') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *close = strstr(at + 2, "*/");

            at = close ? close + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

static const char *
skip_quoted(const char *at)
{
    char closer = *at == '[' ? ']' : *at;

    do {
        at = strchrnul(at + 1, closer);
        if (!*at)
            return at;
        at++;
    } while (closer != ']' && *at == closer);
    return at;
}

static const char *
skip_number(const char *at)
{
    bool is_hex = at[0] == '0' && (at[1] | 0x20) == 'x';

    for (at++; is_word_byte(*at) || *at == '.' || *at == '+' || *at == '-'; at++) {
        if ((*at == '+' || *at == '-') && (is_hex || (at[-1] | 0x20) != 'e'))
            break;
    }
    return at;
}

static Lexeme
lexeme_at(const char *position, int depth)
{
    const char *start = skip_blanks(position);
    const char *end = start;
    LexemeKind kind = LEXEME_SYMBOL;

    if (!*start) {
        kind = LEXEME_END;
    } else if (strchr("'\"`[", *start)) {
        kind = *start == '\'' ? LEXEME_STRING : LEXEME_NAME;
        end = skip_quoted(start);
    } else if (isdigit((unsigned char)start[*start == '.'])) {
        kind = LEXEME_NUMBER;
        end = skip_number(start);
    } else if (is_word_byte(*start)) {
        kind = LEXEME_WORD;
        while (is_word_byte(*end))
            end++;
    } else {
        end++;
    }
    return (Lexeme){kind, depth - (*start == ')'), start, end - start};
}

Lexeme
lexeme_first(const char *sql)
{
    return lexeme_at(sql, 0);
}

Lexeme
lexeme_next(Lexeme previous)
{
    return lexeme_at(lexeme_end(previous), previous.depth + (*previous.text == '('));
}

bool
lexeme_is(Lexeme lexeme, const char *choices)
{
    if (lexeme.kind != LEXEME_WORD && lexeme.kind != LEXEME_SYMBOL)
        return false;
    while (*choices) {
        size_t length = strchrnul(choices, ' ') - choices;

        if (length == lexeme.length && strncasecmp(choices, lexeme.text, length) == 0)
            return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}

Lexeme
lexeme_find(Lexeme start, const char *choices)
{
    while (start.kind != LEXEME_END && !lexeme_is(start, choices))
        start = lexeme_next(start);
    return start;
}

Lexeme
lexeme_find_beside(Lexeme start, const char *choices)
{
    int depth = start.depth;

    while (start.kind != LEXEME_END && start.depth >= depth &&
           !(start.depth == depth && lexeme_is(start, choices)))
        start = lexeme_next(start);
    return start;
}

Lexeme
lexeme_closing(Lexeme open)
{
    return lexeme_find_beside(open, ")");
}

void
lexeme_unquote(Lexeme lexeme, Buffer *out)
{
    if (lexeme.kind != LEXEME_NAME && lexeme.kind != LEXEME_STRING) {
        buffer_append(out, lexeme.text, lexeme.length);
        return;
    }
    for (size_t i = 1; i + 1 < lexeme.length; i++) {
        buffer_append(out, &lexeme.text[i], 1);
        i += lexeme.text[i] == lexeme.text[0] && lexeme.text[0] != '[';
    }
}
