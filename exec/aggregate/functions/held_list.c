/* The growing BLOB in which group_concat and the percentiles keep their rows. */
#include "exec/aggregate/functions/states.h"

#define MAX_LIST_BYTES (2 * GIB)

/* A shorter list is not to blame if memory runs out. */
#define LONG_LIST_BYTES (64 * KIB)

Status
held_list_lacks_memory(const AggregateContext *context, size_t size_bytes)
{
    if (size_bytes < LONG_LIST_BYTES)
        return STATUS_NO_MEMORY;
    return FAIL(context->err, STATUS_NO_MEMORY,
                "out of memory: one group of %s() has %s or more, and cannot be spilled; raise "
                "memory_limit",
                context->call->function->name, size_text(size_bytes).text);
}

/* The capacity follows from the length, so it needs no field and survives a spill. */
size_t
held_list_capacity(size_t length)
{
    return length == 0 ? 0 : next_power_of_two(MAX(length, 32));
}

Status
held_list_extend(HeldValue *list, size_t size_bytes, const AggregateContext *context, char **added)
{
    size_t length = list->string.length, capacity = held_list_capacity(length);
    char *bytes = (char *)list->string.bytes;

    assert(length + size_bytes > STRING_INLINE_BYTES);
    if (length + size_bytes > capacity) {
        if (length + size_bytes > MAX_LIST_BYTES)
            return FAIL(context->err, STATUS_TOO_BIG, "a group is too big for %s(): over 2 GB",
                        context->call->function->name);
        bytes = context_resize(context->memory, bytes, capacity,
                               held_list_capacity(length + size_bytes));
        if (bytes == NULL)
            return held_list_lacks_memory(context, length + size_bytes);
        list->string.bytes = bytes;
        list->type = TYPE_BLOB;
    }
    list->string.length += size_bytes;
    *added = bytes + length;
    return STATUS_OK;
}

void
held_list_clear(HeldValue *list, MemoryContext *memory)
{
    context_free(memory, (void *)list->string.bytes, held_list_capacity(list->string.length));
    *list = (HeldValue){0};
}
