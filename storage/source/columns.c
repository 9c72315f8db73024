/* Finding columns by name, and making names up. */
#include "storage/source/columns.h"

uint32_t
source_find_column(const SourceColumn *columns, uint32_t count, const char *name)
{
    size_t length = strlen(name);
    uint32_t i = 0;

    while (i < count && !ascii_is_word(name, length, columns[i].name))
        i++;
    return i;
}

Status
source_make_names_unique(SourceColumn *columns, uint32_t count, MemoryContext *memory)
{
    uint32_t *nrepeats; /* of each column's name, so that no suffix is tried twice */

    TRY_NEW_ARRAY(nrepeats, count, memory);
    for (uint32_t i = 0; i < count; i++) {
        const char *stem = columns[i].name, *name;

        if (stem[0] == '\0')
            TRY_ALLOC(stem, context_printf(memory, "column%u", i + 1));
        uint32_t first = source_find_column(columns, count, stem);

        if (first == i)
            continue;
        for (name = stem; source_find_column(columns, count, name) < count;)
            TRY_ALLOC(name, context_printf(memory, "%s_%u", stem, 2 + nrepeats[first]++));
        columns[i].name = name;
    }
    return STATUS_OK;
}
