/*
 * PCRE2, with a bound on its work.
 *
 * PCRE2 backtracks, and its own limit starts afresh at each position of the text, so that limit
 * alone bounds neither a search nor the wait for a cancel. A short text is therefore tried with a
 * small limit for each position. If that is not enough, or the text is long, the search is
 * *watched*: a second compilation of the pattern calls back before each item, where all the steps
 * are counted and a cancel is noticed.
 */
#include "exec/function/analytic/regexp.h"

#include "shm/base/process.h"
#include "storage/value/utf8_strict.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <dlfcn.h>
#include <pcre2.h>

#define LIBRARY_NAME "libpcre2-8.so.0"

#define MAX_STEPS 20000000
#define STEPS_FOR_EACH_BYTE 100 /* on top of those */
#define STEPS_BETWEEN_CANCELS 65536
#define SEARCHES_BETWEEN_CANCELS 16

/* PCRE2 does not count a scan such as \s+, which can take the square of the text's length. */
#define MAX_UNWATCHED_BYTES (16 * KIB)

#define MAX_NESTING 50 /* of parentheses, over which the compiler recurses */
#define MAX_KEPT_PATTERNS 32

/* Machine code takes a while to make, and lies outside memory_limit, so it must be small. */
#define USES_BEFORE_MACHINE_CODE 200
#define MAX_BYTES_FOR_MACHINE_CODE (4 * KIB)

// clang-format off
#define PCRE2_CALLS(X) \
    X(general_context_create) X(compile_context_create) X(match_context_create) \
    X(match_data_create) X(get_ovector_pointer) X(set_parens_nest_limit) X(set_match_limit) \
    X(set_callout) X(compile) X(jit_compile) X(pattern_info) X(code_free) X(match) \
    X(get_error_message)
// clang-format on

#define CALL_MEMBER(name) __typeof__(pcre2_##name##_8) *(name);
#define CALL_NAME(name) "pcre2_" #name "_8\0"

typedef struct Pcre2Library {
    PCRE2_CALLS(CALL_MEMBER)
} Pcre2Library;

typedef struct CompiledRegexp {
    pcre2_code *code; /* NULL if this place is free */
    Value pattern;
    uint32_t options;
    uint32_t nuses;
} CompiledRegexp;

typedef struct RegexpCache {
    MemoryContext *memory;
    Pcre2Library pcre2;
    pcre2_compile_context *compile_context;
    pcre2_match_context *match_context;
    pcre2_match_data *match_data;
    CompiledRegexp kept[MAX_KEPT_PATTERNS];
    uint32_t last_used, ncompiled, nsearches;
} RegexpCache;

/* PCRE2 frees without a size, so each chunk starts with its own. */
static void *
allocate(size_t size_bytes, void *memory)
{
    size_t *chunk = context_alloc(memory, sizeof *chunk + size_bytes);

    if (chunk == NULL)
        return NULL;
    *chunk = sizeof *chunk + size_bytes;
    return chunk + 1;
}

static void
release(void *bytes, void *memory)
{
    if (bytes != NULL)
        context_free(memory, (size_t *)bytes - 1, ((size_t *)bytes)[-1]);
}

static Status
load_library(Pcre2Library *library, Error *err)
{
    if (process_find_calls(process_load_library(LIBRARY_NAME, 0), PCRE2_CALLS(CALL_NAME), library))
        return STATUS_OK;
    return FAIL(err, STATUS_CANNOT_OPEN, "regular expressions need " LIBRARY_NAME ": %.200s",
                dlerror());
}

/* Machine code is made and freed under a lock of PCRE2's, which a fork must not find taken. */
static void
forget_pattern(const RegexpCache *cache, CompiledRegexp *compiled)
{
    if (compiled->code == NULL)
        return;
    process_defer_forks();
    cache->pcre2.code_free(compiled->code);
    process_allow_forks();
    context_free(cache->memory, (void *)compiled->pattern.bytes, compiled->pattern.length);
    compiled->code = NULL;
}

static void
forget_patterns(void *state)
{
    RegexpCache *cache = state;

    for (uint32_t i = 0; i < MAX_KEPT_PATTERNS; i++)
        forget_pattern(cache, &cache->kept[i]);
}

static Status
open_cache(const FunctionCall *call, RegexpCache **opened)
{
    MemoryContext *memory = call->memo != NULL ? call->memo->memory : call->memory;
    pcre2_general_context *general;
    RegexpCache *cache;

    TRY_ALLOC(memory, context_create(memory, CONTEXT_ASET, "Regular expressions"));
    TRY_NEW(cache, memory);
    cache->memory = memory;
    TRY(load_library(&cache->pcre2, call->err));
    TRY(context_defer(memory, forget_patterns, cache));
    TRY_ALLOC(general, cache->pcre2.general_context_create(allocate, release, memory));
    TRY_ALLOC(cache->compile_context, cache->pcre2.compile_context_create(general));
    TRY_ALLOC(cache->match_context, cache->pcre2.match_context_create(general));
    TRY_ALLOC(cache->match_data, cache->pcre2.match_data_create(REGEXP_MAX_GROUP + 1, general));
    cache->pcre2.set_parens_nest_limit(cache->compile_context, MAX_NESTING);
    if (call->memo != NULL)
        call->memo->regexps = cache;
    *opened = cache;
    return STATUS_OK;
}

static Status
fail_with_code(const RegexpSearch *search, int code)
{
    char message[128];

    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return STATUS_NO_MEMORY;
    search->cache->pcre2.get_error_message(code, (PCRE2_UCHAR *)message, sizeof message);
    return FAIL(search->call->err, STATUS_ERROR, "invalid regular expression: %s", message);
}

/* A text that is not UTF-8 is never taken for it, whatever the pattern asks. */
static uint32_t
compile_options(const RegexpSearch *search)
{
    return PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C |
           (search->is_utf8 ? PCRE2_UTF : PCRE2_NEVER_UTF) |
           (search->is_watched ? PCRE2_AUTO_CALLOUT : 0) |
           (search->flags & REGEXP_IGNORES_CASE ? PCRE2_CASELESS : 0) |
           (search->flags & REGEXP_DOT_TAKES_NEWLINE ? PCRE2_DOTALL : 0) |
           (search->flags & REGEXP_ANCHORS_AT_LINES ? PCRE2_MULTILINE : 0) |
           (search->flags & REGEXP_IGNORES_SPACES ? PCRE2_EXTENDED : 0);
}

/* Find the search's pattern among those kept, or compile it in the place of the oldest. */
static Status
need_compiled(RegexpSearch *search)
{
    RegexpCache *cache = search->cache;
    uint32_t options = compile_options(search);
    Value pattern = search->pattern;
    CompiledRegexp *compiled;
    size_t offset;
    int code;

    for (uint32_t i = 0; i < MAX_KEPT_PATTERNS; i++) {
        compiled = search->compiled = &cache->kept[cache->last_used];
        if (compiled->code != NULL && compiled->options == options &&
            compiled->pattern.length == pattern.length &&
            memcmp(compiled->pattern.bytes, pattern.bytes, pattern.length) == 0)
            return STATUS_OK;
        cache->last_used = (cache->last_used + 1) % MAX_KEPT_PATTERNS;
    }
    cache->last_used = cache->ncompiled++ % MAX_KEPT_PATTERNS;
    compiled = search->compiled = &cache->kept[cache->last_used];
    forget_pattern(cache, compiled);
    TRY_ALLOC(pattern.bytes, context_copy(cache->memory, pattern.bytes, pattern.length));
    *compiled = (CompiledRegexp){.pattern = pattern, .options = options};
    compiled->code = cache->pcre2.compile((PCRE2_SPTR)pattern.bytes, pattern.length, options, &code,
                                          &offset, cache->compile_context);
    return compiled->code != NULL ? STATUS_OK : fail_with_code(search, code);
}

/* If this fails, as where a process may not make code, the pattern goes on being interpreted. */
static void
make_machine_code(const RegexpSearch *search)
{
    const Pcre2Library *pcre2 = &search->cache->pcre2;
    size_t size_bytes = 0;

    pcre2->pattern_info(search->compiled->code, PCRE2_INFO_SIZE, &size_bytes);
    if (size_bytes > MAX_BYTES_FOR_MACHINE_CODE ||
        !query_takes_path(search->call->query, FAST_COMPILED_PATTERNS))
        return;
    process_defer_forks();
    pcre2->jit_compile(search->compiled->code, PCRE2_JIT_COMPLETE);
    process_allow_forks();
}

/* An item is one step, and so is each byte that the one before it moved over. */
static int
watch_step(pcre2_callout_block *block, void *state)
{
    RegexpSearch *search = state;
    uint64_t before = search->nsteps;

    search->nsteps +=
        1 + block->current_position - MIN(search->last_position, block->current_position);
    search->last_position = block->current_position;
    if (search->nsteps > MAX_STEPS + (uint64_t)STEPS_FOR_EACH_BYTE * search->text.length)
        search->status = FAIL(search->call->err, STATUS_ERROR,
                              "the regular expression backtracks too much; avoid repeats that can "
                              "match the same text in many ways, as (a+)+ does");
    else if (search->nsteps / STEPS_BETWEEN_CANCELS != before / STEPS_BETWEEN_CANCELS)
        search->status = query_check(search->call->query, search->call->err);
    return search->status == STATUS_OK ? 0 : PCRE2_ERROR_CALLOUT;
}

static Status
begin_search(RegexpSearch *search)
{
    const FunctionCall *call = search->call;

    search->cache = call->memo != NULL ? call->memo->regexps : NULL;
    if (search->cache == NULL)
        TRY(open_cache(call, &search->cache));
    if (++search->cache->nsearches % SEARCHES_BETWEEN_CANCELS == 0)
        TRY(query_check(call->query, call->err));
    search->is_utf8 = utf8_is_strict(search->text.bytes, search->text.length);
    search->is_watched = search->text.length > MAX_UNWATCHED_BYTES;
    TRY(need_compiled(search));
    if (!search->is_watched && ++search->compiled->nuses == USES_BEFORE_MACHINE_CODE)
        make_machine_code(search);
    return STATUS_OK;
}

static int
match_from(RegexpSearch *search, size_t from)
{
    const RegexpCache *cache = search->cache;
    Value text = search->text;

    cache->pcre2.set_match_limit(cache->match_context,
                                 search->is_watched ? UINT32_MAX : MAX_STEPS / (text.length + 1));
    cache->pcre2.set_callout(cache->match_context, search->is_watched ? watch_step : NULL, search);
    return cache->pcre2.match(search->compiled->code,
                              (PCRE2_SPTR)(text.length > 0 ? text.bytes : ""), text.length, from,
                              PCRE2_NO_UTF_CHECK, cache->match_data, cache->match_context);
}

Status
regexp_search(RegexpSearch *search, size_t from, bool *found)
{
    int code;

    if (search->compiled == NULL)
        TRY(begin_search(search));
    code = match_from(search, from);
    if (!search->is_watched &&
        (code == PCRE2_ERROR_MATCHLIMIT || code == PCRE2_ERROR_JIT_STACKLIMIT)) {
        search->is_watched = true;
        TRY(need_compiled(search));
        code = match_from(search, from);
    }
    TRY(search->status);
    *found = code >= 0;
    search->ngroups = code > 0 ? (uint32_t)code : REGEXP_MAX_GROUP + 1; /* 0 means more still */
    search->offsets = search->cache->pcre2.get_ovector_pointer(search->cache->match_data);
    return *found || code == PCRE2_ERROR_NOMATCH ? STATUS_OK : fail_with_code(search, code);
}

Value
regexp_group(const RegexpSearch *search, uint32_t group)
{
    const size_t *span = search->offsets + 2 * (size_t)group;

    if (group >= search->ngroups || span[0] >= span[1])
        return value_text("", 0);
    return value_text(search->text.bytes + span[0], (uint32_t)(span[1] - span[0]));
}

void
regexp_end(const RegexpSearch *search)
{
    if (search->call->memo == NULL)
        context_delete(search->cache->memory);
}
