/* The page allocator against a model that has one flag for each page. */
#include "shm/dsm/pages.h"
#include "shm/tests/testing.h"

#define NPAGES 1500

typedef struct Model {
    PageAllocator pages;
    PageTag tags[NPAGES];
    bool taken[NPAGES];
    PageRun runs[NPAGES];
    uint32_t nruns;
} Model;

static uint32_t
longest_free_run(const Model *model)
{
    uint32_t longest = 0;

    for (uint32_t page = 0, length = 0; page < NPAGES; page++) {
        length = model->taken[page] ? 0 : length + 1;
        longest = MAX(longest, length);
    }
    return longest;
}

static void
assert_whole_free_run(const Model *model, PageRun run)
{
    assert_true(bytes_are_all(&model->taken[run.first], false, run.npages));
    assert_true(run.first == 0 || model->taken[run.first - 1]);
    assert_true(run.first + run.npages == NPAGES || model->taken[run.first + run.npages]);
}

static void
take(Model *model, uint32_t npages)
{
    uint32_t first = pages_take(&model->pages, npages);

    if (first == NO_PAGE) {
        assert_true(longest_free_run(model) < npages);
        return;
    }
    assert_true(first + npages <= NPAGES);
    assert_true(bytes_are_all(&model->taken[first], false, npages));
    memset(&model->taken[first], true, npages);
    model->runs[model->nruns++] = (PageRun){first, npages};
}

static void
give(Model *model, uint32_t index)
{
    PageRun run = model->runs[index];

    model->runs[index] = model->runs[--model->nruns];
    memset(&model->taken[run.first], false, run.npages);
    assert_whole_free_run(model, pages_give(&model->pages, run));
}

static void
assert_walk_finds_every_free_page(const Model *model)
{
    uint32_t nfound = 0;
    uint32_t nfree = 0;

    for (PageRun run = {0}; pages_next_free(&model->pages, &run); nfound += run.npages)
        assert_whole_free_run(model, run);
    for (uint32_t page = 0; page < NPAGES; page++)
        nfree += !model->taken[page];
    assert_int_equal(nfound, nfree);
    assert_int_equal(model->pages.nfree, nfree);
}

static void
runs_never_overlap_and_always_coalesce(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        Model model = {0};

        memset(model.tags, 0xFF, sizeof model.tags);
        pages_init(&model.pages, model.tags, NPAGES);
        for (int step = 0; step < 3000; step++) {
            if (model.nruns == 0 || random_below(&random, 100) < 55)
                take(&model, 1 + (uint32_t)random_size(&random, seed % 10));
            else
                give(&model, (uint32_t)random_below(&random, model.nruns));
            if (step % 50 == 0)
                assert_walk_finds_every_free_page(&model);
        }
        while (model.nruns > 0)
            give(&model, 0);
        assert_int_equal(pages_take(&model.pages, NPAGES), 0);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_never_overlap_and_always_coalesce)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
