/* Reading and writing the file: its faults, and blocks with their compression and checksums. */
#include "storage/disk/disk.h"

#include "shm/latch.h"
#include "storage/io/file.h"
#include "storage/vector/hash.h"

#include <errno.h>
#include <lz4.h>
#include <unistd.h>

Status
disk_note(Store *store, Status status, const Error *fault, const Stored *at)
{
    pthread_mutex_lock(&store->lock);
    store->fault = *fault;
    store->fault_ns = clock_now_ns();
    store->fault_at = at;
    pthread_mutex_unlock(&store->lock);
    return status;
}

Status
disk_note_damage(Store *store, const Stored *at)
{
    Error fault;

    error_format(&fault, NO_OFFSET, "%.300s is damaged", store->path);
    return disk_note(store, STATUS_CORRUPT, &fault, at);
}

static Status
note_errno(Store *store, int number, const char *verb)
{
    Error fault;
    Status status = error_from_errno(&fault, number, "cannot %s %.300s", verb, store->path);

    return disk_note(store, status == STATUS_DISK_FULL ? status : STATUS_IO_ERROR, &fault, NULL);
}

Status
store_report(Store *store, Status status, Error *err)
{
    if (status == STATUS_OK || status == STATUS_NO_MEMORY || status == STATUS_INTERRUPTED)
        return status;
    pthread_mutex_lock(&store->lock);
    *err = store->fault;
    pthread_mutex_unlock(&store->lock);
    return status;
}

Status
disk_write(Store *store, const void *bytes, size_t size_bytes, uint64_t offset)
{
    return file_write_at(store->fd, bytes, size_bytes, offset) ? STATUS_OK
                                                               : note_errno(store, errno, "write");
}

Status
disk_read(Store *store, void *bytes, size_t size_bytes, uint64_t offset, size_t *nread)
{
    ssize_t count = file_read_at(store->fd, bytes, size_bytes, offset);

    if (count < 0)
        return note_errno(store, errno, "read");
    *nread = (size_t)count;
    return STATUS_OK;
}

/* It is never tried again: after a failure the kernel may have dropped the pages and say "done". */
Status
disk_sync(Store *store)
{
    return fdatasync(store->fd) == 0 ? STATUS_OK : note_errno(store, errno, "sync");
}

Status
stored_write(Store *store, const void *bytes, size_t size_bytes, MemoryContext *scratch,
             Stored **stored)
{
    /* Compression that saves less than this is not worth undoing at every read. */
    size_t room_bytes = size_bytes - size_bytes / 16;
    Extent extent = {.stored_bytes = size_bytes, .size_bytes = size_bytes};
    Status status;

    if (size_bytes >= 16 && size_bytes <= LZ4_MAX_INPUT_SIZE) {
        char *packed;
        int npacked;

        TRY_NEW_DIRTY(packed, room_bytes, scratch);
        npacked = LZ4_compress_default(bytes, packed, (int)size_bytes, (int)room_bytes);
        if (npacked > 0) {
            bytes = packed;
            extent.stored_bytes = (uint64_t)npacked;
        }
    }
    extent.checksum = hash_bytes(bytes, extent.stored_bytes, 0);
    TRY(stored_create(store, extent, stored));
    status = disk_write(store, bytes, extent.stored_bytes, (*stored)->extent.offset);
    if (status != STATUS_OK) {
        stored_release(*stored);
        *stored = NULL;
    }
    return status;
}

Extent
stored_extent(Stored *stored)
{
    Extent extent;

    pthread_mutex_lock(&stored->store->lock);
    extent = stored->extent;
    pthread_mutex_unlock(&stored->store->lock);
    return extent;
}

Status
stored_read_part(Stored *stored, uint64_t first, void *bytes, size_t size_bytes)
{
    Store *store = stored->store;
    uint64_t offset;
    size_t nread;

    /* VACUUM may move the block while we read. Its old place is written over only after that. */
    do {
        offset = stored_extent(stored).offset;
        Status status = disk_read(store, bytes, size_bytes, offset + first, &nread);

        if (status != STATUS_OK) {
            Error fault;

            return disk_note(store, store_report(store, status, &fault), &fault, stored);
        }
    } while (stored_extent(stored).offset != offset);
    return nread == size_bytes ? STATUS_OK : disk_note_damage(store, stored);
}

Status
stored_read_into(Stored *stored, MemoryContext *scratch, uint8_t *bytes)
{
    Extent extent = stored_extent(stored);
    bool is_packed = extent.stored_bytes != extent.size_bytes;
    uint8_t *packed = bytes;

    if (is_packed)
        TRY_NEW_DIRTY(packed, extent.stored_bytes, scratch);
    TRY(stored_read_part(stored, 0, packed, extent.stored_bytes));
    if (hash_bytes(packed, extent.stored_bytes, 0) != extent.checksum)
        return disk_note_damage(stored->store, stored);
    if (!is_packed)
        return STATUS_OK;
    if (extent.size_bytes > LZ4_MAX_INPUT_SIZE ||
        LZ4_decompress_safe((char *)packed, (char *)bytes, (int)extent.stored_bytes,
                            (int)extent.size_bytes) != (int)extent.size_bytes)
        return disk_note_damage(stored->store, stored);
    context_free(scratch, packed, extent.stored_bytes);
    return STATUS_OK;
}

Status
stored_read(Stored *stored, MemoryContext *scratch, uint8_t **bytes, size_t *size_bytes)
{
    *size_bytes = stored_extent(stored).size_bytes;
    TRY_NEW_DIRTY(*bytes, *size_bytes + STORED_PADDING_BYTES, scratch);
    return stored_read_into(stored, scratch, *bytes);
}
