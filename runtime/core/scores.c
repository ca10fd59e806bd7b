// Runs a model on examples whose output is given, and sums what comes of it.
#include "core/running.h"

#include <string.h>

double seq_known_positions(const SeqModel *model, const SeqExample *example) {
  int32_t output = seq_output_port(model), count = seq_position_count(model, example, output);
  const SeqField *field = &example->fields[output];
  if (!field->missing) return count;
  int64_t width = model->ports[output].width, first = example->window ? example->window->first : 0,
          missing = 0;
  for (int64_t at = first * width; at < (first + count) * width && at < field->length * width; at++)
    missing += field->missing[at];
  return count - ((double)missing / (double)width);
}

double seq_loss_terms(const SeqModel *model, const SeqExample *example) {
  if (model->loss_kind == SEQ_LOSS_DEFAULT) return seq_known_positions(model, example);
  const SeqSpace *space = seq_loss_space(model);
  double terms = 1;
  for (int32_t axis = 0; axis < space->rank; axis++)
    terms *= seq_position_count(model, example, space->ports[axis]);
  return terms;
}

bool seq_machine_train(SeqMachine *machine, SeqBatch batch, float scale, float *gradients, double *loss) {
  *loss = 0;
  bool is_loaded = batch.count && machine->loaded_ahead == batch.examples;
  if (!is_loaded) machine->plan = NULL;
  if (batch.count == 0) return true;
  machine->frame.scalars[SEQ_SCALAR_LOSS_SCALE] = scale;
  SeqPlanKind plan = batch.examples->window ? SEQ_PLAN_TRAIN_WINDOW : SEQ_PLAN_TRAIN;
  if (!is_loaded && !(seq_machine_admit(machine, batch) && seq_machine_load(machine, plan, batch, gradients)))
    return false;
  if (!seq_machine_start(machine, batch.random_key)) return false;
  int32_t buffer = machine->plan->results[SEQ_RESULT_LOSS];
  SeqRows terms = {machine->buffers[buffer], machine->strides[buffer],
                   machine->layouts[machine->plan->buffers[buffer].space].row_count};
  if (machine->interlude && plan == SEQ_PLAN_TRAIN) machine->interlude->run(machine->interlude, machine);
  if (!seq_machine_finish(machine, batch)) return false;
  for (int32_t row = 0; row < terms.count; row++) *loss += terms.first[(size_t)row * (size_t)terms.stride];
  return true;
}

SeqRows seq_machine_row_list(const SeqMachine *machine, const SeqRowList *list) {
  if (!machine->plan) return (SeqRows){0};
  return (SeqRows){machine->buffers[list->buffer], machine->strides[list->buffer],
                   machine->layouts[machine->plan->buffers[list->buffer].space].row_count};
}

bool seq_machine_score(SeqMachine *machine, SeqBatch batch, SeqScore *scores) {
  if (batch.count == 0) return true;
  SeqPlanKind plan = batch.examples->window ? SEQ_PLAN_EVAL_WINDOW : SEQ_PLAN_EVAL;
  if (!seq_machine_admit(machine, batch) || !seq_machine_run(machine, plan, batch, NULL)) return false;
  memset(scores, 0, (size_t)batch.count * sizeof *scores);
  for (SeqResult result = SEQ_RESULT_LOSS; result <= SEQ_RESULT_HIT; result++) {
    int32_t buffer = machine->plan->results[result];
    if (buffer < 0) continue;
    for (SeqCursor cursor = seq_machine_rows(machine, buffer); seq_cursor_next(&cursor);) {
      SeqScore *score = &scores[cursor.example];
      float value = *seq_machine_row(machine, buffer, cursor.row);
      if (result == SEQ_RESULT_LOSS)
        score->loss += value;
      else if (result == SEQ_RESULT_ERROR)
        score->error += value;
      else
        score->hits += value != 0;
    }
  }
  return true;
}

bool seq_machine_forecast(SeqMachine *machine, const SeqExample *example, uint32_t random_key,
                          SeqRows *outputs) {
  SeqBatch batch = {example, 1, random_key};
  if (!seq_machine_admit(machine, batch) || !seq_machine_run(machine, SEQ_PLAN_EVAL_WINDOW, batch, NULL))
    return false;
  int32_t buffer = machine->plan->results[SEQ_RESULT_OUTPUT];
  // An output that does not vary along its axis has one row.
  bool varies = machine->layouts[machine->plan->buffers[buffer].space].row_count > 1;
  *outputs =
      (SeqRows){machine->buffers[buffer], varies ? machine->strides[buffer] : 0, example->window->count};
  return true;
}
