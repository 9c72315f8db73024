/* Three layers: the descriptor, gzip, and the character encoding. */
#include "storage/csv/input.h"

#include "storage/csv/gzip.h"
#include "storage/csv/path.h"
#include "storage/value/utf8.h"
#include "storage/value/utf8_strict.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (128 * KIB)
#define MAX_NAME_BYTES 160
#define CANCEL_CHECK_MS 20

struct CsvInput {
    const char *name;
    Cancel cancel;
    MemoryContext *memory;
    int fd;
    bool owns_fd, may_block, has_ended;
    uint64_t size_bytes;
    bool is_copy; /* which others may be reading too */
    off_t offset;
    CsvEncoding encoding;

    z_stream *gzip;   /* or NULL */
    uint8_t *packed;  /* its input */
    bool inside_gzip; /* a member has begun and not ended */

    /* Read and unpacked, but not yet decoded. */
    uint8_t *raw;
    size_t raw_at, raw_end;
};

static Status
read_descriptor(CsvInput *input, void *bytes, size_t nwanted, size_t *nread, Error *err)
{
    *nread = 0;
    while (!input->has_ended) {
        struct pollfd readable = {.fd = input->fd, .events = POLLIN};
        ssize_t count;

        TRY(cancel_check(input->cancel, err));
        if (input->may_block && poll(&readable, 1, CANCEL_CHECK_MS) <= 0)
            continue;
        count = input->is_copy ? pread(input->fd, bytes, nwanted, input->offset)
                               : read(input->fd, bytes, nwanted);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return error_from_errno(err, errno, "cannot read %s", input->name);
        input->has_ended = count == 0;
        if (count > 0) {
            *nread = (size_t)count;
            input->offset += count;
            break;
        }
    }
    return STATUS_OK;
}

static Status
read_unpacked(CsvInput *input, void *bytes, size_t nwanted, size_t *nread, Error *err)
{
    z_stream *gzip = input->gzip;

    if (gzip == NULL)
        return read_descriptor(input, bytes, nwanted, nread, err);
    gzip->next_out = bytes;
    gzip->avail_out = (uInt)nwanted;
    while (gzip->avail_out == nwanted) {
        int result;

        if (gzip->avail_in == 0) {
            TRY(read_descriptor(input, input->packed, BUFFER_BYTES, nread, err));
            gzip->next_in = input->packed;
            gzip->avail_in = (uInt)*nread;
            if (*nread == 0 && !input->inside_gzip)
                break;
        }
        result = inflate(gzip, Z_NO_FLUSH);
        input->inside_gzip = result != Z_STREAM_END;
        if (result == Z_STREAM_END)
            result = inflateReset(gzip);
        if (result == Z_MEM_ERROR)
            return STATUS_NO_MEMORY;
        if (result != Z_OK)
            return FAIL(err, STATUS_ERROR, "%s: the gzip data is damaged or cut short",
                        input->name);
    }
    *nread = nwanted - gzip->avail_out;
    return STATUS_OK;
}

/* Have four raw bytes, which is any one character, unless the file ends first. */
static Status
fill_raw(CsvInput *input, Error *err)
{
    size_t nread = 1;

    while (input->raw_end - input->raw_at < 4 && nread > 0) {
        input->raw_end -= input->raw_at;
        memmove(input->raw, input->raw + input->raw_at, input->raw_end);
        input->raw_at = 0;
        TRY(read_unpacked(input, input->raw + input->raw_end, BUFFER_BYTES - input->raw_end, &nread,
                          err));
        input->raw_end += nread;
    }
    return STATUS_OK;
}

static bool
raw_starts_with(const CsvInput *input, const char *bytes)
{
    return input->raw_end - input->raw_at >= strlen(bytes) &&
           memcmp(input->raw + input->raw_at, bytes, strlen(bytes)) == 0;
}

static Status
begin_gzip(CsvInput *input, Error *err)
{
    TRY_NEW(input->gzip, input->memory);
    *input->gzip = (z_stream){.next_in = input->raw, .avail_in = (uInt)input->raw_end};
    csv_give_zlib_memory(input->gzip, input->memory);
    if (inflateInit2(input->gzip, GZIP_WINDOW_BITS) != Z_OK)
        return STATUS_NO_MEMORY;
    input->packed = input->raw;
    input->size_bytes = UINT64_MAX;
    input->raw_end = 0;
    TRY_NEW_DIRTY(input->raw, BUFFER_BYTES, input->memory);
    return fill_raw(input, err);
}

static Status
read_signature(CsvInput *input, Error *err)
{
    const uint8_t *raw;

    TRY(fill_raw(input, err));
    if (raw_starts_with(input, "\x1f\x8b"))
        TRY(begin_gzip(input, err));
    raw = input->raw;
    if (raw_starts_with(input, "PK\3\4") || raw_starts_with(input, "\xd0\xcf\x11\xe0"))
        return FAIL(err, STATUS_ERROR, "%s is a spreadsheet or a ZIP archive: save it as CSV first",
                    input->name);
    if (raw_starts_with(input, "\xef\xbb\xbf")) {
        input->encoding = CSV_UTF8;
        input->raw_at = 3;
    } else if (raw_starts_with(input, "\xff\xfe") || raw_starts_with(input, "\xfe\xff")) {
        input->encoding = raw[0] == 0xff ? CSV_UTF16_LITTLE : CSV_UTF16_BIG;
        input->raw_at = 2;
    } else if (input->encoding == CSV_ENCODING_UNSET && input->raw_end >= 4 && !raw[0] == !raw[2] &&
               !raw[1] == !raw[3] && !raw[0] != !raw[1]) {
        input->encoding = raw[1] == 0 ? CSV_UTF16_LITTLE : CSV_UTF16_BIG;
    }
    return STATUS_OK;
}

static void
close_input(void *argument)
{
    CsvInput *input = argument;

    if (input->owns_fd)
        close(input->fd);
}

Status
csv_input_open(const char *path, const int *copy, CsvEncoding encoding, Cancel cancel,
               MemoryContext *memory, CsvInput **opened, Error *err)
{
    CsvInput *input;
    struct stat status;

    TRY(csv_expand_home(&path, memory));
    TRY_NEW(input, memory);
    *input = (CsvInput){"standard input", cancel, memory, STDIN_FILENO, .encoding = encoding};
    TRY_NEW_DIRTY(input->raw, BUFFER_BYTES, memory);
    TRY(context_defer(memory, close_input, input));
    if (path != NULL)
        input->name = path + (strlen(path) - MIN(strlen(path), MAX_NAME_BYTES));
    if (copy != NULL) {
        input->fd = *copy;
        input->is_copy = true;
    } else if (path != NULL) {
        /* Opening a named pipe would wait for its writer, deaf to a cancel. */
        input->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        input->owns_fd = input->fd >= 0;
    }
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return error_from_errno(err, errno, "cannot open %s", input->name);
    input->may_block = !S_ISREG(status.st_mode);

    /* The files of /proc claim to be empty. */
    input->size_bytes =
        input->may_block || status.st_size == 0 ? UINT64_MAX : (uint64_t)status.st_size;
    *opened = input;
    return read_signature(input, err);
}

static uint32_t
take_utf16_unit(CsvInput *input)
{
    const uint8_t *at = input->raw + input->raw_at;

    input->raw_at += 2;
    return input->encoding == CSV_UTF16_LITTLE ? at[0] | at[1] << 8 : at[0] << 8 | at[1];
}

static uint32_t
take_character(CsvInput *input)
{
    /* Where Windows-1252 differs from Latin-1: the bytes from 0x80 on. */
    static const uint16_t WINDOWS[32] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    uint32_t code, low;

    if (input->encoding == CSV_WINDOWS_1252) {
        code = input->raw[input->raw_at++];
        return code - 0x80 < LENGTH_OF(WINDOWS) ? WINDOWS[code - 0x80] : code;
    }
    code = take_utf16_unit(input);
    if (code - 0xD800 >= 0x800)
        return code;
    if (code >= 0xDC00 || input->raw_end - input->raw_at < 2)
        return REPLACEMENT_CHARACTER;
    low = take_utf16_unit(input) - 0xDC00;
    if (low < 0x400)
        return 0x10000 + ((code - 0xD800) << 10) + low;
    input->raw_at -= 2;
    return REPLACEMENT_CHARACTER;
}

static Status
transcode(CsvInput *input, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    if (input->encoding != CSV_WINDOWS_1252 && input->raw_end - input->raw_at == 1)
        return FAIL(err, STATUS_ERROR, "%s ends in the middle of a UTF-16 character", input->name);
    do
        *nread += utf8_write(take_character(input), bytes + *nread);
    while (*nread < nwanted && input->raw_end - input->raw_at >= 4);
    return STATUS_OK;
}

static bool
raw_starts_with_utf8(const CsvInput *input)
{
    return utf8_strict_length((char *)input->raw + input->raw_at, input->raw_end - input->raw_at) >
           0;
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
read_directly(CsvInput *input, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    size_t count;

    TRY(read_unpacked(input, bytes, MIN(nwanted, BUFFER_BYTES), &count, err));
    *nread = input->encoding == CSV_UTF8 ? count : count_ascii(bytes, count);
    input->raw_at = 0;
    input->raw_end = count - *nread;
    memcpy(input->raw, bytes + *nread, input->raw_end);
    return STATUS_OK;
}

Status
csv_input_read(CsvInput *input, char *bytes, size_t nwanted, size_t *nread, Error *err)
{
    const char *raw;

    *nread = 0;
    if (input->raw_at == input->raw_end && input->encoding <= CSV_UTF8)
        TRY(read_directly(input, bytes, nwanted, nread, err));
    if (*nread > 0)
        return STATUS_OK;
    TRY(fill_raw(input, err));
    if (input->raw_at == input->raw_end)
        return STATUS_OK;
    if (input->encoding == CSV_ENCODING_UNSET && input->raw[input->raw_at] >= 0x80)
        input->encoding = raw_starts_with_utf8(input) ? CSV_UTF8 : CSV_WINDOWS_1252;
    if (input->encoding > CSV_UTF8)
        return transcode(input, bytes, nwanted, nread, err);
    raw = (const char *)input->raw + input->raw_at;
    *nread = MIN(nwanted, input->raw_end - input->raw_at);
    if (input->encoding == CSV_ENCODING_UNSET)
        *nread = count_ascii(raw, *nread);
    memcpy(bytes, raw, *nread);
    input->raw_at += *nread;
    return STATUS_OK;
}

const char *
csv_input_name(const CsvInput *input)
{
    return input->name;
}

uint64_t
csv_input_size_bytes(const CsvInput *input)
{
    return input->size_bytes;
}

CsvEncoding
csv_input_encoding(const CsvInput *input)
{
    return input->encoding;
}
