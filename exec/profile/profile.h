/*
 * Where the time of an EXPLAIN ANALYZE goes: to which plan node, and on which thread.
 *
 * At each moment a thread of the query has one activity: it starts a node, runs one, or waits.
 * Whoever changes it puts the former one back afterwards:
 *
 *     Activity before = profile_switch(query->profile, activity_running(plan->id));
 *     ...
 *     profile_switch(query->profile, before);
 *
 * A worker begins with the activity of the thread that launched it. So a sink, and any task that an
 * operator hands to the pool, count for that operator without a word in its code.
 *
 * Every call that takes a Profile for a thread's sake takes NULL too, and then does nothing.
 */
#pragma once

#include "shm/context.h"

typedef struct Profile Profile;

/* One of these three, or the starting or the running of a plan node. */
typedef uint32_t Activity;

enum {
    ACTIVITY_IDLE,      /* parked in the pool */
    ACTIVITY_WAITING,   /* for another thread */
    ACTIVITY_STATEMENT, /* outside the plan, as when it stores the rows of an INSERT */
    FIRST_NODE_ACTIVITY,
};

static inline Activity
activity_starting(uint32_t plan_id)
{
    return FIRST_NODE_ACTIVITY + 2 * plan_id;
}

static inline Activity
activity_running(uint32_t plan_id)
{
    return activity_starting(plan_id) + 1;
}

static inline uint32_t
activity_count(uint32_t nnodes)
{
    return activity_starting(nnodes);
}

static inline bool
activity_is_work(Activity activity)
{
    return activity >= ACTIVITY_STATEMENT;
}

/* Its clock starts now. Only with `keeps_history` does it know the order of events. */
Status profile_create(MemoryContext *memory, uint32_t nnodes, uint32_t nparticipants,
                      bool keeps_history, Profile **created);

/* The calling thread begins and ends its part. It gets the number `worker` if that is free. */
void profile_attach(Profile *profile, uint32_t worker, Activity activity);
void profile_detach(Profile *profile);

Activity profile_current_activity(const Profile *profile);
Activity profile_record_switch(Profile *profile, Activity next);

/* Returns the calling thread's former activity. */
static inline Activity
profile_switch(Profile *profile, Activity next)
{
    return UNLIKELY(profile != NULL) ? profile_record_switch(profile, next) : ACTIVITY_IDLE;
}

/* The rest is for after every thread has detached. */

/* The activity's part of the time on the wall. Threads that work at once share each moment. */
uint64_t profile_spent_ns(const Profile *profile, Activity activity);

/* The threads that took part, of which the leader is number 0, and what each did at some time. */
uint32_t profile_nthreads(const Profile *profile);
Activity profile_activity_at(const Profile *profile, uint32_t thread, uint64_t elapsed_ns);
