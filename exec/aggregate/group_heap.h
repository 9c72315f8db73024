/*
 * For EXPLAIN's hint: the memory that the lists of calls such as median() take if nothing spills.
 *
 * What was spilled cannot tell, since each piece of a list repeats a header and its group's key.
 * So the groups are measured once they are whole again.
 */
#pragma once

#include "exec/aggregate/table/group_format.h"

/* What these finished groups count for in the heaps of `nworkers`, if each worker meets each. */
size_t group_heap_unspilled_bytes(const GroupFormat *format, Rows rows, uint32_t nworkers);
