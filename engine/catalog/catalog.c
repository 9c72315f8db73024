/* Roots: copying, changing and searching them. */
#include "engine/catalog/catalog.h"

#include "storage/file/store.h"

static void
share_entries(Catalog *root, const Catalog *from, bool temporary)
{
    for (uint32_t i = 0; i < from->nentries; i++) {
        CatalogEntry entry = from->entries[i];

        if (entry.definition->temporary != temporary)
            continue;
        atomic_fetch_add_explicit(&entry.definition->references, 1, memory_order_relaxed);
        catalog_add(root, entry.definition, table_retain(entry.data));
    }
}

static void
entry_release(CatalogEntry entry)
{
    definition_release(entry.definition);
    table_release(entry.data);
}

static void
finish_catalog(void *block)
{
    const Catalog *catalog = block;

    for (uint32_t i = 0; i < catalog->nentries; i++)
        entry_release(catalog->entries[i]);
}

Status
catalog_create(Dsm *dsm, uint32_t capacity, Catalog **catalog)
{
    size_t entries_bytes = ((size_t)capacity + CATALOG_SPARE_ENTRIES) * sizeof(CatalogEntry);

    TRY_ALLOC(*catalog,
              block_create(dsm, sizeof(Catalog) + entries_bytes, sizeof(Catalog), finish_catalog));
    (*catalog)->entries = (CatalogEntry *)(*catalog + 1);
    return STATUS_OK;
}

Status
catalog_combine(Dsm *dsm, const Catalog *main, const Catalog *temporary, Catalog **combined)
{
    uint32_t capacity = (main != NULL ? main->nentries : 0) +
                        (temporary != NULL && temporary != main ? temporary->nentries : 0);

    TRY(catalog_create(dsm, capacity, combined));
    if (main != NULL) {
        (*combined)->schema_version.main = main->schema_version.main;
        (*combined)->user_version = main->user_version;
        share_entries(*combined, main, false);
    }
    if (temporary != NULL) {
        (*combined)->schema_version.temporary = temporary->schema_version.temporary;
        share_entries(*combined, temporary, true);
    }
    return STATUS_OK;
}

Status
catalog_copy(Dsm *dsm, const Catalog *original, Catalog **copy)
{
    return catalog_combine(dsm, original, original, copy);
}

bool
catalog_is_same(const Catalog *a, const Catalog *b)
{
    return a->nentries == b->nentries && a->user_version == b->user_version &&
           memcmp(a->entries, b->entries, a->nentries * sizeof *a->entries) == 0;
}

bool
catalog_has_temporaries(const Catalog *catalog)
{
    return catalog->nentries > 0 && catalog->entries[catalog->nentries - 1].definition->temporary;
}

Catalog *
catalog_retain(Catalog *catalog)
{
    return block_retain(catalog);
}

void
catalog_release(Catalog *catalog)
{
    block_release(catalog);
}

CatalogEntry *
catalog_add(Catalog *catalog, Definition *definition, Table *data)
{
    CatalogEntry *entry = &catalog->entries[catalog->nentries++];

    assert((size_t)((char *)(entry + 1) - (char *)catalog) <= block_size_bytes(catalog));

    /* Temporary entries stay at the end. */
    while (!definition->temporary && entry > catalog->entries && entry[-1].definition->temporary) {
        *entry = entry[-1];
        entry--;
    }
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

static size_t
spare_index_bytes(const CatalogEntry *entry, const CatalogEntry *written)
{
    bool is_spare = entry != written && entry->data != NULL && table_store(entry->data) != NULL;

    return is_spare ? table_index_bytes(entry->data) : 0;
}

/* An index takes long to build again, so they stay until they hold half of what is left free. */
void
catalog_shed_indexes(const Catalog *catalog, const CatalogEntry *written, const Dsm *dsm)
{
    size_t size_bytes = 0;

    for (uint32_t i = 0; i < catalog->nentries; i++)
        size_bytes += spare_index_bytes(&catalog->entries[i], written);
    if (size_bytes == 0 || size_bytes < dsm_available_bytes(dsm) / 2)
        return;
    for (uint32_t i = 0; i < catalog->nentries; i++)
        if (spare_index_bytes(&catalog->entries[i], written) > 0)
            table_drop_indexes(catalog->entries[i].data);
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
    return catalog_find(catalog, schema_of(index->temporary), index->syntax->index.table.text)
        ->definition;
}

Status
catalog_find_relation(const Catalog *catalog, AstObjectName name, const CatalogEntry **entry,
                      Error *err)
{
    *entry = catalog_find(catalog, name.schema, name.text);
    if (*entry != NULL && (*entry)->definition->kind != OBJECT_INDEX)
        return (*entry)->data != NULL ? store_check_table((*entry)->data) : STATUS_OK;
    Suggestion suggestion = {.typed = name.text};

    for (uint32_t i = 0; i < catalog->nentries; i++)
        if (catalog->entries[i].definition->kind != OBJECT_INDEX)
            suggestion_offer(&suggestion, catalog->entries[i].definition->name);
    return FAIL_AT(err, name.offset, "no such table: %s%s%s", ast_schema_prefix(name.schema),
                   name.text, suggestion_hint(&suggestion));
}
