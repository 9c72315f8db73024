/* A spill costs more than a fallback, so its hint comes first. Sizes err on the generous side. */
#include "engine/explain/hint.h"

static void
add_set(ByteBuffer *out, const char *name, size_t size_bytes)
{
    /* Up to three significant bits, for a round figure. */
    size_t step = MAX(next_power_of_two(size_bytes) / 8, 64 * KIB);

    buffer_printf(out, " SET %s = '%s';", name, size_text(align_up(size_bytes, step)).text);
}

static void
add_spill_hint(const Explain *explain, ByteBuffer *out)
{
    const Query *query = explain->query;
    Dsm *dsm = context_dsm(query->memory);
    size_t wanted_bytes = 0;

    for (const NodeStats *stats = query->stats; stats < query->stats + explain->nnodes; stats++)
        if (stats->report.spilled.size_bytes > 0)
            wanted_bytes =
                MAX(wanted_bytes, MAX(stats->report.wanted_bytes, 2 * stats->allowance_bytes));
    if (wanted_bytes == 0)
        return;

    /* Each operator is sure only of its own share of what tables and streaming leave. */
    size_t shares_bytes = wanted_bytes * MAX(query->nblocking, 1);
    size_t limit_bytes = dsm_usage(dsm).lasting_bytes + shares_bytes + shares_bytes / 2 + 8 * MIB;
    bool needs_work_mem =
        query->settings.work_mem_bytes > 0 && query->settings.work_mem_bytes < wanted_bytes;
    size_t limit_now = dsm_config(dsm).limit_bytes;

    buffer_add(out, "To avoid the spill:");
    if (needs_work_mem)
        add_set(out, "work_mem", wanted_bytes);
    if (!needs_work_mem || limit_bytes > limit_now)
        add_set(out, "memory_limit", MAX(limit_bytes, limit_now + limit_now / 4));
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
