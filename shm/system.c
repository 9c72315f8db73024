/* A file of /proc or /sys that is missing or odd is never an error: it sets no limit. */
#include "shm/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void *
map_or_null(size_t size_bytes, int flags, int fd)
{
    void *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

void *
system_map(size_t size_bytes, size_t alignment)
{
    char *mapped =
        map_or_null(size_bytes + alignment, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

    if (mapped == NULL || alignment == 0)
        return mapped;

    size_t before = align_up((uintptr_t)mapped, alignment) - (uintptr_t)mapped;
    size_t kept = align_up(size_bytes, (size_t)getpagesize());

    if (before > 0)
        munmap(mapped, before);
    munmap(mapped + before + kept, alignment - before);
    return mapped + before;
}

void *
system_map_populated(size_t size_bytes)
{
    return map_or_null(size_bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
}

void *
system_map_hugetlb(size_t size_bytes, size_t page_bytes)
{
    /* Without MAP_NORESERVE, so that a pool which is too small fails here and not at a touch. */
    int size_flag = (int)((bit_width(page_bytes) - 1) << MAP_HUGE_SHIFT);
    void *memory =
        map_or_null(size_bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | size_flag, -1);

    if (memory == NULL)
        return NULL;
    /* Copy-on-write after a fork could find the pool empty. */
    if (madvise(memory, size_bytes, MADV_DONTFORK) == 0 &&
        madvise(memory, page_bytes, MADV_POPULATE_WRITE) == 0)
        return memory;

    int number = errno;

    munmap(memory, size_bytes);
    errno = number;
    return NULL;
}

void *
system_map_posix(size_t size_bytes)
{
    char name[64];
    int number;

    /* The name is gone again before this thread can want another. */
    snprintf(name, sizeof name, "/sheaf.%d.%lx", gettid(), (unsigned long)(uintptr_t)name);
    int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return NULL;
    shm_unlink(name);
    /* ftruncate() would reserve nothing, and a full /dev/shm would be SIGBUS at a touch. */
    do
        number = posix_fallocate(fd, 0, (off_t)size_bytes);
    while (number == EINTR);

    void *memory = number == 0 ? map_or_null(size_bytes, MAP_SHARED | MAP_POPULATE, fd) : NULL;

    if (number == 0)
        number = errno;
    close(fd);
    errno = number;
    return memory;
}

/* The start of a file as a string, which is empty if it cannot be read. */
static char *
read_start(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, capacity - 1);

    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return text;
}

/* The first number in a file, or the second. */
static size_t
read_number(const char *directory, const char *name, bool second, size_t otherwise)
{
    char path[PATH_MAX];
    char text[32];
    char *end;

    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path)
        return otherwise;

    size_t number = strtoull(read_start(path, text, sizeof text), &end, 10);

    if (second && end > text)
        return strtoull(end, NULL, 10);
    return end > text ? number : otherwise;
}

/* One resource's limit in a cgroup's directory, of version 1 or 2; SIZE_MAX for none. */
typedef size_t (*LimitReader)(const char *directory, bool is_v2);

static size_t
read_memory_limit(const char *directory, bool is_v2)
{
    return read_number(directory, is_v2 ? "memory.max" : "memory.limit_in_bytes", false, SIZE_MAX);
}

static size_t
read_core_limit(const char *directory, bool is_v2)
{
    size_t quota = read_number(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", false, SIZE_MAX);

    if (quota == SIZE_MAX) /* which is also how -1 reads */
        return SIZE_MAX;

    size_t period = read_number(directory, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2, 0);

    return period > 0 ? divide_up(quota, period) : SIZE_MAX;
}

/* An ancestor's limit binds too, and in a container only the mount's root may exist. */
static size_t
least_up_to_root(const char *mount, const char *controller, char *group, LimitReader read_limit)
{
    size_t least = SIZE_MAX;
    char directory[PATH_MAX];

    if (strcmp(group, "/") == 0)
        group[0] = '\0';
    for (;;) {
        snprintf(directory, sizeof directory, "%s/%s%s", mount, controller, group);

        size_t limit = read_limit(directory, controller[0] == '\0');
        char *slash = strrchr(group, '/');

        least = MIN(least, limit);
        if (slash == NULL)
            return least;
        *slash = '\0';
    }
}

static bool
list_has(char *list, const char *wanted)
{
    for (const char *item; (item = strsep(&list, ",")) != NULL;)
        if (strcmp(item, wanted) == 0)
            return true;
    return false;
}

static size_t
cgroup_limit(const Cgroups *cgroups, const char *controller, LimitReader read_limit)
{
    char text[4096];
    char *rest = read_start(cgroups->membership, text, sizeof text);
    char *unified = NULL;

    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        strsep(&line, ":");

        char *controllers = strsep(&line, ":");

        if (line != NULL && controllers[0] == '\0')
            unified = line;
        else if (line != NULL && list_has(controllers, controller))
            return least_up_to_root(cgroups->mount, controller, line, read_limit);
    }
    return unified != NULL ? least_up_to_root(cgroups->mount, "", unified, read_limit) : SIZE_MAX;
}

size_t
system_memory_bytes(const Cgroups *cgroups)
{
    size_t ram = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    size_t granted = cgroup_limit(cgroups, "memory", read_memory_limit);
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};

    /* The main region, the lasting extents and the host program each need addresses. */
    getrlimit(RLIMIT_AS, &address_space);
    return MIN(MIN(ram, granted), address_space.rlim_cur / 3);
}

size_t
system_usable_cores(const Cgroups *cgroups)
{
    cpu_set_t allowed;
    size_t granted = cgroup_limit(cgroups, "cpu", read_core_limit);
    long ncores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);

    return MAX(MIN((size_t)ncores, granted), 1);
}

/* The bytes of a line such as "Rss:  16 kB", or 0 if it has another name. */
static size_t
field_bytes(const char *line, const char *name)
{
    size_t length = strlen(name);

    return strncmp(line, name, length) == 0 ? strtoull(line + length, NULL, 10) * KIB : 0;
}

size_t
system_hugetlb_page_bytes(void)
{
    char text[4096];
    const char *line = strstr(read_start("/proc/meminfo", text, sizeof text), "Hugepagesize:");

    return line != NULL ? field_bytes(line, "Hugepagesize:") : HUGE_PAGE_BYTES;
}

size_t
system_hugetlb_free_bytes(size_t page_bytes)
{
    char pool[80];

    snprintf(pool, sizeof pool, "/sys/kernel/mm/hugepages/hugepages-%zukB", page_bytes / KIB);

    size_t nfree = read_number(pool, "free_hugepages", false, 0);
    size_t npromised = read_number(pool, "resv_hugepages", false, 0);

    return (nfree - MIN(nfree, npromised)) * page_bytes;
}

bool
system_has_transparent_pages(void)
{
    char text[64];

    read_start("/sys/kernel/mm/transparent_hugepage/enabled", text, sizeof text);
    return text[0] != '\0' && strstr(text, "[never]") == NULL;
}

Residency
system_residency(const void *base, size_t size_bytes)
{
    FILE *smaps = fopen("/proc/self/smaps", "re");
    Residency residency = {0};
    bool inside = false;
    char line[PATH_MAX + 128];

    if (smaps == NULL)
        return residency;
    while (fgets(line, sizeof line, smaps) != NULL) {
        char *after;
        uintptr_t start = strtoull(line, &after, 16);

        if (*after == '-') {
            if (start >= (uintptr_t)base + size_bytes)
                break;
            inside = strtoull(after + 1, NULL, 16) > (uintptr_t)base;
        } else if (inside) {
            size_t hugetlb_bytes = field_bytes(line, "Private_Hugetlb:");

            residency.resident_bytes += hugetlb_bytes + field_bytes(line, "Rss:");
            residency.huge_bytes += hugetlb_bytes + field_bytes(line, "AnonHugePages:");
        }
    }
    fclose(smaps);
    return residency;
}

uint64_t
system_page_faults(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_minflt + (uint64_t)usage.ru_majflt;
}

void
system_tune_malloc(size_t threshold_bytes)
{
    /* Never below glibc's own starting point, where every small segment would be a mapping. */
    int threshold = (int)MIN(MAX(threshold_bytes, 128 * KIB), (size_t)INT_MAX);

    /* Setting one threshold freezes the other, so both are set; glibc documents 32 MiB at most. */
    mallopt(M_TRIM_THRESHOLD, threshold);
    mallopt(M_MMAP_THRESHOLD, MIN(threshold, (int)(32 * MIB)));
    /* Other threads' heaps, of 64 MiB each, heed only the padding. */
    mallopt(M_TOP_PAD, MIN(threshold, (int)(64 * MIB)));
    malloc_trim((size_t)threshold);
}

void *
system_resize(void *memory, size_t size_bytes)
{
    return realloc(memory, size_bytes);
}

char *
system_copy_text(const char *text)
{
    return strdup(text);
}

void
system_free(void *memory)
{
    free(memory);
}
