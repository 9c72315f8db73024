/*
 * Dynamic shared memory: the one way in for every byte that a database uses.
 *
 * A Dsm belongs to one database and holds its budget. It hands out segments, which any thread may
 * create, attach to by handle and detach from; the last detach frees the memory. Segments are
 * dirty: whoever needs zeroes writes them.
 */
#pragma once

#include "shm/status.h"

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

/* NULL if the budget or the system refuses. The address is aligned to a page. */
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
