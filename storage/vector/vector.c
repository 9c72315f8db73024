/* Making vectors, and changing their shape or layout. */
#include "storage/vector/vector.h"

_Static_assert(sizeof(String) == 16 && sizeof(Value) == 16, "a buffer has 16 bytes a row");

size_t
vector_buffer_bytes(uint32_t capacity)
{
    return align_up(capacity, 32) * (sizeof(String) + sizeof(uint32_t) + 2);
}

static void
buffer_place(VectorBuffer *buffer, uint32_t capacity, uint8_t *bytes)
{
    size_t nrows = align_up(capacity, 32);

    buffer->data = bytes;
    buffer->codes = (uint32_t *)(bytes + nrows * sizeof(String));
    buffer->nulls = (uint8_t *)(buffer->codes + nrows);
    buffer->is_integer = buffer->nulls + nrows;
}

Status
vector_buffer_init(VectorBuffer *buffer, uint32_t capacity, MemoryContext *memory)
{
    uint8_t *bytes;

    TRY_NEW_DIRTY(bytes, vector_buffer_bytes(capacity), memory);
    buffer_place(buffer, capacity, bytes);
    return STATUS_OK;
}

void
vector_buffer_free(VectorBuffer *buffer, uint32_t capacity, MemoryContext *memory)
{
    context_free(memory, buffer->data, vector_buffer_bytes(capacity));
    buffer->data = NULL;
}

Status
vector_buffers_create(VectorBuffer **buffers, uint32_t count, uint32_t capacity,
                      MemoryContext *memory)
{
    size_t each_bytes = vector_buffer_bytes(capacity);
    uint8_t *bytes;

    TRY_NEW_DIRTY(*buffers, count, memory);
    TRY_NEW_DIRTY(bytes, count * each_bytes, memory);
    for (uint32_t i = 0; i < count; i++)
        buffer_place(&(*buffers)[i], capacity, bytes + i * each_bytes);
    return STATUS_OK;
}

Vector
vector_all_null(void)
{
    static const int64_t zero = 0;
    static const uint8_t yes = 1;

    return (Vector){LAYOUT_INTEGER, SHAPE_CONSTANT, .integers = &zero, .nulls = &yes};
}

Vector
vector_constant(Value value, ConstantBuffer *buffer)
{
    Vector vector = {.shape = SHAPE_CONSTANT, .data = buffer};

    switch (value.type) {
    case TYPE_INTEGER:
        vector.layout = LAYOUT_INTEGER;
        buffer->integer = value.integer;
        return vector;
    case TYPE_REAL:
        vector.layout = LAYOUT_REAL;
        buffer->real = value.real;
        return vector;
    case TYPE_TEXT:
    case TYPE_BLOB:
        vector.layout = value.type == TYPE_TEXT ? LAYOUT_TEXT : LAYOUT_BLOB;
        buffer->string = string_make(value.bytes, value.length);
        return vector;
    default:
        return vector_all_null();
    }
}

/* Write one entry, and note in `vector` the masks that it makes necessary. */
static ALWAYS_INLINE void
put_value(Vector *vector, VectorBuffer *buffer, uint32_t row, Value value)
{
    bool is_null = value.type == TYPE_NULL;

    if (vector->layout == LAYOUT_TAGGED) {
        buffer->values[row] = value;
        return;
    }
    buffer->nulls[row] = is_null;
    if (is_null)
        vector->nulls = buffer->nulls;

    /* The stores are bytewise because vector_from_values() may write over its own input. */
    if (vector->layout == LAYOUT_INTEGER) {
        store_unsigned(&buffer->integers[row], is_null ? 0 : (uint64_t)value.integer, 8);
    } else if (vector->layout == LAYOUT_REAL) {
        bool is_integer = value.type == TYPE_INTEGER;
        double real = is_integer ? (double)value.integer : is_null ? 0 : value.real;

        memcpy(&buffer->reals[row], &real, sizeof real);
        buffer->is_integer[row] = is_integer;
        if (is_integer)
            vector->is_integer = buffer->is_integer;
    } else {
        String string = is_null ? (String){0} : string_make(value.bytes, value.length);

        memcpy(&buffer->strings[row], &string, sizeof string);
    }
}

static Layout
narrowest_layout(const Value *values, uint32_t nrows)
{
    uint32_t types = 0;
    bool exact = true;

    for (uint32_t i = 0; i < nrows; i++) {
        types |= 1U << values[i].type;
        if (values[i].type == TYPE_INTEGER)
            exact &=
                values[i].integer >= -MAX_EXACT_INTEGER && values[i].integer <= MAX_EXACT_INTEGER;
    }
    return layout_of_types(types, exact);
}

static ALWAYS_INLINE Vector
put_values(const Value *values, uint32_t nrows, VectorBuffer buffer, Layout layout)
{
    Vector vector = {layout, SHAPE_FLAT, .data = buffer.data};

    for (uint32_t i = 0; i < nrows; i++)
        put_value(&vector, &buffer, i, values[i]);
    return vector;
}

Vector
vector_from_values(const Value *values, uint32_t nrows, VectorBuffer *buffer)
{
    Layout layout = narrowest_layout(values, nrows);

    return layout == LAYOUT_INTEGER ? put_values(values, nrows, *buffer, LAYOUT_INTEGER)
                                    : put_values(values, nrows, *buffer, layout);
}

Vector
vector_slice(const Vector *vector, uint32_t first)
{
    Vector slice = *vector;

    if (vector->shape == SHAPE_DICTIONARY) {
        slice.codes += first;
    } else if (vector->shape == SHAPE_FLAT) {
        slice.data = (const uint8_t *)vector->data + first * layout_entry_bytes(vector->layout);
        slice.nulls = vector->nulls != NULL ? vector->nulls + first : NULL;
        slice.is_integer = vector->is_integer != NULL ? vector->is_integer + first : NULL;
    }
    return slice;
}

/* Copy the listed items, or with no list the first item `count` times. */
static ALWAYS_INLINE void *
take_items(void *restrict to, const void *from, const uint32_t *items, uint32_t count, size_t width)
{
    if (from == NULL)
        return NULL;
    if (items == NULL) {
        for (uint32_t i = 0; i < count; i++)
            memcpy((char *)to + i * width, from, width);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            memcpy((char *)to + i * width, (const char *)from + items[i] * width, width);
    }
    return to;
}

static Vector
take_entries(const Vector *vector, const uint32_t *entries, uint32_t count, VectorBuffer *buffer)
{
    Vector taken = {vector->layout, SHAPE_FLAT, .strings_last = vector->strings_last};

    if (layout_entry_bytes(vector->layout) == 8)
        taken.data = take_items(buffer->data, vector->data, entries, count, 8);
    else
        taken.data = take_items(buffer->data, vector->data, entries, count, 16);
    taken.nulls = take_items(buffer->nulls, vector->nulls, entries, count, 1);
    taken.is_integer = take_items(buffer->is_integer, vector->is_integer, entries, count, 1);
    return taken;
}

Vector
vector_take(const Vector *vector, const uint32_t *rows, uint32_t nrows, VectorBuffer *buffer)
{
    Vector taken = *vector;

    if (vector->shape == SHAPE_FLAT)
        return take_entries(vector, rows, nrows, buffer);
    if (vector->shape == SHAPE_DICTIONARY)
        taken.codes = take_items(buffer->codes, vector->codes, rows, nrows, sizeof(uint32_t));
    return taken;
}

Vector
vector_flatten(const Vector *vector, uint32_t nrows, VectorBuffer *buffer)
{
    if (vector->shape == SHAPE_FLAT)
        return *vector;
    return take_entries(vector, vector->shape == SHAPE_CONSTANT ? NULL : vector->codes, nrows,
                        buffer);
}

/* This is common, since part of a DECIMAL column may happen to hold only whole numbers. */
static Vector
integers_as_reals(const Vector *vector, uint32_t nrows, VectorBuffer *buffer)
{
    for (uint32_t i = 0; i < nrows; i++)
        buffer->reals[i] = (double)vector->integers[i];
    memset(buffer->is_integer, 1, nrows);
    return (Vector){LAYOUT_REAL, SHAPE_FLAT, .reals = buffer->reals, .nulls = vector->nulls,
                    .is_integer = buffer->is_integer};
}

Vector
vector_conform(const Vector *vector, uint32_t nrows, Layout layout, VectorBuffer *buffer)
{
    Vector conformed = {layout, SHAPE_FLAT, .data = buffer->data};

    if (vector->layout == layout)
        return vector_flatten(vector, nrows, buffer);
    if (vector->layout == LAYOUT_INTEGER && layout == LAYOUT_REAL && vector->shape == SHAPE_FLAT)
        return integers_as_reals(vector, nrows, buffer);
    for (uint32_t i = 0; i < nrows; i++)
        put_value(&conformed, buffer, i, vector_value(vector, i));
    return conformed;
}

Status
value_keep(Value *value, MemoryContext *memory)
{
    if (value_has_bytes(*value))
        TRY_ALLOC(value->bytes, context_copy(memory, value->bytes, value->length));
    return STATUS_OK;
}
