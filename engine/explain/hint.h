/* After a spill or a fallback: the setting that would have avoided it. */
#pragma once

#include "engine/explain/writer.h"

/* Adds a sentence that ends in SET statements, or nothing if all went well. */
void hint_add(const Explain *explain, ByteBuffer *out);
