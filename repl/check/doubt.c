/* Reasons why a difference may be nobody's fault; see doubt.h. */
#include "repl/check/doubt.h"

#include <ctype.h>
#include <strings.h>

#include "repl/base/lexeme.h"
#include "repl/check/compare.h"

#define MAX_UNOPTIMISED_STEPS 100000000

static const char OPEN_ORDER[] = "the answer depends on an order of rows that SQL leaves open";
static const char OPEN_DUPLICATE[] =
    "SQL leaves open which of two equal values, such as 1 and 1.0, is kept";
static const char LIST_VIEWS[] =
    "SELECT name, sql FROM sqlite_schema WHERE type = 'view' UNION ALL "
    "SELECT name, sql FROM sqlite_temp_schema WHERE type = 'view'";

static bool
mentions(const char *sql, const char *words)
{
    return lexeme_find(lexeme_first(sql), words).kind != LEXEME_END;
}

static bool
calls(const char *sql, const char *functions)
{
    Lexeme at = lexeme_find(lexeme_first(sql), functions);

    while (at.kind != LEXEME_END && !lexeme_is(lexeme_next(at), "("))
        at = lexeme_find(lexeme_next(at), functions);
    return at.kind != LEXEME_END;
}

/* The statement, and after it the definitions of the views that it reads. */
static Buffer
with_its_views(Reference *reference, const char *sql)
{
    Answer views = reference_run(reference, LIST_VIEWS, ALL_ROWS);
    Buffer text = {0};

    buffer_put(&text, sql);
    for (size_t i = views.nrows; i-- > 0;) { /* a view reads older ones, as a rule */
        if (mentions(text.bytes, cell_text(answer_row(&views, i)[0])))
            buffer_printf(&text, "\n%s", cell_text(answer_row(&views, i)[1]));
    }
    answer_free(&views);
    return text;
}

static const char *
doubt_error(const char *sql, const Answer *theirs)
{
    const char *error = theirs->error;

    if (theirs->code == SQLITE_INTERRUPT || theirs->code == SQLITE_NOMEM ||
        theirs->code == SQLITE_TOOBIG || strstr(error, "too large") || strstr(error, "too many") ||
        strstr(error, "stack overflow"))
        return "SQLite could not finish it";
    if (starts_with(error, "no such function") || strstr(error, "syntax error") ||
        starts_with(error, "unrecognized token") || strcmp(error, SERIES_LACKS_ARGUMENTS) == 0 ||
        (reference_is_old() && strstr(error, "function iif()")))
        return "it uses something that this SQLite lacks";
    if (starts_with(error, "no such table: ")) {
        const char *name = error + strlen("no such table: ");

        name += starts_with(name, "main.") ? strlen("main.") : 0;
        if (strncasecmp(name, "sheaf_", strlen("sheaf_")) == 0 ||
            strncasecmp(name, "read_", strlen("read_")) == 0 || strpbrk(name, "./"))
            return "it reads something that only sheaf has";
    }
    if (reference_is_old() && starts_with(error, "ON clause references") &&
        mentions(sql, "RIGHT FULL"))
        return "this SQLite has faults in a RIGHT or FULL JOIN that follows another join";
    if (strcmp(error, "integer overflow") == 0 && calls(sql, "sum"))
        return "a sum may overflow only on the way, which sheaf allows";
    return NULL;
}

const char *
doubt_failure(Reference *reference, const char *sql, const Answer *theirs)
{
    Buffer text = with_its_views(reference, sql);
    const char *reason = doubt_error(text.bytes, theirs);

    buffer_free(&text);
    return reason;
}

bool
doubt_names_chance_or_clock(const char *sql)
{
    return calls(sql, "random randomblob changes total_changes sqlite_version") ||
           mentions(sql, "current_date current_time current_timestamp") ||
           strcasestr(sql, "'now'") || strcasestr(sql, "time()") ||
           strcasestr(sql, "unixepoch()") || strcasestr(sql, "julianday()");
}

/* What the text alone says. */
static const char *
doubt_text(const char *sql)
{
    if (doubt_names_chance_or_clock(sql))
        return "the answer changes from one run to the next";
    if (mentions(sql, "sqlite_schema sqlite_master sqlite_temp_schema sqlite_temp_master"))
        return "each engine has a catalogue of its own";
    if (reference_is_old() &&
        (calls(sql, "printf format quote strftime") || strcasestr(sql, "'subsec") ||
         strcasestr(sql, "'floor'") || strcasestr(sql, "'ceiling'")))
        return "it calls a function that is not the same in this SQLite as in " FOLLOWED_RELEASE;
    /* 3.40 gives no rows for: SELECT * FROM a JOIN b ON 0 RIGHT JOIN c */
    if (reference_is_old() && mentions(lexeme_find(lexeme_first(sql), "ON").text, "RIGHT FULL"))
        return "this SQLite has faults in a RIGHT or FULL JOIN that follows another join";
    return NULL;
}

static bool
has_unordered_inner_limit(const char *sql)
{
    for (Lexeme at = lexeme_first(sql); at.kind != LEXEME_END; at = lexeme_next(at)) {
        if (lexeme_is(at, "(") &&
            lexeme_is(lexeme_find_beside(lexeme_next(at), "ORDER LIMIT"), "LIMIT"))
            return true;
    }
    return false;
}

/* A copy in which values that some collation calls equal, or 1 and 1.0, are the same. */
static Answer
blur(const Answer *answer)
{
    Answer blurred = {.ncolumns = answer->ncolumns};

    for (size_t row = 0; row < answer->nrows; row++) {
        AnswerCell *cells = answer_add_row(&blurred);

        for (size_t i = 0; i < answer->ncolumns; i++) {
            AnswerCell cell = answer_row(answer, row)[i];

            while (cell.type == SHEAF_TEXT && cell.length > 0 && cell.bytes[cell.length - 1] == ' ')
                cell.length--;
            answer_set(&blurred, &cells[i], cell_integer_if_whole(cell));
            for (uint32_t k = 0; cell.type == SHEAF_TEXT && k < cell.length; k++)
                ((char *)cells[i].bytes)[k] = (char)tolower((unsigned char)cell.bytes[k]);
        }
    }
    return blurred;
}

/* Whether equal rows are merged in an order that no reordering of the tables can change. */
static bool
merges_in_fixed_order(const char *sql)
{
    Lexeme first = lexeme_find(lexeme_first(sql), "GROUP");

    if (first.kind == LEXEME_END)
        return mentions(sql, "DISTINCT") && mentions(sql, "OVER");
    return mentions(sql, "DISTINCT OVER VALUES") || mentions(lexeme_end(first), "GROUP");
}

/*
 * Which of two equal rows these keep follows from SQLite's plan, and not from the order of rows.
 * `allowed` are the rows that `ours` may be taken from.
 */
static bool
differ_in_kept_duplicate(const char *sql, const Answer *ours, const Answer *allowed)
{
    Lexeme at = lexeme_find(lexeme_first(sql), "UNION INTERSECT EXCEPT");

    while (lexeme_is(lexeme_next(at), "ALL"))
        at = lexeme_find(lexeme_next(at), "UNION INTERSECT EXCEPT");
    if (at.kind == LEXEME_END && !merges_in_fixed_order(sql))
        return false;

    Answer our_blur = blur(ours), allowed_blur = blur(allowed);
    bool is_so = compare_find_stray(span_of(&our_blur), span_of(&allowed_blur)) == NO_ROW &&
                 compare_find_stray(span_of(ours), span_of(allowed)) != NO_ROW;

    answer_free(&our_blur);
    answer_free(&allowed_blur);
    return is_so;
}

/* What the text of the statement says, and that of the views that it reads. */
static const char *
doubt_rows(Reference *reference, const char *sql, const Answer *ours, const Answer *theirs,
           const Answer *allowed)
{
    Buffer text = with_its_views(reference, sql);
    const char *reason = doubt_text(text.bytes);

    if (!reason && has_unordered_inner_limit(text.bytes))
        reason = OPEN_ORDER;
    if (!reason && ours->nrows == theirs->nrows &&
        differ_in_kept_duplicate(text.bytes, ours, allowed))
        reason = OPEN_DUPLICATE;
    buffer_free(&text);
    return reason;
}

const char *
doubt_write(const char *sql)
{
    const char *reason = doubt_text(sql);

    if (!reason && (mentions(sql, "LIMIT OVER") || calls(sql, "group_concat string_agg")))
        return "the rows may depend on an order that SQL leaves open";
    return reason;
}

/*
 * Views become common table expressions too, so that they see those of reorder_tables(). One that
 * asks for no order is read backwards, since SQLite may have sorted it for a UNION or a window.
 */
static void
put_views(Reference *reference, Buffer *out)
{
    Answer views = reference_run(reference, LIST_VIEWS, ALL_ROWS);

    for (size_t i = 0; i < views.nrows; i++) {
        Lexeme name =
            lexeme_next(lexeme_find(lexeme_first(cell_text(answer_row(&views, i)[1])), "VIEW"));
        const char *query = lexeme_end(lexeme_find_beside(name, "AS"));

        buffer_printf(out, ", %.*s ", (int)(query - name.text), name.text);
        if (lexeme_find_beside(name, "ORDER").kind != LEXEME_END)
            buffer_printf(out, "(%s\n)", query);
        else
            buffer_printf(out, "(SELECT * FROM (%s\n) ORDER BY row_number() OVER () DESC LIMIT -1)",
                          query);
    }
    answer_free(&views);
}

/* The query, with each table hidden behind a common table expression that reads it in `order`. */
static void
reorder_tables(Reference *reference, const char *sql, const char *order, Buffer *out)
{
    Answer tables = reference_run(
        reference,
        "SELECT printf('\"%w\" AS MATERIALIZED (SELECT * FROM %s.\"%w\"', name, schema, "
        "name) "
        "FROM pragma_table_list WHERE type = 'table' AND NOT wr AND name NOT LIKE 'sqlite%'",
        ALL_ROWS);
    Lexeme rest = lexeme_first(sql);
    bool has_with = lexeme_is(rest, "WITH");

    while (lexeme_is(rest, "WITH RECURSIVE"))
        rest = lexeme_next(rest);
    buffer_put(out, "WITH RECURSIVE [no table] AS (SELECT 1)");
    put_views(reference, out);
    for (size_t i = 0; i < tables.nrows; i++)
        buffer_printf(out, ", %s ORDER BY %s LIMIT -1)", cell_text(answer_row(&tables, i)[0]),
                      order);
    buffer_printf(out, "%s %s", has_with ? "," : "", rest.text);
    answer_free(&tables);
}

/* It frees `other`, which is SQLite's answer to `sql` on another path. */
static bool
is_other_answer(Reference *reference, Ties *ties, const char *sql, Answer *other,
                const Answer *theirs)
{
    Buffer unused = {0};
    bool is_other =
        !other->error && ties_judge(ties, reference, sql, other, theirs, &unused) != VERDICT_SAME;

    answer_free(other);
    buffer_free(&unused);
    return is_other;
}

/* Whether `variant`, which differs from `sql` only in the order of reading, changes the answer. */
static bool
changes_answer(Reference *reference, Ties *ties, const char *sql, const char *variant,
               const Answer *theirs)
{
    reference->reverses_series = true;

    Answer other = reference_run(reference, variant, ALL_ROWS);

    reference->reverses_series = false;
    reference_do(reference, "PRAGMA reverse_unordered_selects = OFF");
    return is_other_answer(reference, ties, sql, &other, theirs);
}

/* Where affinity applies in a compound follows from SQLite's plan; and SQLite has faults too. */
static bool
depends_on_plan(Reference *reference, Ties *ties, const char *sql, const Answer *theirs)
{
    uint64_t max_steps = reference->max_steps;

    reference->max_steps = max_steps ? max_steps : MAX_UNOPTIMISED_STEPS;
    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, reference->db, UINT32_MAX);

    Answer other = reference_run(reference, sql, ALL_ROWS);

    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, reference->db, 0);
    reference->max_steps = max_steps;
    return is_other_answer(reference, ties, sql, &other, theirs);
}

/* A row that only sheaf's LIMIT kept was judged by all of SQLite's rows, so those count too. */
static bool
depends_on_plan_past_limit(Reference *reference, const Ties *ties, const char *sql)
{
    Lexeme limit = lexeme_find_beside(lexeme_first(sql), "LIMIT");

    if (limit.kind == LEXEME_END || !ties->is_sound || ties->is_cut)
        return false;

    char *unlimited = must_copy(sql, limit.text - sql);
    Ties its_ties = {0};
    bool depends = depends_on_plan(reference, &its_ties, unlimited, &ties->rows);

    ties_free(&its_ties);
    free(unlimited);
    return depends;
}

/*
 * group_concat(), a bare column, row_number() over ties and the one of 1 and 1.0 that DISTINCT
 * keeps all follow the order of reading. Rather than list such things, have SQLite read backwards.
 * Its pragma for that passes over every query that sorts or groups, hence the other orders.
 */
static const char *
doubt_path(Reference *reference, Ties *ties, const char *sql, const Answer *theirs)
{
    static const char *const ORDERS[] = {"rowid DESC",
                                         "rowid * 37 % 101",
                                         "rowid * 59 % 13",
                                         "rowid * 11 % 7 DESC",
                                         "rowid * 83 % 29 DESC",
                                         "(rowid + 3) * 7 % 5",
                                         "(rowid + 1) * 13 % 19",
                                         "rowid * 5 % 11 DESC"};

    reference_do(reference, "PRAGMA reverse_unordered_selects = ON");

    bool is_open = changes_answer(reference, ties, sql, sql, theirs);

    for (size_t i = 0; i < LENGTH_OF(ORDERS) && !is_open; i++) {
        Buffer variant = {0};

        reorder_tables(reference, sql, ORDERS[i], &variant);
        is_open = changes_answer(reference, ties, sql, variant.bytes, theirs);
        buffer_free(&variant);
    }
    if (is_open)
        return OPEN_ORDER;
    return depends_on_plan(reference, ties, sql, theirs) ||
                   depends_on_plan_past_limit(reference, ties, sql)
               ? "SQLite itself gives another answer with its optimisations off"
               : NULL;
}

const char *
doubt_query(Reference *reference, Ties *ties, const char *sql, const Answer *ours,
            const Answer *theirs)
{
    if (ours->ncolumns != theirs->ncolumns)
        return NULL;

    const char *reason =
        doubt_rows(reference, sql, ours, theirs, ties->is_sound ? &ties->rows : theirs);

    return reason ? reason : doubt_path(reference, ties, sql, theirs);
}

/* The rows of CREATE TABLE AS are as open as those of its query. */
static const char *
doubt_created_rows(Reference *reference, const char *sql)
{
    Lexeme as = lexeme_find_beside(lexeme_first(sql), "AS");

    if (!lexeme_is(lexeme_first(sql), "CREATE") || as.kind == LEXEME_END)
        return NULL;

    Answer rows = reference_run(reference, lexeme_end(as), ALL_ROWS);
    Ties ties = {0};
    const char *reason = rows.error ? NULL : doubt_path(reference, &ties, lexeme_end(as), &rows);

    ties_free(&ties);
    answer_free(&rows);
    return reason;
}

const char *
doubt_table(Reference *reference, const char *sql, const Answer *ours, const Answer *theirs)
{
    const char *reason = NULL;

    if (ours->ncolumns == theirs->ncolumns) {
        reason = doubt_rows(reference, sql, ours, theirs, theirs);
        reason = reason ? reason : doubt_created_rows(reference, sql);
    }
    return reason ? reason : doubt_write(sql);
}
