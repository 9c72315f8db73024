/* The pages of one worker's tuples, and the slices that list them. */
#include "exec/sort/tuple_store.h"

#include "exec/sort/in_memory/sample_sort.h"

#define MIN_ASET_CHUNK_BYTES 8

/* Tuples come a page at a time, so the rounding that an aset gives a single one is applied here. */
static uint32_t
stride_bytes(const TupleStore *store)
{
    uint32_t row_bytes = store->layout->row_bytes;

    if (store->kind != CONTEXT_ASET)
        return row_bytes;
    return (uint32_t)next_power_of_two(MAX(row_bytes, MIN_ASET_CHUNK_BYTES));
}

TupleStore
tuple_store_like(const TupleStore *store)
{
    return (TupleStore){.layout = store->layout,
                        .parent = store->parent,
                        .kind = store->kind,
                        .page_bytes = store->page_bytes};
}

size_t
tuple_store_bytes(const TupleStore *store, uint32_t nmore)
{
    uint64_t nrows = store->tuples.nrows + nmore;

    return nrows * stride_bytes(store) + sample_sort_bytes(nrows, store->layout->row_bytes) +
           store->tuples.nslices * 2 * sizeof(TupleSlice) +
           (store->strings != NULL ? context_bytes(store->strings) : 0);
}

static bool
continues_slice(const TupleSlice *slice, Rows rows, uint64_t morsel)
{
    return slice->morsel == morsel && rows_get(&slice->rows, slice->rows.count) == rows.first;
}

Status
tuple_store_extend(TupleStore *store, uint32_t nwanted, uint64_t morsel, Rows *added)
{
    TupleSequence *tuples = &store->tuples;
    RowPager pager = {.row_bytes = stride_bytes(store), .max_page_bytes = store->page_bytes};

    if (store->memory == NULL) {
        TRY_ALLOC(store->memory, context_create(store->parent, store->kind, "Sort tuples"));
        if (store->layout->has_long_cells)
            TRY_ALLOC(store->strings, context_create(store->parent, store->kind, "Sort strings"));
    }
    pager.memory = store->memory;
    TRY(row_list_extend(&store->pages, &pager, nwanted, added));
    if (tuples->nslices > 0 &&
        continues_slice(&tuples->slices[tuples->nslices - 1], *added, morsel)) {
        tuples->slices[tuples->nslices - 1].rows.count += added->count;
    } else {
        TupleSlice slice = {.rows = *added, .first = tuples->nrows, .morsel = morsel};

        TRY_APPEND(tuples->slices, tuples->nslices, slice, store->memory);
    }
    tuples->nrows += added->count;
    return STATUS_OK;
}

Status
tuple_store_copy(TupleStore *store, Rows rows)
{
    Rows added;

    for (uint32_t done = 0; done < rows.count; done += added.count) {
        TRY(tuple_store_extend(store, rows.count - done, 0, &added));
        for (uint32_t i = 0; i < added.count; i++)
            row_copy(rows_get(&added, i), rows_get(&rows, done + i), store->layout->row_bytes);
        if (store->strings != NULL)
            TRY(rows_copy_strings(store->layout, added, store->strings));
    }
    return STATUS_OK;
}

void
tuple_store_clear(TupleStore *store)
{
    context_delete(store->memory);
    context_delete(store->strings);
    *store = tuple_store_like(store);
}
