/*
 * A message is its size in 8 bytes, then its bytes, padded to 8. One that would straddle the end of
 * the buffer starts at the front instead, behind a marker that tells the receiver to skip. No
 * message takes over half the buffer, so it always fits an empty ring, wherever the position is.
 */
#include "shm/ring.h"

#define HEADER_BYTES sizeof(uint64_t)
#define SKIP_TO_FRONT UINT64_MAX

struct Ring {
    size_t capacity_bytes; /* these three are fixed before either side starts */
    Latch *sender;
    Latch *receiver;

    /* The sender writes both; release publishes the messages below `written`. */
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t written;
    _Atomic bool closed;

    /* The receiver writes it; release hands the bytes below it back. */
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t read;

    _Alignas(CACHE_LINE_BYTES) uint64_t words[];
};

static uint64_t *
header_at(Ring *ring, uint64_t position)
{
    return &ring->words[(position & (ring->capacity_bytes - 1)) / sizeof(uint64_t)];
}

static size_t
bytes_to_end(const Ring *ring, uint64_t position)
{
    return ring->capacity_bytes - (position & (ring->capacity_bytes - 1));
}

static size_t
framed_bytes(size_t size_bytes)
{
    return HEADER_BYTES + align_up(size_bytes, sizeof(uint64_t));
}

size_t
ring_size(size_t capacity_bytes)
{
    return sizeof(Ring) + capacity_bytes;
}

Ring *
ring_init(void *memory, size_t capacity_bytes, Latch *sender, Latch *receiver)
{
    Ring *ring = memory;

    assert(capacity_bytes >= RING_MIN_CAPACITY_BYTES);
    assert(capacity_bytes == next_power_of_two(capacity_bytes));
    *ring = (Ring){.capacity_bytes = capacity_bytes, .sender = sender, .receiver = receiver};
    return ring;
}

size_t
ring_max_message_bytes(const Ring *ring)
{
    return ring->capacity_bytes / 2 - HEADER_BYTES;
}

RingSender
ring_sender(Ring *ring, size_t min_send_bytes)
{
    return (RingSender){.ring = ring, .min_send_bytes = min_send_bytes};
}

void *
ring_reserve(RingSender *sender, size_t size_bytes)
{
    Ring *ring = sender->ring;
    size_t to_end = bytes_to_end(ring, sender->written);
    size_t skipped = framed_bytes(size_bytes) > to_end ? to_end : 0;
    uint64_t end = sender->written + skipped + framed_bytes(size_bytes);

    assert(size_bytes <= ring_max_message_bytes(ring));
    if (UNLIKELY(end - sender->read_seen > ring->capacity_bytes)) {
        sender->read_seen = atomic_load_explicit(&ring->read, memory_order_acquire);
        if (end - sender->read_seen > ring->capacity_bytes) {
            ring_publish(sender);
            return NULL;
        }
    }
    if (UNLIKELY(skipped > 0)) {
        *header_at(ring, sender->written) = SKIP_TO_FRONT;
        sender->written += skipped;
    }
    return header_at(ring, sender->written) + 1;
}

void
ring_commit(RingSender *sender, size_t size_bytes)
{
    assert(framed_bytes(size_bytes) <= bytes_to_end(sender->ring, sender->written));
    *header_at(sender->ring, sender->written) = size_bytes;
    sender->written += framed_bytes(size_bytes);
    sender->nmessages++;
    if (sender->written - sender->published >= sender->min_send_bytes)
        ring_publish(sender);
}

void
ring_publish(RingSender *sender)
{
    if (sender->published == sender->written)
        return;
    atomic_store_explicit(&sender->ring->written, sender->written, memory_order_release);
    sender->published = sender->written;
    sender->npublishes++;
    latch_set(sender->ring->receiver);
}

void
ring_close(RingSender *sender)
{
    Latch *receiver = sender->ring->receiver; /* a closed ring may be freed at once */

    ring_publish(sender);
    atomic_store_explicit(&sender->ring->closed, true, memory_order_release);
    latch_set(receiver);
}

RingReceiver
ring_receiver(Ring *ring)
{
    return (RingReceiver){.ring = ring};
}

static void
publish_read(RingReceiver *receiver)
{
    if (receiver->published == receiver->read)
        return;
    atomic_store_explicit(&receiver->ring->read, receiver->read, memory_order_release);
    receiver->published = receiver->read;
    latch_set(receiver->ring->sender);
}

const void *
ring_peek(RingReceiver *receiver, size_t *size_bytes)
{
    Ring *ring = receiver->ring;

    for (;;) {
        if (receiver->read == receiver->written_seen) {
            receiver->written_seen = atomic_load_explicit(&ring->written, memory_order_acquire);
            if (receiver->read == receiver->written_seen) {
                publish_read(receiver);
                return NULL;
            }
        }
        const uint64_t *header = header_at(ring, receiver->read);

        if (LIKELY(*header != SKIP_TO_FRONT)) {
            *size_bytes = *header;
            return header + 1;
        }
        receiver->read += bytes_to_end(ring, receiver->read);
    }
}

void
ring_consume(RingReceiver *receiver)
{
    assert(receiver->read < receiver->written_seen);
    receiver->read += framed_bytes(*header_at(receiver->ring, receiver->read));
    if (receiver->read - receiver->published >= receiver->ring->capacity_bytes / 4)
        publish_read(receiver);
}

bool
ring_finished(RingReceiver *receiver)
{
    size_t size_bytes;

    /* In this order: whatever was sent before the close is then seen. */
    return atomic_load_explicit(&receiver->ring->closed, memory_order_acquire) &&
           ring_peek(receiver, &size_bytes) == NULL;
}
