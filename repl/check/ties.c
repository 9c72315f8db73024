/*
 * Whether an answer is one that ORDER BY and LIMIT allow.
 *
 * Rows that tie may come in any order, and a LIMIT or OFFSET that cuts through them may keep any of
 * them. The sort keys need not be in the result, so SQLite is made to show where the ties are: the
 * query runs twice more without its LIMIT, with all the result's columns added to the ORDER BY,
 * once ascending and once descending. A run of ties comes out reversed, so the two results hold the
 * same rows up to a position exactly when a run ends there. With no ORDER BY, all rows tie.
 */
#include "repl/check/ties.h"

#include "repl/base/lexeme.h"
#include "repl/check/compare.h"

#define MAX_SPARE_ROWS 1000000 /* past the LIMIT: without it a query may never end */

static uint64_t
hash_row(const AnswerCell *row, size_t ncolumns)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < ncolumns; i++)
        hash = cell_hash(hash, row[i]);
    return hash;
}

static size_t
read_offset(Reference *reference, Lexeme limit)
{
    Lexeme divider = lexeme_find_beside(limit, "OFFSET ,");
    Buffer sql = {0};

    if (divider.kind == LEXEME_END)
        return 0;
    if (lexeme_is(divider, ",")) /* LIMIT offset, count */
        buffer_printf(&sql, "SELECT CAST(%.*s\nAS INTEGER)",
                      (int)(divider.text - lexeme_end(limit)), lexeme_end(limit));
    else
        buffer_printf(&sql, "SELECT CAST(%s\nAS INTEGER)", lexeme_end(divider));

    Answer answer = reference_run(reference, sql.bytes, 1);
    int64_t offset = answer.nrows == 1 ? cell_integer(answer.cells[0]) : 0;

    answer_free(&answer);
    buffer_free(&sql);
    return offset > 0 ? offset : 0;
}

static Answer
run_without_limit(Reference *reference, const char *sql, Lexeme limit, size_t ntie_breakers,
                  const char *direction, size_t max_rows)
{
    Buffer query = {0};

    buffer_append(&query, sql, limit.text - sql);
    for (size_t i = 1; i <= ntie_breakers; i++)
        buffer_printf(&query, "\n, %zu COLLATE BINARY %s", i, direction);

    Answer answer = reference_run(reference, query.bytes, max_rows);

    buffer_free(&query);
    return answer;
}

/* No added key orders 1 against 1.0, so a run of such rows looked like several. */
static void
join_equal_rows_of_other_types(Ties *ties)
{
    const Answer *rows = &ties->rows;

    for (size_t first = 0, end; first < rows->nrows; first = end) {
        const AnswerCell *row = answer_row(rows, first);
        bool is_mixed = false;

        for (end = first + 1;
             end < rows->nrows && compare_rows(row, answer_row(rows, end), rows->ncolumns) == 0;
             end++)
            is_mixed |= !rows_agree(row, answer_row(rows, end), rows->ncolumns);
        if (is_mixed)
            memset(ties->starts + first + 1, false, end - first - 1);
    }
}

static bool
mark_runs(Ties *ties, const Answer *descending)
{
    const Answer *rows = &ties->rows;
    uint64_t imbalance = 0;

    if (descending->error || descending->nrows != rows->nrows)
        return false;
    for (size_t i = 0; i < rows->nrows; i++) {
        ties->starts[i] = imbalance == 0;
        imbalance += hash_row(answer_row(rows, i), rows->ncolumns) -
                     hash_row(answer_row(descending, i), rows->ncolumns);
    }
    join_equal_rows_of_other_types(ties);
    return imbalance == 0 || ties->is_cut;
}

/*
 * A row of `answer` that cannot stand where it does, or NO_ROW. *is_sure is set unless some
 * rows are lacking.
 */
static size_t
find_misplaced_row(const Ties *ties, const Answer *answer, bool *is_sure)
{
    size_t nrows = ties->rows.nrows;
    size_t window_end = ties->offset + answer->nrows;

    *is_sure = true;
    if (answer->nrows > 0 && window_end > nrows)
        return answer->nrows - 1;
    for (size_t start = 0, end; start < window_end && start < nrows; start = end) {
        for (end = start + 1; end < nrows && !ties->starts[end];)
            end++;

        size_t from = start > ties->offset ? start : ties->offset;
        size_t to = end < window_end ? end : window_end;
        size_t stray =
            from < to ? compare_find_stray((AnswerSpan){answer, from - ties->offset, to - from},
                                           (AnswerSpan){&ties->rows, start, end - start})
                      : NO_ROW;

        if (stray != NO_ROW) {
            *is_sure = !ties->is_cut || end < nrows;
            return stray;
        }
    }
    return NO_ROW;
}

static void
learn(Ties *ties, Reference *reference, const char *sql, bool is_ordered, const Answer *theirs)
{
    Lexeme limit = lexeme_find_beside(lexeme_first(sql), "LIMIT");
    size_t ntie_breakers = is_ordered ? theirs->ncolumns : 0;
    bool is_sure;

    ties->is_known = true;
    ties->offset = read_offset(reference, limit);

    size_t max_rows = ties->offset + theirs->nrows + MAX_SPARE_ROWS;

    ties->rows = run_without_limit(reference, sql, limit, ntie_breakers, "ASC", max_rows);
    ties->starts = must_calloc(ties->rows.nrows, sizeof(bool));
    ties->is_cut = ties->rows.nrows == max_rows;
    ties->is_sound = !ties->rows.error;
    if (ties->is_sound && is_ordered) {
        Answer descending =
            run_without_limit(reference, sql, limit, ntie_breakers, "DESC", max_rows);

        ties->is_sound = mark_runs(ties, &descending);
        answer_free(&descending);
    }
    ties->is_sound = ties->is_sound && find_misplaced_row(ties, theirs, &is_sure) == NO_ROW;
}

Verdict
ties_judge(Ties *ties, Reference *reference, const char *sql, const Answer *ours,
           const Answer *theirs, Buffer *report)
{
    bool is_same_shape = ours->nrows == theirs->nrows && ours->ncolumns == theirs->ncolumns;

    if (is_same_shape && compare_in_order(ours, theirs) == NO_ROW)
        return VERDICT_SAME;

    Lexeme clause = lexeme_find_beside(lexeme_first(sql), "ORDER LIMIT");
    bool is_limited = lexeme_find_beside(clause, "LIMIT").kind != LEXEME_END;
    bool is_sure = false;

    if ((!is_same_shape || !is_limited) && !compare_as_sets(ours, theirs, report))
        return VERDICT_DIFFERENT;
    if (clause.kind == LEXEME_END)
        return VERDICT_SAME;
    if (!ties->is_known)
        learn(ties, reference, sql, lexeme_is(clause, "ORDER"), theirs);

    size_t row =
        ties->is_sound ? find_misplaced_row(ties, ours, &is_sure) : compare_in_order(ours, theirs);

    if (row == NO_ROW)
        return VERDICT_SAME;
    buffer_printf(report, "row %zu of %zu %s", row + 1, ours->nrows,
                  is_sure ? "does not belong there"
                          : "differs, but SQLite could not show which rows tie");
    compare_show_row(report, "sheaf has ", ours, row);
    compare_show_row(report, "SQLite has", theirs, row);
    return is_sure ? VERDICT_DIFFERENT : VERDICT_UNCHECKED;
}

void
ties_free(Ties *ties)
{
    answer_free(&ties->rows);
    free(ties->starts);
    *ties = (Ties){0};
}
