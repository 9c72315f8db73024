/*
 * Writing rows to a spill file and loading them again.
 *
 * Much of a spill's cost is the kernel's, by the byte, and LZ4 is too slow for blocks that it only
 * halves. So two cheap savings are always made. A long string leaves out the bytes with which its
 * column's first in the block begins too, as URLs and paths do. And the place of its address has
 * their number, and the next few bytes:
 *
 *     the strings                    in the rows         after the rows
 *     /usr/share/doc/gcc/README       0, /usr/sh         are/doc/gcc/README
 *     /usr/share/doc/make/NEWS.gz    15, make/NE         WS.gz
 */
#include "storage/rows/row_run.h"

/* What a spilled row has in place of a long string's address. */
typedef struct StringHead {
    uint8_t shared_bytes;
    char next[sizeof(char *) - 1];
} StringHead;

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

/* How many of its first bytes a long string can leave out. */
static uint8_t
count_shared_bytes(const String *string, const String *first)
{
    size_t most = MIN(MIN(string->length, first->length), UINT8_MAX), count = 0;

    for (; count + sizeof(uint64_t) <= most; count += sizeof(uint64_t)) {
        uint64_t difference = load_unsigned(string->bytes + count, sizeof(uint64_t)) ^
                              load_unsigned(first->bytes + count, sizeof(uint64_t));

        if (difference != 0) {
            count += (size_t)__builtin_ctzll(difference) / 8;
            break;
        }
    }
    return (uint8_t)MIN(count, string->length - sizeof(StringHead));
}

/* Returns the new end of the heap. */
static uint8_t *
pack_strings(Cell cell, Rows rows, uint8_t *heap)
{
    String string, first = {0};
    StringHead head;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows.first + i * rows.stride;

        if (!cell_long_string(&cell, row, &string))
            continue;
        head.shared_bytes = count_shared_bytes(&string, &first);
        size_t head_bytes = head.shared_bytes + sizeof head.next;

        memcpy(head.next, string.bytes + head.shared_bytes, sizeof head.next);
        memcpy(row + cell.offset + offsetof(String, bytes), &head, sizeof head);
        heap = mempcpy(heap, string.bytes + head_bytes, string.length - head_bytes);
        if (first.length == 0)
            first = string;
    }
    return heap;
}

/* The whole strings grow from `*heap` towards `*packed`, and never overtake it. */
static void
unpack_strings(Cell cell, Rows rows, char **heap, const char **packed)
{
    const char *first = *heap, *from = *packed;
    char *to = *heap;
    StringHead head;
    String string;

    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows.first + i * rows.stride;

        if (!cell_long_string(&cell, row, &string))
            continue;
        memcpy(&head, row + cell.offset + offsetof(String, bytes), sizeof head);
        size_t head_bytes = head.shared_bytes + sizeof head.next;

        row_copy((uint8_t *)to, (const uint8_t *)first, head.shared_bytes);
        memcpy(to + head.shared_bytes, head.next, sizeof head.next);
        memmove(to + head_bytes, from, string.length - head_bytes);
        cell_repoint(&cell, row, to);
        from += string.length - head_bytes;
        to += string.length;
    }
    *heap = to;
    *packed = from;
}

/* Returns how much of the block it has used. */
static size_t
fill_block(const RowLayout *layout, Rows rows, uint8_t *block)
{
    size_t row_bytes = layout->row_bytes;
    uint8_t *heap = block + rows.count * row_bytes;

    for (uint32_t i = 0; i < rows.count; i++)
        row_copy(block + i * row_bytes, rows_get(&rows, i), row_bytes);
    for (uint32_t c = 0; c < layout->ncells; c++) {
        if (layout->cells[c].may_be_long)
            heap = pack_strings(layout->cells[c], rows_from(layout, block, rows.count), heap);
    }
    return (size_t)(heap - block);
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
    status = spill_write(spiller->file, block, fill_block(layout, rows, block), spiller->memory,
                         place, err);
    context_free(spiller->memory, block, size);
    return status;
}

Status
row_run_write(RowRun *run, const RowSpiller *spiller, Rows rows, Error *err)
{
    while (rows.count > 0) {
        Rows some = rows;
        size_t size = measure_block(spiller, &some);
        RowBlock block = {.nrows = some.count, .size_bytes = (uint32_t)size};

        if (size > UINT32_MAX)
            return FAIL(err, STATUS_TOO_BIG, "a row of %s is too big to spill",
                        size_text(size).text);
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
    size_t size_bytes = block->size_bytes + ROW_PADDING_BYTES;
    size_t rows_bytes = (size_t)block->nrows * layout->row_bytes;
    size_t saved_bytes = block->size_bytes - block->place.size_bytes;
    char *buffer;

    row_block_unload(loaded, spiller->memory);
    TRY_NEW_DIRTY(buffer, size_bytes, spiller->memory);
    *loaded = (LoadedBlock){rows_from(layout, (uint8_t *)buffer, block->nrows), size_bytes};
    TRY(spill_read(spiller->file, &block->place, buffer + saved_bytes, spiller->memory, err));
    if (saved_bytes == 0)
        return STATUS_OK; /* it has no long strings */
    char *heap = buffer + rows_bytes;
    const char *packed = heap + saved_bytes;

    memmove(buffer, buffer + saved_bytes, rows_bytes);
    for (uint32_t c = 0; c < layout->ncells; c++) {
        if (layout->cells[c].may_be_long)
            unpack_strings(layout->cells[c], loaded->rows, &heap, &packed);
    }
    return STATUS_OK;
}
