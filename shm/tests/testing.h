/* What the unit tests of every layer share: cmocka, seeded random numbers and a Dsm. */
#pragma once

#include "shm/context.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal(call, STATUS_OK)

/* SplitMix64; the state is the seed. */
static inline uint64_t
random_next(uint64_t *state)
{
    uint64_t mixed = *state += 0x9E3779B97F4A7C15;

    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}

static inline uint64_t
random_below(uint64_t *state, uint64_t bound)
{
    return random_next(state) % bound;
}

/* Below 2 to the power `max_bits`, with every magnitude equally likely. */
static inline size_t
random_size(uint64_t *state, uint32_t max_bits)
{
    return random_below(state, (uint64_t)1 << random_below(state, max_bits + 1));
}

static inline bool
bytes_are_all(const void *bytes, unsigned char byte, size_t length)
{
    return length == 0 || (*(const unsigned char *)bytes == byte &&
                           memcmp(bytes, (const char *)bytes + 1, length - 1) == 0);
}

/* A fixture whose state is a Dsm, and which fails the test if a segment is left. */
static inline int
dsm_setup(void **state)
{
    Error err;

    return dsm_open((Dsm **)state, &err);
}

static inline int
dsm_teardown(void **state)
{
    if (dsm_usage(*state).used_bytes > 0)
        return 1;
    dsm_close(*state);
    return 0;
}

#define dsm_test(function) cmocka_unit_test_setup_teardown(function, dsm_setup, dsm_teardown)

/* `CONFIGURE(dsm, limit_bytes, 8 * MIB);` */
#define CONFIGURE(dsm, field, value)                    \
    do {                                                \
        DsmConfig config_ = dsm_config(dsm);            \
        Error err_;                                     \
        config_.field = (value);                        \
        assert_ok(dsm_configure(dsm, &config_, &err_)); \
    } while (0)
