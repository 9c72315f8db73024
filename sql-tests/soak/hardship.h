/* What a statement of the soak may meet: a shortage of the system's, and a cancel from outside. */
#pragma once

#include "repl/base/buffer.h"
#include "sheaf.h"

typedef enum Shortage {
    SHORT_OF_NOTHING,
    SHORT_OF_DESCRIPTORS, /* ulimit -n 64, with at most two of them free */
    SHORT_OF_TEMP_SPACE,
    SHORT_OF_SHARED_MEMORY, /* in /dev/shm */
    NSHORTAGES,
} Shortage;

const char *shortage_name(Shortage shortage);
bool shortage_explains(Shortage shortage, int code);

/* A lack of space is simulated: the calls that take it fail once they have had `room_bytes`. */
void shortage_begin(Shortage shortage, int64_t room_bytes);
void shortage_end(void);

/* Interrupt `db` from another thread after a delay. Once cancel_end() returns, it cannot happen. */
void cancel_begin(sheaf *db, long delay_us);
void cancel_end(void);
