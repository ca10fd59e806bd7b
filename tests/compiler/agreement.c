#include "compiler/agreement.h"

#include "compiler/beams.h"
#include "compiler/windows.h"
#include "core/running.h"
#include "passes/passes.h"
#include "seq/random.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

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

// False for a result that is no score.
static bool find_score(const Trial *trial, const SeqScore *score, int number, double *found) {
  int term = number - seq_result_number(count_outputs(trial->model->signature), 0),
      kind = number % SEQ_RESULT_COUNT;
  const SeqOutputScore *output = &score->outputs[term < 0 ? number / SEQ_RESULT_COUNT : 0];
  *found = term >= 0 ? score->loss.sums[term] : kind == SEQ_RESULT_HIT ? (double)output->hits : output->error;
  return term >= 0 || kind == SEQ_RESULT_ERROR || kind == SEQ_RESULT_HIT;
}

static const char *compare_scores(const Trial *trial, SeqScore *scores) {
  SeqMachine *machine = trial_machine(trial);
  cr_assert(seq_machine_score(machine, (SeqBatch){trial->examples.items, trial->examples.count, 0}, scores),
            "%s", trial_failure(trial));
  seq_machine_free(machine);
  EACH(example, trial->examples) {
    Evaluation *reference = reference_evaluation(trial, example);
    EACH(result, trial->model->results) {
      double found = 0, wanted = 0;
      if (!result || !find_score(trial, &scores[example_index], result_index, &found)) continue;
      Values rows = evaluate_everywhere(reference, result, NO_AXIS);
      for (int i = 0; i < rows.points; i++) wanted += rows.numbers[i];
      if (!near(found, wanted, TOLERANCE * fmax(1, fabs(wanted))))
        return arena_format(trial->arena, "result %d of example %d is %.9g, not %.9g", result_index,
                            example_index, found, wanted);
    }
  }
  return NULL;
}

static const char *compare_prediction(const Trial *trial, int example, const SeqField *output) {
  const Signature *signature = trial->model->signature;
  const SeqPort *port = lead_port(signature);
  if (port->form == SEQ_FORM_CRF || port->form == SEQ_FORM_CTC) return NULL; // compare_beams has those
  bool generated = port->axis == signature->lead,
       can_end = seq_port_has_end(trial->compiled->model, signature->lead);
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

// What the output's `position` adds to the score, given the model's `row` for it. Leaves the next `previous`.
static double force_choice(const Trial *trial, SeqField output, int position, const float *row,
                           float *choice) {
  const SeqPort *port = lead_port(trial->model->signature);
  double sum = 0, largest = -INFINITY;
  if (port->vocabulary < 0) {
    memcpy(choice, output.numbers + (size_t)position * (size_t)port->width,
           (size_t)port->width * sizeof(float));
    for (int i = 0; i < port->width; i++) sum += pow(row[i] - choice[i], 2);
    return sum / port->width;
  }
  int token = position < output.length ? output.tokens[position] : SEQ_END_TOKEN;
  *choice = (float)token;
  for (int i = 0; i < trial->vocabulary_sizes[port->vocabulary]; i++) largest = fmax(largest, row[i]);
  for (int i = 0; i < trial->vocabulary_sizes[port->vocabulary]; i++) sum += exp(row[i] - largest);
  return log(sum) + largest - row[token];
}

// Makes the decoder choose each example's own output, and sums its errors as scoring does.
static void decode_forced(const Trial *trial, SeqMachine *machine, double *errors) {
  const SeqModel *model = trial->compiled->model;
  SeqBatch batch = {trial->examples.items, trial->examples.count, 0};
  SeqBatchShape *shape = &machine->shape;
  int output = model->lead, width = model->ports[output].width;
  cr_assert(seq_machine_admit(machine, batch) && seq_ints_reserve(&shape->example_of, (size_t)batch.count) &&
            seq_ints_reserve(&shape->parent_of, (size_t)batch.count));
  float *previous = NEW_ARRAY(trial->arena, float, (batch.count * width));
  for (int i = 0; i < batch.count * width; i++) previous[i] = seq_first_previous(&model->ports[output]);
  for (int e = batch.count - 1; e >= 0; e--)
    if (seq_position_count(model, &batch.examples[e], output))
      shape->example_of.items[shape->hypothesis_count++] = e;
  cr_assert(seq_machine_run(machine, SEQ_PLAN_PREDICT, batch, NULL), "%s", trial_failure(trial));
  for (int kept = 0; shape->hypothesis_count; shape->hypothesis_count = kept, kept = 0, shape->position++) {
    cr_assert(seq_machine_step(machine, previous), "%s", trial_failure(trial));
    for (int h = 0; h < shape->hypothesis_count; h++) {
      int e = shape->example_of.items[h];
      errors[e] += force_choice(
          trial, batch.examples[e].fields[output], shape->position,
          seq_machine_row(machine, seq_result(model, machine->plan, output, SEQ_RESULT_OUTPUT), h),
          previous + (size_t)kept * (size_t)width);
      if (shape->position + 1 == seq_position_count(model, &batch.examples[e], output)) continue;
      shape->example_of.items[kept] = e;
      shape->parent_of.items[kept++] = h;
    }
  }
}

static const char *compare_steps(const Trial *trial, const SeqScore *scores) {
  const Signature *signature = trial->model->signature;
  int lead = signature->lead - signature->input_count;
  if ((*result_of(trial->plans[SEQ_PLAN_PREDICT]->graph, signature->lead, SEQ_RESULT_OUTPUT))->axes.kind !=
      SEQ_SPACE_HYPOTHESES)
    return NULL;
  SeqMachine *machine = trial_machine(trial);
  double *errors = NEW_ARRAY(trial->arena, double, trial->examples.count);
  decode_forced(trial, machine, errors);
  seq_machine_free(machine);
  for (int e = 0; e < trial->examples.count; e++)
    if (!near(errors[e], scores[e].outputs[lead].error, TOLERANCE * fmax(1, scores[e].outputs[lead].error)))
      return arena_format(trial->arena, "example %d has the error %.9g by steps, but scores %.9g", e,
                          errors[e], scores[e].outputs[lead].error);
  return NULL;
}

static bool is_alike(SeqView found, Values wanted) {
  int points = 1;
  for (int axis = 0; axis < found.axis_count; axis++) points *= found.lengths[axis];
  // Fixed axes are points to the one and lie within a row of the other.
  int width = found.shape[0] * found.shape[1];
  if (points * width != wanted.points * wanted.width || (points && width % wanted.width)) return false;
  double largest = 1;
  for (int i = 0; i < points * width; i++)
    if (isfinite(wanted.numbers[i])) largest = fmax(largest, fabs(wanted.numbers[i]));
  for (int i = 0; i < points * width; i++) {
    double a = found.rows[(i / width * found.stride) + (i % width)], b = wanted.numbers[i];
    if (a != b && !(isnan(a) && isnan(b)) && !near(a, b, TOLERANCE * largest)) return false;
  }
  return true;
}

static const char *compare_named_values(const Trial *trial, const SeqExample *example) {
  const SeqModel *model = trial->compiled->model;
  const SeqNamed **all = NEW_ARRAY(trial->arena, const SeqNamed *, model->named_count + 1);
  SeqView *views = NEW_ARRAY(trial->arena, SeqView, model->named_count);
  for (int i = 0; i < model->named_count; i++) all[i] = &model->named[i];
  SeqMachine *machine = trial_machine(trial);
  cr_assert(seq_machine_inspect(machine, example, 0, all, views), "%s", trial_failure(trial));
  Evaluation *reference = reference_evaluation(trial, *example);
  const char *difference = NULL;
  EACH(named, trial->model->signature->named)
    if (!is_alike(views[named_index],
                  evaluate_everywhere(reference, trial->model->shown.items[named.shown], named.outermost)))
      difference = arena_format(trial->arena, "`%s` is shown wrongly", named.path);
  seq_machine_free(machine);
  return difference;
}

// The weights must be packed for training.
static const char *compare_traces(const Trial *trial, const SeqExample *example) {
  const SeqModel *model = trial->compiled->model;
  LIST(const SeqNamed *) states = {0};
  for (int i = 0; i < model->part_count; i++)
    if (model->parts[i].kind == SEQ_PART_STATE) PUSH(trial->arena, states, &model->parts[i].value);
  PUSH(trial->arena, states, NULL);
  SeqView *views = NEW_ARRAY(trial->arena, SeqView, states.count);
  SeqMachine *machine = trial_machine(trial);
  cr_assert(seq_machine_trace(machine, example, 7, 0.75F,
                              NEW_ARRAY(trial->arena, float, trial->compiled->length), states.items, views),
            "%s", trial_failure(trial));
  const Graph *traced = trace_states(for_tracing(trial->model));
  Conditions conditions = {trial->vocabulary_sizes, trial->weights, .random_key = 7, .anchor = 0.75};
  Evaluation *reference = evaluation_new(trial->arena, traced, conditions, *example);
  const char *difference = NULL;
  cr_assert_eq(traced->shown.count, states.count - 1);
  EACH(show, traced->shown)
    if (!is_alike(views[show_index], evaluate_everywhere(reference, show->inputs[0], show->axis)))
      difference = arena_format(trial->arena, "`%s` is traced wrongly", show->path);
  seq_machine_free(machine);
  return difference;
}

// What is left out for the sake of some weights must not be missed by the others.
static const char *compare_partly_frozen(Trial *trial, Learning reference) {
  int count = trial->model->signature->weights.count;
  bool *frozen = NEW_ARRAY(trial->arena, bool, count);
  for (int i = 0; i < count; i++) frozen[i] = seq_subkey(trial->seed, (uint32_t)i) % 4 != 0;
  trial->frozen = frozen;
  Learning found = compiled_learning(trial, 1);
  trial->frozen = NULL;
  for (int i = 0; i < count; i++)
    if (frozen[i]) found.gradients[i] = reference.gradients[i];
  return find_difference(trial, reference, found, TOLERANCE);
}

void expect_compiled_to_agree(Trial *trial, Learning reference, const char *cpu) {
  trial_compile(trial, cpu);
  const char *build =
      arena_format(trial->arena, "%s for %s%s", trial->path, cpu, trial->optimises ? "" : " with -O0");
  SeqScore *scores = NEW_ARRAY(trial->arena, SeqScore, trial->examples.count);
  const char *difference = compare_scores(trial, scores);
  if (!difference) difference = compare_steps(trial, scores);
  if (!difference) difference = compare_windows(trial, scores);
  if (!difference) difference = compare_beams(trial);
  SeqField *outputs = compiled_predictions(trial, MAX_DECODED);
  for (int i = 0; i < trial->examples.count && !difference; i++)
    difference = compare_prediction(trial, i, &outputs[i]);
  if (!difference) difference = compare_named_values(trial, &trial->examples.items[0]);
  if (!difference)
    difference = compare_named_values(trial, &trial->examples.items[trial->examples.count - 1]);
  cr_expect_null(difference, "%s: %s", build, difference);
  // Last, since it packs more of the weights than the rest may need.
  // The batch makes two shards, so with four threads each has a team. A GPU takes each form of loop in turn.
  for (int threads = 1; threads <= 4; threads *= 2) {
    trial_choose_form(trial, (LoopForm)(threads / 2));
    difference = find_difference(trial, reference, compiled_learning(trial, threads), TOLERANCE);
    cr_expect_null(difference, "%s on %d threads: %s", build, threads, difference);
  }
  trial_choose_form(trial, IN_GROUPS);
  difference = compare_traces(trial, &trial->examples.items[trial->examples.count - 1]);
  cr_expect_null(difference, "%s: %s", build, difference);
  difference = compare_partly_frozen(trial, reference);
  cr_expect_null(difference, "%s, partly frozen: %s", build, difference);
  Learning windowed = learning_in_one_window(trial);
  difference = windowed.gradients ? find_difference(trial, reference, windowed, TOLERANCE) : NULL;
  cr_expect_null(difference, "%s in a window: %s", build, difference);
}

void expect_unoptimised_to_agree(Trial *trial, Learning reference, const char *cpu) {
  trial_plan(trial, false);
  expect_compiled_to_agree(trial, reference, cpu);
  trial_plan(trial, true);
}

// The sanitisers cannot see into kernels, and gpu_test.c gives them the rest of the way to a GPU.
void expect_gpu_to_agree(Trial *trial, Learning reference, bool optimises) {
  if (!trial->model->signature->foreigns.count && !IS_SANITIZED)
    (optimises ? expect_compiled_to_agree : expect_unoptimised_to_agree)(trial, reference, EMULATOR);
}

void expect_only_chunks(const Trial *trial) {
  static const SeqPlanKind kinds[] = {SEQ_PLAN_TRAIN, SEQ_PLAN_EVAL, SEQ_PLAN_TRAIN_WINDOW,
                                      SEQ_PLAN_EVAL_WINDOW};
  int chunked = 0;
  for (int i = 0; i < COUNT_OF(kinds); i++)
    EACH(node, trial->plans[kinds[i]]->graph->nodes) {
      if (node->op != OP_DELAY || node->shape.rank < 2) continue;
      cr_expect(axis_is_chunks(node->axis), "%s: plan %d scans `%s`", trial->path, kinds[i], node->path);
      chunked++;
    }
  cr_expect_gt(chunked, 0);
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
