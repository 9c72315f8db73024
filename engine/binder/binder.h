/*
 * The binder: from a syntax tree to a logical tree, under SQLite's rules for names.
 *
 * Each SELECT of a compound is bound in a Block, which holds the columns of its FROM. A name that
 * the block lacks is sought among its result aliases, and then in the blocks around it; one found
 * beyond the edge of a subquery becomes an argument of that subquery, so a subquery's tree never
 * points outside itself.
 *
 * A view is bound afresh wherever it is named, and so is an alias.
 */
#pragma once

#include "engine/binder/operand.h"
#include "engine/parser/lookup.h"
#include "engine/planner/planner.h"

typedef struct Output {
    Operand operand;       /* its expression is a Column, once the relation is complete */
    const char *name;      /* as sqlite3_column_name() */
    const char *seen_as;   /* by a query around it */
    const char *alias;     /* what a name in ORDER BY may mean; NULL if nothing */
    const AstExpr *syntax; /* NULL if it comes from a star */

    /* A compound compares by it, but a query around it sees only the first term's. */
    bool collation_from_later_term;
    bool has_mixed_affinity; /* some term of its compound has another */
} Output;

/* A bound SELECT. */
typedef struct Relation {
    Node *root;
    Output *outputs;
    uint32_t noutputs;
    Operand last_term; /* the first column as the last SELECT of a compound describes it */
} Relation;

/* A view or common table expression that is being expanded. */
typedef struct Expansion {
    const struct Expansion *outer;
    const AstSelect *select;
} Expansion;

typedef struct KnownFile KnownFile;

typedef struct Binder {
    MemoryContext *memory;
    const PlanRequest *request; /* NULL for an expression over one row */
    const char *place;          /* where such an expression stands */
    Error *err;

    TableSlot *tables;
    uint32_t ntables;
    KnownFile *files;
    const char *notice;
    uint32_t nsources, nsubqueries, nvolatile, nlets;

    const Expansion *expansions;
    AstSchema schema; /* in which a bare table name is sought */
    uint32_t depth;   /* of the binder's own recursion */
    uint32_t nselects;
    uint32_t clock; /* ticks whenever a name is found */
} Binder;

/* A name that FROM offers. */
typedef struct Field {
    const char *name;
    const char *title;       /* names a result column that is just this field */
    const char *table;       /* or NULL */
    const char *group_alias; /* of the parentheses around its table, or NULL */
    AstSchema schema;        /* of its table or view; AST_SCHEMA_ANY if it is in none */
    Operand qualified;
    Operand unqualified; /* differs after a RIGHT or FULL JOIN with USING */
    uint32_t source;     /* its place in FROM */
    uint32_t merged_by;  /* the first source whose USING made it stand for both sides; or 0 */
    bool is_merged;      /* into an earlier field by USING, so it needs its table's name */
    bool is_rowid;       /* hidden, and found only if no column is */
    bool is_series;      /* answers to its table's name too */
} Field;

/* A subquery while it is being bound. */
typedef struct Frame {
    struct Frame *parent;
    Nested *nested;
    Exprs arguments;
} Frame;

typedef struct CteScope CteScope;

/* What a SELECT sees around it. */
typedef struct Surroundings {
    struct Block *outer;
    Frame *frame;
    CteScope *ctes;
} Surroundings;

/* What the clause that is being bound may use. */
typedef enum Allowed {
    ALLOW_ALIASES = 1 << 0,
    ALLOW_AGGREGATES = 1 << 1,
    ALLOW_WINDOWS = 1 << 2,
} Allowed;

typedef struct Block {
    Binder *binder;
    Surroundings around;
    const AstTerm *term;
    uint32_t allowed;
    bool is_complete; /* its tree is made, so expressions are only compared with its own */

    Field *fields;
    uint32_t nfields;
    Lookup fields_by_name;
    bool has_series;
    Node *first_scan;

    Output *outputs; /* over the fields, before any grouping */
    uint32_t noutputs;
    Lookup outputs_by_alias, outputs_by_expr;
    Node *aggregate; /* NULL until something needs it */
    Columns calls;   /* aggregate and window calls alike */
    Lookup calls_by_inputs;
    Node **windows;
    uint32_t nwindows;

    uint32_t last_use;      /* the binder's clock when a name was last found here */
    uint32_t last_source;   /* the rightmost source that a name was found in */
    uint32_t nested_height; /* of its tallest subquery */
} Block;

#define BIND_FAIL(block, offset, ...) FAIL_AT((block)->binder->err, offset, __VA_ARGS__)

static inline Column *
relation_column(const Relation *relation, uint32_t index)
{
    return column_of(relation->outputs[index].operand.expr);
}

static inline bool
keeps_right_rows(AstJoinKind kind)
{
    return kind == AST_JOIN_RIGHT || kind == AST_JOIN_FULL;
}

static inline const char *
source_alias(const AstSource *source)
{
    return source->alias != NULL ? source->alias : source->name.text;
}

/* names.c */
Status bind_name(Block *block, const AstExpr *syntax, Operand *result, const Field **field);
const Field *block_find_field(Block *block, const AstColumnName *name);
bool name_is_truth(Block *block, const AstExpr *syntax, bool *truth);
Status block_add_field(Block *block, Field field);
Status block_index_fields(Block *block);
Status block_add_output(Block *block, Output output, int32_t offset);
uint32_t block_find_output(const Block *block, const Expr *expr);
uint32_t block_find_alias(const Block *block, const char *name, bool from_stars_too);
bool field_is_of_table(const Field *field, const char *table);
Status block_import(Block *block, const Block *owner, const Expr **expr);
Block *block_used_since(Block *block, uint32_t clock);
void relation_use_column_titles(Relation *relation);
Status relation_make_names_unique(Binder *binder, Relation *relation);

/* bind_expr.c */
Status binder_descend(Binder *binder, int32_t offset);
Status bind_expr(Block *block, const AstExpr *syntax, Operand *result);
Status bind_into(Block *block, const AstExpr *syntax, Exprs *list);
Status bind_key_into(Block *block, const AstExpr *syntax, Exprs *list);
Status bind_without_columns(const Block *block, const AstExpr *syntax, const Expr **expr);

/* bind_call.c */
Status bind_call(Block *block, const AstExpr *syntax, Operand *result);
Status bind_function(Block *block, const char *name, const AstExpr *syntax, Operand *result);

/* bind_aggregate.c */
Status bind_aggregate(Block *block, const AstExpr *syntax, Call call, Operand *result);
Status bind_window(Block *block, const AstExpr *syntax, Call call, Operand *result);
Status block_need_aggregate(Block *block);
Status block_rewrite_grouped(Block *block, Exprs results, Exprs having);

/* bind_from.c */
Status bind_from(Block *block, AstSources sources, Node **root);
Status bind_join_conditions(Block *block, AstSources sources, Node *root, Exprs *where);

/* bind_source.c */
Status bind_source(Block *block, const AstSource *source, uint32_t position, Node **root);
Status binder_need_table(Binder *binder, TableSlot slot, uint32_t *index);
Status block_add_table(Block *block, const Definition *table, const char *alias, uint32_t position,
                       Node **scan);
Status block_add_column(Block *block, Column *column, const ColumnDef *definition, Field field);

/* bind_series.c */
Status bind_series(Block *block, const AstSource *source, uint32_t position, Node **root);
Status series_move_to_from(MemoryContext *memory, const AstTerm **term);
Status series_read_bounds(Block *block, AstSources from, const AstExpr **where);

/* bind_file.c */
Status bind_file(Block *block, const AstSource *source, uint32_t position, Node **root);

/* bind_cte.c */
Status cte_scope_open(Binder *binder, AstWith with, Surroundings *around);
Status bind_cte(Block *block, const AstSource *source, Relation *relation, bool *found);
void relation_rename(Relation *relation, AstNames names);

/* bind_term.c */
Status bind_term(Block *block, AstOrder order, Relation *relation);

Status order_term_ordinal(Block *block, const AstExpr *syntax, const char *clause, uint32_t place,
                          uint32_t *output);
uint32_t order_term_alias(const Block *block, const AstExpr *syntax);
Collation order_term_collation(const AstExpr *syntax, const Operand *operand);
const AstExpr *skip_collate(const AstExpr *syntax);
const char *ordinal_suffix(uint32_t number);
Status relation_distinct(Binder *binder, Relation *relation, Exprs carried);

/* bind_select.c */
Status bind_select(Binder *binder, Surroundings around, const AstSelect *select,
                   Relation *relation);
Status bind_terms(Binder *binder, Surroundings around, const AstSelect *select, uint32_t from,
                  uint32_t to, Block *blocks, Relation *relation);
Status bind_compound_order(Block *blocks, const AstSelect *select, const Relation *relation,
                           Exprs *keys);
Status bind_limit(Binder *binder, Surroundings around, const AstSelect *select, Relation *relation);
Status relation_append(Binder *binder, Node *node, Relation *relation, const Relation *next,
                       const AstTerm *term);
void output_unite(Output *output, const Operand *next);
