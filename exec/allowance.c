/*
 * How large an allowance is, and how much of it is reserved.
 *
 * Its size is what it could have now: what it has, and what the governor has to spare, less a part
 * for the allowances of the same query that are still to be claimed. It reserves only about twice
 * what its owner holds, so a query that turns out small keeps nothing from the others. An owner
 * that stays within its reservation takes no lock, until memory is rationed.
 */
#include "exec/allowance.h"

/*
 * An allowance takes two parts and leaves one for each that follows, since most of those need
 * little. However many follow, it takes a third.
 */
#define OWN_PARTS 2
#define MAX_PARTS 6

/* A subquery that runs again takes half, since other threads may be running it too. */
#define RERUN_PARTS 4

/* Less than this part of its budget is free only if something has grown without reserving. */
#define LOW_MEMORY_FRACTION 20

/* An owner that lends keeps a quarter, and enough for each thread to fill large blocks. */
#define UNLENT_FRACTION 4
#define UNLENT_BYTES_PER_THREAD (16 * MIB)

/* The file stops an eighth short of the whole, for the free pages between the owner's segments. */
#define SLACK_FRACTION 8

/* Once it has spilled this many allowances, long runs and large partitions save more. */
#define MAX_SPILLS_WHILE_LENDING 4

size_t
allowance_whole_bytes(const Allowance *allowance)
{
    return allowance->size_bytes + allowance->lent_bytes;
}

static size_t
own_part(const Allowance *allowance, size_t size_bytes)
{
    return size_bytes / allowance->nparts * OWN_PARTS;
}

static size_t
available_bytes(const Allowance *allowance)
{
    return dsm_available_bytes(context_dsm(allowance->query->memory));
}

/*
 * What the governor already counts against the allowance. An owner may hold more than it reserved,
 * but may also overstate what it holds, so it is believed only as far as its query's use bears out.
 */
static size_t
counted_bytes(const Allowance *allowance, size_t held_bytes)
{
    const Query *query = allowance->query;
    size_t reserved_bytes = allowance->reserved_bytes, used_bytes = context_bytes(query->memory);
    size_t excess_bytes = used_bytes - MIN(used_bytes, query->reservation.reserved_bytes);

    return MAX(reserved_bytes, MIN(held_bytes, reserved_bytes + excess_bytes));
}

/* Under the governor's lock. `own_bytes` is what counted_bytes() says. */
static size_t
possible_size(const Allowance *allowance, Headroom headroom, size_t held_bytes, size_t own_bytes)
{
    size_t work_mem_bytes = allowance->query->settings.work_mem_bytes;
    size_t reserved_bytes = allowance->reserved_bytes, old_bytes = allowance_whole_bytes(allowance);
    size_t room_bytes = (size_t)MAX((int64_t)own_bytes + headroom.spare_bytes, 0);
    size_t free_bytes = available_bytes(allowance);

    /* Those that follow get their part of what is spare, and none of what this one was given. */
    size_t given_bytes = MIN(MIN(reserved_bytes, old_bytes), room_bytes);
    size_t size_bytes = MAX(own_part(allowance, room_bytes), given_bytes);

    if (headroom.is_rationed)
        size_bytes = MIN(size_bytes, own_part(allowance, headroom.equal_bytes));

    /* The floor was promised, but a table may have taken it. */
    size_bytes = MAX(size_bytes, MIN(allowance->floor_bytes, held_bytes + free_bytes / 2));
    if (work_mem_bytes != 0)
        size_bytes = MIN(size_bytes, work_mem_bytes);
    return MAX(size_bytes, MIN_ALLOWANCE_BYTES);
}

/* Under the governor's lock. */
static void
take_place(Allowance *allowance, Query *query)
{
    Reservation *reservation = &query->reservation;

    allowance->query = query;
    allowance->nparts = RERUN_PARTS;
    if (reservation->nclaims_ahead > 0) {
        reservation->nclaims_ahead--;
        allowance->nparts = MIN(OWN_PARTS + reservation->nclaims_ahead, MAX_PARTS);
        allowance->floor_bytes = reservation->floor_bytes;
        allowance->reserved_bytes = reservation->floor_bytes;
    }
}

/* A second claim only works the size out afresh. */
size_t
allowance_claim(Allowance *allowance, Query *query)
{
    Reservation *reservation = &query->reservation;
    Headroom headroom = governor_begin_change(&query->reservation);
    size_t size_bytes;

    if (allowance->query == NULL)
        take_place(allowance, query);

    /* The owner sizes its buffers by this, so it gets no more than it could keep if others grew. */
    headroom.is_rationed = true;
    size_bytes = possible_size(allowance, headroom, 0, allowance->floor_bytes);
    allowance->size_bytes = size_bytes;
    governor_end_change(&query->reservation, 0, 0, reservation->is_short);
    return size_bytes;
}

void
allowance_lend_to(Allowance *allowance, SpillFile *file)
{
    allowance->borrower = file;
}

static size_t
lendable_bytes(const Allowance *allowance, size_t whole_bytes)
{
    size_t nthreads = allowance->query->settings.max_workers + 1;
    size_t kept_bytes = MAX(whole_bytes / UNLENT_FRACTION, nthreads * UNLENT_BYTES_PER_THREAD);

    if (allowance->borrower == NULL || whole_bytes <= kept_bytes)
        return 0;

    uint64_t spilled_bytes = spill_totals(allowance->borrower).size_bytes;

    if (spilled_bytes == 0 || spilled_bytes / MAX_SPILLS_WHILE_LENDING > whole_bytes)
        return 0;
    return whole_bytes - kept_bytes;
}

/* Threads resize one after another, but may get here in any order, so the last word is checked. */
static void
tell_borrower(const Allowance *allowance)
{
    size_t lent_bytes;

    do {
        size_t whole_bytes = allowance_whole_bytes(allowance);

        lent_bytes = allowance->lent_bytes;
        spill_set_cache_limits(
            allowance->borrower,
            (SpillCacheLimits){.cache_bytes = lent_bytes,
                               .owner_bytes = whole_bytes - whole_bytes / SLACK_FRACTION});
    } while (lent_bytes != allowance->lent_bytes);
}

/* Work the size out afresh, reserve `needed_bytes` of it and `ahead_bytes` more, and return it. */
static size_t
resize(Allowance *allowance, size_t held_bytes, size_t needed_bytes, size_t ahead_bytes)
{
    Query *query = allowance->query;
    Headroom headroom = governor_begin_change(&query->reservation);
    size_t old_bytes = allowance->reserved_bytes, own_bytes = counted_bytes(allowance, held_bytes);
    size_t whole_bytes = possible_size(allowance, headroom, held_bytes, own_bytes);
    size_t lent_bytes = lendable_bytes(allowance, whole_bytes);
    size_t size_bytes = whole_bytes - lent_bytes;
    size_t asked_bytes = lent_bytes + MIN(needed_bytes + ahead_bytes, size_bytes);
    size_t new_bytes = MIN(MAX(old_bytes, asked_bytes), whole_bytes);
    bool has_lent = allowance->lent_bytes > 0;
    bool is_at_work_mem = whole_bytes == query->settings.work_mem_bytes;

    /* What the owner has yet to spill stays on its account. */
    new_bytes = MAX(new_bytes, MIN(held_bytes, own_bytes));
    allowance->size_bytes = size_bytes;
    allowance->lent_bytes = lent_bytes;
    allowance->reserved_bytes = new_bytes;
    governor_end_change(&query->reservation, old_bytes, new_bytes,
                        needed_bytes > size_bytes && !is_at_work_mem);
    if (has_lent || lent_bytes > 0)
        tell_borrower(allowance);
    return size_bytes;
}

/* Whether the owner may go on without asking the governor. */
static bool
is_covered(const Allowance *allowance, size_t held_bytes, size_t more_bytes)
{
    const Query *query = allowance->query;
    size_t reserved_bytes = allowance->reserved_bytes, lent_bytes = allowance->lent_bytes;
    size_t whole_bytes = allowance->size_bytes + lent_bytes;
    size_t ration_bytes = own_part(allowance, governor_ration_bytes(query->governor));

    if (lent_bytes != lendable_bytes(allowance, whole_bytes) || lent_bytes > reserved_bytes)
        return false;
    return held_bytes + more_bytes <= reserved_bytes - lent_bytes &&
           reserved_bytes <= whole_bytes &&
           reserved_bytes <= MAX(ration_bytes, allowance->floor_bytes) &&
           available_bytes(allowance) >= more_bytes + query->budget_bytes / LOW_MEMORY_FRACTION;
}

bool
allowance_should_spill(Allowance *allowance, size_t held_bytes, size_t more_bytes)
{
    size_t needed_bytes = held_bytes + more_bytes;

    if (needed_bytes <= MIN_ALLOWANCE_BYTES || is_covered(allowance, held_bytes, more_bytes))
        return false;
    return needed_bytes > resize(allowance, held_bytes, needed_bytes, needed_bytes);
}

size_t
allowance_reserve(Allowance *allowance, size_t wanted_bytes)
{
    if (wanted_bytes <= MIN_ALLOWANCE_BYTES || is_covered(allowance, wanted_bytes, 0))
        return wanted_bytes;

    size_t size_bytes = resize(allowance, 0, wanted_bytes, 0);

    return MIN(wanted_bytes, size_bytes);
}

void
allowance_keep(Allowance *allowance, size_t needed_bytes)
{
    if (allowance->reserved_bytes <= needed_bytes)
        return;
    (void)governor_begin_change(&allowance->query->reservation);
    size_t old_bytes = allowance->reserved_bytes, new_bytes = MIN(old_bytes, needed_bytes);

    allowance->reserved_bytes = new_bytes;
    governor_end_change(&allowance->query->reservation, old_bytes, new_bytes, false);
}

uint32_t
allowance_spare_percent(const Allowance *allowance)
{
    return 100 * (MAX(allowance->nparts, OWN_PARTS) - OWN_PARTS) / OWN_PARTS;
}
