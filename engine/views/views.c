/* Other threads go on allocating meanwhile, so contexts and segments are copied out first. */
#include "engine/views/views.h"

#include "shm/system.h"

/* More than the segments that making the copy itself can add. */
#define SPARE_ENTRIES 64

static Value
text_of(const char *text)
{
    return value_text(text, (uint32_t)strlen(text));
}

static Value
count_of(uint64_t count)
{
    return value_integer((int64_t)count);
}

static Status
scan_settings(const ViewRequest *request, Error *err)
{
    for (uint32_t id = 0; id < setting_count(); id++) {
        SettingText text;

        settings_show(request->settings, id, &text);

        Value row[] = {text_of(text.name),
                       text_of(text.value),
                       text.default_value[0] != '\0' ? text_of(text.default_value) : value_null(),
                       text_of(text.accepts),
                       text_of(text.scope),
                       text_of(text.description)};

        TRY(request->emit(request->sink, row, err));
    }
    return STATUS_OK;
}

static Status
scan_contexts(const ViewRequest *request, Error *err)
{
    static const char kinds[][12] = {
        [CONTEXT_ASET] = "aset", [CONTEXT_GENERATION] = "generation", [CONTEXT_BUMP] = "bump"};
    Dsm *dsm = request->settings->dsm;
    size_t capacity = context_list(dsm, NULL, 0) + SPARE_ENTRIES;
    ContextInfo *infos;
    size_t *last_at_depth;

    TRY_NEW_DIRTY(infos, capacity, request->scratch);
    TRY_NEW_DIRTY(last_at_depth, capacity, request->scratch);

    size_t count = context_list(dsm, infos, capacity);

    for (size_t i = 0; i < MIN(count, capacity); i++) {
        const ContextInfo *info = &infos[i];
        Value row[] = {count_of(i + 1),
                       info->depth > 0 ? count_of(last_at_depth[info->depth - 1]) : value_null(),
                       count_of(info->depth),
                       text_of(info->name),
                       text_of(kinds[info->kind]),
                       text_of(info->use == DSM_QUERY ? "query" : "lasting"),
                       count_of(info->nblocks),
                       count_of(info->own_bytes),
                       count_of(info->total_bytes),
                       count_of(info->peak_bytes)};

        last_at_depth[info->depth] = i + 1;
        TRY(request->emit(request->sink, row, err));
    }
    return STATUS_OK;
}

static Status
scan_segments(const ViewRequest *request, Error *err)
{
    Dsm *dsm = request->settings->dsm;
    size_t capacity = dsm_list_segments(dsm, NULL, 0) + SPARE_ENTRIES;
    DsmSegmentInfo *infos;

    TRY_NEW_DIRTY(infos, capacity, request->scratch);

    size_t count = dsm_list_segments(dsm, infos, capacity);

    for (const DsmSegmentInfo *info = infos; info < infos + MIN(count, capacity); info++) {
        Value row[] = {count_of(info->handle),
                       text_of(info->source),
                       info->offset_bytes >= 0 ? value_integer(info->offset_bytes) : value_null(),
                       count_of(info->size_bytes),
                       count_of(info->nreferences),
                       info->owner[0] != '\0' ? text_of(info->owner) : value_null()};

        TRY(request->emit(request->sink, row, err));
    }
    return STATUS_OK;
}

void
counters_add_query(StatementCounters *counters, const Query *query)
{
    counters->nqueries++;
    counters->spilled.size_bytes += query->spill.size_bytes;
    counters->spilled.stored_bytes += query->spill.stored_bytes;
    counters->last_peak_bytes = context_peak_bytes(query->memory);
}

static Status
scan_counters(const ViewRequest *request, Error *err)
{
    const StatementCounters *counters = request->counters;
    DsmUsage usage = dsm_usage(request->settings->dsm);
    Value row[] = {
        count_of(counters->nqueries),
        count_of(counters->spilled.size_bytes),
        count_of(counters->spilled.stored_bytes),
        count_of(usage.counters.main_bytes),
        count_of(usage.counters.main_segments),
        count_of(usage.counters.fallback_bytes),
        count_of(usage.counters.fallback_segments),
        count_of(system_page_faults()),
        count_of(counters->last_peak_bytes),
        count_of(usage.used_bytes),
        count_of(usage.lasting_bytes),
        count_of(usage.resident_bytes),
        count_of(usage.main_resident_bytes),
        count_of(usage.main_size_bytes),
        count_of(dsm_config(request->settings->dsm).limit_bytes),
    };

    return request->emit(request->sink, row, err);
}

static const EngineView views[] = {
    {"sheaf_settings",
     "CREATE TABLE sheaf_settings(name TEXT, value TEXT, default_value TEXT, accepts TEXT, scope "
     "TEXT, description TEXT)",
     scan_settings},
    {"sheaf_memory_contexts",
     "CREATE TABLE sheaf_memory_contexts(id INT, parent INT, level INT, name TEXT, kind TEXT, "
     "lifetime TEXT, blocks INT, own_bytes INT, total_bytes INT, peak_bytes INT)",
     scan_contexts},
    {"sheaf_dsm_segments",
     "CREATE TABLE sheaf_dsm_segments(handle INT, source TEXT, offset_bytes INT, size_bytes INT, "
     "refcount INT, purpose TEXT)",
     scan_segments},
    {"sheaf_counters",
     "CREATE TABLE sheaf_counters(queries INT, spilled_bytes INT, spilled_disk_bytes INT, "
     "main_bytes INT, main_segments INT, fallback_bytes INT, fallback_segments INT, page_faults "
     "INT, last_peak_bytes INT, used_bytes INT, lasting_bytes INT, resident_bytes INT, "
     "main_resident_bytes INT, main_size_bytes INT, limit_bytes INT)",
     scan_counters},
};

const EngineView *
engine_view_at(uint32_t index)
{
    return index < LENGTH_OF(views) ? &views[index] : NULL;
}
