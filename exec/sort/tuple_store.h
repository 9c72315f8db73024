/*
 * The tuples that one worker of a sort holds in memory, in the order they came.
 *
 * A tuple has a part of fixed width, and long strings that vary. The fixed parts lie side by side
 * in pages, so no allocator sees a single one. Each string that the sort must copy is a chunk of
 * its own, and this is where `sort_tuple_context` tells: a generation context gives it its size,
 * and an aset the next power of two.
 *
 * Most sorts free all their tuples together. A bounded sort frees as it goes, whenever it prunes.
 * An aset then reuses the chunks. A generation context gets back only the blocks that have no
 * string left, so if the survivors are scattered they must now and then move to a new one.
 */
#pragma once

#include "exec/sort/in_memory/tuple_sequence.h"
#include "storage/rows/row_list.h"

typedef struct TupleStore {
    /* Set by the owner, with the rest zeroed. */
    const RowLayout *layout;
    MemoryContext *parent;
    ContextKind kind;
    uint32_t page_bytes;

    MemoryContext *memory;  /* NULL until there are tuples */
    MemoryContext *strings; /* NULL until one is copied */
    RowList pages;
    TupleSequence tuples; /* a slice ends with its page or its morsel */

    size_t string_bytes;  /* the lengths of the live strings in `strings` */
    bool borrows_strings; /* some lie elsewhere, as in a table, and are not the store's to free */
    bool has_holes;       /* strings have been freed */
} TupleStore;

/* An empty store with the same settings. */
TupleStore tuple_store_like(const TupleStore *store);

/* What these tuples, their strings and `nmore` further tuples will take while they are sorted. */
size_t tuple_store_bytes(const TupleStore *store, uint32_t nmore);

/* Add between 1 and `nwanted` adjacent tuples, for the caller to fill. */
Status tuple_store_extend(TupleStore *store, uint32_t nwanted, uint64_t morsel, Rows *added);

/* Write a vector into one cell of such tuples, with copies of strings that would not last. */
Status tuple_store_fill(TupleStore *store, const Cell *cell, const Vector *vector, Rows rows,
                        VectorBuffer *scratch);

/* Add copies of tuples and of their strings. */
Status tuple_store_copy(TupleStore *store, Rows rows);

/* Whether to keep `nkept` tuples by freeing the others' strings, rather than by copying theirs. */
bool tuple_store_should_free(const TupleStore *store, uint64_t nkept);

/* Then: move each survivor out of the old store, and at the end free what is left in that. */
Status tuple_store_move(TupleStore *store, Rows rows);
void tuple_store_replace(TupleStore *store, TupleStore *old);

void tuple_store_clear(TupleStore *store);
