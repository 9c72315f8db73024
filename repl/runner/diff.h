/* Expected lines against actual ones, and the difference as people read it. */
#pragma once

#include "repl/base/buffer.h"

typedef struct DiffRule {
    bool ignores_order;

    /* Whether actual line number `index` fits this expected one. If NULL, they must be equal. */
    bool (*fits)(void *context, const char *expected, size_t index);
    void *context;
} DiffRule;

/*
 * Both texts are whole lines. If they differ, return false and append to `out` some lines, each
 * after a line break: "  - " is before one that is only expected, and "  + " before a surplus one.
 */
bool diff_lines(const char *expected, const char *actual, DiffRule rule, Buffer *out);
