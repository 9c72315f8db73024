/*
 * The fast form of a key index: a hash table in memory from a key to the positions where it may be.
 * A hint takes eight bytes and holds no key, so a search checks each against the table.
 */
#include "storage/table/write/key_index.h"

#define HINT_POSITION_BITS 40
#define POSITION_MASK (((uint64_t)1 << HINT_POSITION_BITS) - 1)

#define MIN_SLOTS 256
#define STEPS_BETWEEN_CHECKS 256

/* There is room for the table to double if that fits, and otherwise for it to grow by an eighth. */
uint64_t
key_hints_slot_count(uint64_t nrows, size_t room_bytes)
{
    uint64_t ample = next_power_of_two(MAX(MIN_SLOTS, nrows * 5 / 2));
    uint64_t least = next_power_of_two(MAX(MIN_SLOTS, nrows * 3 / 2));

    if (ample * sizeof(uint64_t) <= room_bytes)
        return ample;
    return least * sizeof(uint64_t) <= room_bytes ? least : 0;
}

bool
key_hints_can_take(const KeyIndex *index, uint64_t nrows)
{
    return index->nused + nrows <= index->nslots / 4 * 3;
}

static uint64_t
next_slot(const KeyIndex *index, uint64_t slot)
{
    return (slot + 1) & (index->nslots - 1);
}

static void
add_hint(KeyIndex *index, uint64_t hash, uint64_t position)
{
    uint64_t hint = hash << HINT_POSITION_BITS | (position + 1), slot = hash >> index->shift;

    for (; index->slots[slot] != 0; slot = next_slot(index, slot)) {
        if (index->slots[slot] == hint)
            return;
    }
    index->slots[slot] = hint;
    index->nused++;
}

/* Rows are hashed some way ahead of their insertion, which lets the cache misses overlap. */
Status
key_hints_add(KeyIndex *index, IndexedRows rows, const TableWork *work)
{
    ValueFetcher fetcher = {.table = rows.table};
    Status status = STATUS_OK;
    uint64_t position = rows.first;

    for (uint32_t nsteps = 1; position < rows.end && status == STATUS_OK; nsteps++) {
        uint64_t hashes[32], positions[LENGTH_OF(hashes)];
        uint32_t count = 0;

        for (; position < rows.end && count < LENGTH_OF(hashes); position++) {
            if (table_has_row(rows.table, position) &&
                key_hash(index, &fetcher, position, rows.known, &hashes[count])) {
                __builtin_prefetch(&index->slots[hashes[count] >> index->shift]);
                positions[count++] = position;
            }
        }
        for (uint32_t i = 0; i < count; i++)
            add_hint(index, hashes[i], positions[i]);
        if (nsteps % STEPS_BETWEEN_CHECKS == 0)
            status = cancel_check(work->cancel, work->err);
    }
    TRY(fetcher_end(&fetcher));
    return status;
}

void
key_hints_search(KeySearch *search, uint64_t hash)
{
    KeyIndex *index = search->index;

    for (uint64_t slot = hash >> index->shift; index->slots[slot] != 0;
         slot = next_slot(index, slot)) {
        uint64_t hint = index->slots[slot], position = (hint & POSITION_MASK) - 1;

        if ((hint ^ hash << HINT_POSITION_BITS) > POSITION_MASK || position == search->ignored)
            continue;
        if (key_search_matches(search, position)) {
            search->found = position;
            return;
        }
        index->effort += STALE_ENTRY_EFFORT;
    }
}
