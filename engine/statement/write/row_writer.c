/*
 * Writing one row at a time, with every constraint and every way to resolve a conflict.
 *
 * The tests come in SQLite's order, since that decides which error is reported and which rows
 * OR IGNORE skips: the rowid's type, NOT NULL, CHECK, the rowid, and the other keys. STRICT comes
 * before CHECK if there is one, and else after the rowid. Keys that replace come last, so that no
 * row is deleted for one that is then turned away.
 */
#include "engine/statement/schema.h"
#include "engine/statement/write/target.h"
#include "shm/refusal.h"

struct RowWriter {
    Statement *statement;
    const Target *target;
    const Table *before; /* the snapshot's version */
    Table **table;       /* the version that is being changed */
    const TableWork *work;

    Value *row; /* on its way in; an UPDATE leaves zeroed the columns that it has no use for */
    NumberText *number_texts;
    Evaluator **defaults; /* NULL where the default is a constant */
    Evaluator **checks;
    Batch check_input;
    ConstantBuffer *check_cells;

    /* The columns that are set when a row is updated, or replaced where it stands. */
    uint32_t nassigned;
    uint32_t *assigned;

    /* Of an UPDATE. */
    bool took_primary_key; /* of another row, by REPLACE */
    uint8_t *was_updated;  /* a bit a position, if a join may bring a row twice */

    /* Of a table that stores its rowids. */
    bool knows_largest;
    bool has_largest;
    int64_t largest;
    Sequence sequence;
};

static Status
open_evaluator(const Scope *scope, const Expr *expr, const Domain *domains, MemoryContext *memory,
               Evaluator **evaluator, Error *err)
{
    TRY(expr_prepare(scope, expr, domains, memory, &expr, err));
    return evaluator_open(scope, expr, memory, evaluator);
}

static Status
open_checks(RowWriter *writer, const Scope *scope, MemoryContext *memory, Error *err)
{
    const Target *target = writer->target;
    Domain *domains;

    writer->check_input = (Batch){.ncolumns = target->width, .nrows = 1};
    TRY_NEW_ARRAY(writer->check_input.columns, target->width, memory);
    TRY_NEW_ARRAY(writer->check_cells, target->width, memory);
    TRY_NEW_ARRAY(writer->checks, target->nchecks, memory);
    TRY_NEW_DIRTY(domains, target->width, memory);
    for (uint32_t i = 0; i < target->width; i++)
        domains[i] = domain_of_types(MAY_BE_ANY);
    for (uint32_t i = 0; i < target->nchecks; i++)
        TRY(open_evaluator(scope, target->checks[i].violated, domains, memory, &writer->checks[i],
                           err));
    return STATUS_OK;
}

static Status
list_assigned_columns(RowWriter *writer, bool is_update, MemoryContext *memory)
{
    const Target *target = writer->target;

    TRY_NEW_DIRTY(writer->assigned, target->width, memory);
    for (uint32_t i = 0; i < target->width; i++)
        if (is_update ? target->sources[i] != NO_COLUMN : i != target->table->rowid_column)
            writer->assigned[writer->nassigned++] = i;
    return STATUS_OK;
}

Status
row_writer_open(Statement *statement, const Target *target, RowWriter **opened, Error *err)
{
    Run *run = &statement->run;
    MemoryContext *memory = run->query.memory;
    AstStatementKind kind = statement->syntax->kind;
    RowWriter *writer;

    TRY_NEW(writer, memory);
    writer->statement = statement;
    writer->target = target;
    writer->before = run->snapshot->entries[target->position].data;
    writer->table = &run->changed->entries[target->position].data;
    TRY(table_work_create(run, &writer->work, err));
    TRY_NEW_ARRAY(writer->row, target->width, memory);
    TRY_NEW_DIRTY(writer->number_texts, target->width, memory);
    TRY_NEW_ARRAY(writer->defaults, target->width, memory);
    for (uint32_t i = 0; i < target->width; i++)
        if (target->defaults[i] != NULL && target->defaults[i]->kind != EXPR_CONSTANT)
            TRY(open_evaluator(&run->scope, target->defaults[i], NULL, memory, &writer->defaults[i],
                               err));
    if (target->nchecks > 0)
        TRY(open_checks(writer, &run->scope, memory, err));
    TRY(list_assigned_columns(writer, kind == AST_UPDATE, memory));
    if (kind == AST_UPDATE && statement->syntax->update.from.count > 0)
        TRY_NEW_ARRAY(writer->was_updated, table_end(writer->before) / 8 + 1, memory);
    if (target->table->autoincrement && (kind == AST_INSERT || kind == AST_COPY))
        TRY(sequence_find(run, target->table, &writer->sequence));
    *opened = writer;
    return STATUS_OK;
}

static void
put_value(RowWriter *writer, uint32_t column, Value value)
{
    writer->row[column] = value_apply_affinity(value, target_affinity(writer->target, column),
                                               &writer->number_texts[column]);
}

static Status
put_default(RowWriter *writer, uint32_t column, Error *err)
{
    const Expr *expr = writer->target->defaults[column];
    Vector result;

    if (writer->defaults[column] == NULL) {
        put_value(writer, column, expr != NULL ? expr->constant : value_null());
        return STATUS_OK;
    }
    TRY(evaluator_run(writer->defaults[column], &(Batch){.nrows = 1}, &result, err));
    put_value(writer, column, vector_value(&result, 0));
    return STATUS_OK;
}

/* Either skip the row, or let `failure` stand, which the caller has just worded. */
static Status
resolve(RowWriter *writer, Conflict resolution, Status failure, bool *skip)
{
    *skip = resolution == CONFLICT_IGNORE;
    if (*skip)
        return STATUS_OK;
    writer->statement->run.failure = resolution;
    return failure;
}

static Status
test_not_null(RowWriter *writer, bool only_assigned, bool *skip, Error *err)
{
    const Target *target = writer->target;
    const Definition *table = target->table;

    for (uint32_t i = 0; i < table->ncolumns; i++) {
        if (!table->columns[i].not_null || (only_assigned && target->sources[i] == NO_COLUMN) ||
            writer->row[i].type != TYPE_NULL)
            continue;
        Conflict resolution = target_resolution(target, table->columns[i].null_conflict);

        if (resolution == CONFLICT_REPLACE)
            TRY(put_default(writer, i, err));
        if (writer->row[i].type == TYPE_NULL)
            return resolve(writer, resolution, fail_not_null(table, i, err), skip);
    }
    return STATUS_OK;
}

static Status
test_types(const RowWriter *writer, bool only_assigned, Error *err)
{
    const Target *target = writer->target;

    if (target->table->syntax->table.strict)
        for (uint32_t i = 0; i < target->table->ncolumns; i++)
            if (!only_assigned || target->sources[i] != NO_COLUMN)
                TRY(check_strict_type(target->table, i, writer->row[i], err));
    return STATUS_OK;
}

static Status
test_checks(RowWriter *writer, bool *skip, Error *err)
{
    const Target *target = writer->target;

    for (uint32_t i = 0; i < target->width; i++) {
        Value value = target->is_tested[i] ? writer->row[i] : value_null();

        writer->check_input.columns[i] = vector_constant(value, &writer->check_cells[i]);
    }
    for (uint32_t i = 0; i < target->nchecks; i++) {
        Vector violated;

        TRY(evaluator_run(writer->checks[i], &writer->check_input, &violated, err));
        if (value_is_true(vector_value(&violated, 0)))
            return resolve(writer, target_resolution(target, CONFLICT_DEFAULT),
                           fail_check(&target->checks[i], err), skip);
    }
    return STATUS_OK;
}

static Status
remove_row(RowWriter *writer, uint64_t position)
{
    writer->knows_largest = false;
    return table_delete(writer->table, position);
}

/*
 * *position is the row that is being updated, or NO_POSITION. A new row that replaces one of the
 * same rowid takes its place, so that a table filled in key order stays in key order.
 */
static Status
test_key(RowWriter *writer, const KeyDef *key, bool replacing, uint64_t *position, bool *skip,
         Error *err)
{
    const Target *target = writer->target;
    Conflict resolution =
        target->skip_duplicates ? CONFLICT_IGNORE : target_resolution(target, key->conflict);
    bool is_rowid = definition_key_is_rowid(target->table, key);
    TableKey columns = table_key_of(key);
    uint64_t other;

    if ((resolution == CONFLICT_REPLACE) != replacing)
        return STATUS_OK;
    TRY(table_find(writer->table, &columns, writer->row, *position, writer->work, &other));
    if (other == NO_POSITION)
        return STATUS_OK;
    if (!replacing)
        return resolve(writer, resolution, fail_unique(target->table, key, err), skip);
    writer->took_primary_key |= is_rowid || (key->primary && !target->table->has_rowid);
    if (!is_rowid || *position != NO_POSITION)
        return remove_row(writer, other);
    *position = other;
    return STATUS_OK;
}

static Status
test_row(RowWriter *writer, uint64_t *position, bool *skip, Error *err)
{
    const Target *target = writer->target;
    uint32_t rowid = target->table->rowid_column;
    bool is_update = *position != NO_POSITION;

    *skip = false;
    if (rowid != NO_COLUMN && (!is_update || target->sources[rowid] != NO_COLUMN) &&
        writer->row[rowid].type != TYPE_INTEGER)
        return FAIL(err, STATUS_MISMATCH, "datatype mismatch: the rowid of %s must be an integer",
                    target->table->name);
    TRY(test_not_null(writer, is_update, skip, err));
    if (!*skip && target->nchecks > 0) {
        TRY(test_types(writer, is_update, err));
        TRY(test_checks(writer, skip, err));
    }
    bool tests_rowid = target->nkeys > 0 && definition_key_is_rowid(target->table, target->keys);

    if (!*skip && tests_rowid)
        TRY(test_key(writer, target->keys, false, position, skip, err));
    if (!*skip && target->nchecks == 0)
        TRY(test_types(writer, is_update, err));
    for (uint32_t i = tests_rowid; !*skip && i < target->nkeys; i++)
        TRY(test_key(writer, &target->keys[i], false, position, skip, err));
    for (uint32_t i = 0; !*skip && i < target->nkeys; i++)
        TRY(test_key(writer, &target->keys[i], true, position, skip, err));
    error_clear(err);
    return STATUS_OK;
}

static Status
choose_rowid(RowWriter *writer, Value *rowid, Error *err)
{
    const Definition *table = writer->target->table;

    if (!writer->knows_largest) {
        Value max;

        TRY(table_find_max(*writer->table, table->rowid_column, &max));
        writer->has_largest = max.type == TYPE_INTEGER;
        writer->largest = max.integer;
        writer->knows_largest = true;
    }
    int64_t largest = writer->has_largest ? writer->largest : 0;

    if (table->autoincrement)
        largest = MAX(largest, writer->sequence.largest);
    if (largest == INT64_MAX)
        return fail_no_rowid_left(table, err);
    *rowid = value_integer(largest + 1);
    return STATUS_OK;
}

static Status
overwrite_row(RowWriter *writer, uint64_t position)
{
    return table_update(writer->table, position, writer->assigned, writer->nassigned, writer->row,
                        writer->work);
}

Status
row_writer_insert(RowWriter *writer, const Value *input, Error *err)
{
    const Target *target = writer->target;
    uint32_t rowid_column = target->table->rowid_column;
    int64_t rowid = (int64_t)table_end(*writer->table) + 1;
    uint64_t replaced = NO_POSITION;
    bool skip;

    for (uint32_t i = 0; i < target->width; i++) {
        if (target->sources[i] == NO_COLUMN)
            TRY(put_default(writer, i, err));
        else
            put_value(writer, i, input[target->sources[i]]);
    }
    if (rowid_column != NO_COLUMN) {
        if (writer->row[rowid_column].type == TYPE_NULL)
            TRY(choose_rowid(writer, &writer->row[rowid_column], err));
        rowid = writer->row[rowid_column].integer;
    }
    TRY(test_row(writer, &replaced, &skip, err));
    /* SQLite's sequence moves on even for a row that is ignored. */
    writer->sequence.largest = MAX(writer->sequence.largest, rowid);
    if (skip)
        return STATUS_OK;
    TRY(replaced != NO_POSITION ? overwrite_row(writer, replaced)
                                : table_append_row(writer->table, writer->row));
    writer->largest = writer->has_largest ? MAX(writer->largest, rowid) : rowid;
    writer->has_largest = true;
    if (target->table->has_rowid)
        writer->statement->connection->last_rowid = rowid;
    writer->statement->run.nchanges++;
    return STATUS_OK;
}

static bool
is_repeat(RowWriter *writer, uint64_t position)
{
    uint8_t bit = (uint8_t)(1 << position % 8);
    bool was_set = writer->was_updated[position / 8] & bit;

    writer->was_updated[position / 8] |= bit;
    return was_set;
}

/* SQLite looks each row up by its key, so it would update a second time the row that took it. */
static Status
pass_replaced_row(const RowWriter *writer, Error *err)
{
    if (!writer->took_primary_key)
        return STATUS_OK;
    return FAIL(err, STATUS_ERROR,
                "an UPDATE that replaces a row which it has yet to update is not supported");
}

static void
take_old_values(RowWriter *writer, const Value *input)
{
    const Target *target = writer->target;

    for (uint32_t i = 0; i < target->width; i++)
        if (target->old_sources[i] != NO_COLUMN)
            writer->row[i] = input[target->old_sources[i]];
}

Status
row_writer_update(RowWriter *writer, uint64_t position, const Value *input, Error *err)
{
    const Target *target = writer->target;
    bool skip;

    if (writer->was_updated != NULL && is_repeat(writer, position))
        return STATUS_OK;
    if (!table_has_row(*writer->table, position))
        return pass_replaced_row(writer, err);
    if (target->nchecks + target->nkeys > 0)
        take_old_values(writer, input);
    for (uint32_t i = 0; i < writer->nassigned; i++)
        put_value(writer, writer->assigned[i], input[target->sources[writer->assigned[i]]]);
    TRY(test_row(writer, &position, &skip, err));
    if (skip)
        return STATUS_OK;
    writer->statement->run.nchanges++;
    return overwrite_row(writer, position);
}

Status
row_writer_delete(RowWriter *writer, uint64_t position)
{
    writer->statement->run.nchanges++;
    return remove_row(writer, position);
}

Status
row_writer_check_table(RowWriter *writer, Error *err)
{
    const Target *target = writer->target;
    const Table *table = *writer->table;
    TablePins *pins;
    bool skip;

    TRY(table_pins_create(target->width, writer->statement->run.query.memory, &pins));
    for (uint64_t position = 0; position < table_end(table); position++) {
        if (position % ROWS_BETWEEN_CHECKS == 0)
            TRY(query_check(&writer->statement->run.query, err));
        if (!table_has_row(table, position))
            continue;
        for (uint32_t i = 0; i < target->width; i++)
            if (target->is_tested[i])
                TRY(table_fetch(table, pins, position, i, &writer->row[i]));
        TRY(test_checks(writer, &skip, err));
    }
    return STATUS_OK;
}

Status
row_writer_drain(RowWriter *writer,
                 Status (*write)(RowWriter *writer, const Value *input, Error *err), Error *err)
{
    Run *run = &writer->statement->run;
    const Plan *root = writer->statement->compiled.select.root;
    const Batch *batch;
    Value *input;

    TRY_NEW_DIRTY(input, root->ncolumns, run->query.memory);
    TRY(stream_open(&run->scope, root, run->query.memory, &run->stream, err));
    TRY(stream_next(run->stream, &batch, err));
    while (batch != NULL) {
        for (uint32_t row = 0; row < batch->nrows; row++) {
            for (uint32_t i = 0; i < root->ncolumns; i++)
                input[i] = vector_value(&batch->columns[i], row);
            TRY(write(writer, input, err));
        }
        TRY(stream_next(run->stream, &batch, err));
    }
    stream_close(run->stream);
    run->stream = NULL;
    return STATUS_OK;
}

/* Reclaiming moves rows, so rowids that are still positions first get a hidden column. */
static Status
reclaim_keeping_rowids(RowWriter *writer, Table **table, Error *err)
{
    const Target *target = writer->target;
    bool rowids_are_positions =
        target->table->has_rowid && target->table->rowid_column == NO_COLUMN;

    if (rowids_are_positions)
        TRY(table_add_numbers(table, 1));
    TRY(table_reclaim(table, query_cancel(&writer->statement->run.query), err));
    if (rowids_are_positions)
        TRY(schema_set_hidden_rowid(writer->statement, target->position, true, err));
    return STATUS_OK;
}

/* A delete must work when memory or the disk is full, so it stands even if no room comes of it. */
static Status
reclaim_room(RowWriter *writer, Error *err)
{
    if (!table_should_reclaim(*writer->table, writer->before))
        return STATUS_OK;
    Table *smaller = table_retain(*writer->table);
    Status status = reclaim_keeping_rowids(writer, &smaller, err);

    if (status != STATUS_OK) {
        table_release(smaller);
        if (status == STATUS_INTERRUPTED)
            return status;
        error_clear(err);
        return STATUS_OK;
    }
    table_release(*writer->table);
    *writer->table = smaller;
    return STATUS_OK;
}

static Status
finish_table(RowWriter *writer, Status outcome, Error *err)
{
    const Definition *table = writer->target->table;
    Run *run = &writer->statement->run;

    if (outcome != STATUS_OK && run->failure != CONFLICT_FAIL)
        return outcome;
    TRY(table_settle(writer->table));
    if (outcome != STATUS_OK)
        return outcome;
    if (writer->sequence.rows != NULL)
        TRY(sequence_write(&writer->sequence, table, writer->work));
    return reclaim_room(writer, err);
}

/* The last row's bytes may be gone by now, but its lengths are not. */
static Status
blame_last_row(const RowWriter *writer, Error *err)
{
    size_t length_bytes = 0;
    Error thing;

    for (uint32_t i = 0; i < writer->target->width; i++)
        length_bytes += value_has_bytes(writer->row[i]) ? writer->row[i].length : 0;
    error_format(&thing, NO_OFFSET, "one row of table %.100s", writer->target->table->name);
    return refusal_of_value(writer->statement->connection->database->dsm, length_bytes,
                            thing.message, err);
}

Status
row_writer_close(RowWriter *writer, Status outcome, Error *err)
{
    outcome = finish_table(writer, outcome, err);
    return outcome == STATUS_NO_MEMORY ? blame_last_row(writer, err) : outcome;
}
