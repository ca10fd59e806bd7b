// Follows an output of numbers, in which there is nothing to choose.
#pragma once

#include "core/stepper.h"

// `lengths` has the positions of each output. A forced one takes its example's numbers as `previous`.
bool seq_follow_numbers(SeqEnsemble ensemble, SeqBatch batch, bool is_forced, const int32_t *lengths,
                        SeqFound *found);
