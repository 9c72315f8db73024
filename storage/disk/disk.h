/*
 * The database file as a heap of blocks: bytes that are compressed, checksummed, given a place in
 * free space, and cached. This folder does not know what is in them. storage/column/ writes its
 * segments as blocks, and storage/file/ the description of each commit.
 */
#pragma once

#include "shm/context.h"
#include "shm/dsm/reclaim.h"
#include "storage/disk/stored.h"
#include "storage/util/gaps.h"
#include "storage/util/shared_block.h"

#include <pthread.h>

/* Where the blocks begin, after the two copies of the header. */
#define DATA_AT 8192
#define BLOCK_ALIGNMENT 16

/* A block as the file refers to it. */
typedef struct Extent {
    uint64_t offset;
    uint64_t stored_bytes; /* fewer than `size_bytes` if it is compressed */
    uint64_t size_bytes;
    uint64_t checksum; /* of the stored bytes */
} Extent;

/* A member of a circular list. */
typedef struct Link {
    struct Link *next, *previous;
} Link;

struct Stored {
    Link all, recent; /* the second only while `cached` */
    Store *store;
    _Atomic uint32_t references;
    bool is_metadata;      /* so it refers to other blocks, and cannot simply be moved */
    _Atomic bool was_read; /* from the file, by any thread */
    uint64_t epoch;
    uint64_t serial; /* from 1 on; no other block of the store ever has it */
    Extent extent;
    SharedBlock *cached;
    size_t cached_bytes;
    size_t resident_bytes; /* of a dictionary that stays in memory */
};

typedef struct Header {
    uint64_t generation; /* counts commits */
    Extent root;         /* zero before the first */
} Header;

/* The free space of the file. */
typedef struct Space {
    bool is_known;  /* else it is worked out afresh before the next write */
    bool may_reuse; /* no other process can still need what lies in a gap */
    uint64_t end;
    GapList gaps;
} Space;

struct Store {
    Dsm *dsm;
    const char *path;
    int fd;
    bool read_only;
    bool had_name;                   /* in a directory, when it was opened */
    pthread_mutex_t dictionary_lock; /* held while one is read or written; taken before `lock` */
    _Atomic uint64_t nrows_loaded;   /* of segments that were not in the cache; any thread adds */

    /* The writer's. */
    _Atomic bool is_in_doubt; /* a header may or may not have reached the disk */
    bool metadata_is_void;    /* blocks have moved, so the next commit writes all of it anew */
    Stored **retired;         /* replaced, but in use until the next commit */
    uint32_t nretired;
    MemoryContext *retirement; /* holds that list */

    pthread_mutex_t lock;  /* guards those up to the next, and most of every Stored */
    MemoryContext *memory; /* an aset */
    uint32_t nholds;
    bool is_writer;
    bool is_current; /* the writer has the last commit, and nobody else can make one */
    Header header;
    struct Root *root;      /* the last commit (see storage/file/); NULL until the first load */
    bool has_damaged_table; /* that commit has blocks which nobody can list */
    Space space;
    Link all;
    uint64_t last_serial;

    /* Each load begins an epoch. Blocks of earlier ones are not the writer's to free. */
    uint64_t epoch, nlive, nlive_earlier;
    uint64_t epoch_generation, locked_generation;

    size_t resident_bytes;
    Error fault;
    uint64_t fault_ns;      /* when it was noted */
    const Stored *fault_at; /* only compared */

    /* Guards these and what each Stored has cached. Nothing is allocated under it. */
    pthread_mutex_t cache_lock;
    Link recent; /* most recently used first */
    size_t cached_bytes;
    DsmCache reclaimable;
};

static inline uint64_t
extent_end(Extent extent)
{
    return align_up(extent.offset + extent.stored_bytes, BLOCK_ALIGNMENT);
}

/* disk.c. A failure is noted in the store, for store_take_fault() or store_report(). */

Status disk_write(Store *store, const void *bytes, size_t size_bytes, uint64_t offset);
Status disk_read(Store *store, void *bytes, size_t size_bytes, uint64_t offset, size_t *nread);
Status disk_sync(Store *store);
Status disk_note(Store *store, Status status, const Error *fault, const Stored *at);
Status disk_note_damage(Store *store, const Stored *at);

/* Give `err` the message of a failure that was noted, and return the status. */
Status store_report(Store *store, Status status, Error *err);

/* Write a block, or read one; `scratch` is a context of the calling thread. */
Status stored_write(Store *store, const void *bytes, size_t size_bytes, MemoryContext *scratch,
                    Stored **stored);
Status stored_read(Stored *stored, MemoryContext *scratch, uint8_t **bytes, size_t *size_bytes);

/* The same, into room for the `size_bytes` of its extent. */
Status stored_read_into(Stored *stored, MemoryContext *scratch, uint8_t *bytes);

/* Where the block is now, and some of its bytes as they lie there, unchecked. */
Extent stored_extent(Stored *stored);
Status stored_read_part(Stored *stored, uint64_t first, void *bytes, size_t size_bytes);

/* Bytes that may be read beyond what stored_read() returns. */
#define STORED_PADDING_BYTES 8

/* cache.c */

/* The cache takes at most one part in so many of memory_limit. */
#define CACHE_SHARE 4

/* For a block that the file has, or with an offset of 0, for one that is given a place now. */
Status stored_create(Store *store, Extent extent, Stored **created);

/* Mark a block as just used, and cache `offered` if nothing is. Returns a reference, or NULL. */
SharedBlock *cache_touch(Stored *stored, SharedBlock *offered, size_t offered_bytes);

/* Whether a block that has just been read, and takes this much decoded, is worth caching. */
bool cache_admits(Stored *stored, size_t size_bytes);

/* A DsmReclaimer on a Store. */
bool cache_evict_oldest(void *store);

/* Evict until this much more would fit. */
void cache_make_room(Store *store, size_t more_bytes);

/* Whether a block may stay decoded in memory, where it takes `extra_bytes` more, until it goes. */
bool cache_claim_residence(Stored *stored, size_t extra_bytes);

/* space.c, under the lock. */

Status space_survey(Store *store, uint64_t file_bytes);
uint64_t space_take(Store *store, uint64_t size_bytes);
void space_give(Store *store, Extent extent);

/* False while an earlier load, or a table whose description is lost, may have blocks in them. */
bool space_gaps_are_free(const Store *store);

/* Where the first gap of that size is, or the end. */
uint64_t space_find(const Store *store, uint64_t size_bytes);

/* The current epoch's blocks, in the order of the file. The array is in `memory`. */
Status space_list_blocks(Store *store, MemoryContext *memory, Stored ***blocks, uint32_t *count);

/* header.c */

/* `is_whole` says that both copies are there and agree. */
Status header_read(Store *store, Header *header, bool *is_whole);

/* Make both copies say what the valid one does, or begin an empty file. */
Status header_repair(Store *store, const Header *header);

/* The commit itself, once all blocks are synced. A failure puts `store->header` back. */
Status header_switch(Store *store, const Header *header);
