/* The wording of errors. */
#include "shm/base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* A message that was cut short must not end inside a UTF-8 sequence. */
static void
drop_last_character(char *text, size_t length)
{
    while (length > 0 && ((unsigned char)text[length - 1] & 0xC0) == 0x80)
        length--;
    if (length > 0)
        text[length - 1] = '\0';
}

void
error_format(Error *err, int32_t offset, const char *format, ...)
{
    char message[sizeof err->message]; /* the old message may be one of the arguments */
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (length < 0)
        message[0] = '\0';
    else if ((size_t)length >= sizeof message)
        drop_last_character(message, sizeof message - 1);
    memcpy(err->message, message, strlen(message) + 1);
    err->offset = offset;
}

Status
error_from_errno(Error *err, int number, const char *format, ...)
{
    char context[sizeof err->message - 64]; /* leaves room for the reason */
    va_list arguments;

    va_start(arguments, format);
    if (vsnprintf(context, sizeof context, format, arguments) >= (int)sizeof context)
        drop_last_character(context, sizeof context - 1);
    va_end(arguments);
    error_format(err, NO_OFFSET, "%s: %s", context, strerror(number));
    switch (number) {
    case ENOMEM:
        return STATUS_NO_MEMORY;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return STATUS_DISK_FULL;
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case EACCES:
    case EPERM:
    case EROFS:
    case EMFILE:
    case ENFILE:
    case ELOOP:
    case ENAMETOOLONG:
        return STATUS_CANNOT_OPEN;
    default:
        return STATUS_IO_ERROR;
    }
}

SizeText
size_text(uint64_t size_bytes)
{
    static const char units[][3] = {"B", "kB", "MB", "GB", "TB"};
    SizeText size;
    size_t unit = 0;

    for (; unit + 1 < LENGTH_OF(units) && size_bytes >= KIB; unit++) {
        if (size_bytes % KIB != 0 && size_bytes < (unit == 0 ? KIB : 100 * KIB))
            break;
        size_bytes = divide_up(size_bytes, KIB);
    }
    snprintf(size.text, sizeof size.text, "%llu%.2s", (unsigned long long)size_bytes, units[unit]);
    return size;
}
