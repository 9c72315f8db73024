/* What the libFuzzer targets share. They write only in a scratch folder of their own. */
#pragma once

#include "engine/sheaf.h"
#include "shm/base/compiler.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

/* Abort, which makes libFuzzer keep the input. */
void demand(bool holds, const char *complaint);

/* The one file in the scratch folder. Both go when the process exits. */
const char *scratch_file(void);
void scratch_write(const void *bytes, size_t size_bytes);

/* A copy with a NUL, for free(). */
char *text_of(const uint8_t *data, size_t size_bytes);

/* Serial, and with little memory, disk and time. NULL if the file is refused. */
sheaf *open_confined(const char *path);

/* The same in memory and without a timeout, once these bytes are in the scratch file. */
sheaf *open_beside_file(const uint8_t *data, size_t size_bytes);

/* Run the statements and read every value. Returns a digest of the last one's rows, which is 0 if
 * there are none, or -1 if it failed. */
int64_t run_all(sheaf *db, const char *sql);

/*
 * Demands the same rows in tiny vectors and morsels without fast paths as by default. `sql` ends in
 * a query, and is run twice.
 */
void run_both_ways(sheaf *db, const char *sql);

/* Demands that no query still holds memory. */
void close_confined(sheaf *db);
