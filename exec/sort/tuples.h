/*
 * The rows that one worker of a sort holds in memory, in the order they came.
 *
 * Rows and their long strings lie in a generation context, where they take their exact size. Under
 * `sort_tuple_context = aset` they lie in an aset, and each takes its size class there.
 */
#pragma once

#include "exec/sort/ordering.h"
#include "storage/rows/row_list.h"

typedef struct Tuples {
    /* Set by the owner, with the rest zeroed. */
    const RowLayout *layout;
    MemoryContext *parent;
    ContextKind kind;
    uint32_t page_bytes;

    MemoryContext *memory;  /* NULL until there are rows */
    MemoryContext *strings; /* NULL if no cell can be long */
    RowList pages;
    Chunks chunks;
    bool out_of_order; /* they are not known to be sorted */
} Tuples;

/* What these rows, their strings and `nmore` further rows will take by the time they are sorted. */
size_t tuples_bytes(const Tuples *tuples, uint32_t nmore);

/* Add between 1 and `nwanted` adjacent rows, dirty. */
Status tuples_extend(Tuples *tuples, uint32_t nwanted, uint64_t morsel, Rows *added);

/* Add copies of rows and of their strings. */
Status tuples_copy(Tuples *tuples, Rows rows);

/* Keep `out_of_order` true to the rows that were just added and filled. */
void tuples_check_order(Tuples *tuples, const KeyCode *code, Rows added);

/* Once an ordering has moved the rows; their strings stay. */
void tuples_free_rows(Tuples *tuples);

void tuples_clear(Tuples *tuples);
