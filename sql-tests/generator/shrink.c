/*
 * Makes a marked script smaller. It goes through the marked parts from the outside in, tries what
 * each allows, and keeps any shorter text that still fails. A candidate that is not valid SQL fails
 * in both engines, which is no failure, so nothing here needs to be careful.
 */
#include "sql-tests/generator/shrink.h"

typedef struct Shrinker {
    Buffer *script;
    int ntrials_left;
    bool (*still_fails)(const char *plain, void *argument);
    void *argument;
} Shrinker;

/* Just past the END of the part that opens at `start`. */
static size_t
part_end(const char *text, size_t start)
{
    size_t at = start;

    for (int depth = 0; text[at] && (at == start || depth > 0); at++)
        depth += text[at] == *END ? -1 : is_mark(text[at]);
    return at;
}

static bool
try_replacing(Shrinker *shrinker, size_t start, size_t end, const char *text, size_t length)
{
    Buffer *script = shrinker->script;
    Buffer candidate = {0}, plain = {0};

    if (length >= end - start || shrinker->ntrials_left <= 0)
        return false;
    shrinker->ntrials_left--;
    buffer_append(&candidate, script->bytes, start);
    buffer_append(&candidate, text, length);
    buffer_put(&candidate, script->bytes + end);
    marks_strip(candidate.bytes, &plain);

    bool is_kept = shrinker->still_fails(plain.bytes, shrinker->argument);

    buffer_free(is_kept ? script : &candidate);
    if (is_kept)
        *script = candidate;
    buffer_free(&plain);
    return is_kept;
}

static bool
try_part(Shrinker *shrinker, size_t start)
{
    const char *text = shrinker->script->bytes;
    size_t end = part_end(text, start);
    char mark = text[start];

    if (mark == *OPTIONAL)
        return try_replacing(shrinker, start, end, "", 0);
    if (mark == *EXPRESSION && end - start > strlen(EXPRESSION "1" END) &&
        (try_replacing(shrinker, start, end, "1", 1) ||
         (end - start > strlen(EXPRESSION "NULL" END) &&
          try_replacing(shrinker, start, end, "NULL", 4))))
        return true;
    for (size_t inner = start + 1; inner < end; inner++) {
        if (text[inner] == mark &&
            try_replacing(shrinker, start, end, text + inner, part_end(text, inner) - inner))
            return true;
    }
    return false;
}

/* From the end, so that the statements go first, and then the tables that only they used. */
static bool
shrink_parts(Shrinker *shrinker, size_t start, size_t nbytes_after)
{
    const Buffer *script = shrinker->script;

    start += strcspn(script->bytes + start, OPTIONAL EXPRESSION QUERY END);
    if (start + nbytes_after >= script->length)
        return false;

    bool has_shrunk = shrink_parts(shrinker, part_end(script->bytes, start), nbytes_after);
    size_t nbytes_later = script->length - part_end(script->bytes, start);

    while (start + nbytes_later < script->length && is_mark(script->bytes[start])) {
        if (!try_part(shrinker, start))
            return shrink_parts(shrinker, start + 1, nbytes_later + 1) || has_shrunk;
        has_shrunk = true;
    }
    return has_shrunk;
}

void
shrink(Buffer *marked, int max_trials, bool (*still_fails)(const char *plain, void *argument),
       void *argument)
{
    Shrinker shrinker = {marked, max_trials, still_fails, argument};

    while (shrink_parts(&shrinker, 0, 0))
        continue;
}
