/*
 * The aligned table, in psql's manner.
 *
 * A column is as wide as its widest value, which is known only at the end, yet a result may be
 * endless. So rows are held and printed a batch at a time, and a later batch may widen a column.
 * Where the style limits the rows, the head stays in place and the tail goes round in a ring.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "repl/base/display.h"
#include "repl/output/printer.h"

#define BATCH_CELLS 50000
#define BATCH_BYTES (4 << 20)
#define NARROWEST_CUT_COLUMN 6

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

#define TYPE_HEADING 0 /* beside SHEAF_TEXT and the others */

typedef struct AlignedTable {
    /* A row is, for each column, a byte of type, then safe text with line breaks, then a NUL. */
    Buffer heading;
    Buffer *rows;
    size_t capacity;
    size_t nslots; /* of `rows`, that have been initialised */
    size_t nheld;
    size_t held_bytes;
    size_t *widths;
    size_t *number_widths; /* of each column's widest number, which is never cut */
    const char **cells;    /* of the row being printed: where each column's starts */
    const char **rests;    /* and its lines that are still to print, or NULL */
    int nshown;            /* the columns that fit */
    bool is_plan;          /* which is shown whole and bare, so that it can be pasted elsewhere */
    bool is_expanded;      /* since it is too wide */
    bool has_started;
} AlignedTable;

static void
append_cell(Buffer *row, AnswerCell cell)
{
    char type = (char)cell.type;

    buffer_append(row, &type, 1);
    printer_append_readable(row, cell, cell.type != TYPE_HEADING);
    buffer_append(row, "", 1);
}

static const char *
next_cell(const char *cell)
{
    return cell + strlen(cell + 1) + 2;
}

static void
table_begin(ResultPrinter *printer)
{
    AlignedTable *table = printer->state = must_calloc(1, sizeof(AlignedTable));

    table->widths = must_calloc(printer->ncolumns, sizeof(size_t));
    table->number_widths = must_calloc(printer->ncolumns, sizeof(size_t));
    table->cells = must_calloc(printer->ncolumns, sizeof(char *));
    table->rests = must_calloc(printer->ncolumns, sizeof(char *));
    table->nshown = printer->ncolumns;
    table->is_plan =
        printer->ncolumns == 1 && strcmp(printer_column_name(printer, 0), "QUERY PLAN") == 0;
    if (table->is_plan)
        printer->style.max_rows = printer->style.max_width = 0;
    for (int i = 0; i < printer->ncolumns; i++) {
        const char *name = printer_column_name(printer, i);

        append_cell(&table->heading, (AnswerCell){TYPE_HEADING, strlen(name), .bytes = name});
    }
}

static void
widen_for_row(AlignedTable *table, const Buffer *row, int ncolumns)
{
    const char *at = row->bytes;

    for (int i = 0; i < ncolumns; i++, at++) {
        bool is_number = *at == SHEAF_INTEGER || *at == SHEAF_FLOAT;

        do {
            const char *line = at + 1;

            at = strchrnul(line, '\n');

            size_t width = display_width(line, at - line);

            table->widths[i] = MAX(table->widths[i], width);
            if (is_number)
                table->number_widths[i] = MAX(table->number_widths[i], width);
        } while (*at);
    }
}

/* A number that is cut reads as another, since its exponent or its last digits are gone. */
static size_t
cut_width(const AlignedTable *table, int column, size_t limit)
{
    return MAX(MIN(table->widths[column], limit), table->number_widths[column]);
}

static size_t
line_width(const AlignedTable *table, size_t column_limit)
{
    size_t total = 0;

    for (int i = 0; i < table->nshown; i++)
        total += 3 + cut_width(table, i, column_limit);
    return total;
}

/* Cut the widest columns first, and leave out the last ones only if that is not enough. */
static void
fit_to_width(AlignedTable *table, size_t max_width)
{
    size_t limit = max_width;

    while (table->nshown > 1 && line_width(table, (size_t)2 * NARROWEST_CUT_COLUMN) > max_width)
        table->nshown--;
    while (limit > NARROWEST_CUT_COLUMN && line_width(table, limit) > max_width)
        limit--;
    for (int i = 0; i < table->nshown; i++)
        table->widths[i] = cut_width(table, i, limit);
}

/* Print the next line of one cell, and say whether it has more. */
static bool
print_cell_line(ResultPrinter *printer, int column)
{
    AlignedTable *table = printer->state;
    Buffer *out = &printer->text;
    char type = table->cells[column][0];
    const char *line = table->rests[column] ? table->rests[column] : "";
    const char *end = strchrnul(line, '\n');
    size_t width = display_width(line, end - line);
    size_t room = table->widths[column];
    size_t spare = width < room ? room - width : 0;
    size_t before = type == SHEAF_INTEGER || type == SHEAF_FLOAT ? spare
                    : type == TYPE_HEADING                       ? spare / 2
                                                                 : 0;
    bool is_coloured = printer->style.has_colour && (type == TYPE_HEADING || type == SHEAF_NULL);
    bool is_continued = *end && !table->is_plan;

    buffer_put(out, column > 0 ? "| " : " ");
    buffer_repeat(out, " ", before);
    buffer_put(out, !is_coloured ? "" : type == SHEAF_NULL ? FAINT : BOLD);
    width = display_append_cut(out, line, end - line, room);
    buffer_put(out, is_coloured ? PLAIN : "");
    if (column + 1 < table->nshown || is_continued) {
        buffer_repeat(out, " ", room - before - width);
        buffer_put(out, is_continued ? "+" : " ");
    }
    table->rests[column] = *end ? end + 1 : NULL;
    return *end;
}

static void
print_row(ResultPrinter *printer, const Buffer *row)
{
    AlignedTable *table = printer->state;
    const char *at = row->bytes;

    for (int i = 0; i < table->nshown; i++) {
        table->cells[i] = at;
        table->rests[i] = at + 1;
        at = next_cell(at);
    }
    for (bool has_more = true; has_more;) {
        has_more = false;
        for (int i = 0; i < table->nshown; i++)
            has_more |= print_cell_line(printer, i);
        buffer_put(&printer->text, "\n");
    }
}

static void
print_rule(ResultPrinter *printer, const char *stroke)
{
    const AlignedTable *table = printer->state;

    for (int i = 0; i < table->nshown; i++) {
        buffer_repeat(&printer->text, stroke, table->widths[i] + 2);
        buffer_put(&printer->text, i + 1 < table->nshown ? "+" : "\n");
    }
}

/* As the expanded format prints it, but a value's later lines stand beneath its first. */
static void
print_expanded_row(ResultPrinter *printer, const Buffer *row, uint64_t number)
{
    const AlignedTable *table = printer->state;
    const char *end = table->heading.bytes + table->heading.length;
    const char *cell = row->bytes;
    Buffer *out = &printer->text;
    Buffer line_break = {0};
    size_t widest = 0;

    for (const char *name = table->heading.bytes; name < end; name = next_cell(name))
        widest = MAX(widest, display_width(name + 1, strlen(name + 1)));
    buffer_printf(&line_break, "\n%*s | ", (int)widest, "");
    buffer_printf(out, "-[ row %" PRIu64 " ]-\n", number);
    for (const char *name = table->heading.bytes; name < end; name = next_cell(name)) {
        buffer_put(out, name + 1);
        buffer_repeat(out, " ", widest - display_width(name + 1, strlen(name + 1)));
        buffer_put(out, " | ");
        buffer_put_replaced(out, cell + 1, "\n", line_break.bytes);
        buffer_put(out, "\n");
        cell = next_cell(cell);
    }
    buffer_free(&line_break);
}

/* Where row number `row` is held, when the style limits the rows. */
static size_t
limited_slot(size_t max_rows, uint64_t row)
{
    size_t nhead = max_rows / 2;

    return row < nhead ? row : nhead + (row - nhead) % (max_rows - nhead);
}

static void
choose_layout(ResultPrinter *printer)
{
    AlignedTable *table = printer->state;
    size_t max_width = printer->style.max_width;

    if (printer->style.has_header)
        widen_for_row(table, &table->heading, printer->ncolumns);
    for (size_t i = 0; i < table->nheld; i++)
        widen_for_row(table, &table->rows[i], printer->ncolumns);
    if (max_width && printer->style.expands_if_wide && !table->has_started)
        table->is_expanded = line_width(table, SIZE_MAX) > max_width;
    if (max_width && !table->is_expanded)
        fit_to_width(table, max_width);
}

/* Of the result's `nrows` so far, the last are held, or else its head and its tail. */
static void
print_held_rows(ResultPrinter *printer, uint64_t nrows)
{
    AlignedTable *table = printer->state;
    size_t max_rows = printer->style.max_rows;
    uint64_t nabsent = nrows - table->nheld;

    choose_layout(printer);
    if (printer->style.has_header && !table->has_started && !table->is_expanded) {
        print_row(printer, &table->heading);
        print_rule(printer, "-");
    }
    for (size_t i = 0; i < table->nheld; i++) {
        uint64_t number = i < max_rows / 2 ? i : i + nabsent;
        const Buffer *row = &table->rows[max_rows ? limited_slot(max_rows, number) : i];
        bool follows_gap = max_rows && nabsent > 0 && i == max_rows / 2;

        if (table->is_expanded) {
            buffer_put(&printer->text, follows_gap ? "...\n" : "");
            print_expanded_row(printer, row, number + 1);
            continue;
        }
        if (follows_gap)
            print_rule(printer, ".");
        print_row(printer, row);
    }
    table->has_started = true;
    table->nheld = table->held_bytes = 0;
}

static void
table_row(ResultPrinter *printer)
{
    AlignedTable *table = printer->state;
    size_t max_rows = printer->style.max_rows;
    size_t slot = max_rows ? limited_slot(max_rows, printer->nrows) : table->nheld;

    if (slot == table->nslots) {
        table->rows = must_grow(table->rows, slot, &table->capacity, sizeof(Buffer));
        table->rows[table->nslots++] = (Buffer){0};
    }
    table->nheld += slot == table->nheld;
    buffer_truncate(&table->rows[slot], 0);
    for (int i = 0; i < printer->ncolumns; i++)
        append_cell(&table->rows[slot], printer_cell(printer, i));
    table->held_bytes += table->rows[slot].length;
    if (!max_rows &&
        (table->nheld * printer->ncolumns >= BATCH_CELLS || table->held_bytes >= BATCH_BYTES))
        print_held_rows(printer, printer->nrows + 1);
}

static void
print_count(ResultPrinter *printer)
{
    const AlignedTable *table = printer->state;
    Buffer *out = &printer->text;
    size_t max_rows = printer->style.max_rows;
    bool lacks_rows = max_rows && printer->nrows > max_rows;
    bool lacks_columns = table->nshown < printer->ncolumns;

    if (!printer->style.has_header && !lacks_rows && !lacks_columns)
        return;
    buffer_printf(out, "(%" PRIu64 " row%s", printer->nrows, plural(printer->nrows));
    if (lacks_rows)
        buffer_printf(out, ", %zu shown: see \\rows", max_rows);
    if (lacks_columns)
        buffer_printf(out, "; %d columns, %d shown: see \\x", printer->ncolumns, table->nshown);
    buffer_put(out, ")\n\n");
}

static void
table_end(ResultPrinter *printer, bool is_complete)
{
    AlignedTable *table = printer->state;

    if (is_complete) {
        print_held_rows(printer, printer->nrows);
        print_count(printer);
    }
    for (size_t i = 0; i < table->nslots; i++)
        buffer_free(&table->rows[i]);
    buffer_free(&table->heading);
    free(table->rows);
    free(table->widths);
    free(table->number_widths);
    free(table->cells);
    free(table->rests);
    free(table);
}

const Format FORMAT_TABLE = {"table", table_begin, table_row, table_end, "NULL", NULL};
