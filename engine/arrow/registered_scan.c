/*
 * A registered producer as a Source. The first scan of a run takes all batches of one stream, which
 * copies no row, and the workers then share them out in morsels, however large a batch is.
 *
 * The program may change its rows between runs, so each run finds the columns' domains anew.
 */
#include "engine/arrow/registered.h"

#include "storage/util/merge_sort.h"

/* Larger dictionaries would be slow to sort, or crowd the query. Each row is then looked up. */
#define MAX_DICTIONARY_ENTRIES (1 << 18)
#define BUDGET_BYTES_AN_ENTRY 512

#define DOMAIN_ROWS 4096

typedef struct HeldBatch {
    struct HeldBatch *next;
    ArrowArray array;
    uint64_t first_morsel, end_morsel;
    const uint32_t *code_of[]; /* for each of the source's columns: see ArrowRows */
} HeldBatch;

typedef struct HeldColumn {
    bool is_held;
    uint32_t field; /* in the stream */
    ArrowReader reader;
    Domain domain;
} HeldColumn;

/* One stream, from its first scan to the end of the run. */
typedef struct HeldStream {
    struct HeldStream *next;
    MemoryContext *memory;
    ArrowSchema schema;
    HeldColumn *columns;
    HeldBatch *batches;
    uint64_t nrows, nmorsels;
} HeldStream;

/* The scans of a run may start side by side, and a subquery's again and again. */
typedef struct ProducerRun {
    ArrowProducer *producer;
    MemoryContext *memory;
    pthread_mutex_t lock;
    HeldStream *streams;
} ProducerRun;

typedef struct BoundProducer {
    ArrowProducer *producer;
    ProducerRun *run; /* the one at hand */
} BoundProducer;

typedef struct HeldScan {
    SourceScan scan;
    const HeldStream *held;
    _Atomic uint64_t next_morsel;
} HeldScan;

typedef struct HeldCursor {
    SourceCursor cursor;
    MemoryContext *strings;
    const HeldBatch *batch;
    uint64_t morsel;
    int64_t next_row, end_row;
} HeldCursor;

/* ---- Taking a stream ---- */

static Status
find_field(HeldStream *held, const Source *source, uint32_t index, Error *err)
{
    const SourceColumn *promised = &source->columns[index];
    HeldColumn *column = &held->columns[index];

    for (; column->field < held->schema.n_children; column->field++) {
        const ArrowSchema *field = held->schema.children[column->field];

        if (strcmp(arrow_field_name(field), promised->name) != 0)
            continue;
        TRY(arrow_reader_init(&column->reader, field, err));
        column->is_held = (promised->types & 1U << arrow_reader_type(&column->reader)) != 0;
        if (column->is_held)
            return STATUS_OK;
    }
    return FAIL(err, STATUS_MISMATCH, "column \"%s\" of %s has changed since it was registered",
                promised->name, source->name);
}

static ArrowRows
rows_of(const HeldStream *held, const HeldBatch *batch, uint32_t index, int64_t first,
        uint32_t count)
{
    return (ArrowRows){&batch->array,
                       batch->array.children[held->columns[index].field],
                       first,
                       count,
                       held->columns[index].domain.dictionary,
                       batch->code_of[index]};
}

/* A batch's dictionary, or NULL if it is that of the batch before, as in slices of one array. */
static const ArrowArray *
new_dictionary(const HeldBatch *batch, uint32_t field, const ArrowArray **last)
{
    const ArrowArray *a = *last, *b = batch->array.children[field]->dictionary;

    *last = b;
    if (a != NULL && a->length == b->length && a->offset == b->offset &&
        a->n_buffers == b->n_buffers &&
        memcmp(a->buffers, b->buffers, (size_t)a->n_buffers * sizeof *a->buffers) == 0)
        return NULL;
    return b;
}

static bool
value_comes_before(const void *values, uint32_t a, uint32_t b)
{
    return value_compare(((const Value *)values)[a], ((const Value *)values)[b], COLLATE_BINARY) <
           0;
}

/* Sort the values into a dictionary without repeats, and note the code of each. */
static Status
make_dictionary(const SourceScan *scan, const Value *values, uint32_t nvalues, uint32_t *code_of,
                MemoryContext *memory, Domain *domain)
{
    uint32_t *order, nentries = 0;
    VectorBuffer buffer;
    Vector *dictionary;

    TRY(order_items(values, nvalues, value_comes_before, memory, &order));
    TRY(vector_buffer_init(&buffer, nvalues, memory));
    for (uint32_t i = 0; i < nvalues; i++) {
        if (i == 0 || value_comes_before(values, order[i - 1], order[i]))
            buffer.values[nentries++] = values[order[i]];
        code_of[order[i]] = nentries - 1;
    }
    TRY_NEW(dictionary, memory);
    *dictionary = vector_from_values(buffer.values, nentries, &buffer);
    *domain = domain_of_vector(dictionary, nentries);
    dictionary->shape = SHAPE_DICTIONARY;
    dictionary->nentries = nentries;
    dictionary->dictionary_id = source_new_dictionary_id(scan);
    dictionary->strings_last = true;
    domain->dictionary = nentries > 1 ? dictionary : NULL;
    return STATUS_OK;
}

/* With one sorted dictionary for all batches, joins, sorts and aggregates can keep the codes. */
static Status
merge_dictionaries(const SourceScan *scan, HeldStream *held, uint32_t index, Error *err)
{
    HeldColumn *column = &held->columns[index];
    const ArrowArray *last = NULL, *entries;
    size_t nvalues = 1, first = 0;
    uint32_t *code_of;
    Value *values;

    for (const HeldBatch *batch = held->batches; batch != NULL; batch = batch->next)
        if ((entries = new_dictionary(batch, column->field, &last)) != NULL)
            nvalues += (size_t)entries->length;
    if (nvalues > MIN(MAX_DICTIONARY_ENTRIES, scan->budget_bytes / BUDGET_BYTES_AN_ENTRY))
        return STATUS_OK;
    TRY_NEW_DIRTY(code_of, nvalues, held->memory);
    TRY_NEW_DIRTY(values, nvalues, held->memory);
    values[0] = value_null();
    nvalues = 1;
    last = NULL;
    for (HeldBatch *batch = held->batches; batch != NULL; batch = batch->next) {
        if ((entries = new_dictionary(batch, column->field, &last)) != NULL) {
            first = nvalues;
            for (int64_t i = 0; i < entries->length; i++)
                TRY(arrow_read_value(&column->reader, entries, i, held->memory, &values[nvalues++],
                                     err));
        }
        batch->code_of[index] = code_of + first;
    }
    return make_dictionary(scan, values, (uint32_t)nvalues, code_of, held->memory, &column->domain);
}

/* With the range of its integers, grouping and joining can use arrays in place of hash tables. */
static Status
find_range(const SourceScan *scan, HeldStream *held, uint32_t index, VectorBuffer *buffer,
           Error *err)
{
    HeldColumn *column = &held->columns[index];

    column->domain = (Domain){0};
    for (const HeldBatch *batch = held->batches; batch != NULL; batch = batch->next) {
        for (int64_t first = 0; first < batch->array.length; first += DOMAIN_ROWS) {
            ArrowRows rows = rows_of(held, batch, index, first,
                                     (uint32_t)MIN(batch->array.length - first, DOMAIN_ROWS));
            Vector vector;

            TRY(cancel_check(scan->cancel, err));
            TRY(arrow_read_vector(&column->reader, &rows, buffer, held->memory, &vector, err));
            column->domain = domain_union(column->domain, domain_of_vector(&vector, rows.count));
        }
    }
    return STATUS_OK;
}

static Status
take_batches(const SourceScan *scan, HeldStream *held, ArrowArrayStream *stream, Error *err)
{
    size_t batch_bytes = sizeof(HeldBatch) + scan->source->ncolumns * sizeof(const uint32_t *);

    for (HeldBatch **link = &held->batches, *batch;; link = &batch->next) {
        TRY(cancel_check(scan->cancel, err));
        TRY_ALLOC(batch, context_alloc_zero(held->memory, batch_bytes));
        TRY(arrow_stream_next(stream, &batch->array, err));
        if (batch->array.release == NULL)
            return STATUS_OK;
        TRY(context_defer(held->memory, arrow_release_array, &batch->array));
        batch->first_morsel = held->nmorsels;
        held->nmorsels += divide_up((uint64_t)batch->array.length, scan->morsel_size);
        held->nrows += (uint64_t)batch->array.length;
        batch->end_morsel = held->nmorsels;
        *link = batch;
    }
}

static Status
take_stream(const SourceScan *scan, ProducerRun *run, Error *err)
{
    const Source *source = scan->source;
    ArrowArrayStream *stream;
    MemoryContext *memory;
    VectorBuffer buffer;
    HeldStream *held;
    int *wanted, nwanted = 0;

    TRY_ALLOC(memory, context_create(run->memory, CONTEXT_BUMP, "Arrow batches"));
    TRY_NEW(held, memory);
    held->memory = memory;
    TRY_NEW_ARRAY(held->columns, source->ncolumns, memory);
    TRY_NEW_DIRTY(wanted, source->ncolumns, memory);
    for (uint32_t i = 0; i < source->ncolumns; i++)
        if (scan->is_wanted[i])
            wanted[nwanted++] = (int)i;
    TRY(arrow_producer_open(run->producer, nwanted, wanted, memory, &stream, &held->schema, err));
    TRY(take_batches(scan, held, stream, err));
    TRY(vector_buffer_init(&buffer, DOMAIN_ROWS, memory));
    for (int i = 0; i < nwanted; i++) {
        uint32_t index = (uint32_t)wanted[i];
        HeldColumn *column = &held->columns[index];

        TRY(find_field(held, source, index, err));
        column->domain = scan->domains[index];
        if (column->reader.codes != NULL && (column->domain.types & MAY_BE_STRING))
            TRY(merge_dictionaries(scan, held, index, err));
        if (column->domain.types & MAY_BE_INTEGER)
            TRY(find_range(scan, held, index, &buffer, err));
    }
    vector_buffer_free(&buffer, DOMAIN_ROWS, memory);
    held->next = run->streams;
    run->streams = held;
    return STATUS_OK;
}

static bool
has_wanted_columns(const HeldStream *held, const SourceScan *scan)
{
    for (uint32_t i = 0; i < scan->source->ncolumns; i++)
        if (scan->is_wanted[i] && !held->columns[i].is_held)
            return false;
    return true;
}

/* ---- The methods ---- */

static void
end_run(void *argument)
{
    ProducerRun *run = argument;

    context_delete(run->memory);
    pthread_mutex_destroy(&run->lock);
    arrow_producer_release(run->producer);
}

static Status
held_begin(const Source *source, const void *catalog, MemoryContext *memory, Error *err)
{
    BoundProducer *bound = source->state;
    ProducerRun *run;

    (void)catalog, (void)err;
    TRY_NEW(run, memory);
    TRY_ALLOC(run->memory, context_create(memory, CONTEXT_BUMP, "Arrow streams"));
    pthread_mutex_init(&run->lock, NULL);
    bound->run = run;
    run->producer = bound->producer;
    run->producer->nholders++;
    return context_defer(memory, end_run, run);
}

static Status
held_start(SourceScan *scan, Error *err)
{
    ProducerRun *run = ((BoundProducer *)scan->source->state)->run;
    Status status = STATUS_OK;
    const HeldStream *held;

    pthread_mutex_lock(&run->lock);
    for (held = run->streams; held != NULL && !has_wanted_columns(held, scan);)
        held = held->next;
    if (held == NULL) {
        status = take_stream(scan, run, err);
        held = run->streams;
    }
    pthread_mutex_unlock(&run->lock);
    TRY(status);
    ((HeldScan *)scan)->held = held;
    scan->max_rows = held->nrows;
    scan->nmorsels = held->nmorsels;
    for (uint32_t i = 0; i < scan->source->ncolumns; i++)
        if (scan->is_wanted[i])
            scan->domains[i] = held->columns[i].domain;
    return STATUS_OK;
}

static void
claim_morsel(HeldCursor *self, HeldScan *shared)
{
    uint32_t morsel_size = shared->scan.morsel_size;

    self->morsel = atomic_fetch_add_explicit(&shared->next_morsel, 1, memory_order_relaxed);
    self->cursor.is_done = self->morsel >= shared->held->nmorsels;
    if (self->cursor.is_done)
        return;
    while (self->batch->end_morsel <= self->morsel)
        self->batch = self->batch->next;
    self->next_row = (int64_t)((self->morsel - self->batch->first_morsel) * morsel_size);
    self->end_row = MIN(self->next_row + morsel_size, self->batch->array.length);
}

static Status
held_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    HeldCursor *self = (HeldCursor *)cursor;
    HeldScan *shared = (HeldScan *)cursor->scan;
    const HeldStream *held = shared->held;

    if (self->strings == NULL) {
        TRY_ALLOC(self->strings, context_create(cursor->memory, CONTEXT_BUMP, "Arrow strings"));
        self->batch = held->batches;
    }
    context_reset(self->strings);
    if (self->next_row == self->end_row)
        claim_morsel(self, shared);
    if (cursor->is_done)
        return STATUS_OK;
    batch->morsel = self->morsel;
    batch->nrows = (uint32_t)MIN(self->end_row - self->next_row, shared->scan.vector_size);
    for (uint32_t i = 0; i < batch->ncolumns; i++) {
        if (!shared->scan.is_wanted[i])
            continue;
        ArrowRows rows = rows_of(held, self->batch, i, self->next_row, batch->nrows);

        TRY(arrow_read_vector(&held->columns[i].reader, &rows, &cursor->buffers[i], self->strings,
                              &batch->columns[i], err));
    }
    self->next_row += batch->nrows;
    return STATUS_OK;
}

static const SourceMethods HELD_SOURCE = {
    .label = "Arrow Scan",
    .traits = SOURCE_REPEATABLE | SOURCE_CHEAP_TO_REPEAT,
    .scan_bytes = sizeof(HeldScan),
    .cursor_bytes = sizeof(HeldCursor),
    .begin = held_begin,
    .start = held_start,
    .next = held_next,
};

/* A column of a type that has no counterpart here fails only the queries that read it. */
static Status
describe_column(const ArrowSchema *field, MemoryContext *memory, SourceColumn *column)
{
    const char *name = arrow_field_name(field);
    ArrowReader reader;
    Error later;

    *column = (SourceColumn){.types = MAY_BE_STRING | MAY_BE_NULL};
    if (arrow_reader_init(&reader, field, &later) == STATUS_OK) {
        *column = arrow_source_column(&reader);
        column->declared_type = arrow_reader_declared_type(&reader);
    }
    TRY_ALLOC(column->name, context_copy_text(memory, name, strlen(name)));
    return STATUS_OK;
}

Status
arrow_producer_bind(NamedSource *named, MemoryContext *memory, const Source **bound)
{
    ArrowProducer *producer = (ArrowProducer *)named;
    uint32_t ncolumns = (uint32_t)producer->schema.n_children;
    SourceColumn *columns;
    BoundProducer *state;
    Source *source;

    TRY_NEW(state, memory);
    state->producer = producer;
    TRY_NEW_DIRTY(columns, ncolumns, memory);
    for (uint32_t i = 0; i < ncolumns; i++)
        TRY(describe_column(producer->schema.children[i], memory, &columns[i]));
    TRY_NEW(source, memory);
    *source = (Source){&HELD_SOURCE, state, ncolumns, columns, .nrows = producer->nrows};
    TRY_ALLOC(source->name, context_copy_text(memory, named->name, strlen(named->name)));
    *bound = source;
    return STATUS_OK;
}
