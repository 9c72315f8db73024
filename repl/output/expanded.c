/* A line for each value, beside its column's name: for rows too wide for a table. */
#include <inttypes.h>

#include "repl/base/display.h"
#include "repl/output/printer.h"

static size_t
append_name(const ResultPrinter *printer, int column, Buffer *out)
{
    const char *name = printer_column_name(printer, column);

    return display_append(out, name, strlen(name));
}

static void
expanded_row(ResultPrinter *printer)
{
    Buffer *out = &printer->text;
    size_t length = out->length;
    size_t widest = 0;

    for (int i = 0; i < printer->ncolumns; i++) {
        size_t width = append_name(printer, i, out);

        widest = width > widest ? width : widest;
        buffer_truncate(out, length);
    }
    buffer_printf(out, "-[ row %" PRIu64 " ]-\n", printer->nrows + 1);
    for (int i = 0; i < printer->ncolumns; i++) {
        buffer_repeat(out, " ", widest - append_name(printer, i, out));
        buffer_put(out, " | ");
        printer_append_readable(out, printer_cell(printer, i), false);
        buffer_put(out, "\n");
    }
}

static void
expanded_end(ResultPrinter *printer, bool is_complete)
{
    if (is_complete && printer->nrows == 0)
        buffer_put(&printer->text, "(0 rows)\n");
}

const Format FORMAT_EXPANDED = {"expanded", NULL, expanded_row, expanded_end, "NULL", NULL};
