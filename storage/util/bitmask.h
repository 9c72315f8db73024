/* Masks of 64 rows or bytes a word, lowest bit first. */
#pragma once

#include "shm/base/compiler.h"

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
