/* Adding entries to an ordered list, and sorting them. ordered_list.h describes the list. */
#include "exec/aggregate/functions/ordered_list.h"

#include "storage/util/merge_sort.h"

Status
ordered_list_add(const AggregateContext *context, HeldValue *list, ListEntry entry,
                 const Value *keys, char **payload)
{
    uint32_t nkeys = context->call->norder;
    size_t size_bytes = sizeof entry + entry.payload_bytes + packed_values_bytes(keys, nkeys);
    char *added;

    TRY(held_list_extend(list, size_bytes, context, &added));
    *payload = mempcpy(added, &entry, sizeof entry);
    packed_values_write(*payload + entry.payload_bytes, keys, nkeys);
    return STATUS_OK;
}

Status
ordered_list_merge(const AggregateContext *context, HeldValue *list, const HeldValue *from)
{
    char *added;

    if (from->string.length == 0)
        return STATUS_OK;
    TRY(held_list_extend(list, from->string.length, context, &added));
    memcpy(added, from->string.bytes, from->string.length);
    return STATUS_OK;
}

static const char *
entry_keys(const char *entry)
{
    return entry + sizeof(ListEntry) + list_entry_at(entry).payload_bytes;
}

static const char *
entry_end(const char *entry, uint32_t nkeys)
{
    const char *at = entry_keys(entry);

    for (uint32_t k = 0; k < nkeys; k++)
        (void)packed_value_read(&at);
    return at;
}

typedef struct ListOrder {
    const AggregateCall *call;
    const char *entries;
} ListOrder;

static ALWAYS_INLINE bool
entry_precedes(const void *context, const void *a_offset, const void *b_offset)
{
    const ListOrder *list = context;
    const char *a = list->entries + *(const uint32_t *)a_offset;
    const char *b = list->entries + *(const uint32_t *)b_offset;
    const char *a_keys = entry_keys(a), *b_keys = entry_keys(b);

    for (uint32_t k = 0; k < list->call->norder; k++) {
        const SortKey *term = &list->call->order[k];
        int order = value_compare_ordered(packed_value_read(&a_keys), packed_value_read(&b_keys),
                                          term->descending, term->nulls_first);

        if (order != 0)
            return order < 0;
    }
    return list_entry_at(a).position < list_entry_at(b).position;
}

/* The merge sort needs half as many again to work in. */
static size_t
offsets_bytes(size_t count)
{
    return (count + count / 2) * sizeof(uint32_t);
}

Status
ordered_list_sort(const AggregateContext *context, const HeldValue *list, SortedEntries *sorted)
{
    const char *first = list->string.bytes, *end = first + list->string.length;
    ListOrder order = {context->call, first};
    uint32_t nkeys = context->call->norder, count = 0;

    *sorted = (SortedEntries){0};
    for (const char *entry = first; entry < end; entry = entry_end(entry, nkeys)) {
        sorted->count++;
        sorted->payload_bytes += list_entry_at(entry).payload_bytes;
    }
    TRY_ALLOC(sorted->offsets, context_alloc(context->memory, offsets_bytes(sorted->count)));
    for (const char *entry = first; entry < end; entry = entry_end(entry, nkeys))
        sorted->offsets[count++] = (uint32_t)(entry - first);
    merge_sort(sorted->offsets, count, sizeof(uint32_t), entry_precedes, &order,
               sorted->offsets + count);
    return STATUS_OK;
}

void
sorted_entries_free(const AggregateContext *context, const SortedEntries *sorted)
{
    context_free(context->memory, sorted->offsets, offsets_bytes(sorted->count));
}
