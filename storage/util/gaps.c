/* The gaps are in the order of the file, and no two touch. */
#include "storage/util/gaps.h"

static void
remove_gap(GapList *gaps, uint32_t index)
{
    gaps->count--;
    memmove(&gaps->items[index], &gaps->items[index + 1], (gaps->count - index) * sizeof(Gap));
}

bool
gaps_add(GapList *gaps, Gap gap)
{
    Gap *items = gaps->items;
    uint32_t index = 0;

    for (uint32_t end = gaps->count; index < end;) {
        uint32_t middle = (index + end) / 2;

        if (items[middle].offset < gap.offset)
            index = middle + 1;
        else
            end = middle;
    }
    assert(index == gaps->count || items[index].offset >= gap.end);
    assert(index == 0 || items[index - 1].end <= gap.offset);
    if (index < gaps->count && items[index].offset == gap.end) {
        gap.end = items[index].end;
        remove_gap(gaps, index);
    }
    if (index > 0 && items[index - 1].end == gap.offset) {
        items[index - 1].end = gap.end;
        return true;
    }
    if (gaps->count == gaps->capacity)
        return false;
    memmove(&items[index + 1], &items[index], (gaps->count - index) * sizeof gap);
    items[index] = gap;
    gaps->count++;
    return true;
}

uint32_t
gaps_first_fit(const GapList *gaps, uint64_t size_bytes)
{
    uint32_t index = 0;

    while (index < gaps->count && gaps->items[index].end - gaps->items[index].offset < size_bytes)
        index++;
    return index;
}

uint64_t
gaps_take(GapList *gaps, uint32_t index, uint64_t size_bytes)
{
    uint64_t offset = gaps->items[index].offset;

    gaps->items[index].offset += size_bytes;
    if (gaps->items[index].offset >= gaps->items[index].end)
        remove_gap(gaps, index);
    return offset;
}
