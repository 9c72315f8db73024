/* What every layer asks of the compiler and the processor. */
#pragma once

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NO_INLINE __attribute__((noinline))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define CACHE_LINE_BYTES 64

/* True in test builds, which poison freed memory and verify invariants that cost time. */
#ifdef NDEBUG
#define CHECKING false
#else
#define CHECKING true
#endif

/* Code with AVX2 intrinsics stands inside #if HAVE_AVX2, beside a portable version. */
#if defined(__x86_64__) && !defined(SHEAF_PORTABLE)
#define HAVE_AVX2 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,fma,popcnt")))
#define CPU_HAS_AVX2()                                                   \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && \
     __builtin_cpu_supports("fma"))
#else
#define HAVE_AVX2 0
#define TARGET_AVX2
#define CPU_HAS_AVX2() false
#endif

/*
 * Define the function `name` as the call of an ALWAYS_INLINE loop, compiled once for AVX2 and once
 * for any processor, and chosen at run time:
 *
 *     SIMD_KERNEL(bool, add_constant, (int64_t *out, const int64_t *a, int64_t b, uint32_t n),
 *                 (out, a, b, n), add_loop(out, a, &b, n, true))
 */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and types
#define SIMD_KERNEL(type, name, parameters, arguments, call)  \
    TARGET_AVX2 static type name##_avx2 parameters            \
    {                                                         \
        return call;                                          \
    }                                                         \
    static type name parameters                               \
    {                                                         \
        return CPU_HAS_AVX2() ? name##_avx2 arguments : call; \
    }
// NOLINTEND(bugprone-macro-parentheses)

static inline uint64_t
divide_up(uint64_t dividend, uint64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

static inline size_t
align_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

/* The number of bits that hold every value from 0 to `max`. */
static inline uint32_t
bit_width(uint64_t max)
{
    return max == 0 ? 0 : 64 - (uint32_t)__builtin_clzll(max);
}

static inline uint64_t
next_power_of_two(uint64_t at_least)
{
    return at_least <= 1 ? 1 : (uint64_t)1 << bit_width(at_least - 1);
}

/* The fewest of 0, 1, 2, 4 or 8 bytes that hold every value from 0 to `max`. */
static inline uint32_t
byte_width(uint64_t max)
{
    return max == 0 ? 0 : (uint32_t)next_power_of_two((bit_width(max) + 7) / 8);
}

/* Read an unaligned little-endian integer of 0 to 8 bytes; a constant width makes it one load. */
static ALWAYS_INLINE uint64_t
load_unsigned(const void *from, size_t width_bytes)
{
    uint64_t value = 0;

    memcpy(&value, from, width_bytes);
    return value;
}

static ALWAYS_INLINE void
store_unsigned(void *to, uint64_t value, size_t width_bytes)
{
    memcpy(to, &value, width_bytes);
}
