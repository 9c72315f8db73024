/* Pairs expected lines with actual ones, and shows those that are left over; see diff.h. */
#include "repl/runner/diff.h"

#include <sys/param.h>

#define CONTEXT_LINES 2
#define MAX_SHOWN_CHANGES 10 /* on each side */
#define MAX_SHOWN_LINE_BYTES 1000

/* The best pairing takes a table of this size at most. Larger differences are shown whole. */
#define MAX_TABLE_CELLS 4000000

typedef struct DiffSide {
    char *text; /* a copy, with a NUL for each line break */
    const char **lines;
    bool *is_paired;
    size_t count;
    size_t npaired;
    size_t nshown; /* of those that are not paired */
} DiffSide;

typedef struct Diff {
    DiffSide expected, actual;
    DiffRule rule;
} Diff;

static DiffSide
side_of(const char *text)
{
    DiffSide side = {.text = must_copy(text, strlen(text))};
    size_t capacity = 0;

    for (char *rest = side.text; rest && *rest;) {
        side.lines = must_grow(side.lines, side.count, &capacity, sizeof *side.lines);
        side.lines[side.count++] = strsep(&rest, "\n");
    }
    side.is_paired = must_calloc(side.count, sizeof(bool));
    return side;
}

static void
side_free(DiffSide *side)
{
    free(side->text);
    free(side->lines);
    free(side->is_paired);
}

static bool
fits(const Diff *diff, size_t i, size_t k)
{
    if (diff->rule.fits)
        return diff->rule.fits(diff->rule.context, diff->expected.lines[i], k);
    return strcmp(diff->expected.lines[i], diff->actual.lines[k]) == 0;
}

static bool
try_to_pair(Diff *diff, size_t i, size_t k)
{
    if (diff->actual.is_paired[k] || !fits(diff, i, k))
        return false;
    diff->expected.is_paired[i] = diff->actual.is_paired[k] = true;
    diff->expected.npaired++;
    diff->actual.npaired++;
    return true;
}

static void
pair_in_any_order(Diff *diff)
{
    for (size_t i = 0; i < diff->expected.count; i++) {
        size_t k = 0;

        while (k < diff->actual.count && !try_to_pair(diff, i, k))
            k++;
    }
}

/* The longest common subsequence of the `n` expected and `m` actual lines from `start` on. */
static void
pair_subsequence(Diff *diff, size_t start, size_t n, size_t m)
{
    size_t width = m + 1;
    uint32_t *longest = must_calloc((n + 1) * width, sizeof *longest); /* from lines i and k on */

    for (size_t i = n; i-- > 0;) {
        for (size_t k = m; k-- > 0;) {
            uint32_t *cell = &longest[i * width + k];

            *cell =
                fits(diff, start + i, start + k) ? cell[width + 1] + 1 : MAX(cell[width], cell[1]);
        }
    }
    for (size_t i = 0, k = 0; i < n && k < m;) {
        const uint32_t *cell = &longest[i * width + k];

        if (try_to_pair(diff, start + i, start + k))
            i++, k++;
        else if (cell[width] >= cell[1])
            i++;
        else
            k++;
    }
    free(longest);
}

static void
pair_in_order(Diff *diff)
{
    size_t start = 0, n = diff->expected.count, m = diff->actual.count;

    while (n > 0 && m > 0 && try_to_pair(diff, start, start))
        start++, n--, m--;
    while (n > 0 && m > 0 && try_to_pair(diff, start + n - 1, start + m - 1))
        n--, m--;
    if (n * m <= MAX_TABLE_CELLS)
        pair_subsequence(diff, start, n, m);
}

static void
show_line(Buffer *out, char mark, const char *line)
{
    buffer_printf(out, "\n  %c %.*s%s", mark, MAX_SHOWN_LINE_BYTES, line,
                  strlen(line) > MAX_SHOWN_LINE_BYTES ? "..." : "");
}

/* Show the lines from *at on that are not paired, move past them, and say if there were any. */
static bool
show_changes(DiffSide *side, char mark, size_t *at, Buffer *out)
{
    size_t start = *at;

    for (; *at < side->count && !side->is_paired[*at]; ++*at) {
        if (side->nshown < MAX_SHOWN_CHANGES) {
            show_line(out, mark, side->lines[*at]);
            side->nshown++;
        }
    }
    return *at > start;
}

/* Of `count` lines that both sides have, show those that are next to a change. */
static void
show_context(const char **lines, size_t count, bool follows_change, bool precedes_change,
             Buffer *out)
{
    size_t nleading = follows_change ? CONTEXT_LINES : 0;
    size_t ntrailing = precedes_change ? CONTEXT_LINES : 0;

    for (size_t i = 0; i < count; i++) {
        if (i < nleading || count - i <= ntrailing)
            show_line(out, ' ', lines[i]);
        else if (i == nleading)
            show_line(out, ' ', "...");
    }
}

static void
show_diff(Diff *diff, Buffer *out)
{
    DiffSide *expected = &diff->expected, *actual = &diff->actual;

    for (size_t i = 0, k = 0; i < expected->count || k < actual->count;) {
        bool has_removed = show_changes(expected, '-', &i, out);
        bool has_added = show_changes(actual, '+', &k, out);
        size_t start = i;

        while (i < expected->count && k < actual->count && expected->is_paired[i] &&
               actual->is_paired[k])
            i++, k++;
        if (i > start && !diff->rule.ignores_order &&
            MAX(expected->nshown, actual->nshown) < MAX_SHOWN_CHANGES)
            show_context(expected->lines + start, i - start, has_removed || has_added,
                         i < expected->count || k < actual->count, out);
    }

    size_t nmissing = expected->count - expected->npaired - expected->nshown;
    size_t nsurplus = actual->count - actual->npaired - actual->nshown;

    if (nmissing + nsurplus > 0)
        buffer_printf(out, "\n  and %zu more with -, %zu more with +", nmissing, nsurplus);
}

bool
diff_lines(const char *expected, const char *actual, DiffRule rule, Buffer *out)
{
    Diff diff = {side_of(expected), side_of(actual), rule};

    if (rule.ignores_order)
        pair_in_any_order(&diff);
    else
        pair_in_order(&diff);

    bool is_same =
        diff.expected.npaired == diff.expected.count && diff.actual.npaired == diff.actual.count;

    if (!is_same)
        show_diff(&diff, out);
    side_free(&diff.expected);
    side_free(&diff.actual);
    return is_same;
}
