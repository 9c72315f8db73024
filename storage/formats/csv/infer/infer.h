/*
 * Finding the columns of a CSV file that nobody has declared, for read_csv() and FROM 'file'.
 *
 * The start of the first file gives a guess for every column. On request the rest is then read too,
 * for some of the columns, and their types become final. source/confirm.c decides when.
 */
#pragma once

#include "storage/formats/csv/infer/profile.h"
#include "storage/source/source.h"

/* What the rows of the first file have shown. It is remembered as plain bytes. */
typedef struct CsvFindings {
    uint64_t nrows; /* an estimate, unless it `is_sound` */
    Charset encoding;
    bool is_sound; /* all its rows have been parsed */
    CsvProfile profiles[];
} CsvFindings;

static inline size_t
csv_findings_bytes(uint32_t ncolumns)
{
    return sizeof(CsvFindings) + ncolumns * sizeof(CsvProfile);
}

typedef struct CsvRequest {
    InputFiles files;
    CsvOptions options;
    uint32_t nretyped;
    const SourceColumn *retyped; /* as in SourceRequest; it overrules the option `types` */
    Cancel cancel;
    const SourceMemo *memo;
    const char *memo_key; /* of its CsvFindings; or NULL */

    /* For any inference but the first of a statement. */
    uint32_t ncolumns;        /* that the first found */
    const bool *is_checked;   /* the columns whose types matter, and so get their notices */
    const SourceCheck *check; /* if it is not NULL, all rows are read for these columns */
    uint64_t min_rows;        /* to guess from */
} CsvRequest;

typedef struct CsvInference {
    CsvSource source;    /* its columns have a name, an affinity and a type_name */
    uint64_t nrows;      /* an estimate */
    uint64_t size_bytes; /* of all the text; an estimate */
    const char *notice;  /* of the guesses that may be wrong; or NULL */

    CsvFindings *findings;      /* NULL if they are not to be remembered */
    const CsvProfile *profiles; /* from which the types were decided */
    uint64_t nrows_sampled;     /* counting a header */
    bool is_sound;              /* all rows of all files have been parsed */
    bool has_guessed_header;    /* later rows could show that the first is, or is not, a header */
} CsvInference;

/* The result lasts as long as `memory`. */
Status csv_infer(const CsvRequest *request, MemoryContext *memory, CsvInference *inference,
                 Error *err);

/*
 * Add to the columns in `is_checked` those on which their types or names depend, as far as this
 * inference shows. Returns whether it added any.
 */
bool csv_inference_widen(const CsvInference *inference, bool *is_checked);

/* Whether the rest of the files could still change one of these columns, or hold a fault. */
bool csv_inference_is_open(const CsvInference *inference, const bool *is_checked);
