/* The oracle; see oracle.h. */
#include "repl/check/oracle.h"

#include <inttypes.h>

#include "repl/check/compare.h"
#include "repl/check/doubt.h"
#include "repl/check/mirror.h"
#include "repl/check/translate.h"

/* Each write earns the comparing of this many rows, and this many more for each that it changed. */
#define ROWS_EARNED_BY_WRITE 32
#define ROWS_EARNED_BY_CHANGE 4

/* A table that has been written. */
typedef struct Watched {
    char *name;
    size_t nrows; /* at its last comparison */
    size_t earned_rows;
    bool is_pending;
} Watched;

/* What is known about the statement last checked. */
typedef struct OracleTrial {
    StatementReading reading;
    Buffer sql; /* in SQLite's words */
    bool was_asked;
    Answer theirs;
    Ties ties;
} OracleTrial;

struct Oracle {
    sheaf *db;
    Reference reference;
    OracleTrial trial;
    uint64_t files_version; /* of the SQLite files that both read, after the last statement */
    Watched *tables;
    size_t ntables;
    size_t capacity;
};

static Verdict
worse(Verdict a, Verdict b)
{
    return a > b ? a : b;
}

/* A difference, or with a `doubt` something that could not be checked. */
static Verdict
difference(const char *doubt, Buffer *report)
{
    if (doubt)
        buffer_printf(report, "\n  but %s", doubt);
    return doubt ? VERDICT_UNCHECKED : VERDICT_DIFFERENT;
}

/* Failures that say nothing about the statement. */
static bool
is_mishap(int code)
{
    return code == SHEAF_INTERRUPT || code == SHEAF_NOMEM || code == SHEAF_IOERR ||
           code == SHEAF_FULL || code == SHEAF_BUSY || code == SHEAF_READONLY ||
           code == SHEAF_CANTOPEN;
}

static void
trial_free(OracleTrial *trial)
{
    buffer_free(&trial->reading.table);
    buffer_free(&trial->sql);
    answer_free(&trial->theirs);
    ties_free(&trial->ties);
    *trial = (OracleTrial){0};
}

/* Bring SQLite back to sheaf's state. `table` is the one that may have other rows, or empty. */
static Verdict
realign(Oracle *oracle, const char *table, bool may_differ_in_shape, Buffer *report)
{
    Buffer text = {0};
    bool is_aligned =
        *table && !may_differ_in_shape && mirror_rows(&oracle->reference, oracle->db, table, &text);

    if (!is_aligned) {
        if (*table && !reference_do(&oracle->reference, "DROP TABLE IF EXISTS %s", table))
            reference_do(&oracle->reference, "DROP VIEW IF EXISTS %s", table);
        buffer_truncate(&text, 0);
        is_aligned = mirror_schema(&oracle->reference, oracle->db, &text);
    }
    if (!is_aligned)
        buffer_printf(report, "\n  and SQLite could not be given sheaf's data: %s", text.bytes);
    buffer_free(&text);
    return is_aligned ? VERDICT_SAME : VERDICT_UNCHECKED;
}

static Verdict
compare_table(Oracle *oracle, sheaf *db, const char *table, const char *sql, size_t *nrows,
              Buffer *report)
{
    Buffer text = {0};
    Verdict verdict = VERDICT_SAME;

    buffer_printf(&text, "SELECT * FROM %s", table);

    Answer ours = answer_of(db, text.bytes, NULL);
    Answer theirs = reference_run(&oracle->reference, text.bytes, ALL_ROWS);

    buffer_truncate(&text, 0);
    if (is_mishap(ours.code) || theirs.code == SQLITE_INTERRUPT) {
        buffer_put(&text, ours.error ? ours.error : theirs.error);
        verdict = VERDICT_UNCHECKED;
    } else if (!ours.error != !theirs.error) {
        buffer_printf(&text, "%s cannot read it: %s", ours.error ? "sheaf" : "SQLite",
                      ours.error ? ours.error : theirs.error);
        verdict = VERDICT_DIFFERENT;
    } else if (!ours.error && !compare_as_sets(&ours, &theirs, &text)) {
        verdict = difference(doubt_table(&oracle->reference, sql, &ours, &theirs), &text);
    }
    if (verdict != VERDICT_SAME)
        buffer_printf(report, "%stable %s: %s", report->length ? "\n  " : "", table, text.bytes);
    *nrows = theirs.nrows;
    answer_free(&ours);
    answer_free(&theirs);
    buffer_free(&text);
    return verdict;
}

static Verdict
settle_table(Oracle *oracle, Watched *table, const char *sql, Buffer *report)
{
    Verdict verdict = compare_table(oracle, oracle->db, table->name, sql, &table->nrows, report);

    table->is_pending = false;
    table->earned_rows = 0;
    if (verdict != VERDICT_SAME)
        realign(oracle, table->name, false, report);
    return verdict;
}

Verdict
oracle_settle(Oracle *oracle, Buffer *report)
{
    Verdict verdict = VERDICT_SAME;

    for (size_t i = 0; i < oracle->ntables; i++) {
        if (oracle->tables[i].is_pending)
            verdict = worse(verdict, settle_table(oracle, &oracle->tables[i], "", report));
    }
    return verdict;
}

static Watched *
watch_table(Oracle *oracle, const char *name)
{
    for (size_t i = oracle->ntables; i-- > 0;) {
        if (strcmp(oracle->tables[i].name, name) == 0)
            return &oracle->tables[i];
    }
    oracle->tables = must_grow(oracle->tables, oracle->ntables, &oracle->capacity, sizeof(Watched));
    oracle->tables[oracle->ntables] = (Watched){.name = must_copy(name, strlen(name))};
    return &oracle->tables[oracle->ntables++];
}

static Verdict
check_written_table(Oracle *oracle, bool may_put_off, Buffer *report)
{
    const OracleTrial *trial = &oracle->trial;
    const char *sql = buffer_text(&trial->sql);
    Watched *table = watch_table(oracle, trial->reading.table.bytes);

    table->is_pending = true;
    table->earned_rows += ROWS_EARNED_BY_WRITE + ROWS_EARNED_BY_CHANGE * trial->theirs.nchanges;
    if (may_put_off && table->earned_rows < table->nrows && !doubt_write(sql))
        return VERDICT_SAME;
    return settle_table(oracle, table, sql, report);
}

/*
 * A statement that failed in sheaf changed nothing there, so it must change nothing in SQLite. Only
 * a broken constraint may leave something behind, in both: INSERT OR FAIL keeps its earlier rows.
 */
static void
ask_sqlite(Oracle *oracle, const Answer *ours)
{
    OracleTrial *trial = &oracle->trial;
    bool may_undo = ours->error && trial->reading.effect != EFFECT_QUERY;

    if (may_undo)
        reference_do(&oracle->reference, "SAVEPOINT trial");
    trial->was_asked = true;
    trial->theirs = translate_and_run(&oracle->reference, trial->reading.sql, &trial->sql);
    if (may_undo && (ours->code != SHEAF_CONSTRAINT || trial->theirs.code != SQLITE_CONSTRAINT))
        reference_do(&oracle->reference, "ROLLBACK TO trial");
    if (may_undo)
        reference_do(&oracle->reference, "RELEASE trial");
}

static Verdict
judge_unasked(const OracleTrial *trial, const Answer *ours, Buffer *report)
{
    Effect effect = trial->reading.effect;

    if (ours->error && is_mishap(ours->code))
        return VERDICT_SAME; /* the error has said all there is to say */
    if (!ours->error && (effect == EFFECT_LOAD || effect == EFFECT_EXPORT)) {
        buffer_put(report, effect == EFFECT_LOAD ? "SQLite has no COPY; it was given sheaf's rows"
                                                 : "SQLite has no COPY");
        return VERDICT_TRUSTED;
    }
    if (ours->nrows == 0)
        return VERDICT_SAME;
    buffer_put(report, trial->reading.is_explained ? "a plan is sheaf's own"
                                                   : "the statement is sheaf's own");
    return VERDICT_UNCHECKED;
}

/* Everything but the contents of the table that was written. */
static Verdict
judge(Oracle *oracle, const Answer *ours, Buffer *report)
{
    OracleTrial *trial = &oracle->trial;
    const Answer *theirs = &trial->theirs;
    const char *sql = buffer_text(&trial->sql);

    if (!trial->was_asked)
        return judge_unasked(trial, ours, report);
    if (ours->error && theirs->error)
        return VERDICT_SAME;
    if (ours->error) {
        buffer_printf(report, "SQLite runs what sheaf fails: %s", ours->error);
        return VERDICT_DIFFERENT;
    }
    if (theirs->error) {
        const char *doubt = doubt_failure(&oracle->reference, sql, theirs);

        if (doubt && trial->reading.table.length > 0 && ours->nrows == 0 &&
            translate_reads_file(sql)) {
            buffer_put(report, "SQLite reads no files; it was given sheaf's rows");
            return VERDICT_TRUSTED;
        }
        buffer_printf(report, "%s: %s", doubt ? doubt : "sheaf runs what SQLite fails",
                      theirs->error);
        return doubt ? VERDICT_UNCHECKED : VERDICT_DIFFERENT;
    }
    if (trial->reading.is_explained)
        return VERDICT_SAME;
    if (trial->reading.effect == EFFECT_ROWS && ours->nchanges != theirs->nchanges) {
        buffer_printf(report, "%" PRId64 " row%s changed in sheaf, %" PRId64 " in SQLite",
                      ours->nchanges, plural(ours->nchanges), theirs->nchanges);
        return difference(doubt_write(sql), report);
    }
    if (trial->reading.effect != EFFECT_QUERY)
        return (ours->nrows == 0 && theirs->nrows == 0) || compare_as_sets(ours, theirs, report)
                   ? VERDICT_SAME
                   : VERDICT_DIFFERENT;

    Verdict verdict = ties_judge(&trial->ties, &oracle->reference, sql, ours, theirs, report);

    if (verdict != VERDICT_DIFFERENT)
        return verdict;
    return difference(doubt_query(&oracle->reference, &trial->ties, sql, ours, theirs), report);
}

/*
 * Of all the settings, this one alone changes what a statement means. The views of a SQLite file
 * are exempt from it in sheaf but not in SQLite, which therefore `allows` what sheaf has run.
 */
static void
follow_double_quoted_strings(Oracle *oracle, bool allows)
{
    Answer shown = answer_of(oracle->db, "SHOW double_quoted_strings", NULL);

    if (shown.nrows > 0)
        sqlite3_db_config(oracle->reference.db, SQLITE_DBCONFIG_DQS_DML,
                          allows || strcmp(shown.cells[0].bytes, "on") == 0, NULL);
    answer_free(&shown);
}

static Verdict
check_statement(Oracle *oracle, const char *sql, const Answer *ours, Buffer *report)
{
    OracleTrial *trial = &oracle->trial;

    trial_free(trial);
    trial->reading = translate_read(sql);

    Effect effect = trial->reading.effect;
    const char *table = buffer_text(&trial->reading.table);

    if (oracle->files_version != 0 ||
        (effect == EFFECT_NONE && (strcasestr(sql, "double_quoted") || strcasestr(sql, "RESET"))))
        follow_double_quoted_strings(oracle, oracle->files_version != 0 && !ours->error &&
                                                 effect != EFFECT_ATTACH);
    if (effect <= EFFECT_SCHEMA ? !is_mishap(ours->code)
                                : effect == EFFECT_TRANSACTION && !ours->error)
        ask_sqlite(oracle, ours);

    Verdict verdict = judge(oracle, ours, report);
    bool is_behind =
        !ours->error && (effect == EFFECT_LOAD || effect == EFFECT_ATTACH || trial->theirs.error);

    for (size_t i = 0; trial->reading.may_touch_all && i < oracle->ntables; i++)
        oracle->tables[i].is_pending = true;
    if (is_behind && effect != EFFECT_QUERY)
        return worse(verdict, realign(oracle, table, effect == EFFECT_TABLE, report));
    if (!*table || is_mishap(ours->code))
        return verdict;

    bool may_put_off = verdict == VERDICT_SAME && effect == EFFECT_ROWS;

    return worse(verdict, check_written_table(oracle, may_put_off, report));
}

/* The two engines read a SQLite file one after the other, and its application may write between. */
Verdict
oracle_check(Oracle *oracle, const char *sql, const Answer *ours, Buffer *report)
{
    Verdict verdict = check_statement(oracle, sql, ours, report);
    uint64_t earlier = oracle->files_version;

    oracle->files_version = reference_files_version(&oracle->reference);
    if (verdict == VERDICT_DIFFERENT && oracle->files_version != earlier)
        return difference("another program has written the file since the last statement", report);
    return verdict;
}

Verdict
oracle_check_twin(Oracle *oracle, sheaf *twin, const Answer *ours, Buffer *report)
{
    const OracleTrial *trial = &oracle->trial;
    const char *sql = buffer_text(&trial->sql);
    Verdict verdict = judge(oracle, ours, report);
    size_t nrows;

    if (trial->reading.table.length > 0)
        return worse(verdict,
                     compare_table(oracle, twin, trial->reading.table.bytes, sql, &nrows, report));
    for (size_t i = 0; trial->reading.may_touch_all && i < oracle->ntables; i++)
        verdict =
            worse(verdict, compare_table(oracle, twin, oracle->tables[i].name, "", &nrows, report));
    return verdict;
}

Verdict
oracle_check_untouched(Oracle *oracle, sheaf *db, const char *sql, Buffer *report)
{
    StatementReading reading = translate_read(sql);
    Verdict verdict = VERDICT_SAME;
    size_t nrows;

    if (reading.table.length > 0)
        verdict = compare_table(oracle, db, reading.table.bytes, "", &nrows, report);
    buffer_free(&reading.table);
    return verdict;
}

bool
oracle_may_put_off(const char *sql)
{
    StatementReading reading = translate_read(sql);

    buffer_free(&reading.table);
    return reading.effect == EFFECT_ROWS;
}

Oracle *
oracle_open(sheaf *db, const volatile sig_atomic_t *cancel, Buffer *error)
{
    Oracle *oracle = must_calloc(1, sizeof *oracle);

    oracle->db = db;
    if (!sheaf_get_autocommit(db)) {
        buffer_put(error, "a transaction is open, and SQLite could not roll it back");
    } else if (!reference_open(&oracle->reference, mirror_shared_file(db, "main"), cancel)) {
        buffer_put(error, sqlite3_errmsg(oracle->reference.db));
    } else if (mirror_schema(&oracle->reference, db, error)) {
        oracle->files_version = reference_files_version(&oracle->reference);
        return oracle;
    }
    oracle_close(oracle);
    return NULL;
}

void
oracle_close(Oracle *oracle)
{
    if (!oracle)
        return;
    trial_free(&oracle->trial);
    reference_close(&oracle->reference);
    for (size_t i = 0; i < oracle->ntables; i++)
        free(oracle->tables[i].name);
    free(oracle->tables);
    free(oracle);
}

const char *
oracle_version(void)
{
    return sqlite3_libversion();
}

void
oracle_limit_steps(Oracle *oracle, uint64_t nsteps)
{
    oracle->reference.max_steps = nsteps;
}

const Answer *
oracle_last_answer(const Oracle *oracle)
{
    return &oracle->trial.theirs;
}
