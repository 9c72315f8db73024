/* Estimates for the optimiser beyond table_column_distinct(), and the rows that samples take. */
#pragma once

#include "storage/table/table.h"

/* A sample reads no more row groups of a file than this. */
#define MAX_SAMPLED_GROUPS 8

/* These two do not take TABLE_COLUMN_ROWID. */
double table_column_null_share(const Table *table, uint32_t column);

/*
 * How many times as many pairs of rows have an equal value as would if the values were evenly
 * spread. Only frequent values count, so without any it is 0.
 */
double table_column_skew(const Table *table, uint32_t column);

/*
 * How many row groups one must stand for, in a sample of a column that is drawn from `nrows`
 * consecutive rows. It is 1 unless they are in a file. The table must not be empty.
 */
uint32_t table_sample_stride(const Table *table, uint32_t column, uint64_t nrows);

/* The row whose value a sample takes for the one at `position`. */
uint64_t table_sample_position(const Table *table, uint32_t stride, uint64_t position);

/* The position of one of `count` rows that stand for all, of which there are at least as many. */
uint64_t table_sample_row(const Table *table, uint32_t stride, uint64_t index, uint64_t count);
