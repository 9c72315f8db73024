/* Making a batch of a table's least and greatest values: see table_bounds.h. */
#include "exec/aggregate/fast/table_bounds.h"

#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/scan/scan.h"
#include "storage/vector/coding.h"

static bool
takes_only_extremes(const AggregatePlan *plan)
{
    for (const AggregateCall *call = plan->calls; call < plan->calls + plan->ncalls; call++)
        if (!aggregate_is_extreme(call->function) || call->filter != NULL ||
            call->args[0]->kind != EXPR_COLUMN || call->collation != COLLATE_BINARY)
            return false;
    return plan->nkeys == 0 && plan->nbare == 0;
}

static bool
has_exact_bounds(const Operator *input)
{
    const Scan *scan = (const Scan *)input;

    if (input->plan->kind != PLAN_SCAN || ((const ScanPlan *)input->plan)->filter != NULL ||
        scan->table->domains_are_loose || input->max_rows < 2)
        return false;
    for (uint32_t i = 0; i < input->plan->ncolumns; i++) {
        Domain domain = input->domains[i];

        if (domain.types != MAY_BE_INTEGER &&
            !(domain.types == MAY_BE_TEXT && domain_is_coded(domain)))
            return false;
    }
    return true;
}

/* Every row lies in a row group, since the tail has no codes. */
static Vector
coded_bounds(const Scan *scan, uint32_t index, uint32_t codes[2])
{
    uint32_t column = scan->conditions.plan->read[index];

    codes[0] = UINT32_MAX;
    codes[1] = 0;
    for (uint32_t g = 0; g < block_list_count(scan->table->groups); g++) {
        const ColumnSegment *segment = &table_row_group(scan->table, g)->segments[column];

        codes[0] = MIN(codes[0], (uint32_t)segment->min);
        codes[1] = MAX(codes[1], (uint32_t)segment->max);
    }
    return coding_decode(scan->op.domains[index].dictionary, codes);
}

Status
table_bounds_find(Operator *aggregate, const Operator *input, Batch *bounds)
{
    const Query *query = aggregate->query;
    VectorBuffer *buffers;

    *bounds = (Batch){.ncolumns = input->plan->ncolumns};
    if (!takes_only_extremes((const AggregatePlan *)aggregate->plan) || !has_exact_bounds(input) ||
        query->settings.vector_size < 2 || !query_takes_path(query, FAST_TABLE_BOUNDS))
        return STATUS_OK;
    bounds->nrows = 2;
    TRY_NEW_DIRTY(bounds->columns, bounds->ncolumns, aggregate->memory);
    TRY(vector_buffers_create(&buffers, bounds->ncolumns, bounds->nrows, aggregate->memory));
    for (uint32_t i = 0; i < bounds->ncolumns; i++) {
        if (input->domains[i].types == MAY_BE_TEXT) {
            bounds->columns[i] = coded_bounds((const Scan *)input, i, buffers[i].codes);
            continue;
        }
        buffers[i].integers[0] = input->domains[i].min;
        buffers[i].integers[1] = input->domains[i].max;
        bounds->columns[i] = (Vector){LAYOUT_INTEGER, .integers = buffers[i].integers};
    }
    return STATUS_OK;
}
