/* Merge passes, and cutting the final merge into key ranges. */
#include "exec/sort/external.h"

#include "exec/sort/radix.h"

/* Each range loads one block of every run that its neighbour loads too. */
#define BLOCKS_PER_RUN_AND_RANGE 8
#define MAX_RANGES 256
#define SAMPLES_PER_RANGE 4

/* 2^32 over the golden ratio: its multiples spread evenly, whatever their number. */
#define GOLDEN_STEP 2654435769U

/* Adjacent runs, and what a pass makes of them. */
typedef struct RunGroup {
    uint32_t first, count;
    SortRun merged;
} RunGroup;

typedef struct Pass {
    const External *external;
    RunGroup *groups;
    uint32_t ngroups;
    MemoryContext *memories[MAX_PARTICIPANTS]; /* for the lists of the merged runs */
} Pass;

static size_t
inputs_bytes(const SortRun *runs, uint32_t count)
{
    size_t total = 0;

    for (uint32_t i = 0; i < count; i++)
        total += merger_input_bytes(&runs[i]);
    return total;
}

static Status
merge_group_task(void *argument, uint32_t worker, uint64_t task, Error *err)
{
    const Pass *pass = argument;
    const External *external = pass->external;
    const RunFormat *format = &external->format;
    RunGroup *group = &pass->groups[task];
    const SortRun *runs = external->runs + group->first;
    MemoryContext *memory = pass->memories[worker];
    uint32_t batch_rows = run_batch_rows(format);
    uint8_t **pointers;
    Merger *merger;
    Rows rows;

    TRY_NEW_DIRTY(pointers, batch_rows, memory);
    TRY(merger_open(format, runs, group->count, (MergeRange){&format->code, NULL, NULL}, memory,
                    &merger, err));
    group->merged.common_bits = merger_common_bits(merger);
    while (merger_rank(merger) < external->end) {
        TRY(query_check(external->query, err));
        TRY(merger_read(merger, pointers, batch_rows, &rows, err));
        if (rows.count == 0)
            break;
        TRY(run_append(&group->merged, format, rows, memory, err));
    }
    merger_close(merger);
    context_free(memory, (void *)pointers, batch_rows * sizeof *pointers);
    for (uint32_t i = 0; i < group->count; i++) {
        for (uint32_t block = 0; block < runs[i].rows.nblocks; block++)
            spill_discard(format->file, &runs[i].rows.blocks[block].place);
    }
    return STATUS_OK;
}

/* Group runs from the first on, until merging the groups would save `excess_bytes`. */
static Status
plan_pass(Pass *pass, size_t excess_bytes, MemoryContext *memory)
{
    const External *external = pass->external;
    size_t fair_saving = divide_up(excess_bytes, external->nworkers);

    for (uint32_t next = 0; next + 1 < external->nruns && excess_bytes > 0;) {
        RunGroup group = {.first = next};
        size_t total = 0, largest = 0;

        for (; next < external->nruns; next++, group.count++) {
            size_t bytes = merger_input_bytes(&external->runs[next]);

            if (group.count >= 2 && (total + bytes > external->share_bytes ||
                                     total - largest >= MIN(fair_saving, excess_bytes)))
                break;
            total += bytes;
            largest = MAX(largest, bytes);
        }
        excess_bytes -= MIN(total - largest, excess_bytes);
        TRY_APPEND(pass->groups, pass->ngroups, group, memory);
    }
    return STATUS_OK;
}

/* Copy the lists of a run that outlives a pass, so that their memory can go. */
static Status
move_run(SortRun *run, MemoryContext *memory)
{
    RowRun *rows = &run->rows;

    TRY_ALLOC(rows->blocks, context_copy(memory, rows->blocks, rows->nblocks * sizeof(RowBlock)));
    TRY_ALLOC(run->fences, context_copy(memory, run->fences, rows->nblocks * sizeof(uint64_t)));
    return STATUS_OK;
}

static Status
merge_pass(External *external, size_t excess_bytes, Error *err)
{
    Pass pass = {.external = external};
    uint32_t nmerged = 0, nleft;
    MemoryContext *memory;

    TRY(plan_pass(&pass, excess_bytes, external->run_memory));
    TRY_ALLOC(memory, context_create(external->memory, CONTEXT_ASET, "Sort runs"));
    for (uint32_t i = 0; i < external->nworkers; i++)
        TRY_ALLOC(pass.memories[i], context_create(memory, CONTEXT_ASET, "Sort runs"));
    TRY(parallel_for(external->query, external->nworkers, pass.ngroups, merge_group_task, &pass,
                     err));
    for (uint32_t i = 0; i < pass.ngroups; i++) {
        external->runs[i] = pass.groups[i].merged;
        nmerged += pass.groups[i].count;
    }
    nleft = external->nruns - nmerged;
    memmove(external->runs + pass.ngroups, external->runs + nmerged, nleft * sizeof(SortRun));
    external->nruns = pass.ngroups + nleft;
    if (nleft > nmerged)
        return STATUS_OK; /* keeping the old lists costs less than copying most of them */
    for (uint32_t i = pass.ngroups; i < external->nruns; i++)
        TRY(move_run(&external->runs[i], memory));
    context_delete(external->run_memory);
    external->run_memory = memory;
    return STATUS_OK;
}

/* A copy of one row: `fraction` of the way through a run, picked in proportion to its length. */
static Status
sample_row(const External *external, uint64_t pick, double fraction, MemoryContext *memory,
           uint8_t **copy, Error *err)
{
    const RowLayout *layout = external->format.layout;
    RowSpiller spiller = run_spiller(&external->format, external->memory);
    const SortRun *run = external->runs;
    const RowBlock *block;
    uint8_t *buffer;

    for (; pick >= run->rows.nblocks; run++)
        pick -= run->rows.nblocks;
    block = &run->rows.blocks[(uint32_t)(fraction * run->rows.nblocks)];
    TRY_NEW_DIRTY(buffer, block->place.size_bytes + ROW_PADDING_BYTES, external->memory);
    TRY(row_block_load(block, &spiller, buffer, err));
    TRY_ALLOC(*copy, context_copy(memory, buffer, layout->row_bytes + ROW_PADDING_BYTES));
    TRY(rows_copy_strings(layout, rows_at(copy, 1), memory));
    context_free(external->memory, buffer, block->place.size_bytes + ROW_PADDING_BYTES);
    return query_check(external->query, err);
}

/* Large rows may make the ranges fewer. */
static Status
choose_splitters(External *external, uint64_t nblocks, Error *err)
{
    uint32_t nwanted = external->nranges * SAMPLES_PER_RANGE, count = 0;
    MemoryContext *memory;
    SortEntry *sample;

    TRY_ALLOC(memory, context_create(external->memory, CONTEXT_BUMP, "Sort splitters"));
    TRY_NEW_DIRTY(sample, 2 * nwanted, memory);
    for (; count < nwanted && context_bytes(memory) < MAX(external->share_bytes / 4, 32 * KIB);
         count++) {
        uint64_t pick = (uint64_t)(count * GOLDEN_STEP) * nblocks >> 32;

        TRY(sample_row(external, pick, (count + 0.5) / nwanted, memory, &sample[count].row, err));
    }
    entries_load_words(&external->cut_code, 0, sample, count);
    entries_sort(&external->cut_code, 0, sample, count, sample + count);
    external->nranges = MAX(count / SAMPLES_PER_RANGE, 1);
    for (uint32_t i = 1; i < external->nranges; i++)
        external->splitters[i] = sample[i * SAMPLES_PER_RANGE].row;
    return STATUS_OK;
}

/* The last range that starts at or before `rank`. */
static Status
find_range(const External *external, uint64_t rank, uint32_t *range, Error *err)
{
    *range = 0;
    for (uint32_t n = external->nranges; n > 1; n -= n / 2) {
        Merger *merger;

        TRY(external_open_range(external, *range + n / 2, external->memory, &merger, err));
        *range += merger_rank(merger) <= rank ? n / 2 : 0;
        merger_close(merger);
    }
    return STATUS_OK;
}

/* Ranges serve several workers, or an OFFSET. A small morsel_size makes them small too. */
static uint32_t
count_ranges(const External *external, uint64_t nblocks)
{
    uint64_t blocks_per_run =
        MIN(BLOCKS_PER_RUN_AND_RANGE, divide_up(external->query->settings.morsel_size, 1024));

    assert(external->nruns > 0);
    if (external->cut_code.nbits == 0 || (external->nworkers == 1 && external->start == 0) ||
        inputs_bytes(external->runs, external->nruns) > external->share_bytes)
        return 1;
    return (uint32_t)MIN(MAX(nblocks / external->nruns / blocks_per_run, 1), MAX_RANGES);
}

static Status
cut_ranges(External *external, Error *err)
{
    uint64_t nblocks = 0, nrows = 0;
    uint32_t range;

    for (uint32_t i = 0; i < external->nruns; i++) {
        nblocks += external->runs[i].rows.nblocks;
        nrows += external->runs[i].rows.nrows;
    }
    external->nranges = count_ranges(external, nblocks);
    TRY_NEW_ARRAY(external->splitters, external->nranges + 1, external->memory);
    if (external->nranges > 1)
        TRY(choose_splitters(external, nblocks, err));
    if (external->end < nrows) {
        TRY(find_range(external, external->end - 1, &range, err));
        external->nranges = range + 1;
    }
    if (external->start > 0) {
        TRY(find_range(external, external->start, &range, err));
        external->splitters += range;
        external->nranges -= range;
    }
    return STATUS_OK;
}

Status
external_build(External *external, Error *err)
{
    size_t largest = 0, total;

    for (uint32_t i = 0; i < external->nruns; i++)
        largest = MAX(largest, merger_input_bytes(&external->runs[i]));
    if (4 * largest > external->share_bytes) {
        external->share_bytes *= external->nworkers; /* huge rows: one merge gets all the memory */
        external->nworkers = 1;
    }
    for (external->npasses = 1; external->nruns > 2; external->npasses++) {
        total = inputs_bytes(external->runs, external->nruns);
        if (total <= external->share_bytes)
            break;
        TRY(merge_pass(external, total - external->share_bytes, err));
    }
    return cut_ranges(external, err);
}

size_t
external_merge_bytes(const External *external)
{
    return MIN(external->nworkers, external->nranges) *
           (inputs_bytes(external->runs, external->nruns) + 8 * external->format.block_bytes);
}

Status
external_open_range(const External *external, uint32_t range, MemoryContext *parent,
                    Merger **merger, Error *err)
{
    MergeRange bounds = {&external->cut_code, external->splitters[range],
                         external->splitters[range + 1]};

    return merger_open(&external->format, external->runs, external->nruns, bounds, parent, merger,
                       err);
}
