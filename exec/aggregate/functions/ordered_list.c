/* Adding entries to an ordered list, and sorting them. ordered_list.h describes the list. */
#include "exec/aggregate/functions/ordered_list.h"

#include "storage/column/packed.h"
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

static Value
first_key(const char *entry)
{
    const char *keys = entry_keys(entry);

    return packed_value_read(&keys);
}

/* Shorten `prefix`, which is NULL at first, to what it shares with a key that is a string. */
static Value
common_prefix(Value prefix, Value key)
{
    uint32_t length = 0;

    if (!value_has_bytes(key))
        return prefix;
    if (prefix.type == TYPE_NULL)
        return key;
    while (length < MIN(prefix.length, key.length) && prefix.bytes[length] == key.bytes[length])
        length++;
    prefix.length = length;
    return prefix;
}

/* Two bits for the type, and then the start of a number, or of what follows a string's prefix. */
static uint64_t
abbreviate(Value key, const SortKey *term, uint32_t prefix_length)
{
    uint64_t word;

    if (key.type == TYPE_NULL)
        return term->nulls_first ? 0 : UINT64_MAX;
    if (value_has_bytes(key)) {
        uint64_t start = load_short(key.bytes + prefix_length, MIN(key.length - prefix_length, 8));

        word = (uint64_t)(key.type == TYPE_TEXT ? 2 : 3) << 62 | __builtin_bswap64(start) >> 2;
    } else {
        /* Adding 0 turns -0.0 into its equal. */
        word = ((uint64_t)real_rank(value_to_real(key) + 0.0) ^ (uint64_t)INT64_MIN) >> 2;
    }
    return term->descending ? ~word : word;
}

typedef struct ListOrder {
    const AggregateCall *call;
    const char *entries;
} ListOrder;

static bool
keys_precede(const AggregateCall *call, const char *a, const char *b)
{
    const char *a_keys = entry_keys(a), *b_keys = entry_keys(b);

    for (uint32_t k = 0; k < call->norder; k++) {
        const SortKey *term = &call->order[k];
        int order = value_compare_ordered(packed_value_read(&a_keys), packed_value_read(&b_keys),
                                          term->descending, term->nulls_first);

        if (order != 0)
            return order < 0;
    }
    return list_entry_at(a).position < list_entry_at(b).position;
}

static ALWAYS_INLINE bool
entry_precedes(const void *context, const void *a_item, const void *b_item)
{
    const ListOrder *list = context;
    const SortedEntry *a = a_item, *b = b_item;

    if (a->abbreviation != b->abbreviation)
        return a->abbreviation < b->abbreviation;
    return keys_precede(list->call, list->entries + a->offset, list->entries + b->offset);
}

/* The merge sort needs half as many again to work in. */
static size_t
items_bytes(size_t count)
{
    return (count + count / 2) * sizeof(SortedEntry);
}

Status
ordered_list_sort(const AggregateContext *context, const HeldValue *list, SortedEntries *sorted)
{
    const char *first = list->string.bytes, *end = first + list->string.length;
    const AggregateCall *call = context->call;
    uint32_t nkeys = call->norder, count = 0;
    Value prefix = value_null();

    *sorted = (SortedEntries){0};
    for (const char *entry = first; entry < end; entry = entry_end(entry, nkeys)) {
        sorted->count++;
        sorted->payload_bytes += list_entry_at(entry).payload_bytes;
        if (nkeys > 0)
            prefix = common_prefix(prefix, first_key(entry));
    }
    TRY_ALLOC(sorted->items, context_alloc(context->memory, items_bytes(sorted->count)));
    for (const char *entry = first; entry < end; entry = entry_end(entry, nkeys)) {
        uint64_t word = nkeys > 0 ? abbreviate(first_key(entry), call->order, prefix.length)
                                  : list_entry_at(entry).position;

        sorted->items[count++] = (SortedEntry){word, (uint32_t)(entry - first)};
    }
    merge_sort(sorted->items, count, sizeof(SortedEntry), entry_precedes, &(ListOrder){call, first},
               sorted->items + count);
    return STATUS_OK;
}

void
sorted_entries_free(const AggregateContext *context, const SortedEntries *sorted)
{
    context_free(context->memory, sorted->items, items_bytes(sorted->count));
}
