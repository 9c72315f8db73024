/*
 * A generated script is text with marks that pair like brackets. They tell the shrinker what it may
 * try, so that it needs to know no SQL, and are stripped before anything runs.
 */
#pragma once

#include "repl/base/buffer.h"

#define OPTIONAL "\x01"   /* may be left out */
#define EXPRESSION "\x02" /* may give way to an expression inside it, or to a constant */
#define QUERY "\x03"      /* may give way to a query inside it */
#define END "\x04"

static inline bool
is_mark(char byte)
{
    return byte >= *OPTIONAL && byte <= *END;
}

static inline void
marks_strip(const char *marked, Buffer *plain)
{
    buffer_put(plain, "");
    while (*marked) {
        size_t length = strcspn(marked, OPTIONAL EXPRESSION QUERY END);

        buffer_append(plain, marked, length);
        marked += length + (marked[length] != '\0');
    }
}
