/*
 * Cuts a script into statements and commands as its lines arrive.
 *
 * Each byte is scanned once, however many lines a statement or a string has, so a script is read
 * in linear time. Feed whole lines, and after each take pieces until there is none.
 *
 * A command is the rest of a line that starts with a backslash, or that has a backslash or a dot
 * where a statement could start.
 */
#pragma once

#include "repl/base/buffer.h"

typedef enum PieceKind { PIECE_STATEMENT, PIECE_COMMAND, PIECE_COMMENT } PieceKind;

typedef struct ScriptPiece {
    PieceKind kind;   /* only a -- comment between statements is a piece */
    const char *text; /* ends in a NUL, and is valid until the next piece */
    size_t length;
    size_t line;   /* where it starts, from 1 */
    size_t offset; /* of its first byte, if all the input was fed at once */
} ScriptPiece;

/* A zeroed Splitter is ready. */
typedef struct Splitter {
    Buffer input;
    Buffer piece;
    size_t scanned;   /* bytes of `input` that have been looked at */
    size_t nnewlines; /* among all the bytes looked at so far */
    char closer;      /* the quote that ends the open string or name, '*' in a comment, or 0 */
    bool in_statement;
    bool in_trigger;   /* whose body has semicolons of its own */
    size_t start;      /* of the open statement, in `input` */
    size_t part_start; /* after the statement's last semicolon, counted from `start` */
    size_t start_line;
} Splitter;

void splitter_feed(Splitter *splitter, const char *lines, size_t length);
bool splitter_next(Splitter *splitter, ScriptPiece *piece);

/* At the end of the input: the statement that lacks its semicolon, if there is one. */
bool splitter_rest(Splitter *splitter, ScriptPiece *piece);

/* Forget all input, and be ready for more. */
void splitter_free(Splitter *splitter);

static inline bool
splitter_is_idle(const Splitter *splitter)
{
    return !splitter->in_statement && !splitter->closer;
}
