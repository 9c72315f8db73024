/* Finding the call that decides a group's bare columns, or replaying SQLite: see bare_columns.h. */
#include "exec/aggregate/bare_columns.h"

#include "exec/aggregate/functions/states.h"
#include "exec/aggregate/table/group_format.h"

struct RowReplay {
    const AggregatePlan *plan;
    const CallColumns *columns;
    MemoryContext *memory;
    ExtremeState *bests; /* by call */
    uint64_t rank;       /* falls by one with each row that is taken */
    uint64_t *ranks;     /* of a batch */
};

bool
bare_columns_need_replay(const AggregatePlan *plan)
{
    bool has_unfiltered = false, last_is_filtered = false;

    for (uint32_t c = 0; c < plan->ncalls; c++) {
        if (aggregate_is_extreme(plan->calls[c].function)) {
            last_is_filtered = plan->calls[c].filter != NULL;
            has_unfiltered |= !last_is_filtered;
        }
    }
    return plan->nkeys == 0 && plan->nbare > 0 && has_unfiltered && last_is_filtered;
}

uint32_t
bare_columns_deciding_call(const AggregatePlan *plan, const Domain *keys)
{
    bool row_matters = plan->nbare > 0;
    uint32_t last = NO_CALL;

    for (uint32_t k = 0; k < plan->nkeys; k++)
        row_matters |= domain_mixes_numbers(keys[k]);
    for (uint32_t c = 0; c < plan->ncalls; c++) {
        if (aggregate_is_extreme(plan->calls[c].function))
            last = c;
    }
    return row_matters && !bare_columns_need_replay(plan) ? last : NO_CALL;
}

Status
row_replay_create(const Operator *op, const CallColumns *columns, RowReplay **created)
{
    RowReplay *replay;

    TRY_NEW(replay, op->memory);
    *replay =
        (RowReplay){.plan = (const AggregatePlan *)op->plan, .columns = columns, .rank = INT64_MAX};
    TRY_NEW_ARRAY(replay->bests, replay->plan->ncalls, op->memory);
    TRY_NEW_DIRTY(replay->ranks, op->query->settings.vector_size, op->memory);
    TRY_ALLOC(replay->memory, context_create(op->memory, CONTEXT_ASET, "best values"));
    *created = replay;
    return STATUS_OK;
}

static Status
replay_row(RowReplay *replay, const GroupInput *input, uint32_t row, bool *is_taken, Error *err)
{
    for (uint32_t c = 0; c < replay->plan->ncalls; c++) {
        const AggregateCall *call = &replay->plan->calls[c];
        AggregateContext context = {.call = call, .memory = replay->memory, .err = err};
        CallColumns columns = replay->columns[c];

        if (!aggregate_is_extreme(call->function))
            continue;
        if (call->filter != NULL &&
            vector_value(&input->columns[columns.filter], row).type == TYPE_NULL)
            continue;
        Value value = vector_value(&input->columns[columns.first], row);

        TRY(call->function->methods->step(&context, &replay->bests[c], &value,
                                          input->positions[row]));
        *is_taken = replay->bests[c].position == input->positions[row];
    }
    return STATUS_OK;
}

Status
row_replay_rank(RowReplay *replay, GroupInput *input, Error *err)
{
    for (uint32_t i = 0; i < input->nrows; i++) {
        bool is_taken = false;

        TRY(replay_row(replay, input, i, &is_taken, err));
        replay->rank -= is_taken;
        replay->ranks[i] = replay->rank;
    }
    input->ranks = replay->ranks;
    return STATUS_OK;
}
