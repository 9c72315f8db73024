/*
 * A file format, as FROM 'file', read_x(), COPY FROM and COPY TO see it. Each is one folder here,
 * which nothing else includes, and one line in exec/source/registry.c.
 */
#pragma once

#include "storage/source/source.h"
#include "storage/util/byte_buffer.h"

static inline bool
value_is_word(Value value, const char *word)
{
    return value.type == TYPE_TEXT && ascii_is_word(value.bytes, value.length, word);
}

static inline bool
source_option_is(const SourceOption *option, const char *name)
{
    return ascii_is_word(option->name, strlen(option->name), name);
}

static inline Status
source_option_switch(const SourceOption *option, bool *is_on, Error *err)
{
    if (source_option_boolean(option->value, is_on))
        return STATUS_OK;
    return FAIL_AT(err, option->offset, "the option %s must be true or false", option->name);
}

/* A batch on its way into pieces of a file. encode() may change all but `batch`. */
typedef struct EncodingBatch {
    const Batch *batch;
    bool starts_file; /* no row comes before it; only in a file without rows is it empty */
    uint32_t row;     /* the first that is not wholly encoded */
    uint32_t column;  /* where to go on in that row, if the format stops inside rows */
} EncodingBatch;

/*
 * A file is written as a series of pieces, which threads make side by side and write in order
 * (exec/copy/file_sink.c). A file that is not committed goes with the memory of open().
 *
 *   bind          When the statement is prepared. Checks the options.
 *   open          Once a run. The writer does not change from then on, except in write and commit.
 *   expect        Optional. Right after open(): for each column the TypeSet that one type must
 *                 hold, or 0 if only the values can tell; and a thread's part of memory_limit.
 *   open_encoder  On each thread that has rows.
 *   encode        Adds rows to a piece. If it stops before the batch's end, because the piece is
 *                 full, it is called again with an empty one, which it grows if it must.
 *   seal          Makes the piece's bytes final, as by compressing them.
 *   write         For each piece in the order of the rows, on any thread but one at a time.
 *   commit        When all are written.
 *   widen         Optional. After a failure: adds to those TypeSets, and returns true if writing
 *                 the file again with them could succeed.
 */
typedef struct FileWriterMethods {
    bool needs_unique_names; /* so a second column a is called a:1, as in CREATE TABLE AS */
    bool makes_row_groups; /* of the morsels, so those of a file should be as large as in a load */

    Status (*bind)(const SourceRequest *request, void **target, Error *err);
    Status (*open)(const void *target, Cancel cancel, MemoryContext *memory, void **writer,
                   Error *err);
    void (*expect)(void *writer, const uint32_t *types, size_t thread_bytes);
    Status (*open_encoder)(const void *writer, bool use_kernels, MemoryContext *memory,
                           void **encoder);
    Status (*encode)(void *encoder, EncodingBatch *rows, ByteBuffer *piece, Error *err);
    Status (*seal)(void *encoder, ByteBuffer *piece, Error *err);
    Status (*write)(void *writer, const ByteBuffer *piece, Error *err);
    Status (*commit)(void *writer, Error *err);
    bool (*widen)(const void *writer, uint32_t *types);
} FileWriterMethods;

typedef struct FileFormat {
    const char *name; /* as the option FORMAT spells it */
    const char *extensions[4];
    const char *magic; /* the bytes that such a file starts with; or NULL */
    const SourceMethods *source;
    const FileWriterMethods *writer; /* or NULL */
} FileFormat;
