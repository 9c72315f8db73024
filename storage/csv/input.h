/*
 * The text of a CSV file as UTF-8, read from front to back, so that a pipe will do.
 *
 * gzip and UTF-16 are known by their first bytes. ASCII reads the same in UTF-8 and Windows-1252,
 * so the choice between those waits for the first byte that is not.
 */
#pragma once

#include "storage/csv/csv.h"

/* A read may write this much more than it was asked for, to finish a character. */
#define CSV_INPUT_SLACK 4

typedef struct CsvInput CsvInput;

/*
 * A NULL path is standard input. If there is a `copy`, that descriptor is read from its start, and
 * the path is only a name. The input is closed with `memory`.
 */
Status csv_input_open(const char *path, const int *copy, CsvEncoding encoding, Cancel cancel,
                      MemoryContext *memory, CsvInput **opened, Error *err);

/* `*nread` is 0 only at the end. */
Status csv_input_read(CsvInput *input, char *bytes, size_t nwanted, size_t *nread, Error *err);

/* For messages: the path, or as much of its end as leaves room for the rest. */
const char *csv_input_name(const CsvInput *input);

/* The size of a regular file that is not compressed; else UINT64_MAX. */
uint64_t csv_input_size_bytes(const CsvInput *input);

/* As far as it is known yet. */
CsvEncoding csv_input_encoding(const CsvInput *input);
