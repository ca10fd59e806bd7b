// Checks of the plans for windows, against those for whole examples.
#pragma once

#include "compiler/trial.h"

// NULL if they agree, or if the model cannot be cut into windows. `scores` are those of the whole examples.
const char *compare_windows(const Trial *trial, const SeqScore *scores);
// As compiled_learning on one thread, with each example as one window. Its loss is NaN if that cannot be
// done.
Learning learning_in_one_window(const Trial *trial);
