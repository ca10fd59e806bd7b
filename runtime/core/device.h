// What a machine asks of a device that runs its kernels. The machine still lays out each batch, and goes
// through the plan. Of its buffers, only those that it fills or reads itself have memory of its own.
//
// Launches and copies only join a queue, so a failure shows at the next `wait`.
#pragma once

#include "seq/model.h"

#include <stdbool.h>

typedef struct SeqMachine SeqMachine;

typedef struct SeqDevice {
  bool (*send_weights)(struct SeqDevice *self, const float *values, size_t count);
  bool (*attach)(SeqMachine *machine);
  void (*detach)(SeqMachine *machine);
  // These two may be called for the next batch while the device is still at work on this one.
  bool (*place_inputs)(SeqMachine *machine);
  bool (*send_inputs)(SeqMachine *machine);
  // Gives all buffers their memory on the device, and the results theirs here.
  bool (*begin)(SeqMachine *machine);
  // In decoding, sends what has changed.
  bool (*begin_step)(SeqMachine *machine);
  // False if the op is persistent, and its weights do not fit.
  bool (*launch)(const SeqMachine *machine, const SeqOp *op, const int32_t *tasks, int64_t rows);
  // Those of the hypotheses, or else all others.
  void (*ask_for_results)(SeqMachine *machine, bool of_step);
  bool (*wait)(struct SeqDevice *self);
} SeqDevice;
