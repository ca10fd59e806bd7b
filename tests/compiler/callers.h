// Writes a program that calls the library `m` on each of a trial's examples, and prints what it gives.
#pragma once

#include "compiler/trial.h"

enum { CALLER_MAX_LENGTH = 9 };

// One character, for any kind of port.
const char *test_spelling(Arena *arena, int token);

// As caller.mjs or caller.c. A stream prints its outputs. A prediction prints its length, its numbers or
// tokens, and for tokens its score.
void write_caller(const Trial *trial, bool in_javascript, bool streams);
