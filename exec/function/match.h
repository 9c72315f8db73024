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

bool match_set_contains(MatchToken set, const char *token_end, uint32_t code);

bool match_text(const Wildcards *wildcards, Value text);
