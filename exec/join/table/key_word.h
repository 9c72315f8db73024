/*
 * A join sees every key as one 64-bit word.
 *
 * If the build side's keys are integers whose ranges fit in 64 bits together, the word is those
 * integers packed, and equal words are equal keys. Otherwise it is their hash, and the keys of rows
 * with equal words still have to be compared.
 */
#pragma once

#include "exec/expr/evaluator.h"
#include "exec/plan.h"

#define WORD_BYTES 8

/* One key of an exact word: its distance from `min`, at most `span`, shifted left. */
typedef struct JoinKeyPart {
    int64_t min;
    uint64_t span;
    uint32_t shift;
    bool nulls_equal;
} JoinKeyPart;

typedef struct JoinKeyCodec {
    uint32_t nparts;
    JoinKeyPart *parts;
    bool is_exact;
    uint64_t max_word;
    uint64_t seed;
} JoinKeyCodec;

/* One thread's keys of one batch. */
typedef struct JoinWords {
    EvaluatorList values;
    uint64_t *words;
    uint8_t *can_match;   /* 0 for a NULL, or a value that no build row can have */
    VectorBuffer scratch; /* holds nothing between calls, so cell_scatter() may be lent it */
} JoinWords;

Status key_codec_init(JoinKeyCodec *codec, const JoinPlan *plan, const Domain *build_keys,
                      const Query *query, MemoryContext *memory);

/* One of the integers in an exact word, less the part's minimum. */
static inline uint64_t
key_part_of(const JoinKeyPart *part, uint64_t word)
{
    return part->span == 0 ? 0 : word >> part->shift & UINT64_MAX >> __builtin_clzll(part->span);
}

Status key_words_open(JoinWords *words, const Scope *scope, const ExprList *keys,
                      MemoryContext *memory);
void key_words_encode(JoinWords *words, const JoinKeyCodec *codec, const Vector *keys,
                      uint32_t nrows);
