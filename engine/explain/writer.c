/* Names and constants are the user's text: no byte of them may end a line or a JSON string. */
#include "engine/explain/writer.h"

#include "storage/value/utf8_strict.h"

#include <inttypes.h>
#include <stdio.h>

static void
add_escaped(Writer *writer, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        unsigned char byte = (unsigned char)*text;
        size_t length = utf8_strict_length(text, (size_t)(end - text));

        if (length == 0)
            buffer_add(&writer->out, "\xEF\xBF\xBD");
        else if (byte < ' ' || byte == 0x7F)
            buffer_printf(&writer->out, writer->json ? "\\u%04x" : "\\x%02x", byte);
        else if (writer->json && (byte == '"' || byte == '\\'))
            buffer_printf(&writer->out, "\\%c", byte);
        else
            buffer_add_bytes(&writer->out, text, length);
        text += MAX(length, 1);
    }
}

static void
add_indent(Writer *writer)
{
    for (uint32_t i = 0; i < writer->indent; i++)
        buffer_add(&writer->out, " ");
}

static void
begin_item(Writer *writer)
{
    if (writer->out.length > 0)
        buffer_add(&writer->out, writer->has_facts ? ",\n" : "\n");
    add_indent(writer);
    writer->has_facts = true;
}

/* False if this format leaves the fact out. */
static bool
begin_fact(Writer *writer, const char *name)
{
    size_t key_length = strcspn(name, "|");
    const char *label = name[key_length] == '|' ? name + key_length + 1 : name;

    if (writer->json && key_length > 0) {
        begin_item(writer);
        buffer_printf(&writer->out, "\"%.*s\": ", (int)key_length, name);
        return true;
    }
    if (writer->json || label[0] == '\0')
        return false;
    if (!writer->has_facts)
        add_indent(writer);
    buffer_printf(&writer->out, "%s%s: ", writer->has_facts ? "  " : "", label);
    writer->has_facts = true;
    return true;
}

static void
add_string(Writer *writer, const char *text)
{
    buffer_add(&writer->out, writer->json ? "\"" : "");
    add_escaped(writer, text);
    buffer_add(&writer->out, writer->json ? "\"" : "");
}

void
writer_text(Writer *writer, const char *name, const char *text)
{
    if (begin_fact(writer, name))
        add_string(writer, text);
}

void
writer_count(Writer *writer, const char *name, uint64_t count)
{
    if (begin_fact(writer, name))
        buffer_printf(&writer->out, "%" PRIu64, count);
}

void
writer_average(Writer *writer, const char *name, uint64_t total, uint64_t count)
{
    if (begin_fact(writer, name))
        buffer_add_average(&writer->out, total, count);
}

void
writer_kilobytes(Writer *writer, const char *name, uint64_t size_bytes)
{
    if (begin_fact(writer, name))
        buffer_printf(&writer->out, "%" PRIu64 "%s", divide_up(size_bytes, KIB),
                      writer->json ? "" : "kB");
}

void
writer_milliseconds(Writer *writer, const char *name, uint64_t duration_ns)
{
    if (begin_fact(writer, name))
        buffer_printf(&writer->out, MILLISECONDS_FORMAT "%s", MILLISECONDS(duration_ns),
                      writer->json ? "" : " ms");
}

void
writer_percent(Writer *writer, const char *name, uint64_t percent)
{
    if (begin_fact(writer, name))
        buffer_printf(&writer->out, "%" PRIu64 "%s", percent, writer->json ? "" : "%");
}

void
writer_flag(Writer *writer, const char *name, bool flag)
{
    if (begin_fact(writer, name))
        buffer_add(&writer->out, flag ? "true" : "false");
}

void
writer_end_line(Writer *writer)
{
    if (writer->json || !writer->has_facts)
        return;
    buffer_add(&writer->out, "\n");
    writer->has_facts = false;
}

void
writer_line(Writer *writer, const char *text)
{
    if (writer->json)
        return;
    writer_end_line(writer);
    add_indent(writer);
    add_escaped(writer, text);
    buffer_add(&writer->out, "\n");
}

void
writer_open(Writer *writer, const char *key, char bracket)
{
    if (!writer->json)
        return;
    if (key == NULL)
        begin_item(writer);
    else
        begin_fact(writer, key);
    buffer_add_bytes(&writer->out, &bracket, 1);
    writer->indent += 2;
    writer->has_facts = false;
}

void
writer_close(Writer *writer, char bracket)
{
    if (!writer->json)
        return;
    writer->indent -= 2;
    writer->has_facts = false;
    begin_item(writer);
    buffer_add_bytes(&writer->out, &bracket, 1);
}

void
writer_item(Writer *writer, const char *text)
{
    begin_item(writer);
    add_string(writer, text);
}

Status
writer_finish(Writer *writer, ExplainLines *result)
{
    ByteBuffer *out = &writer->out;

    writer_end_line(writer);
    *result = (ExplainLines){0};
    if (out->failed || out->length > VALUE_MAX_BYTES)
        return STATUS_NO_MEMORY;
    for (size_t at = 0; at < out->length;) {
        size_t length = writer->json ? out->length : strcspn(out->bytes + at, "\n");

        TRY_APPEND(result->lines, result->nlines, value_text(out->bytes + at, (uint32_t)length),
                   out->memory);
        at += length + 1;
    }
    return STATUS_OK;
}
