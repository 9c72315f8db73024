/* Starting a join and moving it from round to round: see join.h. */
#include "exec/join/join.h"

/*
 * Deferring the probe pays from a table of 16 morsels, a million rows by default, if the probe rows
 * are narrow and enough to touch most of it, but not so many that a LIMIT above would notice.
 */
#define DEFER_MIN_MORSELS 16
#define DEFER_MAX_ROW_BYTES 32
#define DEFER_MAX_ROWS_PER_BUILD_ROW 16

static const JoinTraits traits_of[] = {
    [JOIN_INNER] = {.pairs = true},
    [JOIN_LEFT] = {.pairs = true, .unmatched_probe = true},
    [JOIN_RIGHT] = {.pairs = true, .unmatched_build = true},
    [JOIN_FULL] = {.pairs = true, .unmatched_probe = true, .unmatched_build = true},
    [JOIN_SEMI] = {.matched_probe = true},
    [JOIN_ANTI] = {.unmatched_probe = true},
    [JOIN_RIGHT_SEMI] = {.matched_build = true},
    [JOIN_RIGHT_ANTI] = {.unmatched_build = true},
    [JOIN_MARK] = {.matched_probe = true, .unmatched_probe = true},
};

void
join_mark_columns(const Expr *expr, bool *used)
{
    if (expr->kind == EXPR_COLUMN)
        used[expr->column.index] = true;
    for (uint32_t i = 0; i < expr->nargs; i++)
        join_mark_columns(expr->args[i], used);
}

static Status
choose_stored_columns(JoinSide *side, const bool *used, MemoryContext *memory)
{
    TRY_NEW_DIRTY(side->cells, side->ncolumns, memory);
    TRY_NEW_DIRTY(side->columns, side->ncolumns, memory);
    for (uint32_t i = 0; i < side->ncolumns; i++) {
        side->cells[i] = used[i] ? side->nstored : NO_CELL;
        if (used[i])
            side->columns[side->nstored++] = i;
    }
    return STATUS_OK;
}

/* Build rows hold what is read after the lookup; spilled probe rows hold their keys' columns too.
 */
static Status
choose_columns(Join *join)
{
    const JoinPlan *plan = join->plan;
    uint32_t ncolumns = join->probe.ncolumns + join->build.ncolumns;
    MemoryContext *memory = join->op.memory;
    bool *used;

    TRY_NEW_ARRAY(used, ncolumns + 1, memory);
    TRY_NEW_DIRTY(join->residual_columns, ncolumns, memory);
    if (plan->residual != NULL)
        join_mark_columns(plan->residual, used);
    for (uint32_t i = 0; i < ncolumns; i++) {
        if (used[i])
            join->residual_columns[join->nresidual_columns++] = i;
    }
    for (uint32_t i = 0; i < plan->plan.ncolumns; i++)
        used[plan->outputs[i]] = true;
    for (uint32_t i = 0; i < plan->nkeys; i++)
        join_mark_columns(plan->keys[i].probe, used);
    TRY(choose_stored_columns(&join->probe, used, memory));
    return choose_stored_columns(&join->build, used + join->probe.ncolumns, memory);
}

static Status
prepare_keys(Join *join, JoinSide *side, const Operator *input, Error *err)
{
    const JoinPlan *plan = join->plan;
    const Expr **exprs, *bounds[MAX_JOIN_BOUNDS];

    TRY_NEW_DIRTY(exprs, plan->nkeys, join->op.memory);
    for (uint32_t i = 0; i < plan->nkeys; i++)
        exprs[i] = side == &join->build ? plan->keys[i].build : plan->keys[i].probe;
    for (uint32_t i = 0; i < plan->nbounds; i++)
        bounds[i] = side == &join->build ? plan->bounds[i].build : plan->bounds[i].probe;
    TRY(expr_list_prepare(join->op.scope, exprs, plan->nkeys, input->domains, join->op.memory,
                          &side->keys, err));
    return expr_list_prepare(join->op.scope, bounds, plan->nbounds, input->domains, join->op.memory,
                             &side->bounds, err);
}

static Status
lay_out_rows(Join *join, JoinSide *side, const Operator *input)
{
    uint32_t nkeys = side == &join->build && !join->codec.is_exact ? side->keys.count : 0;
    uint32_t ncells = side->nstored;
    Domain *domains;

    TRY_NEW_DIRTY(domains, ncells + nkeys, join->op.memory);
    for (uint32_t i = 0; i < ncells; i++)
        domains[i] = input->domains[side->columns[i]];
    if (nkeys > 0)
        TRY_NEW_DIRTY(join->key_cells, nkeys, join->op.memory);
    for (uint32_t i = 0; i < nkeys; i++) {
        const Expr *key = side->keys.exprs[i];

        join->key_cells[i] = key->kind == EXPR_COLUMN ? side->cells[key->column.index] : NO_CELL;
        if (join->key_cells[i] == NO_CELL) {
            join->key_cells[i] = ncells;
            domains[ncells++] = key->domain;
        }
    }
    return row_layout_init(&side->layout, domains, ncells, WORD_BYTES, 1, join->op.memory);
}

static uint64_t
bound_rows(const Join *join, const Operator *probe, const Operator *build)
{
    const JoinTraits *traits = &join->traits;
    uint64_t longest = join->pass.is_spilling ? build->max_rows : join->pass.table.longest;
    uint64_t nrows = traits->matched_build || traits->unmatched_build ? build->max_rows : 0;

    if (traits->pairs)
        return rows_add(nrows, rows_multiply(probe->max_rows, MAX(longest, 1)));
    return traits->matched_probe || traits->unmatched_probe ? probe->max_rows : nrows;
}

static Status
describe_output(Join *join, const Operator *probe, const Operator *build, Error *err)
{
    const JoinPlan *plan = join->plan;
    uint32_t nprobe = join->probe.ncolumns, nboth = nprobe + join->build.ncolumns;
    Operator *op = &join->op;
    Domain *domains;

    TRY_NEW_DIRTY(domains, nboth + 1, op->memory);
    for (uint32_t i = 0; i < nboth; i++)
        domains[i] = i < nprobe ? probe->domains[i] : build->domains[i - nprobe];
    domains[nboth] = domain_of_integers(0, 1);
    if (plan->residual != NULL)
        TRY(expr_prepare(op->scope, plan->residual, domains, op->memory, &join->residual, err));
    for (uint32_t i = 0; i < plan->plan.ncolumns; i++) {
        uint32_t column = plan->outputs[i];

        op->domains[i] = domains[column];
        if (column == nboth   ? plan->null_aware
            : column < nprobe ? join->traits.unmatched_build
                              : join->traits.unmatched_probe)
            op->domains[i].types |= MAY_BE_NULL;
    }
    op->max_rows = bound_rows(join, probe, build);
    op->may_have_rounds =
        join->pass.is_spilling || join->pass.is_deferring || join->pass.table.matched != NULL;
    return STATUS_OK;
}

static Status
start_build_side(Join *join, const RuntimeFilter *filters, Operator **build, Error *err)
{
    Operator *op = &join->op;
    const RuntimeFilter *forwarded = NULL;

    TRY(join_forward_filters(join, filters, true, &forwarded));
    TRY(operator_start_input(op, 1, forwarded, build, err));
    TRY(prepare_keys(join, &join->build, *build, err));
    TRY(key_codec_init(&join->codec, join->plan, join->build.keys.domains, op->query, op->memory));
    TRY(lay_out_rows(join, &join->build, *build));
    TRY(spill_create(&op->query->spill, op->memory, &join->file));
    operator_claim_memory(op);
    TRY(join_build_from_input(join, *build, err));
    operator_stop(*build);
    return STATUS_OK;
}

static bool
may_defer(const Join *join)
{
    const JoinTable *table = &join->pass.table;

    return !join->pass.is_spilling && join->codec.is_exact && !table->division.by_range &&
           table->nrows / DEFER_MIN_MORSELS >= join->op.query->settings.morsel_size &&
           join->op.plan->inputs[0]->estimated_rows * 2 >= table->nrows &&
           query_takes_path(join->op.query, FAST_PARTITIONED_PROBE);
}

static void
decide_on_deferring(Join *join)
{
    const RowLayout *layout = &join->probe.layout;
    uint64_t nrows = join->op.input->max_rows;
    size_t needed = context_bytes(join->op.memory);

    if (nrows / DEFER_MAX_ROWS_PER_BUILD_ROW <= join->pass.table.nrows &&
        layout->row_bytes <= DEFER_MAX_ROW_BYTES && !layout->has_long_cells) {
        size_t more = nrows * layout->row_bytes / 2 * 3;

        join->pass.is_deferring = !operator_should_spill(&join->op, needed, more);
        needed += join->pass.is_deferring ? more : 0;
    }
    if (join->pass.is_deferring)
        join->op.report.hash.method = "partitioned hash table";
    operator_keep_memory(&join->op, needed);
}

static Status
join_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    Join *join = (Join *)op;
    const RuntimeFilter *probe_filters = NULL;
    Operator *build;

    join->plan = (const JoinPlan *)op->plan;
    join->traits = traits_of[join->plan->kind];
    join->probe.ncolumns = op->plan->inputs[0]->ncolumns;
    join->build.ncolumns = op->plan->inputs[1]->ncolumns;
    TRY(choose_columns(join));
    TRY(start_build_side(join, filters, &build, err));
    TRY(join_forward_filters(join, filters, false, &probe_filters));
    if (!join->pass.is_spilling) {
        TRY(join_make_filters(join, &probe_filters, err));
        join_drop_partitions(join);
        if (!may_defer(join))
            operator_keep_memory(op, context_bytes(op->memory));
        if (join->pass.table.nrows == 0 && !join->traits.unmatched_probe) {
            op->max_rows = 0;
            return STATUS_OK;
        }
    }
    TRY(operator_start_input(op, 0, probe_filters, &op->input, err));
    TRY(prepare_keys(join, &join->probe, op->input, err));
    if (join->pass.is_spilling || may_defer(join))
        TRY(lay_out_rows(join, &join->probe, op->input));
    if (may_defer(join))
        decide_on_deferring(join);
    return describe_output(join, op->input, build, err);
}

static Status
join_next_round(Operator *op, bool *has_round, Error *err)
{
    Join *join = (Join *)op;
    const JoinTable *table = &join->pass.table;

    /* What streamed into us may hold tables of its own, and later passes can use the room. */
    operator_stop(op->input);
    atomic_store(&join->next_morsel, 0);
    *has_round = true;
    if (join->pass.is_deferring) {
        for (uint32_t i = 0; i < op->scope->max_participants; i++)
            partitioner_settle(&join->pass.probers[i]);
        join->pass.is_deferring = false;
        join->round = ROUND_DEFERRED;
        op->nmorsels = table->division.npartitions + 1;
    } else if (join->round != ROUND_BUILD_ROWS && table->matched != NULL) {
        join->round = ROUND_BUILD_ROWS;
        op->nmorsels = divide_up(table->nrows, op->query->settings.morsel_size);
    } else {
        join->round = ROUND_SPILLED;
        return join_next_pass(join, has_round, err);
    }
    return STATUS_OK;
}

static void
join_stop(Operator *op)
{
    const Join *join = (const Join *)op;

    if (join->file != NULL)
        op->report.spilled = spill_totals(join->file);
}

const OperatorMethods join_methods = {
    sizeof(Join),
    sizeof(JoinCursor),
    .start = join_start,
    .open = join_open,
    .produce = join_produce,
    .transform = join_transform,
    .close = join_close,
    .next_round = join_next_round,
    .stop = join_stop,
};
