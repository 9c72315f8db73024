/* Runs one statement of a test script in each configuration, and judges what it gives. */
#include "repl/base/lexeme.h"
#include "repl/base/setting.h"
#include "repl/check/compare.h"
#include "repl/check/doubt.h"
#include "repl/runner/script.h"

#define MAX_SHOWN_BYTES 3000

/* Nobody reviews more, so a longer result is left to SQLite unless the script has rows for it. */
#define MAX_NEWLY_RECORDED_ROWS 1000

/* Run the statement under the settings of its @with, and put the old ones back. */
static Answer
run_with_settings(sheaf *db, const char *sql, const char *settings, Buffer *output)
{
    Buffer before = {0}, error = {0};
    Answer answer = {0};

    for (const char *at = settings; *at; at += strcspn(at, ","), at += strspn(at, ", ")) {
        char *name = must_copy(at, strcspn(at, " ="));

        buffer_printf(&before, "%s=", name);
        setting_show(db, name, &before);
        buffer_put(&before, ",");
        free(name);
    }
    if (config_apply(db, settings, &error))
        answer = answer_of(db, sql, output);
    if (error.length > 0 || !config_apply(db, buffer_text(&before), &error))
        answer_fail(&answer, SHEAF_MISUSE, buffer_text(&error));
    buffer_free(&before);
    buffer_free(&error);
    return answer;
}

static void
check_outcome(const Expectation *expectation, const Answer *ours, Buffer *report)
{
    const char *wanted = buffer_text(&expectation->error);

    if (ours->error && !expectation->must_fail)
        buffer_printf(report, "failed: %s", ours->error);
    else if (expectation->must_fail && !ours->error)
        buffer_printf(report, "succeeded, but should fail with \"%s\"", wanted);
    else if (ours->error && !strstr(ours->error, wanted))
        buffer_printf(report, "the error differs (- expected, + got)\n  - %s\n  + %s", wanted,
                      ours->error);
}

static void
check_texts(const Expectation *expectation, const char *output, Buffer *report)
{
    Buffer shown = {0};

    for (const char *line = buffer_text(&expectation->texts); *line;) {
        int length = (int)strcspn(line + 1, "\n");

        if ((memmem(output, strlen(output), line + 1, length) != NULL) != (*line == '+'))
            buffer_printf(report, "%s %s\"%.*s\"", report->length ? ", and" : "expected",
                          *line == '+' ? "" : "no ", length, line + 1);
        line += length + 2;
    }
    if (report->length == 0)
        return;
    buffer_printf(&shown, "\n%.*s", MAX_SHOWN_BYTES, output);
    if (shown.bytes[shown.length - 1] == '\n')
        buffer_truncate(&shown, shown.length - 1);
    buffer_put(report, "\n  but the output is");
    buffer_put_replaced(report, shown.bytes, "\n", "\n    ");
    buffer_free(&shown);
}

/* The oracle must see every statement that may have changed something, whatever else is known. */
static Verdict
consult_oracle(TestScript *script, int config, const char *sql, const Answer *ours, Buffer *finding)
{
    const Expectation *expectation = &script->next;
    bool rows_decide = expectation->rows.is_given && !lexeme_is(lexeme_first(sql), "EXPLAIN");

    if (expectation->is_refused && ours->error)
        return oracle_check_untouched(script->oracle, script->dbs[config], sql, finding);
    if (config != script->first)
        return rows_decide ? VERDICT_SAME
                           : oracle_check_twin(script->oracle, script->dbs[config], ours, finding);
    if (rows_decide && ours->ncolumns > 0 && !oracle_may_put_off(sql))
        return VERDICT_SAME;

    Verdict verdict = oracle_check(script->oracle, sql, ours, finding);

    if (oracle_settle(script->oracle, finding) == VERDICT_DIFFERENT)
        verdict = VERDICT_DIFFERENT;
    return rows_decide ? VERDICT_SAME : verdict;
}

static bool
is_worth_recording(const Expectation *expectation, const char *sql, const Answer *ours)
{
    if (ours->ncolumns == 0)
        return false;
    if (expectation->rows.is_given)
        return true;
    if (expectation->is_unchecked || expectation->texts.length > 0)
        return false; /* its rows are not what is tested */

    /* A plan changes with the configuration, and the time by tomorrow. */
    return !lexeme_is(lexeme_first(sql), "EXPLAIN") && !doubt_names_chance_or_clock(sql) &&
           ours->nrows <= MAX_NEWLY_RECORDED_ROWS;
}

/* Run a query again, so that what a counter said is not recorded. A write must run only once. */
static bool
is_repeatable(TestScript *script, const char *sql, const Answer *ours)
{
    if (oracle_may_put_off(sql) || !lexeme_is(lexeme_first(sql), "SELECT WITH VALUES"))
        return true;

    Answer again = run_with_settings(script->dbs[script->first], sql,
                                     buffer_text(&script->next.settings), NULL);
    Buffer unused = {0};
    bool is_same = !again.error && compare_as_sets(ours, &again, &unused);

    answer_free(&again);
    buffer_free(&unused);
    return is_same;
}

/* Judge a statement that has succeeded and that SQLite does not contradict. */
static void
check_answer(TestScript *script, int config, const ScriptPiece *statement, const Answer *ours,
             const char *output, Buffer *report)
{
    Expectation *expectation = &script->next;
    bool is_given = expectation->rows.is_given;
    bool fits = is_given && rows_fit(&expectation->rows, ours, output, report);

    if (!fits && script->file->recording && config == script->first &&
        is_worth_recording(expectation, statement->text, ours)) {
        buffer_truncate(report, 0);
        if (is_repeatable(script, statement->text, ours))
            record_rows(script, statement, ours);
        else
            buffer_put(report, "gives other rows each time, so it needs @unchecked");
    }
}

/*
 * A plan or a counter changes with the configuration, so only the default one can judge its text.
 * An answer that SQLite confirms is the same in all.
 */
static bool
can_judge_texts(const TestScript *script, int config, const char *sql, Verdict verdict)
{
    return config == CONFIG_BASE ||
           (config == script->first && verdict == VERDICT_SAME && !script->next.rows.is_given &&
            !lexeme_is(lexeme_first(sql), "EXPLAIN"));
}

/* Leave `report` empty if the statement passes in this configuration. */
static void
run_in_config(TestScript *script, int config, const ScriptPiece *statement, Buffer *report)
{
    const Expectation *expectation = &script->next;
    bool reads_output = expectation->rows.is_given || expectation->texts.length > 0;
    Buffer output = {0}, finding = {0};
    Answer ours =
        run_with_settings(script->dbs[config], statement->text, buffer_text(&expectation->settings),
                          reads_output ? &output : NULL);
    Verdict verdict = consult_oracle(script, config, statement->text, &ours, &finding);

    check_outcome(expectation, &ours, report);
    if (report->length == 0 && verdict == VERDICT_DIFFERENT)
        buffer_printf(report, "differs from SQLite: %s", buffer_text(&finding));
    if (report->length == 0 && !ours.error)
        check_answer(script, config, statement, &ours, buffer_text(&output), report);
    if (report->length == 0 && !ours.error &&
        can_judge_texts(script, config, statement->text, verdict))
        check_texts(expectation, buffer_text(&output), report);
    if (report->length == 0 && verdict == VERDICT_UNCHECKED && !expectation->is_unchecked &&
        !expectation->rows.is_given && expectation->texts.length == 0)
        buffer_printf(report, "cannot be checked, so it needs %s@unchecked\n  %s",
                      is_worth_recording(expectation, statement->text, &ours)
                          ? "@row (try --record) or "
                          : "",
                      buffer_text(&finding));
    answer_free(&ours);
    buffer_free(&output);
    buffer_free(&finding);
}

void
judge_statement(TestScript *script, const ScriptPiece *statement)
{
    TestJob *job = script->job;
    bool has_failed = false;

    script->next.rows.is_typed = script->file->is_typed;
    for (int config = script->first; config < NCONFIGS; config++) {
        Buffer report = {0};

        if (!script->dbs[config])
            continue;
        job_note(job, statement->line, CONFIGS[config].name, statement->text);
        run_in_config(script, config, statement, &report);
        if (report.length > 0 && !has_failed)
            job_fail(job, "", report.bytes);
        has_failed |= report.length > 0;
        buffer_free(&report);
    }
    job->state->tally.npassed += !has_failed;
}
