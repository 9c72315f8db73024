/* See postponed_key.h. */
#include "engine/statement/write/postponed_key.h"

/* The check reads the whole table, and takes about a sixth of a search for each row. */
#define TABLE_ROWS_PER_SEARCH 6

static bool
every_duplicate_aborts(const Target *target)
{
    for (uint32_t i = 0; i < target->nkeys; i++) {
        if (target->keys[i].upsert != NULL ||
            target_resolution(target, target->keys[i].declared->conflict) != CONFLICT_ABORT)
            return false;
    }
    return true;
}

Status
postponed_key_consider(PostponedKey *postponed)
{
    const Target *target = postponed->target;
    uint64_t nrows = table_end(*postponed->table), nadded = nrows - postponed->nrows_before;

    if (nadded % ROWS_BETWEEN_CHECKS != 0 || nadded * TABLE_ROWS_PER_SEARCH < nrows ||
        !every_duplicate_aborts(target))
        return STATUS_OK;
    for (uint32_t i = 0; i < target->nkeys && postponed->key == NULL; i++) {
        bool was_dropped;

        TRY(table_drop_key_map(postponed->table, &target->keys[i].stored, postponed->work,
                               &was_dropped));
        if (was_dropped)
            postponed->key = &target->keys[i];
    }
    return STATUS_OK;
}

Status
postponed_key_check(PostponedKey *postponed, Run *run, const Value *row, Error *err)
{
    const TargetKey *key = postponed->key;
    uint64_t other = NO_POSITION;
    bool has_duplicates;

    if (key == NULL)
        return STATUS_OK;
    postponed->key = NULL;

    /* Rows not known to be unique may not be kept, even after another constraint's FAIL. */
    Conflict failure = run->failure;

    run->failure = CONFLICT_ABORT;
    TRY(table_has_duplicates(postponed->table, &key->stored, postponed->work, &has_duplicates));
    if (!has_duplicates && row != NULL)
        TRY(table_find(postponed->table, &key->stored, row, NO_POSITION, postponed->work, &other));
    if (has_duplicates || other != NO_POSITION)
        return fail_unique(postponed->target->table, key, err);
    run->failure = failure;
    return STATUS_OK;
}
