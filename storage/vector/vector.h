/*
 * Vectors and batches, the form in which rows flow between operators.
 *
 * A batch is up to a few thousand rows, as one vector for each column. An operator loops over a
 * whole vector at a time, so the cost of interpreting the plan is paid once a batch and not once a
 * row (Boncz, Zukowski and Nes, "MonetDB/X100", CIDR 2005).
 *
 * In SQLite a value's type can differ from row to row, so a vector says what its entries really are
 * (its layout) and how rows map to entries (its shape). Kernels dispatch on the two once a vector.
 *
 *   rows                  layout    shape        entries        also
 *   7, NULL, 9            INTEGER   FLAT         7, any, 9      nulls 0, 1, 0
 *   17, 17.25             REAL      FLAT         17.0, 17.25    is_integer 1, 0
 *   'red', 'red', 'tan'   TEXT      DICTIONARY   'red', 'tan'   codes 0, 0, 1
 *   5, 5, 5               INTEGER   CONSTANT     5
 *   1, 'one'              TAGGED    FLAT         two Values
 *
 * A producer may choose any layout that can hold the values, so even integers can arrive tagged. A
 * Vector is a view, passed by value, and owns nothing. Its arrays lie in a table's column segment
 * or in the VectorBuffer of whoever made it, and nobody else writes to them.
 */
#pragma once

#include "shm/context.h"
#include "storage/value/value.h"
#include "storage/vector/string.h"

typedef enum TypeSet {
    MAY_BE_INTEGER = 1 << TYPE_INTEGER,
    MAY_BE_REAL = 1 << TYPE_REAL,
    MAY_BE_TEXT = 1 << TYPE_TEXT,
    MAY_BE_BLOB = 1 << TYPE_BLOB,
    MAY_BE_NULL = 1 << TYPE_NULL,
    MAY_BE_NUMBER = MAY_BE_INTEGER | MAY_BE_REAL,
    MAY_BE_STRING = MAY_BE_TEXT | MAY_BE_BLOB,
    MAY_BE_ANY = MAY_BE_NUMBER | MAY_BE_STRING | MAY_BE_NULL,
} TypeSet;

typedef enum Layout {
    LAYOUT_INTEGER,
    LAYOUT_REAL, /* with `is_integer`, also INTEGERs that a double holds exactly; 0 is +0.0 */
    LAYOUT_TEXT,
    LAYOUT_BLOB,
    LAYOUT_TAGGED, /* any mix; NULL is a tag, so `nulls` is unused */
} Layout;

typedef enum Shape {
    SHAPE_FLAT,       /* row i is entry i */
    SHAPE_CONSTANT,   /* every row is entry 0 */
    SHAPE_DICTIONARY, /* row i is entry codes[i]; entries may repeat, and may go unused */
} Shape;

/* The largest magnitude of an INTEGER in LAYOUT_REAL. */
#define MAX_EXACT_INTEGER ((int64_t)1 << 53)

typedef struct Vector {
    Layout layout;
    Shape shape;
    union {
        const void *data;
        const int64_t *integers;
        const double *reals;
        const String *strings;
        const Value *values;
    };

    /* One byte an entry, 0 or 1, or NULL for all 0. A NULL holds any number, or an empty string. */
    const uint8_t *nulls;
    const uint8_t *is_integer;

    const uint32_t *codes;

    /*
     * Unless it is 0, dictionaries with this id have the same entries throughout the statement, so
     * work on an entry can be remembered. A table uses the address of its Dictionary;
     * others ask query_new_dictionary_id().
     */
    uint64_t dictionary_id;
    uint32_t nentries; /* of a dictionary; it may exceed the vector size */

    /* The bytes that long TEXT or BLOB strings point to outlive the statement: no need to copy. */
    bool strings_last;
} Vector;

/* Room for one vector of any layout and shape. */
typedef struct VectorBuffer {
    union {
        void *data;
        int64_t *integers;
        double *reals;
        String *strings;
        Value *values;
    };
    uint8_t *nulls;
    uint8_t *is_integer;
    uint32_t *codes;
} VectorBuffer;

/* Room for the entry of a constant vector. */
typedef struct ConstantBuffer {
    union {
        int64_t integer;
        double real;
        String string;
    };
} ConstantBuffer;

/* Rows on their way through a pipeline. Every row counts: selections stay inside operators. */
typedef struct Batch {
    Vector *columns;
    uint32_t ncolumns;
    uint32_t nrows;

    /* Ordering batches by this, and then by arrival, gives the order of a serial run. */
    uint64_t morsel;
} Batch;

/* The narrowest layout for a TypeSet, given whether no INTEGER exceeds MAX_EXACT_INTEGER. */
static inline Layout
layout_of_types(uint32_t types, bool integers_are_exact)
{
    switch (types & ~MAY_BE_NULL) {
    case 0:
    case MAY_BE_INTEGER:
        return LAYOUT_INTEGER;
    case MAY_BE_REAL:
        return LAYOUT_REAL;
    case MAY_BE_NUMBER:
        return integers_are_exact ? LAYOUT_REAL : LAYOUT_TAGGED;
    case MAY_BE_TEXT:
        return LAYOUT_TEXT;
    case MAY_BE_BLOB:
        return LAYOUT_BLOB;
    default:
        return LAYOUT_TAGGED;
    }
}

static inline bool
layout_is_number(Layout layout)
{
    return layout == LAYOUT_INTEGER || layout == LAYOUT_REAL;
}

static inline size_t
layout_entry_bytes(Layout layout)
{
    return layout_is_number(layout) ? 8 : 16;
}

static inline bool
layout_is_string(Layout layout)
{
    return layout == LAYOUT_TEXT || layout == LAYOUT_BLOB;
}

static inline uint32_t
vector_entry(const Vector *vector, uint32_t row)
{
    if (vector->shape == SHAPE_FLAT)
        return row;
    return vector->shape == SHAPE_CONSTANT ? 0 : vector->codes[row];
}

/* The bytes of a short string lie in the vector itself, and last only as long as it does. */
static inline Value
vector_entry_value(const Vector *vector, uint32_t entry)
{
    if (vector->nulls != NULL && vector->nulls[entry])
        return value_null();
    switch (vector->layout) {
    case LAYOUT_INTEGER:
        return value_integer(vector->integers[entry]);
    case LAYOUT_REAL:
        if (vector->is_integer != NULL && vector->is_integer[entry])
            return value_integer((int64_t)vector->reals[entry]);
        return (Value){.type = TYPE_REAL, .real = vector->reals[entry]};
    case LAYOUT_TEXT:
        return value_text(string_bytes(&vector->strings[entry]), vector->strings[entry].length);
    case LAYOUT_BLOB:
        return value_blob(string_bytes(&vector->strings[entry]), vector->strings[entry].length);
    default:
        return vector->values[entry];
    }
}

static inline Value
vector_value(const Vector *vector, uint32_t row)
{
    return vector_entry_value(vector, vector_entry(vector, row));
}

/* The entries of a dictionary or a constant, as a flat vector. */
static inline Vector
vector_entries(const Vector *vector)
{
    Vector entries = *vector;

    entries.shape = SHAPE_FLAT;
    return entries;
}

size_t vector_buffer_bytes(uint32_t capacity);
Status vector_buffer_init(VectorBuffer *buffer, uint32_t capacity, MemoryContext *memory);
void vector_buffer_free(VectorBuffer *buffer, uint32_t capacity, MemoryContext *memory);
Status vector_buffers_create(VectorBuffer **buffers, uint32_t count, uint32_t capacity,
                             MemoryContext *memory);

/*
 * The functions below return their input, or a view of it, where that will do, and otherwise fill
 * `buffer`, which the input must not lie in. None of them copies the bytes of a long string.
 */

Vector vector_constant(Value value, ConstantBuffer *buffer);
Vector vector_all_null(void);

/* A flat vector in the narrowest layout. As an exception, `values` may be `buffer->values`. */
Vector vector_from_values(const Value *values, uint32_t nrows, VectorBuffer *buffer);

/* The rows from `first` on. */
Vector vector_slice(const Vector *vector, uint32_t first);

/* The listed rows, in any order and with repeats. The shape is kept. */
Vector vector_take(const Vector *vector, const uint32_t *rows, uint32_t nrows,
                   VectorBuffer *buffer);

Vector vector_flatten(const Vector *vector, uint32_t nrows, VectorBuffer *buffer);

/* Flat and in `layout`, which must be able to hold every value: see domain_layout(). */
Vector vector_conform(const Vector *vector, uint32_t nrows, Layout layout, VectorBuffer *buffer);

/* Copy the value's bytes, if it has any, into `memory`. */
Status value_keep(Value *value, MemoryContext *memory);
