/* Writing UTF-8. */
#pragma once

#include "shm/compiler.h"

#define REPLACEMENT_CHARACTER 0xfffd

static inline bool
utf8_is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Returns the number of bytes, at most 4. */
static inline uint32_t
utf8_write(uint32_t code, char *to)
{
    uint32_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

    for (uint32_t i = length - 1; i > 0; i--, code >>= 6)
        to[i] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(length == 1 ? code : 0xff00U >> length | (code & 0x7fU >> length));
    return length;
}
