/*
 * Guessing a dialect. A wrong guess must show as an error or a notice, and never only as wrong
 * rows.
 *
 * All guesses come from a sample at the file's start. The delimiter is the one that gives most
 * records the same number of fields. The rest of the syntax is RFC 4180's, unless the sample shows
 * otherwise: spaces before every field, or quotes that only make sense behind a backslash.
 */
#include "storage/formats/csv/dialect.h"

#include "storage/formats/csv/titles.h"
#include "storage/value/ascii.h"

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
try_delimiter(const TextChunk *sample, DelimiterTrial *trial)
{
    const CsvRecords *records = trial->records;
    uint32_t offset = 0, counts[SAMPLE_RECORDS];

    TRY(csv_records_find(trial->records, sample, trial->syntax, &offset));
    trial->nfields = trial->nagreeing = trial->nfilled = trial->nstray_quotes = 0;
    for (uint32_t i = 0; i < MAX(records->nrecords, offset < sample->length); i++) {
        if (!csv_is_blank(records, i))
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
choose_delimiter(const TextChunk *sample, uint32_t ncolumns, DelimiterTrial *trial)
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

/* The first quote from `from` on that follows the byte `before`; or NULL. */
static const char *
find_quote_after(const TextChunk *sample, const char *from, int quote, char before)
{
    const char *end = sample->bytes + sample->length;

    while (quote != CSV_NONE && (from = memchr(from, quote, (size_t)(end - from))) != NULL) {
        if (from > sample->bytes && from[-1] == before)
            return from;
        from++;
    }
    return NULL;
}

/* Whether a quote follows a space, and does not seem to close a field. */
static bool
may_have_padded_quote(const TextChunk *sample, CsvSyntax syntax)
{
    const char *at = find_quote_after(sample, sample->bytes, syntax.quote, ' ');

    while (at != NULL && (at[1] == '\n' || at[1] == '\r'))
        at = find_quote_after(sample, at + 1, syntax.quote, ' ');
    return at != NULL;
}

/* Whether no field of the sample has text after its closing quote, and none is left open. */
static Status
check_quotes(const TextChunk *sample, const DelimiterTrial *trial, MemoryContext *memory,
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
try_syntax(const TextChunk *sample, const CsvSource *source, DelimiterTrial *trial)
{
    if (source->options.delimiter == '\0')
        TRY(choose_delimiter(sample, source->ncolumns, trial));
    return try_delimiter(sample, trial);
}

/* A backslash is an escape only where the sample is faulty without that, and is better with it. */
static Status
choose_escape(const TextChunk *sample, const CsvSource *source, MemoryContext *memory,
              DelimiterTrial *trial)
{
    uint32_t nragged = trial->nfilled - trial->nagreeing;
    bool is_sound_without, is_sound_with;

    if (source->options.escape != 0 ||
        find_quote_after(sample, sample->bytes, trial->syntax.quote, '\\') == NULL)
        return STATUS_OK;
    TRY(check_quotes(sample, trial, memory, &is_sound_without));
    trial->syntax.escape = '\\';
    TRY(try_syntax(sample, source, trial));
    TRY(check_quotes(sample, trial, memory, &is_sound_with));
    if (!is_sound_with || (is_sound_without && trial->nfilled - trial->nagreeing >= nragged))
        trial->syntax.escape = CSV_NONE;
    return try_syntax(sample, source, trial);
}

/* Whether the first line lacks the delimiter that was guessed from the others, and is no title. */
static bool
starts_with_one_name(const DelimiterTrial *trial, const CsvSource *source)
{
    const CsvRecords *records = trial->records;
    uint32_t first = 0;

    while (first < records->nrecords && csv_is_blank(records, first))
        first++;
    if (trial->syntax.delimiter == ',' || first >= records->nrecords ||
        csv_field_count(records, first) > 1)
        return false;
    return !source->may_have_titles || source->options.has_skip ||
           !csv_starts_with_title(records, source, trial->nfields);
}

/* The number of records above the first that has several fields. */
static uint32_t
count_leading_single_fields(const CsvRecords *records)
{
    uint32_t count = 0;

    while (count < records->nrecords && csv_field_count(records, count) == 1)
        count++;
    return count;
}

/* Whether, without the delimiter, each line is one sound field and no quote is left astray. */
static Status
try_one_column(const TextChunk *sample, DelimiterTrial trial, MemoryContext *memory,
               bool *is_possible)
{
    uint32_t nstray_quotes = trial.nstray_quotes;

    *is_possible = false;
    trial.syntax.delimiter = ',';
    TRY(try_delimiter(sample, &trial));
    if (trial.nfields > 1 || trial.nagreeing < trial.nfilled || trial.nstray_quotes > nstray_quotes)
        return STATUS_OK;
    return check_quotes(sample, &trial, memory, is_possible);
}

/*
 * The lines of a single column may hold semicolons, bars or tabs, which then part nothing. `nabove`
 * records of the file lie before the sample.
 */
static Status
prefer_one_column(const TextChunk *sample, const CsvSource *source, uint32_t nabove,
                  MemoryContext *memory, DelimiterTrial *trial, const char **notice)
{
    if (!starts_with_one_name(trial, source))
        return STATUS_OK;
    TextExcerpt guessed = csv_excerpt((CsvField){&trial->syntax.delimiter, 1});
    uint32_t ntitles = nabove + count_leading_single_fields(trial->records);
    bool is_one_column;

    TRY(try_one_column(sample, *trial, memory, &is_one_column));
    if (is_one_column) {
        trial->syntax.delimiter = ',';
        TRY_ALLOC(
            *notice,
            context_printf(memory,
                           "it is read as one column, since its first line has no '%s'; if that "
                           "line is a title, give the options delimiter => '%s', skip => %u",
                           guessed.text, guessed.text, ntitles));
    }
    return try_delimiter(sample, trial);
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
        TRY(csv_find_titles(trial->records, source, memory, dialect));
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
guess_from(const TextChunk *sample, const CsvSource *source, DelimiterTrial trial,
           MemoryContext *memory, CsvDialect *dialect)
{
    const char *notice = NULL;

    TRY(try_syntax(sample, source, &trial));
    TRY(choose_escape(sample, source, memory, &trial));
    if (source->options.delimiter == '\0' && source->ncolumns == 0)
        TRY(prefer_one_column(sample, source, dialect->ndeclared + source->options.skip, memory,
                              &trial, &notice));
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
    const TextChunk *sample = &splitter->base.ahead;
    CsvRecords records;
    DelimiterTrial trial = {&records, .pads_rows = source->options.null_padding};

    dialect->ndeclared = nabove;
    TRY(splitter_peek(&splitter->base, CSV_SAMPLE_BYTES, err));
    TRY(csv_options_syntax(&source->options, &trial.syntax, err));
    TRY(csv_records_init(&records, SAMPLE_RECORDS, memory));

    /* In `1, "a,b"` the padding shows only to a trial that lets the quote open. */
    trial.syntax.is_padded = may_have_padded_quote(sample, trial.syntax);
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
    TextChunk skipped = {.memory = memory};

    for (uint32_t i = 0; i < count && (i == 0 || skipped.length > 0); i++)
        TRY(splitter_cut(&splitter->base, 1, CSV_SAMPLE_BYTES, &skipped, err));
    context_free(memory, skipped.bytes, skipped.capacity);
    return STATUS_OK;
}

/* The delimiter that a first line such as sep=; names for Excel, in quotes or not; else 0. */
static char
declared_delimiter(const TextChunk *start)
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
    TextChunk line = {.memory = memory};

    TRY(csv_options_syntax(options, &splitter->syntax, err));
    if (declared_delimiter(&splitter->base.ahead) != '\0') {
        TRY(skip_records(splitter, 1, memory, err));
        (*nskipped)++;
    }
    if (splitter->syntax.comment == CSV_NONE)
        return STATUS_OK;
    for (;; (*nskipped)++) {
        TRY(splitter_cut(&splitter->base, 1, CSV_SAMPLE_BYTES, &line, err));
        if (line.length == 0 || line.bytes[0] != splitter->syntax.comment)
            return splitter_undo(&splitter->base, &line);
    }
}

Status
csv_dialect_find(CsvSplitter *splitter, const CsvSource *source, MemoryContext *memory,
                 CsvDialect *dialect, Error *err)
{
    CsvSource told = *source;
    const CsvOptions *options = &told.options;
    bool is_declared = declared_delimiter(&splitter->base.ahead) != '\0';
    uint32_t nskipped = 0, ntitles;

    if (options->delimiter == '\0')
        told.options.delimiter = declared_delimiter(&splitter->base.ahead);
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
