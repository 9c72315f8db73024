/*
 * Finding a partial match by hashing, where comparing with every row would be quadratic.
 *
 * Two rows match in part if they are identical once each has been given the other's NULLs too. So
 * for each pattern of NULLs that is asked about, all the rows get those NULLs and go into a set.
 * The row in question is then sought there once for each pattern that the rows came with:
 *
 *     rows             (1, 2, NULL)  (4, 5, 6)         patterns: the third field, and none
 *     question         (NULL, 2, 3)
 *     its set          (NULL, 2, NULL)  (NULL, 5, 6)
 *     sought there     (NULL, 2, NULL), which is found, and (NULL, 2, 3)
 */
#include "exec/row_value/partial_match.h"

#include "exec/paged/fixed_set.h"
#include "storage/vector/hash.h"

/* The rows, with NULL in some more fields. */
typedef struct BlankedRows {
    struct BlankedRows *next;
    FieldSet fields;
    FixedSet rows;
} BlankedRows;

struct PartialMatcher {
    PagedStore *store;
    uint64_t seed;
    PagedArray rows; /* each follows its length */
    FieldSet *patterns;
    uint32_t npatterns;
    bool has_nulls;

    BlankedRows *sets;
    char *room; /* for any row that has been added or asked about */
    size_t room_bytes;
};

Status
partial_matcher_create(PagedStore *store, uint64_t seed, PartialMatcher **created)
{
    TRY_NEW(*created, paged_store_memory(store));
    (*created)->store = store;
    (*created)->seed = seed;
    paged_array_init(&(*created)->rows, store);
    return STATUS_OK;
}

static Status
make_room(PartialMatcher *matcher, Value row)
{
    MemoryContext *memory = paged_store_memory(matcher->store);
    char *room;

    if (row.length <= matcher->room_bytes)
        return STATUS_OK;
    TRY_NEW_DIRTY(room, row.length, memory);
    if (matcher->room != NULL)
        context_free(memory, matcher->room, matcher->room_bytes);
    matcher->room = room;
    matcher->room_bytes = row.length;
    return STATUS_OK;
}

Status
partial_matcher_add(PartialMatcher *matcher, Value row)
{
    FieldSet nulls = packed_row_nulls(row);
    uint32_t length = row.length;

    TRY(make_room(matcher, row));
    paged_array_append(&matcher->rows, &length, sizeof length);
    paged_array_append(&matcher->rows, row.bytes, length);
    matcher->has_nulls |= nulls != 0;
    for (uint32_t i = 0; i < matcher->npatterns; i++)
        if (matcher->patterns[i] == nulls)
            return STATUS_OK;
    TRY_APPEND(matcher->patterns, matcher->npatterns, nulls, paged_store_memory(matcher->store));
    return STATUS_OK;
}

bool
partial_matcher_applies(const PartialMatcher *matcher, Value row)
{
    return matcher->has_nulls || packed_row_nulls(row) != 0;
}

static Status
fill_set(PartialMatcher *matcher, BlankedRows *set, Error *err)
{
    uint32_t length;

    for (uint64_t at = 0; at < matcher->rows.size_bytes; at += sizeof length + length) {
        paged_array_read(&matcher->rows, at, &length, sizeof length);
        paged_array_read(&matcher->rows, at + sizeof length, matcher->room, length);
        TRY(paged_store_check(matcher->store, err));
        Value row = packed_row_blank(value_blob(matcher->room, length), set->fields, matcher->room);

        /* A row without a NULL could only be found by one that equals it. */
        if (packed_row_nulls(row) != 0)
            fixed_set_add(&set->rows, &row, hash_value(row, matcher->seed));
    }
    return fixed_set_finish(&set->rows, err);
}

static Status
find_set(PartialMatcher *matcher, FieldSet fields, BlankedRows **found, Error *err)
{
    BlankedRows *set = matcher->sets;

    while (set != NULL && set->fields != fields)
        set = set->next;
    if (set == NULL) {
        TRY_NEW(set, paged_store_memory(matcher->store));
        set->next = matcher->sets;
        set->fields = fields;
        fixed_set_init(&set->rows, 1, matcher->store);
        TRY(fill_set(matcher, set, err));
        matcher->sets = set;
    }
    *found = set;
    return STATUS_OK;
}

Status
partial_matcher_find(PartialMatcher *matcher, Value row, bool *found, Error *err)
{
    FieldSet nulls = packed_row_nulls(row);
    BlankedRows *set;

    TRY(make_room(matcher, row));
    TRY(find_set(matcher, nulls, &set, err));
    *found = false;
    for (uint32_t i = 0; i < matcher->npatterns && !*found; i++) {
        if ((nulls | matcher->patterns[i]) == 0)
            continue;
        Value sought = packed_row_blank(row, matcher->patterns[i], matcher->room);

        *found = fixed_set_has(&set->rows, &sought, hash_value(sought, matcher->seed));
    }
    return paged_store_check(matcher->store, err);
}
