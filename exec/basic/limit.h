/* LIMIT and OFFSET, for the operator of that name and for a sort that applies them itself. */
#pragma once

#include "exec/operator.h"

/* Their values under SQLite's rules. No limit is UINT64_MAX. */
Status limit_evaluate(Operator *op, const Expr *limit, const Expr *offset, uint64_t *nrows,
                      uint64_t *nskipped, Error *err);
