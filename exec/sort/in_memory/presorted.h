/* The fast path presorted_input: tuples that came in order are read where they lie. */
#pragma once

#include "exec/sort/in_memory/sample_sort.h"

/* Whether the input of the sort, which has not begun, is in order and may be left as it is. */
Status presorted_check(const SampleSort *sort, bool *is_presorted, Error *err);
