/*
 * Writing Parquet on all workers.
 *
 * Each worker gathers the rows of its morsel a column at a time (group.c, plain.c), and when the
 * morsel ends it encodes and compresses them as one row group (chunk.c). Nothing in a row group
 * says where it lies, so all that is done in turn is to append it and to keep its summaries for
 * the footer (footer.c).
 *
 * A filter may leave a morsel only a few rows, and a file of tiny row groups would be slow to read.
 * Such rows are handed over as they are, and whoever writes adds them to a shared group:
 *
 *      morsel      0           1        2        3        4
 *      rows        65,536      900      0        1,200    50,000
 *      row group   0           1 ................1        2
 */
#include "storage/formats/parquet/write/writer.h"

#include "storage/formats/parquet/write/group.h"
#include "storage/formats/signature.h"
#include "storage/value/utf8_strict.h"

#define DEFAULT_GROUP_ROWS (1 << 17)
#define MAX_GROUP_ROWS (1 << 24)

/*
 * A group's values take at most this part of a thread's memory. Their buffers may be twice as
 * large, and the pages as large again.
 */
#define GROUPS_IN_THREAD_BUDGET 12
#define MAX_GROUP_BYTES (64 * MIB)

/* A morsel makes a row group of its own if it has one part in so many of the most rows. */
#define OWN_GROUP_FRACTION 8

typedef struct ParquetTarget {
    const char *path;
    uint32_t ncolumns;
    const SourceColumn *columns;
    PageCodec codec;
    uint32_t group_rows;
} ParquetTarget;

typedef struct ParquetOutput {
    const ParquetTarget *target;
    OutputStream *stream;
    GroupRules rules;

    /* For the thread whose turn it is to write, as is the context that they lie in. */
    WrittenFooter footer;
    GroupBuilder shared;
    ByteBuffer piece;
} ParquetOutput;

/* ---- Binding and opening ---- */

static Status
read_codec(const SourceOption *option, PageCodec *codec, Error *err)
{
    if (value_is_word(option->value, "snappy"))
        *codec = CODEC_SNAPPY;
    else if (value_is_word(option->value, "zstd"))
        *codec = CODEC_ZSTD;
    else if (value_is_word(option->value, "none") || value_is_word(option->value, "uncompressed"))
        *codec = CODEC_UNCOMPRESSED;
    else
        return FAIL_AT(err, option->offset, "COMPRESSION must be zstd, snappy or none");
    return STATUS_OK;
}

static Status
read_option(const SourceOption *option, ParquetTarget *target, Error *err)
{
    Value value = option->value;

    if (source_option_is(option, "format"))
        return STATUS_OK;
    if (source_option_is(option, "compression"))
        return read_codec(option, &target->codec, err);
    if (!source_option_is(option, "row_group_size"))
        return FAIL_AT(err, option->offset,
                       "unknown option %.64s for writing Parquet; there are format, compression "
                       "and row_group_size",
                       option->name);
    if (value.type != TYPE_INTEGER || value.integer < 1 || value.integer > MAX_GROUP_ROWS)
        return FAIL_AT(err, option->offset, "ROW_GROUP_SIZE must be from 1 to %d", MAX_GROUP_ROWS);
    target->group_rows = (uint32_t)value.integer;
    return STATUS_OK;
}

static Status
bind_target(const SourceRequest *request, void **bound, Error *err)
{
    ParquetTarget *target;

    TRY_NEW(target, request->memory);
    *target = (ParquetTarget){request->path, request->ncolumns, request->columns, CODEC_SNAPPY,
                              DEFAULT_GROUP_ROWS};
    *bound = target;
    for (uint32_t i = 0; i < request->noptions; i++)
        TRY(read_option(&request->options[i], target, err));
    for (uint32_t i = 0; i < target->ncolumns; i++) {
        if (!utf8_is_strict(target->columns[i].name, strlen(target->columns[i].name)))
            return FAIL(err, STATUS_ERROR, "the name of column %u is not UTF-8", i + 1);
    }
    if (target->path != NULL && compression_of_name(target->path, &(size_t){0}) != COMPRESSION_NONE)
        return FAIL(err, STATUS_ERROR,
                    "a Parquet file is compressed inside, not as %.300s promises; give the option "
                    "COMPRESSION",
                    target->path);
    return STATUS_OK;
}

static Status
open_output(const void *bound, Cancel cancel, MemoryContext *memory, void **opened, Error *err)
{
    const ParquetTarget *target = bound;
    ParquetOutput *output;
    MemoryContext *own;

    TRY_NEW(output, memory);
    *opened = output;
    output->target = target;
    output->rules = (GroupRules){&output->footer, .max_rows = target->group_rows};
    if (target->codec == CODEC_SNAPPY)
        TRY(snappy_load(&output->rules.snappy, err));
    TRY_ALLOC(own, context_create(memory, CONTEXT_ASET, "Parquet writer"));
    output->piece.memory = own;
    output->footer = (WrittenFooter){
        .ncolumns = target->ncolumns, .codec = target->codec, .summaries.memory = own};
    TRY_NEW_ARRAY(output->footer.columns, target->ncolumns, memory);
    TRY(group_builder_init(&output->shared, &output->rules, false, own));
    TRY(signature_check_target(target->path, "a Parquet file", err));
    TRY(output_open(target->path, cancel, memory, &output->stream, err));
    return output_write(output->stream, PARQUET_MAGIC, PARQUET_MAGIC_BYTES, err);
}

static void
expect_rows(void *writer, const uint32_t *types, size_t thread_bytes)
{
    ParquetOutput *output = writer;

    output->rules.max_bytes = MIN(thread_bytes / GROUPS_IN_THREAD_BUDGET, MAX_GROUP_BYTES);
    for (uint32_t i = 0; i < output->footer.ncolumns; i++)
        written_column_init(&output->footer.columns[i], &output->target->columns[i], types[i]);
}

static bool
widen_types(const void *writer, uint32_t *types)
{
    const ParquetOutput *output = writer;
    bool has_widened = false;

    for (uint32_t i = 0; i < output->footer.ncolumns; i++) {
        if (output->footer.columns[i].has_late_real) {
            types[i] |= MAY_BE_REAL;
            has_widened = true;
        }
    }
    return has_widened && !output_is_direct(output->stream);
}

/* ---- On every worker ---- */

static Status
open_encoder(const void *writer, bool use_kernels, MemoryContext *memory, void **opened)
{
    GroupBuilder *group;

    TRY_NEW(group, memory);
    *opened = group;
    return group_builder_init(group, &((const ParquetOutput *)writer)->rules, use_kernels, memory);
}

/* The piece stays empty until it is sealed. */
static Status
encode_rows(void *encoder, EncodingBatch *rows, ByteBuffer *piece, Error *err)
{
    (void)piece;
    return group_builder_add(encoder, rows, err);
}

static Status
seal_piece(void *encoder, ByteBuffer *piece, Error *err)
{
    GroupBuilder *group = encoder;

    if (group->nrows > group->rules->max_rows / OWN_GROUP_FRACTION ||
        group_builder_bytes(group) > group->rules->max_bytes / 2)
        return group_builder_encode(group, piece, err);
    return group_builder_pack(group, piece);
}

/* ---- In turn ---- */

static Status
write_row_group(ParquetOutput *output, const ByteBuffer *piece, Error *err)
{
    PieceTrailer trailer = piece_trailer(piece);
    WrittenFooter *footer = &output->footer;

    footer->ngroups++;
    footer->nrows += trailer.nrows;
    buffer_add_bytes(&footer->summaries, piece->bytes + trailer.pages_bytes,
                     piece->length - trailer.pages_bytes - sizeof trailer);
    if (footer->summaries.failed)
        return STATUS_NO_MEMORY;
    return output_write(output->stream, piece->bytes, trailer.pages_bytes, err);
}

static Status
write_shared_group(ParquetOutput *output, Error *err)
{
    if (output->shared.nrows == 0)
        return STATUS_OK;
    output->piece.length = 0;
    TRY(group_builder_encode(&output->shared, &output->piece, err));
    return write_row_group(output, &output->piece, err);
}

static Status
write_piece(void *writer, const ByteBuffer *piece, Error *err)
{
    ParquetOutput *output = writer;
    PieceTrailer trailer = piece_trailer(piece);
    bool is_encoded = trailer.pages_bytes > 0;

    if (is_encoded || output->shared.nrows + trailer.nrows > output->rules.max_rows ||
        group_builder_bytes(&output->shared) + piece->length > output->rules.max_bytes)
        TRY(write_shared_group(output, err));
    if (is_encoded)
        return write_row_group(output, piece, err);
    return group_builder_unpack(&output->shared, piece);
}

static Status
commit_output(void *writer, Error *err)
{
    ParquetOutput *output = writer;

    TRY(write_shared_group(output, err));
    TRY(written_footer_write(&output->footer, output->stream, err));
    return output_commit(output->stream, err);
}

const FileWriterMethods parquet_writer = {
    .needs_unique_names = true,
    .makes_row_groups = true,
    .bind = bind_target,
    .open = open_output,
    .expect = expect_rows,
    .open_encoder = open_encoder,
    .encode = encode_rows,
    .seal = seal_piece,
    .write = write_piece,
    .commit = commit_output,
    .widen = widen_types,
};
