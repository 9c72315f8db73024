/*
 * JSON as a FileFormat: the options, and the columns of a file.
 *
 * Binding takes the keys from the file's start. If the statement names only those, no later key can
 * change its answer, and the file is read once. It is surveyed to its end first if the statement
 * has `*`, or a name that was not found. So no key is lost because it appears late.
 */
#include "storage/formats/format.h"

#include "storage/formats/json/scan.h"
#include "storage/formats/json/survey.h"
#include "storage/formats/json/writer.h"
#include "storage/source/columns.h"

/* Parsing a key and its value costs about as much as scanning this many rows of a table. */
#define KEY_WORK 40

/* A smaller file is read to its end before anybody could notice. */
#define MIN_PREVIEW_BYTES (4 * MIB)

/* The words are DuckDB's, and those that COPY chooses the format by. An array is always found. */
static Status
read_form(Value value, JsonForm *form, Error *err)
{
    if (value_is_word(value, "newline_delimited") || value_is_word(value, "ndjson"))
        *form = JSON_FORM_LINES;
    else if (value_is_word(value, "unstructured"))
        *form = JSON_FORM_SEQUENCE;
    else if (!value_is_word(value, "auto") && !value_is_word(value, "array") &&
             !value_is_word(value, "json"))
        return FAIL(err, STATUS_ERROR,
                    "JSON option format must be 'auto', 'array', 'newline_delimited' or "
                    "'unstructured'");
    return STATUS_OK;
}

static Status
read_option(const SourceOption *option, JsonSource *json, Error *err)
{
    Value value = option->value;

    if (source_option_is(option, "format"))
        return read_form(value, &json->form, err);
    if (source_option_is(option, "ignore_errors"))
        return source_option_switch(option, &json->ignore_errors, err);
    if (source_option_is(option, "encoding"))
        return charset_find(value.bytes, value.type == TYPE_TEXT ? value.length : 0,
                            &json->encoding, err);
    return FAIL(err, STATUS_ERROR,
                "unknown JSON option %.64s; there are format, ignore_errors and encoding, and for "
                "read_json() also filename, union_by_name and hive_partitioning",
                option->name);
}

static Status
describe(JsonBound *bound, const JsonSurvey *found, MemoryContext *memory, Source *source)
{
    JsonKeys *keys = &bound->source.keys;
    SourceColumn *columns;

    /* A table needs a column, even if no row has a key. The parser leaves this one NULL. */
    *keys = found->keys;
    bound->has_no_keys = keys->count == 0;
    if (bound->has_no_keys)
        TRY(json_keys_add(keys, value_text("column1", 7), memory));
    TRY_NEW_DIRTY(columns, keys->count, memory);
    for (uint32_t i = 0; i < keys->count; i++)
        columns[i] = (SourceColumn){keys->texts[i].bytes, MAY_BE_ANY & ~MAY_BE_BLOB,
                                    .affinity = AFFINITY_BLOB};
    TRY(source_make_names_unique(columns, keys->count, memory));
    source->state = bound;
    source->columns = columns;
    source->ncolumns = keys->count;
    source->nrows = MAX(found->nrows, 1);
    source->row_work = (1 + keys->count) * KEY_WORK;
    source->name = bound->source.files.paths[0];
    source->has_guessed_names = !found->is_complete || bound->has_no_keys;
    return STATUS_OK;
}

/* The keys are the columns of COPY FROM. The insert applies the affinities. */
static Status
bind_declared(const SourceRequest *request, JsonBound *bound, Source *source)
{
    JsonSurvey declared = {.keys.ignores_case = true, .is_complete = true};

    TRY(feed_find_loaded_files(request, &bound->source.files));
    bound->source.declared = request->columns;
    for (uint32_t i = 0; i < request->ncolumns; i++) {
        const char *name = request->columns[i].name;

        TRY(json_keys_add(&declared.keys, value_text(name, (uint32_t)strlen(name)),
                          request->memory));
    }
    return describe(bound, &declared, request->memory, source);
}

static Status
json_bind(const SourceRequest *request, Source *source, Error *err)
{
    SourceCheck check = {request->memory, .cancel = request->cancel};
    const uint32_t *nkeys = NULL;
    JsonBound *bound;
    JsonSurvey found;

    TRY_NEW(bound, request->memory);
    *bound = (JsonBound){.fills_table = request->fills_table, .memo = request->memo};
    for (uint32_t i = 0; i < request->noptions; i++) {
        Status status = read_option(&request->options[i], &bound->source, err);

        err->offset = status == STATUS_OK ? NO_OFFSET : request->options[i].offset;
        TRY(status);
    }
    if (request->ncolumns > 0)
        return bind_declared(request, bound, source);
    TRY(source_memo_key(request, &bound->memo_key));
    TRY(source_find_files(request, &bound->source.files, err));
    TRY(json_survey(&bound->source, &check, 1, &found, err));

    /* An earlier statement may have found that the start has all the keys. */
    if (bound->memo_key != NULL)
        nkeys = source_memo_find(bound->memo, bound->memo_key, sizeof *nkeys);
    found.is_complete |= nkeys != NULL && *nkeys == found.keys.count;
    return describe(bound, &found, request->memory, source);
}

/* Such a name may turn out to be a key's, later in the file. */
static bool
uses_made_up_name(const Source *guess, const SourceCheck *check)
{
    const JsonBound *bound = guess->state;

    for (uint32_t i = 0; i < bound->source.keys.count; i++)
        if (check->is_named[i] &&
            strcmp(guess->columns[i].name, bound->source.keys.texts[i].bytes) != 0)
            return true;
    return false;
}

static Status
json_confirm(const Source *guess, const SourceCheck *check, const Source **confirmed, Error *err)
{
    uint64_t min_rows = JSON_ALL_ROWS;
    JsonSurvey found;
    JsonBound *bound;
    Source *source;

    *confirmed = guess;
    if (!guess->has_guessed_names || (check->needs_only_named && !uses_made_up_name(guess, check)))
        return STATUS_OK;
    TRY_ALLOC(bound, context_copy(check->memory, guess->state, sizeof *bound));

    /* The binder would say only that there is no such column. */
    if (bound->has_no_keys && !check->is_named[0])
        return FAIL(err, STATUS_ERROR, "%.300s is empty, so it has no column to be named",
                    guess->name);
    if (check->npreview_rows > 0 && feed_stored_bytes(&bound->source.files, 0) >= MIN_PREVIEW_BYTES)
        min_rows = check->npreview_rows;
    TRY(json_survey(&bound->source, check, min_rows, &found, err));
    if (found.is_complete && bound->memo_key != NULL)
        source_memo_keep(bound->memo, bound->memo_key, &found.keys.count, sizeof found.keys.count);
    TRY_NEW(source, check->memory);
    source->methods = guess->methods;
    if (!found.is_complete)
        source->notice = "this preview takes its columns from the start of the file; SET "
                         "csv_preview = off takes them from all of it";
    *confirmed = source;
    TRY(describe(bound, &found, check->memory, source));
    source->has_guessed_names = false;
    return STATUS_OK;
}

#define JSON_SOURCE(function)                                                                  \
    {                                                                                          \
        .name = (function), .label = "Foreign Scan",                                           \
        .traits = SOURCE_REPEATABLE | SOURCE_READS_FILES | SOURCE_UNITES_BY_NAME,              \
        .scan_bytes = sizeof(JsonScan), .cursor_bytes = sizeof(JsonCursor), .bind = json_bind, \
        .confirm = json_confirm, .start = json_scan_start, .open = json_scan_open,             \
        .next = json_scan_next, .finish = json_scan_finish,                                    \
    }

/* Both read either form. Their names decide only what COPY TO writes. */
static const SourceMethods READ_JSON = JSON_SOURCE("read_json");
static const SourceMethods READ_NDJSON = JSON_SOURCE("read_ndjson");

const FileFormat json_format = {"json", {".json"}, .source = &READ_JSON, .writer = &json_writer};
const FileFormat ndjson_format = {
    "ndjson", {".ndjson", ".jsonl"}, .source = &READ_NDJSON, .writer = &json_writer};
