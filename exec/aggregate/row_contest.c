/* Replaying SQLite's choice of a row among several extremes; see row_contest.h. */
#include "exec/aggregate/row_contest.h"

#include "exec/aggregate/aggregate_inputs.h"

bool
row_contest_is_needed(const AggregatePlan *plan)
{
    bool has_unfiltered = false, last_is_filtered = false;

    for (uint32_t c = 0; c < plan->ncalls; c++) {
        if (call_is_extreme(&plan->calls[c])) {
            last_is_filtered = plan->calls[c].filter != NULL;
            has_unfiltered |= !last_is_filtered;
        }
    }
    return plan->nkeys == 0 && plan->nbare > 0 && has_unfiltered && last_is_filtered;
}

Status
row_contest_run(RowContest *contest, const Vector *columns, uint32_t nrows, Vector *counts,
                Error *err)
{
    for (uint32_t i = 0; i < nrows; i++, contest->nrows++) {
        bool is_taken = false;

        for (uint32_t c = 0; c < contest->plan->ncalls; c++) {
            const AggregateCall *call = &contest->plan->calls[c];
            AggregateContext context = {.call = call, .memory = contest->memory, .err = err};
            uint32_t first = contest->firsts[c];
            Value value;

            if (!call_is_extreme(call) ||
                (call->filter != NULL && vector_value(&columns[first + 1], i).type == TYPE_NULL))
                continue;
            value = vector_value(&columns[first], i);
            TRY(call->function->methods->step(&context, &contest->bests[c], &value,
                                              contest->nrows));
            is_taken = contest->bests[c].position == contest->nrows;
        }
        contest->ntaken += is_taken;
        contest->counts[i] = contest->ntaken;
    }
    *counts = (Vector){LAYOUT_INTEGER, .integers = contest->counts};
    return STATUS_OK;
}
