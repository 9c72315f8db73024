/* Writing a pipeline's rows to a file: encoded by every worker, in the order of a serial run. */
#pragma once

#include "exec/operator.h"
#include "storage/formats/format.h"

/* Run every round of `top` into a writer that is open. The caller commits it. */
Status file_sink_run(Operator *top, const FileWriterMethods *methods, void *writer,
                     MemoryContext *memory, uint64_t *nrows, Error *err);
