/*
 * The database file on a disk that fails. This program's own pwrite(), fdatasync() and ftruncate()
 * take the place of libc's, and keep what a power cut would: the last sync, and any parts of the
 * writes since.
 */
#include "shm/tests/testing.h"
#include "storage/disk/disk.h"
#include "storage/file/store.h"
#include "storage/table/statistics.h"
#include "storage/table/version.h"
#include "storage/table/write/writer.h"
#include "storage/tests/table_work.h"
#include "storage/vector/hash.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NTABLES 2
#define NCOLUMNS 3
#define NTRANSACTIONS 12
#define SPLITTING_TRANSACTION UINT64_MAX
#define NLONG_ROWS 100
#define IMAGE_BYTES (256 * KIB)
#define MAX_PENDING 256

typedef struct File {
    int fd;
    char path[32];
} File;

typedef struct Database {
    Dsm *dsm;
    Store *store;
    Table *tables[NTABLES]; /* as last committed */
    uint64_t acknowledged;  /* the fingerprint of that commit */
    uint64_t in_flight;     /* and of one that may or may not stand */
    Error err;
} Database;

typedef enum Fault { FAULT_NONE, FAULT_FULL, FAULT_SHORT, FAULT_BROKEN, FAULT_POWER_CUTS } Fault;

typedef struct Write {
    size_t offset, length; /* a length of 0 cuts the file short */
    size_t at;             /* in `log` */
} Write;

static struct {
    Database *database; /* whose file is watched; or NULL */
    Fault fault;
    uint64_t countdown, seed, ncuts;
    bool is_lasting, has_struck;
    uint8_t durable[IMAGE_BYTES], image[IMAGE_BYTES], log[IMAGE_BYTES];
    size_t durable_bytes, log_bytes;
    Write pending[MAX_PENDING];
    uint32_t npending;
} disk;

static File
file_create(const void *bytes, size_t size_bytes)
{
    File file = {.fd = memfd_create("database", 0)};

    snprintf(file.path, sizeof file.path, "/dev/fd/%d", file.fd);
    assert_int_equal(write(file.fd, bytes, size_bytes), size_bytes);
    return file;
}

static size_t
file_size(File file)
{
    return (size_t)lseek(file.fd, 0, SEEK_END);
}

static Status
fingerprint(Dsm *dsm, Table *const *tables, uint64_t *hash)
{
    MemoryContext *memory = context_create_root(dsm, DSM_QUERY, CONTEXT_BUMP, "fingerprint");
    Status status;
    TablePins *pins;

    *hash = 0;
    status = table_pins_create(NCOLUMNS, memory, &pins);
    for (uint32_t i = 0; i < NTABLES; i++) {
        status = status == STATUS_OK ? store_check_table(tables[i]) : status;
        for (uint64_t cell = 0; status == STATUS_OK && cell < table_end(tables[i]) * NCOLUMNS;
             cell++) {
            Value value = value_null();

            if (table_has_row(tables[i], cell / NCOLUMNS))
                status = table_fetch(tables[i], pins, cell / NCOLUMNS, cell % NCOLUMNS, &value);
            *hash = hash_combine(*hash, hash_value(value, i));
        }
    }
    context_delete(memory);
    return status;
}

static void
release_tables(Table **tables)
{
    for (uint32_t i = 0; i < NTABLES; i++) {
        table_release(tables[i]);
        tables[i] = NULL;
    }
}

static Status
refresh(Database *database)
{
    StoreContents contents;

    if (!store_is_stale(database->store))
        return STATUS_OK;
    TRY(store_load(database->store, &contents, &database->err));
    release_tables(database->tables);
    for (uint32_t i = 0; i < NTABLES; i++) {
        if (contents.nentries > 0)
            database->tables[i] = table_retain(contents.entries[i].table);
        else
            TRY(table_create(database->dsm, NCOLUMNS, &database->tables[i]));
        table_attach(database->tables[i], database->store);
    }
    return STATUS_OK;
}

static Status
database_open(Database *database, Dsm *dsm, File file, bool read_only)
{
    *database = (Database){.dsm = dsm};
    TRY(store_open(dsm, file.path, read_only, &database->store, &database->err));
    TRY(refresh(database));
    return fingerprint(dsm, database->tables, &database->acknowledged);
}

static void
database_close(Database *database)
{
    release_tables(database->tables);
    store_close(database->store);
}

static Status
append_rows(Table **table, uint64_t nrows, uint64_t *seed)
{
    for (uint64_t i = 0; i < nrows; i++) {
        char text[24];
        uint64_t number = random_next(seed);
        Value row[NCOLUMNS] = {
            value_integer((int64_t)(number >> 40)), value_real((double)(number % 3) / 4),
            value_text(text, (uint32_t)snprintf(text, sizeof text, "text %x", (unsigned)number))};

        TRY(table_append_row(table, row));
    }
    return STATUS_OK;
}

/* Under a limit of 8MB these values split their group, though they take little of the file. */
static Status
lengthen_rows(Table **table, const TableWork *work)
{
    static char text[16 * KIB];
    const uint32_t column = 2;

    TRY(append_rows(table, NLONG_ROWS, &(uint64_t){0}));
    for (uint64_t position = 0; position < NLONG_ROWS; position++) {
        text[0] = (char)position;
        TRY(table_update(table, position, &column, 1,
                         (Value[NCOLUMNS]){[2] = value_blob(text, sizeof text)}, work));
    }
    return table_settle(table);
}

/* Every transaction changes both tables, so half of one would show. */
static Status
change(Table **tables, uint64_t number, const TableWork *work)
{
    const uint32_t column = 2;
    uint64_t seed = number;

    if (number == SPLITTING_TRANSACTION)
        return lengthen_rows(&tables[1], work);
    TRY(append_rows(&tables[0], 1 + number % 4 * 40, &seed));
    TRY(append_rows(&tables[1], 3, &seed));
    for (uint64_t i = 0; i < table_end(tables[0]); i++) {
        if (table_has_row(tables[0], i) && random_below(&seed, number % 3 == 2 ? 2 : 1000) == 0)
            TRY(table_delete(&tables[0], i));
    }
    TRY(table_update(&tables[1], number % table_end(tables[1]), &column, 1,
                     (Value[NCOLUMNS]){[2] = value_integer((int64_t)number)}, work));
    TRY(table_settle(&tables[1]));
    return number % 6 == 5 ? table_compact(&tables[0], (Cancel){0}, NULL)
                           : table_settle(&tables[0]);
}

static Status
change_and_commit(Database *database, uint64_t number, const TableWork *work, Table **tables)
{
    StoreEntry entries[NTABLES];
    Status status;

    TRY(refresh(database));
    for (uint32_t i = 0; i < NTABLES; i++)
        tables[i] = table_retain(database->tables[i]);
    TRY(change(tables, number, work));
    TRY(fingerprint(database->dsm, tables, &database->in_flight));
    for (uint32_t i = 0; i < NTABLES; i++)
        entries[i] = (StoreEntry){i == 0 ? "first" : "second", "", .table = tables[i]};
    status = store_commit(database->store, &(StoreContents){entries, .nentries = NTABLES},
                          &database->err);
    for (uint32_t i = 0; i < NTABLES; i++) {
        tables[i] = status == STATUS_OK ? database->tables[i] : entries[i].table;
        database->tables[i] = status == STATUS_OK ? entries[i].table : database->tables[i];
    }
    if (status == STATUS_OK)
        database->acknowledged = database->in_flight;
    return status;
}

static Status
transact(Database *database, uint64_t number)
{
    Table *dropped[NTABLES] = {0};
    Status status;

    TRY(store_begin(database->store, &database->err));
    MemoryContext *memory = context_create_root(database->dsm, DSM_QUERY, CONTEXT_BUMP, "change");

    status = change_and_commit(database, number, test_work_create(memory, false), dropped);
    release_tables(dropped);
    context_delete(memory);
    if (status == STATUS_OK && number % 6 == 5)
        status = store_vacuum(database->store, (Cancel){0}, &database->err);
    store_end(database->store);
    return status;
}

static size_t
apply(uint8_t *image, size_t size_bytes, Write write, size_t first, size_t end)
{
    size_t new_bytes = write.length == 0 ? write.offset : MAX(size_bytes, write.offset + end);

    assert_true(new_bytes <= IMAGE_BYTES);
    if (new_bytes > size_bytes)
        memset(image + size_bytes, 0, new_bytes - size_bytes);
    memcpy(image + write.offset + first, disk.log + write.at + first, end - first);
    return new_bytes;
}

/* What a power cut could leave must open as the last commit or the one under way, and go on. */
static void
cut_power(void)
{
    Database *watched = disk.database, survivor;
    size_t size_bytes = disk.durable_bytes;
    File file;

    memcpy(disk.image, disk.durable, size_bytes);
    for (uint32_t i = 0; i < disk.npending; i++) {
        Write write = disk.pending[random_below(&disk.seed, disk.npending)];
        size_t tear = random_below(&disk.seed, write.length + 1);
        uint64_t how = random_below(&disk.seed, 4);

        size_bytes = apply(disk.image, size_bytes, write, how == 0 ? tear : 0,
                           how == 1 ? tear : write.length);
    }
    disk.database = NULL;
    file = file_create(disk.image, size_bytes);
    assert_ok(database_open(&survivor, watched->dsm, file, false));
    assert_true(survivor.acknowledged == watched->acknowledged ||
                survivor.acknowledged == watched->in_flight);
    assert_ok(transact(&survivor, 1));
    database_close(&survivor);
    close(file.fd);
    disk.database = watched;
    disk.ncuts++;
}

static bool
strikes(void)
{
    if (disk.fault == FAULT_POWER_CUTS) {
        cut_power();
        return false;
    }
    if (disk.has_struck ? !disk.is_lasting : --disk.countdown > 0)
        return false;
    disk.has_struck = true;
    errno = disk.fault == FAULT_BROKEN ? EIO : ENOSPC;
    return true;
}

static void
log_write(const void *bytes, size_t length, size_t offset)
{
    assert_true(disk.npending < MAX_PENDING && disk.log_bytes + length <= IMAGE_BYTES);
    disk.pending[disk.npending++] = (Write){offset, length, disk.log_bytes};
    memcpy(disk.log + disk.log_bytes, bytes, length);
    disk.log_bytes += length;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
ssize_t
pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    if (disk.database != NULL) {
        if (strikes()) {
            if (disk.fault != FAULT_SHORT || length < 2)
                return -1;
            length /= 2;
        }
        log_write(bytes, length, (size_t)offset);
    }
    return syscall(SYS_pwrite64, fd, bytes, length, offset);
}

int
ftruncate(int fd, off_t length)
{
    if (disk.database != NULL) {
        if (strikes())
            return -1;
        log_write("", 0, (size_t)length);
    }
    return (int)syscall(SYS_ftruncate, fd, length);
}

/* A sync that fails loses some of the writes for good, though reads still see them. */
int
fdatasync(int fd)
{
    bool fails = disk.database != NULL && strikes();

    (void)fd;
    for (uint32_t i = 0; disk.database != NULL && i < disk.npending; i++) {
        if (!fails || random_below(&disk.seed, 2) == 0)
            disk.durable_bytes =
                apply(disk.durable, disk.durable_bytes, disk.pending[i], 0, disk.pending[i].length);
    }
    if (disk.database != NULL)
        disk.npending = disk.log_bytes = 0;
    return fails ? -1 : 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* Run the workload on a new file with the fault planned in `disk`. */
static void
run_workload(Dsm *dsm)
{
    File file = file_create("", 0);
    Database database, reopened;

    disk.durable_bytes = disk.npending = disk.log_bytes = 0;
    disk.has_struck = false;
    assert_ok(database_open(&database, dsm, file, false));
    disk.database = &database;
    for (uint64_t number = 0; number < NTRANSACTIONS; number++) {
        Status status = transact(&database, number);
        uint64_t now;

        assert_true(status == STATUS_OK ||
                    (disk.has_struck && (status == STATUS_DISK_FULL || status == STATUS_IO_ERROR)));
        store_trim_cache(database.store, 0);
        assert_ok(fingerprint(dsm, database.tables, &now));
        assert_int_equal(now, database.acknowledged);
        if (status != STATUS_OK && !disk.is_lasting)
            database.in_flight = database.acknowledged;
        if (status != STATUS_OK && disk.is_lasting)
            break;
    }
    cut_power();
    disk.database = NULL;
    assert_ok(database_open(&reopened, dsm, file, true));
    assert_true(reopened.acknowledged == database.acknowledged ||
                reopened.acknowledged == database.in_flight);
    database_close(&reopened);
    database_close(&database);
    close(file.fd);
}

static void
test_power_cut_at_every_write_and_sync(void **state)
{
    disk.fault = FAULT_POWER_CUTS;
    for (uint64_t seed = 0; seed < 4; seed++) {
        disk.seed = seed;
        run_workload(*state);
    }
    assert_true(disk.ncuts > 600);
}

static void
test_power_cut_while_an_update_splits_a_group(void **state)
{
    File file = file_create("", 0);
    Database database;

    CONFIGURE(*state, limit_bytes, 8 * MIB);
    disk.fault = FAULT_POWER_CUTS;
    disk.durable_bytes = disk.npending = disk.log_bytes = disk.ncuts = 0;
    assert_ok(database_open(&database, *state, file, false));
    disk.database = &database;
    assert_ok(transact(&database, SPLITTING_TRANSACTION));
    disk.database = NULL;
    assert_true(block_list_count(database.tables[1]->groups) > 1 && disk.ncuts > 10);
    database_close(&database);
    close(file.fd);
}

static void
test_failure_of_every_write_and_sync(void **state)
{
    for (uint32_t kind = 0; kind < 6; kind++) {
        uint64_t nth = 0;

        disk.fault = FAULT_FULL + kind / 2;
        disk.is_lasting = kind % 2;
        do {
            disk.countdown = ++nth;
            run_workload(*state);
        } while (disk.has_struck);
        assert_true(nth > 150);
    }
}

static void
test_any_flipped_byte_is_an_error_or_harmless(void **state)
{
    File file = file_create("", 0);
    uint64_t wanted, nerrors = 0, nnamed = 0;
    Database database;

    assert_ok(database_open(&database, *state, file, false));
    for (uint64_t number = 0; number < 3; number++)
        assert_ok(transact(&database, number));
    wanted = database.acknowledged;
    database_close(&database);
    for (off_t offset = 0; offset < (off_t)file_size(file); offset++) {
        uint8_t byte, flipped;
        StoreFault fault;

        assert_int_equal(pread(file.fd, &byte, 1, offset), 1);
        flipped = byte ^ (uint8_t)(1 << offset % 8);
        assert_int_equal(pwrite(file.fd, &flipped, 1, offset), 1);
        if (database_open(&database, *state, file, true) == STATUS_OK) {
            assert_int_equal(database.acknowledged, wanted);
        } else if (nerrors++, database.tables[0] != NULL) {
            store_take_fault(database.store, &fault);
            if (fault.table[0] == '\0')
                fault.table[0] = strstr(fault.error.message, "table second") != NULL ? 's' : 'f';
            assert_int_equal(
                store_check_column(database.tables[fault.table[0] == 's'], fault.column),
                STATUS_CORRUPT);
            for (uint32_t column = 0; column < NCOLUMNS; column++)
                assert_ok(store_check_column(database.tables[fault.table[0] != 's'], column));
            nnamed++;
        }
        database_close(&database);
        assert_int_equal(pwrite(file.fd, &byte, 1, offset), 1);
    }
    assert_true(nnamed > 1000 && nerrors > nnamed);
    close(file.fd);
}

static void
test_other_files_are_refused_and_left_alone(void **state)
{
    static const char *const CASES[][2] = {{"SQLite format 3\0\20", "is a SQLite database"},
                                           {"a,b,c\n1,2,3\n4,5,6\n", "is not a sheaf database"},
                                           {"sheaf database\n\0\2", "newer format"}};

    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        File file = file_create(CASES[i][0], 17);
        Database database;

        assert_int_equal(database_open(&database, *state, file, false), STATUS_CANNOT_OPEN);
        assert_non_null(strstr(database.err.message, CASES[i][1]));
        assert_int_equal(file_size(file), 17);
        close(file.fd);
    }
}

static void
test_one_writer_and_readers_that_keep_their_snapshots(void **state)
{
    File file = file_create("", 0);
    Database writer, reader;
    uint64_t seen;
    size_t held_bytes;

    assert_ok(database_open(&writer, *state, file, false));
    assert_ok(transact(&writer, 3));
    assert_ok(database_open(&reader, *state, file, false));
    assert_ok(store_begin(writer.store, &writer.err));
    assert_int_equal(transact(&reader, 0), STATUS_BUSY);
    store_end(writer.store);
    for (uint64_t number = 0; number < 30; number++)
        assert_ok(transact(&writer, number));
    store_trim_cache(reader.store, 0);
    assert_ok(fingerprint(*state, reader.tables, &seen));
    assert_int_equal(seen, reader.acknowledged);
    held_bytes = file_size(file);

    /* The reader becomes the writer; once the other has gone, the space comes back. */
    database_close(&writer);
    assert_ok(refresh(&reader));
    assert_ok(fingerprint(*state, reader.tables, &seen));
    assert_int_equal(seen, writer.acknowledged);
    assert_ok(transact(&reader, 5));
    assert_true(file_size(file) < held_bytes / 3);
    database_close(&reader);
    close(file.fd);
}

static void
test_small_commits_write_little_and_reuse_space(void **state)
{
    File file = file_create("", 0);
    StoreEntry entry = {"t", "", .table = NULL};
    StoreContents contents;
    uint64_t seed = 0;
    size_t size_bytes = 0;
    Store *store;
    Error err;

    assert_ok(store_open(*state, file.path, false, &store, &err));
    assert_ok(store_load(store, &contents, &err));
    assert_ok(store_begin(store, &err));
    assert_ok(table_create(*state, NCOLUMNS, &entry.table));
    for (uint32_t i = 0; i <= 1000; i++) {
        assert_ok(append_rows(&entry.table, i == 0 ? 131072 : 1, &seed));
        assert_ok(store_commit(store, &(StoreContents){&entry, .nentries = 1}, &err));
        size_bytes = i == 0 ? file_size(file) : size_bytes;
        assert_true(file_size(file) - size_bytes <= 2 * KIB + 50 * (size_t)i);
    }
    table_release(entry.table);
    store_close(store);
    close(file.fd);
}

/* Now and then there is a new one, which sorts before the others. */
static double
few_reals(uint64_t row)
{
    return -0.5 - (double)(row % (3 + (row >> 19)));
}

/* The columns have runs of equal values, values that occur throughout, and one frequent value. */
static void
test_estimates_read_few_row_groups(void **state)
{
    enum { NROWS = 2000000, BATCH_ROWS = 1000 };
    const uint64_t wanted[NCOLUMNS] = {NROWS / BATCH_ROWS, 5000, NROWS - NROWS / 4};
    File file = file_create("", 0);
    int64_t integers[NCOLUMNS][BATCH_ROWS];
    Vector columns[NCOLUMNS];
    MemoryContext *memory;
    TableWriter *writer;
    Database database;
    uint64_t seed = 0;

    CONFIGURE(*state, limit_bytes, 16 * MIB);
    memory = context_create_root(*state, DSM_QUERY, CONTEXT_ASET, "load");
    assert_ok(database_open(&database, *state, file, false));
    assert_ok(store_begin(database.store, &database.err));
    assert_ok(table_writer_create(database.tables[0], 1, 0, memory, &writer));
    for (uint32_t row = 0; row < NROWS; row += BATCH_ROWS) {
        for (uint32_t i = 0; i < BATCH_ROWS; i++) {
            integers[0][i] = (int64_t)row * 7;
            integers[1][i] = (int64_t)random_below(&seed, 5000) * 1000;
            integers[2][i] = i % 4 == 0 ? -1 : (int64_t)(row + i) * 7;
        }
        for (uint32_t i = 0; i < NCOLUMNS; i++)
            columns[i] = (Vector){LAYOUT_INTEGER, .integers = integers[i]};
        assert_ok(table_writer_add(writer, 0, &(Batch){columns, NCOLUMNS, BATCH_ROWS, 0}));
    }
    assert_ok(table_writer_flush(writer, 0));
    assert_ok(table_writer_finish(writer, &database.tables[0]));
    store_trim_cache(database.store, 0);
    for (uint32_t i = 0; i < NCOLUMNS; i++) {
        uint64_t nloaded = database.store->nrows_loaded;

        assert_in_range(table_column_distinct(database.tables[0], i), wanted[i] * 7 / 10,
                        wanted[i] * 13 / 10);
        assert_true((table_column_skew(database.tables[0], i) > 1) == (i == 2));
        assert_in_range(database.store->nrows_loaded - nloaded, 1,
                        MAX_SAMPLED_GROUPS * ROW_GROUP_ROWS);
    }
    context_delete(memory);
    release_tables(database.tables);
    store_end(database.store);
    database_close(&database);
    close(file.fd);
}

static void
test_table_larger_than_memory_streams(void **state)
{
    enum { NROWS = 2000000, BATCH_ROWS = 1000 };
    File file = file_create("", 0);
    int64_t integers[BATCH_ROWS];
    double reals[BATCH_ROWS];
    Vector columns[NCOLUMNS];
    MemoryContext *memory;
    TableWriter *writer;
    Database database;
    uint64_t seed = 0;
    TablePins *pins;
    Value value;

    CONFIGURE(*state, limit_bytes, 8 * MIB);
    memory = context_create_root(*state, DSM_QUERY, CONTEXT_ASET, "load");
    assert_ok(database_open(&database, *state, file, false));
    assert_ok(store_begin(database.store, &database.err));
    assert_ok(table_writer_create(database.tables[0], 1, 0, memory, &writer));
    for (uint32_t row = 0; row < NROWS; row += BATCH_ROWS) {
        for (uint32_t i = 0; i < BATCH_ROWS; i++) {
            integers[i] = (int64_t)random_next(&seed);
            reals[i] = few_reals(row + i);
        }
        columns[0] = columns[1] = (Vector){LAYOUT_INTEGER, .integers = integers};
        columns[2] = (Vector){LAYOUT_REAL, .reals = reals};
        assert_ok(table_writer_add(writer, 0, &(Batch){columns, NCOLUMNS, BATCH_ROWS, 0}));
    }
    assert_ok(table_writer_flush(writer, 0));
    assert_ok(table_writer_seal(writer, 2));
    assert_ok(table_writer_finish(writer, &database.tables[0]));
    assert_ok(table_pins_create(NCOLUMNS, memory, &pins));
    for (uint64_t row = seed = 0; row < NROWS; row++) {
        assert_ok(table_fetch(database.tables[0], pins, row, row % 2, &value));
        assert_true(value.integer == (int64_t)random_next(&seed));
        assert_ok(table_fetch(database.tables[0], pins, row, 2, &value));
        assert_true(value.real == few_reals(row));
    }

    /* It was never committed, so its space goes back. */
    context_delete(memory);
    release_tables(database.tables);
    assert_true(file_size(file) > 24 * MIB);
    store_end(database.store);
    assert_true(file_size(file) < 16 * KIB);
    database_close(&database);
    close(file.fd);
}

/* The child reports each fingerprint before its commit and again after it. */
static void
commit_until_killed(Dsm *dsm, File file, uint64_t number, int report)
{
    Database database;
    Status status = database_open(&database, dsm, file, false);
    const TableWork *work =
        test_work_create(context_create_root(dsm, DSM_QUERY, CONTEXT_BUMP, "change"), false);

    for (; status == STATUS_OK; number++) {
        Table *tables[NTABLES] = {table_retain(database.tables[0]),
                                  table_retain(database.tables[1])};
        uint64_t hashes[2] = {database.acknowledged};

        if (store_begin(database.store, &database.err) != STATUS_OK ||
            change(tables, number, work) != STATUS_OK ||
            fingerprint(dsm, tables, &hashes[1]) != STATUS_OK ||
            write(report, hashes, sizeof hashes) != sizeof hashes)
            break;
        release_tables(tables);
        status = transact(&database, number);
    }
    _exit(1);
}

static void
test_killed_process_loses_nothing_acknowledged(void **state)
{
    File file = file_create("", 0);
    uint64_t seed = 7;

    for (uint64_t round = 0; round < 25; round++) {
        uint64_t hashes[2];
        Database database;
        int ends[2], status;
        pid_t child;
        Dsm *dsm;

        assert_int_equal(pipe(ends), 0);
        child = fork();
        if (child == 0 && dsm_open(&dsm, &database.err) == STATUS_OK)
            commit_until_killed(dsm, file, round * 100, ends[1]);
        assert_true(child > 0);
        close(ends[1]);
        assert_int_equal(read(ends[0], hashes, sizeof hashes), sizeof hashes);
        usleep((useconds_t)random_below(&seed, 5000));
        kill(child, SIGKILL);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        while (read(ends[0], hashes, sizeof hashes) > 0)
            continue;
        close(ends[0]);
        assert_ok(database_open(&database, *state, file, false));
        assert_true(database.acknowledged == hashes[0] || database.acknowledged == hashes[1]);
        database_close(&database);
    }
    close(file.fd);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(test_power_cut_at_every_write_and_sync),
        dsm_test(test_power_cut_while_an_update_splits_a_group),
        dsm_test(test_failure_of_every_write_and_sync),
        dsm_test(test_any_flipped_byte_is_an_error_or_harmless),
        dsm_test(test_other_files_are_refused_and_left_alone),
        dsm_test(test_one_writer_and_readers_that_keep_their_snapshots),
        dsm_test(test_small_commits_write_little_and_reuse_space),
        dsm_test(test_table_larger_than_memory_streams),
        dsm_test(test_estimates_read_few_row_groups),
        dsm_test(test_killed_process_loses_nothing_acknowledged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
