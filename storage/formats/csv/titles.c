/* Telling titles from a header, and a header from rows. */
#include "storage/formats/csv/titles.h"

#include "storage/formats/csv/spelling.h"
#include "storage/value/ascii.h"

#include <inttypes.h>

/* A field without the spaces and the quotes around it. */
static CsvField
bare_field(const CsvRecords *records, uint32_t record, uint32_t index)
{
    CsvField field = csv_trim(csv_field(records, record, index));

    return field.length >= 2 && field.bytes[0] == records->syntax.quote
               ? (CsvField){field.bytes + 1, field.length - 2}
               : field;
}

static bool
looks_like_header(const CsvRecords *records, uint32_t record, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < csv_field_count(records, record); i++) {
        CsvField field = csv_field(records, record, i);
        Value number;

        /* A writer that both pads and quotes a number, as in `, "2024"`, may mean a name. */
        if (field.bytes[0] != ' ')
            field = bare_field(records, record, i);
        if (number_parse(field.bytes, field.length, &number))
            return false;
    }
    return csv_field_count(records, record) >= ncolumns &&
           csv_count_filled(records, record) > ncolumns / 2;
}

/* Whether it is a number or a date, in any spelling. */
static bool
is_figure(CsvField field)
{
    for (CsvSpelling spelling = CSV_DECIMAL_POINT; spelling <= CSV_MONTH_FIRST; spelling++) {
        CsvField plain = field;
        PlainText room;
        Value number;

        if (csv_respell(&plain, spelling, &room) &&
            (spelling >= CSV_PLAIN_DATE || number_parse(plain.bytes, plain.length, &number)))
            return true;
    }
    return false;
}

/* Whether a record cannot be data: it has a column's declared name, or a word above figures. */
static bool
is_certain_header(const CsvRecords *records, uint32_t record, const CsvSource *source,
                  uint32_t ncolumns)
{
    bool is_declared = !source->is_inferred;

    for (uint32_t i = 0; i < ncolumns; i++) {
        CsvField name = bare_field(records, record, i);

        if (is_declared && ascii_is_word(name.bytes, name.length, source->columns[i].heading))
            return true;
        if (csv_is_null_word(name) || is_figure(name))
            continue;
        for (uint32_t row = record + 1; row < records->nrecords; row++) {
            if (i < csv_field_count(records, row) && is_figure(bare_field(records, row, i)))
                return true;
        }
    }
    return false;
}

static bool
looks_like_title(const CsvRecords *records, uint32_t record, uint32_t ncolumns)
{
    uint32_t nfilled = csv_count_filled(records, record);
    bool is_short = csv_field_count(records, record) < ncolumns;
    bool is_set_apart = record + 1 < records->nrecords && csv_is_blank(records, record + 1);

    if (nfilled == 1 && csv_field(records, record, 0).length > 0)
        return is_short || ncolumns > 2 || is_set_apart;
    return nfilled == 0 || (is_set_apart && (is_short || nfilled <= ncolumns / 2));
}

/*
 * `name,,` above lines of text may be a title or a header with empty names, and `tags` above
 * `red;green` a title or the name of the only column. Where nothing else decides, several words are
 * a title and one word is a name. COPY has no use for names, and keeps every row that it can.
 */
static bool
is_title_above(const CsvRecords *records, uint32_t header, const CsvSource *source,
               uint32_t ncolumns)
{
    CsvField above = bare_field(records, header - 1, 0);

    return csv_is_blank(records, header - 1) ||
           is_certain_header(records, header, source, ncolumns) ||
           (source->is_inferred && memchr(above.bytes, ' ', above.length) != NULL);
}

/* The number of a record that looks like a header and has only titles above it; else 0. */
static uint32_t
find_header(const CsvRecords *records, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < records->nrecords; i++) {
        if (!looks_like_title(records, i, ncolumns))
            return looks_like_header(records, i, ncolumns) ? i : 0;
    }
    return 0;
}

/* A name such as #, #id or #chrom may start a header; a remark has a space or another # next. */
static bool
is_remark(const CsvRecords *records, uint32_t record)
{
    CsvField text = csv_record_text(records, record);

    return text.length >= 2 && text.bytes[0] == '#' &&
           (text.bytes[1] == ' ' || text.bytes[1] == '#');
}

/* Whether a record is unlike a row of the table: narrower, or padded out with empty fields. */
static bool
may_be_preamble(const CsvRecords *records, uint32_t record, const CsvSource *source,
                uint32_t ncolumns)
{
    if (is_remark(records, record) || csv_is_blank(records, record))
        return true;
    if (csv_field_count(records, record) < ncolumns)
        return !source->options.null_padding;
    return csv_count_filled(records, record) <= ncolumns / 2 &&
           csv_field(records, record, ncolumns - 1).length == 0;
}

static bool
must_be_header(const CsvRecords *records, uint32_t record, const CsvSource *source,
               uint32_t ncolumns)
{
    if (!looks_like_header(records, record, ncolumns))
        return false;
    for (uint32_t i = 0; i < ncolumns; i++) {
        if (is_figure(bare_field(records, record, i)))
            return false;
    }
    return is_certain_header(records, record, source, ncolumns);
}

/* The first record that is like a row, if it cannot be data; else 0. All above it is a preamble. */
static uint32_t
find_header_below_preamble(const CsvRecords *records, const CsvSource *source, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < records->nrecords; i++) {
        if (!may_be_preamble(records, i, source, ncolumns))
            return i > 0 && must_be_header(records, i, source, ncolumns) ? i : 0;
    }
    return 0;
}

/* What stands above a blank line and a header may be a summary, or may be the table itself. */
static Status
note_later_header(const CsvRecords *records, const CsvSource *source, MemoryContext *memory,
                  CsvDialect *dialect)
{
    for (uint32_t i = dialect->ntitles + 2; i < records->nrecords && dialect->notice == NULL; i++) {
        CsvField text = csv_record_text(records, i);

        if (csv_is_blank(records, i - 1) && !csv_has_comment(records, i - 1) &&
            must_be_header(records, i, source, dialect->ncolumns))
            TRY_ALLOC(
                dialect->notice,
                context_printf(
                    memory,
                    "line %" PRIu64
                    ", '%s', is read as a row; if it is the header, give the option skip => %u",
                    csv_line_of(records->chunk, text.bytes), csv_excerpt(text).text,
                    dialect->ndeclared + i));
    }
    return STATUS_OK;
}

Status
csv_find_titles(const CsvRecords *records, const CsvSource *source, MemoryContext *memory,
                CsvDialect *dialect)
{
    uint32_t ncolumns = dialect->ncolumns, header = 0, nempty = 0;

    if (ncolumns > 1)
        header = find_header_below_preamble(records, source, ncolumns);
    if (ncolumns > 1 && header == 0)
        header = find_header(records, ncolumns);
    while (nempty < records->nrecords && csv_field_count(records, nempty) == 1 &&
           csv_is_blank(records, nempty))
        nempty++;
    dialect->ntitles = nempty;
    if (header <= nempty)
        return ncolumns > 1 ? note_later_header(records, source, memory, dialect) : STATUS_OK;

    /*
     * A line that is too short for a header leaves no doubt. In FROM, `Sales,,` is as a spreadsheet
     * pads a title, and only `name,"",""` as sheaf writes empty names.
     */
    bool may_be_header =
        csv_field_count(records, header - 1) >= ncolumns &&
        (!source->is_inferred || csv_field(records, header - 1, ncolumns - 1).length > 0);
    bool is_in_doubt = may_be_header && !is_title_above(records, header, source, ncolumns);

    dialect->ntitles = is_in_doubt ? header - 1 : header;
    if (is_in_doubt && dialect->ntitles == nempty)
        TRY_ALLOC(
            dialect->notice,
            context_printf(
                memory, "'%s' is not taken for a title; if it is one, give the option skip => %u",
                csv_excerpt(csv_record_text(records, nempty)).text, dialect->ndeclared + header));
    else
        TRY_ALLOC(dialect->notice,
                  context_printf(
                      memory,
                      "all above line %" PRIu64 ", '%s', is passed over as a title; the option "
                      "skip => %u says so, and another number overrules it",
                      csv_line_of(records->chunk, csv_record_text(records, dialect->ntitles).bytes),
                      csv_excerpt(csv_record_text(records, dialect->ntitles)).text,
                      dialect->ndeclared + dialect->ntitles));
    return STATUS_OK;
}

/*
 * Whether the records from `first` on are more like a table than like the lists of a single column.
 * They must be equally wide. Pairs of words are as likely to be lists, and so are longer lists
 * below several lines of one word.
 */
static bool
looks_like_table(const CsvRecords *records, uint32_t first, uint32_t ncolumns)
{
    bool has_one_title = first == 1 || csv_is_blank(records, first - 2);
    bool has_figures = false;

    for (uint32_t row = first; row < records->nrecords; row++) {
        if (csv_is_blank(records, row))
            continue;
        if (csv_field_count(records, row) != ncolumns)
            return false;
        for (uint32_t i = 0; i < ncolumns && !has_figures; i++)
            has_figures = is_figure(bare_field(records, row, i));
    }
    return has_figures || (has_one_title && ncolumns > 2);
}

bool
csv_starts_with_title(const CsvRecords *records, const CsvSource *source, uint32_t ncolumns)
{
    uint32_t header = find_header(records, ncolumns);

    return header > 0 && (is_title_above(records, header, source, ncolumns) ||
                          looks_like_table(records, header, ncolumns));
}
