/*
 * Prints one result as its rows arrive: printer_begin(), printer_row() after each step, then
 * printer_end(). No format holds more than a bounded number of rows.
 */
#pragma once

#include "repl/base/answer.h"

typedef struct ResultPrinter ResultPrinter;

typedef struct Format {
    const char *name;
    void (*begin)(ResultPrinter *printer);
    void (*row)(ResultPrinter *printer);
    void (*end)(ResultPrinter *printer, bool is_complete);
    const char *null_text; /* unless the style has its own */
    const char *separator; /* likewise; NULL if the format has no use for one */
} Format;

extern const Format FORMAT_TABLE, FORMAT_EXPANDED, FORMAT_JSON, FORMAT_MARKDOWN;
extern const Format FORMAT_CSV, FORMAT_TABS, FORMAT_LIST;
extern const Format FORMAT_PLAN; /* takes the table's place for an EXPLAIN on a terminal */

/* NULL if there is no format of that name. */
const Format *format_named(const char *name);

typedef struct Style {
    const Format *format;
    bool has_header;
    bool has_colour;
    bool is_terminal;
    bool expands_if_wide; /* a table that would be cut gets a line for each value instead */
    size_t max_width;     /* a table is cut to fit this, unless it is 0 */
    size_t max_rows;      /* a longer table shows its head and tail only, unless this is 0 */

    /* The format's own is used where `bytes` is NULL. */
    Buffer separator, row_end, null_text;
} Style;

struct ResultPrinter {
    Style style;
    FILE *file;
    sheaf_stmt *stmt;
    int ncolumns;
    uint64_t nrows; /* before the current one */
    Buffer text;    /* not yet written */
    void *state;    /* the format's own */
};

void printer_begin(ResultPrinter *printer, Style style, FILE *file, sheaf_stmt *stmt);

/* False once the file takes no more. */
bool printer_row(ResultPrinter *printer);

/* `is_complete` is false if the statement failed: nothing then passes for a whole result. */
void printer_end(ResultPrinter *printer, bool is_complete);

/* For the formats: a value as text. The engine spells a number, and the style spells NULL. */
AnswerCell printer_cell(const ResultPrinter *printer, int column);
const char *printer_column_name(const ResultPrinter *printer, int column);

/* For the formats: append a cell of printer_cell() for people to read, and safe for a terminal. */
void printer_append_readable(Buffer *out, AnswerCell cell, bool keeps_line_breaks);
