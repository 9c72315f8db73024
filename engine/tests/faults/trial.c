/*
 * Under a fault a statement gives its right answer, or one error of the fitting kind and changes
 * nothing. Either way it holds nothing afterwards, and after an error it works when tried again.
 */
#include "engine/tests/faults/trial.h"

#include "engine/connection.h"
#include "engine/tests/faults/workload.h"
#include "storage/vector/hash.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define HANG_SECONDS 120

typedef struct Digest {
    bool is_ordered;
    uint64_t value;
} Digest;

static int
digest_row(void *argument, int ncolumns, char **values, char **names)
{
    Digest *digest = argument;
    uint64_t row = digest->is_ordered ? digest->value : 0;

    (void)names;
    for (int i = 0; i < ncolumns; i++)
        row = values[i] != NULL ? hash_bytes(values[i], strlen(values[i]), row) : row + 1;
    digest->value += row;
    return 0;
}

static void
demand(Trial *trial, bool holds, const char *complaint, const char *detail)
{
    if (holds)
        return;
    snprintf(trial->complaint, sizeof trial->complaint, "%s%s", complaint, detail);
    _exit(0);
}

static int
run_statement(const Trial *trial, uint64_t *answer)
{
    Digest digest = {.is_ordered = strstr(trial->sql, "ORDER BY") != NULL &&
                                   strstr(trial->sql, "GROUP BY") == NULL};
    int code = sheaf_exec(trial->db, trial->sql, digest_row, &digest, NULL);

    *answer = strstr(trial->sql, "EXPLAIN ANALYZE") != NULL ? 0 : digest.value;
    return code;
}

static uint64_t
count_entries(const char *path)
{
    DIR *directory = opendir(path);
    uint64_t count = 0;

    if (directory == NULL)
        return 0;
    while (readdir(directory) != NULL)
        count++;
    closedir(directory);
    return count;
}

/* The tables, the output file, any stray file, and the open descriptors. */
static uint64_t
digest_state(Trial *trial)
{
    Digest digest = {.value = 1000 * count_entries(".") + count_entries("/proc/self/fd")};
    FILE *output = fopen(WORKLOAD_OUTPUT, "r");
    char bytes[4096];

    if (output != NULL) {
        for (size_t length; (length = fread(bytes, 1, sizeof bytes, output)) > 0;)
            digest.value = hash_bytes(bytes, length, digest.value);
        fclose(output);
    }

    int code = sheaf_exec(trial->db, workload_state, digest_row, &digest, NULL);

    demand(trial, code == SHEAF_OK, "the next statement failed: ", sheaf_errmsg(trial->db));
    return digest.value;
}

static void
demand_no_query_memory(Trial *trial)
{
    DsmUsage usage = dsm_usage(trial->db->database->dsm);

    demand(trial, usage.used_bytes == usage.lasting_bytes, "query memory is left", "");
}

static void
recover(Trial *trial, int code, uint64_t *answer)
{
    const char *message = sheaf_errmsg(trial->db);

    demand(trial, trial->struck && fault_explains(trial->fault.kind, code),
           "unfitting error: ", message);
    demand(trial, message[0] != '\0', "an error without a message", "");
    demand_no_query_memory(trial);
    demand(trial, digest_state(trial) == trial->expected.state_before,
           "it failed, yet changed a table or left a file or descriptor", "");
    code = run_statement(trial, answer);
    demand(trial, code == SHEAF_OK, "the second try failed: ", sheaf_errmsg(trial->db));
}

static void
run_in_child(Trial *trial)
{
    Expected *expected = &trial->expected;
    Expected got = {0};
    bool is_clean = trial->fault.nth == 0;

    alarm(HANG_SECONDS);
    got.state_before = is_clean ? digest_state(trial) : 0;

    int code = sheaf_exec(trial->db, trial->settings, NULL, NULL, NULL);

    demand(trial, code == SHEAF_OK, "the settings failed: ", sheaf_errmsg(trial->db));
    fault_begin(trial->db, trial->fault);
    code = run_statement(trial, &got.answer);
    trial->struck = fault_end(got.nevents);
    if (code != SHEAF_OK)
        recover(trial, code, &got.answer);
    demand_no_query_memory(trial);
    got.state_after = digest_state(trial);
    got.ncontexts = context_list(trial->db->database->dsm, NULL, 0);
    if (is_clean)
        *expected = got;
    demand(trial, got.answer == expected->answer, "a wrong answer", "");
    demand(trial, got.state_after == expected->state_after,
           "a wrong table or file, or a descriptor is left", "");
    demand(trial, got.ncontexts <= expected->ncontexts, "a context is left", "");

    /* Closing asserts that no segment is left. */
    demand(trial, sheaf_close(trial->db) == SHEAF_OK, "it cannot be closed", "");
    demand(trial, fault_live_threads() == 0, "a thread is left", "");
    _exit(0);
}

void
trial_run(Trial *trial)
{
    Trial *shared =
        mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = -1;

    if (shared == MAP_FAILED) {
        snprintf(trial->complaint, sizeof trial->complaint, "no memory for the trial");
        return;
    }
    trial->complaint[0] = '\0';
    *shared = *trial;

    pid_t child = fork();

    if (child == 0)
        run_in_child(shared);
    if (child > 0)
        waitpid(child, &status, 0);
    *trial = *shared;
    munmap(shared, sizeof *trial);
    unlink(WORKLOAD_OUTPUT);
    if (status != 0)
        snprintf(trial->complaint, sizeof trial->complaint, "it crashed or hung (%s)",
                 child > 0 && WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
}
