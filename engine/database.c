/* The life of a database, its write lock, and the swap of its root. */
#include "engine/database.h"

#include "engine/catalog/stored.h"
#include "exec/pool.h"

#include <sys/random.h>

/* Whoever picks the keys must not know it. Without the kernel's help, a time and an address do. */
static uint64_t
secret_seed(const Database *database)
{
    uint64_t seed;

    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed)
        return seed;
    return (clock_now_ns() ^ (uintptr_t)database) * 0x9E3779B97F4A7C15U;
}

static Status
database_start(Database *database)
{
    database->hash_seed = secret_seed(database);
    TRY_ALLOC(database->definitions, context_create(database->memory, CONTEXT_BUMP, "catalogue"));
    TRY(pool_create(database->memory, &database->pool));
    TRY(governor_create(database->memory, &database->governor));
    return catalog_create(database->dsm, 0, &database->committed);
}

Status
database_create(Database **created)
{
    Error unreported;
    Dsm *dsm;

    if (!process_watch_forks())
        return STATUS_NO_MEMORY;
    TRY(dsm_open(&dsm, &unreported));
    MemoryContext *memory = context_create_root(dsm, DSM_LASTING, CONTEXT_BUMP, "database");
    Database *database = memory != NULL ? context_alloc(memory, sizeof *database) : NULL;

    if (database == NULL) {
        context_delete(memory);
        dsm_close(dsm);
        return STATUS_NO_MEMORY;
    }
    *database = (Database){.references = 1,
                           .process = process_identity(),
                           .dsm = dsm,
                           .memory = memory,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    Status status = database_start(database);

    if (status == STATUS_OK)
        *created = database;
    else
        database_release(database);
    return status;
}

void
database_retain(Database *database)
{
    atomic_fetch_add(&database->references, 1);
}

void
database_release(Database *database)
{
    Dsm *dsm = database->dsm;

    if (atomic_fetch_sub(&database->references, 1) != 1)
        return;
    catalog_release(database->committed);
    store_close(database->store);
    pthread_mutex_destroy(&database->lock);
    context_delete(database->memory);
    dsm_close(dsm);
}

SchemaVersion
database_new_version(Database *database)
{
    uint64_t number = atomic_fetch_add(&database->nversions, 1) + 1;

    return (SchemaVersion){number, number};
}

/* Under the mutex. While one of our connections writes, no other process can have. */
static Status
catch_up(Database *database, Error *err)
{
    Catalog *loaded;

    if (database->store == NULL || database->has_writer ||
        !(database->load_failed || store_is_stale(database->store)))
        return STATUS_OK;
    database->load_failed = true;
    TRY(catalog_load(database->store, database->definitions, &loaded, err));
    database->load_failed = false;
    loaded->schema_version = database_new_version(database);
    catalog_release(database->committed);
    database->committed = loaded;
    return STATUS_OK;
}

Status
database_open_file(Database *database, const char *path, bool read_only, Error *err)
{
    TRY(store_open(database->dsm, path, read_only, &database->store, err));
    return catch_up(database, err);
}

Status
database_snapshot(Database *database, Catalog **committed, Error *err)
{
    pthread_mutex_lock(&database->lock);
    Status status = catch_up(database, err);

    if (status == STATUS_OK)
        *committed = catalog_retain(database->committed);
    pthread_mutex_unlock(&database->lock);
    return status;
}

static Status
lock_file(Database *database, Error *err)
{
    TRY(store_begin(database->store, err));
    Status status = catch_up(database, err);

    if (status != STATUS_OK)
        store_end(database->store);
    return status;
}

Status
database_lock(Database *database, Error *err)
{
    Status status = STATUS_OK;

    pthread_mutex_lock(&database->lock);
    if (database->has_writer)
        status = FAIL(err, STATUS_BUSY, "database is locked");
    else if (database->store != NULL)
        status = lock_file(database, err);
    database->has_writer |= status == STATUS_OK;
    pthread_mutex_unlock(&database->lock);
    return status;
}

void
database_unlock(Database *database)
{
    pthread_mutex_lock(&database->lock);
    if (database->store != NULL)
        store_end(database->store);
    database->has_writer = false;
    pthread_mutex_unlock(&database->lock);
}

/* A commit that changes nothing keeps the old root, so it syncs nothing and outdates nobody. */
Status
database_commit(Database *database, Catalog *root, Error *err)
{
    Catalog *replaced = database->committed;

    if (catalog_is_same(root, replaced))
        return STATUS_OK;
    if (database->store != NULL)
        TRY(catalog_save(database->store, database->dsm, root, &root, err));
    else
        catalog_retain(root);
    pthread_mutex_lock(&database->lock);
    database->committed = root;
    pthread_mutex_unlock(&database->lock);
    catalog_release(replaced);
    return STATUS_OK;
}

void
database_explain_fault(Database *database, Error *err)
{
    StoreFault fault;

    store_take_fault(database->store, &fault);
    *err = fault.error;
    if (fault.table[0] == '\0')
        return;
    pthread_mutex_lock(&database->lock);
    const CatalogEntry *entry = catalog_find(database->committed, AST_SCHEMA_MAIN, fault.table);
    bool is_declared = entry != NULL && fault.column < entry->definition->ncolumns;

    error_format(err, NO_OFFSET, "%s in column %s of table %s", fault.error.message,
                 is_declared ? entry->definition->columns[fault.column].name : "rowid",
                 fault.table);
    pthread_mutex_unlock(&database->lock);
}
