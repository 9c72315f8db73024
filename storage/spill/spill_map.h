/*
 * A spill map: values under 64-bit keys, of which any number can be added, found again by key, and
 * read in the order of their keys. A key may have several values, and the newest then comes first.
 *
 * It is a log-structured merge tree (O'Neil et al., 1996). New entries collect in a buffer. When
 * the owner finds that too large, it has the buffer sorted and written to a spill file as a run.
 * Runs of about one size are merged into one, so the times that an entry is written, and the runs
 * that a search must visit, both grow with the logarithm of the map's size.
 *
 *   buffer     in memory     the newest entries
 *   runs       on disk       1 1 4 4 4 16      the sizes, in buffers, from new to old
 *
 * One thread at a time may use a map. After a failure it is good only for deleting.
 */
#pragma once

#include "storage/spill/map_run.h"
#include "storage/util/cancel.h"

typedef struct SpillMap SpillMap;

typedef struct SpillMapOptions {
    /* Then most searches are expected to fail, and runs get Bloom filters and small blocks. */
    bool keys_are_hashes;

    /* For the filters and the lists of blocks. Less makes searches slower. */
    size_t summary_bytes;
} SpillMapOptions;

/* The map goes with `memory`, which is an aset. */
Status spill_map_create(SpillSpace *space, SpillMapOptions options, MemoryContext *memory,
                        SpillMap **created);

/* The value's bytes are copied. */
Status spill_map_add(SpillMap *map, uint64_t key, Value value);

size_t spill_map_buffer_bytes(const SpillMap *map);
Status spill_map_flush(SpillMap *map, Cancel cancel, Error *err);

/* The part of a buffer with so many entries that is not strings, if it is searched. It doubles. */
static inline size_t
spill_map_table_bytes(uint64_t nentries)
{
    return next_power_of_two(nentries) * (sizeof(MapEntry) + 2 * sizeof(uint32_t));
}

/* This replaces the option, from the next flush on. */
void spill_map_set_summary_bytes(SpillMap *map, size_t size_bytes);

SpillTotals spill_map_totals(const SpillMap *map);

/* If not, the bytes of its values stay where they are until the first flush. */
bool spill_map_has_spilled(const SpillMap *map);

/*
 * Show the values of a key to `accepts` until it takes one; NULL takes the first. `*found` is that
 * value or NULL, and lasts until the next call on the map.
 */
typedef bool (*ValueTest)(void *argument, Value value);
Status spill_map_find(SpillMap *map, uint64_t key, ValueTest accepts, void *argument,
                      const Value **found, Error *err);

/*
 * Read every entry in order, with no other call in between. `*entry` is NULL at the end, and lasts
 * until the next call.
 */
Status spill_map_first(SpillMap *map, const MapEntry **entry, Error *err);
Status spill_map_next(SpillMap *map, const MapEntry **entry, Error *err);
