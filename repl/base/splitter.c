/* Cuts a script into statements and commands; see splitter.h. */
#include "repl/base/splitter.h"

#include <ctype.h>

#include "repl/base/lexeme.h"

void
splitter_feed(Splitter *splitter, const char *lines, size_t length)
{
    Buffer *input = &splitter->input;
    size_t spent = splitter->in_statement ? splitter->start : splitter->scanned;

    if (!input->bytes) {
        splitter->scanned = byte_order_mark_length(lines);
    } else if (spent > 0) {
        memmove(input->bytes, input->bytes + spent, input->length - spent);
        buffer_truncate(input, input->length - spent);
        splitter->scanned -= spent;
        splitter->start = 0;
    }
    buffer_append(input, lines, length);
    if (length == 0 || lines[length - 1] != '\n')
        buffer_put(input, "\n");
}

static bool
emit(Splitter *splitter, PieceKind kind, size_t start, size_t end, ScriptPiece *piece)
{
    const char *text = splitter->input.bytes + start;

    while (end > start && isspace((unsigned char)text[end - start - 1]))
        end--;
    buffer_truncate(&splitter->piece, 0);
    buffer_append(&splitter->piece, text, end - start);
    *piece = (ScriptPiece){
        .kind = kind,
        .text = splitter->piece.bytes,
        .length = end - start,
        .line = kind == PIECE_STATEMENT ? splitter->start_line : splitter->nnewlines + 1,
        .offset = start,
    };
    return true;
}

/* Move to the end of the line, and return where the move began. */
static size_t
skip_line(Splitter *splitter)
{
    size_t start = splitter->scanned;
    const char *bytes = splitter->input.bytes;

    splitter->scanned = (const char *)rawmemchr(bytes + start, '\n') - bytes;
    return start;
}

static bool
emit_command(Splitter *splitter, ScriptPiece *piece)
{
    size_t start = skip_line(splitter);

    emit(splitter, PIECE_COMMAND, start, splitter->scanned, piece);
    /* The statement around it, if any, goes on. */
    memset(splitter->input.bytes + start, ' ', splitter->scanned - start);
    return true;
}

/* sheaf refuses triggers, and must refuse one whole: the statements of its body must not run. */
static bool
semicolon_ends_statement(Splitter *splitter)
{
    Lexeme word = lexeme_first(splitter->input.bytes + splitter->start + splitter->part_start);

    splitter->part_start = splitter->scanned - splitter->start;
    if (splitter->in_trigger) {
        splitter->in_trigger = !(lexeme_is(word, "END") && lexeme_is(lexeme_next(word), ";"));
    } else if (lexeme_is(word, "CREATE")) {
        word = lexeme_next(word);
        if (lexeme_is(word, "TEMP TEMPORARY"))
            word = lexeme_next(word);
        splitter->in_trigger = lexeme_is(word, "TRIGGER");
    }
    return !splitter->in_trigger;
}

/* Take the next byte of a string, name or block comment. A doubled quote closes and reopens. */
static void
scan_enclosed(Splitter *splitter, const char *at)
{
    splitter->scanned++;
    if (*at != splitter->closer || (*at == '*' && at[1] != '/'))
        return;
    splitter->scanned += *at == '*';
    splitter->closer = 0;
}

/* Take the next byte of a statement, and say whether it was the last. */
static bool
scan_statement(Splitter *splitter, char byte)
{
    if (!splitter->in_statement) {
        splitter->in_statement = true;
        splitter->start = splitter->scanned;
        splitter->part_start = 0;
        splitter->start_line = splitter->nnewlines + 1;
    }
    splitter->scanned++;
    if (byte == '\'' || byte == '"' || byte == '`' || byte == '[')
        splitter->closer = byte == '[' ? ']' : byte;
    return byte == ';' && semicolon_ends_statement(splitter);
}

bool
splitter_next(Splitter *splitter, ScriptPiece *piece)
{
    while (splitter->scanned < splitter->input.length) {
        const char *at = splitter->input.bytes + splitter->scanned;

        splitter->nnewlines += *at == '\n';
        if (splitter->closer) {
            scan_enclosed(splitter, at);
        } else if (isspace((unsigned char)*at)) {
            splitter->scanned++;
        } else if (at[0] == '/' && at[1] == '*') {
            splitter->closer = '*';
            splitter->scanned += 2;
        } else if (at[0] == '-' && at[1] == '-') {
            size_t start = skip_line(splitter);

            if (!splitter->in_statement)
                return emit(splitter, PIECE_COMMENT, start, splitter->scanned, piece);
        } else if (splitter->in_statement ? *at == '\\' && at[-1] == '\n'
                                          : *at == '\\' || *at == '.') {
            return emit_command(splitter, piece);
        } else if (scan_statement(splitter, *at)) {
            return splitter_rest(splitter, piece);
        }
    }
    return false;
}

bool
splitter_rest(Splitter *splitter, ScriptPiece *piece)
{
    if (!splitter->in_statement)
        return false;
    splitter->in_statement = splitter->in_trigger = false;
    return emit(splitter, PIECE_STATEMENT, splitter->start, splitter->scanned, piece);
}

void
splitter_free(Splitter *splitter)
{
    buffer_free(&splitter->input);
    buffer_free(&splitter->piece);
    *splitter = (Splitter){0};
}
