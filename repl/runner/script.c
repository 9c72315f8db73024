/* Goes through a test script and the files that it includes; see script.h. */
#include "repl/runner/script.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "repl/base/lexeme.h"
#include "repl/commands/commands.h"

static void run_file(TestScript *script, ScriptFile *file);

void
script_fail(TestScript *script, const char *format, ...)
{
    va_list arguments;
    Buffer report = {0};

    va_start(arguments, format);
    buffer_vprintf(&report, format, arguments);
    va_end(arguments);
    job_fail(script->job, "faulty script", report.bytes);
    buffer_free(&report);
}

static void
forget_directives(TestScript *script)
{
    expectation_free(&script->next);
    if (script->file->recording)
        script->file->recording->nold_rows = 0;
}

static void
refuse_pending_directives(TestScript *script)
{
    if (script->next.first_line == 0)
        return;
    job_note(script->job, script->next.first_line, "", "");
    script_fail(script, "a directive has no statement after it");
    forget_directives(script);
}

/* Put the folders in place of their marks. In SQL those stand inside strings. */
static void
expand_marks(const TestScript *script, const char *text, bool is_sql, Buffer *expanded)
{
    const char *quote = is_sql ? "''" : "'";
    Buffer scratch = {0}, here = {0}, halfway = {0};

    buffer_put_replaced(&scratch, script->scratch.bytes, "'", quote);
    buffer_put_replaced(&here, script->file->folder.bytes, "'", quote);
    buffer_put_replaced(&halfway, text, SCRATCH_MARK, scratch.bytes);
    buffer_put_replaced(expanded, halfway.bytes, HERE_MARK, here.bytes);
    buffer_free(&scratch);
    buffer_free(&here);
    buffer_free(&halfway);
}

static bool
is_being_read(const ScriptFile *file, const char *path)
{
    struct stat wanted, open;

    for (; file && stat(path, &wanted) == 0; file = file->includer) {
        if (stat(file->path, &open) == 0 && open.st_dev == wanted.st_dev &&
            open.st_ino == wanted.st_ino)
            return true;
    }
    return false;
}

/* The file is sought beside the script, and then where the shell would seek it. */
static void
include_file(TestScript *script, const char *arguments)
{
    Buffer name = {0}, beside = {0};

    command_read_path(arguments, &name);
    buffer_printf(&beside, "%s/%s", script->file->folder.bytes, buffer_text(&name));

    const char *path = buffer_text(&name);

    if (*path != '/' && strchr(script->file->path, '/') && access(beside.bytes, F_OK) == 0)
        path = beside.bytes;

    ScriptFile file = {.includer = script->file, .path = path};

    if (name.length == 0) {
        script_fail(script, "expected the name of a script");
    } else if (is_being_read(script->file, path)) {
        script_fail(script, "%s includes itself", path);
    } else if (job_read_file(script->job, path, &file.text)) {
        refuse_pending_directives(script);
        run_file(script, &file);
    }
    buffer_free(&file.text);
    buffer_free(&name);
    buffer_free(&beside);
}

static void
run_command(TestScript *script, ScriptPiece command)
{
    Lexeme name = {
        .kind = LEXEME_WORD, .text = command.text, .length = strcspn(command.text, " \t")};
    const char *rest = lexeme_end(name) + strspn(lexeme_end(name), " \t");
    size_t length = strlen(rest);
    char *arguments = must_copy(rest, length > 0 && rest[length - 1] == ';' ? length - 1 : length);
    Buffer sql = {0};

    if (lexeme_is(name, "\\i \\ir .read")) {
        include_file(script, arguments);
    } else if (!lexeme_is(name, "\\import .import")) {
        script_fail(script, "of the shell's commands, a test may use only \\i and \\import");
    } else if (!import_write_statement(script->dbs[script->first], arguments, &sql)) {
        script_fail(script, "%s", IMPORT_USAGE);
    } else {
        command.text = sql.bytes;
        judge_statement(script, &command);
        forget_directives(script);
    }
    buffer_free(&sql);
    free(arguments);
}

/* Look through the file's text from `start`, which is on line `line`, to `end`. True if found. */
static bool
refuse_misplaced_directive(TestScript *script, size_t start, size_t line, size_t end)
{
    const char *text = script->file->text.bytes;
    const char *found = directive_find_misplaced(text + start, text + end);

    if (!found)
        return false;
    for (const char *at = text + start; at < found; at++)
        line += *at == '\n';

    char *shown = must_copy(found, strcspn(found, "\n"));

    job_note(script->job, line, "", shown);
    script_fail(script, "a directive must stand above its statement, and start with \"-- @\"");
    free(shown);
    return true;
}

static void
run_piece(TestScript *script, ScriptPiece piece)
{
    Buffer expanded = {0};

    job_note(script->job, piece.line, "", piece.text);
    expand_marks(script, piece.text, piece.kind == PIECE_STATEMENT, &expanded);
    piece.text = expanded.bytes; /* its offset and length stay those in the file */
    if (piece.kind == PIECE_COMMENT) {
        directive_read(script, &piece);
    } else if (piece.kind == PIECE_COMMAND) {
        run_command(script, piece);
    } else {
        judge_statement(script, &piece);
        forget_directives(script);
    }
    buffer_free(&expanded);
}

static void
run_pieces(TestScript *script)
{
    const Buffer *text = &script->file->text;
    Splitter splitter = {0};
    ScriptPiece piece;
    size_t nseen = 0, line = 1; /* how far the text has been searched for misplaced directives */

    splitter_feed(&splitter, text->bytes, text->length);
    while (splitter_next(&splitter, &piece) || splitter_rest(&splitter, &piece)) {
        size_t end = piece.offset + piece.length;

        /* A comment behind a statement reads as if it were about that one, and not the next. */
        bool is_behind = piece.kind == PIECE_COMMENT && nseen > 0 && piece.line == line;
        bool is_refused = refuse_misplaced_directive(
            script, nseen, line, piece.kind == PIECE_STATEMENT || is_behind ? end : piece.offset);

        for (; nseen < end; nseen++)
            line += text->bytes[nseen] == '\n';
        if (!(is_behind && is_refused))
            run_piece(script, piece);
    }
    if (splitter.closer == '*') {
        job_note(script->job, line, "", "");
        script_fail(script, "a /* comment is never closed, and hides the rest of the file");
    }
    refuse_misplaced_directive(script, nseen, line, text->length);
    refuse_pending_directives(script);
    splitter_free(&splitter);
}

static void
run_file(TestScript *script, ScriptFile *file)
{
    ScriptFile *includer = script->file;
    const char *slash = strrchr(file->path, '/');

    buffer_append(&file->folder, slash ? file->path : ".", slash ? slash - file->path : 1);
    script->file = file;
    job_note_file(script->job, file->path);
    run_pieces(script);
    if (file->recording)
        record_finish(script);
    script->file = includer;
    job_note_file(script->job, includer ? includer->path : file->path);
    buffer_free(&file->folder);
}

/* False, with `error` empty, if the script has no configuration to run in. */
static bool
script_open(TestScript *script, bool is_large, Buffer *error)
{
    TestJob *job = script->job;

    script->first = -1;
    for (int config = 0; config < NCONFIGS; config++) {
        if (!job->choices->configs[config] || (is_large && !CONFIGS[config].takes_large_scripts))
            continue;
        job_note(job, 0, CONFIGS[config].name, "");
        script->dbs[config] = job_open_database(job, config, error);
        if (!script->dbs[config])
            return false;
        script->first = script->first < 0 ? config : script->first;
    }
    if (script->first < 0)
        return false;
    buffer_printf(&script->scratch, "%s/scratch", job->folder.bytes);
    if (mkdir(script->scratch.bytes, 0700) != 0) {
        buffer_printf(error, "cannot make %s: %s", script->scratch.bytes, strerror(errno));
        return false;
    }
    script->oracle = oracle_open(script->dbs[script->first], NULL, error);
    return script->oracle != NULL;
}

static void
script_close(TestScript *script)
{
    oracle_close(script->oracle);
    for (int config = 0; config < NCONFIGS; config++) {
        job_note(script->job, 0, CONFIGS[config].name, "(closing the database)");
        if (script->dbs[config] && !job_close_database(script->job, config, script->dbs[config]))
            script_fail(script, "the database did not close");
    }
    buffer_free(&script->scratch);
}

void
script_run_test(TestJob *job)
{
    TestScript script = {.job = job};
    Recording recording = {0};
    ScriptFile file = {.path = job->path, .recording = job->choices->records ? &recording : NULL};
    Buffer error = {0};

    if (job_read_file(job, job->path, &file.text)) {
        if (script_open(&script, directives_say_large(&file.text), &error))
            run_file(&script, &file);
        else if (error.length > 0)
            script_fail(&script, "%s", error.bytes);
        script_close(&script);
    }
    buffer_free(&recording.text);
    free(recording.old_rows);
    buffer_free(&file.text);
    buffer_free(&error);
}
