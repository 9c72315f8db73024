/* What the output formats share; see printer.h. */
#include "repl/output/printer.h"

#include "repl/base/display.h"
#include "repl/base/lexeme.h"

#define WRITE_BYTES (64 << 10)

const Format *
format_named(const char *name)
{
    static const Format *const FORMATS[] = {&FORMAT_TABLE,   &FORMAT_EXPANDED, &FORMAT_CSV,
                                            &FORMAT_TABS,    &FORMAT_LIST,     &FORMAT_JSON,
                                            &FORMAT_MARKDOWN};

    /* The names that sqlite3 has for the same things are taken too. */
    if (strcmp(name, "column") == 0 || strcmp(name, "box") == 0)
        return &FORMAT_TABLE;
    if (strcmp(name, "line") == 0)
        return &FORMAT_EXPANDED;
    for (size_t i = 0; i < LENGTH_OF(FORMATS); i++) {
        if (strcmp(FORMATS[i]->name, name) == 0)
            return FORMATS[i];
    }
    return NULL;
}

void
printer_begin(ResultPrinter *printer, Style style, FILE *file, sheaf_stmt *stmt)
{
    *printer = (ResultPrinter){
        .style = style, .file = file, .stmt = stmt, .ncolumns = sheaf_column_count(stmt)};
    if (style.is_terminal && style.format == &FORMAT_TABLE &&
        lexeme_is(lexeme_first(sheaf_sql(stmt)), "EXPLAIN"))
        printer->style.format = &FORMAT_PLAN;
    if (printer->style.format->begin)
        printer->style.format->begin(printer);
}

bool
printer_row(ResultPrinter *printer)
{
    printer->style.format->row(printer);
    printer->nrows++;
    if (printer->text.length < WRITE_BYTES)
        return true;
    buffer_drain(&printer->text, printer->file);
    return !ferror(printer->file);
}

void
printer_end(ResultPrinter *printer, bool is_complete)
{
    if (printer->style.format->end)
        printer->style.format->end(printer, is_complete);
    if (is_complete || printer->nrows > 0)
        buffer_drain(&printer->text, printer->file);
    buffer_free(&printer->text);
}

AnswerCell
printer_cell(const ResultPrinter *printer, int column)
{
    AnswerCell cell = {.type = sheaf_column_type(printer->stmt, column), .bytes = ""};
    const unsigned char *text =
        cell.type == SHEAF_NULL ? NULL : sheaf_column_text(printer->stmt, column);

    if (text) {
        cell.bytes = (const char *)text;
        cell.length = sheaf_column_bytes(printer->stmt, column);
    } else if (cell.type == SHEAF_NULL) {
        const Style *style = &printer->style;

        cell.bytes = style->null_text.bytes ? style->null_text.bytes : style->format->null_text;
        cell.length = strlen(cell.bytes);
    }
    return cell;
}

const char *
printer_column_name(const ResultPrinter *printer, int column)
{
    const char *name = sheaf_column_name(printer->stmt, column);

    return name ? name : "";
}

void
printer_append_readable(Buffer *out, AnswerCell cell, bool keeps_line_breaks)
{
    const char *end = cell.bytes + cell.length;
    const char *line_end;

    if (cell.type == SHEAF_BLOB) {
        cell_append_literal(cell, out);
        return;
    }
    while (keeps_line_breaks && (line_end = memchr(cell.bytes, '\n', end - cell.bytes))) {
        display_append(out, cell.bytes, line_end - cell.bytes);
        buffer_put(out, "\n");
        cell.bytes = line_end + 1;
    }
    display_append(out, cell.bytes, end - cell.bytes);
}
