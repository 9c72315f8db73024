/* How much stack the calling thread has left, so that deep recursion can be refused in time. */
#pragma once

#include "shm/base/compiler.h"

/* Any thread is taken to have room for this many, so that an ordinary statement never asks. */
#define STACK_FREE_LEVELS 32

/* SIZE_MAX if it cannot be known, as on a coroutine's stack. */
size_t stack_room_bytes(void);

/*
 * Whether a later walk over a tree of this height would fit as well. The costliest takes about
 * 900 bytes a level, in an expression of nested coalesce().
 */
static inline bool
stack_fits_levels(uint32_t nlevels)
{
    return nlevels <= STACK_FREE_LEVELS || stack_room_bytes() >= 64 * KIB + nlevels * KIB;
}

#define STACK_REFUSAL "the statement is nested too deeply for the stack of this thread"
