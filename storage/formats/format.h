/*
 * A file format, as FROM 'file', read_x(), COPY FROM and COPY TO see it. Each is one folder here,
 * which nothing else includes, and one line in exec/source/registry.c.
 */
#pragma once

#include "storage/source/source.h"

/* The calls come in this order. A file that is not committed goes with the memory of open(). */
typedef struct FileWriterMethods {
    Status (*bind)(const SourceRequest *request, void **target, Error *err);
    Status (*open)(const void *target, Cancel cancel, MemoryContext *memory, void **writer,
                   Error *err);
    Status (*add)(void *writer, const Batch *batch, Error *err);
    Status (*commit)(void *writer, Error *err);
} FileWriterMethods;

typedef struct FileFormat {
    const char *name; /* as the option FORMAT spells it */
    const char *extensions[4];
    const char *magic; /* the bytes that such a file starts with; or NULL */
    const SourceMethods *source;
    const FileWriterMethods *writer; /* or NULL */
} FileFormat;
