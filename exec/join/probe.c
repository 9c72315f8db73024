/*
 * The probe phase of a pass, and the join's output.
 *
 * A batch is looked up at once. Its pairs then come a vector at a time: equal words, then equal
 * keys, then the residual. Output keeps the order of the probe rows.
 */
#include "exec/join/join.h"

static Status
open_residual(JoinCursor *self, const Join *join, uint32_t capacity)
{
    MemoryContext *memory = self->cursor.memory;
    Batch *input = &self->residual_input;

    input->ncolumns = join->probe.ncolumns + join->build.ncolumns;
    TRY_NEW_ARRAY(input->columns, input->ncolumns, memory);
    TRY(evaluator_open(join->op.scope, join->residual, memory, &self->residual));
    return vector_buffers_create(&self->residual_buffers, join->nresidual_columns, capacity,
                                 memory);
}

Status
join_open(Cursor *cursor, Error *err)
{
    JoinCursor *self = (JoinCursor *)cursor;
    const Join *join = (const Join *)cursor->op;
    uint32_t capacity = join->op.query->settings.vector_size;
    uint32_t **lists[] = {&self->candidates.probe, &self->candidates.next, &self->candidates.end,
                          &self->pairs.probe,      &self->pairs.build,     &self->selection};
    MemoryContext *memory = cursor->memory;
    uint32_t *numbers;

    (void)err;
    TRY_NEW_DIRTY(numbers, LENGTH_OF(lists) * capacity, memory);
    for (size_t i = 0; i < LENGTH_OF(lists); i++)
        *lists[i] = numbers + i * capacity;
    self->pairs.capacity = capacity;
    TRY_NEW_DIRTY(self->rows, capacity, memory);
    TRY_NEW_DIRTY(self->matched, capacity, memory);
    TRY_NEW_DIRTY(self->flags, capacity, memory);
    TRY_NEW_ARRAY(self->blank_row, join->build.layout.row_bytes, memory);
    TRY(key_words_open(&self->words, join->op.scope, &join->probe.keys, memory));
    TRY(evaluator_list_open(join->op.scope, &join->probe.bounds, memory, &self->bounds));
    self->candidates.hashes = self->words.scratch.data;
    TRY(vector_buffers_create(&self->buffers, cursor->output.ncolumns, capacity, memory));
    if (join->residual != NULL)
        TRY(open_residual(self, join, capacity));
    return join->round == ROUND_DEFERRED || join->round == ROUND_SPILLED ? join_open_replay(self)
                                                                         : STATUS_OK;
}

void
join_close(Cursor *cursor)
{
    cursor->op->report.nrows_removed += ((JoinCursor *)cursor)->nremoved;
}

static Vector
build_column(const Join *join, uint32_t column, Rows rows, VectorBuffer *buffer)
{
    const JoinSide *side = &join->build;
    Vector vector = cell_gather(&side->layout.cells[side->cells[column]], rows, buffer);

    vector.strings_last |= layout_is_string(vector.layout) && join->reading.part == NULL &&
                           !join->build_copied_strings;
    return vector;
}

static void
point_at_rows(JoinCursor *self, const JoinTable *table)
{
    uint8_t **restrict rows = self->rows;
    const uint32_t *build = self->pairs.build;
    uint8_t *first = table->rows;
    size_t stride = table->stride;

    for (uint32_t i = 0, count = stride > 0 ? self->pairs.count : 0; i < count; i++)
        rows[i] = first + build[i] * stride;
    for (uint32_t i = 0, count = stride > 0 ? 0 : self->pairs.count; i < count; i++)
        rows[i] = first;
}

static void
keep_pairs(JoinCursor *self, const uint32_t *kept, uint32_t nkept)
{
    Pairs *pairs = &self->pairs;

    for (uint32_t i = 0; i < nkept && nkept < pairs->count; i++) {
        pairs->probe[i] = pairs->probe[kept[i]];
        pairs->build[i] = pairs->build[kept[i]];
        self->rows[i] = self->rows[kept[i]];
    }
    pairs->count = nkept;
}

static void
compare_keys(JoinCursor *self, const Join *join)
{
    uint32_t count = self->pairs.count, nkept = 0;

    memset(self->flags, 1, count);
    for (uint32_t i = 0; i < join->plan->nkeys; i++)
        cell_match(&join->build.layout.cells[join->key_cells[i]], &self->words.keys.results[i],
                   self->pairs.probe, self->rows, count, self->flags);
    for (uint32_t i = 0; i < count; i++) {
        self->selection[nkept] = i;
        nkept += self->flags[i];
    }
    keep_pairs(self, self->selection, nkept);
}

static Status
apply_residual(JoinCursor *self, const Join *join, const Batch *probe, Error *err)
{
    Batch *both = &self->residual_input;
    uint32_t nprobe = join->probe.ncolumns, nkept;

    both->nrows = self->pairs.count;
    for (uint32_t i = 0; i < join->nresidual_columns; i++) {
        uint32_t column = join->residual_columns[i];
        VectorBuffer *buffer = &self->residual_buffers[i];

        both->columns[column] =
            column < nprobe
                ? vector_take(&probe->columns[column], self->pairs.probe, both->nrows, buffer)
                : build_column(join, column - nprobe, rows_at(self->rows, both->nrows), buffer);
    }
    TRY(evaluator_select(self->residual, both, self->selection, &nkept, err));
    self->nremoved += both->nrows - nkept;
    keep_pairs(self, self->selection, nkept);
    return STATUS_OK;
}

static Status
match_listed_pairs(JoinCursor *self, const Join *join, const Batch *probe, Error *err)
{
    const JoinTable *table = &join->pass.table;
    const JoinTraits *traits = &join->traits;
    Pairs *pairs = &self->pairs;

    if (traits->pairs || (table->matched != NULL && table->longest <= FEW_ROWS))
        join_table_pair(table, self->words.words, &self->candidates, pairs);
    else if (table->matched != NULL)
        join_table_pair_unmatched(table, self->words.words, &self->candidates, pairs);
    else
        join_table_pair_some(table, self->words.words, self->matched, &self->candidates, pairs);
    if (join->build.layout.ncells > 0 || join->residual != NULL || traits->unmatched_probe)
        point_at_rows(self, table);
    if (!self->keys_are_equal)
        compare_keys(self, join);
    if (join->residual != NULL && pairs->count > 0)
        TRY(apply_residual(self, join, probe, err));
    return STATUS_OK;
}

/* Find the next pairs that really match, and note their rows as matched. */
static Status
match_pairs(JoinCursor *self, const Join *join, const Batch *probe, Error *err)
{
    const JoinTable *table = &join->pass.table;
    const JoinTraits *traits = &join->traits;
    const Pairs *pairs = &self->pairs;

    if (join->pass.columns != NULL) {
        TRY(nested_loop_match(self, probe, err));
        point_at_rows(self, table);
    } else {
        TRY(match_listed_pairs(self, join, probe, err));
    }
    for (uint32_t i = 0; i < pairs->count && (traits->matched_probe || traits->unmatched_probe);
         i++)
        self->matched[pairs->probe[i]] = 1;
    for (uint32_t i = 0; i < pairs->count && table->matched != NULL; i++) {
        _Atomic uint8_t *matched = &table->matched[pairs->build[i]];

        if (!atomic_load_explicit(matched, memory_order_relaxed))
            atomic_store_explicit(matched, 1, memory_order_relaxed);
    }
    self->next_pair = 0;
    return STATUS_OK;
}

static bool
has_candidates(const JoinCursor *self)
{
    return self->candidates.first < self->candidates.count;
}

static Vector
with_nulls(Vector vector, const uint8_t *blank, uint32_t nrows, VectorBuffer *buffer)
{
    if (vector.shape == SHAPE_DICTIONARY) {
        /* A blank row is zeroes, which is NULL's code if it has one. */
        if (vector.nulls != NULL)
            return vector;
        vector = vector_flatten(&vector, nrows, buffer);
        for (uint32_t i = 0; i < nrows; i++)
            buffer->strings[i] = blank[i] ? (String){0} : buffer->strings[i];
    }
    if (vector.layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < nrows; i++)
            buffer->values[i] = blank[i] ? value_null() : buffer->values[i];
        return vector;
    }
    for (uint32_t i = 0; i < nrows; i++)
        buffer->nulls[i] = blank[i] | (vector.nulls != NULL && vector.nulls[i]);
    vector.nulls = buffer->nulls;
    return vector;
}

/* IN is NULL, not false, if either side's NULL could have been the missing match. */
static Vector
mark_column(const JoinCursor *self, const Join *join, uint32_t nrows, VectorBuffer *buffer)
{
    Vector mark = {LAYOUT_INTEGER, .integers = buffer->integers};

    for (uint32_t i = 0; i < nrows; i++)
        buffer->integers[i] = self->matched[i];
    if (!join->plan->null_aware || join->build_is_empty)
        return mark;
    for (uint32_t i = 0; i < nrows; i++)
        buffer->nulls[i] =
            !self->matched[i] && (join->build_has_null ||
                                  vector_value(&self->words.keys.results[0], i).type == TYPE_NULL);
    mark.nulls = buffer->nulls;
    return mark;
}

static bool
lists_every_row(const uint32_t *rows, uint32_t count, const Batch *batch)
{
    uint32_t differing = 0;

    for (uint32_t i = 0; i < count && count == batch->nrows; i++)
        differing |= rows[i] ^ i;
    return count == batch->nrows && differing == 0;
}

/* Emit `rows.count` rows. Without `probe` its columns are NULL, as are the build's where `blank`.
 */
static void
emit(JoinCursor *self, const Join *join, const Batch *probe, const uint32_t *probe_rows, Rows rows,
     const uint8_t *blank)
{
    Batch *output = &self->cursor.output;
    uint32_t nprobe = join->probe.ncolumns;
    bool is_whole = probe != NULL && lists_every_row(probe_rows, rows.count, probe);

    output->nrows = rows.count;
    for (uint32_t i = 0; i < output->ncolumns && rows.count > 0; i++) {
        uint32_t column = join->plan->outputs[i];
        VectorBuffer *buffer = &self->buffers[i];
        Vector *vector = &output->columns[i];

        if (column == nprobe + join->build.ncolumns)
            *vector = mark_column(self, join, rows.count, buffer);
        else if (column >= nprobe)
            *vector = build_column(join, column - nprobe, rows, buffer);
        else if (probe == NULL)
            *vector = vector_all_null();
        else
            *vector = is_whole
                          ? probe->columns[column]
                          : vector_take(&probe->columns[column], probe_rows, rows.count, buffer);
        if (column >= nprobe && blank != NULL)
            *vector = with_nulls(*vector, blank, rows.count, buffer);
    }
}

/* Merge the pairs with the probe rows that have none; false once both are used up. */
static bool
emit_outer(JoinCursor *self, const Join *join, const Batch *probe)
{
    const Pairs pairs = self->pairs;
    uint32_t nsettled =
        has_candidates(self) ? self->candidates.probe[self->candidates.first] : probe->nrows;
    uint8_t **rows = self->words.scratch.data;
    uint32_t pair = self->next_pair, row = self->next_probe, count = 0;
    bool has_blank = false;

    while (count < pairs.capacity) {
        if (pair < pairs.count && pairs.probe[pair] <= row) {
            self->selection[count] = pairs.probe[pair];
            self->flags[count] = 0;
            rows[count++] = self->rows[pair++];
        } else if (row >= nsettled) {
            break;
        } else if (!self->matched[row++]) {
            self->selection[count] = row - 1;
            self->flags[count] = has_blank = true;
            rows[count++] = self->blank_row;
        }
    }
    self->next_pair = pair;
    self->next_probe = row;
    emit(self, join, probe, self->selection, rows_at(rows, count), has_blank ? self->flags : NULL);
    return has_candidates(self) || pair < pairs.count || row < probe->nrows;
}

static void
emit_probe_rows(JoinCursor *self, const Join *join, const Batch *probe)
{
    const bool wanted[2] = {join->traits.unmatched_probe, join->traits.matched_probe};
    uint32_t count = 0;

    for (uint32_t i = 0; i < probe->nrows; i++) {
        self->selection[count] = i;
        count += wanted[self->matched[i]];
    }
    emit(self, join, probe, self->selection, (Rows){.count = count}, NULL);
}

static Status
set_probe_rows_aside(JoinCursor *self, Join *join, const Batch *probe, Error *err)
{
    const JoinSide *side = &join->probe;
    Partitioner *partitioner;
    Rows rows;

    TRY(join_partitioner(join, side, self->cursor.worker, &partitioner));
    TRY(partitioner_place(partitioner, self->words.words, self->words.can_match, probe->nrows,
                          join->traits.unmatched_probe, &rows));
    for (uint32_t i = 0; i < side->nstored; i++)
        TRY(cell_scatter(&side->layout.cells[i], &probe->columns[side->columns[i]], rows,
                         partitioner->heap, &self->words.scratch));
    if (join->pass.is_spilling && partitioner_held_bytes(partitioner) > join->pass.share_bytes / 2)
        return partitioner_spill(partitioner, err);
    return STATUS_OK;
}

Status
join_look_up(JoinCursor *self, const Batch *probe, Error *err)
{
    Join *join = (Join *)self->cursor.op;
    const JoinTable *table = &join->pass.table;
    bool found_by_code = false;

    self->candidates.first = self->candidates.count = 0;
    self->pairs.count = self->next_pair = self->next_probe = 0;
    self->keys_are_equal = true;
    if (join->pass.ranges.nbounds > 0)
        return range_index_find(self, probe, err);
    TRY(evaluator_list_run(&self->words.keys, probe, err));
    if (!join->pass.is_spilling)
        TRY(entry_rows_find(self, probe->nrows, &found_by_code));
    if (found_by_code)
        return STATUS_OK;
    self->keys_are_equal = join->codec.is_exact;
    key_words_encode(&self->words, &join->codec, self->words.keys.results, probe->nrows);
    if (join->pass.is_spilling || join->pass.is_deferring)
        return set_probe_rows_aside(self, join, probe, err);
    join_table_find(table, self->words.words, self->words.can_match, probe->nrows,
                    &self->candidates);
    if (table->matched != NULL && !join->traits.pairs && join->codec.is_exact &&
        join->residual == NULL && query_takes_path(join->op.query, FAST_DIRECT_MARKING))
        join_table_mark(table, self->words.words, &self->candidates);
    return STATUS_OK;
}

/* One vector's worth of work on the batch. Only the last chunk knows who has no match at all. */
Status
join_probe_step(JoinCursor *self, const Batch *probe, bool *has_more, Error *err)
{
    const Join *join = (const Join *)self->cursor.op;
    const JoinTraits *traits = &join->traits;
    bool is_last_chunk = !join_has_more_chunks(join);

    *has_more = false;
    if (join->pass.is_spilling || join->pass.is_deferring)
        return STATUS_OK;
    if (traits->pairs && traits->unmatched_probe && is_last_chunk) {
        if (self->next_pair == self->pairs.count && has_candidates(self))
            TRY(match_pairs(self, join, probe, err));
        *has_more = emit_outer(self, join, probe);
        return STATUS_OK;
    }
    if (has_candidates(self))
        TRY(match_pairs(self, join, probe, err));
    *has_more = has_candidates(self);
    if (traits->pairs)
        emit(self, join, probe, self->pairs.probe, rows_at(self->rows, self->pairs.count), NULL);
    else if (!*has_more && is_last_chunk && (traits->matched_probe || traits->unmatched_probe))
        emit_probe_rows(self, join, probe);
    return STATUS_OK;
}

Status
join_transform(Cursor *cursor, const Batch *input, Flow *flow, Error *err)
{
    JoinCursor *self = (JoinCursor *)cursor;
    bool has_more;

    if (!cursor->resuming) {
        memset(self->matched, 0, input->nrows);
        TRY(join_look_up(self, input, err));
    }
    TRY(join_probe_step(self, input, &has_more, err));
    *flow = has_more ? FLOW_HAVE_MORE : FLOW_NEED_INPUT;
    return STATUS_OK;
}

void
join_emit_build_rows(JoinCursor *self, uint32_t count)
{
    emit(self, (const Join *)self->cursor.op, NULL, NULL, rows_at(self->rows, count), NULL);
}
