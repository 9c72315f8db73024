/* See refusal.h. */
#include "shm/refusal.h"

#include <stdarg.h>
#include <stdio.h>

/* Several copies of a row are on their way at once, but one this far below the limit fits. */
#define COPIES_OF_A_VALUE 30

Status
refusal_name(const Dsm *dsm, Error *err, const char *format, ...)
{
    char thing[256];
    va_list arguments;
    Error refusal;

    va_start(arguments, format);
    vsnprintf(thing, sizeof thing, format, arguments);
    va_end(arguments);
    dsm_explain_refusal(dsm, &refusal);
    return FAIL(err, STATUS_NO_MEMORY, "%s. What did not fit is %s", refusal.message, thing);
}

Status
refusal_of_value(Dsm *dsm, size_t length_bytes, const char *thing, Error *err)
{
    if (length_bytes <= dsm_config(dsm).limit_bytes / COPIES_OF_A_VALUE || err->message[0] != '\0')
        return STATUS_NO_MEMORY;
    return refusal_name(dsm, err, "%s of %s", thing, size_text(length_bytes).text);
}
