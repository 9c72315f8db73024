/* The results of a run of tests as text, TAP or JUnit XML; see report.h. */
#include "repl/runner/report.h"

#include <inttypes.h>

#include "repl/base/display.h"

#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

#define NOTHING_TO_RUN "it has nothing to run in these configurations"

static bool
is_skipped(const TestTally *tally)
{
    return tally->npassed + tally->nfailed == 0;
}

static void
append_path(Buffer *out, const TestJob *job)
{
    display_append(out, job->path, strlen(job->path));
}

/* Step through a job's failures, from *at = 0. Return the next one's report; NULL past the last. */
static const char *
next_failure(const TestJob *job, size_t *at, const char **kind)
{
    if (*at == job->failures.length)
        return NULL;
    *kind = job->failures.bytes + *at;

    const char *text = *kind + strlen(*kind) + 1;

    *at = text + strlen(text) + 1 - job->failures.bytes;
    return text;
}

/* Append the first few failures as lines, and the last if that is what ended the file. */
static void
append_failures(const TestReport *report, const TestJob *job, Buffer *out)
{
    long nseen = 0, nhidden = 0;
    size_t at = 0;

    for (const char *text, *kind; (text = next_failure(job, &at, &kind));) {
        if (nseen++ < report->max_shown || (job->was_killed && at == job->failures.length))
            buffer_printf(out, "%s\n", text);
        else
            nhidden++;
    }
    if (nhidden > 0)
        buffer_printf(out, "(%ld more failure%s: see --show)\n", nhidden, plural(nhidden));
}

/* ---- Text ---- */

static void
print_in_colour(const char *colour, const char *text, size_t length)
{
    bool is_coloured = *colour && takes_colour(stdout);

    printf("%s%.*s%s", is_coloured ? colour : "", (int)length, text, is_coloured ? PLAIN : "");
}

static void
print_failures(const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        const char *colour = starts_with(lines, "  - ")   ? RED
                             : starts_with(lines, "  + ") ? GREEN
                                                          : "";

        print_in_colour(colour, lines, end - lines);
        putchar('\n');
    }
}

static void
count_kind(TestReport *report, const char *name, const char *text)
{
    size_t i = 0;

    while (i < report->nkinds && strcmp(report->kinds[i].name, name) != 0)
        i++;
    if (i == report->nkinds) {
        report->kinds = must_grow(report->kinds, i, &report->kinds_capacity, sizeof(FailureKind));
        report->kinds[report->nkinds++] = (FailureKind){.name = must_copy(name, strlen(name))};
    }

    FailureKind *kind = &report->kinds[i];

    kind->count++;
    if (!kind->example || strlen(text) < strlen(kind->example)) {
        free(kind->example);
        kind->example = must_copy(text, strlen(text));
    }
}

static void
text_add_file(TestReport *report, const TestJob *job)
{
    const TestTally *tally = &job->tally;
    Buffer failures = {0}, path = {0};
    size_t at = 0;

    append_failures(report, job, &failures);
    print_failures(buffer_text(&failures));
    append_path(&path, job);
    if (is_skipped(tally)) {
        printf("skip %s: %s\n", path.bytes, NOTHING_TO_RUN);
    } else if (tally->nfailed > 0 || tally->nrecorded > 0 || report->is_verbose) {
        print_in_colour(tally->nfailed ? RED : GREEN, tally->nfailed ? "FAIL" : "ok  ", 4);
        printf(" %s: %" PRIu64 " of %" PRIu64 " pass", path.bytes, tally->npassed,
               tally->npassed + tally->nfailed);
        if (tally->nrecorded > 0)
            printf(", %" PRIu64 " recorded", tally->nrecorded);
        printf(", %.1f s\n%s", job->elapsed_ms / 1000, tally->nfailed ? "\n" : "");
    }
    for (const char *text, *kind; job->is_logic_test && (text = next_failure(job, &at, &kind));)
        count_kind(report, kind, text);
    buffer_free(&failures);
    buffer_free(&path);
}

static int
compare_kinds(const void *a, const void *b)
{
    uint64_t a_count = ((const FailureKind *)a)->count, b_count = ((const FailureKind *)b)->count;

    return (a_count < b_count) - (a_count > b_count);
}

/* The kinds are worth their room only if there are too many failures to read them all. */
static void
print_kinds(TestReport *report)
{
    if (report->nkinds == 0 || report->total.nfailed <= (uint64_t)report->max_shown)
        return;
    qsort(report->kinds, report->nkinds, sizeof(FailureKind), compare_kinds);
    printf("Failures by kind, each with its shortest case:\n");
    for (const FailureKind *kind = report->kinds; kind < report->kinds + report->nkinds; kind++)
        printf("%7" PRIu64 "  %s\n%s\n", kind->count, kind->name, kind->example);
}

static void
text_end(TestReport *report)
{
    const TestTally *total = &report->total;
    double sqlite_ms = total->engine_ms[NCONFIGS];

    print_kinds(report);
    if (sqlite_ms > 0)
        printf("sqlite: %.1f s of sqllogictest\n", sqlite_ms / 1000);
    for (int i = 0; i < NCONFIGS; i++) {
        if (total->engine_ms[i] > 0 && sqlite_ms > 0)
            printf("%s: %.1f s of sqllogictest, %.2f times SQLite's\n", CONFIGS[i].name,
                   total->engine_ms[i] / 1000, total->engine_ms[i] / sqlite_ms);
    }
    printf("%" PRIu64 " passed, %" PRIu64 " failed\n", total->npassed, total->nfailed);
}

/* ---- TAP ---- */

/* Unless it is escaped, "# TODO" in a file's name would excuse its failure. */
static void
tap_add_file(TestReport *report, const TestJob *job)
{
    Buffer path = {0}, failures = {0};

    append_path(&path, job);
    append_failures(report, job, &failures);
    printf("%s %zu - ", job->tally.nfailed ? "not ok" : "ok", report->nfiles);
    for (const char *at = path.bytes; *at; at++)
        printf("%s%c", *at == '#' || *at == '\\' ? "\\" : "", *at);
    puts(is_skipped(&job->tally) ? " # SKIP " NOTHING_TO_RUN : "");
    for (const char *line = buffer_text(&failures), *end; (end = strchr(line, '\n'));
         line = end + 1)
        printf("# %.*s\n", (int)(end - line), line);
    buffer_free(&path);
    buffer_free(&failures);
}

static void
tap_end(TestReport *report)
{
    printf("# %" PRIu64 " passed, %" PRIu64 " failed\n1..%zu\n", report->total.npassed,
           report->total.nfailed, report->nfiles);
}

/* ---- JUnit XML ---- */

/* What is safe for a terminal has no character that XML forbids. */
static void
append_xml(Buffer *out, const char *safe, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("<>&\"", safe[i]))
            buffer_printf(out, "&#%d;", safe[i]);
        else
            buffer_append(out, &safe[i], 1);
    }
}

static void
junit_add_file(TestReport *report, const TestJob *job)
{
    Buffer *out = &report->cases;
    Buffer path = {0}, name = {0}, failures = {0};

    append_path(&path, job);
    append_xml(&name, path.bytes, path.length);
    append_failures(report, job, &failures);
    buffer_printf(out, "    <testcase classname=\"sheaf\" name=\"%s\" time=\"%.3f\">",
                  buffer_text(&name), job->elapsed_ms / 1000);
    if (job->tally.nfailed > 0) {
        const char *text = buffer_text(&failures);

        buffer_put(out, "\n      <failure message=\"");
        append_xml(out, text, strcspn(text, "\n"));
        buffer_put(out, "\">");
        append_xml(out, text, strlen(text));
        buffer_put(out, "</failure>\n    ");
    } else if (is_skipped(&job->tally)) {
        buffer_put(out, "<skipped message=\"" NOTHING_TO_RUN "\"/>");
    }
    buffer_put(out, "</testcase>\n");
    buffer_free(&path);
    buffer_free(&name);
    buffer_free(&failures);
}

static void
junit_end(TestReport *report)
{
    printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
           "  <testsuite name=\"sheaf\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
           "skipped=\"%zu\" time=\"%.3f\">\n%s  </testsuite>\n</testsuites>\n",
           report->nfiles, report->nfailed_files, report->nskipped_files, report->elapsed_ms / 1000,
           buffer_text(&report->cases));
}

/* ---- All formats ---- */

const ReportFormat REPORT_TEXT = {"text", text_add_file, text_end};

const ReportFormat *
report_format_named(const char *name)
{
    static const ReportFormat TAP = {"tap", tap_add_file, tap_end};
    static const ReportFormat JUNIT = {"junit", junit_add_file, junit_end};
    static const ReportFormat *const FORMATS[] = {&REPORT_TEXT, &TAP, &JUNIT};

    for (size_t i = 0; i < LENGTH_OF(FORMATS); i++) {
        if (strcmp(FORMATS[i]->name, name) == 0)
            return FORMATS[i];
    }
    return NULL;
}

static void
add_tally(TestTally *total, const TestTally *tally)
{
    total->npassed += tally->npassed;
    total->nfailed += tally->nfailed;
    for (int i = 0; i <= NCONFIGS; i++)
        total->engine_ms[i] += tally->engine_ms[i];
    for (int i = 0; i < NCONFIGS; i++) {
        total->usage[i].spilled_bytes += tally->usage[i].spilled_bytes;
        total->usage[i].main_bytes += tally->usage[i].main_bytes;
        total->usage[i].fallback_bytes += tally->usage[i].fallback_bytes;
    }
}

void
report_add_file(TestReport *report, const TestJob *job)
{
    add_tally(&report->total, &job->tally);
    report->nfiles++;
    report->nfailed_files += job->tally.nfailed > 0;
    report->nskipped_files += is_skipped(&job->tally);
    report->elapsed_ms += job->elapsed_ms;
    report->format->add_file(report, job);
    fflush(stdout);
}

void
report_end(TestReport *report)
{
    report->format->end(report);
    for (size_t i = 0; i < report->nkinds; i++) {
        free(report->kinds[i].name);
        free(report->kinds[i].example);
    }
    free(report->kinds);
    buffer_free(&report->cases);
}
