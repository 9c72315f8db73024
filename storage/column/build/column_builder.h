/*
 * Building one column's segments. Rows are staged in the narrowest layout that holds those seen so
 * far, and staged afresh if one comes that does not fit; when the group ends they are packed into a
 * payload of the exact size. The staging arrays are used again, so they stay in the cache.
 */
#pragma once

#include "storage/column/build/dictionary_builder.h"
#include "storage/column/column_segment.h"
#include "storage/util/byte_buffer.h"

/* The most rows that are added at once, and the capacity of the buffers for them. */
#define BUILDER_STEP_ROWS 1024

/* What a value takes while it is staged, beside a string's bytes: a word and two marks. */
#define STAGED_VALUE_BYTES (sizeof(int64_t) + 2)

/* A segment in the making. Its words are 8 bytes wide, or 4 if they are codes. */
typedef struct Staging {
    Layout layout;
    bool coded;
    bool has_nulls, has_flags; /* until then, these arrays are not kept up */
    uint32_t nrows, capacity;
    int64_t *words; /* one more than `capacity` */
    uint8_t *nulls, *flags;
    ByteBuffer strings;
} Staging;

/* What the columns of one row group's builder have in common. */
typedef struct ColumnLimits {
    uint32_t max_rows;                        /* that are expected in a segment */
    size_t dictionary_bytes;                  /* for all that is in the dictionaries' context */
    uint32_t ndictionaries, max_dictionaries; /* the columns that have begun one, and that may */
    bool is_whole_table;                      /* the table has no rows but those being added */
} ColumnLimits;

typedef struct ColumnBuilder {
    MemoryContext *memory;
    VectorBuffer *scratch; /* two, which builders may share */
    ColumnLimits *limits;
    Staging staged;
    Domain domain; /* covers the staged rows */

    DictionaryBuilder dictionary;
    bool gave_up_coding;
    uint64_t nunsealed; /* rows of coded segments that lack their dictionary */
    /* The dictionary of the last early seal, which serves again unless entries have come since. */
    Dictionary *sealed;
    uint32_t *renumbering;
} ColumnBuilder;

Status column_builder_add(ColumnBuilder *builder, const Vector *vector, uint32_t nrows);

size_t column_builder_staged_bytes(const ColumnBuilder *builder);

/* A coded segment lacks its dictionary until column_segment_renumber(). */
Status column_builder_flush(ColumnBuilder *builder, bool is_last, ColumnSegment *segment);

/* Give a segment its dictionary, in which code c is renumbering[c]. */
Status column_segment_renumber(Dsm *dsm, ColumnSegment *segment, Dictionary *dictionary,
                               const uint32_t *renumbering);
