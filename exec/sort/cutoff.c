/* Comparing vectors of keys with a cutoff, and sharing one among threads. */
#include "exec/sort/cutoff.h"

/* `text` is the cutoff as a String. The entry is not NULL, and has the type of the cutoff. */
static ALWAYS_INLINE bool
comes_after(const Vector *keys, uint32_t entry, Layout layout, Cutoff cutoff, const String *text)
{
    if (layout == LAYOUT_INTEGER)
        return cutoff.descending ? keys->integers[entry] < cutoff.value.integer
                                 : keys->integers[entry] > cutoff.value.integer;
    if (layout == LAYOUT_REAL)
        return cutoff.descending ? keys->reals[entry] < cutoff.value.real
                                 : keys->reals[entry] > cutoff.value.real;
    int order = string_compare(&keys->strings[entry], text);

    return cutoff.descending ? order < 0 : order > 0;
}

static ALWAYS_INLINE uint32_t
select_loop(Cutoff cutoff, Vector keys, Layout layout, const uint32_t *rows, uint32_t count,
            uint32_t *selected)
{
    String text = {0};
    uint32_t nselected = 0;

    if (layout == LAYOUT_TEXT)
        text = string_make(cutoff.value.bytes, cutoff.value.length);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = rows != NULL ? rows[i] : i, entry = vector_entry(&keys, row);
        bool passes;

        if (layout == LAYOUT_TAGGED)
            passes = value_compare_ordered(vector_entry_value(&keys, entry), cutoff.value,
                                           cutoff.descending, cutoff.nulls_first) <= 0;
        else if (keys.nulls != NULL && keys.nulls[entry])
            passes = cutoff.nulls_first;
        else
            passes = !comes_after(&keys, entry, layout, cutoff, &text);
        if (UNLIKELY(passes))
            selected[nselected++] = row;
    }
    return nselected;
}

uint32_t
cutoff_select(const Cutoff *cutoff, const Vector *keys, const uint32_t *rows, uint32_t count,
              uint32_t *selected)
{
    Cutoff own = *cutoff;

    if (keys->layout == LAYOUT_INTEGER && own.value.type == TYPE_INTEGER)
        return select_loop(own, *keys, LAYOUT_INTEGER, rows, count, selected);
    if (keys->layout == LAYOUT_REAL && own.value.type == TYPE_INTEGER &&
        own.value.integer >= -MAX_EXACT_INTEGER && own.value.integer <= MAX_EXACT_INTEGER)
        own.value = value_real((double)own.value.integer);
    if (keys->layout == LAYOUT_REAL && own.value.type == TYPE_REAL)
        return select_loop(own, *keys, LAYOUT_REAL, rows, count, selected);
    if (keys->layout == LAYOUT_TEXT && own.value.type == TYPE_TEXT)
        return select_loop(own, *keys, LAYOUT_TEXT, rows, count, selected);
    return select_loop(own, *keys, LAYOUT_TAGGED, rows, count, selected);
}

bool
cutoff_as_range(const Cutoff *cutoff, Domain keys, ValueRange *range)
{
    if (cutoff->value.type == TYPE_NULL || (cutoff->nulls_first && (keys.types & MAY_BE_NULL)))
        return false;
    *range = (ValueRange){.low = cutoff->descending ? cutoff->value : value_null(),
                          .high = cutoff->descending ? value_null() : cutoff->value};
    return true;
}

static void
hold(HeldCutoff *held, Cutoff cutoff, uint64_t version)
{
    if (value_has_bytes(cutoff.value))
        cutoff.value.bytes = memcpy(held->bytes, cutoff.value.bytes, cutoff.value.length);
    held->cutoff = cutoff;
    held->version = version;
}

static bool
try_lock(SharedCutoff *shared)
{
    return !atomic_exchange_explicit(&shared->is_locked, true, memory_order_acquire);
}

static void
unlock(SharedCutoff *shared)
{
    atomic_store_explicit(&shared->is_locked, false, memory_order_release);
}

void
shared_cutoff_offer(SharedCutoff *shared, Cutoff cutoff)
{
    HeldCutoff *held = &shared->held;

    if (value_has_bytes(cutoff.value) && cutoff.value.length > MAX_SHARED_CUTOFF_BYTES)
        return;
    if (!try_lock(shared))
        return;
    if (held->version == 0 || value_compare_ordered(cutoff.value, held->cutoff.value,
                                                    cutoff.descending, cutoff.nulls_first) < 0) {
        hold(held, cutoff, held->version + 1);
        atomic_store_explicit(&shared->version, held->version, memory_order_relaxed);
    }
    unlock(shared);
}

bool
shared_cutoff_read(SharedCutoff *shared, HeldCutoff *copy)
{
    if (atomic_load_explicit(&shared->version, memory_order_relaxed) == copy->version ||
        !try_lock(shared))
        return false;
    hold(copy, shared->held.cutoff, shared->held.version);
    unlock(shared);
    return true;
}
