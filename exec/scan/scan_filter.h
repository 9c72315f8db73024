/*
 * One thread's way from a slice of a table to the batch of its rows that pass.
 *
 * Ranges are tested first, on the encoded words, into a mask. The other conditions follow one by
 * one, each decoding only its own columns for only the rows still left, in an order that adapts to
 * what they reject. The output is decoded last.
 */
#pragma once

#include "exec/expr/evaluator.h"
#include "exec/scan/condition.h"

typedef struct ScanFilter ScanFilter;

typedef struct ScanFilterCounts {
    uint64_t nremoved;         /* by the filter */
    uint64_t nruntime_removed; /* by run-time filters */
} ScanFilterCounts;

Status scan_filter_create(const Scope *scope, const Table *table, const Conditions *conditions,
                          uint32_t max_rows, MemoryContext *memory, ScanFilter **created);

/* Prepare for parts of this slice, whose group it may replace by one with pinned segments. */
Status scan_filter_enter(ScanFilter *filter, TableSlice *slice, bool *may_pass);

/* The slice has at most `max_rows`. Sets the output's columns and `nrows`. */
Status scan_filter_run(ScanFilter *filter, const TableSlice *slice, Batch *output, Error *err);

ScanFilterCounts scan_filter_counts(const ScanFilter *filter);
