/* Open addressing over item numbers. */
#include "storage/util/lookup.h"

/* Up to this many hashes are simply read in turn. */
#define MAX_UNSLOTTED 32

static void
place(Lookup *lookup, uint32_t item)
{
    uint32_t at = lookup->hashes[item];

    while (lookup->slots[at & lookup->mask] != 0)
        at++;
    lookup->slots[at & lookup->mask] = item + 1;
}

Status
lookup_add(MemoryContext *memory, Lookup *lookup, uint32_t hash)
{
    uint32_t first_unplaced = lookup->count;

    TRY_APPEND(lookup->hashes, lookup->count, hash, memory);
    if (lookup->count <= MAX_UNSLOTTED)
        return STATUS_OK;
    if (2 * lookup->count > lookup->mask) {
        lookup->mask = (uint32_t)next_power_of_two(4 * (uint64_t)lookup->count) - 1;
        TRY_NEW_ARRAY(lookup->slots, (size_t)lookup->mask + 1, memory);
        first_unplaced = 0;
    }
    for (uint32_t item = first_unplaced; item < lookup->count; item++)
        place(lookup, item);
    return STATUS_OK;
}

bool
lookup_next(const Lookup *lookup, LookupScan *scan)
{
    do {
        uint32_t step = scan->nvisited++;

        scan->item =
            lookup->slots != NULL ? lookup->slots[(scan->hash + step) & lookup->mask] - 1 : step;
        if (scan->item >= lookup->count)
            return false;
    } while (lookup->hashes[scan->item] != scan->hash);
    return true;
}
