/* The planner's entry points: bind, optimise, lower. */
#include "engine/planner/planner.h"

#include "engine/planner/binding.h"
#include "engine/planner/estimate/estimate.h"
#include "engine/planner/lower/lower.h"
#include "engine/planner/rewrite/optimiser.h"

static Status
describe_columns(Binder *binder, BoundRelation *relation, PlannedSelect *planned)
{
    ResultColumn *columns;

    relation_use_column_titles(relation);
    TRY(relation_make_names_unique(binder, relation));
    TRY_NEW_DIRTY(columns, relation->noutputs, binder->memory);
    for (uint32_t i = 0; i < relation->noutputs; i++) {
        const BoundOutput *output = &relation->outputs[i];

        columns[i] = (ResultColumn){output->name, output->seen_as, output->operand.declared_type,
                                    output->operand.affinity, output->operand.keeps_numbers};
    }
    planned->columns = columns;
    planned->ncolumns = relation->noutputs;
    return STATUS_OK;
}

static Status
binder_begin(Binder *binder, const PlanRequest *request, const PlannedSelect *earlier, Error *err)
{
    *binder = (Binder){request->memory,           request,
                       .host = request->host,     .err = err,
                       .notice = earlier->notice, .view_schema = request->view_schema};
    for (uint32_t i = 0; i < earlier->ntables; i++)
        TRY_APPEND(binder->tables, binder->ntables, earlier->tables[i], binder->memory);
    for (uint32_t i = 0; i < earlier->nsources; i++)
        TRY_APPEND(binder->listed_sources, binder->nlisted_sources, earlier->sources[i],
                   binder->memory);
    return STATUS_OK;
}

/* A file's types are a guess until it is known which columns matter, so binding may be repeated. */
static Status
bind_with_files(const PlanRequest *request, const PlannedSelect *earlier, Bindable what,
                Binder *binder, BoundRelation *relation, Error *err)
{
    KnownFile *files = request->files;

    for (;;) {
        bool must_bind_again;

        TRY(binder_begin(binder, request, earlier, err));
        binder->files = files;
        Status status = what.bind(binder, what.syntax, relation);

        if (status != STATUS_OK && status != STATUS_ERROR)
            return status;
        TRY(binder_confirm_files(binder, status == STATUS_OK ? relation->root : NULL,
                                 &must_bind_again));
        if (!must_bind_again)
            return status;
        files = binder->files;
        error_clear(err);
    }
}

Status
plan_bind(const PlanRequest *request, Bindable what, Binder *binder, BoundRelation *relation,
          PlannedSelect *planned, Error *err)
{
    PlannedSelect earlier = request->earlier != NULL ? *request->earlier : (PlannedSelect){0};

    TRY(bind_with_files(request, &earlier, what, binder, relation, err));
    *planned = earlier;
    planned->ntables = binder->ntables;
    planned->tables = binder->tables;
    planned->nsources = binder->nlisted_sources;
    planned->sources = binder->listed_sources;
    planned->files = binder->files;
    planned->awaits_confirmation = files_await_confirmation(binder->files);
    planned->is_volatile |= binder->nvolatile > 0;
    planned->notice = binder->notice;
    planned->nparameters = MAX(earlier.nparameters, request->nparameters);
    return describe_columns(binder, relation, planned);
}

static Status
bind_query(Binder *binder, void *select, BoundRelation *relation)
{
    return bind_select(binder, (Surroundings){0}, select, relation);
}

Status
plan_select(const PlanRequest *request, const AstSelect *select, PlannedSelect *planned, Error *err)
{
    MemoryContext *memory = request->memory;
    Binder binder;
    Marks marks = {0};
    PlannerSettings settings = request->settings;
    Optimiser optimiser = {memory, &settings, .marks = &marks};
    Lowering lowering = {memory, &settings, &marks, .planned = planned};
    Columns wanted = {0};
    BoundRelation relation;
    Lowered lowered;

    TRY(plan_bind(request, (Bindable){bind_query, (void *)select}, &binder, &relation, planned,
                  err));
    if (request->host->needs_calling_thread)
        settings.max_workers = 0;
    for (uint32_t i = 0; i < relation.noutputs; i++)
        TRY(columns_add(memory, &wanted, relation_column(&relation, i)));
    optimiser.has_subqueries = binder.nsubqueries > 0;
    optimiser.tells_zeros_apart = binder.tells_zeros_apart;
    optimiser.has_joins = binder.nsources > 1;
    lowering.qualifies_names = binder.nsources > 1;
    optimiser.largest_rows = estimate_largest_source(relation.root);
    TRY(filter_shared_ctes(&optimiser, relation.root));
    TRY(optimise(&optimiser, &relation.root, false, true));
    TRY(lower_root(&lowering, relation.root, wanted, request->feeds_sink, &lowered));
    if (planned->unknown_collation != COLLATE_BINARY)
        return FAIL(err, STATUS_ERROR, "%s",
                    binder.unknown_collations[planned->unknown_collation - COLLATE_UNKNOWN]);
    planned->root = lowered.plan;
    return STATUS_OK;
}

Status
plan_confirm(const PlanRequest *request, PlannedSelect *planned, bool *is_refuted, Error *err)
{
    TRY(files_confirm(request, planned->files, is_refuted, err));
    planned->awaits_confirmation = false;
    return STATUS_OK;
}

Status
plan_whole_source(MemoryContext *memory, const Source *source, bool is_parallel,
                  PlannedSelect *planned)
{
    uint32_t ncolumns = source->ncolumns, *read;
    const Source **sources;
    ResultColumn *columns;
    SourcePlan *plan;

    TRY_NEW_DIRTY(read, ncolumns, memory);
    TRY_NEW_DIRTY(columns, ncolumns, memory);
    for (uint32_t i = 0; i < ncolumns; i++) {
        const SourceColumn *column = &source->columns[i];

        read[i] = i;
        columns[i] = (ResultColumn){column->name, column->name, column->declared_type,
                                    .affinity = column->affinity};
    }
    TRY_NEW(plan, memory);
    *plan = (SourcePlan){{PLAN_SOURCE, .ncolumns = ncolumns, .parallel = is_parallel},
                         .source = source,
                         .nread = ncolumns,
                         .read = read};
    TRY_ALLOC(sources, context_copy(memory, &source, sizeof(const Source *)));
    *planned = (PlannedSelect){&plan->plan,   ncolumns,           columns,
                               .nsources = 1, .sources = sources, .nnodes = 1};
    return STATUS_OK;
}
