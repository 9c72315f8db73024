/* The values of literal tokens, and the numbering of parameters. */
#include "engine/parser/grammar.h"
#include "storage/vector/hash.h"

#define MAX_NAMED_PARAMETERS 32766 /* sheaf_bind_parameter_index() reads them all */

/* Sixteen digits are read as two's complement. */
static Status
hex_value(Parser *parser, Token number, bool negated, Value *value)
{
    uint64_t bits = 0;
    bool too_big = false;

    for (int32_t at = number.start + 2; at < number.end; at++) {
        if (parser->sql.bytes[at] == '_')
            continue;
        too_big |= bits >> 60 != 0;
        bits = bits << 4 | (uint64_t)ascii_hex_value(parser->sql.bytes[at]);
    }
    if (too_big || (negated && bits == (uint64_t)INT64_MIN))
        return FAIL_AT(parser->err, number.start, "hex literal too big");
    *value = value_integer((int64_t)(negated ? -bits : bits));
    return STATUS_OK;
}

/* The sign goes in with the digits, because 9223372036854775808 is an integer only after one. */
static Status
decimal_value(Parser *parser, Token number, bool negated, Value *value)
{
    char room[64];
    char *text = room;
    size_t length = 0;

    if (number.end - number.start >= (int32_t)sizeof room)
        TRY_NEW_DIRTY(text, number.end - number.start + 1, parser->context);
    if (negated)
        text[length++] = '-';
    for (int32_t at = number.start; at < number.end; at++)
        if (parser->sql.bytes[at] != '_')
            text[length++] = parser->sql.bytes[at];
    if (!number_parse(text, length, value))
        return FAIL_AT(parser->err, number.start, "malformed number");
    return STATUS_OK;
}

Status
parser_number_value(Parser *parser, Token number, bool negated, Value *value)
{
    if (number.end - number.start > 2 && ascii_lower(parser->sql.bytes[number.start + 1]) == 'x')
        return hex_value(parser, number, negated, value);
    return decimal_value(parser, number, negated, value);
}

Status
parse_literal(Parser *parser, Value *value)
{
    Token token = parser->token;
    char *bytes;

    *value = value_null();
    if (token.kind == TOKEN_NUMBER) {
        TRY(parser_number_value(parser, token, false, value));
    } else if (token.kind == TOKEN_STRING) {
        TRY_NEW_DIRTY(bytes, token.end - token.start, parser->context);
        *value = value_text(bytes, token_unquote(parser->sql, token, bytes));
    } else if (token.kind == TOKEN_BLOB) {
        const char *digits = parser->sql.bytes + token.start + 2;
        uint32_t length = (uint32_t)(token.end - token.start - 3) / 2;

        TRY_NEW_DIRTY(bytes, length + 1, parser->context);
        for (uint32_t i = 0; i < length; i++, digits += 2)
            bytes[i] = (char)(ascii_hex_value(digits[0]) * 16 + ascii_hex_value(digits[1]));
        *value = value_blob(bytes, length);
    }
    parser_advance(parser);
    return STATUS_OK;
}

/* The number that the parameter `name` has or gets, counted from 1; 0 if it is out of range. */
static int64_t
parameter_number(const Parser *parser, const char *name, uint32_t hash, bool *is_new)
{
    if (name[0] == '?') {
        int64_t number = value_to_integer(value_text(name + 1, (uint32_t)strlen(name + 1)));

        return number <= AST_MAX_PARAMETERS ? number : 0;
    }
    for (LookupScan scan = {.hash = hash}; lookup_next(&parser->named_lookup, &scan);) {
        if (strcmp(parser->named[scan.item].text, name) == 0) {
            *is_new = false;
            return parser->named[scan.item].offset;
        }
    }
    return parser->nparameters + 1;
}

Status
parse_parameter(Parser *parser, uint32_t *index)
{
    Token token = parser->token;
    int64_t number = parser->nparameters + 1;

    if (token.end - token.start == 1) {
        parser_advance(parser);
    } else {
        AstName name;
        bool is_new = true;

        TRY(parser_take_text(parser, &name));
        /* Seeded by the place too, so that the many ?1 of a statement do not pile up in one. */
        uint64_t seed = (uintptr_t)parser + (name.text[0] == '?' ? (uint64_t)token.start : 0);
        uint32_t hash = (uint32_t)hash_bytes(name.text, strlen(name.text), seed);

        number = parameter_number(parser, name.text, hash, &is_new);
        name.offset = (int32_t)number;
        if (is_new && name.text[0] != '?' && parser->nnamed >= MAX_NAMED_PARAMETERS)
            return FAIL_AT(parser->err, token.start, "too many named parameters (at most %d)",
                           MAX_NAMED_PARAMETERS);
        if (is_new) {
            TRY_APPEND(parser->named, parser->nnamed, name, parser->context);
            TRY(lookup_add(parser->context, &parser->named_lookup, hash));
        }
    }
    if (number < 1 || number > AST_MAX_PARAMETERS)
        return FAIL_AT(parser->err, token.start, "parameters must be numbered from 1 to %d",
                       AST_MAX_PARAMETERS);
    parser->nparameters = MAX(parser->nparameters, (uint32_t)number);
    *index = (uint32_t)number - 1;
    return STATUS_OK;
}

Status
parse_option_value(Parser *parser, Value *value)
{
    bool negated = parser_accept(parser, TOKEN_MINUS);
    AstName word;

    if (parser_at(parser, TOKEN_NUMBER)) {
        TRY(parser_number_value(parser, parser->token, negated, value));
        parser_advance(parser);
        return STATUS_OK;
    }
    if (negated || !(parser_at_name(parser) || parser->token.kind > TOKEN_WORD))
        return FAIL_EXPECTING(parser, "a string, a number or a word");
    TRY(parser_take_text(parser, &word));
    *value = value_text(word.text, (uint32_t)strlen(word.text));
    return STATUS_OK;
}
