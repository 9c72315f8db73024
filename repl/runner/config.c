/* The configurations that a test can run under; see config.h. */
#include "repl/runner/config.h"

#include "repl/base/setting.h"

#define WORKERS(count) \
    "max_parallel_workers_per_gather=" #count ", parallel_setup_cost=0, parallel_tuple_cost=0, "
#define MAIN_REGION(size) "dynamic_shared_memory_main_size=" size

const Config CONFIGS[NCONFIGS] = {
    /* The defaults, but for the one that depends on the machine. */
    [CONFIG_BASE] = {"base", "max_parallel_workers_per_gather=1", REGION_ANY,
                     .takes_large_scripts = true},
    {"serial", WORKERS(0) "vector_size=3, morsel_size=7, " MAIN_REGION("256MB"), REGION_AMPLE,
     .spills = false},
    {"pair",
     WORKERS(1) "vector_size=64, morsel_size=100, parallel_leader_participation=off, "
                "tuple_queue_min_send_size=0, " MAIN_REGION("0"),
     REGION_OFF, .spills = false},
    {"tiny",
     WORKERS(7) "vector_size=3, morsel_size=5, tuple_queue_size=4kB, huge_pages=off, " MAIN_REGION(
         "256kB"),
     REGION_TOO_SMALL, .spills = false},
    {"general",
     WORKERS(1) "enable_fast_paths=off, morsel_size=1000, sort_tuple_context=aset, "
                "dynamic_shared_memory_type=malloc, " MAIN_REGION("0"),
     REGION_OFF, .takes_large_scripts = true},
    {"spill", WORKERS(0) "work_mem=64kB, temp_file_compression=off, " MAIN_REGION("auto"),
     REGION_ANY, .spills = true, .takes_large_scripts = true},
    {"tiny-spill",
     WORKERS(7) "work_mem=64kB, vector_size=17, morsel_size=40, " MAIN_REGION("256MB"),
     REGION_AMPLE, .spills = true},
    {"file", WORKERS(1) "morsel_size=1000", REGION_ANY, .is_on_file = true},
};

bool
config_apply(sheaf *db, const char *settings, Buffer *error)
{
    while (*settings) {
        size_t length = strcspn(settings, ",");

        if (!setting_assign(db, settings, length, error))
            return false;
        settings += length + strspn(settings + length, ", ");
    }
    return true;
}

static bool
is_named(const Config *config, const char *name)
{
    if (strcmp(name, "parallel") == 0)
        return strcmp(config->name, "pair") == 0 || strcmp(config->name, "tiny") == 0;
    if (strcmp(name, "spilled") == 0)
        return config->spills;
    return strcmp(name, "all") == 0 || strcmp(name, config->name) == 0;
}

bool
config_choose(const char *name, bool chosen[NCONFIGS])
{
    bool is_known = false;

    for (int i = 0; i < NCONFIGS; i++) {
        if (is_named(&CONFIGS[i], name))
            chosen[i] = is_known = true;
    }
    return is_known;
}

void
config_add_usage(sheaf *db, ConfigUsage *usage)
{
    Answer counters =
        answer_of(db, "SELECT spilled_bytes, main_bytes, fallback_bytes FROM sheaf_counters", NULL);

    if (counters.nrows == 1) {
        usage->spilled_bytes += cell_integer(counters.cells[0]);
        usage->main_bytes += cell_integer(counters.cells[1]);
        usage->fallback_bytes += cell_integer(counters.cells[2]);
    }
    answer_free(&counters);
}

const char *
config_doubt(const Config *config, ConfigUsage usage)
{
    if (config->spills && usage.spilled_bytes == 0)
        return "nothing spilled";
    if (config->region == REGION_OFF && usage.fallback_bytes <= usage.main_bytes)
        return "the main region was used though it is off";
    if (config->region == REGION_TOO_SMALL && (usage.main_bytes == 0 || usage.fallback_bytes == 0))
        return "the main region was never both used and overrun";
    if (config->region == REGION_AMPLE && usage.main_bytes <= usage.fallback_bytes)
        return "the main region was not ample";
    return NULL;
}
