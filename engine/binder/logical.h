/*
 * The logical tree: what a query computes, before anybody has decided how.
 *
 * A column is an object, not a position. Exactly one node defines it, and every node above can see
 * it, unless an aggregate, an append or a recursion lies between. So moving a filter or reordering
 * joins renumbers nothing, and no node says what it emits: lowering works that out from what is
 * used.
 *
 * Expressions are those of exec/expr/expr.h, with two differences. An EXPR_COLUMN is the first
 * member of a Column, and the `subquery` of an EXPR_SUBQUERY is the first member of a Nested.
 * Expressions never change and may be shared, except that a Nested stands in one place only.
 *
 * A function that returns a pointer returns NULL when memory is refused, or when it is given a NULL
 * operand, so a chain of them needs one check at its end.
 */
#pragma once

#include "engine/catalog/catalog.h"
#include "exec/plan.h"

/* Of one join: a set of its tables fits in a word. */
#define MAX_JOINED 64

typedef struct Node Node;

typedef struct Exprs {
    const Expr **items;
    uint32_t count;
} Exprs;

/* An aggregate or window call. Its column's inputs are the arguments, then the ORDER BY keys. */
typedef struct Call {
    const AggregateFunction *aggregate;
    const WindowFunction *window;
    const AstCall *syntax;
    const AstWindow *frame; /* of a call with OVER */
    uint32_t nargs;
    Collation collation;
} Call;

/* After those come these three, each NULL if absent. */
typedef enum CallExtra { CALL_FILTER, CALL_FRAME_START, CALL_FRAME_END, CALL_NEXTRAS } CallExtra;

typedef struct Column {
    Expr expr;          /* the one reference to it */
    Node *source;       /* NULL for a value of an enclosing query: see Nested */
    Exprs inputs;       /* what its source computes it from: usually one expression */
    const Call *call;   /* or NULL */
    const char *table;  /* qualifies its name in EXPLAIN; may be NULL */
    uint32_t index;     /* in its table or stored result; for an outer value, its parameter */
    uint32_t stored_at; /* of a reader's column: its place among those that are stored */
    bool is_key;        /* of an aggregate, whose other columns are calls or bare */
    bool is_named;      /* the query mentions it */
    double distinct;    /* estimated by the optimiser */

    /* Scratch, for whichever pass is running. */
    const Expr *replacement; /* NULL between uses; see expr_substitute() */
    uint32_t uses, position;
} Column;

typedef struct Columns {
    Column **items;
    uint32_t count;
} Columns;

/* A subquery in an expression. It sees argument i of that expression as the column outer[i]. */
typedef struct Nested {
    Subquery subquery; /* the binder sets its kind; lowering, the rest */
    const AstSelect *syntax;
    Node *root;
    Column *output; /* NULL for EXISTS */
    Columns outer;
} Nested;

/* A common table expression that several nodes may read. It names no outer value. */
typedef struct Stored {
    const char *name;
    Node *root;
    Columns outputs;
    Node **readers;
    uint32_t nreaders;
    bool must_store; /* AS MATERIALIZED */
    bool is_optimised;
    const Plan *plan; /* once lowered */
    uint32_t shared;
} Stored;

typedef enum NodeKind {
    NODE_SCAN, /* `exprs` are conditions that every row meets */
    NODE_FILE,
    NODE_SERIES,     /* `exprs` are start, stop and perhaps step */
    NODE_VALUES,     /* each column has an input for each row */
    NODE_STORED,     /* reads `stored` */
    NODE_WORK_TABLE, /* reads the rows that `recursion` is working on */
    NODE_FILTER,     /* `exprs` are conditions */
    NODE_MAP,        /* adds columns */
    NODE_JOIN,       /* `exprs` are conditions; a JOIN_MARK defines one column */
    NODE_AGGREGATE,
    NODE_WINDOW,    /* `exprs` are the partition's keys, then those of `order` */
    NODE_SORT,      /* `exprs` are the keys of `order` */
    NODE_LIMIT,     /* `exprs` are LIMIT and OFFSET, each NULL if absent */
    NODE_APPEND,    /* each column has a column of each input as its inputs */
    NODE_RECURSION, /* likewise; `exprs` are the keys of `order`, then any for UNION */
} NodeKind;

struct Node {
    NodeKind kind;
    uint32_t ninputs;
    Node **inputs;
    Exprs exprs;
    Columns columns; /* those that it defines */
    AstOrder order;  /* for the directions alone */
    const char *name;
    uint32_t height;
    union {
        struct {
            uint32_t slot;
            const Definition *definition;
            const Table *data; /* NULL for a system view */
        } scan;
        struct {
            JoinKind kind;
            bool null_aware; /* the mark is the value of IN; the only condition is its equality */
        } join;
        uint32_t nrows;    /* of VALUES */
        uint64_t max_rank; /* of a window, as in WindowPlan */
        const struct CsvInference *file;
        Stored *stored;
        const Node *recursion;
    };

    double rows;      /* estimated by the optimiser */
    uint32_t mark;    /* scratch; see node_mark() */
    uint32_t plan_id; /* of a recursion, once lowered */
};

static inline Column *
column_of(const Expr *expr)
{
    assert(expr->kind == EXPR_COLUMN);
    return (Column *)expr;
}

static inline const Expr *
column_expr(const Column *column)
{
    return column != NULL ? &column->expr : NULL;
}

static inline Nested *
nested_of(const Expr *expr)
{
    assert(expr->kind == EXPR_SUBQUERY);
    return (Nested *)expr->subquery;
}

static inline const Expr **
call_extras(const Column *column)
{
    return column->inputs.items + column->inputs.count - CALL_NEXTRAS;
}

Status exprs_add(MemoryContext *memory, Exprs *exprs, const Expr *expr);
Status columns_add(MemoryContext *memory, Columns *columns, Column *column);

Node *node_leaf(MemoryContext *memory, NodeKind kind);
Node *node_above(MemoryContext *memory, NodeKind kind, Node *input);
Node *node_join(MemoryContext *memory, JoinKind kind, Node *left, Node *right, Exprs conditions);
Status node_add_input(MemoryContext *memory, Node *node, Node *input);

/* `input` itself if there are no conditions. */
Node *node_filter(MemoryContext *memory, Node *input, Exprs conditions);

/* A new column of `source`, without inputs. `name` and `source` may be NULL. */
Column *column_new(MemoryContext *memory, Node *source, const char *name);

/* A new column that `source` computes from one expression. */
Column *column_computed(MemoryContext *memory, Node *source, const char *name, const Expr *input);

/* Set `mark` throughout a tree, after which a column's source tells whether it comes from there. */
void node_mark(Node *node, uint32_t mark);

/* The ExprTraits of a node's own expressions, and of those of its whole tree. */
uint32_t node_traits(const Node *node);
uint32_t tree_traits(const Node *node);

void tree_forget_replacements(const Node *node);

/* Whether they agree in everything but their expressions. */
bool orders_alike(AstOrder a, AstOrder b);
bool calls_alike(const Call *a, const Call *b);
