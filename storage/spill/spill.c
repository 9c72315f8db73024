/*
 * A writer claims an extent of the file under the lock, and writes it without. Extents are whole
 * pages, so that writers share no page of the kernel's cache.
 *
 * A discarded extent is written over by a later block. The merge passes of a sort and the rounds
 * of a join therefore stay in pages that the kernel already has, and the file stays near the size
 * of what is live. temp_file_limit counts the length of the files.
 *
 * A block that LZ4 cannot shrink is stored as it is, which `stored_bytes == size_bytes` tells.
 * After one that shrinks by less than half, many are not even tried: saving 37% on random strings
 * took a third of an aggregate's processor time, and 30% on random integers 40% of a sort's.
 */
#include "storage/spill/spill.h"

#include "shm/base/process.h"
#include "storage/io/file.h"
#include "storage/spill/spill_cache.h"
#include "storage/util/gaps.h"
#include "storage/vector/hash.h"

#include <errno.h>
#include <lz4.h>
#include <pthread.h>
#include <unistd.h>

#define BLOCKS_NOT_TRIED 31

/* A block is read once, so LZ4 may pass over short matches to save time. */
#define LZ4_ACCELERATION 12

/* Extents that are discarded while the list is full are lost until the file is closed. */
#define MAX_GAPS 120

struct SpillFile {
    SpillSpace *space;
    _Atomic uint64_t size_bytes; /* any writer adds to these two */
    _Atomic uint64_t stored_bytes;
    _Atomic int32_t nuntried; /* blocks to store raw before compressing again; only a hint */
    SpillCache cache;

    pthread_mutex_t lock;
    int fd; /* -1 until the first write, and fixed from then on */
    uint64_t length_bytes;
    GapList gaps;
    Gap gap_array[MAX_GAPS];
};

static void
spill_close(void *argument)
{
    SpillFile *file = argument;

    spill_cache_destroy(&file->cache); /* until then, another thread may write a chunk out */
    if (file->fd >= 0) {
        /* Freeing a large file is slow, and the close holds a lock of the whole process. */
        (void)!ftruncate(file->fd, 0);
        process_close(file->fd);
        file->space->used_bytes -= file->length_bytes;
    }
    pthread_mutex_destroy(&file->lock);
}

static bool
write_to_disk(SpillFile *file, const void *bytes, size_t size_bytes, uint64_t offset)
{
    if (!file_write_at(file->fd, bytes, size_bytes, offset))
        return false;
    file->stored_bytes += size_bytes;
    file->space->stored_bytes += size_bytes;
    return true;
}

Status
spill_create(SpillSpace *space, MemoryContext *owner, SpillFile **file)
{
    TRY_NEW_DIRTY(*file, 1, owner);
    memset(*file, 0, offsetof(SpillFile, gap_array));
    (*file)->gaps = (GapList){.items = (*file)->gap_array, .capacity = MAX_GAPS};
    (*file)->space = space;
    (*file)->fd = -1;
    spill_cache_init(&(*file)->cache, *file, write_to_disk, owner);
    pthread_mutex_init(&(*file)->lock, NULL);
    return context_defer(owner, spill_close, *file);
}

void
spill_set_cache_limits(SpillFile *file, SpillCacheLimits limits)
{
    spill_cache_set_limits(&file->cache, limits);
}

size_t
spill_cached_bytes(const SpillFile *file)
{
    return file->cache.size_bytes;
}

/* The caller holds the lock. */
static Status
claim_extent(SpillFile *file, uint64_t size_bytes, uint64_t *offset, Error *err)
{
    SpillSpace *space = file->space;
    uint32_t gap = gaps_first_fit(&file->gaps, size_bytes);

    if (file->fd < 0)
        file->fd = file_create_nameless(space->settings.directory);
    if (file->fd < 0)
        return error_from_errno(err, errno, "cannot make a spill file in temp_directory \"%s\"",
                                space->settings.directory);
    if (gap < file->gaps.count) {
        *offset = gaps_take(&file->gaps, gap, size_bytes);
        return STATUS_OK;
    }
    if (atomic_fetch_add(&space->used_bytes, size_bytes) + size_bytes >
        space->settings.limit_bytes) {
        space->used_bytes -= size_bytes;
        return FAIL(err, STATUS_DISK_FULL,
                    "spill files would pass temp_file_limit (%s); raise it, or work_mem",
                    size_text(space->settings.limit_bytes).text);
    }
    *offset = file->length_bytes;
    file->length_bytes += size_bytes;
    spill_cache_extend(&file->cache, *offset, file->length_bytes);
    return STATUS_OK;
}

Status
spill_reserve_pages(SpillFile *file, uint64_t npages, uint64_t *offset, Error *err)
{
    pthread_mutex_lock(&file->lock);
    Status status = claim_extent(file, npages * SPILL_PAGE_BYTES, offset, err);
    pthread_mutex_unlock(&file->lock);
    return status;
}

static Status
write_at(SpillFile *file, const void *stored, const SpillBlock *block, Error *err)
{
    size_t piece_bytes;

    for (size_t done = 0; done < block->stored_bytes; done += piece_bytes) {
        const char *piece = (const char *)stored + done;
        uint64_t offset = block->offset + done;

        piece_bytes = spill_cache_piece_bytes(offset, block->stored_bytes - done);
        if (!spill_cache_write(&file->cache, piece, piece_bytes, offset) &&
            !write_to_disk(file, piece, piece_bytes, offset))
            return error_from_errno(err, errno,
                                    "cannot write a spill file in temp_directory \"%s\"",
                                    file->space->settings.directory);
    }
    file->size_bytes += block->size_bytes;
    file->space->size_bytes += block->size_bytes;
    return STATUS_OK;
}

static Status
store_block(SpillFile *file, const char *stored, SpillBlock *block, Error *err)
{
    TRY(spill_reserve_pages(file, divide_up(block->stored_bytes, SPILL_PAGE_BYTES), &block->offset,
                            err));
    block->checksum = hash_bytes(stored, block->stored_bytes, block->offset);
    return write_at(file, stored, block, err);
}

static bool
should_compress(SpillFile *file, size_t size_bytes)
{
    /* A block takes whole pages, so one that fits in a page has nothing to gain. */
    if (!file->space->settings.compress || size_bytes <= SPILL_PAGE_BYTES ||
        size_bytes > LZ4_MAX_INPUT_SIZE)
        return false;
    return file->nuntried <= 0 || file->nuntried-- <= 0;
}

Status
spill_write(SpillFile *file, const void *bytes, size_t size_bytes, MemoryContext *scratch,
            SpillBlock *block, Error *err)
{
    if (size_bytes > UINT32_MAX)
        return FAIL(err, STATUS_TOO_BIG, "a block of %s is too big to spill",
                    size_text(size_bytes).text);
    *block = (SpillBlock){.size_bytes = (uint32_t)size_bytes, .stored_bytes = (uint32_t)size_bytes};
    if (size_bytes == 0)
        return STATUS_OK;

    /* Spilling is what frees memory, so it must not fail for want of this buffer. */
    size_t room_bytes = size_bytes - 1;
    char *packed = should_compress(file, size_bytes) ? context_alloc(scratch, room_bytes) : NULL;
    int npacked = packed != NULL ? LZ4_compress_fast(bytes, packed, (int)size_bytes,
                                                     (int)room_bytes, LZ4_ACCELERATION)
                                 : 0;

    if (npacked > 0)
        block->stored_bytes = (uint32_t)npacked;
    if (packed != NULL && block->stored_bytes > size_bytes / 2)
        file->nuntried = BLOCKS_NOT_TRIED;

    Status status = store_block(file, npacked > 0 ? packed : bytes, block, err);

    context_free(scratch, packed, room_bytes);
    return status;
}

static Status
report_damage(const SpillFile *file, Error *err)
{
    return FAIL(err, STATUS_CORRUPT, "a spill file in temp_directory \"%s\" was damaged on disk",
                file->space->settings.directory);
}

static Status
read_from_disk(const SpillFile *file, void *stored, size_t size_bytes, uint64_t offset, Error *err)
{
    ssize_t nread = file_read_at(file->fd, stored, size_bytes, offset);

    if (nread < 0)
        return error_from_errno(err, errno, "cannot read a spill file in temp_directory \"%s\"",
                                file->space->settings.directory);
    return (size_t)nread < size_bytes ? report_damage(file, err) : STATUS_OK;
}

/* `was_on_disk` says whether any part was, and so needs its checksum verified. */
static Status
read_at(SpillFile *file, void *stored, size_t size_bytes, uint64_t offset, bool *was_on_disk,
        Error *err)
{
    size_t piece_bytes;

    *was_on_disk = false;
    for (size_t done = 0; done < size_bytes; done += piece_bytes) {
        char *piece = (char *)stored + done;

        piece_bytes = spill_cache_piece_bytes(offset + done, size_bytes - done);
        if (spill_cache_read(&file->cache, piece, piece_bytes, offset + done))
            continue;
        *was_on_disk = true;
        TRY(read_from_disk(file, piece, piece_bytes, offset + done, err));
    }
    return STATUS_OK;
}

static Status
load_block(SpillFile *file, const SpillBlock *block, char *stored, Error *err)
{
    bool was_on_disk;

    TRY(read_at(file, stored, block->stored_bytes, block->offset, &was_on_disk, err));
    if (was_on_disk && hash_bytes(stored, block->stored_bytes, block->offset) != block->checksum)
        return report_damage(file, err);
    return STATUS_OK;
}

Status
spill_read(SpillFile *file, const SpillBlock *block, void *bytes, MemoryContext *scratch,
           Error *err)
{
    char *packed;

    if (block->size_bytes == 0)
        return STATUS_OK;
    if (block->stored_bytes == block->size_bytes)
        return load_block(file, block, bytes, err);
    TRY_NEW_DIRTY(packed, block->stored_bytes, scratch);

    Status status = load_block(file, block, packed, err);

    if (status == STATUS_OK &&
        LZ4_decompress_safe(packed, bytes, (int)block->stored_bytes, (int)block->size_bytes) !=
            (int)block->size_bytes)
        status = report_damage(file, err);
    context_free(scratch, packed, block->stored_bytes);
    return status;
}

void
spill_discard(SpillFile *file, const SpillBlock *block)
{
    if (block->size_bytes == 0)
        return;
    pthread_mutex_lock(&file->lock);
    gaps_add(&file->gaps,
             (Gap){block->offset, block->offset + align_up(block->stored_bytes, SPILL_PAGE_BYTES)});
    pthread_mutex_unlock(&file->lock);
}

Status
spill_write_page(SpillFile *file, uint64_t offset, SpillPage *page, Error *err)
{
    SpillBlock block = {offset, .size_bytes = sizeof *page, .stored_bytes = sizeof *page};

    page->checksum = hash_bytes(page->bytes, sizeof page->bytes, offset);
    return write_at(file, page, &block, err);
}

Status
spill_read_page(SpillFile *file, uint64_t offset, SpillPage *page, Error *err)
{
    bool was_on_disk;

    TRY(read_at(file, page, sizeof *page, offset, &was_on_disk, err));
    if (was_on_disk && hash_bytes(page->bytes, sizeof page->bytes, offset) != page->checksum)
        return report_damage(file, err);
    return STATUS_OK;
}

SpillTotals
spill_totals(const SpillFile *file)
{
    return (SpillTotals){.size_bytes = file->size_bytes, .stored_bytes = file->stored_bytes};
}
