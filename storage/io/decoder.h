/*
 * The text of an input stream, as UTF-8.
 *
 * UTF-16 is known by its first bytes. ASCII reads the same in UTF-8 and Windows-1252, so the choice
 * between those waits for the first byte that is not.
 */
#pragma once

#include "storage/io/input.h"

/* A read may write this much more than it was asked for, to finish a character. */
#define DECODER_SLACK 4

/* How many of the stream's first bytes a new decoder holds, if the stream has that many. */
#define DECODER_START_BYTES 512

typedef enum Charset {
    CHARSET_UNKNOWN,
    CHARSET_UTF8,
    CHARSET_UTF16_LITTLE,
    CHARSET_UTF16_BIG,
    CHARSET_WINDOWS_1252,
} Charset;

typedef struct TextDecoder {
    InputStream *input;
    Charset charset; /* as far as it is known yet */

    /* Read, but from `raw_at` on not yet decoded. Before the first read, the stream's start. */
    uint8_t *raw;
    size_t raw_at, raw_end;
} TextDecoder;

/* A byte order mark overrules `charset`. */
Status decoder_init(TextDecoder *decoder, InputStream *input, Charset charset,
                    MemoryContext *memory, Error *err);

/* `*nread` is 0 only at the end. */
Status decoder_read(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err);
