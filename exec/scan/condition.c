/* Finding the conditions in a filter, and holding them against the bounds of segments. */
#include "exec/scan/condition.h"

#include "storage/column/paging.h"

/* Rough costs in cycles a row. Only their proportions matter. */
#define COST_OF_NODE 1.0
#define COST_OF_STRING 2.0
#define COST_OF_FUNCTION 20.0
#define COST_OF_SUBQUERY 1000.0
#define COST_OF_BITMAP 3.0
#define COST_OF_BLOOM 6.0

static Status
add_column(Condition *condition, uint32_t column, MemoryContext *memory)
{
    for (uint32_t i = 0; i < condition->ncolumns; i++) {
        if (condition->columns[i] == column)
            return STATUS_OK;
    }
    TRY_APPEND(condition->columns, condition->ncolumns, column, memory);
    return STATUS_OK;
}

/* Note the columns and the cost of an expression, whose depth the parser has bounded. */
static Status
survey(Condition *condition, const Expr *expr, MemoryContext *memory)
{
    if (expr->kind == EXPR_CONSTANT)
        return STATUS_OK;
    condition->cost += expr->domain.types & MAY_BE_STRING ? COST_OF_STRING : COST_OF_NODE;
    if (expr->kind == EXPR_COLUMN)
        return add_column(condition, expr->column.index, memory);
    if (expr->kind == EXPR_FUNCTION)
        condition->cost += COST_OF_FUNCTION;
    if (expr->kind == EXPR_SUBQUERY)
        condition->cost += expr->subquery->ncorrelated > 0 ? COST_OF_SUBQUERY : COST_OF_FUNCTION;
    for (uint32_t i = 0; i < expr->nargs; i++)
        TRY(survey(condition, expr->args[i], memory));
    return STATUS_OK;
}

/* Whether it compares a column with a constant, and is not true of NULL. */
static bool
compares_with_constant(const Expr *expr)
{
    return expr->kind == EXPR_COMPARE && expr->comparison != COMPARE_IS_NOT &&
           expr->args[0]->kind == EXPR_COLUMN && expr->args[1]->kind == EXPR_CONSTANT &&
           expr->args[1]->constant.type != TYPE_NULL;
}

/* `inward` is the sign of a step from the bound into the range. */
static void
tighten(Value *bound, bool *is_open, Value value, bool value_is_open, int inward)
{
    int order = bound->type == TYPE_NULL ? inward : value_compare(value, *bound, COLLATE_BINARY);

    if (order == 0) {
        *is_open |= value_is_open;
    } else if ((order > 0) == (inward > 0)) {
        *bound = value;
        *is_open = value_is_open;
    }
}

static void
apply_bound(ValueRange *range, const Expr *bound)
{
    Comparison comparison = bound->comparison;
    Value value = bound->args[1]->constant;

    if (comparison != COMPARE_LESS && comparison != COMPARE_LESS_EQUAL)
        tighten(&range->low, &range->low_is_open, value, comparison == COMPARE_GREATER, 1);
    if (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL)
        tighten(&range->high, &range->high_is_open, value, comparison == COMPARE_LESS, -1);
}

static Condition *
find_range(const Conditions *conditions, uint32_t column)
{
    for (uint32_t i = 0; i < conditions->count; i++) {
        if (conditions->items[i].kind == CONDITION_RANGE &&
            conditions->items[i].columns[0] == column)
            return &conditions->items[i];
    }
    return NULL;
}

/* A range keeps its comparisons as one expression too, for segments whose words have no order. */
static Status
join_range(Condition *range, const Expr *bound, MemoryContext *memory)
{
    Expr *all = (Expr *)range->expr;

    apply_bound(&range->range, bound);
    if (range->expr->kind != EXPR_AND) {
        TRY_NEW(all, memory);
        *all = (Expr){EXPR_AND, .domain = {MAY_BE_INTEGER | MAY_BE_NULL, .min = 0, .max = 1}};
        TRY_APPEND(all->args, all->nargs, range->expr, memory);
        range->expr = all;
    }
    TRY_APPEND(all->args, all->nargs, bound, memory);
    return STATUS_OK;
}

static Status
add_conjunct(Conditions *conditions, const Expr *expr, bool find_ranges, MemoryContext *memory)
{
    Condition condition = {.kind = CONDITION_OTHER, .expr = expr};

    if (expr->kind == EXPR_CONSTANT && value_is_true(expr->constant))
        return STATUS_OK;
    if (find_ranges && compares_with_constant(expr) && expr->comparison == COMPARE_NOT_EQUAL) {
        condition.kind = CONDITION_UNEQUAL;
    } else if (find_ranges && compares_with_constant(expr)) {
        Condition *range = find_range(conditions, expr->args[0]->column.index);

        if (range != NULL)
            return join_range(range, expr, memory);
        condition.kind = CONDITION_RANGE;
        condition.range = (ValueRange){.low = value_null(), .high = value_null()};
        apply_bound(&condition.range, expr);
    }
    TRY(survey(&condition, expr, memory));
    TRY_APPEND(conditions->items, conditions->count, condition, memory);
    return STATUS_OK;
}

Status
conditions_add_filter(Conditions *conditions, const Expr *filter, bool find_ranges,
                      MemoryContext *memory)
{
    if (filter->kind != EXPR_AND)
        return add_conjunct(conditions, filter, find_ranges, memory);
    for (uint32_t i = 0; i < filter->nargs; i++)
        TRY(add_conjunct(conditions, filter->args[i], find_ranges, memory));
    return STATUS_OK;
}

Status
conditions_add_runtime_filters(Conditions *conditions, const RuntimeFilter *keys,
                               MemoryContext *memory)
{
    for (const RuntimeFilter *key = keys; key != NULL; key = key->next) {
        Condition condition = {key->cutoff != NULL ? CONDITION_CUTOFF : CONDITION_RUNTIME,
                               .key = key,
                               .cost = key->bloom != NULL ? COST_OF_BLOOM : COST_OF_BITMAP};

        TRY(add_column(&condition, key->column, memory));
        TRY_APPEND(conditions->items, conditions->count, condition, memory);
    }
    return STATUS_OK;
}

Status
conditions_load_dictionaries(const Conditions *conditions, const Table *table)
{
    if (table->store == NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < conditions->count; i++) {
        const Condition *condition = &conditions->items[i];
        uint32_t column;

        if (condition->kind != CONDITION_RANGE)
            continue;
        column = conditions->plan->read[condition->columns[0]];
        if (column == TABLE_COLUMN_ROWID)
            continue;
        for (uint32_t j = 0; j < block_list_count(table->groups); j++)
            TRY(dictionary_load(table_row_group(table, j)->segments[column].dictionary));
    }
    return STATUS_OK;
}

/* If the value is a segment's least or greatest, as 0 and '' often are, the rest are a range. */
static WordRange
find_unequal_words(const ColumnSegment *segment, Value value)
{
    WordRange below = column_segment_find_range(
        segment, &(ValueRange){value_null(), value, .high_is_open = true});
    WordRange above =
        column_segment_find_range(segment, &(ValueRange){value, value_null(), .low_is_open = true});

    if (below.overlap == OVERLAP_NONE)
        return above;
    return above.overlap == OVERLAP_NONE ? below : (WordRange){.overlap = OVERLAP_UNKNOWN};
}

WordRange
condition_find_words(const Conditions *conditions, const Condition *condition, const Cutoff *cutoff,
                     const RowGroup *group)
{
    const WordRange unknown = {.overlap = OVERLAP_UNKNOWN};
    const ColumnSegment *segment;
    uint32_t column;
    ValueRange range;

    if (group == NULL || condition->kind == CONDITION_OTHER)
        return unknown;
    column = conditions->plan->read[condition->columns[0]];
    if (column == TABLE_COLUMN_ROWID)
        return unknown;
    segment = &group->segments[column];
    if (condition->kind == CONDITION_RANGE)
        return column_segment_find_range(segment, &condition->range);
    if (condition->kind == CONDITION_UNEQUAL)
        return find_unequal_words(segment, condition->expr->args[1]->constant);
    if (condition->kind == CONDITION_RUNTIME && segment->layout == LAYOUT_INTEGER)
        return column_segment_find_integers(segment, condition->key->min, condition->key->max);
    if (cutoff != NULL && cutoff_as_range(cutoff, segment->domain, &range))
        return column_segment_find_range(segment, &range);
    return unknown;
}

bool
conditions_exclude_group(const Conditions *conditions, const RowGroup *group)
{
    for (uint32_t i = 0; i < conditions->count; i++) {
        if (condition_find_words(conditions, &conditions->items[i], NULL, group).overlap ==
            OVERLAP_NONE)
            return true;
    }
    return false;
}

Domain
conditions_narrow(const Conditions *conditions, uint32_t column, Domain domain)
{
    const Condition *condition = find_range(conditions, column);
    ColumnSegment whole = {LAYOUT_INTEGER, .min = domain.min, .max = domain.max, .domain = domain};
    WordRange words;

    /* Other types may be coded, and a dictionary's unused entries must stay inside the domain. */
    if (condition == NULL || (domain.types & ~MAY_BE_NULL) != MAY_BE_INTEGER)
        return domain;
    words = column_segment_find_range(&whole, &condition->range);
    return words.overlap == OVERLAP_NONE ? (Domain){0} : domain_of_integers(words.low, words.high);
}
