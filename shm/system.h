/* What the memory layer asks of Linux and glibc. */
#pragma once

#include "shm/compiler.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* The size of a transparent huge page on x86-64, and on arm64 with 4 kB pages. */
#define HUGE_PAGE_BYTES (2 * MIB)

/* These return NULL and set errno on failure; munmap() undoes them. */

/* Private and untouched. `alignment` is 0 or a power of two above the size of a page. */
void *system_map(size_t size_bytes, size_t alignment);
void *system_map_populated(size_t size_bytes);
void *system_map_hugetlb(size_t size_bytes, size_t page_bytes);
void *system_map_posix(size_t size_bytes);

/* Where to learn of this process's cgroups, version 1 or 2. Tests have made-up ones. */
typedef struct Cgroups {
    const char *membership;
    const char *mount;
} Cgroups;

#define OWN_CGROUPS (&(Cgroups){"/proc/self/cgroup", "/sys/fs/cgroup"})

/* The least of RAM, the cgroups' limits, and a share of the address space. */
size_t system_memory_bytes(const Cgroups *cgroups);
size_t system_usable_cores(const Cgroups *cgroups);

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

/* Have glibc keep this much freed memory, on every thread. It is for the process, and for good. */
void system_tune_malloc(size_t threshold_bytes);

/* For what the host program keeps, and so cannot be in a database's budget. */
void *system_resize(void *memory, size_t size_bytes); /* as realloc() */
char *system_copy_text(const char *text);
void system_free(void *memory);
