/*
 * A moment in time, as SQLite's date functions read and modify it.
 *
 * It is held as a Julian day in milliseconds, as calendar and clock fields, or as both. Each form
 * is worked out only when needed, which shows: datetime('2024-01-01 24:00') keeps its 24.
 */
#pragma once

#include "exec/function/function.h"

#define MS_PER_DAY ((int64_t)86400000)
#define UNIX_EPOCH_MS ((int64_t)210866760000000)
#define MAX_JULIAN_MS ((int64_t)464269060799999) /* the end of 9999 */

typedef struct Moment {
    int64_t julian_ms;
    int32_t year, month, day, hour, minute;
    double second;
    int32_t zone_minutes;
    bool has_julian, has_date, has_time;

    bool is_bare_number; /* `second` holds it, and a modifier may still say what it counts */
    bool is_utc, is_local;
    bool shows_subsecond;
    bool failed;
    int32_t ndays_past_month; /* what 'floor' takes back after 2023-01-31 gains a month */
} Moment;

/* Read a time value and its modifiers; with no arguments, now. False if they are not valid. */
bool moment_read(Query *query, const Value *args, uint32_t nargs, Moment *moment);

void moment_need_julian(Moment *moment);
void moment_need_fields(Moment *moment);

/* After changing one form, drop the other. */
void moment_set_julian(Moment *moment, int64_t julian_ms);
void moment_fields_changed(Moment *moment);

void moment_add_months(Moment *moment, int32_t nmonths);
int32_t moment_days_in_month(int32_t year, int32_t month);

/* From 0, which is Monday. */
int32_t moment_weekday(const Moment *moment);

/* Shift between UTC and the process's time zone. */
void moment_to_local(Moment *moment);
void moment_to_utc(Moment *moment);
