#include "core/follow.h"

#include "core/running.h"

#include <stdlib.h>
#include <string.h>

static double mean_squared_error(const float *found, const SeqField *wanted, size_t first, size_t width) {
  double sum = 0;
  for (size_t i = 0; i < width; i++) {
    double gap = (double)found[i] - wanted->numbers[first + i];
    if (seq_is_known(wanted, first + i)) sum += gap * gap;
  }
  return sum / (double)width;
}

// Takes one step, and keeps the outputs that go on.
static bool extend_numbers(SeqStepper *stepper, SeqBatch batch, bool is_forced, const int32_t *lengths,
                           SeqFound *found) {
  if (!seq_stepper_step(stepper)) return false;
  const SeqModel *model = stepper->ensemble.machines[0]->weights->model;
  int32_t kept = 0, port = model->lead;
  size_t width = (size_t)stepper->width, at = (size_t)(stepper->position - 1) * width;
  for (int32_t i = 0; i < stepper->count; i++) {
    int32_t example = stepper->example_of[i];
    SeqHypothesis *hypothesis = found[example].each;
    const SeqField *wanted = &batch.examples[example].fields[port];
    const float *given = seq_stepper_outlook(stepper, i).values,
                *chosen = is_forced ? wanted->numbers + at : given;
    // A word's numbers go on through its pieces, as in training.
    if (!is_forced && at > 0 &&
        seq_is_later_piece(seq_pieces_under(model, &batch.examples[example], port), stepper->position - 1))
      chosen = hypothesis->output.numbers + at - width;
    if (is_forced) hypothesis->log_probability -= mean_squared_error(given, wanted, at, width);
    memcpy((float *)hypothesis->output.numbers + at, chosen, width * sizeof(float));
    if (stepper->position == lengths[example]) continue;
    memcpy(stepper->previous + ((size_t)kept * width), chosen, width * sizeof(float));
    stepper->example_of[kept] = example;
    stepper->parent_of[kept++] = i;
  }
  stepper->count = kept;
  return true;
}

bool seq_follow_numbers(SeqEnsemble ensemble, SeqBatch batch, bool is_forced, const int32_t *lengths,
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
          (SeqField){.numbers = calloc((size_t)lengths[e] + 1, (size_t)stepper.width * sizeof(float)),
                     .length = lengths[e]};
    ok = ok && found[e].each->output.numbers;
  }
  while (ok && stepper.count > 0) ok = extend_numbers(&stepper, batch, is_forced, lengths, found);
  seq_stepper_release(&stepper);
  free(beams);
  return ok;
}
