/*
 * A hash table with linear probing finds a value's code. Finishing sorts the entries of all
 * builders together, and drops the repeats.
 */
#include "storage/column/build/dictionary_builder.h"

#include "storage/column/build/entry_order.h"
#include "storage/vector/hash.h"

/* Beyond this the table falls out of the cache, and work on entries saves little over rows. */
#define MAX_STRING_ENTRIES ((uint64_t)1 << 18)

/* Numbers are cheap as they are: only a code of one byte is a gain. */
#define MAX_NUMBER_ENTRIES 256

/* Enough rows to tell, from their repeats, a column with too many values. */
#define TRIAL_ROWS 4096

#define CODE_MASK ((1U << 20) - 1)
#define NUMBER_BYTES (sizeof(double) + 1)
#define HASHED_AHEAD 128

/* The seed is the builder's address, which whoever chose the values cannot know. */
static ALWAYS_INLINE uint64_t
hash_entry(const DictionaryBuilder *builder, const String *entry)
{
    return hash_string(entry, (uintptr_t)builder);
}

static ALWAYS_INLINE uint32_t
home_slot(const DictionaryBuilder *builder, uint64_t hash)
{
    return (uint32_t)((hash >> 32) * builder->nslots >> 32);
}

static void
place_entry(DictionaryBuilder *builder, uint64_t hash, uint32_t code)
{
    uint32_t slot = home_slot(builder, hash);

    while (builder->slots[slot] != 0)
        slot = (slot + 1) & (builder->nslots - 1);
    builder->slots[slot] = ((uint32_t)hash & ~CODE_MASK) | (code + 1);
}

static Status
grow_slots(DictionaryBuilder *builder)
{
    uint32_t nslots = MAX(2 * builder->nslots, 64);
    uint32_t *slots;

    TRY_NEW_ARRAY(slots, nslots, builder->memory);
    context_free(builder->memory, builder->slots, builder->nslots * sizeof *slots);
    builder->slots = slots;
    builder->nslots = nslots;
    for (uint32_t code = 0; code < builder->nentries; code++) {
        if (code + 1 != builder->null_code)
            place_entry(builder, hash_entry(builder, &builder->entries[code]), code);
    }
    return STATUS_OK;
}

static Value
entry_value(Layout layout, const String *entry)
{
    double real;

    if (layout == LAYOUT_TEXT)
        return value_text(string_bytes(entry), entry->length);
    if (layout == LAYOUT_BLOB)
        return value_blob(string_bytes(entry), entry->length);
    memcpy(&real, entry->inline_bytes, sizeof real);
    return entry->inline_bytes[sizeof real] ? value_integer((int64_t)real) : value_real(real);
}

Value
dictionary_value(const DictionaryBuilder *builder, uint32_t code)
{
    if (code + 1 == builder->null_code)
        return value_null();
    return entry_value(builder->layout, &builder->entries[code]);
}

static NO_INLINE Status
add_entry(DictionaryBuilder *builder, String entry, uint64_t hash, uint32_t *code)
{
    /* A collision costs a misprediction, so a table that is small anyway is kept sparse. */
    uint32_t sparseness = builder->nslots < 16 * KIB ? 16 : 2;

    if (!string_is_inline(&entry)) {
        if (builder->bytes == NULL)
            TRY_ALLOC(builder->bytes, context_create(builder->memory, CONTEXT_BUMP, "entries"));
        TRY_ALLOC(entry.bytes, context_copy(builder->bytes, entry.bytes, entry.length));
    }
    if (builder->nentries * sparseness >= builder->nslots)
        TRY(grow_slots(builder));
    *code = builder->nentries;
    TRY_APPEND(builder->entries, builder->nentries, entry, builder->memory);
    place_entry(builder, hash, *code);
    builder->domain =
        domain_union(builder->domain, domain_of_value(entry_value(builder->layout, &entry)));
    return STATUS_OK;
}

static NO_INLINE Status
encode_null(DictionaryBuilder *builder, uint32_t *code)
{
    if (builder->null_code == 0) {
        TRY_APPEND(builder->entries, builder->nentries, (String){0}, builder->memory);
        builder->null_code = builder->nentries;
        builder->domain.types |= MAY_BE_NULL;
    }
    *code = builder->null_code - 1;
    return STATUS_OK;
}

static ALWAYS_INLINE Status
encode_entry(DictionaryBuilder *builder, const String *entry, uint64_t hash, uint32_t *code)
{
    for (uint32_t slot = home_slot(builder, hash);; slot = (slot + 1) & (builder->nslots - 1)) {
        uint32_t held = builder->slots[slot];

        if (UNLIKELY(held == 0))
            return add_entry(builder, *entry, hash, code);
        *code = (held & CODE_MASK) - 1;
        if (LIKELY((held ^ (uint32_t)hash) <= CODE_MASK &&
                   string_equal(&builder->entries[*code], entry)))
            return STATUS_OK;
    }
}

static ALWAYS_INLINE String
entry_of(const Vector *vector, uint32_t entry)
{
    uint64_t bits, is_integer;

    if (vector->layout != LAYOUT_REAL)
        return vector->strings[entry];
    bits = load_unsigned(&vector->reals[entry], sizeof bits);
    is_integer = vector->is_integer != NULL && vector->is_integer[entry];
    return (String){.words = {NUMBER_BYTES | bits << 32, bits >> 32 | is_integer << 32}};
}

/* Code the listed entries of the vector, or those from `first` on: at most HASHED_AHEAD. */
static NO_INLINE Status
encode_some(DictionaryBuilder *builder, const Vector *vector, const uint32_t *listed,
            uint32_t first, uint32_t count, uint32_t *codes)
{
    const uint8_t *nulls = vector->nulls;
    String entries[HASHED_AHEAD];
    uint64_t hashes[HASHED_AHEAD];

    for (uint32_t i = 0; i < count; i++) {
        entries[i] = entry_of(vector, listed != NULL ? listed[i] : first + i);
        hashes[i] = hash_entry(builder, &entries[i]);
        __builtin_prefetch(&builder->slots[home_slot(builder, hashes[i])]);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (UNLIKELY(nulls != NULL) && nulls[listed != NULL ? listed[i] : first + i])
            TRY(encode_null(builder, &codes[i]));
        else
            TRY(encode_entry(builder, &entries[i], hashes[i], &codes[i]));
    }
    return STATUS_OK;
}

static Status
begin_translation(DictionaryBuilder *builder, const Vector *vector)
{
    if (builder->translation_capacity < vector->nentries) {
        TRY_ALLOC(builder->translation,
                  context_resize(builder->memory, builder->translation,
                                 builder->translation_capacity * sizeof(uint32_t),
                                 vector->nentries * sizeof(uint32_t)));
        builder->translation_capacity = vector->nentries;
    }
    memset(builder->translation, 0, vector->nentries * sizeof(uint32_t));
    builder->source_id = vector->dictionary_id;
    return STATUS_OK;
}

static Status
translate(DictionaryBuilder *builder, const Vector *vector, uint32_t nrows, uint32_t *codes)
{
    const uint32_t *theirs = vector->codes;
    uint32_t *translation;

    if (builder->source_id != vector->dictionary_id)
        TRY(begin_translation(builder, vector));
    translation = builder->translation;
    for (uint32_t i = 0; i < nrows; i++) {
        uint32_t *known = &translation[theirs[i]];

        if (UNLIKELY(*known == 0)) {
            TRY(encode_some(builder, vector, NULL, theirs[i], 1, known));
            ++*known;
        }
        codes[i] = *known - 1;
    }
    return STATUS_OK;
}

Status
dictionary_encode(DictionaryBuilder *builder, const Vector *vector, uint32_t nrows, uint32_t *codes)
{
    bool is_coded = vector->shape == SHAPE_DICTIONARY;

    assert(vector->layout == builder->layout && builder->nentries + nrows < CODE_MASK);
    if (builder->nslots == 0)
        TRY(grow_slots(builder));
    builder->nrows += nrows;
    if (is_coded && vector->dictionary_id != 0 && vector->nentries <= MAX_STRING_ENTRIES)
        return translate(builder, vector, nrows, codes);
    if (vector->shape == SHAPE_CONSTANT) {
        TRY(encode_some(builder, vector, NULL, 0, 1, codes));
        for (uint32_t i = 1; i < nrows; i++)
            codes[i] = codes[0];
        return STATUS_OK;
    }
    for (uint32_t done = 0; done < nrows; done += HASHED_AHEAD)
        TRY(encode_some(builder, vector, is_coded ? vector->codes + done : NULL, done,
                        MIN(HASHED_AHEAD, nrows - done), codes + done));
    return STATUS_OK;
}

size_t
dictionary_builder_bytes(const DictionaryBuilder *builder)
{
    return builder->nentries * sizeof *builder->entries + builder->nslots * sizeof *builder->slots +
           (builder->bytes != NULL ? context_bytes(builder->bytes) : 0);
}

bool
dictionary_is_promising(const DictionaryBuilder *builder)
{
    uint64_t limit = MAX_STRING_ENTRIES, nrows = MIN(builder->nrows, 2 * limit);

    if (builder->layout == LAYOUT_REAL)
        return builder->nentries <= MAX_NUMBER_ENTRIES;

    /* About how many distinct values this many draws from `limit` would bring. */
    return nrows < TRIAL_ROWS || builder->nentries <= nrows * limit / (limit + nrows / 2);
}

Status
dictionary_finish(DictionaryBuilder *const *builders, uint32_t nbuilders, MemoryContext *memory,
                  uint32_t **renumbering, Dictionary **dictionary)
{
    uint32_t nvalues = 0, ndistinct = 0, *codes, *order;
    Domain domain = {0};
    Value *values;

    for (uint32_t i = 0; i < nbuilders; i++)
        nvalues += builders[i]->nentries;
    TRY_NEW_DIRTY(values, nvalues, memory);
    TRY_NEW_DIRTY(codes, nvalues, memory);
    nvalues = 0;
    for (uint32_t i = 0; i < nbuilders; i++) {
        renumbering[i] = codes + nvalues;
        domain = domain_union(domain, builders[i]->domain);
        for (uint32_t code = 0; code < builders[i]->nentries; code++)
            values[nvalues++] = dictionary_value(builders[i], code);
    }
    TRY(entries_order(values, nvalues, builders[0]->layout, memory, &order));
    for (uint32_t i = 0; i < nvalues; i++) {
        uint32_t value = order[i];

        if (ndistinct == 0 || entry_comes_before(values[order[ndistinct - 1]], values[value]))
            order[ndistinct++] = value;
        codes[value] = ndistinct - 1;
    }
    TRY(dictionary_create(context_dsm(memory), builders[0]->layout, domain, ndistinct, dictionary));
    TRY(dictionary_fill(context_dsm(memory), *dictionary, values, order));
    (*dictionary)->mean_bytes = block_size_bytes((*dictionary)->arrays) / MAX(ndistinct, 1);
    return STATUS_OK;
}
