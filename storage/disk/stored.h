/*
 * A Store is a database file, and a Stored is a block that lies in it.
 *
 * A Stored is reference-counted like any part of a table's version, and the store holds the
 * versions of the last commit. When the last reference goes, then, neither a snapshot nor the
 * file's header can reach the block, and its space is free.
 */
#pragma once

#include "shm/base/status.h"

typedef struct Store Store;
typedef struct Stored Stored;

/* Both allow NULL. */
Stored *stored_retain(Stored *stored);
void stored_release(Stored *stored);

/* Evict blocks until the cache fits in its share of this limit. */
void store_trim_cache(Store *store, size_t limit_bytes);
