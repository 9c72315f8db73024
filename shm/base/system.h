/* What the memory layer asks of Linux and the C library. */
#pragma once

#include "shm/base/compiler.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

/* The only transparent huge page that regions ask for: x86-64's, and arm64's with 4 kB pages. */
#define HUGE_PAGE_BYTES (2 * MIB)

/* These return NULL and set errno on failure; munmap() undoes them. */

/*
 * Addresses alone, which count against no limit but `ulimit -v` until system_commit() makes a part
 * usable. `alignment` is 0 or a power of two above the size of a page.
 */
void *system_reserve(size_t size_bytes, size_t alignment);
bool system_commit(void *memory, size_t size_bytes);

/* Both steps at once. The memory is private and untouched. */
void *system_map(size_t size_bytes, size_t alignment);
void *system_map_populated(size_t size_bytes);
void *system_map_hugetlb(size_t size_bytes, size_t page_bytes);
void *system_map_posix(size_t size_bytes);

/* The folder that holds proc/ and sys/. Tests pass one with made-up files. */
#define SYSTEM_ROOT ""

/* The least of RAM, the cgroups' limits, and a share of each limit on what may be mapped. */
size_t system_memory_bytes(const char *root);
size_t system_usable_cores(const char *root);
size_t system_transparent_page_bytes(const char *root);

/* The kernel's default size for MAP_HUGETLB, and how much of a size's pool can still be had. */
size_t system_hugetlb_page_bytes(void);
size_t system_hugetlb_free_bytes(size_t page_bytes);

/* Whether advising a transparent huge page can get one. */
bool system_has_transparent_pages(void);

typedef struct Residency {
    size_t resident_bytes;
    size_t huge_bytes; /* the part of that on huge pages of either kind */
} Residency;

/* What the kernel says of a mapping. This takes a millisecond or more. */
Residency system_residency(const void *base, size_t size_bytes);

/* Of the whole process, so far. */
uint64_t system_page_faults(void);

/*
 * Have glibc keep this much freed memory, on every thread. It is for the process, and for good.
 * With another C library this does nothing.
 */
void system_tune_malloc(size_t threshold_bytes);

/* For what the host program keeps, and so cannot be in a database's budget. */
void *system_resize(void *memory, size_t size_bytes); /* as realloc() */
char *system_copy_text(const char *text);
void system_free(void *memory);
