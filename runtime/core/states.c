// What one window leaves for the next. An example's state holds the rows of each of the plan's exports in
// turn.
#include "core/running.h"

#include <string.h>

size_t seq_state_length(const SeqWeights *weights, SeqPlanKind kind, const SeqExample *example) {
  const SeqPlan *plan = &weights->model->plans[kind];
  size_t total = 0;
  for (int32_t i = 0; i < plan->export_count; i++) {
    const SeqBuffer *buffer = &plan->buffers[plan->exports[i].buffer];
    const SeqSpace *space = &plan->spaces[buffer->space];
    size_t length = seq_row_length(weights, buffer);
    for (int32_t axis = 0; axis < space->rank; axis++)
      length *= (size_t)seq_position_count(weights->model, example, space->ports[axis]);
    total += length;
  }
  return total;
}

// Returns the end of the part of `state` that it has used.
static float *move_rows(const SeqMachine *machine, int32_t buffer, int32_t example, float *state,
                        bool inwards) {
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  const SeqLayout *layout = &machine->layouts[about->space];
  SeqExtent extent = seq_example_extent(layout->space, &machine->shape, example);
  size_t length = seq_row_length(machine->weights, about);
  for (int32_t step = 0; step < extent.steps; step++)
    for (int32_t i = 0; i < extent.rows_a_step; i++, state += length) {
      float *row = seq_machine_row(machine, buffer,
                                   layout->step_first.items[step] + layout->offsets.items[example] + i);
      memcpy(inwards ? row : state, inwards ? state : row, length * sizeof(float));
    }
  return state;
}

void seq_move_states(const SeqMachine *machine, SeqBatch batch, bool inwards) {
  const SeqPlan *plan = machine->plan;
  for (int32_t e = 0; e < batch.count; e++) {
    float *state = batch.examples[e].window->state;
    for (const SeqExport *export = plan->exports; export < plan->exports + plan->export_count; export ++)
      state = move_rows(machine, inwards ? export->carried : export->buffer, e, state, inwards);
  }
}
