/*
 * What the parts of the parser share: its state, and the small verbs that test and demand tokens.
 *
 * The parser is recursive descent with one token of lookahead, and a peek where a word may be a
 * keyword or a name. A parse_ function starts on its first token and stops on the token after its
 * last. It fills in memory that arrives zeroed.
 */
#pragma once

#include "engine/parser/parser.h"
#include "storage/util/lookup.h"

typedef struct Parser {
    MemoryContext *context;
    Error *err;
    SqlText sql;
    Token token;
    int32_t previous_end; /* of the token before it */
    uint32_t depth;       /* of the recursion */
    uint32_t tallest;     /* the greatest height among the nodes of the current select or call */
    uint32_t nparameters;
    AstName *named; /* parameters with a name, whose `offset` holds their number */
    uint32_t nnamed;
    Lookup named_lookup;
    AstNames schemas; /* that tables in FROM have been qualified with */
} Parser;

void parser_advance(Parser *parser);
Token parser_peek(const Parser *parser);

static inline bool
parser_at(const Parser *parser, TokenKind kind)
{
    return parser->token.kind == kind;
}

bool parser_accept(Parser *parser, TokenKind kind);
Status parser_expect(Parser *parser, TokenKind kind);

/* The same for a keyword that is not reserved, given in capitals. */
bool parser_at_word(const Parser *parser, const char *word);
bool parser_accept_word(Parser *parser, const char *word);
Status parser_expect_word(Parser *parser, const char *word);

/* Which of the space-separated `words` the token is, counted from 1; or 0. */
uint32_t parser_at_one_of(const Parser *parser, const char *words);
uint32_t parser_accept_one_of(Parser *parser, const char *words);

void parser_report_unexpected(Parser *parser, const char *expected);
void parser_report_refusal(Parser *parser, const char *feature);

/* Fail at the current token. `feature` is a plural, such as "triggers". */
#define FAIL_EXPECTING(parser, expected) (parser_report_unexpected(parser, expected), STATUS_ERROR)
#define REFUSE(parser, feature) (parser_report_refusal(parser, feature), STATUS_ERROR)

/* The depth guard. A caller takes `levels` off parser->depth again when it is done. */
Status parser_descend(Parser *parser, uint32_t levels);

/* Record the height of a finished node, or fail if it is too great. */
Status parser_note_height(Parser *parser, uint32_t height, int32_t offset);

/* A copy of the text from `start` to the end of the last token taken. */
Status parser_copy_since(Parser *parser, int32_t start, const char **text);

/* Take the token, whatever it is, as unquoted text. */
Status parser_take_text(Parser *parser, AstName *name);

bool parser_at_name(const Parser *parser);
Status parse_name(Parser *parser, AstName *name);
Status parse_names(Parser *parser, AstNames *names); /* in parentheses */
Status parse_object_name(Parser *parser, AstObjectName *name);

/* parse_literal.c */
Status parse_literal(Parser *parser, Value *value); /* a number, string, blob or NULL */
Status parser_number_value(Parser *parser, Token number, bool negated, Value *value);
Status parse_parameter(Parser *parser, uint32_t *index);
Status parse_option_value(Parser *parser, Value *value);

/* parse_expr.c. `args` may be `expr` itself, which is then wrapped. */
Status parser_make_node(Parser *parser, AstExprKind kind, int32_t offset, AstExpr *const *args,
                        uint32_t nargs, AstExpr **expr);
Status parser_make_call(Parser *parser, const char *name, int32_t offset, AstExprs args,
                        AstExpr **expr);
Status parse_expr(Parser *parser, AstExpr **expr);
Status parse_exprs(Parser *parser, AstExprs *exprs);       /* one or more, added to the list */
Status parse_grouping(Parser *parser, AstExprs *elements); /* after GROUP BY */
Status parse_operand(Parser *parser, AstExpr **expr);
Status parse_type(Parser *parser, const char **type);
Status parse_collation(Parser *parser, Collation *collation);

/* parse_shorthand.c */
Status parser_make_built_in(Parser *parser, const char *name, int32_t offset, AstExprs args,
                            AstExpr **expr);
Status parse_cast_target(Parser *parser, int32_t offset, bool is_try, AstExpr **expr);
Status parse_extract(Parser *parser, int32_t offset, AstExpr **expr);
Status parse_within_group(Parser *parser, AstCall *call, AstExprs *args); /* if it is there */

/* parse_select.c */
bool parser_at_select(const Parser *parser);
Status parse_select(Parser *parser, AstSelect **select);

/* If UNION or the like follows *select, which was in parentheses, parse the rest of that. */
Status parse_rest_of_compound(Parser *parser, AstSelect **select);
Status parse_with(Parser *parser, AstWith *with); /* if it is there */
Status parse_result_columns(Parser *parser, AstResultColumns *columns);
Status parse_order(Parser *parser, AstOrder *order);
Status parse_order_by(Parser *parser, AstOrder *order); /* if it is there */
Status parse_window(Parser *parser, AstWindow *window); /* in parentheses */

/* parse_from.c */
Status parse_alias(Parser *parser, const char **alias); /* if it is there */
Status parse_sources(Parser *parser, AstSources *sources);
Status parse_table_as_select(Parser *parser, AstSelect **select);
Status parse_index_hint(Parser *parser); /* if it is there */
bool parser_at_window_clause(const Parser *parser);

/* Whether the token is `word` before an expression, and so not an alias as in SQLite. */
bool parser_at_keyword(const Parser *parser, const char *word);

/* parse_change.c: whatever may follow WITH, a query included */
Status parse_data_statement(Parser *parser, AstStatement *statement);

/* parse_schema.c; each starts after its first keyword */
Status parse_create(Parser *parser, AstCreate *create);
Status parse_drop(Parser *parser, AstDrop *drop);
Status parse_alter(Parser *parser, AstAlter *alter);
Status parse_conflict_action(Parser *parser, Conflict *conflict);
bool parser_at_generated_always(const Parser *parser);
