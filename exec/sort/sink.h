/*
 * The first step of a sort: the sink of its input's pipeline. Each worker turns the batches that it
 * gets into tuples, and writes those as a sorted run whenever memory is short.
 */
#pragma once

#include "exec/sort/external/external_sort.h"
#include "exec/sort/top_n.h"

typedef struct SortWorker SortWorker;

/* Only the atomic fields change while the workers run. */
typedef struct SortSink {
    Operator *op;
    const SortRequest *request;
    const TupleFormat *format;
    uint32_t batch_rows; /* no batch has more */
    uint32_t nworkers;
    SortWorker *workers;

    bool is_top_n; /* a LIMIT rules out most rows: see top_n.h */
    bool shares_cutoff;
    SharedCutoff shared_cutoff;
    bool is_group_top_n; /* see group_top_n.h */

    size_t share_bytes;        /* the allowance as claimed, divided among the workers */
    _Atomic size_t held_bytes; /* each worker adds and removes its own */
    _Atomic bool has_spilled;
    ExternalSort *external; /* takes the runs */
} SortSink;

/* Claims the operator's memory. The sink begins zeroed. */
Status sort_sink_open(SortSink *sink, Operator *op, const Operator *input,
                      const SortRequest *request, const TupleFormat *format, uint32_t nworkers);

/* A SinkFunction on a SortSink. */
Status sort_sink_consume(void *argument, uint32_t worker, const Batch *batch, Error *err);

/* After the input, if a worker has spilled: write all the tuples that are left as runs too. */
Status sort_sink_spill_rest(SortSink *sink, Error *err);

/* Otherwise: all the tuples, and a key whose stable sort leaves their ties in the serial order. */
Status sort_sink_list_tuples(const SortSink *sink, TupleSequence *tuples, NormalisedKey *key);

/* Once the tuples have been copied elsewhere. Their long strings stay. */
void sort_sink_free_tuples(SortSink *sink);
