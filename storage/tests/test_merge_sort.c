/* The general merge sort: every length up to a few powers of two, with many ties and with few. */
#include "shm/tests/testing.h"
#include "storage/util/merge_sort.h"

#define MAX_COUNT 300

static bool
key_before(const void *items, uint32_t a, uint32_t b)
{
    const uint64_t *keys = items;

    return keys[a] < keys[b];
}

static void
test_items_come_in_order_and_ties_keep_theirs(void **state)
{
    MemoryContext *memory = context_create_root(*state, DSM_QUERY, CONTEXT_BUMP, "Test");
    uint64_t keys[MAX_COUNT], seed = 1;

    for (uint32_t count = 1; count <= MAX_COUNT; count++) {
        uint32_t *order;

        for (uint32_t i = 0; i < count; i++)
            keys[i] = random_below(&seed, count % 2 == 0 ? 5 : 1000);
        assert_ok(order_items(keys, count, key_before, memory, &order));
        assert_true(order[0] < count);
        for (uint32_t i = 1; i < count; i++) {
            uint32_t a = order[i - 1], b = order[i];

            assert_true(b < count);
            assert_true(keys[a] < keys[b] || (keys[a] == keys[b] && a < b));
        }
    }
    context_delete(memory);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(test_items_come_in_order_and_ties_keep_theirs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
