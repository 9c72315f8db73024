/*
 * What a sort is asked for, and the format of its tuples that follows from that.
 *
 * A tuple is a row in the common format (storage/rows/row_layout.h). Its cells are the wanted
 * columns of the input, then those keys and values that are not among them, and last the number of
 * the morsel that the row came in. That number settles ties where the tuples' places no longer
 * tell their serial order, as between the runs of different workers.
 */
#pragma once

#include "exec/expr/evaluator.h"
#include "exec/operator.h"
#include "exec/sort/in_memory/normalised_key.h"

typedef struct SortRequest {
    uint32_t nkeys;
    const SortKey *keys;

    /* What the tuples carry: columns of the input, and the values of further expressions. */
    uint32_t ncolumns, nvalues;
    const uint32_t *columns;
    const Expr *const *values;

    /* If `has_groups`, tuples that agree in the first `ngroup_keys` keys come in one morsel. */
    bool has_groups;
    uint32_t ngroup_keys;
    uint64_t max_rank; /* only so many of each group's first rows are wanted; 0 means all */

    /* The wanted ranks, or places in the sorted order. `start` is below `end`. */
    uint64_t start, end;
} SortRequest;

typedef struct TupleFormat {
    RowLayout layout;
    ExprList exprs;       /* the keys, and then the values */
    uint32_t *expr_cells; /* the cell of each of those */
    uint32_t *sources;    /* by cell: its input column, or ncolumns + the index of its expr */

    uint32_t nkeys;
    KeyColumn *columns;      /* of the keys, and then of the morsel */
    NormalisedKey *prefixes; /* prefixes[n] is of the first n of those */
    NormalisedKey key, key_and_morsel;
} TupleFormat;

/* `input` has started, and `nworkers` will read it. The format lies in `op->memory`. */
Status tuple_format_init(TupleFormat *format, const SortRequest *request, const Operator *op,
                         const Operator *input, uint32_t nworkers, Error *err);

static inline const Cell *
tuple_format_cell(const TupleFormat *format, uint32_t expr)
{
    return &format->layout.cells[format->expr_cells[expr]];
}
