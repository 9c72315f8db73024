/*
 * Matching regular expressions with PCRE2. The library is loaded when a statement first needs it,
 * and takes its memory from the evaluator's context, where the compiled patterns are kept.
 */
#pragma once

#include "exec/function/function.h"

#define REGEXP_MAX_GROUP 9

typedef enum RegexpFlag {
    REGEXP_IGNORES_CASE = 1 << 0,
    REGEXP_DOT_TAKES_NEWLINE = 1 << 1,
    REGEXP_ANCHORS_AT_LINES = 1 << 2,
    REGEXP_IGNORES_SPACES = 1 << 3,
} RegexpFlag;

/* The search of one text. The caller fills in the first four fields, and zeroes the rest. */
typedef struct RegexpSearch {
    const FunctionCall *call;
    Value text, pattern;
    uint32_t flags; /* a set of RegexpFlag */

    struct RegexpCache *cache;
    struct CompiledRegexp *compiled;
    bool is_utf8;    /* otherwise the text is matched as bytes */
    bool is_watched; /* every step is counted: see regexp.c */
    uint64_t nsteps;
    size_t last_position;
    Status status;

    /* Of the last match. Its groups are counted from 0, which is the whole. */
    const size_t *offsets;
    uint32_t ngroups;
} RegexpSearch;

/* Find the first match that starts at the byte `from` or later. That must start a character. */
Status regexp_search(RegexpSearch *search, size_t from, bool *found);

/* What a group of the last match holds; empty if the group took no part, or does not exist. */
Value regexp_group(const RegexpSearch *search, uint32_t group);

/* Where no evaluator keeps the patterns, as when a constant is folded, this frees them. */
void regexp_end(const RegexpSearch *search);
