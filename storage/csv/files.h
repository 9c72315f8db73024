/* The files behind a path that is to be read more than once. */
#pragma once

#include "storage/csv/infer.h"

/* Set the source's `path`, `more_paths` and `copy`, and its encoding if it makes a copy. */
Status csv_find_files(const CsvRequest *request, MemoryContext *memory, CsvSource *source,
                      Error *err);
