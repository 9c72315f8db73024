/*
 * A function's result, when its length is not known in advance. A failure to grow is remembered and
 * reported by builder_finish(), so that appending needs no checks.
 */
#pragma once

#include "exec/function/function.h"

typedef struct Builder {
    const FunctionCall *call; /* NULL to build a text for the host program, in its memory */
    char *bytes;
    size_t length, capacity;
    Status status;
    char first_bytes[200];
} Builder;

void builder_init(Builder *builder, const FunctionCall *call);
void builder_append(Builder *builder, const char *bytes, size_t length);
void builder_append_word(Builder *builder, const char *word);

static inline void
builder_append_byte(Builder *builder, char byte)
{
    if (LIKELY(builder->length < builder->capacity))
        builder->bytes[builder->length++] = byte;
    else
        builder_append(builder, (char[]){byte}, 1);
}

/* Insert copies of `byte` at the offset `at`; none if `count` is not positive. */
void builder_insert(Builder *builder, size_t at, char byte, int64_t count);

/* At least `width` bytes, the sign included, padded on the left with '0' or ' '. */
void builder_append_integer(Builder *builder, int64_t integer, uint32_t width, char padding);

Status builder_finish(Builder *builder, ValueType type, Value *result);

/* Finish a text for the host program, which frees it. NULL after a failure. */
char *builder_hand_over(Builder *builder);
