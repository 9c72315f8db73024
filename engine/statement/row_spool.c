/* A spool is a paged array. Each row is its length in a word, and then its values as bytes. */
#include "engine/statement/row_spool.h"

#include "storage/vector/value_bytes.h"

struct RowSpool {
    Allowance allowance;
    PagedArray bytes;
    ByteBuffer added, read; /* one row each */
    uint32_t ncolumns;
    Value row[]; /* of `read` */
};

Status
row_spool_create(Query *query, uint32_t ncolumns, RowSpool **created)
{
    PagedStore *store;
    RowSpool *spool;

    TRY_ALLOC(spool, context_alloc_zero(query->memory, sizeof *spool + ncolumns * sizeof(Value)));
    allowance_claim(&spool->allowance, query);
    TRY(paged_store_create(query, &spool->allowance, 1, query->memory, &store));
    paged_array_init(&spool->bytes, store);
    spool->added.memory = spool->read.memory = paged_store_memory(store);
    spool->ncolumns = ncolumns;
    *created = spool;
    return STATUS_OK;
}

uint64_t
row_spool_end(const RowSpool *spool)
{
    return spool->bytes.size_bytes;
}

PagedStore *
row_spool_store(const RowSpool *spool)
{
    return spool->bytes.store;
}

Status
row_spool_add(RowSpool *spool, const Value *row, Error *err)
{
    spool->added.length = 0;
    for (uint32_t i = 0; i < spool->ncolumns; i++)
        buffer_add_value(&spool->added, row[i]);
    if (spool->added.failed)
        return STATUS_NO_MEMORY;
    uint64_t length = spool->added.length;

    paged_array_grow_by(&spool->bytes, &length, sizeof length);
    paged_array_grow_by(&spool->bytes, spool->added.bytes, length);
    return paged_store_check(spool->bytes.store, err);
}

Status
row_spool_read(RowSpool *spool, uint64_t *offset, Value **row, Error *err)
{
    uint64_t length;
    uint8_t *bytes;

    paged_array_read_pages(&spool->bytes, *offset, &length, sizeof length);
    spool->read.length = 0;
    TRY_ALLOC(bytes, buffer_extend(&spool->read, length));
    paged_array_read_pages(&spool->bytes, *offset + sizeof length, bytes, length);
    TRY(paged_store_check(spool->bytes.store, err));
    ByteReader reader = {bytes, bytes + length, false};

    for (uint32_t i = 0; i < spool->ncolumns; i++)
        spool->row[i] = bytes_take_value(&reader);
    *offset += sizeof length + length;
    *row = spool->row;
    return STATUS_OK;
}
