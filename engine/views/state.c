/*
 * The views of the engine's own state: its settings, memory, and counters. Other
 * threads go on allocating meanwhile, so contexts and segments are copied out first.
 */
#include "engine/views/views.h"

#include "shm/base/system.h"

/* More than the segments that making the copy itself can add. */
#define SPARE_ENTRIES 64

/* For statements that start between the counting and the copying. */
#define SPARE_RESERVATIONS 16

static Value
count_of(uint64_t count)
{
    return value_integer((int64_t)count);
}

Status
view_settings(ViewRequest *request)
{
    for (uint32_t id = 0; id < NSETTINGS; id++) {
        SettingText text;

        settings_show(&request->connection->settings, id, &text);

        Value row[] = {value_from_string(text.name),
                       value_from_string(text.value),
                       text.default_value[0] != '\0' ? value_from_string(text.default_value)
                                                     : value_null(),
                       value_from_string(text.accepts),
                       value_from_string(text.scope),
                       value_from_string(text.description)};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

Status
view_contexts(ViewRequest *request)
{
    static const char kinds[][12] = {
        [CONTEXT_ASET] = "aset", [CONTEXT_GENERATION] = "generation", [CONTEXT_BUMP] = "bump"};
    Dsm *dsm = request->connection->database->dsm;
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
                       value_from_string(info->name),
                       value_from_string(kinds[info->kind]),
                       value_from_string(info->use == DSM_QUERY ? "query" : "lasting"),
                       count_of(info->nblocks),
                       count_of(info->own_bytes),
                       count_of(info->total_bytes),
                       count_of(info->peak_bytes)};

        last_at_depth[info->depth] = i + 1;
        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

/* Under `restricted`, one connection must not read what another has written in its SQL. */
Status
view_reservations(ViewRequest *request)
{
    static const char states[][12] = {[RESERVATION_WAITING] = "waiting",
                                      [RESERVATION_RUNNING] = "running",
                                      [RESERVATION_DELIVERING] = "delivering"};
    const Database *database = request->connection->database;
    size_t capacity = governor_list(database->governor, NULL, 0) + SPARE_RESERVATIONS;
    ReservationInfo *infos;

    TRY_NEW_DIRTY(infos, capacity, request->scratch);

    size_t count = governor_list(database->governor, infos, capacity);

    for (const ReservationInfo *info = infos; info < infos + MIN(count, capacity); info++) {
        bool shows_sql = info->sql[0] != '\0' && !database->is_restricted;
        Value row[] = {value_from_string(states[info->state]),
                       count_of(info->used_bytes),
                       count_of(info->reserved_bytes),
                       count_of(info->wanted_bytes),
                       count_of(info->is_short),
                       value_from_string(shows_sql ? info->sql : NULL)};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

Status
view_segments(ViewRequest *request)
{
    Dsm *dsm = request->connection->database->dsm;
    size_t capacity = dsm_list_segments(dsm, NULL, 0) + SPARE_ENTRIES;
    DsmSegmentInfo *infos;

    TRY_NEW_DIRTY(infos, capacity, request->scratch);

    size_t count = dsm_list_segments(dsm, infos, capacity);

    for (const DsmSegmentInfo *info = infos; info < infos + MIN(count, capacity); info++) {
        Value row[] = {count_of(info->handle),
                       value_from_string(info->source),
                       info->offset_bytes >= 0 ? value_integer(info->offset_bytes) : value_null(),
                       count_of(info->size_bytes),
                       count_of(info->nreferences),
                       info->owner[0] != '\0' ? value_from_string(info->owner) : value_null()};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

Status
view_counters(ViewRequest *request)
{
    const StatementCounters *counters = &request->connection->counters;
    DsmUsage usage = dsm_usage(request->connection->database->dsm);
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
        count_of(dsm_config(request->connection->database->dsm).limit_bytes),
    };

    return view_add_row(request, row);
}
