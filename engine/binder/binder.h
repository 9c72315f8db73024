/*
 * The binder: from a syntax tree to a logical tree, under SQLite's rules for names.
 *
 * bind_select() is the way in. Each term of a compound SELECT is bound in a QueryBlock: first FROM,
 * which gives the block its fields, then the other clauses, whose nodes bind_term() stacks on top.
 *
 * A name that the block's fields lack is sought among its result aliases, and then in the blocks
 * around it. One found beyond the edge of a subquery becomes an argument of that subquery, so a
 * subquery's tree never points outside itself. In
 *
 *     SELECT (SELECT max(b.y) FROM b WHERE b.k = a.k) FROM a
 *
 * the subquery has the one argument a.k, and its filter compares b.k with an outer value: a column
 * that no node defines.
 *
 * A view is bound afresh wherever it is named, and so is an alias.
 */
#pragma once

#include "engine/binder/operand.h"
#include "engine/logical/request.h"
#include "storage/util/lookup.h"

/* A result column of a SELECT. */
typedef struct BoundOutput {
    Operand operand;       /* its expression is a LogicalColumn, once the relation is complete */
    const char *name;      /* as sqlite3_column_name() */
    const char *seen_as;   /* its name in a query around it */
    const char *alias;     /* what a name in ORDER BY may mean; NULL if nothing */
    const AstExpr *syntax; /* NULL if it comes from a star */

    /* The compound compares by that collation, but a query around it sees only the first term's. */
    bool collation_from_later_term;
    bool has_mixed_affinity; /* the terms of its compound differ in affinity */
} BoundOutput;

/* A bound SELECT. */
typedef struct BoundRelation {
    LogicalNode *root;
    BoundOutput *outputs;
    uint32_t noutputs;
    const BoundOutput *last_term; /* the columns as the last SELECT of a compound describes them */
} BoundRelation;

/* The views that are being expanded, innermost first, so that a circular one is caught. */
typedef struct Expansion {
    const struct Expansion *outer;
    const Definition *view;
} Expansion;

typedef struct Binder {
    MemoryContext *memory;
    const PlanRequest *request; /* NULL for an expression over one row */
    const char *place;          /* where such an expression stands, for messages */
    HostFunctions *host;
    Error *err;

    TableSlot *tables;
    uint32_t ntables;
    const Source **listed_sources; /* those with a begin() or a notice */
    uint32_t nlisted_sources;
    KnownFile *files;
    const char **unknown_collations; /* the error for each; see COLLATE_UNKNOWN */
    uint32_t nunknown_collations;
    const char *notice;
    uint32_t date_traps; /* the kinds that the notice tells of already */
    uint32_t nsources, nsubqueries, nvolatile, nlets;
    bool tells_zeros_apart; /* some call may give one result for 0.0 and another for -0.0 */

    const Expansion *expansions;
    const char *view_schema; /* within a view outside temp, whose tables are all in its schema */
    uint32_t depth;          /* of the binder's own recursion */
    uint32_t nselects;
    uint32_t clock; /* counts the names found so far; see block_used_since() */
} Binder;

/* A name that FROM offers. */
typedef struct FromField {
    const char *name;
    const char *title;       /* names a result column that is just this field */
    const char *table;       /* or NULL */
    const char *group_alias; /* of the parentheses around its table, or NULL */
    const char *schema;      /* of its table or view, or NULL */
    Operand qualified;
    Operand unqualified;   /* differs after a RIGHT or FULL JOIN with USING */
    uint32_t source;       /* its place in FROM */
    uint32_t merged_by;    /* the first source whose USING made it stand for both sides; or 0 */
    bool is_merged;        /* into an earlier field by USING, so it needs its table's name */
    bool is_hidden;        /* from * and from NATURAL, and found only if no other column is */
    bool is_rowid;         /* hidden, and found by any name of a rowid */
    bool is_single_column; /* of its table function, so it answers to the table's name too */
} FromField;

/* A subquery while it is being bound, and the outer values that it has asked for so far. */
typedef struct SubqueryFrame {
    struct SubqueryFrame *parent;
    NestedQuery *nested;
    Exprs arguments;
} SubqueryFrame;

typedef struct CteScope CteScope;

/* What a SELECT sees around it. */
typedef struct Surroundings {
    struct QueryBlock *outer;
    SubqueryFrame *frame;
    CteScope *ctes;
} Surroundings;

/* What the clause that is being bound may use. */
typedef enum Allowed {
    ALLOW_ALIASES = 1 << 0,
    ALLOW_AGGREGATES = 1 << 1,
    ALLOW_WINDOWS = 1 << 2,
} Allowed;

/* One SELECT ... FROM ... WHERE, while it is being bound. */
typedef struct QueryBlock {
    Binder *binder;
    Surroundings around;
    const AstTerm *term;
    uint32_t allowed; /* a set of Allowed */
    bool is_complete; /* its tree is made, so expressions are only compared with its own */

    FromField *fields;
    uint32_t nfields;
    Lookup fields_by_name;
    bool has_single_column;
    LogicalNode *first_scan;
    KnownFile **files; /* that its FROM names */
    uint32_t nfiles;
    LogicalNode *assigned_rows; /* a map for the subqueries of SET (a, b) = (SELECT ...); or NULL */

    BoundOutput *outputs; /* over the fields, before any grouping */
    uint32_t noutputs;
    Lookup outputs_by_alias, outputs_by_expr;
    LogicalNode *aggregate; /* NULL until something needs it */
    Columns calls;          /* aggregate and window calls alike */
    Lookup calls_by_inputs;
    LogicalNode **windows;
    uint32_t nwindows;

    uint32_t last_use;      /* the binder's clock when a name was last found here */
    uint32_t last_source;   /* the rightmost source that a name was found in */
    uint32_t nested_height; /* of its tallest subquery */
} QueryBlock;

/* A row value, or a plain value as a row of one field. */
typedef struct RowOperand {
    Operand *fields;
    uint32_t count;
} RowOperand;

/* EXPR_LETs, one inside another, that await their body. It starts zeroed. */
typedef struct Lets {
    Expr *outermost, *innermost;
} Lets;

/* A grouping set: bit i stands for key i of the block's aggregate. */
typedef uint64_t KeySet;
#define MAX_SET_KEYS 64

typedef struct KeySets {
    KeySet *items;
    uint32_t count;
} KeySets;

#define BIND_FAIL(block, offset, ...) FAIL_AT((block)->binder->err, offset, __VA_ARGS__)

static inline LogicalColumn *
relation_column(const BoundRelation *relation, uint32_t index)
{
    return column_of(relation->outputs[index].operand.expr);
}

static inline bool
keeps_right_rows(AstJoinKind kind)
{
    return kind == AST_JOIN_RIGHT || kind == AST_JOIN_FULL;
}

/* A view of a SQLite file can name nothing outside that file, so it is the innermost one or none.
 */
static inline bool
binder_is_in_listed_view(const Binder *binder)
{
    return binder->expansions != NULL && binder->expansions->view->listed != NULL;
}

static inline const char *
source_alias(const AstSource *source)
{
    return source->alias != NULL ? source->alias : source->name.text;
}

/* names.c */
Status bind_name(QueryBlock *block, const AstExpr *syntax, Operand *result,
                 const FromField **field);
const FromField *block_find_field(QueryBlock *block, const AstColumnName *name);
bool name_is_truth(QueryBlock *block, const AstExpr *syntax, bool *truth);
Status block_add_field(QueryBlock *block, FromField field);
Status block_index_fields(QueryBlock *block);
Status block_add_output(QueryBlock *block, BoundOutput output, int32_t offset);
uint32_t block_find_output(const QueryBlock *block, const Expr *expr);
uint32_t block_find_alias(const QueryBlock *block, const char *name, bool from_stars_too);
bool field_is_of_table(const FromField *field, const char *table);
Status block_import(QueryBlock *block, const QueryBlock *owner, const Expr **expr);
QueryBlock *block_used_since(QueryBlock *block, uint32_t clock);
void relation_use_column_titles(BoundRelation *relation);
Status relation_make_names_unique(Binder *binder, BoundRelation *relation);

/* bind_expr.c */
Status binder_add_notice(Binder *binder, const char *notice);
Status binder_descend(Binder *binder, int32_t offset);
Status bind_literal(QueryBlock *block, Value value, Operand *result);
Status bind_expr(QueryBlock *block, const AstExpr *syntax, Operand *result);
Status bind_part(QueryBlock *block, const AstExpr *syntax, Operand *result, Operand *part);
Status bind_into(QueryBlock *block, const AstExpr *syntax, Exprs *list);
Status bind_key_into(QueryBlock *block, const AstExpr *syntax, Exprs *list);
Status bind_without_columns(const QueryBlock *block, const AstExpr *syntax, const Expr **expr);

/* bind_comparison.c */
Status bind_comparison(QueryBlock *block, const AstExpr *syntax, Comparison comparison,
                       Operand *result);
Status bind_between(QueryBlock *block, const AstExpr *syntax, Operand *result);
Status bind_case(QueryBlock *block, const AstExpr *syntax, Operand *result);

/* As bind_part(). What uses the fields must be the body of `lets`. */
Status bind_row(QueryBlock *block, const AstExpr *syntax, Operand *result, Lets *lets,
                RowOperand *row);
const Expr *lets_around(Lets lets, const Expr *body);

/* bind_subquery.c */
Status bind_exists(QueryBlock *block, const AstExpr *syntax, Operand *result);
Status bind_in_select(QueryBlock *block, const AstExpr *syntax, Operand *result);
Status bind_scalar_subquery(QueryBlock *block, const AstExpr *syntax, Operand *result);
Status bind_row_field(QueryBlock *block, const AstExpr *syntax, Operand *result);

/* If the row has several fields, *subquery packs them, and the caller sets their expressions. */
Status bind_first_row(QueryBlock *block, const AstExpr *syntax, const Expr **subquery,
                      RowOperand *row);

/* bind_call.c */
const char *special_form_name_at(uint32_t index); /* NULL past the last */
const char *aggregate_form_name_at(uint32_t index);
bool call_is_to_host(const Binder *binder, const AstExpr *syntax);
Status check_scalar_syntax(QueryBlock *block, const AstExpr *syntax);
Status bind_call(QueryBlock *block, const AstExpr *syntax, Operand *result);
Status bind_function(QueryBlock *block, const char *name, const AstExpr *syntax, Operand *result);

/* date_traps.c: add a notice if a date, which is only text, is treated as more. */
Status date_traps_check_expr(Binder *binder, const Expr *expr);
Status date_traps_check_comparison(Binder *binder, Comparison comparison, const Expr *left,
                                   const Expr *right);

/* bind_aggregate.c */
Status bind_aggregate(QueryBlock *block, const AstExpr *syntax, LogicalCall call, Operand *result);
Status bind_window(QueryBlock *block, const AstExpr *syntax, LogicalCall call, Operand *result);
Status block_need_aggregate(QueryBlock *block);
Status block_rewrite_grouped(QueryBlock *block, Exprs results, Exprs having);

/* grouping/group_by.c */
Status bind_group_by(QueryBlock *block, KeySets *sets);

/* grouping/sets.c */
Status bind_grouping(QueryBlock *block, const AstExpr *syntax, Operand *result);
bool aggregate_calls_grouping(const LogicalNode *aggregate);
Status append_grouping_sets(Binder *binder, const LogicalNode *aggregate, LogicalNode *rows,
                            KeySets sets, LogicalNode *append);

/* bind_from.c */
Status bind_from(QueryBlock *block, AstSources sources, LogicalNode **root);
Status bind_join_conditions(QueryBlock *block, AstSources sources, LogicalNode *root, Exprs *where);

/* bind_source.c */
Status bind_source(QueryBlock *block, const AstSource *source, uint32_t position,
                   LogicalNode **root);
Status binder_need_table(Binder *binder, TableSlot slot, uint32_t *index);
Status block_add_table(QueryBlock *block, const Definition *table, const char *alias,
                       uint32_t position, LogicalNode **scan);
Status block_add_column(QueryBlock *block, LogicalColumn *column, const ColumnDef *definition,
                        FromField field);

/* bind_listed.c */
Status bind_listed_table(QueryBlock *block, const AstSource *syntax, const CatalogEntry *entry,
                         uint32_t position, LogicalNode **root);
Status parse_listed_view(Binder *binder, const Definition *view, const AstCreate **syntax);

/* bind_table_function.c */
Status block_add_source_node(QueryBlock *block, const Source *source, FromField field,
                             LogicalNode **root);
Status bind_table_function(QueryBlock *block, const AstSource *syntax, uint32_t position,
                           LogicalNode **root);
Status bind_file(QueryBlock *block, const AstSource *syntax, uint32_t position, LogicalNode **root);
Status bind_system_view(QueryBlock *block, const AstSource *syntax, AstObjectName name,
                        uint32_t position, LogicalNode **root);
void block_needs_all_columns(const QueryBlock *block);
Status binder_confirm_files(Binder *binder, const LogicalNode *root, bool *must_bind_again);
bool files_await_confirmation(const KnownFile *files);
Status files_confirm(const PlanRequest *request, KnownFile *files, bool *has_changed, Error *err);

/* single_column.c */
bool is_single_column_function(const char *name);
Status move_function_to_from(MemoryContext *memory, const AstTerm **term);
Status read_bounds_as_numbers(QueryBlock *block, AstSources from, const AstExpr **where);

/* bind_cte.c */
Status cte_scope_open(Binder *binder, AstWith with, Surroundings *around);
Status bind_cte(QueryBlock *block, const AstSource *source, BoundRelation *relation, bool *found);
void relation_rename(BoundRelation *relation, AstNames names);

/* bind_term.c */
Status bind_result_columns(QueryBlock *block, AstResultColumns columns);
Status bind_term(QueryBlock *block, AstOrder order, BoundRelation *relation);

Status order_term_ordinal(QueryBlock *block, const AstExpr *syntax, const char *clause,
                          uint32_t place, uint32_t *output);
uint32_t order_term_alias(const QueryBlock *block, const AstExpr *syntax);
Collation order_term_collation(const AstExpr *syntax, const Operand *operand);
const AstExpr *skip_collate(const AstExpr *syntax);
const char *ordinal_suffix(uint32_t number);
Status relation_distinct(Binder *binder, BoundRelation *relation, Exprs carried);

/* bind_select.c */
Status binder_count_select(Binder *binder, const AstTerm *term);
Status bind_select(Binder *binder, Surroundings around, const AstSelect *select,
                   BoundRelation *relation);
Status bind_terms(Binder *binder, Surroundings around, const AstSelect *select, uint32_t from,
                  uint32_t to, QueryBlock *blocks, BoundRelation *relation);
Status bind_compound_order(QueryBlock *blocks, const AstSelect *select,
                           const BoundRelation *relation, Exprs *keys);
Status bind_limit(Binder *binder, Surroundings around, const AstSelect *select,
                  BoundRelation *relation);
Status relation_append(Binder *binder, LogicalNode *node, BoundRelation *relation,
                       const BoundRelation *next, const AstTerm *term);
void output_unite(BoundOutput *output, const Operand *next);
