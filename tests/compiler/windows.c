#include "compiler/windows.h"

#include <criterion/criterion.h>
#include <math.h>

static int length_of(const Trial *trial, const SeqExample *example) {
  return seq_position_count(trial->compiled->model, example, seq_output_port(trial->compiled->model));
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

// Windows of one, two and three positions in turn, out of step from one example to the next.
static void score_in_windows(const Trial *trial, SeqScore *totals) {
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
      window->count = (int)fmin(1 + ((turn + example_index) % 3), length_of(trial, &example) - window->first);
      if (window->count == 0) continue;
      owners[members] = example_index;
      running[members++] = (SeqExample){example.fields, example.id, window};
    }
    cr_assert(seq_machine_score(machine, (SeqBatch){running, members, 0}, scores));
    for (int i = 0; i < members; i++) totals[owners[i]].error += scores[i].error;
  }
  seq_machine_free(machine);
}

const char *compare_windows(const Trial *trial, const SeqScore *scores) {
  if (trial->compiled->model->window_obstacle || draws_noise(trial)) return NULL;
  SeqScore *totals = NEW_ARRAY(trial->arena, SeqScore, trial->examples.count);
  score_in_windows(trial, totals);
  for (int e = 0; e < trial->examples.count; e++)
    if (!(fabs(totals[e].error - scores[e].error) <= 1e-4 * fmax(1, scores[e].error)))
      return arena_format(trial->arena, "example %d has the error %.9g in windows, but %.9g whole", e,
                          totals[e].error, scores[e].error);
  return NULL;
}

Learning learning_in_one_window(const Trial *trial) {
  const SeqModel *model = trial->compiled->model;
  Trial cut = *trial;
  cut.examples.items = NEW_ARRAY(trial->arena, SeqExample, trial->examples.count);
  cut.examples.count = 0;
  EACH(example, trial->examples) {
    int length = length_of(trial, &example);
    // A window is never empty, so an example that has a loss without a position cannot be given one.
    if (model->window_obstacle || (length == 0 && seq_loss_terms(model, &example) > 0))
      return (Learning){NAN, NULL};
    example.window =
        NEW(trial->arena, SeqWindow, 0, length, fresh_state(trial, SEQ_PLAN_TRAIN_WINDOW, &example));
    if (length > 0) cut.examples.items[cut.examples.count++] = example;
  }
  return compiled_learning(&cut, 1);
}
