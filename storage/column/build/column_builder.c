/* Staging a column's rows, and packing them into segments. */
#include "storage/column/build/column_builder.h"

#include "storage/column/packed.h"

/* A table of no more rows, with no longer strings, is likely to hold the names of others' keys. */
#define MAX_LOOKUP_TABLE_ROWS 1024
#define MAX_LOOKUP_STRING_BYTES 128

static size_t
arrays_bytes(uint32_t capacity)
{
    return capacity == 0 ? 0 : capacity * STAGED_VALUE_BYTES + sizeof(int64_t);
}

static Status
reserve_rows(ColumnBuilder *builder, uint32_t nmore)
{
    MemoryContext *memory = builder->memory;
    Staging *staged = &builder->staged;
    Staging old = *staged;
    uint32_t capacity;

    if (old.nrows + nmore <= old.capacity)
        return STATUS_OK;
    capacity = (uint32_t)next_power_of_two(MAX(old.nrows + nmore, 16));
    if (old.nrows + nmore <= builder->limits->max_rows)
        capacity = MIN(capacity, builder->limits->max_rows);
    TRY_ALLOC(staged->words, context_alloc(memory, arrays_bytes(capacity)));
    staged->capacity = capacity;
    staged->nulls = (uint8_t *)(staged->words + capacity + 1);
    staged->flags = staged->nulls + capacity;
    staged->words[0] = 0;
    if (old.capacity == 0)
        return STATUS_OK;
    memcpy(staged->words, old.words, (old.nrows + 1) * sizeof *old.words);
    memcpy(staged->nulls, old.nulls, old.has_nulls ? old.nrows : 0);
    memcpy(staged->flags, old.flags, old.has_flags ? old.nrows : 0);
    context_free(memory, old.words, arrays_bytes(old.capacity));
    return STATUS_OK;
}

static void
free_staging(Staging *staged, MemoryContext *memory)
{
    context_free(memory, staged->words, arrays_bytes(staged->capacity));
    context_free(memory, staged->strings.bytes, staged->strings.capacity);
    *staged = (Staging){.strings.memory = memory};
}

static void
stage_marks(uint8_t *staged, bool *has_any, uint32_t nstaged, const uint8_t *marks, uint32_t nrows)
{
    if (!*has_any) {
        if (marks == NULL || memchr(marks, 1, nrows) == NULL)
            return;
        memset(staged, 0, nstaged);
        *has_any = true;
    }
    if (marks != NULL)
        memcpy(staged + nstaged, marks, nrows);
    else
        memset(staged + nstaged, 0, nrows);
}

/* Strings of up to 64 bytes, which most are, take two overlapping moves and no call. */
static ALWAYS_INLINE void
copy_string(char *to, const String *string)
{
    const char *from = string->bytes;
    uint32_t length = string->length;

    if (length <= STRING_INLINE_BYTES) {
        memcpy(to, string->inline_bytes, STRING_INLINE_BYTES);
    } else if (length < 16 || length > 64) {
        memcpy(to, from, length);
    } else if (length <= 32) {
        memcpy(to, from, 16);
        memcpy(to + length - 16, from + length - 16, 16);
    } else {
        memcpy(to, from, 32);
        memcpy(to + length - 32, from + length - 32, 32);
    }
}

static Status
stage_strings(Staging *staged, const String *strings, uint32_t nrows)
{
    int64_t *ends = staged->words + staged->nrows + 1;
    size_t end = staged->strings.length;
    char *bytes;

    for (uint32_t i = 0; i < nrows; i++) {
        end += strings[i].length;
        ends[i] = (int64_t)end;
    }
    TRY_ALLOC(bytes, buffer_extend(&staged->strings, end - staged->strings.length));
    for (uint32_t i = 0; i < nrows; i++) {
        /* After a sort or a join the bytes lie anywhere. */
        const String *ahead = &strings[MIN(i + PREFETCH_STRINGS, nrows - 1)];

        if (!string_is_inline(ahead))
            string_prefetch(ahead);
        copy_string(bytes, &strings[i]);
        bytes += strings[i].length;
    }
    return STATUS_OK;
}

static Status
stage_tagged(Staging *staged, const Value *values, uint32_t nrows)
{
    staged->has_flags = true;
    for (uint32_t i = 0; i < nrows; i++) {
        Value value = values[i];
        uint64_t word = value.type == TYPE_NULL ? 0 : (uint64_t)value.integer;

        if (value_has_bytes(value)) {
            if (staged->strings.length >> (64 - TAGGED_LENGTH_BITS) != 0)
                return STATUS_NO_MEMORY;
            word = staged->strings.length << TAGGED_LENGTH_BITS | value.length;
            buffer_add_bytes(&staged->strings, value.bytes, value.length);
        }
        staged->words[staged->nrows + i] = (int64_t)word;
        staged->flags[staged->nrows + i] = (uint8_t)value.type;
    }
    return staged->strings.failed ? STATUS_NO_MEMORY : STATUS_OK;
}

static Status
stage_plain(Staging *staged, const Vector *flat, uint32_t nrows)
{
    if (flat->layout == LAYOUT_TAGGED)
        return stage_tagged(staged, flat->values, nrows);
    stage_marks(staged->nulls, &staged->has_nulls, staged->nrows, flat->nulls, nrows);
    if (layout_is_string(flat->layout))
        return stage_strings(staged, flat->strings, nrows);
    if (flat->layout == LAYOUT_REAL)
        stage_marks(staged->flags, &staged->has_flags, staged->nrows, flat->is_integer, nrows);
    memcpy(staged->words + staged->nrows, flat->data, nrows * sizeof *staged->words);
    return STATUS_OK;
}

/* The staged layout holds the rows. */
static Status
stage(ColumnBuilder *builder, const Vector *vector, uint32_t nrows)
{
    Staging *staged = &builder->staged;
    Vector rows = *vector;

    TRY(reserve_rows(builder, nrows));
    if (!staged->coded || rows.layout != staged->layout)
        rows = vector_conform(vector, nrows, staged->layout, &builder->scratch[0]);
    if (staged->coded) {
        TRY(dictionary_encode(&builder->dictionary, &rows, nrows,
                              (uint32_t *)staged->words + staged->nrows));
        builder->domain = domain_union(builder->domain, builder->dictionary.domain);
    } else {
        TRY(stage_plain(staged, &rows, nrows));
    }
    staged->nrows += nrows;
    return STATUS_OK;
}

static void
choose_encoding(ColumnBuilder *builder, Layout layout)
{
    DictionaryBuilder *dictionary = &builder->dictionary;
    ColumnLimits *limits = builder->limits;
    bool codable = layout != LAYOUT_INTEGER && layout != LAYOUT_TAGGED && !builder->gave_up_coding;

    if (codable && dictionary->nrows == 0 && limits->ndictionaries < limits->max_dictionaries) {
        limits->ndictionaries++;
        dictionary->layout = layout;
    }
    builder->staged.layout = layout;
    builder->staged.coded = codable && dictionary->layout == layout;
    if (builder->staged.words != NULL)
        builder->staged.words[0] = 0;
}

static Vector
read_staged(ColumnBuilder *builder, const Staging *staged, uint32_t first, uint32_t nrows)
{
    VectorBuffer *buffer = &builder->scratch[1];
    ColumnSegmentView view = {.layout = staged->layout,
                              .width = sizeof *staged->words,
                              .words = (const uint8_t *)staged->words,
                              .nulls = staged->has_nulls ? staged->nulls : NULL,
                              .flags = staged->has_flags ? staged->flags : NULL,
                              .bytes = staged->strings.bytes};

    if (!staged->coded) {
        view = column_segment_view_skip(view, first);
        return column_segment_read(&view, NULL, nrows, buffer);
    }
    for (uint32_t i = 0; i < nrows; i++)
        buffer->values[i] =
            dictionary_value(&builder->dictionary, ((const uint32_t *)staged->words)[first + i]);
    return (Vector){.layout = LAYOUT_TAGGED, .values = buffer->values};
}

/* Stage the same rows in another layout, or without codes. */
static Status
restage(ColumnBuilder *builder, Layout layout)
{
    Staging old = builder->staged;

    builder->staged = (Staging){.strings.memory = builder->memory};
    choose_encoding(builder, layout);
    for (uint32_t done = 0; done < old.nrows; done += BUILDER_STEP_ROWS) {
        uint32_t nrows = MIN(BUILDER_STEP_ROWS, old.nrows - done);
        Vector rows = read_staged(builder, &old, done, nrows);

        TRY(stage(builder, &rows, nrows));
    }
    free_staging(&old, builder->memory);
    return STATUS_OK;
}

static Status
give_up_coding(ColumnBuilder *builder)
{
    builder->gave_up_coding = true;
    return restage(builder, builder->staged.layout);
}

/* Widen the domain, and if need be the layout, for these rows, which may come back flat. */
static Status
admit(ColumnBuilder *builder, Vector *rows, uint32_t nrows)
{
    Staging *staged = &builder->staged;
    Vector flat = vector_flatten(rows, nrows, &builder->scratch[0]);
    Layout layout;

    builder->domain = domain_union(builder->domain, domain_of_vector(&flat, nrows));
    layout = domain_layout(builder->domain);
    if (staged->nrows == 0)
        choose_encoding(builder, layout);
    else if (layout != staged->layout)
        return restage(builder, layout);
    if (!staged->coded && flat.layout == layout)
        *rows = flat;
    return STATUS_OK;
}

/* When the dictionaries have used up their memory, only those within an equal share may go on. */
static bool
dictionary_takes_too_much(const ColumnBuilder *builder)
{
    const ColumnLimits *limits = builder->limits;

    return context_bytes(builder->dictionary.memory) > limits->dictionary_bytes &&
           dictionary_builder_bytes(&builder->dictionary) >
               limits->dictionary_bytes / limits->ndictionaries;
}

Status
column_builder_add(ColumnBuilder *builder, const Vector *vector, uint32_t nrows)
{
    Staging *staged = &builder->staged;
    Vector rows = *vector;

    /* A dictionary keeps its own domain, an entry at a time. */
    if (staged->nrows == 0 || !staged->coded || rows.layout != staged->layout)
        TRY(admit(builder, &rows, nrows));
    TRY(stage(builder, &rows, nrows));
    if (!staged->coded)
        return STATUS_OK;
    if (!dictionary_is_promising(&builder->dictionary))
        return give_up_coding(builder);

    /* Spelt out, the rows so far could take many times as much, so they keep their codes. */
    builder->gave_up_coding |= dictionary_takes_too_much(builder);
    return STATUS_OK;
}

size_t
column_builder_staged_bytes(const ColumnBuilder *builder)
{
    bool has_outgrown_dictionary = builder->staged.coded && builder->gave_up_coding;

    return arrays_bytes(builder->staged.nrows) + builder->staged.strings.length +
           (has_outgrown_dictionary ? context_bytes(builder->dictionary.memory) : 0);
}

/* NULL rows hold any number, which can only widen the bounds. */
static ALWAYS_INLINE bool
rank_bounds_loop(const int64_t *reals, uint32_t nrows, ColumnSegment *segment)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    for (uint32_t i = 0; i < nrows; i++) {
        int64_t rank = real_rank_of_bits(reals[i]);

        min = MIN(min, rank);
        max = MAX(max, rank);
    }
    segment->min = min;
    segment->max = max;
    return true;
}

SIMD_KERNEL(bool, find_rank_bounds, (const int64_t *reals, uint32_t nrows, ColumnSegment *segment),
            (reals, nrows, segment), rank_bounds_loop(reals, nrows, segment))

/* Unsorted rows show within the first step. */
static ALWAYS_INLINE bool
ascends_loop(const int64_t *integers, uint32_t nrows)
{
    int64_t falls = 0;

    for (size_t first = 1; first < nrows && falls == 0; first += BUILDER_STEP_ROWS) {
        for (size_t i = first; i < MIN(nrows, first + BUILDER_STEP_ROWS); i++)
            falls |= -(int64_t)(integers[i] < integers[i - 1]);
    }
    return falls == 0;
}

SIMD_KERNEL(bool, ascends, (const int64_t *integers, uint32_t nrows), (integers, nrows),
            ascends_loop(integers, nrows))

static ColumnSegment
describe_words(const ColumnBuilder *builder)
{
    const Staging *staged = &builder->staged;
    ColumnSegment segment = {.layout = staged->layout,
                             .width = 8,
                             .coded = staged->coded,
                             .nrows = staged->nrows,
                             .domain = builder->domain};

    if (staged->coded) {
        segment.width = byte_width(builder->dictionary.nentries - 1);
    } else if (layout_is_string(staged->layout)) {
        segment.width = byte_width(staged->strings.length);
    } else if (staged->layout == LAYOUT_REAL) {
        find_rank_bounds(staged->words, staged->nrows, &segment);
    } else if (staged->layout == LAYOUT_INTEGER) {
        if (builder->domain.types & MAY_BE_INTEGER) {
            segment.min = builder->domain.min;
            segment.max = builder->domain.max;
        }
        segment.width = byte_width(domain_span(builder->domain));
        segment.is_ascending = !staged->has_nulls && ascends(staged->words, staged->nrows);
    }
    column_segment_lay_out(&segment, staged->has_nulls, staged->has_flags, staged->strings.length);
    return segment;
}

static Status
pack_segment(const ColumnBuilder *builder, ColumnSegment *packed)
{
    const Staging *staged = &builder->staged;
    ColumnSegment segment = describe_words(builder);
    uint32_t nwords = column_segment_word_count(&segment);
    uint8_t *payload;

    TRY_ALLOC(payload, block_create(context_dsm(builder->memory), segment.size_bytes, 0, NULL));
    segment.payload = (SharedBlock *)payload;
    if (staged->coded)
        packed_store_codes(payload + SEGMENT_WORDS_AT, segment.width,
                           (const uint32_t *)staged->words, nwords);
    else
        packed_store(payload + SEGMENT_WORDS_AT, segment.width, staged->words, segment.base,
                     nwords);
    if (segment.nulls_at != 0)
        memcpy(payload + segment.nulls_at, staged->nulls, staged->nrows);
    if (segment.flags_at != 0)
        memcpy(payload + segment.flags_at, staged->flags, staged->nrows);
    if (segment.bytes_at != 0)
        memcpy(payload + segment.bytes_at, staged->strings.bytes, staged->strings.length);
    *packed = segment;
    return STATUS_OK;
}

/*
 * For a segment that would not share it. A dictionary saves no room unless values repeat, but a
 * join repeats the strings of a lookup table, and the operators above it are faster on their codes.
 */
static bool
deserves_dictionary(const ColumnBuilder *builder)
{
    const Staging *staged = &builder->staged;

    return builder->dictionary.nentries <= staged->nrows / 2 ||
           (builder->limits->is_whole_table && layout_is_string(staged->layout) &&
            staged->nrows <= MAX_LOOKUP_TABLE_ROWS &&
            builder->domain.max_length <= MAX_LOOKUP_STRING_BYTES);
}

Status
column_builder_flush(ColumnBuilder *builder, bool is_last, ColumnSegment *segment)
{
    Staging *staged = &builder->staged;
    bool is_only_segment = is_last && builder->nunsealed == 0;

    assert(staged->nrows > 0);
    if (staged->coded && is_only_segment && !deserves_dictionary(builder))
        TRY(give_up_coding(builder));
    TRY(pack_segment(builder, segment));
    builder->nunsealed += staged->coded ? staged->nrows : 0;
    builder->domain = (Domain){0};
    staged->nrows = 0;
    staged->strings.length = 0;
    staged->has_nulls = staged->has_flags = false;
    if (is_last)
        free_staging(staged, builder->memory);
    return STATUS_OK;
}

Status
column_segment_renumber(Dsm *dsm, ColumnSegment *segment, Dictionary *dictionary,
                        const uint32_t *renumbering)
{
    uint32_t width = byte_width(dictionary->entries.nentries - 1), min = UINT32_MAX, max = 0;
    uint8_t *from = (uint8_t *)segment->payload, *to = from;
    uint32_t nrows = segment->nrows;

    if (width != segment->width)
        TRY_ALLOC(to, block_create(dsm, SEGMENT_WORDS_AT + (size_t)nrows * width, 0, NULL));
    for (uint32_t done = 0; done < nrows; done += BUILDER_STEP_ROWS) {
        uint32_t codes[BUILDER_STEP_ROWS], count = MIN(BUILDER_STEP_ROWS, nrows - done);

        packed_load_codes(codes, from + SEGMENT_WORDS_AT + (size_t)done * segment->width,
                          segment->width, NULL, count);
        for (uint32_t i = 0; i < count; i++) {
            codes[i] = renumbering[codes[i]];
            min = MIN(min, codes[i]);
            max = MAX(max, codes[i]);
        }
        packed_store_codes(to + SEGMENT_WORDS_AT + (size_t)done * width, width, codes, count);
    }
    if (to != from)
        block_release(from);
    segment->payload = (SharedBlock *)to;
    segment->width = (uint8_t)width;
    segment->min = min;
    segment->max = max;
    segment->domain = dictionary->domain;
    segment->dictionary = block_retain(dictionary);
    column_segment_lay_out(segment, false, false, 0);
    return STATUS_OK;
}
