/* Growing a function's result, in the call's context or in the host program's memory. */
#include "exec/function/builder.h"

#include "shm/base/system.h"

void
builder_init(Builder *builder, const FunctionCall *call)
{
    builder->call = call;
    builder->bytes = builder->first_bytes;
    builder->length = 0;
    builder->capacity = sizeof builder->first_bytes;
    builder->status = STATUS_OK;
}

static NO_INLINE Status
grow(Builder *builder, size_t needed)
{
    size_t capacity = MAX(needed, MIN(2 * builder->capacity, VALUE_MAX_BYTES));
    char *old = builder->bytes != builder->first_bytes ? builder->bytes : NULL;
    char *bytes;
    Value grown;

    if (builder->call != NULL)
        TRY(function_allocate(builder->call, TYPE_BLOB, capacity, &bytes, &grown));
    else
        TRY_ALLOC(bytes, capacity <= VALUE_MAX_BYTES ? system_resize(NULL, capacity) : NULL);
    memcpy(bytes, builder->bytes, builder->length);
    if (builder->call == NULL)
        system_free(old);
    else if (old != NULL)
        context_free(builder->call->memory, old, builder->capacity);
    builder->bytes = bytes;
    builder->capacity = capacity;
    return STATUS_OK;
}

/* The place of `count` more bytes, or NULL after a failure. */
static char *
extend(Builder *builder, size_t count)
{
    if (UNLIKELY(builder->length + count > builder->capacity) && builder->status == STATUS_OK)
        builder->status = grow(builder, builder->length + count);
    if (UNLIKELY(builder->status != STATUS_OK))
        return NULL;
    builder->length += count;
    return builder->bytes + builder->length - count;
}

void
builder_append(Builder *builder, const char *bytes, size_t length)
{
    char *to = extend(builder, length);

    if (to != NULL)
        memcpy(to, bytes, length);
}

void
builder_append_word(Builder *builder, const char *word)
{
    builder_append(builder, word, strlen(word));
}

void
builder_insert(Builder *builder, size_t at, char byte, int64_t count)
{
    size_t nafter = builder->length - at;

    if (count <= 0 || extend(builder, (size_t)count) == NULL)
        return;
    memmove(builder->bytes + at + count, builder->bytes + at, nafter);
    memset(builder->bytes + at, byte, (size_t)count);
}

void
builder_append_integer(Builder *builder, int64_t integer, uint32_t width, char padding)
{
    NumberText text;
    uint32_t length = number_format_integer(integer, &text);
    uint32_t nbefore = integer < 0 && padding == '0';

    if (nbefore > 0)
        builder_append_byte(builder, '-');
    for (uint32_t i = length; i < width; i++)
        builder_append_byte(builder, padding);
    builder_append(builder, text.bytes + nbefore, length - nbefore);
}

Status
builder_finish(Builder *builder, ValueType type, Value *result)
{
    TRY(builder->status);
    if (builder->bytes == builder->first_bytes)
        TRY_ALLOC(builder->bytes,
                  context_copy(builder->call->memory, builder->bytes, builder->length));
    *result = (Value){.type = type, .length = (uint32_t)builder->length, .bytes = builder->bytes};
    return STATUS_OK;
}

char *
builder_hand_over(Builder *builder)
{
    builder_append_byte(builder, '\0');
    if (builder->bytes == builder->first_bytes)
        return builder->status == STATUS_OK ? system_copy_text(builder->bytes) : NULL;
    if (builder->status == STATUS_OK)
        return builder->bytes;
    system_free(builder->bytes);
    return NULL;
}
