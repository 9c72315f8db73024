/* Finding the character set, and turning it into UTF-8. */
#include "storage/io/decoder.h"

#include "storage/value/utf8.h"
#include "storage/value/utf8_strict.h"

#define BUFFER_BYTES (128 * KIB)
#define MAX_CHARACTER_BYTES 4

/* Have this many raw bytes, unless the file ends first. */
static Status
fill_raw(TextDecoder *decoder, size_t nwanted, Error *err)
{
    size_t nread = 1;

    while (decoder->raw_end - decoder->raw_at < nwanted && nread > 0) {
        decoder->raw_end -= decoder->raw_at;
        memmove(decoder->raw, decoder->raw + decoder->raw_at, decoder->raw_end);
        decoder->raw_at = 0;
        TRY(input_read(decoder->input, decoder->raw + decoder->raw_end,
                       BUFFER_BYTES - decoder->raw_end, &nread, err));
        decoder->raw_end += nread;
    }
    return STATUS_OK;
}

static bool
raw_starts_with(const TextDecoder *decoder, const char *bytes)
{
    return decoder->raw_end - decoder->raw_at >= strlen(bytes) &&
           memcmp(decoder->raw + decoder->raw_at, bytes, strlen(bytes)) == 0;
}

Status
decoder_init(TextDecoder *decoder, InputStream *input, Charset charset, MemoryContext *memory,
             Error *err)
{
    uint8_t *raw;

    TRY_NEW_DIRTY(raw, BUFFER_BYTES, memory);
    *decoder = (TextDecoder){input, charset, .raw = raw};
    TRY(fill_raw(decoder, DECODER_START_BYTES, err));
    if (raw_starts_with(decoder, "\xef\xbb\xbf")) {
        decoder->charset = CHARSET_UTF8;
        decoder->raw_at = 3;
    } else if (raw_starts_with(decoder, "\xff\xfe") || raw_starts_with(decoder, "\xfe\xff")) {
        decoder->charset = raw[0] == 0xff ? CHARSET_UTF16_LITTLE : CHARSET_UTF16_BIG;
        decoder->raw_at = 2;
    } else if (decoder->charset == CHARSET_UNKNOWN && decoder->raw_end >= 4 && !raw[0] == !raw[2] &&
               !raw[1] == !raw[3] && !raw[0] != !raw[1]) {
        decoder->charset = raw[1] == 0 ? CHARSET_UTF16_LITTLE : CHARSET_UTF16_BIG;
    }
    return STATUS_OK;
}

static uint32_t
take_utf16_unit(TextDecoder *decoder)
{
    const uint8_t *at = decoder->raw + decoder->raw_at;

    decoder->raw_at += 2;
    return decoder->charset == CHARSET_UTF16_LITTLE ? at[0] | at[1] << 8 : at[0] << 8 | at[1];
}

static uint32_t
take_character(TextDecoder *decoder)
{
    /* Where Windows-1252 differs from Latin-1: the bytes from 0x80 on. */
    static const uint16_t WINDOWS[32] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    uint32_t code, low;

    if (decoder->charset == CHARSET_WINDOWS_1252) {
        code = decoder->raw[decoder->raw_at++];
        return code - 0x80 < LENGTH_OF(WINDOWS) ? WINDOWS[code - 0x80] : code;
    }
    code = take_utf16_unit(decoder);
    if (code - 0xD800 >= 0x800)
        return code;
    if (code >= 0xDC00 || decoder->raw_end - decoder->raw_at < 2)
        return REPLACEMENT_CHARACTER;
    low = take_utf16_unit(decoder) - 0xDC00;
    if (low < 0x400)
        return 0x10000 + ((code - 0xD800) << 10) + low;
    decoder->raw_at -= 2;
    return REPLACEMENT_CHARACTER;
}

static Status
transcode(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    if (decoder->charset != CHARSET_WINDOWS_1252 && decoder->raw_end - decoder->raw_at == 1)
        return FAIL(err, STATUS_ERROR, "%s ends in the middle of a UTF-16 character",
                    input_name(decoder->input));
    do
        *nread += utf8_write(take_character(decoder), bytes + *nread);
    while (*nread < nwanted && decoder->raw_end - decoder->raw_at >= MAX_CHARACTER_BYTES);
    return STATUS_OK;
}

static bool
raw_starts_with_utf8(const TextDecoder *decoder)
{
    return utf8_strict_length((char *)decoder->raw + decoder->raw_at,
                              decoder->raw_end - decoder->raw_at) > 0;
}

static size_t
count_ascii(const char *bytes, size_t length)
{
    size_t count = 0;
    uint8_t all = 0;

    for (size_t i = 0; i < length; i++)
        all |= (uint8_t)bytes[i];
    if (all < 0x80)
        return length;
    while ((uint8_t)bytes[count] < 0x80)
        count++;
    return count;
}

/* The usual case: straight into the caller's memory, up to a byte that calls for a decision. */
static Status
read_directly(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    size_t count;

    TRY(input_read(decoder->input, bytes, MIN(nwanted, BUFFER_BYTES), &count, err));
    *nread = decoder->charset == CHARSET_UTF8 ? count : count_ascii(bytes, count);
    decoder->raw_at = 0;
    decoder->raw_end = count - *nread;
    memcpy(decoder->raw, bytes + *nread, decoder->raw_end);
    return STATUS_OK;
}

Status
decoder_read(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    const char *raw;

    *nread = 0;
    if (decoder->raw_at == decoder->raw_end && decoder->charset <= CHARSET_UTF8)
        TRY(read_directly(decoder, bytes, nwanted, nread, err));
    if (*nread > 0)
        return STATUS_OK;
    TRY(fill_raw(decoder, MAX_CHARACTER_BYTES, err));
    if (decoder->raw_at == decoder->raw_end)
        return STATUS_OK;
    if (decoder->charset == CHARSET_UNKNOWN && decoder->raw[decoder->raw_at] >= 0x80)
        decoder->charset = raw_starts_with_utf8(decoder) ? CHARSET_UTF8 : CHARSET_WINDOWS_1252;
    if (decoder->charset > CHARSET_UTF8)
        return transcode(decoder, bytes, nwanted, nread, err);
    raw = (const char *)decoder->raw + decoder->raw_at;
    *nread = MIN(nwanted, decoder->raw_end - decoder->raw_at);
    if (decoder->charset == CHARSET_UNKNOWN)
        *nread = count_ascii(raw, *nread);
    memcpy(bytes, raw, *nread);
    decoder->raw_at += *nread;
    return STATUS_OK;
}
