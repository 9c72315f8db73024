/*
 * How fast small messages cross a ring between two threads, by how often they are published.
 * Prints a CSV row for each: the label, and the median of millions of messages a second.
 */
#include "shm/ring.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CAPACITY_BYTES (512 * KIB)
#define MESSAGE_WORDS 4
#define NMESSAGES 4000000
#define NROUNDS 5

typedef struct Channel {
    Latch sender_latch, receiver_latch;
    Ring *ring;
    size_t min_send_bytes;
} Channel;

static void *
send_all(void *argument)
{
    Channel *channel = argument;
    RingSender sender = ring_sender(channel->ring, channel->min_send_bytes);

    for (uint64_t number = 0; number < NMESSAGES; number++) {
        uint64_t *words;

        while ((words = ring_reserve(&sender, MESSAGE_WORDS * sizeof *words)) == NULL)
            latch_wait(&channel->sender_latch);
        for (int i = 0; i < MESSAGE_WORDS; i++)
            words[i] = number;
        ring_commit(&sender, MESSAGE_WORDS * sizeof *words);
    }
    ring_close(&sender);
    return NULL;
}

/* Millions of messages a second, or 0 if something went wrong. */
static double
measure(void *memory, size_t min_send_bytes)
{
    Channel channel = {.min_send_bytes = min_send_bytes};
    uint64_t start_ns = clock_now_ns();
    uint64_t ninorder = 0;
    pthread_t thread;

    channel.ring =
        ring_init(memory, CAPACITY_BYTES, &channel.sender_latch, &channel.receiver_latch);
    if (pthread_create(&thread, NULL, send_all, &channel) != 0)
        return 0;
    for (RingReceiver receiver = ring_receiver(channel.ring);;) {
        size_t size_bytes;
        const uint64_t *words = ring_peek(&receiver, &size_bytes);

        if (words != NULL) {
            ninorder += words[MESSAGE_WORDS - 1] == ninorder;
            ring_consume(&receiver);
        } else if (ring_finished(&receiver)) {
            break;
        } else {
            latch_wait(&channel.receiver_latch);
        }
    }
    pthread_join(thread, NULL);
    return ninorder == NMESSAGES ? 1e3 * NMESSAGES / (double)(clock_now_ns() - start_ns) : 0;
}

static int
compare_rates(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int
main(void)
{
    static const struct {
        const char *label;
        size_t min_send_bytes;
    } cases[] = {{"every message", 0},
                 {"every 256B", 256},
                 {"every 4kB", 4 * KIB},
                 {"every 64kB", 64 * KIB}};
    double rates[LENGTH_OF(cases)][NROUNDS];
    void *memory = aligned_alloc(CACHE_LINE_BYTES, ring_size(CAPACITY_BYTES));
    bool all_arrived = true;

    if (memory == NULL)
        return 1;
    for (int round = 0; round < NROUNDS; round++)
        for (size_t i = 0; i < LENGTH_OF(cases); i++)
            rates[i][round] = measure(memory, cases[i].min_send_bytes);
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        qsort(rates[i], NROUNDS, sizeof rates[i][0], compare_rates);
        printf("%s,%.1f\n", cases[i].label, rates[i][NROUNDS / 2]);
        all_arrived &= rates[i][0] > 0;
    }
    free(memory);
    return !all_arrived;
}
