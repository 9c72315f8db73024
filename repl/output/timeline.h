/* The timeline of EXPLAIN (ANALYZE, TIMELINE), drawn for a terminal. */
#pragma once

#include "repl/output/drawing.h"
#include "repl/output/plan_text.h"

void timeline_draw(Canvas *canvas, const TextLines *lines);
