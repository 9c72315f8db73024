/* Telling a database file from others. */
#pragma once

#include <stdbool.h>

/* False also if the file cannot be read. */
bool store_is_database(const char *path);
