/* Choosing splitters from a sample, and finding the bucket of a row. */
#include "exec/sort/splitters.h"

#include "storage/vector/hash.h"

/* Buckets then differ in size by about a quarter. */
#define SAMPLES_PER_BUCKET 16

/* Most slices then lie inside one bucket, and spare their words the binary search. */
#define SLICES_PER_BUCKET 32

/* Slices leave out a few more bounds than this at each end: NULL's word lies far from others. */
#define OUTLYING_BOUNDS 3

/* A shorter prefix leaves the word enough bits, and is not worth checking in every row. */
#define MIN_SKIPPED_BITS 24
#define MAX_PREFIX_WORDS 8

/* One row from each of `count` equal stretches, at an offset that follows no period of the data. */
static void
draw_sample(const Chunks *chunks, SortEntry *sample, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = hash_word(i, 1) % chunks->nrows;

        sample[i].row = chunks_row(chunks, (i * chunks->nrows + offset) / count);
    }
}

static void
add_bound(Splitters *splitters, uint32_t *nbounds, uint64_t word)
{
    if (word > splitters->bounds[*nbounds - 1])
        splitters->bounds[(*nbounds)++] = word;
}

static void
choose_bounds(Splitters *splitters, const SortEntry *sample, uint32_t count)
{
    uint32_t nbounds = 1;

    splitters->bounds[0] = 0;
    for (uint32_t i = SAMPLES_PER_BUCKET; i < count; i += SAMPLES_PER_BUCKET) {
        uint64_t word = sample[i].word;

        add_bound(splitters, &nbounds, word);
        if (word == sample[i - SAMPLES_PER_BUCKET / 2].word ||
            word == sample[i + SAMPLES_PER_BUCKET / 2].word)
            add_bound(splitters, &nbounds, word + 1);
    }
    splitters->nbuckets = nbounds + 2;
}

static Status
index_bounds(Splitters *splitters, MemoryContext *memory)
{
    uint32_t nbounds = splitters->nbuckets - 2, bucket = 1;
    uint32_t nbits = bit_width(MIN(nbounds * SLICES_PER_BUCKET, 16 * KIB - 1));
    uint32_t noutlying = MIN(nbounds / 2, OUTLYING_BOUNDS + nbounds / 64);
    uint64_t base = splitters->slice_base = splitters->bounds[noutlying];
    uint64_t span = splitters->bounds[MAX(nbounds - 1 - noutlying, noutlying)] - base;

    splitters->slice_shift = MAX(bit_width(span), nbits) - nbits;
    splitters->nslices = (uint32_t)(span >> splitters->slice_shift) + 1;
    TRY_NEW_DIRTY(splitters->slices, splitters->nslices + 1, memory);
    splitters->slices[0] = 1;
    for (uint32_t i = 1; i < splitters->nslices; i++) {
        uint64_t first_word = base + ((uint64_t)i << splitters->slice_shift);

        while (bucket < nbounds && splitters->bounds[bucket] <= first_word)
            bucket++;
        splitters->slices[i] = (uint16_t)bucket;
    }
    splitters->slices[splitters->nslices] = (uint16_t)nbounds;
    return STATUS_OK;
}

Status
splitters_choose(Splitters *splitters, const KeyCode *code, uint64_t position, const Chunks *chunks,
                 uint32_t nwanted, MemoryContext *memory)
{
    uint32_t count = nwanted * SAMPLES_PER_BUCKET;
    SortEntry *sample;

    *splitters = (Splitters){.code = code, .known_bits = position, .position = position};
    if (code->nbits - position < bit_width(MIN(MAX_SPLITTERS, 8 * nwanted))) {
        splitters->counted_bits = (uint32_t)(code->nbits - position);
        splitters->nbuckets = 1U << splitters->counted_bits;
        return STATUS_OK;
    }
    TRY_NEW_DIRTY(sample, 2 * count, memory);
    TRY_NEW_DIRTY(splitters->bounds, 2 * nwanted, memory);
    draw_sample(chunks, sample, count);
    splitters->model = sample[0].row;
    if (key_advance(code, position) < code->nbits) {
        uint64_t common_bits = entries_common_bits(code, position, sample, count);

        if (common_bits >= position + MIN_SKIPPED_BITS)
            splitters->position = common_bits;
    }
    entries_load_words(code, splitters->position, sample, count);
    entries_sort_words(sample, count, sample + count);
    choose_bounds(splitters, sample, count);
    return index_bounds(splitters, memory);
}

/* The words that need a search take each of its steps together, so that none waits for a load. */
static void
classify_words(Splitters splitters, const uint64_t *words, uint32_t count, uint16_t *buckets)
{
    uint64_t base = splitters.slice_base;
    uint32_t nbounds = splitters.nbuckets - 2, nunsure = 0, widths = 0;
    uint16_t unsure[KEY_BLOCK_ROWS];

    for (uint32_t i = 0; i < count; i++) {
        uint64_t slice =
            MIN((MAX(words[i], base) - base) >> splitters.slice_shift, splitters.nslices - 1);
        uint32_t low = splitters.slices[slice], width = splitters.slices[slice + 1] - low;

        buckets[i] = (uint16_t)low;
        unsure[nunsure] = (uint16_t)i;
        nunsure += width > 0;
        widths |= width;
    }
    for (uint32_t step = (uint32_t)next_power_of_two(widths + 1) / 2; step > 0; step /= 2) {
        for (uint32_t k = 0; k < nunsure; k++) {
            uint32_t i = unsure[k], low = buckets[i];
            uint32_t reached = splitters.bounds[MIN(low + step, nbounds) - 1] <= words[i];

            buckets[i] = (uint16_t)MIN(low + reached * step, nbounds);
        }
    }
}

/* Whether all the rows are seen to share the prefix, which is quick if it is a few words long. */
static bool
surely_share_prefix(const Splitters *splitters, const KeyCode *prefix, Rows rows)
{
    uint64_t words[KEY_BLOCK_ROWS], differences = 0;

    if (prefix->nbits - splitters->known_bits > MAX_PREFIX_WORDS * WORD_BITS)
        return false;
    for (uint64_t at = splitters->known_bits; at < prefix->nbits; at = key_advance(prefix, at)) {
        uint64_t wanted = key_word(prefix, at, splitters->model);

        key_words(prefix, at, rows, words);
        for (uint32_t i = 0; i < rows.count; i++)
            differences |= words[i] ^ wanted;
    }
    return differences == 0;
}

void
splitters_classify(const Splitters *splitters, Rows rows, uint16_t *buckets)
{
    KeyCode prefix = {splitters->code->parts, splitters->position};
    uint64_t words[KEY_BLOCK_ROWS];

    key_prefetch(splitters->code, splitters->position, rows);
    key_words(splitters->code, splitters->position, rows, words);
    if (splitters->counted_bits > 0) {
        for (uint32_t i = 0; i < rows.count; i++)
            buckets[i] = (uint16_t)(words[i] >> (WORD_BITS - splitters->counted_bits));
        return;
    }
    classify_words(*splitters, words, rows.count, buckets);
    if (surely_share_prefix(splitters, &prefix, rows))
        return;
    for (uint32_t i = 0; i < rows.count; i++) {
        int order =
            key_compare(&prefix, splitters->known_bits, rows_get(&rows, i), splitters->model);

        if (UNLIKELY(order != 0))
            buckets[i] = order < 0 ? 0 : (uint16_t)(splitters->nbuckets - 1);
    }
}

uint64_t
splitters_common_bits(const Splitters *splitters, uint32_t bucket)
{
    uint64_t last_word;

    if (splitters->counted_bits > 0)
        return splitters->code->nbits;
    if (bucket == 0 || bucket == splitters->nbuckets - 1)
        return splitters->known_bits;
    last_word = bucket == splitters->nbuckets - 2 ? UINT64_MAX : splitters->bounds[bucket] - 1;
    if (splitters->bounds[bucket - 1] == last_word)
        return key_advance(splitters->code, splitters->position);
    return splitters->position;
}
