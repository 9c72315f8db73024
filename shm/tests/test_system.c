/* Limits are read from made-up files of /proc and /sys. */
#include "shm/base/system.h"
#include "shm/tests/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define CGROUPS "sys/fs/cgroup/"

typedef struct Tree {
    char root[32];
} Tree;

static int
make_tree(void **state)
{
    Tree *tree = test_malloc(sizeof *tree);

    *tree = (Tree){.root = "/tmp/sheaf-system-XXXXXX"};
    *state = tree;
    return mkdtemp(tree->root) == NULL;
}

static int
remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

static int
remove_tree(void **state)
{
    int result = nftw(((Tree *)*state)->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    test_free(*state);
    return result;
}

static void
put(const Tree *tree, const char *name, const char *text)
{
    char path[128];

    snprintf(path, sizeof path, "%s/%s", tree->root, name);
    for (char *slash = path + strlen(tree->root); (slash = strchr(slash + 1, '/')) != NULL;
         *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }

    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void
version_2_heeds_ancestors(void **state)
{
    Tree *tree = *state;
    size_t ncores = system_usable_cores(tree->root);

    put(tree, "proc/self/cgroup", "0::/a/b\n");
    put(tree, CGROUPS "a/b/memory.max", "max\n");
    put(tree, CGROUPS "a/memory.max", "104857600\n");
    put(tree, CGROUPS "a/b/cpu.max", "max 100000\n");
    assert_int_equal(system_memory_bytes(tree->root), 100 * MIB);
    assert_int_equal(system_usable_cores(tree->root), ncores);
    put(tree, CGROUPS "a/cpu.max", "50000 100000\n");
    assert_int_equal(system_usable_cores(tree->root), 1);
}

static void
version_1_in_a_container_has_only_its_root(void **state)
{
    Tree *tree = *state;
    size_t ram_bytes = system_memory_bytes(tree->root);

    put(tree, "proc/self/cgroup",
        "5:cpuset:/x\n4:memory:/docker/x\n2:cpu,cpuacct:/docker/x\n0::/\n");
    put(tree, CGROUPS "memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(system_memory_bytes(tree->root), ram_bytes);
    put(tree, CGROUPS "memory/memory.limit_in_bytes", "67108864\n");
    put(tree, CGROUPS "cpu/cpu.cfs_quota_us", "100000\n");
    put(tree, CGROUPS "cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(system_memory_bytes(tree->root), 64 * MIB);
    assert_int_equal(system_usable_cores(tree->root), 1);
}

static void
version_2_heeds_the_limit_that_throttles(void **state)
{
    Tree *tree = *state;

    put(tree, "proc/self/cgroup", "0::/\n");
    put(tree, CGROUPS "memory.max", "104857600\n");
    put(tree, CGROUPS "memory.high", "max\n");
    assert_int_equal(system_memory_bytes(tree->root), 100 * MIB);
    put(tree, CGROUPS "memory.high", "67108864\n");
    assert_int_equal(system_memory_bytes(tree->root), 64 * MIB);
}

static void
a_group_is_found_below_a_containers_root(void **state)
{
    Tree *tree = *state;

    put(tree, "proc/self/cgroup", "4:memory:/docker/x/jobs/7\n2:cpu,cpuacct:/docker/x/jobs/7\n");
    put(tree, CGROUPS "memory/memory.limit_in_bytes", "104857600\n");
    put(tree, CGROUPS "memory/7/memory.limit_in_bytes", "1048576\n"); /* somebody else's */
    put(tree, CGROUPS "memory/jobs/7/memory.limit_in_bytes", "67108864\n");
    assert_int_equal(system_memory_bytes(tree->root), 64 * MIB);
    put(tree, CGROUPS "memory/jobs/memory.limit_in_bytes", "33554432\n");
    assert_int_equal(system_memory_bytes(tree->root), 32 * MIB);
    put(tree, CGROUPS "cpu/jobs/7/cpu.cfs_quota_us", "100000\n");
    put(tree, CGROUPS "cpu/jobs/7/cpu.cfs_period_us", "100000\n");
    assert_int_equal(system_usable_cores(tree->root), 1);
}

static void
the_commit_limit_binds_only_under_strict_overcommit(void **state)
{
    Tree *tree = *state;
    size_t ram_bytes = system_memory_bytes(tree->root);

    put(tree, "proc/meminfo", "MemTotal:  614400 kB\nCommitLimit:  307200 kB\n");
    put(tree, "proc/sys/vm/overcommit_memory", "0\n");
    assert_int_equal(system_memory_bytes(tree->root), ram_bytes);
    put(tree, "proc/sys/vm/overcommit_memory", "2\n");
    assert_int_equal(system_memory_bytes(tree->root), 100 * MIB);
}

static void
the_limit_on_data_binds(void **state)
{
    Tree *tree = *state;
    struct rlimit usual;

    assert_int_equal(getrlimit(RLIMIT_DATA, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){300 * MIB, usual.rlim_max}), 0);

    size_t found_bytes = system_memory_bytes(tree->root);

    assert_int_equal(setrlimit(RLIMIT_DATA, &usual), 0);
    assert_int_equal(found_bytes, 100 * MIB);
}

static void
huge_pages_of_512_megabytes_are_not_asked_for(void **state)
{
    Tree *tree = *state;
    Dsm *dsm;

    assert_int_equal(system_transparent_page_bytes(tree->root), 2 * MIB);
    put(tree, "sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "536870912\n");
    assert_ok(dsm_setup((void **)&dsm));
    CONFIGURE(dsm, transparent_page_bytes, system_transparent_page_bytes(tree->root));
    assert_false(dsm_huge_status(dsm).is_advised);
    dsm_close(dsm);
}

#define tree_test(function) cmocka_unit_test_setup_teardown(function, make_tree, remove_tree)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        tree_test(version_2_heeds_ancestors),
        tree_test(version_1_in_a_container_has_only_its_root),
        tree_test(version_2_heeds_the_limit_that_throttles),
        tree_test(a_group_is_found_below_a_containers_root),
        tree_test(the_commit_limit_binds_only_under_strict_overcommit),
        tree_test(the_limit_on_data_binds),
        tree_test(huge_pages_of_512_megabytes_are_not_asked_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
