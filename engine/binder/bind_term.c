/*
 * Binding one SELECT or VALUES. From the bottom up, its tree is FROM, WHERE, the aggregate, HAVING,
 * the windows, the result list, QUALIFY, DISTINCT [ON] and ORDER BY.
 */
#include "engine/binder/binder.h"

#include "exec/window/window_function.h"

/* The terms of ORDER BY, or of DISTINCT ON. */
typedef struct BoundOrder {
    AstOrder syntax;
    uint32_t *places; /* among the results */
    Collation *collations;
} BoundOrder;

/* What a SELECT computes above FROM, while its clauses are bound. */
typedef struct Clauses {
    Exprs where, having;
    KeySets sets;  /* of GROUP BY, unless it is a plain list */
    Exprs results; /* the outputs, and then what else the three below need */
    BoundOrder order, distinct_on;
    uint32_t qualify; /* its place among the results, if there is a QUALIFY */
} Clauses;

const AstExpr *
skip_collate(const AstExpr *syntax)
{
    while (syntax->kind == AST_COLLATE)
        syntax = syntax->args[0];
    return syntax;
}

static bool
star_covers(const AstResultColumn *star, const FromField *field)
{
    return !field->is_hidden &&
           (star->star_table == NULL ? !field->is_merged
                                     : field_is_of_table(field, star->star_table));
}

static bool
star_excludes(const AstResultColumn *star, const FromField *field)
{
    for (uint32_t i = 0; i < star->excluded.count; i++)
        if (name_equal(star->excluded.items[i].text, field->name))
            return true;
    return false;
}

static Status
check_excluded(QueryBlock *block, const AstResultColumn *star, AstName name)
{
    Suggestion suggestion = {.typed = name.text};

    for (const FromField *field = block->fields; field < block->fields + block->nfields; field++) {
        if (!star_covers(star, field))
            continue;
        if (name_equal(field->name, name.text))
            return STATUS_OK;
        suggestion_offer(&suggestion, field->name);
    }
    return BIND_FAIL(block, name.offset, "no such column: %s%s", name.text,
                     suggestion_hint(&suggestion));
}

static Status
bind_star(QueryBlock *block, const AstResultColumn *star)
{
    uint32_t before = block->noutputs;

    block_needs_all_columns(block);
    for (uint32_t i = 0; i < star->excluded.count; i++)
        TRY(check_excluded(block, star, star->excluded.items[i]));
    for (const FromField *field = block->fields; field < block->fields + block->nfields; field++) {
        BoundOutput output = {field->unqualified, field->title, field->name, .alias = field->name};

        if (!star_covers(star, field) || star_excludes(star, field))
            continue;
        if (output.operand.expr->kind == EXPR_COLUMN)
            column_of(output.operand.expr)->is_named = true;
        TRY(block_add_output(block, output, star->offset));
    }
    if (block->noutputs > before || star->excluded.count > 0)
        return STATUS_OK;
    if (star->star_table != NULL)
        return BIND_FAIL(block, star->offset, "no such table: %s", star->star_table);
    return BIND_FAIL(block, star->offset, "no tables specified");
}

static Status
bind_result_column(QueryBlock *block, const AstResultColumn *column)
{
    BoundOutput output = {.name = column->source != NULL ? column->source : "",
                          .alias = column->alias,
                          .syntax = column->expr};
    const AstExpr *core = skip_collate(column->expr);
    const FromField *field = NULL;

    output.seen_as = core->kind == AST_COLUMN ? core->column.name : output.name;
    if (column->expr->kind == AST_COLUMN)
        TRY(bind_name(block, column->expr, &output.operand, &field));
    else
        TRY(bind_expr(block, column->expr, &output.operand));
    if (field != NULL)
        output.name = field->is_single_column ? output.seen_as : field->title;
    if (column->alias != NULL)
        output.name = output.seen_as = column->alias;
    return block_add_output(block, output, column->offset);
}

/* Add them to the block's outputs. */
Status
bind_result_columns(QueryBlock *block, AstResultColumns columns)
{
    for (const AstResultColumn *column = columns.items; column < columns.items + columns.count;
         column++)
        TRY(column->expr == NULL ? bind_star(block, column) : bind_result_column(block, column));
    if (columns.count > 0 && block->noutputs == 0)
        return BIND_FAIL(block, columns.items->offset, "EXCLUDE leaves no column to select");
    return STATUS_OK;
}

/* The number that a term of ORDER BY or GROUP BY is, if SQLite takes it for one. */
static bool
term_is_integer(const AstExpr *syntax, int64_t *number)
{
    if (syntax->kind == AST_LITERAL && syntax->literal.type == TYPE_INTEGER) {
        *number = syntax->literal.integer;
        return *number >= -INT32_MAX && *number <= INT32_MAX;
    }
    if ((syntax->kind != AST_PLUS && syntax->kind != AST_NEGATE) ||
        !term_is_integer(syntax->args[0], number))
        return false;
    *number = syntax->kind == AST_NEGATE ? -*number : *number;
    return true;
}

const char *
ordinal_suffix(uint32_t number)
{
    static const char *const suffixes[] = {"th", "st", "nd", "rd"};

    return number % 10 > 3 || number / 10 % 10 == 1 ? "th" : suffixes[number % 10];
}

/* *output becomes the result column that term `place` of the clause numbers, or NO_COLUMN. */
Status
order_term_ordinal(QueryBlock *block, const AstExpr *syntax, const char *clause, uint32_t place,
                   uint32_t *output)
{
    int64_t number;

    *output = NO_COLUMN;
    if (!term_is_integer(skip_collate(syntax), &number))
        return STATUS_OK;
    if (number < 1 || number > block->noutputs)
        return BIND_FAIL(block, syntax->offset,
                         "%u%s %s BY term out of range - should be between 1 and %u", place + 1,
                         ordinal_suffix(place + 1), clause, block->noutputs);
    *output = (uint32_t)number - 1;
    return STATUS_OK;
}

/* A term of ORDER BY that is just a name means an alias first, and a column of FROM second. */
uint32_t
order_term_alias(const QueryBlock *block, const AstExpr *syntax)
{
    syntax = skip_collate(syntax);
    if (syntax->kind != AST_COLUMN || syntax->column.table != NULL)
        return NO_COLUMN;
    return block_find_alias(block, syntax->column.name, true);
}

/* The collation of a term that stands for the result column `operand`. */
Collation
order_term_collation(const AstExpr *syntax, const Operand *operand)
{
    return syntax->kind == AST_COLLATE ? syntax->collation : operand->collation;
}

static Status
bind_order(QueryBlock *block, AstOrder order, Exprs *results, BoundOrder *bound)
{
    MemoryContext *memory = block->binder->memory;

    bound->syntax = order;
    TRY_NEW_ARRAY(bound->places, order.count, memory);
    TRY_NEW_ARRAY(bound->collations, order.count, memory);
    for (uint32_t i = 0; i < order.count; i++) {
        const AstExpr *syntax = order.items[i].expr;
        uint32_t output = order_term_alias(block, syntax);
        Operand operand;

        if (output == NO_COLUMN)
            TRY(order_term_ordinal(block, syntax, "ORDER", i, &output));
        if (output != NO_COLUMN) {
            operand = block->outputs[output].operand;
        } else {
            TRY(bind_expr(block, syntax, &operand));
            output = block_find_output(block, operand.expr);
        }
        if (output == NO_COLUMN) {
            output = results->count;
            TRY(exprs_add(memory, results, operand.expr));
        }
        bound->places[i] = output;
        bound->collations[i] = order_term_collation(syntax, &operand);
    }
    return STATUS_OK;
}

static Status
bind_clauses(QueryBlock *block, const AstTerm *term, AstOrder order, LogicalNode *from,
             Clauses *clauses)
{
    const AstExpr *where = term->where;

    block->allowed = ALLOW_AGGREGATES | ALLOW_WINDOWS;
    TRY(bind_result_columns(block, term->columns));
    for (uint32_t i = 0; i < block->noutputs; i++)
        TRY(exprs_add(block->binder->memory, &clauses->results, block->outputs[i].operand.expr));
    block->allowed = ALLOW_ALIASES;
    TRY(bind_join_conditions(block, term->from, from, &clauses->where));
    if (block->has_single_column && where != NULL)
        TRY(read_bounds_as_numbers(block, term->from, &where));
    TRY(bind_into(block, where, &clauses->where));
    TRY(bind_group_by(block, &clauses->sets));
    if (term->having != NULL && block->aggregate == NULL)
        return BIND_FAIL(block, term->having->offset, "HAVING clause on a non-aggregate query");
    /* SQLite lists the aggregates of HAVING last, and the last min or max picks the bare row. */
    block->allowed =
        ALLOW_ALIASES | ALLOW_WINDOWS | (block->aggregate != NULL ? ALLOW_AGGREGATES : 0);
    TRY(bind_order(block, order, &clauses->results, &clauses->order));
    TRY(bind_order(block, term->distinct_on, &clauses->results, &clauses->distinct_on));
    clauses->qualify = clauses->results.count;
    TRY(bind_into(block, term->qualify, &clauses->results));
    block->allowed &= ~(uint32_t)ALLOW_WINDOWS;
    return bind_into(block, term->having, &clauses->having);
}

/* Bind every clause, and make *root the rows of FROM that pass WHERE. */
static Status
bind_rows(QueryBlock *block, AstOrder order, Clauses *clauses, LogicalNode **root)
{
    MemoryContext *memory = block->binder->memory;
    const AstTerm *term = block->term;

    TRY(move_function_to_from(memory, &term));
    if (term->from.count > 0) {
        TRY(bind_from(block, term->from, root));
    } else {
        TRY_ALLOC(*root, node_leaf(memory, NODE_VALUES));
        (*root)->values.nrows = 1;
    }
    TRY(bind_clauses(block, term, order, *root, clauses));
    TRY_ALLOC(*root, node_filter(memory, *root, clauses->where));
    return STATUS_OK;
}

/* Rows that depend on an outer query cannot be stored, so then each set binds and reads its own. */
static Status
append_sets(QueryBlock *block, AstOrder order, LogicalNode *rows, KeySets sets, LogicalNode *append)
{
    Binder *binder = block->binder;
    bool is_correlated = (tree_traits(rows) | node_traits(block->aggregate)) & HAS_OUTER_COLUMN;
    KeySets first = {sets.items, is_correlated ? 1 : sets.count};

    TRY(append_grouping_sets(binder, block->aggregate, rows, first, append));
    for (uint32_t i = first.count; i < sets.count; i++) {
        QueryBlock again = {binder, block->around, .term = block->term};

        TRY(binder_count_select(binder, block->term));
        TRY(bind_rows(&again, order, &(Clauses){0}, &rows));
        TRY(append_grouping_sets(binder, again.aggregate, rows, (KeySets){&sets.items[i], 1},
                                 append));
    }
    return STATUS_OK;
}

/* A Rewriter, whose state is two nodes: each column of the first becomes that of the second. */
static Status
rewrite_appended(void *state, const Expr *expr, const Expr **replacement)
{
    LogicalNode *const *nodes = state;

    if (expr->kind == EXPR_COLUMN && column_of(expr)->source == nodes[0])
        *replacement = &nodes[1]->columns.items[column_of(expr)->index]->expr;
    return STATUS_OK;
}

/* Put the append of the grouping sets where the block's aggregate would stand. */
static Status
stack_sets(QueryBlock *block, AstOrder order, const Clauses *clauses, LogicalNode **root)
{
    MemoryContext *memory = block->binder->memory;
    KeySet all = ~(KeySet)0;
    Columns columns = block->aggregate->columns;
    LogicalNode *nodes[2] = {block->aggregate};

    TRY_ALLOC(nodes[1], node_leaf(memory, NODE_APPEND));
    for (uint32_t i = 0; i < columns.count; i++) {
        LogicalColumn *column = columns.items[i];

        /* A result that is a constant key must be NULL too in the sets that leave it out. */
        for (uint32_t j = 0; column->is_key && j < block->noutputs; j++)
            if (expr_equal(clauses->results.items[j], column->inputs.items[0]))
                clauses->results.items[j] = &column->expr;
        TRY_ALLOC(column, column_new(memory, nodes[1], column->expr.column.name));
    }
    TRY(append_sets(block, order, *root,
                    clauses->sets.count > 0 ? clauses->sets : (KeySets){&all, 1}, nodes[1]));
    TRY(exprs_rewrite(memory, clauses->results, rewrite_appended, nodes));
    TRY(exprs_rewrite(memory, clauses->having, rewrite_appended, nodes));
    for (uint32_t i = 0; i < block->nwindows; i++)
        TRY(node_rewrite(memory, block->windows[i], rewrite_appended, nodes));
    *root = nodes[1];
    return STATUS_OK;
}

static Status
stack_aggregate(QueryBlock *block, AstOrder order, Clauses *clauses, LogicalNode **root)
{
    MemoryContext *memory = block->binder->memory;
    LogicalNode *aggregate = block->aggregate;
    uint32_t first_bare = aggregate->columns.count;

    TRY(block_rewrite_grouped(block, clauses->results, clauses->having));
    if (aggregate->columns.count > first_bare &&
        (clauses->sets.count > 0 || block->term->groups_by_all)) {
        const char *name = aggregate->columns.items[first_bare]->expr.column.name;

        return BIND_FAIL(block, block->term->offset,
                         "column %s must be a key of GROUP BY, or be inside an aggregate",
                         name != NULL ? name : "?");
    }
    if (clauses->sets.count > 0 || aggregate_calls_grouping(aggregate)) {
        TRY(stack_sets(block, order, clauses, root));
    } else {
        TRY(node_add_input(memory, aggregate, *root));
        *root = aggregate;
    }
    TRY_ALLOC(*root, node_filter(memory, *root, clauses->having));
    return STATUS_OK;
}

/* Make every result a column, by adding a map for those that are computed. */
static Status
stack_results(QueryBlock *block, Exprs results, BoundRelation *relation)
{
    MemoryContext *memory = block->binder->memory;
    LogicalNode *map = NULL;

    relation->noutputs = block->noutputs;
    TRY_ALLOC(relation->outputs,
              context_copy(memory, block->outputs, block->noutputs * sizeof(BoundOutput)));
    for (uint32_t i = 0; i < results.count; i++) {
        const char *name = i < block->noutputs ? block->outputs[i].name : NULL;

        if (!expr_is_local_column(results.items[i])) {
            if (map == NULL)
                TRY_ALLOC(relation->root, map = node_above(memory, NODE_MAP, relation->root));
            TRY_ALLOC(results.items[i],
                      column_expr(column_computed(memory, map, name, results.items[i])));
        } else if (name != NULL && column_of(results.items[i])->call != NULL) {
            column_of(results.items[i])->expr.column.name = name;
        }
        if (i < block->noutputs)
            relation->outputs[i].operand.expr = results.items[i];
    }
    return STATUS_OK;
}

/* Keep one of each set of equal rows. The `carried` columns are taken from that row, too. */
Status
relation_distinct(Binder *binder, BoundRelation *relation, Exprs carried)
{
    MemoryContext *memory = binder->memory;
    LogicalNode *node;

    TRY_ALLOC(node, node_above(memory, NODE_AGGREGATE, relation->root));
    relation->root = node;
    for (uint32_t i = 0; i < relation->noutputs; i++) {
        Operand *operand = &relation->outputs[i].operand;
        LogicalColumn *column;

        TRY_ALLOC(column,
                  column_standing_for(memory, node, operand->expr, operand_key(memory, operand)));
        column->is_key = true;
        /* A collation's key is not the value, which must pass as a bare column. */
        if (operand->collation != COLLATE_BINARY)
            TRY_ALLOC(column, column_standing_for(memory, node, operand->expr, operand->expr));
        operand->expr = &column->expr;
    }
    for (uint32_t i = 0; i < carried.count; i++)
        TRY_ALLOC(carried.items[i], column_expr(column_standing_for(memory, node, carried.items[i],
                                                                    carried.items[i])));
    return STATUS_OK;
}

/* List the keys of `order`, over the relation as it stands. */
static Status
list_order_keys(MemoryContext *memory, const Clauses *clauses, const BoundOrder *order,
                const BoundRelation *relation, Exprs *keys)
{
    for (uint32_t i = 0; i < order->syntax.count; i++) {
        uint32_t at = order->places[i];
        const Expr *key = at < relation->noutputs ? relation->outputs[at].operand.expr
                                                  : clauses->results.items[at];

        TRY(exprs_add(memory, keys, expr_collated(memory, key, order->collations[i])));
    }
    return STATUS_OK;
}

static Status
stack_filter(MemoryContext *memory, const Expr *condition, BoundRelation *relation)
{
    Exprs conditions = {0};

    TRY(exprs_add(memory, &conditions, condition));
    TRY_ALLOC(relation->root, node_filter(memory, relation->root, conditions));
    return STATUS_OK;
}

/* DISTINCT ON (k) ... ORDER BY x means row_number() OVER (PARTITION BY k ORDER BY x) = 1. */
static Status
stack_distinct_on(QueryBlock *block, const Clauses *clauses, BoundRelation *relation)
{
    static const AstCall SYNTAX = {.name = "row_number"};
    static const AstWindow FRAME = {.end.kind = AST_CURRENT_ROW};
    MemoryContext *memory = block->binder->memory;
    LogicalCall call = {
        .window = window_function_lookup(SYNTAX.name), .syntax = &SYNTAX, .frame = &FRAME};
    LogicalColumn *number;
    LogicalNode *window;
    Exprs keys = {0};

    TRY_ALLOC(relation->root, window = node_above(memory, NODE_WINDOW, relation->root));
    TRY_APPEND(block->windows, block->nwindows, window, memory);
    TRY(list_order_keys(memory, clauses, &clauses->distinct_on, relation,
                        &window->window.partition));
    TRY(list_order_keys(memory, clauses, &clauses->order, relation, &keys));
    for (uint32_t i = 0; i < keys.count; i++) {
        LogicalOrder *order = &window->window.order;

        if (exprs_find(window->window.partition, keys.items[i]) != NO_COLUMN)
            continue;
        TRY(exprs_add(memory, &order->keys, keys.items[i]));
        TRY_APPEND(order->syntax.items, order->syntax.count, clauses->order.syntax.items[i],
                   memory);
    }
    TRY_ALLOC(number, column_new(memory, window, SYNTAX.name));
    TRY_ALLOC(number->call, context_copy(memory, &call, sizeof call));
    number->inputs.count = CALL_NEXTRAS;
    TRY_NEW_ARRAY(number->inputs.items, CALL_NEXTRAS, memory);
    return stack_filter(
        memory,
        expr_compare(memory, COMPARE_EQUAL, &number->expr, expr_constant(memory, value_integer(1))),
        relation);
}

static Status
stack_sort(MemoryContext *memory, const Clauses *clauses, BoundRelation *relation)
{
    LogicalNode *sort;

    TRY_ALLOC(relation->root, sort = node_above(memory, NODE_SORT, relation->root));
    sort->sort.order.syntax = clauses->order.syntax;
    return list_order_keys(memory, clauses, &clauses->order, relation, &sort->sort.order.keys);
}

/*
 * To SQLite, VALUES is a compound. Each row is a term, but a constant row without affinities takes
 * the constant rows that follow it into its own, as a subquery, where they lose their affinities.
 * That is not so in the list of an IN. Returns the first row of the last term.
 */
static uint32_t
divide_into_terms(const AstValues *values, Operand *cells, bool *has_subquery)
{
    bool is_open = false;
    uint32_t first = 0;

    for (uint32_t row = 0; row < values->nrows; row++, cells += values->ncolumns) {
        bool is_constant = !values->is_in_list, has_affinity = false;

        for (uint32_t i = 0; i < values->ncolumns; i++) {
            is_constant &= (expr_traits(cells[i].expr) & ~(uint32_t)HAS_PARAMETER) == 0;
            has_affinity |= cells[i].affinity != AFFINITY_NONE;
        }
        if (is_open && is_constant) {
            *has_subquery = true;
            for (uint32_t i = 0; i < values->ncolumns; i++)
                cells[i].affinity = AFFINITY_NONE;
        } else {
            first = row;
            is_open = is_constant && !has_affinity;
        }
    }
    return first;
}

static Status
bind_values(QueryBlock *block, const AstValues *values, BoundRelation *relation)
{
    MemoryContext *memory = block->binder->memory;
    size_t ncells = (size_t)values->nrows * values->ncolumns;
    uint32_t last_term_row;
    bool has_subquery = false;
    BoundOutput *last_term;
    Operand *cells;

    TRY_NEW_DIRTY(cells, ncells, memory);
    for (size_t i = 0; i < ncells; i++)
        TRY(bind_expr(block, values->cells[i], &cells[i]));
    last_term_row = divide_into_terms(values, cells, &has_subquery);
    TRY_NEW_ARRAY(last_term, values->ncolumns, memory);
    relation->last_term = last_term;
    TRY_ALLOC(relation->root, node_leaf(memory, NODE_VALUES));
    relation->root->values.nrows = values->nrows;
    for (uint32_t i = 0; i < values->ncolumns; i++) {
        BoundOutput output = {.syntax = values->cells[i]};
        LogicalColumn *column;

        TRY_ALLOC(output.name, context_printf(memory, "column%u", i + 1));
        TRY_ALLOC(column, column_new(memory, relation->root, output.name));
        for (uint32_t row = 0; row < values->nrows; row++) {
            Operand cell = cells[(size_t)row * values->ncolumns + i];

            TRY(exprs_add(memory, &column->inputs, cell.expr));
            if (row == 0)
                output.operand = cell;
            else
                output_unite(&output, &cell);
        }

        /* SQLite supposes that a subquery's column can hold anything. */
        if (has_subquery && output.operand.affinity != AFFINITY_NONE)
            output.operand.affinity = AFFINITY_BLOB;
        last_term[i].operand = cells[(size_t)last_term_row * values->ncolumns + i];
        if (last_term_row + 1 < values->nrows)
            last_term[i].operand.strength = COLLATION_OF_COLUMN;
        output.operand.expr = &column->expr;
        output.alias = output.seen_as = output.name;
        TRY(block_add_output(block, output, block->term->offset));
    }
    relation->noutputs = block->noutputs;
    TRY_ALLOC(relation->outputs,
              context_copy(memory, block->outputs, block->noutputs * sizeof(BoundOutput)));
    return STATUS_OK;
}

/* `order` is the ORDER BY of a SELECT that is no compound. */
Status
bind_term(QueryBlock *block, AstOrder order, BoundRelation *relation)
{
    MemoryContext *memory = block->binder->memory;
    const AstTerm *term = block->term;
    Clauses clauses = {0};

    if (term->values.nrows > 0)
        return bind_values(block, &term->values, relation);
    TRY(bind_rows(block, order, &clauses, &relation->root));
    if (block->assigned_rows != NULL) {
        TRY(node_add_input(memory, block->assigned_rows, relation->root));
        relation->root = block->assigned_rows;
    }
    if (block->aggregate != NULL)
        TRY(stack_aggregate(block, order, &clauses, &relation->root));
    /* Without ORDER BY, SQLite's rows come in the order of the first window. */
    for (uint32_t i = block->nwindows; i-- > 0;) {
        TRY(node_add_input(memory, block->windows[i], relation->root));
        relation->root = block->windows[i];
    }
    TRY(stack_results(block, clauses.results, relation));
    if (term->qualify != NULL)
        TRY(stack_filter(memory, clauses.results.items[clauses.qualify], relation));
    if (term->distinct_on.count > 0)
        TRY(stack_distinct_on(block, &clauses, relation));
    if (term->distinct)
        TRY(relation_distinct(
            block->binder, relation,
            (Exprs){clauses.results.items + block->noutputs, clauses.qualify - block->noutputs}));
    return order.count > 0 ? stack_sort(memory, &clauses, relation) : STATUS_OK;
}
