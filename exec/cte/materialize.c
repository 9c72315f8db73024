/*
 * Materialize: rows that are computed once a statement and read any number of times.
 *
 * The first node to start runs the input in parallel and stores its batches, packed, in memory as
 * far as its allowance goes and on disk beyond. The store then belongs to the query, and is only
 * read.
 *
 * Each stored batch has an entry in memory, and is loaded whole. So the rows of very short batches,
 * and of those with huge strings, are collected into batches of a handier size first.
 */
#include "exec/pipeline.h"
#include "storage/vector/packed_batch.h"

#define COLLECTED_ROWS 256
#define COLLECTED_STRING_BYTES (64 * KIB)
#define MAX_BATCH_BYTES (4 * MIB)

typedef struct StoredBatch {
    uint64_t morsel;
    void *packed; /* NULL if it is on disk */
    SpillBlock place;
} StoredBatch;

typedef struct StoredRows {
    SpillFile *file;
    Domain *domains;
    StoredBatch *batches; /* in the order of a serial run */
    uint64_t nbatches, nrows;
} StoredRows;

/* What one worker has stored. */
typedef struct MaterializeWorker {
    MemoryContext *kept, *scratch;
    StoredBatch *batches;
    uint64_t nbatches, nrows, size_bytes;
    uint64_t nmerged;

    /* Rows of one morsel that wait to be stored, as Values in the buffers. */
    Batch collected;
    VectorBuffer *buffers;
    MemoryContext *strings;
    size_t string_bytes;
} MaterializeWorker;

typedef struct MaterializeSink {
    Operator *op;
    StoredRows *store;
    MemoryContext *memory, *scratch;
    MaterializeWorker *workers;
    uint32_t nworkers;
} MaterializeSink;

typedef struct Materialize {
    Operator op;
    const StoredRows *store;
    uint64_t batches_per_morsel;
    _Atomic uint64_t next_morsel;
} Materialize;

typedef struct MaterializeCursor {
    Cursor cursor;
    Batch stored;
    MemoryContext *loaded;
    uint64_t next, end;
} MaterializeCursor;

static Status
store_batch(MaterializeSink *sink, MaterializeWorker *own, const Batch *batch, size_t size,
            Error *err)
{
    bool spills = allowance_should_spill(&sink->op->allowance, context_bytes(sink->memory), size);
    StoredBatch stored = {.morsel = batch->morsel};

    TRY_ALLOC(stored.packed, context_alloc(spills ? own->scratch : own->kept, size));
    batch_pack(batch, stored.packed);
    if (spills) {
        TRY(spill_write(sink->store->file, stored.packed, size, own->scratch, &stored.place, err));
        context_free(own->scratch, stored.packed, size);
        stored.packed = NULL;
    }
    TRY_APPEND(own->batches, own->nbatches, stored, own->scratch);
    own->nrows += batch->nrows;
    own->size_bytes += size;
    return STATUS_OK;
}

static Status
store_collected(MaterializeSink *sink, MaterializeWorker *own, Error *err)
{
    Batch *batch = &own->collected;

    if (batch->nrows == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < batch->ncolumns; i++)
        batch->columns[i] =
            vector_from_values(own->buffers[i].values, batch->nrows, &own->buffers[i]);
    TRY(store_batch(sink, own, batch, batch_packed_size(batch), err));
    context_reset(own->strings);
    own->string_bytes = batch->nrows = 0;
    return STATUS_OK;
}

static Status
collect_rows(MaterializeSink *sink, MaterializeWorker *own, const Batch *batch, uint32_t capacity,
             Error *err)
{
    Batch *collected = &own->collected;

    if (own->strings == NULL) {
        collected->ncolumns = batch->ncolumns;
        TRY_NEW_DIRTY(collected->columns, batch->ncolumns, own->scratch);
        TRY(vector_buffers_create(&own->buffers, batch->ncolumns, capacity, own->scratch));
        TRY_ALLOC(own->strings, context_create(own->scratch, CONTEXT_BUMP, "collected rows"));
    }
    collected->morsel = batch->morsel;
    for (uint32_t row = 0; row < batch->nrows; row++) {
        for (uint32_t i = 0; i < batch->ncolumns; i++) {
            Value value = vector_value(&batch->columns[i], row);

            if (value_has_bytes(value) && value.length > 0) {
                TRY_ALLOC(value.bytes, context_copy(own->strings, value.bytes, value.length));
                own->string_bytes += value.length;
            }
            own->buffers[i].values[collected->nrows] = value;
        }
        if (++collected->nrows == capacity || own->string_bytes >= COLLECTED_STRING_BYTES)
            TRY(store_collected(sink, own, err));
    }
    return STATUS_OK;
}

static Status
consume_batch(void *argument, uint32_t worker, const Batch *batch, Error *err)
{
    MaterializeSink *sink = argument;
    MaterializeWorker *own = &sink->workers[worker];
    uint32_t capacity = MIN(sink->op->query->settings.vector_size, COLLECTED_ROWS);
    size_t size = batch_packed_size(batch);
    size_t most_bytes = MIN(sink->op->allowance.size_bytes / sink->nworkers, MAX_BATCH_BYTES);
    bool is_handy = batch->nrows >= capacity / 8 && size <= most_bytes;

    if (own->kept == NULL) {
        TRY_ALLOC(own->kept, context_create(sink->memory, CONTEXT_BUMP, "stored rows"));
        TRY_ALLOC(own->scratch, context_create(sink->scratch, CONTEXT_ASET, "stored rows"));
    }
    if (is_handy || batch->morsel != own->collected.morsel)
        TRY(store_collected(sink, own, err));
    return is_handy ? store_batch(sink, own, batch, size, err)
                    : collect_rows(sink, own, batch, capacity, err);
}

static const StoredBatch *
take_earliest(MaterializeSink *sink)
{
    MaterializeWorker *earliest = NULL;

    for (uint32_t i = 0; i < sink->nworkers; i++) {
        MaterializeWorker *own = &sink->workers[i];

        if (own->nmerged < own->nbatches &&
            (earliest == NULL ||
             own->batches[own->nmerged].morsel < earliest->batches[earliest->nmerged].morsel))
            earliest = own;
    }
    return earliest != NULL ? &earliest->batches[earliest->nmerged++] : NULL;
}

static Status
merge_workers(MaterializeSink *sink)
{
    OperatorReport *report = &sink->op->report;
    StoredRows *store = sink->store;
    const StoredBatch *batch;
    uint64_t nbatches = 0, size_bytes = 0;

    for (uint32_t i = 0; i < sink->nworkers; i++) {
        nbatches += sink->workers[i].nbatches;
        store->nrows += sink->workers[i].nrows;
        size_bytes += sink->workers[i].size_bytes;
    }
    TRY_NEW_DIRTY(store->batches, nbatches, sink->memory);
    while ((batch = take_earliest(sink)) != NULL)
        store->batches[store->nbatches++] = *batch;
    report->spilled = spill_totals(store->file);
    report->wanted_bytes = report->spilled.size_bytes > 0 ? size_bytes + size_bytes / 8 : 0;
    return STATUS_OK;
}

static Status
fill_store(MaterializeSink *sink, Error *err)
{
    Operator *op = sink->op, *input;
    StoredRows *store;

    TRY(operator_start_input(op, 0, NULL, &input, err));
    TRY_NEW(store, sink->memory);
    TRY_ALLOC(store->domains,
              context_copy(sink->memory, input->domains, input->plan->ncolumns * sizeof(Domain)));
    TRY(spill_create(&op->query->spill, sink->memory, &store->file));
    sink->store = store;
    sink->nworkers = pipeline_participants(input);
    TRY_ALLOC(sink->scratch, context_create(op->memory, CONTEXT_BUMP, "storing"));
    TRY_NEW_ARRAY(sink->workers, sink->nworkers, sink->scratch);
    allowance_claim(&op->allowance, op->query);
    TRY(pipeline_run(input, sink->nworkers, consume_batch, sink, err));
    operator_stop(input);
    for (uint32_t i = 0; i < sink->nworkers; i++)
        TRY(store_collected(sink, &sink->workers[i], err));
    TRY(merge_workers(sink));
    context_delete(sink->scratch);
    operator_hand_over_memory(op, context_bytes(sink->memory));
    return STATUS_OK;
}

static Status
compute_once(Operator *op, SharedResult *shared, Error *err)
{
    MaterializeSink sink = {.op = op};
    Status status;

    if (shared->result != NULL)
        return STATUS_OK;
    TRY_ALLOC(sink.memory, context_create(op->query->memory, CONTEXT_BUMP, "Materialize"));
    status = fill_store(&sink, err);
    if (status == STATUS_OK)
        shared->result = sink.store;
    else
        context_delete(sink.memory);
    return status;
}

static Status
materialize_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const MaterializePlan *plan = (const MaterializePlan *)op->plan;
    SharedResult *shared = &op->query->shared[plan->shared];
    Materialize *self = (Materialize *)op;
    const StoredRows *store;
    Status status;

    (void)filters;
    query_lock_shared(op->query, shared);
    status = compute_once(op, shared, err);
    self->store = store = shared->result;
    pthread_mutex_unlock(&shared->lock);
    TRY(status);
    for (uint32_t i = 0; i < op->plan->ncolumns; i++)
        op->domains[i] = domain_uncoded(store->domains[plan->outputs[i]]);
    self->batches_per_morsel =
        MAX(1, store->nbatches * op->query->settings.morsel_size / MAX(store->nrows, 1));
    op->max_rows = store->nrows;
    op->nmorsels = divide_up(store->nbatches, self->batches_per_morsel);
    return STATUS_OK;
}

static Status
materialize_open(Cursor *cursor, Error *err)
{
    MaterializeCursor *self = (MaterializeCursor *)cursor;

    (void)err;
    self->stored.ncolumns = cursor->op->plan->inputs[0]->ncolumns;
    TRY_NEW_ARRAY(self->stored.columns, self->stored.ncolumns, cursor->memory);
    TRY_ALLOC(self->loaded, context_create(cursor->memory, CONTEXT_ASET, "loaded rows"));
    return STATUS_OK;
}

static Status
materialize_produce(Cursor *cursor, Flow *flow, Error *err)
{
    MaterializeCursor *self = (MaterializeCursor *)cursor;
    Materialize *shared = (Materialize *)cursor->op;
    const uint32_t *outputs = ((const MaterializePlan *)cursor->op->plan)->outputs;
    const StoredBatch *batch;
    void *packed;

    if (self->next == self->end) {
        uint64_t morsel = atomic_fetch_add(&shared->next_morsel, 1);

        if (morsel >= shared->op.nmorsels) {
            *flow = FLOW_DONE;
            return STATUS_OK;
        }
        cursor->output.morsel = morsel;
        self->next = morsel * shared->batches_per_morsel;
        self->end = MIN(self->next + shared->batches_per_morsel, shared->store->nbatches);
    }
    batch = &shared->store->batches[self->next++];
    packed = batch->packed;
    if (packed == NULL) {
        context_reset(self->loaded);
        TRY_ALLOC(packed, context_alloc(self->loaded, batch->place.size_bytes));
        TRY(spill_read(shared->store->file, &batch->place, packed, self->loaded, err));
    }
    batch_unpack(packed, &self->stored);
    cursor->output.nrows = self->stored.nrows;
    for (uint32_t i = 0; i < cursor->output.ncolumns; i++) {
        Vector *column = &cursor->output.columns[i];

        *column = self->stored.columns[outputs[i]];
        column->strings_last |= batch->packed != NULL && layout_is_string(column->layout);
    }
    return STATUS_OK;
}

const OperatorMethods materialize_methods = {
    .operator_bytes = sizeof(Materialize),
    .cursor_bytes = sizeof(MaterializeCursor),
    .start = materialize_start,
    .open = materialize_open,
    .produce = materialize_produce,
};
