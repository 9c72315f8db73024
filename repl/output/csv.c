/* CSV as in RFC 4180, with lines ending in LF. NULL is an empty field, the empty string is "". */
#include "repl/output/printer.h"

static void
append_field(Printer *printer, int column, Cell cell)
{
    bool is_string = cell.type == SHEAF_TEXT || cell.type == SHEAF_BLOB;

    if (is_string && (cell.length == 0 || strcspn(cell.bytes, ",\"\r\n") < cell.length ||
                      cell.bytes[0] == ' ' || cell.bytes[cell.length - 1] == ' '))
        buffer_quote(&printer->text, '"', cell.bytes, cell.length);
    else
        buffer_append(&printer->text, cell.bytes, cell.length);
    buffer_append(&printer->text, column + 1 < printer->ncolumns ? "," : "\n", 1);
}

static void
csv_begin(Printer *printer)
{
    for (int i = 0; printer->style.has_header && i < printer->ncolumns; i++) {
        const char *name = printer_column_name(printer, i);

        append_field(printer, i, (Cell){SHEAF_TEXT, strlen(name), .bytes = name});
    }
}

static void
csv_row(Printer *printer)
{
    for (int i = 0; i < printer->ncolumns; i++)
        append_field(printer, i, printer_cell(printer, i));
}

const Format FORMAT_CSV = {"csv", csv_begin, csv_row, NULL};
