/*
 * How a hash aggregation keeps to its allowance of memory.
 *
 * The allowance is divided into equal shares: first among the workers, and when they have finished,
 * what they leave of it among the readers. A share sets the size of a thread's buffers and table
 * and the number of its partitions. Workers spill when they pass the allowance together, and a
 * reader when it passes its own share. Both decide between batches, never inside the allocator.
 *
 * A worker with a large share does not spill the rows that it has at the first overflow. It keeps
 * them, and spills the later ones from the part of the allowance that was left spare. So of input
 * that only just fails to fit, little is written or even copied. Kept rows are spilled after all if
 * the share is cut, or if the readers need the room.
 */
#pragma once

#include "exec/aggregate/hash_aggregation.h"

/* The allowance as it now stands, divided among the aggregations that share it. */
size_t group_memory_part(const HashAggregation *aggregation);

/* Set the workers' share, the capacity of their buffers, and the number of partitions. */
void group_memory_divide(HashAggregation *aggregation);

/* For a thread with one share that expects this many partial groups. */
uint32_t group_memory_partition_bits(const HashAggregation *aggregation, uint64_t expected_rows);

/* The size at which a worker's table is full. */
size_t group_memory_for_table(const HashAggregation *aggregation);

/* Before a worker takes a batch: keep or spill its rows if need be. Either empties its table. */
Status group_memory_worker_make_room(HashAggregation *aggregation, GroupWorker *worker, Error *err);

typedef struct WorkerSurvey {
    uint32_t nactive; /* the workers that had any input */
    bool any_evicted;
} WorkerSurvey;

/* When the workers have stopped, add up their rows, groups and bytes in the aggregation. */
WorkerSurvey group_memory_survey(HashAggregation *aggregation);

/* Set the readers' share. The workers' partitions stay in memory, unless readers need the room. */
Status group_memory_prepare_readers(HashAggregation *aggregation, Error *err);

/* Before a reader merges `nrows` more: evict its table, and spill, if its share is used up. */
Status group_memory_reader_make_room(GroupReader *reader, uint32_t nrows, Error *err);

/* After a spill: its part of an allowance that would have done, if `nsharers` draw on that. */
size_t group_memory_wanted_bytes(const HashAggregation *aggregation, uint32_t nsharers);
