/* What holds for the columns of a file in any format: how many there may be, and their names. */
#pragma once

#include "storage/source/source.h"

/* The most that a table or a result can have. */
#define SOURCE_MAX_COLUMNS 2000

/* The number of the first column with this name, in any case; or `count`. */
uint32_t source_find_column(const SourceColumn *columns, uint32_t count, const char *name);

/*
 * Turn a file's names into ones that SQL can tell apart. An empty one becomes column1, column2 and
 * so on by its place. Of id and ID, the later becomes ID_2, or ID_3 if the file has an id_2.
 */
Status source_make_names_unique(SourceColumn *columns, uint32_t count, MemoryContext *memory);
