// Checks that a beam hands each hypothesis its own state.
#pragma once

#include "compiler/trial.h"

// NULL if every hypothesis has the probability that scoring gives it, and the reference evaluator's
// alignment.
const char *compare_beams(const Trial *trial);
