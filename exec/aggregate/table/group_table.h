/*
 * One thread's hash table of groups.
 *
 * Rows lie in one array in the order they came, so they are emitted or evicted without a look at
 * the slots. A slot is 32 bits, a row's number and 8 bits of its hash, and is probed linearly. The
 * table grows only in group_table_reserve(), and a group's offset stays valid when it does.
 */
#pragma once

#include "exec/aggregate/table/group_format.h"

/* A slot has 24 bits for the row, and a row is named by a 32-bit offset. */
#define GROUP_TABLE_MAX_GROUPS ((uint32_t)1 << 23)
#define GROUP_TABLE_MAX_BYTES GIB

typedef struct GroupTable {
    const GroupFormat *format;
    MemoryContext *memory;
    uint64_t seed; /* may change while the table is empty */

    uint8_t *rows; /* the first is not a group: see accumulators.h */
    uint32_t ngroups, capacity;
    uint32_t *slots;
    uint32_t nslots;
} GroupTable;

static inline size_t
group_table_bytes(const GroupTable *table)
{
    return (size_t)table->capacity * table->format->row_bytes + table->nslots * sizeof(uint32_t);
}

/* `count` groups from the one numbered `first`, which counts from 0. */
static inline Rows
group_table_rows(const GroupTable *table, uint32_t first, uint32_t count)
{
    size_t row_bytes = table->format->row_bytes;

    return (Rows){
        .first = table->rows + (first + 1) * row_bytes, .stride = row_bytes, .count = count};
}

/* What group_table_bytes() will be after a reserve of `nmore`. */
size_t group_table_bytes_after(const GroupTable *table, uint32_t nmore);
Status group_table_reserve(GroupTable *table, uint32_t nmore);

/*
 * Set groups[i] to the offset of the group with the key of row i. A new group is zeroed but for its
 * key; with unpacked keys it gets the row's whole tail, and shares its long strings. `hashes` is
 * overwritten.
 */
void group_table_find(GroupTable *table, Rows keys, uint64_t *hashes, uint32_t *groups);

/*
 * The same, but every row becomes a new group that no slot points to. Before the next find or
 * reserve, the caller takes them away and sets `ngroups` back.
 */
void group_table_add(GroupTable *table, Rows keys, uint32_t *groups);

/* The top bits are independent of those that the table itself uses. */
void group_table_hash(const GroupTable *table, Rows rows, uint64_t *hashes);

/* Put the groups in the order of their keys. Afterwards they can be read, but not looked up. */
Status group_table_sort(GroupTable *table);

void group_table_clear(GroupTable *table);
void group_table_free(GroupTable *table);
