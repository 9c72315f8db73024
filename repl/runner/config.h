/*
 * The configurations that a test can run under. Small tables reach little of the engine at its
 * defaults, so each of these opens other paths; together they cover each value of each choice.
 */
#pragma once

#include "repl/base/answer.h"

typedef enum RegionUse { REGION_ANY, REGION_OFF, REGION_TOO_SMALL, REGION_AMPLE } RegionUse;

typedef struct Config {
    const char *name;
    const char *settings; /* "name=value, name=value" */
    RegionUse region;
    bool spills;
    bool is_on_file;
    bool takes_large_scripts; /* tiny vectors or morsels would make those slow */
} Config;

#define NCONFIGS 8
#define CONFIG_BASE 0

extern const Config CONFIGS[NCONFIGS];

/* What a configuration was seen to do. */
typedef struct ConfigUsage {
    int64_t spilled_bytes;
    int64_t main_bytes;
    int64_t fallback_bytes;
} ConfigUsage;

/* Apply a list like Config.settings. */
bool config_apply(sheaf *db, const char *settings, Buffer *error);

/* Mark the configuration of this name, or those of this group. False if there is none. */
bool config_choose(const char *name, bool chosen[NCONFIGS]);

/* Add what a database has done to `usage`. */
void config_add_usage(sheaf *db, ConfigUsage *usage);

/* NULL if `usage` proves that the configuration did what it is for; else what is wrong. */
const char *config_doubt(const Config *config, ConfigUsage usage);
