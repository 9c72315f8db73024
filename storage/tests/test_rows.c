/* Any values survive every trip: between layouts and shapes, through rows, packed, and to disk. */
#include "shm/tests/testing.h"
#include "storage/rows/row_list.h"
#include "storage/rows/row_run.h"
#include "storage/vector/hash.h"
#include "storage/vector/packed_batch.h"

#include <stdio.h>

#define NTRIALS 600
#define MAX_ROWS 200
#define NCOLUMNS 3

typedef struct Column {
    Value values[MAX_ROWS];
    Vector vector;
    Domain domain;
} Column;

typedef struct Trial {
    MemoryContext *memory;
    uint64_t seed;
    uint32_t nrows;
    Column columns[NCOLUMNS];
    Vector vectors[NCOLUMNS];
    Domain domains[NCOLUMNS];
} Trial;

static VectorBuffer *
new_buffer(Trial *trial)
{
    VectorBuffer *buffer;

    assert_ok(vector_buffers_create(&buffer, 1, MAX_ROWS, trial->memory));
    return buffer;
}

static Value
random_value(Trial *trial, uint32_t types, int64_t base, uint32_t nbits)
{
    static const char letters[] = "abcdabcdabcd\0abcdabcdabcdabcdefghijklmnopqrstuvwxyz";
    uint64_t *seed = &trial->seed;
    uint64_t bits = nbits == 0 ? 0 : random_next(seed) >> (64 - nbits);
    ValueType type;

    do
        type = (ValueType)(1 + random_below(seed, 5));
    while (!(types & 1U << type));
    if (type == TYPE_INTEGER)
        return value_integer((int64_t)((uint64_t)base + bits));
    if (type == TYPE_REAL)
        return value_real((double)(int64_t)((uint64_t)base + bits) / 2);
    if (type == TYPE_NULL)
        return value_null();
    return (Value){type, (uint32_t)random_below(seed, nbits / 2 + 1),
                   .bytes = letters + random_below(seed, 16)};
}

static Vector
as_dictionary(Trial *trial, Column *column)
{
    Vector vector = column->vector;
    uint32_t *codes = new_buffer(trial)->codes;

    for (uint32_t i = 0; i < trial->nrows; i++) {
        codes[i] = (uint32_t)random_below(&trial->seed, trial->nrows);
        column->values[i] = vector_value(&column->vector, codes[i]);
    }
    vector.shape = SHAPE_DICTIONARY;
    vector.codes = codes;
    vector.nentries = trial->nrows;
    return vector;
}

static void
random_column(Trial *trial, Column *column)
{
    uint64_t *seed = &trial->seed;
    uint32_t one_type = 1U << (1 + random_below(seed, 5));
    uint32_t types = one_type | 1U << (1 + random_below(seed, 5));
    uint32_t nbits = (uint32_t)random_below(seed, 65);
    int64_t base = (int64_t)random_next(seed) >> random_below(seed, 64);
    uint64_t form = random_below(seed, 5);

    for (uint32_t i = 0; i < trial->nrows; i++)
        column->values[i] =
            form == 0 && i > 0 ? column->values[0] : random_value(trial, types, base, nbits);
    column->vector = vector_from_values(column->values, trial->nrows, new_buffer(trial));
    if (form == 0)
        column->vector = vector_constant(column->values[0], new_buffer(trial)->data);
    else if (form == 1)
        column->vector = as_dictionary(trial, column);
    else if (form == 2)
        column->vector =
            vector_conform(&column->vector, trial->nrows, LAYOUT_TAGGED, new_buffer(trial));
    column->domain = domain_of_vector(&column->vector, trial->nrows);
}

static void
assert_same_value(Value found, Value expected)
{
    assert_int_equal(found.type, expected.type);
    assert_int_equal(value_compare(found, expected, COLLATE_BINARY), 0);
}

static void
assert_holds(Vector vector, const Value *expected, uint32_t nrows)
{
    for (uint32_t i = 0; i < nrows; i++)
        assert_same_value(vector_value(&vector, i), expected[i]);
}

static void
for_each_trial(Dsm *dsm, void (*check)(Trial *))
{
    for (uint64_t seed = 0; seed < NTRIALS; seed++) {
        Trial trial = {context_create_root(dsm, DSM_QUERY, CONTEXT_ASET, "test"), .seed = seed};

        trial.nrows = 1 + (uint32_t)random_below(&trial.seed, MAX_ROWS);
        for (uint32_t c = 0; c < NCOLUMNS; c++) {
            random_column(&trial, &trial.columns[c]);
            trial.vectors[c] = trial.columns[c].vector;
            trial.domains[c] = trial.columns[c].domain;
        }
        check(&trial);
        context_delete(trial.memory);
    }
}

static void
check_reshaping(Trial *trial)
{
    const Column *column = &trial->columns[0];
    uint32_t nrows = trial->nrows, backwards[MAX_ROWS];
    uint64_t hashes[MAX_ROWS];
    Vector taken;

    assert_holds(column->vector, column->values, nrows);
    assert_holds(vector_flatten(&column->vector, nrows, new_buffer(trial)), column->values, nrows);
    assert_holds(
        vector_conform(&column->vector, nrows, domain_layout(column->domain), new_buffer(trial)),
        column->values, nrows);
    assert_holds(vector_slice(&column->vector, nrows / 2), column->values + nrows / 2,
                 nrows - nrows / 2);
    for (uint32_t i = 0; i < nrows; i++)
        backwards[i] = nrows - 1 - i;
    taken = vector_take(&column->vector, backwards, nrows, new_buffer(trial));
    hash_vectors(&column->vector, 1, nrows, 7, hashes);
    for (uint32_t i = 0; i < nrows; i++) {
        assert_same_value(vector_value(&taken, backwards[i]), column->values[i]);
        assert_int_equal(hashes[i], hash_value(column->values[i], 7));
        assert_true(domain_contains(column->domain, domain_of_value(column->values[i])));
    }
}

static void
reshaping_keeps_values_and_hashes(void **state)
{
    for_each_trial(*state, check_reshaping);
}

static void
equal_numbers_hash_alike(void **state)
{
    (void)state;
    assert_int_equal(hash_value(value_integer(1), 3), hash_value(value_real(1.0), 3));
    assert_int_equal(hash_value(value_real(-0.0), 3), hash_value(value_real(0.0), 3));
    assert_int_equal(hash_value(value_integer(INT64_MIN), 3), hash_value(value_real(-0x1p63), 3));
    assert_int_not_equal(hash_value(value_integer(1), 3), hash_value(value_integer(1), 4));
}

static void
check_packing(Trial *trial)
{
    Batch batch = {trial->vectors, NCOLUMNS, trial->nrows, 42};
    Vector columns[NCOLUMNS];
    Batch unpacked = {columns, .ncolumns = NCOLUMNS};
    size_t size = batch_packed_size(&batch);
    void *packed = context_alloc(trial->memory, size), *moved;

    batch_pack(&batch, packed);
    moved = context_copy(trial->memory, packed, size);
    memset(packed, 0xff, size);
    batch_unpack(moved, &unpacked);
    assert_int_equal(unpacked.nrows, trial->nrows);
    assert_int_equal(unpacked.morsel, 42);
    for (uint32_t c = 0; c < NCOLUMNS; c++)
        assert_holds(columns[c], trial->columns[c].values, trial->nrows);
}

static void
a_packed_batch_can_move(void **state)
{
    for_each_trial(*state, check_packing);
}

static Rows
store_rows(Trial *trial, RowLayout *layout)
{
    uint8_t **pointers = new_buffer(trial)->data;
    RowList list = {0};
    RowPager pager = {trial->memory, .max_page_bytes = 512};
    Rows added = {0};

    assert_ok(row_layout_init(layout, trial->domains, NCOLUMNS, 3, 1, trial->memory));
    pager.row_bytes = layout->row_bytes;
    while (list.nrows < trial->nrows) {
        assert_ok(row_list_extend(&list, &pager, trial->nrows - (uint32_t)list.nrows, &added));
        for (uint32_t i = 0; i < added.count; i++)
            pointers[list.nrows - added.count + i] = memset(rows_get(&added, i), 'h', 3);
    }
    for (uint32_t i = 0; i < layout->ncells; i++)
        assert_ok(cell_scatter(&layout->cells[i], &trial->vectors[i],
                               rows_at(pointers, trial->nrows), trial->memory, new_buffer(trial)));
    return rows_at(pointers, trial->nrows);
}

static void
check_cells(Trial *trial)
{
    RowLayout layout;
    Rows rows = store_rows(trial, &layout);

    for (uint32_t c = 0; c < NCOLUMNS; c++) {
        const Value *values = trial->columns[c].values;
        const Cell *cell = &layout.cells[c];

        assert_holds(cell_gather(cell, rows, new_buffer(trial)), values, rows.count);
        for (uint32_t other = 0; other < NCOLUMNS; other++) {
            uint32_t selection[MAX_ROWS];
            uint8_t equal[MAX_ROWS];

            for (uint32_t i = 0; i < rows.count; i++)
                selection[i] = i / 2 * 2;
            memset(equal, 1, sizeof equal);
            cell_match(cell, &trial->vectors[other], selection, rows.pointers, rows.count, equal);
            for (uint32_t i = 0; i < rows.count; i++)
                assert_int_equal(equal[i], value_compare(values[i],
                                                         trial->columns[other].values[selection[i]],
                                                         COLLATE_BINARY) == 0);
        }
        cell_store(cell, rows.pointers[0], values[rows.count - 1]);
        assert_same_value(cell_value(cell, rows.pointers[0]), values[rows.count - 1]);
    }
}

static void
cells_keep_and_match_values(void **state)
{
    for_each_trial(*state, check_cells);
}

static void
check_spilling(Trial *trial)
{
    SpillSpace space = {.settings = {P_tmpdir, UINT64_MAX, true}};
    MemoryContext *owner = context_create(trial->memory, CONTEXT_BUMP, "file");
    RowLayout layout;
    RowSpiller spiller = {NULL, &layout, trial->memory, 700};
    Rows rows = store_rows(trial, &layout);
    RowRun run = {0};
    uint32_t nseen = 0;
    Error err;

    assert_ok(spill_create(&space, owner, &spiller.file));
    assert_ok(row_run_write(&run, &spiller, rows, &err));
    for (const RowBlock *block = run.blocks; block < run.blocks + run.nblocks; block++) {
        LoadedBlock loaded = {0};

        assert_true(block->size_bytes <= 700);
        assert_ok(row_block_load(block, &spiller, &loaded, &err));
        assert_memory_equal(loaded.rows.first, "hhh", 3);
        for (uint32_t c = 0; c < NCOLUMNS; c++)
            assert_holds(cell_gather(&layout.cells[c], loaded.rows, new_buffer(trial)),
                         trial->columns[c].values + nseen, block->nrows);
        nseen += block->nrows;
    }
    assert_int_equal(nseen, trial->nrows);
    context_delete(owner);
}

static void
rows_come_back_from_disk(void **state)
{
    for_each_trial(*state, check_spilling);
}

/* The strings have every length, and differ from the first at every place or nowhere. */
static void
spilled_strings_leave_out_what_they_share(void **state)
{
    enum { NROWS = 1200, LONGEST = 300 };
    static char texts[NROWS][LONGEST];
    static uint8_t stored[NROWS * sizeof(String) + ROW_PADDING_BYTES];
    MemoryContext *memory;
    SpillSpace space = {.settings = {P_tmpdir, UINT64_MAX, false}};
    Domain domain = domain_of_types(MAY_BE_TEXT);
    RowLayout layout;
    RowRun run = {0};
    LoadedBlock loaded = {0};
    Error err;

    memory = context_create_root(*state, DSM_QUERY, CONTEXT_ASET, "test");
    assert_ok(row_layout_init(&layout, &domain, 1, 0, 1, memory));
    RowSpiller spiller = {.layout = &layout, .memory = memory, .block_bytes = MIB};
    Rows rows = rows_from(&layout, stored, NROWS);

    for (uint32_t i = 0; i < NROWS; i++) {
        for (uint32_t at = 0; at < LONGEST; at++)
            texts[i][at] = (char)(i > 0 && at == i * 7 % 401 ? '!' : 'a' + at % 26);
        cell_store(layout.cells, rows_get(&rows, i), value_text(texts[i], LONGEST - i % LONGEST));
    }
    assert_ok(spill_create(&space, memory, &spiller.file));
    assert_ok(row_run_write(&run, &spiller, rows, &err));
    assert_int_equal(run.nblocks, 1);
    assert_true(space.size_bytes < run.size_bytes / 2);
    assert_ok(row_block_load(run.blocks, &spiller, &loaded, &err));
    for (uint32_t i = 0; i < NROWS; i++) {
        Value value = cell_value(layout.cells, rows_get(&loaded.rows, i));

        assert_int_equal(value.length, LONGEST - i % LONGEST);
        assert_memory_equal(value.bytes, texts[i], value.length);
    }
    context_delete(memory);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(reshaping_keeps_values_and_hashes),
        cmocka_unit_test(equal_numbers_hash_alike),
        dsm_test(a_packed_batch_can_move),
        dsm_test(cells_keep_and_match_values),
        dsm_test(rows_come_back_from_disk),
        dsm_test(spilled_strings_leave_out_what_they_share),
    };

    return cmocka_run_group_tests_name("vectors and rows", tests, NULL, NULL);
}
