/* Test builds fill memory that nobody should read, and tell AddressSanitizer who owns what. */
#pragma once

#include "shm/base/compiler.h"

#if defined(__SANITIZE_ADDRESS__)
#define HAVE_ASAN 1
#elif defined(__has_feature)
#define HAVE_ASAN __has_feature(address_sanitizer)
#else
#define HAVE_ASAN 0
#endif

#if HAVE_ASAN
#include <sanitizer/asan_interface.h>
#define FORBID_ACCESS(memory, size_bytes) __asan_poison_memory_region(memory, size_bytes)
#define ALLOW_ACCESS(memory, size_bytes) __asan_unpoison_memory_region(memory, size_bytes)
#else
#define FORBID_ACCESS(memory, size_bytes) ((void)(memory), (void)(size_bytes))
#define ALLOW_ACCESS(memory, size_bytes) ((void)(memory), (void)(size_bytes))
#endif

#define POISON_BYTE 0xDB

/* Filling the whole of a huge segment would slow the tests and find nothing more. */
#ifdef __SANITIZE_THREAD__
#define POISON_MAX_BYTES KIB
#else
#define POISON_MAX_BYTES MIB
#endif

/* The memory may be used, but holds nothing. */
static inline void
poison_dirty(void *memory, size_t size_bytes)
{
    ALLOW_ACCESS(memory, size_bytes);
    if (CHECKING)
        memset(memory, POISON_BYTE, MIN(size_bytes, POISON_MAX_BYTES));
}

static inline void
poison_freed(void *memory, size_t size_bytes)
{
    poison_dirty(memory, size_bytes);
    FORBID_ACCESS(memory, size_bytes);
}
