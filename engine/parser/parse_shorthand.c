/*
 * The expressions of PostgreSQL and DuckDB that stand for a call or a CAST: x::type, try_cast(),
 * extract() and WITHIN GROUP. Each is known by tokens that SQLite would reject.
 */
#include "engine/parser/grammar.h"

/* What x::type does for each group of names. */
static const struct CastTarget {
    const char *names;
    Affinity affinity;    /* of its CAST; AFFINITY_NONE if it has none */
    const char *function; /* gives NULL for a misfit. With a CAST, only try_cast() calls it */
    bool has_scale;
} TARGETS[] = {
    {"INT INTEGER BIGINT SMALLINT TINYINT HUGEINT INT2 INT4 INT8", AFFINITY_INTEGER, "::integer",
     false},
    {"REAL FLOAT DOUBLE FLOAT4 FLOAT8", AFFINITY_REAL, "::real", false},
    {"NUMERIC DECIMAL", AFFINITY_REAL, "::real", true},
    {"TEXT VARCHAR CHAR CHARACTER STRING JSON UUID", AFFINITY_TEXT, NULL, false},
    {"BLOB BYTEA", AFFINITY_BLOB, NULL, false},
    {"BOOLEAN BOOL", AFFINITY_NONE, "::boolean", false},
    {"DATE", AFFINITY_NONE, "::date", false},
    {"TIME", AFFINITY_NONE, "::time", false},
    {"TIMESTAMP TIMESTAMPTZ DATETIME", AFFINITY_NONE, "::timestamp", false},
};

Status
parser_make_built_in(Parser *parser, const char *name, int32_t offset, AstExprs args,
                     AstExpr **expr)
{
    TRY(parser_make_call(parser, name, offset, args, expr));
    (*expr)->call->is_built_in = true;
    return STATUS_OK;
}

static Status
make_literal(Parser *parser, Value value, AstExpr **expr)
{
    TRY(parser_make_node(parser, AST_LITERAL, parser->token.start, NULL, 0, expr));
    (*expr)->literal = value;
    return STATUS_OK;
}

/* The (10, 2) after a type's name. The scale of (10) is 0, and *scale stays NULL without either. */
static Status
parse_sizes(Parser *parser, AstExpr **scale)
{
    if (!parser_accept(parser, TOKEN_OPEN))
        return STATUS_OK;
    if (!parser_accept(parser, TOKEN_NUMBER))
        return FAIL_EXPECTING(parser, "a number");
    TRY(make_literal(parser, value_integer(0), scale));
    if (parser_accept(parser, TOKEN_COMMA)) {
        if (!parser_at(parser, TOKEN_NUMBER))
            return FAIL_EXPECTING(parser, "a number");
        TRY(parse_literal(parser, &(*scale)->literal));
    }
    return parser_expect(parser, TOKEN_CLOSE);
}

/* Unlike a type in CAST this one has a known name, since an alias may follow it. */
Status
parse_cast_target(Parser *parser, int32_t offset, bool is_try, AstExpr **expr)
{
    const struct CastTarget *target = TARGETS;
    AstExpr *args[2] = {0};

    while (!parser_accept_one_of(parser, target->names))
        if (++target == TARGETS + LENGTH_OF(TARGETS))
            return FAIL_EXPECTING(parser, "a type such as int, real, text, boolean or date");
    parser_accept_one_of(parser, "PRECISION VARYING");
    TRY(parse_sizes(parser, &args[1]));
    if (token_is_word(parser->sql, parser_peek(parser), "TIME") &&
        parser_accept_one_of(parser, "WITH WITHOUT")) {
        parser_advance(parser);
        TRY(parser_expect_word(parser, "ZONE"));
    }
    if (target->function != NULL && (is_try || target->affinity == AFFINITY_NONE))
        TRY(parser_make_built_in(parser, target->function, offset, (AstExprs){expr, 1}, expr));
    args[0] = *expr;
    if (target->has_scale && args[1] != NULL)
        TRY(parser_make_built_in(parser, "round", offset, (AstExprs){args, 2}, expr));
    if (target->affinity == AFFINITY_NONE)
        return STATUS_OK;
    TRY(parser_make_node(parser, AST_CAST, offset, expr, 1, expr));
    (*expr)->affinity = target->affinity;
    return STATUS_OK;
}

/* extract(year FROM x) is date_part('year', x). This starts at the unit. */
Status
parse_extract(Parser *parser, int32_t offset, AstExpr **expr)
{
    AstExpr *args[2];
    AstName unit;

    TRY(parse_name(parser, &unit));
    TRY(make_literal(parser, value_text(unit.text, (uint32_t)strlen(unit.text)), &args[0]));
    TRY(parser_expect(parser, TOKEN_FROM));
    TRY(parse_expr(parser, &args[1]));
    TRY(parser_make_built_in(parser, "date_part", offset, (AstExprs){args, 2}, expr));
    return parser_expect(parser, TOKEN_CLOSE);
}

/* percentile_cont(f) WITHIN GROUP (ORDER BY x) is percentile_cont(x, f), and with DESC of 1 - f. */
static Status
move_order_to_arguments(Parser *parser, bool is_discrete, AstCall *call, AstExprs *args)
{
    AstOrderTerm term = call->order_by.items[0];
    AstExpr *fraction[2];

    if (args->count != 1 || call->order_by.count != 1)
        return FAIL_AT(parser->err, term.expr->offset,
                       "%s() WITHIN GROUP takes a fraction, and orders by one value", call->name);
    fraction[1] = args->items[0];
    call->order_by = (AstOrder){0};
    if (is_discrete) {
        /* PostgreSQL picks another row than SQLite's function does. */
        call->name = term.descending ? "descending percentile_disc" : "ascending percentile_disc";
    } else if (term.descending) {
        TRY(make_literal(parser, value_integer(1), &fraction[0]));
        TRY(parser_make_node(parser, AST_ARITHMETIC, term.expr->offset, fraction, 2, &fraction[1]));
        fraction[1]->arithmetic = ARITHMETIC_SUBTRACT;
    }
    args->items[0] = term.expr;
    TRY_APPEND(args->items, args->count, fraction[1], parser->context);
    return STATUS_OK;
}

/* For any function but the percentiles, it is the ORDER BY of the call. */
Status
parse_within_group(Parser *parser, AstCall *call, AstExprs *args)
{
    bool is_discrete = name_equal(call->name, "percentile_disc");

    if (!parser_at_word(parser, "WITHIN") || call->order_by.count > 0)
        return STATUS_OK;
    Token next = parser_peek(parser);

    if (next.kind != TOKEN_GROUP || token_next(parser->sql, next.end).kind != TOKEN_OPEN)
        return STATUS_OK;
    parser_advance(parser);
    parser_advance(parser);
    parser_advance(parser);
    TRY(parser_expect(parser, TOKEN_ORDER));
    TRY(parser_expect_word(parser, "BY"));
    TRY(parse_order(parser, &call->order_by));
    if (is_discrete || name_equal(call->name, "percentile_cont"))
        TRY(move_order_to_arguments(parser, is_discrete, call, args));
    return parser_expect(parser, TOKEN_CLOSE);
}
