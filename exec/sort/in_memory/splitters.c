/* Choosing splitters from a sample, and finding the bucket of a tuple. */
#include "exec/sort/in_memory/splitters.h"

#include "storage/vector/hash.h"

/* Writing to more buckets than this at once thrashes the cache. */
#define MAX_WANTED_BUCKETS 2048

/* A counting sort may make this many times the buckets that are wanted. */
#define COUNTED_PER_WANTED_BUCKET 8

/* Buckets then differ in size by about a quarter. */
#define SAMPLES_PER_BUCKET 16

/* Most slots of the directory then lie inside one bucket. */
#define SLOTS_PER_BUCKET 32
#define MAX_SLOTS (16 * KIB)

/*
 * The directory leaves out this many bounds at each end, and a small share more. A few far words,
 * such as NULL's, would otherwise stretch its slots until all the rest fell in one.
 */
#define OUTLYING_BOUNDS 3
#define OUTLYING_SHARE 64

/* A shorter prefix leaves the word enough bits, and is not worth checking in every tuple. */
#define MIN_PREFIX_BITS 24
#define MAX_PREFIX_WORDS 8

/* One tuple from each of `count` equal stretches, at a random offset within it. */
static void
draw_sample(const TupleSequence *tuples, SortEntry *sample, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = hash_word(i, 1) % tuples->nrows;

        sample[i].row = sequence_row(tuples, (i * tuples->nrows + offset) / count);
    }
}

static void
add_bound(Splitters *splitters, uint64_t word)
{
    if (word > splitters->bounds[splitters->nbounds - 1])
        splitters->bounds[splitters->nbounds++] = word;
}

static void
choose_bounds(Splitters *splitters, const SortEntry *sample, uint32_t count)
{
    splitters->bounds[splitters->nbounds++] = 0;
    for (uint32_t i = SAMPLES_PER_BUCKET; i < count; i += SAMPLES_PER_BUCKET) {
        uint64_t word = sample[i].word;
        bool is_common = word == sample[i - SAMPLES_PER_BUCKET / 2].word ||
                         word == sample[i + SAMPLES_PER_BUCKET / 2].word;

        add_bound(splitters, word);
        if (is_common)
            add_bound(splitters, word + 1);
    }
    splitters->nbuckets = splitters->nbounds + 2;
}

static Status
build_directory(Splitters *splitters, MemoryContext *memory)
{
    uint32_t nbounds = splitters->nbounds, bucket = 1;
    uint32_t nbits = bit_width(MIN(nbounds * SLOTS_PER_BUCKET, MAX_SLOTS - 1));
    uint32_t noutlying = MIN(nbounds / 2, OUTLYING_BOUNDS + nbounds / OUTLYING_SHARE);
    uint64_t base = splitters->bounds[noutlying];
    uint64_t span = splitters->bounds[MAX(nbounds - 1 - noutlying, noutlying)] - base;

    splitters->base = base;
    splitters->slot_shift = MAX(bit_width(span), nbits) - nbits;
    splitters->nslots = (uint32_t)(span >> splitters->slot_shift) + 1;
    TRY_NEW_DIRTY(splitters->directory, splitters->nslots + 1, memory);
    splitters->directory[0] = 1;
    for (uint32_t slot = 1; slot < splitters->nslots; slot++) {
        uint64_t first_word = base + ((uint64_t)slot << splitters->slot_shift);

        while (bucket < nbounds && splitters->bounds[bucket] <= first_word)
            bucket++;
        splitters->directory[slot] = (uint16_t)bucket;
    }
    splitters->directory[splitters->nslots] = (uint16_t)nbounds;
    return STATUS_OK;
}

Status
splitters_choose(Splitters *splitters, const Query *query, const NormalisedKey *key,
                 uint64_t common_bits, const TupleSequence *tuples, uint64_t nwanted,
                 MemoryContext *memory)
{
    uint32_t nbuckets = (uint32_t)MIN(nwanted, MAX_WANTED_BUCKETS);
    uint32_t max_counted = MIN(nbuckets * COUNTED_PER_WANTED_BUCKET, MAX_WANTED_BUCKETS);
    uint32_t count = nbuckets * SAMPLES_PER_BUCKET;
    SortEntry *sample;

    *splitters = (Splitters){.key = key, .common_bits = common_bits, .position = common_bits};
    if (key->nbits - common_bits < bit_width(max_counted) &&
        query_takes_path(query, FAST_COUNTING_SORT)) {
        splitters->counted_bits = (uint32_t)(key->nbits - common_bits);
        splitters->nbuckets = 1U << splitters->counted_bits;
        return STATUS_OK;
    }
    TRY_NEW_DIRTY(sample, 2 * count, memory);
    TRY_NEW_DIRTY(splitters->bounds, 2 * nbuckets, memory);
    draw_sample(tuples, sample, count);
    splitters->model = sample[0].row;
    if (key_advance(key, common_bits) < key->nbits) {
        uint64_t prefix_end = entries_common_bits(key, common_bits, sample, count);

        if (prefix_end >= common_bits + MIN_PREFIX_BITS)
            splitters->position = prefix_end;
    }
    entries_load_words(key, splitters->position, sample, count);
    entries_sort_words(sample, count, sample + count);
    choose_bounds(splitters, sample, count);
    return build_directory(splitters, memory);
}

/*
 * The directory settles a word whose slot touches one bucket. The others go on to a binary search,
 * and take each of its steps together, so that none waits for a load.
 */
static void
classify_words(Splitters splitters, const uint64_t *words, uint32_t count, uint16_t *buckets)
{
    uint32_t nunsure = 0, widths = 0;
    uint16_t unsure[KEY_BLOCK_ROWS];

    for (uint32_t i = 0; i < count; i++) {
        uint64_t distance = MAX(words[i], splitters.base) - splitters.base;
        uint64_t slot = MIN(distance >> splitters.slot_shift, splitters.nslots - 1);
        uint32_t low = splitters.directory[slot], width = splitters.directory[slot + 1] - low;

        buckets[i] = (uint16_t)low;
        unsure[nunsure] = (uint16_t)i;
        nunsure += width > 0;
        widths |= width;
    }
    for (uint32_t step = (uint32_t)next_power_of_two(widths + 1) / 2; step > 0; step /= 2) {
        for (uint32_t k = 0; k < nunsure; k++) {
            uint32_t i = unsure[k], low = buckets[i];
            uint32_t reached = splitters.bounds[MIN(low + step, splitters.nbounds) - 1] <= words[i];

            buckets[i] = (uint16_t)MIN(low + reached * step, splitters.nbounds);
        }
    }
}

/* Whether all the tuples are seen to have the prefix, which is quick if it is a few words long. */
static bool
surely_share_prefix(const Splitters *splitters, const NormalisedKey *prefix, Rows rows)
{
    uint64_t words[KEY_BLOCK_ROWS], differences = 0;

    if (prefix->nbits - splitters->common_bits > MAX_PREFIX_WORDS * WORD_BITS)
        return false;
    for (uint64_t at = splitters->common_bits; at < prefix->nbits; at = key_advance(prefix, at)) {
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
    NormalisedKey prefix = {splitters->key->parts, splitters->position};
    uint64_t words[KEY_BLOCK_ROWS];

    key_prefetch(splitters->key, splitters->position, rows);
    key_words(splitters->key, splitters->position, rows, words);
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
            key_compare(&prefix, splitters->common_bits, rows_get(&rows, i), splitters->model);

        if (UNLIKELY(order != 0))
            buckets[i] = order < 0 ? 0 : (uint16_t)(splitters->nbuckets - 1);
    }
}

uint64_t
splitters_common_bits(const Splitters *splitters, uint32_t bucket)
{
    uint64_t last_word;

    if (splitters->counted_bits > 0)
        return splitters->key->nbits;
    if (bucket == 0 || bucket == splitters->nbuckets - 1)
        return splitters->common_bits;
    last_word = bucket == splitters->nbounds ? UINT64_MAX : splitters->bounds[bucket] - 1;
    if (splitters->bounds[bucket - 1] == last_word)
        return key_advance(splitters->key, splitters->position);
    return splitters->position;
}
