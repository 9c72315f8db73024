/*
 * LIKE and GLOB, character by character. After a mismatch only the last run wildcard takes one more
 * character, which is enough, so no pattern takes longer than its length times the text's.
 */
#include "exec/function/match.h"

#include "storage/value/ascii.h"
#include "storage/value/utf8.h"

#define MAX_PATTERN_BYTES 50000

enum { SYNTAX_LIKE, SYNTAX_GLOB };

/* A ] that comes first is a member. */
static MatchToken
read_set(const char **at, const char *end)
{
    const char *start = *at, *members = start + (start < end && *start == '^');
    const char *close = end - members > 1 ? memchr(members + 1, ']', end - members - 1) : NULL;

    *at = close != NULL ? close + 1 : end;
    return (MatchToken){.kind = close != NULL ? MATCH_SET : MATCH_NOTHING, .start = start};
}

static ALWAYS_INLINE MatchToken
next_token(const Wildcards *wildcards, const char **at)
{
    MatchToken token = {.kind = MATCH_CHARACTER, .start = *at};

    token.code = utf8_read(at, wildcards->end);
    if (token.code == 0) {
        token.kind = MATCH_END;
    } else if (token.code == wildcards->escape) {
        token.start = *at;
        token.code = utf8_read(at, wildcards->end);
        token.kind = token.code != 0 ? MATCH_CHARACTER : MATCH_NOTHING;
    } else if (token.code == (wildcards->is_glob ? '*' : '%')) {
        token.kind = MATCH_ANY_RUN;
    } else if (token.code == (wildcards->is_glob ? '?' : '_')) {
        token.kind = MATCH_ANY_ONE;
    } else if (token.code == '[' && wildcards->is_glob) {
        return read_set(at, wildcards->end);
    }
    return token;
}

MatchToken
match_next_token(const Wildcards *wildcards, const char **at)
{
    return next_token(wildcards, at);
}

static bool
set_contains(MatchToken set, const char *token_end, uint32_t code)
{
    const char *at = set.start, *end = token_end - 1;
    bool inverted = *at == '^', found = false;
    uint32_t range_start = 0;

    for (at += inverted; at < end;) {
        uint32_t member = utf8_read(&at, end);

        if (member == '-' && range_start != 0 && at < end) {
            member = utf8_read(&at, end);
            found |= code >= range_start && code <= member;
            range_start = 0;
        } else {
            found |= code == member;
            range_start = member == ']' ? 0 : member;
        }
    }
    return found != inverted;
}

static bool
token_accepts(const Wildcards *wildcards, MatchToken token, const char *token_end, uint32_t code)
{
    if (token.kind == MATCH_SET)
        return set_contains(token, token_end, code);
    if (token.kind != MATCH_CHARACTER)
        return token.kind == MATCH_ANY_ONE;
    return token.code == code || (!wildcards->is_glob && (token.code | code) < 0x80 &&
                                  ascii_lower((char)token.code) == ascii_lower((char)code));
}

/* The first place from `at` on where the rest of a pattern can start, or the end. */
static const char *
seek_start(const Wildcards *wildcards, const char *rest, const char *at, const char *end)
{
    MatchToken token = next_token(wildcards, &rest);

    /* An ASCII byte is always a character of its own. */
    if (token.kind == MATCH_CHARACTER && token.code < 0x80)
        while (at < end && ((uint8_t)*at | CASE_BIT) != (token.code | CASE_BIT))
            at++;
    return at;
}

bool
match_text(const Wildcards *wildcards, Value text, MatchWork *work)
{
    const char *pattern = wildcards->start, *at = text.bytes, *end = text_end(text);
    const char *after_run = NULL, *run_end = NULL;

    for (;;) {
        MatchToken token = next_token(wildcards, &pattern);

        if (token.kind == MATCH_ANY_RUN) {
            if (pattern == wildcards->end)
                return true;
            after_run = pattern;
            at = run_end = seek_start(wildcards, pattern, at, end);
        } else if (at == end) {
            return token.kind == MATCH_END;
        } else if (!token_accepts(wildcards, token, pattern, utf8_read(&at, end))) {
            if (after_run == NULL || !match_count_steps(work, (uint64_t)(pattern - after_run)))
                return false;
            pattern = after_run;
            at = run_end = seek_start(wildcards, pattern, utf8_skip(run_end, end), end);
        }
    }
}

bool
match_read_wildcards(const ScalarFunction *function, Value pattern, Value escape,
                     Wildcards *wildcards)
{
    const char *at = escape.bytes;

    *wildcards = (Wildcards){pattern.bytes, text_end(pattern), function->variant == SYNTAX_GLOB, 0};
    if (pattern.length > MAX_PATTERN_BYTES)
        return false;
    if (escape.type == TYPE_NULL)
        return true;
    wildcards->escape = utf8_read(&at, text_end(escape));
    return wildcards->escape != 0 && at == text_end(escape);
}

/* A BLOB matches nothing, as in the usual builds of SQLite. */
static Status
call_match(FunctionCall *call, Value *result)
{
    Value pattern = call->args[0], text = call->args[1];
    Value escape = call->nargs > 2 ? call->args[2] : value_null();
    MatchWork work = {.query = call->query, .err = call->err};
    Wildcards wildcards;

    if (pattern.type == TYPE_BLOB || text.type == TYPE_BLOB) {
        *result = value_integer(0);
        return STATUS_OK;
    }
    if (!match_read_wildcards(call->function,
                              pattern.type == TYPE_NULL ? value_text("", 0) : pattern, escape,
                              &wildcards))
        return FAIL(call->err, STATUS_ERROR, "%s",
                    pattern.length > MAX_PATTERN_BYTES
                        ? "LIKE or GLOB pattern too complex"
                        : "ESCAPE expression must be a single character");
    if (pattern.type != TYPE_NULL && text.type != TYPE_NULL &&
        (call->nargs == 2 || escape.type != TYPE_NULL))
        *result = value_integer(match_text(&wildcards, text, &work));
    return work.status;
}

bool
match_is_function(const ScalarFunction *function)
{
    return function->call == call_match;
}

const ScalarFunction match_functions[] = {
    {"like", 2, 3, MAY_BE_INTEGER | MAY_BE_NULL, .call = call_match, .takes_null = true,
     .text_args = 7, .bound = BOUND_TRUTH, .variant = SYNTAX_LIKE},
    {"glob", 2, 2, MAY_BE_INTEGER | MAY_BE_NULL, .call = call_match, .takes_null = true,
     .text_args = 3, .bound = BOUND_TRUTH, .variant = SYNTAX_GLOB},
    {0},
};
