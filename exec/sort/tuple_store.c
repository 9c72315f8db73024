/* The pages of one worker's tuples, the slices that list them, and their long strings. */
#include "exec/sort/tuple_store.h"

#include "exec/sort/in_memory/sample_sort.h"

/* Freeing a string costs about what copying one does, so a few survivors are cheaper to copy. */
#define MOST_TUPLES_PER_SURVIVOR 3

/* So are short strings: at 22 bytes, freeing them made a top-N sort 15% slower. */
#define LEAST_FREED_BYTES 64

/* A generation context is compacted when its holes pass this part of its strings, and a block. */
#define HOLE_FRACTION 3
#define HOLE_SLACK_BYTES (32 * KIB)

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

    return nrows * store->layout->row_bytes + sample_sort_bytes(nrows, store->layout->row_bytes) +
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
    RowPager pager = {.row_bytes = store->layout->row_bytes, .max_page_bytes = store->page_bytes};

    if (store->memory == NULL)
        TRY_ALLOC(store->memory, context_create(store->parent, store->kind, "Sort tuples"));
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

static Status
copy_strings(TupleStore *store, const Cell *cell, Rows rows)
{
    String string;
    char *copy;

    if (store->strings == NULL)
        TRY_ALLOC(store->strings, context_create(store->parent, store->kind, "Sort strings"));
    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows_get(&rows, i);

        if (!cell_long_string(cell, row, &string))
            continue;
        TRY_NEW_DIRTY(copy, string.length, store->strings);
        cell_repoint(cell, row, memcpy(copy, string.bytes, string.length));
        store->string_bytes += string.length;
    }
    return STATUS_OK;
}

Status
tuple_store_fill(TupleStore *store, const Cell *cell, const Vector *vector, Rows rows,
                 VectorBuffer *scratch)
{
    TRY(cell_scatter(cell, vector, rows, NULL, scratch));
    if (cell_copies_strings(cell, vector))
        return copy_strings(store, cell, rows);
    store->borrows_strings |= cell->may_be_long;
    return STATUS_OK;
}

/* Copy the fixed parts of as many of `rows` as the current page takes. */
static Status
add_fixed_parts(TupleStore *store, Rows rows, Rows *added)
{
    TRY(tuple_store_extend(store, rows.count, 0, added));
    for (uint32_t i = 0; i < added->count; i++)
        row_copy(rows_get(added, i), rows_get(&rows, i), store->layout->row_bytes);
    return STATUS_OK;
}

Status
tuple_store_copy(TupleStore *store, Rows rows)
{
    const RowLayout *layout = store->layout;
    Rows added;

    for (; rows.count > 0; rows = rows_after(rows, added.count)) {
        TRY(add_fixed_parts(store, rows, &added));
        for (const Cell *cell = layout->cells; cell < layout->cells + layout->ncells; cell++)
            if (cell->may_be_long)
                TRY(copy_strings(store, cell, added));
    }
    return STATUS_OK;
}

bool
tuple_store_should_free(const TupleStore *store, uint64_t nkept)
{
    size_t most_bytes =
        store->string_bytes + store->string_bytes / HOLE_FRACTION + HOLE_SLACK_BYTES;

    if (store->string_bytes <= store->tuples.nrows * LEAST_FREED_BYTES || store->borrows_strings ||
        store->tuples.nrows / MOST_TUPLES_PER_SURVIVOR > nkept)
        return false;
    return store->kind == CONTEXT_ASET || context_bytes(store->strings) <= most_bytes;
}

/* The old tuples are zeroed, which makes their strings empty. */
Status
tuple_store_move(TupleStore *store, Rows rows)
{
    Rows added;

    for (; rows.count > 0; rows = rows_after(rows, added.count)) {
        TRY(add_fixed_parts(store, rows, &added));
        for (uint32_t i = 0; i < added.count; i++)
            memset(rows_get(&rows, i), 0, store->layout->row_bytes);
    }
    return STATUS_OK;
}

static void
free_strings(TupleStore *store, const Cell *cell, Rows rows)
{
    String string;

    for (uint32_t i = 0; i < rows.count; i++) {
        if (cell_long_string(cell, rows_get(&rows, i), &string)) {
            context_free(store->strings, (void *)string.bytes, string.length);
            store->string_bytes -= string.length;
        }
    }
}

void
tuple_store_replace(TupleStore *store, TupleStore *old)
{
    const RowLayout *layout = store->layout;

    for (size_t slice = 0; slice < old->tuples.nslices; slice++)
        for (const Cell *cell = layout->cells; cell < layout->cells + layout->ncells; cell++)
            if (cell->may_be_long)
                free_strings(old, cell, old->tuples.slices[slice].rows);
    store->strings = old->strings;
    store->string_bytes = old->string_bytes;
    store->has_holes = true;
    old->strings = NULL;
    tuple_store_clear(old);
}

void
tuple_store_clear(TupleStore *store)
{
    context_delete(store->memory);
    context_delete(store->strings);
    *store = tuple_store_like(store);
}
