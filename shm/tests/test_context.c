/* Contexts of every kind: chunks keep their bytes, and what is charged is what is held. */
#include "shm/base/poison.h"
#include "shm/tests/testing.h"

#include <pthread.h>

typedef struct Chunk {
    char *bytes;
    size_t size_bytes;
} Chunk;

static MemoryContext *
root_of(void **state, ContextKind kind)
{
    MemoryContext *root = context_create_root(*state, DSM_QUERY, kind, "root");

    assert_non_null(root);
    return root;
}

static void
change_chunk(MemoryContext *context, ContextKind kind, Chunk *chunk, unsigned char byte,
             uint64_t *random)
{
    size_t size_bytes = random_size(random, 15);

    assert_true(bytes_are_all(chunk->bytes, byte, chunk->size_bytes));
    if (random_below(random, 2) == 0) {
        context_free(context, chunk->bytes, chunk->size_bytes);
        *chunk = (Chunk){0};
    }
    chunk->bytes = context_resize(context, chunk->bytes, chunk->size_bytes, size_bytes);
    assert_non_null(chunk->bytes);
    assert_true(bytes_are_all(chunk->bytes, byte, MIN(chunk->size_bytes, size_bytes)));
    assert_int_equal((uintptr_t)chunk->bytes %
                         (size_bytes >= KIB && kind != CONTEXT_GENERATION ? CACHE_LINE_BYTES : 8),
                     0);
    chunk->size_bytes = size_bytes;
    memset(chunk->bytes, byte, size_bytes);
}

static void
chunks_keep_their_bytes(void **state)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        ContextKind kind = (ContextKind)(seed % 3);
        MemoryContext *context = root_of(state, kind);
        Chunk chunks[200] = {0};
        uint64_t random = seed;

        for (int step = 0; step < 5000; step++) {
            /* Changing one chunk again and again is what resizes in place. */
            size_t at = step % 8 < 3 ? 1 : random_below(&random, LENGTH_OF(chunks));

            change_chunk(context, kind, &chunks[at], (unsigned char)at, &random);
            assert_int_equal(context_bytes(context), dsm_usage(*state).used_bytes);
            if (random_below(&random, 2000) == 0) {
                context_reset(context);
                memset(chunks, 0, sizeof chunks);
            }
        }
        context_delete(context);
    }
}

static void
aset_reuses_freed_chunks(void **state)
{
    MemoryContext *context = root_of(state, CONTEXT_ASET);
    void *chunk = context_alloc(context, 100);

    assert_non_null(context_alloc(context, 100));
    context_free(context, chunk, 100);
    assert_ptr_equal(context_alloc(context, 128), chunk);
    context_delete(context);
}

static void
generation_returns_emptied_blocks(void **state)
{
    MemoryContext *context = root_of(state, CONTEXT_GENERATION);
    void *window[1000] = {0};

    for (size_t i = 0; i < 100000; i++) {
        context_free(context, window[i % 1000], 72);
        window[i % 1000] = context_alloc(context, 72);
    }
    assert_in_range(context_peak_bytes(context), 72000, 2 * 72000);
    context_delete(context);
}

static size_t
count_tuples_that_fit(void **state, ContextKind kind, size_t width_bytes, size_t room_bytes)
{
    MemoryContext *context = root_of(state, kind);
    size_t ntuples = 0;

    while (context_alloc(context, width_bytes) != NULL && context_bytes(context) <= room_bytes)
        ntuples++;
    context_delete(context);
    return ntuples;
}

static void
generation_fits_as_many_tuples_as_aset(void **state)
{
    for (size_t width_bytes = 48; width_bytes <= 136; width_bytes += 8) {
        size_t ntuples = count_tuples_that_fit(state, CONTEXT_GENERATION, width_bytes, MIB);

        assert_true(ntuples >= count_tuples_that_fit(state, CONTEXT_ASET, width_bytes, MIB));
        assert_true(ntuples * width_bytes >= MIB - MIB / 8);
    }
}

static void
a_context_that_is_reset_for_each_batch_takes_no_segment(void **state)
{
    MemoryContext *context = root_of(state, CONTEXT_BUMP);
    uint64_t nsegments = 0;

    for (int batch = 0; batch < 20; batch++) {
        for (int i = 0; i < 100; i++)
            assert_non_null(context_alloc(context, 64));
        context_reset(context);
        if (batch == 2)
            nsegments = dsm_usage(*state).counters.main_segments;
    }
    assert_int_equal(dsm_usage(*state).counters.main_segments, nsegments);
    context_delete(context);
}

typedef struct Note {
    char *log;
    char letter;
} Note;

static void
write_note(void *argument)
{
    Note *note = argument;

    strncat(note->log, &note->letter, 1);
}

static void
cleanups_run_newest_first_and_before_children(void **state)
{
    MemoryContext *root = root_of(state, CONTEXT_ASET);
    MemoryContext *child = context_create(root, CONTEXT_BUMP, "child");
    char log[8] = "";
    Note notes[] = {{log, 'a'}, {log, 'b'}, {log, 'c'}};

    assert_ok(context_defer(root, write_note, &notes[0]));
    assert_ok(context_defer(root, write_note, &notes[1]));
    assert_ok(context_defer(child, write_note, &notes[2]));
    context_reset(root);
    assert_string_equal(log, "bac");
    assert_int_equal(context_list(*state, NULL, 0), 1);
    context_delete(root);
    assert_string_equal(log, "bac");
}

static void
the_list_has_parents_before_children(void **state)
{
    MemoryContext *root = root_of(state, CONTEXT_ASET);
    MemoryContext *first = context_create(root, CONTEXT_BUMP, "first");
    ContextInfo infos[4];

    assert_non_null(context_create(root, CONTEXT_BUMP, "second"));
    assert_non_null(context_alloc(context_create(first, CONTEXT_GENERATION, "leaf"), MIB));
    assert_int_equal(context_list(*state, infos, 4), 4);
    assert_string_equal(infos[2].name, "leaf");
    assert_int_equal(infos[2].depth, 2);
    assert_int_equal(infos[1].total_bytes, infos[1].own_bytes + infos[2].own_bytes);
    assert_string_equal(infos[3].name, "second");
    context_delete(first);
    assert_true(context_bytes(root) < MIB && context_peak_bytes(root) > MIB);
    context_delete(root);
}

static void
freed_chunks_are_poisoned(void **state)
{
    MemoryContext *context = root_of(state, CONTEXT_BUMP);
    char *chunk = context_alloc_zero(context, 64);

    context_reset(context);
#if HAVE_ASAN
    assert_true(__asan_address_is_poisoned(chunk));
#else
    assert_true(bytes_are_all(chunk, CHECKING ? POISON_BYTE : 0, 64));
#endif
    context_delete(context);
}

static void *
churn_children(void *parent)
{
    for (size_t i = 0; i < 2000; i++) {
        MemoryContext *child = context_create(parent, (ContextKind)(i % 3), "worker");

        if (child == NULL || context_alloc(child, i * 10) == NULL ||
            context_bytes(parent) < context_bytes(child))
            return NULL;
        context_delete(child);
    }
    return parent;
}

static void
threads_share_a_parent(void **state)
{
    MemoryContext *root = root_of(state, CONTEXT_ASET);
    size_t empty_bytes = context_bytes(root);
    pthread_t threads[4];

    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn_children, root), 0);
    for (size_t i = 0; i < LENGTH_OF(threads); i++) {
        ContextInfo infos[8];
        void *result;

        assert_in_range(context_list(*state, infos, LENGTH_OF(infos)), 1, 5);
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(context_bytes(root), empty_bytes);
    context_delete(root);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(chunks_keep_their_bytes),
        dsm_test(aset_reuses_freed_chunks),
        dsm_test(generation_returns_emptied_blocks),
        dsm_test(generation_fits_as_many_tuples_as_aset),
        dsm_test(a_context_that_is_reset_for_each_batch_takes_no_segment),
        dsm_test(cleanups_run_newest_first_and_before_children),
        dsm_test(the_list_has_parents_before_children),
        dsm_test(freed_chunks_are_poisoned),
        dsm_test(threads_share_a_parent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
