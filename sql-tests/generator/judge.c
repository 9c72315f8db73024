/* The oracle's verdict, but stricter on mishaps and milder on errors that depend on a plan. */
#include "sql-tests/generator/judge.h"

/* Which rows an expression is evaluated for is open, and so is whether it meets these errors. */
static bool
has_open_error(const Answer *answer)
{
    return answer->error && (strstr(answer->error, "integer overflow") ||
                             strstr(answer->error, "pattern too complex"));
}

Ruling
judge_answer(Oracle *oracle, const char *sql, const Answer *ours, Buffer *report)
{
    Verdict verdict = oracle_check(oracle, sql, ours, report);
    const Answer *theirs = oracle_last_answer(oracle);
    bool is_mishap = ours->error && !theirs->error && verdict == VERDICT_SAME;

    if (oracle_settle(oracle, report) == VERDICT_DIFFERENT)
        verdict = VERDICT_DIFFERENT;
    if (verdict == VERDICT_UNCHECKED || has_open_error(ours) || has_open_error(theirs))
        return RULING_UNCHECKED;
    if (is_mishap)
        buffer_put(report, ours->error);
    if (verdict == VERDICT_DIFFERENT || is_mishap)
        return RULING_FAILED;
    return ours->error ? RULING_REFUSED : RULING_AGREED;
}
