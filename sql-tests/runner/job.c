/* One test file, run in a process of its own; see job.h. */
#include "sql-tests/runner/job.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "repl/base/clock.h"
#include "repl/base/display.h"

static void
require(bool holds, const char *call)
{
    if (!holds) {
        perror(call);
        exit(EXIT_FAILURE);
    }
}

void
job_start(ScriptJob *job, void (*run)(ScriptJob *job))
{
    job->tally =
        mmap(NULL, sizeof(ScriptTally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(job->tally != MAP_FAILED, "mmap");
    job->failures = memfd_create("failures", MFD_CLOEXEC);
    require(job->failures >= 0, "memfd_create");
    job->start_ms = clock_ms();
    fflush(stdout);
    job->child = fork();
    require(job->child >= 0, "fork");
    if (job->child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        run(job);
        exit(EXIT_SUCCESS); /* a sanitizer that has found something changes this */
    }
}

Buffer
job_finish(ScriptJob *job, int status, ScriptTally *tally)
{
    Buffer failures = {0};
    char block[1 << 16];
    ssize_t length;

    if (WIFSIGNALED(status) || WEXITSTATUS(status) != 0) {
        const char *cause = !WIFSIGNALED(status)          ? "a sanitizer or exit() ended the file"
                            : WTERMSIG(status) == SIGALRM ? "timed out"
                                                          : strsignal(WTERMSIG(status));

        job_fail(job, cause, cause);
        job->tally->nfailed++;
    }
    while ((length = pread(job->failures, block, sizeof block, (off_t)failures.length)) > 0)
        buffer_append(&failures, block, length);
    *tally = *job->tally;
    munmap(job->tally, sizeof(ScriptTally));
    close(job->failures);
    job->child = 0;
    return failures;
}

static void
copy_cut(char *room, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memcpy(room, text, length);
    room[length] = '\0';
}

void
job_note(ScriptJob *job, size_t line, const char *config, const char *sql)
{
    job->tally->line = line;
    copy_cut(job->tally->config, sizeof job->tally->config, config);
    copy_cut(job->tally->sql, sizeof job->tally->sql, sql);
    alarm(job->choices->timeout_seconds);
}

void
job_fail(ScriptJob *job, const char *kind, const char *report)
{
    const ScriptTally *tally = job->tally;
    Buffer record = {0};

    display_append(&record, kind, strlen(kind));
    buffer_append(&record, "", 1);
    buffer_printf(&record, "%s:%zu: [%s] ", job->path, tally->line, tally->config);
    display_append_lines(&record, report);
    if (tally->sql[0]) {
        buffer_put(&record, "\n  in: ");
        display_append_lines(&record, tally->sql);
        buffer_put(&record, strlen(tally->sql) + 1 == sizeof tally->sql ? "..." : "");
    }
    require(write(job->failures, record.bytes, record.length + 1) > 0, "write");
    buffer_free(&record);
}

bool
job_read_file(ScriptJob *job, Buffer *contents)
{
    gzFile file = gzopen(job->path, "rb");
    char block[1 << 16];
    int length = -1;

    buffer_put(contents, "");
    while (file && (length = gzread(file, block, sizeof block)) > 0)
        buffer_append(contents, block, length);
    if (file && gzclose(file) == Z_OK && length == 0)
        return true;
    job_fail(job, "unreadable file", file ? "the file cannot be read whole" : strerror(errno));
    job->tally->nfailed++;
    return false;
}
