/* The bounds of a thread's stack, which grows downward on every machine that sheaf runs on. */
#include "shm/base/stack.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct StackBounds {
    bool was_asked;
    void *lowest;
    size_t size_bytes; /* 0 if unknown */
} StackBounds;

/* Kept, because for the main thread glibc has to read /proc/self/maps. */
static _Thread_local StackBounds bounds;

#ifdef __GLIBC__
#define REPORTS_MAIN_STACK_LIMIT true
#else
#define REPORTS_MAIN_STACK_LIMIT false /* musl reports how far that stack has grown so far */
#endif

static void
find_bounds(void)
{
    pthread_attr_t attributes;
    struct rlimit limit;

    bounds.was_asked = true;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size_bytes);
    pthread_attr_destroy(&attributes);
    if (!REPORTS_MAIN_STACK_LIMIT && gettid() == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
        char *top = (char *)bounds.lowest + bounds.size_bytes;

        /* The program's arguments lie above the top, and may take a quarter of the limit. */
        bounds.size_bytes = MIN(limit.rlim_cur, GIB) / 4 * 3;
        bounds.lowest = top - bounds.size_bytes;
    }
}

size_t
stack_room_bytes(void)
{
    if (!bounds.was_asked)
        find_bounds();

    size_t room_bytes = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bounds.lowest;

    return room_bytes < bounds.size_bytes ? room_bytes : SIZE_MAX;
}
