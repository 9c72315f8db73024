/* Text on its way to a terminal; see display.h. */
#include "repl/base/display.h"

#include <locale.h>
#include <unistd.h>
#include <wchar.h>

size_t
utf8_decode(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *in = (const unsigned char *)text;
    size_t nbytes = in[0] < 0x80 ? 1 : in[0] < 0xE0 ? 2 : in[0] < 0xF0 ? 3 : 4;
    uint32_t code = in[0] & (0xFF >> (nbytes + 1));

    *code_point = in[0];
    if (nbytes == 1)
        return 1;
    if (in[0] < 0xC0 || in[0] > 0xF4 || nbytes > length)
        return 0;
    for (size_t i = 1; i < nbytes; i++) {
        if ((in[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (in[i] & 0x3F);
    }
    if (code < SMALLEST[nbytes] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return 0;
    *code_point = code;
    return nbytes;
}

/* Cells on the screen, or -1 for a character that must be spelled out. */
static int
character_width(uint32_t code)
{
    static locale_t utf8;

    if (code < 0xA0)
        return code >= 0x20 && code < 0x7F ? 1 : -1;
    /* These break the line, or turn the rest of it around. */
    if ((code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069))
        return -1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!utf8)
        return 1;

    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)code);

    uselocale(previous);
    return width;
}

static size_t
spell_out(Buffer *out, uint32_t code, bool is_byte)
{
    size_t before = out->length;

    if (code == '\n' || code == '\r' || code == '\t')
        buffer_put(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, is_byte ? "\\x%02X" : code > 0xFFFF ? "\\U%08X" : "\\u%04X", code);
    return out->length - before;
}

size_t
display_append(Buffer *out, const char *text, size_t length)
{
    size_t width = 0;
    size_t copied = 0;

    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t nbytes = utf8_decode(text + at, length - at, &code);
        int cells = nbytes ? character_width(code) : -1;

        if (cells >= 0) {
            width += cells;
            at += nbytes;
            continue;
        }
        buffer_append(out, text + copied, at - copied);
        width += spell_out(out, code, nbytes <= 1);
        at += nbytes ? nbytes : 1;
        copied = at;
    }
    buffer_append(out, text + copied, length - copied);
    return width;
}

size_t
display_append_source(Buffer *out, const char *text, size_t length)
{
    char *copy = must_copy(text, length);

    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';

    size_t width = display_append(out, copy, length);

    free(copy);
    return width;
}

size_t
display_printable_bytes(const char *text, size_t length)
{
    uint32_t code;
    size_t nbytes = utf8_decode(text, length, &code);

    return nbytes > 0 && character_width(code) >= 0 ? nbytes : 0;
}

void
display_append_lines(Buffer *out, const char *text)
{
    for (;;) {
        const char *end = strchrnul(text, '\n');

        display_append(out, text, end - text);
        if (!*end)
            return;
        buffer_put(out, "\n");
        text = end + 1;
    }
}

/* The bytes of the longest prefix that is no wider than `limit`. */
static size_t
fitting_prefix(const char *text, size_t length, size_t limit, size_t *width)
{
    size_t at = 0;

    for (*width = 0; at < length;) {
        uint32_t code;
        size_t nbytes = utf8_decode(text + at, length - at, &code);
        size_t cells = character_width(code);

        if (*width + cells > limit)
            break;
        *width += cells;
        at += nbytes ? nbytes : 1;
    }
    return at;
}

size_t
display_width(const char *text, size_t length)
{
    size_t width;

    fitting_prefix(text, length, SIZE_MAX, &width);
    return width;
}

size_t
display_append_cut(Buffer *out, const char *text, size_t length, size_t limit)
{
    size_t width;

    if (fitting_prefix(text, length, limit, &width) == length) {
        buffer_append(out, text, length);
        return width;
    }
    buffer_append(out, text, fitting_prefix(text, length, limit - 1, &width));
    buffer_put(out, "…");
    return width + 1;
}

bool
is_capable_terminal(FILE *stream)
{
    const char *terminal = getenv("TERM");

    return terminal && strcmp(terminal, "dumb") != 0 && isatty(fileno(stream));
}

bool
takes_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");

    return !(refusal && *refusal) && is_capable_terminal(stream);
}

SizeLabel
size_label(int64_t nbytes)
{
    static const char *const UNITS[] = {"B", "kB", "MB", "GB", "TB"};
    double size = (double)nbytes;
    size_t unit = 0;
    SizeLabel label;

    for (; size >= 1024 && unit + 1 < LENGTH_OF(UNITS); unit++)
        size /= 1024;
    snprintf(label.text, sizeof label.text, "%.*f %s", size < 100 && size != (double)(int64_t)size,
             size, UNITS[unit]);
    return label;
}
