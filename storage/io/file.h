/*
 * The system calls on files that need more than one line to get right. Like system calls, these
 * leave the reason for a failure in errno, and the caller words the message.
 *
 * Every write of the library's goes through here, so that none raises SIGPIPE or SIGXFSZ in the
 * host program. The write fails with EPIPE or EFBIG instead.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The offset that means the descriptor's own position, which is all that a pipe has. */
#define FILE_POSITION UINT64_MAX

/* One read() or pread(), and one write() or pwrite(). They may move fewer bytes than asked. */
ssize_t file_read_some(int fd, void *bytes, size_t size_bytes, uint64_t offset);
ssize_t file_write_some(int fd, const void *bytes, size_t size_bytes, uint64_t offset);

/* Returns the bytes read, which are fewer than asked only at the end of the file; or -1. */
ssize_t file_read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset);

/* Write all the bytes. */
bool file_write_at(int fd, const void *bytes, size_t size_bytes, uint64_t offset);

/* A file without a name, so that nothing is left of it after a kill; for process_close(). Or -1. */
int file_create_nameless(const char *directory);

/* Make a new or changed name durable, by syncing the directory that `path` is in. */
bool file_sync_directory(const char *path);
