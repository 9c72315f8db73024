/* words(text): a row for each word of a text. CONTRIBUTING.md adds this table function. */
#include "storage/source/source.h"

static const SourceColumn COLUMNS[] = {{"word", .types = MAY_BE_TEXT}};

typedef struct WordsCursor {
    SourceCursor cursor;
    uint32_t offset; /* in the text */
} WordsCursor;

static Status
words_bind(const SourceRequest *request, Source *source, Error *err)
{
    if (request->nargs != 1 || request->noptions > 0)
        return FAIL(err, STATUS_ERROR, "words() takes one text");
    source->columns = COLUMNS;
    source->ncolumns = LENGTH_OF(COLUMNS);
    return STATUS_OK;
}

static Status
words_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    WordsCursor *self = (WordsCursor *)cursor;
    Value text = cursor->scan->args[0];
    uint32_t length = text.type == TYPE_TEXT ? text.length : 0;
    String *words = cursor->buffers[0].strings;

    (void)err;
    while (self->offset < length && batch->nrows < cursor->scan->vector_size) {
        const char *word = text.bytes + self->offset;
        const char *space = memchr(word, ' ', length - self->offset);
        uint32_t word_length = space != NULL ? (uint32_t)(space - word) : length - self->offset;

        self->offset += word_length + 1;
        if (word_length == 0)
            continue;
        if (cursor->scan->is_wanted[0])
            words[batch->nrows] = string_make(word, word_length);
        batch->nrows++;
    }
    batch->columns[0] = (Vector){LAYOUT_TEXT, .strings = words};
    cursor->is_done = self->offset >= length;
    return STATUS_OK;
}

const SourceMethods words_source = {
    .name = "words",
    .traits = SOURCE_REPEATABLE,
    .cursor_bytes = sizeof(WordsCursor),
    .bind = words_bind,
    .next = words_next,
};
