/*
 * Cutting a stream of rows into row groups. A builder stages rows column by column, and encodes
 * them when the row group is full. Coded segments get their dictionary only at the end, when they
 * are sealed, so that all the row groups of a statement can share one.
 */
#pragma once

#include "storage/column/build/column_builder.h"
#include "storage/column/row_group.h"

/* Where a builder gets rows: `nrows` of one column from row `first` on, in `buffer` if need be. */
typedef Vector (*ColumnReader)(const void *source, uint32_t column, uint32_t first, uint32_t nrows,
                               VectorBuffer *buffer);

/* One thread's. */
typedef struct RowGroupBuilder {
    MemoryContext *memory;
    size_t allowance_bytes; /* a group ends early rather than stage more; never if SIZE_MAX */
    size_t reserved_bytes;  /* but many columns together may stage this much, if it is more */
    ColumnLimits limits;
    uint32_t ncolumns;
    ColumnBuilder *columns;
    VectorBuffer buffers[3];
    uint64_t nrows;
    uint32_t nstaged;
    uint32_t step_rows;        /* staged between two looks at the size */
    uint32_t ngroups, nplaces; /* in use, and ever used */
    uint32_t first_joinable; /* the groups from this on are short, and no flush lies between them */
    RowGroup **groups; /* released with `memory`; an entry may be set to NULL after releasing it */
    /* With a store, groups go to its file whenever those in memory have grown past a limit. */
    Store *store;
    uint32_t nstored;
    size_t unstored_bytes, unstored_limit_bytes;
} RowGroupBuilder;

/* What each of `nbuilders` may stage, given how much of the budget is left. */
size_t row_group_builder_allowance(const Dsm *dsm, uint32_t nbuilders);

/* One of `nbuilders` that work at once. It takes a context of its own; `store` may be NULL. */
Status row_group_builder_create(MemoryContext *parent, uint32_t ncolumns, uint32_t nbuilders,
                                Store *store, RowGroupBuilder **created);

/* What a builder needs in order to make groups of so many rows, if their strings are short. */
size_t row_group_builder_wanted_bytes(uint32_t ncolumns, uint32_t nrows);

/* Tell a new builder that so much memory has been set aside for it. */
void row_group_builder_reserve(RowGroupBuilder *builder, size_t size_bytes);

/* Whether the builder could make a group of at least twice the size of this one. */
bool row_group_builder_could_double(const RowGroupBuilder *builder, const RowGroup *group);

/* Add rows of a group, which may be stored. */
Status row_group_builder_copy(RowGroupBuilder *builder, const RowGroup *group, uint32_t first,
                              uint32_t nrows);

/* Add rows `first` to `first` + `nrows` - 1 of the source. */
Status row_group_builder_add(RowGroupBuilder *builder, ColumnReader read, const void *source,
                             uint32_t first, uint32_t nrows);

/* End the group, if it has any rows. */
Status row_group_builder_flush(RowGroupBuilder *builder, bool is_last);

/*
 * When builders have flushed for the last time, give one column's segments their dictionary. The
 * groups can be read once this is done for every column, which different threads may do at once.
 */
Status row_group_builders_seal(RowGroupBuilder *const *builders, uint32_t nbuilders,
                               uint32_t column);

/* Flush and seal a builder that works alone. */
Status row_group_builder_finish(RowGroupBuilder *builder);

/* Write the groups, which are sealed, to the builder's store if it has one. */
Status row_group_builder_store(RowGroupBuilder *builder);
