/*
 * From objects to rows, in one pass over the text.
 *
 * Every byte is checked, so whether a row is good does not depend on the columns that are wanted.
 * Only their values are converted, and a string without escapes stays where it lies.
 *
 * Most objects have the keys of the one before, in the same order and with the same spaces. So each
 * key remembers the text that followed its value, up to the next colon. If that text comes again,
 * one comparison checks the syntax and finds the next key. Otherwise the key is parsed and hashed.
 * Nested values are expected to repeat in the same way (json_shape.h).
 */
#include "storage/formats/json/rows.h"

#include "storage/formats/json/fault.h"
#include "storage/json/json_read.h"
#include "storage/source/columns.h"

#include <math.h>

/* A batch of many columns has fewer rows, so that its values stay in the cache. */
#define MAX_BATCH_VALUES 16384

/* So many digits always fit in an INTEGER. */
#define MAX_SAFE_DIGITS 18

/* So many keys may have a shape, which takes a few kB. */
#define MAX_SHAPES 32

/*
 * A row is parsed as if its text went on so much further, which lets strings near its end be
 * searched in whole words. It must then turn out to have ended in time.
 */
#define OVERRUN_BYTES 16

_Static_assert(OVERRUN_BYTES + JSON_LITERAL_BYTES <= CHUNK_PADDING_BYTES,
               "a literal is read whole");

/* Two slots stand before those of the keys: for an object's start, and for any unknown key. */
enum { SLOT_START, SLOT_OTHER, SLOT_FIRST_KEY };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define END_OF_OBJECT UINT32_MAX
#define MALFORMED (UINT32_MAX - 1)

static Status
add_key(JsonRows *rows, Value key)
{
    TRY_APPEND(rows->slots, rows->nslots, (JsonSlot){0}, rows->memory);
    return json_keys_add(&rows->keys, key, rows->memory);
}

Status
json_rows_init(JsonRows *rows, const JsonSource *source, const bool *is_wanted, uint32_t max_rows,
               bool use_kernels, MemoryContext *memory)
{
    *rows = (JsonRows){source, memory, .chunk.memory = memory, .keys = source->keys};
    rows->reader.chunk = &rows->chunk;
    rows->expects_repeats = use_kernels;
    rows->nshapes_left = use_kernels ? MAX_SHAPES : 0;
    TRY_ALLOC(rows->texts, context_create(memory, CONTEXT_BUMP, "JSON texts"));
    while (rows->nslots < SLOT_FIRST_KEY + source->keys.count)
        TRY_APPEND(rows->slots, rows->nslots, (JsonSlot){0}, memory);
    for (uint32_t i = 0; is_wanted != NULL && i < source->keys.count; i++) {
        if (is_wanted[i])
            TRY_APPEND(rows->wanted, rows->nwanted, i, memory);
    }
    rows->max_rows = MIN(max_rows, MAX_BATCH_VALUES / MAX(rows->nwanted, 1));
    TRY(vector_buffers_create(&rows->buffers, rows->nwanted, rows->max_rows, memory));
    for (uint32_t i = 0; i < rows->nwanted; i++)
        TRY_NEW_DIRTY(rows->slots[SLOT_FIRST_KEY + rows->wanted[i]].values, rows->max_rows, memory);
    return STATUS_OK;
}

bool
json_rows_claim(JsonRows *rows, Feed *feed)
{
    if (rows->at != NULL)
        return true;
    if (!feed_claim(feed, &rows->reader))
        return false;
    rows->at = rows->line_end = rows->chunk.bytes;
    return true;
}

/* ---- Values ---- */

static Value
text_between(const char *start, const char *end)
{
    return value_text(start, (uint32_t)(end - start));
}

/* A failure is left in `status`, for the end of the row. */
static NO_INLINE Value
rewrite(JsonRows *rows, Value text, size_t (*convert)(const char *from, size_t length, char *to))
{
    char *bytes = context_alloc(rows->texts, text.length);

    if (bytes != NULL)
        return value_text(bytes, (uint32_t)convert(text.bytes, text.length, bytes));
    rows->status = STATUS_NO_MEMORY;
    return text;
}

/* An integer beyond 64 bits stays text, since a REAL would lose some of its digits. */
static ALWAYS_INLINE Value
number_value(const char *start, const char *end)
{
    const char *at = start;
    int64_t integer = 0;

    for (; at < start + MAX_SAFE_DIGITS && ascii_is_digit(*at); at++)
        integer = 10 * integer + (*at - '0');
    if (at == end)
        return value_integer(integer);

    Value number = json_number_value(start, end);

    if (number.type == TYPE_REAL && start + strspn(start, "-0123456789") >= end)
        return text_between(start, end);
    return number;
}

/* JSON has only the first three, but Python writes the others. Returns the word's length, or 0. */
static size_t
read_word(const char *at, Value *value)
{
    static const struct {
        char word[10];
        uint8_t length;
        Value value;
    } WORDS[] = {
        {"null", 4, {.type = TYPE_NULL}},
        {"true", 4, {TYPE_INTEGER, .integer = 1}},
        {"false", 5, {TYPE_INTEGER, .integer = 0}},
        {"NaN", 3, {.type = TYPE_NULL}},
        {"Infinity", 8, {TYPE_REAL, .real = INFINITY}},
        {"-Infinity", 9, {TYPE_REAL, .real = -INFINITY}},
    };

    for (size_t i = 0; i < LENGTH_OF(WORDS); i++) {
        if (*at == WORDS[i].word[0] && memcmp(at, WORDS[i].word, WORDS[i].length) == 0) {
            *value = WORDS[i].value;
            return WORDS[i].length;
        }
    }
    return 0;
}

/*
 * Nested values lose their spaces, so that they do not depend on how a file is laid out. Text that
 * is shorter than a word is judged with the bytes after it, which must exist.
 */
static ALWAYS_INLINE bool
may_have_spaces(Value text)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t last = MAX(text.length, 8) - 8;
    uint64_t found = 0;

    for (size_t i = 0; i < text.length; i += 8) {
        uint64_t word = load_unsigned(text.bytes + MIN(i, last), 8);

        found |= (word - ones * (' ' + 1)) & ~word;
    }
    return (found & ones * 0x80) != 0;
}

static ALWAYS_INLINE bool
skip_nested(JsonRows *rows, JsonSlot *slot, const char **at, const char *end)
{
    if (UNLIKELY(slot->shape == NULL) && rows->nshapes_left > 0) {
        rows->nshapes_left--;
        slot->shape = context_alloc_zero(rows->memory, sizeof(JsonShape));
        if (slot->shape == NULL)
            rows->status = STATUS_NO_MEMORY;
    }
    return slot->shape != NULL ? json_shape_skip(slot->shape, at, end)
                               : json_skip_value(at, end, 1);
}

/* Skip a value, as json_skip_value() does, and convert it unless `value` is NULL. */
static ALWAYS_INLINE bool
read_value(JsonRows *rows, JsonSlot *slot, const char **at, const char *end, Value *value)
{
    const char *start = *at;

    if (*start == '"') {
        bool has_escapes = false;

        if (!json_skip_string(at, end, &has_escapes))
            return false;
        if (value != NULL && has_escapes)
            *value = rewrite(rows, text_between(start + 1, *at - 1), json_unescape);
        else if (value != NULL)
            *value = text_between(start + 1, *at - 1);
        return true;
    }
    if (*start == '{' || *start == '[') {
        const char *stop = start;
        bool is_whole = skip_nested(rows, slot, &stop, end);
        Value text = text_between(start, stop);

        *at = stop;
        if (is_whole && value != NULL)
            *value = may_have_spaces(text) ? rewrite(rows, text, json_remove_spaces) : text;
        return is_whole;
    }
    if (ascii_is_digit(start[*start == '-'])) {
        if (!json_skip_number(at, end))
            return false;
        if (value != NULL)
            *value = number_value(start, *at);
        return true;
    }
    *at += read_word(start, value != NULL ? value : &(Value){0});
    return *at > start;
}

/* ---- Objects ---- */

static bool
is_wanted_key(const JsonRows *rows, uint32_t number)
{
    return number != JSON_NO_KEY && rows->slots[SLOT_FIRST_KEY + number].values != NULL;
}

static uint32_t
find_slot(JsonRows *rows, Value key, const char *at)
{
    JsonKeyMatch match = json_keys_find(&rows->keys, key);

    if (is_wanted_key(rows, match.namesake) && !is_wanted_key(rows, match.key))
        json_notice_loss(rows, at, key, JSON_KEY_IN_OTHER_CASE);
    if (match.key != JSON_NO_KEY)
        return SLOT_FIRST_KEY + match.key;

    /* One key more than the limit is kept, which shows the caller that there are too many. */
    if (rows->adds_keys && rows->keys.count <= SOURCE_MAX_COLUMNS && rows->status == STATUS_OK)
        rows->status = add_key(rows, key);
    if (rows->source->declared != NULL)
        json_notice_loss(rows, at, key, JSON_KEY_WITHOUT_COLUMN);
    rows->has_other_key = true;
    return SLOT_OTHER;
}

/* Go from the end of one value, or from the brace, past the next colon. Returns the key's slot. */
static NO_INLINE uint32_t
read_key(JsonRows *rows, const char **at, const char *end, uint32_t last)
{
    const char *lead = *at;
    bool has_escapes = false;

    *at = json_skip_spaces(last == SLOT_START ? lead + 1 : lead, end);
    if (**at == '}') {
        ++*at;
        return END_OF_OBJECT;
    }
    if (last != SLOT_START && **at != ',')
        return MALFORMED;
    if (last != SLOT_START)
        *at = json_skip_spaces(*at + 1, end);

    const char *quote = *at;

    if (quote >= end || *quote != '"' || !json_skip_string(at, end, &has_escapes))
        return MALFORMED;

    Value key = text_between(quote + 1, *at - 1);

    *at = json_skip_spaces(*at, end);
    if (**at != ':')
        return MALFORMED;

    uint32_t next = find_slot(rows, has_escapes ? rewrite(rows, key, json_unescape) : key, quote);

    ++*at;
    if (rows->expects_repeats && next != SLOT_OTHER &&
        json_literal_set(&rows->slots[last].lead, lead, *at))
        rows->slots[last].next = next;
    return next;
}

/* `*position` is on the opening brace. It moves past the closing one, or else to the fault. */
static NO_INLINE bool
read_object(JsonRows *rows, const char **position, const char *end)
{
    const char *at = *position;
    uint32_t slot = SLOT_START;

    while (*at != '}') {
        if (LIKELY(json_literal_matches(&rows->slots[slot].lead, at))) {
            at += rows->slots[slot].lead.length;
            slot = rows->slots[slot].next;
        } else {
            *position = at;
            slot = read_key(rows, position, end, slot);
            if (slot == END_OF_OBJECT || slot == MALFORMED)
                return slot == END_OF_OBJECT;
            at = *position;
        }
        at = json_skip_spaces(at, end);

        Value *values = rows->slots[slot].values;
        Value *value = values != NULL ? &values[rows->nrows] : NULL;

        if (UNLIKELY(value != NULL && value->type != TYPE_NULL))
            json_notice_loss(rows, at, rows->keys.texts[slot - SLOT_FIRST_KEY], JSON_KEY_REPEATED);
        if (at >= end || !read_value(rows, &rows->slots[slot], &at, end, value) || at > end) {
            *position = at;
            return false;
        }
    }
    *position = at + 1;
    return true;
}

/* ---- Rows ---- */

static ALWAYS_INLINE Value *
wanted_values(const JsonRows *rows, uint32_t index)
{
    return rows->slots[SLOT_FIRST_KEY + rows->wanted[index]].values;
}

/* An object must be followed by what its form allows. */
static ALWAYS_INLINE bool
skip_row_end(JsonForm form, const char **at, const char *limit)
{
    if (form == JSON_FORM_SEQUENCE)
        return true;
    *at = json_skip_spaces(*at, limit);

    /* Two objects share a line where cat has joined a file that lacked its last line break. */
    if (form == JSON_FORM_LINES)
        return *at == limit || **at == '{';
    if (**at != ',')
        return **at == ']';
    ++*at;
    return true;
}

static bool
has_required_values(const JsonRows *rows, JsonFault *fault)
{
    for (uint32_t i = 0; i < rows->nwanted; i++) {
        const SourceColumn *column = &rows->source->declared[rows->wanted[i]];

        if (!(column->types & MAY_BE_NULL) &&
            wanted_values(rows, i)[rows->nrows].type == TYPE_NULL) {
            fault->null_column = column->name;
            fault->at = fault->start;
            return false;
        }
    }
    return true;
}

/* Read the row that starts at `fault->start`, and leave `fault->at` after it or at its fault. */
static ALWAYS_INLINE bool
read_row(JsonRows *rows, JsonForm form, JsonFault *fault)
{
    const char *end = fault->limit + OVERRUN_BYTES;

    for (uint32_t i = 0; i < rows->nwanted; i++)
        wanted_values(rows, i)[rows->nrows].type = TYPE_NULL;
    rows->has_other_key = false;
    if (*fault->at != '{' || !read_object(rows, &fault->at, end) || fault->at > fault->limit ||
        !skip_row_end(form, &fault->at, fault->limit))
        return false;
    if (rows->has_other_key && rows->collects_keys) {
        rows->adds_keys = true;
        read_object(rows, &(const char *){fault->start}, end);
        rows->adds_keys = false;
    }
    return rows->source->declared == NULL || has_required_values(rows, fault);
}

/* Fail at a bad row, or count it and go on after it. */
static NO_INLINE Status
reject_row(JsonRows *rows, JsonFault fault, Error *err)
{
    const JsonSplitter *file = (const JsonSplitter *)rows->reader.file;
    const char *end = rows->chunk.bytes + rows->chunk.length;
    RejectedRows *rejected = &rows->rejected;

    /* Files that cat has joined each bring their own mark. */
    if (strncmp(fault.start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        rows->at = fault.start + strlen(BYTE_ORDER_MARK);
        return STATUS_OK;
    }
    if (!rows->source->ignore_errors)
        return json_fail(rows, fault, err);
    if (rejected->nrows++ == 0)
        (void)json_fail(rows, fault, &rejected->first);
    rows->at = json_record_end(file, fault.start, end);
    rejected->nlines += 1 + json_count_lines(fault.start, (rows->at != NULL ? rows->at : end) - 1);
    return STATUS_OK;
}

/*
 * Move `*at` from an array's end into the array that follows, as in files that cat has joined, or
 * make it NULL if nothing does. If something else follows, it stays on the closing bracket.
 */
static void
leave_array(const char **at, const char *end)
{
    while (**at == ']') {
        const char *next = json_skip_spaces(*at + 1, end);

        if (next == end)
            *at = NULL;
        if (*next != '[')
            return;
        *at = json_skip_spaces(next + 1, end);
    }
}

static Status
read_rows(JsonRows *rows, Error *err)
{
    JsonForm form = ((const JsonSplitter *)rows->reader.file)->form;
    const char *end = rows->chunk.bytes + rows->chunk.length;
    bool must_close_array = form == JSON_FORM_ARRAY && rows->chunk.ends_text;

    while (rows->at != NULL && rows->nrows < rows->max_rows && rows->status == STATUS_OK) {
        const char *start = json_skip_spaces(rows->at, end);

        if (form == JSON_FORM_ARRAY && *start == ']')
            leave_array(&start, end);
        if (start == NULL || (start == end && !must_close_array)) {
            rows->at = NULL;
            break;
        }
        if (form == JSON_FORM_LINES && rows->line_end <= start)
            rows->line_end = memchr(start, '\n', (size_t)(end - start));

        JsonFault fault = {start, start, .limit = form == JSON_FORM_LINES ? rows->line_end : end};

        if (LIKELY(read_row(rows, form, &fault))) {
            rows->at = fault.at;
            rows->nrows++;
        } else {
            TRY(reject_row(rows, fault, err));
        }
    }
    return rows->status;
}

Status
json_rows_next(JsonRows *rows, Batch *batch, Error *err)
{
    context_reset(rows->texts);
    rows->nrows = 0;
    TRY(read_rows(rows, err));
    for (uint32_t i = 0; i < rows->nwanted; i++)
        batch->columns[rows->wanted[i]] =
            vector_from_values(wanted_values(rows, i), rows->nrows, &rows->buffers[i]);
    return STATUS_OK;
}
