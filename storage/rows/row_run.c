/* Writing rows to a spill file and loading them again. */
#include "storage/rows/row_run.h"

/* The strings are fetched too, since they lie anywhere and are about to be copied. */
static size_t
spilled_row_bytes(const RowLayout *layout, const uint8_t *row)
{
    size_t size = layout->row_bytes;
    String string;

    for (uint32_t c = 0; c < layout->ncells; c++) {
        if (cell_long_string(&layout->cells[c], row, &string)) {
            string_prefetch(&string);
            size += string.length;
        }
    }
    return size;
}

/* Cut `rows` down to those that make the next block, and return its size. */
static size_t
measure_block(const RowSpiller *spiller, Rows *rows)
{
    const RowLayout *layout = spiller->layout;
    size_t size = 0;

    if (!layout->has_long_cells) {
        rows->count = MIN(rows->count, MAX(1, spiller->block_bytes / layout->row_bytes));
        return (size_t)rows->count * layout->row_bytes;
    }
    for (uint32_t i = 0; i < rows->count; i++) {
        size_t row_size = spilled_row_bytes(layout, rows_get(rows, i));

        if (i > 0 && size + row_size > spiller->block_bytes)
            rows->count = i;
        else
            size += row_size;
    }
    return size;
}

/* The rows' pointers to their strings are cleared, because zeroes compress and addresses do not. */
static uint8_t *
move_strings(Cell cell, Rows rows, uint8_t *heap)
{
    String string;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows.first + i * rows.stride;

        if (cell_long_string(&cell, row, &string)) {
            row_copy(heap, (const uint8_t *)string.bytes, string.length);
            heap += string.length;
            cell_repoint(&cell, row, NULL);
        }
    }
    return heap;
}

static void
fill_block(const RowLayout *layout, Rows rows, uint8_t *block)
{
    size_t row_bytes = layout->row_bytes;
    uint8_t *heap = block + rows.count * row_bytes;

    for (uint32_t i = 0; i < rows.count; i++)
        row_copy(block + i * row_bytes, rows_get(&rows, i), row_bytes);
    for (uint32_t c = 0; c < layout->ncells; c++) {
        if (layout->cells[c].may_be_long)
            heap = move_strings(layout->cells[c], rows_from(layout, block, rows.count), heap);
    }
}

static Status
write_block(const RowSpiller *spiller, Rows rows, size_t size, SpillBlock *place, Error *err)
{
    const RowLayout *layout = spiller->layout;
    uint8_t *block;
    Status status;

    /* Adjacent rows without long strings are a block as they lie. */
    if (rows.pointers == NULL && rows.stride == layout->row_bytes &&
        size == rows.count * rows.stride)
        return spill_write(spiller->file, rows.first, size, spiller->memory, place, err);
    TRY_NEW_DIRTY(block, size, spiller->memory);
    fill_block(layout, rows, block);
    status = spill_write(spiller->file, block, size, spiller->memory, place, err);
    context_free(spiller->memory, block, size);
    return status;
}

Status
row_run_write(RowRun *run, const RowSpiller *spiller, Rows rows, Error *err)
{
    while (rows.count > 0) {
        Rows some = rows;
        size_t size = measure_block(spiller, &some);
        RowBlock block = {.nrows = some.count};

        TRY(write_block(spiller, some, size, &block.place, err));
        TRY_APPEND(run->blocks, run->nblocks, block, spiller->memory);
        run->nrows += some.count;
        run->size_bytes += size;
        rows = rows_after(rows, some.count);
    }
    return STATUS_OK;
}

void
row_run_free_list(RowRun *run, MemoryContext *memory)
{
    if (run->nblocks > 0)
        context_free(memory, run->blocks, next_power_of_two(run->nblocks) * sizeof *run->blocks);
    run->blocks = NULL;
    run->nblocks = 0;
}

void
row_block_unload(LoadedBlock *loaded, MemoryContext *memory)
{
    if (loaded->rows.first != NULL)
        context_free(memory, loaded->rows.first, loaded->size_bytes);
    *loaded = (LoadedBlock){0};
}

Status
row_block_load(const RowBlock *block, const RowSpiller *spiller, LoadedBlock *loaded, Error *err)
{
    const RowLayout *layout = spiller->layout;
    size_t size_bytes = block->place.size_bytes + ROW_PADDING_BYTES;
    uint8_t *buffer, *end;
    const char *heap;
    String string;

    row_block_unload(loaded, spiller->memory);
    TRY_NEW_DIRTY(buffer, size_bytes, spiller->memory);
    *loaded = (LoadedBlock){rows_from(layout, buffer, block->nrows), size_bytes};
    end = buffer + (size_t)block->nrows * layout->row_bytes;
    heap = (const char *)end;
    TRY(spill_read(spiller->file, &block->place, buffer, spiller->memory, err));
    for (uint32_t c = 0; c < layout->ncells; c++) {
        const Cell cell = layout->cells[c];

        for (uint8_t *row = buffer; cell.may_be_long && row < end; row += layout->row_bytes) {
            if (cell_long_string(&cell, row, &string)) {
                cell_repoint(&cell, row, heap);
                heap += string.length;
            }
        }
    }
    return STATUS_OK;
}
