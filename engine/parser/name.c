/* Comparing names, exactly and by edit distance. */
#include "engine/parser/name.h"

#include <stdio.h>

#define SUGGESTION_MAX_BYTES 64

bool
name_equal(const char *a, const char *b)
{
    for (; ascii_lower(*a) == ascii_lower(*b); a++, b++)
        if (*a == '\0')
            return true;
    return false;
}

bool
name_starts_with(const char *name, const char *prefix)
{
    for (; *prefix != '\0'; name++, prefix++)
        if (ascii_lower(*name) != ascii_lower(*prefix))
            return false;
    return true;
}

/* FNV-1a. */
uint32_t
name_hash(const char *name)
{
    uint32_t hash = 2166136261U;

    for (; *name != '\0'; name++)
        hash = (hash ^ (uint8_t)ascii_lower(*name)) * 16777619U;
    return hash;
}

/* Insertions, deletions, substitutions and swaps of neighbours, over three rolling rows. */
static uint32_t
edit_distance(const char *a, uint32_t a_length, const char *b, uint32_t b_length)
{
    uint32_t rows[3][SUGGESTION_MAX_BYTES + 1] = {0};

    for (uint32_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (uint32_t i = 1; i <= a_length; i++) {
        uint32_t *row = rows[i % 3];
        const uint32_t *above = rows[(i - 1) % 3];

        row[0] = i;
        for (uint32_t j = 1; j <= b_length; j++) {
            row[j] = above[j - 1] + (ascii_lower(a[i - 1]) != ascii_lower(b[j - 1]));
            row[j] = MIN(row[j], MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && ascii_lower(a[i - 1]) == ascii_lower(b[j - 2]) &&
                ascii_lower(a[i - 2]) == ascii_lower(b[j - 1]))
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void
suggestion_offer(Suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);

    if (typed_length > SUGGESTION_MAX_BYTES || length > SUGGESTION_MAX_BYTES)
        return;
    uint32_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);

    if (distance == 0 || distance > MAX(typed_length, length) / 3)
        return;
    if (suggestion->nearest == NULL || distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

const char *
suggestion_hint(Suggestion *suggestion)
{
    if (suggestion->nearest == NULL)
        return "";
    snprintf(suggestion->hint, sizeof suggestion->hint, " (did you mean \"%s\"?)",
             suggestion->nearest);
    return suggestion->hint;
}
