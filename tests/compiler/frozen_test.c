// A frozen part costs no backward pass. agreement.c checks that the other gradients stay right.
#include "compiler/trial.h"
#include "core/running.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(frozen, .init = scratch_enter, .fini = scratch_leave);

typedef struct {
  SeqStopwatch stopwatch;
  const SeqPlan *plan;
  int of_encoder, of_head; // backward ops that have run
} Counter;

static void count_op(SeqStopwatch *stopwatch, int32_t op, int64_t rows) {
  Counter *counter = (Counter *)stopwatch;
  const SeqLabel *label = op < 0 || rows == 0 ? NULL : counter->plan->ops[op].label;
  if (!label || !label->is_backward) return;
  counter->of_encoder += strstr(label->paths, "encoder") != NULL;
  counter->of_head += strstr(label->paths, "head") != NULL;
}

static Counter count_backward_ops(const Trial *trial, const char *frozen_path) {
  const SeqModel *model = trial->compiled->model;
  bool *frozen = NEW_ARRAY(trial->arena, bool, model->weight_count);
  for (int i = 0; i < model->weight_count; i++) frozen[i] = strstr(model->weights[i].path, frozen_path);
  for (int i = 0; i < model->weight_count; i++)
    seq_weights_pack(trial->compiled, (SeqSlice){i, 0, INT64_MAX}, true);
  Counter counter = {{count_op}, &model->plans[SEQ_PLAN_TRAIN], 0, 0};
  SeqMachine *machine = seq_machine_new(trial->compiled);
  seq_machine_freeze(machine, frozen);
  seq_machine_time(machine, &counter.stopwatch);
  cr_assert(seq_machine_train(machine, (SeqBatch){trial->examples.items, trial->examples.count, 0},
                              NEW_ARRAY(trial->arena, float, trial->compiled->length),
                              &(SeqLoss){.counts = {1}}));
  seq_machine_free(machine);
  return counter;
}

Test(frozen, an_encoder_is_not_gone_back_through_but_a_head_above_one_that_learns_is) {
  write_file("m.seq", "model M(text: words) -> topic: label {\n"
                      "  let encoder = LSTM[8](GRU[8](embed[8](text)))\n"
                      "  let head = GRU[8](encoder)\n"
                      "  return dense[size(topic)](last(head))\n"
                      "}\n");
  Trial *trial = trial_open("m.seq", "");
  trial_fill_at_random(trial, 1);
  trial_compile(trial, NULL);
  Counter all = count_backward_ops(trial, "nothing"), below = count_backward_ops(trial, "encoder"),
          above = count_backward_ops(trial, "head");
  cr_expect_gt(all.of_encoder, 0);
  cr_expect_eq(below.of_encoder, 0);
  cr_expect_gt(below.of_head, 0);
  cr_expect_eq(above.of_encoder, all.of_encoder);
  cr_expect(above.of_head > 0 && above.of_head < all.of_head);
  trial_close(trial);
}
