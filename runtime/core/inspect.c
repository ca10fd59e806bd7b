// Runs a model on one example, and keeps the values that are asked for by path.
#include "core/running.h"

static bool show(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients,
                 const SeqNamed *const *wanted, SeqView *views) {
  machine->wanted = wanted;
  bool ok = seq_machine_admit(machine, batch) && seq_machine_run(machine, kind, batch, gradients);
  machine->wanted = NULL;
  for (; ok && *wanted; wanted++, views++) {
    int32_t index = (*wanted)->buffer;
    const SeqBuffer *buffer = &machine->plan->buffers[index];
    const SeqSpace *space = &machine->plan->spaces[buffer->space];
    *views = (SeqView){.rows = machine->buffers[index],
                       .stride = machine->strides[index],
                       .axis_count = space->rank,
                       .shape = {buffer->points * (int32_t)seq_size(machine->weights, buffer->shape[0]),
                                 (int32_t)seq_size(machine->weights, buffer->shape[1])}};
    for (int32_t axis = 0; axis < space->rank; axis++) {
      views->ports[axis] = space->ports[axis];
      views->lengths[axis] = machine->shape.lengths.items[space->ports[axis]];
    }
  }
  return ok;
}

bool seq_machine_inspect(SeqMachine *machine, const SeqExample *example, uint32_t random_key,
                         const SeqNamed *const *wanted, SeqView *views) {
  return show(machine, SEQ_PLAN_INSPECT, (SeqBatch){example, 1, random_key}, NULL, wanted, views);
}

bool seq_machine_trace(SeqMachine *machine, const SeqExample *example, uint32_t random_key, float anchor,
                       float *gradients, const SeqNamed *const *wanted, SeqView *views) {
  machine->frame.scalars[SEQ_SCALAR_ANCHOR] = anchor;
  return show(machine, SEQ_PLAN_TRACE, (SeqBatch){example, 1, random_key}, gradients, wanted, views);
}
