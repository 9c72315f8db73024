/* Project: a list of expressions over each row. */
#include "exec/expr/evaluator.h"
#include "exec/operator.h"

typedef struct Project {
    Operator op;
    ExprList columns;
} Project;

typedef struct ProjectCursor {
    Cursor cursor;
    EvaluatorList columns;
} ProjectCursor;

static Status
project_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const ProjectPlan *plan = (const ProjectPlan *)op->plan;
    ExprList *columns = &((Project *)op)->columns;
    const RuntimeFilter *forwarded = NULL;

    for (const RuntimeFilter *filter = filters; filter != NULL; filter = filter->next) {
        const Expr *expr = plan->columns[filter->column];

        if (expr->kind == EXPR_COLUMN)
            TRY(runtime_filter_forward(filter, expr->column.index, &forwarded, op->memory));
    }
    TRY(operator_start_input(op, 0, forwarded, &op->input, err));
    TRY(expr_list_prepare(op->scope, plan->columns, op->plan->ncolumns, op->input->domains,
                          op->memory, columns, err));
    for (uint32_t i = 0; i < columns->count; i++)
        op->domains[i] = columns->domains[i];
    op->max_rows = op->input->max_rows;
    return STATUS_OK;
}

static Status
project_open(Cursor *cursor, Error *err)
{
    ProjectCursor *self = (ProjectCursor *)cursor;

    (void)err;
    TRY(evaluator_list_open(cursor->op->scope, &((Project *)cursor->op)->columns, cursor->memory,
                            &self->columns));
    cursor->output.columns = self->columns.results;
    return STATUS_OK;
}

static Status
project_transform(Cursor *cursor, const Batch *input, Flow *flow, Error *err)
{
    cursor->output.nrows = input->nrows;
    *flow = FLOW_NEED_INPUT;
    return evaluator_list_run_or_refuse(&((ProjectCursor *)cursor)->columns, input, err);
}

const OperatorMethods project_methods = {
    sizeof(Project),      sizeof(ProjectCursor),          .start = project_start,
    .open = project_open, .transform = project_transform,
};
