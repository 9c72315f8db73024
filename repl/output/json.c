/*
 * JSON: an array with an object for each row, a line each.
 *
 * JSON has no bytes and no infinity. A blob is a string of hexadecimal digits, a byte of text that
 * is not UTF-8 becomes U+FFFD, and an infinity is 9.0e+999, which parsers read as one.
 */
#include "repl/base/display.h"
#include "repl/output/printer.h"

static void
append_string(Buffer *out, const char *text, size_t length)
{
    size_t copied = 0;

    buffer_put(out, "\"");
    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t nbytes = utf8_decode(text + at, length - at, &code);
        bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);

        if (nbytes > 0 && !is_control && code != '"' && code != '\\') {
            at += nbytes;
            continue;
        }
        buffer_append(out, text + copied, at - copied);
        if (code == '\n' || code == '\r' || code == '\t')
            buffer_put(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
        else if (code == '"' || code == '\\')
            buffer_put(out, code == '"' ? "\\\"" : "\\\\");
        else
            buffer_printf(out, "\\u%04x", nbytes ? code : 0xFFFD);
        at += nbytes ? nbytes : 1;
        copied = at;
    }
    buffer_append(out, text + copied, length - copied);
    buffer_put(out, "\"");
}

static void
append_value(ResultPrinter *printer, int column)
{
    Buffer *out = &printer->text;
    AnswerCell cell = printer_cell(printer, column);

    if (cell.type == SHEAF_NULL) {
        buffer_put(out, "null");
    } else if (cell.type == SHEAF_TEXT) {
        append_string(out, cell.bytes, cell.length);
    } else if (cell.type == SHEAF_BLOB) {
        buffer_put(out, "\"");
        buffer_hex(out, cell.bytes, cell.length);
        buffer_put(out, "\"");
    } else if (strstr(cell.bytes, "Inf")) {
        buffer_put(out, cell.bytes[0] == '-' ? "-9.0e+999" : "9.0e+999");
    } else {
        buffer_append(out, cell.bytes, cell.length);
    }
}

static void
json_row(ResultPrinter *printer)
{
    buffer_put(&printer->text, printer->nrows == 0 ? "[{" : ",\n{");
    for (int i = 0; i < printer->ncolumns; i++) {
        const char *name = printer_column_name(printer, i);

        append_string(&printer->text, name, strlen(name));
        buffer_put(&printer->text, ":");
        append_value(printer, i);
        buffer_put(&printer->text, i + 1 < printer->ncolumns ? "," : "}");
    }
}

static void
json_end(ResultPrinter *printer, bool is_complete)
{
    buffer_put(&printer->text, !is_complete ? "\n" : printer->nrows == 0 ? "[]\n" : "]\n");
}

const Format FORMAT_JSON = {"json", NULL, json_row, json_end, "null", NULL};
