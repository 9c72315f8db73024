/* Reading files as text, to find their header and the types of their columns. */
#include "storage/formats/csv/infer/infer.h"

#include "storage/formats/csv/infer/profile.h"
#include "storage/formats/csv/reader.h"
#include "storage/value/ascii.h"

#define MAX_COLUMNS 2000
#define BATCH_ROWS 1024
#define CHUNK_BYTES (256 * KIB)
#define MAX_NOTICES 5

typedef struct InferenceState {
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
    uint32_t nnotices;
} InferenceState;

static Status
add_notice(InferenceState *state, const char *notice)
{
    const char **all = &state->result->notice;

    if (notice == NULL)
        return STATUS_NO_MEMORY;
    if (state->nnotices == MAX_NOTICES)
        notice = "there are more notices, which are left out";
    if (state->nnotices++ <= MAX_NOTICES)
        TRY_ALLOC(*all, context_printf(state->memory, "%s%s%s", *all != NULL ? *all : "",
                                       *all != NULL ? "\n" : "", notice));
    return STATUS_OK;
}

static CsvField
heading_of(const CsvColumn *column)
{
    return (CsvField){column->heading, (uint32_t)strlen(column->heading)};
}

static Status
find_dialect(InferenceState *state, Error *err)
{
    CsvSource *source = &state->result->source;
    CsvSplitter splitter;

    TRY(csv_splitter_open(&splitter, source, 0, state->request->cancel, state->scratch, err));
    TRY(csv_dialect_find(&splitter, source, state->scratch, &state->dialect, err));
    state->name = input_name(splitter.text.input);
    if (state->dialect.notice != NULL)
        TRY(add_notice(
            state, context_printf(state->scratch, "%s: %s", state->name, state->dialect.notice)));
    source->ncolumns = state->dialect.ncolumns;
    if (source->ncolumns == 0)
        return FAIL(err, STATUS_ERROR, "%s is empty", state->name);
    if (source->ncolumns > MAX_COLUMNS)
        return FAIL(err, STATUS_TOO_BIG, "%s has more than %d columns", state->name, MAX_COLUMNS);
    source->options.delimiter = state->dialect.syntax.delimiter;
    TRY_NEW_ARRAY(state->columns, source->ncolumns, state->memory);
    TRY_NEW_ARRAY(state->profiles, source->ncolumns, state->scratch);
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        state->columns[i] = (CsvColumn){"", AFFINITY_TEXT, .heading = "",
                                        .is_padded = state->dialect.syntax.is_padded};
        state->profiles[i] = csv_profile_begin(&source->options);
    }
    source->columns = state->columns;
    return STATUS_OK;
}

/* Returns with `*is_decided` set once every column can only be text. */
static Status
profile_batch(InferenceState *state, const Batch *batch, bool *is_decided)
{
    uint32_t first = !state->has_first_row;

    *is_decided = true;
    for (uint32_t i = 0; i < batch->ncolumns; i++) {
        CsvProfile *profile = &state->profiles[i];

        for (uint32_t row = 0;
             row < batch->nrows && (row < first || !csv_profile_is_settled(profile)); row++) {
            Value value = vector_value(&batch->columns[i], row);
            CsvField text = {value.type == TYPE_NULL ? "" : value.bytes, value.length};

            if (row >= first) {
                /* Quotes that others lack say that the empty string is meant. */
                if (value.type == TYPE_TEXT && value.length == 0 && !state->dialect.quotes_all)
                    text = (CsvField){"\"\"", 2};
                csv_profile_add(profile, text);
                continue;
            }
            text = csv_trim(text);
            TRY_ALLOC(state->columns[i].heading,
                      context_copy_text(state->memory, text.bytes, text.length));
        }
        *is_decided &= csv_profile_is_settled(profile);
    }
    state->has_first_row = true;
    state->result->nrows += batch->nrows;
    return STATUS_OK;
}

static Status
profile_rows(InferenceState *state, const CsvSource *source, uint32_t number, MemoryContext *memory,
             Error *err)
{
    Batch batch = {.ncolumns = source->ncolumns};
    uint64_t nbytes = 0, nrows_before = state->result->nrows, size_bytes;
    bool is_decided = false;
    CsvParser parser;
    CsvFile *file;

    TRY(csv_file_open(source, number, state->request->cancel, memory, &file, err));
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
                TRY(profile_batch(state, &batch, &is_decided));
        }
    }
    size_bytes = input_size_bytes(file->splitter.text.input);
    if (is_decided && size_bytes != UINT64_MAX && size_bytes > nbytes)
        state->result->nrows += (state->result->nrows - nrows_before) * (size_bytes / nbytes - 1);
    if (number == 0)
        state->encoding = file->splitter.text.charset;
    else if (file->notice != NULL)
        TRY(add_notice(state, file->notice));
    return STATUS_OK;
}

static Status
profile_file(InferenceState *state, const CsvSource *source, uint32_t number, Error *err)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(state->scratch, CONTEXT_ASET, "CSV profile"));
    TRY(profile_rows(state, source, number, memory, err));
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
fit_first_row(const InferenceState *state)
{
    const CsvColumn *columns = state->columns;
    FirstRowFit fit = {0};

    for (uint32_t i = 0; i < state->result->source.ncolumns; i++) {
        CsvProfile profile = state->profiles[i];
        CsvField heading = heading_of(&columns[i]);
        uint64_t nvalues = profile.nvalues;

        if (profile.spellings == 0 || (nvalues == 0 && state->result->nrows > 1))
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
guess_header(InferenceState *state)
{
    FirstRowFit fit = fit_first_row(state);
    bool has_years = fit.nyears > 0 && fit.nyears + 1 == fit.nvalues;
    bool is_data = fit.nmisfits == 0 && fit.nvalues + fit.nnull_words > 0 && !has_years;

    state->result->source.options.header = is_data ? CSV_HEADER_NO : CSV_HEADER_YES;
    if (is_data)
        return add_notice(
            state,
            "the first row is read as data; if it is a header, give the option header => true");
    if (fit.nvalues > 0 || (fit.nmisfits == 0 && fit.nempty > 0))
        return add_notice(
            state,
            "the first row is read as a header; if it is data, give the option header => false");
    return STATUS_OK;
}

static Status
decide_header(InferenceState *state)
{
    CsvSource *source = &state->result->source;

    if (source->options.header == CSV_HEADER_UNSET)
        TRY(guess_header(state));
    for (uint32_t i = 0; i < source->ncolumns && source->options.header == CSV_HEADER_NO; i++) {
        csv_profile_add(&state->profiles[i], heading_of(&state->columns[i]));
        state->columns[i].heading = "";
    }
    return STATUS_OK;
}

static CsvColumn *
find_column(const InferenceState *state, CsvField name)
{
    for (uint32_t i = 0; i < state->result->source.ncolumns; i++) {
        if (ascii_is_word(name.bytes, name.length, state->columns[i].name))
            return &state->columns[i];
    }
    return NULL;
}

/* Headings come first, so that a name which is made up never takes one of theirs. */
static Status
name_columns(InferenceState *state)
{
    CsvColumn *columns = state->columns;
    uint32_t ncolumns = state->result->source.ncolumns;

    for (uint32_t i = 0; i < ncolumns; i++) {
        if (find_column(state, heading_of(&columns[i])) == NULL)
            columns[i].name = columns[i].heading;
    }
    for (uint32_t i = 0, repeat = 2; i < ncolumns; i++) {
        const char *stem = columns[i].heading, *name;

        if (columns[i].name[0] != '\0')
            continue;
        if (stem[0] == '\0')
            TRY_ALLOC(stem, context_printf(state->memory, "column%u", i + 1));

        /* Counting on from the last of its kind keeps many equal headings cheap. */
        repeat = i > 0 && strcmp(stem, columns[i - 1].heading) == 0 ? repeat : 2;
        for (name = stem; find_column(state, (CsvField){name, (uint32_t)strlen(name)}) != NULL;)
            TRY_ALLOC(name, context_printf(state->memory, "%s_%u", stem, repeat++));
        columns[i].name = name;
    }
    return STATUS_OK;
}

/* One "name type" of the option `types`. */
static Status
override_type(InferenceState *state, CsvField item, Error *err)
{
    const char *space = memrchr(item.bytes, ' ', item.length);
    CsvField name =
        csv_trim((CsvField){item.bytes, space != NULL ? (uint32_t)(space - item.bytes) : 0});
    CsvColumn *column = find_column(state, name), declared;
    const char *type;

    if (space == NULL || column == NULL)
        return FAIL(err, STATUS_ERROR,
                    "in the option types, '%s' is not a column's name and a type",
                    csv_excerpt(item).text);
    TRY_ALLOC(type, context_copy_text(state->memory, space + 1,
                                      (size_t)(item.bytes + item.length - space - 1)));
    declared = csv_column_declared(column->name, type, false);
    declared.heading = column->heading;
    declared.is_padded = column->is_padded;
    declared.has_null_words = declared.numbers_only;
    if (declared.numbers_only && column->numbers_only)
        declared.spelling = column->spelling;
    else if (declared.numbers_only && state->request->options.decimal_mark == ',')
        declared.spelling = CSV_DECIMAL_COMMA;
    *column = declared;
    state->profiles[column - state->columns].is_overridden = true;
    return STATUS_OK;
}

static Status
override_types(InferenceState *state, Error *err)
{
    Value list = state->request->options.types;

    for (uint32_t start = 0, end; start < list.length; start = end + 1) {
        for (end = start; end < list.length && list.bytes[end] != ',';)
            end++;
        TRY(override_type(state, csv_trim((CsvField){list.bytes + start, end - start}), err));
    }
    return STATUS_OK;
}

static Status
decide_types(InferenceState *state, Error *err)
{
    uint32_t ncolumns = state->result->source.ncolumns;
    bool has_point = false, has_comma = false;
    const char **notices;
    char mark = '\0';

    TRY_NEW_ARRAY(notices, ncolumns, state->scratch);
    for (uint32_t i = 0; i < ncolumns; i++) {
        has_point |= csv_profile_decimal_mark(&state->profiles[i]) == '.';
        has_comma |= csv_profile_decimal_mark(&state->profiles[i]) == ',';
    }
    if (has_point != has_comma)
        mark = has_point ? '.' : ',';
    for (uint32_t i = 0; i < ncolumns; i++)
        notices[i] = csv_profile_decide(&state->profiles[i], state->dialect.syntax.delimiter, mark,
                                        &state->columns[i]);
    TRY(override_types(state, err));
    for (uint32_t i = 0; i < ncolumns; i++) {
        const char *name = state->columns[i].name;

        if (notices[i] != NULL && !state->profiles[i].is_overridden)
            TRY(add_notice(
                state, context_printf(state->scratch, "column %s, which has '%s', %s",
                                      csv_excerpt((CsvField){name, (uint32_t)strlen(name)}).text,
                                      state->profiles[i].example.text, notices[i])));
    }
    return STATUS_OK;
}

static Status
describe_dialect(const InferenceState *state)
{
    static const char ENCODINGS[][13] = {"utf-8", "utf-8", "utf-16le", "utf-16be", "windows-1252"};
    const CsvOptions *options = &state->result->source.options;

    TRY_ALLOC(state->result->source.guesses,
              context_printf(state->memory,
                             "delimiter => '%s', header => %s, skip => %u, encoding => '%s'",
                             csv_excerpt((CsvField){&options->delimiter, 1}).text,
                             options->header == CSV_HEADER_YES ? "true" : "false",
                             state->dialect.ntitles, ENCODINGS[state->encoding]));
    return STATUS_OK;
}

static Status
infer_columns(InferenceState *state, Error *err)
{
    const CsvRequest *request = state->request;
    CsvSource *source = &state->result->source, as_rows;

    TRY(input_find_files(request->path, request->temp_directory, request->cancel, state->memory,
                         &source->files, err));
    TRY(find_dialect(state, err));

    /* Until the header is decided, it is read as a row. */
    as_rows = *source;
    as_rows.options.header = CSV_HEADER_NO;
    TRY(profile_file(state, &as_rows, 0, err));
    TRY(decide_header(state));
    TRY(name_columns(state));
    for (uint32_t i = 1; i < source->files.count; i++)
        TRY(profile_file(state, source, i, err));
    TRY(decide_types(state, err));
    return describe_dialect(state);
}

Status
csv_infer(const CsvRequest *request, MemoryContext *memory, CsvInference *inference, Error *err)
{
    InferenceState state = {request, memory, .result = inference};
    Status status;

    *inference =
        (CsvInference){.source = {.options = request->options,
                                  .may_have_titles = request->options.header != CSV_HEADER_NO,
                                  .match_header = true,
                                  .is_inferred = true}};
    TRY_ALLOC(state.scratch,
              context_create_root(context_dsm(memory), DSM_QUERY, CONTEXT_ASET, "CSV inference"));
    status = infer_columns(&state, err);
    context_delete(state.scratch);
    return status;
}
