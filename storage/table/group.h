/* Groups: consecutive rows of a table, as one segment a column, and the builder that makes them. */
#pragma once

#include "storage/table/column_builder.h"
#include "storage/table/table.h"

#define GROUP_ROWS 65536

typedef struct Group {
    Block block;
    uint64_t first; /* the position of its first row; in a builder, the rows added before it */
    uint32_t nrows; /* its segments may have more, which are ignored */
    uint32_t ncolumns;
    Stored *stored; /* its description, once it is committed; only the writer uses this */

    /* The writer's: the bytes of its deleted strings when it last had so many live rows. */
    uint32_t measured_nlive;
    size_t measured_bytes;
    Segment segments[];
} Group;

/* Its segments are empty. */
Status group_create(Dsm *dsm, uint64_t first, uint32_t nrows, uint32_t ncolumns, Group **group);

/* A new group that shares the segments of this one, and has room for `ncolumns`. */
Status group_copy(Dsm *dsm, const Group *group, uint32_t ncolumns, Group **copy);

/* A new group with the same rows, none of whose segments need a pin. */
Status group_pin(Dsm *dsm, const Group *group, Group **pinned);

/* In memory, and without dictionaries. */
size_t group_size_bytes(const Group *group);

/* With as much of the dictionaries as its rows can use. */
size_t group_total_bytes(const Group *group);

/* Where a builder gets rows: `nrows` of one column from row `first` on, in `buffer` if need be. */
typedef Vector (*ColumnReader)(const void *source, uint32_t column, uint32_t first, uint32_t nrows,
                               VectorBuffer *buffer);

/* One thread's. */
typedef struct GroupBuilder {
    MemoryContext *memory;
    size_t allowance_bytes; /* a group ends early rather than stage more; never if SIZE_MAX */
    uint32_t ncolumns;
    ColumnBuilder *columns;
    VectorBuffer buffers[3];
    uint64_t nrows;
    uint32_t nstaged;
    uint32_t step_rows; /* staged between two looks at the size */
    uint32_t ngroups;
    Group **groups; /* released with `memory`; an entry may be set to NULL after releasing it */
    /* With a store, groups go to its file whenever those in memory have grown past a limit. */
    Store *store;
    uint32_t nstored;
    size_t unstored_bytes, unstored_limit_bytes;
} GroupBuilder;

/* What each of `nbuilders` may stage, given how much of the budget is left. */
size_t group_builder_allowance(const Dsm *dsm, uint32_t nbuilders);

/* One of `nbuilders` that work at once. It takes a context of its own; `store` may be NULL. */
Status group_builder_create(MemoryContext *parent, uint32_t ncolumns, uint32_t nbuilders,
                            Store *store, GroupBuilder **created);

/* Add rows of a group, which may be stored. */
Status group_builder_copy(GroupBuilder *builder, const Group *group, uint32_t first,
                          uint32_t nrows);

/* Add rows `first` to `first` + `nrows` - 1 of the source. */
Status group_builder_add(GroupBuilder *builder, ColumnReader read, const void *source,
                         uint32_t first, uint32_t nrows);

/* End the group, if it has any rows. */
Status group_builder_flush(GroupBuilder *builder, bool is_last);

/*
 * When builders have flushed for the last time, give one column's segments their dictionary. The
 * groups can be read once this is done for every column, which different threads may do at once.
 */
Status group_builders_seal(GroupBuilder *const *builders, uint32_t nbuilders, uint32_t column);

/* Flush and seal a builder that works alone. */
Status group_builder_finish(GroupBuilder *builder);

/* Write the groups, which are sealed, to the builder's store if it has one. */
Status group_builder_store(GroupBuilder *builder);
