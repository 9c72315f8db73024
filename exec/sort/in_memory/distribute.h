/* One pass of the sample sort: all workers distribute some tuples into the splitters' buckets. */
#pragma once

#include "exec/sort/in_memory/sample_sort.h"
#include "exec/sort/in_memory/splitters.h"

/*
 * Write the items of `tuples` into `sort->items` from `first_rank` on, bucket after bucket, and in
 * their old order within each. `starts` gets the first rank of each bucket, and then the end. The
 * items of a bucket that holds no wanted rank are not written. `memory` takes scratch.
 */
Status distribute_tuples(const SampleSort *sort, const Splitters *splitters,
                         const TupleSequence *tuples, uint64_t first_rank, MemoryContext *memory,
                         uint64_t *starts, Error *err);
