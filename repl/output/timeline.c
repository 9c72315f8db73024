/*
 * The engine spells a thread's row with a letter in each cell. Here a stretch of one pipeline
 * becomes a line in its colour, with the letter at its start:
 *
 *     Leader    |AAAAAAAA..BBBBB|  87%      becomes      Leader    A━━━━━━━··B━━━━  87%
 */
#include "repl/output/timeline.h"

#include <ctype.h>
#include <sys/param.h>

#define NAME_WIDTH 10
#define PERCENT_WIDTH 10

static const char *
ink_of(char letter)
{
    static const char *const INKS[] = {INK_CYAN,    INK_YELLOW, INK_GREEN,
                                       INK_MAGENTA, INK_BLUE,   INK_RED};

    return isalpha((unsigned char)letter) ? INKS[(toupper(letter) - 'A') % LENGTH_OF(INKS)]
                                          : INK_FAINT;
}

static void
draw_stretch(Canvas *canvas, char letter, size_t ncells)
{
    Buffer stretch = {0};

    if (letter == '.' || letter == ' ') {
        buffer_repeat(&stretch, letter == '.' ? "·" : " ", ncells);
    } else {
        buffer_append(&stretch, &letter, 1);
        buffer_repeat(&stretch, "━", ncells - 1);
    }
    draw_text(canvas, ink_of(letter), buffer_text(&stretch));
    buffer_free(&stretch);
}

/* A narrow screen gets fewer cells. */
static void
draw_thread(Canvas *canvas, const char *row)
{
    const char *cells = strchr(row, '|') + 1;
    size_t ncells = strcspn(cells, "|");
    size_t room = MAX(canvas->width, NAME_WIDTH + PERCENT_WIDTH) - NAME_WIDTH - PERCENT_WIDTH;
    size_t nshown = MIN(ncells, room);

    draw_format(canvas, INK_PLAIN, "%.*s", (int)MIN(cells - 1 - row, NAME_WIDTH), row);
    for (size_t first = 0, end = 0; first < nshown; first = end) {
        char letter = cells[first * ncells / nshown];

        while (end < nshown && cells[end * ncells / nshown] == letter)
            end++;
        draw_stretch(canvas, letter, end - first);
    }
    draw_format(canvas, INK_PLAIN, "%.5s", cells + ncells + strspn(cells + ncells, "|"));
    draw_text(canvas, INK_FAINT, " busy");
    draw_line_end(canvas);
}

static bool
is_thread_row(const char *line)
{
    return (starts_with(line, "Leader ") || starts_with(line, "Worker ")) && strchr(line, '|');
}

void
timeline_draw(Canvas *canvas, const TextLines *lines)
{
    bool has_waits = false;
    size_t next = 1;

    draw_wrapped(canvas, INK_BOLD, lines->items[0], "  ");
    for (; next < lines->count && is_thread_row(lines->items[next]); next++) {
        draw_thread(canvas, lines->items[next]);
        has_waits |= strchr(lines->items[next], '.') != NULL;
    }
    draw_line_end(canvas);
    for (; next < lines->count; next++) {
        const char *pipeline = lines->items[next];

        if (!isalpha((unsigned char)pipeline[0]) || !starts_with(pipeline + 1, ": "))
            continue;
        draw_stretch(canvas, pipeline[0], 3);
        draw_wrapped(canvas, INK_PLAIN, pipeline + 2, "      ");
    }
    if (has_waits) {
        draw_stretch(canvas, '.', 3);
        draw_wrapped(canvas, INK_PLAIN, " waiting for another thread", "      ");
    }
}
