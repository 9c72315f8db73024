/*
 * Pacing: how many rows a lane hands on at a time, so that a batch's strings stay within the
 * budget.
 *
 * vector_size bounds rows, and a row can hold megabytes. So an operator's output goes on in pieces,
 * each cut where the strings that it carries pass Query.batch_bytes. What expressions will make of
 * a piece cannot be known beforehand: under a tight budget the first piece is short, and each later
 * one is sized by the strings that were made of the one before. A condition, which may lie inside a
 * scan or a join, paces its own rows in the same way.
 */
#pragma once

#include "exec/operator.h"

/* One lane's, or one evaluator's. */
typedef struct Pace {
    size_t batch_bytes;
    uint32_t vector_size;
    uint32_t max_rows;    /* of the next piece */
    uint32_t last_rows;   /* of the longest piece since pace_adjust() */
    uint64_t noted_bytes; /* the thread's count of strings made, at that time */
} Pace;

/* The part of an operator's output that is on its way up. */
typedef struct Piece {
    Batch batch;
    uint32_t end;    /* the rows of the output that have been handed on */
    Vector *columns; /* room for slices; made when first needed */
} Piece;

Pace pace_begin(const Query *query);

/* For evaluators: this thread has made so many bytes of strings. */
void pace_note_strings(size_t size_bytes);

/* Size the next piece by the strings that were made of the last. */
void pace_learn(Pace *pace, uint32_t nrows, uint64_t size_bytes);

/* Before each climb of the lane: learn from the last one, and from the sink that took its batch. */
void pace_adjust(Pace *pace);

/* Move `piece` on to the next rows of the cursor's output. */
Status pace_next_piece(Pace *pace, const Cursor *cursor, Piece *piece);
