/* Roots: copying, changing and searching them. */
#include "engine/catalog/catalog.h"

#include "storage/table/table.h"

Status
catalog_copy(Dsm *dsm, const Catalog *original, Catalog **copy)
{
    uint32_t nentries = original != NULL ? original->nentries : 0;
    size_t entries_bytes = (nentries + CATALOG_SPARE_ENTRIES) * sizeof(CatalogEntry);
    DsmSegment *segment;

    TRY_ALLOC(segment, dsm_create(dsm, DSM_LASTING, sizeof(Catalog) + entries_bytes));
    Catalog *root = dsm_address(segment);

    *root = (Catalog){.references = 1, .segment = segment, .entries = (void *)(root + 1)};
    if (original != NULL) {
        root->schema_version = original->schema_version;
        root->user_version = original->user_version;
    }
    for (uint32_t i = 0; i < nentries; i++) {
        CatalogEntry entry = original->entries[i];

        atomic_fetch_add_explicit(&entry.definition->references, 1, memory_order_relaxed);
        catalog_add(root, entry.definition, entry.data != NULL ? table_retain(entry.data) : NULL);
    }
    *copy = root;
    return STATUS_OK;
}

Catalog *
catalog_retain(Catalog *catalog)
{
    atomic_fetch_add_explicit(&catalog->references, 1, memory_order_relaxed);
    return catalog;
}

static void
entry_release(CatalogEntry entry)
{
    definition_release(entry.definition);
    table_release(entry.data);
}

void
catalog_release(Catalog *catalog)
{
    if (catalog == NULL || atomic_fetch_sub(&catalog->references, 1) != 1)
        return;
    for (uint32_t i = 0; i < catalog->nentries; i++)
        entry_release(catalog->entries[i]);
    dsm_detach(catalog->segment);
}

CatalogEntry *
catalog_add(Catalog *catalog, Definition *definition, Table *data)
{
    CatalogEntry *entry = &catalog->entries[catalog->nentries++];

    assert((size_t)((char *)(entry + 1) - (char *)catalog) <= dsm_size(catalog->segment));
    *entry = (CatalogEntry){definition, data};
    return entry;
}

void
catalog_redefine(Catalog *catalog, uint32_t position, Definition *definition)
{
    definition_release(catalog->entries[position].definition);
    catalog->entries[position].definition = definition;
}

void
catalog_remove(Catalog *catalog, uint32_t position)
{
    CatalogEntry *entry = &catalog->entries[position];

    entry_release(*entry);
    catalog->nentries--;
    memmove(entry, entry + 1, (catalog->nentries - position) * sizeof *entry);
}

const CatalogEntry *
catalog_find(const Catalog *catalog, AstSchema schema, const char *name)
{
    uint32_t hash = name_hash(name);
    const CatalogEntry *found = NULL;

    for (uint32_t i = 0; i < catalog->nentries; i++) {
        const Definition *definition = catalog->entries[i].definition;

        if (definition->name_hash != hash || !name_equal(definition->name, name))
            continue;
        if (definition->temporary && schema != AST_SCHEMA_MAIN)
            return &catalog->entries[i];
        if (!definition->temporary && schema != AST_SCHEMA_TEMP)
            found = &catalog->entries[i];
    }
    return found;
}

const Definition *
catalog_table_of(const Catalog *catalog, const Definition *index)
{
    AstSchema schema = index->temporary ? AST_SCHEMA_TEMP : AST_SCHEMA_MAIN;

    return catalog_find(catalog, schema, index->syntax->index.table.text)->definition;
}

Status
catalog_find_relation(const Catalog *catalog, AstObjectName name, const CatalogEntry **entry,
                      Error *err)
{
    static const char QUALIFIERS[][6] = {"", "main.", "temp."};

    *entry = catalog_find(catalog, name.schema, name.text);
    if (*entry != NULL && (*entry)->definition->kind != OBJECT_INDEX)
        return STATUS_OK;
    Suggestion suggestion = {.typed = name.text};

    for (uint32_t i = 0; i < catalog->nentries; i++)
        if (catalog->entries[i].definition->kind != OBJECT_INDEX)
            suggestion_offer(&suggestion, catalog->entries[i].definition->name);
    return FAIL_AT(err, name.offset, "no such table: %s%s%s", QUALIFIERS[name.schema], name.text,
                   suggestion_hint(&suggestion));
}
