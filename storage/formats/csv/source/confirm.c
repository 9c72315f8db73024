/*
 * A column's type comes from all its rows, yet most queries read a file only once.
 *
 * Binding guesses the types from the file's start. Once the statement's columns are known, the
 * guess for those is confirmed in the cheapest way that the statement allows:
 *
 *   remembered   An earlier statement has read the file, which has not changed since.
 *   preview      Under csv_preview, only the rows that a bare LIMIT shows are looked at.
 *   in the scan  The scan compares each field with its column's profile. If it has seen all rows by
 *                the time that the first row of the result is ready, as under an aggregate or a
 *                sort, that is all. If not, a survey follows then.
 *   by a survey  All threads read the file for these columns, before the statement is planned.
 */
#include "storage/formats/csv/source/confirm.h"

/* Parsing a field costs about as much as scanning this many rows of a table. */
#define FIELD_WORK 20

/* A smaller file is read to its end before anybody could notice. */
#define MIN_PREVIEW_BYTES (4 * MIB)

static SourceColumn
describe_column(const CsvColumn *column)
{
    uint32_t types = MAY_BE_ANY;

    if (column->affinity == AFFINITY_TEXT)
        types = MAY_BE_TEXT | MAY_BE_NULL;
    else if (csv_has_only_integers(column))
        types = MAY_BE_INTEGER | MAY_BE_NULL;
    else if (column->numbers_only)
        types = (column->affinity == AFFINITY_REAL ? MAY_BE_REAL : MAY_BE_NUMBER) | MAY_BE_NULL;
    return (SourceColumn){column->name,
                          column->not_null ? types & ~MAY_BE_NULL : types,
                          .declared_type = column->type_name,
                          .affinity = column->affinity,
                          .is_type_unknown = column->has_no_values,
                          .date_example = column->date_example};
}

Status
csv_describe(CsvBound *bound, MemoryContext *memory, Source *source)
{
    const CsvInference *found = &bound->found;
    SourceColumn *columns;

    source->state = bound;
    source->ncolumns = found->source.ncolumns;
    TRY_NEW_DIRTY(columns, source->ncolumns, memory);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        columns[i] = describe_column(&found->source.columns[i]);
    source->columns = columns;
    source->nrows =
        (double)(bound->npreview_rows > 0 ? bound->npreview_rows : MAX(found->nrows, 1));
    source->row_work = (1 + source->ncolumns) * FIELD_WORK;
    source->notice = found->notice;
    source->name = found->source.files.paths[0];
    source->detail_name = "Dialect";
    source->detail = found->source.guesses;
    source->has_guessed_names = found->has_guessed_header && bound->npreview_rows == 0;
    return STATUS_OK;
}

/* Every row has been read, for the columns that were to be checked. */
static void
remember(const CsvBound *bound)
{
    CsvFindings *findings = bound->found.findings;
    uint32_t ncolumns = bound->found.source.ncolumns;

    if (findings == NULL)
        return;
    findings->is_sound = true;
    for (uint32_t i = 0; i < ncolumns; i++)
        findings->profiles[i].is_final |= bound->request.is_checked[i];
    source_memo_keep(bound->memo, bound->request.memo_key, findings, csv_findings_bytes(ncolumns));
}

static Status
preview(CsvBound *bound, const SourceCheck *check, Error *err)
{
    CsvInference *found = &bound->found;

    bound->request.min_rows = check->npreview_rows + 1;
    TRY(csv_infer(&bound->request, check->memory, found, err));
    if (!csv_inference_is_open(found, bound->request.is_checked) ||
        found->nrows_sampled < bound->request.min_rows)
        return STATUS_OK;
    bound->npreview_rows = check->npreview_rows;
    TRY_ALLOC(found->notice,
              context_printf(check->memory,
                             "%s%sthis preview takes its types from the start of the file; SET "
                             "csv_preview = off takes them from all of it",
                             found->notice != NULL ? found->notice : "",
                             found->notice != NULL ? "\n" : ""));
    return STATUS_OK;
}

static Status
survey(CsvBound *bound, const SourceCheck *check, bool *is_checked, Error *err)
{
    bound->request.check = check;
    do
        TRY(csv_infer(&bound->request, check->memory, &bound->found, err));
    while (csv_inference_widen(&bound->found, is_checked));
    bound->request.check = NULL;
    remember(bound);
    return STATUS_OK;
}

/* Whether nothing was found that the guess's scans would fail at, or that its notice lacks. */
static bool
agrees_with_guess(const CsvBound *guess, const CsvInference *found)
{
    const char *notice = guess->found.notice;

    for (uint32_t i = 0; i < found->source.ncolumns; i++) {
        if (guess->request.is_checked[i] &&
            !csv_profile_agrees(&guess->found.profiles[i], &found->profiles[i]))
            return false;
    }
    return strcmp(notice != NULL ? notice : "", found->notice != NULL ? found->notice : "") == 0;
}

/* Infer again, now that the columns are known. `bound` starts with what the guess found. */
static Status
infer_for_columns(CsvBound *bound, const SourceCheck *check, bool *must_wait, Error *err)
{
    const CsvInference *found = &bound->found;
    uint32_t ncolumns = found->source.ncolumns;
    bool *is_checked;

    TRY_ALLOC(is_checked, context_copy(check->memory, check->is_named, ncolumns * sizeof(bool)));
    csv_inference_widen(found, is_checked);
    bound->request.ncolumns = ncolumns;
    bound->request.is_checked = is_checked;
    bound->request.cancel = check->cancel;
    *must_wait = false;
    if (!csv_inference_is_open(found, is_checked))
        return csv_infer(&bound->request, check->memory, &bound->found, err);
    if (check->npreview_rows > 0 && found->size_bytes >= MIN_PREVIEW_BYTES) {
        TRY(preview(bound, check, err));
        if (bound->npreview_rows > 0)
            return STATUS_OK;
    }
    /* A scan cannot tell if the header was guessed rightly, nor see the rows that it leaves out. */
    if (!check->may_wait || found->has_guessed_header || found->source.options.ignore_errors)
        return survey(bound, check, is_checked, err);
    *must_wait = true;
    return csv_infer(&bound->request, check->memory, &bound->found, err);
}

static bool
is_all_final(const CsvInference *found)
{
    for (uint32_t i = 0; i < found->source.ncolumns; i++) {
        if (!csv_profile_is_final(&found->profiles[i]))
            return false;
    }
    return found->is_sound;
}

Status
csv_confirm(const Source *guess, const SourceCheck *check, const Source **confirmed, Error *err)
{
    CsvBound *guessed = guess->state, *bound;
    Source *source;

    *confirmed = guess;
    if (is_all_final(&guessed->found))
        return STATUS_OK;
    if (guess->awaits_confirmation && atomic_load(&guessed->is_confirmed)) {
        remember(guessed);
        return STATUS_OK;
    }
    TRY_NEW(source, check->memory);
    TRY_NEW(bound, check->memory);
    *source = (Source){.methods = guess->methods};
    *bound = (CsvBound){guessed->found, guessed->request, guessed->memo,
                        .fills_table = guessed->fills_table};
    TRY(infer_for_columns(bound, check, &source->awaits_confirmation, err));
    if (guess->awaits_confirmation && agrees_with_guess(guessed, &bound->found)) {
        atomic_store(&guessed->is_confirmed, true);
        return STATUS_OK;
    }
    TRY(csv_describe(bound, check->memory, source));
    *confirmed = source;
    return STATUS_OK;
}
