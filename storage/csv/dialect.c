/*
 * Guessing a dialect. A wrong guess must show as an error and never as wrong rows, so rows are
 * passed over as titles only where they cannot be data and a header follows them.
 */
#include "storage/csv/dialect.h"

#define SAMPLE_RECORDS 200

/* In the order of preference, which is that in which they are rare inside fields. */
static const char DELIMITERS[] = "\t;|,";

typedef struct Reading {
    CsvRecords *records;
    uint32_t first; /* after those that the options skip */
    char delimiter;
    uint32_t nfields; /* the count that most records have */
    uint32_t nagreeing, nfilled;
} Reading;

static bool
is_blank(const CsvRecords *records, uint32_t record)
{
    return csv_count_filled(records, record) == 0;
}

static Status
try_delimiter(const CsvChunk *sample, Reading *reading)
{
    const CsvRecords *records = reading->records;
    uint32_t offset = 0, counts[SAMPLE_RECORDS];

    TRY(csv_records_find(reading->records, sample, reading->delimiter, &offset));
    reading->nfields = reading->nagreeing = reading->nfilled = 0;
    for (uint32_t i = reading->first; i < MAX(records->nrecords, offset < sample->length); i++) {
        if (!is_blank(records, i))
            counts[reading->nfilled++] = csv_field_count(records, i);
    }
    for (uint32_t i = 0; i < reading->nfilled; i++) {
        uint32_t nagreeing = 0;

        for (uint32_t j = i; j < reading->nfilled; j++)
            nagreeing += counts[j] == counts[i];

        /* Lines of one field may be titles, however many they are. */
        if (counts[i] == 1 && i == 0 && counts[reading->nfilled - 1] > 1)
            nagreeing = MIN(nagreeing, 1);
        if (nagreeing > reading->nagreeing ||
            (nagreeing == reading->nagreeing && reading->nfields == 1)) {
            reading->nfields = counts[i];
            reading->nagreeing = nagreeing;
        }
    }
    return STATUS_OK;
}

/* Whether every record of that many fields ends in one that is empty. */
static bool
last_field_is_empty(const Reading *reading)
{
    const CsvRecords *records = reading->records;

    for (uint32_t i = reading->first; i < records->nrecords; i++) {
        if (csv_field_count(records, i) == reading->nfields &&
            csv_trim(csv_field(records, i, reading->nfields - 1)).length > 0)
            return false;
    }
    return reading->nfields > 1;
}

static bool
fits(const Reading *reading, uint32_t ncolumns)
{
    return reading->nfields == ncolumns ||
           (reading->nfields == ncolumns + 1 && last_field_is_empty(reading));
}

static Status
choose_delimiter(const CsvChunk *sample, uint32_t ncolumns, Reading *reading)
{
    Reading best = {.delimiter = ','};

    /* What sheaf itself wrote must come back as it was, so commas that fit are believed. */
    reading->delimiter = ',';
    TRY(try_delimiter(sample, reading));
    if (ncolumns == 1 ||
        (ncolumns > 1 && reading->nfields == ncolumns && reading->nagreeing == reading->nfilled))
        return STATUS_OK;
    for (const char *delimiter = DELIMITERS; *delimiter != '\0'; delimiter++) {
        reading->delimiter = *delimiter;
        TRY(try_delimiter(sample, reading));
        if (reading->nfields > 1 && (ncolumns == 0 || fits(reading, ncolumns)) &&
            reading->nagreeing > best.nagreeing)
            best = *reading;
    }
    reading->delimiter = best.delimiter;
    return STATUS_OK;
}

static bool
looks_like_header(const CsvRecords *records, uint32_t record, uint32_t ncolumns)
{
    uint32_t nnumbers = 0, nfilled = csv_count_filled(records, record);

    for (uint32_t i = 0; i < csv_field_count(records, record); i++) {
        CsvField field = csv_field(records, record, i);
        Value number;

        if (field.length >= 2 && field.bytes[0] == '"')
            field = (CsvField){field.bytes + 1, field.length - 2};
        nnumbers += number_parse(field.bytes, field.length, &number);
    }
    return csv_field_count(records, record) >= ncolumns && nfilled > ncolumns / 2 && nnumbers == 0;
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

static uint32_t
count_titles(const CsvRecords *records, uint32_t ncolumns)
{
    uint32_t nblank = 0, count;

    while (nblank < records->nrecords && is_blank(records, nblank) &&
           csv_field_count(records, nblank) == 1)
        nblank++;
    for (count = nblank; ncolumns > 1 && count < records->nrecords; count++) {
        if (!looks_like_title(records, count, ncolumns))
            return looks_like_header(records, count, ncolumns) ? count : nblank;
    }
    return nblank;
}

/* Whether each row's fields, from field `first` on, are all empty, quoted or start with `start`. */
static bool
fields_start_with(const Reading *reading, const CsvDialect *dialect, uint32_t first, char start)
{
    const CsvRecords *records = reading->records;

    for (uint32_t i = dialect->ntitles; i < records->nrecords; i++) {
        for (uint32_t j = first; j < MIN(dialect->ncolumns, csv_field_count(records, i)); j++) {
            CsvField field = csv_field(records, i, j);

            if (field.length > 0 && field.bytes[0] != start && field.bytes[0] != '"')
                return false;
        }
    }
    return first < dialect->ncolumns;
}

static Status
guess(const CsvChunk *sample, const CsvOptions *options, uint32_t ncolumns, MemoryContext *memory,
      CsvDialect *dialect)
{
    CsvRecords records;
    Reading reading = {&records, options->skip, .delimiter = options->delimiter};
    bool may_have_titles =
        ncolumns == 0 ? options->header != CSV_HEADER_NO : options->header == CSV_HEADER_YES;

    TRY(csv_records_init(&records, SAMPLE_RECORDS, memory));
    if (reading.delimiter == '\0')
        TRY(choose_delimiter(sample, ncolumns, &reading));
    TRY(try_delimiter(sample, &reading));
    *dialect = (CsvDialect){reading.delimiter, .ncolumns = ncolumns, .ntitles = options->skip};
    dialect->trailing_delimiter =
        (ncolumns == 0 || reading.nfields == ncolumns + 1) && last_field_is_empty(&reading);
    if (ncolumns == 0)
        dialect->ncolumns = reading.nfields - dialect->trailing_delimiter;
    if (!options->has_skip && may_have_titles)
        dialect->ntitles = count_titles(&records, dialect->ncolumns);
    dialect->quotes_all = fields_start_with(&reading, dialect, 0, '"');
    dialect->pads_fields = !fields_start_with(&reading, dialect, 1, '"') &&
                           fields_start_with(&reading, dialect, 1, ' ');
    return STATUS_OK;
}

static Status
peek_and_guess(CsvSplitter *splitter, const CsvOptions *options, uint32_t ncolumns,
               MemoryContext *memory, CsvDialect *dialect, Error *err)
{
    TRY(csv_splitter_peek(splitter, CSV_SAMPLE_BYTES, err));
    TRY(guess(&splitter->ahead, options, ncolumns, memory, dialect));
    splitter->delimiter = dialect->delimiter;
    return STATUS_OK;
}

Status
csv_dialect_find(CsvSplitter *splitter, const CsvOptions *options, uint32_t ncolumns,
                 MemoryContext *memory, CsvDialect *dialect, Error *err)
{
    CsvChunk title = {.memory = memory};
    CsvOptions below = *options;
    size_t titles_bytes = 0;

    TRY(peek_and_guess(splitter, options, ncolumns, memory, dialect, err));
    for (uint32_t i = 0; i < dialect->ntitles && (i == 0 || title.length > 0); i++) {
        TRY(csv_splitter_cut(splitter, 1, CSV_SAMPLE_BYTES, &title, err));
        titles_bytes += title.length;
    }
    context_free(memory, title.bytes, title.capacity);
    if (!options->has_skip ||
        (options->skip < SAMPLE_RECORDS / 2 && titles_bytes < CSV_SAMPLE_BYTES / 2))
        return STATUS_OK;

    /* The skipped rows took most of the sample, or all of it, so take another below them. */
    below.skip = 0;
    TRY(peek_and_guess(splitter, &below, ncolumns, memory, dialect, err));
    dialect->ntitles = options->skip;
    return STATUS_OK;
}
