/*
 * The parallel hash join, of every kind.
 *
 * A join works in passes. A pass reads build rows into partitions (build.c). If they fit, it makes
 * a table of them, and its probe rows are looked up there (probe.c); afterwards one more round
 * emits the build rows that the kind asks for. If they do not fit, the partitions are written out,
 * the probe rows are written out beside them, and each pair becomes the input of a later pass
 * (spilled.c). The first pass reads the join's inputs; the others differ only in reading blocks.
 *
 * A hash table far larger than the caches costs two misses a lookup. If there is memory to spare,
 * the probe rows then wait in partitions too, and are looked up in a round of their own, one
 * stretch of the table at a time (replay.c, which also reads the probe rows that were spilled).
 *
 * A join without keys is the same with one key for all rows. Its inequalities may narrow the rows
 * to try (range_index.h), and long stretches of them are tried a column at a time (nested_loop.c).
 *
 * Rows that no division can part, such as those of one huge key, are built a chunk at a time, and
 * all their probe rows are read for each chunk. A bit a probe row remembers earlier matches.
 */
#pragma once

#include "exec/join/entry_rows.h"
#include "exec/join/join_table.h"
#include "exec/join/key_word.h"
#include "exec/join/range_index.h"
#include "exec/pipeline.h"

#define NO_CELL UINT32_MAX

/* What a kind of join emits. */
typedef struct JoinTraits {
    bool pairs;
    bool matched_probe, unmatched_probe; /* once each, beside any pairs */
    bool matched_build, unmatched_build;
} JoinTraits;

/* One input, and the rows that are made of it. */
typedef struct JoinSide {
    ExprList keys, bounds;
    uint32_t ncolumns;
    uint32_t *cells;   /* by column; NO_CELL for one that is not stored */
    uint32_t *columns; /* by cell, for the first `nstored`; the build side's keys may follow */
    uint32_t nstored;
    RowLayout layout;
} JoinSide;

typedef struct BlockList {
    RowBlock *blocks;
    uint32_t count;
    uint64_t nrows, size_bytes;
} BlockList;

/* Build and probe rows on disk, waiting for their pass. */
typedef struct SpilledPart {
    struct SpilledPart *next;
    BlockList build, probe;
    uint64_t min_word, max_word;
    bool is_indivisible; /* splitting it again would gain nothing */
    bool is_unmatchable; /* its rows have NULL keys, or keys out of range */
} SpilledPart;

typedef struct Pass {
    MemoryContext *memory;
    JoinTable table;
    RangeIndex ranges;
    Vector *columns; /* of the table, by residual column, for nested_loop.c; else NULL */
    Partitioner *builders, *probers; /* by worker; zeroed until that worker has a row */
    size_t share_bytes;              /* of the allowance, for each worker */
    size_t expected_bytes;           /* of rows, for each worker to hold */
    bool may_spill;
    _Atomic bool is_spilling;
    bool is_deferring;                  /* the probe rows wait in memory */
    _Atomic uint64_t nrows, held_bytes; /* of the builders, until they spill; any of them adds */
} Pass;

/* The part that later passes are reading. */
typedef struct Reading {
    SpilledPart *part;
    uint32_t nblocks_built; /* if fewer than the part has, another chunk follows */
    uint32_t blocks_per_morsel;
    uint8_t **seen; /* with chunks: a bitmap for each probe block, of the rows that have matched */
    MemoryContext *seen_memory;
} Reading;

/* Where the rows of a round come from. */
typedef enum JoinRound { ROUND_INPUT, ROUND_DEFERRED, ROUND_SPILLED, ROUND_BUILD_ROWS } JoinRound;

struct Join {
    Operator op;
    const JoinPlan *plan;
    JoinTraits traits;
    JoinSide probe, build;
    KeyCodec codec;
    uint32_t *key_cells; /* of the build rows, unless the words are exact */
    const Expr *residual;
    uint32_t *residual_columns, nresidual_columns;

    bool build_is_empty;
    _Atomic bool build_has_null, build_copied_strings;

    Pass pass;
    JoinRound round;
    _Atomic uint64_t next_morsel;

    SpillFile *file;
    SpilledPart *waiting;
    Reading reading;
};

/* Set `used` for each column that the expression reads. */
void join_mark_columns(const Expr *expr, bool *used);

static inline bool
join_has_more_chunks(const Join *join)
{
    const Reading *reading = &join->reading;

    return reading->part != NULL && reading->nblocks_built < reading->part->build.count;
}

/* build.c */

/* What a pass over these build rows would hold at its peak. */
size_t join_pass_bytes(const Join *join, uint64_t nrows, uint64_t size_bytes);

Status join_build_from_input(Join *join, Operator *input, Error *err);
Status join_build_from_blocks(Join *join, const SpilledPart *part, const BlockList *blocks,
                              bool must_split, Error *err);

/* Free the rows that the table was made from, but not their strings. */
void join_drop_partitions(Join *join);

/* The calling worker's partitioner for one side, made on first use. */
Status join_partitioner(Join *join, const JoinSide *side, uint32_t worker, Partitioner **found);

/* Write out what every worker still holds of one side. */
Status join_spill_rest(Join *join, Partitioner *partitioners, Error *err);

/* A buffer that blocks are loaded into, one after another. */
typedef struct BlockBuffer {
    MemoryContext *memory; /* an aset */
    uint8_t *bytes;
    size_t capacity;
} BlockBuffer;

/* spilled.c */

Status join_load_block(const Join *join, const JoinSide *side, const RowBlock *block,
                       BlockBuffer *buffer, Rows *rows, Error *err);

/* End the current pass, and begin the next if there is one. */
Status join_next_pass(Join *join, bool *has_pass, Error *err);

/* key_filters.c */

/* Those of the filters from above that may be applied to one input. */
Status join_forward_filters(Join *join, const RuntimeFilter *filters, bool to_build,
                            const RuntimeFilter **forwarded);

/* Add filters made from the first pass's build rows, which must still be in their partitions. */
Status join_make_filters(Join *join, const RuntimeFilter **filters, Error *err);

/* probe.c */

struct JoinCursor {
    Cursor cursor;
    KeyWords words;
    EvaluatorList bounds;
    EntryRows entry_rows;
    Candidates candidates;
    bool keys_are_equal; /* in every pair that the candidates will make */
    Pairs pairs;
    uint8_t *matched;    /* by row of the probe batch */
    uint8_t **rows;      /* the build rows of the pairs */
    uint32_t *selection; /* scratch */
    uint8_t *flags;      /* scratch */
    VectorBuffer *buffers;
    uint64_t nremoved;

    Evaluator *residual;
    Batch residual_input;
    VectorBuffer *residual_buffers;

    /* For merging pairs with the probe rows that have none. */
    uint32_t next_pair, next_probe;
    uint8_t *blank_row;

    /* As a source: the morsel, in blocks, in workers' partitions or in build rows. */
    uint64_t next, end;
    const RowPage *page;
    BlockBuffer block;
    Rows block_rows; /* those not yet probed */
    uint32_t block_position;
    Batch loaded;
    VectorBuffer *loaded_buffers;
    bool has_more_pairs;
};

Status join_open(Cursor *cursor, Error *err);
Status join_transform(Cursor *cursor, const Batch *input, Flow *flow, Error *err);
void join_close(Cursor *cursor);

/* Begin a batch, once `matched` says what earlier chunks found; then step until it has no more. */
Status join_look_up(JoinCursor *self, const Batch *probe, Error *err);
Status join_probe_step(JoinCursor *self, const Batch *probe, bool *has_more, Error *err);

/* Emit the first `count` of the cursor's `rows`, without a probe row. */
void join_emit_build_rows(JoinCursor *self, uint32_t count);

/* nested_loop.c */

/* Once a table without keys is built and indexed: set the pass's `columns`, if that pays. */
Status nested_loop_prepare(Join *join);

/* Leave in `pairs` the matches of the first candidate among its next rows. */
Status nested_loop_match(JoinCursor *self, const Batch *probe, Error *err);

/* replay.c */

Status join_open_replay(JoinCursor *self);
Status join_produce(Cursor *cursor, Flow *flow, Error *err);
