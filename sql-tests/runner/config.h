/*
 * The configurations that every test runs under. Small tables reach little of the engine at its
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
typedef struct Usage {
    int64_t spilled_bytes;
    int64_t main_bytes;
    int64_t fallback_bytes;
} Usage;

/* Apply a list like Config.settings. */
bool config_apply(sheaf *db, const char *settings, Buffer *error);

/* A new database; NULL on failure. */
sheaf *config_open(const Config *config, Buffer *error);

/* Close it, and add what it did to `usage`. False if a statement was left open. */
bool config_close(const Config *config, sheaf *db, Usage *usage);

/* NULL if `usage` proves that the configuration did what it is for; else what is wrong. */
const char *config_doubt(const Config *config, Usage usage);
