/*
 * In WAL mode a commit appends its pages to a log, as frames, and a checkpoint later copies them to
 * the file. A reader's snapshot is the file and the log up to some frame. SQLite does not tell
 * which frame that is, but takes it from the log's index: shared memory whose format is fixed,
 * since all versions of SQLite must agree on it (https://sqlite.org/walformat.html).
 *
 * So we read the index's header before the read transaction begins, and again after. Every commit
 * changes the header. If the two are equal, SQLite read the same one in between, and its last frame
 * is the snapshot's. From then on the transaction's lock keeps the snapshot whole:
 *
 *   - No checkpoint copies a frame that comes after it. So a page that has no frame in
 *     the snapshot, or only frames that were copied already, stays in the file as it is.
 *   - If some frames are not copied yet, the log cannot start afresh. They stay where they are, and
 *     so do their entries in the index. A checkpoint may copy them meanwhile, which does no harm,
 *     since we read those pages from the log.
 *   - If all were copied, the log may start afresh at any time, but we need nothing from it.
 */
#include "storage/formats/sqlite/decode/wal.h"

#define INDEX_VERSION 3007000

/* The index is a series of regions, each starting with the page numbers of so many frames. */
#define REGION_BYTES 32768
#define REGION_WORDS 4096

/* The first has these words before them: the header twice, and then the checkpoints' state. */
#define HEADER_WORDS (sizeof(WalHeader) / sizeof(uint32_t))
#define NCOPIED_WORD (2 * HEADER_WORDS)
#define PREFACE_WORDS 34

#define LOG_HEADER_BYTES 32
#define FRAME_HEADER_BYTES 24

/* Other threads and processes write the index without a lock, by design. */
__attribute__((no_sanitize("thread"))) static uint32_t
load_shared(const volatile uint32_t *word)
{
    uint32_t value = *word;

    __sync_synchronize();
    return value;
}

/* NULL if it is not there, or may be old because no process that may write it has it open. */
static const volatile uint32_t *
map_region(sqlite3_file *file, uint32_t number)
{
    volatile void *region = NULL;
    int code = file->pMethods->xShmMap(file, (int)number, REGION_BYTES, false, &region);

    return code == SQLITE_OK || code == SQLITE_READONLY ? region : NULL;
}

/* A writer changes the second copy and then the first, so equal copies are not torn. */
bool
wal_read_header(sqlite3_file *file, WalHeader *header)
{
    const volatile uint32_t *region = map_region(file, 0);
    uint32_t words[2 * HEADER_WORDS];

    if (region == NULL)
        return false;
    for (uint32_t i = 0; i < LENGTH_OF(words); i++)
        words[i] = load_shared(&region[i]);
    memcpy(header, words, sizeof *header);
    return memcmp(words, words + HEADER_WORDS, sizeof *header) == 0 && header->is_ready &&
           header->version == INDEX_VERSION;
}

/* The page's slot, or the empty one that it would get. */
static WalSlot *
find_slot(const WalFrames *frames, uint32_t page)
{
    uint32_t slot = (uint32_t)((uint64_t)(page * 0x9e3779b1U) * frames->nslots >> 32);

    while (frames->slots[slot].frame != NO_FRAME && frames->slots[slot].page != page)
        slot = slot + 1 < frames->nslots ? slot + 1 : 0;
    return &frames->slots[slot];
}

uint32_t
wal_find_frame(const WalFrames *frames, uint32_t page)
{
    return frames->nslots > 0 ? find_slot(frames, page)->frame : NO_FRAME;
}

Status
wal_list_frames(sqlite3_file *file, const WalHeader *before, MemoryContext *memory,
                WalFrames *frames, bool *is_certain)
{
    const volatile uint32_t *region = map_region(file, 0);
    WalHeader after;

    /* When the log starts afresh the header changes first, so this count is read before that. */
    uint32_t ncopied = region != NULL ? load_shared(&region[NCOPIED_WORD]) : 0;

    *frames = (WalFrames){0};
    *is_certain = region != NULL && wal_read_header(file, &after) &&
                  memcmp(before, &after, sizeof after) == 0 && ncopied <= after.last_frame &&
                  after.last_frame <= INT32_MAX;
    if (!*is_certain)
        return STATUS_OK;
    frames->nslots = 2 * (after.last_frame - ncopied);
    TRY_NEW_ARRAY(frames->slots, frames->nslots, memory);
    for (uint32_t frame = ncopied + 1; frame <= after.last_frame; frame++) {
        uint32_t word = PREFACE_WORDS + frame - 1;

        if (frame == ncopied + 1 || word % REGION_WORDS == 0)
            region = map_region(file, word / REGION_WORDS);
        *is_certain = region != NULL;
        if (!*is_certain)
            break;

        uint32_t page = load_shared(&region[word % REGION_WORDS]);

        *find_slot(frames, page) = (WalSlot){page, frame};
    }
    return STATUS_OK;
}

uint64_t
wal_page_offset(uint32_t frame, uint32_t page_bytes)
{
    return LOG_HEADER_BYTES + (uint64_t)(frame - 1) * (FRAME_HEADER_BYTES + page_bytes) +
           FRAME_HEADER_BYTES;
}
