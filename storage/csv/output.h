/*
 * Writing a CSV file. A regular file is written under another name beside its target, and takes the
 * target's place only when it is complete and on disk. Pipes and devices are written as they are.
 */
#pragma once

#include "storage/csv/csv.h"

typedef struct CsvOutput CsvOutput;

/* NULL is standard output. Unless it was committed, the file goes with `memory`. */
Status csv_output_open(const char *path, const CsvOptions *options, Cancel cancel,
                       MemoryContext *memory, CsvOutput **opened, Error *err);

Status csv_output_field(CsvOutput *output, Value value, bool ends_record, Error *err);
Status csv_output_commit(CsvOutput *output, Error *err);
