/* The prompt, at which a person types. */
#pragma once

#include "repl/session/shell.h"

void prompt_run(Shell *shell);
