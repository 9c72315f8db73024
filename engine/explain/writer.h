/*
 * Writes a plan's facts as PostgreSQL's text or as its JSON, so that each fact is stated once.
 *
 * A name is "JSON key|text label". Without a bar it serves both formats, and an empty side leaves
 * the fact out of that format. In text, facts share a line until writer_end_line().
 *
 * A failed allocation is remembered, and reported by writer_finish().
 */
#pragma once

#include "engine/explain/explain.h"
#include "storage/util/byte_buffer.h"

/* A duration for printf(), whose own decimal point would follow the locale. */
#define MILLISECONDS_FORMAT "%llu.%03llu"
#define MILLISECONDS(ns) \
    (unsigned long long)((ns) / 1000000), (unsigned long long)((ns) / 1000 % 1000)

typedef struct Writer {
    ByteBuffer out;
    bool json;
    uint32_t indent;
    bool has_facts; /* on this line of text, or in this JSON object or array */
} Writer;

void writer_text(Writer *writer, const char *name, const char *text);
void writer_count(Writer *writer, const char *name, uint64_t count);
void writer_average(Writer *writer, const char *name, uint64_t total, uint64_t count);
void writer_kilobytes(Writer *writer, const char *name, uint64_t size_bytes);
void writer_milliseconds(Writer *writer, const char *name, uint64_t duration_ns);
void writer_percent(Writer *writer, const char *name, uint64_t percent);
void writer_flag(Writer *writer, const char *name, bool flag);

/* In text, a line that is not made of facts. */
void writer_line(Writer *writer, const char *text);
void writer_end_line(Writer *writer);

/* In JSON, an object or an array, which has no key inside an array. */
void writer_open(Writer *writer, const char *key, char bracket);
void writer_close(Writer *writer, char bracket);

/* An item of a JSON array. */
void writer_item(Writer *writer, const char *text);

Status writer_finish(Writer *writer, ExplainLines *result);
