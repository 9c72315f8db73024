/* The options of COPY and read_csv(), and what a declared type asks of a field. */
#include "storage/formats/csv/csv.h"
#include "storage/value/ascii.h"

static bool
is_word(Value value, const char *word)
{
    return value.type == TYPE_TEXT && ascii_is_word(value.bytes, value.length, word);
}

static Status
read_boolean(const char *name, Value value, bool *truth, Error *err)
{
    bool is_number = value.type == TYPE_INTEGER;

    *truth = value.type == TYPE_NULL || is_word(value, "true") || is_word(value, "on") ||
             (is_number && value.integer == 1);
    if (*truth || is_word(value, "false") || is_word(value, "off") ||
        (is_number && value.integer == 0))
        return STATUS_OK;
    return FAIL(err, STATUS_ERROR, "CSV option %s must be true or false", name);
}

static Status
read_delimiter(Value value, char *delimiter, Error *err)
{
    char c = value.type == TYPE_TEXT && value.length == 1 ? value.bytes[0] : '\0';

    if (is_word(value, "\\t") || is_word(value, "tab"))
        c = '\t';
    if ((uint8_t)c >= 0x80 || ascii_is_letter(c) || ascii_is_digit(c) ||
        strchr("\"\r\n.+-\\", c) != NULL)
        return FAIL(err, STATUS_ERROR,
                    "the CSV delimiter must be one ASCII character that is not a letter, a digit, "
                    "a line break or one of \" . + - \\");
    *delimiter = c;
    return STATUS_OK;
}

/* The empty string says that the file has no such character. */
static Status
read_mark(const char *name, Value value, int16_t *mark, Error *err)
{
    uint8_t c = value.type == TYPE_TEXT && value.length == 1 ? (uint8_t)value.bytes[0] : 0;

    if (is_word(value, "")) {
        *mark = CSV_NONE;
        return STATUS_OK;
    }
    if (c == 0 || c >= 0x80 || ascii_is_letter((char)c) || ascii_is_digit((char)c) ||
        ascii_is_space((char)c) || strchr(".+-", c) != NULL)
        return FAIL(
            err, STATUS_ERROR,
            "CSV option %s must be '' or one ASCII character that is not a letter, a digit, "
            "a space or one of . + -",
            name);
    *mark = c;
    return STATUS_OK;
}

static Status
read_encoding(Value value, Charset *encoding, Error *err)
{
    static const struct {
        char name[13];
        Charset encoding;
    } NAMES[] = {
        {"utf8", CHARSET_UTF8},
        {"utf-8", CHARSET_UTF8},
        {"utf-16", CHARSET_UTF16_LITTLE},
        {"utf-16le", CHARSET_UTF16_LITTLE},
        {"utf-16be", CHARSET_UTF16_BIG},
        {"windows-1252", CHARSET_WINDOWS_1252},
        {"win1252", CHARSET_WINDOWS_1252},
        {"latin1", CHARSET_WINDOWS_1252},
    };

    for (size_t i = 0; i < LENGTH_OF(NAMES); i++) {
        if (is_word(value, NAMES[i].name)) {
            *encoding = NAMES[i].encoding;
            return STATUS_OK;
        }
    }
    return FAIL(err, STATUS_ERROR,
                "the CSV encoding must be utf-8, utf-16le, utf-16be or windows-1252");
}

/* The options that overrule a guess about types; any other name is unknown. */
static Status
set_type_option(CsvOptions *options, Value option, Value value, Error *err)
{
    if (is_word(option, "all_text"))
        return read_boolean("all_text", value, &options->all_text, err);
    if (is_word(option, "decimal")) {
        if (!is_word(value, ".") && !is_word(value, ","))
            return FAIL(err, STATUS_ERROR, "CSV option decimal must be '.' or ','");
        options->decimal_mark = value.bytes[0];
    } else if (is_word(option, "date_order")) {
        if (!is_word(value, "dmy") && !is_word(value, "mdy"))
            return FAIL(err, STATUS_ERROR, "CSV option date_order must be 'dmy' or 'mdy'");
        options->date_order = is_word(value, "dmy") ? CSV_DAY_FIRST : CSV_MONTH_FIRST;
    } else if (is_word(option, "types")) {
        if (value.type != TYPE_TEXT)
            return FAIL(err, STATUS_ERROR, "CSV option types must be like 'zip text, price real'");
        options->types = value;
    } else {
        return FAIL(err, STATUS_ERROR,
                    "unknown CSV option \"%s\": there are format, header, delimiter, quote, "
                    "escape, comment, null, "
                    "encoding, skip, ignore_errors, null_padding, escape_formulas, decimal, "
                    "date_order, all_text and types",
                    option.bytes);
    }
    return STATUS_OK;
}

Status
csv_options_check_copy(const CsvOptions *options, Error *err)
{
    if (!options->all_text && options->types.length == 0)
        return STATUS_OK;
    return FAIL(err, STATUS_ERROR, "the options all_text and types are for read_csv(), not COPY");
}

Status
csv_options_check_write(const CsvOptions *options, Error *err)
{
    CsvSyntax syntax;

    TRY(csv_options_syntax(options, &syntax, err));
    if (syntax.quote != '"' || syntax.escape != CSV_NONE || syntax.comment != CSV_NONE)
        return FAIL(err, STATUS_ERROR, "COPY TO writes double quotes, no escapes and no comments");
    if (options->ignore_errors || options->null_padding)
        return FAIL(err, STATUS_ERROR,
                    "the options ignore_errors and null_padding are for reading");
    return STATUS_OK;
}

Status
csv_options_syntax(const CsvOptions *options, CsvSyntax *syntax, Error *err)
{
    *syntax = csv_standard_syntax(options->delimiter);
    if (options->quote != 0)
        syntax->quote = options->quote;
    if (options->comment != 0)
        syntax->comment = options->comment;

    /* A quote that escapes itself is a doubled quote, which is always understood. */
    if (options->escape != 0 && options->escape != syntax->quote)
        syntax->escape = options->escape;
    if (syntax->delimiter == syntax->quote || syntax->delimiter == syntax->escape ||
        syntax->delimiter == syntax->comment ||
        (syntax->comment == syntax->quote && syntax->quote != CSV_NONE))
        return FAIL(err, STATUS_ERROR,
                    "the CSV options delimiter, quote, escape and comment must differ");
    return STATUS_OK;
}

Status
csv_option_set(CsvOptions *options, const char *name, Value value, Error *err)
{
    Value option = value_text(name, (uint32_t)strlen(name));
    bool truth;

    if (is_word(option, "delimiter") || is_word(option, "delim") || is_word(option, "sep"))
        return read_delimiter(value, &options->delimiter, err);
    if (is_word(option, "quote"))
        return read_mark(name, value, &options->quote, err);
    if (is_word(option, "escape"))
        return read_mark(name, value, &options->escape, err);
    if (is_word(option, "comment"))
        return read_mark(name, value, &options->comment, err);
    if (is_word(option, "ignore_errors"))
        return read_boolean(name, value, &options->ignore_errors, err);
    if (is_word(option, "null_padding"))
        return read_boolean(name, value, &options->null_padding, err);
    if (is_word(option, "encoding"))
        return read_encoding(value, &options->encoding, err);
    if (is_word(option, "escape_formulas"))
        return read_boolean(name, value, &options->escape_formulas, err);
    if (is_word(option, "format")) {
        if (!is_word(value, "csv"))
            return FAIL(err, STATUS_ERROR, "the only format is csv");
    } else if (is_word(option, "header")) {
        TRY(read_boolean(name, value, &truth, err));
        options->header = truth ? CSV_HEADER_YES : CSV_HEADER_NO;
    } else if (is_word(option, "null") || is_word(option, "nullstr")) {
        if (value.type != TYPE_TEXT)
            return FAIL(err, STATUS_ERROR, "CSV option %s must be a string", name);
        options->null = value;
    } else if (is_word(option, "skip")) {
        if (value.type != TYPE_INTEGER || value.integer < 0 || value.integer > INT32_MAX)
            return FAIL(err, STATUS_ERROR, "CSV option %s must be a number of rows", name);
        options->has_skip = true;
        options->skip = (uint32_t)value.integer;
    } else {
        return set_type_option(options, option, value, err);
    }
    return STATUS_OK;
}

CsvColumn
csv_column_declared(const char *name, const char *declared_type, bool not_null)
{
    size_t length = strlen(declared_type);
    Affinity affinity = affinity_of_type_name(declared_type, length);

    /* DATE and BOOLEAN have numeric affinity too, and POINT and INTERVAL that of an integer. */
    bool is_decimal = length >= 3 && (ascii_equal_nocase(declared_type, "dec", 3) ||
                                      ascii_equal_nocase(declared_type, "num", 3));
    bool is_misnamed = ascii_is_word(declared_type, length, "point") ||
                       ascii_is_word(declared_type, length, "interval");
    bool numbers_only =
        affinity == AFFINITY_NUMERIC ? is_decimal : affinity > AFFINITY_NUMERIC && !is_misnamed;

    if (ascii_is_word(declared_type, length, "any"))
        affinity = AFFINITY_BLOB;
    return (CsvColumn){name,          affinity,        numbers_only,       not_null,
                       declared_type, .heading = name, .is_declared = true};
}
