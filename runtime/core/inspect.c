// Runs a model on one example, and keeps the values that are asked for by path.
#include "core/running.h"

#include <string.h>

typedef struct {
  const SeqView *view;
  float *to;
} Spelling;

static void copy_character(void *context, int32_t row, const SeqField *field, int32_t at) {
  (void)field;
  const Spelling *spelling = context;
  size_t stride = (size_t)spelling->view->stride,
         length = (size_t)spelling->view->shape[0] * (size_t)spelling->view->shape[1];
  memcpy(spelling->to + ((size_t)at * stride), spelling->view->rows + ((size_t)row * stride),
         length * sizeof(float));
}

// Moves a view of a value within words to `room`, in the order of its characters. Returns the end of that.
static float *spell_out(const SeqMachine *machine, SeqBatch batch, const SeqBuffer *buffer, SeqView *view,
                        float *room) {
  seq_visit_characters(machine, batch, &machine->layouts[buffer->space], copy_character,
                       &(Spelling){view, room});
  view->rows = room;
  return room + ((size_t)view->lengths[0] * (size_t)view->stride);
}

static bool make_room_to_spell(SeqMachine *machine, const SeqNamed *const *wanted) {
  size_t floats = 0;
  for (; *wanted; wanted++) {
    const SeqSpace *space = &machine->plan->spaces[machine->plan->buffers[(*wanted)->buffer].space];
    if (seq_is_nested(machine->weights->model, space))
      floats += (size_t)*seq_length_in(&machine->shape, 0, space->sequences[0]) *
                (size_t)machine->strides[(*wanted)->buffer];
  }
  return seq_bytes_zeros(&machine->spelt, (floats + 1) * sizeof(float));
}

static bool show(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients,
                 const SeqNamed *const *wanted, SeqView *views) {
  machine->wanted = wanted;
  bool ok = seq_machine_admit(machine, batch) && seq_machine_run(machine, kind, batch, gradients);
  machine->wanted = NULL;
  ok = ok && make_room_to_spell(machine, wanted);
  float *spelt = machine->spelt.data;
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
      SeqFraming framing = seq_framing_of(machine->weights->model, space->sequences[axis]);
      views->ports[axis] = framing.port;
      views->hops[axis] = framing.hop;
      views->lengths[axis] = *seq_length_in(&machine->shape, 0, space->sequences[axis]);
    }
    if (seq_is_nested(machine->weights->model, space))
      spelt = spell_out(machine, batch, buffer, views, spelt);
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
