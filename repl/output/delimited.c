/*
 * A line for each row, with a separator between its values.
 *
 * CSV is as in RFC 4180, with lines ending in LF. NULL is an empty field, and the empty string is
 * "". Tabs are the same with another separator. A list, as in sqlite3, quotes nothing.
 */
#include "repl/output/printer.h"

typedef struct Delimiters {
    const char *separator, *row_end;
} Delimiters;

static Delimiters
delimiters_of(const Style *style)
{
    return (Delimiters){style->separator.bytes ? style->separator.bytes : style->format->separator,
                        style->row_end.bytes ? style->row_end.bytes : "\n"};
}

static bool
needs_quotes(const ResultPrinter *printer, Delimiters delimiters, AnswerCell cell)
{
    const char special[] = {
        '"', '\r', '\n', *delimiters.row_end ? *delimiters.row_end : '\n', *delimiters.separator,
        '\0'};

    if (cell.type == SHEAF_NULL || printer->style.format == &FORMAT_LIST)
        return false;
    return cell.length == 0 || strcspn(cell.bytes, special) < cell.length || cell.bytes[0] == ' ' ||
           cell.bytes[cell.length - 1] == ' ' ||
           (printer->style.null_text.length > 0 &&
            strcmp(cell.bytes, printer->style.null_text.bytes) == 0);
}

static void
append_field(ResultPrinter *printer, int column, AnswerCell cell)
{
    Delimiters delimiters = delimiters_of(&printer->style);

    if (needs_quotes(printer, delimiters, cell))
        buffer_quote(&printer->text, '"', cell.bytes, cell.length);
    else if (printer->style.is_terminal && printer->style.format == &FORMAT_LIST)
        printer_append_readable(&printer->text, cell, true);
    else
        buffer_append(&printer->text, cell.bytes, cell.length);
    buffer_put(&printer->text,
               column + 1 < printer->ncolumns ? delimiters.separator : delimiters.row_end);
}

static void
append_header(ResultPrinter *printer)
{
    for (int i = 0; printer->style.has_header && i < printer->ncolumns; i++) {
        const char *name = printer_column_name(printer, i);

        append_field(printer, i, (AnswerCell){SHEAF_TEXT, strlen(name), .bytes = name});
    }
}

static void
append_row(ResultPrinter *printer)
{
    for (int i = 0; i < printer->ncolumns; i++)
        append_field(printer, i, printer_cell(printer, i));
}

/* sqlite3 prints nothing for a result without rows. */
static void
append_row_after_header(ResultPrinter *printer)
{
    if (printer->nrows == 0)
        append_header(printer);
    append_row(printer);
}

const Format FORMAT_CSV = {"csv", append_header, append_row, NULL, "", ","};
const Format FORMAT_TABS = {"tabs", NULL, append_row_after_header, NULL, "", "\t"};
const Format FORMAT_LIST = {"list", NULL, append_row_after_header, NULL, "", "|"};
