/*
 * Guessing a dialect. A wrong guess must show as an error or a notice, and never only as wrong
 * rows. So lines are passed over as titles only where a header follows them, and never in silence.
 *
 * All guesses come from a sample at the file's start. The delimiter is the one that gives most
 * records the same number of fields. The rest of the syntax is RFC 4180's, unless the sample shows
 * otherwise: spaces before every field, or quotes that only make sense behind a backslash.
 */
#include "storage/formats/csv/dialect.h"

#include "storage/formats/csv/spelling.h"
#include "storage/value/ascii.h"

#include <inttypes.h>

#define SAMPLE_RECORDS 200

/* In the order of preference, which is that in which they are rare inside fields. */
static const char DELIMITERS[] = "\t;|,";

/* The sample, as one delimiter would split it. */
typedef struct DelimiterTrial {
    CsvRecords *records;
    CsvSyntax syntax;
    bool pads_rows;   /* the option null_padding */
    uint32_t nfields; /* the count that most records have */
    uint32_t nagreeing, nfilled;
    uint32_t nstray_quotes; /* fields that have a quote but do not start with one */
} DelimiterTrial;

static bool
is_blank(const CsvRecords *records, uint32_t record)
{
    return csv_count_filled(records, record) == 0;
}

static uint32_t
count_stray_quotes(const CsvRecords *records, uint32_t record)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < csv_field_count(records, record); i++) {
        CsvField field = csv_field(records, record, i);

        count += records->syntax.quote != CSV_NONE &&
                 memchr(field.bytes, records->syntax.quote, field.length) != NULL &&
                 field.bytes[0] != records->syntax.quote;
    }
    return count;
}

static Status
try_delimiter(const CsvChunk *sample, DelimiterTrial *trial)
{
    const CsvRecords *records = trial->records;
    uint32_t offset = 0, counts[SAMPLE_RECORDS];

    TRY(csv_records_find(trial->records, sample, trial->syntax, &offset));
    trial->nfields = trial->nagreeing = trial->nfilled = trial->nstray_quotes = 0;
    for (uint32_t i = 0; i < MAX(records->nrecords, offset < sample->length); i++) {
        if (!is_blank(records, i))
            counts[trial->nfilled++] = csv_field_count(records, i);
        trial->nstray_quotes += count_stray_quotes(records, i);
    }
    for (uint32_t i = 0; i < trial->nfilled; i++) {
        uint32_t nagreeing = 0;

        for (uint32_t j = i; j < trial->nfilled; j++)
            nagreeing += counts[j] == counts[i];

        /* Lines of one field may be titles, however many they are. */
        if (counts[i] == 1 && i == 0 && counts[trial->nfilled - 1] > 1)
            nagreeing = MIN(nagreeing, 1);
        if (nagreeing > trial->nagreeing ||
            (nagreeing == trial->nagreeing && trial->nfields == 1)) {
            trial->nfields = counts[i];
            trial->nagreeing = nagreeing;
        }
    }
    return STATUS_OK;
}

/* Whether every record of that many fields ends in one that is empty. */
static bool
last_field_is_empty(const DelimiterTrial *trial)
{
    const CsvRecords *records = trial->records;

    for (uint32_t i = 0; i < records->nrecords; i++) {
        if (csv_field_count(records, i) == trial->nfields &&
            csv_trim(csv_field(records, i, trial->nfields - 1)).length > 0)
            return false;
    }
    return trial->nfields > 1;
}

static bool
fits(const DelimiterTrial *trial, uint32_t ncolumns)
{
    return trial->nfields == ncolumns || (trial->pads_rows && trial->nfields < ncolumns) ||
           (trial->nfields == ncolumns + 1 && last_field_is_empty(trial));
}

static Status
choose_delimiter(const CsvChunk *sample, uint32_t ncolumns, DelimiterTrial *trial)
{
    DelimiterTrial best = {.syntax.delimiter = ','};

    /* What sheaf itself wrote must come back as it was, so commas that fit are believed. */
    trial->syntax.delimiter = ',';
    TRY(try_delimiter(sample, trial));
    if (ncolumns == 1 ||
        (ncolumns > 1 && trial->nfields == ncolumns && trial->nagreeing == trial->nfilled))
        return STATUS_OK;
    for (const char *delimiter = DELIMITERS; *delimiter != '\0'; delimiter++) {
        if (*delimiter == trial->syntax.quote || *delimiter == trial->syntax.escape ||
            *delimiter == trial->syntax.comment)
            continue;
        trial->syntax.delimiter = *delimiter;
        TRY(try_delimiter(sample, trial));
        if (trial->nfields <= 1 || (ncolumns > 0 && !fits(trial, ncolumns)))
            continue;

        /* In 1,"a;b" the semicolon would leave a quote in the middle of each field. */
        if (trial->nagreeing > best.nagreeing ||
            (trial->nagreeing == best.nagreeing && trial->nstray_quotes < best.nstray_quotes))
            best = *trial;
    }
    trial->syntax.delimiter = best.syntax.delimiter;
    return STATUS_OK;
}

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
        CsvField field = bare_field(records, record, i);
        Value number;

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
    bool is_set_apart = record + 1 < records->nrecords && is_blank(records, record + 1);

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

    return is_blank(records, header - 1) || is_certain_header(records, header, source, ncolumns) ||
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
    if (is_remark(records, record) || is_blank(records, record))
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

        if (is_blank(records, i - 1) && !csv_has_comment(records, i - 1) &&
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

static Status
find_titles(const CsvRecords *records, const CsvSource *source, MemoryContext *memory,
            CsvDialect *dialect)
{
    uint32_t ncolumns = dialect->ncolumns, header = 0, nempty = 0;

    if (ncolumns > 1)
        header = find_header_below_preamble(records, source, ncolumns);
    if (ncolumns > 1 && header == 0)
        header = find_header(records, ncolumns);
    while (nempty < records->nrecords && csv_field_count(records, nempty) == 1 &&
           is_blank(records, nempty))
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

/* Whether the first line lacks the delimiter that was guessed from the others, and is no title. */
static bool
starts_with_one_name(const DelimiterTrial *trial, const CsvSource *source)
{
    const CsvRecords *records = trial->records;
    uint32_t first = 0, header;

    while (first < records->nrecords && is_blank(records, first))
        first++;
    if (trial->syntax.delimiter == ',' || first >= records->nrecords ||
        csv_field_count(records, first) > 1)
        return false;
    header = source->may_have_titles && !source->options.has_skip
                 ? find_header(records, trial->nfields)
                 : 0;
    return header == 0 || !is_title_above(records, header, source, trial->nfields);
}

/* The lines of a single column may hold semicolons, bars or tabs, which then part nothing. */
static Status
prefer_one_column(const CsvChunk *sample, const CsvSource *source, MemoryContext *memory,
                  DelimiterTrial *trial, const char **notice)
{
    char guessed = trial->syntax.delimiter;

    if (!starts_with_one_name(trial, source))
        return STATUS_OK;
    trial->syntax.delimiter = ',';
    TRY(try_delimiter(sample, trial));
    if (trial->nfields > 1 || trial->nagreeing < trial->nfilled) {
        trial->syntax.delimiter = guessed;
        return try_delimiter(sample, trial);
    }
    CsvExcerpt shown = csv_excerpt((CsvField){&guessed, 1});

    TRY_ALLOC(*notice,
              context_printf(memory,
                             "it is read as one column, since its first line has no '%s'; if that "
                             "line is a title, give the option delimiter => '%s'",
                             shown.text, shown.text));
    return STATUS_OK;
}

/* Whether each row's fields, from field `first` on, are all empty, quoted or start with `start`. */
static bool
fields_start_with(const DelimiterTrial *trial, const CsvDialect *dialect, uint32_t first, int start)
{
    const CsvRecords *records = trial->records;

    for (uint32_t i = dialect->ntitles; i < records->nrecords; i++) {
        for (uint32_t j = first; j < MIN(dialect->ncolumns, csv_field_count(records, i)); j++) {
            CsvField field = csv_field(records, i, j);

            if (field.length > 0 && field.bytes[0] != start &&
                field.bytes[0] != records->syntax.quote)
                return false;
        }
    }
    return first < dialect->ncolumns;
}

static bool
sample_has(const CsvChunk *sample, int first, int second)
{
    char pair[2] = {(char)first, (char)second};

    return second != CSV_NONE && memmem(sample->bytes, sample->length, pair, 2) != NULL;
}

/* Whether no field of the sample has text after its closing quote, and none is left open. */
static Status
check_quotes(const CsvChunk *sample, const DelimiterTrial *trial, MemoryContext *memory,
             bool *are_sound)
{
    CsvRecords *records = trial->records;
    uint32_t offset = 0;

    *are_sound = false;
    do {
        TRY(csv_records_find(records, sample, trial->syntax, &offset));
        for (uint32_t i = 0; i < records->nrecords; i++) {
            for (uint32_t j = 0; j < csv_field_count(records, i); j++) {
                CsvField field = csv_field(records, i, j);
                Status status;

                if (trial->syntax.is_padded)
                    field = csv_trim(field);
                status = csv_unquote(&field, trial->syntax, memory);
                if (status != STATUS_OK)
                    return status == STATUS_MISMATCH ? STATUS_OK : status;
            }
        }
    } while (records->nrecords > 0 && offset < sample->length);

    /* The sample of a longer file may end anywhere. */
    *are_sound = offset == sample->length || sample->length >= CSV_SAMPLE_BYTES;
    return STATUS_OK;
}

static Status
try_syntax(const CsvChunk *sample, const CsvSource *source, DelimiterTrial *trial)
{
    if (source->options.delimiter == '\0')
        TRY(choose_delimiter(sample, source->ncolumns, trial));
    return try_delimiter(sample, trial);
}

/* A backslash is an escape only where the sample is faulty without that, and is better with it. */
static Status
choose_escape(const CsvChunk *sample, const CsvSource *source, MemoryContext *memory,
              DelimiterTrial *trial)
{
    uint32_t nragged = trial->nfilled - trial->nagreeing;
    bool is_sound_without, is_sound_with;

    if (source->options.escape != 0 || !sample_has(sample, '\\', trial->syntax.quote))
        return STATUS_OK;
    TRY(check_quotes(sample, trial, memory, &is_sound_without));
    trial->syntax.escape = '\\';
    TRY(try_syntax(sample, source, trial));
    TRY(check_quotes(sample, trial, memory, &is_sound_with));
    if (!is_sound_with || (is_sound_without && trial->nfilled - trial->nagreeing >= nragged))
        trial->syntax.escape = CSV_NONE;
    return try_syntax(sample, source, trial);
}

/* All that follows from the syntax of a trial. */
static Status
find_layout(const DelimiterTrial *trial, const CsvSource *source, MemoryContext *memory,
            CsvDialect *dialect)
{
    uint32_t ncolumns = source->ncolumns;
    int quote = trial->syntax.quote;

    *dialect = (CsvDialect){trial->syntax, .ndeclared = dialect->ndeclared, .ncolumns = ncolumns};
    dialect->trailing_delimiter =
        (ncolumns == 0 || trial->nfields == ncolumns + 1) && last_field_is_empty(trial);
    if (ncolumns == 0)
        dialect->ncolumns = trial->nfields - dialect->trailing_delimiter;
    if (source->may_have_titles && !source->options.has_skip)
        TRY(find_titles(trial->records, source, memory, dialect));
    dialect->quotes_all = fields_start_with(trial, dialect, 0, quote);
    dialect->syntax.is_padded =
        !fields_start_with(trial, dialect, 1, quote) && fields_start_with(trial, dialect, 1, ' ');
    return STATUS_OK;
}

/* Under null_padding the table is as wide as its widest record, however few are. */
static void
take_widest_record(DelimiterTrial *trial)
{
    for (uint32_t i = 0; i < trial->records->nrecords; i++)
        trial->nfields = MAX(trial->nfields, csv_field_count(trial->records, i));
}

static Status
guess_from(const CsvChunk *sample, const CsvSource *source, DelimiterTrial trial,
           MemoryContext *memory, CsvDialect *dialect)
{
    const char *notice = NULL;

    TRY(try_syntax(sample, source, &trial));
    TRY(choose_escape(sample, source, memory, &trial));
    if (source->options.delimiter == '\0' && source->ncolumns == 0)
        TRY(prefer_one_column(sample, source, memory, &trial, &notice));
    if (source->options.null_padding && source->ncolumns == 0)
        take_widest_record(&trial);
    TRY(find_layout(&trial, source, memory, dialect));
    if (notice != NULL)
        dialect->notice = notice;
    return STATUS_OK;
}

static Status
guess(CsvSplitter *splitter, const CsvSource *source, uint32_t nabove, MemoryContext *memory,
      CsvDialect *dialect, Error *err)
{
    const CsvChunk *sample = &splitter->ahead;
    CsvRecords records;
    DelimiterTrial trial = {&records, .pads_rows = source->options.null_padding};

    dialect->ndeclared = nabove;
    TRY(csv_splitter_peek(splitter, CSV_SAMPLE_BYTES, err));
    TRY(csv_options_syntax(&source->options, &trial.syntax, err));
    TRY(csv_records_init(&records, SAMPLE_RECORDS, memory));

    /* In `1, "a,b"` the padding shows only to a trial that lets the quote open. */
    trial.syntax.is_padded = sample_has(sample, ' ', trial.syntax.quote);
    TRY(guess_from(sample, source, trial, memory, dialect));
    if (trial.syntax.is_padded && !dialect->syntax.is_padded) {
        trial.syntax.is_padded = false;
        TRY(guess_from(sample, source, trial, memory, dialect));
    }
    splitter->syntax = dialect->syntax;
    return STATUS_OK;
}

static Status
skip_records(CsvSplitter *splitter, uint32_t count, MemoryContext *memory, Error *err)
{
    CsvChunk skipped = {.memory = memory};

    for (uint32_t i = 0; i < count && (i == 0 || skipped.length > 0); i++)
        TRY(csv_splitter_cut(splitter, 1, CSV_SAMPLE_BYTES, &skipped, err));
    context_free(memory, skipped.bytes, skipped.capacity);
    return STATUS_OK;
}

/* The delimiter that a first line such as sep=; names for Excel, in quotes or not; else 0. */
static char
declared_delimiter(const CsvChunk *start)
{
    size_t length = strcspn(start->bytes, "\r\n");
    bool is_quoted = length == 7 && start->bytes[0] == '"' && start->bytes[6] == '"';
    const char *line = start->bytes + is_quoted;

    if ((length != 5 && !is_quoted) || !ascii_equal_nocase(line, "sep=", 4) ||
        strchr("\t;|,:~^", line[4]) == NULL)
        return '\0';
    return line[4];
}

/* Pass over the line sep=; and the comments at the top, which might fill the whole sample. */
static Status
skip_declared_lines(CsvSplitter *splitter, const CsvOptions *options, MemoryContext *memory,
                    uint32_t *nskipped, Error *err)
{
    CsvChunk line = {.memory = memory};

    TRY(csv_options_syntax(options, &splitter->syntax, err));
    if (declared_delimiter(&splitter->ahead) != '\0') {
        TRY(skip_records(splitter, 1, memory, err));
        (*nskipped)++;
    }
    if (splitter->syntax.comment == CSV_NONE)
        return STATUS_OK;
    for (;; (*nskipped)++) {
        TRY(csv_splitter_cut(splitter, 1, CSV_SAMPLE_BYTES, &line, err));
        if (line.length == 0 || line.bytes[0] != splitter->syntax.comment)
            return csv_splitter_undo(splitter, &line);
    }
}

Status
csv_dialect_find(CsvSplitter *splitter, const CsvSource *source, MemoryContext *memory,
                 CsvDialect *dialect, Error *err)
{
    CsvSource told = *source;
    const CsvOptions *options = &told.options;
    bool is_declared = declared_delimiter(&splitter->ahead) != '\0';
    uint32_t nskipped = 0, ntitles;

    if (options->delimiter == '\0')
        told.options.delimiter = declared_delimiter(&splitter->ahead);
    if (!options->has_skip)
        TRY(skip_declared_lines(splitter, options, memory, &nskipped, err));
    TRY(guess(splitter, &told, nskipped, memory, dialect, err));
    ntitles = options->has_skip ? options->skip : dialect->ntitles;
    TRY(skip_records(splitter, ntitles, memory, err));

    /* Rows that the user skips may be anything, so the first guess served only to count them. */
    if (options->skip > 0)
        TRY(guess(splitter, &told, 0, memory, dialect, err));
    if (is_declared && !options->has_skip && dialect->notice == NULL)
        dialect->notice =
            "the first line names the delimiter, and is passed over; the option skip => 1 says so";
    dialect->ntitles = nskipped + ntitles;
    return STATUS_OK;
}
