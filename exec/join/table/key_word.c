/* Turning the keys of a batch into words. */
#include "exec/join/table/key_word.h"

#include "storage/vector/hash.h"

Status
key_codec_init(JoinKeyCodec *codec, const JoinPlan *plan, const Domain *build_keys,
               const Query *query, MemoryContext *memory)
{
    uint32_t nbits = 0;

    *codec = (JoinKeyCodec){.nparts = plan->nkeys, .is_exact = true, .seed = query->hash_seed};
    TRY_NEW_ARRAY(codec->parts, plan->nkeys, memory);
    for (uint32_t i = 0; i < plan->nkeys; i++) {
        Domain domain = build_keys[i];
        JoinKeyPart *part = &codec->parts[i];

        *part =
            (JoinKeyPart){domain.min, domain_span(domain), nbits % 64, plan->keys[i].nulls_equal};
        nbits += bit_width(part->span);
        codec->max_word |= part->span << part->shift;
        codec->is_exact &= nbits <= 64 && domain_within(domain, MAY_BE_INTEGER) &&
                           !(part->nulls_equal && (domain.types & MAY_BE_NULL));
    }
    if (codec->is_exact && plan->nkeys > 0)
        codec->is_exact = query_takes_path(query, FAST_PACKED_JOIN_KEYS);
    if (!codec->is_exact)
        codec->max_word = UINT64_MAX;
    return STATUS_OK;
}

Status
key_words_open(JoinWords *words, const Scope *scope, const ExprList *keys, MemoryContext *memory)
{
    uint32_t capacity = scope->query->settings.vector_size;

    TRY(evaluator_list_open(scope, keys, memory, &words->values));
    TRY_NEW_DIRTY(words->words, capacity, memory);
    TRY_NEW_DIRTY(words->can_match, capacity, memory);
    return vector_buffer_init(&words->scratch, capacity, memory);
}

static ALWAYS_INLINE void
pack_loop(JoinKeyPart part, const int64_t *keys, uint32_t nrows, bool is_first,
          uint64_t *restrict words, uint8_t *restrict can_match)
{
    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t distance = (uint64_t)keys[i] - (uint64_t)part.min;

        words[i] = (is_first ? 0 : words[i]) | distance << part.shift;
        can_match[i] &= distance <= part.span;
    }
}

SIMD_KERNEL(void, pack_integers,
            (JoinKeyPart part, const int64_t *keys, uint32_t nrows, bool is_first, JoinWords *out),
            (part, keys, nrows, is_first, out),
            pack_loop(part, keys, nrows, is_first, out->words, out->can_match))

/* The probe side may hold anything. A REAL matches the integer that it equals. */
static const int64_t *
integers_of(const Vector *key, uint32_t nrows, JoinWords *words)
{
    int64_t *integers = words->scratch.integers;

    if (key->layout == LAYOUT_INTEGER)
        return vector_flatten(key, nrows, &words->scratch).integers;
    for (uint32_t i = 0; i < nrows; i++) {
        Value value = vector_value(key, i);

        integers[i] = value.type == TYPE_INTEGER ? value.integer : 0;
        words->can_match[i] &=
            value.type == TYPE_INTEGER ||
            (value.type == TYPE_REAL && real_is_integer(value.real, &integers[i]));
    }
    return integers;
}

static void
reject_nulls(Vector key, uint32_t nrows, uint8_t *restrict can_match)
{
    if (key.layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < nrows; i++)
            can_match[i] &= key.values[vector_entry(&key, i)].type != TYPE_NULL;
    } else if (key.nulls != NULL) {
        for (uint32_t i = 0; i < nrows; i++)
            can_match[i] &= !key.nulls[vector_entry(&key, i)];
    }
}

void
key_words_encode(JoinWords *words, const JoinKeyCodec *codec, const Vector *keys, uint32_t nrows)
{
    memset(words->can_match, 1, nrows);
    for (uint32_t i = 0; i < codec->nparts; i++) {
        if (codec->is_exact || !codec->parts[i].nulls_equal)
            reject_nulls(keys[i], nrows, words->can_match);
        if (codec->is_exact)
            pack_integers(codec->parts[i], integers_of(&keys[i], nrows, words), nrows, i == 0,
                          words);
    }
    if (!codec->is_exact || codec->nparts == 0)
        hash_vectors(keys, codec->nparts, nrows, codec->seed, words->words);
}
