/*
 * A fast path for min and max of whole columns without NULLs, of integers or of strings that share
 * a dictionary. A table knows those, exactly until a row is deleted or updated. So the aggregate
 * reads two rows, the least and the greatest of each column, in place of the table's.
 */
#pragma once

#include "exec/operator.h"

/* `input` has started. If its bounds give every result of `aggregate`, *bounds gets two rows. */
Status table_bounds_find(Operator *aggregate, const Operator *input, Batch *bounds);
