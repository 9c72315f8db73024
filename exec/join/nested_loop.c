/* Applying the residual to one probe row and a slice of the build side's columns. */
#include "exec/join/nested_loop.h"

/* With fewer, a call of the residual for each probe row costs more than the lists. */
#define MIN_BUILD_ROWS 128

static size_t
columns_bytes(const JoinSpec *spec, uint32_t nrows)
{
    size_t count = 0;

    for (uint32_t i = 0; i < spec->nresidual_columns; i++)
        count += spec->residual_columns[i] >= spec->probe.ncolumns;
    return count * vector_buffer_bytes(nrows);
}

Status
nested_loop_make_columns(const JoinSpec *spec, const JoinTable *table, MemoryContext *memory,
                         Vector **columns)
{
    Operator *op = spec->op;
    const JoinSide *side = &spec->build;
    Rows rows = {.first = table->rows, .stride = table->stride, .count = table->nrows};

    if (spec->plan->residual == NULL || !spec->emits.pairs || rows.count < MIN_BUILD_ROWS ||
        allowance_should_spill(&op->allowance, context_bytes(op->memory),
                               columns_bytes(spec, rows.count)) ||
        !query_takes_path(op->query, FAST_COLUMNAR_NESTED_LOOP))
        return STATUS_OK;
    TRY_NEW_DIRTY(*columns, spec->nresidual_columns, memory);
    for (uint32_t i = 0; i < spec->nresidual_columns; i++) {
        uint32_t column = spec->residual_columns[i];
        VectorBuffer buffer;

        if (column < spec->probe.ncolumns)
            continue;
        column -= spec->probe.ncolumns;
        TRY(vector_buffer_init(&buffer, rows.count, memory));
        (*columns)[i] = cell_gather(&side->layout.cells[side->cells[column]], rows, &buffer);
    }
    return STATUS_OK;
}

static Vector
repeat_row(const Vector *vector, uint32_t row)
{
    Vector entries = vector_entries(vector);
    Vector repeated = vector_slice(&entries, vector_entry(vector, row));

    repeated.shape = SHAPE_CONSTANT;
    return repeated;
}

Status
nested_loop_match(const JoinSpec *spec, const Vector *columns, const Batch *probe,
                  Evaluator *residual, Batch *both, JoinCandidates *candidates, JoinPairs *pairs,
                  Error *err)
{
    uint32_t at = candidates->first, row = candidates->probe[at], first = candidates->next[at];

    both->nrows = MIN(candidates->end[at] - first, pairs->capacity);
    for (uint32_t i = 0; i < spec->nresidual_columns; i++) {
        uint32_t column = spec->residual_columns[i];

        both->columns[column] = column < spec->probe.ncolumns
                                    ? repeat_row(&probe->columns[column], row)
                                    : vector_slice(&columns[i], first);
    }
    TRY(evaluator_select(residual, both, pairs->build, &pairs->count, err));
    for (uint32_t i = 0; i < pairs->count; i++) {
        pairs->probe[i] = row;
        pairs->build[i] += first;
    }
    candidates->next[at] += both->nrows;
    candidates->first += candidates->next[at] == candidates->end[at];
    return STATUS_OK;
}
