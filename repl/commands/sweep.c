/*
 * \sweep SETTING VALUES: the last query, timed at each value of a setting.
 *
 * The first run at a value warms memory up and reads every row into a digest, so that answers are
 * compared without being kept. The later runs only step, and are the ones that are timed.
 */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "repl/base/clock.h"
#include "repl/base/display.h"
#include "repl/base/setting.h"
#include "repl/commands/commands.h"

#define MAX_POINTS 32
#define MAX_RANGE_POINTS 12
#define MIN_RUNS 3
#define MAX_RUNS 25
#define ENOUGH_MS 250 /* of runs at one value */
#define BAR_CELLS 24

/* What does not depend on the order of rows, nor on the last digits of REALs. */
typedef struct RowsDigest {
    uint64_t nrows;
    uint64_t hashes;
    double reals; /* each weighted by the hash of what stands before it in its row */
    double magnitude;
} RowsDigest;

typedef struct Point {
    char value[40];
    char *error;
    RowsDigest digest;
    double median_ms;
    int64_t peak_bytes;
    int64_t spilled_bytes; /* these two for one run */
    int64_t npage_faults;
} Point;

typedef struct SettingSweep {
    Point points[MAX_POINTS];
    int npoints;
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
    static const char COUNTERS[] =
        "SELECT last_peak_bytes, spilled_bytes, page_faults FROM sheaf_counters";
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
    }
    answer_free(&before);
    answer_free(&after);
}

static void
draw_bar(Buffer *out, double fraction)
{
    static const char *const EIGHTHS[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    int neighths = (int)fmax(1, round(fraction * 8 * BAR_CELLS));

    buffer_repeat(out, "█", neighths / 8);
    buffer_put(out, EIGHTHS[neighths % 8]);
    buffer_repeat(out, " ", BAR_CELLS - neighths / 8);
}

static void
draw_point(Buffer *out, const Point *point, double slowest_ms)
{
    buffer_repeat(out, " ", 11 - (size_t)fmin(10, (double)strlen(point->value)));
    display_append(out, point->value, strlen(point->value));
    if (point->error) {
        buffer_put(out, "  failed: ");
        display_append(out, point->error, strlen(point->error));
        buffer_put(out, "\n");
        return;
    }
    buffer_printf(out, " %9.*f ms ", point->median_ms < 10 ? 3 : 1, point->median_ms);
    draw_bar(out, point->median_ms / slowest_ms);
    buffer_printf(out, " %8s %8s %10" PRId64 "\n", size_label(point->peak_bytes).text,
                  point->spilled_bytes ? size_label(point->spilled_bytes).text : "-",
                  point->npage_faults);
}

/* A value at which the query fails is a finding; a value that changes its answer is an error. */
static void
report(Shell *shell, const SettingSweep *sweep, const char *setting)
{
    const Point *first = NULL, *deviant = NULL;
    double slowest_ms = 1e-6;
    Buffer text = {0};

    for (const Point *point = sweep->points; point < sweep->points + sweep->npoints; point++) {
        if (point->error)
            continue;
        first = first ? first : point;
        deviant = digests_agree(first->digest, point->digest) ? deviant : point;
        slowest_ms = fmax(slowest_ms, point->median_ms);
    }
    display_append(&text, setting, strlen(setting));
    buffer_printf(&text, "\n%11s %12s %*s %8s %8s %10s\n", "value", "median", BAR_CELLS + 1, "",
                  "peak", "spilled", "faults");
    for (int i = 0; i < sweep->npoints; i++)
        draw_point(&text, &sweep->points[i], slowest_ms);
    if (first && !deviant)
        buffer_printf(&text, "The answer stayed the same (%" PRIu64 " row%s).\n",
                      first->digest.nrows, plural(first->digest.nrows));
    shell_write(shell, &text);
    if (deviant)
        shell_error(shell, "the answer at %s is not the one at %s", deviant->value, first->value);
    else if (!first)
        shell_error(shell, "the query ran at none of the values");
}

static void
run_sweep(Shell *shell, SettingSweep *sweep, const char *setting, const char *original)
{
    for (int i = 0; i < sweep->npoints; i++) {
        Point *point = &sweep->points[i];

        if (shell_interrupted)
            note_error(point, "interrupted");
        else if (setting_set(shell->db, setting, point->value))
            measure(shell, point);
        else
            note_error(point, sheaf_errmsg(shell->db));
    }
    if (!setting_set(shell->db, setting, original))
        shell_error(shell, "cannot put %s back to %s: %s", setting, original,
                    sheaf_errmsg(shell->db));
    report(shell, sweep, setting);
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
