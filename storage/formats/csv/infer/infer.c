/* Reading files as text, to find their header and the types of their columns. */
#include "storage/formats/csv/infer/infer.h"

#include "storage/formats/csv/infer/survey.h"
#include "storage/source/columns.h"
#include "storage/value/ascii.h"

#define BATCH_ROWS 1024
#define MAX_NOTICES 5

/* Wide rows make the sample longer, since a profile changes with each of its first fields. */
#define ENOUGH_SAMPLE_ROWS 128
#define MAX_SAMPLE_BYTES (4 * MIB)

/* For an estimate of the rows in a compressed file. */
#define USUAL_COMPRESSION 4

typedef struct InferenceState {
    const CsvRequest *request;
    MemoryContext *memory;  /* of the result */
    MemoryContext *scratch; /* for all else */
    CsvInference *result;
    CsvColumn *columns;   /* the result's; all TEXT until the end */
    CsvProfile *profiles; /* the result's */
    const char *name;     /* of the first file, as are the next two */
    CsvDialect dialect;
    Charset encoding;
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
    state->name = splitter.base.name;
    if (state->dialect.notice != NULL)
        TRY(add_notice(
            state, context_printf(state->scratch, "%s: %s", state->name, state->dialect.notice)));
    source->ncolumns = state->dialect.ncolumns;
    if (source->ncolumns == 0)
        return FAIL(err, STATUS_ERROR, "%s is empty", state->name);
    if (source->ncolumns > SOURCE_MAX_COLUMNS)
        return FAIL(err, STATUS_TOO_BIG, "%s has more than %d columns", state->name,
                    SOURCE_MAX_COLUMNS);
    if (state->request->ncolumns != 0 && source->ncolumns != state->request->ncolumns)
        return FAIL(err, STATUS_ERROR, "%s changed while it was being read", state->name);
    source->options.delimiter = state->dialect.syntax.delimiter;
    TRY_NEW_ARRAY(state->columns, source->ncolumns, state->memory);
    TRY_NEW_ARRAY(state->profiles, source->ncolumns, state->memory);
    for (uint32_t i = 0; i < source->ncolumns; i++) {
        state->columns[i] = (CsvColumn){"", AFFINITY_TEXT, .heading = "",
                                        .is_padded = state->dialect.syntax.is_padded};
        state->profiles[i] = csv_profile_begin(&source->options);
        state->profiles[i].empty_is_null = state->dialect.quotes_all;
    }
    source->columns = state->columns;
    state->result->profiles = state->profiles;
    return STATUS_OK;
}

/* The first row of all is kept apart, as the columns' headings, until the header is decided. */
static Status
sample_batch(InferenceState *state, const CsvParser *parser)
{
    CsvInference *result = state->result;
    bool has_headings = result->nrows_sampled == 0 && parser->rows.nrows > 0;

    for (uint32_t i = 0; i < result->source.ncolumns; i++) {
        CsvColumnReader fields = csv_parser_column(parser, i);
        CsvField text;

        if (has_headings) {
            TRY(csv_profile_text(&fields, 0, true, &text));
            text = csv_trim(text);
            TRY_ALLOC(state->columns[i].heading,
                      context_copy_text(state->memory, text.bytes, text.length));
        }
        TRY(csv_profile_read_all(&state->profiles[i], &fields, has_headings));
    }
    result->nrows_sampled += parser->rows.nrows;
    return STATUS_OK;
}

static bool
has_sampled_enough(const InferenceState *state, uint64_t nbytes)
{
    uint64_t nrows = state->result->nrows_sampled;

    if (nrows < MAX(state->request->min_rows, 2))
        return false;
    return nbytes >= (nrows >= ENOUGH_SAMPLE_ROWS ? CSV_SAMPLE_BYTES : MAX_SAMPLE_BYTES);
}

/* Read the start of the first file, or all of a small one, for every column. */
static Status
sample_file(InferenceState *state, CsvFile *file, MemoryContext *memory, Error *err)
{
    CsvInference *result = state->result;
    uint64_t nbytes = 0, size_bytes = input_size_bytes(file->splitter.base.text.input);
    CsvParser parser;

    TRY(csv_parser_init(&parser, file->source, NULL, BATCH_ROWS, true, memory));
    while (!has_sampled_enough(state, nbytes)) {
        TRY(csv_parser_refill(&parser, file, UINT32_MAX, CSV_SAMPLE_BYTES / 2, err));
        result->is_sound = csv_parser_is_empty(&parser);
        if (result->is_sound)
            break;
        nbytes += parser.chunk.length;
        while (!csv_parser_is_empty(&parser)) {
            TRY(csv_parser_next(&parser, NULL, err));
            TRY(sample_batch(state, &parser));
        }
    }
    if (size_bytes == UINT64_MAX)
        size_bytes = USUAL_COMPRESSION * feed_stored_bytes(&result->source.files, 0);
    result->size_bytes = result->is_sound ? nbytes : MAX(size_bytes, nbytes);
    result->nrows = result->nrows_sampled;
    if (result->size_bytes > nbytes)
        result->nrows =
            (uint64_t)((double)result->nrows * (double)result->size_bytes / (double)nbytes);
    state->encoding = file->splitter.base.text.charset;
    for (uint32_t i = 0; i < result->source.ncolumns; i++)
        state->profiles[i].is_final = result->is_sound;
    return STATUS_OK;
}

/* Take over what an earlier statement has found out about the same file. */
static void
recall_findings(InferenceState *state)
{
    const CsvRequest *request = state->request;
    CsvInference *result = state->result;
    uint32_t ncolumns = result->source.ncolumns;
    const CsvFindings *known =
        request->memo_key != NULL
            ? source_memo_find(request->memo, request->memo_key, csv_findings_bytes(ncolumns))
            : NULL;

    if (known == NULL)
        return;
    result->nrows = known->nrows;
    result->is_sound = known->is_sound;
    if (charset_is_known(&known->encoding))
        state->encoding = known->encoding;
    for (uint32_t i = 0; i < ncolumns; i++) {
        if (known->profiles[i].is_final)
            state->profiles[i] = known->profiles[i];
        state->profiles[i].date_format = request->options.date_format;
    }
}

static Status
keep_findings(const InferenceState *state)
{
    CsvInference *result = state->result;
    uint32_t ncolumns = result->source.ncolumns;

    if (state->request->memo_key == NULL || state->request->is_checked == NULL)
        return STATUS_OK;
    TRY_ALLOC(result->findings, context_alloc(state->memory, csv_findings_bytes(ncolumns)));
    *result->findings = (CsvFindings){result->nrows, state->encoding, result->is_sound};
    memcpy(result->findings->profiles, state->profiles, ncolumns * sizeof(CsvProfile));
    return STATUS_OK;
}

/* For the checked columns, read the rest of `file`, or if it is NULL all files but the first. */
static Status
survey_rows(InferenceState *state, CsvFile *file, MemoryContext *memory, Error *err)
{
    const CsvRequest *request = state->request;
    CsvInference *result = state->result;
    CsvSurvey survey = {.check = request->check, .profiles = state->profiles};
    size_t share_bytes = dsm_available_bytes(context_dsm(memory)) / 8;
    bool *is_checked;

    TRY_NEW_ARRAY(is_checked, result->source.ncolumns, memory);
    for (uint32_t i = 0; i < result->source.ncolumns; i++)
        is_checked[i] = request->is_checked[i] && !csv_profile_is_final(&state->profiles[i]);
    survey.is_checked = is_checked;
    TRY_NEW(survey.feed, memory);
    survey.source = file != NULL ? file->source : &result->source;
    *survey.feed = (Feed){.source = csv_feed_source(survey.source),
                          .cancel = request->cancel,
                          .chunk_bytes = MIN(FEED_CHUNK_BYTES, share_bytes + 1),
                          .max_records = UINT32_MAX,
                          .takes_ranges = request->check->use_kernels,
                          .file = file != NULL ? &file->splitter.base : NULL,
                          .next_file = 1,
                          .end_file = file != NULL ? 1 : request->files.count};
    TRY(feed_init(survey.feed, memory));
    TRY(csv_survey_run(&survey, memory, err));
    if (file != NULL)
        state->encoding = survey.feed->encoding;
    for (uint32_t i = 0; i < survey.feed->end_file; i++) {
        if (survey.feed->notices[i] != NULL)
            TRY(add_notice(state, survey.feed->notices[i]));
    }
    for (uint32_t i = 0; i < result->source.ncolumns; i++)
        state->profiles[i].is_final |= is_checked[i];
    result->nrows = survey.nrows + (file != NULL ? result->nrows_sampled : result->nrows);
    result->is_sound = true;
    return STATUS_OK;
}

static Status
read_first_file(InferenceState *state, Error *err)
{
    const CsvRequest *request = state->request;
    CsvSource as_rows = state->result->source;
    MemoryContext *memory;
    CsvFile *file;

    /* Until the header is decided, it is read as a row. */
    as_rows.options.header = CSV_HEADER_NO;
    TRY_ALLOC(memory, context_create(state->scratch, CONTEXT_ASET, "CSV profile"));
    TRY(csv_file_open(&as_rows, 0, request->cancel, memory, &file, err));
    TRY(sample_file(state, file, memory, err));
    recall_findings(state);
    if (request->check != NULL && csv_inference_is_open(state->result, request->is_checked))
        TRY(survey_rows(state, file, memory, err));
    context_delete(memory);
    return keep_findings(state);
}

static Status
read_other_files(InferenceState *state, Error *err)
{
    CsvInference *result = state->result;
    uint32_t nfiles = result->source.files.count;

    if (nfiles == 1)
        return STATUS_OK;
    result->is_sound = false;
    result->size_bytes *= nfiles;
    for (uint32_t i = 0; i < result->source.ncolumns; i++)
        state->profiles[i].is_final = false;
    if (state->request->check != NULL)
        return survey_rows(state, NULL, state->scratch, err);
    result->nrows *= nfiles;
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

/* Only a heading that could be a value of its column can make the first row data. */
static bool
is_header_in_doubt(const InferenceState *state)
{
    bool could_be_data = false, could_change = false;

    for (uint32_t i = 0; i < state->result->source.ncolumns; i++) {
        CsvProfile profile = state->profiles[i];
        CsvField heading = heading_of(&state->columns[i]);

        could_change |= !csv_profile_is_final(&profile);
        csv_profile_add(&profile, heading);
        could_be_data |= heading.length > 0 && profile.spellings != 0;
    }
    return could_be_data && could_change;
}

static Status
decide_header(InferenceState *state)
{
    CsvSource *source = &state->result->source;

    if (source->options.header == CSV_HEADER_UNSET) {
        state->result->has_guessed_header = is_header_in_doubt(state);
        TRY(guess_header(state));
    }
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

static Status
name_columns(InferenceState *state)
{
    uint32_t ncolumns = state->result->source.ncolumns;
    SourceColumn *named;

    TRY_NEW_ARRAY(named, ncolumns, state->memory);
    for (uint32_t i = 0; i < ncolumns; i++)
        named[i].name = state->columns[i].heading;
    TRY(source_make_names_unique(named, ncolumns, state->memory));
    for (uint32_t i = 0; i < ncolumns; i++)
        state->columns[i].name = named[i].name;
    return STATUS_OK;
}

static Status
override_type(InferenceState *state, const char *name, const char *type, Error *err)
{
    const CsvOptions *options = &state->request->options;
    CsvField wanted = {name, (uint32_t)strlen(name)};
    CsvColumn *column = find_column(state, wanted), declared;

    if (column == NULL && options->types_may_be_absent)
        return STATUS_OK;
    if (column == NULL)
        return FAIL(err, STATUS_ERROR,
                    "in the option types, '%s %.32s' is not a column's name and a type",
                    csv_excerpt(wanted).text, type);
    declared = csv_column_declared(column->name, type, false);
    declared.heading = column->heading;
    declared.is_padded = column->is_padded;
    csv_column_follow_options(&declared, options);
    declared.has_null_words |= declared.numbers_only;
    if (declared.numbers_only && column->numbers_only)
        declared.spelling = column->spelling;
    *column = declared;
    state->profiles[column - state->columns].is_overridden = true;
    return STATUS_OK;
}

static Status
override_types(InferenceState *state, Error *err)
{
    const CsvRequest *request = state->request;
    Value list = request->options.types;

    while (list.length > 0) {
        const char *name, *type;

        TRY(csv_types_next(&list, &name, &type, state->memory, err));
        TRY(override_type(state, name, type, err));
    }
    for (uint32_t i = 0; i < request->nretyped; i++)
        TRY(override_type(state, request->retyped[i].name, request->retyped[i].declared_type, err));
    return STATUS_OK;
}

static Status
check_date_format_is_used(InferenceState *state)
{
    for (uint32_t i = 0; i < state->result->source.ncolumns; i++) {
        if (state->columns[i].spelling == CSV_GIVEN_FORMAT)
            return STATUS_OK;
    }
    return add_notice(state, "the option dateformat fits no column in all its rows");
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
    if (state->request->options.date_format != NULL)
        TRY(check_date_format_is_used(state));
    for (uint32_t i = 0; i < ncolumns; i++) {
        const char *name = state->columns[i].name;
        bool is_sure = csv_profile_is_final(&state->profiles[i]) ||
                       (state->request->is_checked != NULL && state->request->is_checked[i]);

        if (notices[i] != NULL && is_sure && !state->profiles[i].is_overridden)
            TRY(add_notice(
                state, context_printf(state->scratch, "column %s, which has '%s', %s",
                                      csv_excerpt((CsvField){name, (uint32_t)strlen(name)}).text,
                                      csv_profile_example(&state->profiles[i]).text, notices[i])));
    }
    return STATUS_OK;
}

static Status
describe_dialect(const InferenceState *state)
{
    const CsvOptions *options = &state->result->source.options;

    TRY_ALLOC(state->result->source.guesses,
              context_printf(
                  state->memory, "delimiter => '%s', header => %s, skip => %u, encoding => '%s'%s",
                  csv_excerpt((CsvField){&options->delimiter, 1}).text,
                  options->header == CSV_HEADER_YES ? "true" : "false", state->dialect.ntitles,
                  charset_is_known(&state->encoding) ? state->encoding.name : "utf-8",
                  state->dialect.syntax.escape == '\\' ? ", escape => '\\'" : ""));
    return STATUS_OK;
}

static Status
infer_columns(InferenceState *state, Error *err)
{
    TRY(find_dialect(state, err));
    TRY(read_first_file(state, err));
    TRY(decide_header(state));
    TRY(name_columns(state));
    TRY(read_other_files(state, err));
    TRY(decide_types(state, err));
    return describe_dialect(state);
}

Status
csv_infer(const CsvRequest *request, MemoryContext *memory, CsvInference *inference, Error *err)
{
    InferenceState state = {request, memory, .result = inference};
    Status status;

    *inference =
        (CsvInference){.source = {.files = request->files,
                                  .options = request->options,
                                  .may_have_titles = request->options.header != CSV_HEADER_NO,
                                  .match_header = true,
                                  .is_inferred = true}};
    TRY_ALLOC(state.scratch,
              context_create_root(context_dsm(memory), DSM_QUERY, CONTEXT_ASET, "CSV inference"));
    status = infer_columns(&state, err);
    context_delete(state.scratch);
    return status;
}

bool
csv_inference_widen(const CsvInference *inference, bool *is_checked)
{
    const CsvSource *source = &inference->source;
    bool needs_all = inference->has_guessed_header, has_added = false;

    for (uint32_t i = 0; i < source->ncolumns; i++)
        needs_all |= is_checked[i] &&
                     csv_profile_needs_mark(&inference->profiles[i], source->options.delimiter);
    for (uint32_t i = 0; needs_all && i < source->ncolumns; i++) {
        has_added |= !is_checked[i];
        is_checked[i] = true;
    }
    return has_added;
}

/* A single file of nothing but text is left to the scan, so that a look at its start is quick. */
bool
csv_inference_is_open(const CsvInference *inference, const bool *is_checked)
{
    for (uint32_t i = 0; i < inference->source.ncolumns; i++) {
        if (!csv_profile_is_final(&inference->profiles[i]) &&
            (is_checked[i] || !inference->is_sound))
            return true;
    }
    return !inference->is_sound && inference->source.files.count > 1;
}
