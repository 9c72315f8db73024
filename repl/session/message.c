/*
 * What the shell itself says: text to its output, and errors and notices in the manner of psql:
 *
 *     load.sql:12: ERROR: no such column: nme
 *     LINE 12: select nme from users
 *                     ^
 */
#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

#include "repl/base/display.h"
#include "repl/base/setting.h"
#include "repl/session/shell.h"

#define EXCERPT_BYTES 48 /* of a long line, on each side of the caret */

static void
append_message(Buffer *out, Place place, bool is_error, const char *message)
{
    const char *label = is_error ? "ERROR" : "NOTICE";

    if (place.file) {
        display_append(out, place.file, strlen(place.file));
        buffer_printf(out, ":%zu: ", place.line);
    }
    if (takes_colour(stderr))
        buffer_printf(out, "\033[1;%dm%s:\033[0m ", is_error ? 31 : 33, label);
    else
        buffer_printf(out, "%s: ", label);
    display_append_lines(out, message);
    buffer_put(out, "\n");
}

static bool
is_continuation_byte(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static void
append_excerpt(Buffer *out, const char *sql, const char *at, size_t line)
{
    const char *start = at;
    const char *end = at;
    size_t label_start = out->length;

    while (start > sql && start[-1] != '\n' && at - start < EXCERPT_BYTES)
        start--;
    while (start < at && is_continuation_byte(*start))
        start++;
    while (*end && *end != '\n' && *end != '\r' && end - at < EXCERPT_BYTES)
        end++;
    while (end > at && is_continuation_byte(*end))
        end--;
    buffer_printf(out, "LINE %zu: %s", line, start > sql && start[-1] != '\n' ? "..." : "");

    size_t column = out->length - label_start;

    column += display_append_source(out, start, at - start);
    display_append_source(out, at, end - at);
    buffer_put(out, *end && *end != '\n' && *end != '\r' ? "...\n" : "\n");
    buffer_repeat(out, " ", column);
    buffer_put(out, "^\n");
}

static void
send_message(Shell *shell, Buffer *text)
{
    fflush(shell->out);
    buffer_drain(text, stderr);
    buffer_free(text);
}

void
shell_error_in(Shell *shell, const char *message, const char *sql, int offset)
{
    Buffer text = {0};
    Place place = {shell->place.file, shell->place.file ? shell->place.line : 1};
    bool has_caret = offset >= 0 && (size_t)offset <= strlen(sql);

    for (int i = 0; has_caret && i < offset; i++)
        place.line += sql[i] == '\n';
    append_message(&text, place, true, message);
    if (has_caret)
        append_excerpt(&text, sql, sql + offset, place.line);
    send_message(shell, &text);
    shell->nerrors++;
    shell->drops_input |= shell->bails;
    shell->must_quit |= shell->bails && shell->bails_at_prompt;
}

void
shell_error(Shell *shell, const char *format, ...)
{
    va_list arguments;
    Buffer message = {0};

    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    shell_error_in(shell, buffer_text(&message), "", -1);
    buffer_free(&message);
}

void
shell_notice(Shell *shell, const char *format, ...)
{
    va_list arguments;
    Buffer message = {0};
    Buffer text = {0};

    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    buffer_put(&message, "\n");

    /* The engine gives several as lines. An indented line goes on with the one above it. */
    for (char *start = message.bytes, *at = start; *at; at++) {
        if (*at == '\n' && at[1] != ' ') {
            *at = '\0';
            append_message(&text, shell->place, false, start);
            start = at + 1;
        }
    }
    send_message(shell, &text);
    buffer_free(&message);
}

void
shell_write(Shell *shell, Buffer *text)
{
    buffer_drain(text, shell->out);
    buffer_free(text);
    if (fflush(shell->out) == 0 && !ferror(shell->out))
        return;
    clearerr(shell->out);
    if (shell_interrupted)
        return;
    if (errno != EPIPE)
        shell_error(shell, "cannot write the output: %s", strerror(errno));
    else
        shell->nerrors++; /* the reader has left, which needs no words */
    shell->must_quit |= !shell->is_interactive;
}

/* A preview is for a person to look at, so none goes into a file unless it is asked for anew. */
static void
pause_or_resume_preview(Shell *shell, FILE *out)
{
    Buffer value = {0};

    if (isatty(fileno(out)) && shell->has_paused_preview)
        shell->has_paused_preview = !setting_set(shell->db, "csv_preview", "on");
    else if (!isatty(fileno(out)) && isatty(fileno(shell->out)) &&
             setting_show(shell->db, "csv_preview", &value) &&
             strcmp(buffer_text(&value), "on") == 0)
        shell->has_paused_preview = setting_set(shell->db, "csv_preview", "off");
    buffer_free(&value);
}

void
shell_redirect(Shell *shell, FILE *out)
{
    FILE *previous = shell->out;

    pause_or_resume_preview(shell, out);
    shell->out = out;
    if ((previous == stdout || previous == stderr ? fflush(previous) : fclose(previous)) != 0)
        shell_error(shell, "cannot write the output: %s", strerror(errno));
}
