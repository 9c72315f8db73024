/* The one definition of LIKE and GLOB. */
#pragma once

#include "exec/function/function.h"

#define CASE_BIT 0x20

/* A pattern, read up to its first NUL. */
typedef struct Wildcards {
    const char *start, *end;
    bool is_glob;
    uint32_t escape; /* a code point, or 0 */
} Wildcards;

typedef enum TokenClass {
    MATCH_END,
    MATCH_CHARACTER,
    MATCH_ANY_ONE,
    MATCH_ANY_RUN,
    MATCH_SET,     /* GLOB's [...] */
    MATCH_NOTHING, /* an escape with nothing after it, or a set that is not closed */
} TokenClass;

typedef struct MatchToken {
    TokenClass kind;
    uint32_t code;     /* of a MATCH_CHARACTER */
    const char *start; /* of that character, or of what a set's brackets enclose */
} MatchToken;

bool match_is_function(const ScalarFunction *function);

/* From the pattern and the escape, which is NULL if there is none. False if either is unfit. */
bool match_read_wildcards(const ScalarFunction *function, Value pattern, Value escape,
                          Wildcards *wildcards);

/* Read the token at `*at`, and move past it. */
MatchToken match_next_token(const Wildcards *wildcards, const char **at);

/* A match can take the text's length times the pattern's, so its steps are counted. */
typedef struct MatchWork {
    const Query *query;
    Error *err;
    uint64_t nsteps; /* since the query was last checked */
    Status status;   /* once this is a failure, no match means anything */
} MatchWork;

#define MATCH_STEPS_BETWEEN_CHECKS ((uint64_t)1 << 24)

/* False if the query has been cancelled. */
static inline bool
match_count_steps(MatchWork *work, uint64_t nsteps)
{
    work->nsteps += nsteps;
    if (UNLIKELY(work->nsteps > MATCH_STEPS_BETWEEN_CHECKS) && work->status == STATUS_OK) {
        work->nsteps = 0;
        work->status = query_check(work->query, work->err);
    }
    return work->status == STATUS_OK;
}

bool match_text(const Wildcards *wildcards, Value text, MatchWork *work);
