/*
 * The table that a statement writes, and the rules that each new row must pass.
 *
 * There are two ways in. When no row can affect another, and any violation ends the statement,
 * whole batches are checked and encoded on every worker (bulk_load.c). Otherwise a RowWriter takes
 * the rows one at a time, in order, as SQLite does (row_writer.c).
 *
 * An update has only the rules that it can break. They follow from the columns that it assigns:
 *
 *     CREATE TABLE t (a, b, c AS (a + b) CHECK (c > 0), d UNIQUE);  UPDATE t SET a = 1
 *
 * writes a, and so c, and so it has the CHECK but not the key. It reads b, which c depends on.
 */
#pragma once

#include "engine/planner/computed_columns.h"
#include "engine/statement/statement.h"
#include "exec/expr/evaluator.h"
#include "storage/table/write/key_lookup.h"

/* How often a loop over single rows looks for an interrupt. */
#define ROWS_BETWEEN_CHECKS 1024

typedef struct Check {
    RowExprs violated;
    const char *name;
} Check;

/* One ON CONFLICT clause. */
typedef struct Upsert {
    struct Target *update; /* NULL for DO NOTHING */
    RowExprs where;
    RowExprs values; /* the input of `update` */
} Upsert;

typedef struct TargetKey {
    const KeyDef *declared;
    const char *index;    /* the name of its index, or NULL if it is a constraint */
    TableKey stored;      /* its columns in the data, hidden ones included */
    const Upsert *upsert; /* the clause that takes its conflicts, or NULL */
} TargetKey;

typedef struct Target {
    MemoryContext *memory;
    uint32_t position; /* in the catalogue */
    const Definition *table;
    uint32_t width;          /* of the data */
    Conflict conflict;       /* the statement's, which overrides those of the constraints */
    bool is_update;          /* it changes or deletes rows that are there */
    bool has_every_check;    /* even as an update */
    bool in_bulk;            /* the plan was made for bulk_load() */
    bool needs_stored_rowid; /* it assigns rowids, which are still the rows' positions */

    /* For each column of the data. */
    uint32_t *sources;     /* the column of the input that it gets, or NO_COLUMN */
    bool *is_converted;    /* its input needs no affinity applied */
    RowExprs *defaults;    /* absent where none is declared or none can be needed */
    bool *is_written;      /* it gets a new value */
    bool *is_read;         /* one of the expressions or keys below reads it */
    uint32_t *old_sources; /* of an UPDATE or DELETE: its input, if it is read but not written */

    ComputedColumns generated;
    uint32_t nchecks;
    Check *checks;
    ComputedColumns hidden; /* of the keys */
    uint32_t nkeys;
    TargetKey *keys; /* in the order that SQLite tests them in */
    uint32_t nupserts;
    Upsert *upserts;
    RowExprs returning;
} Target;

/* ---- target.c ---- */

/* Set Compiled.target to the table of this name, with no column assigned yet. */
Status target_open(Statement *statement, const Catalog *catalog, AstObjectName name, Error *err);
Status target_create(MemoryContext *memory, const Catalog *catalog, const CatalogEntry *entry,
                     Target **target);

/* Give the named column, or the rowid, the input's column `source`. */
Status target_assign(Target *target, AstName name, uint32_t source, Error *err);

/* The named columns in order; if there are none, every one that is not generated. */
Status target_assign_list(Target *target, AstNames names, Error *err);

/* Once the columns are assigned: plan the defaults, generated columns, checks and keys. */
Status target_plan_rules(Target *target, HostFunctions *host, const Catalog *catalog, Error *err);

/* In place of that, plan the key of one unique index alone. */
Status target_plan_index(Target *target, SchemaScope *scope, const Catalog *catalog,
                         const Definition *index);

void target_note_reads(Target *target, const RowExprs *exprs);

bool target_takes_batches(const Target *target);

/* Whether the rowids are in a hidden column that the statement does not assign. */
bool target_numbers_rows(const Target *target);

Affinity target_affinity(const Target *target, uint32_t column);

/* What to do about a violation of a constraint that asks for `declared`; never CONFLICT_DEFAULT. */
Conflict target_resolution(const Target *target, Conflict declared);

/* The errors for broken constraints. */
Status fail_no_rowid_left(const Definition *table, Error *err);
Status fail_not_null(const Definition *table, uint32_t column, Error *err);
Status fail_check(const Check *check, Error *err);
Status fail_unique(const Definition *table, const TargetKey *broken, Error *err);
Status check_strict_type(const Definition *table, uint32_t column, Value value, Error *err);

/* ---- clauses.c: what a statement adds to the rules, before its query is planned ---- */

/* This comes first, and gives the statement its result columns. */
Status returning_compile(Statement *statement, const Catalog *catalog, Error *err);

/* This follows target_plan_rules(). */
Status upserts_compile(Statement *statement, const Catalog *catalog, bool inserts_one_row,
                       Error *err);

/* ---- backfill.c ---- */

/* Compute the target's computed columns in the rows that are there, and test its checks. */
Status backfill(Run *run, const Target *target, Error *err);

/* ---- table_work.c ---- */

/* For the changes that a running statement makes to one table. It goes with the query. */
Status table_work_create(Run *run, const TableWork **work, Error *err);

/* ---- bulk_load.c ---- */

/* Append every row of the statement's query. */
Status bulk_load(Statement *statement, const Target *target, Error *err);

/* ---- row_writer.c ---- */

typedef struct RowWriter RowWriter;

Status row_writer_open(Statement *statement, const Target *target, RowWriter **opened, Error *err);

/* `input` is the row that Target.sources index. */
Status row_writer_insert(RowWriter *writer, const Value *input, Error *err);
Status row_writer_update(RowWriter *writer, uint64_t position, const Value *input, Error *err);
Status row_writer_delete(RowWriter *writer, uint64_t position, const Value *input, Error *err);

/* Call `write` for each row of the statement's query. */
Status row_writer_drain(RowWriter *writer,
                        Status (*write)(RowWriter *writer, const Value *input, Error *err),
                        Error *err);

/* Leave the table fit to be shared, if it is to be kept after `outcome`, which is returned. */
Status row_writer_close(RowWriter *writer, Status outcome, Error *err);

/* ---- self_read.c ---- */

/* For a value in the SET of an UPDATE that is otherwise compiled. */
Status update_refuse_self_read(Statement *statement, const Catalog *catalog, const AstExpr *value,
                               Error *err);

/* ---- sequence.c: sqlite_sequence, with the largest rowid that AUTOINCREMENT has seen ---- */

typedef struct Sequence {
    Table **rows;      /* of sqlite_sequence, in Run.changed */
    uint64_t position; /* of the table's row, or NO_POSITION */
    int64_t stored;
    int64_t largest;
} Sequence;

Status sequence_find(Run *run, const Definition *table, Sequence *sequence);
Status sequence_write(const Sequence *sequence, const Definition *table, const TableWork *work);

/* With a NULL `new_name`, forget the table. */
Status sequence_rename(Run *run, const Definition *table, const char *new_name, Error *err);
