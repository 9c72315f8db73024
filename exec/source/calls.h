/* How both operators call a source's methods: source_scan.c once, and lateral.c once a row. */
#pragma once

#include "exec/operator.h"
#include "exec/scan/condition.h"

/* The part of either operator that its source sees. */
typedef struct SourceOperator {
    Operator op;
    SourceScan blank;   /* what each scan starts as */
    const Expr *filter; /* prepared; or NULL */

    /* What source_range() answers from. A lateral operator has neither. */
    Conditions conditions;
    const RuntimeFilter *runtime_filters;
} SourceOperator;

static inline const SourcePlan *
source_plan(const Operator *op)
{
    return (const SourcePlan *)op->plan;
}

Status source_operator_init(SourceOperator *self);

Status source_start(const SourceOperator *self, const Value *args, MemoryContext *memory,
                    SourceScan **scan, Error *err);

/* Room for a thread's batches, which have all the source's columns. It may serve many scans. */
typedef struct SourceOutput {
    Batch batch;
    VectorBuffer *buffers;
    ConstantBuffer filename;
} SourceOutput;

Status source_output_init(SourceOutput *output, const Operator *op, uint32_t max_rows,
                          MemoryContext *memory);

Status source_open(SourceScan *scan, const SourceOutput *output, MemoryContext *memory,
                   SourceCursor **cursor, Error *err);

/* The batch is empty if the cursor was done already. */
Status source_next(SourceCursor *cursor, SourceOutput *output, Error *err);
Status source_finish(SourceScan *scan, Error *err);
