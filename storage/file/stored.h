/*
 * What tables know of their store: blocks that lie in its file, and how to write and read segments.
 *
 * A Stored is reference-counted like any part of a version, and the store holds the versions of the
 * last commit. When the last reference goes, then, neither a snapshot nor the file's header can
 * reach the block, and its space is free.
 */
#pragma once

#include "storage/table/group.h"

/* Both allow NULL. */
Stored *stored_retain(Stored *stored);
void stored_release(Stored *stored);

/* Write the segments that are only in memory, and leave them to the cache. Nobody else sees them.
 */
Status group_write(Group *group, Store *store);

/* A reference to the payload of a stored segment, from the cache or the file. */
Status segment_load(const Segment *segment, Block **payload);

/* Read its entries for good, if there is room for that. NULL is allowed. */
Status dictionary_load(Dictionary *dictionary);

/* A reference to the dictionary if it is filled, or else to a copy that is. NULL is allowed. */
Status dictionary_pin(Dictionary *dictionary, Dictionary **filled);
