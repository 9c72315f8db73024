/* A row lies as packed values (storage/value/packed_values.h). */
#include "exec/paged/paged_values.h"

#define COMPARED_BYTES 512

void
paged_values_append(PagedArray *rows, const Value *row, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < ncolumns; i++) {
        paged_array_append(rows, &row[i], sizeof row[i]);
        if (value_has_bytes(row[i]))
            paged_array_append(rows, row[i].bytes, row[i].length);
    }
}

static bool
bytes_equal(PagedArray *rows, uint64_t offset, Value value)
{
    char stored[COMPARED_BYTES];

    for (size_t done = 0; done < value.length; done += sizeof stored) {
        size_t count = MIN(value.length - done, sizeof stored);

        paged_array_read(rows, offset + done, stored, count);
        if (memcmp(stored, value.bytes + done, count) != 0)
            return false;
    }
    return true;
}

bool
paged_values_equal(PagedArray *rows, uint64_t offset, const Value *row, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < ncolumns; i++) {
        Value stored;

        paged_array_read(rows, offset, &stored, sizeof stored);
        offset += sizeof stored;
        if (value_has_bytes(stored)) {
            if (stored.type != row[i].type || stored.length != row[i].length ||
                !bytes_equal(rows, offset, row[i]))
                return false;
            offset += stored.length;
        } else if (stored.type == 0 || value_compare(stored, row[i], COLLATE_BINARY) != 0) {
            return false; /* the type is 0 if the store has failed */
        }
    }
    return true;
}
