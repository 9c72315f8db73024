/*
 * --record: writes a statement's rows above it. All else in the script stays byte for byte, and the
 * file is replaced in one step, so that a crash or a full disk leaves the old one.
 */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "repl/base/lexeme.h"
#include "repl/runner/script.h"

void
recording_note_old_row(Recording *recording, const ScriptPiece *directive)
{
    recording->old_rows = must_grow(recording->old_rows, recording->nold_rows, &recording->capacity,
                                    sizeof(ByteSpan));
    recording->old_rows[recording->nold_rows++] =
        (ByteSpan){directive->offset, directive->offset + directive->length};
}

/* Copy the old text up to `start`, and pass over what lies from there to `end`. */
static void
copy_up_to(ScriptFile *file, size_t start, size_t end)
{
    Recording *recording = file->recording;

    buffer_append(&recording->text, file->text.bytes + recording->ncopied,
                  start - recording->ncopied);
    recording->ncopied = end;
}

/* Where the blanks before `offset` start, and whether a line starts there too. */
static size_t
indent_start(const ScriptFile *file, size_t offset, bool *starts_line)
{
    const char *text = file->text.bytes;
    size_t first = byte_order_mark_length(text);

    while (offset > first && (text[offset - 1] == ' ' || text[offset - 1] == '\t'))
        offset--;
    *starts_line = offset == first || text[offset - 1] == '\n';
    return offset;
}

static void
drop_directive(ScriptFile *file, ByteSpan directive)
{
    bool starts_line;
    size_t start = indent_start(file, directive.start, &starts_line);
    size_t rest_of_line = strcspn(file->text.bytes + directive.end, "\n") + 1;

    copy_up_to(file, start, directive.end + (starts_line ? rest_of_line : 0));
}

/* Write whole lines above the statement, with its indent and with the file's kind of line break. */
static void
insert_lines(ScriptFile *file, const ScriptPiece *statement, const char *lines)
{
    Buffer *out = &file->recording->text;
    const char *line_break = strstr(file->text.bytes, "\r\n") ? "\r\n" : "\n";
    bool starts_line;
    size_t start = indent_start(file, statement->offset, &starts_line);
    size_t indent = starts_line ? statement->offset - start : 0;

    copy_up_to(file, start, statement->offset - indent);
    if (!starts_line)
        buffer_put(out, line_break);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        buffer_append(out, file->text.bytes + start, indent);
        buffer_append(out, lines, end - lines);
        buffer_put(out, line_break);
    }
}

static bool
leaves_order_open(const char *sql)
{
    Lexeme verb = lexeme_first(sql);

    return lexeme_is(verb, "SELECT WITH") && lexeme_find_beside(verb, "ORDER").kind == LEXEME_END;
}

void
record_rows(TestScript *script, const ScriptPiece *statement, const Answer *answer)
{
    ScriptFile *file = script->file;
    Recording *recording = file->recording;
    ExpectedRows *rows = &script->next.rows;
    Buffer directives = {0}, portable = {0};

    if (!file->is_typed)
        buffer_put(&directives, "-- @typed\n");
    file->is_typed = true;

    /* Whoever wrote several rows without @unordered has chosen to test their order. */
    if (answer->nrows > 1 && rows->count <= 1 && !rows->is_unordered &&
        leaves_order_open(statement->text)) {
        buffer_put(&directives, "-- @unordered\n");
        rows->is_unordered = true;
    }
    rows->is_given = rows->is_typed = true;
    buffer_truncate(&rows->lines, 0);
    rows_spell(answer, &rows->lines);
    for (const char *line = buffer_text(&rows->lines), *end; (end = strchr(line, '\n'));
         line = end + 1)
        buffer_printf(&directives, "-- @row %.*s\n", (int)(end - line), line);
    if (answer->nrows == 0)
        buffer_put(&directives, "-- @empty\n");
    buffer_put_replaced(&portable, buffer_text(&directives), script->scratch.bytes, SCRATCH_MARK);

    for (size_t i = 0; i < recording->nold_rows; i++)
        drop_directive(file, recording->old_rows[i]);
    insert_lines(file, statement, portable.bytes);
    recording->nresults++;
    buffer_free(&directives);
    buffer_free(&portable);
}

/* Give the file new contents and keep its mode. On failure errno says why. */
static bool
replace_file(const char *path, const Buffer *contents)
{
    struct stat facts;
    Buffer temporary = {0};

    if (stat(path, &facts) != 0 || access(path, W_OK) != 0)
        return false;
    buffer_printf(&temporary, "%s.XXXXXX", path);

    int file = mkstemp(temporary.bytes);
    bool is_replaced = file >= 0 && dprintf(file, "%s", contents->bytes) >= 0 &&
                       fchmod(file, facts.st_mode) == 0 && fsync(file) == 0 &&
                       rename(temporary.bytes, path) == 0;
    int error = errno;

    if (file >= 0)
        close(file);
    if (file >= 0 && !is_replaced)
        unlink(temporary.bytes);
    buffer_free(&temporary);
    errno = error;
    return is_replaced;
}

/* Whether the file is still the text that was run, and so neither compressed nor edited since. */
static bool
is_as_it_was_read(const ScriptFile *file)
{
    FILE *stream = fopen(file->path, "re");
    Buffer now = {0};
    bool is_same =
        stream && buffer_read(&now, stream) && strcmp(buffer_text(&now), file->text.bytes) == 0;

    if (stream)
        fclose(stream);
    buffer_free(&now);
    return is_same;
}

void
record_finish(TestScript *script)
{
    ScriptFile *file = script->file;
    Recording *recording = file->recording;
    char target[PATH_MAX]; /* a link stays a link */

    if (recording->nresults == 0)
        return;
    copy_up_to(file, file->text.length, file->text.length);
    job_note(script->job, 0, "", "");

    /* After a failed INSERT, say, the answers are wrong, and must not replace the user's rows. */
    if (script->job->state->tally.nfailed > 0)
        script_fail(script, "nothing is recorded until the other failures are mended");
    else if (!is_as_it_was_read(file))
        script_fail(script, "cannot record: the file is compressed, or has changed meanwhile");
    else if (!realpath(file->path, target) || !replace_file(target, &recording->text))
        script_fail(script, "cannot record: %s", strerror(errno));
    else
        script->job->state->tally.nrecorded = recording->nresults;
}
