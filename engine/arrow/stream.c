/* Reading an Arrow stream: each of its batches is cut into vectors, a column at a time. */
#include "engine/arrow/stream.h"

#include "engine/connection.h"

typedef struct ArrowScan {
    SourceScan scan;
    ArrowArray array; /* the stream's current batch, until it is released */
    int64_t next_row;
    MemoryContext *strings;
} ArrowScan;

static Status
check_stream(ArrowArrayStream *stream, int number, Error *err)
{
    if (number == 0)
        return STATUS_OK;
    const char *message = stream->get_last_error(stream);

    return FAIL(err, STATUS_ERROR, "the Arrow stream failed: %s",
                message != NULL ? message : "it gave no reason");
}

Status
arrow_stream_next(ArrowArrayStream *stream, ArrowArray *batch, Error *err)
{
    ArrowArray next;

    TRY(check_stream(stream, stream->get_next(stream, &next), err));
    *batch = next.release != NULL ? next : (ArrowArray){0};
    return STATUS_OK;
}

void
arrow_release_array(void *argument)
{
    ArrowArray *array = argument;

    if (array->release != NULL)
        array->release(array);
    *array = (ArrowArray){0};
}

static Status
arrow_start(SourceScan *scan, Error *err)
{
    ArrowScan *self = (ArrowScan *)scan;

    (void)err;
    ((ArrowInput *)scan->source->state)->has_started = true;
    TRY_ALLOC(self->strings, context_create(scan->memory, CONTEXT_BUMP, "Arrow strings"));
    return context_defer(scan->memory, arrow_release_array, &self->array);
}

static Status
arrow_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    ArrowScan *self = (ArrowScan *)cursor->scan;
    ArrowInput *input = self->scan.source->state;

    context_reset(self->strings);
    if (self->next_row == self->array.length) {
        arrow_release_array(&self->array);
        TRY(arrow_stream_next(input->stream, &self->array, err));
        self->next_row = 0;
        cursor->is_done = self->array.release == NULL;
        if (self->array.length == 0)
            return cancel_check(self->scan.cancel, err);
    }
    batch->nrows = (uint32_t)MIN(self->array.length - self->next_row, self->scan.vector_size);
    for (uint32_t i = 0; i < batch->ncolumns; i++) {
        ArrowRows rows = {&self->array, self->array.children[i], self->next_row,
                          .count = batch->nrows};

        if (self->scan.is_wanted[i])
            TRY(arrow_read_vector(&input->readers[i], &rows, &cursor->buffers[i], self->strings,
                                  &batch->columns[i], err));
    }
    self->next_row += batch->nrows;
    input->nrows += batch->nrows;
    return STATUS_OK;
}

static const SourceMethods ARROW_SOURCE = {
    .scan_bytes = sizeof(ArrowScan),
    .start = arrow_start,
    .next = arrow_next,
};

static void
release_schema(void *schema)
{
    ((ArrowSchema *)schema)->release(schema);
}

Status
arrow_stream_schema(ArrowArrayStream *stream, bool may_be_empty, MemoryContext *memory,
                    ArrowSchema *schema, Error *err)
{
    TRY(check_stream(stream, stream->get_schema(stream, schema), err));
    TRY(context_defer(memory, release_schema, schema));
    if (strcmp(schema->format, "+s") != 0 || (schema->n_children == 0 && !may_be_empty))
        return FAIL(err, STATUS_MISMATCH, "the Arrow stream has no columns");
    for (int64_t i = 0; i < schema->n_children; i++) {
        const char *name = arrow_field_name(schema->children[i]);

        /* A statement would take one of the two, and drop the other without a word. */
        for (int64_t j = 0; j < i; j++)
            if (name_equal(arrow_field_name(schema->children[j]), name))
                return FAIL(err, STATUS_ERROR, "duplicate column name: %s", name);
    }
    return STATUS_OK;
}

SourceColumn
arrow_source_column(const ArrowReader *reader)
{
    const char *type = arrow_reader_sql_type(reader);

    return (SourceColumn){reader->name, 1U << arrow_reader_type(reader) | MAY_BE_NULL,
                          .declared_type = type,
                          .affinity = affinity_of_type_name(type, strlen(type))};
}

Status
arrow_input_open(ArrowArrayStream *stream, MemoryContext *memory, ArrowInput **opened, Error *err)
{
    SourceColumn *columns;
    ArrowInput *input;
    uint32_t ncolumns;

    TRY_NEW(input, memory);
    input->stream = stream;
    TRY(arrow_stream_schema(stream, false, memory, &input->schema, err));
    ncolumns = (uint32_t)input->schema.n_children;
    TRY_NEW_DIRTY(input->readers, ncolumns, memory);
    TRY_NEW_DIRTY(columns, ncolumns, memory);
    for (uint32_t i = 0; i < ncolumns; i++) {
        TRY(arrow_reader_init(&input->readers[i], input->schema.children[i], err));
        columns[i] = arrow_source_column(&input->readers[i]);
    }
    input->source = (Source){&ARROW_SOURCE, input, ncolumns, .columns = columns};
    *opened = input;
    return STATUS_OK;
}
