/* Naming what did not fit in memory, for the few things that cannot spill. */
#pragma once

#include "shm/dsm/dsm.h"

/* STATUS_NO_MEMORY, with the thing that `format` names added to dsm_explain_refusal()'s words. */
PRINTF_LIKE(3) Status refusal_name(const Dsm *dsm, Error *err, const char *format, ...);

/*
 * STATUS_NO_MEMORY. It names `thing`, such as "one row", if that is so long that it must be the
 * cause, and `err` names nothing yet.
 */
Status refusal_of_value(Dsm *dsm, size_t length_bytes, const char *thing, Error *err);
