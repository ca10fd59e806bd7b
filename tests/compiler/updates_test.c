// Whole updates of a compiled model, against PyTorch's.
#include "compiler/trial.h"
#include "support/shell.h"
#include "train/optimizer.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(updates, .init = scratch_enter, .fini = scratch_leave);

#define RECORDING SOURCE_DIR "/tests/recorded/updates/embedding"

static double number_at(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static void expect_weights(const Trial *trial, const json_t *tensors) {
  EACH(weight, trial->model->signature->weights) {
    Numbers wanted = flatten_json(trial->arena, json_object_get(tensors, weight.path));
    cr_assert_eq(wanted.count, trial_weight_length(trial, weight_index));
    const float *found = trial->compiled->values + trial->compiled->offsets[weight_index];
    EACH(number, wanted)
      cr_assert_float_eq(found[number_index], number, 1e-5, "%s[%d] is %.9g, not %.9g", weight.path,
                         number_index, found[number_index], number);
  }
}

// Only the rows that a batch reads get a gradient, but all that ever had one go on moving.
Test(updates, adam_moves_the_rows_of_an_embedding_that_a_batch_misses) {
  json_t *recorded = json_load_file(RECORDING ".json", 0, NULL);
  const json_t *norms = json_object_get(recorded, "norms");
  cr_assert_eq(json_array_size(norms), 10);
  Trial *trial = trial_open(RECORDING ".seq", "");
  trial_fill_from_json(trial, recorded);
  int batch = (int)number_at(recorded, "batch");
  for (int threads = 1; threads <= 2; threads++) {
    trial_compile(trial, NULL);
    cr_assert_eq(trial->compiled->model->plans[SEQ_PLAN_TRAIN].row_list_count, 1);
    SeqError error = {0};
    SeqShards *shards = seq_shards_new(trial->compiled, threads, &error);
    shards->slicer_count = threads; // as a larger model would have
    SeqOptimizer adam = seq_optimizer(SEQ_OPTIMIZER_ADAM, number_at(recorded, "rate"));
    adam.clip = number_at(recorded, "clip");
    for (size_t update = 0; update < json_array_size(norms); update++) {
      SeqLoss loss;
      cr_assert(seq_shards_backward(
          shards, (SeqBatch){trial->examples.items + (update * (size_t)batch), batch, 0}, &loss, &error));
      double norm = seq_gather_gradient(shards), wanted = json_number_value(json_array_get(norms, update));
      cr_expect_float_eq(norm, wanted, 1e-5 * wanted, "update %zu has the norm %.9g, not %.9g", update, norm,
                         wanted);
      cr_assert(seq_optimizer_step(&adam, shards, norm));
    }
    expect_weights(trial, json_object_get(recorded, "trained"));
    seq_optimizer_release(&adam);
    seq_shards_free(shards);
  }
  json_decref(recorded);
  trial_close(trial);
}
