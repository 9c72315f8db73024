/* Domain inference. See storage/vector/domain.h for why a domain must never be too small. */
#pragma once

#include "exec/expr.h"

/* The domain of a node with operands, from theirs. */
Domain infer_domain(const Expr *expr);

/* Whether this CAST, affinity or collation key leaves every value of its operand as it is. */
bool infer_changes_nothing(const Expr *conversion);
