/*
 * One run of a spill map (spill_map.h): entries in the order of their keys, in blocks of a spill
 * file. It is written once, and then read through its one cursor.
 */
#pragma once

#include "storage/spill/spill.h"
#include "storage/util/byte_buffer.h"
#include "storage/value/value.h"

typedef struct MapEntry {
    uint64_t key;
    Value value;
} MapEntry;

typedef struct MapBlock {
    uint64_t last_key;
    SpillBlock place;
} MapBlock;

typedef struct MapRun {
    MemoryContext *memory; /* holds all of the run that is in memory */
    SpillFile *file;
    size_t block_bytes; /* a block is cut at this size, but holds at least one entry */
    MapBlock *blocks;
    uint32_t nblocks;
    uint64_t nentries;
    uint64_t size_bytes;
    uint64_t *filter; /* a Bloom filter of the keys, or NULL */
    uint32_t filter_words;

    ByteBuffer block; /* the one that is being written or read */
    uint32_t block_number;
    ByteReader unread;   /* what follows `entry` in that block */
    uint64_t passed_key; /* of the entry before `entry` in that block, or 0 */
    bool has_entry;
    MapEntry entry; /* at the cursor; its bytes last until that moves */
} MapRun;

/* The keys of a run that has a filter must be hashes. */
Status map_run_create(SpillFile *file, size_t block_bytes, size_t filter_bytes,
                      MemoryContext *parent, MapRun **created);
void map_run_delete(MapRun *run);

/* Add the entries in order, and then finish. */
Status map_run_add(MapRun *run, const MapEntry *entry, Error *err);
Status map_run_finish(MapRun *run, Error *err);

/* False only if no entry has this key. It reads nothing from the file. */
bool map_run_may_have(const MapRun *run, uint64_t key);

/* Move the cursor to the first entry whose key is not less than `key`, or to the next entry. */
Status map_run_seek(MapRun *run, uint64_t key, Error *err);
Status map_run_advance(MapRun *run, Error *err);
