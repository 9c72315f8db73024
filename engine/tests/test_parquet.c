/* Parquet files that no writer makes: cut short, damaged, lying, or with one huge page. */
#include "engine/tests/files.h"

#include "storage/formats/parquet/parquet.h"
#include "storage/formats/parquet/snappy.h"
#include "storage/formats/parquet/thrift.h"

#define FIXTURE_BYTES_MAX 16384
#define SUM "SELECT sum(n) FROM 'x.parquet'"

/* ---- Making a file of one column of 1, 2, 3 and so on ---- */

/* What the file says of itself. Where a number is 0, it tells the truth. */
typedef struct Claims {
    int64_t nrows; /* which it really has */
    PageCodec codec;
    bool is_one_literal; /* its snappy is not in blocks, as libsnappy's is */
    int64_t group_rows, chunk_values, page_values, page_bytes, stored_bytes, offset, max, checksum;
    int64_t file_rows, depth, nelements, footer_bytes, converted_type, encoding;
} Claims;

static int64_t
claim(int64_t claimed, int64_t truth)
{
    return claimed != 0 ? claimed : truth;
}

static void
put_varint(FILE *file, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        fputc((int)(number & 0x7f) | 0x80, file);
    fputc((int)number, file);
}

static void
put_field(FILE *file, int id, ThriftType type)
{
    fputc(type, file);
    put_varint(file, 2 * (uint64_t)id);
}

static void
put_number(FILE *file, int id, int64_t number)
{
    put_field(file, id, THRIFT_I64);
    put_varint(file, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

static void
put_bytes(FILE *file, int id, const void *bytes, size_t length)
{
    put_field(file, id, THRIFT_BINARY);
    put_varint(file, length);
    fwrite(bytes, 1, length, file);
}

static void
put_list(FILE *file, int id, int64_t nstructs)
{
    put_field(file, id, THRIFT_LIST);
    fputc(0xf0 | THRIFT_STRUCT, file);
    put_varint(file, (uint64_t)nstructs);
}

static void
put_stops(FILE *file, int count)
{
    for (int i = 0; i < count; i++)
        fputc(THRIFT_STOP, file);
}

/* The page's size as a varint of four bytes, a literal's tag, its length less one, and itself. */
static size_t
make_snappy_literal(char *stored, const void *bytes, size_t length)
{
    for (int i = 0; i < 4; i++)
        stored[i] = (char)((length >> 7 * i & 0x7f) | (i < 3 ? 0x80 : 0));
    stored[4] = (char)0xfc;
    store_unsigned(stored + 5, length - 1, 4);
    memcpy(stored + 9, bytes, length);
    return 9 + length;
}

static void
put_page(FILE *file, const Claims *claims)
{
    size_t size_bytes = (size_t)claims->nrows * sizeof(int64_t), stored_bytes = 2 * size_bytes + 64;
    int64_t *values = malloc(size_bytes);
    char *stored = malloc(stored_bytes);
    SnappyLibrary snappy;
    Error err;

    for (int64_t i = 0; i < claims->nrows; i++)
        values[i] = i + 1;
    assert_int_equal(snappy_load(&snappy, &err), STATUS_OK);
    if (claims->is_one_literal)
        stored_bytes = make_snappy_literal(stored, values, size_bytes);
    else if (claims->codec == CODEC_SNAPPY)
        snappy.compress((const char *)values, size_bytes, stored, &stored_bytes);
    else
        memcpy(stored, values, stored_bytes = size_bytes);
    put_number(file, PAGE_HEADER_TYPE, PAGE_DATA);
    put_number(file, PAGE_HEADER_UNCOMPRESSED_SIZE, claim(claims->page_bytes, (int64_t)size_bytes));
    put_number(file, PAGE_HEADER_COMPRESSED_SIZE,
               claim(claims->stored_bytes, (int64_t)stored_bytes));
    if (claims->checksum != 0)
        put_number(file, PAGE_HEADER_CRC, claims->checksum);
    put_field(file, PAGE_HEADER_DATA, THRIFT_STRUCT);
    put_number(file, DATA_PAGE_NUM_VALUES, claim(claims->page_values, claims->nrows));
    put_number(file, DATA_PAGE_ENCODING, claims->encoding);
    put_stops(file, 2);
    fwrite(stored, 1, stored_bytes, file);
    free(values);
    free(stored);
}

static void
put_schema(FILE *file, const Claims *claims)
{
    put_list(file, FOOTER_SCHEMA, claim(claims->nelements, claims->depth + 2));
    for (int64_t i = 0; i <= claims->depth; i++) {
        put_bytes(file, ELEMENT_NAME, "n", 1);
        put_number(file, ELEMENT_NUM_CHILDREN, 1);
        put_stops(file, 1);
    }
    put_number(file, ELEMENT_TYPE, PHYSICAL_INT64);
    put_bytes(file, ELEMENT_NAME, "n", 1);
    if (claims->converted_type != 0)
        put_number(file, ELEMENT_CONVERTED_TYPE, claims->converted_type);
    put_stops(file, 1);
}

static void
make_file(Claims claims)
{
    FILE *file = fopen("x.parquet", "w");
    int64_t min = 1, max, footer_at;
    uint32_t footer_bytes;

    claims.nrows = claim(claims.nrows, 100);
    max = claim(claims.max, claims.nrows);
    fputs(PARQUET_MAGIC, file);
    put_page(file, &claims);
    footer_at = ftell(file);
    put_schema(file, &claims);
    put_number(file, FOOTER_NUM_ROWS, claim(claims.file_rows, claims.nrows));
    put_list(file, FOOTER_ROW_GROUPS, 1);
    put_number(file, ROW_GROUP_NUM_ROWS, claim(claims.group_rows, claims.nrows));
    put_list(file, ROW_GROUP_COLUMNS, 1);
    put_field(file, CHUNK_META_DATA, THRIFT_STRUCT);
    put_number(file, META_TYPE, PHYSICAL_INT64);
    put_number(file, META_CODEC, claims.codec);
    put_number(file, META_NUM_VALUES, claim(claims.chunk_values, claims.nrows));
    put_number(file, META_TOTAL_COMPRESSED_SIZE, footer_at - PARQUET_MAGIC_BYTES);
    put_number(file, META_DATA_PAGE_OFFSET, claim(claims.offset, PARQUET_MAGIC_BYTES));
    put_field(file, META_STATISTICS, THRIFT_STRUCT);
    put_bytes(file, STATISTICS_MAX, &max, sizeof max);
    put_bytes(file, STATISTICS_MIN, &min, sizeof min);
    put_stops(file, 5);
    footer_bytes = (uint32_t)claim(claims.footer_bytes, ftell(file) - footer_at);
    fwrite(&footer_bytes, sizeof footer_bytes, 1, file);
    fputs(PARQUET_MAGIC, file);
    assert_int_equal(fclose(file), 0);
}

static sheaf *
open_small(void **state)
{
    sheaf *db = files_open(*state, ":memory:");

    run(db, "SET memory_limit = '16MB'");
    return db;
}

/* ---- Tests ---- */

/* The code is never SHEAF_NOMEM, so no claim has been taken for the size of an allocation. */
static void
a_false_claim_is_an_error(void **state)
{
    static const struct {
        Claims claims;
        const char *complaint;
    } CASES[] = {
        {{.footer_bytes = INT32_MAX}, "its footer claims to be longer than the file"},
        {{.footer_bytes = 9}, "its footer cannot be read"},
        {{.nelements = INT32_MAX}, "its footer cannot be read"},
        {{.group_rows = INT64_MAX}, "its footer cannot be read"},
        {{.file_rows = 101}, "its footer lacks some of the row groups"},
        {{.group_rows = -5}, "its footer cannot be read"},
        {{.group_rows = INT32_MAX}, "differ in their rows"},
        {{.group_rows = INT32_MAX, .chunk_values = INT32_MAX}, "header cannot be read"},
        {{.group_rows = 9999, .chunk_values = 9999, .page_values = 9999}, "cannot be decoded"},
        {{.page_values = INT32_MAX}, "more values than its metadata says"},
        {{.offset = INT64_MAX}, "header cannot be read"},
        {{.offset = -1}, "header cannot be read"},
        {{.page_bytes = INT32_MAX, .stored_bytes = INT32_MAX}, "a page of an impossible size"},
        {{.page_bytes = 900000000, .codec = CODEC_SNAPPY}, "a page of an impossible size"},
        {{.page_bytes = 801, .codec = CODEC_SNAPPY}, "cannot be decompressed"},
        {{.codec = CODEC_GZIP}, "cannot be decompressed"},
        {{.codec = CODEC_ZSTD}, "cannot be decompressed"},
        {{.codec = CODEC_LZ4}, "cannot be decompressed"},
        {{.checksum = 1}, "fails its checksum"},
        {{.checksum = 1, .nrows = 100000}, "fails its checksum"},
        {{.encoding = PARQUET_RLE_DICTIONARY}, "cannot be decoded"},
        {{.encoding = 77}, "has an unknown encoding, which sheaf does not read"},
        {{.codec = CODEC_LZO}, "has LZO compression, which"},
        {{.converted_type = CONVERTED_INTERVAL}, "has the type INTERVAL, which"},
        {{.converted_type = CONVERTED_DATE}, "does not suit its physical type"},
    };
    sheaf *db = open_small(state);

    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        make_file(CASES[i].claims);
        expect_failure(db, SUM, SHEAF_ERROR, CASES[i].complaint);
        make_file((Claims){0});
        expect(db, SUM, "5050;");
    }
}

static void
nesting_has_a_limit(void **state)
{
    sheaf *db = open_small(state);

    make_file((Claims){.depth = 127});
    expect(db, "SELECT min(length(n)) FROM 'x.parquet'", "763;");
    make_file((Claims){.depth = 100000});
    expect_failure(db, SUM, SHEAF_TOOBIG, "nested more than 128 deep");
}

/* Grouping would index an array by the range that the statistics give. */
static void
false_statistics_are_found_out(void **state)
{
    const char *sql = "SELECT count(*) FROM (SELECT n FROM 'x.parquet' GROUP BY n)";
    sheaf *db = open_small(state);

    make_file((Claims){.nrows = 5000, .max = 10});
    expect_failure(db, sql, SHEAF_ERROR, "contradict its statistics");
    run(db, "SET enable_fast_paths = off");
    expect(db, sql, "5000;");
    expect(db, "SELECT count(*) FROM 'x.parquet' WHERE n > 10", "4990;");
}

static void
a_page_may_be_larger_than_the_memory_limit(void **state)
{
    sheaf *db = open_small(state);

    for (PageCodec codec = CODEC_UNCOMPRESSED; codec <= CODEC_SNAPPY; codec++) {
        make_file((Claims){.nrows = 2500000, .codec = codec});
        expect(db, SUM, "3125001250000;");
    }

    /* This one is streamed only for its first batch. */
    make_file((Claims){.nrows = 100000, .codec = CODEC_SNAPPY});
    expect(db, SUM, "5000050000;");
}

static void
snappy_need_not_be_in_blocks(void **state)
{
    sheaf *db = open_small(state);

    make_file((Claims){.nrows = 100000, .codec = CODEC_SNAPPY, .is_one_literal = true});
    expect(db, SUM, "5000050000;");
    make_file((Claims){.nrows = 2500000, .codec = CODEC_SNAPPY, .is_one_literal = true});
    expect_failure(db, SUM, SHEAF_NOMEM, "that must be held whole");
}

/* Each column of dates gets the text of all its days, which in all is more than the limit. */
static void
a_union_holds_only_the_dates_of_the_files_at_hand(void **state)
{
    sheaf *db = open_small(state);

    run(db, "CREATE TABLE t (a DATE, b DATE, c DATE);"
            "INSERT INTO t SELECT d, d, d FROM (SELECT date(2451545 + value) AS d "
            "FROM generate_series(0, 7999)); COPY t TO 'x.parquet'");
    for (int i = 0; i < 60; i++) {
        char name[32];

        snprintf(name, sizeof name, "part%d.parquet", i);
        assert_int_equal(link("x.parquet", name), 0);
    }
    expect(db,
           "SELECT count(*), min(a), max(b), count(DISTINCT c) "
           "FROM read_parquet('part*.parquet', union_by_name => true)",
           "480000|2000-01-01|2021-11-25|8000;");
}

static void
a_prepared_statement_reads_the_file_as_it_is_now(void **state)
{
    sheaf *db = open_small(state);
    sheaf_stmt *stmt;

    make_file((Claims){.nrows = 3});
    stmt = prepare(db, SUM);
    for (int64_t nrows = 4; nrows <= 5; nrows++) {
        make_file((Claims){.nrows = nrows});
        assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
        assert_int_equal(sheaf_column_int64(stmt, 0), nrows * (nrows + 1) / 2);
        sheaf_reset(stmt);
    }
    sheaf_finalize(stmt);
}

static void
write_file(const char *bytes, size_t length)
{
    FILE *file = fopen("x.parquet", "w");

    assert_true(fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

/* Without checksums, damage may also give other values. With assertions, it must do no more. */
static void
damage_fixture(const Files *files, const char *path, const char *sql)
{
    int fd = openat(files->scratch.outer, path, O_RDONLY), nfailures = 0;
    char bytes[FIXTURE_BYTES_MAX];
    size_t length = (size_t)read(fd, bytes, sizeof bytes);

    close(fd);
    assert_in_range(length, 1, sizeof bytes - 1);
    for (size_t at = 0; at < length; at += length / 150) {
        char kept = bytes[at];

        write_file(bytes, at);
        expect_failure(files->db, sql, SHEAF_ERROR, "Parquet");
        bytes[at] = (char)(kept ^ (at % 2 ? 0xff : 1 << at / 2 % 8));
        write_file(bytes, length);
        bytes[at] = kept;
        if (sheaf_exec(files->db, sql, NULL, NULL, NULL) == SHEAF_OK)
            continue;
        assert_non_null(strstr(sheaf_errmsg(files->db), "x.parquet"));
        nfailures++;
    }
    assert_true(nfailures > 30);
}

static void
damage_is_an_error_that_names_the_file(void **state)
{
    const char *all = "SELECT * FROM read_parquet('x.parquet')";

    open_small(state);
    damage_fixture(*state, "sql-tests/parquet/data/rows-snappy.parquet", all);
    damage_fixture(*state, "sql-tests/parquet/data/rows-zstd.parquet", all);
    damage_fixture(*state, "sql-tests/parquet/data/nested.parquet", all);

    /* A condition whose column cannot be read is not tried again after the others. */
    damage_fixture(*state, "sql-tests/parquet/data/rows-zstd.parquet",
                   "SELECT * FROM read_parquet('x.parquet', filename => true) "
                   "WHERE word > '' AND filename LIKE '%.parquet'");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        files_test(a_false_claim_is_an_error),
        files_test(nesting_has_a_limit),
        files_test(false_statistics_are_found_out),
        files_test(a_page_may_be_larger_than_the_memory_limit),
        files_test(snappy_need_not_be_in_blocks),
        files_test(a_union_holds_only_the_dates_of_the_files_at_hand),
        files_test(a_prepared_statement_reads_the_file_as_it_is_now),
        files_test(damage_is_an_error_that_names_the_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
