/*
 * The text of an input stream, as UTF-8. Text in any other encoding goes through iconv.
 *
 * Where no encoding is given, UTF-16 is known by its first bytes. ASCII reads the same in UTF-8 and
 * Windows-1252, so the choice between those waits for the first byte that is not.
 */
#pragma once

#include "storage/io/input.h"

#include <iconv.h>

/* A read may write this much more than it was asked for, to finish a character. */
#define DECODER_SLACK 16

/* How many of the stream's first bytes a new decoder holds, if the stream has that many. */
#define DECODER_START_BYTES 512

/* An encoding as iconv names it, in lower case. The name is empty while it is not known. */
typedef struct Charset {
    char name[32];
} Charset;

/* An error if iconv does not know the name. */
Status charset_find(const char *name, size_t length, Charset *charset, Error *err);

static inline bool
charset_is_known(const Charset *charset)
{
    return charset->name[0] != '\0';
}

/* Whether the text is something else than UTF-8, as far as is known. */
static inline bool
charset_needs_converting(const Charset *charset)
{
    return charset_is_known(charset) && strcmp(charset->name, "utf-8") != 0;
}

typedef struct TextDecoder {
    InputStream *input;
    MemoryContext *memory;
    Charset charset;
    iconv_t converter; /* NULL until there is something to convert */

    /* Read, but from `raw_at` on not yet decoded. Before the first read, the stream's start. */
    uint8_t *raw;
    size_t raw_at, raw_end;
    bool is_at_start; /* so a byte order mark may come next */
} TextDecoder;

/* The byte order mark of UTF-8 or UTF-16 overrules `charset`. */
Status decoder_init(TextDecoder *decoder, InputStream *input, Charset charset,
                    MemoryContext *memory, Error *err);

/* `*nread` is 0 only at the end. */
Status decoder_read(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err);
