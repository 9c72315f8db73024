/* Counting the characters of text, as SQLite's length() does: up to the first NUL. */
#pragma once

#include "storage/vector/vector.h"

/* Multiplying a byte by this repeats it throughout a word. */
#define EVERY_BYTE ((uint64_t)0x0101010101010101)

uint32_t count_characters(Value text);

void count_characters_of_each(const String *strings, uint32_t nstrings, int64_t *counts);
