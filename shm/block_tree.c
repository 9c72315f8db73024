/*
 * A treap is a binary search tree by its keys, here addresses, and a heap by random priorities: a
 * block's priority is at least that of every block below it. That keeps it balanced on average.
 */
#include "shm/block_tree.h"

static uint64_t
priority(const DsmSegment *block)
{
    uint64_t mixed = (uintptr_t)block->address * 0x9E3779B97F4A7C15;

    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
}

static DsmSegment **
link_toward(DsmSegment *from, const void *address)
{
    return (uintptr_t)address < (uintptr_t)from->address ? &from->lower : &from->higher;
}

void
block_tree_add(DsmSegment **tree, DsmSegment *block)
{
    DsmSegment **lower = &block->lower;
    DsmSegment **higher = &block->higher;

    while (*tree != NULL && priority(*tree) > priority(block))
        tree = link_toward(*tree, block->address);

    /* The subtree that stood here is split by address into the two children of the new block. */
    for (DsmSegment *rest = *tree; rest != NULL;) {
        if ((uintptr_t)rest->address < (uintptr_t)block->address) {
            *lower = rest;
            lower = &rest->higher;
            rest = rest->higher;
        } else {
            *higher = rest;
            higher = &rest->lower;
            rest = rest->lower;
        }
    }
    *lower = NULL;
    *higher = NULL;
    *tree = block;
}

void
block_tree_remove(DsmSegment **tree, DsmSegment *block)
{
    DsmSegment *lower = block->lower;
    DsmSegment *higher = block->higher;

    while (*tree != block)
        tree = link_toward(*tree, block->address);
    while (lower != NULL && higher != NULL) {
        if (priority(lower) > priority(higher)) {
            *tree = lower;
            tree = &lower->higher;
            lower = lower->higher;
        } else {
            *tree = higher;
            tree = &higher->lower;
            higher = higher->lower;
        }
    }
    *tree = lower != NULL ? lower : higher;
}

DsmSegment *
block_tree_find(DsmSegment *tree, const void *address)
{
    while (tree != NULL && (uintptr_t)address - (uintptr_t)tree->address >= tree->size_bytes)
        tree = *link_toward(tree, address);
    return tree;
}

DsmSegment *
block_tree_pop(DsmSegment **tree)
{
    DsmSegment *top = *tree;

    while (top->lower != NULL) {
        DsmSegment *raised = top->lower;

        top->lower = raised->higher;
        raised->higher = top;
        top = raised;
    }
    *tree = top->higher;
    return top;
}
