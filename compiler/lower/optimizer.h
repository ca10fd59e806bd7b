// The optimiser's kernels for a GPU, whose buffers and settings are in seq/gpu.h. A task is a segment.
#pragma once

#include "loops/loops.h"

// Applies the gradient, and leaves it as zeros.
const Function *lower_step(Arena *arena);
const Function *lower_squares(Arena *arena);
