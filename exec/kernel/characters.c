/* Counting characters many bytes at a time. utf8_count() is the definition. */
#include "exec/kernel/characters.h"

#include "storage/value/utf8.h"

/* From this length on, a vectorised loop repays its start and its end. */
#define LONG_RUN_BYTES 256

/*
 * The bytes that continue a character, counted eight at a time. That fails, and gives -1, if the
 * text has a NUL or a continuation byte that follows no leading one.
 */
static int64_t
count_continuations(Value text)
{
    const uint64_t top_bits = EVERY_BYTE << 7;
    uint64_t faults = 0, last_was_high = 0;
    int64_t count = 0;

    for (size_t i = 0; i < text.length; i += 8) {
        uint32_t nmissing = i + 8 > text.length ? 8 * (uint32_t)(i + 8 - text.length) : 0;
        uint64_t word = load_unsigned(text.bytes + MIN(i, text.length - 8), 8) >> nmissing;
        uint64_t high = word & top_bits, continuing = high & ~(word << 1);

        faults |= (word - EVERY_BYTE) & ~word & top_bits >> nmissing;
        faults |= continuing & ~(high << 8 | last_was_high);
        last_was_high = high >> 56;
        count += (int64_t)((continuing >> 7) * EVERY_BYTE >> 56);
    }
    return faults == 0 ? count : -1;
}

uint32_t
count_characters(Value text)
{
    int64_t ncontinuations;

    if (utf8_is_plain(text.bytes, text.length))
        return text.length;
    ncontinuations = text.length >= 8 ? count_continuations(text) : -1;
    return ncontinuations >= 0 ? text.length - (uint32_t)ncontinuations
                               : utf8_count(text.bytes, text_end(text));
}

static ALWAYS_INLINE bool
plain_loop(const int8_t *bytes, size_t length)
{
    int8_t least = INT8_MAX;

    for (size_t i = 0; i < length; i++)
        least = MIN(least, bytes[i]);
    return least > 0;
}

SIMD_KERNEL(bool, long_run_is_plain, (const int8_t *bytes, size_t length), (bytes, length),
            plain_loop(bytes, length))

/*
 * The long strings of a scan or of a dictionary lie one after another. Testing such a run as a
 * whole saves the end of a loop, which is hard to predict, for each of its strings.
 */
void
count_characters_of_each(const String *strings, uint32_t nstrings, int64_t *counts)
{
    for (uint32_t first = 0, end; first < nstrings; first = end) {
        const char *start = string_bytes(&strings[first]);
        size_t run_bytes = 0;

        for (end = first; end < nstrings; end++) {
            if (strings[end].length > 0 && string_bytes(&strings[end]) != start + run_bytes)
                break;
            counts[end] = strings[end].length;
            run_bytes += strings[end].length;
        }
        if (run_bytes >= LONG_RUN_BYTES && long_run_is_plain((const int8_t *)start, run_bytes))
            continue;
        for (uint32_t i = first; i < end; i++)
            counts[i] = count_characters(value_text(string_bytes(&strings[i]), strings[i].length));
    }
}
