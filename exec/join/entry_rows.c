/* Looking up a dictionary's entries, and then rows by their codes. */
#include "exec/join/join.h"

/* One cursor's array may take one part in this many of the memory that is left. */
#define BUDGET_SHARE 256

static void
match_entries(JoinCursor *self, const Join *join, Vector entries, uint32_t count, uint32_t *rows)
{
    const JoinTable *table = &join->pass.table;
    const Candidates *found = &self->candidates;

    key_words_encode(&self->words, &join->codec, &entries, count);
    join_table_find(table, self->words.words, self->words.can_match, count, &self->candidates);
    for (uint32_t i = 0; i < found->count; i++)
        self->rows[i] = join_table_row(table, found->next[i]);
    memset(self->flags, 1, found->count);
    cell_match(&join->build.layout.cells[join->key_cells[0]], &entries, found->probe, self->rows,
               found->count, self->flags);
    memset(rows, 0, count * sizeof *rows);
    for (uint32_t i = 0; i < found->count; i++)
        rows[found->probe[i]] = self->flags[i] ? found->next[i] + 1 : 0;
}

static Status
fill(JoinCursor *self, const Join *join, const Vector *key)
{
    EntryRows *known = &self->entry_rows;
    Vector entries = vector_entries(key);

    if (key->nentries > known->capacity) {
        known->capacity = (uint32_t)next_power_of_two(key->nentries);
        TRY_NEW_DIRTY(known->rows, known->capacity, self->cursor.memory);
    }
    for (uint32_t first = 0; first < key->nentries; first += self->pairs.capacity)
        match_entries(self, join, vector_slice(&entries, first),
                      MIN(self->pairs.capacity, key->nentries - first), known->rows + first);
    known->is_filled = true;
    return STATUS_OK;
}

static bool
key_suits(const Join *join, const Vector *key)
{
    return !join->codec.is_exact && join->plan->nkeys == 1 && join->pass.table.longest <= 1 &&
           key->shape == SHAPE_DICTIONARY && key->dictionary_id != 0 &&
           query_takes_path(join->op.query, FAST_DICTIONARY_PROBE);
}

Status
entry_rows_find(JoinCursor *self, uint32_t nrows, bool *found)
{
    const Join *join = (const Join *)self->cursor.op;
    const Vector *key = self->words.keys.results;
    EntryRows *known = &self->entry_rows;
    Candidates to = self->candidates;

    *found = false;
    if (!key_suits(join, key))
        return STATUS_OK;
    if (key->dictionary_id != known->dictionary_id)
        *known = (EntryRows){key->dictionary_id, .rows = known->rows, .capacity = known->capacity};
    known->nrows_seen += nrows;
    if (!known->is_filled && known->nrows_seen >= key->nentries &&
        key->nentries * sizeof *known->rows <=
            dsm_available_bytes(context_dsm(join->op.memory)) / BUDGET_SHARE)
        TRY(fill(self, join, key));
    if (!known->is_filled)
        return STATUS_OK;
    to.first = to.count = 0;
    for (uint32_t i = 0; i < nrows; i++) {
        uint32_t end = known->rows[key->codes[i]];

        to.probe[to.count] = i;
        to.next[to.count] = end - 1;
        to.end[to.count] = end;
        to.count += end > 0;
    }
    self->candidates = to;
    *found = true;
    return STATUS_OK;
}
