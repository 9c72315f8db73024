/* Every message arrives once, whole and in order, and neither side sleeps through its wake-up. */
#include "shm/ring.h"
#include "shm/tests/testing.h"

#include <pthread.h>

#define MAX_CAPACITY_BYTES (16 * KIB)

typedef struct Channel {
    _Alignas(CACHE_LINE_BYTES) char memory[MAX_CAPACITY_BYTES + KIB];
    Latch sender_latch, receiver_latch;
    Ring *ring;
    RingSender sender;
    RingReceiver receiver;
    uint64_t send_random, receive_random; /* the same sequence of sizes */
    uint64_t nreceived, nwanted;
} Channel;

static void
channel_init(Channel *channel, size_t capacity_bytes, size_t min_send_bytes, uint64_t seed)
{
    *channel = (Channel){.send_random = seed, .receive_random = seed, .nwanted = 3000};
    assert_true(ring_size(capacity_bytes) <= sizeof channel->memory);
    channel->ring = ring_init(channel->memory, capacity_bytes, &channel->sender_latch,
                              &channel->receiver_latch);
    channel->sender = ring_sender(channel->ring, min_send_bytes);
    channel->receiver = ring_receiver(channel->ring);
}

static size_t
next_size(const Channel *channel, uint64_t *random)
{
    size_t size_bytes = random_size(random, 14);

    return MIN(size_bytes, ring_max_message_bytes(channel->ring));
}

/* It reserves more than it commits, as a sender does who knows only a bound. */
static bool
try_send(Channel *channel)
{
    uint64_t random = channel->send_random;
    size_t size_bytes = next_size(channel, &random);
    void *room = ring_reserve(
        &channel->sender, MIN(size_bytes + size_bytes % 16, ring_max_message_bytes(channel->ring)));

    if (room == NULL)
        return false;
    memset(room, (unsigned char)channel->sender.nmessages, size_bytes);
    ring_commit(&channel->sender, size_bytes);
    channel->send_random = random;
    return true;
}

static bool
try_receive(Channel *channel)
{
    size_t size_bytes;
    const void *message = ring_peek(&channel->receiver, &size_bytes);

    if (message == NULL)
        return false;
    assert_int_equal((uintptr_t)message % 8, 0);
    assert_int_equal(size_bytes, next_size(channel, &channel->receive_random));
    assert_true(bytes_are_all(message, (unsigned char)channel->nreceived++, size_bytes));
    ring_consume(&channel->receiver);
    return true;
}

static void
the_sides_are_never_both_turned_away(void **state)
{
    Channel channel;

    (void)state;
    for (uint64_t seed = 0; seed < 27; seed++) {
        uint64_t random = ~seed;

        channel_init(&channel, (size_t)RING_MIN_CAPACITY_BYTES << seed % 9, seed / 9 * 4 * KIB,
                     seed);
        while (channel.nreceived < channel.nwanted) {
            if (random_below(&random, 2) == 0)
                try_receive(&channel);
            else if (!try_send(&channel) && !try_receive(&channel))
                assert_true(try_send(&channel));
        }
    }
}

static void
messages_are_published_in_batches(void **state)
{
    Channel channel;
    size_t size_bytes;

    (void)state;
    channel_init(&channel, MAX_CAPACITY_BYTES, 4 * KIB, 0);
    for (int i = 0; i < 300; i++) {
        assert_int_equal(ring_peek(&channel.receiver, &size_bytes) != NULL, i >= 128);
        assert_non_null(ring_reserve(&channel.sender, 24));
        ring_commit(&channel.sender, 24);
    }
    assert_int_equal(channel.sender.npublishes, 2);
    ring_close(&channel.sender);
    for (int i = 0; i < 300; i++) {
        assert_false(ring_finished(&channel.receiver));
        ring_consume(&channel.receiver);
    }
    assert_true(ring_finished(&channel.receiver));
}

static void *
send_all(void *argument)
{
    Channel *channel = argument;

    while (channel->sender.nmessages < channel->nwanted)
        if (!try_send(channel))
            latch_wait(&channel->sender_latch);
    ring_close(&channel->sender);
    return NULL;
}

static void
two_threads_lose_nothing(void **state)
{
    Channel channel;

    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        pthread_t thread;

        channel_init(&channel, (size_t)RING_MIN_CAPACITY_BYTES << seed % 3 * 4, seed / 3 * 4 * KIB,
                     seed);
        assert_int_equal(pthread_create(&thread, NULL, send_all, &channel), 0);
        while (!ring_finished(&channel.receiver))
            if (!try_receive(&channel))
                latch_wait(&channel.receiver_latch);
        pthread_join(thread, NULL);
        assert_int_equal(channel.nreceived, channel.nwanted);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sides_are_never_both_turned_away),
        cmocka_unit_test(messages_are_published_in_batches),
        cmocka_unit_test(two_threads_lose_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
