/*
 * The pager. Output for the prompt's terminal is held back until it is known to be short, when it
 * is printed, or long, when a pager is started for it. Rows stream into that pager, so a query runs
 * only as far as its reader has got, and ends when the reader quits.
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "repl/base/clock.h"
#include "repl/base/display.h"
#include "repl/session/process.h"
#include "repl/session/shell.h"

/* Unless a pager was asked for, a table's head and tail or a plan is left in the scrollback. */
#define LINES_PAGED_UNASKED 100

/*
 * less is told to keep colours and to leave its last screen in sight. Ctrl-C is the pager's, and
 * must not end the sh around it. If there is no such program, the output is still shown.
 */
#define PAGER_SCRIPT                        \
    "trap : INT; export LESS=${LESS-FRX}; " \
    "eval \"$1\"; [ $? -ne 127 ] || exec cat"
#define DEFAULT_PAGER "less 2>/dev/null"

typedef struct Pager {
    Shell *shell;
    const char *command;
    size_t max_lines; /* that are printed without it */
    size_t width;
    Buffer held;
    FILE *pipe; /* NULL until it is started */
    pid_t child;
    sighandler_t old_sigpipe;
} Pager;

/* The lines that the text takes on the screen, or a few more if it has colours. */
static size_t
count_lines(const char *text, size_t width)
{
    size_t count = 0;

    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        count += MAX(1, howmany(display_width(text, end - text), width));
    return count + strlen(text) / width;
}

static bool
pager_start(Pager *pager)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pager->child = process_start(PAGER_SCRIPT, pager->command, ends[0]);
    close(ends[0]);
    pager->pipe = pager->child > 0 ? fdopen(ends[1], "w") : NULL;
    if (pager->pipe)
        pager->old_sigpipe = signal(SIGPIPE, SIG_IGN);
    else
        close(ends[1]);
    return pager->pipe != NULL;
}

static ssize_t
pager_write(void *cookie, const char *bytes, size_t length)
{
    Pager *pager = cookie;
    double start_ms = clock_ms();

    buffer_append(&pager->held, bytes, length);
    if (!pager->pipe && count_lines(pager->held.bytes, pager->width) <= pager->max_lines)
        return (ssize_t)length;

    FILE *out = pager->pipe || pager_start(pager) ? pager->pipe : stdout;

    buffer_drain(&pager->held, out);

    bool is_written = !ferror(out) && fflush(out) == 0;

    pager->shell->paging_ms += clock_ms() - start_ms;
    return is_written ? (ssize_t)length : 0;
}

static int
pager_end(void *cookie)
{
    Pager *pager = cookie;
    double start_ms = clock_ms();

    buffer_drain(&pager->held, stdout);
    if (pager->pipe) {
        fclose(pager->pipe);
        signal(SIGPIPE, pager->old_sigpipe);
        process_wait(pager->child);
        pager->shell->paging_ms += clock_ms() - start_ms;
    }
    buffer_free(&pager->held);
    free(pager);
    return 0;
}

FILE *
pager_open(Shell *shell)
{
    const char *chosen = getenv("SHEAF_PAGER") ? getenv("SHEAF_PAGER") : getenv("PAGER");
    struct winsize window = {0};

    if (shell->paging == PAGING_OFF || (chosen && !*chosen) || !shell->is_interactive ||
        shell->script_depth > 0 || shell->out != stdout || !is_capable_terminal(stdout) ||
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0)
        return shell->out;

    Pager *pager = must_calloc(1, sizeof *pager);
    size_t screen_lines = window.ws_row - 1; /* the next prompt takes one */
    bool is_wanted = chosen || shell->paging == PAGING_ON;

    *pager = (Pager){
        .shell = shell,
        .command = chosen ? chosen : DEFAULT_PAGER,
        .max_lines = is_wanted ? screen_lines : MAX(screen_lines, LINES_PAGED_UNASKED),
        .width = window.ws_col,
    };

    FILE *stream =
        fopencookie(pager, "w", (cookie_io_functions_t){.write = pager_write, .close = pager_end});

    if (!stream) {
        free(pager);
        return shell->out;
    }
    fflush(stdout);
    return stream;
}

void
pager_close(Shell *shell, FILE *stream)
{
    if (stream != shell->out)
        fclose(stream);
}

void
pager_show(Shell *shell, Buffer *text)
{
    FILE *stream = pager_open(shell);

    buffer_drain(text, stream);
    pager_close(shell, stream);
    shell_write(shell, text);
}
