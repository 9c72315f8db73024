/* What the Tab key offers. */
#pragma once

#include "sheaf.h"

/* Have readline complete names from `db`. */
void completion_start(sheaf *db);
