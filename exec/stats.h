/*
 * What EXPLAIN ANALYZE shows of one plan node, summed over the times it was started. The time that
 * it took is in the query's profile.
 */
#pragma once

#include "exec/plan.h"
#include "exec/query.h"

typedef struct SortStats {
    const char *method; /* "radix sort", "top-N heapsort", "external merge"... */
    uint32_t nruns;
    uint32_t nmerge_passes;
    uint64_t first_run_rows; /* how many tuples fitted in memory before the first spill */
} SortStats;

/* Of a join or an aggregate. */
typedef struct HashStats {
    const char *method; /* "direct array", "hash table"... */
    uint64_t nbuckets;
    uint32_t nbatches; /* 1 unless it spilled */
} HashStats;

typedef struct GatherStats {
    uint64_t nmessages;
    uint64_t nby_reference; /* messages too large for the ring */
    uint64_t npublishes;
    uint64_t nsender_waits;
    uint64_t nreceiver_waits;
} GatherStats;

typedef struct ScanStats {
    uint64_t ngroups_skipped;        /* by their min and max */
    uint64_t nrows_runtime_filtered; /* by the run-time filter of a join above */
} ScanStats;

/* The part that the operator fills, in Operator.report, by the end of its stop(). */
typedef struct OperatorReport {
    uint64_t nrows_removed; /* by its filter */
    SpillTotals spilled;
    size_t wanted_bytes; /* after a spill: an allowance with which it would not have spilled */
    SortStats sort;
    HashStats hash;
    GatherStats gather;
    ScanStats scan;
} OperatorReport;

struct NodeStats {
    uint64_t nloops; /* 0 if it never ran */
    uint64_t nrows;
    uint64_t worker_rows[MAX_PARTICIPANTS]; /* the leader's come first */
    uint32_t nparticipants;                 /* the most threads that worked for it at once */
    uint64_t startup_ns;                    /* until it could emit, its inputs included */
    const Plan *started_by; /* of the readers of a stored CTE, the one that ran it */
    size_t peak_bytes;      /* its own, without its inputs' */
    size_t allowance_bytes; /* what it could hold before spilling; else 0 */
    OperatorReport report;
};
