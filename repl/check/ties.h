/* Whether an answer that is not SQLite's, row for row, is one that ORDER BY and LIMIT allow. */
#pragma once

#include "repl/check/oracle.h"
#include "repl/check/reference.h"

/* What is learned about one query, when it is first needed. A zeroed Ties has learned nothing. */
typedef struct Ties {
    bool is_known;
    bool is_sound; /* SQLite's own answer is among those allowed */
    bool is_cut;   /* there were too many rows to keep them all */
    Answer rows;   /* without LIMIT and OFFSET */
    bool *starts;  /* for each of those: it does not tie with the row before it */
    size_t offset;
} Ties;

/* `theirs` is what `sql` gave in SQLite. */
Verdict ties_judge(Ties *ties, Reference *reference, const char *sql, const Answer *ours,
                   const Answer *theirs, Buffer *report);
void ties_free(Ties *ties);
