/* The life of a database, its write lock, and the swap of its root. */
#include "engine/database.h"

#include "exec/pool.h"

static Status
database_start(Database *database)
{
    /* Where the process was mapped and when it started are unknown to whoever picks the keys. */
    database->hash_seed = (clock_now_ns() ^ (uintptr_t)database) * 0x9E3779B97F4A7C15U;
    TRY_ALLOC(database->definitions, context_create(database->memory, CONTEXT_BUMP, "catalogue"));
    TRY(pool_create(database->memory, &database->pool));
    return catalog_create(database->dsm, 0, &database->committed);
}

Status
database_create(Database **created)
{
    Error unreported;
    Dsm *dsm;

    TRY(dsm_open(&dsm, &unreported));
    MemoryContext *memory = context_create_root(dsm, DSM_LASTING, CONTEXT_BUMP, "database");
    Database *database = memory != NULL ? context_alloc(memory, sizeof *database) : NULL;

    if (database == NULL) {
        context_delete(memory);
        dsm_close(dsm);
        return STATUS_NO_MEMORY;
    }
    *database = (Database){
        .references = 1, .dsm = dsm, .memory = memory, .lock = PTHREAD_MUTEX_INITIALIZER};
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

Status
database_snapshot(Database *database, Catalog **committed, Error *err)
{
    (void)err;
    pthread_mutex_lock(&database->lock);
    *committed = catalog_retain(database->committed);
    pthread_mutex_unlock(&database->lock);
    return STATUS_OK;
}

Status
database_lock(Database *database, Error *err)
{
    pthread_mutex_lock(&database->lock);
    bool was_locked = database->has_writer;

    database->has_writer = true;
    pthread_mutex_unlock(&database->lock);
    return was_locked ? FAIL(err, STATUS_BUSY, "database is locked") : STATUS_OK;
}

void
database_unlock(Database *database)
{
    pthread_mutex_lock(&database->lock);
    database->has_writer = false;
    pthread_mutex_unlock(&database->lock);
}

Status
database_commit(Database *database, Catalog *root, Error *err)
{
    Catalog *replaced = database->committed;

    (void)err;
    pthread_mutex_lock(&database->lock);
    database->committed = catalog_retain(root);
    pthread_mutex_unlock(&database->lock);
    catalog_release(replaced);
    return STATUS_OK;
}
