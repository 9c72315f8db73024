/*
 * Patches lie in an array in the order of their arrival, and a hash table finds one by its cell.
 */
#include "storage/table/patches.h"

#include "storage/vector/hash.h"

/* Neighbouring rows get neighbouring slots, since updates mostly come in order. */
static uint32_t *
find_slot(const Patches *patches, uint64_t cell)
{
    uint64_t slot = (hash_word(cell / 8, (uintptr_t)patches) >> 32) + cell % 8;

    for (;; slot++) {
        uint32_t *held = &patches->slots[slot & (patches->nslots - 1)];

        if (*held == 0 || patches->items[*held - 1].cell == cell)
            return held;
    }
}

const Value *
patches_find(const Patches *patches, uint64_t position, uint32_t column)
{
    uint32_t held = *find_slot(patches, cell_of(position, column));

    return held != 0 ? &patches->items[held - 1].value : NULL;
}

void
patches_delete(Patches *patches)
{
    if (patches != NULL)
        context_delete(patches->memory);
}

static Status
grow_slots(Patches *patches)
{
    context_free(patches->memory, patches->slots, patches->nslots * sizeof *patches->slots);
    patches->nslots = MAX(4 * patches->nslots, 64);
    TRY_NEW_ARRAY(patches->slots, patches->nslots, patches->memory);
    for (uint32_t i = 0; i < patches->count; i++)
        *find_slot(patches, patches->items[i].cell) = i + 1;
    return STATUS_OK;
}

Status
patches_create(Dsm *dsm, size_t limit_bytes, Patches **patches)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create_root(dsm, DSM_LASTING, CONTEXT_ASET, "updates"));
    *patches = context_alloc_zero(memory, sizeof **patches);
    if (*patches == NULL) {
        context_delete(memory);
        return STATUS_NO_MEMORY;
    }
    (*patches)->memory = memory;
    (*patches)->limit_bytes = limit_bytes;
    TRY_ALLOC((*patches)->bytes, context_create(memory, CONTEXT_BUMP, "updated strings"));
    return grow_slots(*patches);
}

Status
patches_add(Patches *patches, Patch patch)
{
    uint32_t *slot = find_slot(patches, patch.cell);

    TRY(value_keep(&patch.value, patches->bytes));
    if (*slot != 0) {
        patches->items[*slot - 1] = patch;
        return STATUS_OK;
    }
    TRY_APPEND(patches->items, patches->count, patch, patches->memory);
    *slot = patches->count;
    return 2 * patches->count > patches->nslots ? grow_slots(patches) : STATUS_OK;
}
