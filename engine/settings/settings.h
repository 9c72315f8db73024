/*
 * The settings of one connection, and SET, SHOW and RESET on them.
 *
 * Those that size and place memory belong to the database: they live in its Dsm and act at once, on
 * every connection. The others act from the connection's next statement on.
 */
#pragma once

#include "engine/planner/planner.h"
#include "engine/settings/table.h"
#include "exec/query.h"

#define TEMP_DIRECTORY_BYTES 512

typedef struct Settings {
    Dsm *dsm;
    _Atomic bool *is_restricted; /* the database's; any connection sets it, and none clears it */
    double values[NSETTINGS];    /* by id; those of the database are read from the Dsm */
    char temp_directory[TEMP_DIRECTORY_BYTES];

    /* What follows from them. */
    ExecSettings exec; /* but for the directory: see settings_for_query() */
    PlannerSettings planner;
    uint64_t timeout_ms;      /* 0 for none */
    uint64_t planner_version; /* when it changes, a prepared statement plans again */

    _Atomic uint64_t fast_paths_taken; /* FastPaths.taken points here */
    const char *notice;                /* what the last change has to tell the user, or NULL */
} Settings;

/* Start with the defaults; the database's own settings stay as they are. */
void settings_init(Settings *settings, Dsm *dsm, _Atomic bool *is_restricted);

/* Fill in Query.settings and Query.deadline_ns, in Query.memory, which a later SET cannot touch. */
Status settings_for_query(const Settings *settings, Query *query);

/* By name or alias, in any case; the error suggests the nearest name. */
Status setting_find(const char *name, uint32_t *id, Error *err);

/* The number that SET would make of `text`. */
Status settings_parse(const Settings *settings, uint32_t id, const char *text, double *value,
                      Error *err);

/* On failure the setting keeps its value. */
Status settings_set(Settings *settings, uint32_t id, const char *value, Error *err);
Status settings_reset(Settings *settings, uint32_t id, Error *err);

/* While `restricted` is on, it passes over the settings that this restrains. */
Status settings_reset_all(Settings *settings, Error *err);

/* Fail if `restricted` is on. `deed` completes "statements cannot". */
Status settings_check_unrestricted(const Settings *settings, const char *deed, Error *err);

typedef struct SettingText {
    const char *name;
    const char *description;
    const char *scope;                    /* database, connection or read-only */
    char value[2 * TEMP_DIRECTORY_BYTES]; /* as SET takes it */
    char default_value[TEMP_DIRECTORY_BYTES];
    char accepts[96]; /* the range and units, or the choices */
} SettingText;

/* SHOW gives one column called `name` with `value`; SHOW ALL gives name, setting, description. */
void settings_show(const Settings *settings, uint32_t id, SettingText *text);
