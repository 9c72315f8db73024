/*
 * A join without keys that must try each probe row on many build rows. Listing all those pairs
 * would cost more than the residual does. Instead that sees one probe row as constants, beside a
 * stretch of the build side's columns, and only the pairs that match are listed.
 */
#include "exec/join/join.h"

/* With fewer, a call of the residual for each probe row costs more than the lists. */
#define MIN_BUILD_ROWS 128

static size_t
columns_bytes(const Join *join, uint32_t nrows)
{
    size_t count = 0;

    for (uint32_t i = 0; i < join->nresidual_columns; i++)
        count += join->residual_columns[i] >= join->probe.ncolumns;
    return count * vector_buffer_bytes(nrows);
}

Status
nested_loop_prepare(Join *join)
{
    const JoinSide *side = &join->build;
    Pass *pass = &join->pass;
    Rows rows = {
        .first = pass->table.rows, .stride = pass->table.stride, .count = pass->table.nrows};
    VectorBuffer buffer;

    if (join->plan->residual == NULL || !join->traits.pairs || pass->table.skips != NULL ||
        rows.count < MIN_BUILD_ROWS ||
        operator_should_spill(&join->op, context_bytes(join->op.memory),
                              columns_bytes(join, rows.count)) ||
        !query_takes_path(join->op.query, FAST_COLUMNAR_NESTED_LOOP))
        return STATUS_OK;
    TRY_NEW_DIRTY(pass->columns, join->nresidual_columns, pass->memory);
    for (uint32_t i = 0, nprobe = join->probe.ncolumns; i < join->nresidual_columns; i++) {
        uint32_t column = join->residual_columns[i];

        if (column < nprobe)
            continue;
        TRY(vector_buffer_init(&buffer, rows.count, pass->memory));
        pass->columns[i] =
            cell_gather(&side->layout.cells[side->cells[column - nprobe]], rows, &buffer);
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
nested_loop_match(JoinCursor *self, const Batch *probe, Error *err)
{
    const Join *join = (const Join *)self->cursor.op;
    Candidates *candidates = &self->candidates;
    Batch *both = &self->residual_input;
    Pairs *pairs = &self->pairs;
    uint32_t at = candidates->first, row = candidates->probe[at], first = candidates->next[at];

    both->nrows = MIN(candidates->end[at] - first, pairs->capacity);
    for (uint32_t i = 0; i < join->nresidual_columns; i++) {
        uint32_t column = join->residual_columns[i];

        both->columns[column] = column < join->probe.ncolumns
                                    ? repeat_row(&probe->columns[column], row)
                                    : vector_slice(&join->pass.columns[i], first);
    }
    TRY(evaluator_select(self->residual, both, pairs->build, &pairs->count, err));
    for (uint32_t i = 0; i < pairs->count; i++) {
        pairs->probe[i] = row;
        pairs->build[i] += first;
    }
    self->nremoved += both->nrows - pairs->count;
    candidates->next[at] += both->nrows;
    candidates->first += candidates->next[at] == candidates->end[at];
    return STATUS_OK;
}
