/*
 * How failure travels: a function returns a Status, and the place that understands the failure
 * writes the message into the caller's Error, once.
 *
 * STATUS_NO_MEMORY alone needs no message, so a function that can fail in no other way takes no
 * Error. The C API words it, naming the limit that was met.
 */
#pragma once

#include "shm/base/compiler.h"

/* Only clang can mark a type; `make lint` therefore rejects every ignored Status. */
#ifdef __clang__
#define MUST_CHECK __attribute__((warn_unused_result))
#else
#define MUST_CHECK
#endif

/* The numbers are the result codes of sheaf.h. */
typedef enum MUST_CHECK Status {
    STATUS_OK = 0,
    STATUS_ERROR = 1,
    STATUS_BUSY = 5,
    STATUS_NO_MEMORY = 7,
    STATUS_READ_ONLY = 8,
    STATUS_INTERRUPTED = 9,
    STATUS_IO_ERROR = 10,
    STATUS_CORRUPT = 11,
    STATUS_DISK_FULL = 13,
    STATUS_CANNOT_OPEN = 14,
    STATUS_TOO_BIG = 18,
    STATUS_CONSTRAINT = 19,
    STATUS_MISMATCH = 20,
    STATUS_MISUSE = 21,
    STATUS_RANGE = 25,
} Status;

#define NO_OFFSET (-1)

typedef struct Error {
    int32_t offset;    /* of the byte in the SQL text that is at fault, or NO_OFFSET */
    char message[508]; /* empty until something fails */
} Error;

static inline void
error_clear(Error *err)
{
    err->offset = NO_OFFSET;
    err->message[0] = '\0';
}

PRINTF_LIKE(3) void error_format(Error *err, int32_t offset, const char *format, ...);

/* Write the message, then ": " and the system's text for `number`; returns the fitting status. */
PRINTF_LIKE(3) Status error_from_errno(Error *err, int number, const char *format, ...);

/* `return FAIL(err, STATUS_TOO_BIG, "string or blob too big");` */
#define FAIL(err, status, ...) (error_format(err, NO_OFFSET, __VA_ARGS__), (status))

/* A fault in the SQL text, which the shell marks with a caret. */
#define FAIL_AT(err, offset, ...) (error_format(err, offset, __VA_ARGS__), STATUS_ERROR)

#define TRY(call)                          \
    do {                                   \
        Status tried_ = (call);            \
        if (UNLIKELY(tried_ != STATUS_OK)) \
            return tried_;                 \
    } while (0)

typedef struct SizeText {
    char text[24];
} SizeText;

/* A size for people to read, such as "64MB": exact if it can be short, else rounded up. */
SizeText size_text(uint64_t size_bytes);
