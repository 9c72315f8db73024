/* The radix sort, with an insertion sort for few rows and a merge sort for stubborn ties. */
#include "exec/sort/in_memory/radix.h"

#include "exec/sort/in_memory/tuple_sequence.h"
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

typedef struct RadixSort {
    const NormalisedKey *key;
    SortEntry *scratch;
} RadixSort;

static void sort_entries(const RadixSort *radix, uint64_t position, SortEntry *entries,
                         size_t count, uint32_t depth);

void
entries_fill(const NormalisedKey *key, uint64_t position, Rows rows, SortEntry *entries)
{
    uint64_t words[KEY_BLOCK_ROWS];

    for (size_t done = 0; done < rows.count; done += KEY_BLOCK_ROWS) {
        Rows block = rows_slice(rows, done, MIN(rows.count - done, KEY_BLOCK_ROWS));

        key_prefetch(key, position, block);
        key_words(key, position, block, words);
        for (uint32_t i = 0; i < block.count; i++)
            entries[done + i] = (SortEntry){words[i], rows_get(&block, i)};
    }
}

void
entries_load_words(const NormalisedKey *key, uint64_t position, SortEntry *entries, size_t count)
{
    uint8_t *rows[KEY_BLOCK_ROWS];

    for (size_t done = 0; done < count; done += KEY_BLOCK_ROWS) {
        uint32_t n = (uint32_t)MIN(count - done, KEY_BLOCK_ROWS);

        for (uint32_t i = 0; i < n; i++)
            rows[i] = entries[done + i].row;
        entries_fill(key, position, rows_at(rows, n), entries + done);
    }
}

uint64_t
entries_common_bits(const NormalisedKey *key, uint64_t position, const SortEntry *entries,
                    size_t count)
{
    NormalisedKey common = *key;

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
    const NormalisedKey *key;
    uint64_t position;
} KeySuffix;

static bool
suffix_precedes(const void *context, const void *a, const void *b)
{
    const KeySuffix *suffix = context;
    const SortEntry *left = a, *right = b;

    return key_compare(suffix->key, suffix->position, left->row, right->row) < 0;
}

/* The bits that entries have been sorted by: those of `word - min` from `shift` up. */
typedef struct SortedBits {
    uint64_t min;
    uint32_t shift;
} SortedBits;

/* How many words have each value of some of their bits. */
typedef struct DigitHistogram {
    uint32_t shift;
    uint32_t counts[1 << MAX_DIGIT_BITS];
} DigitHistogram;

/* Returns the chance that two words have the same digit, and leaves each digit's first place. */
static double
count_digits(const SortEntry *entries, size_t count, uint64_t min, uint64_t mask,
             DigitHistogram *histogram)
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
                 DigitHistogram *histogram, SortEntry *to)
{
    uint32_t *places = histogram->counts, shift = histogram->shift;

    for (size_t i = 0; i < count; i++)
        to[places[(from[i].word - min) >> shift & mask]++] = from[i];
}

/*
 * Order by digits from bit `sorted->shift` down, but not below `lowest`, until few rows can still
 * be tied. Not inlined, so that its counters are no part of a recursive frame.
 */
static NO_INLINE void
radix_passes(SortEntry *entries, size_t count, SortEntry *scratch, uint32_t lowest,
             SortedBits *sorted)
{
    uint32_t nbits = MIN(sorted->shift - lowest, bit_width(count) + SPARE_BITS), npasses = 0;
    uint32_t digit_bits = MIN((nbits + 1) / 2, MAX_DIGIT_BITS);
    uint64_t mask = ((uint64_t)1 << digit_bits) - 1;
    DigitHistogram histograms[MAX_PASSES];
    SortEntry *from = entries;
    double nties = (double)count; /* how many others an entry is expected to tie with */

    /* Count the digits from the highest down, and then scatter by them from the lowest up. */
    while (nties > FEW_TIES && sorted->shift > lowest && npasses < MAX_PASSES) {
        sorted->shift -= MIN(digit_bits, sorted->shift - lowest);
        histograms[npasses].shift = sorted->shift;
        nties *= count_digits(entries, count, sorted->min, mask, &histograms[npasses]);
        npasses++;
    }
    for (uint32_t pass = npasses; pass > 0; pass--) {
        SortEntry *to = from == entries ? scratch : entries;

        scatter_by_digit(from, count, sorted->min, mask, &histograms[pass - 1], to);
        from = to;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

/* Order by some top bits of the words, or by all of them, which a `shift` of 0 says. */
static SortedBits
sort_top_bits(SortEntry *entries, size_t count, SortEntry *scratch)
{
    uint64_t min = entries[0].word, max = min, varying = 0;
    uint32_t lowest;
    bool in_order = true;
    SortedBits sorted;

    if (count <= MAX_INSERTION_ROWS) {
        insertion_sort(entries, count);
        return (SortedBits){0};
    }
    for (size_t i = 1; i < count; i++) {
        uint64_t word = entries[i].word;

        in_order &= word >= max;
        min = MIN(min, word);
        max = MAX(max, word);
        varying |= word ^ entries[0].word;
    }
    if (in_order)
        return (SortedBits){0};
    lowest = (uint32_t)__builtin_ctzll(varying);
    sorted = (SortedBits){min, bit_width(max - min)};
    radix_passes(entries, count, scratch, lowest, &sorted);
    return sorted.shift == lowest ? (SortedBits){0} : sorted;
}

/* Sort rows that agree before `position`, whatever their words. */
static void
sort_ties(const RadixSort *radix, uint64_t position, SortEntry *entries, size_t count,
          uint32_t depth)
{
    const NormalisedKey *key = radix->key;

    if (count == 2 || depth > MAX_DEPTH) {
        merge_sort(entries, count, sizeof *entries, suffix_precedes, &(KeySuffix){key, position},
                   radix->scratch);
        return;
    }

    /* If the first and the last agree in this word too, all may share a long prefix to skip. */
    if (key_word(key, position, entries[0].row) == key_word(key, position, entries[count - 1].row))
        position = entries_common_bits(key, position, entries, count);
    if (position == key->nbits)
        return;
    entries_load_words(key, position, entries, count);
    sort_entries(radix, position, entries, count, depth + 1);
}

/* Sort by the top bits of the words, and then sort each group that those leave tied. */
static void
sort_entries(const RadixSort *radix, uint64_t position, SortEntry *entries, size_t count,
             uint32_t depth)
{
    SortedBits sorted = sort_top_bits(entries, count, radix->scratch);
    uint64_t next = key_advance(radix->key, position);

    if (sorted.shift == 0 && next == radix->key->nbits)
        return;
    for (size_t start = 0, end; start < count; start = end) {
        uint64_t bits = (entries[start].word - sorted.min) >> sorted.shift;

        for (end = start + 1; end < count; end++) {
            if ((entries[end].word - sorted.min) >> sorted.shift != bits)
                break;
        }
        if (LIKELY(end - start == 1))
            continue;
        if (sorted.shift != 0)
            sort_entries(radix, position, entries + start, end - start, depth);
        else
            sort_ties(radix, next, entries + start, end - start, depth);
    }
}

void
entries_sort(const NormalisedKey *key, uint64_t position, SortEntry *entries, size_t count,
             SortEntry *scratch)
{
    if (count > 1 && position < key->nbits)
        sort_entries(&(RadixSort){key, scratch}, position, entries, count, 0);
}

void
entries_sort_words(SortEntry *entries, size_t count, SortEntry *scratch)
{
    entries_sort(&(NormalisedKey){.nbits = WORD_BITS}, 0, entries, count, scratch);
}
