/* The emit phase: choosing the rows of the output, and gathering their columns from both sides. */
#include "exec/join/emit.h"

Status
join_emitter_open(JoinEmitter *self, const JoinPass *pass, Batch *output, MemoryContext *memory)
{
    const JoinEmits *emits = &pass->spec->emits;
    uint32_t capacity = pass->spec->op->query->settings.vector_size;

    self->pass = pass;
    self->output = output;
    if (emits->matched_probe || emits->unmatched_probe) {
        TRY_NEW_DIRTY(self->probe_rows, capacity, memory);
        TRY_NEW_DIRTY(self->is_unmatched, capacity, memory);
        TRY_NEW_ARRAY(self->blank_row, pass->spec->build.layout.row_bytes, memory);
    }
    if (emits->unmatched_probe || pass->table.matched != NULL)
        TRY_NEW_DIRTY(self->build_rows, capacity, memory);
    return vector_buffers_create(&self->buffers, output->ncolumns, capacity, memory);
}

/* Make NULL the rows of a build column, gathered into `buffer`, that came from the blank row. */
static Vector
with_nulls(Vector vector, const uint8_t *is_blank, uint32_t nrows, VectorBuffer *buffer)
{
    if (vector.shape == SHAPE_DICTIONARY) {
        /* The blank row's code is 0, which means NULL in a dictionary that has a NULL. */
        if (vector.nulls != NULL)
            return vector;
        vector = vector_flatten(&vector, nrows, buffer);
        for (uint32_t i = 0; i < nrows; i++)
            buffer->strings[i] = is_blank[i] ? (String){0} : buffer->strings[i];
    }
    if (vector.layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < nrows; i++)
            buffer->values[i] = is_blank[i] ? value_null() : buffer->values[i];
        return vector;
    }
    for (uint32_t i = 0; i < nrows; i++)
        buffer->nulls[i] = is_blank[i] | (vector.nulls != NULL && vector.nulls[i]);
    vector.nulls = buffer->nulls;
    return vector;
}

/* IN is NULL, not false, if a NULL on either side could have been the missing match. */
static Vector
mark_column(const JoinSpec *spec, const JoinProber *prober, VectorBuffer *buffer)
{
    Vector mark = {.layout = LAYOUT_INTEGER, .integers = buffer->integers};
    const Vector *key = prober->keys.values.results;
    uint32_t nrows = prober->batch->nrows;

    for (uint32_t i = 0; i < nrows; i++)
        buffer->integers[i] = prober->matched[i];
    if (!spec->plan->null_aware || !spec->build_has_rows)
        return mark;
    for (uint32_t i = 0; i < nrows; i++)
        buffer->nulls[i] = !prober->matched[i] &&
                           (spec->build_has_null_key || vector_value(key, i).type == TYPE_NULL);
    mark.nulls = buffer->nulls;
    return mark;
}

/* Whether each probe row is emitted once, as along a foreign key. Its columns then need no copy. */
static bool
lists_every_row_once(const uint32_t *rows, uint32_t count, const Batch *batch)
{
    uint32_t differing = 0;

    if (count != batch->nrows)
        return false;
    for (uint32_t i = 0; i < count; i++)
        differing |= rows[i] ^ i;
    return differing == 0;
}

/*
 * Output row i is made of probe_rows[i] and row i of `build_rows`. The probe side is NULL if there
 * is no prober, and the build side where `is_unmatched`, which is optional, says so.
 */
static void
gather_columns(JoinEmitter *self, const JoinProber *prober, const uint32_t *probe_rows,
               Rows build_rows, const uint8_t *is_unmatched)
{
    const JoinSpec *spec = self->pass->spec;
    uint32_t nprobe = spec->probe.ncolumns, nrows = build_rows.count;
    bool passes_through;

    self->output->nrows = nrows;
    if (nrows == 0)
        return;
    passes_through = prober != NULL && lists_every_row_once(probe_rows, nrows, prober->batch) &&
                     query_takes_path(spec->op->query, FAST_PROBE_PASS_THROUGH);
    for (uint32_t i = 0; i < self->output->ncolumns; i++) {
        uint32_t column = spec->plan->outputs[i];
        VectorBuffer *buffer = &self->buffers[i];
        Vector *vector = &self->output->columns[i];

        if (column >= nprobe && column < nprobe + spec->build.ncolumns) {
            *vector = join_pass_column(self->pass, column - nprobe, build_rows, buffer);
            if (is_unmatched != NULL)
                *vector = with_nulls(*vector, is_unmatched, nrows, buffer);
        } else if (prober == NULL) {
            *vector = vector_all_null();
        } else if (column >= nprobe) {
            *vector = mark_column(spec, prober, buffer);
        } else if (passes_through) {
            *vector = prober->batch->columns[column];
        } else {
            *vector = vector_take(&prober->batch->columns[column], probe_rows, nrows, buffer);
        }
    }
}

void
join_emit_pairs(JoinEmitter *self, const JoinProber *prober)
{
    const JoinPairs *pairs = &prober->pairs;

    gather_columns(self, prober, pairs->probe, rows_at(pairs->rows, pairs->count), NULL);
}

/* This merges two lists that are both in the order of the probe rows. */
bool
join_emit_pairs_and_unmatched(JoinEmitter *self, const JoinProber *prober)
{
    const JoinPairs pairs = prober->pairs;
    uint32_t pair = self->next_pair, row = self->next_probe_row, count = 0;
    uint32_t nrows = prober->batch->nrows, ndecided = nrows;
    bool has_unmatched = false, has_more;

    /* A probe row that still has candidates may yet match, and so may those after it. */
    if (join_probe_has_candidates(prober))
        ndecided = prober->candidates.probe[prober->candidates.first];
    while (count < pairs.capacity) {
        if (pair < pairs.count && pairs.probe[pair] <= row) {
            self->probe_rows[count] = pairs.probe[pair];
            self->is_unmatched[count] = false;
            self->build_rows[count++] = pairs.rows[pair++];
        } else if (row >= ndecided) {
            break;
        } else if (prober->matched[row]) {
            row++;
        } else {
            self->probe_rows[count] = row++;
            self->is_unmatched[count] = true;
            self->build_rows[count++] = self->blank_row;
            has_unmatched = true;
        }
    }
    gather_columns(self, prober, self->probe_rows, rows_at(self->build_rows, count),
                   has_unmatched ? self->is_unmatched : NULL);
    self->has_pairs_left = pair < pairs.count;
    has_more = self->has_pairs_left || row < nrows;
    self->next_pair = self->has_pairs_left ? pair : 0;
    self->next_probe_row = has_more ? row : 0;
    return has_more;
}

void
join_emit_probe_rows(JoinEmitter *self, const JoinProber *prober)
{
    const JoinEmits *emits = &self->pass->spec->emits;
    const bool is_wanted[2] = {[false] = emits->unmatched_probe, [true] = emits->matched_probe};
    uint32_t count = 0;

    for (uint32_t i = 0; i < prober->batch->nrows; i++) {
        self->probe_rows[count] = i;
        count += is_wanted[prober->matched[i]];
    }
    gather_columns(self, prober, self->probe_rows, (Rows){.count = count}, NULL);
}

void
join_emit_build_rows(JoinEmitter *self, uint32_t first, uint32_t count)
{
    const JoinTable *table = &self->pass->table;
    bool wants_matched = self->pass->spec->emits.matched_build;
    uint32_t nwanted = 0;

    for (uint32_t row = first; row < first + count; row++) {
        bool is_matched = atomic_load_explicit(&table->matched[row], memory_order_relaxed) != 0;

        self->build_rows[nwanted] = join_table_row(table, row);
        nwanted += is_matched == wants_matched;
    }
    gather_columns(self, NULL, NULL, rows_at(self->build_rows, nwanted), NULL);
}
