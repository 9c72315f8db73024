/* Masks of 64 rows or bytes a word, lowest bit first. */
#pragma once

#include "shm/base/compiler.h"

#if HAVE_AVX2
#include <immintrin.h>
#endif

/* How many entries beyond the last bitmask_list() may scribble on. */
#define BITMASK_LIST_SLACK 8

/* The lowest `count` bits, which may be all 64 or more. */
static inline uint64_t
bitmask_below(uint64_t count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/*
 * Write `base` plus the number of each set bit, and return how many there are. Going by eights
 * saves most of the mispredictions of a loop that ends at the last bit (Langdale and Lemire,
 * "Parsing Gigabytes of JSON per Second", 2019).
 */
static ALWAYS_INLINE uint32_t
bitmask_list(uint64_t bits, uint32_t base, uint32_t *list)
{
    uint32_t count = (uint32_t)__builtin_popcountll(bits);

    for (uint32_t done = 0; done < count; done += 8) {
#pragma GCC unroll 8
        for (uint32_t i = 0; i < 8; i++) {
            /* The volatile store keeps GCC from packing these into a vector, which is slower. */
            ((volatile uint32_t *)list + done)[i] =
                base + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
            bits &= bits - 1;
        }
    }
    return count;
}

/* For each byte, the numbers of its set bits, one a byte. PEXT is far slower on some processors. */
extern const uint64_t bitmask_places[256];

#if HAVE_AVX2
/* As bitmask_list() for eight bits, without a branch. */
TARGET_AVX2 static inline uint32_t
bitmask_list_byte_avx2(uint32_t bits, uint32_t base, uint32_t *list)
{
    __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&bitmask_places[bits]));

    _mm256_storeu_si256((__m256i *)list, _mm256_add_epi32(places, _mm256_set1_epi32((int)base)));
    return (uint32_t)__builtin_popcount(bits);
}

/* As bitmask_list(), and quicker where about one bit in eight is set. */
TARGET_AVX2 static inline uint32_t
bitmask_list_avx2(uint64_t bits, uint32_t base, uint32_t *list)
{
    __m256i bases = _mm256_set1_epi32((int)base);
    uint32_t *to = list;

#pragma GCC unroll 8
    for (uint32_t i = 0; i < 8; i++, bits >>= 8) {
        __m128i places = _mm_loadl_epi64((const __m128i *)&bitmask_places[bits & 0xff]);

        _mm256_storeu_si256((__m256i *)to, _mm256_add_epi32(_mm256_cvtepu8_epi32(places), bases));
        to += __builtin_popcountll(bits & 0xff);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    }
    return (uint32_t)(to - list);
}
#else
#define bitmask_list_avx2 bitmask_list
#endif
