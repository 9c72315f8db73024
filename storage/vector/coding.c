/* Finding the codes of values that came without them. */
#include "storage/vector/coding.h"

static int
compare_entry(const Vector *dictionary, uint32_t code, Value value)
{
    return value_compare(vector_entry_value(dictionary, code), value, COLLATE_BINARY);
}

uint32_t
coding_find(const Vector *dictionary, Value value)
{
    uint32_t code = 0;

    for (uint32_t n = dictionary->nentries; n > 1; n -= n / 2)
        code += compare_entry(dictionary, code + n / 2, value) <= 0 ? n / 2 : 0;
    assert(compare_entry(dictionary, code, value) == 0);
    return code;
}

const uint32_t *
coding_encode(const Vector *dictionary, const Vector *vector, uint32_t nrows, uint32_t *room)
{
    if (vector->shape == SHAPE_DICTIONARY && vector->dictionary_id == dictionary->dictionary_id)
        return vector->codes;
    for (uint32_t i = 0; i < nrows; i++) {
        bool repeats_first = i > 0 && vector->shape == SHAPE_CONSTANT;

        room[i] = repeats_first ? room[0] : coding_find(dictionary, vector_value(vector, i));
    }
    return room;
}
