/*
 * Hints. A spill costs more than a fallback, so its hint comes first.
 *
 * An operator that spilled has seen all its input, and estimates the allowance that would have held
 * it (OperatorReport.wanted_bytes). The margin is added here and nowhere else. It is small, so that
 * a hint stays within twice what is needed.
 */
#include "engine/explain/hint.h"

#define MARGIN_FRACTION 4
#define MARGIN_BYTES (64 * KIB)
#define THREAD_BYTES (4 * MIB)

/* A figure with up to four significant bits is round enough, and at most an eighth too large. */
static void
add_set(ByteBuffer *out, const char *name, size_t size_bytes)
{
    size_t step = MAX(next_power_of_two(size_bytes) / 16, 64 * KIB);

    buffer_printf(out, " SET %s = '%s';", name, size_text(align_up(size_bytes, step)).text);
}

typedef struct MemoryNeeds {
    size_t largest_bytes; /* that one holder which spilled would need */
    size_t all_bytes;     /* that all holders need, since they may hold their rows at once */
    size_t spare_bytes;   /* the most that one of them must leave for those that follow it */
} MemoryNeeds;

static void
add_holder(MemoryNeeds *needs, const HolderStats *holder, size_t peak_bytes)
{
    if (holder->spilled.size_bytes == 0) {
        needs->all_bytes += holder->allowance_bytes > 0 ? peak_bytes : 0;
        return;
    }

    size_t wanted_bytes = MAX(holder->wanted_bytes, holder->allowance_bytes);

    wanted_bytes += wanted_bytes / MARGIN_FRACTION + MARGIN_BYTES;
    needs->largest_bytes = MAX(needs->largest_bytes, wanted_bytes);
    needs->all_bytes += wanted_bytes;
    needs->spare_bytes = MAX(needs->spare_bytes, wanted_bytes / 100 * holder->spare_percent);
}

/* Beside the allowances, the threads get working memory and the governor keeps a tenth back. */
static size_t
pool_for(size_t allowances_bytes, uint32_t nthreads)
{
    size_t size_bytes = allowances_bytes + MIN(allowances_bytes / 2, nthreads * THREAD_BYTES);

    return size_bytes + size_bytes / 9;
}

static void
add_spill_hint(const Explain *explain, ByteBuffer *out)
{
    const Query *query = explain->query;
    Dsm *dsm = context_dsm(query->memory);
    MemoryNeeds needs = {0};

    for (const NodeStats *stats = query->stats; stats < query->stats + explain->nnodes; stats++) {
        add_holder(&needs, &stats->rows, stats->peak_bytes);
        add_holder(&needs, &stats->set, 0);
    }
    if (needs.largest_bytes == 0)
        return;

    size_t limit_now = dsm_config(dsm).limit_bytes;
    size_t limit_bytes = dsm_usage(dsm).lasting_bytes +
                         pool_for(needs.all_bytes + needs.spare_bytes, explain->nworkers + 1);
    bool needs_work_mem =
        query->settings.work_mem_bytes > 0 && query->settings.work_mem_bytes < needs.largest_bytes;

    /* If neither seems too low, other connections had the memory. */
    buffer_add(out, "To avoid the spill:");
    if (needs_work_mem)
        add_set(out, "work_mem", needs.largest_bytes);
    if (!needs_work_mem || limit_bytes > limit_now)
        add_set(out, "memory_limit", MAX(limit_bytes, limit_now + limit_now / MARGIN_FRACTION));
}

void
hint_add(const Explain *explain, ByteBuffer *out)
{
    const Query *query = explain->query;

    if (query->stats != NULL)
        add_spill_hint(explain, out);
    if (out->length > 0 || explain->segments.fallback_bytes == 0)
        return;

    /* Twice the peak leaves room for the holes between segments. */
    size_t size_now = dsm_usage(context_dsm(query->memory)).main_size_bytes;
    size_t needed_bytes = MAX(context_peak_bytes(query->memory), size_now);

    buffer_add(out, "To avoid the fallback:");
    add_set(out, "dynamic_shared_memory_main_size", align_up(2 * needed_bytes, 2 * MIB));
}
