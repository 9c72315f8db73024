/* The radix sort, with an insertion sort for few rows and a merge sort for stubborn ties. */
#include "exec/sort/radix.h"

#include "exec/sort/chunks.h"
#include "storage/util/merge_sort.h"

#define MAX_INSERTION_ROWS 24
#define MAX_DIGIT_BITS 11

/* Two passes part evenly spread words if they take this many bits more than count the rows. */
#define SPARE_BITS 5

/* The bits of doubles and of text tell less, so passes go on until a row ties with this many. */
#define FEW_TIES 0.25
#define MAX_PASSES 5

/* Keys that part a few rows at a time would otherwise recurse once for each of their words. */
#define MAX_DEPTH 24

typedef struct Radix {
    const KeyCode *code;
    SortEntry *scratch;
} Radix;

static void sort_entries(const Radix *radix, uint64_t position, SortEntry *entries, size_t count,
                         uint32_t depth);

void
entries_fill(const KeyCode *code, uint64_t position, Rows rows, SortEntry *entries)
{
    uint64_t words[KEY_BLOCK_ROWS];

    for (size_t done = 0; done < rows.count; done += KEY_BLOCK_ROWS) {
        Rows block = rows_slice(rows, done, MIN(rows.count - done, KEY_BLOCK_ROWS));

        key_prefetch(code, position, block);
        key_words(code, position, block, words);
        for (uint32_t i = 0; i < block.count; i++)
            entries[done + i] = (SortEntry){words[i], rows_get(&block, i)};
    }
}

void
entries_load_words(const KeyCode *code, uint64_t position, SortEntry *entries, size_t count)
{
    uint8_t *rows[KEY_BLOCK_ROWS];

    for (size_t done = 0; done < count; done += KEY_BLOCK_ROWS) {
        uint32_t n = (uint32_t)MIN(count - done, KEY_BLOCK_ROWS);

        for (uint32_t i = 0; i < n; i++)
            rows[i] = entries[done + i].row;
        entries_fill(code, position, rows_at(rows, n), entries + done);
    }
}

uint64_t
entries_common_bits(const KeyCode *code, uint64_t position, const SortEntry *entries, size_t count)
{
    KeyCode common = *code;

    for (size_t i = 1; i < count && common.nbits > position; i++)
        common.nbits = key_common_bits(&common, position, entries[0].row, entries[i].row);
    return common.nbits;
}

static void
insertion_sort(SortEntry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        SortEntry entry = entries[i];
        size_t to = i;

        for (; to > 0 && entries[to - 1].word > entry.word; to--)
            entries[to] = entries[to - 1];
        entries[to] = entry;
    }
}

/* The keys of rows that agree before `position`. */
typedef struct KeySuffix {
    const KeyCode *code;
    uint64_t position;
} KeySuffix;

static bool
suffix_precedes(const void *context, const void *a, const void *b)
{
    const KeySuffix *suffix = context;
    const SortEntry *left = a, *right = b;

    return key_compare(suffix->code, suffix->position, left->row, right->row) < 0;
}

/* The bits of a word that the passes order by: those of `word - min` from `shift` up. */
typedef struct Digits {
    uint64_t min;
    uint32_t shift;
} Digits;

/* How many words have each value of some of their bits. */
typedef struct Histogram {
    uint32_t shift;
    uint32_t counts[1 << MAX_DIGIT_BITS];
} Histogram;

/* Returns the chance that two words have the same digit, and leaves each digit's first place. */
static double
count_digits(const SortEntry *entries, size_t count, uint64_t min, uint64_t mask,
             Histogram *histogram)
{
    uint32_t *counts = histogram->counts, shift = histogram->shift, total = 0;
    uint64_t npairs = 0;

    memset(counts, 0, (mask + 1) * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[(entries[i].word - min) >> shift & mask]++;
    for (uint64_t digit = 0; digit <= mask; digit++) {
        uint32_t nrows = counts[digit];

        counts[digit] = total;
        total += nrows;
        npairs += (uint64_t)nrows * nrows;
    }
    return (double)(npairs - count) / (double)count / (double)count;
}

static void
scatter_by_digit(const SortEntry *from, size_t count, uint64_t min, uint64_t mask,
                 Histogram *histogram, SortEntry *to)
{
    uint32_t *places = histogram->counts, shift = histogram->shift;

    for (size_t i = 0; i < count; i++)
        to[places[(from[i].word - min) >> shift & mask]++] = from[i];
}

/*
 * Order by digits from bit `digits->shift` down, but not below `lowest`, until few rows can still
 * be tied. Not inlined, so that its counters are no part of a recursive frame.
 */
static NO_INLINE void
radix_passes(SortEntry *entries, size_t count, SortEntry *scratch, uint32_t lowest, Digits *digits)
{
    uint32_t nbits = MIN(digits->shift - lowest, bit_width(count) + SPARE_BITS), npasses = 0;
    uint32_t digit_bits = MIN((nbits + 1) / 2, MAX_DIGIT_BITS);
    uint64_t mask = ((uint64_t)1 << digit_bits) - 1;
    Histogram histograms[MAX_PASSES];
    SortEntry *from = entries;

    for (double nties = (double)count;
         nties > FEW_TIES && digits->shift > lowest && npasses < MAX_PASSES; npasses++) {
        digits->shift -= MIN(digit_bits, digits->shift - lowest);
        histograms[npasses].shift = digits->shift;
        nties *= count_digits(entries, count, digits->min, mask, &histograms[npasses]);
    }
    while (npasses-- > 0) {
        SortEntry *to = from == entries ? scratch : entries;

        scatter_by_digit(from, count, digits->min, mask, &histograms[npasses], to);
        from = to;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

/* Order by some top bits of the words, or by all of them, which a `shift` of 0 says. */
static Digits
sort_top_bits(SortEntry *entries, size_t count, SortEntry *scratch)
{
    uint64_t min = entries[0].word, max = min, varying = 0;
    uint32_t lowest;
    bool in_order = true;
    Digits digits;

    if (count <= MAX_INSERTION_ROWS) {
        insertion_sort(entries, count);
        return (Digits){0};
    }
    for (size_t i = 1; i < count; i++) {
        uint64_t word = entries[i].word;

        in_order &= word >= max;
        min = MIN(min, word);
        max = MAX(max, word);
        varying |= word ^ entries[0].word;
    }
    if (in_order)
        return (Digits){0};
    lowest = (uint32_t)__builtin_ctzll(varying);
    digits = (Digits){min, bit_width(max - min)};
    radix_passes(entries, count, scratch, lowest, &digits);
    return digits.shift == lowest ? (Digits){0} : digits;
}

/* Sort rows that agree before `position`, whatever their words. */
static void
sort_ties(const Radix *radix, uint64_t position, SortEntry *entries, size_t count, uint32_t depth)
{
    const KeyCode *code = radix->code;

    if (count == 2 || depth > MAX_DEPTH) {
        merge_sort(entries, count, sizeof *entries, suffix_precedes, &(KeySuffix){code, position},
                   radix->scratch);
        return;
    }
    if (key_word(code, position, entries[0].row) ==
        key_word(code, position, entries[count - 1].row))
        position = entries_common_bits(code, position, entries, count);
    if (position == code->nbits)
        return;
    entries_load_words(code, position, entries, count);
    sort_entries(radix, position, entries, count, depth + 1);
}

static void
sort_entries(const Radix *radix, uint64_t position, SortEntry *entries, size_t count,
             uint32_t depth)
{
    Digits digits = sort_top_bits(entries, count, radix->scratch);
    uint64_t next = key_advance(radix->code, position);

    if (digits.shift == 0 && next == radix->code->nbits)
        return;
    for (size_t start = 0, end; start < count; start = end) {
        uint64_t bits = (entries[start].word - digits.min) >> digits.shift;

        for (end = start + 1; end < count; end++) {
            if ((entries[end].word - digits.min) >> digits.shift != bits)
                break;
        }
        if (LIKELY(end - start == 1))
            continue;
        if (digits.shift != 0)
            sort_entries(radix, position, entries + start, end - start, depth);
        else
            sort_ties(radix, next, entries + start, end - start, depth);
    }
}

void
entries_sort(const KeyCode *code, uint64_t position, SortEntry *entries, size_t count,
             SortEntry *scratch)
{
    if (count > 1 && position < code->nbits)
        sort_entries(&(Radix){code, scratch}, position, entries, count, 0);
}

void
entries_sort_words(SortEntry *entries, size_t count, SortEntry *scratch)
{
    entries_sort(&(KeyCode){.nbits = WORD_BITS}, 0, entries, count, scratch);
}
