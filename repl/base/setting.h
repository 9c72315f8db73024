/* Settings, through SET and SHOW. After a failure sheaf_errmsg() says why. */
#pragma once

#include "repl/base/buffer.h"
#include "sheaf.h"

bool setting_set(sheaf *db, const char *name, const char *value);

/* Take "name=value". The failure's message goes to `error`. */
bool setting_assign(sheaf *db, const char *assignment, size_t length, Buffer *error);

/* Append the value. */
bool setting_show(sheaf *db, const char *name, Buffer *value);
