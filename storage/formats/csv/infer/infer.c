/* Reading files as text, to find their header and the types of their columns. */
#include "storage/formats/csv/infer/infer.h"

#include "storage/formats/csv/infer/profile.h"
#include "storage/formats/csv/reader.h"
#include "storage/value/ascii.h"

#define MAX_COLUMNS 2000
#define BATCH_ROWS 1024
#define CHUNK_BYTES (256 * KIB)
#define MAX_DOUBTS 5

typedef struct Survey {
    const CsvRequest *request;
    MemoryContext *memory;  /* of the result */
    MemoryContext *scratch; /* for all else */
    CsvInference *result;
    CsvColumn *columns; /* the result's; all TEXT until the end */
    CsvProfile *profiles;
    const char *name; /* of the first file, as are the next two */
    CsvDialect dialect;
    Charset encoding;
    bool has_first_row; /* the columns' headings hold it */
    uint32_t ndoubts;
} Survey;

static Status
add_doubt(Survey *survey, const char *doubt)
{
    const char **notice = &survey->result->notice;

    if (doubt == NULL)
        return STATUS_NO_MEMORY;
    if (survey->ndoubts == MAX_DOUBTS)
        doubt = "there are more notices, which are left out";
    if (survey->ndoubts++ <= MAX_DOUBTS)
        TRY_ALLOC(*notice, context_printf(survey->memory, "%s%s%s", *notice != NULL ? *notice : "",
                                          *notice != NULL ? "\n" : "", doubt));
    return STATUS_OK;
}

static CsvField
heading_of(const CsvColumn *column)
{
    return (CsvField){column->heading, (uint32_t)strlen(column->heading)};
}

static Status
find_dialect(Survey *survey, Error *err)
{
    CsvSource *source = &survey->result->source;
    CsvSplitter splitter;

    TRY(csv_splitter_open(&splitter, source, 0, survey->request->cancel, survey->scratch, err));
    TRY(csv_dialect_find(&splitter, source, survey->scratch, &survey->dialect, err));
    survey->name = input_name(splitter.text.input);
    if (survey->dialect.notice != NULL)
        TRY(add_doubt(survey, context_printf(survey->scratch, "%s: %s", survey->name,
                                             survey->dialect.notice)));
    source->ncolumns = survey->dialect.ncolumns;
    if (source->ncolumns == 0)
        return FAIL(err, STATUS_ERROR, "%s is empty", survey->name);
    if (source->ncolumns > MAX_COLUMNS)
        return FAIL(err, STATUS_TOO_BIG, "%s has more than %d columns", survey->name, MAX_COLUMNS);
    source->options.delimiter = survey->dialect.delimiter;
    TRY_NEW_ARRAY(survey->columns, source->ncolumns, survey->memory);
    TRY_NEW_ARRAY(survey->profiles, source->ncolumns, survey->scratch);
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        survey->columns[i] =
            (CsvColumn){"", AFFINITY_TEXT, .heading = "", .is_padded = survey->dialect.pads_fields};
        survey->profiles[i] = csv_profile_begin(&source->options);
    }
    source->columns = survey->columns;
    return STATUS_OK;
}

/* Returns with `*is_decided` set once every column can only be text. */
static Status
profile_batch(Survey *survey, const Batch *batch, bool *is_decided)
{
    uint32_t first = !survey->has_first_row;

    *is_decided = true;
    for (uint32_t i = 0; i < batch->ncolumns; i++) {
        CsvProfile *profile = &survey->profiles[i];

        for (uint32_t row = 0;
             row < batch->nrows && (row < first || !csv_profile_is_settled(profile)); row++) {
            Value value = vector_value(&batch->columns[i], row);
            CsvField text = {value.type == TYPE_NULL ? "" : value.bytes, value.length};

            if (row >= first) {
                /* Quotes that others lack say that the empty string is meant. */
                if (value.type == TYPE_TEXT && value.length == 0 && !survey->dialect.quotes_all)
                    text = (CsvField){"\"\"", 2};
                csv_profile_add(profile, text);
                continue;
            }
            text = csv_trim(text);
            TRY_ALLOC(survey->columns[i].heading,
                      context_copy_text(survey->memory, text.bytes, text.length));
        }
        *is_decided &= csv_profile_is_settled(profile);
    }
    survey->has_first_row = true;
    survey->result->nrows += batch->nrows;
    return STATUS_OK;
}

static Status
profile_rows(Survey *survey, const CsvSource *source, uint32_t number, MemoryContext *memory,
             Error *err)
{
    Batch batch = {.ncolumns = source->ncolumns};
    uint64_t nbytes = 0, nrows_before = survey->result->nrows, size_bytes;
    bool is_decided = false;
    CsvParser parser;
    CsvFile *file;

    TRY(csv_file_open(source, number, survey->request->cancel, memory, &file, err));
    TRY(csv_parser_init(&parser, source, BATCH_ROWS, true, memory));
    TRY_NEW_ARRAY(batch.columns, batch.ncolumns, memory);
    while (!is_decided) {
        TRY(csv_parser_refill(&parser, file, UINT32_MAX, CHUNK_BYTES, err));
        if (csv_parser_is_empty(&parser))
            break;
        nbytes += parser.chunk.length;
        while (!csv_parser_is_empty(&parser)) {
            TRY(csv_parser_next(&parser, &batch, err));
            if (batch.nrows > 0)
                TRY(profile_batch(survey, &batch, &is_decided));
        }
    }
    size_bytes = input_size_bytes(file->splitter.text.input);
    if (is_decided && size_bytes != UINT64_MAX && size_bytes > nbytes)
        survey->result->nrows += (survey->result->nrows - nrows_before) * (size_bytes / nbytes - 1);
    if (number == 0)
        survey->encoding = file->splitter.text.charset;
    else if (file->notice != NULL)
        TRY(add_doubt(survey, file->notice));
    return STATUS_OK;
}

static Status
profile_file(Survey *survey, const CsvSource *source, uint32_t number, Error *err)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(survey->scratch, CONTEXT_ASET, "CSV survey"));
    TRY(profile_rows(survey, source, number, memory, err));
    context_delete(memory);
    return STATUS_OK;
}

/* How the first row's fields suit the columns of numbers or dates below them. */
typedef struct FirstRowFit {
    uint32_t nmisfits, nvalues, nnull_words, nempty;
    uint32_t nyears; /* values that are the one before them and one more, as 2019, 2020 */
} FirstRowFit;

static int64_t
year_in_heading(const CsvColumn *column)
{
    bool is_year = strlen(column->heading) == 4 && strspn(column->heading, "0123456789") == 4;

    return is_year ? value_to_integer(value_text(column->heading, 4)) : -1;
}

static FirstRowFit
fit_first_row(const Survey *survey)
{
    const CsvColumn *columns = survey->columns;
    FirstRowFit fit = {0};

    for (uint32_t i = 0; i < survey->result->source.ncolumns; i++) {
        CsvProfile profile = survey->profiles[i];
        CsvField heading = heading_of(&columns[i]);
        uint64_t nvalues = profile.nvalues;

        if (profile.spellings == 0 || (nvalues == 0 && survey->result->nrows > 1))
            continue;
        csv_profile_add(&profile, heading);
        if (profile.nvalues > nvalues) {
            fit.nvalues++;
            fit.nyears += i > 0 && year_in_heading(&columns[i]) > 0 &&
                          year_in_heading(&columns[i]) == year_in_heading(&columns[i - 1]) + 1;
        } else if (nvalues > 0) {
            fit.nmisfits += profile.spellings == 0;
            fit.nnull_words += profile.spellings != 0 && heading.length > 0;
            fit.nempty += heading.length == 0;
        }
    }
    return fit;
}

/*
 * The first row is data if it suits every column of numbers or dates, and has such a value, or NA
 * in its place. But columns are often named for years, and pandas gives its index no name.
 */
static Status
guess_header(Survey *survey)
{
    FirstRowFit fit = fit_first_row(survey);
    bool has_years = fit.nyears > 0 && fit.nyears + 1 == fit.nvalues;
    bool is_data = fit.nmisfits == 0 && fit.nvalues + fit.nnull_words > 0 && !has_years;

    survey->result->source.options.header = is_data ? CSV_HEADER_NO : CSV_HEADER_YES;
    if (is_data)
        return add_doubt(
            survey,
            "the first row is read as data; if it is a header, give the option header => true");
    if (fit.nvalues > 0 || (fit.nmisfits == 0 && fit.nempty > 0))
        return add_doubt(
            survey,
            "the first row is read as a header; if it is data, give the option header => false");
    return STATUS_OK;
}

static Status
decide_header(Survey *survey)
{
    CsvSource *source = &survey->result->source;

    if (source->options.header == CSV_HEADER_UNSET)
        TRY(guess_header(survey));
    for (uint32_t i = 0; i < source->ncolumns && source->options.header == CSV_HEADER_NO; i++) {
        csv_profile_add(&survey->profiles[i], heading_of(&survey->columns[i]));
        survey->columns[i].heading = "";
    }
    return STATUS_OK;
}

static CsvColumn *
find_column(const Survey *survey, CsvField name)
{
    for (uint32_t i = 0; i < survey->result->source.ncolumns; i++) {
        if (ascii_is_word(name.bytes, name.length, survey->columns[i].name))
            return &survey->columns[i];
    }
    return NULL;
}

/* Headings come first, so that a name which is made up never takes one of theirs. */
static Status
name_columns(Survey *survey)
{
    CsvColumn *columns = survey->columns;
    uint32_t ncolumns = survey->result->source.ncolumns;

    for (uint32_t i = 0; i < ncolumns; i++) {
        if (find_column(survey, heading_of(&columns[i])) == NULL)
            columns[i].name = columns[i].heading;
    }
    for (uint32_t i = 0, repeat = 2; i < ncolumns; i++) {
        const char *stem = columns[i].heading, *name;

        if (columns[i].name[0] != '\0')
            continue;
        if (stem[0] == '\0')
            TRY_ALLOC(stem, context_printf(survey->memory, "column%u", i + 1));

        /* Counting on from the last of its kind keeps many equal headings cheap. */
        repeat = i > 0 && strcmp(stem, columns[i - 1].heading) == 0 ? repeat : 2;
        for (name = stem; find_column(survey, (CsvField){name, (uint32_t)strlen(name)}) != NULL;)
            TRY_ALLOC(name, context_printf(survey->memory, "%s_%u", stem, repeat++));
        columns[i].name = name;
    }
    return STATUS_OK;
}

/* One "name type" of the option `types`. */
static Status
override_type(Survey *survey, CsvField item, Error *err)
{
    const char *space = memrchr(item.bytes, ' ', item.length);
    CsvField name =
        csv_trim((CsvField){item.bytes, space != NULL ? (uint32_t)(space - item.bytes) : 0});
    CsvColumn *column = find_column(survey, name), declared;
    const char *type;

    if (space == NULL || column == NULL)
        return FAIL(err, STATUS_ERROR,
                    "in the option types, '%s' is not a column's name and a type",
                    csv_excerpt(item).text);
    TRY_ALLOC(type, context_copy_text(survey->memory, space + 1,
                                      (size_t)(item.bytes + item.length - space - 1)));
    declared = csv_column_declared(column->name, type, false);
    declared.heading = column->heading;
    declared.is_padded = column->is_padded;
    declared.has_null_words = declared.numbers_only;
    if (declared.numbers_only && column->numbers_only)
        declared.spelling = column->spelling;
    else if (declared.numbers_only && survey->request->options.decimal_mark == ',')
        declared.spelling = CSV_DECIMAL_COMMA;
    *column = declared;
    survey->profiles[column - survey->columns].is_overridden = true;
    return STATUS_OK;
}

static Status
override_types(Survey *survey, Error *err)
{
    Value list = survey->request->options.types;

    for (uint32_t start = 0, end; start < list.length; start = end + 1) {
        for (end = start; end < list.length && list.bytes[end] != ',';)
            end++;
        TRY(override_type(survey, csv_trim((CsvField){list.bytes + start, end - start}), err));
    }
    return STATUS_OK;
}

static Status
decide_types(Survey *survey, Error *err)
{
    uint32_t ncolumns = survey->result->source.ncolumns;
    bool has_point = false, has_comma = false;
    const char **doubts;
    char mark = '\0';

    TRY_NEW_ARRAY(doubts, ncolumns, survey->scratch);
    for (uint32_t i = 0; i < ncolumns; i++) {
        has_point |= csv_profile_decimal_mark(&survey->profiles[i]) == '.';
        has_comma |= csv_profile_decimal_mark(&survey->profiles[i]) == ',';
    }
    if (has_point != has_comma)
        mark = has_point ? '.' : ',';
    for (uint32_t i = 0; i < ncolumns; i++)
        doubts[i] = csv_profile_decide(&survey->profiles[i], survey->dialect.delimiter, mark,
                                       &survey->columns[i]);
    TRY(override_types(survey, err));
    for (uint32_t i = 0; i < ncolumns; i++) {
        const char *name = survey->columns[i].name;

        if (doubts[i] != NULL && !survey->profiles[i].is_overridden)
            TRY(add_doubt(survey,
                          context_printf(survey->scratch, "column %s, which has '%s', %s",
                                         csv_excerpt((CsvField){name, (uint32_t)strlen(name)}).text,
                                         survey->profiles[i].example.text, doubts[i])));
    }
    return STATUS_OK;
}

static Status
describe_dialect(const Survey *survey)
{
    static const char ENCODINGS[][13] = {"utf-8", "utf-8", "utf-16le", "utf-16be", "windows-1252"};
    const CsvOptions *options = &survey->result->source.options;

    TRY_ALLOC(survey->result->source.guesses,
              context_printf(survey->memory,
                             "delimiter => '%s', header => %s, skip => %u, encoding => '%s'",
                             csv_excerpt((CsvField){&options->delimiter, 1}).text,
                             options->header == CSV_HEADER_YES ? "true" : "false",
                             survey->dialect.ntitles, ENCODINGS[survey->encoding]));
    return STATUS_OK;
}

static Status
run_survey(Survey *survey, Error *err)
{
    const CsvRequest *request = survey->request;
    CsvSource *source = &survey->result->source, as_rows;

    TRY(input_find_files(request->path, request->temp_directory, request->cancel, survey->memory,
                         &source->files, err));
    TRY(find_dialect(survey, err));

    /* Until the header is decided, it is read as a row. */
    as_rows = *source;
    as_rows.options.header = CSV_HEADER_NO;
    TRY(profile_file(survey, &as_rows, 0, err));
    TRY(decide_header(survey));
    TRY(name_columns(survey));
    for (uint32_t i = 1; i < source->files.count; i++)
        TRY(profile_file(survey, source, i, err));
    TRY(decide_types(survey, err));
    return describe_dialect(survey);
}

Status
csv_infer(const CsvRequest *request, MemoryContext *memory, CsvInference *inference, Error *err)
{
    Survey survey = {request, memory, .result = inference};
    Status status;

    *inference =
        (CsvInference){.source = {.options = request->options,
                                  .may_have_titles = request->options.header != CSV_HEADER_NO,
                                  .match_header = true,
                                  .is_inferred = true}};
    TRY_ALLOC(survey.scratch,
              context_create_root(context_dsm(memory), DSM_QUERY, CONTEXT_ASET, "CSV inference"));
    status = run_survey(&survey, err);
    context_delete(survey.scratch);
    return status;
}
