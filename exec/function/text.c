/* Functions that measure, cut, search and join text. Case is ASCII's alone, as in SQLite. */
#include "exec/function/builder.h"
#include "exec/function/match.h"
#include "exec/kernel/characters.h"
#include "storage/rows/row_layout.h"
#include "storage/value/ascii.h"
#include "storage/value/utf8.h"

#define SHORT_TEXT_BYTES 256
#define MAX_INTEGER_TEXT_BYTES 20

enum { TRIM_LEFT = 1, TRIM_RIGHT = 2 };
enum { CASE_LOWER, CASE_UPPER };
enum { SEPARATOR_NONE, SEPARATOR_FIRST };

static Status
call_length(FunctionCall *call, Value *result)
{
    Value value = call->args[0];

    *result = value_integer(value.type == TYPE_BLOB ? value.length : count_characters(value));
    return STATUS_OK;
}

static Vector
result_like(const Vector *first, Layout layout, uint32_t nrows, VectorBuffer *buffer)
{
    return (Vector){.layout = layout,
                    .data = buffer->data,
                    .nulls = first->nulls ? memcpy(buffer->nulls, first->nulls, nrows) : NULL};
}

static bool
length_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
              Vector *result)
{
    (void)call;
    if (args->layout != LAYOUT_TEXT)
        return false;
    count_characters_of_each(args->strings, nrows, buffer->integers);
    *result = result_like(args, LAYOUT_INTEGER, nrows, buffer);
    return true;
}

static Status
call_octet_length(FunctionCall *call, Value *result)
{
    *result = value_integer(call->args[0].length);
    return STATUS_OK;
}

/* Positions count from 1, or from the end if negative; a negative count takes what lies before. */
static Value
substring(Value whole, int64_t position, int64_t count)
{
    bool is_blob = whole.type == TYPE_BLOB;
    const char *start, *end;
    int64_t skipped = position > 0 ? position - 1 : 0;

    if (position < 0) {
        skipped = position + (is_blob ? whole.length : count_characters(whole));
        if (skipped < 0)
            count = count < 0 ? 0 : MAX(count + skipped, 0);
        skipped = MAX(skipped, 0);
    } else if (position == 0 && count > 0) {
        count--;
    }
    if (count < 0) {
        count = count < -skipped ? skipped : -count;
        skipped -= count;
    }
    start = whole.bytes + MIN(skipped, whole.length);
    end = start + MIN(count, whole.bytes + whole.length - start);
    if (!is_blob && !utf8_is_plain(whole.bytes, (size_t)(end - whole.bytes))) {
        end = text_end(whole);
        start = utf8_advance(whole.bytes, end, (uint64_t)skipped);
        end = utf8_advance(start, end, (uint64_t)count);
    }
    return (Value){.type = whole.type, .length = (uint32_t)(end - start), .bytes = start};
}

/* In SQLite substr(x'', 1) is NULL. */
static Status
call_substr(FunctionCall *call, Value *result)
{
    int64_t count = call->nargs > 2 ? value_to_integer(call->args[2]) : VALUE_MAX_BYTES;

    if (call->args[0].type == TYPE_TEXT || call->args[0].length > 0)
        *result = substring(call->args[0], value_to_integer(call->args[1]), count);
    return STATUS_OK;
}

/* A row without text needs no number, so those that were computed from the text may be NULL. */
static bool
has_integers_for(const Vector *numbers, const Vector *texts, uint32_t nrows)
{
    if (numbers->layout != LAYOUT_INTEGER)
        return false;
    for (uint32_t i = 0; numbers->nulls != NULL && i < nrows; i++) {
        if (numbers->nulls[vector_entry(numbers, i)] && (texts->nulls == NULL || !texts->nulls[i]))
            return false;
    }
    return true;
}

static bool
substr_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
              Vector *result)
{
    const Vector positions = args[1], counts = args[call->nargs - 1];

    if (args->layout != LAYOUT_TEXT || args->shape != SHAPE_FLAT ||
        !has_integers_for(&positions, args, nrows) || !has_integers_for(&counts, args, nrows))
        return false;
    for (uint32_t i = 0; i < nrows; i++) {
        const String *whole = &args->strings[i];
        int64_t position = positions.integers[vector_entry(&positions, i)];
        int64_t count =
            call->nargs > 2 ? counts.integers[vector_entry(&counts, i)] : VALUE_MAX_BYTES;
        Value part;

        /* The first four bytes lie in the String itself. */
        if (position == 1 && count >= 0 && count <= 4 && whole->length >= 4 &&
            utf8_is_plain(whole->prefix, 4)) {
            buffer->strings[i] = string_make(whole->prefix, (uint32_t)count);
            continue;
        }
        part = substring(value_text(string_bytes(whole), whole->length), position, count);
        buffer->strings[i] = string_make(part.bytes, part.length);
    }
    *result = result_like(args, LAYOUT_TEXT, nrows, buffer);
    return true;
}

/* Where `part` first occurs, or NULL. memmem() is linear, but slow to start on short text. */
static const char *
find_part(const char *at, const char *end, Value part)
{
    if (end - at > SHORT_TEXT_BYTES || part.length == 0)
        return memmem(at, (size_t)(end - at), part.bytes, part.length);
    /* Eight places at a time: a zero byte shows where the first and the last byte both fit. */
    for (; end - at >= part.length + 7; at += 8) {
        uint64_t misfits = (load_unsigned(at, 8) ^ (uint8_t)part.bytes[0] * EVERY_BYTE) |
                           (load_unsigned(at + part.length - 1, 8) ^
                            (uint8_t)part.bytes[part.length - 1] * EVERY_BYTE);

        for (uint64_t fits = (misfits - EVERY_BYTE) & ~misfits & EVERY_BYTE << 7; fits != 0;
             fits &= fits - 1) {
            if (memcmp(at + __builtin_ctzll(fits) / 8, part.bytes, part.length) == 0)
                return at + __builtin_ctzll(fits) / 8;
        }
    }
    for (; end - at >= part.length; at++) {
        if (*at == part.bytes[0] && memcmp(at, part.bytes, part.length) == 0)
            return at;
    }
    return NULL;
}

static int64_t
find_position(Value whole, Value part)
{
    bool counts_bytes = whole.type == TYPE_BLOB && part.type == TYPE_BLOB;
    const char *end = whole.bytes + whole.length;
    const char *found = find_part(whole.bytes, end, part);
    int64_t position = 1;

    while (!counts_bytes && found != NULL && found > whole.bytes && utf8_is_continuation(*found))
        found = find_part(found + 1, end, part);
    if (found == NULL)
        return 0;
    if (counts_bytes || utf8_is_plain(whole.bytes, (size_t)(found - whole.bytes)))
        return found - whole.bytes + 1;
    for (const char *at = whole.bytes; at < found; at++)
        position += !utf8_is_continuation(at[1]);
    return position;
}

static Status
call_instr(FunctionCall *call, Value *result)
{
    *result = value_integer(find_position(call->args[0], call->args[1]));
    return STATUS_OK;
}

static bool
instr_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
             Vector *result)
{
    Value part = vector_value(&args[1], 0);

    (void)call;
    if (args->layout != LAYOUT_TEXT || args[1].shape != SHAPE_CONSTANT || part.type != TYPE_TEXT)
        return false;
    for (uint32_t i = 0; i < nrows; i++)
        buffer->integers[i] = find_position(
            value_text(string_bytes(&args->strings[i]), args->strings[i].length), part);
    *result = result_like(args, LAYOUT_INTEGER, nrows, buffer);
    return true;
}

/* With nothing to look for, the replacement may even be NULL. */
static Status
call_replace(FunctionCall *call, Value *result)
{
    Value whole = call->args[0], old = call->args[1], replacement = call->args[2];
    const char *at, *end, *found;
    Builder builder;

    if (whole.type == TYPE_NULL || old.type == TYPE_NULL)
        return STATUS_OK;
    if (old.length == 0 || old.bytes[0] == '\0') {
        *result = value_text(whole.bytes, whole.length);
        return STATUS_OK;
    }
    if (replacement.type == TYPE_NULL)
        return STATUS_OK;
    builder_init(&builder, call);
    at = whole.bytes;
    end = at + whole.length;
    while ((found = find_part(at, end, old)) != NULL) {
        builder_append(&builder, at, (size_t)(found - at));
        builder_append(&builder, replacement.bytes, replacement.length);
        at = found + old.length;
    }
    builder_append(&builder, at, (size_t)(end - at));
    return builder_finish(&builder, TYPE_TEXT, result);
}

/* The length of a character of `set` that the text starts or ends with, or 0. */
static uint32_t
trimmable_length(Value text, const char *set, const char *set_end, int side)
{
    while (set < set_end) {
        uint32_t length = (uint32_t)(utf8_skip(set, set_end) - set);

        if (length <= text.length) {
            const char *edge = side == TRIM_LEFT ? text.bytes : text.bytes + text.length - length;

            if (*edge == *set && memcmp(edge, set, length) == 0)
                return length;
        }
        set += length;
    }
    return 0;
}

static Status
call_trim(FunctionCall *call, Value *result)
{
    Value text = call->args[0], set = call->nargs > 1 ? call->args[1] : value_text(" ", 1);
    const char *set_end = text_end(set);
    MatchWork work = {call->query, call->err, 0, STATUS_OK};

    for (int side = TRIM_LEFT; side <= TRIM_RIGHT; side++) {
        for (uint32_t length = call->function->variant & side; length > 0;) {
            length = trimmable_length(text, set.bytes, set_end, side);
            text.bytes += side == TRIM_LEFT ? length : 0;
            text.length -= length;
            if (!match_count_steps(&work, set.length))
                return work.status;
        }
    }
    *result = value_text(text.bytes, text.length);
    return STATUS_OK;
}

/* Of the 26 letters from `first` on. */
static void
flip_case(char *restrict to, const char *restrict from, size_t length, char first)
{
    for (size_t i = 0; i < length; i++)
        to[i] = (char)(from[i] ^ ((uint8_t)(from[i] - first) < 26 ? 0x20 : 0));
}

static Status
call_change_case(FunctionCall *call, Value *result)
{
    Value text = call->args[0];
    char first = call->function->variant == CASE_UPPER ? 'a' : 'A';
    char *bytes;

    TRY(function_allocate(call, TYPE_TEXT, text.length, &bytes, result));
    flip_case(bytes, text.bytes, text.length, first);
    return STATUS_OK;
}

static Status
call_concatenate(FunctionCall *call, Value *result)
{
    NumberText rooms[2];
    Value a = value_to_text(call->args[0], &rooms[0]), b = value_to_text(call->args[1], &rooms[1]);
    char *bytes;

    TRY(function_allocate(call, TYPE_TEXT, (uint64_t)a.length + b.length, &bytes, result));
    memcpy(mempcpy(bytes, a.bytes, a.length), b.bytes, b.length);
    return STATUS_OK;
}

/* A bound on the text of all rows; SIZE_MAX unless they are TEXT or integers. */
static size_t
bound_text_bytes(const Vector *vector, uint32_t nrows)
{
    size_t total = 0;

    if (vector->layout != LAYOUT_TEXT)
        return vector->layout == LAYOUT_INTEGER ? (size_t)nrows * MAX_INTEGER_TEXT_BYTES : SIZE_MAX;
    for (uint32_t i = 0, step = vector->shape == SHAPE_FLAT; i < nrows; i++)
        total += vector->strings[i * step].length;
    return total;
}

static ALWAYS_INLINE char *
append_text(char *to, const Vector *vector, uint32_t entry)
{
    const String *string;
    NumberText room;

    if (vector->layout == LAYOUT_INTEGER) {
        uint32_t length = number_format_integer(vector->integers[entry], &room);

        return (char *)memcpy(to, room.bytes, MAX_INTEGER_TEXT_BYTES) + length;
    }
    string = &vector->strings[entry];
    row_copy((uint8_t *)to, (const uint8_t *)string_bytes(string), string->length);
    return to + string->length;
}

/* The Strings are made in a second pass, since reading bytes that were just copied would stall. */
static bool
concatenate_kernel(const Vector *args, uint32_t nrows, MemoryContext *memory, VectorBuffer *buffer,
                   Vector *result)
{
    const Vector a = args[0], b = args[1];
    size_t a_bytes = bound_text_bytes(&a, nrows), b_bytes = bound_text_bytes(&b, nrows);
    uint32_t a_step = a.shape == SHAPE_FLAT, b_step = b.shape == SHAPE_FLAT,
             *lengths = buffer->codes;
    char *first, *at;

    if (MAX(a_bytes, b_bytes) > (size_t)nrows * SHORT_TEXT_BYTES)
        return false;
    at = first = context_alloc(memory, a_bytes + b_bytes);
    if (first == NULL)
        return false;
    for (uint32_t i = 0; i < nrows; i++) {
        char *end = append_text(append_text(at, &a, i * a_step), &b, i * b_step);

        buffer->nulls[i] =
            (a.nulls != NULL && a.nulls[i * a_step]) | (b.nulls != NULL && b.nulls[i * b_step]);
        lengths[i] = buffer->nulls[i] ? 0 : (uint32_t)(end - at);
        at += lengths[i];
    }
    for (uint32_t i = 0; i < nrows; first += lengths[i++])
        buffer->strings[i] = string_make(first, lengths[i]);
    *result = (Vector){LAYOUT_TEXT, .data = buffer->data,
                       .nulls = a.nulls != NULL || b.nulls != NULL ? buffer->nulls : NULL};
    return true;
}

/* concat() and concat_ws() skip NULLs. */
static Status
call_concat(FunctionCall *call, Value *result)
{
    bool separates = call->function->variant == SEPARATOR_FIRST, started = false;
    Builder builder;

    if (separates && call->args[0].type == TYPE_NULL)
        return STATUS_OK;
    builder_init(&builder, call);
    for (uint32_t i = separates; i < call->nargs; i++) {
        NumberText room;
        Value text = value_to_text(call->args[i], &room);

        if (text.type == TYPE_NULL)
            continue;
        if (separates && started)
            builder_append(&builder, call->args[0].bytes, call->args[0].length);
        builder_append(&builder, text.bytes, text.length);
        started = true;
    }
    return builder_finish(&builder, TYPE_TEXT, result);
}

const ScalarFunction text_functions[] = {
    {"||", 2, 2, MAY_BE_TEXT, .call = call_concatenate, .bound = BOUND_JOINED,
     .text_kernel = concatenate_kernel},
    {"length", 1, 1, MAY_BE_INTEGER, .call = call_length, .text_args = 1, .bound = BOUND_POSITION,
     .kernel = length_kernel},
    {"octet_length", 1, 1, MAY_BE_INTEGER, .call = call_octet_length, .text_args = 1,
     .bound = BOUND_POSITION},
    {"substr", 2, 3, MAY_BE_STRING | MAY_BE_NULL, .call = call_substr, .text_args = 1,
     .bound = BOUND_PART, .kernel = substr_kernel},
    {"substring", 2, 3, MAY_BE_STRING | MAY_BE_NULL, .call = call_substr, .text_args = 1,
     .bound = BOUND_PART, .kernel = substr_kernel},
    {"instr", 2, 2, MAY_BE_INTEGER, .call = call_instr, .text_args = 3, .bound = BOUND_POSITION,
     .kernel = instr_kernel},
    {"replace", 3, 3, MAY_BE_TEXT | MAY_BE_NULL, .call = call_replace, .takes_null = true,
     .text_args = 7},
    {"trim", 1, 2, MAY_BE_TEXT, .call = call_trim, .text_args = 3, .bound = BOUND_PART,
     .variant = TRIM_LEFT | TRIM_RIGHT},
    {"ltrim", 1, 2, MAY_BE_TEXT, .call = call_trim, .text_args = 3, .bound = BOUND_PART,
     .variant = TRIM_LEFT},
    {"rtrim", 1, 2, MAY_BE_TEXT, .call = call_trim, .text_args = 3, .bound = BOUND_PART,
     .variant = TRIM_RIGHT},
    {"lower", 1, 1, MAY_BE_TEXT, .call = call_change_case, .text_args = 1, .bound = BOUND_PART,
     .variant = CASE_LOWER},
    {"upper", 1, 1, MAY_BE_TEXT, .call = call_change_case, .text_args = 1, .bound = BOUND_PART,
     .variant = CASE_UPPER},
    {"concat", 1, ANY_ARGUMENT_COUNT, MAY_BE_TEXT, .call = call_concat, .takes_null = true,
     .bound = BOUND_JOINED, .variant = SEPARATOR_NONE},
    {"concat_ws", 2, ANY_ARGUMENT_COUNT, MAY_BE_TEXT | MAY_BE_NULL, .call = call_concat,
     .takes_null = true, .text_args = 1, .variant = SEPARATOR_FIRST},
    {0},
};
