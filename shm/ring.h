/*
 * A ring buffer: a queue of messages from one sender to one receiver, without locks, in memory that
 * both can reach. It is the counterpart of PostgreSQL's shm_mq. Gather has one for each worker.
 *
 * Two shared counters say how many bytes have ever been written and how many read. Each store to
 * one moves its cache line to the other core, and may wake a thread. So each side keeps its true
 * position in a private handle and publishes it in batches: the sender once `min_send_bytes` are
 * waiting, the receiver once it has read a quarter of the ring. Messages are written and read in
 * place, are contiguous, and are aligned to 8 bytes.
 *
 *   sender:    ring_reserve(), write the message, ring_commit(), ..., ring_close()
 *   receiver:  ring_peek(), read the message, ring_consume(), ..., until ring_finished()
 *
 * No call blocks. A side that finds the ring full or empty has already published all it holds, so
 * the two cannot both wait for the other. It sleeps on its latch, which the other side sets
 * whenever it publishes or closes.
 */
#pragma once

#include "shm/latch.h"

typedef struct Ring Ring;

typedef struct RingSender {
    Ring *ring;
    size_t min_send_bytes;
    uint64_t written;   /* bytes, counted from the ring's creation */
    uint64_t published; /* the part of `written` that the receiver can see */
    uint64_t read_seen; /* the receiver's position when we last looked */
    uint64_t nmessages;
    uint64_t npublishes;
} RingSender;

typedef struct RingReceiver {
    Ring *ring;
    uint64_t read;
    uint64_t published;    /* the part of `read` that the sender may overwrite */
    uint64_t written_seen; /* the sender's position when we last looked */
} RingReceiver;

#define RING_MIN_CAPACITY_BYTES 64

/* The memory that a ring needs, a multiple of a cache line. The capacity is a power of two. */
size_t ring_size(size_t capacity_bytes);

/* `memory` is aligned to a cache line. */
Ring *ring_init(void *memory, size_t capacity_bytes, Latch *sender, Latch *receiver);

/* At least 16. Anything longer has to travel by reference. */
size_t ring_max_message_bytes(const Ring *ring);

RingSender ring_sender(Ring *ring, size_t min_send_bytes);

/* Room for the next message, or NULL if the ring is too full. */
void *ring_reserve(RingSender *sender, size_t size_bytes);

/* Add the message last reserved, and publish if `min_send_bytes` are waiting. */
void ring_commit(RingSender *sender, size_t size_bytes);
void ring_publish(RingSender *sender);

/* Publish, and say that nothing more will come. */
void ring_close(RingSender *sender);

RingReceiver ring_receiver(Ring *ring);

/* The oldest message, or NULL if none is published. It stays valid until ring_consume(). */
const void *ring_peek(RingReceiver *receiver, size_t *size_bytes);
void ring_consume(RingReceiver *receiver);

/* The sender has closed and every message is consumed. */
bool ring_finished(RingReceiver *receiver);
