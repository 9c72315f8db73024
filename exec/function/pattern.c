/*
 * A compiled pattern is a list of pieces, the stretches between its run wildcards. The first may be
 * tied to the start of the text and the last to its end; the others are searched for in order.
 *
 * A piece has a fixed length in bytes only if each wildcard in it meets a one-byte character. So
 * pieces decide alone for ASCII text without a NUL, or for a pattern of plain ASCII, and otherwise
 * match.c has the last word.
 *
 * The search compares three bytes of a piece at 32 or 64 places at once (after Mula's
 * "SIMD-friendly algorithms for substring searching"), and reads nothing outside the string.
 */
#include "exec/function/pattern.h"

#include "exec/expr/truth.h"
#include "exec/function/match.h"
#include "exec/function/utf8.h"
#include "storage/value/ascii.h"

#if HAVE_AVX2
#include <immintrin.h>
#endif

#define NPROBES 3
#define MAX_PROBE_OFFSET 31
#define CASE_BIT 0x20

/* Byte i of a text matches if, with the bits of ignored[i] set, it equals wanted[i]. */
typedef struct Piece {
    const uint8_t *wanted, *ignored;
    uint32_t length;
    uint32_t nprobes;
    uint8_t probe_offsets[NPROBES]; /* of bytes that are not wildcards */
} Piece;

struct Pattern {
    Wildcards wildcards;
    Piece head, tail; /* empty if the pattern starts or ends with a run */
    Piece *middle;
    uint32_t nmiddle;
    bool has_run;
    bool has_any_one;
    bool needs_second_look; /* it has sets or characters beyond ASCII */
};

static void
choose_probes(Piece *piece)
{
    uint8_t literals[MAX_PROBE_OFFSET + 1];
    uint32_t nliterals = 0;

    for (uint32_t i = 0; i < piece->length && i <= MAX_PROBE_OFFSET; i++)
        if (piece->ignored[i] != UINT8_MAX)
            literals[nliterals++] = (uint8_t)i;
    piece->nprobes = nliterals > 0 ? NPROBES : 0;
    for (uint32_t i = 0; i < piece->nprobes; i++)
        piece->probe_offsets[i] = literals[i * (nliterals - 1) / (NPROBES - 1)];
}

static Status
end_piece(Pattern *pattern, Piece *piece, bool is_last, MemoryContext *memory)
{
    choose_probes(piece);
    if (!pattern->has_run)
        pattern->head = *piece;
    else if (is_last)
        pattern->tail = *piece;
    else if (piece->length > 0)
        TRY_APPEND(pattern->middle, pattern->nmiddle, *piece, memory);
    pattern->has_run |= !is_last;
    *piece =
        (Piece){.wanted = piece->wanted + piece->length, .ignored = piece->ignored + piece->length};
    return STATUS_OK;
}

static Status
split_into_pieces(Pattern *pattern, MemoryContext *memory)
{
    const Wildcards *wildcards = &pattern->wildcards;
    const char *at = wildcards->start;
    uint8_t *wanted, *ignored;
    MatchToken token;
    Piece piece = {0};

    TRY_NEW_DIRTY(wanted, wildcards->end - at, memory);
    TRY_NEW_DIRTY(ignored, wildcards->end - at, memory);
    piece.wanted = wanted;
    piece.ignored = ignored;
    while ((token = match_next_token(wildcards, &at)).kind != MATCH_END) {
        if (token.kind == MATCH_ANY_RUN) {
            TRY(end_piece(pattern, &piece, false, memory));
        } else if (token.kind == MATCH_CHARACTER && token.code != REPLACEMENT_CHARACTER) {
            pattern->needs_second_look |= token.code >= 0x80;
            for (const char *byte = token.start; byte < at; byte++, piece.length++) {
                *ignored = !wildcards->is_glob && ascii_is_letter(*byte) ? CASE_BIT : 0;
                *wanted++ = (uint8_t)*byte | *ignored++;
            }
        } else {
            pattern->has_any_one = true;
            pattern->needs_second_look |= token.kind != MATCH_ANY_ONE;
            *wanted++ = *ignored++ = UINT8_MAX;
            piece.length++;
        }
    }
    return end_piece(pattern, &piece, true, memory);
}

static bool
is_constant_text(const Expr *expr)
{
    return expr->kind == EXPR_CONSTANT && expr->constant.type == TYPE_TEXT;
}

Status
pattern_compile(const Expr *call, MemoryContext *memory, const Pattern **compiled)
{
    Wildcards wildcards;
    Pattern *pattern;

    *compiled = NULL;
    if (!match_is_function(call->call.function) || !is_constant_text(call->args[0]) ||
        (call->nargs > 2 && !is_constant_text(call->args[2])) ||
        !match_read_wildcards(call->call.function, call->args[0]->constant,
                              call->nargs > 2 ? call->args[2]->constant : value_null(), &wildcards))
        return STATUS_OK;
    TRY_NEW(pattern, memory);
    pattern->wildcards = wildcards;
    *compiled = pattern;
    return split_into_pieces(pattern, memory);
}

static ALWAYS_INLINE bool
piece_is_at(const Piece *piece, const char *text)
{
    for (uint32_t i = 0; i < piece->length; i++)
        if (((uint8_t)text[i] | piece->ignored[i]) != piece->wanted[i])
            return false;
    return true;
}

/* The end of the first occurrence of the piece, or NULL. */
typedef const char *(*PieceSearch)(const Piece *piece, const char *at, const char *end);

static ALWAYS_INLINE const char *
search_bytewise(const Piece *piece, const char *at, const char *end)
{
    for (; end - at >= piece->length; at++)
        if (piece_is_at(piece, at))
            return at + piece->length;
    return NULL;
}

#if HAVE_AVX2
/* The places in a window of 16 to 64 bytes where all probes match. Its two halves may overlap. */
TARGET_AVX2 static ALWAYS_INLINE uint64_t
find_candidates(const Piece *piece, const char *window, uint32_t length)
{
    uint32_t half = length >= 32 ? 32 : 16;
    const char *second = window + length - half;
    __m256i low, high;
    uint64_t candidates = UINT64_MAX;

    if (half == 32) {
        low = _mm256_loadu_si256((const __m256i *)window);
        high = _mm256_loadu_si256((const __m256i *)second);
    } else {
        low = _mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)window));
        high = _mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)second));
    }
    low = _mm256_or_si256(low, _mm256_set1_epi8(CASE_BIT));
    high = _mm256_or_si256(high, _mm256_set1_epi8(CASE_BIT));
    for (uint32_t i = 0; i < NPROBES; i++) {
        uint32_t offset = piece->probe_offsets[i];
        __m256i probe = _mm256_set1_epi8((char)(piece->wanted[offset] | CASE_BIT));
        uint64_t in_low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, probe));
        uint64_t in_high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, probe));

        candidates &=
            _bzhi_u64(_bzhi_u64(in_low, half) | in_high << (length - half), length) >> offset;
    }
    return candidates;
}

TARGET_AVX2 static ALWAYS_INLINE const char *
search_avx2(const Piece *piece, const char *at, const char *end)
{
    if (end - at < 16 || piece->nprobes == 0)
        return search_bytewise(piece, at, end);
    for (;; at += 64 - MAX_PROBE_OFFSET) {
        uint64_t candidates = find_candidates(piece, at, (uint32_t)MIN(end - at, 64));

        for (; UNLIKELY(candidates != 0); candidates &= candidates - 1) {
            const char *place = at + __builtin_ctzll(candidates);

            if (end - place >= piece->length && piece_is_at(piece, place))
                return place + piece->length;
        }
        if (end - at <= 64)
            return NULL;
    }
}
#endif

static ALWAYS_INLINE bool
pieces_match(const Pattern *pattern, const char *at, const char *end, PieceSearch search)
{
    if (end - at < pattern->head.length + pattern->tail.length ||
        (!pattern->has_run && end - at != pattern->head.length))
        return false;
    end -= pattern->tail.length;
    if (!piece_is_at(&pattern->head, at) || !piece_is_at(&pattern->tail, end))
        return false;
    at += pattern->head.length;
    for (uint32_t i = 0; i < pattern->nmiddle && at != NULL; i++)
        at = search(&pattern->middle[i], at, end);
    return at != NULL;
}

/* Text ends at a NUL. That can spoil any match, but can make one only at the end of the pattern. */
static ALWAYS_INLINE bool
string_matches(const Pattern *pattern, const String *string, PieceSearch search)
{
    Value text = value_text(string_bytes(string), string->length);
    bool found = pieces_match(pattern, text.bytes, text.bytes + text.length, search);
    bool open_ended = pattern->has_run && pattern->tail.length == 0;

    if (!found && open_ended && !pattern->has_any_one)
        return false;
    if (!(found && pattern->needs_second_look)) {
        if (pattern->has_any_one ? utf8_is_plain(text.bytes, text.length)
                                 : (found && open_ended && pattern->nmiddle == 0) ||
                                       text_end(text) == text.bytes + text.length)
            return found;
    }
    return match_text(&pattern->wildcards, text);
}

/* Whether the four bytes in the String itself rule out the head, so the rest need not be read. */
static ALWAYS_INLINE bool
prefix_differs(const String *string, uint32_t ignored, uint32_t wanted)
{
    return ((uint32_t)load_unsigned(string->prefix, 4) | ignored) != wanted;
}

static ALWAYS_INLINE void
match_loop(const Pattern *shared, const String *strings, uint32_t nrows, Truth *restrict truths,
           PieceSearch search)
{
    const Pattern pattern = *shared;
    uint32_t ignored = UINT32_MAX, wanted = UINT32_MAX, nfixed = 0;

    while (nfixed < MIN(pattern.head.length, 4) && pattern.head.ignored[nfixed] != UINT8_MAX)
        nfixed++;
    memcpy(&ignored, pattern.head.ignored, nfixed);
    memcpy(&wanted, pattern.head.wanted, nfixed);
    for (uint32_t i = 0; i < nrows; i++)
        truths[i] = truth_of(!prefix_differs(&strings[i], ignored, wanted) &&
                             string_matches(&pattern, &strings[i], search));
}

#if HAVE_AVX2
TARGET_AVX2 static void
match_strings_avx2(const Pattern *pattern, const String *strings, uint32_t nrows, Truth *truths)
{
    match_loop(pattern, strings, nrows, truths, search_avx2);
}
#endif

static void
match_strings(const Pattern *pattern, const String *strings, uint32_t nrows, Truth *truths)
{
#if HAVE_AVX2
    if (CPU_HAS_AVX2()) {
        match_strings_avx2(pattern, strings, nrows, truths);
        return;
    }
#endif
    match_loop(pattern, strings, nrows, truths, search_bytewise);
}

void
pattern_test_vector(const Pattern *pattern, const Vector *texts, uint32_t nrows, Truth *truths)
{
    if (texts->layout == LAYOUT_TEXT && texts->shape == SHAPE_FLAT) {
        match_strings(pattern, texts->strings, nrows, truths);
        truths_mark_nulls(truths, texts, nrows);
        return;
    }
    for (uint32_t i = 0; i < nrows; i++) {
        Value value = vector_value(texts, i);
        NumberText room;

        if (value.type == TYPE_NULL)
            truths[i] = TRUTH_UNKNOWN;
        else
            truths[i] = truth_of(value.type != TYPE_BLOB &&
                                 match_text(&pattern->wildcards, value_to_text(value, &room)));
    }
}
