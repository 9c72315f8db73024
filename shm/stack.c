/* The bounds of a thread's stack, which grows downward on every machine that sheaf runs on. */
#include "shm/stack.h"

#include <pthread.h>

typedef struct StackBounds {
    bool was_asked;
    void *lowest;
    size_t size_bytes; /* 0 if unknown */
} StackBounds;

/* Kept, because for the main thread glibc has to read /proc/self/maps. */
static _Thread_local StackBounds bounds;

size_t
stack_room_bytes(void)
{
    pthread_attr_t attributes;

    if (!bounds.was_asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size_bytes);
        pthread_attr_destroy(&attributes);
    }
    bounds.was_asked = true;
    size_t room_bytes = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bounds.lowest;

    return room_bytes < bounds.size_bytes ? room_bytes : SIZE_MAX;
}
