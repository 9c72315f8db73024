/* Deleted rows: marking them in copy-on-write bitmaps, and trimming them off the end. */
#include "storage/table/write/owned.h"
#include "storage/util/bitmask.h"

/* The word with a position's bit, in a page that is the table's alone. */
static Status
own_deletion_word(Table *table, uint64_t position, uint64_t **word)
{
    uint32_t index = (uint32_t)(position / 64 / DELETION_WORDS);
    Deletions *old, *page;

    TRY(block_list_own(table->dsm, &table->deletions,
                       MAX(index + 1, block_list_count(table->deletions))));
    page = old = table->deletions->items[index];
    if (old == NULL || block_is_shared(old) || old->stored != NULL) {
        TRY(deletions_create(table->dsm, &page));
        if (old != NULL)
            memcpy(page->words, old->words, sizeof page->words);
        block_list_set(table->deletions, index, page);
    }
    *word = &page->words[position / 64 % DELETION_WORDS];
    return STATUS_OK;
}

Status
table_mark_deleted(Table *table, uint64_t position, uint64_t bits)
{
    /* The bits may straddle two words. */
    while (bits != 0) {
        uint32_t nfitting = 64 - position % 64;
        uint64_t *word;

        TRY(own_deletion_word(table, position, &word));
        *word |= bits << position % 64;
        table->ndeleted += (uint64_t)__builtin_popcountll(bits & bitmask_below(nfitting));
        bits = nfitting < 64 ? bits >> nfitting : 0;
        position += nfitting;
    }
    return STATUS_OK;
}

Status
table_delete(Table **table, uint64_t position)
{
    assert(table_has_row(*table, position));
    TRY(table_own(table, 0));
    (*table)->domains_are_loose = true;
    return table_mark_deleted(*table, position, 1);
}

/* Forget every position from `end` on. */
static Status
cut_rows(Table *table, uint64_t end)
{
    uint32_t last;
    RowGroup *group;

    table->nindexed = MIN(table->nindexed, end);
    if (end > table->ngrouped) {
        table->ntail = (uint32_t)(end - table->ngrouped);
        return STATUS_OK;
    }
    block_release(table->tail);
    table->tail = NULL;
    table->ntail = 0;
    table->ngrouped = end;
    last = table_find_row_group(table, end - 1);
    TRY(block_list_own(table->dsm, &table->groups, last + 1));
    TRY(table_own_row_group(table, last, 0, &group));
    group->nrows = (uint32_t)(end - group->first);
    return STATUS_OK;
}

/* The last row is deleted, and some other is not. */
static Status
trim_deleted_end(Table *table)
{
    uint64_t end = table_end(table);

    while (!table_has_row(table, end - 1)) {
        uint64_t first = (end - 1) / 64 * 64, *word, live;

        TRY(own_deletion_word(table, first, &word));
        live = ~*word & bitmask_below(end - first);
        *word &= bitmask_below(bit_width(live));
        table->ndeleted -= end - (first + bit_width(live));
        end = first + bit_width(live);
    }
    return cut_rows(table, end);
}

Status
table_settle(Table **table)
{
    if ((*table)->ndeleted > 0 && table_row_count(*table) == 0)
        return table_replace_with_empty(table);
    if ((*table)->patches != NULL)
        TRY(table_apply_patches(*table));
    if ((*table)->ndeleted == 0 || table_has_row(*table, table_end(*table) - 1))
        return STATUS_OK;
    TRY(table_own(table, 0));
    return trim_deleted_end(*table);
}
