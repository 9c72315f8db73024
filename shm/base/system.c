/*
 * Mapping memory, and reading the machine's limits from /proc and /sys. A file there that is
 * missing or odd is never an error: it sets no limit.
 */
#include "shm/base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The value of vm.overcommit_memory under which every writable mapping is charged in full. */
#define OVERCOMMIT_NEVER 2

static void *
map_or_null(size_t size_bytes, int flags, int fd)
{
    void *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

/* Undo a mapping whose next step failed, and keep that step's errno. */
static void *
abandon(void *memory, size_t size_bytes)
{
    int number = errno;

    munmap(memory, size_bytes);
    errno = number;
    return NULL;
}

void *
system_reserve(size_t size_bytes, size_t alignment)
{
    char *mapped = mmap(NULL, size_bytes + alignment, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (mapped == MAP_FAILED)
        return NULL;
    /*
     * Only locked memory refuses this advice, so the host has called mlockall(MCL_FUTURE). Each
     * page is then locked at its first touch, because otherwise a commit would fault all of them
     * in.
     */
    if (madvise(mapped, 1, MADV_DONTNEED) != 0)
        mlock2(mapped, size_bytes + alignment, MLOCK_ONFAULT);
    if (alignment == 0)
        return mapped;

    size_t before = align_up((uintptr_t)mapped, alignment) - (uintptr_t)mapped;
    size_t kept = align_up(size_bytes, (size_t)getpagesize());

    if (before > 0)
        munmap(mapped, before);
    munmap(mapped + before + kept, alignment - before);
    return mapped + before;
}

bool
system_commit(void *memory, size_t size_bytes)
{
    return mprotect(memory, size_bytes, PROT_READ | PROT_WRITE) == 0;
}

void *
system_map(size_t size_bytes, size_t alignment)
{
    void *memory = system_reserve(size_bytes, alignment);

    if (memory == NULL || system_commit(memory, size_bytes))
        return memory;
    return abandon(memory, size_bytes);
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
    return abandon(memory, size_bytes);
}

void *
system_map_posix(size_t size_bytes)
{
    char name[64];
    struct rlimit limit;
    int number;

    /* The object is a file, and growing one past this limit would raise SIGXFSZ in the host. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_bytes > limit.rlim_cur) {
        errno = EFBIG;
        return NULL;
    }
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
read_start(const char *directory, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", directory, name) < (int)sizeof path;
    int fd = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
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
    char text[32];
    char *end;
    size_t number = strtoull(read_start(directory, name, text, sizeof text), &end, 10);

    if (second && end > text)
        return strtoull(end, NULL, 10);
    return end > text ? number : otherwise;
}

/* The bytes of a line such as "Rss:  16 kB", or 0 if it has another name. */
static size_t
field_bytes(const char *line, const char *name)
{
    size_t length = strlen(name);

    return strncmp(line, name, length) == 0 ? strtoull(line + length, NULL, 10) * KIB : 0;
}

static size_t
read_meminfo(const char *root, const char *name, size_t otherwise)
{
    char text[4096];
    const char *line = strstr(read_start(root, "proc/meminfo", text, sizeof text), name);

    return line != NULL ? field_bytes(line, name) : otherwise;
}

/* One resource's limit in a cgroup's directory, of version 1 or 2; SIZE_MAX for none. */
typedef size_t (*LimitReader)(const char *directory, bool is_v2);

static size_t
read_memory_limit(const char *directory, bool is_v2)
{
    if (!is_v2)
        return read_number(directory, "memory.limit_in_bytes", false, SIZE_MAX);

    size_t kills_bytes = read_number(directory, "memory.max", false, SIZE_MAX);
    size_t throttles_bytes = read_number(directory, "memory.high", false, SIZE_MAX);

    return MIN(kills_bytes, throttles_bytes);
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

/*
 * The least limit of a group and its ancestors. A container may have an ancestor mounted in place
 * of the whole tree: the group /docker/x/job is then the folder job. So leading names are dropped
 * until the rest exists.
 */
static size_t
least_up_to_root(const char *root, const char *controller, char *group, LimitReader read_limit)
{
    size_t least = SIZE_MAX;
    bool was_found = false;

    for (;;) {
        char directory[PATH_MAX];

        snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root, controller, group);
        was_found = was_found || access(directory, F_OK) == 0;
        if (was_found) {
            size_t limit = read_limit(directory, controller[0] == '\0');

            least = MIN(least, limit);
        }
        if (group[0] != '/')
            return least;
        if (was_found)
            *strrchr(group, '/') = '\0';
        else
            group = strchrnul(group + 1, '/');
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
cgroup_limit(const char *root, const char *controller, LimitReader read_limit)
{
    char text[4096];
    char *rest = read_start(root, "proc/self/cgroup", text, sizeof text);
    char *unified = NULL;

    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        strsep(&line, ":");

        char *controllers = strsep(&line, ":");

        if (line != NULL && controllers[0] == '\0')
            unified = line;
        else if (line != NULL && list_has(controllers, controller))
            return least_up_to_root(root, controller, line, read_limit);
    }
    return unified != NULL ? least_up_to_root(root, "", unified, read_limit) : SIZE_MAX;
}

/* These limits count what is mapped, whether or not it is resident. */
static size_t
mappable_bytes(const char *root)
{
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = addresses;
    size_t mode = read_number(root, "proc/sys/vm/overcommit_memory", false, 0);
    size_t commit_bytes =
        mode == OVERCOMMIT_NEVER ? read_meminfo(root, "CommitLimit:", SIZE_MAX) : SIZE_MAX;

    getrlimit(RLIMIT_AS, &addresses);
    getrlimit(RLIMIT_DATA, &data);
    return MIN(MIN(addresses.rlim_cur, data.rlim_cur), commit_bytes);
}

size_t
system_memory_bytes(const char *root)
{
    size_t ram = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    size_t granted = cgroup_limit(root, "memory", read_memory_limit);
    /* The main region, the lasting extents and the host program each map their own. */
    size_t share = mappable_bytes(root) / 3;

    return MIN(MIN(ram, granted), share);
}

size_t
system_usable_cores(const char *root)
{
    cpu_set_t allowed;
    size_t granted = cgroup_limit(root, "cpu", read_core_limit);
    long ncores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);

    return MAX(MIN((size_t)ncores, granted), 1);
}

size_t
system_transparent_page_bytes(const char *root)
{
    return read_number(root, "sys/kernel/mm/transparent_hugepage/hpage_pmd_size", false,
                       HUGE_PAGE_BYTES);
}

size_t
system_hugetlb_page_bytes(void)
{
    return read_meminfo(SYSTEM_ROOT, "Hugepagesize:", HUGE_PAGE_BYTES);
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

    read_start("/sys/kernel/mm/transparent_hugepage", "enabled", text, sizeof text);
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

#ifdef __GLIBC__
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
#else
void
system_tune_malloc(size_t threshold_bytes)
{
    (void)threshold_bytes;
}
#endif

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
