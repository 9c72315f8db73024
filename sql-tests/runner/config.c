/* The configurations that every test runs under; see config.h. */
#include "sql-tests/runner/config.h"

#include "repl/base/setting.h"

#include <unistd.h>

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

/* A process has at most one database on a file at a time. */
static Buffer file_path;

static int
open_on_file(sheaf **db)
{
    int fd;

    buffer_put(&file_path, P_tmpdir "/sheaf-config-XXXXXX");
    fd = mkstemp(file_path.bytes);
    if (fd < 0)
        return SHEAF_ERROR;
    close(fd);
    return sheaf_open(file_path.bytes, db);
}

sheaf *
config_open(const Config *config, Buffer *error)
{
    sheaf *db = NULL;

    if ((config->is_on_file ? open_on_file(&db) : sheaf_open(NULL, &db)) != SHEAF_OK)
        buffer_put(error, db ? sheaf_errmsg(db) : "cannot make a database");
    else if (config_apply(db, config->settings, error))
        return db;
    sheaf_close(db);
    return NULL;
}

bool
config_close(const Config *config, sheaf *db, Usage *usage)
{
    Answer counters =
        answer_of(db, "SELECT spilled_bytes, main_bytes, fallback_bytes FROM sheaf_counters", NULL);

    if (counters.nrows == 1) {
        usage->spilled_bytes += cell_integer(counters.cells[0]);
        usage->main_bytes += cell_integer(counters.cells[1]);
        usage->fallback_bytes += cell_integer(counters.cells[2]);
    }
    answer_free(&counters);
    if (config->is_on_file) {
        unlink(file_path.bytes);
        buffer_free(&file_path);
    }
    return sheaf_close(db) == SHEAF_OK;
}

const char *
config_doubt(const Config *config, Usage usage)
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
