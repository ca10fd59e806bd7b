// Writes a program that calls the library `m` on each of a trial's examples, and prints what it gives.
#pragma once

#include "compiler/trial.h"

enum { CALLER_MAX_LENGTH = 9 };

// One character, unless another port spells this one's words. Those have a few, with these tokens.
const char *test_spelling(const Trial *trial, int port, int token);
Ints characters_of_word(Arena *arena, int token);

// The numbers that a stream gives for an output, at one position or in an answer.
int count_given(const Trial *trial, int port);

// As caller.mjs or caller.c, which print each output in turn. A prediction has its length, its numbers or
// tokens, and for tokens its score. A stream has what each position gives, or else the answer at each length
// from 0. For `ctc` that is how many tokens have come and the next or -1, and then all that came.
// In C, it may first load the trial's weights.
void write_caller(const Trial *trial, bool in_javascript, bool streams, bool loads);
