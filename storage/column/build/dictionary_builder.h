/*
 * Building a dictionary. Each worker codes its rows as they arrive, in the order it first saw each
 * value, and keeps its entries from group to group. At the end the workers' entries are merged and
 * sorted, and the codes are rewritten.
 */
#pragma once

#include "storage/column/dictionary.h"

/* Zeroed memory with a context and a layout (REAL, TEXT or BLOB) is an empty builder. */
typedef struct DictionaryBuilder {
    MemoryContext *memory; /* an aset */
    Layout layout;
    Domain domain;
    uint64_t nrows; /* coded so far */

    String *entries; /* a number is spelt as its double and a byte that says "is an integer" */
    uint32_t nentries;
    uint32_t null_code; /* plus one; 0 until a NULL comes */
    MemoryContext *bytes;

    uint32_t *slots; /* some bits of the hash above the code plus one */
    uint32_t nslots;

    /* For input that is coded itself: our code, plus one, for each of its entries seen so far. */
    uint64_t source_id;
    uint32_t *translation;
    uint32_t translation_capacity;
} DictionaryBuilder;

/* The vector is in the builder's layout. */
Status dictionary_encode(DictionaryBuilder *builder, const Vector *vector, uint32_t nrows,
                         uint32_t *codes);

/* Whether the rows so far suggest few enough distinct values to go on. */
bool dictionary_is_promising(const DictionaryBuilder *builder);

size_t dictionary_builder_bytes(const DictionaryBuilder *builder);

Value dictionary_value(const DictionaryBuilder *builder, uint32_t code);

/*
 * Merge builders of one layout. Code c of builder i becomes renumbering[i][c], which like all else
 * that this needs is taken from `memory`. `*dictionary` is the caller's to release even if it
 * fails.
 */
Status dictionary_finish(DictionaryBuilder *const *builders, uint32_t nbuilders,
                         MemoryContext *memory, uint32_t **renumbering, Dictionary **dictionary);
