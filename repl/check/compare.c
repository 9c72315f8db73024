/* Rows against rows; see compare.h. */
#include "repl/check/compare.h"

#include <ctype.h>
#include <math.h>

#include "repl/check/reference.h"

#define REAL_TOLERANCE 1e-9
#define SHOWN_VALUE_BYTES 120

/* An older SQLite spells a REAL with 15 digits, where the release that sheaf follows may use 17. */
#define SPELLING_TOLERANCE 1e-14
#define LONG_SPELLING_BYTES 16

static bool
is_near(double a, double b, double tolerance)
{
    return a == b || (isfinite(a - b) && fabs(a - b) <= tolerance * fmax(fabs(a), fabs(b)));
}

/* Step over a REAL in each text, if the two are spellings of one number. */
static bool
skip_respelled_real(const char **a, const char **b)
{
    char *a_end, *b_end;
    double a_real = strtod(*a, &a_end);
    double b_real = strtod(*b, &b_end);

    if (!memchr(*a, '.', a_end - *a) || !memchr(*b, '.', b_end - *b) ||
        (a_end - *a < LONG_SPELLING_BYTES && b_end - *b < LONG_SPELLING_BYTES) ||
        !is_near(a_real, b_real, SPELLING_TOLERANCE))
        return false;
    *a = a_end;
    *b = b_end;
    return true;
}

static bool
differ_in_spelling_of_reals(AnswerCell a_cell, AnswerCell b_cell)
{
    const char *a = a_cell.bytes, *a_end = a + a_cell.length;
    const char *b = b_cell.bytes, *b_end = b + b_cell.length;

    for (bool in_digits = false; a < a_end && b < b_end;) {
        if (!in_digits && isdigit((unsigned char)*a) && isdigit((unsigned char)*b) &&
            skip_respelled_real(&a, &b))
            continue;
        in_digits = isdigit((unsigned char)*a);
        if (*a++ != *b++)
            return false;
    }
    return a == a_end && b == b_end;
}

static bool
cells_agree(AnswerCell a, AnswerCell b)
{
    if (a.type != b.type || a.type == SHEAF_NULL)
        return a.type == b.type;
    if (a.type == SHEAF_INTEGER)
        return a.integer == b.integer;
    if (a.type == SHEAF_FLOAT)
        return is_near(a.real, b.real, REAL_TOLERANCE);
    if (a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0)
        return true;
    return a.type == SHEAF_TEXT && reference_is_old() && differ_in_spelling_of_reals(a, b);
}

bool
rows_agree(const AnswerCell *a, const AnswerCell *b, size_t ncolumns)
{
    for (size_t i = 0; i < ncolumns; i++) {
        if (!cells_agree(a[i], b[i]))
            return false;
    }
    return true;
}

static int
compare_cells(AnswerCell a, AnswerCell b)
{
    static const int RANKS[] = {[SHEAF_NULL] = 0,
                                [SHEAF_INTEGER] = 1,
                                [SHEAF_FLOAT] = 1,
                                [SHEAF_TEXT] = 2,
                                [SHEAF_BLOB] = 3};

    if (RANKS[a.type] != RANKS[b.type] || a.type == SHEAF_NULL)
        return RANKS[a.type] - RANKS[b.type];
    if (a.type == SHEAF_INTEGER && b.type == SHEAF_INTEGER)
        return (a.integer > b.integer) - (a.integer < b.integer);
    if (a.type == SHEAF_INTEGER || a.type == SHEAF_FLOAT) {
        long double x = a.type == SHEAF_INTEGER ? (long double)a.integer : a.real;
        long double y = b.type == SHEAF_INTEGER ? (long double)b.integer : b.real;

        return (x > y) - (x < y);
    }

    int order = memcmp(a.bytes, b.bytes, a.length < b.length ? a.length : b.length);

    return order ? order : (a.length > b.length) - (a.length < b.length);
}

int
compare_rows(const AnswerCell *a, const AnswerCell *b, size_t ncolumns)
{
    int order = 0;

    for (size_t i = 0; i < ncolumns && order == 0; i++)
        order = compare_cells(a[i], b[i]);
    return order;
}

size_t
compare_in_order(const Answer *a, const Answer *b)
{
    size_t row = 0;

    while (row < a->nrows && row < b->nrows &&
           rows_agree(answer_row(a, row), answer_row(b, row), a->ncolumns))
        row++;
    return row == a->nrows && row == b->nrows ? NO_ROW : row;
}

/* An order in which rows that agree come near one another: the REALs, being inexact, count last. */
static int
compare_for_pairing(const void *a_place, const void *b_place, void *ncolumns_place)
{
    const AnswerCell *a = *(const AnswerCell *const *)a_place;
    const AnswerCell *b = *(const AnswerCell *const *)b_place;
    size_t ncolumns = *(size_t *)ncolumns_place;

    for (size_t i = 0; i < ncolumns; i++) {
        int order = a[i].type != b[i].type     ? a[i].type - b[i].type
                    : a[i].type == SHEAF_FLOAT ? 0
                                               : compare_cells(a[i], b[i]);

        if (order)
            return order;
    }
    return compare_rows(a, b, ncolumns);
}

static const AnswerCell **
sorted_rows(AnswerSpan span)
{
    const AnswerCell **rows = must_calloc(span.nrows, sizeof *rows);
    size_t ncolumns = span.answer->ncolumns;

    for (size_t i = 0; i < span.nrows; i++)
        rows[i] = answer_row(span.answer, span.first + i);
    qsort_r(rows, span.nrows, sizeof *rows, compare_for_pairing, &ncolumns);
    return rows;
}

/* Rows that agree only within the tolerance can sort apart, so the unpaired try every spare row. */
static const AnswerCell *
pair_by_trial(const AnswerCell **unpaired, size_t nunpaired, const AnswerCell **spare,
              size_t nspare, size_t ncolumns)
{
    for (size_t i = 0; i < nunpaired; i++) {
        size_t k = 0;

        while (k < nspare && !rows_agree(unpaired[i], spare[k], ncolumns))
            k++;
        if (k == nspare)
            return unpaired[i];
        spare[k] = spare[0];
        spare++;
        nspare--;
    }
    return NULL;
}

size_t
compare_find_stray(AnswerSpan part, AnswerSpan whole)
{
    size_t ncolumns = part.answer->ncolumns;
    const AnswerCell **ours = sorted_rows(part);
    const AnswerCell **theirs = sorted_rows(whole);
    size_t nunpaired = 0, nspare = 0;

    for (size_t i = 0, k = 0; i < part.nrows || k < whole.nrows;) {
        if (i < part.nrows && k < whole.nrows && rows_agree(ours[i], theirs[k], ncolumns))
            i++, k++;
        else if (k == whole.nrows ||
                 (i < part.nrows && compare_for_pairing(&ours[i], &theirs[k], &ncolumns) < 0))
            ours[nunpaired++] = ours[i++];
        else
            theirs[nspare++] = theirs[k++];
    }

    const AnswerCell *stray = pair_by_trial(ours, nunpaired, theirs, nspare, ncolumns);

    free(ours);
    free(theirs);
    return stray && ncolumns ? (size_t)(stray - part.answer->cells) / ncolumns : NO_ROW;
}

void
compare_show_row(Buffer *report, const char *label, const Answer *answer, size_t row)
{
    if (row >= answer->nrows)
        return;
    buffer_printf(report, "\n  %s (", label);
    for (size_t i = 0; i < answer->ncolumns; i++) {
        size_t limit = report->length + SHOWN_VALUE_BYTES;

        cell_append_literal(answer_row(answer, row)[i], report);
        if (report->length > limit) {
            buffer_truncate(report, limit);
            buffer_put(report, "...");
        }
        buffer_put(report, i + 1 < answer->ncolumns ? ", " : ")");
    }
}

bool
compare_as_sets(const Answer *ours, const Answer *theirs, Buffer *report)
{
    if (ours->ncolumns != theirs->ncolumns) {
        buffer_printf(report, "%zu column%s in sheaf, %zu in SQLite", ours->ncolumns,
                      plural(ours->ncolumns), theirs->ncolumns);
        return false;
    }
    if (compare_in_order(ours, theirs) == NO_ROW)
        return true;

    size_t stray = compare_find_stray(span_of(ours), span_of(theirs));

    if (stray == NO_ROW && ours->nrows == theirs->nrows)
        return true;
    buffer_printf(report, "%zu row%s in sheaf, %zu in SQLite", ours->nrows, plural(ours->nrows),
                  theirs->nrows);
    compare_show_row(report, "only sheaf has ", ours, stray);
    compare_show_row(report, "only SQLite has", theirs,
                     compare_find_stray(span_of(theirs), span_of(ours)));
    return false;
}
