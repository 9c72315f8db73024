/* The options that every reader of files has, so that no format need know them. */
#pragma once

#include "exec/fast_path.h"
#include "storage/io/input.h"
#include "storage/source/source.h"

/*
 * As source_bind(), but this expands a pattern, and follows the options filename, union_by_name and
 * hive_partitioning itself. `check` is for the files of a union, whose types are confirmed at once;
 * it names no columns.
 */
Status file_source_bind(const SourceMethods *reader, const SourceRequest *request,
                        const SourceCheck *check, Source **source, Error *err);

/* For COPY FROM. It expands a pattern as above, but no ~/, and refuses those options. */
Status file_source_bind_for_table(const SourceMethods *reader, const SourceRequest *request,
                                  Source **source, Error *err);

/* A check that reads with the pool's threads. The caller sets the rest. */
struct WorkerPool;
SourceCheck file_check_on(struct WorkerPool *pool, uint32_t max_threads, const FastPaths *paths);

/* As the confirm() of a source that was bound so. */
Status file_source_confirm(const Source *guess, const SourceCheck *check, const Source **confirmed,
                           Error *err);

/* One source for several files, with every column that any of them has. */
Status file_union_bind(const SourceMethods *reader, const SourceRequest *request,
                       const SourceCheck *check, const InputFiles *inputs, Source **source,
                       Error *err);
