/* Writing rows as CSV, quoted so that none of the reader's guesses can misread them. */
#pragma once

#include "storage/formats/csv/csv.h"
#include "storage/formats/format.h"

typedef struct CsvTarget {
    const char *path; /* NULL for standard output */
    CsvOptions options;
    uint32_t ncolumns;
    const char *const *names;
} CsvTarget;

/* The FileWriterMethods for a CsvTarget. */
Status csv_writer_open(const void *target, Cancel cancel, MemoryContext *memory, void **opened,
                       Error *err);
Status csv_encoder_open(const void *writer, bool use_kernels, MemoryContext *memory, void **opened);
Status csv_encoder_encode(void *encoder, EncodingBatch *rows, ByteBuffer *piece, Error *err);
Status csv_encoder_seal(void *encoder, ByteBuffer *piece, Error *err);
Status csv_writer_write(void *writer, const ByteBuffer *piece, Error *err);
Status csv_writer_commit(void *writer, Error *err);
