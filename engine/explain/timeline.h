/* Below the plan: a row for each thread, which shows the pipelines that it ran, and its waits. */
#pragma once

#include "engine/explain/node_text.h"

Status timeline_write(Rendering *rendering, const OutlineNode *root);
