/* The pages and chunks of one worker's rows. */
#include "exec/sort/tuples.h"

#define MIN_ASET_CHUNK_BYTES 8

/* Rows come a page at a time, so the rounding that an aset gives a single one is applied here. */
static uint32_t
stride_bytes(const Tuples *tuples)
{
    uint32_t row_bytes = tuples->layout->row_bytes;

    if (tuples->kind != CONTEXT_ASET)
        return row_bytes;
    return (uint32_t)next_power_of_two(MAX(row_bytes, MIN_ASET_CHUNK_BYTES));
}

size_t
tuples_bytes(const Tuples *tuples, uint32_t nmore)
{
    uint64_t nrows = tuples->chunks.nrows + nmore;

    return nrows * stride_bytes(tuples) + ordering_bytes(nrows, tuples->layout->row_bytes) +
           tuples->chunks.count * 2 * sizeof(Chunk) +
           (tuples->strings != NULL ? context_bytes(tuples->strings) : 0);
}

static bool
chunk_is_continued(const Chunk *chunk, Rows rows, uint64_t morsel)
{
    return chunk->morsel == morsel && rows_get(&chunk->rows, chunk->rows.count) == rows.first;
}

Status
tuples_extend(Tuples *tuples, uint32_t nwanted, uint64_t morsel, Rows *added)
{
    Chunks *chunks = &tuples->chunks;
    RowPager pager = {.row_bytes = stride_bytes(tuples), .max_page_bytes = tuples->page_bytes};

    if (tuples->memory == NULL) {
        TRY_ALLOC(tuples->memory, context_create(tuples->parent, tuples->kind, "Sort tuples"));
        if (tuples->layout->has_long_cells)
            TRY_ALLOC(tuples->strings,
                      context_create(tuples->parent, tuples->kind, "Sort strings"));
    }
    pager.memory = tuples->memory;
    TRY(row_list_extend(&tuples->pages, &pager, nwanted, added));
    if (chunks->count > 0 &&
        chunk_is_continued(&chunks->items[chunks->count - 1], *added, morsel)) {
        chunks->items[chunks->count - 1].rows.count += added->count;
    } else {
        Chunk chunk = {*added, chunks->nrows, morsel};

        TRY_APPEND(chunks->items, chunks->count, chunk, tuples->memory);
    }
    chunks->nrows += added->count;
    return STATUS_OK;
}

Status
tuples_copy(Tuples *tuples, Rows rows)
{
    Rows added;

    for (uint32_t done = 0; done < rows.count; done += added.count) {
        TRY(tuples_extend(tuples, rows.count - done, 0, &added));
        for (uint32_t i = 0; i < added.count; i++)
            row_copy(rows_get(&added, i), rows_get(&rows, done + i), tuples->layout->row_bytes);
        if (tuples->strings != NULL)
            TRY(rows_copy_strings(tuples->layout, added, tuples->strings));
    }
    return STATUS_OK;
}

static bool
block_in_order(const KeyCode *code, Rows rows)
{
    uint64_t words[KEY_BLOCK_ROWS], next = key_advance(code, 0);
    uint32_t nfalls = 0;

    key_words(code, 0, rows, words);
    for (uint32_t i = 1; i < rows.count; i++)
        nfalls += words[i - 1] > words[i];
    for (uint32_t i = 1; i < rows.count && nfalls == 0 && next < code->nbits; i++) {
        if (words[i - 1] == words[i])
            nfalls += key_compare(code, next, rows_get(&rows, i - 1), rows_get(&rows, i)) > 0;
    }
    return nfalls == 0;
}

void
tuples_check_order(Tuples *tuples, const KeyCode *code, Rows added)
{
    uint64_t first = tuples->chunks.nrows - added.count;

    if (!tuples->out_of_order && first > 0)
        tuples->out_of_order =
            key_compare(code, 0, chunks_row(&tuples->chunks, first - 1), added.first) > 0;
    for (uint32_t i = 0; i + 1 < added.count && !tuples->out_of_order; i += KEY_BLOCK_ROWS - 1)
        tuples->out_of_order =
            !block_in_order(code, rows_slice(added, i, MIN(added.count - i, KEY_BLOCK_ROWS)));
}

void
tuples_free_rows(Tuples *tuples)
{
    context_delete(tuples->memory);
    tuples->memory = NULL;
}

void
tuples_clear(Tuples *tuples)
{
    context_delete(tuples->memory);
    context_delete(tuples->strings);
    *tuples = (Tuples){.layout = tuples->layout,
                       .parent = tuples->parent,
                       .kind = tuples->kind,
                       .page_bytes = tuples->page_bytes};
}
