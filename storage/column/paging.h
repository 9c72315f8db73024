/*
 * Moving column segments between memory and the database file. A segment that is in the file is
 * read through a pin, which keeps its payload in memory.
 */
#pragma once

#include "storage/column/row_group.h"

/*
 * If `*segment` is stored, make `pin` a copy of it that can be read, and point to that instead. A
 * pin starts zeroed, can be used again, and ends with column_segment_release().
 */
Status column_segment_pin(const ColumnSegment **segment, ColumnSegment *pin);

/* A new group with the same rows, none of whose segments need a pin. */
Status row_group_pin(Dsm *dsm, const RowGroup *group, RowGroup **pinned);

/* Read the group's stored segments into the cache, even if this is their first read. */
Status row_group_prewarm(Dsm *dsm, const RowGroup *group);

/* Write the segments that are only in memory, and leave them to the cache. Nobody sees them yet. */
Status row_group_write(RowGroup *group, Store *store);
Status column_segment_write(ColumnSegment *segment, Store *store);

/* Read a dictionary's entries for good, if there is room for that. NULL is allowed. */
Status dictionary_load(Dictionary *dictionary);

/* Read a stored segment from the file and check it, whatever is in the cache. */
Status column_segment_verify(const ColumnSegment *segment, bool with_dictionary);
