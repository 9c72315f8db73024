/*
 * What the library does about fork().
 *
 * A child has a copy of every database, but none of its workers, and its locks in whatever state
 * they were. So a database notes the identity of its process, and the child leaves the copy alone.
 *
 * The child also gets the descriptors. A lock on a file lasts as long as any copy of the descriptor
 * does, and so do the room of a spill file and the end of a pipe. A child therefore closes ours
 * before fork() returns.
 */
#pragma once

#include "shm/base/compiler.h"

#include <sys/types.h>

/* Only a new child writes this, while it has one thread. */
extern uint32_t process_nforks;

/* It differs from that of every ancestor. Unlike getpid(), it is cheap enough for every call. */
static inline uint32_t
process_identity(void)
{
    return process_nforks;
}

/* Call this before the rest. False if there was no memory for it. */
bool process_watch_forks(void);

/* Around a call that holds a lock of the C library's which a child would find taken for good. */
void process_defer_forks(void);
void process_allow_forks(void);

/*
 * As open() and close(), for a descriptor that no child keeps, and that is never that of a standard
 * stream. A fork() waits meanwhile, so the open must not block.
 */
int process_open(const char *path, int flags, mode_t mode);
int process_close(int fd); /* never close() one: a child would close whatever took its number */

/* As dlopen(), with lazy binding. A fork() waits meanwhile, lest a child find half a library. */
void *process_load_library(const char *name, int flags);

/*
 * Fill a struct of pointers to functions from a library. `names` has the name of each member's
 * function, followed by a NUL. False if `library` is NULL or lacks one; dlerror() then says why.
 */
bool process_find_calls(void *library, const char *names, void *calls);
