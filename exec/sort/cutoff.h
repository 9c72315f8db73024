/*
 * A cutoff is a value of a sort key after which a top-N sort (top_n.h) wants no more rows. For
 * ORDER BY seen DESC LIMIT 10, it is the tenth latest time that has been met so far.
 *
 * The workers share their tightest cutoff on the first key with each other and, as a run-time
 * filter, with the scan beneath. The scan treats it as it would `seen >= cutoff`: it skips row
 * groups, tests encoded data, and decodes the other columns only for the rows that are left.
 */
#pragma once

#include "storage/column/range.h"

typedef struct Cutoff {
    Value value;
    bool descending, nulls_first;
} Cutoff;

/*
 * Of the listed rows, or the first `count` if `rows` is NULL, list those that do not come after the
 * cutoff, and return their number. `selected` may be `rows`.
 */
uint32_t cutoff_select(const Cutoff *cutoff, const Vector *keys, const uint32_t *rows,
                       uint32_t count, uint32_t *selected);

/* The values that pass, if a range can say it: no range holds NULL, and the keys may have one. */
bool cutoff_as_range(const Cutoff *cutoff, Domain keys, ValueRange *range);

/* A longer string is not shared. */
#define MAX_SHARED_CUTOFF_BYTES 128

/* A cutoff with its bytes. Zeroed memory has none yet. */
typedef struct HeldCutoff {
    Cutoff cutoff;
    uint64_t version; /* 0 while there is none */
    char bytes[MAX_SHARED_CUTOFF_BYTES];
} HeldCutoff;

/*
 * Any past cutoff is still a true one, so nobody waits for the lock: a thread that finds it taken
 * goes on with the cutoff that it has. Zeroed memory has none yet.
 */
typedef struct SharedCutoff {
    _Atomic bool is_locked;
    _Atomic uint64_t version; /* that of `held`, for those who have not the lock; relaxed */
    HeldCutoff held;
} SharedCutoff;

/* Make this the shared cutoff, if it is tighter. */
void shared_cutoff_offer(SharedCutoff *shared, Cutoff cutoff);

/* Bring a thread's own copy up to date, and return whether that changed it. */
bool shared_cutoff_read(SharedCutoff *shared, HeldCutoff *copy);
