/* Running the rival on a thread of its own, and timing its meeting with the statement. */
#include "engine/tests/faults/rival.h"

#include "engine/connection.h"

#include <unistd.h>

#define NAP_US 500

static const struct {
    const char *sql;
    const char *answer;
} RIVALS[] = {
    [RIVAL_HOLDS] = {"SELECT count(DISTINCT s) FROM " WORKLOAD_HELD_ROWS, WORKLOAD_NHELD_ROWS},
    [RIVAL_WAITS] = {"SELECT count(DISTINCT value % 7) FROM generate_series(1, 20000)", "7"},
};

static struct {
    sheaf *db;
    RivalRole role;
    pthread_t thread;
    RivalOutcome outcome;
    _Atomic bool holder_is_ready;
    _Atomic bool one_has_ended;
} rival;

static bool
somebody_waits(Governor *governor)
{
    ReservationInfo infos[2];

    return governor_list(governor, infos, 2) == 2 && infos[1].state == RESERVATION_WAITING;
}

static void
meet_rival(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    (void)args;
    rival.holder_is_ready = true;
    while (!rival.one_has_ended && !rival.outcome.one_waited) {
        usleep(NAP_US);
        rival.outcome.one_waited = somebody_waits(rival.db->database->governor);
    }
    sheaf_result_int64(context, 1);
}

static void
wait_for_holder(void)
{
    while (!rival.holder_is_ready && !rival.one_has_ended)
        usleep(NAP_US);
}

static int
check_answer(void *argument, int ncolumns, char **values, char **names)
{
    (void)argument;
    (void)names;
    rival.outcome.is_right = ncolumns == 1 && strcmp(values[0], RIVALS[rival.role].answer) == 0;
    return 0;
}

static void *
run_rival(void *argument)
{
    if (rival.role == RIVAL_WAITS)
        wait_for_holder();
    rival.outcome.code = sheaf_exec(rival.db, RIVALS[rival.role].sql, check_answer, NULL, NULL);
    rival.one_has_ended = true;
    return argument;
}

bool
rival_begin(sheaf *db, RivalRole role)
{
    rival.role = role;
    if (sheaf_connect(db, &rival.db) != SHEAF_OK ||
        sheaf_exec(rival.db, WORKLOAD_RIVAL_SETTINGS, NULL, NULL, NULL) != SHEAF_OK ||
        sheaf_create_function(role == RIVAL_HOLDS ? rival.db : db, "meet_rival", 0, 0, NULL,
                              meet_rival, NULL, NULL) != SHEAF_OK ||
        pthread_create(&rival.thread, NULL, run_rival, NULL) != 0)
        return false;
    if (role == RIVAL_HOLDS)
        wait_for_holder();
    return true;
}

RivalOutcome
rival_end(void)
{
    rival.one_has_ended = true;
    pthread_join(rival.thread, NULL);
    sheaf_close(rival.db);
    return rival.outcome;
}
