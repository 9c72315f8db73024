/* See scan_lookup.h. */
#include "exec/scan/scan_lookup.h"

#include "storage/util/bitmask.h"

/* Each value of a list costs a few cache misses in every row group. */
#define MAX_LISTED_VALUES 128

/* Reading so many rows in vain costs less than beginning another batch. */
#define MAX_GAP_ROWS 32

/* Once the list is this long, the rest of the table is scanned. */
#define MAX_STRETCHES 4096

static Status
add_lookup(ScanLookups *lookups, uint32_t column, uint32_t nvalues, MemoryContext *memory,
           Value **values)
{
    TRY_NEW_DIRTY(*values, nvalues, memory);
    TRY_APPEND(lookups->items, lookups->count, ((ColumnLookup){column, nvalues, *values}), memory);
    return STATUS_OK;
}

/* Whether the first operand has to equal one of the others, which are constants. */
static bool
is_equality_with_constants(const Expr *expr)
{
    if (expr->kind == EXPR_IN_LIST)
        return expr->set != NULL && expr->nargs - 1 <= MAX_LISTED_VALUES;
    if (expr->kind != EXPR_COMPARE || expr->args[1]->kind != EXPR_CONSTANT)
        return false;
    return expr->comparison == COMPARE_EQUAL ||
           (expr->comparison == COMPARE_IS && expr->args[1]->constant.type != TYPE_NULL);
}

/* An index serves any collation, but not a column whose values an affinity converts first. */
static Status
add_if_lookup(ScanLookups *lookups, const ScanPlan *plan, const Expr *expr, MemoryContext *memory)
{
    Value *values;

    for (uint32_t i = 0; expr->kind == EXPR_AND && i < expr->nargs; i++)
        TRY(add_if_lookup(lookups, plan, expr->args[i], memory));
    if (!is_equality_with_constants(expr))
        return STATUS_OK;
    const Expr *subject = expr->args[0];

    if (subject->kind == EXPR_COLLATION_KEY)
        subject = subject->args[0];
    if (subject->kind != EXPR_COLUMN || !plan->is_indexed[subject->column.index])
        return STATUS_OK;
    TRY(add_lookup(lookups, plan->read[subject->column.index], expr->nargs - 1, memory, &values));
    for (uint32_t i = 1; i < expr->nargs; i++)
        values[i - 1] = expr->args[i]->constant;
    return STATUS_OK;
}

/* List the keys that a join's filter passes; false if they are too many, or it cannot tell. */
static bool
list_keys(const RuntimeFilter *filter, int64_t keys[MAX_LISTED_VALUES], uint32_t *count)
{
    uint64_t span = (uint64_t)filter->max - (uint64_t)filter->min;

    *count = 0;
    if (filter->bitmap == NULL && span >= MAX_LISTED_VALUES)
        return false;
    for (uint64_t first = 0; first <= span; first += 64) {
        uint64_t bits = filter->bitmap != NULL ? filter->bitmap[first / 64] : UINT64_MAX;

        for (bits &= bitmask_below(span - first + 1); bits != 0; bits &= bits - 1) {
            if (*count == MAX_LISTED_VALUES)
                return false;
            keys[(*count)++] = filter->min + (int64_t)first + __builtin_ctzll(bits);
        }
    }
    return true;
}

/* A join whose other side has only a few keys looks them up. */
static Status
add_if_few_keys(ScanLookups *lookups, const ScanPlan *plan, const Table *table,
                const RuntimeFilter *filter, MemoryContext *memory)
{
    uint32_t column = plan->read[filter->column], count;
    int64_t keys[MAX_LISTED_VALUES];
    Value *values;

    if (!plan->is_indexed[filter->column] ||
        !domain_within(table_column_domain(table, column), MAY_BE_INTEGER) ||
        !list_keys(filter, keys, &count))
        return STATUS_OK;
    TRY(add_lookup(lookups, column, count, memory, &values));
    for (uint32_t i = 0; i < count; i++)
        values[i] = value_integer(keys[i]);
    return STATUS_OK;
}

Status
scan_lookups_find(ScanLookups *lookups, const Conditions *conditions, const Table *table,
                  MemoryContext *memory)
{
    const ScanPlan *plan = conditions->plan;

    for (uint32_t i = 0; plan->is_indexed != NULL && i < conditions->count; i++) {
        const Condition *condition = &conditions->items[i];

        if (condition->kind == CONDITION_RUNTIME)
            TRY(add_if_few_keys(lookups, plan, table, condition->key, memory));
        else if (condition->kind != CONDITION_CUTOFF)
            TRY(add_if_lookup(lookups, plan, condition->expr, memory));
    }
    return STATUS_OK;
}

/* Add the positions that lie within `range`. They begin no earlier than any before them. */
static Status
add_stretch(ScanLookups *lookups, PositionRange range, uint64_t first, uint64_t end,
            MemoryContext *memory)
{
    PositionRange added = {MAX(first, range.first), MIN(end, range.end)};

    if (added.first >= added.end)
        return STATUS_OK;
    if (lookups->nstretches > 0) {
        PositionRange *last = &lookups->stretches[lookups->nstretches - 1];

        if (added.first <= last->end + MAX_GAP_ROWS) {
            lookups->nrows += added.end - last->end;
            last->end = added.end;
            return STATUS_OK;
        }
    }
    lookups->nrows += added.end - added.first;
    TRY_APPEND(lookups->stretches, lookups->nstretches, added, memory);
    return STATUS_OK;
}

/* The rows of the lookup that finds the fewest in a group; false if no index is of use. */
static bool
find_fewest_rows(const ScanLookups *lookups, const Table *table, uint32_t group, FoundRows *fewest)
{
    bool has_any = false;
    FoundRows found;

    for (uint32_t i = 0; i < lookups->count && !(has_any && fewest->count <= 1); i++) {
        if (!segment_index_find(table, group, &lookups->items[i], &found) ||
            (has_any && found.count >= fewest->count))
            continue;
        fewest->count = found.count;
        memcpy(fewest->rows, found.rows, found.count * sizeof *found.rows);
        has_any = true;
    }
    return has_any;
}

static Status
add_group(ScanLookups *lookups, const Table *table, uint32_t number, PositionRange range,
          MemoryContext *memory)
{
    const RowGroup *group = table_row_group(table, number);
    FoundRows found;

    if (!find_fewest_rows(lookups, table, number, &found))
        return add_stretch(lookups, range, group->first, group->first + group->nrows, memory);
    lookups->ngroups_looked_up++;
    for (uint32_t i = 0; i < found.count; i++) {
        uint64_t position = group->first + found.rows[i];

        TRY(add_stretch(lookups, range, position, position + 1, memory));
    }
    return STATUS_OK;
}

Status
scan_lookups_run(ScanLookups *lookups, const Conditions *conditions, const Table *table,
                 PositionRange range, MemoryContext *memory)
{
    uint64_t position = range.first;

    while (lookups->count > 0 && position < MIN(range.end, table->ngrouped) &&
           lookups->nstretches < MAX_STRETCHES) {
        uint32_t number = table_find_row_group(table, position);
        const RowGroup *group = table_row_group(table, number);

        if (conditions_exclude_group(conditions, group))
            lookups->ngroups_skipped++;
        else
            TRY(add_group(lookups, table, number, range, memory));
        position = group->first + group->nrows;
    }
    return add_stretch(lookups, range, position, range.end, memory);
}

Status
scan_lookups_note_read(const ScanLookups *lookups, const TableSlice *slice)
{
    if (slice->group == NULL || slice->position != slice->group->first)
        return STATUS_OK;
    for (uint32_t i = 0; i < lookups->count; i++)
        TRY(segment_index_note_scan(slice->table,
                                    table_find_row_group(slice->table, slice->position),
                                    lookups->items[i].column, false));
    return STATUS_OK;
}
