/* Chaining a table's rows by each alternative, and walking those chains. */
#include "exec/join/or_index.h"

#include "exec/pool.h"

#define CHAIN_END UINT32_MAX
#define SLOTS_PER_ROW 2

/* With fewer rows on either side, or fewer pairs than a morsel has rows, trying all is as fast. */
#define MIN_SIDE_ROWS 8

size_t
or_index_bytes(const JoinPlan *plan, uint64_t nrows)
{
    return nrows * plan->nalternatives * (sizeof(OrLink) + SLOTS_PER_ROW * sizeof(uint32_t));
}

static uint32_t
next_of(const OrLink *link)
{
    return atomic_load_explicit(&link->next, memory_order_relaxed);
}

static void
set_next(OrLink *link, uint32_t row)
{
    atomic_store_explicit(&link->next, row, memory_order_relaxed);
}

static uint32_t *
slot_of(const OrIndex *index, uint32_t alternative, uint32_t hash)
{
    return &index->slots[alternative * index->nslots + (hash * index->nslots >> 32)];
}

/* Fill in the hashes of the links of a batch of either side. */
static Status
hash_batch(const OrIndex *index, JoinWords *keys, const Batch *batch, OrLink *links, Error *err)
{
    const Vector *values = keys->values.results;
    size_t count = index->nalternatives;

    TRY(evaluator_list_run(&keys->values, batch, err));
    for (uint32_t alternative = 0; alternative < count; alternative++) {
        key_words_encode(keys, &index->codecs[alternative], values, batch->nrows);
        values += index->codecs[alternative].nparts;
        for (uint32_t i = 0; i < batch->nrows; i++)
            links[i * count + alternative].hash =
                keys->can_match[i] ? (uint32_t)(keys->words[i] >> 32) | 1 : 0;
    }
    return STATUS_OK;
}

typedef struct OrBuild {
    const OrIndex *index;
    const JoinSpec *spec;
    MemoryContext *memory;
} OrBuild;

static Status
hash_morsel(void *argument, uint32_t worker, uint64_t morsel, Error *err)
{
    const OrBuild *build = argument;
    const JoinSpec *spec = build->spec;
    const JoinTable *table = build->index->table;
    const ExecSettings *settings = &spec->op->query->settings;
    uint32_t end = MIN((morsel + 1) * settings->morsel_size, table->nrows);
    uint32_t capacity = MIN(settings->vector_size, settings->morsel_size);
    Batch batch = {.ncolumns = spec->build.ncolumns};
    MemoryContext *scratch;
    VectorBuffer *buffers;
    JoinWords keys = {0};

    (void)worker;
    TRY_ALLOC(scratch, context_create(build->memory, CONTEXT_BUMP, "join keys"));
    TRY_NEW_ARRAY(batch.columns, batch.ncolumns, scratch);
    TRY(vector_buffers_create(&buffers, spec->nresidual_columns, capacity, scratch));
    TRY(key_words_open(&keys, spec->op->scope, &spec->build.indexed, scratch));
    for (uint32_t first = morsel * settings->morsel_size; first < end; first += batch.nrows) {
        Rows rows = {.first = join_table_row(table, first),
                     .stride = table->stride,
                     .count = MIN(capacity, end - first)};

        TRY(query_check(spec->op->query, err));
        join_spec_read_build_rows(spec, rows, buffers, &batch);
        TRY(hash_batch(build->index, &keys, &batch,
                       build->index->links + (size_t)first * build->index->nalternatives, err));
    }
    context_delete(scratch);
    return STATUS_OK;
}

/* The last row goes in first, so that each chain is in the order of the table. */
static void
chain_rows(const OrIndex *index, uint32_t nrows)
{
    memset(index->slots, 0xff, index->nalternatives * index->nslots * sizeof *index->slots);
    for (uint32_t alternative = 0; alternative < index->nalternatives; alternative++) {
        for (uint32_t row = nrows; row-- > 0;) {
            OrLink *link = &index->links[(size_t)row * index->nalternatives + alternative];
            uint32_t *slot = slot_of(index, alternative, link->hash);

            set_next(link, *slot);
            *slot = link->hash != 0 ? row : *slot;
        }
    }
}

static Status
make_codecs(OrIndex *index, const JoinSpec *spec, MemoryContext *memory)
{
    TRY_NEW_DIRTY(index->codecs, index->nalternatives, memory);
    for (uint32_t i = 0; i < index->nalternatives; i++) {
        const JoinAlternative *alternative = &spec->plan->alternatives[i];
        JoinKeyCodec *codec = &index->codecs[i];

        *codec = (JoinKeyCodec){.nparts = alternative->nkeys, .seed = spec->op->query->hash_seed};
        TRY_NEW_ARRAY(codec->parts, codec->nparts, memory);
        for (uint32_t j = 0; j < codec->nparts; j++)
            codec->parts[j].nulls_equal = alternative->keys[j].nulls_equal;
    }
    return STATUS_OK;
}

Status
or_index_build(OrIndex *index, const JoinSpec *spec, const JoinTable *table, MemoryContext *memory,
               Error *err)
{
    double nrows = table->nrows, nprobe_rows = spec->op->plan->inputs[PROBE_INPUT]->estimated_rows;
    uint64_t nmorsels = divide_up(table->nrows, spec->op->query->settings.morsel_size);

    if (spec->plan->nalternatives == 0 || MIN(nrows, nprobe_rows) < MIN_SIDE_ROWS ||
        nrows * nprobe_rows < (double)spec->op->query->settings.morsel_size)
        return STATUS_OK;
    index->table = table;
    index->unlinks_matched = table->matched != NULL && !spec->emits.pairs;
    index->nalternatives = spec->plan->nalternatives;
    index->nslots = (uint64_t)table->nrows * SLOTS_PER_ROW;
    TRY(make_codecs(index, spec, memory));
    TRY_NEW_DIRTY(index->slots, index->nslots * index->nalternatives, memory);
    TRY_NEW_DIRTY(index->links, (size_t)table->nrows * index->nalternatives, memory);
    TRY(parallel_for(spec->op->query, operator_participants(spec->op, nmorsels), nmorsels,
                     hash_morsel, &(OrBuild){index, spec, memory}, err));
    chain_rows(index, table->nrows);
    return STATUS_OK;
}

Status
or_search_open(OrSearch *search, const JoinSpec *spec, MemoryContext *memory)
{
    size_t capacity = spec->op->query->settings.vector_size;

    TRY_NEW_DIRTY(search->links, capacity * spec->plan->nalternatives, memory);
    return key_words_open(&search->keys, spec->op->scope, &spec->probe.indexed, memory);
}

Status
or_index_find(const OrIndex *index, OrSearch *search, const Batch *probe,
              JoinCandidates *candidates, Error *err)
{
    size_t count = index->nalternatives;

    TRY(hash_batch(index, &search->keys, probe, search->links, err));
    for (uint32_t i = 0; i < probe->nrows; i++) {
        OrLink *links = &search->links[i * count];

        for (uint32_t j = 0; j < count; j++)
            set_next(&links[j], links[j].hash != 0 ? *slot_of(index, j, links[j].hash) : CHAIN_END);
        candidates->probe[i] = i;
        candidates->next[i] = next_of(&links[0]);
        candidates->end[i] = 0;
    }
    candidates->first = 0;
    candidates->count = probe->nrows;
    return STATUS_OK;
}

/* The first alternative under which the two rows' keys hash alike; `count` if there is none. */
static uint32_t
first_alike(const OrLink *a, const OrLink *b, uint32_t count)
{
    uint32_t i = 0;

    while (i < count && (a[i].hash != b[i].hash || a[i].hash == 0))
        i++;
    return i;
}

/* Fetch the first links of a later candidate, and the second links of one that is half as far. */
static void
prefetch_chains(const OrIndex *index, const OrSearch *search, const JoinCandidates *candidates,
                uint32_t at)
{
    size_t count = index->nalternatives;
    uint32_t far = candidates->probe[MIN(at + PREFETCH_DISTANCE, candidates->count - 1)];
    uint32_t near = candidates->probe[MIN(at + PREFETCH_DISTANCE / 2, candidates->count - 1)];

    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = next_of(&search->links[far * count + i]);
        uint32_t second = next_of(&search->links[near * count + i]);

        second = next_of(&index->links[second != CHAIN_END ? second * count + i : 0]);
        __builtin_prefetch(&index->links[first != CHAIN_END ? first * count + i : 0]);
        __builtin_prefetch(&index->links[second != CHAIN_END ? second * count + i : 0]);
    }
}

/* Each walk halves a run of matched rows, so keys with many rows on both sides stay linear. */
static void
unlink_next_if_matched(const OrIndex *index, OrLink *link, uint32_t alternative)
{
    size_t row = next_of(link);

    if (row != CHAIN_END && atomic_load_explicit(&index->table->matched[row], memory_order_relaxed))
        set_next(link, next_of(&index->links[row * index->nalternatives + alternative]));
}

/* Try a candidate on at most `quota` rows; true if that finishes it. */
static bool
walk_chains(const OrIndex *index, const OrSearch *search, JoinCandidates *candidates, uint32_t at,
            uint32_t quota, JoinPairs *pairs)
{
    uint32_t probe = candidates->probe[at], row = candidates->next[at];
    uint32_t alternative = candidates->end[at], count = index->nalternatives;
    const OrLink *sought = &search->links[(size_t)probe * count];

    prefetch_chains(index, search, candidates, at);
    for (;; quota--) {
        OrLink *links;

        while (row == CHAIN_END) {
            if (++alternative == count)
                return true;
            row = next_of(&sought[alternative]);
        }
        if (quota == 0)
            break;
        links = &index->links[(size_t)row * count];
        __builtin_prefetch(join_table_row(index->table, row) + WORD_BYTES);
        pairs->probe[pairs->count] = probe;
        pairs->build[pairs->count] = row;
        pairs->count += first_alike(links, sought, count) == alternative;
        if (index->unlinks_matched)
            unlink_next_if_matched(index, &links[alternative], alternative);
        row = next_of(&links[alternative]);
    }
    candidates->next[at] = row;
    candidates->end[at] = alternative;
    return false;
}

void
or_index_pair(const OrIndex *index, const OrSearch *search, JoinCandidates *candidates,
              const uint8_t *matched, JoinPairs *pairs)
{
    uint32_t quota = pairs->capacity / candidates->count, nleft = 0;

    pairs->count = 0;
    if (matched == NULL) {
        while (candidates->first < candidates->count &&
               walk_chains(index, search, candidates, candidates->first,
                           pairs->capacity - pairs->count, pairs))
            candidates->first++;
        return;
    }
    for (uint32_t at = 0; at < candidates->count; at++) {
        if (matched[candidates->probe[at]] ||
            walk_chains(index, search, candidates, at, quota, pairs))
            continue;
        candidates->probe[nleft] = candidates->probe[at];
        candidates->next[nleft] = candidates->next[at];
        candidates->end[nleft++] = candidates->end[at];
    }
    candidates->count = nleft;
}
