#include "compiler/windows.h"

#include <criterion/criterion.h>
#include <math.h>

static int length_of(const Trial *trial, const SeqExample *example) {
  return seq_position_count(trial->compiled->model, example, trial->compiled->model->lead);
}

static float *fresh_state(const Trial *trial, SeqPlanKind plan, const SeqExample *example) {
  return NEW_ARRAY(trial->arena, float,
                   (int)seq_state_length(trial->compiled, plan, example, length_of(trial, example)) + 1);
}

static bool draws_noise(const Trial *trial) {
  EACH(node, trial->plans[SEQ_PLAN_EVAL]->graph->nodes)
    if (node->op == OP_RANDOM) return true;
  return false;
}

// Windows of one, two and three times the shortest in turn, out of step from one example to the next.
static void score_in_windows(const Trial *trial, SeqScore *totals) {
  int multiple = seq_window_multiple(trial->compiled->model);
  int count = trial->examples.count, *owners = NEW_ARRAY(trial->arena, int, count);
  SeqWindow *windows = NEW_ARRAY(trial->arena, SeqWindow, count);
  SeqExample *running = NEW_ARRAY(trial->arena, SeqExample, count);
  SeqScore *scores = NEW_ARRAY(trial->arena, SeqScore, count);
  EACH(example, trial->examples)
    windows[example_index].state = fresh_state(trial, SEQ_PLAN_EVAL_WINDOW, &example);
  SeqMachine *machine = trial_machine(trial);
  for (int turn = 0, members = 1; members > 0; turn++) {
    members = 0;
    EACH(example, trial->examples) {
      SeqWindow *window = &windows[example_index];
      window->first += window->count;
      window->count = (int)fmin(multiple * (1 + ((turn + example_index) % 3)),
                                length_of(trial, &example) - window->first);
      if (window->count == 0) continue;
      owners[members] = example_index;
      running[members++] = (SeqExample){example.fields, example.id, window};
    }
    cr_assert(seq_machine_score(machine, (SeqBatch){running, members, 0}, scores));
    for (int i = 0; i < members; i++)
      for (int output = 0; output < SEQ_MAX_LOSSES; output++)
        totals[owners[i]].outputs[output].error += scores[i].outputs[output].error;
  }
  seq_machine_free(machine);
}

static const char *compare_with_whole(const Trial *trial, const SeqScore *scores) {
  SeqScore *totals = NEW_ARRAY(trial->arena, SeqScore, trial->examples.count);
  score_in_windows(trial, totals);
  for (int e = 0; e < trial->examples.count; e++)
    for (int output = 0; output < SEQ_MAX_LOSSES; output++) {
      double cut = totals[e].outputs[output].error, whole = scores[e].outputs[output].error;
      if (!(fabs(cut - whole) <= 1e-4 * fmax(1, whole)))
        return arena_format(trial->arena, "example %d has the error %.9g in windows, but %.9g whole", e, cut,
                            whole);
    }
  return NULL;
}

// Most examples would fit in one or two windows of whole frames.
static const char *compare_longer_examples(const Trial *trial) {
  Trial longer = *trial;
  int ports = trial->compiled->model->port_count;
  longer.examples.items = NEW_ARRAY(trial->arena, SeqExample, trial->examples.count);
  EACH(example, trial->examples) {
    SeqField *fields = NEW_ARRAY(trial->arena, SeqField, ports);
    for (int port = 0; port < ports; port++) fields[port] = example.fields[port];
    longer.examples.items[example_index] = (SeqExample){fields, example.id, NULL};
  }
  trial_lengthen(&longer);
  SeqScore *scores = NEW_ARRAY(trial->arena, SeqScore, longer.examples.count);
  SeqMachine *machine = trial_machine(&longer);
  cr_assert(seq_machine_score(machine, (SeqBatch){longer.examples.items, longer.examples.count, 0}, scores));
  seq_machine_free(machine);
  return compare_with_whole(&longer, scores);
}

const char *compare_windows(const Trial *trial, const SeqScore *scores) {
  const SeqModel *model = trial->compiled->model;
  if (model->window_obstacle || draws_noise(trial)) return NULL;
  const char *difference = compare_with_whole(trial, scores);
  bool may_lengthen = seq_window_multiple(model) > 1 && trial->examples.count >= 3;
  return difference || !may_lengthen ? difference : compare_longer_examples(trial);
}

Learning learning_in_one_window(const Trial *trial) {
  const SeqModel *model = trial->compiled->model;
  Trial cut = *trial;
  cut.examples.items = NEW_ARRAY(trial->arena, SeqExample, trial->examples.count);
  cut.examples.count = 0;
  EACH(example, trial->examples) {
    int length = length_of(trial, &example);
    SeqLoss loss = {0};
    seq_count_loss(model, &example, &loss);
    // A window is never empty, so an example that has a loss without a position cannot be given one.
    if (model->window_obstacle || (length == 0 && seq_loss_has_rows(&loss))) return (Learning){NAN, NULL};
    example.window =
        NEW(trial->arena, SeqWindow, 0, length, fresh_state(trial, SEQ_PLAN_TRAIN_WINDOW, &example));
    if (length > 0) cut.examples.items[cut.examples.count++] = example;
  }
  return compiled_learning(&cut, 1);
}
