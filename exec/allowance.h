/*
 * An allowance is the memory in which one part of a query may hold rows: a sort, a join, the set of
 * an IN, the changes of an UPDATE. Its owner spills, between batches, rather than hold more.
 *
 *   allowance_claim()          just before the first row comes
 *   allowance_should_spill()   before it takes more, from any thread
 *   allowance_reserve()        before a step that sizes itself once and cannot stop to spill
 *   allowance_keep()           when it will need no more than so much
 *
 * An owner that has begun to spill works just as fast in a part of a large allowance. If it has
 * called allowance_lend_to(), its size then shrinks, and its spill file keeps blocks in the rest.
 * So input that only just fails to fit is mostly never written, as in a hybrid hash join.
 *
 * None of these waits or fails. The size can change in the middle two, as other queries come and
 * go, so an owner reads it again and does not keep a copy. Whatever is still reserved goes back
 * when the query ends.
 */
#pragma once

#include "exec/query.h"

/* Below this an owner could not hold the buffers that spilling itself needs. */
#define MIN_ALLOWANCE_BYTES (64 * KIB)

/* Zeroed memory is an allowance that has not been claimed. */
typedef struct Allowance {
    _Atomic size_t size_bytes; /* read anywhere */

    /* Private to allowance.c. The size and these two are written under the governor's lock. */
    _Atomic size_t reserved_bytes;
    _Atomic size_t lent_bytes; /* beside the size, and part of what is reserved */
    SpillFile *borrower;       /* or NULL */
    Query *query;
    size_t floor_bytes;
    uint32_t nparts; /* into which it divides what is spare */
} Allowance;

/*
 * Returns the size, to plan by. Query.nblocking should count the owner, so that it is left some. An
 * owner that needs little may also claim before its input starts, which then leaves it only a
 * floor.
 */
size_t allowance_claim(Allowance *allowance, Query *query);

/* The file must belong to the context that has all the owner's rows, and end with the owner. */
void allowance_lend_to(Allowance *allowance, SpillFile *file);

/* The size and what is lent. */
size_t allowance_whole_bytes(const Allowance *allowance);

/* Reserves `held_bytes` and `more_bytes` together, or else says that the owner must spill. */
bool allowance_should_spill(Allowance *allowance, size_t held_bytes, size_t more_bytes);

/* Reserves `wanted_bytes` in all, or as many of them as the allowance has, and returns how many. */
size_t allowance_reserve(Allowance *allowance, size_t wanted_bytes);

/* Gives back the rest for good. */
void allowance_keep(Allowance *allowance, size_t needed_bytes);

/* What it leaves to the query's later allowances, as a percentage of its own size. */
uint32_t allowance_spare_percent(const Allowance *allowance);
