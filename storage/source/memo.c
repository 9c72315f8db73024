/* Keys that change with the file, and a small table of values under them. */
#include "storage/source/memo.h"

#include "storage/io/path.h"
#include "storage/source/source.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

/* A file's times move in steps: of a timer's tick, or of up to two seconds on old file systems. */
#define FINE_STEP_SECONDS 0.05
#define COARSE_STEP_SECONDS 2.5

/* Whether it changed so lately that another change could leave its times as they are. */
static bool
is_too_fresh(const struct stat *status)
{
    struct timespec now, changed = status->st_ctim;

    clock_gettime(CLOCK_REALTIME, &now);
    return (double)(now.tv_sec - changed.tv_sec) + (double)(now.tv_nsec - changed.tv_nsec) * 1e-9 <
           (changed.tv_nsec != 0 ? FINE_STEP_SECONDS : COARSE_STEP_SECONDS);
}

Status
source_memo_key(const SourceRequest *request, const char **key)
{
    const char *path = request->path;
    struct stat status;

    *key = NULL;
    if (strcmp(path, "-") == 0 || path_descriptor(path) >= 0 || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size == 0 || is_too_fresh(&status))
        return STATUS_OK;
    TRY_ALLOC(*key, context_printf(request->memory, "%ju %ju %jd %jd.%ld %jd.%ld",
                                   (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                                   (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                                   status.st_mtim.tv_nsec, (intmax_t)status.st_ctim.tv_sec,
                                   status.st_ctim.tv_nsec));
    for (uint32_t i = 0; i < request->noptions; i++) {
        const char *name = request->options[i].name;
        Value value = request->options[i].value;

        if (value_has_bytes(value))
            TRY_ALLOC(*key, context_printf(request->memory, "%s %s=%u'%.*s", *key, name,
                                           value.length, (int)value.length, value.bytes));
        else
            TRY_ALLOC(*key, context_printf(request->memory, "%s %s=%d:%" PRId64, *key, name,
                                           (int)value.type, value.integer));
    }
    return STATUS_OK;
}

static uint32_t
find_entry(const SourceMemo *memo, const char *key)
{
    for (uint32_t i = 0; i < SOURCE_MEMO_ENTRIES; i++) {
        const SourceMemoEntry *entry = &memo->entries[i];

        if (entry->bytes != NULL && strcmp(entry->bytes + entry->value_bytes, key) == 0)
            return i;
    }
    return SOURCE_MEMO_ENTRIES;
}

const void *
source_memo_find(const SourceMemo *memo, const char *key, size_t value_bytes)
{
    uint32_t place = find_entry(memo, key);

    if (place == SOURCE_MEMO_ENTRIES || memo->entries[place].value_bytes != value_bytes)
        return NULL;
    return memo->entries[place].bytes;
}

void
source_memo_keep(SourceMemo *memo, const char *key, const void *value, size_t value_bytes)
{
    uint32_t place = find_entry(memo, key);
    char *bytes = context_alloc(memo->memory, value_bytes + strlen(key) + 1);

    if (bytes == NULL)
        return;
    memcpy(mempcpy(bytes, value, value_bytes), key, strlen(key) + 1);
    if (place == SOURCE_MEMO_ENTRIES) {
        place = memo->oldest;
        memo->oldest = (place + 1) % SOURCE_MEMO_ENTRIES;
    }
    SourceMemoEntry *entry = &memo->entries[place];

    if (entry->bytes != NULL)
        context_free(memo->memory, entry->bytes,
                     entry->value_bytes + strlen(entry->bytes + entry->value_bytes) + 1);
    *entry = (SourceMemoEntry){bytes, value_bytes};
}
