/* The options of COPY and read_csv(), and what a declared type asks of a field. */
#include "storage/formats/csv/csv.h"

#include "storage/formats/csv/records.h"
#include "storage/formats/format.h"
#include "storage/value/ascii.h"

static Status
read_delimiter(Value value, char *delimiter, Error *err)
{
    char c = value.type == TYPE_TEXT && value.length == 1 ? value.bytes[0] : '\0';

    if (value_is_word(value, "\\t") || value_is_word(value, "tab"))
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

    if (value_is_word(value, "")) {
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

/* strptime() knows more than these, but a zone or a week would be read and then lost. */
static Status
read_date_format(Value value, CsvOptions *options, Error *err)
{
    const char *format = value.type == TYPE_TEXT ? value.bytes : "";
    bool has_year = false, is_known = true;

    for (const char *at = strchr(format, '%'); at != NULL; at = strchr(at + 1, '%')) {
        at += at[1] == '-' ? 2 : 1;
        is_known = *at != '\0' && strchr("YymbBdejaAHIMSp%", *at) != NULL;
        if (!is_known)
            break;
        has_year |= *at == 'Y' || *at == 'y';
    }
    if (!has_year || !is_known)
        return FAIL(
            err, STATUS_ERROR,
            "CSV option dateformat must be like '%%d.%%m.%%Y': it has %%Y or %%y, and may have "
            "%%m %%b %%B %%d %%e %%j %%a %%A %%H %%I %%M %%S %%p");
    options->date_order = CSV_GIVEN_FORMAT;
    options->date_format = format;
    return STATUS_OK;
}

/* The options that overrule a guess about types; any other name is unknown. */
static Status
set_type_option(CsvOptions *options, const SourceOption *option, Error *err)
{
    Value value = option->value;

    if (source_option_is(option, "all_text"))
        return source_option_switch(option, &options->all_text, err);
    if (source_option_is(option, "dateformat") || source_option_is(option, "date_format"))
        return read_date_format(value, options, err);
    if (source_option_is(option, "decimal")) {
        if (!value_is_word(value, ".") && !value_is_word(value, ","))
            return FAIL(err, STATUS_ERROR, "CSV option decimal must be '.' or ','");
        options->decimal_mark = value.bytes[0];
    } else if (source_option_is(option, "date_order")) {
        if (!value_is_word(value, "dmy") && !value_is_word(value, "mdy"))
            return FAIL(err, STATUS_ERROR, "CSV option date_order must be 'dmy' or 'mdy'");
        if (options->date_format == NULL)
            options->date_order =
                value_is_word(value, "dmy") ? CSV_GIVEN_DAY_FIRST : CSV_GIVEN_MONTH_FIRST;
    } else if (source_option_is(option, "types")) {
        if (value.type != TYPE_TEXT)
            return FAIL(err, STATUS_ERROR, "CSV option types must be like 'zip text, price real'");
        options->types = value;
    } else {
        return FAIL(
            err, STATUS_ERROR,
            "unknown CSV option \"%s\": there are format, header, delimiter, quote, escape, "
            "comment, null, encoding, skip, ignore_errors, null_padding, escape_formulas, decimal, "
            "date_order, dateformat, all_text and types, and for read_csv() also filename, "
            "union_by_name and hive_partitioning",
            option->name);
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

static Status
set_option(CsvOptions *options, const SourceOption *option, Error *err)
{
    const char *name = option->name;
    Value value = option->value;
    bool truth;

    if (source_option_is(option, "delimiter") || source_option_is(option, "delim") ||
        source_option_is(option, "sep"))
        return read_delimiter(value, &options->delimiter, err);
    if (source_option_is(option, "quote"))
        return read_mark(name, value, &options->quote, err);
    if (source_option_is(option, "escape"))
        return read_mark(name, value, &options->escape, err);
    if (source_option_is(option, "comment"))
        return read_mark(name, value, &options->comment, err);
    if (source_option_is(option, "ignore_errors"))
        return source_option_switch(option, &options->ignore_errors, err);
    if (source_option_is(option, "null_padding"))
        return source_option_switch(option, &options->null_padding, err);
    if (source_option_is(option, "encoding"))
        return charset_find(value.bytes, value.type == TYPE_TEXT ? value.length : 0,
                            &options->encoding, err);
    if (source_option_is(option, "escape_formulas"))
        return source_option_switch(option, &options->escape_formulas, err);
    if (source_option_is(option, "format")) {
        if (!value_is_word(value, "csv"))
            return FAIL(err, STATUS_ERROR, "read_csv() reads only the format csv");
    } else if (source_option_is(option, "header")) {
        TRY(source_option_switch(option, &truth, err));
        options->header = truth ? CSV_HEADER_YES : CSV_HEADER_NO;
    } else if (source_option_is(option, "null") || source_option_is(option, "nullstr")) {
        if (value.type != TYPE_TEXT)
            return FAIL(err, STATUS_ERROR, "CSV option %s must be a string", name);
        options->null = value;
    } else if (source_option_is(option, "skip")) {
        if (value.type != TYPE_INTEGER || value.integer < 0 || value.integer > INT32_MAX)
            return FAIL(err, STATUS_ERROR, "CSV option %s must be a number of rows", name);
        options->has_skip = true;
        options->skip = (uint32_t)value.integer;
    } else {
        return set_type_option(options, option, err);
    }
    return STATUS_OK;
}

Status
csv_options_read(const SourceRequest *request, CsvOptions *options, Error *err)
{
    for (uint32_t i = 0; i < request->noptions; i++) {
        Status status = set_option(options, &request->options[i], err);

        if (status != STATUS_OK) {
            err->offset = request->options[i].offset;
            return status;
        }
    }
    return STATUS_OK;
}

/* The length of the quoted name that the text starts with; or 0. */
static uint32_t
quoted_name_length(CsvField text)
{
    if (text.length == 0 || text.bytes[0] != '"')
        return 0;
    for (uint32_t i = 1; i < text.length; i++) {
        if (text.bytes[i] == '"' && (++i == text.length || text.bytes[i] != '"'))
            return i;
    }
    return 0;
}

/* Whether an item of `types` ends here. The comma of DECIMAL(10, 2) does not end one. */
static bool
ends_type_item(const char *at)
{
    return *at == ',' && at[1 + strspn(at + 1, " 0123456789")] != ')';
}

/* A name without quotes may have spaces, so its type is the last word, with its parentheses. */
static uint32_t
bare_name_length(CsvField item)
{
    bool has_size = item.length > 0 && item.bytes[item.length - 1] == ')';
    const char *size = has_size ? memrchr(item.bytes, '(', item.length) : NULL;
    CsvField words =
        size != NULL ? csv_trim((CsvField){item.bytes, (uint32_t)(size - item.bytes)}) : item;
    const char *space = memrchr(words.bytes, ' ', words.length);

    return space != NULL ? (uint32_t)(space - item.bytes) : 0;
}

Status
csv_types_next(Value *list, const char **name, const char **type, MemoryContext *memory, Error *err)
{
    CsvField rest = csv_trim((CsvField){list->bytes, list->length}), item, left, right;
    uint32_t nquoted = quoted_name_length(rest), end = nquoted, split;

    while (end < rest.length && !ends_type_item(rest.bytes + end))
        end++;
    item = csv_trim((CsvField){rest.bytes, end});
    end = MIN(end + 1, rest.length);
    *list = value_text(rest.bytes + end, rest.length - end);
    split = nquoted > 0 ? nquoted : bare_name_length(item);
    left = csv_trim((CsvField){item.bytes, split});
    right = csv_trim((CsvField){item.bytes + split, item.length - split});
    if (left.length == 0 || right.length == 0)
        return FAIL(err, STATUS_ERROR,
                    "in the option types, '%s' is not a column's name and a type",
                    csv_excerpt(item).text);
    if (nquoted > 0)
        TRY(csv_unquote(&left, csv_standard_syntax(','), memory));
    TRY_ALLOC(*name, context_copy_text(memory, left.bytes, left.length));
    TRY_ALLOC(*type, context_copy_text(memory, right.bytes, right.length));
    return STATUS_OK;
}

static bool
is_declared_date(const CsvColumn *column)
{
    const char *type = column->type_name != NULL ? column->type_name : "";

    return (strlen(type) >= 4 && ascii_equal_nocase(type, "date", 4)) ||
           (strlen(type) >= 9 && ascii_equal_nocase(type, "timestamp", 9));
}

void
csv_column_follow_options(CsvColumn *column, const CsvOptions *options)
{
    if (column->numbers_only && options->decimal_mark != '\0')
        column->spelling = options->decimal_mark == ',' ? CSV_DECIMAL_COMMA : CSV_DECIMAL_POINT;
    else if (is_declared_date(column))
        column->spelling = options->date_order;
    column->date_format = options->date_format;
    column->has_null_words =
        options->null.type != TYPE_TEXT && (column->numbers_only || column->spelling != CSV_AS_IS);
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
