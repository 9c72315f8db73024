/*
 * EXPLAIN and EXPLAIN ANALYZE, as text or JSON, with PostgreSQL's node names and keys.
 *
 *     explain_options()
 *     under ANALYZE: give Query.stats a zeroed NodeStats for each node, then
 *         explain_begin(), run the statement and close its streams, explain_end() even if it failed
 *     explain_render(), before Query.memory is deleted
 */
#pragma once

#include "engine/parser/ast.h"
#include "exec/plan.h"
#include "exec/stats.h"

typedef struct Explain {
    /* Set by explain_options(). */
    bool analyze;
    bool json;
    bool verbose;  /* also what is computed for the output */
    bool costs;    /* the planner's estimates */
    bool timing;   /* of each node */
    bool summary;  /* the lines on the whole statement */
    bool timeline; /* of each thread */

    /* Set by the caller. */
    const Plan *root;      /* NULL if the statement has no plan */
    uint32_t nnodes;       /* every Plan.id is below this */
    const char *operation; /* "Insert", "Update", "Delete", "Copy"...; NULL for a SELECT */
    const char *target;    /* the table or file of that operation, or NULL */
    uint32_t nworkers;     /* ExecSettings.max_workers */
    uint64_t planning_ns;

    /* Set by explain_begin() and explain_end(). */
    const Query *query;
    uint64_t execution_ns;
    uint64_t npage_faults;
    DsmCounters segments;
} Explain;

/* The result has one TEXT column, "QUERY PLAN", and a row for each of these; JSON is one row. */
typedef struct ExplainLines {
    Value *lines;
    uint32_t nlines;
} ExplainLines;

/* Sets every field; an unknown option is an error. */
Status explain_options(const AstExplain *syntax, Explain *explain, Error *err);

/* Both on the thread that runs the statement. */
Status explain_begin(Explain *explain, Query *query);
void explain_end(Explain *explain);

/* The lines are allocated in `memory`. */
Status explain_render(const Explain *explain, MemoryContext *memory, ExplainLines *result);
