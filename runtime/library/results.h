// Makes a caller's results of hypotheses, and answers questions about them.
#pragma once

#include "library/call.h"

// Appends the text of an output's tokens. False when memory runs out.
bool seq_library_spell(const SeqLibrary *library, int32_t port, SeqField output, SeqBytes *text);
// It may take memory away from `answer`. False when memory runs out, and `result` is then still to be
// released.
bool seq_library_hand_over(const SeqLibrary *library, int32_t port, SeqHypothesis *answer,
                           SeqCallResult *result);

// These are what a library exports. Each takes a SeqCallResult.
bool seq_library_is_cut(const void *result);
double seq_library_log_probability(const void *result);
const float *seq_library_probabilities(const void *result);
void seq_library_release(void *result);
