// Runs a model on examples whose output is given, and sums what comes of it.
#include "core/running.h"

#include <string.h>

double seq_known_positions(const SeqModel *model, const SeqExample *example, int32_t port) {
  const SeqPort *about = &model->ports[port];
  const SeqField *field = &example->fields[port];
  int64_t width = about->width, first = example->window ? example->window->first : 0, missing = 0;
  int64_t count = seq_position_count(model, example, port);
  bool lacks_end = seq_port_has_end(model, port) && (about->axis != port || about->form == SEQ_FORM_CTC);
  if (lacks_end && first + count > field->length) count--;
  for (int64_t at = first * width;
       field->missing && at < (first + count) * width && at < field->length * width; at++)
    missing += field->missing[at] != 0;
  return (double)count - ((double)missing / (double)width);
}

static double count_rows(const SeqModel *model, const SeqExample *example, int32_t term) {
  if (model->losses[term].kind == SEQ_LOSS_DEFAULT)
    return seq_known_positions(model, example, model->losses[term].port);
  const SeqSpace *space = seq_loss_space(model, term);
  double rows = 1;
  for (int32_t axis = 0; axis < space->rank; axis++) {
    int32_t sequence = space->sequences[axis];
    bool is_ctc = sequence < model->port_count && model->ports[sequence].form == SEQ_FORM_CTC;
    rows *= seq_position_count(model, example, sequence) - is_ctc;
  }
  return rows;
}

void seq_count_loss(const SeqModel *model, const SeqExample *example, SeqLoss *loss) {
  for (int32_t term = 0; term < model->loss_count; term++)
    loss->counts[term] += count_rows(model, example, term);
}

void seq_add_loss(SeqLoss *total, const SeqLoss *more) {
  for (int32_t term = 0; term < SEQ_MAX_LOSSES; term++) {
    total->sums[term] += more->sums[term];
    total->counts[term] += more->counts[term];
  }
}

double seq_loss_mean(const SeqLoss *loss) {
  double mean = 0;
  for (int32_t term = 0; term < SEQ_MAX_LOSSES; term++) mean += seq_term_mean(loss, term);
  return mean;
}

bool seq_loss_has_rows(const SeqLoss *loss) {
  for (int32_t term = 0; term < SEQ_MAX_LOSSES; term++)
    if (seq_term_has_rows(loss, term)) return true;
  return false;
}

static SeqRows rows_of(const SeqMachine *machine, int32_t buffer) {
  return (SeqRows){machine->buffers[buffer], machine->strides[buffer],
                   machine->layouts[machine->plan->buffers[buffer].space].row_count};
}

bool seq_machine_train(SeqMachine *machine, SeqBatch batch, float *gradients, SeqLoss *loss) {
  const SeqModel *model = machine->weights->model;
  bool is_loaded = batch.count && machine->loaded_ahead == batch.examples;
  if (!is_loaded) machine->plan = NULL;
  if (batch.count == 0) return true;
  for (int32_t term = 0; term < model->loss_count; term++)
    machine->frame.scalars[SEQ_SCALAR_LOSS_SCALE + term] = 1 / (float)seq_term_divisor(loss, term);
  SeqPlanKind plan = batch.examples->window ? SEQ_PLAN_TRAIN_WINDOW : SEQ_PLAN_TRAIN;
  if (!is_loaded && !(seq_machine_admit(machine, batch) && seq_machine_load(machine, plan, batch, gradients)))
    return false;
  if (!seq_machine_start(machine, batch.random_key)) return false;
  SeqRows terms[SEQ_MAX_LOSSES] = {0};
  for (int32_t term = 0; term < model->loss_count; term++)
    terms[term] = rows_of(machine, seq_loss_result(model, machine->plan, term));
  if (machine->interlude && plan == SEQ_PLAN_TRAIN) machine->interlude->run(machine->interlude, machine);
  if (!seq_machine_finish(machine, batch)) return false;
  for (int32_t term = 0; term < model->loss_count; term++)
    for (int32_t row = 0; row < terms[term].count; row++)
      loss->sums[term] += terms[term].first[(size_t)row * (size_t)terms[term].stride];
  return true;
}

SeqRows seq_machine_row_list(const SeqMachine *machine, const SeqRowList *list) {
  return machine->plan ? rows_of(machine, list->buffer) : (SeqRows){0};
}

static void score_output(const SeqMachine *machine, int32_t port, SeqScore *scores) {
  const SeqModel *model = machine->weights->model;
  for (SeqResult result = SEQ_RESULT_ERROR; result <= SEQ_RESULT_HIT; result++) {
    int32_t buffer = seq_result(model, machine->plan, port, result);
    if (buffer < 0) continue;
    for (SeqCursor cursor = seq_machine_rows(machine, buffer); seq_cursor_next(&cursor);) {
      SeqOutputScore *score = &scores[cursor.example].outputs[port - model->input_count];
      float value = *seq_machine_row(machine, buffer, cursor.row);
      if (result == SEQ_RESULT_ERROR)
        score->error += value;
      else
        score->hits += value != 0;
    }
  }
}

bool seq_machine_score(SeqMachine *machine, SeqBatch batch, SeqScore *scores) {
  if (batch.count == 0) return true;
  const SeqModel *model = machine->weights->model;
  SeqPlanKind plan = batch.examples->window ? SEQ_PLAN_EVAL_WINDOW : SEQ_PLAN_EVAL;
  if (!seq_machine_admit(machine, batch) || !seq_machine_run(machine, plan, batch, NULL)) return false;

  memset(scores, 0, (size_t)batch.count * sizeof *scores);
  for (int32_t e = 0; e < batch.count; e++) seq_count_loss(model, &batch.examples[e], &scores[e].loss);
  for (int32_t term = 0; term < model->loss_count; term++) {
    int32_t buffer = seq_loss_result(model, machine->plan, term);
    for (SeqCursor cursor = seq_machine_rows(machine, buffer); seq_cursor_next(&cursor);)
      scores[cursor.example].loss.sums[term] += *seq_machine_row(machine, buffer, cursor.row);
  }
  for (int32_t port = model->input_count; port < model->port_count; port++)
    score_output(machine, port, scores);
  return true;
}

bool seq_machine_forecast(SeqMachine *machine, const SeqExample *example, uint32_t random_key) {
  SeqBatch batch = {example, 1, random_key};
  return seq_machine_admit(machine, batch) && seq_machine_run(machine, SEQ_PLAN_EVAL_WINDOW, batch, NULL);
}

SeqRows seq_machine_forecast_rows(const SeqMachine *machine, int32_t port, SeqResult result) {
  return rows_of(machine, seq_result(machine->weights->model, machine->plan, port, result));
}
