/* Limits are read from made-up cgroup trees. */
#include "shm/system.h"
#include "shm/tests/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct Tree {
    char root[32];
    char membership[48];
    Cgroups cgroups;
} Tree;

static int
make_tree(void **state)
{
    Tree *tree = test_malloc(sizeof *tree);

    *tree = (Tree){.root = "/tmp/sheaf-cgroup-XXXXXX", .cgroups = {tree->membership, tree->root}};
    *state = tree;
    return mkdtemp(tree->root) == NULL ||
           snprintf(tree->membership, sizeof tree->membership, "%s/own", tree->root) < 0;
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
    size_t ncores = system_usable_cores(&tree->cgroups);

    put(tree, "own", "0::/a/b\n");
    put(tree, "a/b/memory.max", "max\n");
    put(tree, "a/memory.max", "104857600\n");
    put(tree, "a/b/cpu.max", "max 100000\n");
    assert_int_equal(system_memory_bytes(&tree->cgroups), 100 * MIB);
    assert_int_equal(system_usable_cores(&tree->cgroups), ncores);
    put(tree, "a/cpu.max", "50000 100000\n");
    assert_int_equal(system_usable_cores(&tree->cgroups), 1);
}

static void
version_1_in_a_container_has_only_its_root(void **state)
{
    Tree *tree = *state;
    size_t ram_bytes = system_memory_bytes(&tree->cgroups);

    put(tree, "own", "5:cpuset:/x\n4:memory:/docker/x\n2:cpu,cpuacct:/docker/x\n0::/\n");
    put(tree, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(system_memory_bytes(&tree->cgroups), ram_bytes);
    put(tree, "memory/memory.limit_in_bytes", "67108864\n");
    put(tree, "cpu/cpu.cfs_quota_us", "100000\n");
    put(tree, "cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(system_memory_bytes(&tree->cgroups), 64 * MIB);
    assert_int_equal(system_usable_cores(&tree->cgroups), 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(version_2_heeds_ancestors, make_tree, remove_tree),
        cmocka_unit_test_setup_teardown(version_1_in_a_container_has_only_its_root, make_tree,
                                        remove_tree),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
