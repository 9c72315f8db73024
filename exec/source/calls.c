/* Calling a source's methods, and answering what it asks of the query that it runs in. */
#include "exec/source/calls.h"

#include "exec/source/path_columns.h"

static void
add_notice(const SourceScan *scan, const char *notice)
{
    query_add_notice(((const Operator *)scan->owner)->query, notice);
}

/* Both ends of `other` are closed. */
static void
narrow(ValueRange *range, ValueRange other)
{
    if (other.low.type != TYPE_NULL && value_compare(other.low, range->low, COLLATE_BINARY) > 0) {
        range->low = other.low;
        range->low_is_open = false;
    }
    if (other.high.type != TYPE_NULL &&
        (range->high.type == TYPE_NULL ||
         value_compare(other.high, range->high, COLLATE_BINARY) < 0)) {
        range->high = other.high;
        range->high_is_open = false;
    }
}

static void
narrow_by_runtime_filter(ValueRange *range, const RuntimeFilter *filter, Domain domain)
{
    HeldCutoff held = {0};
    ValueRange wanted;

    /* A join's filter says nothing of other values than integers. */
    if (filter->cutoff == NULL && domain_within(domain, MAY_BE_INTEGER))
        narrow(range,
               (ValueRange){value_integer(filter->min), value_integer(filter->max), false, false});

    /* The bytes of a string would not outlast this call. */
    if (filter->cutoff != NULL && shared_cutoff_read(filter->cutoff, &held) &&
        !value_has_bytes(held.cutoff.value) && cutoff_as_range(&held.cutoff, domain, &wanted))
        narrow(range, wanted);
}

static ValueRange
find_range(const SourceScan *scan, uint32_t column)
{
    const SourceOperator *self = scan->owner;
    const uint32_t *read = source_plan(&self->op)->read;
    uint32_t own_column = scan->owner_columns != NULL ? scan->owner_columns[column] : column;
    ValueRange range = {.low = value_null(), .high = value_null()};

    /* The run-time filters come last, so they narrow the one range that the filter may give. */
    for (uint32_t i = 0; i < self->conditions.count; i++) {
        const Condition *condition = &self->conditions.items[i];

        if (condition->kind == CONDITION_OTHER || read[condition->columns[0]] != own_column)
            continue;
        if (condition->kind == CONDITION_RANGE)
            range = condition->range;
        else if (condition->key != NULL)
            narrow_by_runtime_filter(&range, condition->key, scan->domains[column]);
    }
    return range;
}

static bool
skips_file(const SourceScan *scan, const char *path)
{
    const SourceOperator *self = scan->owner;

    return self->is_file_skipped != NULL &&
           self->is_file_skipped[path_columns_find_file(self->blank.source->path_columns, path)];
}

static uint64_t
new_dictionary_id(const SourceScan *scan)
{
    return query_new_dictionary_id(((const Operator *)scan->owner)->query);
}

Status
source_operator_init(SourceOperator *self)
{
    const SourcePlan *plan = source_plan(&self->op);
    const Source *source = plan->source;
    const Query *query = self->op.query;
    Domain *domains;
    bool *is_wanted;

    TRY_NEW_ARRAY(is_wanted, source->ncolumns, self->op.memory);
    for (uint32_t i = 0; i < plan->nread; i++)
        is_wanted[plan->read[i]] = true;
    TRY_NEW_DIRTY(domains, source->ncolumns, self->op.memory);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        domains[i] = domain_of_types(source->columns[i].types);
    self->blank = (SourceScan){
        .source = source,
        .nargs = plan->nargs,
        .is_wanted = is_wanted,
        .vector_size = query->settings.vector_size,
        .morsel_size = query->settings.morsel_size,
        .max_threads = query->settings.max_workers + 1,
        .budget_bytes = query->budget_bytes,
        .use_kernels =
            source_is(source, SOURCE_READS_FILES) && query_takes_path(query, FAST_CSV_KERNELS),
        .cancel = query_cancel(query),
        .domains = domains,
        .max_rows = UNKNOWN_ROWS,
        .nmorsels = 1,
        .owner = self,
        .add_notice = add_notice,
        .find_range = find_range,
        .skips_file = skips_file,
        .new_dictionary_id = new_dictionary_id,
    };
    return STATUS_OK;
}

Status
source_start(const SourceOperator *self, const Value *args, MemoryContext *memory,
             SourceScan **scan, Error *err)
{
    const Source *source = self->blank.source;
    const SourceMethods *methods = source->methods;

    TRY_ALLOC(*scan, context_alloc_zero(memory, MAX(methods->scan_bytes, sizeof **scan)));
    **scan = self->blank;
    (*scan)->memory = memory;
    (*scan)->args = args;
    TRY_ALLOC((*scan)->domains,
              context_copy(memory, self->blank.domains, source->ncolumns * sizeof(Domain)));
    return methods->start != NULL ? methods->start(*scan, err) : STATUS_OK;
}

Status
source_output_init(SourceOutput *output, const Operator *op, uint32_t max_rows,
                   MemoryContext *memory)
{
    const SourcePlan *plan = source_plan(op);

    output->batch.ncolumns = plan->source->ncolumns;
    TRY_NEW_ARRAY(output->batch.columns, plan->source->ncolumns, memory);
    if (plan->source->methods->open != NULL || plan->source->methods->fetch != NULL)
        return STATUS_OK;
    TRY_NEW_ARRAY(output->buffers, plan->source->ncolumns, memory);
    for (uint32_t i = 0; i < plan->nread; i++)
        TRY(vector_buffer_init(&output->buffers[plan->read[i]], max_rows, memory));
    return STATUS_OK;
}

Status
source_open(SourceScan *scan, const SourceOutput *output, MemoryContext *memory,
            SourceCursor **cursor, Error *err)
{
    const SourceMethods *methods = scan->source->methods;

    TRY_ALLOC(*cursor, context_alloc_zero(memory, MAX(methods->cursor_bytes, sizeof **cursor)));
    **cursor = (SourceCursor){scan, memory, output->buffers, .is_done = scan->nmorsels == 0};
    return methods->open != NULL ? methods->open(*cursor, err) : STATUS_OK;
}

Status
source_next(SourceCursor *cursor, SourceOutput *output, Error *err)
{
    output->batch.nrows = 0;
    if (cursor->is_done)
        return STATUS_OK;
    return cursor->scan->source->methods->next(cursor, &output->batch, err);
}

Status
source_fetch(SourceCursor *cursor, const Batch *made, uint32_t column, const uint32_t *rows,
             uint32_t nrows, VectorBuffer *buffer, Vector *vector, Error *err)
{
    const SourceMethods *methods = cursor->scan->source->methods;

    if (methods->fetch != NULL)
        return methods->fetch(cursor, column, rows, nrows, buffer, vector, err);
    *vector = made->columns[column];
    if (rows != NULL)
        *vector = vector_take(vector, rows, nrows, buffer);
    return STATUS_OK;
}

Status
source_finish(SourceScan *scan, Error *err)
{
    const SourceMethods *methods = scan->source->methods;

    return methods->finish != NULL ? methods->finish(scan, err) : STATUS_OK;
}
