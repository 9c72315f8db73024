/*
 * Text on its way to a terminal.
 *
 * Data may hold anything, and a terminal obeys what it is sent. So whatever is not a printable
 * character in well-formed UTF-8 is spelled out (\t, \x1B, \u202E), and widths are counted in the
 * terminal's cells, whatever the locale.
 */
#pragma once

#include "repl/base/buffer.h"

/* The bytes of the UTF-8 character at `text`, or 0 if it is ill-formed. `length` is at least 1. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code_point);

/* Append `text` made safe, line breaks included, and return its width. */
size_t display_append(Buffer *out, const char *text, size_t length);

/* The same for a line of SQL. Tabs indent scripts, so here they are spaces and not \t. */
size_t display_append_source(Buffer *out, const char *text, size_t length);

/* The bytes of the character at `text` if it is safe as it is, and otherwise 0. */
size_t display_printable_bytes(const char *text, size_t length);

/* As display_append(), for a message, whose line breaks stay. */
void display_append_lines(Buffer *out, const char *text);

/* The width of text that is safe already. */
size_t display_width(const char *text, size_t length);

/* Append safe text, cut with an ellipsis if it is wider than `limit`, and return its width. */
size_t display_append_cut(Buffer *out, const char *text, size_t length, size_t limit);

/* Whether `stream` is a terminal that knows escape sequences; and whether it wants colour. */
bool is_capable_terminal(FILE *stream);
bool takes_colour(FILE *stream);

/* 512 B, 64 kB, 1.5 MB */
typedef struct SizeLabel {
    char text[24];
} SizeLabel;

SizeLabel size_label(int64_t nbytes);
