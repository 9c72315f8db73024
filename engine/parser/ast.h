/*
 * The syntax tree: what a statement says, before any name is looked up.
 *
 * A tree lives in the context that it was parsed into and does not point into the SQL text. Nobody
 * changes it afterwards, so a view's tree is shared by every statement that reads the view.
 *
 * Names are unquoted, end in a NUL and keep their case; compare them with name_equal(). Whatever
 * is optional is NULL or empty when absent. An offset is a byte of the parsed text, for carets.
 *
 * The parser bounds the height of a tree, subqueries included, so a walk may recurse freely. Only
 * the expansion of views and common table expressions needs a guard of its own.
 */
#pragma once

#include "engine/parser/name.h"
#include "shm/context.h"
#include "storage/value/value.h"

#define AST_MAX_HEIGHT 1000
#define AST_MAX_COLUMNS 2000
#define AST_MAX_COMPOUND_TERMS 500
#define AST_MAX_PARAMETERS 250000

/* A subquery takes far more stack than an operator in every later walk, so it counts as ten. */
#define AST_SELECT_HEIGHT 10

typedef struct AstExpr AstExpr;
typedef struct AstSelect AstSelect;
typedef struct AstStatement AstStatement;

typedef struct AstName {
    const char *text;
    int32_t offset;
} AstName;

typedef struct AstNames {
    AstName *items;
    uint32_t count;
} AstNames;

typedef struct AstExprs {
    AstExpr **items;
    uint32_t count;
} AstExprs;

/* The two schemas that ATTACH does not name. */
#define SCHEMA_MAIN "main"
#define SCHEMA_TEMP "temp"

static inline bool
schema_is_temp(const char *schema)
{
    return schema != NULL && name_equal(schema, SCHEMA_TEMP);
}

/* The name of a table, view or index. */
typedef struct AstObjectName {
    const char *text;
    int32_t offset;
    const char *schema; /* that it was qualified with */
} AstObjectName;

/* ---- Expressions ---- */

/*
 * The operands of every kind are in `args`. NOT IN, NOT BETWEEN, NOT LIKE, IS NOT and NOTNULL are
 * an AST_NOT above the plain form. ISNULL is IS NULL, and IS DISTINCT FROM is IS NOT.
 */
typedef enum AstExprKind {
    AST_LITERAL,      /* `literal`; a minus before a number is already part of it */
    AST_PARAMETER,    /* `parameter`, counted from 0 */
    AST_COLUMN,       /* `column`; TRUE and FALSE too, since a column may have such a name */
    AST_ROW_POSITION, /* never parsed: the row's place in the first table of FROM, for UPDATE */
    AST_NEGATE,
    AST_PLUS, /* the value of its operand, without its affinity */
    AST_BIT_NOT,
    AST_NOT,
    AST_AND, /* two operands, as has OR */
    AST_OR,
    AST_ARITHMETIC, /* `arithmetic` */
    AST_CONCAT,
    AST_EQUAL,
    AST_NOT_EQUAL,
    AST_LESS,
    AST_LESS_EQUAL,
    AST_GREATER,
    AST_GREATER_EQUAL,
    AST_IS,        /* a truth test if the right side is an AST_COLUMN that means TRUE or FALSE */
    AST_BETWEEN,   /* value, low, high */
    AST_IN_LIST,   /* value, then any number of items */
    AST_IN_SELECT, /* value, and `select`; IN t is IN (SELECT * FROM t) */
    AST_EXISTS,    /* `select` */
    AST_SUBQUERY,  /* `select` */
    AST_CASE,      /* [base], WHEN and THEN in pairs, [ELSE]; see `branches` */
    AST_CAST,      /* `affinity`, which is never AFFINITY_NONE */
    AST_COLLATE,   /* `collation` */
    AST_CALL,      /* `call`; x LIKE p ESCAPE e is like(p, x, e), and CURRENT_DATE is date() */
    AST_ROW,       /* a row value, (a, b); (a, b) IN ((1, 2), (3, 4)) is IN (VALUES ...) */
    AST_ROW_FIELD, /* `field` of its operand: what b gets in SET (a, b) = (SELECT ...) */
} AstExprKind;

typedef struct AstColumnName {
    const char *table;
    const char *name;
    const char *schema;
    bool quoted;        /* then it never means TRUE or FALSE */
    bool double_quoted; /* then it may be a string, if no column has the name */
} AstColumnName;

typedef struct AstOrderTerm {
    AstExpr *expr;
    bool descending;
    bool nulls_first; /* with the default filled in */
} AstOrderTerm;

typedef struct AstOrder {
    AstOrderTerm *items;
    uint32_t count;
} AstOrder;

typedef enum AstFrameUnit { AST_FRAME_RANGE, AST_FRAME_ROWS, AST_FRAME_GROUPS } AstFrameUnit;

/* In order: the parser refuses a frame whose start is a later kind than its end. */
typedef enum AstBoundKind {
    AST_UNBOUNDED_PRECEDING,
    AST_PRECEDING,
    AST_CURRENT_ROW,
    AST_FOLLOWING,
    AST_UNBOUNDED_FOLLOWING,
} AstBoundKind;

typedef struct AstFrameBound {
    AstBoundKind kind;
    AstExpr *distance; /* of AST_PRECEDING and AST_FOLLOWING */
} AstFrameBound;

typedef enum AstFrameExclude {
    AST_EXCLUDE_NO_OTHERS,
    AST_EXCLUDE_CURRENT_ROW,
    AST_EXCLUDE_GROUP,
    AST_EXCLUDE_TIES,
} AstFrameExclude;

typedef struct AstWindow {
    AstName name;      /* in a WINDOW clause */
    AstName base;      /* the named window that this one extends */
    bool is_reference; /* OVER name, which takes the frame of `base` too */
    AstExprs partition_by;
    AstOrder order_by;
    bool has_frame; /* if not, the fields below hold the default frame */
    AstFrameUnit unit;
    AstFrameBound start;
    AstFrameBound end;
    AstFrameExclude exclude;
    bool states_exclusion; /* even if it is NO OTHERS */
} AstWindow;

typedef struct AstCall {
    const char *name;
    bool is_built_in; /* it stands for syntax such as ILIKE, which no function of a program
                         redefines */
    bool distinct;
    AstOrder order_by;
    AstExpr *filter;
    AstWindow *over;
} AstCall;

struct AstExpr {
    AstExprKind kind;
    int32_t offset;  /* of the name, literal or operator */
    uint32_t height; /* 1 for a leaf */
    uint32_t nargs;
    AstExpr **args;
    union {
        Value literal;
        uint32_t parameter;
        AstColumnName column;
        Arithmetic arithmetic;
        Affinity affinity;
        Collation collation;
        AstSelect *select;
        AstCall *call;
        struct {
            bool has_base;
            bool has_else;
        } branches;
        struct {
            uint32_t index, count;
        } field;
    };
};

static inline bool
ast_is_subquery(const AstExpr *expr)
{
    return expr->kind == AST_SUBQUERY || expr->kind == AST_EXISTS || expr->kind == AST_IN_SELECT;
}

/* Whether two expressions over one table are written alike. One with a subquery never is. */
bool ast_exprs_match(const AstExpr *a, const AstExpr *b);

/* ---- SELECT ---- */

typedef struct AstResultColumn {
    AstExpr *expr;      /* NULL for * and t.* */
    const char *alias;  /* after AS */
    const char *source; /* the expression as typed, which names the column if nothing else does */
    const char *star_table; /* the t of t.* */
    AstNames excluded;      /* from the star */
    int32_t offset;
} AstResultColumn;

typedef struct AstResultColumns {
    AstResultColumn *items;
    uint32_t count;
} AstResultColumns;

/* A comma and CROSS JOIN are inner joins. */
typedef enum AstJoinKind {
    AST_JOIN_INNER,
    AST_JOIN_LEFT,
    AST_JOIN_RIGHT,
    AST_JOIN_FULL,
} AstJoinKind;

typedef enum AstSourceKind {
    AST_SOURCE_TABLE,    /* `name`: a table, view or common table expression */
    AST_SOURCE_FUNCTION, /* `name`, `args`, `options` */
    AST_SOURCE_SELECT,   /* `select` */
    AST_SOURCE_JOIN,     /* `nested`: two or more sources in parentheses */
} AstSourceKind;

/* NAME => value in a table function, or NAME value in COPY. A bare name has the value NULL. */
typedef struct AstOption {
    AstName name;
    Value value; /* a word, such as true or csv, is TEXT */
} AstOption;

typedef struct AstOptions {
    AstOption *items;
    uint32_t count;
} AstOptions;

/* Sources are joined from left to right, each to all that stand before it. */
typedef struct AstSources {
    struct AstSource *items;
    uint32_t count;
} AstSources;

typedef struct AstSource {
    AstSourceKind kind;
    int32_t offset;
    AstObjectName name;
    bool may_be_file; /* a table named by a 'string', as SQLite allows; if none exists, a file */
    AstExprs args;
    AstOptions options;
    AstSelect *select;
    AstSources nested;
    const char *alias;
    AstNames column_aliases; /* AS g(i), as in PostgreSQL */
    AstJoinKind join;
    bool natural;
    AstExpr *on;
    AstNames using;
} AstSource;

typedef enum AstSetOperation {
    AST_UNION_ALL,
    AST_UNION,
    AST_INTERSECT,
    AST_EXCEPT,
} AstSetOperation;

/* The rows of VALUES, whose columns are named column1, column2 and so on. */
typedef struct AstValues {
    AstExpr **cells; /* row by row */
    uint32_t nrows;
    uint32_t ncolumns;
    bool is_in_list; /* it was written as the list of an IN, without the word VALUES */
} AstValues;

/* In GROUP BY, GROUPING SETS (...) is a call of this name, and () is an AST_ROW of nothing. */
#define AST_GROUPING_SETS "grouping sets"

/* One SELECT or VALUES of a compound. */
typedef struct AstTerm {
    AstSetOperation operation; /* between all the terms before it and this one */
    int32_t offset;
    AstValues values; /* if it has rows, everything below is empty */
    bool distinct;
    AstOrder distinct_on; /* with it, `distinct` is false */
    AstResultColumns columns;
    AstSources from;
    AstExpr *where;
    AstExprs group_by;
    bool groups_by_all;
    AstExpr *having;
    AstExpr *qualify;
    AstWindow *windows;
    uint32_t nwindows;
} AstTerm;

typedef enum AstMaterialize {
    AST_MATERIALIZE_ANY,
    AST_MATERIALIZED,
    AST_NOT_MATERIALIZED,
} AstMaterialize;

typedef struct AstCte {
    AstName name;
    AstNames columns;
    AstMaterialize materialize;
    AstSelect *select;
} AstCte;

/* RECURSIVE is not recorded: as in SQLite, naming itself is what makes a CTE recursive. */
typedef struct AstWith {
    AstCte *items;
    uint32_t count;
} AstWith;

struct AstSelect {
    int32_t offset;
    uint32_t height;
    AstWith with;
    AstTerm *terms;
    uint32_t nterms;
    AstOrder order_by;
    AstExpr *limit;
    AstExpr *skip; /* OFFSET, which may stand without LIMIT */
};

/* ---- Changing rows ---- */

typedef enum Conflict {
    CONFLICT_DEFAULT, /* none was named */
    CONFLICT_ABORT,
    CONFLICT_ROLLBACK,
    CONFLICT_FAIL,
    CONFLICT_IGNORE,
    CONFLICT_REPLACE,
} Conflict;

typedef struct AstAssignment {
    AstName column;
    AstExpr *value;
} AstAssignment;

/* UPDATE, or DELETE, which has no assignments. */
typedef struct AstUpdate {
    AstWith with;
    AstObjectName table;
    const char *alias;
    Conflict conflict;
    AstAssignment *assignments;
    uint32_t nassignments;
    AstSources from;
    AstExpr *where;
} AstUpdate;

/* One ON CONFLICT clause of an INSERT. */
typedef struct AstUpsert {
    int32_t offset;
    AstOrder target; /* empty if it is for any key */
    AstExpr *target_where;
    AstUpdate update; /* the assignments and WHERE of DO UPDATE; DO NOTHING has none */
} AstUpsert;

typedef struct AstInsert {
    AstWith with; /* the one before INSERT, which `select` has been given too */
    AstObjectName table;
    const char *alias;
    Conflict conflict;
    AstNames columns;
    AstSelect *select; /* NULL for DEFAULT VALUES */
    AstUpsert *upserts;
    uint32_t nupserts;
} AstInsert;

typedef struct AstCopy {
    AstObjectName table;
    AstNames columns;
    AstSelect *select; /* in place of a table */
    bool is_from;
    AstName path; /* its text is NULL for STDIN and STDOUT */
    AstOptions options;
} AstCopy;

/* ---- Changing the schema ---- */

/* A stretch of the parsed text. ALTER TABLE edits the text that a table was created with. */
typedef struct AstSpan {
    int32_t start;
    int32_t end;
} AstSpan;

typedef struct AstColumnDef {
    AstName name;
    AstSpan span;
    const char *type; /* as typed; empty if there is none */
    Collation collation;
    bool not_null;
    Conflict null_conflict;
    AstExpr *default_value;
    const char *default_source;
    AstExpr *generated; /* AS (...) */
    bool is_stored;
} AstColumnDef;

typedef enum AstConstraintKind {
    AST_PRIMARY_KEY,
    AST_UNIQUE,
    AST_CHECK,
    AST_FOREIGN_KEY,
} AstConstraintKind;

/* A constraint written on a column stands here too, as if it had been written on the table. */
typedef struct AstConstraint {
    AstConstraintKind kind;
    int32_t offset;
    const char *name;
    bool on_column;
    AstOrder columns; /* of a key: each an AST_COLUMN, perhaps under an AST_COLLATE */
    Conflict conflict;
    bool autoincrement;
    AstExpr *check;
    const char *check_source;
    AstName parent; /* the table that a foreign key refers to */
    AstNames parent_columns;
    const char *on_update, *on_delete; /* a foreign key's actions, such as "SET NULL" */
} AstConstraint;

typedef struct AstCreateTable {
    AstColumnDef *columns;
    uint32_t ncolumns;
    AstConstraint *constraints;
    uint32_t nconstraints;
    int32_t columns_end; /* where ADD COLUMN puts the next one */
    bool strict;
    bool without_rowid;
} AstCreateTable;

typedef enum ObjectKind { OBJECT_TABLE, OBJECT_VIEW, OBJECT_INDEX } ObjectKind;

bool collation_find(const char *name, Collation *collation);
const char *object_kind_name(ObjectKind kind); /* in lower case */

typedef struct AstCreate {
    ObjectKind kind;
    AstObjectName name; /* TEMP makes its schema SCHEMA_TEMP */
    bool if_not_exists;
    bool or_replace;
    const char *source; /* from the name, without its schema, to the end */
    AstSelect *select;  /* of a view, or of CREATE TABLE AS */
    AstNames view_columns;
    AstNames view_schemas; /* that its query qualifies tables with */
    AstCreateTable table;
    struct {
        AstName table;
        bool unique;
        AstOrder columns;
        AstExpr *where;
    } index;
} AstCreate;

typedef struct AstDrop {
    ObjectKind kind;
    AstObjectName name;
    bool if_exists;
} AstDrop;

typedef enum AstAlterKind {
    AST_RENAME_TABLE,
    AST_RENAME_COLUMN,
    AST_ADD_COLUMN,
    AST_DROP_COLUMN,
} AstAlterKind;

typedef struct AstAlter {
    AstAlterKind kind;
    AstObjectName table;
    AstName column; /* to rename or drop */
    AstName new_name;
    bool new_name_quoted;
    AstCreateTable added; /* one column and its constraints */
    const char *added_source;
} AstAlter;

/* ---- Statements ---- */

/* SET, SHOW, RESET and PRAGMA. SHOW ALL and RESET ALL have no name; SET x = DEFAULT is RESET. */
typedef struct AstSetting {
    const char *schema; /* of a PRAGMA */
    AstName name;
    AstName value; /* unquoted, with its sign and unit: -1, 64MB */
} AstSetting;

/* ATTACH and DETACH. A name that stands for a string has become one. */
typedef struct AstAttach {
    AstExpr *path;
    AstExpr *schema;
} AstAttach;

typedef struct AstExplain {
    AstStatement *statement;
    bool analyze, verbose;
    AstOptions options; /* in parentheses, where those two may stand too */
} AstExplain;

typedef enum AstStatementKind {
    AST_SELECT,
    AST_INSERT,
    AST_UPDATE,
    AST_DELETE, /* `update` */
    AST_COPY,
    AST_CREATE,
    AST_DROP,
    AST_ALTER,
    AST_BEGIN,
    AST_COMMIT,
    AST_ROLLBACK,
    AST_SAVEPOINT, /* `object`, as have the next two */
    AST_RELEASE,
    AST_ROLLBACK_TO,
    AST_SET, /* `setting`, as have the next three */
    AST_SHOW,
    AST_RESET,
    AST_PRAGMA,
    AST_EXPLAIN,
    AST_VACUUM, /* `object`, which is optional, as in the next two */
    AST_ANALYZE,
    AST_REINDEX,
    AST_CHECKPOINT,
    AST_ATTACH, /* `attach`, as has the next */
    AST_DETACH,
    AST_VACUUM_INTO,
    AST_VACUUM_ROWS, /* `insert`; a step of VACUUM INTO, which has no spelling */
} AstStatementKind;

struct AstStatement {
    AstStatementKind kind;
    int32_t offset;
    uint32_t nparameters;
    const char **parameter_names; /* with their sign; NULL for a ?, and if all are */
    AstResultColumns returning;   /* of an INSERT, UPDATE or DELETE */
    union {
        AstSelect *select;
        AstInsert insert;
        AstUpdate update;
        AstCopy copy;
        AstCreate create;
        AstDrop drop;
        AstAlter alter;
        AstSetting setting;
        AstAttach attach;
        struct {
            const char *schema;
            AstExpr *path;
        } vacuum_into;
        AstExplain explain;
        AstObjectName object;
        bool locks_at_once; /* BEGIN IMMEDIATE or EXCLUSIVE */
    };
};

/* ---- Trees that nobody typed ---- */

/* A node with room for its operands, or NULL without memory. */
AstExpr *ast_new_expr(MemoryContext *context, AstExprKind kind, int32_t offset, uint32_t nargs);

/* SELECT * FROM source. */
Status ast_select_all(MemoryContext *context, AstSource source, AstSelect **select);

/* SELECT names FROM source, or all if there are none. The names are copied. */
Status ast_select_columns(MemoryContext *context, AstSource source, AstNames names,
                          AstSelect **select);

/* Add a result column without a name. An `expr` of NULL adds nothing. */
Status ast_add_result(MemoryContext *context, AstResultColumns *columns, AstExpr *expr);
