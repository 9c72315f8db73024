/* Colours, bars and wrapped text; see drawing.h. */
#include "repl/output/drawing.h"

#include <math.h>
#include <sys/ioctl.h>

#include "repl/base/display.h"

Canvas
canvas_for(FILE *file, Buffer *out)
{
    struct winsize window;
    bool has_width = ioctl(fileno(file), TIOCGWINSZ, &window) == 0 && window.ws_col > 0;

    return (Canvas){out, has_width ? window.ws_col : SIZE_MAX, takes_colour(file), 0};
}

static void
draw_bytes(Canvas *canvas, const char *ink, const char *text, size_t length)
{
    bool is_coloured = canvas->has_colour && *ink && length > 0;

    if (is_coloured)
        buffer_printf(canvas->out, "\033[%sm", ink);
    buffer_append(canvas->out, text, length);
    if (is_coloured)
        buffer_put(canvas->out, "\033[0m");
    canvas->column += display_width(text, length);
}

void
draw_text(Canvas *canvas, const char *ink, const char *text)
{
    draw_bytes(canvas, ink, text, strlen(text));
}

void
draw_format(Canvas *canvas, const char *ink, const char *format, ...)
{
    Buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    draw_text(canvas, ink, buffer_text(&text));
    buffer_free(&text);
}

void
draw_spaces_to(Canvas *canvas, size_t column)
{
    for (; canvas->column < column; canvas->column++)
        buffer_put(canvas->out, " ");
}

void
draw_line_end(Canvas *canvas)
{
    buffer_put(canvas->out, "\n");
    canvas->column = 0;
}

void
draw_right_aligned(Canvas *canvas, const char *ink, const char *text, size_t column)
{
    size_t width = display_width(text, strlen(text));

    draw_spaces_to(canvas, column > width ? column - width : 0);
    draw_text(canvas, ink, text);
}

void
draw_bar(Canvas *canvas, const char *ink, double share, size_t ncells)
{
    static const char *const EIGHTHS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t neighths = (size_t)round(fmin(fmax(share, 0), 1) * 8 * (double)ncells);
    Buffer bar = {0};

    buffer_repeat(&bar, "█", neighths / 8);
    buffer_put(&bar, EIGHTHS[neighths % 8]);
    draw_text(canvas, ink, buffer_text(&bar));
    buffer_free(&bar);
}

/* The bytes of the longest prefix that fits, but at least one character, so that wrapping ends. */
static size_t
bytes_that_fit(const char *text, size_t room)
{
    size_t length = strlen(text);
    size_t end = 0;

    for (size_t width = 0; end < length;) {
        uint32_t code;
        size_t nbytes = utf8_decode(text + end, length - end, &code);

        nbytes += nbytes == 0;
        width += display_width(text + end, nbytes);
        if (width > room && end > 0)
            break;
        end += nbytes;
    }
    return end;
}

/* Two spaces part one fact from the next, and are the best place for a break; then comes one. */
static size_t
find_break(const char *text, size_t end)
{
    for (size_t at = end; at > 0; at--)
        if (starts_with(text + at, "  ") && text[at - 1] != ' ')
            return at;
    for (size_t at = end; at > end / 2; at--)
        if (text[at] == ' ')
            return at;
    return end;
}

const char *
draw_what_fits(Canvas *canvas, const char *ink, const char *text, size_t column)
{
    size_t end = bytes_that_fit(text, column > canvas->column ? column - canvas->column : 0);

    if (text[end] != '\0')
        end = find_break(text, end);
    draw_bytes(canvas, ink, text, end);
    return text + end + strspn(text + end, " ");
}

void
draw_wrapped(Canvas *canvas, const char *ink, const char *text, const char *margin)
{
    while (*(text = draw_what_fits(canvas, ink, text, canvas->width))) {
        draw_line_end(canvas);
        draw_text(canvas, INK_FAINT, margin);
    }
    draw_line_end(canvas);
}
