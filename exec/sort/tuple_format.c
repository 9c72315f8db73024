/* Laying out a sort's tuples, and their normalised key, from the domains of its input. */
#include "exec/sort/tuple_format.h"

#include "exec/pipeline.h"

static Status
prepare_exprs(TupleFormat *format, const SortRequest *request, const Operator *op,
              const Operator *input, Error *err)
{
    uint32_t count = request->nkeys + request->nvalues;
    const Expr **exprs;

    TRY_NEW_DIRTY(exprs, count, op->memory);
    for (uint32_t i = 0; i < count; i++)
        exprs[i] = i < request->nkeys ? request->keys[i].expr : request->values[i - request->nkeys];
    return expr_list_prepare(op->scope, exprs, count, input->domains, op->memory, &format->exprs,
                             err);
}

/* One worker gets the rows in their serial order, so then the morsel's cell takes no bytes. */
static Domain
morsel_domain(const Operator *input, uint32_t nworkers)
{
    if (nworkers == 1)
        return domain_of_integers(0, 0);
    if (operator_may_have_rounds(input))
        return domain_of_integers(0, INT64_MAX);
    return domain_of_integers(0, (int64_t)MIN(pipeline_morsels(input), INT64_MAX));
}

/* An expression that is just a column which the tuples carry already shares that column's cell. */
static Status
lay_out_cells(TupleFormat *format, const SortRequest *request, const Operator *input, Domain morsel,
              MemoryContext *memory)
{
    const ExprList *exprs = &format->exprs;
    uint32_t ncells = request->ncolumns;
    Domain *domains;

    TRY_NEW_DIRTY(format->sources, ncells + exprs->count, memory);
    TRY_NEW_DIRTY(domains, ncells + exprs->count + 1, memory);
    TRY_NEW_DIRTY(format->expr_cells, exprs->count, memory);
    for (uint32_t i = 0; i < ncells; i++) {
        format->sources[i] = request->columns[i];
        domains[i] = input->domains[request->columns[i]];
    }
    for (uint32_t i = 0; i < exprs->count; i++) {
        const Expr *expr = exprs->exprs[i];
        uint32_t source =
            expr->kind == EXPR_COLUMN ? expr->column.index : input->plan->ncolumns + i;
        uint32_t cell = 0;

        while (cell < ncells && format->sources[cell] != source)
            cell++;
        if (cell == ncells) {
            format->sources[ncells] = source;
            domains[ncells++] = exprs->domains[i];
        }
        format->expr_cells[i] = cell;
    }
    domains[ncells] = morsel;
    return row_layout_init(&format->layout, domains, ncells + 1, 0, 1, memory);
}

Status
tuple_format_init(TupleFormat *format, const SortRequest *request, const Operator *op,
                  const Operator *input, uint32_t nworkers, Error *err)
{
    Domain morsel = morsel_domain(input, nworkers);
    uint32_t nkeys = request->nkeys;

    TRY(prepare_exprs(format, request, op, input, err));
    TRY(lay_out_cells(format, request, input, morsel, op->memory));

    format->nkeys = nkeys;
    TRY_NEW_DIRTY(format->columns, nkeys + 1, op->memory);
    TRY_NEW_DIRTY(format->prefixes, nkeys + 2, op->memory);
    for (uint32_t i = 0; i < nkeys; i++)
        format->columns[i] = (KeyColumn){.cell = tuple_format_cell(format, i),
                                         .domain = format->exprs.domains[i],
                                         .descending = request->keys[i].descending,
                                         .nulls_first = request->keys[i].nulls_first};
    format->columns[nkeys] =
        (KeyColumn){.cell = &format->layout.cells[format->layout.ncells - 1], .domain = morsel};
    TRY(normalised_key_init(format->prefixes, format->columns, nkeys + 1, op->memory));
    format->key = format->prefixes[nkeys];
    format->key_and_morsel = format->prefixes[nkeys + 1];
    return STATUS_OK;
}
