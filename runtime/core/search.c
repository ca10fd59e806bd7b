// Settles how long each output may be, and follows an output of numbers, in which there is nothing to choose.
#include "core/search.h"

#include "core/beam.h"
#include "core/running.h"

#include <stdlib.h>
#include <string.h>

void seq_output_free(SeqField *output) {
  free((void *)output->tokens);
  *output = (SeqField){0};
}

void seq_hypothesis_release(SeqHypothesis *hypothesis) {
  seq_output_free(&hypothesis->output);
  free(hypothesis->alignment);
}

void seq_found_release(SeqFound *found) {
  for (int32_t i = 0; i < found->count; i++) seq_hypothesis_release(&found->each[i]);
  free(found->each);
  *found = (SeqFound){0};
}

int32_t seq_alignment_port(const SeqModel *model, const bool *attentions) {
  const SeqPlan *plan = &model->plans[SEQ_PLAN_PREDICT];
  for (int32_t i = 0; attentions && i < plan->export_count; i++)
    if (attentions[i]) return plan->exports[i].port;
  return -1;
}

static int32_t most_positions(const SeqModel *model, const SeqExample *example, const SeqSearch *settings) {
  int32_t output = seq_output_port(model);
  if (settings->is_forced || !seq_port_is_generated(model, output))
    return seq_position_count(model, example, output);
  int64_t length = 100;
  for (int32_t port = 0; port < output; port++)
    if (3 * (int64_t)example->fields[port].length > length)
      length = 3 * (int64_t)example->fields[port].length;
  length += settings->prefix.length;
  if (settings->min_length > length) length = settings->min_length;
  if (settings->max_length) length = settings->max_length;
  length += seq_port_has_end(model, output);
  return length < INT32_MAX ? (int32_t)length : INT32_MAX;
}

static double mean_squared_error(const float *found, const float *wanted, size_t width) {
  double sum = 0;
  for (size_t i = 0; i < width; i++) sum += ((double)found[i] - wanted[i]) * ((double)found[i] - wanted[i]);
  return sum / (double)width;
}

// Takes one step, and keeps the outputs that go on.
static bool extend_numbers(SeqStepper *stepper, SeqBatch batch, bool is_forced, const int32_t *lengths,
                           SeqFound *found) {
  if (!seq_stepper_step(stepper)) return false;
  int32_t kept = 0, port = seq_output_port(stepper->ensemble.machines[0]->weights->model);
  size_t width = (size_t)stepper->width, at = (size_t)(stepper->position - 1) * width;
  for (int32_t i = 0; i < stepper->count; i++) {
    int32_t example = stepper->example_of[i];
    SeqHypothesis *hypothesis = found[example].each;
    const float *given = seq_stepper_outlook(stepper, i).values,
                *chosen = is_forced ? batch.examples[example].fields[port].numbers + at : given;
    if (is_forced) hypothesis->log_probability -= mean_squared_error(given, chosen, width);
    memcpy((float *)hypothesis->output.numbers + at, chosen, width * sizeof(float));
    if (stepper->position == lengths[example]) continue;
    memcpy(stepper->previous + ((size_t)kept * width), chosen, width * sizeof(float));
    stepper->example_of[kept] = example;
    stepper->parent_of[kept++] = i;
  }
  stepper->count = kept;
  return true;
}

static bool follow_numbers(SeqEnsemble ensemble, SeqBatch batch, bool is_forced, const int32_t *lengths,
                           SeqFound *found) {
  int32_t *beams = calloc((size_t)batch.count, sizeof *beams);
  if (!beams) return false;
  for (int32_t e = 0; e < batch.count; e++) beams[e] = 1;
  SeqStepper stepper;
  bool ok = seq_stepper_start(&stepper, ensemble, batch, lengths, beams);
  for (int32_t e = 0; ok && e < batch.count; e++) {
    found[e].each = calloc(1, sizeof *found[e].each);
    found[e].count = ok = found[e].each;
    if (ok)
      found[e].each->output =
          (SeqField){.numbers = calloc(((size_t)lengths[e] * (size_t)stepper.width) + 1, sizeof(float)),
                     .length = lengths[e]};
    ok = ok && found[e].each->output.numbers;
  }
  while (ok && stepper.count > 0) ok = extend_numbers(&stepper, batch, is_forced, lengths, found);
  seq_stepper_release(&stepper);
  free(beams);
  return ok;
}

bool seq_search(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  if (batch.count <= 0) return true;
  const SeqModel *model = ensemble.machines[0]->weights->model;
  int32_t *lengths = calloc((size_t)batch.count, sizeof *lengths);
  if (!lengths) return false;
  for (int32_t e = 0; e < batch.count; e++) lengths[e] = most_positions(model, &batch.examples[e], settings);
  bool ok = model->ports[seq_output_port(model)].vocabulary < 0
                ? follow_numbers(ensemble, batch, settings->is_forced, lengths, found)
                : seq_search_tokens(ensemble, batch, settings, lengths, found);
  free(lengths);
  return ok;
}

bool seq_machine_predict(SeqMachine *machine, SeqBatch batch, SeqSearch settings, SeqField *outputs) {
  memset(outputs, 0, (size_t)batch.count * sizeof *outputs);
  SeqFound *found = calloc((size_t)batch.count + 1, sizeof *found);
  bool ok = found && seq_search((SeqEnsemble){&machine, 1}, batch, &settings, found);
  for (int32_t e = 0; found && e < batch.count; e++) {
    if (ok) {
      outputs[e] = found[e].each->output;
      found[e].each->output = (SeqField){0};
    }
    seq_found_release(&found[e]);
  }
  free(found);
  return ok;
}
