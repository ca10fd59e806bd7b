// Copies rows between a caller's tensors, which go by example, and a machine's buffers, which go by step.
#pragma once

#include "core/running.h"
#include "layer/layer.h"

// A machine's ids say which of the tensor's examples it has.
void seq_move_rows(const SeqMachine *machine, int32_t buffer, const SeqTensor *tensor, bool is_inward);

// Whether the buffer has the tensor's two sequences the other way round.
static inline bool seq_is_turned(const SeqSpace *space) {
  return space->rank == 2 && space->sequences[0] > space->sequences[1];
}
