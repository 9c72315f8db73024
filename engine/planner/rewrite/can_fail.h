/*
 * Whether a tree is likely to raise an error for some row, such as malformed JSON or an overflow.
 * A rewrite that would run it for rows which the query never asks about must then think twice.
 */
#pragma once

#include "engine/logical/expression.h"

/* Overflow is judged by the tables as they are now. Values that are too long do not count. */
bool tree_can_fail(const LogicalNode *node);
