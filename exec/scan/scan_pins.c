/* See scan_pins.h. */
#include "exec/scan/scan_pins.h"

#include "shm/dsm/pages.h"
#include "shm/refusal.h"
#include "storage/column/piece.h"
#include "storage/disk/disk.h"

/* Pinned segments are the newest in the file's cache, so a scan keeps to the cache's share. */
#define PINS_FRACTION 4

/* A piece takes a page, however few its rows. */
#define MIN_PIECE_BYTES (PAGE_BYTES - SEGMENT_WORDS_AT - 8)

struct ScanPins {
    const ScanPlan *plan;
    MemoryContext *memory;
    size_t max_bytes;
    SegmentPiece *pieces; /* for each column that is read */
    RowGroup *group;      /* holds no reference: its segments are the pieces' or the table's */

    const RowGroup *measured; /* the table's group that was last pinned, */
    size_t measured_bytes;    /* and what pinning all of it would take */
};

static const ColumnSegment *
read_segment(const ScanPlan *plan, const RowGroup *group, uint32_t index)
{
    return plan->read[index] != TABLE_COLUMN_ROWID ? &group->segments[plan->read[index]] : NULL;
}

/* With a dictionary that does not stay in memory, and so is pinned too. */
static size_t
pin_bytes(const ColumnSegment *segment)
{
    if (segment == NULL || segment->payload != NULL)
        return 0;
    const Dictionary *dictionary = segment->dictionary;

    if (dictionary == NULL || dictionary_is_filled(dictionary))
        return segment->size_bytes;
    return segment->size_bytes + dictionary->entries.nentries * dictionary->mean_bytes;
}

/* Also finds the largest of the segments. */
static size_t
group_pin_bytes(const ScanPlan *plan, const RowGroup *group, size_t *largest_bytes)
{
    size_t total_bytes = 0;

    *largest_bytes = 0;
    for (uint32_t i = 0; i < plan->nread; i++) {
        size_t size_bytes = pin_bytes(read_segment(plan, group, i));

        total_bytes += size_bytes;
        *largest_bytes = MAX(*largest_bytes, size_bytes);
    }
    return total_bytes;
}

PinLimits
scan_pins_limits(const Query *query, const ScanPlan *plan, uint64_t first, uint64_t end)
{
    const Table *table = query->tables[plan->table];
    size_t most_bytes = 0;

    for (uint64_t position = first; position < MIN(end, table->ngrouped);) {
        const RowGroup *group = table_slice(table, position).group;
        size_t largest_bytes, total_bytes = group_pin_bytes(plan, group, &largest_bytes);

        /* While a segment is decoded, its stored bytes are in memory too. */
        most_bytes = MAX(most_bytes, total_bytes + largest_bytes);
        position = group->first + group->nrows;
    }

    /*
     * What is cached counts as used, and yet gives way to pins. A join's build side, though, may
     * have taken most of the budget before this scan starts.
     */
    size_t cached_bytes = cache_size_bytes(table->store);
    size_t free_bytes = dsm_available_bytes(table->dsm) + cached_bytes;
    size_t room_bytes = MIN((query->budget_bytes + cached_bytes) / PINS_FRACTION, free_bytes / 2);
    size_t naffordable = most_bytes > 0 ? room_bytes / most_bytes : MAX_PARTICIPANTS;
    size_t nthreads = MIN(MAX(naffordable, 1), MAX_PARTICIPANTS);

    return (PinLimits){(uint32_t)nthreads, room_bytes / nthreads};
}

static void
release_pieces(void *argument)
{
    ScanPins *pins = argument;

    for (uint32_t i = 0; i < pins->plan->nread; i++)
        segment_piece_release(&pins->pieces[i]);
}

Status
scan_pins_create(const Table *table, const ScanPlan *plan, size_t max_bytes, MemoryContext *memory,
                 ScanPins **created)
{
    ScanPins *pins;

    TRY_NEW(pins, memory);
    *pins = (ScanPins){.plan = plan, .memory = memory, .max_bytes = max_bytes};
    TRY_NEW_ARRAY(pins->pieces, plan->nread, memory);
    TRY_ALLOC(pins->group, context_alloc_zero(memory, sizeof(RowGroup) +
                                                          table->ncolumns * sizeof(ColumnSegment)));
    pins->group->ncolumns = table->ncolumns;
    *created = pins;
    return context_defer(memory, release_pieces, pins);
}

/* Each segment gets the same fraction of its size, so that the pieces have about the same rows. */
static size_t
piece_bytes(const ScanPins *pins, const ColumnSegment *segment)
{
    if (pins->measured_bytes <= pins->max_bytes)
        return SIZE_MAX;
    size_t npieces = divide_up(pins->measured_bytes, MAX(pins->max_bytes, 1));

    return MAX(divide_up(segment->size_bytes, npieces), MIN_PIECE_BYTES);
}

static Status
pin_column(ScanPins *pins, uint32_t index, TableSlice *slice, Error *err)
{
    const ColumnSegment *segment = read_segment(pins->plan, slice->group, index);
    uint32_t first = (uint32_t)(slice->position - slice->group->first);
    SegmentPiece *piece = &pins->pieces[index];
    ColumnSegmentView view;

    if (segment == NULL)
        return STATUS_OK;
    if (segment->payload != NULL) {
        segment_piece_release(piece);
    } else {
        Status status = segment_piece_view(piece, segment, first, piece_bytes(pins, segment), &view,
                                           &slice->nrows);

        if (status == STATUS_NO_MEMORY)
            return refusal_of_value(context_dsm(pins->memory), segment->domain.max_length,
                                    "one stored value", err);
        TRY(status);
        segment = &piece->segment;
    }
    pins->group->segments[pins->plan->read[index]] = *segment;
    return STATUS_OK;
}

Status
scan_pins_move(ScanPins *pins, TableSlice *slice, Error *err)
{
    size_t largest_bytes;

    if (slice->group != pins->measured) {
        pins->measured = slice->group;
        pins->measured_bytes = group_pin_bytes(pins->plan, slice->group, &largest_bytes);
    }
    for (uint32_t i = 0; i < pins->plan->nread; i++)
        TRY(pin_column(pins, i, slice, err));
    pins->group->first = slice->group->first;
    pins->group->nrows = slice->group->nrows;
    slice->group = pins->group;
    return STATUS_OK;
}

uint32_t
scan_pins_skipped_rows(const ScanPins *pins, uint32_t index)
{
    return pins->pieces[index].first;
}
