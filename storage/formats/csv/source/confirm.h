/* The state of a CSV Source, and the step from a guess of its types to their confirmation. */
#pragma once

#include "storage/formats/csv/infer/infer.h"

#include <stdatomic.h>

typedef struct CsvBound {
    CsvInference found; /* of declared columns, only its `source` is set */
    CsvRequest request; /* that found it */
    SourceMemo *memo;
    bool fills_table;
    uint64_t npreview_rows; /* if it is not 0, a scan stops after so many rows */

    /* While the Source awaits confirmation. Whoever has seen that every row agrees sets it. */
    _Atomic bool is_confirmed;
} CsvBound;

/* Make `bound` the state of `source`, and describe its rows. */
Status csv_describe(CsvBound *bound, MemoryContext *memory, Source *source);

Status csv_confirm(const Source *guess, const SourceCheck *check, const Source **confirmed,
                   Error *err);
