/* One test file, run in a process of its own; see job.h. */
#include "repl/runner/job.h"

#include <errno.h>
#include <ftw.h>
#include <isa-l/igzip_lib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "repl/base/clock.h"
#include "repl/base/display.h"
#include "repl/base/setting.h"

#define GZIP_MAGIC "\x1F\x8B"

static void
require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "sheaf: cannot %s: %s\n", what, strerror(errno));
        exit(EXIT_FAILURE);
    }
}

void
job_start(TestJob *job, void (*run)(TestJob *job))
{
    const char *temporary = getenv("TMPDIR");

    job->state =
        mmap(NULL, sizeof(JobState), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(job->state != MAP_FAILED, "map memory");
    job->failures_file = memfd_create("failures", MFD_CLOEXEC);
    require(job->failures_file >= 0, "make a file in memory");
    buffer_printf(&job->folder, "%s/sheaf-test-XXXXXX", temporary ? temporary : P_tmpdir);
    require(mkdtemp(job->folder.bytes) != NULL, "make a temporary folder");
    job_note_file(job, job->path);
    job->start_ms = clock_ms();
    fflush(stdout);
    job->child = fork();
    require(job->child >= 0, "start a process");
    if (job->child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(STDERR_FILENO, STDOUT_FILENO); /* COPY TO STDOUT must not write into the report */
        run(job);
        exit(EXIT_SUCCESS); /* a sanitizer that has found something changes this */
    }
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

static const char *
cause_of_death(int status)
{
    if (!WIFSIGNALED(status))
        return "a sanitizer or exit() ended the file";
    return WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status));
}

void
job_finish(TestJob *job, int status)
{
    job->was_killed = status != 0;
    if (job->was_killed)
        job_fail(job, cause_of_death(status), cause_of_death(status));
    lseek(job->failures_file, 0, SEEK_SET);

    FILE *failures = fdopen(job->failures_file, "r");

    require(failures && buffer_read(&job->failures, failures), "read the failures");
    fclose(failures);
    job->tally = job->state->tally;
    munmap(job->state, sizeof(JobState));
    nftw(job->folder.bytes, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    buffer_free(&job->folder);
    job->child = 0;
    job->is_done = true;
    job->elapsed_ms = clock_ms() - job->start_ms;
}

static void
copy_cut(char *room, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memcpy(room, text, length);
    room[length] = '\0';
}

void
job_note_file(TestJob *job, const char *file)
{
    copy_cut(job->state->file, sizeof job->state->file, file);
}

void
job_note(TestJob *job, size_t line, const char *config, const char *sql)
{
    job->state->line = line;
    copy_cut(job->state->config, sizeof job->state->config, config);
    copy_cut(job->state->sql, sizeof job->state->sql, sql);
    alarm(job->choices->timeout_seconds);
}

static void
append_statement(Buffer *record, const JobState *state)
{
    for (const char *line = state->sql; *line; line += strspn(line, "\r\n")) {
        size_t length = strcspn(line, "\r\n");

        buffer_put(record, line == state->sql ? "\n  in: " : "\n      ");
        display_append_source(record, line, length);
        line += length;
    }
    if (strlen(state->sql) + 1 == sizeof state->sql)
        buffer_put(record, "...");
}

/* The statement goes between the report's first line and its details. */
void
job_fail(TestJob *job, const char *kind, const char *report)
{
    JobState *state = job->state;
    size_t headline_length = strcspn(report, "\n");
    Buffer record = {0};

    display_append(&record, kind, strlen(kind));
    buffer_append(&record, "", 1);
    display_append(&record, state->file, strlen(state->file));
    if (state->line > 0)
        buffer_printf(&record, ":%zu", state->line);
    buffer_put(&record, ": ");
    if (job->choices->names_configs && state->config[0])
        buffer_printf(&record, "[%s] ", state->config);
    display_append(&record, report, headline_length);
    append_statement(&record, state);
    display_append_lines(&record, report + headline_length);
    require(write(job->failures_file, record.bytes, record.length + 1) > 0, "keep a failure");
    buffer_free(&record);
    state->tally.nfailed++;
}

static bool
gunzip(const Buffer *packed, Buffer *contents)
{
    struct inflate_state *state = must_calloc(1, sizeof *state);
    uint8_t block[1 << 16];
    int code;

    isal_inflate_init(state);
    state->next_in = (uint8_t *)packed->bytes;
    state->avail_in = packed->length;
    do {
        if (state->block_state == ISAL_BLOCK_FINISH) /* another member follows */
            isal_inflate_reset(state);
        state->crc_flag = ISAL_GZIP;
        state->next_out = block;
        state->avail_out = sizeof block;
        code = isal_inflate(state);
        buffer_append(contents, block, sizeof block - state->avail_out);
    } while (code == ISAL_DECOMP_OK &&
             (state->avail_in > 0 ||
              (state->avail_out == 0 && state->block_state != ISAL_BLOCK_FINISH)));

    bool is_whole = code == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH;

    free(state);
    return is_whole;
}

/* NULL, or why the file is no test. */
static const char *
read_text(const char *path, Buffer *contents)
{
    FILE *file = fopen(path, "re");
    int error = file && buffer_read(contents, file) ? 0 : errno;

    if (file)
        fclose(file);
    if (error)
        return strerror(error);
    if (starts_with(buffer_text(contents), GZIP_MAGIC)) {
        Buffer packed = *contents;

        *contents = (Buffer){0};

        bool is_whole = gunzip(&packed, contents);

        buffer_free(&packed);
        if (!is_whole)
            return "its gzip is damaged or cut short";
    }
    if (strlen(buffer_text(contents)) < contents->length)
        return "it holds a NUL byte, and a test must be UTF-8 text";
    if (strchr(buffer_text(contents), '\r') && !strchr(buffer_text(contents), '\n'))
        return "its lines end in CR, and must end in LF or CRLF";
    return NULL;
}

bool
job_read_file(TestJob *job, const char *path, Buffer *contents)
{
    const char *fault = read_text(path, contents);
    Buffer report = {0};

    buffer_put(contents, "");
    if (!fault)
        return true;
    buffer_printf(&report, "cannot read %s: %s", path == job->path ? "it" : path, fault);
    job_fail(job, "unreadable file", report.bytes);
    buffer_free(&report);
    return false;
}

sheaf *
job_open_database(TestJob *job, int config, Buffer *error)
{
    const Buffer *settings = &job->choices->settings;
    Buffer path = {0};
    sheaf *db = NULL;

    if (CONFIGS[config].is_on_file)
        buffer_printf(&path, "%s/%s.sheaf", job->folder.bytes, CONFIGS[config].name);
    if (sheaf_open(path.bytes, &db) != SHEAF_OK)
        buffer_put(error, db ? sheaf_errmsg(db) : "cannot make a database");
    else
        config_apply(db, CONFIGS[config].settings, error);
    for (size_t at = 0; error->length == 0 && at < settings->length;) {
        size_t length = strlen(settings->bytes + at);

        setting_assign(db, settings->bytes + at, length, error);
        at += length + 1;
    }
    buffer_free(&path);
    if (error->length == 0)
        return db;
    sheaf_close(db);
    return NULL;
}

bool
job_close_database(TestJob *job, int config, sheaf *db)
{
    config_add_usage(db, &job->state->tally.usage[config]);
    return sheaf_close(db) == SHEAF_OK;
}
