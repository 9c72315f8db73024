/*
 * What a statement says about a CSV file: its options, and the columns to read from it.
 *
 * Reading takes four steps. After dialect.c has looked at the text's start, storage/feed/ hands it
 * out in chunks of whole records. Then each worker lists the fields of its chunk (records.c),
 * checks the shape of each record (reader.c), and converts a column at a time (column.c, by the
 * rules in field.c). Where no table declares the columns, infer/ reads the file in the same way to
 * find them. source/ offers all this to the engine as a FileFormat.
 */
#pragma once

#include "storage/io/decoder.h"
#include "storage/source/source.h"

typedef enum CsvHeader { CSV_HEADER_UNSET, CSV_HEADER_NO, CSV_HEADER_YES } CsvHeader;

/* How a column's numbers or dates are written, where that is not as SQL writes them. */
typedef enum CsvSpelling {
    CSV_AS_IS,
    CSV_DECIMAL_POINT, /* 1,234.5 */
    CSV_DECIMAL_COMMA, /* 1.234,5 */
    CSV_PLAIN_DATE,    /* the year comes first, or the month has its name */
    CSV_DAY_FIRST,     /* that, or 31/12/2024 */
    CSV_MONTH_FIRST,

    /* These are never guessed. The option date_order also lets a year have two digits. */
    CSV_GIVEN_DAY_FIRST,
    CSV_GIVEN_MONTH_FIRST,
    CSV_GIVEN_FORMAT, /* by the option dateformat */
} CsvSpelling;

/* In place of a character that a file does without. No byte equals it. */
#define CSV_NONE 256

/* The characters that give a file its structure. Each is ASCII or, but for the first, CSV_NONE. */
typedef struct CsvSyntax {
    char delimiter;
    int16_t quote;
    int16_t escape;  /* between quotes, it makes a quote or itself plain text */
    int16_t comment; /* outside quotes, it starts text that is ignored up to the end of the line */
    bool is_padded;  /* a space follows every delimiter, so a quote may open after spaces */
} CsvSyntax;

static inline CsvSyntax
csv_standard_syntax(char delimiter)
{
    return (CsvSyntax){delimiter, .quote = '"', .escape = CSV_NONE, .comment = CSV_NONE};
}

/* Zeroed memory has no option set. */
typedef struct CsvOptions {
    char delimiter;
    int16_t quote, escape, comment; /* as in CsvSyntax */
    bool ignore_errors, null_padding;
    CsvHeader header;
    Charset encoding;
    bool has_skip;
    uint32_t skip;        /* records before the header, or before the first row */
    Value null;           /* the unquoted text that stands for NULL, if its type is TEXT */
    bool escape_formulas; /* on writing */

    char decimal_mark;
    CsvSpelling date_order;  /* CSV_AS_IS, or one of those that are given */
    const char *date_format; /* for strptime(), if that is CSV_GIVEN_FORMAT */

    /* For csv_infer() alone. */
    bool all_text;
    Value types;              /* "name type, name type" */
    bool types_may_be_absent; /* it may name columns that the file lacks */
} CsvOptions;

/* The options point into the request's text. */
Status csv_options_read(const SourceRequest *request, CsvOptions *options, Error *err);

/* An error if there is an option that only csv_infer() knows what to do with. */
Status csv_options_check_copy(const CsvOptions *options, Error *err);

/* Take the first item off what is left of the option `types`, and copy its parts to `memory`. */
Status csv_types_next(Value *list, const char **name, const char **type, MemoryContext *memory,
                      Error *err);

/* An error if there is an option that only a reader can follow. */
Status csv_options_check_write(const CsvOptions *options, Error *err);

/* The syntax as far as the options give it, or an error if they give one character two jobs. */
Status csv_options_syntax(const CsvOptions *options, CsvSyntax *syntax, Error *err);

#define CSV_DATE_EXAMPLE_BYTES 40

typedef struct CsvColumn {
    const char *name;
    Affinity affinity;
    bool numbers_only; /* other text is an error */
    bool not_null;
    const char *type_name;
    const char *heading; /* what a header calls it */
    CsvSpelling spelling;
    const char *date_format; /* under CSV_GIVEN_FORMAT */
    bool has_no_values;      /* so its type could not be found */
    bool is_padded;          /* spaces around unquoted text are no part of it */
    bool has_null_words;     /* NA and the like are NULL */
    bool is_declared; /* the user gave the type, so a field that does not fit is the file's fault */
    char date_example[CSV_DATE_EXAMPLE_BYTES]; /* if it was found to hold dates; else empty */
} CsvColumn;

/* A declared INT keeps 2.75, as in SQLite. One that was found to be INTEGER has no such value. */
static inline bool
csv_has_only_integers(const CsvColumn *column)
{
    return column->affinity == AFFINITY_INTEGER && !column->is_declared;
}

/* The column for one that was declared so in CREATE TABLE. */
CsvColumn csv_column_declared(const char *name, const char *declared_type, bool not_null);

/* Spell a declared column's numbers, dates and NULLs as the options say. */
void csv_column_follow_options(CsvColumn *column, const CsvOptions *options);

/* What a scan reads. It emits each column with its affinity applied. */
typedef struct CsvSource {
    InputFiles files;
    CsvOptions options;
    uint32_t ncolumns;
    const CsvColumn *columns;
    bool may_have_titles; /* lines above the header may be passed over */
    bool match_header;    /* a header that has the columns' names in another order is followed */

    /* Of a source that csv_infer() made. */
    bool is_inferred;    /* empty rows are passed over, and a header must match */
    const char *guesses; /* the dialect, spelt as options: for EXPLAIN */
} CsvSource;
