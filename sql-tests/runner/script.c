/*
 * Runs a script of plain SQL in a database for each configuration, all in step, so that SQLite
 * answers each statement once. docs/testing.md describes the directives.
 */
#include <ctype.h>
#include <errno.h>
#include <ftw.h>

#include "repl/base/lexeme.h"
#include "repl/base/setting.h"
#include "repl/base/splitter.h"
#include "repl/check/oracle.h"
#include "sql-tests/runner/job.h"

#define DIRECTIVE_MARK "-- @"
#define SCRATCH_MARK "$SCRATCH"
#define MAX_SHOWN_BYTES 3000

/* What the directives before a statement ask of it. */
typedef struct Expectation {
    bool must_fail;
    bool is_refused; /* so SQLite is not asked */
    bool is_unchecked;
    bool has_rows;
    Buffer error;
    Buffer rows;
    /* A line each: + if the output must contain it, - if it must not, and then the text. */
    Buffer texts;
    Buffer settings;
} Expectation;

typedef struct Script {
    ScriptJob *job;
    sheaf *dbs[NCONFIGS]; /* NULL for a configuration that does not run */
    int first;            /* the configuration that the oracle mirrors */
    Oracle *oracle;
    Buffer scratch;
    Expectation next;
    bool has_directives; /* that no statement has taken yet */
} Script;

static void
expectation_free(Expectation *expectation)
{
    buffer_free(&expectation->error);
    buffer_free(&expectation->rows);
    buffer_free(&expectation->texts);
    buffer_free(&expectation->settings);
    *expectation = (Expectation){0};
}

static void
fail_script(Script *script, const char *report)
{
    job_fail(script->job, "faulty script", report);
    script->job->tally->nfailed++;
}

static void
append_unescaped(Buffer *out, const char *text)
{
    for (; *text; text++) {
        char byte = *text;

        if (byte == '\\' && text[1] == 'x' && isxdigit(text[2]) && isxdigit(text[3])) {
            byte = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
            text += 3;
        } else if (byte == '\\' && text[1] && strchr("nrt\\", text[1])) {
            text++;
            byte = *text == 'n' ? '\n' : *text == 'r' ? '\r' : *text == 't' ? '\t' : '\\';
        }
        buffer_append(out, &byte, 1);
    }
}

static void
write_scratch_file(Script *script, const char *arguments)
{
    size_t name_length = strcspn(arguments, " ");
    Buffer path = {0}, contents = {0};

    buffer_printf(&path, "%s/%.*s", script->scratch.bytes, (int)name_length, arguments);
    append_unescaped(&contents, arguments + name_length + (arguments[name_length] == ' '));

    FILE *file = fopen(path.bytes, "we");

    if (file)
        buffer_drain(&contents, file);
    if (!file || fclose(file) != 0)
        fail_script(script, strerror(errno));
    buffer_free(&path);
    buffer_free(&contents);
}

static void
read_directive(Script *script, const char *line)
{
    Expectation *next = &script->next;
    Lexeme name = lexeme_first(line);
    const char *text = lexeme_end(name) + (*lexeme_end(name) == ' ');

    if (lexeme_is(name, "error refuse")) {
        next->must_fail = true;
        next->is_refused = lexeme_is(name, "refuse");
        buffer_put(&next->error, text);
    } else if (lexeme_is(name, "row empty")) {
        next->has_rows = true;
        if (lexeme_is(name, "row"))
            buffer_printf(&next->rows, "%s\n", text);
    } else if (lexeme_is(name, "contains lacks")) {
        buffer_printf(&next->texts, "%c%s\n", lexeme_is(name, "lacks") ? '-' : '+', text);
    } else if (lexeme_is(name, "with")) {
        buffer_printf(&next->settings, "%s%s", next->settings.length ? "," : "", text);
    } else if (lexeme_is(name, "unchecked")) {
        next->is_unchecked = true;
    } else if (lexeme_is(name, "file")) {
        write_scratch_file(script, text);
    } else if (!lexeme_is(name, "large twice")) {
        fail_script(script, "unknown directive");
    }
    script->has_directives |= !lexeme_is(name, "file large twice");
}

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

/* A directive cannot end in spaces, so they do not count at the end of a row either. */
static bool
lines_match(const char *output, const char *expected)
{
    for (; *output && *expected; output++, expected++) {
        if (*expected == '\n')
            output += strspn(output, " ");
        if (*output != *expected)
            return false;
    }
    return *output == *expected;
}

static void
check_output(const Expectation *expectation, bool judges_texts, const char *output, Buffer *report)
{
    if (expectation->has_rows && !lines_match(output, buffer_text(&expectation->rows)))
        buffer_printf(report, "expected the rows\n%s", buffer_text(&expectation->rows));
    for (const char *line = buffer_text(&expectation->texts); judges_texts && *line;) {
        int length = (int)strcspn(line + 1, "\n");

        if ((memmem(output, strlen(output), line + 1, length) != NULL) != (*line == '+'))
            buffer_printf(report, "expected %s\"%.*s\"\n", *line == '+' ? "" : "no ", length,
                          line + 1);
        line += length + 2;
    }
    if (report->length > 0)
        buffer_printf(report, "but the output is\n%.*s", MAX_SHOWN_BYTES, output);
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
        buffer_printf(report, "failed with \"%s\", not with \"%s\"", ours->error, wanted);
}

/* The oracle must see every statement that may have changed something, whatever else is known. */
static void
consult_oracle(Script *script, int config, const char *sql, const Answer *ours, Buffer *report)
{
    const Expectation *expectation = &script->next;
    bool has_other_check = expectation->texts.length > 0 || expectation->is_unchecked;
    Buffer finding = {0};
    Verdict verdict = VERDICT_SAME;

    if (expectation->is_refused && ours->error) {
        verdict = oracle_check_untouched(script->oracle, script->dbs[config], sql, &finding);
    } else if (expectation->has_rows && !lexeme_is(lexeme_first(sql), "EXPLAIN")) {
        return;
    } else if (config != script->first) {
        verdict = oracle_check_twin(script->oracle, script->dbs[config], ours, &finding);
    } else {
        verdict = oracle_check(script->oracle, sql, ours, &finding);
        if (oracle_settle(script->oracle, &finding) == VERDICT_DIFFERENT)
            verdict = VERDICT_DIFFERENT;
    }
    if (report->length == 0 && verdict == VERDICT_DIFFERENT)
        buffer_put(report, buffer_text(&finding));
    if (report->length == 0 && verdict == VERDICT_UNCHECKED && !has_other_check &&
        !expectation->has_rows)
        buffer_printf(report, "cannot be checked, so it needs @row or @unchecked: %s",
                      buffer_text(&finding));
    buffer_free(&finding);
}

/* Leave `report` empty if the statement passes in this configuration. */
static void
run_in_config(Script *script, int config, const char *sql, Buffer *report)
{
    const Expectation *expectation = &script->next;
    bool reads_output = expectation->has_rows || expectation->texts.length > 0;
    Buffer output = {0};
    Answer ours = run_with_settings(script->dbs[config], sql, buffer_text(&expectation->settings),
                                    reads_output ? &output : NULL);

    check_outcome(expectation, &ours, report);
    if (!ours.error && report->length == 0)
        check_output(expectation, config == CONFIG_BASE, buffer_text(&output), report);
    consult_oracle(script, config, sql, &ours, report);
    answer_free(&ours);
    buffer_free(&output);
}

static void
run_statement(Script *script, const ScriptPiece *piece)
{
    ScriptJob *job = script->job;
    bool has_failed = false;

    for (int config = script->first; config < NCONFIGS; config++) {
        Buffer report = {0};

        if (!script->dbs[config])
            continue;
        job_note(job, piece->line, CONFIGS[config].name, piece->text);
        run_in_config(script, config, piece->text, &report);
        if (report.length > 0 && !has_failed)
            job_fail(job, "", report.bytes);
        has_failed |= report.length > 0;
        buffer_free(&report);
    }
    job->tally->nfailed += has_failed;
    job->tally->npassed += !has_failed;
    expectation_free(&script->next);
    script->has_directives = false;
}

static void
run_pieces(Script *script, const char *text)
{
    Splitter splitter = {0};
    Buffer expanded = {0};
    ScriptPiece piece;

    for (const char *mark; (mark = strstr(text, SCRATCH_MARK)); text = mark + strlen(SCRATCH_MARK))
        buffer_printf(&expanded, "%.*s%s", (int)(mark - text), text, script->scratch.bytes);
    buffer_put(&expanded, text);
    splitter_feed(&splitter, expanded.bytes, expanded.length);
    while (splitter_next(&splitter, &piece) || splitter_rest(&splitter, &piece)) {
        job_note(script->job, piece.line, "script", piece.text);
        if (piece.kind == PIECE_COMMAND)
            fail_script(script, "a script holds SQL only, and no commands of the shell");
        else if (piece.kind == PIECE_STATEMENT && strstr(piece.text, "\n" DIRECTIVE_MARK))
            fail_script(script, "a directive stands inside a statement");
        else if (piece.kind == PIECE_STATEMENT)
            run_statement(script, &piece);
        else if (starts_with(piece.text, DIRECTIVE_MARK))
            read_directive(script, piece.text + strlen(DIRECTIVE_MARK));
    }
    if (script->has_directives)
        fail_script(script, "a directive has no statement after it");
    splitter_free(&splitter);
    buffer_free(&expanded);
}

static bool
is_marked_large(const char *text)
{
    return strstr(text, DIRECTIVE_MARK "large") != NULL ||
           strstr(text, DIRECTIVE_MARK "twice") != NULL;
}

/* False, with `error` empty, if the script has no configuration to run in. */
static bool
script_open(Script *script, bool is_large, Buffer *error)
{
    const char *temporary = getenv("TMPDIR");

    script->first = -1;
    for (int config = 0; config < NCONFIGS; config++) {
        if (!script->job->choices->configs[config] ||
            (is_large && !CONFIGS[config].takes_large_scripts))
            continue;
        job_note(script->job, 0, CONFIGS[config].name, "");
        script->dbs[config] = config_open(&CONFIGS[config], error);
        if (!script->dbs[config])
            return false;
        script->first = script->first < 0 ? config : script->first;
    }
    if (script->first < 0)
        return false;
    buffer_printf(&script->scratch, "%s/sheaf-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(script->scratch.bytes)) {
        buffer_printf(error, "%s: %s", script->scratch.bytes, strerror(errno));
        buffer_free(&script->scratch);
        return false;
    }
    script->oracle = oracle_open(script->dbs[script->first], NULL, error);
    return script->oracle != NULL;
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

static void
script_close(Script *script)
{
    oracle_close(script->oracle);
    for (int config = 0; config < NCONFIGS; config++) {
        job_note(script->job, 0, CONFIGS[config].name, "(closing the database)");
        if (script->dbs[config] && !config_close(&CONFIGS[config], script->dbs[config],
                                                 &script->job->tally->usage[config]))
            fail_script(script, "the database did not close");
    }
    if (script->scratch.length > 0)
        nftw(script->scratch.bytes, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    buffer_free(&script->scratch);
    expectation_free(&script->next);
}

void
script_run(ScriptJob *job)
{
    Script script = {.job = job};
    Buffer text = {0}, error = {0};

    if (job_read_file(job, &text)) {
        if (script_open(&script, is_marked_large(text.bytes), &error))
            run_pieces(&script, text.bytes);
        else if (error.length > 0)
            fail_script(&script, error.bytes);
        script_close(&script);
    }
    buffer_free(&text);
    buffer_free(&error);
}
