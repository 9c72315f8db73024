/*
 * The progress bar; see progress.h.
 *
 * The engine knows how far it is through one pass over rows, and not how long later passes will
 * take. So the bar and the time left are the current pass's, and the passes are counted.
 */
#include "repl/session/progress.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "repl/base/buffer.h"
#include "repl/base/clock.h"
#include "repl/base/display.h"

#define DELAY_MS 500
#define TICK_MS 100
#define BAR_CELLS 24
#define NEW_PASS_DROP 0.15 /* workers report out of order, so a small step back is no new pass */
#define CLEAR_LINE "\r\033[K"

/* What has been seen of one statement. */
typedef struct Watch {
    double start_ms;
    int npasses;
    double fraction;
    double pass_start_ms; /* when the pass was first seen, and how far it was then */
    double pass_start_fraction;
    bool is_drawn;
} Watch;

struct Progress {
    sheaf *db;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below, and the line on the terminal */
    pthread_cond_t wake;
    bool is_shown;
    bool is_asleep; /* until it is woken, and not for a tick */
    bool is_closing;
    Watch watch;
};

static void
append_duration(Buffer *line, double ms)
{
    long seconds = (long)(ms / 1000);

    if (seconds < 60)
        buffer_printf(line, "%.1f s", ms / 1000);
    else if (seconds < 3600)
        buffer_printf(line, "%ld min %ld s", seconds / 60, seconds % 60);
    else
        buffer_printf(line, "%ld h %ld min", seconds / 3600, seconds / 60 % 60);
}

static void
draw(Watch *watch, double now_ms)
{
    double advance = watch->fraction - watch->pass_start_fraction;
    size_t nfilled = (size_t)(watch->fraction * BAR_CELLS);
    struct winsize window = {0};
    Buffer line = {0}, out = {0};

    buffer_repeat(&line, "█", nfilled);
    buffer_repeat(&line, "░", BAR_CELLS - nfilled);
    buffer_printf(&line, " %3d%%  ", (int)(watch->fraction * 100));
    append_duration(&line, now_ms - watch->start_ms);
    if (advance > 0) {
        buffer_put(&line, ", about ");
        append_duration(&line, (now_ms - watch->pass_start_ms) / advance * (1 - watch->fraction));
        buffer_put(&line, " left");
    }
    if (watch->npasses > 1)
        buffer_printf(&line, " in pass %d", watch->npasses);
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    buffer_put(&out, CLEAR_LINE);
    display_append_cut(&out, line.bytes, line.length, window.ws_col > 1 ? window.ws_col - 1 : 79);
    buffer_drain(&out, stderr);
    watch->is_drawn = true;
    buffer_free(&line);
    buffer_free(&out);
}

static void
tick(Watch *watch, double fraction)
{
    double now_ms = clock_ms();

    if (watch->npasses == 0 || fraction < watch->fraction - NEW_PASS_DROP) {
        watch->npasses++;
        watch->pass_start_ms = now_ms;
        watch->pass_start_fraction = watch->fraction = fraction;
    }
    watch->fraction = fraction > watch->fraction ? fraction : watch->fraction;
    if (now_ms - watch->start_ms >= DELAY_MS)
        draw(watch, now_ms);
}

static void *
run_ticks(void *argument)
{
    Progress *progress = argument;

    pthread_mutex_lock(&progress->lock);
    while (!progress->is_closing) {
        struct timespec until;

        progress->is_asleep = !progress->is_shown;
        if (progress->is_asleep) {
            pthread_cond_wait(&progress->wake, &progress->lock);
            continue;
        }
        tick(&progress->watch, sheaf_progress(progress->db));
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += TICK_MS * 1000000L;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        pthread_cond_timedwait(&progress->wake, &progress->lock, &until);
    }
    pthread_mutex_unlock(&progress->lock);
    return NULL;
}

Progress *
progress_open(sheaf *db)
{
    sigset_t all, usual;

    if (!is_capable_terminal(stderr))
        return NULL;

    Progress *progress = must_calloc(1, sizeof *progress);

    *progress =
        (Progress){.db = db, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    /* Signals are for the thread that reads the keyboard. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    if (pthread_create(&progress->thread, NULL, run_ticks, progress) != 0) {
        free(progress);
        progress = NULL;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return progress;
}

void
progress_close(Progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->is_closing = true;
    pthread_cond_signal(&progress->wake);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
    free(progress);
}

void
progress_show(Progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->is_shown = true;
    progress->watch = (Watch){.start_ms = clock_ms()};
    if (progress->is_asleep)
        pthread_cond_signal(&progress->wake);
    pthread_mutex_unlock(&progress->lock);
}

void
progress_hide(Progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->lock);
    if (progress->watch.is_drawn)
        fputs(CLEAR_LINE, stderr);
    progress->is_shown = progress->watch.is_drawn = false;
    pthread_mutex_unlock(&progress->lock);
}
