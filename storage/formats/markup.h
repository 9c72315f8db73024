/* Whether the start of a text file is that of JSON or XML, which have no magic bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One array or object, or one on each line. `[id],[name]` and `{"a":1},5` are CSV. */
bool text_is_json(const char *text, size_t length);

bool text_is_xml(const char *text, size_t length);
