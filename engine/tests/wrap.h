/*
 * Diverting a call of the library's to a test, so that the library carries no code for it.
 *
 * WRAP opens the definition of the replacement, which can call __real_NAME(). The Makefile finds
 * each use at the start of a line and gives the linker --wrap=NAME.
 */
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
