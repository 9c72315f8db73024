/* The table by which bits are listed a byte at a time. */
#include "storage/util/bitmask.h"

#define BIT_PLACE(b, n) ((uint64_t)((b) >> (n)&1) * (n) << 8 * __builtin_popcount((b) % (1 << (n))))
#define PLACES(b)                                                                              \
    (BIT_PLACE(b, 1) | BIT_PLACE(b, 2) | BIT_PLACE(b, 3) | BIT_PLACE(b, 4) | BIT_PLACE(b, 5) | \
     BIT_PLACE(b, 6) | BIT_PLACE(b, 7))
#define PLACES_4(b) PLACES(b), PLACES((b) + 1), PLACES((b) + 2), PLACES((b) + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4((b) + 4), PLACES_4((b) + 8), PLACES_4((b) + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16((b) + 16), PLACES_16((b) + 32), PLACES_16((b) + 48)
const uint64_t bitmask_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};
