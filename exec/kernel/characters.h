/* Counting the characters of text, as SQLite's length() does: up to the first NUL. */
#pragma once

#include "storage/vector/vector.h"

uint32_t count_characters(Value text);

void count_characters_of_each(const String *strings, uint32_t nstrings, int64_t *counts);
