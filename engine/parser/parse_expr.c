/*
 * Expressions, by precedence climbing.
 *
 * The levels are SQLite's, oddities included: || binds tighter than *, the bit operators share one
 * level, and NOT may start any operand and takes all it can, so 1 + NOT 0 = 1 is 1 + NOT (0 = 1).
 */
#include "engine/parser/grammar.h"

#define MAX_FUNCTION_ARGUMENTS 1000

typedef enum Level {
    LEVEL_NONE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_EQUALITY,
    LEVEL_ORDERING,
    LEVEL_BITS,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_CONCAT,
    LEVEL_COLLATE,
    LEVEL_UNARY,
    LEVEL_CAST,
} Level;

/* The kind of the operators that are more than `left operator right`. */
#define IRREGULAR 0

static const struct Infix {
    uint8_t level;
    uint8_t kind;
    uint8_t arithmetic;
} INFIXES[TOKEN_KINDS] = {
    [TOKEN_OR] = {LEVEL_OR, AST_OR, 0},
    [TOKEN_AND] = {LEVEL_AND, AST_AND, 0},
    [TOKEN_EQUAL] = {LEVEL_EQUALITY, AST_EQUAL, 0},
    [TOKEN_NOT_EQUAL] = {LEVEL_EQUALITY, AST_NOT_EQUAL, 0},
    [TOKEN_IS] = {LEVEL_EQUALITY, IRREGULAR, 0},
    [TOKEN_NOT] = {LEVEL_EQUALITY, IRREGULAR, 0},
    [TOKEN_IN] = {LEVEL_EQUALITY, IRREGULAR, 0},
    [TOKEN_BETWEEN] = {LEVEL_EQUALITY, IRREGULAR, 0},
    [TOKEN_ISNULL] = {LEVEL_EQUALITY, IRREGULAR, 0},
    [TOKEN_NOTNULL] = {LEVEL_EQUALITY, IRREGULAR, 0},
    [TOKEN_LESS] = {LEVEL_ORDERING, AST_LESS, 0},
    [TOKEN_LESS_EQUAL] = {LEVEL_ORDERING, AST_LESS_EQUAL, 0},
    [TOKEN_GREATER] = {LEVEL_ORDERING, AST_GREATER, 0},
    [TOKEN_GREATER_EQUAL] = {LEVEL_ORDERING, AST_GREATER_EQUAL, 0},
    [TOKEN_AMPERSAND] = {LEVEL_BITS, AST_ARITHMETIC, ARITHMETIC_BIT_AND},
    [TOKEN_BAR] = {LEVEL_BITS, AST_ARITHMETIC, ARITHMETIC_BIT_OR},
    [TOKEN_SHIFT_LEFT] = {LEVEL_BITS, AST_ARITHMETIC, ARITHMETIC_SHIFT_LEFT},
    [TOKEN_SHIFT_RIGHT] = {LEVEL_BITS, AST_ARITHMETIC, ARITHMETIC_SHIFT_RIGHT},
    [TOKEN_PLUS] = {LEVEL_SUM, AST_ARITHMETIC, ARITHMETIC_ADD},
    [TOKEN_MINUS] = {LEVEL_SUM, AST_ARITHMETIC, ARITHMETIC_SUBTRACT},
    [TOKEN_STAR] = {LEVEL_PRODUCT, AST_ARITHMETIC, ARITHMETIC_MULTIPLY},
    [TOKEN_SLASH] = {LEVEL_PRODUCT, AST_ARITHMETIC, ARITHMETIC_DIVIDE},
    [TOKEN_PERCENT] = {LEVEL_PRODUCT, AST_ARITHMETIC, ARITHMETIC_REMAINDER},
    [TOKEN_CONCAT] = {LEVEL_CONCAT, AST_CONCAT, 0},
    [TOKEN_JSON_ARROW] = {LEVEL_CONCAT, IRREGULAR, 0},
    [TOKEN_COLLATE] = {LEVEL_COLLATE, IRREGULAR, 0},
    [TOKEN_DOUBLE_COLON] = {LEVEL_CAST, IRREGULAR, 0},
};

#define PATTERN_OPERATORS "LIKE GLOB REGEXP MATCH"

static Status parse_above(Parser *parser, Level floor, AstExpr **expr);

Status
parser_make_node(Parser *parser, AstExprKind kind, int32_t offset, AstExpr *const *args,
                 uint32_t nargs, AstExpr **expr)
{
    AstExpr *node;

    TRY_ALLOC(node, ast_new_expr(parser->context, kind, offset, nargs));
    for (uint32_t i = 0; i < nargs; i++) {
        node->args[i] = args[i];
        node->height = MAX(node->height, args[i]->height + 1);
    }
    *expr = node;
    return parser_note_height(parser, node->height, offset);
}

static Status
raise_above(Parser *parser, AstExpr *node, uint32_t height)
{
    node->height = MAX(node->height, height + 1);
    return parser_note_height(parser, node->height, node->offset);
}

Status
parser_make_call(Parser *parser, const char *name, int32_t offset, AstExprs args, AstExpr **expr)
{
    TRY(parser_make_node(parser, AST_CALL, offset, args.items, args.count, expr));
    TRY_NEW((*expr)->call, parser->context);
    (*expr)->call->name = name;
    return STATUS_OK;
}

/* The select and its closing parenthesis, into a node that is already made. */
static Status
parse_subquery_of(Parser *parser, AstExpr *node)
{
    TRY(parse_select(parser, &node->select));
    TRY(raise_above(parser, node, node->select->height));
    return parser_expect(parser, TOKEN_CLOSE);
}

/* In ((SELECT 1) UNION (SELECT 2)), what began as an expression turns out to be a compound. */
static Status
parse_rest_of_subquery(Parser *parser, AstExpr *expr)
{
    if (expr->kind != AST_SUBQUERY)
        return STATUS_OK;
    TRY(parse_rest_of_compound(parser, &expr->select));
    return raise_above(parser, expr, expr->select->height);
}

static Status
parse_parenthesised(Parser *parser, AstExpr **expr)
{
    int32_t offset = parser->token.start;
    AstExprs fields = {0};

    parser_advance(parser);
    if (parser_at_select(parser)) {
        TRY(parser_make_node(parser, AST_SUBQUERY, offset, NULL, 0, expr));
        return parse_subquery_of(parser, *expr);
    }
    TRY(parse_expr(parser, expr));
    TRY(parse_rest_of_subquery(parser, *expr));
    if (parser_accept(parser, TOKEN_COMMA)) {
        TRY_APPEND(fields.items, fields.count, *expr, parser->context);
        TRY(parse_exprs(parser, &fields));
        TRY(parser_make_node(parser, AST_ROW, offset, fields.items, fields.count, expr));
    }
    return parser_expect(parser, TOKEN_CLOSE);
}

static Status
parse_one_more(Parser *parser, AstExprs *exprs)
{
    AstExpr *expr;

    TRY(parse_expr(parser, &expr));
    TRY_APPEND(exprs->items, exprs->count, expr, parser->context);
    return STATUS_OK;
}

Status
parse_exprs(Parser *parser, AstExprs *exprs)
{
    do
        TRY(parse_one_more(parser, exprs));
    while (parser_accept(parser, TOKEN_COMMA));
    return STATUS_OK;
}

static Status
parse_grouping_element(Parser *parser, AstExpr **element)
{
    int32_t offset = parser->token.start;
    Token next = parser_peek(parser);
    bool is_empty = parser_at(parser, TOKEN_OPEN) && next.kind == TOKEN_CLOSE;
    AstExprs sets = {0};

    if (!is_empty &&
        !(parser_at_word(parser, "GROUPING") && token_is_word(parser->sql, next, "SETS")))
        return parse_expr(parser, element);
    parser_advance(parser);
    parser_advance(parser);
    if (is_empty)
        return parser_make_node(parser, AST_ROW, offset, NULL, 0, element);
    TRY(parser_descend(parser, 1));
    TRY(parser_expect(parser, TOKEN_OPEN));
    TRY(parse_grouping(parser, &sets));
    parser->depth--;
    TRY(parser_make_call(parser, AST_GROUPING_SETS, offset, sets, element));
    return parser_expect(parser, TOKEN_CLOSE);
}

Status
parse_grouping(Parser *parser, AstExprs *elements)
{
    do {
        AstExpr *element;

        TRY(parse_grouping_element(parser, &element));
        TRY_APPEND(elements->items, elements->count, element, parser->context);
    } while (parser_accept(parser, TOKEN_COMMA));
    return STATUS_OK;
}

static Status
parse_case(Parser *parser, AstExpr **expr)
{
    int32_t offset = parser->token.start;
    AstExprs args = {0};

    parser_advance(parser);
    bool has_base = !parser_at(parser, TOKEN_WHEN);

    if (has_base)
        TRY(parse_one_more(parser, &args));
    do {
        TRY(parser_expect(parser, TOKEN_WHEN));
        TRY(parse_one_more(parser, &args));
        TRY(parser_expect(parser, TOKEN_THEN));
        TRY(parse_one_more(parser, &args));
    } while (parser_at(parser, TOKEN_WHEN));
    bool has_else = parser_accept(parser, TOKEN_ELSE);

    if (has_else)
        TRY(parse_one_more(parser, &args));
    TRY(parser_make_node(parser, AST_CASE, offset, args.items, args.count, expr));
    (*expr)->branches.has_base = has_base;
    (*expr)->branches.has_else = has_else;
    return parser_expect_word(parser, "END");
}

Status
parse_type(Parser *parser, const char **type)
{
    Token first = parser->token;

    *type = "";
    if (!parser_at_name(parser) || parser_at_generated_always(parser))
        return STATUS_OK;
    if (first.kind != TOKEN_WORD) {
        AstName quoted;

        TRY(parser_take_text(parser, &quoted));
        *type = quoted.text;
    }
    while (parser_at_name(parser) && !parser_at_generated_always(parser))
        parser_advance(parser);
    if (parser_accept(parser, TOKEN_OPEN)) {
        uint32_t nsizes = 0;

        do {
            if (!parser_accept(parser, TOKEN_PLUS))
                parser_accept(parser, TOKEN_MINUS);
            if (!parser_accept(parser, TOKEN_NUMBER))
                return FAIL_EXPECTING(parser, "a number");
        } while (++nsizes < 2 && parser_accept(parser, TOKEN_COMMA));
        TRY(parser_expect(parser, TOKEN_CLOSE));
    }
    return first.kind == TOKEN_WORD ? parser_copy_since(parser, first.start, type) : STATUS_OK;
}

static Status
parse_cast(Parser *parser, int32_t offset, AstExpr **expr)
{
    const char *type;

    TRY(parser_expect(parser, TOKEN_OPEN));
    TRY(parse_expr(parser, expr));
    TRY(parser_expect(parser, TOKEN_AS));
    TRY(parse_type(parser, &type));
    TRY(parser_make_node(parser, AST_CAST, offset, expr, 1, expr));
    (*expr)->affinity = *type ? affinity_of_type_name(type, strlen(type)) : AFFINITY_NUMERIC;
    return parser_expect(parser, TOKEN_CLOSE);
}

/* FILTER and OVER are keywords only before what they take; else they are aliases. */
static Status
parse_call_suffixes(Parser *parser, AstCall *call)
{
    if (parser_at_word(parser, "FILTER") && parser_peek(parser).kind == TOKEN_OPEN) {
        parser_advance(parser);
        parser_advance(parser);
        TRY(parser_expect(parser, TOKEN_WHERE));
        TRY(parse_expr(parser, &call->filter));
        TRY(parser_expect(parser, TOKEN_CLOSE));
    }
    if (!parser_at_word(parser, "OVER"))
        return STATUS_OK;
    TokenKind next = parser_peek(parser).kind;

    if (next != TOKEN_OPEN && next != TOKEN_WORD && next != TOKEN_QUOTED_NAME)
        return STATUS_OK;
    parser_advance(parser);
    TRY_NEW(call->over, parser->context);
    if (next == TOKEN_OPEN)
        return parse_window(parser, call->over);
    call->over->is_reference = true;
    call->over->end.kind = AST_CURRENT_ROW;
    return parse_name(parser, &call->over->base);
}

static Status
parse_call(Parser *parser, AstName name, AstExpr **expr)
{
    uint32_t tallest_outside = parser->tallest;
    AstCall call = {.name = name.text};
    AstExprs args = {0};

    if (name_equal(name.text, "extract") && parser_peek(parser).kind == TOKEN_FROM)
        return parse_extract(parser, name.offset, expr);
    parser->tallest = 0;
    if (!parser_accept(parser, TOKEN_STAR)) {
        call.distinct = parser_accept(parser, TOKEN_DISTINCT);
        if (!call.distinct)
            parser_accept(parser, TOKEN_ALL);
        if (!parser_at(parser, TOKEN_CLOSE))
            TRY(parse_exprs(parser, &args));
        TRY(parse_order_by(parser, &call.order_by));
    }
    if (args.count > MAX_FUNCTION_ARGUMENTS)
        return FAIL_AT(parser->err, name.offset, "too many arguments on function %s (at most %d)",
                       name.text, MAX_FUNCTION_ARGUMENTS);
    if (args.count == 1 && name_equal(name.text, "try_cast") && parser_accept(parser, TOKEN_AS)) {
        *expr = args.items[0];
        parser->tallest = MAX(parser->tallest, tallest_outside);
        TRY(parse_cast_target(parser, name.offset, true, expr));
        return parser_expect(parser, TOKEN_CLOSE);
    }
    TRY(parser_expect(parser, TOKEN_CLOSE));
    TRY(parse_within_group(parser, &call, &args));
    TRY(parse_call_suffixes(parser, &call));
    if (call.over != NULL && call.name != name.text)
        return FAIL_AT(parser->err, name.offset, "%s() WITHIN GROUP does not take OVER", name.text);
    uint32_t tallest_inside = parser->tallest;

    parser->tallest = tallest_outside;
    TRY(parser_make_call(parser, name.text, name.offset, args, expr));
    *(*expr)->call = call;
    return raise_above(parser, *expr, tallest_inside);
}

/* A column, perhaps qualified, or a call. */
static Status
parse_named(Parser *parser, AstExpr **expr)
{
    AstColumnName column = {.quoted = !parser_at(parser, TOKEN_WORD),
                            .double_quoted = parser->sql.bytes[parser->token.start] == '"'};
    AstName first;

    TRY(parse_name(parser, &first));
    if (parser_accept(parser, TOKEN_OPEN))
        return parse_call(parser, first, expr);
    column.name = first.text;
    for (uint32_t ndots = 0; ndots < 2 && parser_accept(parser, TOKEN_DOT); ndots++) {
        AstName next;

        TRY(parse_name(parser, &next));
        column.schema = column.table;
        column.table = column.name;
        column.name = next.text;
    }
    TRY(parser_make_node(parser, AST_COLUMN, first.offset, NULL, 0, expr));
    (*expr)->column = column;
    return STATUS_OK;
}

static Status
parse_word(Parser *parser, AstExpr **expr)
{
    static const char CLOCK_FUNCTIONS[][9] = {"date", "time", "datetime"};
    int32_t offset = parser->token.start;
    uint32_t which = parser_accept_one_of(parser, "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP");

    if (which != 0)
        return parser_make_call(parser, CLOCK_FUNCTIONS[which - 1], offset, (AstExprs){0}, expr);
    if (parser_accept_word(parser, "CAST"))
        return parse_cast(parser, offset, expr);
    return parse_named(parser, expr);
}

static Status
parse_prefixed(Parser *parser, AstExprKind kind, AstExpr **expr)
{
    int32_t offset = parser->token.start;

    parser_advance(parser);
    TRY(parse_above(parser, kind == AST_NOT ? LEVEL_NOT : LEVEL_UNARY, expr));
    if (kind == AST_NEGATE && (*expr)->kind == AST_LITERAL) {
        Token number = token_next(parser->sql, (*expr)->offset);

        if (number.kind == TOKEN_NUMBER) {
            (*expr)->offset = offset;
            return parser_number_value(parser, number, true, &(*expr)->literal);
        }
    }
    return parser_make_node(parser, kind, offset, expr, 1, expr);
}

Status
parse_operand(Parser *parser, AstExpr **expr)
{
    int32_t offset = parser->token.start;

    switch (parser->token.kind) {
    case TOKEN_WORD:
        return parse_word(parser, expr);
    case TOKEN_QUOTED_NAME:
        return parse_named(parser, expr);
    case TOKEN_STRING:
    case TOKEN_NUMBER:
    case TOKEN_BLOB:
    case TOKEN_NULL:
        if (parser_at(parser, TOKEN_STRING) && parser_peek(parser).kind == TOKEN_DOT)
            return parse_named(parser, expr);
        TRY(parser_make_node(parser, AST_LITERAL, offset, NULL, 0, expr));
        return parse_literal(parser, &(*expr)->literal);
    case TOKEN_PARAMETER:
        TRY(parser_make_node(parser, AST_PARAMETER, offset, NULL, 0, expr));
        return parse_parameter(parser, &(*expr)->parameter);
    case TOKEN_OPEN:
        return parse_parenthesised(parser, expr);
    case TOKEN_CASE:
        return parse_case(parser, expr);
    case TOKEN_EXISTS:
        parser_advance(parser);
        TRY(parser_expect(parser, TOKEN_OPEN));
        TRY(parser_make_node(parser, AST_EXISTS, offset, NULL, 0, expr));
        return parse_subquery_of(parser, *expr);
    case TOKEN_MINUS:
        return parse_prefixed(parser, AST_NEGATE, expr);
    case TOKEN_PLUS:
        return parse_prefixed(parser, AST_PLUS, expr);
    case TOKEN_TILDE:
        return parse_prefixed(parser, AST_BIT_NOT, expr);
    case TOKEN_NOT:
        return parse_prefixed(parser, AST_NOT, expr);
    default:
        return FAIL_EXPECTING(parser, "an expression");
    }
}

Status
parse_collation(Parser *parser, Collation *collation)
{
    AstName name;

    TRY(parse_name(parser, &name));
    if (!collation_find(name.text, collation))
        return FAIL_AT(parser->err, name.offset, "no such collation sequence: %s", name.text);
    return STATUS_OK;
}

/* (a, b) IN ((1, 2), (3, 4)) is (a, b) IN (VALUES (1, 2), (3, 4)), and so can be a hash join. */
static Status
select_listed_rows(Parser *parser, const AstExpr *left, AstExprs rows, AstSelect **select)
{
    AstExprs cells = {0};
    AstTerm *term;

    TRY_NEW(term, parser->context);
    TRY_NEW(*select, parser->context);
    **select = (AstSelect){rows.items[0]->offset, .terms = term, .nterms = 1};
    for (uint32_t i = 0; i < rows.count; i++) {
        const AstExpr *row = rows.items[i];
        uint32_t count = row->kind == AST_ROW ? row->nargs : 1;

        if (count != left->nargs)
            return FAIL_AT(parser->err, row->offset, "IN(...) element has %u term%s - expected %u",
                           count, count == 1 ? "" : "s", left->nargs);
        for (uint32_t j = 0; j < count; j++)
            TRY_APPEND(cells.items, cells.count, row->args[j], parser->context);
        (*select)->height = MAX((*select)->height, row->height + AST_SELECT_HEIGHT);
    }
    *term = (AstTerm){.offset = (*select)->offset,
                      .values = {cells.items, rows.count, left->nargs, .is_in_list = true}};
    return STATUS_OK;
}

/* Here and below, *expr arrives as the left operand and leaves as the whole. */
static Status
parse_in(Parser *parser, int32_t offset, AstExpr **expr)
{
    AstExprs args = {0};
    AstSelect *select;

    if (!parser_accept(parser, TOKEN_OPEN)) {
        TRY(parse_table_as_select(parser, &select));
    } else if (parser_at_select(parser)) {
        TRY(parse_select(parser, &select));
        TRY(parser_expect(parser, TOKEN_CLOSE));
    } else {
        TRY_APPEND(args.items, args.count, *expr, parser->context);
        if (!parser_at(parser, TOKEN_CLOSE))
            TRY(parse_exprs(parser, &args));
        if (args.count == 2)
            TRY(parse_rest_of_subquery(parser, args.items[1]));
        TRY(parser_expect(parser, TOKEN_CLOSE));
        /* SQLite reads x IN ((SELECT ...)) as x IN (SELECT ...). */
        if (args.count == 2 && args.items[1]->kind == AST_SUBQUERY)
            select = args.items[1]->select;
        else if (args.count > 1 && (*expr)->kind == AST_ROW)
            TRY(select_listed_rows(parser, *expr, (AstExprs){args.items + 1, args.count - 1},
                                   &select));
        else
            return parser_make_node(parser, AST_IN_LIST, offset, args.items, args.count, expr);
    }
    TRY(parser_make_node(parser, AST_IN_SELECT, offset, expr, 1, expr));
    (*expr)->select = select;
    return raise_above(parser, *expr, select->height);
}

static Status
parse_between(Parser *parser, int32_t offset, AstExpr **expr)
{
    AstExpr *args[3] = {*expr};

    TRY(parse_above(parser, LEVEL_AND, &args[1]));
    TRY(parser_expect(parser, TOKEN_AND));
    TRY(parse_above(parser, LEVEL_EQUALITY, &args[2]));
    return parser_make_node(parser, AST_BETWEEN, offset, args, 3, expr);
}

static Status
parse_pattern_match(Parser *parser, int32_t offset, AstExpr **expr)
{
    static const char FUNCTIONS[][7] = {"like", "glob", "regexp", "match"};
    bool is_ilike = parser_accept_word(parser, "ILIKE"); /* LIKE ignores case already */
    uint32_t which = is_ilike ? 1 : parser_accept_one_of(parser, PATTERN_OPERATORS);
    AstExpr *args[3] = {NULL, *expr};
    uint32_t nargs = 2;

    if (which == 0)
        return FAIL_EXPECTING(parser, "IN, BETWEEN, LIKE, GLOB or NULL");
    TRY(parse_above(parser, LEVEL_EQUALITY, &args[0]));
    if (parser_accept(parser, TOKEN_ESCAPE))
        TRY(parse_above(parser, LEVEL_EQUALITY, &args[nargs++]));
    return (is_ilike ? parser_make_built_in : parser_make_call)(
        parser, FUNCTIONS[which - 1], offset, (AstExprs){args, nargs}, expr);
}

/* As in SQLite, -> and ->> are calls of functions with those names. */
static Status
parse_json_arrow(Parser *parser, int32_t offset, AstExpr **expr)
{
    const char *name = parser->token.end - offset == 2 ? "->" : "->>";
    AstExpr *args[2] = {*expr};

    parser_advance(parser);
    TRY(parse_above(parser, LEVEL_CONCAT, &args[1]));
    return parser_make_call(parser, name, offset, (AstExprs){args, 2}, expr);
}

static Status
parse_is(Parser *parser, int32_t offset, AstExpr **expr, bool *negated)
{
    AstExpr *args[2] = {*expr};

    if (parser_accept(parser, TOKEN_IS)) {
        *negated = parser_accept(parser, TOKEN_NOT);
        if (parser_accept(parser, TOKEN_DISTINCT)) {
            TRY(parser_expect(parser, TOKEN_FROM));
            *negated = !*negated;
        }
        TRY(parse_above(parser, LEVEL_EQUALITY, &args[1]));
    } else {
        *negated = !parser_at(parser, TOKEN_ISNULL);
        parser_advance(parser);
        TRY(parser_make_node(parser, AST_LITERAL, offset, NULL, 0, &args[1]));
        args[1]->literal = value_null();
    }
    return parser_make_node(parser, AST_IS, offset, args, 2, expr);
}

static Status
parse_irregular_infix(Parser *parser, AstExpr **expr)
{
    int32_t offset = parser->token.start;

    if (parser_at(parser, TOKEN_JSON_ARROW))
        return parse_json_arrow(parser, offset, expr);
    if (parser_accept(parser, TOKEN_DOUBLE_COLON))
        return parse_cast_target(parser, offset, false, expr);
    if (parser_accept(parser, TOKEN_COLLATE)) {
        TRY(parser_make_node(parser, AST_COLLATE, offset, expr, 1, expr));
        return parse_collation(parser, &(*expr)->collation);
    }
    bool negated = parser_accept(parser, TOKEN_NOT);

    if (parser_accept(parser, TOKEN_IN))
        TRY(parse_in(parser, offset, expr));
    else if (parser_accept(parser, TOKEN_BETWEEN))
        TRY(parse_between(parser, offset, expr));
    else if (negated ? parser_at(parser, TOKEN_NULL) : !parser_at(parser, TOKEN_WORD))
        TRY(parse_is(parser, offset, expr, &negated));
    else
        TRY(parse_pattern_match(parser, offset, expr));
    return negated ? parser_make_node(parser, AST_NOT, offset, expr, 1, expr) : STATUS_OK;
}

/* An expression whose operators all bind tighter than `floor`. */
static Status
parse_above(Parser *parser, Level floor, AstExpr **expr)
{
    TRY(parser_descend(parser, 1));
    TRY(parse_operand(parser, expr));
    for (;;) {
        struct Infix infix = INFIXES[parser->token.kind];
        int32_t offset = parser->token.start;
        AstExpr *args[2] = {*expr};

        if (parser_at(parser, TOKEN_WORD) &&
            (parser_at_one_of(parser, PATTERN_OPERATORS) || parser_at_keyword(parser, "ILIKE")))
            infix.level = LEVEL_EQUALITY;
        if (infix.level <= floor)
            break;
        if (infix.kind == IRREGULAR) {
            TRY(parse_irregular_infix(parser, expr));
            continue;
        }
        parser_advance(parser);
        TRY(parse_above(parser, infix.level, &args[1]));
        TRY(parser_make_node(parser, infix.kind, offset, args, 2, expr));
        (*expr)->arithmetic = infix.arithmetic;
    }
    parser->depth--;
    return STATUS_OK;
}

Status
parse_expr(Parser *parser, AstExpr **expr)
{
    return parse_above(parser, LEVEL_NONE, expr);
}
