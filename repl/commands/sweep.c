/*
 * \sweep SETTING VALUES: the last query, timed at each value of a setting.
 *
 * The first run at a value warms memory up and reads every row into a digest, so that answers are
 * compared without being kept. The later runs only step, and are the ones that are timed.
 *
 * Each value's line is drawn as soon as it is known. Bars are relative to the slowest value, so a
 * terminal has the earlier lines drawn again when a slower one comes. Anywhere else the first value
 * sets the scale, and leaves some room.
 */
#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "repl/base/clock.h"
#include "repl/base/display.h"
#include "repl/base/setting.h"
#include "repl/commands/commands.h"
#include "repl/output/drawing.h"

#define MAX_POINTS 32
#define MAX_RANGE_POINTS 12
#define MIN_RUNS 3
#define MAX_RUNS 25
#define ENOUGH_MS 250 /* of runs at one value */
#define NEAR_BEST 1.1 /* a time up to this multiple of the best is as good */
#define HEADROOM 1.25

#define WIDEST_SWEEP 80
#define MIN_BAR_CELLS 8
#define VALUE_END 9 /* the columns at which these end */
#define TIME_END 22
#define FIGURE_WIDTH 9
#define NFIGURE_COLUMNS 4

/* What does not depend on the order of rows, nor on the last digits of REALs. */
typedef struct RowsDigest {
    uint64_t nrows;
    uint64_t hashes;
    double reals; /* each weighted by the hash of what stands before it in its row */
    double magnitude;
} RowsDigest;

typedef struct Point {
    char value[40];
    int64_t amount; /* the value as a count or in bytes; else -1 */
    char *error;
    RowsDigest digest;
    double median_ms;
    int64_t peak_bytes;
    int64_t spilled_bytes; /* these three for one run */
    int64_t disk_bytes;    /* what was spilled, after compression */
    int64_t npage_faults;
} Point;

typedef struct SettingSweep {
    Point points[MAX_POINTS];
    int npoints;
    int nmeasured;
    const char *setting;
    bool has_amounts; /* the setting takes sizes or counts, and not only words */

    int ndrawn;       /* of the points */
    int nlines_drawn; /* by those */
    double full_bar_ms;
} SettingSweep;

static const char *const UNITS[] = {"B", "kB", "MB", "GB", "TB"};

/* A count, or with a unit a number of bytes; -1 if it is neither. */
static int64_t
parse_amount(const char *text, size_t length, bool *is_size)
{
    char *end;
    int64_t amount = strtoll(text, &end, 10);

    if (end == text || amount < 0 || amount > INT32_MAX)
        return -1;
    for (size_t unit = 0; unit < LENGTH_OF(UNITS); unit++) {
        if (end + strlen(UNITS[unit]) == text + length &&
            strncasecmp(end, UNITS[unit], strlen(UNITS[unit])) == 0) {
            *is_size = true;
            return amount <= INT64_MAX >> (10 * unit) ? amount << (10 * unit) : -1;
        }
    }
    return end == text + length ? amount : -1;
}

static void
add_amount(SettingSweep *sweep, int64_t amount, bool is_size)
{
    size_t unit = 0;

    for (; amount > 0 && is_size && amount % 1024 == 0 && unit + 1 < LENGTH_OF(UNITS); unit++)
        amount /= 1024;
    if (sweep->npoints < MAX_POINTS)
        snprintf(sweep->points[sweep->npoints].value, sizeof sweep->points[0].value,
                 "%" PRId64 "%s", amount, is_size && amount > 0 ? UNITS[unit] : "");
    sweep->npoints++;
}

/* A short range of counts goes up by one; any other doubles, or more if it is long. */
static bool
add_range(SettingSweep *sweep, const char *text, const char *dots)
{
    bool low_is_size = false, is_size = false;
    int64_t low = parse_amount(text, dots - text, &low_is_size);
    int64_t high = parse_amount(dots + 2, strlen(dots + 2), &is_size);
    int64_t first = low > 0 ? low : !is_size || high < 8 ? 1 : high < 8 << 20 ? high / 8 : 1 << 20;
    int64_t factor = 2;

    /* A bare number has the setting's own unit, which is not known here. */
    if (low < 0 || high < low || (low > 0 && low_is_size != is_size))
        return false;
    while (pow((double)factor, MAX_RANGE_POINTS - 1) < (double)high / (double)first)
        factor *= 2;
    for (int64_t amount = low; amount < high;) {
        add_amount(sweep, amount, is_size);
        amount = !is_size && high - low < MAX_RANGE_POINTS ? amount + 1
                 : amount == 0                             ? first
                 : amount > high / factor                  ? high
                                                           : amount * factor;
    }
    add_amount(sweep, high, is_size);
    return true;
}

static bool
parse_values(SettingSweep *sweep, const char *text)
{
    while (*(text += strspn(text, ", \t'"))) {
        size_t length = strcspn(text, ", \t'");
        char item[sizeof sweep->points[0].value] = {0};

        if (length >= sizeof item || sweep->npoints >= MAX_POINTS)
            return false;
        memcpy(item, text, length);
        if (!strstr(item, ".."))
            memcpy(sweep->points[sweep->npoints++].value, item, sizeof item);
        else if (!add_range(sweep, item, strstr(item, "..")))
            return false;
        text += length;
    }
    return sweep->npoints > 0 && sweep->npoints <= MAX_POINTS;
}

static void
digest_row(RowsDigest *digest, sheaf_stmt *stmt)
{
    uint64_t hash = 0;

    for (int i = 0; i < sheaf_column_count(stmt); i++) {
        AnswerCell cell = cell_read(stmt, i);
        bool is_inexact = cell.type == SHEAF_FLOAT && fabs(cell.real) < 1e290;

        hash = cell_hash(hash, is_inexact ? (AnswerCell){.type = SHEAF_BLOB} : cell);
        if (is_inexact) {
            digest->reals += cell.real * (double)(1 + hash % 16);
            digest->magnitude += fabs(cell.real);
        }
    }
    digest->nrows++;
    digest->hashes += hash;
}

static bool
digests_agree(RowsDigest a, RowsDigest b)
{
    return a.nrows == b.nrows && a.hashes == b.hashes &&
           fabs(a.reals - b.reals) <= 1e-9 * a.magnitude;
}

static void
note_error(Point *point, const char *message)
{
    if (!point->error)
        point->error = must_copy(message, strlen(message));
}

static double
run_once(Shell *shell, Point *point, RowsDigest *digest)
{
    double start_ms = clock_ms();
    sheaf_stmt *stmt;
    int code = sheaf_prepare(shell->db, shell->last_query.bytes, -1, &stmt, NULL);

    while (stmt && !shell_interrupted && (code = sheaf_step(stmt)) == SHEAF_ROW) {
        if (digest)
            digest_row(digest, stmt);
    }
    if (code != SHEAF_DONE)
        note_error(point, shell_interrupted ? "interrupted" : sheaf_errmsg(shell->db));
    sheaf_finalize(stmt);
    return clock_ms() - start_ms;
}

static int
compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void
measure(Shell *shell, Point *point)
{
    static const char COUNTERS[] = "SELECT last_peak_bytes, spilled_bytes, page_faults, "
                                   "spilled_disk_bytes FROM sheaf_counters";
    double times_ms[MAX_RUNS], total_ms = 0;
    int nruns = 0;

    run_once(shell, point, &point->digest);

    Answer before = answer_of(shell->db, COUNTERS, NULL);

    while (!point->error && nruns < MAX_RUNS && (nruns < MIN_RUNS || total_ms < ENOUGH_MS))
        total_ms += times_ms[nruns++] = run_once(shell, point, NULL);

    Answer after = answer_of(shell->db, COUNTERS, NULL);

    if (before.error || after.error) {
        note_error(point, before.error ? before.error : after.error);
    } else if (nruns > 0) {
        qsort(times_ms, nruns, sizeof(double), compare_times);
        point->median_ms = (times_ms[nruns / 2] + times_ms[(nruns - 1) / 2]) / 2;
        point->peak_bytes = after.cells[0].integer;
        point->spilled_bytes = (after.cells[1].integer - before.cells[1].integer) / nruns;
        point->npage_faults = (after.cells[2].integer - before.cells[2].integer) / nruns;
        point->disk_bytes = (after.cells[3].integer - before.cells[3].integer) / nruns;
    }
    answer_free(&before);
    answer_free(&after);
}

/* ---- Choosing */

static const Point *
fastest_point(const SettingSweep *sweep)
{
    const Point *fastest = NULL;

    for (const Point *point = sweep->points; point < sweep->points + sweep->nmeasured; point++)
        if (!point->error && (!fastest || point->median_ms < fastest->median_ms))
            fastest = point;
    return fastest;
}

/* Less of a size or a count is cheaper, and "auto" or -1 is not less. A word costs its memory. */
static double
cost_of(const SettingSweep *sweep, const Point *point)
{
    if (sweep->has_amounts)
        return point->amount >= 0 ? (double)point->amount : INFINITY;
    return (double)(point->peak_bytes + point->disk_bytes);
}

static const Point *
cheapest_near(const SettingSweep *sweep, const Point *fastest)
{
    const Point *cheapest = fastest;

    for (const Point *point = sweep->points; point < sweep->points + sweep->nmeasured; point++)
        if (!point->error && point->median_ms <= NEAR_BEST * fastest->median_ms &&
            cost_of(sweep, point) < cost_of(sweep, cheapest))
            cheapest = point;
    return cheapest;
}

/* ---- Drawing */

/* As many of the figures as fit beside a short bar. */
static size_t
count_figures(const Canvas *canvas)
{
    size_t room = canvas->width - MIN(canvas->width, TIME_END + MIN_BAR_CELLS + 1);

    return MIN(room / FIGURE_WIDTH, NFIGURE_COLUMNS);
}

static size_t
count_bar_cells(const Canvas *canvas)
{
    size_t width = MIN(canvas->width, WIDEST_SWEEP);

    return width - MIN(width, TIME_END + 1 + count_figures(canvas) * FIGURE_WIDTH);
}

static void
draw_figures(Canvas *canvas, const char *ink, const char *const figures[NFIGURE_COLUMNS])
{
    size_t bar_end = TIME_END + 1 + count_bar_cells(canvas);

    for (size_t i = 0; i < count_figures(canvas); i++)
        draw_right_aligned(canvas, ink, figures[i], bar_end + (i + 1) * FIGURE_WIDTH);
    draw_line_end(canvas);
}

static void
draw_heading(Canvas *canvas, const char *setting)
{
    Buffer safe = {0};

    display_append(&safe, setting, strlen(setting));
    draw_wrapped(canvas, INK_BOLD, buffer_text(&safe), "");
    draw_right_aligned(canvas, INK_FAINT, "value", VALUE_END);
    draw_right_aligned(canvas, INK_FAINT, "median", TIME_END);
    draw_figures(canvas, INK_FAINT, (const char *[]){"peak", "spilled", "on disk", "faults"});
    buffer_free(&safe);
}

static void
draw_value(Canvas *canvas, const char *ink, const Point *point)
{
    Buffer safe = {0};

    display_append(&safe, point->value, strlen(point->value));
    draw_right_aligned(canvas, ink, buffer_text(&safe), VALUE_END);
    buffer_free(&safe);
}

static void
draw_point(Canvas *canvas, const Point *point, double full_bar_ms, bool is_chosen)
{
    const char *ink = is_chosen ? INK_BOLD ";" INK_GREEN : INK_PLAIN;
    SizeLabel peak = size_label(point->peak_bytes);
    SizeLabel spilled = size_label(point->spilled_bytes);
    SizeLabel on_disk = size_label(point->disk_bytes);
    bool has_spilled = point->spilled_bytes > 0;
    size_t ncells = count_bar_cells(canvas);
    Buffer text = {0};

    draw_value(canvas, ink, point);
    if (point->error) {
        display_append(&text, point->error, strlen(point->error));
        draw_text(canvas, INK_RED, "  failed: ");
        draw_wrapped(canvas, INK_RED, buffer_text(&text), "           ");
        buffer_free(&text);
        return;
    }
    buffer_printf(&text, " %.*f ms", point->median_ms < 10 ? 3 : 1, point->median_ms);
    draw_right_aligned(canvas, ink, text.bytes, TIME_END);
    draw_text(canvas, INK_PLAIN, " ");

    /* A bar that is off the scale ends in an arrow. */
    const char *bar_ink = is_chosen ? INK_GREEN : has_spilled ? INK_MAGENTA : INK_CYAN;
    bool is_off_scale = point->median_ms > full_bar_ms && ncells > 0;

    draw_bar(canvas, bar_ink, point->median_ms / full_bar_ms, ncells - is_off_scale);
    draw_text(canvas, bar_ink, is_off_scale ? "▶" : "");
    buffer_truncate(&text, 0);
    buffer_printf(&text, "%" PRId64, point->npage_faults);
    draw_figures(canvas, ink,
                 (const char *[]){peak.text, has_spilled ? spilled.text : "-",
                                  has_spilled ? on_disk.text : "-", text.bytes});
    buffer_free(&text);
}

/* The cursor cannot go back to lines that have left the screen. */
static bool
can_draw_again(const Shell *shell, const SettingSweep *sweep)
{
    struct winsize window;

    return is_capable_terminal(shell->out) && ioctl(fileno(shell->out), TIOCGWINSZ, &window) == 0 &&
           sweep->nlines_drawn + 1 < window.ws_row;
}

/* Draw the points that are new, or all of them again, and say which one is measured next. */
static void
show_points(Shell *shell, SettingSweep *sweep, const Point *chosen, const Point *next)
{
    bool draws_again = can_draw_again(shell, sweep);
    Buffer text = {0};
    Canvas canvas = canvas_for(shell->out, &text);

    if (is_capable_terminal(shell->out))
        buffer_put(&text, "\r\033[K");
    if (draws_again) {
        buffer_repeat(&text, "\033[A\033[K", sweep->nlines_drawn);
        sweep->nlines_drawn = sweep->ndrawn = 0;
        sweep->full_bar_ms = 0;
    }
    for (int i = sweep->ndrawn; i < sweep->nmeasured; i++)
        if (!sweep->points[i].error && (draws_again || sweep->full_bar_ms == 0))
            sweep->full_bar_ms =
                fmax(sweep->full_bar_ms, sweep->points[i].median_ms * (draws_again ? 1 : HEADROOM));
    for (; sweep->ndrawn < sweep->nmeasured; sweep->ndrawn++) {
        const Point *point = &sweep->points[sweep->ndrawn];

        draw_point(&canvas, point, sweep->full_bar_ms, chosen && point == chosen);
    }
    for (size_t i = 0; i < text.length; i++)
        sweep->nlines_drawn += text.bytes[i] == '\n';
    if (next && is_capable_terminal(shell->out)) {
        draw_value(&canvas, INK_FAINT, next);
        draw_text(&canvas, INK_FAINT, "  running");
    }
    shell_write(shell, &text);
}

/* A value at which the query fails is a finding; a value that changes its answer is an error. */
static void
conclude(Shell *shell, SettingSweep *sweep)
{
    const Point *fastest = fastest_point(sweep);
    const Point *first = NULL, *deviant = NULL;
    Buffer text = {0}, line = {0};
    Canvas canvas = canvas_for(shell->out, &text);

    for (const Point *point = sweep->points; point < sweep->points + sweep->nmeasured; point++) {
        if (point->error)
            continue;
        first = first ? first : point;
        deviant = digests_agree(first->digest, point->digest) ? deviant : point;
    }

    bool is_whole = sweep->nmeasured == sweep->npoints;
    const Point *chosen = is_whole && first && !deviant ? cheapest_near(sweep, fastest) : NULL;

    show_points(shell, sweep, chosen, NULL);
    if (deviant) {
        shell_error(shell, "the answer at %s is not the one at %s", deviant->value, first->value);
    } else if (!is_whole) {
        shell_error(shell, "interrupted after %d of %d values", sweep->nmeasured, sweep->npoints);
    } else if (!chosen) {
        shell_error(shell, "the query ran at none of the values");
    } else {
        buffer_printf(&line, "The answer stayed the same (%" PRIu64 " row%s).", first->digest.nrows,
                      plural(first->digest.nrows));
        draw_wrapped(&canvas, INK_PLAIN, line.bytes, "");
        buffer_truncate(&line, 0);
        buffer_printf(&line, "Cheapest within 10%% of the best time: SET %s = '", sweep->setting);
        display_append(&line, chosen->value, strlen(chosen->value));
        buffer_put(&line, "';");
        draw_wrapped(&canvas, INK_GREEN, line.bytes, "  ");
        shell_write(shell, &text);
    }
    buffer_free(&line);
}

/* ---- Sweeping */

/* SHOW spells every size in a whole unit, however it was typed. */
static void
try_value(Shell *shell, SettingSweep *sweep, Point *point)
{
    Buffer shown = {0};
    bool is_size;

    if (!setting_set(shell->db, sweep->setting, point->value) ||
        !setting_show(shell->db, sweep->setting, &shown)) {
        note_error(point, sheaf_errmsg(shell->db));
        return;
    }
    point->amount = parse_amount(buffer_text(&shown), shown.length, &is_size);
    sweep->has_amounts |= point->amount >= 0;
    buffer_free(&shown);
    measure(shell, point);
}

static void
run_sweep(Shell *shell, SettingSweep *sweep, const char *setting, const char *original)
{
    Buffer text = {0};
    Canvas canvas = canvas_for(shell->out, &text);

    sweep->setting = setting;
    if (strcasecmp(sweep->setting, "glibc_malloc_max_trim_threshold") == 0)
        shell_notice(shell, "this cannot be undone: glibc keeps the last threshold until the "
                            "process ends, so -1 measures its default only if it comes first");
    draw_heading(&canvas, sweep->setting);
    shell_write(shell, &text);
    while (sweep->nmeasured < sweep->npoints && !shell_interrupted) {
        Point *point = &sweep->points[sweep->nmeasured];

        show_points(shell, sweep, NULL, point);
        try_value(shell, sweep, point);
        if (!shell_interrupted)
            sweep->nmeasured++;
    }
    conclude(shell, sweep);
    if (!setting_set(shell->db, sweep->setting, original))
        shell_error(shell, "cannot put %s back to %s: %s", sweep->setting, original,
                    sheaf_errmsg(shell->db));
    for (int i = 0; i < sweep->npoints; i++)
        free(sweep->points[i].error);
}

void
command_sweep(Shell *shell, const char *arguments)
{
    SettingSweep sweep = {0};
    Buffer setting = {0}, original = {0};

    if (!command_take_word(&arguments, &setting) || !parse_values(&sweep, arguments))
        shell_error(shell,
                    "expected a setting and at most %d values, as in \\sweep work_mem 1MB..1GB "
                    "or \\sweep huge_pages off,try; a range rises between two whole counts, "
                    "or two sizes with units",
                    MAX_POINTS);
    else if (!setting_show(shell->db, buffer_text(&setting), &original))
        shell_error(shell, "%s", sheaf_errmsg(shell->db));
    else if (!setting_set(shell->db, setting.bytes, buffer_text(&original)))
        shell_error(shell, "cannot sweep %s: %s", setting.bytes, sheaf_errmsg(shell->db));
    else if (shell->last_query.length == 0)
        shell_error(shell, "run a query first: \\sweep repeats the last one that changed nothing");
    else
        run_sweep(shell, &sweep, setting.bytes, buffer_text(&original));
    buffer_free(&setting);
    buffer_free(&original);
}
