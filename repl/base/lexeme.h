/*
 * A rough cut of SQL into words, for code that looks at a statement from outside the engine. It
 * knows SQLite's strings, names and comments, and never fails.
 */
#pragma once

#include "repl/base/buffer.h"

typedef enum LexemeKind {
    LEXEME_END,
    LEXEME_WORD, /* a keyword or a bare name */
    LEXEME_NAME, /* in "", `` or [] */
    LEXEME_STRING,
    LEXEME_NUMBER,
    LEXEME_SYMBOL, /* one character */
} LexemeKind;

typedef struct Lexeme {
    LexemeKind kind;
    int depth; /* parentheses open around it; a parenthesis is outside its own pair */
    const char *text;
    size_t length;
} Lexeme;

Lexeme lexeme_first(const char *sql);
Lexeme lexeme_next(Lexeme previous);

/* Whether it is one of the space-separated keywords or symbols in `choices`, in any case. */
bool lexeme_is(Lexeme lexeme, const char *choices);

/* The first of `choices` from `start` on, at any depth; LEXEME_END if there is none. */
Lexeme lexeme_find(Lexeme start, const char *choices);

/* The same at the depth of `start`. It stops at the parenthesis that ends that depth. */
Lexeme lexeme_find_beside(Lexeme start, const char *choices);

/* The ")" that matches `open`. */
Lexeme lexeme_closing(Lexeme open);

/* Append a name or string without its quotes. */
void lexeme_unquote(Lexeme lexeme, Buffer *out);

static inline const char *
lexeme_end(Lexeme lexeme)
{
    return lexeme.text + lexeme.length;
}
