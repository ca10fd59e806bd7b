// The kernel with which a layer on a GPU copies rows between its caller's tensors and its own buffers.
#pragma once

#include "loops/loops.h"

// As SeqMoveField describes it.
const Function *lower_move(Arena *arena);
