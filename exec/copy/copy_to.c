/* Feeding the rows of a stream to a CSV file. */
#include "exec/copy/copy_to.h"

#include "storage/csv/output.h"

static Status
write_rows(Stream *stream, const CsvTarget *target, MemoryContext *memory, uint64_t *nrows,
           Error *err)
{
    uint32_t ncolumns = target->ncolumns;
    CsvOutput *output;

    TRY(csv_output_open(target->path, &target->options, query_cancel(target->query), memory,
                        &output, err));
    for (uint32_t i = 0; i < ncolumns && target->options.header == CSV_HEADER_YES; i++) {
        Value name = value_text(target->names[i], (uint32_t)strlen(target->names[i]));

        TRY(csv_output_field(output, name, i == ncolumns - 1, err));
    }
    for (;;) {
        const Batch *batch;

        TRY(stream_next(stream, &batch, err));
        if (batch == NULL)
            return csv_output_commit(output, err);
        for (uint32_t row = 0; row < batch->nrows; row++) {
            for (uint32_t i = 0; i < ncolumns; i++)
                TRY(csv_output_field(output, vector_value(&batch->columns[i], row),
                                     i == ncolumns - 1, err));
        }
        *nrows += batch->nrows;
    }
}

Status
copy_to(Stream *stream, const CsvTarget *target, MemoryContext *parent, uint64_t *nrows, Error *err)
{
    MemoryContext *memory;
    Status status;

    *nrows = 0;
    TRY_ALLOC(memory, context_create(parent, CONTEXT_ASET, "COPY TO"));
    status = write_rows(stream, target, memory, nrows, err);
    context_delete(memory);
    return status;
}
