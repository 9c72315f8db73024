/*
 * A dictionary keeps its entries as a vector does, so that a scan hands them on without copying.
 */
#include "storage/column/dictionary.h"

static size_t
heap_bytes(Value value)
{
    return value_has_bytes(value) && value.length > STRING_INLINE_BYTES ? value.length : 0;
}

static void
finish_dictionary(void *block)
{
    Dictionary *dictionary = block;

    block_release(dictionary->arrays);
    block_release(dictionary->empty_twin);
    stored_release(dictionary->stored);
}

Status
dictionary_create(Dsm *dsm, Layout layout, Domain domain, uint32_t nentries, Dictionary **created)
{
    TRY_ALLOC(*created, block_create(dsm, sizeof **created, sizeof **created, finish_dictionary));
    (*created)->domain = domain;
    (*created)->entries = (Vector){layout, SHAPE_DICTIONARY, .dictionary_id = (uintptr_t)*created,
                                   .nentries = nentries, .strings_last = true};
    return STATUS_OK;
}

Status
dictionary_fill(Dsm *dsm, Dictionary *dictionary, const Value *values, const uint32_t *order)
{
    Vector *entries = &dictionary->entries;
    uint32_t count = entries->nentries;
    size_t marks_at = CACHE_LINE_BYTES + count * layout_entry_bytes(entries->layout);
    size_t bytes_at = marks_at + 2 * (size_t)count, size_bytes = bytes_at;
    uint8_t *block, *nulls, *is_integer;

    for (uint32_t i = 0; i < count; i++)
        size_bytes += heap_bytes(values[order != NULL ? order[i] : i]);
    TRY_ALLOC(block, block_create(dsm, size_bytes, bytes_at, NULL));
    nulls = block + marks_at;
    is_integer = nulls + count;
    for (uint32_t i = 0; i < count; i++) {
        Value value = values[order != NULL ? order[i] : i];

        nulls[i] = value.type == TYPE_NULL;
        is_integer[i] = value.type == TYPE_INTEGER;
        if (heap_bytes(value) > 0)
            value.bytes = memcpy(block + bytes_at, value.bytes, value.length);
        bytes_at += heap_bytes(value);
        if (value_has_bytes(value))
            ((String *)(block + CACHE_LINE_BYTES))[i] = string_make(value.bytes, value.length);
        else if (!nulls[i])
            ((double *)(block + CACHE_LINE_BYTES))[i] = value_to_real(value);
    }
    entries->data = block + CACHE_LINE_BYTES;
    entries->nulls = dictionary->domain.types & MAY_BE_NULL ? nulls : NULL;
    entries->is_integer = dictionary->domain.types & MAY_BE_INTEGER ? is_integer : NULL;
    atomic_store_explicit(&dictionary->arrays, (SharedBlock *)block, memory_order_release);
    return STATUS_OK;
}
