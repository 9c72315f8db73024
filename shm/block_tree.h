/*
 * A context's blocks, ordered by address. This is how a chunk finds its block with no header on
 * either and no demand on alignment, so blocks can have any size and come from any source.
 *
 * The tree is a treap (Seidel and Aragon, 1996) whose priorities are hashes of the addresses. Its
 * links lie in the segments' descriptors; NULL is the empty tree.
 */
#pragma once

#include "shm/dsm/segment.h"

void block_tree_add(DsmSegment **tree, DsmSegment *block);
void block_tree_remove(DsmSegment **tree, DsmSegment *block);

/* The block that holds `address`, or NULL. */
DsmSegment *block_tree_find(DsmSegment *tree, const void *address);

/* Take some block out of a tree that has one. This spoils the balance, so take them all. */
DsmSegment *block_tree_pop(DsmSegment **tree);
