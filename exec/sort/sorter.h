/*
 * The parallel stable sort behind ORDER BY and window functions.
 *
 *   sorter_start   starts the operator's input, and lays out the rows from its domains
 *   sorter_run     has every worker collect tuples (collector.h), and then works out their order,
 *                  in memory (ordering.h) or from spilled runs (external.h)
 *   sort_reader_*  threads claim morsels, which are key ranges in order, and read their rows; the
 *                  last step of sorting is done here, in the cache of the thread that reads
 *
 * Rows with equal keys keep the order of a serial run of the input.
 */
#pragma once

#include "exec/operator.h"
#include "exec/sort/key_code.h"

typedef struct Sorter Sorter;
typedef struct SortReader SortReader;

typedef struct SortRequest {
    uint32_t nkeys;
    const SortKey *keys;

    /* What the rows carry: columns of the input, in the first cells, and further expressions. */
    uint32_t ncolumns, nvalues;
    const uint32_t *columns;
    const Expr *const *values;

    /* If `has_groups`, rows that agree in the first `ngroup_keys` keys come in one morsel. */
    bool has_groups;
    uint32_t ngroup_keys;
    uint64_t max_rank; /* unless it is 0, a row that has this many before it in its group may go */

    uint64_t start, end; /* the wanted ranks; `start` is below `end` */
} SortRequest;

/* Starts input 0 of `op`, and sets the first `ncolumns` of its domains, and its `max_rows`. */
Status sorter_start(Operator *op, const SortRequest *request, Sorter **started, Error *err);

/* Reads the input, stops it, and sets `op->nmorsels`. */
Status sorter_run(Sorter *sorter, Error *err);

const RowLayout *sorter_layout(const Sorter *sorter);

/* Of the expressions, numbered with the keys first and then the values. */
const Cell *sorter_cell(const Sorter *sorter, uint32_t expr);
Domain sorter_domain(const Sorter *sorter, uint32_t expr);

/* The code of the first `nkeys` keys. */
const KeyCode *sorter_key_code(const Sorter *sorter, uint32_t nkeys);

/* After the run: a bound on the rows that readers get, and what they all need of memory. */
uint64_t sorter_max_rows(const Sorter *sorter);
size_t sorter_needed_bytes(const Sorter *sorter);

/* Whether rows that were read stay where they are; if not, only until the reader's next call. */
bool sorter_rows_stay(const Sorter *sorter);

/* Fill `op->report`. NULL is allowed. */
void sorter_report(const Sorter *sorter);

/* It reads at most `max_rows` at a time. */
Status sort_reader_open(Sorter *sorter, uint32_t max_rows, MemoryContext *memory,
                        SortReader **opened);

/* Move to the next morsel that nobody has; false if there is none. */
bool sort_reader_claim(SortReader *reader, uint64_t *morsel);

/* The next rows of the morsel; none at its end, or before the first claim. */
Status sort_reader_next(SortReader *reader, Rows *rows, Error *err);
