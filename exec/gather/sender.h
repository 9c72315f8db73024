/* The workers' side of a Gather, and the memory that they share with the leader. */
#pragma once

#include "exec/pipeline.h"
#include "shm/ring.h"

typedef enum GatherMessageKind {
    MESSAGE_MORSEL,  /* the sender has moved on to `morsel` */
    MESSAGE_BATCH,   /* a packed batch follows */
    MESSAGE_SEGMENT, /* a packed batch that is too large for the ring lies in `segment` */
} GatherMessageKind;

typedef struct GatherMessage {
    GatherMessageKind kind;
    union {
        uint64_t morsel;
        DsmHandle segment;
    };
} GatherMessage;

typedef struct Sender Sender;

/*
 * What the leader shares with the senders, in one DSM segment: their rings, and the latches on
 * which each thread sleeps until another wakes it. Senders count from 1, as the leader is 0.
 */
typedef struct Exchange {
    Operator *input;
    Latch *leader_latch;
    uint8_t *senders;
    size_t sender_bytes; /* of a Sender and the ring that follows it */
    size_t ring_capacity_bytes;
} Exchange;

Status exchange_create(Exchange *exchange, Operator *input, uint32_t nsenders,
                       MemoryContext *memory);

/* Before the round's senders start. */
RingReceiver exchange_open_ring(Exchange *exchange, uint32_t worker);

/* A WorkerFunction on an Exchange: run the input, and send its batches. */
Status sender_run(void *argument, uint32_t worker, Error *err);

/*
 * How a sender ended, once its ring is finished. A failure thus keeps its place in the order, and a
 * LIMIT that ends before it never sees it, just as in a serial run.
 */
Status exchange_outcome(const Exchange *exchange, uint32_t worker, Error *err);

/* The leader has done with a segment that it attached to. */
void exchange_release_segment(Exchange *exchange, uint32_t worker, DsmSegment *segment);

/* So that those who wait for room see that their job has stopped. */
void exchange_wake_senders(Exchange *exchange, uint32_t nsenders);

/* After they have ended: add up their counters, and free what they sent in vain. */
void exchange_collect(Exchange *exchange, uint32_t nsenders, GatherStats *stats);
