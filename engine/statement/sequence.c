/* sqlite_sequence is an ordinary table of (name, seq), which a script may read and change. */
#include "engine/statement/target.h"

enum { SEQUENCE_NAME, SEQUENCE_LARGEST };

/* Every schema with an AUTOINCREMENT table has one. */
static uint32_t
sequence_position(const Catalog *catalog, const Definition *table)
{
    AstSchema schema = table->temporary ? AST_SCHEMA_TEMP : AST_SCHEMA_MAIN;

    return catalog_position(catalog, catalog_find(catalog, schema, SEQUENCE_TABLE));
}

static uint64_t
find_row(const Table *sequences, const Definition *table)
{
    Value name = value_from_string(table->name);

    for (uint64_t row = 0; row < table_end(sequences); row++)
        if (table_has_row(sequences, row) &&
            value_compare(table_get(sequences, row, SEQUENCE_NAME), name, COLLATE_BINARY) == 0)
            return row;
    return NO_POSITION;
}

int64_t
sequence_read(const Catalog *catalog, const Definition *table)
{
    const Table *sequences = catalog->entries[sequence_position(catalog, table)].data;
    uint64_t row = find_row(sequences, table);

    return row != NO_POSITION ? value_to_integer(table_get(sequences, row, SEQUENCE_LARGEST)) : 0;
}

static Status
set_cell(Table **sequences, uint64_t row, uint32_t column, Value value)
{
    TRY(table_update(sequences, row, &column, 1, &value));
    return table_settle(sequences);
}

Status
sequence_write(Catalog *catalog, const Definition *table, int64_t largest)
{
    Table **sequences = &catalog->entries[sequence_position(catalog, table)].data;
    uint64_t row = find_row(*sequences, table);
    Value cells[] = {value_from_string(table->name), value_integer(largest),
                     value_integer((int64_t)table_end(*sequences) + 1)}; /* a stored rowid */

    if (row == NO_POSITION)
        return table_append_row(sequences, cells);
    return set_cell(sequences, row, SEQUENCE_LARGEST, cells[SEQUENCE_LARGEST]);
}

Status
sequence_rename(Catalog *catalog, const Definition *table, const char *new_name)
{
    if (!table->autoincrement)
        return STATUS_OK;
    Table **sequences = &catalog->entries[sequence_position(catalog, table)].data;
    uint64_t row = find_row(*sequences, table);

    if (row == NO_POSITION)
        return STATUS_OK;
    if (new_name != NULL)
        return set_cell(sequences, row, SEQUENCE_NAME, value_from_string(new_name));
    TRY(table_delete(sequences, row));
    return table_settle(sequences);
}
