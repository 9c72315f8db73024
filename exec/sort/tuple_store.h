/*
 * The tuples that one worker of a sort holds in memory, in the order they came.
 *
 * Tuples and their long strings lie in generation contexts, where they take their exact size, and
 * are all freed together. Under `sort_tuple_context = aset` they lie in an aset, which rounds each
 * up to a power of two, so that fewer fit before the sort spills.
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
    MemoryContext *strings; /* NULL if no cell can be long */
    RowList pages;
    TupleSequence tuples; /* a slice ends with its page or its morsel */
} TupleStore;

/* An empty store with the same settings. */
TupleStore tuple_store_like(const TupleStore *store);

/* What these tuples, their strings and `nmore` further tuples will take while they are sorted. */
size_t tuple_store_bytes(const TupleStore *store, uint32_t nmore);

/* Add between 1 and `nwanted` adjacent tuples, for the caller to fill. */
Status tuple_store_extend(TupleStore *store, uint32_t nwanted, uint64_t morsel, Rows *added);

/* Add copies of tuples and of their strings. */
Status tuple_store_copy(TupleStore *store, Rows rows);

void tuple_store_clear(TupleStore *store);
