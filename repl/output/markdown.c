/* A table in GitHub's Markdown. Text stays text: nothing in it is read as markup or HTML. */
#include "repl/output/printer.h"

#include <ctype.h>

/* An underscore inside a word starts no emphasis, and column names are full of them. */
static bool
is_markup(const char *text, size_t at)
{
    if (text[at] == '_')
        return at == 0 || !isalnum((unsigned char)text[at - 1]) ||
               !isalnum((unsigned char)text[at + 1]);
    return strchr("\\|`*~[]<>&$", text[at]) != NULL;
}

static void
append_cell(ResultPrinter *printer, int column, AnswerCell cell)
{
    Buffer *out = &printer->text;
    Buffer *readable = printer->state;

    buffer_truncate(readable, 0);
    printer_append_readable(readable, cell, true);
    buffer_put(out, "| ");
    for (size_t i = 0; i < readable->length; i++) {
        if (readable->bytes[i] == '\n') {
            buffer_put(out, "<br>");
            continue;
        }
        if (is_markup(readable->bytes, i))
            buffer_put(out, "\\");
        buffer_append(out, &readable->bytes[i], 1);
    }
    buffer_put(out, column + 1 < printer->ncolumns ? " " : " |\n");
}

static void
markdown_begin(ResultPrinter *printer)
{
    printer->state = must_calloc(1, sizeof(Buffer));
    if (!printer->style.has_header)
        return;
    for (int i = 0; i < printer->ncolumns; i++) {
        const char *name = printer_column_name(printer, i);

        append_cell(printer, i, (AnswerCell){SHEAF_TEXT, strlen(name), .bytes = name});
    }
    buffer_repeat(&printer->text, "|---", printer->ncolumns);
    buffer_put(&printer->text, "|\n");
}

static void
markdown_row(ResultPrinter *printer)
{
    for (int i = 0; i < printer->ncolumns; i++)
        append_cell(printer, i, printer_cell(printer, i));
}

static void
markdown_end(ResultPrinter *printer, bool is_complete)
{
    (void)is_complete;
    if (printer->style.has_header)
        buffer_put(&printer->text, "\n"); /* or the next result would join this table */
    buffer_free(printer->state);
    free(printer->state);
}

const Format FORMAT_MARKDOWN = {"markdown", markdown_begin, markdown_row, markdown_end, "", NULL};
