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

typedef struct Sieve Sieve;

typedef struct SieveCounts {
    uint64_t nremoved;     /* by the filter */
    uint64_t nkey_removed; /* by key filters */
} SieveCounts;

Status sieve_create(const Scope *scope, const Table *table, const Conditions *conditions,
                    uint32_t max_rows, MemoryContext *memory, Sieve **created);

/* Prepare for parts of this slice, whose group it may replace by one with pinned segments. */
Status sieve_enter(Sieve *sieve, TableSlice *slice, bool *may_pass);

/* The slice has at most `max_rows`. Sets the output's columns and `nrows`. */
Status sieve_run(Sieve *sieve, const TableSlice *slice, Batch *output, Error *err);

SieveCounts sieve_counts(const Sieve *sieve);
