/*
 * The emit phase: turning pairs, and rows that matched or did not, into batches of output.
 *
 * Each function fills the output with at most one vector of rows, and keeps the order of the probe
 * rows. The columns of a side that has no part in a row are NULL.
 */
#pragma once

#include "exec/join/probe.h"

/* One thread's state. */
typedef struct JoinEmitter {
    const JoinPass *pass;
    Batch *output;
    VectorBuffer *buffers; /* by output column */

    /* By output row, where those are not simply the pairs. */
    uint32_t *probe_rows;
    uint8_t **build_rows;
    uint8_t *is_unmatched;

    /* For join_emit_pairs_and_unmatched(). */
    uint8_t *blank_row; /* all zeroes; it stands in for the build row of an unmatched probe row */
    uint32_t next_pair, next_probe_row;
    bool has_pairs_left; /* the prober's pairs must stay as they are until the next call */
} JoinEmitter;

Status join_emitter_open(JoinEmitter *self, const JoinPass *pass, Batch *output,
                         MemoryContext *memory);

/* For inner and right joins: the prober's current pairs. */
void join_emit_pairs(JoinEmitter *self, const JoinProber *prober);

/* For left and full joins: those, and the unmatched probe rows. True if the batch has more. */
bool join_emit_pairs_and_unmatched(JoinEmitter *self, const JoinProber *prober);

/* For semi, anti and mark joins, once the batch has no candidates left: its wanted rows. */
void join_emit_probe_rows(JoinEmitter *self, const JoinProber *prober);

/* Once all probing has ended: the wanted rows among `count` of the table's. */
void join_emit_build_rows(JoinEmitter *self, uint32_t first, uint32_t count);
