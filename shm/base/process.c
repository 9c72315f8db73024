/* The handlers of fork(), and their state, which alone in the library is the whole process's. */
#include "shm/base/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

/* The kernel's default for fs.nr_open. */
#define MAX_DESCRIPTORS (1 << 20)

uint32_t process_nforks;

static pthread_once_t watch_once = PTHREAD_ONCE_INIT;
static bool is_watching;

/* The thread that forks holds this meanwhile. It guards the set of our descriptors. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t descriptor_bits[MAX_DESCRIPTORS / 8];
static int descriptors_end;

void
process_defer_forks(void)
{
    pthread_mutex_lock(&fork_lock);
}

void
process_allow_forks(void)
{
    pthread_mutex_unlock(&fork_lock);
}

static int
close_descriptor(int fd)
{
    descriptor_bits[fd / 8] &= ~(1 << fd % 8);
    return close(fd);
}

static void
start_child(void)
{
    process_nforks++;
    for (int fd = 0; fd < descriptors_end; fd++) {
        if (descriptor_bits[fd / 8] >> fd % 8 & 1)
            close_descriptor(fd);
    }
    process_allow_forks();
}

static void
start_watching(void)
{
    is_watching = pthread_atfork(process_defer_forks, process_allow_forks, start_child) == 0;
}

bool
process_watch_forks(void)
{
    pthread_once(&watch_once, start_watching);
    return is_watching;
}

/* If the program has closed its standard output, what it prints must not land in our file. */
static int
open_above_standard_streams(const char *path, int flags, mode_t mode)
{
    int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, mode), moved;

    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

int
process_open(const char *path, int flags, mode_t mode)
{
    process_defer_forks();
    int fd = open_above_standard_streams(path, flags, mode);

    if (fd >= MAX_DESCRIPTORS) {
        close(fd);
        fd = -1;
        errno = EMFILE;
    } else if (fd >= 0) {
        descriptor_bits[fd / 8] |= 1 << fd % 8;
        descriptors_end = MAX(descriptors_end, fd + 1);
    }
    process_allow_forks();
    return fd;
}

int
process_close(int fd)
{
    process_defer_forks();
    int result = close_descriptor(fd);

    process_allow_forks();
    return result;
}

void *
process_load_library(const char *name, int flags)
{
    process_defer_forks();
    void *library = dlopen(name, RTLD_LAZY | flags);

    process_allow_forks();
    return library;
}

bool
process_find_calls(void *library, const char *names, void *calls)
{
    if (library == NULL)
        return false;
    for (const char *name = names; *name != '\0'; name += strlen(name) + 1) {
        void *call = dlsym(library, name);

        if (call == NULL)
            return false;
        calls = mempcpy(calls, &call, sizeof call);
    }
    return true;
}
