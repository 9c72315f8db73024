/* Names of tables, columns, functions and settings: equal regardless of ASCII case. */
#pragma once

#include "storage/value/ascii.h"

bool name_equal(const char *a, const char *b);
bool name_starts_with(const char *name, const char *prefix);
uint32_t name_hash(const char *name);

/* The search for what a mistyped name meant. Start with {.typed = name}, then offer candidates. */
typedef struct Suggestion {
    const char *typed;
    const char *nearest; /* NULL while nothing comes close */
    uint32_t distance;
    char hint[96];
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

/* To end a message with: ` (did you mean "x"?)`, or the empty string. */
const char *suggestion_hint(Suggestion *suggestion);
