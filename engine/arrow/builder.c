/* A column is a bitmap of the rows that are not NULL, their numbers or offsets, and their bytes. */
#include "engine/arrow/builder.h"

#include "shm/base/system.h"
#include "storage/value/utf8_strict.h"

enum { VALIDITY, SLOTS, BYTES, MAX_BUFFERS };

typedef struct Column {
    ValueType type;
    void *buffers[MAX_BUFFERS];
    size_t capacities[MAX_BUFFERS];
    size_t nbytes; /* of the strings */
} Column;

/* Pointers to `count` zeroed structs, which follow them in the same allocation. */
static void *
create_children(size_t count, size_t child_bytes)
{
    void **pointers = system_resize(NULL, count * (sizeof(void *) + child_bytes) + 1);

    if (pointers == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        pointers[i] = memset((char *)(pointers + count) + i * child_bytes, 0, child_bytes);
    return pointers;
}

static void
release_schema(ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release != NULL)
            schema->children[i]->release(schema->children[i]);
    system_free(schema->private_data);
    schema->release = NULL;
}

Status
arrow_schema_start(ArrowSchema *schema, uint32_t ncolumns)
{
    *schema = (ArrowSchema){.format = "+s", .name = "", .release = release_schema};
    TRY_ALLOC(schema->private_data, create_children(ncolumns, sizeof *schema));
    schema->children = schema->private_data;
    schema->n_children = ncolumns;
    return STATUS_OK;
}

Status
arrow_schema_describe(ArrowSchema *column, const char *name, ValueType type)
{
    static const char formats[][2] = {
        [TYPE_INTEGER] = "l", [TYPE_REAL] = "g", [TYPE_TEXT] = "u", [TYPE_BLOB] = "z"};

    *column = (ArrowSchema){
        .format = formats[type], .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
    TRY_ALLOC(column->private_data, system_copy_text(name));
    column->name = column->private_data;
    return STATUS_OK;
}

static void
release_batch(ArrowArray *batch)
{
    for (int64_t i = 0; i < batch->n_children; i++)
        if (batch->children[i]->release != NULL)
            batch->children[i]->release(batch->children[i]);
    system_free(batch->private_data);
    batch->release = NULL;
}

Status
arrow_batch_start(ArrowArray *batch, uint32_t ncolumns)
{
    static const void *const no_bitmap[] = {NULL};

    *batch =
        (ArrowArray){.n_buffers = 1, .buffers = (const void **)no_bitmap, .release = release_batch};
    TRY_ALLOC(batch->private_data, create_children(ncolumns, sizeof *batch));
    batch->children = batch->private_data;
    batch->n_children = ncolumns;
    return STATUS_OK;
}

static void
release_column(ArrowArray *array)
{
    Column *column = array->private_data;

    for (int i = 0; i < MAX_BUFFERS; i++)
        system_free(column->buffers[i]);
    system_free(column);
    array->release = NULL;
}

static Status
reserve(Column *column, int buffer, size_t size_bytes)
{
    void *grown;

    if (LIKELY(size_bytes <= column->capacities[buffer]))
        return STATUS_OK;
    TRY_ALLOC(grown, system_resize(column->buffers[buffer], next_power_of_two(size_bytes)));
    column->buffers[buffer] = grown;
    column->capacities[buffer] = next_power_of_two(size_bytes);
    return STATUS_OK;
}

Status
arrow_column_start(ArrowArray *array, ValueType type)
{
    Column *column;

    TRY_ALLOC(column, system_resize(NULL, sizeof *column));
    *column = (Column){.type = type};
    *array = (ArrowArray){
        .n_buffers = type == TYPE_TEXT || type == TYPE_BLOB ? BYTES + 1 : SLOTS + 1,
        .buffers = (const void **)column->buffers,
        .release = release_column,
        .private_data = column,
    };
    for (int i = 0; i < MAX_BUFFERS; i++)
        TRY(reserve(column, i, CACHE_LINE_BYTES));
    *(int32_t *)column->buffers[SLOTS] = 0;
    return STATUS_OK;
}

static ALWAYS_INLINE Status
put_number(const Column *column, size_t row, Value value)
{
    int64_t integer = value.type == TYPE_NULL ? 0 : value.integer; /* or the bits of a REAL */

    if (value.type == TYPE_INTEGER && column->type == TYPE_REAL) {
        if (!real_is_integer((double)value.integer, &integer) || integer != value.integer)
            return STATUS_MISMATCH;
        ((double *)column->buffers[SLOTS])[row] = (double)value.integer;
        return STATUS_OK;
    }
    if (value.type != column->type && value.type != TYPE_NULL &&
        (value.type != TYPE_REAL || !real_is_integer(value.real, &integer)))
        return STATUS_MISMATCH;
    ((int64_t *)column->buffers[SLOTS])[row] = integer;
    return STATUS_OK;
}

static ALWAYS_INLINE Status
put_string(Column *column, size_t row, Value value)
{
    if (value.type != TYPE_NULL) {
        if (value.type != column->type ||
            (value.type == TYPE_TEXT && !utf8_is_strict(value.bytes, value.length)))
            return STATUS_MISMATCH;
        if (column->nbytes + value.length > INT32_MAX)
            return STATUS_TOO_BIG;
        TRY(reserve(column, BYTES, column->nbytes + value.length));
        memcpy((char *)column->buffers[BYTES] + column->nbytes, value.bytes, value.length);
        column->nbytes += value.length;
    }
    ((int32_t *)column->buffers[SLOTS])[row + 1] = (int32_t)column->nbytes;
    return STATUS_OK;
}

Status
arrow_column_append(ArrowArray *array, const Vector *vector, uint32_t nrows, Value *misfit)
{
    Column *column = array->private_data;
    bool has_strings = array->n_buffers > BYTES;
    size_t first = (size_t)array->length;
    size_t end = first + nrows;

    TRY(reserve(column, VALIDITY, divide_up(end, 8)));
    TRY(reserve(column, SLOTS, has_strings ? (end + 1) * sizeof(int32_t) : end * sizeof(int64_t)));

    uint8_t *validity = column->buffers[VALIDITY];

    memset(validity + divide_up(first, 8), 0xFF, divide_up(end, 8) - divide_up(first, 8));
    for (size_t row = first; row < end; row++) {
        Value value = vector_value(vector, (uint32_t)(row - first));
        Status status =
            has_strings ? put_string(column, row, value) : put_number(column, row, value);

        if (UNLIKELY(status != STATUS_OK)) {
            *misfit = value;
            return status;
        }
        if (value.type == TYPE_NULL) {
            validity[row / 8] &= (uint8_t) ~(1U << row % 8);
            array->null_count++;
        }
    }
    array->length = (int64_t)end;
    return STATUS_OK;
}

size_t
arrow_column_bytes(const ArrowArray *array)
{
    return ((const Column *)array->private_data)->nbytes + (size_t)array->length * sizeof(int64_t);
}
