/* Reads the directives of a test script. A comment that is nearly one must not pass in silence. */
#include <errno.h>
#include <math.h>

#include "repl/base/lexeme.h"
#include "repl/runner/script.h"

#define DIRECTIVE_MARK "-- @"
#define OUTPUT_DIRECTIVES "row empty contains lacks"
#define STATEMENT_DIRECTIVES OUTPUT_DIRECTIVES " unordered tolerance error refuse with unchecked"
#define LARGE_DIRECTIVES "large twice" /* released scripts have the second name */
#define FILE_DIRECTIVES "typed file " LARGE_DIRECTIVES
#define NO_BREAK_SPACE "\xC2\xA0"

void
expectation_free(Expectation *expectation)
{
    buffer_free(&expectation->error);
    buffer_free(&expectation->rows.lines);
    buffer_free(&expectation->texts);
    buffer_free(&expectation->settings);
    *expectation = (Expectation){0};
}

/* The word after the @ with which a comment starts, however it is spaced; or LEXEME_END. */
static Lexeme
name_in_comment(const char *comment)
{
    const char *at = comment + strspn(comment, *comment == '-' ? "- \t" NO_BREAK_SPACE : "/* \t");

    return lexeme_first(*at == '@' ? at + 1 : "");
}

const char *
directive_find_misplaced(const char *start, const char *end)
{
    for (const char *at = start + strspn(start, " \t\r\n"); at < end; at += strspn(at, " \t\r\n")) {
        bool is_line_comment = starts_with(at, "--");

        if (!is_line_comment && !starts_with(at, "/*")) {
            at = lexeme_end(lexeme_first(at));
            continue;
        }
        if (lexeme_is(name_in_comment(at), STATEMENT_DIRECTIVES " " FILE_DIRECTIVES) ||
            (at > start && starts_with(at - 1, "\n" DIRECTIVE_MARK)))
            return at;
        at = strstr(at + 2, is_line_comment ? "\n" : "*/");
        if (!at)
            break;
        at += is_line_comment ? 1 : 2;
    }
    return NULL;
}

bool
directives_say_large(const Buffer *text)
{
    Splitter splitter = {0};
    ScriptPiece piece;
    bool is_large = false;

    splitter_feed(&splitter, text->bytes, text->length);
    while (!is_large && splitter_next(&splitter, &piece))
        is_large =
            piece.kind == PIECE_COMMENT && lexeme_is(name_in_comment(piece.text), LARGE_DIRECTIVES);
    splitter_free(&splitter);
    return is_large;
}

static void
write_scratch_file(TestScript *script, const char *arguments)
{
    size_t name_length = strcspn(arguments, " ");
    Buffer path = {0}, contents = {0};

    buffer_printf(&path, "%s/%.*s", script->scratch.bytes, (int)name_length, arguments);
    append_unescaped(&contents, arguments + name_length + (arguments[name_length] == ' '));

    FILE *file = fopen(path.bytes, "we");

    if (file)
        buffer_drain(&contents, file);
    if (!file || fclose(file) != 0)
        script_fail(script, "cannot write %s: %s", path.bytes, strerror(errno));
    buffer_free(&path);
    buffer_free(&contents);
}

static void
read_tolerance(TestScript *script, const char *text)
{
    char *end;
    double tolerance = strtod(text, &end);

    if (end == text || *end || !isfinite(tolerance) || tolerance < 0)
        script_fail(script, "expected a number from 0 up, such as 0.005");
    else
        script->next.rows.tolerance = tolerance;
}

/* NULL, or why this directive or one above it would never be checked. */
static const char *
find_conflict(const Expectation *above, Lexeme name, const char *text)
{
    bool expects_output = above->rows.is_given || above->texts.length > 0;
    bool expects_no_rows = above->rows.is_given && above->rows.count == 0;

    if (lexeme_is(name, "error refuse") ? expects_output
                                        : above->must_fail && lexeme_is(name, OUTPUT_DIRECTIVES))
        return "a statement that fails has no output to check";
    if (lexeme_is(name, "empty") ? above->rows.count > 0
                                 : expects_no_rows && lexeme_is(name, "row"))
        return "@empty and @row cannot both hold";
    if (lexeme_is(name, "contains lacks") && !*text)
        return "expected a text to look for";
    return NULL;
}

static void
read_statement_directive(TestScript *script, Lexeme name, const char *text)
{
    Expectation *next = &script->next;
    const char *conflict = find_conflict(next, name, text);

    if (conflict) {
        script_fail(script, "%s", conflict);
    } else if (lexeme_is(name, "row")) {
        buffer_printf(&next->rows.lines, "%s\n", text);
        next->rows.count++;
        next->rows.is_given = true;
    } else if (lexeme_is(name, "empty")) {
        next->rows.is_given = true;
    } else if (lexeme_is(name, "unordered")) {
        next->rows.is_unordered = true;
    } else if (lexeme_is(name, "tolerance")) {
        read_tolerance(script, text);
    } else if (lexeme_is(name, "error refuse")) {
        next->must_fail = true;
        next->is_refused = lexeme_is(name, "refuse");
        buffer_put(&next->error, text);
    } else if (lexeme_is(name, "contains lacks")) {
        buffer_printf(&next->texts, "%c%s\n", lexeme_is(name, "lacks") ? '-' : '+', text);
    } else if (lexeme_is(name, "with")) {
        buffer_printf(&next->settings, "%s%s", next->settings.length ? "," : "", text);
    } else {
        next->is_unchecked = true;
    }
}

void
directive_read(TestScript *script, const ScriptPiece *comment)
{
    Lexeme name = name_in_comment(comment->text);
    const char *text = lexeme_end(name) + (*lexeme_end(name) == ' ');

    if (!starts_with(comment->text, DIRECTIVE_MARK)) {
        if (name.kind == LEXEME_WORD)
            script_fail(script, "this looks like a directive, but one starts with exactly \"%s\"",
                        DIRECTIVE_MARK);
    } else if (lexeme_is(name, STATEMENT_DIRECTIVES)) {
        read_statement_directive(script, name, text);
        if (script->next.first_line == 0)
            script->next.first_line = comment->line;
        if (script->file->recording && lexeme_is(name, "row empty"))
            recording_note_old_row(script->file->recording, comment);
    } else if (lexeme_is(name, "typed")) {
        script->file->is_typed = true;
    } else if (lexeme_is(name, "file")) {
        write_scratch_file(script, text);
    } else if (!lexeme_is(name, FILE_DIRECTIVES)) {
        script_fail(script, "unknown directive\n  for a statement: %s\n  for the file: %s",
                    STATEMENT_DIRECTIVES, FILE_DIRECTIVES);
    }
}
