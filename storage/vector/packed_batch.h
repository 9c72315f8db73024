/*
 * A batch copied into one run of bytes, to outlive the operator that made it: in a Gather's ring,
 * or in a stored result. The copy may be moved, or written to a file and read back.
 */
#pragma once

#include "storage/vector/vector.h"

/* A multiple of 8. */
size_t batch_packed_size(const Batch *batch);

/* `packed` is aligned to 8 bytes. Strings that outlast the statement are not copied. */
void batch_pack(const Batch *batch, void *packed);

/*
 * Point `batch`, whose `columns` and `ncolumns` the caller has set, at the flat or constant vectors
 * in `packed`. The first call after a move mends the pointers inside, so it must not be concurrent.
 */
void batch_unpack(void *packed, Batch *batch);
