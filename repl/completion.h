/* What the Tab key offers. */
#pragma once

#include "repl/session/shell.h"

/* `earlier_lines` holds those of the statement being typed. Both must outlast the prompt. */
void completion_start(const Shell *shell, const Buffer *earlier_lines);
