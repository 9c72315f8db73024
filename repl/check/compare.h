/* Rows against rows. Two values agree if their types and values do, REALs to one part in 1e9. */
#pragma once

#include "repl/base/answer.h"

/* Some neighbouring rows of an answer. */
typedef struct AnswerSpan {
    const Answer *answer;
    size_t first;
    size_t nrows;
} AnswerSpan;

#define NO_ROW SIZE_MAX

static inline AnswerSpan
span_of(const Answer *answer)
{
    return (AnswerSpan){answer, 0, answer->nrows};
}

/* SQL's order under the BINARY collation, in which 1 and 1.0 are equal. */
int compare_rows(const AnswerCell *a, const AnswerCell *b, size_t ncolumns);

bool rows_agree(const AnswerCell *a, const AnswerCell *b, size_t ncolumns);

/* The first row at which the two disagree or one of them has ended; NO_ROW if there is none. */
size_t compare_in_order(const Answer *a, const Answer *b);

/* A row of `part` that is left over when each takes a row of `whole` that agrees; or NO_ROW. */
size_t compare_find_stray(AnswerSpan part, AnswerSpan whole);

/* Whether the two have the same rows in any order. If not, `report` gets an example. */
bool compare_as_sets(const Answer *ours, const Answer *theirs, Buffer *report);

/* Append "\n  label (1, 'a')", cut short if it is long. */
void compare_show_row(Buffer *report, const char *label, const Answer *answer, size_t row);
