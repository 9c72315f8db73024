/*
 * Each worker fills a builder of its own. At the end their runs are cut where row groups end, and
 * the pieces are sorted by morsel.
 */
#include "storage/table/write/writer.h"

#include "storage/table/write/owned.h"
#include "storage/util/merge_sort.h"

/* A shorter run shares its group with the worker's next ones: a segment takes at least a page. */
#define MIN_OWN_GROUP_ROWS 256

/* A smaller group is merged with its small neighbours, by one thread, if that makes it larger. */
#define MIN_KEPT_GROUP_ROWS 4096

typedef struct OrderedRun {
    uint64_t morsel;     /* its last */
    uint64_t first, end; /* among its worker's rows */
} OrderedRun;

typedef struct WorkerRuns {
    OrderedRun *runs;
    uint32_t nruns;
} WorkerRuns;

struct TableWriter {
    MemoryContext *memory;
    uint32_t ncolumns, nworkers;
    size_t reserved_bytes; /* for each builder */
    WorkerRuns *workers;
    RowGroupBuilder **builders;
};

/* The part of a run that lies in one group. */
typedef struct RunPiece {
    uint64_t morsel;
    RowGroup **group; /* in its builder's list */
    uint32_t first, nrows;
    bool is_small; /* its group is worth merging */
} RunPiece;

Status
table_writer_create(const Table *table, uint32_t nworkers, size_t reserved_bytes,
                    MemoryContext *parent, TableWriter **created)
{
    uint32_t ncolumns = table->ncolumns;
    MemoryContext *memory;
    TableWriter *writer;

    TRY_ALLOC(memory, context_create(parent, CONTEXT_ASET, "table writer"));
    TRY_NEW(writer, memory);
    *writer = (TableWriter){.memory = memory,
                            .ncolumns = ncolumns,
                            .nworkers = nworkers,
                            .reserved_bytes = reserved_bytes / nworkers};
    TRY_NEW_ARRAY(writer->workers, nworkers, memory);
    TRY_NEW_ARRAY(writer->builders, nworkers, memory);
    for (uint32_t i = 0; i < nworkers; i++) {
        TRY(row_group_builder_create(memory, ncolumns, nworkers, table->store,
                                     &writer->builders[i]));
        row_group_builder_reserve(writer->builders[i], writer->reserved_bytes);
        writer->builders[i]->limits.is_whole_table = table_end(table) == 0;
    }
    *created = writer;
    return STATUS_OK;
}

static Vector
read_batch(const void *batch, uint32_t column, uint32_t first, uint32_t nrows, VectorBuffer *buffer)
{
    (void)nrows;
    (void)buffer;
    return vector_slice(&((const Batch *)batch)->columns[column], first);
}

Status
table_writer_add(TableWriter *writer, uint32_t worker, const Batch *batch)
{
    WorkerRuns *own = &writer->workers[worker];
    RowGroupBuilder *builder = writer->builders[worker];
    OrderedRun *run = own->nruns > 0 ? &own->runs[own->nruns - 1] : NULL;

    assert(batch->ncolumns == writer->ncolumns && (run == NULL || run->morsel <= batch->morsel));
    if (run == NULL || (batch->morsel > run->morsel + 1 && writer->nworkers > 1)) {
        if (run != NULL && run->end - run->first >= MIN_OWN_GROUP_ROWS)
            TRY(row_group_builder_flush(builder, false));
        TRY_APPEND(own->runs, own->nruns, (OrderedRun){.first = builder->nrows}, builder->memory);
        run = &own->runs[own->nruns - 1];
    }
    TRY(row_group_builder_add(builder, read_batch, batch, 0, batch->nrows));
    run->morsel = batch->morsel;
    run->end = builder->nrows;
    return STATUS_OK;
}

uint64_t
table_writer_row_count(const TableWriter *writer)
{
    uint64_t nrows = 0;

    for (uint32_t i = 0; i < writer->nworkers; i++)
        nrows += writer->builders[i]->nrows;
    return nrows;
}

Status
table_writer_flush(TableWriter *writer, uint32_t worker)
{
    return row_group_builder_flush(writer->builders[worker], true);
}

Status
table_writer_seal(TableWriter *writer, uint32_t column)
{
    return row_group_builders_seal(writer->builders, writer->nworkers, column);
}

Status
table_writer_store(TableWriter *writer, uint32_t worker, Cancel cancel, Error *err)
{
    RowGroupBuilder *builder = writer->builders[worker];

    for (; builder->nstored < builder->ngroups; builder->nstored++) {
        TRY(cancel_check(cancel, err));
        TRY(row_group_write(builder->groups[builder->nstored], builder->store));
    }
    return STATUS_OK;
}

static Status
list_pieces(TableWriter *writer, uint32_t worker, RunPiece **pieces, uint32_t *npieces)
{
    const WorkerRuns *own = &writer->workers[worker];
    const RowGroupBuilder *builder = writer->builders[worker];
    RowGroup **group = builder->groups;

    for (uint32_t i = 0; i < own->nruns; i++) {
        const OrderedRun *run = &own->runs[i];

        for (uint64_t row = run->first; row < run->end;) {
            uint64_t group_end = (*group)->first + (*group)->nrows, end = MIN(run->end, group_end);
            bool is_small = (*group)->nrows < MIN_KEPT_GROUP_ROWS &&
                            row_group_builder_could_double(builder, *group);
            RunPiece piece = {run->morsel, group, (uint32_t)(row - (*group)->first),
                              (uint32_t)(end - row), is_small};

            TRY_APPEND(*pieces, *npieces, piece, writer->memory);
            group += end == group_end;
            row = end;
        }
    }
    return STATUS_OK;
}

static bool
piece_before(const void *pieces, uint32_t a, uint32_t b)
{
    return ((const RunPiece *)pieces)[a].morsel < ((const RunPiece *)pieces)[b].morsel;
}

static bool
is_whole_group(const RunPiece *piece)
{
    return piece->nrows == (*piece->group)->nrows;
}

static bool
is_fragment(const RunPiece *piece)
{
    return !is_whole_group(piece) || piece->is_small;
}

/* The groups of the result, in order. Those of `merger` join as it completes them. */
typedef struct Assembly {
    MemoryContext *memory;
    Store *store;
    size_t reserved_bytes;
    RowGroupBuilder *merger; /* NULL until it is needed */
    uint32_t nmerged_listed;
    RowGroup **groups;
    uint32_t ngroups;
} Assembly;

static Status
list_merged_groups(Assembly *assembly, bool is_last)
{
    RowGroupBuilder *merger = assembly->merger;

    if (merger == NULL)
        return STATUS_OK;
    TRY(is_last ? row_group_builder_finish(merger) : row_group_builder_flush(merger, false));
    for (; assembly->nmerged_listed < merger->ngroups; assembly->nmerged_listed++)
        TRY_APPEND(assembly->groups, assembly->ngroups, merger->groups[assembly->nmerged_listed],
                   assembly->memory);
    return STATUS_OK;
}

static Status
merge_piece(Assembly *assembly, const RunPiece *piece)
{
    RowGroup *group = *piece->group;

    if (assembly->merger == NULL) {
        TRY(row_group_builder_create(assembly->memory, group->ncolumns, 1, assembly->store,
                                     &assembly->merger));
        row_group_builder_reserve(assembly->merger, assembly->reserved_bytes);
    }
    TRY(row_group_builder_copy(assembly->merger, group, piece->first, piece->nrows));
    if (piece->first + piece->nrows == group->nrows) {
        block_release(group);
        *piece->group = NULL;
    }
    return STATUS_OK;
}

static Status
assemble(TableWriter *writer, Assembly *assembly)
{
    RunPiece *pieces = NULL;
    uint32_t npieces = 0, *order;
    bool merging = false;

    for (uint32_t i = 0; i < writer->nworkers; i++)
        TRY(list_pieces(writer, i, &pieces, &npieces));
    TRY(order_items(pieces, npieces, piece_before, writer->memory, &order));
    for (uint32_t i = 0; i < npieces; i++) {
        const RunPiece *piece = &pieces[order[i]];
        bool has_partner = merging || (i + 1 < npieces && is_fragment(&pieces[order[i + 1]]));

        merging = !is_whole_group(piece) || (is_fragment(piece) && has_partner);
        if (merging) {
            TRY(merge_piece(assembly, piece));
        } else {
            TRY(list_merged_groups(assembly, false));
            TRY_APPEND(assembly->groups, assembly->ngroups, *piece->group, writer->memory);
        }
    }
    return list_merged_groups(assembly, true);
}

Status
table_writer_finish(TableWriter *writer, Table **table)
{
    Assembly assembly = {.memory = writer->memory,
                         .store = (*table)->store,
                         .reserved_bytes = writer->reserved_bytes};

    TRY(assemble(writer, &assembly));
    return table_append_row_groups(table, assembly.groups, assembly.ngroups);
}
