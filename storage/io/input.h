/*
 * The bytes of a file, a pipe or a socket, read from front to back. gzip and zstd are known by
 * their first bytes and are decompressed. A reader that waits for a pipe still notices a cancel.
 */
#pragma once

#include "shm/context.h"
#include "storage/util/cancel.h"

/* The files behind what a statement names. */
typedef struct InputFiles {
    const char *const *paths; /* NULL among them is standard input */
    uint32_t count;
    const int *copy; /* the descriptor of a copy to read in place of the one path; or NULL */
} InputFiles;

/*
 * Find the one file at `path`, or standard input for "-", so that it can be read more than once.
 * A pipe is copied to a nameless file in `temp_directory`, which lasts as long as `memory`.
 */
Status input_find_files(const char *path, const char *temp_directory, Cancel cancel,
                        MemoryContext *memory, InputFiles *files, Error *err);

typedef struct InputStream InputStream;

/* Open one of the files. It is closed with `memory`. */
Status input_open(const InputFiles *files, uint32_t number, Cancel cancel, MemoryContext *memory,
                  InputStream **opened, Error *err);

/* Read some bytes. `*nread` is 0 only at the end. */
Status input_read(InputStream *input, void *bytes, size_t nwanted, size_t *nread, Error *err);

/* For messages: the path, or as much of its end as leaves room for the rest. */
const char *input_name(const InputStream *input);

/* The size of a regular file that is not compressed; else UINT64_MAX. */
uint64_t input_size_bytes(const InputStream *input);

/*
 * These two are for a file whose size is known. Any thread may read at an offset, which moves
 * nothing; it gets fewer bytes at the end, and none after a failure or from standard input.
 */
size_t input_read_at(const InputStream *input, void *bytes, size_t nwanted, uint64_t offset);

/* Go on from `offset`, up to which input_read_at() has read. */
void input_seek(InputStream *input, uint64_t offset);
