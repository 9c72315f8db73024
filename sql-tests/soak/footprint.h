/* What the process holds between scripts, which must not creep up however long the soak runs. */
#pragma once

#include "repl/base/buffer.h"

typedef struct Footprint {
    long *resident_kb; /* one for each sample */
    size_t nsamples;
    size_t capacity;
    int first_ndescriptors;
    int last_ndescriptors;
} Footprint;

void footprint_sample(Footprint *footprint);

/* Print how it has changed, free the samples, and return whether it stayed flat. */
bool footprint_judge(Footprint *footprint);
