/*
 * Dynamic shared memory: the one way in for every byte that a database uses.
 *
 * A Dsm belongs to one database and holds its budget. It hands out segments, which any thread may
 * create, attach to by handle and detach from; the last detach frees the memory. Segments are
 * dirty: whoever needs zeroes writes them.
 *
 * The budget bounds the resident set, not only what is in use: freed memory is kept warm, but goes
 * back to the kernel as soon as keeping it would pass the limit.
 */
#pragma once

#include "shm/base/status.h"

typedef struct Dsm Dsm;
typedef struct DsmSegment DsmSegment;

/* A slot and its generation, so that a stale handle never attaches to a later segment. */
typedef uint64_t DsmHandle;

typedef enum DsmUse {
    DSM_QUERY,   /* freed when a statement ends: from the main region, else from the OS */
    DSM_LASTING, /* tables, catalogue, plans: kept apart, so that the region can be replaced */
} DsmUse;

/* Starts with the default settings, and maps nothing large until it is needed. */
Status dsm_open(Dsm **dsm, Error *err);

/* Every segment must be gone. */
void dsm_close(Dsm *dsm);

/* NULL if the budget or the system refuses. The address is aligned to a cache line. */
DsmSegment *dsm_create(Dsm *dsm, DsmUse use, size_t size_bytes);

/* Take another reference; NULL if the segment is gone. */
DsmSegment *dsm_attach(Dsm *dsm, DsmHandle handle);
void dsm_detach(DsmSegment *segment);

DsmHandle dsm_handle(const DsmSegment *segment);
void *dsm_address(const DsmSegment *segment);
size_t dsm_size(const DsmSegment *segment);

/* How much more the budget allows. It takes no lock, so it may be asked once a batch. */
size_t dsm_available_bytes(const Dsm *dsm);

/* Word a STATUS_NO_MEMORY: what refused, and which setting to change. */
void dsm_explain_refusal(const Dsm *dsm, Error *err);

typedef enum DsmType { DSM_TYPE_MMAP, DSM_TYPE_POSIX, DSM_TYPE_MALLOC } DsmType;
typedef enum HugePages { HUGE_PAGES_OFF, HUGE_PAGES_ON, HUGE_PAGES_TRY } HugePages;

#define DSM_AUTO_SIZE SIZE_MAX

typedef struct DsmConfig {
    size_t limit_bytes;
    size_t main_bytes; /* 0 for no main region, or DSM_AUTO_SIZE to follow the limit */
    DsmType fallback_type;
    HugePages huge_pages;
    size_t huge_page_bytes; /* for MAP_HUGETLB: a power of two, or 0 for the kernel's default */
    size_t transparent_page_bytes; /* the kernel's, which no setting changes */
} DsmConfig;

DsmConfig dsm_default_config(void);
DsmConfig dsm_config(Dsm *dsm);

/*
 * At any time, from any thread; on failure nothing changes. A main region that is replaced gives
 * its free memory back at once, and the rest when its last segment goes.
 */
Status dsm_configure(Dsm *dsm, const DsmConfig *config, Error *err);

/* Counted since dsm_open(): the query segments from each source. */
typedef struct DsmCounters {
    uint64_t main_bytes;
    uint64_t main_segments;
    uint64_t fallback_bytes;
    uint64_t fallback_segments;
} DsmCounters;

typedef struct DsmUsage {
    size_t used_bytes;
    size_t lasting_bytes;   /* the part of `used_bytes` that is DSM_LASTING */
    size_t resident_bytes;  /* used or warm; an upper bound */
    size_t main_size_bytes; /* 0 while no main region is mapped */
    size_t main_resident_bytes;
    DsmCounters counters;
} DsmUsage;

DsmUsage dsm_usage(Dsm *dsm);

/* What the kernel really gave for the main region. It is asked, which takes a millisecond. */
typedef struct DsmHugeStatus {
    bool is_hugetlb;
    bool is_advised; /* transparent huge pages were asked for, and the kernel offers them */
    size_t resident_bytes;
    size_t huge_bytes;
} DsmHugeStatus;

DsmHugeStatus dsm_huge_status(Dsm *dsm);

typedef struct DsmSegmentInfo {
    DsmHandle handle;
    const char *source;   /* main, retired, lasting, mmap, posix or malloc */
    int64_t offset_bytes; /* in its region, or -1 */
    size_t size_bytes;
    uint32_t nreferences;
    char owner[44]; /* the name of the context whose block it is, if any */
} DsmSegmentInfo;

/* Describe up to `capacity` segments; returns how many there are. */
size_t dsm_list_segments(Dsm *dsm, DsmSegmentInfo *infos, size_t capacity);

/*
 * For tests: refuse the `nth` allocation from now, and if `persistent` all later ones; 0 ends it.
 * Segments count, and in test builds so does every chunk of a context. Returns whether the fault
 * that was planned before has happened.
 */
bool dsm_plan_fault(Dsm *dsm, uint64_t nth, bool persistent);
