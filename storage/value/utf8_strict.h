/* UTF-8 as the standard has it: JSON and Arrow allow nothing else, and it marks a CSV file. */
#pragma once

#include "shm/base/compiler.h"

/* The bytes of the well-formed character that the text starts with, or 0. It is not empty. */
static inline size_t
utf8_strict_length(const char *text, size_t nbytes)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    unsigned char low = bytes[0] == 0xE0 ? 0xA0 : bytes[0] == 0xF0 ? 0x90 : 0x80;
    unsigned char high = bytes[0] == 0xED ? 0x9F : bytes[0] == 0xF4 ? 0x8F : 0xBF;

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || length > nbytes || bytes[1] < low || bytes[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

static inline bool
utf8_is_strict(const char *text, size_t nbytes)
{
    for (size_t at = 0, length; at < nbytes; at += length) {
        bool is_ascii = nbytes - at >= 8 && (load_unsigned(text + at, 8) & 0x8080808080808080) == 0;

        length = is_ascii ? 8 : utf8_strict_length(text + at, nbytes - at);
        if (length == 0)
            return false;
    }
    return true;
}
