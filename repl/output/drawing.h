/* What the shell's pictures share: colours, bars, and text that is wrapped to a width. */
#pragma once

#include "repl/base/buffer.h"

/* Their parameters in an escape sequence, so that "1;" RED would be bold and red. */
#define INK_PLAIN ""
#define INK_BOLD "1"
#define INK_FAINT "2"
#define INK_RED "31"
#define INK_GREEN "32"
#define INK_YELLOW "33"
#define INK_BLUE "34"
#define INK_MAGENTA "35"
#define INK_CYAN "36"

/* Whatever is drawn must be safe for a terminal already: see display_append(). */
typedef struct Canvas {
    Buffer *out;
    size_t width;
    bool has_colour;
    size_t column; /* where the next text goes */
} Canvas;

/* As wide as the terminal that `file` is; if it is none, `width` is SIZE_MAX. */
Canvas canvas_for(FILE *file, Buffer *out);

void draw_text(Canvas *canvas, const char *ink, const char *text);
void draw_format(Canvas *canvas, const char *ink, const char *format, ...) FORMAT_AT(3);
void draw_spaces_to(Canvas *canvas, size_t column);
void draw_line_end(Canvas *canvas);

/* So that it ends at `column`. */
void draw_right_aligned(Canvas *canvas, const char *ink, const char *text, size_t column);

/* `share` of `ncells`, in eighths of a cell. */
void draw_bar(Canvas *canvas, const char *ink, double share, size_t ncells);

/* Draw as much as fits before `column`, breaking at a space if it can, and return the rest. */
const char *draw_what_fits(Canvas *canvas, const char *ink, const char *text, size_t column);

/* All of the text and a line end. Each further line starts with `margin`. */
void draw_wrapped(Canvas *canvas, const char *ink, const char *text, const char *margin);
