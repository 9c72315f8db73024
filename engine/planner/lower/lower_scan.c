/* Lowering the leaves of a tree. */
#include "engine/planner/lower/lower.h"

#include "storage/formats/csv/infer/infer.h"

static Status
list_indexes(Lowering *lowering, Columns columns, const uint32_t **indexes)
{
    for (uint32_t i = 0; i < columns.count; i++)
        columns.items[i]->position = columns.items[i]->index;
    return list_positions(lowering, columns, indexes);
}

Status
lower_scan(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    Columns read = {0};
    ScanPlan *scan;

    TRY(add_used(lowering, node->columns, &read));
    lowered->columns = read;
    TRY_ALLOC(scan, plan_new(lowering, PLAN_SCAN, sizeof *scan, node->rows, lowered));

    /* The scan reads the columns that it emits, and after them those that only its filter names. */
    count_uses(node->conditions, 1);
    set_positions(node->columns, read.count);
    set_positions(read, 0);
    for (uint32_t i = 0; i < node->columns.count; i++) {
        LogicalColumn *column = node->columns.items[i];

        if (column->uses > 0 && column->position >= scan->plan.ncolumns)
            TRY(columns_add(lowering->memory, &read, column));
    }
    count_uses(node->conditions, -1);
    lowered->columns.items = read.items;

    scan->table = node->scan.slot;
    scan->table_name = node->scan.definition->name;
    scan->alias = name_equal(node->name, scan->table_name) ? NULL : node->name;
    scan->nread = read.count;
    TRY(list_indexes(lowering, read, &scan->read));
    set_positions(read, 0);
    return lower_conditions(lowering, node->conditions, &scan->filter);
}

Status
lower_file(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    CsvScanPlan *scan;

    lowered->columns = node->columns;
    TRY_ALLOC(scan, plan_new(lowering, PLAN_CSV_SCAN, sizeof *scan, node->rows, lowered));
    scan->source = &node->file->source;
    return STATUS_OK;
}

Status
lower_series(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    SeriesPlan *series;

    lowered->columns = node->columns;
    TRY_ALLOC(series, plan_new(lowering, PLAN_SERIES, sizeof *series, node->rows, lowered));
    series->alias = name_equal(node->name, "generate_series") ? NULL : node->name;
    TRY(lower_expr(lowering, node->series.arguments.items[0], &series->start));
    TRY(lower_expr(lowering, node->series.arguments.items[1], &series->stop));
    return lower_expr(lowering,
                      node->series.arguments.count > 2 ? node->series.arguments.items[2] : NULL,
                      &series->step);
}

Status
lower_values(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    const Columns *columns = &lowered->columns;
    ValuesPlan *values;

    TRY(add_used(lowering, node->columns, &lowered->columns));
    TRY_ALLOC(values, plan_new(lowering, PLAN_VALUES, sizeof *values, node->rows, lowered));
    values->nrows = node->values.nrows;
    TRY_NEW_DIRTY(values->cells, (size_t)node->values.nrows * columns->count, lowering->memory);
    for (size_t row = 0; row < node->values.nrows; row++)
        for (uint32_t i = 0; i < columns->count; i++)
            TRY(lower_expr(lowering, columns->items[i]->inputs.items[row],
                           &values->cells[row * columns->count + i]));
    return STATUS_OK;
}

static bool
is_named_by_a_reader(const StoredResult *stored, uint32_t index)
{
    for (uint32_t i = 0; i < stored->nreaders; i++)
        if (stored->readers[i]->columns.items[index]->is_named)
            return true;
    return false;
}

/* Store the columns that any reader names, and tell each reader's columns where they lie. */
static Status
lower_stored_input(const Lowering *around, StoredResult *stored)
{
    Lowering lowering = *around;
    Columns wanted = {0};
    Lowered input;

    for (uint32_t i = 0; i < stored->outputs.count; i++) {
        if (!is_named_by_a_reader(stored, i))
            continue;
        for (uint32_t j = 0; j < stored->nreaders; j++)
            stored->readers[j]->columns.items[i]->stored_at = wanted.count;
        TRY(columns_add(lowering.memory, &wanted, stored->outputs.items[i]));
    }
    lowering.repeats = false;
    TRY(lower_root(&lowering, stored->root, wanted, around->parallel, &input));
    stored->plan = input.plan;
    stored->shared = lowering.planned->nshared++;
    lowering.planned->nholders++;
    return STATUS_OK;
}

Status
lower_stored(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    MaterializePlan *materialize;

    if (node->stored->plan == NULL)
        TRY(lower_stored_input(lowering, node->stored));
    TRY(add_used(lowering, node->columns, &lowered->columns));
    TRY_ALLOC(materialize,
              plan_new(lowering, PLAN_MATERIALIZE, sizeof *materialize, node->rows, lowered));
    materialize->shared = node->stored->shared;
    materialize->name = node->stored->name;
    for (uint32_t i = 0; i < lowered->columns.count; i++)
        lowered->columns.items[i]->position = lowered->columns.items[i]->stored_at;
    TRY(list_positions(lowering, lowered->columns, &materialize->outputs));
    return plan_add_input(lowering, &materialize->plan, node->stored->plan);
}

Status
lower_work_table(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    WorkTablePlan *table;

    TRY(add_used(lowering, node->columns, &lowered->columns));
    TRY_ALLOC(table, plan_new(lowering, PLAN_WORK_TABLE, sizeof *table, node->rows, lowered));
    table->recursion = node->work_table.recursion->recursion.plan_id;
    return list_indexes(lowering, lowered->columns, &table->outputs);
}
