/*
 * A database in another program's format, which sheaf reads and never writes. Like a FileFormat,
 * each is one folder here, which nothing else includes, and one line in exec/source/registry.c.
 *
 *   open         Once for each file. Any thread may use the file until its memory goes.
 *   begin        Takes a snapshot, for one statement or for an explicit transaction. While it lasts
 *                it may hold up the file's writers, so end it soon, and before the file goes.
 *   read_schema  Again whenever a snapshot has a new schema_version.
 *   bind_table   When a statement is prepared. The Source outlasts the snapshot, and serves for as
 *                long as the schema_version stays.
 *
 * Each time that the statement runs, call the Source's begin() with a DatabaseSnapshot in the place
 * of the catalogue. That snapshot must last until the run's memory has gone. Many snapshots of a
 * file can be open at once, and many statements can read one snapshot.
 */
#pragma once

#include "storage/source/source.h"

typedef struct DatabaseFile DatabaseFile;

/* The format extends this by starting its own struct with it. */
typedef struct DatabaseSnapshot {
    uint64_t schema_version; /* equal numbers of one file mean equal schemas; never 0 */
} DatabaseSnapshot;

/* A row of sqlite_schema. */
typedef struct DatabaseObject {
    const char *type; /* table, index, view or trigger */
    const char *name, *table;
    int64_t root_page; /* 0 for a view, a trigger or a virtual table */
    const char *sql;   /* NULL for the index of a constraint */
} DatabaseObject;

/* What a table's definition says of a column, beyond the name, type and affinity in its Source. */
typedef struct DatabaseColumn {
    const char *collation;   /* its name, which may be one that only the application knows */
    const char *default_sql; /* or NULL */
    bool not_null;
    uint32_t key_position; /* in the primary key, counted from 1; or 0 */
} DatabaseColumn;

typedef struct DatabaseTable {
    /* Its columns are the declared ones and then, if the table has one, the rowid. */
    Source *source;
    uint32_t ncolumns; /* that are declared */
    const DatabaseColumn *columns;
    bool has_rowid;
    bool key_is_rowid; /* the primary key is an INTEGER PRIMARY KEY */
} DatabaseTable;

typedef struct DatabaseAnswer {
    uint32_t ncolumns, nrows;
    const char **names;
    Value *values; /* row after row; each TEXT is followed by a NUL */
} DatabaseAnswer;

/* Whatever these return lies in `memory`, and what they open is closed when it goes. */
typedef struct DatabaseFormat {
    const char *name;  /* of the program, for messages */
    const char *magic; /* the bytes that such a file starts with */

    Status (*open)(const char *path, MemoryContext *memory, DatabaseFile **file, Error *err);

    /* Fails with STATUS_BUSY if a writer keeps readers out for longer than `wait_ms`. */
    Status (*begin)(DatabaseFile *file, uint32_t wait_ms, MemoryContext *memory,
                    DatabaseSnapshot **snapshot, Error *err);

    /* In the order of their creation. */
    Status (*read_schema)(DatabaseSnapshot *snapshot, MemoryContext *memory,
                          DatabaseObject **objects, uint32_t *nobjects, Error *err);

    /* Any table that has pages, sqlite_schema included. */
    Status (*bind_table)(DatabaseSnapshot *snapshot, const char *name, MemoryContext *memory,
                         DatabaseTable *table, Error *err);

    /*
     * The file's answer to a PRAGMA that only reads, such as user_version, encoding or
     * index_list('t'). The name must be the engine's own word; `argument` is any text, or NULL.
     */
    Status (*read_pragma)(DatabaseSnapshot *snapshot, const char *name, const char *argument,
                          MemoryContext *memory, DatabaseAnswer *answer, Error *err);
} DatabaseFormat;
