/* Finding the character set, and turning it into UTF-8. */
#include "storage/io/decoder.h"

#include "storage/value/ascii.h"
#include "storage/value/utf8.h"
#include "storage/value/utf8_strict.h"

#include <errno.h>

#define BUFFER_BYTES (128 * KIB)

/* Enough for a character of any encoding, with the shift sequence before it. */
#define MAX_CHARACTER_BYTES 16

static const Charset UTF8 = {"utf-8"}, UTF16_LITTLE = {"utf-16le"}, UTF16_BIG = {"utf-16be"};
static const Charset WINDOWS_1252 = {"windows-1252"};

static Status
open_converter(const Charset *charset, iconv_t *converter, Error *err)
{
    iconv_t opened = iconv_open("UTF-8", charset->name);

    if ((intptr_t)opened != -1) {
        *converter = opened;
        return STATUS_OK;
    }
    if (errno != EINVAL)
        return error_from_errno(err, errno, "cannot convert from %s", charset->name);
    return FAIL(err, STATUS_ERROR, "the encoding '%s' is unknown here; iconv -l lists the names",
                charset->name);
}

Status
charset_find(const char *name, size_t length, Charset *charset, Error *err)
{
    /* A file that is said to be Latin-1 may well have the quotes and the euro sign of Windows. */
    static const struct {
        const char *name;
        const Charset *charset;
    } ALIASES[] = {{"utf8", &UTF8},
                   {"utf-16", &UTF16_LITTLE},
                   {"win1252", &WINDOWS_1252},
                   {"cp1252", &WINDOWS_1252},
                   {"latin1", &WINDOWS_1252}};
    iconv_t converter = NULL;

    /* After a slash iconv takes flags, with which it would drop characters in silence. */
    if (length == 0 || length >= sizeof charset->name || memchr(name, '/', length) != NULL)
        return FAIL(err, STATUS_ERROR, "an encoding is a name such as 'utf-8' or 'shift_jis'");
    *charset = (Charset){""};
    for (size_t i = 0; i < length; i++)
        charset->name[i] = ascii_lower(name[i]);
    for (size_t i = 0; i < LENGTH_OF(ALIASES); i++) {
        if (strcmp(charset->name, ALIASES[i].name) == 0)
            *charset = *ALIASES[i].charset;
    }
    TRY(open_converter(charset, &converter, err));
    iconv_close(converter);
    return STATUS_OK;
}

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
raw_starts_with(const TextDecoder *decoder, const char *bytes, size_t length)
{
    return decoder->raw_end >= length && memcmp(decoder->raw, bytes, length) == 0;
}

Status
decoder_init(TextDecoder *decoder, InputStream *input, Charset charset, MemoryContext *memory,
             Error *err)
{
    bool is_given = charset_is_known(&charset);
    uint8_t *raw;

    TRY_NEW_DIRTY(raw, BUFFER_BYTES, memory);
    *decoder = (TextDecoder){input, memory, charset, .raw = raw, .is_at_start = true};
    TRY(fill_raw(decoder, DECODER_START_BYTES, err));

    /* The mark of UTF-32 starts like that of UTF-16. */
    if (is_given && raw_starts_with(decoder, "\xff\xfe\0\0", 4))
        return STATUS_OK;
    if (raw_starts_with(decoder, "\xef\xbb\xbf", 3)) {
        decoder->charset = UTF8;
        decoder->raw_at = 3;
    } else if (raw_starts_with(decoder, "\xff\xfe", 2) || raw_starts_with(decoder, "\xfe\xff", 2)) {
        decoder->charset = raw[0] == 0xff ? UTF16_LITTLE : UTF16_BIG;
    } else if (!is_given && decoder->raw_end >= 4 && !raw[0] == !raw[2] && !raw[1] == !raw[3] &&
               !raw[0] != !raw[1]) {
        decoder->charset = raw[1] == 0 ? UTF16_LITTLE : UTF16_BIG;
    }
    return STATUS_OK;
}

static void
close_converter(void *converter)
{
    iconv_close(converter);
}

static bool
has_charset(const TextDecoder *decoder, const Charset *charset)
{
    return strcmp(decoder->charset.name, charset->name) == 0;
}

/*
 * iconv refuses the next bytes. The two encodings that are read without being asked for have a
 * reading for them, as in web browsers; in any other they show that the wrong one was named.
 */
static Status
read_refused(TextDecoder *decoder, char *bytes, size_t *nread, Error *err)
{
    bool is_utf16 = has_charset(decoder, &UTF16_LITTLE) || has_charset(decoder, &UTF16_BIG);

    if (has_charset(decoder, &WINDOWS_1252)) {
        *nread = utf8_write(decoder->raw[decoder->raw_at++], bytes);
        return STATUS_OK;
    }
    if (!is_utf16)
        return FAIL(err, STATUS_ERROR,
                    "%s is not %s at a byte 0x%02x, or is cut short; check the option encoding",
                    input_name(decoder->input), decoder->charset.name,
                    decoder->raw[decoder->raw_at]);
    if (decoder->raw_end - decoder->raw_at == 1)
        return FAIL(err, STATUS_ERROR, "%s ends in the middle of a UTF-16 character",
                    input_name(decoder->input));
    decoder->raw_at += 2;
    *nread = utf8_write(REPLACEMENT_CHARACTER, bytes);
    return STATUS_OK;
}

/* Convert some raw bytes, which may give no text. Without any, iconv gives what it held back. */
static Status
convert_some(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    size_t nraw = decoder->raw_end - decoder->raw_at, nleft = nraw, room = nwanted + DECODER_SLACK;
    char *from = (char *)decoder->raw + decoder->raw_at, *to = bytes;

    (void)iconv(decoder->converter, nraw > 0 ? &from : NULL, &nleft, &to, &room);
    decoder->raw_at += nraw - nleft;
    *nread = (size_t)(to - bytes);
    if (*nread == 0 && nleft == nraw && nraw > 0)
        TRY(read_refused(decoder, bytes, nread, err));
    if (decoder->is_at_start && *nread >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        *nread -= 3;
        memmove(bytes, bytes + 3, *nread);
    }
    decoder->is_at_start = false;
    return STATUS_OK;
}

static Status
convert(TextDecoder *decoder, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    bool has_ended = false;

    if (decoder->converter == NULL) {
        TRY(open_converter(&decoder->charset, &decoder->converter, err));
        TRY(context_defer(decoder->memory, close_converter, decoder->converter));
    }
    while (*nread == 0 && !has_ended) {
        TRY(fill_raw(decoder, MAX_CHARACTER_BYTES, err));
        has_ended = decoder->raw_at == decoder->raw_end;
        TRY(convert_some(decoder, bytes, nwanted, nread, err));
    }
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
    *nread = charset_is_known(&decoder->charset) ? count : count_ascii(bytes, count);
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
    if (charset_needs_converting(&decoder->charset))
        return convert(decoder, bytes, nwanted, nread, err);
    if (decoder->raw_at == decoder->raw_end)
        TRY(read_directly(decoder, bytes, nwanted, nread, err));
    if (*nread > 0)
        return STATUS_OK;
    TRY(fill_raw(decoder, MAX_CHARACTER_BYTES, err));
    if (decoder->raw_at == decoder->raw_end)
        return STATUS_OK;
    if (!charset_is_known(&decoder->charset) && decoder->raw[decoder->raw_at] >= 0x80)
        decoder->charset = raw_starts_with_utf8(decoder) ? UTF8 : WINDOWS_1252;
    if (charset_needs_converting(&decoder->charset))
        return convert(decoder, bytes, nwanted, nread, err);
    raw = (const char *)decoder->raw + decoder->raw_at;
    *nread = MIN(nwanted, decoder->raw_end - decoder->raw_at);
    if (!charset_is_known(&decoder->charset))
        *nread = count_ascii(raw, *nread);
    memcpy(bytes, raw, *nread);
    decoder->raw_at += *nread;
    return STATUS_OK;
}
