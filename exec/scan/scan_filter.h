/*
 * Filtering and decoding a slice of a table, on one thread, so that little is decoded in vain.
 *
 * Take SELECT c FROM t WHERE a BETWEEN 5 AND 9 AND b LIKE '%x%'. The range is tested first, on the
 * encoded words of `a`, which gives a bit mask of the rows. Then `b` is decoded for the rows in the
 * mask alone, and LIKE tested on them. Last, `c` is decoded for the rows that are left (late
 * materialisation).
 *
 * Conditions that need decoding are tested one by one. Their order adapts as the scan runs: the one
 * that rejects a row most cheaply goes first.
 */
#pragma once

#include "exec/expr/evaluator.h"
#include "exec/scan/condition.h"
#include "exec/scan/scan_pins.h"

typedef struct ScanFilter ScanFilter;

typedef struct ScanFilterCounts {
    uint64_t nremoved;         /* by the filter */
    uint64_t nruntime_removed; /* by run-time filters */
} ScanFilterCounts;

/* `pins` is NULL for a table in memory. */
Status scan_filter_create(const Scope *scope, ScanPins *pins, const Conditions *conditions,
                          uint32_t max_rows, MemoryContext *memory, ScanFilter **created);

/* Prepare for parts of this slice, which scan_pins_move() may change. */
Status scan_filter_enter(ScanFilter *filter, TableSlice *slice, bool *may_pass, Error *err);

/* The slice has at most `max_rows`. Sets the output's columns and `nrows`. */
Status scan_filter_run(ScanFilter *filter, const TableSlice *slice, Batch *output, Error *err);

ScanFilterCounts scan_filter_counts(const ScanFilter *filter);
