/* The calendar: the Gregorian one, for the years from -4713 to 9999. */
#include "exec/function/moment.h"

#include "shm/base/process.h"

#include <time.h>

#define LAST_32_BIT_MS ((int64_t)213014145600000) /* 2038-01-18 */
#define DAYS_PER_ERA 146097                       /* of 400 years */

/* Days are counted from 1 March of this year, so that leap days come last and none is negative. */
#define FIRST_YEAR (-4800)
#define FIRST_JULIAN_DAY (-32044)

int32_t
moment_days_in_month(int32_t year, int32_t month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + month / 8) & 1);
}

/* The Julian day that starts at the noon of this date. */
static int64_t
julian_day(int32_t year, int32_t month, int32_t day)
{
    int64_t nyears = year - FIRST_YEAR - (month <= 2), nmonths = (month + 9) % 12;

    return FIRST_JULIAN_DAY + nyears * 365 + nyears / 4 - nyears / 100 + nyears / 400 +
           (153 * nmonths + 2) / 5 + day - 1;
}

static void
set_date(Moment *moment, int64_t day_number)
{
    int32_t ndays = (int32_t)(day_number - FIRST_JULIAN_DAY), in_era = ndays % DAYS_PER_ERA;
    int32_t nyears = (in_era - in_era / 1460 + in_era / 36524 - in_era / (DAYS_PER_ERA - 1)) / 365;
    int32_t in_year = in_era - (365 * nyears + nyears / 4 - nyears / 100);
    int32_t nmonths = (5 * in_year + 2) / 153;

    moment->day = in_year - (153 * nmonths + 2) / 5 + 1;
    moment->month = (nmonths + 2) % 12 + 1;
    moment->year = FIRST_YEAR + ndays / DAYS_PER_ERA * 400 + nyears + (moment->month <= 2);
}

void
moment_set_julian(Moment *moment, int64_t julian_ms)
{
    moment->julian_ms = julian_ms;
    moment->has_julian = true;
    moment->has_date = moment->has_time = false;
    moment->zone_minutes = 0;
}

/* A time without a date is on 2000-01-01. */
void
moment_need_julian(Moment *moment)
{
    int64_t day = julian_day(2000, 1, 1);

    if (moment->has_julian)
        return;
    if (moment->is_bare_number ||
        (moment->has_date && (moment->year < -4713 || moment->year > 9999))) {
        *moment = (Moment){.failed = true, .has_julian = true};
        return;
    }
    if (moment->has_date)
        day = julian_day(moment->year, moment->month, moment->day);
    moment->julian_ms = day * MS_PER_DAY - MS_PER_DAY / 2;
    moment->has_julian = true;
    if (moment->has_time)
        moment->julian_ms += (int64_t)(moment->hour * 60 + moment->minute) * 60000 +
                             (int64_t)(moment->second * 1000 + 0.5);
    if (moment->has_time && moment->zone_minutes != 0) {
        moment_set_julian(moment, moment->julian_ms - (int64_t)moment->zone_minutes * 60000);
        moment->is_utc = true;
        moment->is_local = false;
    }
}

void
moment_need_fields(Moment *moment)
{
    int64_t from_midnight;

    if (moment->has_time && !moment->has_date && !moment->has_julian) {
        set_date(moment, julian_day(2000, 1, 1));
        moment->has_date = true;
    }
    if (moment->has_date && moment->has_time)
        return;
    moment_need_julian(moment);
    if (!moment->has_date && (moment->julian_ms < 0 || moment->julian_ms > MAX_JULIAN_MS))
        *moment = (Moment){.failed = true, .has_julian = true};
    from_midnight = moment->julian_ms + MS_PER_DAY / 2;
    if (!moment->has_date)
        set_date(moment, from_midnight / MS_PER_DAY);
    if (!moment->has_time) {
        int32_t in_day = (int32_t)(from_midnight % MS_PER_DAY);

        moment->hour = in_day / 3600000;
        moment->minute = in_day / 60000 % 60;
        moment->second = in_day % 60000 / 1000.0;
        moment->is_bare_number = false;
    }
    moment->has_date = moment->has_time = true;
}

void
moment_fields_changed(Moment *moment)
{
    moment->has_julian = false;
    moment_need_julian(moment);
}

void
moment_add_months(Moment *moment, int32_t nmonths)
{
    int32_t month, nyears;

    moment_need_fields(moment);
    month = moment->month - 1 + nmonths;
    nyears = (month >= 0 ? month : month - 11) / 12;
    moment->year += nyears;
    moment->month = month - nyears * 12 + 1;
    moment->ndays_past_month =
        MAX(moment->day - moment_days_in_month(moment->year, moment->month), 0);
    moment_fields_changed(moment);
}

int32_t
moment_weekday(const Moment *moment)
{
    return (int32_t)((moment->julian_ms + MS_PER_DAY / 2) / MS_PER_DAY % 7);
}

/* Outside 1970 to 2037 the zone's rules are those of a like year near 2000. */
void
moment_to_local(Moment *moment)
{
    int32_t year_shift = 0;
    Moment like;
    time_t seconds;
    struct tm local;

    moment_need_julian(moment);
    like = *moment;
    if (like.julian_ms < UNIX_EPOCH_MS || like.julian_ms > LAST_32_BIT_MS) {
        moment_need_fields(&like);
        year_shift = 2000 + like.year % 4 - like.year;
        like.year += year_shift;
        moment_fields_changed(&like);
    }
    seconds = (time_t)(like.julian_ms / 1000 - UNIX_EPOCH_MS / 1000);
    process_defer_forks();
    like.failed |= localtime_r(&seconds, &local) == NULL;
    process_allow_forks();
    if (like.failed) {
        moment->failed = true;
        return;
    }
    *moment = (Moment){.year = local.tm_year + 1900 - year_shift,
                       .month = local.tm_mon + 1,
                       .day = local.tm_mday,
                       .hour = local.tm_hour,
                       .minute = local.tm_min,
                       .second = local.tm_sec + (double)(moment->julian_ms % 1000) * 0.001,
                       .has_date = true,
                       .has_time = true,
                       .is_local = true,
                       .shows_subsecond = moment->shows_subsecond,
                       .ndays_past_month = moment->ndays_past_month};
}

/* Look for the moment whose local time this is. Where clocks jump there may be none. */
void
moment_to_utc(Moment *moment)
{
    int64_t guess, error = 0;

    moment_need_julian(moment);
    guess = moment->julian_ms;
    for (int ntries = 0; ntries < 4; ntries++) {
        Moment local = {0};

        guess -= error;
        moment_set_julian(&local, guess);
        moment_to_local(&local);
        moment_need_julian(&local);
        moment->failed |= local.failed;
        error = local.julian_ms - moment->julian_ms;
        if (error == 0)
            break;
    }
    *moment =
        (Moment){.julian_ms = guess, .has_julian = true, .is_utc = true, .failed = moment->failed};
}
