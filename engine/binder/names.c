/*
 * What a name in an expression means.
 *
 * In each block from the innermost outwards, SQLite tries the columns of FROM, then a rowid, then
 * the aliases of the result list. Only when all have failed is TRUE or FALSE a constant.
 */
#include "engine/binder/binder.h"

/* Below this many fields, comparing with each is quicker than hashing them. */
#define MIN_INDEXED_FIELDS 24

typedef struct Match {
    Block *block;
    const Field *field;
    const Output *alias;
    uint32_t count;
} Match;

static Status
index_create(MemoryContext *memory, uint32_t nitems, NameIndex *index)
{
    index->mask = (uint32_t)next_power_of_two(2 * (uint64_t)nitems) - 1;
    TRY_NEW_ARRAY(index->slots, index->mask + 1, memory);
    return STATUS_OK;
}

Status
block_add_field(Block *block, Field field)
{
    field.unqualified = field.unqualified.expr != NULL ? field.unqualified : field.qualified;
    TRY_APPEND(block->fields, block->nfields, field, block->binder->memory);
    return STATUS_OK;
}

Status
block_index_fields(Block *block)
{
    NameIndex *index = &block->index;

    if (block->nfields < MIN_INDEXED_FIELDS)
        return STATUS_OK;
    TRY(index_create(block->binder->memory, block->nfields, index));
    for (uint32_t i = 0; i < block->nfields; i++) {
        uint32_t at = name_hash(block->fields[i].name);

        if (block->fields[i].is_rowid)
            continue;
        while (index->slots[at & index->mask] != 0)
            at++;
        index->slots[at & index->mask] = i + 1;
    }
    return STATUS_OK;
}

bool
field_is_of_table(const Field *field, const char *table)
{
    return (field->table != NULL && name_equal(field->table, table)) ||
           (field->group_alias != NULL && name_equal(field->group_alias, table));
}

static void
match_add(Match *match, const Field *field)
{
    if (match->count++ == 0)
        match->field = field;
}

static void
match_column(Match *match, const Field *field, const AstColumnName *name)
{
    if (field->is_rowid || !name_equal(field->name, name->name))
        return;
    if (name->table != NULL && !field_is_of_table(field, name->table))
        return;
    /* A subquery's columns are unique, so only USING can hide one behind another. */
    if (field->is_merged && (name->table == NULL || match->count > 0))
        return;
    match_add(match, field);
}

static void
match_columns(Match *match, const AstColumnName *name)
{
    const Block *block = match->block;
    NameIndex index = block->index;

    if (index.slots == NULL) {
        for (uint32_t i = 0; i < block->nfields; i++)
            match_column(match, &block->fields[i], name);
        return;
    }
    for (uint32_t at = name_hash(name->name); index.slots[at & index.mask] != 0; at++)
        match_column(match, &block->fields[index.slots[at & index.mask] - 1], name);
}

static void
match_fallbacks(Match *match, const AstColumnName *name)
{
    const Block *block = match->block;
    bool is_rowid = name_is_rowid(name->name);

    for (uint32_t i = 0; i < block->nfields; i++) {
        const Field *field = &block->fields[i];

        if (field->is_rowid && is_rowid &&
            (name->table == NULL || field_is_of_table(field, name->table)))
            match_add(match, field);
    }
    if (match->count > 0)
        return;
    for (uint32_t i = 0;
         name->table == NULL && (block->allowed & ALLOW_ALIASES) && i < block->noutputs; i++) {
        const Output *output = &block->outputs[i];

        if (output->syntax != NULL && output->alias != NULL &&
            name_equal(output->alias, name->name)) {
            *match = (Match){match->block, .alias = output, .count = 1};
            return;
        }
    }
    for (uint32_t i = 0; i < block->nfields; i++)
        if (block->fields[i].is_series && field_is_of_table(&block->fields[i], name->name) &&
            (name->table == NULL || name_equal(name->table, name->name)))
            match_add(match, &block->fields[i]);
}

static Match
find_name(Block *block, const AstColumnName *name)
{
    Match match = {0};

    for (; block != NULL && match.count == 0; block = block->around.outer) {
        match.block = block;
        match_columns(&match, name);
        if (match.count == 0)
            match_fallbacks(&match, name);
    }
    return match;
}

bool
name_is_truth(Block *block, const AstExpr *syntax, bool *truth)
{
    const AstColumnName *name = &syntax->column;

    if (syntax->kind != AST_COLUMN || name->table != NULL || name->quoted)
        return false;
    *truth = name_equal(name->name, "true");
    return (*truth || name_equal(name->name, "false")) && find_name(block, name).count == 0;
}

static Status
fail_unknown_name(Block *block, const AstExpr *syntax)
{
    const AstColumnName *name = &syntax->column;
    Suggestion column = {.typed = name->name}, table = {.typed = name->table};
    bool has_table = name->table == NULL;

    for (const Block *in = block; in != NULL; in = in->around.outer) {
        for (uint32_t i = 0; i < in->nfields; i++) {
            const Field *field = &in->fields[i];

            if (name->table == NULL || field_is_of_table(field, name->table)) {
                has_table = true;
                if (!field->is_rowid)
                    suggestion_offer(&column, field->name);
            } else if (field->table != NULL) {
                suggestion_offer(&table, field->table);
            }
        }
        for (uint32_t i = 0; (in->allowed & ALLOW_ALIASES) && i < in->noutputs; i++)
            if (name->table == NULL && in->outputs[i].alias != NULL)
                suggestion_offer(&column, in->outputs[i].alias);
    }
    return BIND_FAIL(block, syntax->offset, "no such column: %s%s%s%s",
                     name->table != NULL ? name->table : "", name->table != NULL ? "." : "",
                     name->name, suggestion_hint(has_table ? &column : &table));
}

/* Hand a value of the query at `owner` down through each subquery that lies before `frame`. */
static Status
pass_down(MemoryContext *memory, Frame *frame, const Frame *owner, const Expr **expr)
{
    Columns *outer;
    uint32_t at = 0;

    if (frame == owner)
        return STATUS_OK;
    TRY(pass_down(memory, frame->parent, owner, expr));
    outer = &frame->nested->outer;
    while (at < outer->count && !expr_equal(frame->arguments.items[at], *expr))
        at++;
    if (at == outer->count) {
        TRY(exprs_add(memory, &frame->arguments, *expr));
        TRY(columns_add(memory, outer, column_new(memory, NULL, NULL)));
    }
    *expr = &outer->items[at]->expr;
    return STATUS_OK;
}

/* Make an expression of `owner` usable in `block`, which lies within it. */
Status
block_import(Block *block, const Block *owner, const Expr **expr)
{
    return pass_down(block->binder->memory, block->around.frame, owner->around.frame, expr);
}

/* The innermost block, from this one outwards, in which a name was found after `clock`. */
Block *
block_used_since(Block *block, uint32_t clock)
{
    while (block != NULL && block->last_use <= clock)
        block = block->around.outer;
    return block;
}

static Status
bind_alias(Block *owner, const Output *alias, Operand *result)
{
    uint32_t allowed = owner->allowed;
    Status status;

    owner->allowed &= ~(uint32_t)ALLOW_ALIASES;
    status = bind_expr(owner, alias->syntax, result);
    owner->allowed = allowed;
    return status;
}

/* *field is NULL if the name is an alias or a truth value. */
Status
bind_name(Block *block, const AstExpr *syntax, Operand *result, const Field **field)
{
    const AstColumnName *name = &syntax->column;
    Match match = find_name(block, name);
    bool truth;

    *field = match.field;
    if (match.count > 1)
        return BIND_FAIL(block, syntax->offset, "ambiguous column name: %s%s%s",
                         name->table != NULL ? name->table : "", name->table != NULL ? "." : "",
                         name->name);
    if (match.count == 0) {
        if (!name_is_truth(block, syntax, &truth))
            return fail_unknown_name(block, syntax);
        *result = (Operand){.types = MAY_BE_NUMBER};
        TRY_ALLOC(result->expr, expr_constant(block->binder->memory, value_integer(truth)));
        return STATUS_OK;
    }
    if (match.alias != NULL) {
        TRY(bind_alias(match.block, match.alias, result));
    } else {
        *result = name->table != NULL ? match.field->qualified : match.field->unqualified;
        match.block->last_source = MAX(match.block->last_source, match.field->source);
        if (result->expr->kind == EXPR_COLUMN)
            column_of(result->expr)->is_named = true;
    }
    match.block->last_use = ++block->binder->clock;
    return block_import(block, match.block, &result->expr);
}

/* The slot that holds an output which is seen as `name`, or the empty one where it belongs. */
static uint32_t *
find_seen_as(NameIndex index, const Relation *relation, const char *name)
{
    uint32_t at = name_hash(name);

    while (index.slots[at & index.mask] != 0 &&
           !name_equal(relation->outputs[index.slots[at & index.mask] - 1].seen_as, name))
        at++;
    return &index.slots[at & index.mask];
}

/* The length of a name without its ending, if that is a colon and digits. */
static int
stem_length(const char *name)
{
    const char *colon = strrchr(name, ':');

    if (colon == NULL || colon[1 + strspn(colon + 1, "0123456789")] != '\0')
        return (int)strlen(name);
    return (int)(colon - name);
}

/* A second column "a" is seen as "a:1", and a third as "a:2". */
Status
relation_make_names_unique(Binder *binder, Relation *relation)
{
    NameIndex index;
    uint32_t *nrepeats;

    TRY(index_create(binder->memory, relation->noutputs, &index));
    TRY_NEW_ARRAY(nrepeats, relation->noutputs, binder->memory);
    for (uint32_t i = 0; i < relation->noutputs; i++) {
        const char *name = relation->outputs[i].seen_as;
        uint32_t *slot, first;

        if (name_equal(name, "true") || name_equal(name, "false"))
            TRY_ALLOC(name, context_printf(binder->memory, "column%u", i + 1));
        slot = find_seen_as(index, relation, name);
        for (first = *slot; *slot != 0; slot = find_seen_as(index, relation, name))
            TRY_ALLOC(name, context_printf(binder->memory, "%.*s:%u", stem_length(name), name,
                                           ++nrepeats[first - 1]));
        relation->outputs[i].seen_as = name;
        *slot = i + 1;
    }
    return STATUS_OK;
}
