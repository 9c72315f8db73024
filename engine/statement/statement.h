/*
 * A statement, from its syntax tree to its last row. Its three parts have three lifetimes:
 *
 *   Statement   the tree and the bindings, from prepare to finalize
 *   Compiled    the plan, until the schema or a setting of the planner changes
 *   Run         the snapshot, the query and the rows, from the first step to the last or a reset
 *
 * A statement that writes does all its work in its first step, on a copy of the snapshot's root,
 * and hands that to the transaction only if it succeeds. Its query reads the snapshot, so it never
 * sees its own changes. The rows of a RETURNING wait in a spool until all of that is over.
 *
 * A query goes through prepare.c, which has it parsed and planned, and run.c, which starts it and
 * hands out its rows. Both find what is particular to a kind of statement through kinds.c. The
 * kinds that change rows or the schema are in write/.
 */
#pragma once

#include "engine/connection.h"
#include "engine/explain/explain.h"
#include "engine/parser/parser.h"
#include "exec/pipeline.h"
#include "storage/table/write/change.h"

typedef struct sheaf_stmt Statement;

typedef struct Binding {
    Value value;
    sheaf_destructor_type destructor; /* SHEAF_TRANSIENT if the bytes are our copy */
} Binding;

typedef struct OutputColumn {
    const char *name;
    const char *declared_type; /* or NULL */
} OutputColumn;

typedef struct Compiled {
    MemoryContext *memory; /* NULL until the statement is planned */
    SchemaVersion schema_version;
    uint64_t planner_version;
    uint64_t deadline_ns; /* for making it; 0 for none */
    bool has_run;
    uint64_t planning_ns; /* only under EXPLAIN */
    HostFunctions host;
    PlannedSelect select; /* whose root is NULL if the statement has no query */
    struct Target *target;
    const struct FileWriterMethods *writer; /* of COPY TO, with what its bind() made */
    void *writer_target;
    uint32_t ncolumns;
    OutputColumn *columns; /* they point into no definition, so they outlast a DROP */
} Compiled;

typedef struct Run {
    bool is_active;
    bool is_paused;       /* between steps; guarded by Callbacks.lock */
    bool clears_bindings; /* when it ends */
    Catalog *snapshot;
    Catalog *changed; /* by a statement that writes */
    Schema *written;  /* the one whose write lock that statement holds */
    Query query;      /* its `memory` is NULL until run_begin_query() */
    Scope scope;

    /* What a write has done. */
    int64_t nchanges;
    Conflict failure; /* how the constraint that stopped it wants that handled */

    /* The rows of its RETURNING, or NULL, and the offset there of the next. */
    struct RowSpool *returned;
    uint64_t next_returned;

    /* Other rows come from the stream if there is one, and otherwise from `cells`. */
    Stream *stream;
    const Batch *batch;
    Value *cells;
    uint32_t ncells;
    uint32_t next;       /* row of the batch, or first cell of the next row */
    uint64_t row_number; /* of the current row, from 1 */
    MemoryContext *text_memory;
    struct ColumnText *texts; /* of engine/api/column.c */
} Run;

/* The rows of parameters that sheaf_append() has taken for an INSERT's next run. */
typedef struct Queue {
    MemoryContext *memory;
    Value *rows; /* of `nparameters` values each */
    uint32_t nrows;
    uint32_t capacity;
} Queue;

struct sheaf_stmt {
    Connection *connection;
    MemoryContext *memory;
    const char *sql;
    const AstStatement *syntax; /* without its EXPLAIN */
    const Source *input; /* or NULL; an INSERT or CREATE TABLE loads it in place of a query */
    Explain *explain;    /* or NULL */
    uint32_t nparameters;
    const char **parameter_names;
    Binding *bindings;
    bool is_stepping;    /* so a function that it calls may not step or reset it */
    Status last_failure; /* until a reset has reported it */
    Error last_error;
    Queue queue;
    Compiled compiled;
    Run run;
};

/* ---- kinds.c ---- */

typedef enum StatementTraits {
    WRITES = 1 << 0,      /* gets Run.changed */
    COUNTS = 1 << 1,      /* sets sheaf_changes() */
    NEEDS_QUERY = 1 << 2, /* gets Run.query */
    NO_SNAPSHOT = 1 << 3, /* reads no table, and must not fix a transaction's snapshot */
} StatementTraits;

typedef struct StatementKind {
    Status (*compile)(Statement *statement, const Catalog *catalog, Error *err); /* or NULL */
    Status (*run)(Statement *statement, Error *err);                             /* or NULL */
    uint32_t traits;
    const char *operation; /* as EXPLAIN shows it */

    /* Or NULL. It comes once a write has its Run.changed, and may plan the statement again. */
    Status (*before_write)(Statement *statement, Error *err);
} StatementKind;

const StatementKind *statement_kind(const Statement *statement);

/* Whether running it changes the catalogue or a table. */
bool statement_writes(const Statement *statement);

/* The table, view or index that it writes; without text if it names none. */
AstObjectName statement_written_object(const Statement *statement);

/* The schema that it writes, which may not exist. `catalog` may be NULL if there is only main. */
const char *statement_written_schema(const Statement *statement, const Catalog *catalog);

/* ---- prepare.c ---- */

/* *statement is NULL if the text has none. */
Status statement_prepare(Connection *connection, SqlText sql, Statement **statement, int32_t *end,
                         Error *err);

/* A statement without text that loads `input`. It goes with `memory`, and is not finalized. */
Status statement_prepare_load(Connection *connection, MemoryContext *memory,
                              const AstStatement *syntax, const Source *input,
                              Statement **statement, Error *err);

/* Plan again, as after a change that the running statement itself made to the schema. */
Status statement_compile(Statement *statement, const Catalog *catalog, Error *err);

/* For a kind's `compile`: fill in Compiled.select. */
Status statement_plan_query(Statement *statement, const Catalog *catalog, const AstSelect *select,
                            bool feeds_sink, Error *err);

/* The same for a result that is not a query's. Its columns' `names` are separated by spaces. */
Status statement_name_columns(Statement *statement, const char *names);

/* ---- run.c ---- */

Status statement_check_not_stepping(const Statement *statement, Error *err);
Status statement_step(Statement *statement, bool *has_row, Error *err);
void statement_stop(Statement *statement);
void run_end_query(Statement *statement);
void statement_clear_bindings(Statement *statement);
void binding_release(Statement *statement, Binding *binding);

/* Of the current row. */
Value statement_column(const Statement *statement, uint32_t column);

/* For a kind's `run`: add a row to a result that is not a query's. Its bytes are copied. */
Status run_emit(Statement *statement, const Value *row);

/* ---- query.c ---- */

PlanRequest statement_plan_request(Statement *statement, const Catalog *catalog,
                                   MemoryContext *memory);

/* Fill in Run.query and Run.scope. */
Status run_begin_query(Statement *statement, Error *err);

/* A reader can keep a SQLite file's writers waiting, so a query holds only the files it reads. */
void run_let_go_of_unread_files(Statement *statement);

/* Workers run on between steps, and must not call the progress handler then. */
void progress_set_paused(Statement *statement, bool is_paused);

/* ---- attach.c ---- */

/* The value of an expression that names no column, as a string in the query's memory. */
Status run_evaluate_text(Statement *statement, AstExpr *syntax, const char **text, Error *err);

/* ---- The kinds of statement. Most are checked only when they run. ---- */

Status select_compile(Statement *statement, const Catalog *catalog, Error *err);
Status select_run(Statement *statement, Error *err);

/* Give the statement the result columns of Compiled.select. */
Status select_name_columns(Compiled *compiled);

/* Who only asks for the columns of a file should hear the doubts about them too. */
Status select_give_notice(const Statement *statement);

/* Make the declared types of a query's columns final, though it has not run. */
Status select_confirm_types(Statement *statement, Error *err);

Status target_before_write(Statement *statement, Error *err);
bool statement_loads_in_bulk(const Statement *statement);
Status insert_compile(Statement *statement, const Catalog *catalog, Error *err);
Status insert_run(Statement *statement, Error *err); /* also COPY FROM */

/* Whether it is an INSERT of literals and parameters, which can take rows from its queue. */
bool insert_takes_queue(const Statement *statement);
Status update_compile(Statement *statement, const Catalog *catalog, Error *err); /* and DELETE */
Status update_run(Statement *statement, Error *err);
Status copy_compile(Statement *statement, const Catalog *catalog, Error *err);
Status copy_run(Statement *statement, Error *err);
Status create_compile(Statement *statement, const Catalog *catalog, Error *err);
Status create_run(Statement *statement, Error *err);
Status drop_run(Statement *statement, Error *err);

/* Whether IF NOT EXISTS or IF EXISTS leaves nothing to do. */
bool create_is_needless(const AstCreate *create, const Catalog *catalog);
bool drop_is_needless(const AstDrop *drop, const Catalog *catalog);

Status alter_run(Statement *statement, Error *err);
Status show_compile(Statement *statement, const Catalog *catalog, Error *err);
Status show_run(Statement *statement, Error *err);
Status set_run(Statement *statement, Error *err); /* and RESET */
Status pragma_compile(Statement *statement, const Catalog *catalog, Error *err);
Status pragma_run(Statement *statement, Error *err);
bool pragma_writes(const AstSetting *pragma);
Status attach_run(Statement *statement, Error *err);
Status detach_run(Statement *statement, Error *err);
Status vacuum_run(Statement *statement, Error *err);
Status vacuum_into_run(Statement *statement, Error *err);
Status vacuum_rows_compile(Statement *statement, const Catalog *catalog, Error *err);
Status vacuum_rows_run(Statement *statement, Error *err);
Status analyze_run(Statement *statement, Error *err);
Status reindex_run(Statement *statement, Error *err);
