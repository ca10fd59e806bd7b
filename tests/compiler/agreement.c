#include "compiler/agreement.h"

#include "seq/random.h"

#include <criterion/criterion.h>
#include <math.h>

#define TOLERANCE 1e-4

enum { MAX_DECODED = 6 };

static double largest_of(const double *numbers, int count) {
  double largest = 0;
  for (int i = 0; i < count; i++) largest = fmax(largest, fabs(numbers[i]));
  return largest;
}

static double largest_gradient(const Trial *trial, Learning learning) {
  double largest = 0;
  EACH(weight, trial->model->signature->weights)
    largest =
        fmax(largest, largest_of(learning.gradients[weight_index], trial_weight_length(trial, weight_index)));
  return largest;
}

// False for NaN.
static bool near(double found, double wanted, double allowed) { return fabs(found - wanted) <= allowed; }

const char *find_difference(const Trial *trial, Learning wanted, Learning found, double tolerance) {
  if (!near(found.loss, wanted.loss, tolerance * fabs(wanted.loss)))
    return arena_format(trial->arena, "the loss is %.9g, not %.9g", found.loss, wanted.loss);
  double floor = largest_gradient(trial, wanted) / 100;
  EACH(weight, trial->model->signature->weights) {
    const double *a = found.gradients[weight_index], *b = wanted.gradients[weight_index];
    int length = trial_weight_length(trial, weight_index);
    double allowed = tolerance * fmax(largest_of(b, length), floor);
    for (int i = 0; i < length; i++)
      if (!near(a[i], b[i], allowed))
        return arena_format(trial->arena, "the gradient of %s[%d] is %.9g, not %.9g", weight.path, i, a[i],
                            b[i]);
  }
  return NULL;
}

static const char *compare_scores(const Trial *trial) {
  SeqMachine *machine = seq_machine_new(trial->compiled);
  SeqScore *scores = NEW_ARRAY(trial->arena, SeqScore, trial->examples.count);
  cr_assert(seq_machine_score(machine, (SeqBatch){trial->examples.items, trial->examples.count, 0}, scores));
  seq_machine_free(machine);
  EACH(example, trial->examples) {
    SeqScore score = scores[example_index];
    double found[] = {[SEQ_RESULT_LOSS] = score.loss,
                      [SEQ_RESULT_ERROR] = score.error,
                      [SEQ_RESULT_HIT] = (double)score.hits};
    for (SeqResult result = 0; result <= SEQ_RESULT_HIT && trial->model->results[result]; result++) {
      Values terms = reference_result(trial, example_index,
                                      &example.fields[trial->model->signature->ports.count - 1], result);
      double wanted = 0;
      for (int i = 0; i < terms.points; i++) wanted += terms.numbers[i];
      if (!near(found[result], wanted, TOLERANCE * fmax(1, fabs(wanted))))
        return arena_format(trial->arena, "score %d of example %d is %.9g, not %.9g", result, example_index,
                            found[result], wanted);
    }
  }
  return NULL;
}

static const char *compare_prediction(const Trial *trial, int example, const SeqField *output) {
  const Signature *signature = trial->model->signature;
  const SeqPort *port = output_port(signature);
  bool generated = port->axis == signature->ports.count - 1, can_end = generated && seq_port_is_text(port);
  int length = generated        ? MAX_DECODED
               : port->axis < 0 ? 1
                                : trial->examples.items[example].fields[port->axis].length;
  if (can_end ? output->length > length : output->length != length)
    return arena_format(trial->arena, "example %d gives %d positions", example, output->length);

  Values wanted = reference_result(trial, example, output, SEQ_RESULT_OUTPUT);
  for (int at = 0; at < wanted.points && at < length; at++) {
    const double *row = wanted.numbers + (size_t)at * (size_t)wanted.width;
    double allowed = TOLERANCE * fmax(1, largest_of(row, wanted.width));
    int token = port->vocabulary < 0 ? 0 : at < output->length ? output->tokens[at] : SEQ_END_TOKEN;
    for (int i = 0; i < wanted.width; i++)
      if (port->vocabulary < 0 ? !near(output->numbers[at * wanted.width + i], row[i], allowed)
                               : !(row[i] <= row[token] + allowed))
        return arena_format(trial->arena, "example %d is decoded wrongly at position %d", example, at);
  }
  return NULL;
}

void expect_compiled_to_agree(Trial *trial, Learning reference, const char *cpu) {
  trial_compile(trial, cpu);
  for (int threads = 1; threads <= 2; threads++) {
    const char *difference = find_difference(trial, reference, compiled_learning(trial, threads), TOLERANCE);
    cr_expect_null(difference, "%s for %s on %d threads: %s", trial->path, cpu, threads, difference);
  }
  const char *difference = compare_scores(trial);
  SeqField *outputs = compiled_predictions(trial, MAX_DECODED);
  for (int i = 0; i < trial->examples.count && !difference; i++)
    difference = compare_prediction(trial, i, &outputs[i]);
  cr_expect_null(difference, "%s for %s: %s", trial->path, cpu, difference);
}

// Along one random direction in each tensor, which every entry's error would show in.
void expect_finite_differences_to_agree(Trial *trial, Learning reference) {
  const double step = 1e-6;
  double floor = largest_gradient(trial, reference) / 100;
  EACH(weight, trial->model->signature->weights) {
    int length = trial_weight_length(trial, weight_index);
    double *kept = trial->weights[weight_index], *moved = NEW_ARRAY(trial->arena, double, length), losses[2],
           slope = 0;
    trial->weights[weight_index] = moved;
    for (int side = 0; side < 2; side++) {
      for (int i = 0; i < length; i++) {
        double direction = 2.0 * seq_uniform(seq_subkey((uint32_t)weight_index, (uint32_t)i)) - 1;
        moved[i] = kept[i] + (side ? step : -step) * direction;
        slope += side * direction * reference.gradients[weight_index][i];
      }
      losses[side] = reference_loss(trial);
    }
    trial->weights[weight_index] = kept;
    double measured = (losses[1] - losses[0]) / (2 * step);
    cr_expect(near(slope, measured, 1e-5 * fmax(fabs(measured), floor)),
              "%s: the slope along %s is %.9g, but differences give %.9g", trial->path, weight.path, slope,
              measured);
  }
}
