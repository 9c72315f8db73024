/* The growing BLOB in which group_concat and the percentiles keep their rows. */
#include "exec/aggregate/functions/states.h"

#define MAX_LIST_BYTES (2 * GIB)

/* The capacity follows from the length, so it needs no field and survives a spill. */
static size_t
list_capacity(size_t length)
{
    return length == 0 ? 0 : next_power_of_two(MAX(length, 32));
}

Status
held_list_extend(HeldValue *list, size_t size_bytes, const AggregateContext *context, char **added)
{
    size_t length = list->string.length, capacity = list_capacity(length);
    char *bytes = (char *)list->string.bytes;

    assert(length + size_bytes > STRING_INLINE_BYTES);
    if (length + size_bytes > capacity) {
        if (length + size_bytes > MAX_LIST_BYTES)
            return FAIL(context->err, STATUS_TOO_BIG, "a group is too big for %s(): over 2 GB",
                        context->call->function->name);
        TRY_ALLOC(bytes, context_resize(context->memory, bytes, capacity,
                                        list_capacity(length + size_bytes)));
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
    context_free(memory, (void *)list->string.bytes, list_capacity(list->string.length));
    *list = (HeldValue){0};
}
